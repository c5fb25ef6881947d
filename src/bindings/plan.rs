//! Partitions and plans, for Python.

use super::arrays::{NewVector, Vector, offsets, optional};
use super::call::{Resources, ensure_room_for};
use super::primitive::{Flags, flags};
use crate::draw::partition::{self, Keys};
use crate::reduce::plan::Plan;
use crate::runtime::memory;
use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// Counts or offsets, as numpy's usual integers.
pub fn bounds(py: Python<'_>, values: impl Iterator<Item = usize>) -> PyResult<NewVector<'_, i64>> {
    Ok(memory::collect(values.map(|value| value as i64))?.into_pyarray(py))
}

/// A copy for Python, which is made when it is first read.
struct Lazy<T>(PyOnceLock<Py<PyArray1<T>>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(PyOnceLock::new())
    }
}

impl<T: Element> Lazy<T> {
    fn get(&self, py: Python, values: impl Iterator<Item = T>) -> PyResult<Py<PyArray1<T>>> {
        let array = self.0.get_or_try_init(py, || {
            let values = memory::collect(values)?;
            ensure_room_for(1, 0).map(|()| values.into_pyarray(py).unbind())
        })?;
        Ok(array.clone_ref(py))
    }
}

type Codes = Py<PyArray1<u32>>;
type Bounds = Py<PyArray1<i64>>;

impl Lazy<i64> {
    fn of(&self, py: Python, values: impl Iterator<Item = usize>) -> PyResult<Bounds> {
        self.get(py, values.map(|value| value as i64))
    }
}

#[derive(Default)]
struct Arrays {
    rows: Lazy<u32>,
    clusters: Lazy<u32>,
    strata: Lazy<u32>,
    row_bounds: Lazy<i64>,
    unit_bounds: Lazy<i64>,
    stratum_bounds: Lazy<i64>,
    n_rows: Lazy<i64>,
    n_units: Lazy<i64>,
    n_strata: Lazy<i64>,
    smallest_stratum: Lazy<i64>,
}

/// Rows by group, and units by stratum.
#[pyclass(frozen, module = "bootfold._core")]
pub struct Partition {
    pub core: partition::Partition,
    arrays: Arrays,
}

impl Partition {
    fn groups(&self) -> std::ops::Range<usize> {
        0..self.core.group_count()
    }
}

#[pymethods]
impl Partition {
    #[new]
    #[pyo3(signature = (n_rows, *, skipped=None, groups=None, n_groups=1, strata=None, clusters=None))]
    fn new(
        py: Python,
        n_rows: usize,
        skipped: Option<Flags>,
        groups: Option<Vector<u32>>,
        n_groups: usize,
        strata: Option<Vector<u32>>,
        clusters: Option<Vector<u32>>,
    ) -> PyResult<Self> {
        let keys = Keys {
            skipped: flags(&skipped)?,
            groups: optional(&groups)?,
            strata: optional(&strata)?,
            clusters: optional(&clusters)?,
        };
        let core = Resources::SERIAL
            .run(py, |job| partition::Partition::new(job, n_rows, keys, n_groups))?;
        Ok(Self { core, arrays: Arrays::default() })
    }

    #[getter]
    fn rows(&self, py: Python) -> PyResult<Option<Codes>> {
        let rows = self.core.rows.as_ref();
        rows.map(|rows| self.arrays.rows.get(py, rows.iter().copied())).transpose()
    }

    #[getter]
    fn clusters(&self, py: Python) -> PyResult<Option<Codes>> {
        let clusters = self.core.clusters.as_ref();
        clusters.map(|units| self.arrays.clusters.get(py, units.iter().copied())).transpose()
    }

    #[getter]
    fn strata(&self, py: Python) -> PyResult<Codes> {
        self.arrays.strata.get(py, self.core.strata.iter().copied())
    }

    #[getter]
    fn row_bounds(&self, py: Python) -> PyResult<Bounds> {
        self.arrays.row_bounds.of(py, self.core.row_bounds.iter().copied())
    }

    #[getter]
    fn unit_bounds(&self, py: Python) -> PyResult<Bounds> {
        self.arrays.unit_bounds.of(py, self.core.unit_bounds.iter().copied())
    }

    #[getter]
    fn stratum_bounds(&self, py: Python) -> PyResult<Bounds> {
        self.arrays.stratum_bounds.of(py, self.core.stratum_bounds.iter().copied())
    }

    #[getter]
    fn n_rows(&self, py: Python) -> PyResult<Bounds> {
        self.arrays.n_rows.of(py, self.groups().map(|group| self.core.rows_of(group).len()))
    }

    #[getter]
    fn n_units(&self, py: Python) -> PyResult<Bounds> {
        self.arrays.n_units.of(py, self.groups().map(|group| self.core.units_of(group).len()))
    }

    #[getter]
    fn n_strata(&self, py: Python) -> PyResult<Bounds> {
        self.arrays.n_strata.of(py, self.groups().map(|group| self.core.strata_of(group).len()))
    }

    #[getter]
    fn smallest_stratum(&self, py: Python) -> PyResult<Bounds> {
        let sizes =
            |group| self.core.strata_of(group).map(|stratum| self.core.stratum_size(stratum));
        let smallest = self.groups().map(|group| sizes(group).min().unwrap_or(0));
        self.arrays.smallest_stratum.of(py, smallest)
    }

    #[getter]
    fn is_clustered(&self) -> bool {
        self.core.clusters.is_some()
    }

    #[getter]
    fn torn(&self) -> Option<usize> {
        self.core.torn
    }
}

struct Offsets(Vec<usize>);

impl<'py> FromPyObject<'_, 'py> for Offsets {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        offsets(&object.extract()?).map(Self)
    }
}

#[derive(FromPyObject)]
pub struct PyPlan<'py> {
    partition: Bound<'py, Partition>,
    groups: Offsets,
    seeds: Vector<'py, u64>,
    n_resamples: usize,
    padding: Option<Offsets>,
    is_shared: bool,
}

impl PyPlan<'_> {
    /// A plan that has passed its check.
    pub fn plan(&self) -> PyResult<Plan<'_>> {
        let plan = Plan {
            partition: &self.partition.get().core,
            groups: &self.groups.0,
            seeds: self.seeds.as_slice()?,
            resamples: self.n_resamples,
            padding: self.padding.as_ref().map(|padding| &padding.0[..]),
            is_shared: self.is_shared,
        };
        plan.check()?;
        Ok(plan)
    }
}
