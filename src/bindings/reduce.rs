//! Statistics, for Python.

use super::arrays::{NewGrid, Vector, grid, offsets, optional};
use super::call::{Resources, ensure_room_for};
use super::primitive::PyPrimitives;
use crate::matrix::Rows;
use crate::reduce::Segments;
use crate::reduce::cells::Columns;
use crate::reduce::inputs::Inputs;
use pyo3::prelude::*;

/// Each value of the statistics on each segment of the rows, or on the rows outside it.
#[pyfunction]
#[pyo3(signature = (primitives, bounds, *, weights=None, outside=false, resources))]
pub fn evaluate<'py>(
    py: Python<'py>,
    primitives: PyPrimitives,
    bounds: Vector<i64>,
    weights: Option<Vector>,
    outside: bool,
    resources: Resources,
) -> PyResult<NewGrid<'py>> {
    let requests = primitives.requests()?;
    let bounds = offsets(&bounds)?;
    let segments = Segments { bounds: &bounds, weights: optional(&weights)?, outside };
    let values = resources.run(py, |job| {
        let rows = bounds.last().copied().unwrap_or(0);
        let inputs = Inputs::new(&requests, rows)?;
        segments.evaluate(job, &inputs.gather(job, Rows::all(rows), None)?.primitives()?)
    })?;
    grid(py, values, bounds.len() - 1)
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
