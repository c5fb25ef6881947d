//! What each built-in statistic declares of itself, for Python.

use crate::reduce::built_in::BuiltIn;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

#[pyclass(frozen, get_all, module = "bootfold._core")]
pub struct Properties {
    is_summed: bool,
    is_total: bool,
    is_proportion: bool,
    is_product: bool,
    is_quantile: bool,
    range: (f64, f64),
    scale: &'static str,
    cause: Option<&'static str>,
    remedy: &'static str,
    needs: Option<&'static str>,
    is_score: bool,
    is_mean: bool,
    has_positive: bool,
    micro: Option<&'static str>,
}

impl Properties {
    fn of(built_in: &BuiltIn) -> Self {
        let BuiltIn { failure, metric, .. } = built_in;
        Self {
            is_summed: built_in.is_summed,
            is_total: built_in.is_total,
            is_proportion: built_in.outcomes.is_some(),
            is_product: built_in.product.is_some(),
            is_quantile: built_in.is_quantile,
            range: built_in.range,
            scale: built_in.scale,
            cause: failure.map(|failure| failure.cause),
            remedy: failure.map_or("", |failure| failure.remedy),
            needs: metric.map(|metric| metric.needs),
            is_score: metric.is_some_and(|metric| metric.is_score),
            is_mean: metric.is_some_and(|metric| metric.is_mean),
            has_positive: metric.is_some_and(|metric| metric.has_positive),
            micro: metric.and_then(|metric| metric.micro),
        }
    }
}

#[pyfunction(name = "properties")]
pub fn declared_properties(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    BuiltIn::all().map(|built_in| (built_in.name, Properties::of(built_in))).into_py_dict(py)
}
