//! Sums of data in pieces, for Python.

use super::arrays::{NewVector, Vector, optional};
use super::call::{Resources, ensure_room_for};
use super::design::PyUnits;
use super::primitive::{PyPrimitive, PyPrimitives};
use super::resample::shaped;
use crate::draw::Seed;
use crate::matrix::{Rows, Standardization};
use crate::reduce::inputs::Inputs;
use crate::reduce::{Primitive, partial};
use crate::runtime::{Job, Result};
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

/// Each column's centre and scale; the scale of a constant is zero.
type Standardizations = Vec<(f64, f64)>;

fn decoded(standardizations: &Standardizations) -> Vec<Standardization> {
    standardizations
        .iter()
        .map(|&(centre, scale)| Standardization::new(centre, scale / 2.0))
        .collect()
}

fn with_primitive<T: Send>(
    py: Python,
    primitive: &PyPrimitive,
    work: impl FnOnce(&Job, &Primitive) -> Result<T> + Send,
) -> PyResult<T> {
    let requests = [primitive.request()?];
    let rows = requests[0].row_count();
    Resources::SERIAL.run(py, |job| {
        let inputs = Inputs::new(&requests, rows)?;
        work(job, &inputs.gather(job, Rows::all(rows), None)?.primitives()?[0])
    })
}

#[pyfunction]
pub fn partial_standardizations(py: Python, primitive: PyPrimitive) -> PyResult<Standardizations> {
    let standardizations = with_primitive(py, &primitive, partial::standardizations)?;
    Ok(standardizations.iter().map(|each| (each.centre, each.reach())).collect())
}

#[pyclass(frozen, get_all, module = "bootfold._core")]
pub struct PartialSums {
    /// For each feature, the sum of the data and then that of every resample.
    sums: Py<PyArray2<f64>>,
    /// How many features each primitive has.
    widths: Vec<usize>,
}

#[pyfunction]
#[pyo3(signature = (primitives, standardizations, units, *, ids, n_resamples, seed, resources))]
#[expect(clippy::too_many_arguments)]
pub fn partial_sums(
    py: Python,
    primitives: PyPrimitives,
    standardizations: Vec<Standardizations>,
    units: PyUnits,
    ids: Option<Vector<u64>>,
    n_resamples: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<PartialSums> {
    let requests = primitives.requests()?;
    let units = units.units()?;
    let ids = optional(&ids)?;
    let standardizations: Vec<_> = standardizations.iter().map(decoded).collect();
    let (sums, widths) = resources.run(py, |job| {
        let inputs = Inputs::new(&requests, units.rows())?;
        let gathered = inputs.gather(job, Rows::all(units.rows()), None)?;
        let primitives = gathered.primitives()?;
        partial::sums(job, &primitives, &standardizations, (&units, ids), n_resamples, Seed(seed))
    })?;
    ensure_room_for(1, widths.len())?;
    Ok(PartialSums { sums: shaped(py, sums, [widths.iter().sum(), 1 + n_resamples]), widths })
}

#[pyfunction]
pub fn partial_restandardize<'py>(
    py: Python<'py>,
    primitive: PyPrimitive,
    old: Standardizations,
    new: Standardizations,
    sums: Vector,
) -> PyResult<NewVector<'py>> {
    let sums = sums.as_slice()?;
    let moved = with_primitive(py, &primitive, |job, primitive| {
        partial::restandardize(job, primitive, (&decoded(&old), &decoded(&new)), sums)
    })?;
    Ok(moved.into_pyarray(py))
}

#[pyfunction]
pub fn partial_finish<'py>(
    py: Python<'py>,
    primitive: PyPrimitive,
    standardizations: Standardizations,
    sums: Vector,
) -> PyResult<NewVector<'py>> {
    let sums = sums.as_slice()?;
    let values = with_primitive(py, &primitive, |job, primitive| {
        partial::finish(job, primitive, &decoded(&standardizations), sums)
    })?;
    Ok(values.into_pyarray(py))
}
