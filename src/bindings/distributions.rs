//! The few probability laws that intervals and summaries need, for Python.

use crate::distributions;
use pyo3::prelude::*;

#[pyfunction]
pub fn normal_quantile(probability: f64) -> PyResult<f64> {
    Ok(distributions::normal_quantile(probability)?)
}

#[pyfunction]
pub fn t_quantile(probability: f64, degrees: f64) -> PyResult<f64> {
    Ok(distributions::t_quantile(probability, degrees)?)
}

#[pyfunction]
pub fn chi_squared_quantile(probability: f64, degrees: f64) -> PyResult<f64> {
    Ok(distributions::chi_squared_quantile(probability, degrees)?)
}

#[pyfunction]
pub fn beta_cdf(x: f64, a: f64, b: f64) -> PyResult<f64> {
    Ok(distributions::beta_cdf(x, a, b)?)
}
