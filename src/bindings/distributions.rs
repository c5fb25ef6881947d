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
    /// In C order.
    Array(Aligned<'py, f64, IxDyn>),
}

impl<'py> FromPyObject<'_, 'py> for Argument<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let Ok(array) = object.cast::<PyUntypedArray>() else {
            return object.extract().map(Self::Number);
        };
        let converted = || object.call_method1("astype", ("float64", "C"))?.extract();
        let as_it_is = array.is_c_contiguous().then(|| object.extract().ok()).flatten();
        as_it_is.map_or_else(converted, Ok).map(Self::Array)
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
        let mut padded = vec![1; shape.len() - array.ndim()];
        padded.extend(array.shape());
        if padded.iter().zip(shape).any(|(len, wanted)| *len != 1 && len != wanted) {
            let message = format!("cannot broadcast {:?} to {shape:?}", array.shape());
            return Err(PyValueError::new_err(message));
        }
        let values = array.as_slice()?;
        if values.len() <= 1 || padded == shape {
            return Ok(values.into());
        }
        let mut repeated = memory::with_capacity(element_count(shape))?;
        repeat_to_shape(values, &padded, shape, &mut repeated);
        Ok(repeated.into())
    }
}

fn element_count(shape: &[usize]) -> usize {
    shape.iter().copied().fold(1, usize::saturating_mul)
}

/// Appends the values, repeated along their axes of length 1. An ndarray view whose number of axes
/// is known only at run time takes longer over each element than most functions here.
fn repeat_to_shape(values: &[f64], shape: &[usize], wanted: &[usize], out: &mut Vec<f64>) {
    match (shape, wanted) {
        ([1], &[len]) => out.extend(std::iter::repeat_n(values[0], len)),
        ([] | [_], _) => out.extend_from_slice(values),
        ([len, inner @ ..], _) => {
            let step = values.len() / len;
            for index in 0..wanted[0] {
                let part = &values[index.min(len - 1) * step..][..step];
                repeat_to_shape(part, inner, &wanted[1..], out);
            }
        }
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
        let mut values = memory::zeros(element_count(&shape))?;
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
