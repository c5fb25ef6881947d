//! Draws, for Python.

use super::arrays::{NewVector, Vector, optional};
use super::call::{Resources, ensure_room_for};
use crate::draw::{self, Seed, folds, indices};
use crate::labels;
use crate::runtime::{Job, Result, memory, require};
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

/// Positions grouped by their codes, and the bounds of the groups.
type Grouped<'py> = (NewVector<'py, u32>, NewVector<'py, i64>);

fn grouped(py: Python<'_>, (positions, bounds): (Vec<u32>, Vec<usize>)) -> PyResult<Grouped<'_>> {
    let bounds = memory::collect(bounds.into_iter().map(|bound| bound as i64))?;
    ensure_room_for(2, 0)?;
    Ok((positions.into_pyarray(py), bounds.into_pyarray(py)))
}

/// The numbers of rows and of folds, the strata, the groups and the seed.
#[derive(FromPyObject)]
pub struct Folding<'py>(
    usize,
    usize,
    Option<Vector<'py, u32>>,
    Option<Vector<'py, u32>>,
    Option<u64>,
);

impl Folding<'_> {
    fn run<L: folds::Label, T: Send>(
        &self,
        py: Python,
        resources: Resources,
        finish: impl FnOnce(&Job, Vec<L>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (shape, design, seed) =
            ((self.0, self.1), (optional(&self.2)?, optional(&self.3)?), self.4.map(Seed));
        resources.run(py, |job| finish(job, folds::fold_labels(job, seed, shape, design)?))
    }
}

#[pyfunction]
pub fn fold_labels<'py>(
    py: Python<'py>,
    folding: Folding,
    resources: Resources,
) -> PyResult<NewVector<'py, i64>> {
    Ok(folding.run(py, resources, |_, labels| Ok(labels))?.into_pyarray(py))
}

/// The rows of each fold.
#[pyfunction]
pub fn fold_rows<'py>(
    py: Python<'py>,
    folding: Folding,
    resources: Resources,
) -> PyResult<Grouped<'py>> {
    let count = folding.1;
    grouped(
        py,
        folding.run(py, resources, |job, labels| labels::group_positions(job, &labels, count))?,
    )
}

/// The units that are held out.
#[pyfunction]
pub fn hold_out<'py>(
    py: Python<'py>,
    sizes: (usize, usize),
    strata: Option<Vector<u32>>,
    seed: u64,
    resources: Resources,
) -> PyResult<NewVector<'py, u32>> {
    let strata = optional(&strata)?;
    let (mut units, _) = resources.run(py, |job| {
        labels::group_positions(job, &folds::hold_out(job, Seed(seed), sizes, strata)?, 2)
    })?;
    units.truncate(sizes.1);
    Ok(units.into_pyarray(py))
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
#[pyo3(signature = (codes, levels, resources = Resources::SERIAL))]
pub fn group_positions<'py>(
    py: Python<'py>,
    codes: Vector<u32>,
    levels: usize,
    resources: Resources,
) -> PyResult<Grouped<'py>> {
    let codes = codes.as_slice()?;
    grouped(py, resources.run(py, |job| labels::group_positions(job, codes, levels))?)
}

/// For each list of test rows, all the other rows and those.
#[pyfunction]
pub fn sides<'py>(
    py: Python<'py>,
    tests: Vector<u32>,
    bounds: Vec<usize>,
    rows: usize,
    resources: Resources,
) -> PyResult<Vec<(NewVector<'py, i64>, NewVector<'py, i64>)>> {
    let tests = tests.as_slice()?;
    let pairs: Vec<_> = resources.run(py, |job| {
        require!(
            bounds.is_sorted() && bounds.last() <= Some(&tests.len()),
            "the bounds are out of range"
        );
        bounds
            .windows(2)
            .map(|pair| draw::sides::sides(job, &tests[pair[0]..pair[1]], rows))
            .collect()
    })?;
    ensure_room_for(2 * pairs.len(), 0)?;
    Ok(pairs
        .into_iter()
        .map(|[train, test]| (train.into_pyarray(py), test.into_pyarray(py)))
        .collect())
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
