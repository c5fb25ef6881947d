//! Arrays across the border.

use super::call::{Resources, ensure_room_for};
use crate::matrix::{self, Matrix};
use crate::runtime::{memory, reserve};
use numpy::ndarray::{Dimension, Ix1, Ix2, IxDyn};
use numpy::{
    Element, IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray, PyUntypedArrayMethods,
};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyBool, PyList};
use std::ops::Deref;

/// An input that is sure to be aligned. Arrays that Dask or pickle has carried often are not.
pub struct Aligned<'py, T: Element, D: Dimension>(PyReadonlyArray<'py, T, D>);

impl<'py, T: Element + 'py, D: Dimension + 'py> FromPyObject<'_, 'py> for Aligned<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArray<'py, T, D> = object.extract()?;
        Ok(Self(if array.is_aligned() { array } else { object.call_method0("copy")?.extract()? }))
    }
}

impl<'py, T: Element, D: Dimension> Deref for Aligned<'py, T, D> {
    type Target = PyReadonlyArray<'py, T, D>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A sequence that may be too long for pyo3's own conversion, which cannot fail gently.
pub struct List<T>(pub Vec<T>);

impl<'py, T: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for List<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut items = memory::with_capacity(object.len()?)?;
        for item in object.try_iter()? {
            items.push(item?.extract::<T>().map_err(Into::into)?);
            reserve::check()?;
        }
        Ok(Self(items))
    }
}

pub type Vector<'py, T = f64> = Aligned<'py, T, Ix1>;
pub type Grid<'py> = Aligned<'py, f64, Ix2>;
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
    values: Aligned<f64, IxDyn>,
    resources: Resources,
) -> PyResult<Option<usize>> {
    let values = values.as_slice()?;
    resources.run(py, |job| matrix::first_non_finite(job, values))
}

/// Whether each object is not `None`, and answers `True` to a comparison with itself.
#[pyfunction]
pub fn are_self_equal<'py>(objects: &Bound<'py, PyList>) -> PyResult<NewVector<'py, bool>> {
    let (mut flags, yes) = (memory::with_capacity(objects.len())?, PyBool::new(objects.py(), true));
    for object in objects {
        flags.push(!object.is_none() && object.rich_compare(&object, CompareOp::Eq)?.is(yes));
    }
    ensure_room_for(1, 0)?;
    Ok(flags.into_pyarray(objects.py()))
}
