//! Fallible allocation. A failed `vec![]` aborts the interpreter, so every buffer whose size the
//! user controls comes from here.

use super::{Error, Result};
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
    rows.checked_mul(columns)
        .and_then(|len| bytemuck::allocation::try_zeroed_vec(len).ok())
        .map(in_huge_pages)
        .ok_or_else(|| shortage::<T>(rows, columns))
}

pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(capacity).map_err(|_| shortage::<T>(capacity, 1))?;
    Ok(in_huge_pages(buffer))
}

/// Collects an iterator that knows an upper bound on its length.
pub fn collect<T>(items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let (least, most) = items.size_hint();
    let mut buffer = with_capacity(most.unwrap_or(least))?;
    buffer.extend(items);
    Ok(buffer)
}

/// Fails now if a library that allocates for itself would not find room for this many floats.
pub fn ensure_room(rows: usize, columns: usize) -> Result<()> {
    const TRIVIAL: usize = 1 << 14;
    match rows.saturating_mul(columns) {
        ..TRIVIAL => Ok(()),
        len => with_capacity::<f64>(len).map(|probe| drop(std::hint::black_box(probe))),
    }
}
