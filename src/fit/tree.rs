//! Exact nearest neighbours: a k-d tree whose leaves are searched a vector at a time.
//!
//! With many columns no branch can be ruled out, so the leaves are simply scanned, each for a whole
//! batch of queries while it is in the cache.

use crate::matrix::{Matrix, Rows, power_of_two_above};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory};
use fearless_simd::{f64x8, prelude::*};

const LEAF: usize = 64;
/// Beyond this many columns the tree costs more than it saves.
const MOST_COLUMNS: usize = 14;

/// The nearest rows so far, by squared distance and then by row.
pub struct Nearest {
    found: Vec<u128>,
    wanted: usize,
    /// A row that is not to be found.
    pub excluded: Option<u32>,
    pub point: Vec<f64>,
    radius: f64,
}

impl Nearest {
    pub fn new(wanted: usize, columns: usize) -> Result<Self> {
        Ok(Self {
            found: memory::with_capacity(wanted + 1)?,
            wanted,
            excluded: None,
            point: memory::zeros(columns)?,
            radius: 0.0,
        })
    }

    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.found.iter().map(|&key| key as u32 as usize)
    }

    #[inline(always)]
    fn offer(&mut self, distance: f64, row: u32) {
        // The bits of a non-negative float sort as it does.
        let key = u128::from(distance.to_bits()) << 64 | u128::from(row);
        if distance > self.radius || self.excluded == Some(row) {
            return;
        }
        let mut position = self.found.len();
        self.found.push(key);
        while position > 0 && self.found[position - 1] > key {
            self.found[position] = self.found[position - 1];
            position -= 1;
        }
        self.found[position] = key;
        if self.found.len() >= self.wanted {
            self.found.truncate(self.wanted);
            self.radius = f64::from_bits((self.found[self.wanted - 1] >> 64) as u64);
        }
    }
}

pub struct Tree {
    columns: usize,
    /// A power of two that keeps squared distances in range.
    unit: f64,
    /// The rows, leaf by leaf.
    rows: Vec<u32>,
    /// Each leaf's columns in turn; NaN past the last row.
    values: Vec<[f64; LEAF]>,
    /// The column and value of the cut before each leaf but the first; empty if there are no cuts.
    cuts: Vec<(usize, f64)>,
}

impl Tree {
    pub fn new(job: &Job, x: &Matrix, rows: Rows, queries: usize) -> Result<Self> {
        let (columns, leaves) = (x.columns(), rows.len().div_ceil(LEAF));
        let glance = rows
            .iter()
            .step_by(rows.len() / 64 + 1)
            .flat_map(|row| (0..columns).map(move |j| x.get(row, j).abs()));
        let mut tree = Self {
            columns,
            unit: 1.0 / power_of_two_above(glance.fold(0.0, f64::max)),
            rows: memory::collect(rows.iter().map(|row| row as u32))?,
            values: memory::zero_grid(leaves, columns)?,
            cuts: Vec::new(),
        };
        if columns <= MOST_COLUMNS && queries > 32 {
            tree.cuts = memory::zeros(leaves)?;
            tree.cut(job, x, (0, leaves), &mut memory::with_capacity(rows.len())?)?;
        }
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
    pub fn search(&self, job: &Job, queries: &mut [Nearest]) -> Result<()> {
        for query in queries.iter_mut() {
            query.found.clear();
            query.radius = f64::INFINITY;
            query.point.iter_mut().for_each(|value| *value *= self.unit);
        }
        if !self.cuts.is_empty() {
            let mut pending = Vec::new();
            vectorized!(simd => for query in queries.iter_mut() {
                self.descend(simd, query, &mut pending);
            });
            return Ok(());
        }
        for leaf in 0..self.rows.len().div_ceil(LEAF) {
            if leaf % 64 == 63 {
                job.check()?;
            }
            vectorized!(simd => for query in queries.iter_mut() {
                self.scan(simd, leaf, query);
            });
        }
        Ok(())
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
