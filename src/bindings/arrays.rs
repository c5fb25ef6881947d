//! Arrays across the border.

use super::call::Resources;
use crate::matrix::{self, Matrix};
use crate::runtime::memory;
use numpy::{
    Element, IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

pub type Vector<'py, T = f64> = PyReadonlyArray1<'py, T>;
pub type Grid<'py> = PyReadonlyArray2<'py, f64>;
pub type NewVector<'py, T = f64> = Bound<'py, numpy::PyArray1<T>>;
pub type NewGrid<'py> = Bound<'py, PyArray2<f64>>;

pub fn optional<'a, T: Element>(array: &'a Option<Vector<T>>) -> PyResult<Option<&'a [T]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}

/// Offsets into an array. A negative one becomes huge, and fails the core's checks.
pub fn offsets(array: &Vector<i64>) -> PyResult<Vec<usize>> {
    Ok(memory::collect(array.as_slice()?.iter().map(|&offset| offset as usize))?)
}

/// `as_slice` accepts both C and Fortran order, so the order travels with the values.
pub fn matrix<'a>(array: &'a Grid) -> PyResult<Matrix<'a>> {
    Ok(Matrix::new(array.as_slice()?, array.shape()[0], array.shape()[1], array.is_c_contiguous())?)
}

/// Rows of `width` values, handed over without a copy.
pub fn grid(py: Python<'_>, values: Vec<f64>, width: usize) -> PyResult<NewGrid<'_>> {
    let rows = values.len() / width.max(1);
    values.into_pyarray(py).reshape([rows, width])
}

/// The first position in memory that holds NaN or an infinity.
#[pyfunction]
pub fn first_non_finite(
    py: Python,
    values: PyReadonlyArrayDyn<f64>,
    resources: Resources,
) -> PyResult<Option<usize>> {
    let values = values.as_slice()?;
    resources.run(py, |job| matrix::first_non_finite(job, values))
}
