//! Text across the border, read where it lies: in numpy's records, Python's strings or Arrow.

use super::arrays::{NewVector, Vector};
use super::call::{Resources, ensure_room_for};
use crate::draw::Seed;
use crate::labels::texts::{self, Text};
use crate::matrix::pieces;
use crate::runtime::simd::prefetch;
use crate::runtime::{Error, Job, Result, memory, require};
use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::{ArrayRef, LargeStringArray, StringArray, StringViewArray};
use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyString};
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// Each row's code, and a row of each level.
type Numbered<'py> = (NewVector<'py, u32>, NewVector<'py, u32>);

fn shares(job: &Job, rows: usize) -> impl Iterator<Item = Range<usize>> + use<> {
    pieces(0..rows, rows.div_ceil(job.threads()).max(1 << 14))
}

fn by_rows<T: Text>(
    job: &Job,
    rows: usize,
    text: impl Fn(usize) -> T + Sync,
) -> Result<(Vec<u32>, Vec<u32>)> {
    let runs = shares(job, rows).map(|rows| rows.map(&text)).collect();
    let (codes, levels) = texts::factorize(job, runs)?;
    Ok((codes, memory::collect(levels.into_iter().map(|(_, row)| row))?))
}

/// Of records of `width` bytes.
#[pyfunction]
pub fn factorize_records<'py>(
    py: Python<'py>,
    bytes: Vector<u8>,
    width: usize,
    resources: Resources,
) -> PyResult<Numbered<'py>> {
    let bytes = bytes.as_slice()?;
    let (codes, rows) = resources.run(py, |job| {
        require!(width > 0, "the records are empty");
        by_rows(job, bytes.len() / width, |row| &bytes[row * width..][..width])
    })?;
    Ok((codes.into_pyarray(py), rows.into_pyarray(py)))
}

/// A seed for each string, the same on any machine.
#[pyfunction]
pub fn seeds_of_strings<'py>(strings: &Bound<'py, PyList>) -> PyResult<NewVector<'py, u64>> {
    let mut seeds = memory::with_capacity(strings.len())?;
    for string in strings {
        let seed = match string.cast::<PyString>()?.to_str() {
            Ok(text) => Seed::of_text(text.as_bytes()),
            Err(_) => {
                Seed::of_text(string.call_method1("encode", ("utf-8", "surrogatepass"))?.extract()?)
            }
        };
        seeds.push(seed.0);
    }
    ensure_room_for(1, 0)?;
    Ok(seeds.into_pyarray(strings.py()))
}

/// `None` unless every object is a plain string that UTF-8 can spell. This keeps the GIL, without
/// which the strings might be freed.
#[pyfunction]
pub fn factorize_strings<'py>(
    py: Python<'py>,
    objects: Vector<Py<PyAny>>,
) -> PyResult<Option<Numbered<'py>>> {
    let objects = objects.as_array();
    let mut strings = memory::with_capacity(objects.len())?;
    for object in &objects {
        match object.bind(py).cast_exact::<PyString>().ok().and_then(|own| own.to_str().ok()) {
            Some(string) => strings.push(string.as_bytes()),
            None => return Ok(None),
        }
    }
    let (codes, rows) = by_rows(&Job::unwatched(1), strings.len(), |row| strings[row])?;
    ensure_room_for(2, 0)?;
    Ok(Some((codes.into_pyarray(py), rows.into_pyarray(py))))
}

/// Arrow's view of up to twelve bytes holds them itself, after their number and before zeros.
#[derive(Clone, Copy, Eq)]
struct View<'a> {
    inline: [u64; 2],
    /// Empty unless there are more.
    long: &'a [u8],
}

impl<'a> View<'a> {
    #[inline(always)]
    fn of(array: &'a StringViewArray, row: usize) -> Self {
        prefetch(array.views(), row + 64);
        match array.views()[row] {
            view if view as u32 <= 12 => Self { inline: bytemuck::cast(view), long: &[] },
            view => Self { inline: [view as u64, 0], long: array.value(row).as_bytes() },
        }
    }
}

impl PartialEq for View<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let ([a, b], [c, d]) = (self.inline, other.inline);
        a == c && b == d && (self.long.is_empty() || self.long == other.long)
    }
}

impl Hash for View<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.long {
            [] => state.write_u128(bytemuck::cast(self.inline)),
            bytes => state.write(bytes),
        }
    }
}

impl AsRef<[u8]> for View<'_> {
    fn as_ref(&self) -> &[u8] {
        match self.long {
            [] => &bytemuck::bytes_of(&self.inline)[4..][..self.inline[0] as u32 as usize],
            bytes => bytes,
        }
    }
}

type Utf8 = Vec<u8>;

fn of_chunks<'a, A: Sync + 'a, T: Text>(
    job: &Job,
    chunks: &'a [ArrayRef],
    cast: impl Fn(&'a ArrayRef) -> Option<&'a A>,
    text: impl Fn(&'a A, usize) -> T + Sync,
) -> Option<Result<(Vec<u32>, Vec<Utf8>)>> {
    let (mut runs, text) = (Vec::new(), &text);
    for chunk in chunks {
        let array = cast(chunk)?;
        runs.extend(shares(job, chunk.len()).map(|rows| rows.map(move |row| text(array, row))));
    }
    Some(texts::factorize(job, runs).and_then(|(codes, levels)| {
        let spelled = levels.iter().map(|(text, _)| memory::collect(text.as_ref().iter().copied()));
        Ok((codes, memory::try_collect(spelled)?))
    }))
}

/// The codes and the levels of a column of text without nulls.
#[pyfunction]
pub fn factorize_arrow<'py>(
    py: Python<'py>,
    column: &Bound<'py, PyAny>,
    resources: Resources,
) -> PyResult<(NewVector<'py, u32>, Bound<'py, PyList>)> {
    let capsule = column.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: Arrow's PyCapsule interface promises that a capsule of this name holds such a stream.
    #[expect(unsafe_code)]
    let chunks = unsafe { ArrayStreamReader::from_raw(stream.cast().as_ptr()) }
        .and_then(Iterator::collect::<std::result::Result<Vec<_>, _>>)
        .map_err(|error| PyValueError::new_err(error.to_string()))?;
    let (codes, levels) = resources.run(py, |job| {
        of_chunks(job, &chunks, AsArray::as_string_view_opt, View::of)
            .or_else(|| of_chunks(job, &chunks, AsArray::as_string_opt, StringArray::value))
            .or_else(|| of_chunks(job, &chunks, AsArray::as_string_opt, LargeStringArray::value))
            .unwrap_or_else(|| Err(Error::Invalid("the column does not hold text".into())))
    })?;
    let (codes, strings) = (codes.into_pyarray(py), PyList::empty(py));
    for level in levels {
        strings.append(PyString::from_bytes(py, &level)?)?;
    }
    Ok((codes, strings))
}
