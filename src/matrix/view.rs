//! The user's matrix, read where it lies, and selections of its rows.

use super::{Panel, Standardization, transposed};
use crate::runtime::simd::{prefetch, vectorized};
use crate::runtime::{Result, memory, require};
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

    /// The eight rows from this position on, if there are so many.
    #[inline(always)]
    fn eight(&self, index: usize) -> Option<[usize; 8]> {
        match *self {
            Self::Span { start, len } => {
                (index + 8 <= len).then(|| std::array::from_fn(|i| start + index + i))
            }
            Self::Listed(rows) => rows
                .get(index..)?
                .first_chunk::<8>()
                .map(|rows| std::array::from_fn(|i| rows[i] as usize)),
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

    /// The values, if there is only one column.
    pub fn as_column(&self) -> Option<&'a [f64]> {
        (self.columns == 1).then_some(self.values)
    }

    /// A copy of these rows, one after another.
    pub fn copy_rows(&self, rows: Rows) -> Result<Vec<f64>> {
        let mut copy = memory::with_capacity(rows.len().saturating_mul(self.columns))?;
        for row in rows.iter() {
            match self.row_major {
                true => copy.extend_from_slice(&self.values[row * self.columns..][..self.columns]),
                false => copy.extend((0..self.columns).map(|column| self.get(row, column))),
            }
        }
        Ok(copy)
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.values
            [if self.row_major { row * self.columns + column } else { column * self.rows + row }]
    }

    /// A column, if its values lie together.
    pub fn column(&self, column: usize) -> Option<&'a [f64]> {
        (!self.row_major).then(|| &self.values[column * self.rows..][..self.rows])
    }

    /// Copies `rows`, each column in its standardization, into the panel's columns from `first` on.
    pub fn load(
        &self,
        rows: Rows,
        standardizations: &[Standardization],
        panel: &mut Panel,
        first: usize,
    ) {
        let standardizations = &standardizations[..self.columns];
        vectorized!(simd => if self.row_major {
            self.transpose(simd, rows, standardizations, panel, first);
        } else {
            let columns = self.values.chunks_exact(self.rows.max(1));
            for ((column, standardization), out) in columns.zip(standardizations).zip(panel.columns_mut(first)) {
                rows.gather(column, out, |value| standardization.standard(value));
            }
        });
    }

    /// Eight rows at a time, so that each store fills a cache line.
    #[inline(always)]
    fn transpose<S: Simd>(
        &self,
        simd: S,
        rows: Rows,
        standardizations: &[Standardization],
        panel: &mut Panel,
        first: usize,
    ) {
        let width = standardizations.len();
        // The processor cannot foresee listed rows, or wide ones that are read down their columns,
        // so each is asked for about this many rows early.
        let is_unforeseen = width > 8 || matches!(rows, Rows::Listed(_));
        let ahead = match is_unforeseen && self.values.len() > 1 << 16 {
            true => (1024 / width).clamp(8, 64),
            false => 0,
        };
        for index in 0..ahead.min(rows.len()) {
            (0..width)
                .step_by(8)
                .for_each(|left| prefetch(self.values, rows.get(index) * width + left));
        }
        let (stride, squares) = (panel.stride(), width.div_ceil(8));
        let out = panel.storage_mut(first);
        for top in (0..rows.len()).step_by(8) {
            // A square may reach into the next rows, whose values are not stored.
            let Some(lines) = rows.eight(top).and_then(
                #[inline(always)]
                |line| self.lines(line, squares),
            ) else {
                for index in top..rows.len().min(top + 8) {
                    for (column, standardization) in standardizations.iter().enumerate() {
                        out[column * stride + index] =
                            standardization.standard(self.get(rows.get(index), column));
                    }
                }
                continue;
            };
            let later = if ahead > 0 { rows.eight(top + ahead) } else { None };
            for index in 0..squares {
                for row in later.iter().flatten() {
                    prefetch(self.values, row * width + 8 * index);
                    if index + 1 == squares {
                        prefetch(self.values, row * width + width - 1);
                    }
                }
                let mut square = [f64x8::splat(simd, 0.0); 8];
                for i in 0..8 {
                    square[i] = f64x8::load_array_ref(simd, &lines[i][index]);
                }
                let (standardizations, out) =
                    (&standardizations[8 * index..], &mut out[8 * index * stride + top..]);
                for (j, values) in transposed(square).into_iter().enumerate() {
                    if let Some(standardization) = standardizations.get(j) {
                        standardization
                            .standard_each(values)
                            .store_slice(&mut out[j * stride..][..8]);
                    }
                }
            }
        }
    }

    /// This many eights from the start of each row, unless they would reach past the matrix.
    #[inline(always)]
    fn lines(&self, rows: [usize; 8], eights: usize) -> Option<[&[[f64; 8]]; 8]> {
        let mut lines: [&[[f64; 8]]; 8] = [&[]; 8];
        for i in 0..8 {
            let start = rows[i] * self.columns;
            lines[i] = &self.values.get(start..start + 8 * eights)?.as_chunks().0[..eights];
        }
        Some(lines)
    }
}
