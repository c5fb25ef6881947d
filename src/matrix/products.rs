//! The two products of panels: down the rows (`AᵀB`) and across the columns (`AM`).
//!
//! Each works on a small block of results held in registers, so that a loaded vector is used
//! several times. A block that hangs over the edge repeats the last column and drops the result.

use super::Panel;
use crate::runtime::simd::vectorized;
use bytemuck::Zeroable;
use faer::MatRef;
use fearless_simd::prelude::*;
use std::array::from_fn;
use std::ops::Range;

/// How often a row is in a resample: a count, or any real number.
pub trait Weight: Copy + Into<f64> + From<u8> + Zeroable + Send + Sync {
    fn load<S: Simd>(simd: S, values: &[Self]) -> S::f64s;

    fn wrap(weights: &[Self]) -> Weights<'_>;

    fn as_counts(weights: &Panel<Self>) -> Option<&Panel<u8>>;
}

pub enum Weights<'a> {
    Counts(&'a [u8]),
    Real(&'a [f64]),
}

impl Weight for f64 {
    fn wrap(weights: &[f64]) -> Weights<'_> {
        Weights::Real(weights)
    }

    fn as_counts(_: &Panel) -> Option<&Panel<u8>> {
        None
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, values: &[f64]) -> S::f64s {
        S::f64s::from_slice(simd, values)
    }
}

impl Weight for u8 {
    fn wrap(weights: &[u8]) -> Weights<'_> {
        Weights::Counts(weights)
    }

    fn as_counts(weights: &Panel<u8>) -> Option<&Panel<u8>> {
        Some(weights)
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, values: &[u8]) -> S::f64s {
        S::f64s::from_fn(
            simd,
            #[inline(always)]
            |lane| f64::from(i32::from(values[lane])),
        )
    }
}

/// AVX-512 and NEON have the registers for 4 × 5 sums and their operands; AVX2 has not.
#[inline(always)]
pub(super) fn has_room_for_20<S: Simd>(_: S) -> bool {
    S::f64s::LEN != 4
}

#[inline(always)]
fn dot_block<S: Simd, W: Weight, const BLOCK: usize, const N: usize>(
    simd: S,
    left: [&[W]; BLOCK],
    right: [&[f64]; N],
    rows: usize,
) -> [[f64; N]; BLOCK] {
    let (lanes, zero) = (S::f64s::LEN, S::f64s::splat(simd, 0.0));
    let (mut sums, steps) = ([[zero; N]; BLOCK], rows / 8);
    // With one length for all, the loop needs no checks.
    let mut weights: [&[[W; 8]]; BLOCK] = [&[]; BLOCK];
    let mut features: [&[[f64; 8]]; N] = [&[]; N];
    for i in 0..BLOCK {
        weights[i] = &left[i].as_chunks().0[..steps];
    }
    for j in 0..N {
        features[j] = &right[j].as_chunks().0[..steps];
    }
    for step in 0..steps {
        for part in 0..8 / lanes {
            let mut values = [zero; N];
            for j in 0..N {
                values[j] = f64::load(simd, &features[j][step][part * lanes..][..lanes]);
            }
            for i in 0..BLOCK {
                let weights = W::load(simd, &weights[i][step][part * lanes..][..lanes]);
                for j in 0..N {
                    sums[i][j] = weights.mul_add(values[j], sums[i][j]);
                }
            }
        }
    }
    let mut totals = [[0.0; N]; BLOCK];
    for i in 0..BLOCK {
        for j in 0..N {
            totals[i][j] = sums[i][j].reduce_sum();
        }
    }
    totals
}

/// Adds the products of some of `left`'s columns with `N` of `right`'s.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "`from_fn` is not inlined here")]
fn add_strip<S: Simd, W: Weight, const BLOCK: usize, const N: usize>(
    simd: S,
    (left, first_row, columns): (&Panel<W>, usize, Range<usize>),
    (right, first): (&Panel, usize),
    (out, steps): (&mut [f64], [usize; 2]),
) {
    let rows = right.rows().next_multiple_of(8);
    let mut values: [&[f64]; N] = [&[]; N];
    for j in 0..N {
        values[j] = &right.whole(first + j)[..rows];
    }
    for top in columns.clone().step_by(BLOCK) {
        let mut weights: [&[W]; BLOCK] = [&[]; BLOCK];
        for i in 0..BLOCK {
            weights[i] = &left.whole((top + i).min(columns.end - 1))[first_row..][..rows];
        }
        for (i, totals) in (top..columns.end).zip(dot_block(simd, weights, values, rows)) {
            for (j, total) in (first..).zip(totals) {
                out[i * steps[0] + j * steps[1]] += total;
            }
        }
    }
}

#[inline(always)]
fn add_products<S: Simd, W: Weight>(
    simd: S,
    (left, first_row): (&Panel<W>, usize),
    needed: impl Fn(usize) -> Range<usize>,
    right: &Panel,
    (out, steps): (&mut [f64], [usize; 2]),
) {
    let mut first = 0;
    while first < right.columns() {
        let strip = (right.columns() - first).min(if has_room_for_20(simd) { 5 } else { 3 });
        let (left, right, out) =
            ((left, first_row, needed(first)), (right, first), (&mut *out, steps));
        match strip {
            // Four chains of sums would each wait for their last addition.
            1 if left.2.len() > 4 => add_strip::<S, W, 8, 1>(simd, left, right, out),
            1 => add_strip::<S, W, 4, 1>(simd, left, right, out),
            2 => add_strip::<S, W, 4, 2>(simd, left, right, out),
            3 => add_strip::<S, W, 4, 3>(simd, left, right, out),
            4 => add_strip::<S, W, 4, 4>(simd, left, right, out),
            _ => add_strip::<S, W, 4, 5>(simd, left, right, out),
        }
        first += strip;
    }
}

