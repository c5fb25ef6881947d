//! What intervals and schemes need to know of the data of each group, for Python.

use super::arrays::{Aligned, List, NewVector, Vector, offsets};
use super::call::Resources;
use super::plan::{Partition, PyPlan, bounds};
use super::primitive::{PyPrimitive, PyPrimitives};
use super::summary::field;
use crate::runtime::memory;
use crate::summary::{self, Proportion};
use numpy::ndarray::IxDyn;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pyclass(frozen, get_all, module = "bootfold._core")]
pub struct Proportions {
    events: Py<PyArray2<f64>>,
    trials: Py<PyArray2<f64>>,
    effective_trials: Py<PyArray2<f64>>,
    rarer: Py<PyArray2<f64>>,
    are_disjoint: bool,
}

#[pyfunction]
#[pyo3(signature = (primitives, plan, *, of_all_rows, resources))]
pub fn proportions(
    py: Python,
    primitives: PyPrimitives,
    plan: PyPlan,
    of_all_rows: List<bool>,
    resources: Resources,
) -> PyResult<Option<Proportions>> {
    let requests = primitives.requests()?;
    let plan = plan.plan()?;
    let found =
        resources.run(py, |job| summary::Proportions::of(job, &requests, &plan, &of_all_rows.0))?;
    let Some(found) = found else { return Ok(None) };
    let shape = [found.outputs, plan.group_count()];
    let grid = |read: fn(&Proportion) -> f64| {
        field(py, &found.cells, read)?.reshape(shape).map(Bound::unbind)
    };
    Ok(Some(Proportions {
        events: grid(|cell| cell.events)?,
        trials: grid(|cell| cell.trials)?,
        effective_trials: grid(|cell| cell.effective_trials)?,
        rarer: grid(|cell| cell.rarer)?,
        are_disjoint: found.are_disjoint,
    }))
}

#[pyclass(frozen, get_all, module = "bootfold._core")]
pub struct Sorted {
    values: Py<PyArray1<f64>>,
    bounds: Py<PyArray1<i64>>,
    counts: Py<PyArray1<i64>>,
}

#[pyfunction]
#[pyo3(signature = (primitive, plan, *, most, resources))]
pub fn sorted_values(
    py: Python,
    primitive: PyPrimitive,
    plan: PyPlan,
    most: usize,
    resources: Resources,
) -> PyResult<Sorted> {
    let request = primitive.request()?;
    let plan = plan.plan()?;
    let sorted = resources.run(py, |job| summary::Sorted::of(job, &request, &plan, most))?;
    Ok(Sorted {
        values: sorted.values.into_pyarray(py).unbind(),
        bounds: bounds(py, sorted.bounds.into_iter())?.unbind(),
        counts: bounds(py, sorted.counts.into_iter())?.unbind(),
    })
}

/// A column may be a matrix, each of whose lines is a series.
#[pyfunction]
#[pyo3(signature = (columns, partition, groups, *, is_stationary, resources))]
pub fn block_lengths<'py>(
    py: Python<'py>,
    columns: List<Aligned<f64, IxDyn>>,
    partition: &Partition,
    groups: Vector<i64>,
    is_stationary: bool,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let partition = &partition.core;
    let groups = offsets(&groups)?;
    let arrays = memory::collect(columns.0.iter().map(|column| column.as_array()))?;
    if arrays.iter().any(|array| array.shape().last() != Some(&partition.n_rows)) {
        return Err(PyValueError::new_err(format!("every series needs {} rows", partition.n_rows)));
    }
    let mut series = Vec::new();
    for line in arrays.iter().flat_map(|array| array.rows()) {
        memory::push(&mut series, line)?;
    }
    let columns = (series.len(), |column: usize, row: usize| series[column][row]);
    let lengths = resources
        .run(py, |job| summary::block_lengths(job, columns, partition, &groups, is_stationary))?;
    Ok(lengths.into_pyarray(py))
}
