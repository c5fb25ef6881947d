//! Statistics, for Python.

use super::arrays::{List, NewGrid, NewVector, Vector, grid, offsets, optional};
use super::call::{Resources, ensure_room_for};
use super::design::{Design, SchemeSpec};
use crate::draw::Seed;
use crate::draw::relabel::Relabelling;
use crate::reduce::bootstrap::{Deletions, Outcome, Problem, run_all};
use crate::reduce::cells::Columns;
use crate::reduce::permutation::{null_distribution, products};
use crate::reduce::{Primitive, Segments};
use crate::runtime::memory;
use numpy::IntoPyArray;
use pyo3::prelude::*;

/// A built-in's name, columns, mask and options.
#[derive(FromPyObject)]
pub struct PyPrimitive<'py>(String, Vec<Vector<'py>>, Option<Vector<'py, u8>>, Vec<f64>);

pub fn primitives<'a>(leaves: &'a [PyPrimitive]) -> PyResult<Vec<Primitive<'a>>> {
    let primitive = |PyPrimitive(name, columns, mask, options): &'a PyPrimitive| {
        let columns = columns.iter().map(|column| column.as_slice()).collect::<Result<_, _>>()?;
        Ok(Primitive { name, columns, mask: optional(mask)?, options })
    };
    leaves.iter().map(primitive).collect()
}

/// The leaves, design, scheme, seed, pairs to studentize, and the deletions of a jackknife:
/// none, 0 for every unit, 2³² for every unit with reweighting, or a number of groups.
#[derive(FromPyObject)]
pub struct Request<'py>(
    Vec<PyPrimitive<'py>>,
    Design<'py>,
    SchemeSpec<'py>,
    u64,
    Vec<(usize, usize)>,
    Option<usize>,
);

impl Request<'_> {
    fn problem(&self, resamples: usize) -> PyResult<Problem<'_>> {
        let Self(leaves, design, scheme, seed, pairs, jackknife) = self;
        let jackknife = match *jackknife {
            None => Deletions::None,
            Some(0) => Deletions::EveryUnit,
            Some(0x1_0000_0000) => Deletions::Reweighted,
            Some(groups) => Deletions::Enough(groups),
        };
        Ok(Problem {
            primitives: primitives(leaves)?,
            units: design.units()?,
            scheme: scheme.scheme()?,
            seed: Seed(*seed),
            resamples,
            pairs: pairs.clone(),
            jackknife,
        })
    }
}

/// The values, their frequencies if they have any, and the bounds of the strata.
type JackknifeArrays<'py> = (NewGrid<'py>, Option<Vec<f64>>, Vec<usize>);
type OutcomeArrays<'py> = (NewGrid<'py>, NewVector<'py>, Option<JackknifeArrays<'py>>);

#[pyfunction]
pub fn bootstrap<'py>(
    py: Python<'py>,
    requests: List<Request>,
    resamples: usize,
    resources: Resources,
) -> PyResult<Vec<OutcomeArrays<'py>>> {
    let problems =
        memory::try_collect(requests.0.iter().map(|request| request.problem(resamples)))?;
    let arrays = |Outcome { estimate, replicates, jackknife }| -> PyResult<_> {
        ensure_room_for(3, 0)?;
        let width = estimate.len();
        let jackknife = jackknife
            .map(|own| {
                PyResult::Ok((
                    grid(py, own.values, own.bounds[own.bounds.len() - 1])?,
                    own.frequencies,
                    own.bounds,
                ))
            })
            .transpose()?;
        Ok((grid(py, estimate, width)?, replicates.into_pyarray(py), jackknife))
    };
    let outcomes = resources.run(py, |job| run_all(job, &problems))?;
    let outcomes: Vec<OutcomeArrays> = memory::try_collect(outcomes.into_iter().map(arrays))?;
    let jackknives = outcomes.iter().filter_map(|(_, _, jackknife)| jackknife.as_ref());
    let numbers = jackknives
        .map(|(_, frequencies, bounds)| frequencies.as_ref().map_or(0, Vec::len) + bounds.len());
    ensure_room_for(outcomes.len(), numbers.sum())?;
    Ok(outcomes)
}

/// Each sample's values, and whether every arrangement was listed.
#[pyfunction]
pub fn permute<'py>(
    py: Python<'py>,
    samples: Vec<Vec<PyPrimitive>>,
    design: Design,
    labels: Vector<u32>,
    resamples: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<(Vec<NewVector<'py>>, Option<usize>)> {
    let samples = samples.iter().map(|leaves| primitives(leaves)).collect::<PyResult<Vec<_>>>()?;
    let (units, labels) = (design.units()?, labels.as_slice()?);
    let (values, exact) = resources.run(py, |job| {
        let relabelling = Relabelling::new(&units, labels, resamples, Seed(seed))?;
        let exact = relabelling.exact_count();
        Ok((
            null_distribution(job, &samples, &units, &relabelling, exact.unwrap_or(resamples))?,
            exact,
        ))
    })?;
    ensure_room_for(values.len(), 0)?;
    Ok((values.into_iter().map(|values| values.into_pyarray(py)).collect(), exact))
}

#[pyfunction]
pub fn evaluate<'py>(
    py: Python<'py>,
    leaves: Vec<PyPrimitive>,
    bounds: Vector<i64>,
    weights: Option<Vector>,
    outside: bool,
    resources: Resources,
) -> PyResult<Vec<NewVector<'py>>> {
    let (primitives, bounds, weights) =
        (primitives(&leaves)?, offsets(&bounds)?, optional(&weights)?);
    let values = resources
        .run(py, |job| Segments { bounds: &bounds, weights, outside }.evaluate(job, &primitives))?;
    ensure_room_for(values.len(), 0)?;
    Ok(values.into_iter().map(|values| values.into_pyarray(py)).collect())
}

/// The first row and the count of each distinct value, unless there are more than `most`.
#[pyfunction]
pub fn distinct(
    py: Python,
    values: Vector,
    most: usize,
    resources: Resources,
) -> PyResult<Option<Vec<(usize, usize)>>> {
    let values = values.as_slice()?;
    let cells = resources.run(py, |job| {
        Columns { numbers: vec![values], masks: Vec::new() }.cells(job, 0..values.len(), most)
    })?;
    ensure_room_for(0, 3 * cells.as_ref().map_or(0, Vec::len))?;
    Ok(cells)
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn permuted_products<'py>(
    py: Python<'py>,
    x: Vector,
    y: Vector,
    design: Design,
    labels: Vector<u32>,
    resamples: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let (x, y, units, labels) = (x.as_slice()?, y.as_slice()?, design.units()?, labels.as_slice()?);
    let values = resources.run(py, |job| {
        let relabelling = Relabelling::new(&units, labels, resamples, Seed(seed))?;
        products(job, (x, y), &relabelling, relabelling.exact_count().unwrap_or(resamples))
    })?;
    Ok(values.into_pyarray(py))
}
