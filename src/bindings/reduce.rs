//! Statistics, for Python.

use super::arrays::{NewGrid, NewVector, Vector, grid, offsets, optional};
use super::call::Resources;
use crate::draw::{Seed, Units};
use crate::reduce::bootstrap::Problem;
use crate::reduce::{Segments, Spec, Summary};
use numpy::IntoPyArray;
use pyo3::prelude::*;

/// A built-in's name, columns, mask and options.
#[derive(FromPyObject)]
pub struct Leaf<'py>(String, Vec<Vector<'py>>, Option<Vector<'py, u8>>, Vec<f64>);

pub fn specs<'a>(leaves: &'a [Leaf]) -> PyResult<Vec<Spec<'a>>> {
    let spec = |Leaf(name, columns, mask, options): &'a Leaf| {
        let columns = columns.iter().map(|column| column.as_slice()).collect::<Result<_, _>>()?;
        Ok(Spec { name, columns, mask: optional(mask)?, options })
    };
    leaves.iter().map(spec).collect()
}

#[pyfunction]
pub fn bootstrap<'py>(
    py: Python<'py>,
    leaves: Vec<Leaf>,
    rows: usize,
    resamples: usize,
    jackknife: bool,
    seed: u64,
    resources: Resources,
) -> PyResult<(NewVector<'py>, NewGrid<'py>, NewGrid<'py>)> {
    let problem = Problem {
        specs: specs(&leaves)?,
        units: Units::plain(rows)?,
        seed: Seed(seed),
        resamples,
        jackknife,
    };
    let outcome = resources.run(py, |job| problem.run(job))?;
    let width = outcome.estimate.len();
    Ok((
        outcome.estimate.into_pyarray(py),
        grid(py, outcome.replicates, width)?,
        grid(py, outcome.jackknife, width)?,
    ))
}

#[pyfunction]
pub fn evaluate<'py>(
    py: Python<'py>,
    leaves: Vec<Leaf>,
    bounds: Vector<i64>,
    weights: Option<Vector>,
    outside: bool,
    resources: Resources,
) -> PyResult<Vec<NewVector<'py>>> {
    let (specs, bounds, weights) = (specs(&leaves)?, offsets(&bounds)?, optional(&weights)?);
    let values = resources
        .run(py, |job| Segments { bounds: &bounds, weights, outside }.evaluate(job, &specs))?;
    Ok(values.into_iter().map(|values| values.into_pyarray(py)).collect())
}

#[pyfunction]
pub fn summarize(py: Python, values: Vector) -> PyResult<(f64, f64, f64)> {
    let values = values.as_slice()?;
    let summary = Resources::SERIAL.run(py, |_| Ok(Summary::of(values)))?;
    Ok((summary.mean, summary.norm, summary.asymmetry))
}
