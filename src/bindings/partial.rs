//! Sums of data in pieces, for Python.

use super::arrays::{NewGrid, NewVector, Vector, grid, optional};
use super::call::{Resources, ensure_room_for};
use super::design::Design;
use super::reduce::{PyPrimitive, primitives};
use crate::draw::Seed;
use crate::matrix::Standardization;
use crate::reduce::partial;
use numpy::IntoPyArray;
use pyo3::prelude::*;

/// Each column's centre and scale; the scale of a constant is zero.
type Standardizations = Vec<(f64, f64)>;

fn decoded(standardizations: &Standardizations) -> Vec<Standardization> {
    standardizations
        .iter()
        .map(|&(centre, scale)| Standardization::new(centre, scale / 2.0))
        .collect()
}

#[pyfunction]
pub fn partial_standardizations(py: Python, leaf: PyPrimitive) -> PyResult<Standardizations> {
    let leaves = [leaf];
    let primitives = primitives(&leaves)?;
    let standardizations =
        Resources::SERIAL.run(py, |job| partial::standardizations(job, &primitives[0]))?;
    Ok(standardizations
        .iter()
        .map(|standardization| (standardization.centre, standardization.reach()))
        .collect())
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn partial_sums<'py>(
    py: Python<'py>,
    leaves: Vec<PyPrimitive>,
    standardizations: Vec<Standardizations>,
    design: Design,
    ids: Option<Vector<u64>>,
    resamples: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<(Vec<f64>, NewGrid<'py>, Vec<usize>)> {
    let (primitives, units, ids) = (primitives(&leaves)?, design.units()?, optional(&ids)?);
    let standardizations: Vec<_> = standardizations.iter().map(decoded).collect();
    let (observed, sums, widths) = resources.run(py, |job| {
        partial::sums(job, &primitives, &standardizations, (&units, ids), resamples, Seed(seed))
    })?;
    ensure_room_for(1, observed.len() + widths.len())?;
    Ok((observed, grid(py, sums, resamples)?, widths))
}

#[pyfunction]
pub fn partial_restandardize<'py>(
    py: Python<'py>,
    leaf: PyPrimitive,
    old: Standardizations,
    new: Standardizations,
    sums: Vector,
) -> PyResult<NewVector<'py>> {
    let leaves = [leaf];
    let (primitives, sums) = (primitives(&leaves)?, sums.as_slice()?);
    Ok(Resources::SERIAL
        .run(py, |job| {
            partial::restandardize(job, &primitives[0], (&decoded(&old), &decoded(&new)), sums)
        })?
        .into_pyarray(py))
}

#[pyfunction]
pub fn partial_finish<'py>(
    py: Python<'py>,
    leaf: PyPrimitive,
    standardizations: Standardizations,
    sums: Vector,
) -> PyResult<NewVector<'py>> {
    let leaves = [leaf];
    let (primitives, sums) = (primitives(&leaves)?, sums.as_slice()?);
    Ok(Resources::SERIAL
        .run(py, |job| partial::finish(job, &primitives[0], &decoded(&standardizations), sums))?
        .into_pyarray(py))
}
