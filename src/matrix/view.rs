//! The user's matrix, read where it lies, and selections of its rows.

use super::{Frame, Panel, transposed};
use crate::runtime::simd::{prefetch, vectorized};
use crate::runtime::{Result, require};
use fearless_simd::{f64x8, prelude::*};
use std::ops::Range;

/// Some rows of a matrix, in order. A listed row may occur more than once.
#[derive(Debug, Clone, Copy)]
pub enum Rows<'a> {
    Span { start: usize, len: usize },
    Listed(&'a [u32]),
}

impl<'a> Rows<'a> {
    pub fn all(len: usize) -> Self {
        Self::Span { start: 0, len }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        match self {
            Self::Span { len, .. } => *len,
            Self::Listed(rows) => rows.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> usize {
        match self {
            Self::Span { start, .. } => start + index,
            Self::Listed(rows) => rows[index] as usize,
        }
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = usize> + Clone + 'a {
        (0..self.len()).map(move |index| self.get(index))
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        match self {
            Self::Span { start, .. } => Self::Span { start: start + range.start, len: range.len() },
            Self::Listed(rows) => Self::Listed(&rows[range]),
        }
    }

    /// Writes a function of these rows of `column` to `out`.
    #[inline(always)]
    pub fn gather<T: Copy>(&self, column: &[T], out: &mut [f64], map: impl Fn(T) -> f64) {
        match *self {
            Self::Span { start, len } => {
                out.iter_mut()
                    .zip(&column[start..][..len])
                    .for_each(|(slot, &value)| *slot = map(value));
            }
            Self::Listed(rows) => {
                out.iter_mut().zip(rows).for_each(|(slot, &row)| *slot = map(column[row as usize]));
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f64],
    rows: usize,
    columns: usize,
    row_major: bool,
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f64], rows: usize, columns: usize, row_major: bool) -> Result<Self> {
        require!(
            rows.checked_mul(columns) == Some(values.len()),
            "the matrix does not fill its shape"
        );
        require!(u32::try_from(rows).is_ok(), "a matrix has at most {} rows", u32::MAX);
        Ok(Self { values, rows, columns, row_major: row_major && columns > 1 })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.values
            [if self.row_major { row * self.columns + column } else { column * self.rows + row }]
    }

    /// Copies `rows`, each column in its frame, into the panel's columns from `first` on.
    pub fn load(&self, rows: Rows, frames: &[Frame], panel: &mut Panel, first: usize) {
        let frames = &frames[..self.columns];
        vectorized!(simd => if self.row_major {
            self.transpose(simd, rows, frames, panel, first);
        } else {
            let columns = self.values.chunks_exact(self.rows.max(1));
            for ((column, frame), out) in columns.zip(frames).zip(panel.columns_mut(first)) {
                rows.gather(column, out, |value| frame.standard(value));
            }
        });
    }

    /// Eight rows at a time, so that each store fills a cache line.
    #[inline(always)]
    fn transpose<S: Simd>(
        &self,
        simd: S,
        rows: Rows,
        frames: &[Frame],
        panel: &mut Panel,
        first: usize,
    ) {
        let width = frames.len();
        // The processor cannot foresee wide rows that are read down their columns, so each is asked
        // for about this many rows early.
        let ahead =
            if width > 8 && self.values.len() > 1 << 16 { (1024 / width).clamp(8, 64) } else { 0 };
        for index in 0..ahead.min(rows.len()) {
            (0..width)
                .step_by(8)
                .for_each(|left| prefetch(self.values, rows.get(index) * width + left));
        }
        let stride = panel.stride();
        for top in (0..rows.len()).step_by(8) {
            let starts: [usize; 8] = std::array::from_fn(
                #[inline(always)]
                |i| rows.get((top + i).min(rows.len() - 1)) * width,
            );
            let mut later = [0; 8];
            for (i, later) in later.iter_mut().enumerate().filter(|_| ahead > 0) {
                *later = rows.get((top + ahead + i).min(rows.len() - 1)) * width;
                prefetch(self.values, *later + width - 1);
            }
            let are_rows = f64x8::from_fn(
                simd,
                #[inline(always)]
                |i| i as f64,
            )
            .simd_lt((rows.len() - top) as f64);
            // A square may reach into the next rows, whose values are not stored.
            for left in (0..width).step_by(8) {
                if ahead > 0 {
                    later.iter().for_each(|later| prefetch(self.values, later + left));
                }
                let mut square = [f64x8::splat(simd, 0.0); 8];
                for i in 0..8 {
                    square[i] = match self.values[starts[i] + left..].first_chunk() {
                        Some(line) => f64x8::load_array_ref(simd, line),
                        None => {
                            f64x8::load_array_ref(simd, &padded(&self.values[starts[i] + left..]))
                        }
                    };
                }
                let (out, square) =
                    (&mut panel.storage_mut(first + left)[top..], transposed(square));
                for j in 0..8 {
                    if let Some(frame) = frames.get(left + j) {
                        let values = are_rows
                            .select(frame.standard_each(square[j]), f64x8::splat(simd, 0.0));
                        values.store_slice(&mut out[j * stride..][..8]);
                    }
                }
            }
        }
    }
}

#[cold]
fn padded(values: &[f64]) -> [f64; 8] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(0.0))
}
