//! The few probability laws that intervals and summaries need.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use statrs::distribution::{ChiSquared, ContinuousCDF, Normal, StudentsT};
use statrs::function::beta::checked_beta_reg;

fn refusal(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn quantile(law: impl ContinuousCDF<f64, f64>, probability: f64) -> PyResult<f64> {
    match probability {
        0.0..=1.0 => Ok(law.inverse_cdf(probability)),
        _ => Err(refusal("a probability must be between 0 and 1")),
    }
}

#[pyfunction]
pub fn normal_quantile(probability: f64) -> PyResult<f64> {
    quantile(Normal::standard(), probability)
}

#[pyfunction]
pub fn t_quantile(probability: f64, degrees: f64) -> PyResult<f64> {
    quantile(StudentsT::new(0.0, 1.0, degrees).map_err(refusal)?, probability)
}

#[pyfunction]
pub fn chi_squared_quantile(probability: f64, degrees: f64) -> PyResult<f64> {
    quantile(ChiSquared::new(degrees).map_err(refusal)?, probability)
}

/// The regularised incomplete beta function, which gives the tails of t, F and the binomial.
#[pyfunction]
pub fn beta_cdf(x: f64, a: f64, b: f64) -> PyResult<f64> {
    checked_beta_reg(a, b, x).map_err(refusal)
}
