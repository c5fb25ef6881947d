//! Exact nearest neighbours: a k-d tree whose leaves are searched a vector at a time.

use super::nearest::{Nearest, unit_for};
use crate::matrix::{Matrix, Rows};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory};
use fearless_simd::{f64x8, prelude::*};

const LEAF: usize = 64;
/// Beyond this many columns the tree costs more than it saves.
const MOST_COLUMNS: usize = 14;

pub struct Tree {
    columns: usize,
    /// A power of two that keeps squared distances in range.
    unit: f64,
    /// The rows, leaf by leaf.
    rows: Vec<u32>,
    /// Each leaf's columns in turn; NaN past the last row.
    values: Vec<[f64; LEAF]>,
    /// The column and value of the cut before each leaf but the first.
    cuts: Vec<(usize, f64)>,
}

impl Tree {
    /// Whether a tree would rule out enough of the rows to beat a look at all of them.
    pub fn suits(rows: usize, columns: usize, queries: usize) -> bool {
        columns <= MOST_COLUMNS && queries > 32 && rows >> columns >= 64
    }

    pub fn new(job: &Job, x: &Matrix, rows: Rows) -> Result<Self> {
        let (columns, leaves) = (x.columns(), rows.len().div_ceil(LEAF));
        let mut tree = Self {
            columns,
            unit: unit_for(x, rows),
            rows: memory::collect(rows.iter().map(|row| row as u32))?,
            values: memory::zero_grid(leaves, columns)?,
            cuts: memory::zeros(leaves)?,
        };
        tree.cut(job, x, (0, leaves), &mut memory::with_capacity(rows.len())?)?;
        for (rows, leaf) in tree.rows.chunks(LEAF).zip(tree.values.chunks_mut(columns)) {
            leaf.fill([f64::NAN; LEAF]);
            for (lane, &row) in rows.iter().enumerate() {
                leaf.iter_mut()
                    .enumerate()
                    .for_each(|(j, values)| values[lane] = x.get(row as usize, j) * tree.unit);
            }
        }
        Ok(tree)
    }

    /// Halves the leaves `first..end` along the column in which they spread most.
    fn cut(
        &mut self,
        job: &Job,
        x: &Matrix,
        (first, end): (usize, usize),
        keyed: &mut Vec<(f64, u32)>,
    ) -> Result<()> {
        if end - first < 2 {
            return Ok(());
        }
        job.check()?;
        let (middle, last_row) = (first.midpoint(end), self.rows.len().min(end * LEAF));
        let rows = &mut self.rows[first * LEAF..last_row];
        let spread = |column: usize| {
            let values =
                rows.iter().step_by(rows.len() / 32 + 1).map(|&row| x.get(row as usize, column));
            values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
        };
        let column = (0..self.columns)
            .map(|j| (spread(j), j))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0, |(_, j)| j);
        keyed.clear();
        keyed.extend(rows.iter().map(|&row| (x.get(row as usize, column), row)));
        let (_, &mut (value, _), _) =
            keyed.select_nth_unstable_by((middle - first) * LEAF, |a, b| a.0.total_cmp(&b.0));
        rows.iter_mut().zip(&*keyed).for_each(|(slot, &(_, row))| *slot = row);
        self.cuts[middle] = (column, value * self.unit);
        self.cut(job, x, (first, middle), keyed)?;
        self.cut(job, x, (middle, end), keyed)
    }

    /// Finds the neighbours of each query's `point`, which it rescales.
    pub fn search(&self, queries: &mut [Nearest]) {
        let mut pending = Vec::new();
        vectorized!(simd => for query in queries.iter_mut() {
            query.start(self.unit);
            self.descend(simd, query, &mut pending);
        });
    }

    /// The nearer side first. A farther side waits with the query's squared gap to its box in each
    /// column (Arya and Mount, 1993).
    #[inline(always)]
    fn descend<S: Simd>(
        &self,
        simd: S,
        query: &mut Nearest,
        pending: &mut Vec<(usize, usize, f64, [f64; MOST_COLUMNS])>,
    ) {
        pending.push((0, self.cuts.len(), 0.0, [0.0; MOST_COLUMNS]));
        while let Some((mut first, mut end, distance, gaps)) = pending.pop() {
            // The margin keeps a tie that rounding has pushed just outside.
            let radius = query.radius * (1.0 + 1e-12);
            if distance > radius {
                continue;
            }
            while end - first > 1 {
                let middle = first.midpoint(end);
                let (column, value) = self.cuts[middle];
                let gap = query.point[column] - value;
                let (near, far) = if gap < 0.0 {
                    ((first, middle), (middle, end))
                } else {
                    ((middle, end), (first, middle))
                };
                let farther = distance + (gap * gap - gaps[column]);
                if farther <= radius || farther.is_nan() {
                    let mut gaps = gaps;
                    gaps[column] = gap * gap;
                    pending.push((far.0, far.1, farther, gaps));
                }
                (first, end) = near;
            }
            self.scan(simd, first, query);
        }
    }

    /// Without fused multiply-adds, so that every CPU breaks near-ties alike.
    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, leaf: usize, query: &mut Nearest) {
        let mut sums = [f64x8::splat(simd, 0.0); LEAF / 8];
        for (values, &coordinate) in
            self.values[leaf * self.columns..][..self.columns].iter().zip(&query.point)
        {
            for (sum, values) in sums.iter_mut().zip(values.as_chunks::<8>().0) {
                let gap = f64x8::load_array_ref(simd, values) - coordinate;
                *sum += gap * gap;
            }
        }
        let (mut distances, mut within) = ([[0.0; 8]; LEAF / 8], 0);
        for (part, sum) in sums.into_iter().enumerate() {
            distances[part] = sum.to_array();
            within |= sum.simd_le(query.radius).to_bitmask() << (8 * part);
        }
        while within != 0 {
            let lane = within.trailing_zeros() as usize;
            query.offer(distances.as_flattened()[lane], self.rows[leaf * LEAF + lane]);
            within &= within - 1;
        }
    }
}
