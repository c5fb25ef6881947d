//! Fallible allocation. A failed `vec![]` aborts the interpreter, so every buffer whose size the
//! user controls comes from here, or has room in the [`reserve`].

use super::{Error, Result, reserve};
use bytemuck::Zeroable;

fn shortage<T>(rows: usize, columns: usize) -> Error {
    Error::OutOfMemory((rows as u128 * columns as u128).saturating_mul(size_of::<T>() as u128))
}

/// Asks Linux for huge pages, as numpy does. Faulting in small ones takes longer than most passes.
fn in_huge_pages<T>(buffer: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    if let bytes @ 0x100_0000.. = buffer.capacity() * size_of::<T>() {
        let start = buffer.as_ptr().cast::<libc::c_void>().cast_mut();
        let skipped = start.addr().wrapping_neg() % 0x1_0000;
        // SAFETY: the range lies within the buffer, and this advice changes no contents.
        #[expect(unsafe_code)]
        unsafe {
            libc::madvise(start.wrapping_byte_add(skipped), bytes - skipped, libc::MADV_HUGEPAGE);
        }
    }
    buffer
}

pub fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    zero_grid(len, 1)
}

/// `rows × columns` zeros, with the product checked.
pub fn zero_grid<T: Zeroable>(rows: usize, columns: usize) -> Result<Vec<T>> {
    reserve::check()?;
    rows.checked_mul(columns)
        .and_then(|len| reserve::fallibly(|| bytemuck::allocation::try_zeroed_vec(len)).ok())
        .map(in_huge_pages)
        .ok_or_else(|| shortage::<T>(rows, columns))
}

pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    reserve::check()?;
    let mut buffer = Vec::new();
    reserve::fallibly(|| buffer.try_reserve_exact(capacity))
        .map_err(|_| shortage::<T>(capacity, 1))?;
    Ok(in_huge_pages(buffer))
}

/// Collects an iterator that knows an upper bound on its length.
pub fn collect<T>(items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let (least, most) = items.size_hint();
    let mut buffer = with_capacity(most.unwrap_or(least))?;
    buffer.extend(items);
    Ok(buffer)
}

/// The same for items that may fail, or that hold small allocations.
pub fn try_collect<T, E: From<Error>>(
    items: impl ExactSizeIterator<Item = std::result::Result<T, E>>,
) -> std::result::Result<Vec<T>, E> {
    let mut buffer = with_capacity(items.len())?;
    for item in items {
        buffer.push(item?);
        reserve::check()?;
    }
    Ok(buffer)
}

/// Fails unless this many bytes are free, for Python or the C library, which the reserve cannot serve.
pub fn probe(bytes: usize) -> Result<()> {
    with_capacity::<u8>(bytes).map(|probe| drop(std::hint::black_box(probe)))
}

/// Makes room for more items in a list whose final length is not known.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    reserve::check()?;
    reserve::fallibly(|| items.try_reserve(more)).map_err(|_| shortage::<T>(items.len() + more, 2))
}

pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    reserve(items, 1).map(|()| items.push(item))
}