/// `out[i·width + j] += left[.., i] · right[.., j]`.
pub fn add_cross_products(left: &Panel, right: &Panel, out: &mut [f64]) {
    let (width, count) = (right.columns(), left.columns());
    vectorized!(simd => add_products(simd, (left, 0), |_| 0..count, right, (out, [width, 1])));
}

/// Adds each replicate's weighted sums to `out`, which has a column for each feature.
pub fn add_sums<W: Weight>(weights: (&Panel<W>, usize), features: &Panel, out: &mut Panel) {
    let (count, steps) = (out.rows(), [1, out.stride()]);
    let out = (out.storage_mut(0), steps);
    vectorized!(simd => add_products(simd, weights, |_| 0..count, features, out));
}

/// Adds a symmetric product `AᵀB` to a square matrix. Only its entries `[i·width + j]` with `i ≥ j`
/// are meaningful.
pub fn add_gram(left: &Panel, right: &Panel, out: &mut [f64]) {
    let width = right.columns();
    vectorized!(simd => add_products(simd, (left, 0), |first| first..width, right, (out, [width, 1])));
}

#[inline(always)]
fn multiply_strip<S: Simd, const N: usize>(
    simd: S,
    panel: &Panel,
    factors: &[[f64; N]],
    (out, first): (&mut Panel, usize),
) {
    let lanes = S::f64s::LEN;
    for row in (0..panel.padded_rows()).step_by(2 * lanes) {
        let mut sums = [[S::f64s::splat(simd, 0.0); 2]; N];
        for (column, factors) in factors.iter().enumerate() {
            let (upper, lower) = panel.whole(column)[row..][..2 * lanes].split_at(lanes);
            let values = [f64::load(simd, upper), f64::load(simd, lower)];
            for j in 0..N {
                let factor = S::f64s::splat(simd, factors[j]);
                sums[j] =
                    [values[0].mul_add(factor, sums[j][0]), values[1].mul_add(factor, sums[j][1])];
            }
        }
        for (j, sums) in sums.iter().enumerate() {
            let (upper, lower) = out.whole_mut(first + j)[row..][..2 * lanes].split_at_mut(lanes);
            sums[0].store_slice(upper);
            sums[1].store_slice(lower);
        }
    }
}

/// The right-hand side of [`multiply`], cut into strips without their trailing rows of zeros. A
/// triangular matrix therefore costs half.
pub struct Factors {
    wide: Vec<Vec<[f64; STRIP]>>,
    single: Vec<Vec<[f64; 1]>>,
}

const STRIP: usize = 6;

impl Factors {
    pub fn new(matrix: MatRef<f64>) -> Self {
        fn strip<const N: usize>(matrix: MatRef<f64>, first: usize) -> Vec<[f64; N]> {
            let row = |i| from_fn(|j| matrix[(i, first + j)]);
            let used = (0..matrix.nrows()).rposition(|i| row(i) != [0.0; N]).map_or(0, |i| i + 1);
            (0..used).map(row).collect()
        }
        // The odd columns come first, where a triangle is shortest.
        let odd = matrix.ncols() % STRIP;
        Self {
            single: (0..odd).map(|first| strip(matrix, first)).collect(),
            wide: (odd..matrix.ncols()).step_by(STRIP).map(|first| strip(matrix, first)).collect(),
        }
    }

    pub fn columns(&self) -> usize {
        self.single.len() + STRIP * self.wide.len()
    }
}

/// Sets the first columns of `out` to the first columns of `panel` times `factors`.
pub fn multiply(panel: &Panel, factors: &Factors, out: &mut Panel) {
    out.set_rows(panel.rows());
    vectorized!(simd => {
        for (index, strip) in factors.single.iter().enumerate() {
            multiply_strip(simd, panel, strip, (out, index));
        }
        for (index, strip) in factors.wide.iter().enumerate() {
            multiply_strip(simd, panel, strip, (out, factors.single.len() + STRIP * index));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use faer::Mat;

    /// Small integers, so that every product and sum is exact.
    fn entry(row: usize, column: usize) -> f64 {
        ((row * 7 + column * 13 + row * column) % 11) as f64
    }

    fn panel(rows: usize, columns: usize) -> Panel {
        let mut panel = Panel::new(rows, columns).unwrap();
        for (j, column) in panel.columns_mut(0).enumerate() {
            column.iter_mut().enumerate().for_each(|(i, slot)| *slot = entry(i, j));
        }
        panel
    }

    #[test]
    fn products_equal_the_naive_ones_at_every_ragged_edge() {
        for (rows, columns) in
            [1, 7, 8, 17, 100].into_iter().flat_map(|r| (1..15).map(move |c| (r, c)))
        {
            let (a, dense) = (panel(rows, columns), Mat::from_fn(rows, columns, entry));
            let expected = dense.transpose() * &dense;
            let (mut cross, mut gram) =
                (vec![0.0; columns * columns], vec![0.0; columns * columns]);
            add_cross_products(&a, &a, &mut cross);
            add_gram(&a, &a, &mut gram);
            for (i, j) in (0..columns).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                assert_eq!(cross[i * columns + j], expected[(i, j)]);
                assert_eq!(gram[i.max(j) * columns + i.min(j)], expected[(i, j)]);
            }

            let triangle =
                Mat::from_fn(columns, columns, |i, j| if i <= j { entry(i, j) } else { 0.0 });
            let mut out = panel(rows, columns);
            multiply(&a, &Factors::new(triangle.as_ref()), &mut out);
            assert_eq!(Mat::from_fn(rows, columns, |i, j| out.column(j)[i]), dense * triangle);
        }
    }
}
