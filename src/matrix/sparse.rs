//! Columns that are mostly zeros, whose weighted sums cost only their other entries.

use super::{Interleaved, Panel, Weight};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, memory};
use fearless_simd::prelude::*;
use std::ops::Range;

/// The entries that are not zero, by rising row.
#[derive(Debug, Default)]
pub struct SparseColumn {
    pub rows: Vec<u32>,
    pub values: Vec<f64>,
}

impl SparseColumn {
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        Ok(Self {
            rows: memory::with_capacity(capacity)?,
            values: memory::with_capacity(capacity)?,
        })
    }

    /// Appends the values that are not zero. `row` gives the row of each position.
    pub fn extend(&mut self, values: &[f64], row: impl Fn(usize) -> u32) -> Result<()> {
        let count = vectorized!(values.iter().map(|&value| usize::from(value != 0.0)).sum());
        memory::reserve(&mut self.rows, count)?;
        memory::reserve(&mut self.values, count)?;
        let entries = values.iter().enumerate().filter(|&(_, &value)| value != 0.0);
        for (position, &value) in entries.take(count) {
            self.rows.push(row(position));
            self.values.push(value);
        }
        Ok(())
    }

    /// The sums of the rows of each cluster. `totals` is scratch with a `None` for each cluster.
    pub fn by_cluster(&self, clusters: &[u32], totals: &mut [Option<f64>]) -> Result<Self> {
        let mut sums = Self::with_capacity(self.rows.len().min(totals.len()))?;
        for (&row, value) in self.rows.iter().zip(&self.values) {
            let cluster = clusters[row as usize];
            *totals[cluster as usize].get_or_insert_with(|| {
                sums.rows.push(cluster);
                0.0
            }) += value;
        }
        sums.rows.sort_unstable();
        sums.values.extend(sums.rows.iter().filter_map(|&cluster| totals[cluster as usize].take()));
        Ok(sums)
    }

    /// `join` of the entries of the rows that both columns have.
    pub fn combine(&self, other: &Self, join: impl Fn(f64, f64) -> f64) -> Result<Self> {
        let mut joined = Self::default();
        let mut others = other.rows.iter().zip(&other.values).peekable();
        for (&row, &value) in self.rows.iter().zip(&self.values) {
            while others.next_if(|&(&other, _)| other < row).is_some() {}
            if let Some((_, &other)) = others.next_if(|&(&other, _)| other == row) {
                memory::push(&mut joined.rows, row)?;
                memory::push(&mut joined.values, join(value, other))?;
            }
        }
        Ok(joined)
    }

    /// Writes these rows to `out`, with their zeros.
    pub fn write_dense(&self, rows: Range<usize>, out: &mut [f64]) {
        out.fill(0.0);
        let mut first = self.rows.partition_point(|&row| (row as usize) < rows.start);
        let (listed, values) = self.advance(&mut first, rows.end);
        listed.iter().zip(values).for_each(|(&row, &value)| out[row as usize - rows.start] = value);
    }

    /// The entries from the `cursor` to the row `end`, where the cursor is left.
    #[inline(always)]
    fn advance(&self, cursor: &mut usize, end: usize) -> (&[u32], &[f64]) {
        let count = self.rows[*cursor..].iter().take_while(|&&row| (row as usize) < end).count();
        let entries = *cursor..*cursor + count;
        *cursor = entries.end;
        (&self.rows[entries.clone()], &self.values[entries])
    }
}

/// Sparse columns that are read from the top down, a stretch of rows at a time.
pub struct SparseReader<'a> {
    columns: Vec<(&'a SparseColumn, usize)>,
}

impl<'a> SparseReader<'a> {
    pub fn new(columns: impl Iterator<Item = &'a SparseColumn>) -> Result<Self> {
        Ok(Self { columns: memory::collect(columns.map(|column| (column, 0)))? })
    }

    /// Adds each replicate's weighted sums of the rows up to `end` to `out`, which has a column for
    /// each of these. The weights start at the row `top`.
    pub fn add_sums<W: Weight>(
        &mut self,
        (weights, top): (&Panel<W>, usize),
        end: usize,
        out: &mut Panel,
    ) {
        for ((column, cursor), sums) in self.columns.iter_mut().zip(out.columns_mut(0)) {
            let (rows, values) = column.advance(cursor, end);
            if rows.is_empty() {
                continue;
            }
            for (replicate, sum) in sums.iter_mut().enumerate() {
                let weights = weights.whole(replicate);
                let term = |(&row, value): (&u32, &f64)| weights[row as usize - top].into() * value;
                *sum += rows.iter().zip(values).map(term).sum::<f64>();
            }
        }
    }

    /// The same for interleaved counts. `out` needs room for a multiple of 64 replicates.
    #[expect(clippy::needless_range_loop, reason = "constant ranges keep the sums in registers")]
    pub fn add_sums_of_interleaved(
        &mut self,
        (counts, top): (&Panel<Interleaved>, usize),
        end: usize,
        out: &mut Panel,
    ) {
        #[inline(always)]
        fn add<S: Simd>(
            simd: S,
            (counts, top): (&Panel<Interleaved>, usize),
            (rows, values): (&[u32], &[f64]),
            (out, replicates): (&mut [f64], usize),
        ) {
            const VECTORS: usize = 8;
            let lanes = S::f64s::LEN;
            for first in (0..replicates).step_by(VECTORS * lanes) {
                let mut columns: [&[Interleaved]; VECTORS] = [&[]; VECTORS];
                for i in 0..VECTORS {
                    columns[i] = counts.whole(((first + i * lanes) / 8).min(counts.columns() - 1));
                }
                let mut sums = [S::f64s::splat(simd, 0.0); VECTORS];
                for (&row, &value) in rows.iter().zip(values) {
                    for i in 0..VECTORS {
                        let counts = &columns[i][row as usize - top][i * lanes % 8..][..lanes];
                        sums[i] = u8::load(simd, counts).mul_add(value, sums[i]);
                    }
                }
                for i in 0..VECTORS {
                    let out = &mut out[first + i * lanes..][..lanes];
                    (sums[i] + f64::load(simd, out)).store_slice(out);
                }
            }
        }
        let replicates = out.rows();
        vectorized!(simd => for (index, (column, cursor)) in self.columns.iter_mut().enumerate() {
            let entries = column.advance(cursor, end);
            if !entries.0.is_empty() {
                add(simd, (counts, top), entries, (out.whole_mut(index), replicates));
            }
        });
    }
}
