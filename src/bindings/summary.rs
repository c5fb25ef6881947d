//! Summaries of many bootstrap distributions at once, for Python.

use super::arrays::{Grid, List, NewGrid, NewVector, Vector, offsets, optional};
use super::call::Resources;
use crate::draw::Seed;
use crate::runtime::memory;
use crate::summary::{self, Replicates, Summary};
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A matrix in C order. One in any other order is copied.
pub struct RowMajor<'py>(Grid<'py>);

impl<'py> FromPyObject<'_, 'py> for RowMajor<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let grid: Grid = object.extract()?;
        Ok(Self(if grid.is_c_contiguous() {
            grid
        } else {
            object.call_method0("copy")?.extract()?
        }))
    }
}

impl RowMajor<'_> {
    fn shape(&self) -> [usize; 2] {
        [self.0.shape()[0], self.0.shape()[1]]
    }

    fn rows(&self) -> PyResult<Replicates<'_>> {
        let [cells, width] = self.shape();
        Ok(Replicates::new(self.0.as_slice()?, cells, width)?)
    }
}

/// One field of each record, as an array.
pub fn field<'py, R, T: Element>(
    py: Python<'py>,
    records: &[R],
    read: impl Fn(&R) -> T,
) -> PyResult<NewVector<'py, T>> {
    Ok(memory::collect(records.iter().map(read))?.into_pyarray(py))
}

#[pyfunction]
#[pyo3(signature = (values, resources = Resources::SERIAL, origin = 0.0))]
pub fn summarize(
    py: Python,
    values: Vector,
    resources: Resources,
    origin: f64,
) -> PyResult<(f64, f64, f64)> {
    let values = values.as_slice()?;
    let summary = resources.run(py, |job| Summary::of(job, values, origin))?;
    Ok((summary.mean, summary.norm, summary.asymmetry))
}

#[pyclass(frozen, get_all, module = "bootfold._core")]
pub struct Summaries {
    mean: Py<PyArray1<f64>>,
    standard_error: Py<PyArray1<f64>>,
    count: Py<PyArray1<i64>>,
}

#[pyfunction]
pub fn summarize_rows(py: Python, values: RowMajor, resources: Resources) -> PyResult<Summaries> {
    let values = values.rows()?;
    let spreads = resources.run(py, |job| values.spreads(job))?;
    Ok(Summaries {
        mean: field(py, &spreads, |spread| spread.mean)?.unbind(),
        standard_error: field(py, &spreads, |spread| spread.standard_error)?.unbind(),
        count: field(py, &spreads, |spread| spread.count as i64)?.unbind(),
    })
}

#[pyfunction]
pub fn quantiles<'py>(
    py: Python<'py>,
    values: RowMajor,
    levels: RowMajor,
    resources: Resources,
) -> PyResult<NewGrid<'py>> {
    let shape = [values.shape()[0], levels.shape()[1]];
    let values = values.rows()?;
    let levels = levels.rows()?;
    resources.run(py, |job| values.quantiles(job, levels))?.into_pyarray(py).reshape(shape)
}

#[pyfunction]
pub fn midranks<'py>(
    py: Python<'py>,
    values: RowMajor,
    centres: Vector,
    tolerances: Vector,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let values = values.rows()?;
    let centres = centres.as_slice()?;
    let tolerances = tolerances.as_slice()?;
    Ok(resources.run(py, |job| values.midranks(job, centres, tolerances))?.into_pyarray(py))
}

#[pyfunction]
pub fn pivots<'py>(
    py: Python<'py>,
    replicates: RowMajor,
    errors: RowMajor,
    estimates: Vector,
    floors: Vector,
    resources: Resources,
) -> PyResult<NewGrid<'py>> {
    let shape = replicates.shape();
    let replicates = replicates.rows()?;
    let errors = errors.rows()?;
    let estimates = estimates.as_slice()?;
    let floors = floors.as_slice()?;
    let pivots = resources.run(py, |job| replicates.pivots(job, errors, estimates, floors))?;
    pivots.into_pyarray(py).reshape(shape)
}

