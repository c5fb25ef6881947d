//! The few probability distributions that intervals need, for floats or arrays that broadcast.

use super::arrays::Aligned;
use super::call::Resources;
use crate::distributions;
use crate::runtime::{self, memory};
use numpy::ndarray::IxDyn;
use numpy::{IntoPyArray, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyFloat;
use std::array::from_fn;
use std::borrow::Cow;

pub enum Argument<'py> {
    Number(f64),
    Array(Aligned<'py, f64, IxDyn>),
}

impl<'py> FromPyObject<'_, 'py> for Argument<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if !object.is_instance_of::<PyUntypedArray>() {
            return object.extract().map(Self::Number);
        }
        let as_floats = |_| object.call_method1("astype", ("float64",))?.extract();
        object.extract().or_else(as_floats).map(Self::Array)
    }
}

impl Argument<'_> {
    fn shape(&self) -> &[usize] {
        match self {
            Self::Number(_) => &[],
            Self::Array(array) => array.shape(),
        }
    }

    /// A value for each element of `shape`, or one for all.
    fn broadcast(&self, shape: &[usize]) -> PyResult<Cow<'_, [f64]>> {
        let array = match self {
            Self::Number(number) => return Ok(std::slice::from_ref(number).into()),
            Self::Array(array) => array,
        };
        if array.len() == 1 || (array.shape() == shape && array.is_c_contiguous()) {
            return Ok(array.as_slice()?.into());
        }
        let array = array.as_array();
        let view = array.broadcast(shape).ok_or_else(|| {
            PyValueError::new_err(format!("cannot broadcast {:?} to {shape:?}", array.shape()))
        })?;
        let mut values = memory::with_capacity(view.len())?;
        view.iter().for_each(|&value| values.push(value));
        Ok(values.into())
    }
}

fn broadcast_shape(arguments: &[Argument]) -> Vec<usize> {
    let axes = arguments.iter().map(|argument| argument.shape().len()).max().unwrap_or(0);
    let mut shape = vec![1; axes];
    for argument in arguments {
        for (len, &other) in shape.iter_mut().rev().zip(argument.shape().iter().rev()) {
            *len = if other == 1 { *len } else { other };
        }
    }
    shape
}

type Answer<'py> = PyResult<Bound<'py, PyAny>>;

/// `function` of numbers, or of each element of arrays, in which an error becomes NaN.
fn elementwise<'py, const N: usize>(
    py: Python<'py>,
    arguments: [Argument; N],
    function: fn([f64; N]) -> runtime::Result<f64>,
) -> Answer<'py> {
    let shape = broadcast_shape(&arguments);
    let mut columns: [Cow<[f64]>; N] = from_fn(|_| Cow::default());
    for (column, argument) in columns.iter_mut().zip(&arguments) {
        *column = argument.broadcast(&shape)?;
    }
    let at = |index: usize| function(from_fn(|j| columns[j][index.min(columns[j].len() - 1)]));
    if arguments.iter().all(|argument| matches!(argument, Argument::Number(_))) {
        return Ok(PyFloat::new(py, at(0)?).into_any());
    }
    let values = Resources::SERIAL.run(py, |job| {
        let mut values = memory::zeros(shape.iter().product())?;
        let mut pacer = job.pacer();
        for (index, value) in values.iter_mut().enumerate() {
            pacer.step(0)?;
            *value = at(index).unwrap_or(f64::NAN);
        }
        Ok(values)
    })?;
    Ok(values.into_pyarray(py).reshape(shape)?.into_any())
}

#[pyfunction]
pub fn normal_quantile<'py>(py: Python<'py>, probability: Argument) -> Answer<'py> {
    elementwise(py, [probability], |[probability]| distributions::normal_quantile(probability))
}

#[pyfunction]
pub fn normal_cdf<'py>(py: Python<'py>, z: Argument) -> Answer<'py> {
    elementwise(py, [z], |[z]| Ok(distributions::normal_cdf(z)))
}

#[pyfunction]
pub fn t_quantile<'py>(
    py: Python<'py>,
    probability: Argument,
    degrees_of_freedom: Argument,
) -> Answer<'py> {
    elementwise(py, [probability, degrees_of_freedom], |[p, n]| distributions::t_quantile(p, n))
}

#[pyfunction]
pub fn t_cdf<'py>(py: Python<'py>, t: Argument, degrees_of_freedom: Argument) -> Answer<'py> {
    elementwise(py, [t, degrees_of_freedom], |[t, n]| distributions::t_cdf(t, n))
}

#[pyfunction]
pub fn chi_squared_quantile<'py>(
    py: Python<'py>,
    probability: Argument,
    degrees_of_freedom: Argument,
) -> Answer<'py> {
    elementwise(py, [probability, degrees_of_freedom], |[p, n]| {
        distributions::chi_squared_quantile(p, n)
    })
}

#[pyfunction]
pub fn beta_cdf<'py>(py: Python<'py>, x: Argument, a: Argument, b: Argument) -> Answer<'py> {
    elementwise(py, [x, a, b], |[x, a, b]| distributions::beta_cdf(x, a, b))
}

#[pyfunction]
pub fn order_rank<'py>(py: Python<'py>, n: Argument, q: Argument, alpha: Argument) -> Answer<'py> {
    elementwise(py, [n, q, alpha], |[n, q, alpha]| distributions::order_rank(n, q, alpha))
}
