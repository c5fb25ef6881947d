//! Draws, for Python. Large outputs are allocated by numpy, which asks the system for huge pages.

use super::arrays::{NewVector, Vector, optional};
use super::call::Resources;
use crate::draw::{Seed, folds, indices, labels};
use crate::runtime::memory;
use numpy::{IntoPyArray, PyReadwriteArray1};
use pyo3::prelude::*;

#[pyfunction]
pub fn child_seed(seed: u64, index: u64) -> u64 {
    Seed(seed).child(index).0
}

/// Unsigned integers of any width; a signed array comes as a view.
#[derive(FromPyObject)]
pub enum Indices<'py> {
    Four(PyReadwriteArray1<'py, u32>),
    Eight(PyReadwriteArray1<'py, u64>),
    Two(PyReadwriteArray1<'py, u16>),
    One(PyReadwriteArray1<'py, u8>),
}

#[pyfunction]
pub fn fill_indices(
    py: Python,
    out: Indices,
    n: u32,
    first: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<()> {
    macro_rules! fill {
        ($out:ident) => {{
            let out = $out.as_slice_mut()?;
            resources.run(py, |job| {
                indices::uniform_indices(job, Seed(seed), (n, first), out, |draw| draw as _)
            })
        }};
    }
    match out {
        Indices::Eight(mut out) => fill!(out),
        Indices::Four(mut out) => fill!(out),
        Indices::Two(mut out) => fill!(out),
        Indices::One(mut out) => fill!(out),
    }
}

#[pyfunction]
pub fn gather(
    py: Python,
    source: Vector<u8>,
    width: usize,
    rows: Vector<u32>,
    mut out: PyReadwriteArray1<u8>,
    resources: Resources,
) -> PyResult<()> {
    let (source, rows, out) = (source.as_slice()?, rows.as_slice()?, out.as_slice_mut()?);
    resources.run(py, |job| indices::gather(job, source, width, rows, out))
}

#[pyfunction]
pub fn fold_labels(
    py: Python,
    mut out: PyReadwriteArray1<i64>,
    count: usize,
    strata: Option<Vector<u32>>,
    groups: Option<Vector<u32>>,
    seed: Option<u64>,
    resources: Resources,
) -> PyResult<()> {
    let (out, strata, groups, seed) =
        (out.as_slice_mut()?, optional(&strata)?, optional(&groups)?, seed.map(Seed));
    resources.run(py, |job| folds::fold_labels(job, seed, count, (strata, groups), out))
}

#[pyfunction]
pub fn hold_out<'py>(
    py: Python<'py>,
    strata: Vector<u32>,
    size: usize,
    seed: u64,
) -> PyResult<NewVector<'py, bool>> {
    let strata = strata.as_slice()?;
    Ok(Resources::SERIAL.run(py, |_| folds::hold_out(Seed(seed), strata, size))?.into_pyarray(py))
}

#[pyfunction]
pub fn factorize<'py>(
    py: Python<'py>,
    keys: Vector<u64>,
) -> PyResult<(NewVector<'py, u32>, NewVector<'py, u32>)> {
    let keys = keys.as_slice()?;
    let (codes, firsts) = Resources::SERIAL.run(py, |job| labels::factorize(job, keys))?;
    Ok((codes.into_pyarray(py), firsts.into_pyarray(py)))
}

#[pyfunction]
pub fn group_positions<'py>(
    py: Python<'py>,
    codes: Vector<u32>,
    levels: usize,
) -> PyResult<(NewVector<'py, u32>, NewVector<'py, i64>)> {
    let codes = codes.as_slice()?;
    let (positions, bounds) =
        Resources::SERIAL.run(py, |_| labels::group_positions(codes, levels))?;
    let bounds = memory::collect(bounds.into_iter().map(|bound| bound as i64))?;
    Ok((positions.into_pyarray(py), bounds.into_pyarray(py)))
}

#[pyfunction]
pub fn complement(
    py: Python,
    test: Vector<u32>,
    mut out: PyReadwriteArray1<i64>,
    resources: Resources,
) -> PyResult<()> {
    let (test, out) = (test.as_slice()?, out.as_slice_mut()?);
    resources.run(py, |job| folds::complement(job, test, out))
}

#[pyfunction]
pub fn factorize_close<'py>(
    py: Python<'py>,
    keys: Vector<i64>,
) -> PyResult<Option<(NewVector<'py, u32>, NewVector<'py, u32>)>> {
    let keys = keys.as_slice()?;
    let found = Resources::SERIAL.run(py, |_| labels::factorize_close(keys))?;
    Ok(found.map(|(codes, positions)| (codes.into_pyarray(py), positions.into_pyarray(py))))
}
