//! A reusable block of columns, each aligned to a cache line.

use crate::runtime::{Result, memory};
use bytemuck::Zeroable;

const CACHE_LINE: usize = 64;

/// Columns of equal length. Kernels read whole vectors, up to [`Panel::padded_rows`].
#[derive(Clone)]
pub struct Panel<T = f64> {
    storage: Vec<T>,
    start: usize,
    stride: usize,
    columns: usize,
    rows: usize,
}

impl<T: Zeroable + Copy> Panel<T> {
    /// Zeros, with room for at least `max_rows` rows.
    pub fn new(max_rows: usize, columns: usize) -> Result<Self> {
        let line = CACHE_LINE / size_of::<T>();
        // An odd number of lines, or a row's entries would compete for one set of the cache.
        let stride = (max_rows.next_multiple_of(16).div_ceil(line) | 1) * line;
        let storage: Vec<T> = memory::zero_grid(stride, columns + 1)?;
        let start = storage.as_ptr().align_offset(CACHE_LINE).min(line);
        Ok(Self { storage, start, stride, columns, rows: max_rows })
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn padded_rows(&self) -> usize {
        self.rows.next_multiple_of(16)
    }

    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Sets the number of rows in use, and clears the padding after them.
    pub fn set_rows(&mut self, rows: usize) {
        self.rows = rows;
        let padded = self.padded_rows();
        if padded > rows {
            for column in 0..self.columns {
                self.whole_mut(column)[rows..padded].fill(T::zeroed());
            }
        }
    }

    /// A column with all the room after it.
    #[inline(always)]
    pub fn whole(&self, column: usize) -> &[T] {
        &self.storage[self.start + column * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn whole_mut(&mut self, column: usize) -> &mut [T] {
        &mut self.storage[self.start + column * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> &[T] {
        &self.whole(column)[..self.rows]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, column: usize) -> &mut [T] {
        let rows = self.rows;
        &mut self.whole_mut(column)[..rows]
    }

    /// The distance from one column to the next.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Everything from the start of a column on.
    #[inline(always)]
    pub fn storage_mut(&mut self, first: usize) -> &mut [T] {
        &mut self.storage[self.start + first * self.stride..]
    }

    /// The columns from `first` on.
    #[inline(always)]
    pub fn columns_mut(&mut self, first: usize) -> impl Iterator<Item = &mut [T]> {
        let rows = self.rows;
        let storage =
            &mut self.storage[self.start..][first * self.stride..self.columns * self.stride];
        storage.chunks_exact_mut(self.stride).map(move |column| &mut column[..rows])
    }

    /// Sets a column to a function of itself and two earlier ones.
    #[inline(always)]
    pub fn combine(&mut self, target: usize, (a, b): (usize, usize), join: impl Fn(T, T, T) -> T) {
        let (earlier, later) = self.storage[self.start..].split_at_mut(target * self.stride);
        let sources = earlier[a * self.stride..].iter().zip(&earlier[b * self.stride..]);
        for (slot, (&a, &b)) in later[..self.rows].iter_mut().zip(sources) {
            *slot = join(*slot, a, b);
        }
    }

    /// Copies each of the first columns to the matching slice of `out`, from `start` on.
    pub fn copy_to(&self, out: &mut [&mut [T]], start: usize) {
        for (column, out) in out.iter_mut().enumerate() {
            out[start..][..self.rows].copy_from_slice(self.column(column));
        }
    }

    /// Sets the number of rows in use, and every value to zero.
    pub fn clear(&mut self, rows: usize) {
        self.rows = rows;
        self.storage.fill(T::zeroed());
    }
}
