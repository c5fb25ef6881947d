//! The few probability laws that intervals and summaries need, for Python.

use crate::laws;
use pyo3::prelude::*;

#[pyfunction]
pub fn normal_quantile(probability: f64) -> PyResult<f64> {
    Ok(laws::normal_quantile(probability)?)
}

#[pyfunction]
pub fn t_quantile(probability: f64, degrees: f64) -> PyResult<f64> {
    Ok(laws::t_quantile(probability, degrees)?)
}

#[pyfunction]
pub fn chi_squared_quantile(probability: f64, degrees: f64) -> PyResult<f64> {
    Ok(laws::chi_squared_quantile(probability, degrees)?)
}

#[pyfunction]
pub fn beta_cdf(x: f64, a: f64, b: f64) -> PyResult<f64> {
    Ok(laws::beta_cdf(x, a, b)?)
}
