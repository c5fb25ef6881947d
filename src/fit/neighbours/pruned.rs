//! Exact nearest neighbours by a look at every row, for columns too many for a tree.
//!
//! Single-precision dot products give a lower bound on each squared distance, at a sixth of its
//! cost. Only the few rows that the bound cannot rule out are measured.

use super::nearest::{Nearest, unit_for};
use crate::matrix::{Matrix, Rows, Standardization};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory};
use fearless_simd::prelude::*;

const BLOCK: usize = 64;
/// Queries that share each load of a block's values.
const TOGETHER: usize = 4;

pub struct PrunedSearch<'a> {
    x: Matrix<'a>,
    rows: Rows<'a>,
    unit: f64,
    centres: Vec<f64>,
    /// For each block of rows: half their shrunken squared lengths, and then each column.
    blocks: Vec<[f32; BLOCK]>,
}

impl<'a> PrunedSearch<'a> {
    pub fn new(x: Matrix<'a>, rows: Rows<'a>) -> Result<Self> {
        let (columns, unit) = (x.columns(), unit_for(&x, rows));
        let centre = |j| {
            unit * Standardization::sampled_median(rows.len(), |index| x.get(rows.get(index), j))
        };
        let mut search = Self {
            x,
            rows,
            unit,
            centres: memory::collect((0..columns).map(centre))?,
            blocks: Vec::new(),
        };
        let (mut blocks, mut rough) = (
            memory::zero_grid::<[f32; BLOCK]>(rows.len().div_ceil(BLOCK), columns + 1)?,
            memory::zeros(columns)?,
        );
        for (index, row) in rows.iter().enumerate() {
            let block = &mut blocks[index / BLOCK * (columns + 1)..];
            block[0][index % BLOCK] =
                search.round((0..columns).map(|j| x.get(row, j) * unit), &mut rough) as f32;
            block[1..]
                .iter_mut()
                .zip(&rough)
                .for_each(|(column, &value)| column[index % BLOCK] = value);
        }
        search.blocks = blocks;
        Ok(search)
    }

    /// Writes a point in single precision. Returns half its squared length, less all that rounding
    /// could add to a distance; NaN, which rules nothing out, if it is too long for that precision.
    fn round(&self, point: impl Iterator<Item = f64>, out: &mut [f32]) -> f64 {
        let mut length = 0.0;
        for ((slot, value), centre) in out.iter_mut().zip(point).zip(&self.centres) {
            *slot = (value - centre) as f32;
            length += (value - centre).powi(2);
        }
        let rounding = 2.0 * (out.len() + 8) as f64 * f64::from(f32::EPSILON);
        if length < 1e30 { length * (1.0 - rounding) / 2.0 - 1e-30 } else { f64::NAN }
    }

    /// Finds the neighbours of each query's `point`, which it rescales.
    pub fn search(&self, job: &Job, queries: &mut [Nearest]) -> Result<()> {
        let columns = self.x.columns();
        let mut points: Vec<[f32; TOGETHER]> =
            memory::zero_grid(queries.len().div_ceil(TOGETHER), columns)?;
        let (mut rough, mut halves) = (memory::zeros(columns)?, Vec::new());
        for (index, query) in queries.iter_mut().enumerate() {
            query.start(self.unit);
            halves.push(self.round(query.point.iter().copied(), &mut rough));
            points[index / TOGETHER * columns..]
                .iter_mut()
                .zip(&rough)
                .for_each(|(slots, value)| slots[index % TOGETHER] = -value);
        }
        for (index, block) in self.blocks.chunks(columns + 1).enumerate() {
            if index % 64 == 63 {
                job.check()?;
            }
            let rows = self.rows.slice(index * BLOCK..self.rows.len().min((index + 1) * BLOCK));
            vectorized!(simd => for ((queries, halves), points) in queries.chunks_mut(TOGETHER).zip(halves.chunks(TOGETHER)).zip(points.chunks(columns)) {
                let mut bounds = [[0.0; BLOCK]; TOGETHER];
                let mut limits = [f32::NEG_INFINITY; TOGETHER];
                for ((limit, query), half) in limits.iter_mut().zip(&*queries).zip(halves) {
                    *limit = limit_of(query, *half);
                }
                let passed = pass(simd, block, points, limits, &mut bounds);
                for (slot, query) in queries.iter_mut().enumerate() {
                    let mut lanes = passed[slot] & u64::MAX >> (BLOCK - rows.len());
                    while lanes != 0 {
                        let lane = lanes.trailing_zeros() as usize;
                        lanes &= lanes - 1;
                        // The radius may have shrunk since.
                        if bounds[slot][lane] > limit_of(query, halves[slot]) {
                            continue;
                        }
                        self.measure(rows.get(lane), query);
                    }
                }
            });
        }
        Ok(())
    }

    /// In the tree's order of operations, so that both break near-ties alike.
    #[inline(always)]
    fn measure(&self, row: usize, query: &mut Nearest) {
        let gaps = query
            .point
            .iter()
            .enumerate()
            .map(|(j, coordinate)| self.x.get(row, j) * self.unit - coordinate);
        query.offer(gaps.fold(0.0, |sum, gap| sum + gap * gap), row as u32);
    }
}

#[inline(always)]
fn limit_of(query: &Nearest, half: f64) -> f32 {
    (query.radius * 0.500_001 - half) as f32
}

/// For each query, the block's rows whose bounds are not over its limit.
#[inline(always)]
fn pass<S: Simd>(
    simd: S,
    block: &[[f32; BLOCK]],
    points: &[[f32; TOGETHER]],
    limits: [f32; TOGETHER],
    bounds: &mut [[f32; BLOCK]; TOGETHER],
) -> [u64; TOGETHER] {
    // Only AVX-512 has the registers for 4 × 4 sums.
    let (lanes, vectors) = (S::f32s::LEN, if S::f32s::LEN == 16 { 4 } else { 2 });
    let mut ruled_out = [0; TOGETHER];
    for first in (0..BLOCK).step_by(lanes * vectors) {
        let mut sums = [[S::f32s::splat(simd, 0.0); TOGETHER]; 4];
        for (vector, sums) in sums[..vectors].iter_mut().enumerate() {
            *sums =
                [S::f32s::from_slice(simd, &block[0][first + vector * lanes..][..lanes]); TOGETHER];
        }
        for (column, point) in block[1..].iter().zip(points) {
            for (vector, sums) in sums[..vectors].iter_mut().enumerate() {
                let values = S::f32s::from_slice(simd, &column[first + vector * lanes..][..lanes]);
                for slot in 0..TOGETHER {
                    sums[slot] = values.mul_add(S::f32s::splat(simd, point[slot]), sums[slot]);
                }
            }
        }
        for (vector, sums) in sums[..vectors].iter().enumerate() {
            for slot in 0..TOGETHER {
                sums[slot].store_slice(&mut bounds[slot][first + vector * lanes..][..lanes]);
                ruled_out[slot] |=
                    sums[slot].simd_gt(limits[slot]).to_bitmask() << (first + vector * lanes);
            }
        }
    }
    ruled_out.map(|lanes| !lanes)
}