/// Any object with the attributes of a jackknife.
#[derive(FromPyObject)]
pub struct JackknifeArrays<'py> {
    values: RowMajor<'py>,
    frequencies: Option<Vector<'py>>,
    #[pyo3(from_py_with = bounds)]
    unit_bounds: Vec<usize>,
    #[pyo3(from_py_with = bounds)]
    stratum_bounds: Vec<usize>,
}

fn bounds(object: &Bound<PyAny>) -> PyResult<Vec<usize>> {
    offsets(&object.extract()?)
}

impl JackknifeArrays<'_> {
    fn view(&self) -> PyResult<summary::Jackknife<'_>> {
        Ok(summary::Jackknife {
            values: self.values.0.as_slice()?,
            outputs: self.values.shape()[0],
            frequencies: optional(&self.frequencies)?,
            unit_bounds: &self.unit_bounds,
            stratum_bounds: &self.stratum_bounds,
        })
    }
}

#[pyclass(frozen, get_all, module = "bootfold._core")]
pub struct Influence {
    acceleration: Py<PyArray2<f64>>,
    standard_error: Py<PyArray2<f64>>,
    degrees: Py<PyArray2<f64>>,
    bias: Py<PyArray2<f64>>,
    is_lumpy: Py<PyArray2<bool>>,
    concentration: Py<PyArray2<f64>>,
    count: Py<PyArray2<f64>>,
}

#[pyfunction]
pub fn influence(
    py: Python,
    samples: List<JackknifeArrays>,
    estimates: RowMajor,
    resources: Resources,
) -> PyResult<Influence> {
    let shape = estimates.shape();
    let samples = memory::try_collect(samples.0.iter().map(JackknifeArrays::view))?;
    let estimates = estimates.0.as_slice()?;
    let cells = resources.run(py, |job| summary::Influence::of_cells(job, &samples, estimates))?;
    let grid = |read: fn(&summary::Influence) -> f64| {
        field(py, &cells, read)?.reshape(shape).map(Bound::unbind)
    };
    Ok(Influence {
        acceleration: grid(|cell| cell.acceleration)?,
        standard_error: grid(|cell| cell.standard_error)?,
        degrees: grid(|cell| cell.degrees_of_freedom)?,
        bias: grid(|cell| cell.bias)?,
        is_lumpy: field(py, &cells, |cell| cell.is_lumpy)?.reshape(shape)?.unbind(),
        concentration: grid(|cell| cell.concentration)?,
        count: grid(|cell| cell.count)?,
    })
}

#[pyfunction]
pub fn influence_values<'py>(
    py: Python<'py>,
    jackknife: JackknifeArrays,
    resources: Resources,
) -> PyResult<NewGrid<'py>> {
    let shape = jackknife.values.shape();
    let jackknife = jackknife.view()?;
    resources.run(py, |job| jackknife.influence_values(job))?.into_pyarray(py).reshape(shape)
}

/// `child_seed` element by element. An array of one serves for every element of the other.
#[pyfunction]
pub fn child_seeds<'py>(
    py: Python<'py>,
    seeds: Vector<u64>,
    indices: Vector<u64>,
) -> PyResult<NewVector<'py, u64>> {
    let seeds = seeds.as_array();
    let indices = indices.as_array();
    let len = if seeds.len() == 1 { indices.len() } else { seeds.len() };
    let (Some(seeds), Some(indices)) = (seeds.broadcast(len), indices.broadcast(len)) else {
        return Err(PyValueError::new_err("the seeds and the indices differ in number"));
    };
    let children = seeds.iter().zip(indices).map(|(&seed, &index)| Seed(seed).child(index).0);
    Ok(memory::collect(children)?.into_pyarray(py))
}
