//! The bootstrap, the jackknife and permutations of built-in statistics, for Python.

use super::arrays::{List, Vector};
use super::call::{Resources, ensure_room_for};
use super::design::PyDraw;
use super::plan::{PyPlan, bounds};
use super::primitive::PyPrimitives;
use crate::reduce::bootstrap::Deletions;
use crate::reduce::request::Request;
use crate::reduce::resample::Resampling;
use crate::reduce::{association, permutation};
use numpy::ndarray::{Array, Dimension, IntoDimension};
use numpy::{IntoPyArray, PyArray, PyArray1, PyArray2, PyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The values in C order, handed over without a copy.
pub fn shaped<D: Dimension>(
    py: Python,
    values: Vec<f64>,
    shape: impl IntoDimension<Dim = D>,
) -> Py<PyArray<f64, D>> {
    let array = Array::from_shape_vec(shape.into_dimension(), values);
    array.expect("the values fill the shape").into_pyarray(py).unbind()
}

#[pyclass(frozen, get_all, module = "bootfold._core")]
pub struct Jackknife {
    values: Py<PyArray2<f64>>,
    frequencies: Option<Py<PyArray1<f64>>>,
    unit_bounds: Py<PyArray1<i64>>,
    stratum_bounds: Py<PyArray1<i64>>,
}

#[pyclass(frozen, get_all, module = "bootfold._core")]
pub struct Resampled {
    estimates: Py<PyArray2<f64>>,
    replicates: Py<PyArray3<f64>>,
    covariances: Py<PyArray2<f64>>,
    replicate_covariances: Py<PyArray3<f64>>,
    jackknife: Option<Py<Jackknife>>,
}

fn output_count(requests: &[Request]) -> usize {
    requests.iter().map(Request::outputs).sum()
}

/// `deletions` is 0 for a jackknife of every unit, or the number of sets of units that will do.
#[pyfunction]
#[pyo3(signature = (primitives, plan, draw, *, pairs=List(Vec::new()), deletions=None, is_reweighted=false, resources))]
#[expect(clippy::too_many_arguments)]
pub fn resample(
    py: Python,
    primitives: PyPrimitives,
    plan: PyPlan,
    draw: PyDraw,
    pairs: List<(usize, usize)>,
    deletions: Option<usize>,
    is_reweighted: bool,
    resources: Resources,
) -> PyResult<Resampled> {
    let requests = primitives.requests()?;
    let resampling = Resampling {
        requests: &requests,
        plan: plan.plan()?,
        scheme: draw.scheme()?,
        block_lengths: draw.block_lengths()?,
        pairs: &pairs.0,
        deletions: match deletions {
            None => Deletions::None,
            Some(_) if is_reweighted => Deletions::Reweighted,
            Some(0) => Deletions::EveryUnit,
            Some(sets) => Deletions::Enough(sets),
        },
    };
    let found = resources.run(py, |job| resampling.run(job))?;
    let outputs = output_count(&requests);
    let groups = resampling.plan.group_count();
    let resamples = resampling.plan.resamples;
    let pair_outputs = |&(a, b): &(usize, usize)| requests[a].outputs().max(requests[b].outputs());
    let covariances = pairs.0.iter().map(pair_outputs).sum();
    let jackknife = found.jackknife.map(|(jackknife, stratum_bounds)| {
        let deletions = jackknife.count();
        let jackknife = Jackknife {
            values: shaped(py, jackknife.values, [outputs, deletions]),
            frequencies: jackknife.frequencies.map(|values| values.into_pyarray(py).unbind()),
            unit_bounds: bounds(py, jackknife.bounds.into_iter())?.unbind(),
            stratum_bounds: bounds(py, stratum_bounds.into_iter())?.unbind(),
        };
        Py::new(py, jackknife)
    });
    Ok(Resampled {
        estimates: shaped(py, found.statistics.observed, [outputs, groups]),
        replicates: shaped(py, found.statistics.replicates, [outputs, groups, resamples]),
        covariances: shaped(py, found.covariances.observed, [covariances, groups]),
        replicate_covariances: shaped(
            py,
            found.covariances.replicates,
            [covariances, groups, resamples],
        ),
        jackknife: jackknife.transpose()?,
    })
}

#[pyclass(frozen, get_all, module = "bootfold._core")]
pub struct Permuted {
    observed: Py<PyArray2<f64>>,
    values: Py<PyArray3<f64>>,
    counts: Py<PyArray1<i64>>,
    is_exact: Py<PyArray1<bool>>,
}

impl Permuted {
    fn new(py: Python, found: permutation::Permuted) -> PyResult<Self> {
        let outputs = found.outputs;
        ensure_room_for(4, 0)?;
        let groups = found.counts.len();
        Ok(Self {
            observed: shaped(py, found.observed, [outputs, groups]),
            values: shaped(py, found.values, [outputs, groups, found.longest]),
            counts: bounds(py, found.counts.into_iter())?.unbind(),
            is_exact: found.is_exact.into_pyarray(py).unbind(),
        })
    }
}

#[derive(FromPyObject)]
struct OfSample {
    sample: usize,
}

/// `labels` has the sample of each of the partition's units. The covariances of `pairs` follow the
/// statistics.
#[pyfunction]
#[pyo3(signature = (primitives, plan, labels, *, n_samples, pairs=List(Vec::new()), resources))]
pub fn permute(
    py: Python,
    primitives: &Bound<PyAny>,
    plan: PyPlan,
    labels: Vector<u32>,
    n_samples: usize,
    pairs: List<(usize, usize)>,
    resources: Resources,
) -> PyResult<Permuted> {
    let samples: List<OfSample> = primitives.extract()?;
    let samples = Vec::from_iter(samples.0.iter().map(|primitive| primitive.sample));
    if samples.iter().any(|&sample| sample >= n_samples) {
        return Err(PyValueError::new_err("a sample is out of range"));
    }
    let primitives: PyPrimitives = primitives.extract()?;
    let requests = primitives.requests()?;
    let plan = plan.plan()?;
    let labels = labels.as_slice()?;
    let found = resources
        .run(py, |job| permutation::permute(job, (&requests, &samples), &pairs.0, &plan, labels))?;
    Permuted::new(py, found)
}

#[pyfunction]
#[pyo3(signature = (primitives, plan, *, studentize=false, resources))]
pub fn associate(
    py: Python,
    primitives: PyPrimitives,
    plan: PyPlan,
    studentize: bool,
    resources: Resources,
) -> PyResult<Permuted> {
    let requests = primitives.requests()?;
    let plan = plan.plan()?;
    let found =
        resources.run(py, |job| association::associate(job, &requests, &plan, studentize))?;
    Permuted::new(py, found)
}
