//! Built-in statistics with their data, read from Python objects by attribute name.

use super::arrays::{Aligned, Grid, List, Vector, matrix};
use crate::reduce::request::{Condition, Data, Filter, Request};
use crate::runtime::memory;
use numpy::ndarray::IxDyn;
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use std::ops::Range;

/// An array of booleans as bytes, since numpy does not promise that they are 0 or 1.
pub struct Flags<'py>(Vector<'py, u8>);

impl<'py> FromPyObject<'_, 'py> for Flags<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        Ok(Self(object.call_method1(intern!(py, "view"), (numpy::dtype::<u8>(py),))?.extract()?))
    }
}

pub fn flags<'a>(flags: &'a Option<Flags>) -> PyResult<Option<&'a [u8]>> {
    Ok(flags.as_ref().map(|flags| flags.0.as_slice()).transpose()?)
}

/// A contiguous vector, borrowed through the array that owns its memory. rust-numpy compares each
/// borrow with every other of the same owner, which is quadratic in the columns of a wide table.
struct View<'py> {
    owner: Aligned<'py, f64, IxDyn>,
    range: Range<usize>,
}

impl<'py> View<'py> {
    fn of(array: &Bound<'py, PyAny>) -> PyResult<Self> {
        let vector = array.cast::<PyArray1<f64>>()?;
        let base = array.getattr(intern!(array.py(), "base"))?;
        let within = base.cast::<PyArrayDyn<f64>>().ok().and_then(|owner| {
            let start = vector.data().addr().checked_sub(owner.data().addr())? / size_of::<f64>();
            let range = start..start + vector.len();
            let is_usable = owner.is_contiguous() && owner.is_aligned() && vector.is_aligned();
            (is_usable && range.end <= owner.len()).then_some(range)
        });
        Ok(match within {
            Some(range) => Self { owner: base.extract()?, range },
            None => Self { owner: array.extract()?, range: 0..vector.len() },
        })
    }

    fn as_slice(&self) -> PyResult<&[f64]> {
        let values = self.owner.as_slice()?.get(self.range.clone());
        values.ok_or_else(|| PyValueError::new_err("an array was resized during the call"))
    }
}

enum Column<'py> {
    Vector(View<'py>),
    /// With a row for each row of the data.
    Matrix(Grid<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Column<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        let array = object.cast::<PyUntypedArray>()?;
        let contiguous = match array.is_contiguous() {
            true => object.to_owned(),
            false => object.call_method1(intern!(py, "copy"), ("K",))?,
        };
        Ok(match array.ndim() {
            2 => Self::Matrix(contiguous.getattr(intern!(py, "T"))?.extract()?),
            _ => Self::Vector(View::of(&contiguous)?),
        })
    }
}

#[derive(FromPyObject)]
struct PyCondition<'py> {
    labels: Vector<'py, u32>,
    levels: List<u32>,
}

#[derive(FromPyObject)]
pub struct PyPrimitive<'py> {
    name: PyBackedStr,
    columns: List<Column<'py>>,
    options: List<f64>,
    conditions: List<PyCondition<'py>>,
    skipped: Option<Flags<'py>>,
}

impl PyPrimitive<'_> {
    pub fn request<'a>(&'a self) -> PyResult<Request<'a>> {
        let vector = |column: &'a Column| match column {
            Column::Vector(vector) => vector.as_slice(),
            Column::Matrix(_) => Err(PyValueError::new_err("a matrix must be the only column")),
        };
        let data = match &self.columns.0[..] {
            [Column::Matrix(grid)] => Data::Matrix(matrix(grid)?),
            columns => Data::Columns(memory::try_collect(columns.iter().map(vector))?),
        };
        let conditions = memory::try_collect(self.conditions.0.iter().map(|condition| {
            let labels = condition.labels.as_slice()?;
            PyResult::Ok(Condition { labels, levels: &condition.levels.0 })
        }))?;
        let filter = Filter { conditions, skipped: flags(&self.skipped)? };
        Ok(Request { name: &self.name, data, options: &self.options.0, filter })
    }
}

pub type PyPrimitives<'py> = List<PyPrimitive<'py>>;

impl PyPrimitives<'_> {
    pub fn requests(&self) -> PyResult<Vec<Request<'_>>> {
        memory::try_collect(self.0.iter().map(PyPrimitive::request))
    }
}
