//! Sums of data in pieces, for Python.

use super::arrays::{NewGrid, NewVector, Vector, grid, optional};
use super::call::{Resources, ensure_room_for};
use super::design::Design;
use super::reduce::{Leaf, specs};
use crate::draw::Seed;
use crate::matrix::Frame;
use crate::reduce::partial;
use numpy::IntoPyArray;
use pyo3::prelude::*;

/// Each column's centre and scale; the scale of a constant is zero.
type Frames = Vec<(f64, f64)>;

fn decoded(frames: &Frames) -> Vec<Frame> {
    frames.iter().map(|&(centre, scale)| Frame::new(centre, scale / 2.0)).collect()
}

#[pyfunction]
pub fn partial_frames(py: Python, leaf: Leaf) -> PyResult<Frames> {
    let leaves = [leaf];
    let specs = specs(&leaves)?;
    let frames = Resources::SERIAL.run(py, |job| partial::frames(job, &specs[0]))?;
    Ok(frames.iter().map(|frame| (frame.centre, frame.reach())).collect())
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn partial_sums<'py>(
    py: Python<'py>,
    leaves: Vec<Leaf>,
    frames: Vec<Frames>,
    design: Design,
    ids: Option<Vector<u64>>,
    resamples: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<(Vec<f64>, NewGrid<'py>, Vec<usize>)> {
    let (specs, units, ids) = (specs(&leaves)?, design.units()?, optional(&ids)?);
    let frames: Vec<_> = frames.iter().map(decoded).collect();
    let (observed, sums, widths) = resources
        .run(py, |job| partial::sums(job, &specs, &frames, (&units, ids), resamples, Seed(seed)))?;
    ensure_room_for(1, observed.len() + widths.len())?;
    Ok((observed, grid(py, sums, resamples)?, widths))
}

#[pyfunction]
pub fn partial_reframe<'py>(
    py: Python<'py>,
    leaf: Leaf,
    old: Frames,
    new: Frames,
    sums: Vector,
) -> PyResult<NewVector<'py>> {
    let leaves = [leaf];
    let (specs, sums) = (specs(&leaves)?, sums.as_slice()?);
    Ok(Resources::SERIAL
        .run(py, |job| partial::reframed(job, &specs[0], (&decoded(&old), &decoded(&new)), sums))?
        .into_pyarray(py))
}

#[pyfunction]
pub fn partial_finish<'py>(
    py: Python<'py>,
    leaf: Leaf,
    frames: Frames,
    sums: Vector,
) -> PyResult<NewVector<'py>> {
    let leaves = [leaf];
    let (specs, sums) = (specs(&leaves)?, sums.as_slice()?);
    Ok(Resources::SERIAL
        .run(py, |job| partial::finish(job, &specs[0], &decoded(&frames), sums))?
        .into_pyarray(py))
}
