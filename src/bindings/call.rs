//! Running the core for Python: without the GIL, open to Ctrl-C, and with every failure an
//! exception.

use crate::runtime::{self, Error, Job, memory, reserve};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

/// The most threads to use, and a function to tell the fraction done.
#[derive(FromPyObject)]
pub struct Resources(usize, Option<Py<PyAny>>);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::OutOfMemory(bytes @ ..100_000_000) => {
                PyMemoryError::new_err(format!("cannot allocate {} MB", bytes.div_ceil(1_000_000)))
            }
            Error::OutOfMemory(bytes) => {
                PyMemoryError::new_err(format!("cannot allocate {:.1} GB", bytes as f64 / 1e9))
            }
            Error::Cancelled => PyRuntimeError::new_err("the call was cancelled"),
        }
    }
}

/// Fails unless Python has room for this many more arrays, and numbers in lists. pyo3 and numpy
/// panic where it has not.
pub fn ensure_room_for(arrays: usize, numbers: usize) -> PyResult<()> {
    Ok(memory::probe(512 * arrays + 48 * numbers + (1 << 15))?)
}

impl Resources {
    pub const SERIAL: Self = Self(1, None);

    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Job) -> runtime::Result<T> + Send,
    ) -> PyResult<T> {
        let Self(threads, report) = self;
        reserve::check()?;
        let interruption = OnceLock::new();
        let watch = |fraction: f64| {
            let outcome = Python::try_attach(|py| {
                py.check_signals()?;
                report.as_ref().map_or(Ok(()), |report| report.call1(py, (fraction,)).map(drop))
            });
            outcome.is_some_and(|outcome| outcome.map_err(|error| interruption.set(error)).is_ok())
        };
        let outcome =
            py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&Job::new(*threads, &watch)))));
        match (interruption.into_inner(), outcome) {
            (Some(interruption), _) => Err(interruption),
            (None, Ok(outcome)) => {
                let value = outcome?;
                ensure_room_for(0, 0).map(|()| value)
            }
            (None, Err(panic)) => {
                let text = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied());
                // faer unwraps a failed allocation, where that is larger than the whole reserve.
                if text.is_some_and(|text| text.contains("AllocError")) {
                    return Err(PyMemoryError::new_err("cannot allocate a matrix"));
                }
                Err(PyRuntimeError::new_err(format!(
                    "internal error in bootfold: {}",
                    text.unwrap_or("unknown")
                )))
            }
        }
    }
}

#[pyfunction]
pub fn cores() -> usize {
    runtime::cores()
}

#[pyfunction]
pub fn simd_level() -> String {
    runtime::simd::name()
}
