//! Counts laid out row by row, eight replicates side by side. A vector then works on eight
//! replicates at once, which suits short tiles and walks in sorted order.

use super::products::has_room_for_20;
use super::{Panel, Weight, pieces};
use crate::runtime::simd::vectorized;
use fearless_simd::{prelude::*, u8x64};
use std::array::from_fn;
use std::ops::Range;

/// One row's counts in eight replicates.
pub type Interleaved = [u8; 8];

/// The first value of each vector, then the second of each, and so on: three perfect shuffles.
#[inline(always)]
pub fn transposed<S: Simd, V: SimdBase<S>>(mut vectors: [V; 8]) -> [V; 8] {
    for _ in 0..3 {
        let before = vectors;
        for i in 0..4 {
            (vectors[2 * i], vectors[2 * i + 1]) =
                (before[i].zip_low(before[i + 4]), before[i].zip_high(before[i + 4]));
        }
    }
    vectors
}

/// Writes the first columns of `counts`, each eight to these rows of one column of `out`. Up to 63
/// later rows are overwritten.
pub fn write_interleaved<W: Weight>(
    counts: &Panel<W>,
    replicates: usize,
    (out, rows): (&mut Panel<Interleaved>, Range<usize>),
) {
    let counts = W::as_counts(counts).expect("only counts are interleaved");
    vectorized!(simd => for group in 0..replicates.div_ceil(8) {
        let columns: [&[[u8; 64]]; 8] = from_fn(#[inline(always)] |i| counts.whole((8 * group + i).min(replicates - 1)).as_chunks().0);
        let out = &mut out.whole_mut(group)[rows.start..][..rows.len().next_multiple_of(64)];
        for (index, square) in out.as_flattened_mut().as_chunks_mut::<512>().0.iter_mut().enumerate() {
            let mut vectors = [u8x64::splat(simd, 0); 8];
            for i in 0..8 {
                vectors[i] = u8x64::load_array_ref(simd, &columns[i][index]);
            }
            for (i, vector) in transposed(vectors).into_iter().enumerate() {
                vector.store_slice(&mut square[64 * i..][..64]);
            }
        }
    });
}

/// `V` vectors of replicates at a time, times the `N` features from `first` on.
#[inline(always)]
#[expect(
    clippy::needless_range_loop,
    reason = "constant ranges unroll, and keep the sums in registers"
)]
fn add_strip<S: Simd, const V: usize, const N: usize>(
    simd: S,
    (interleaved, first_row): (&Panel<Interleaved>, usize),
    (features, first): (&Panel, usize),
    out: &mut Panel,
) {
    let (lanes, rows) = (S::f64s::LEN, features.rows());
    assert!((V * lanes).is_multiple_of(8), "a step must cover whole columns of counts");
    let mut values: [&[f64]; N] = [&[]; N];
    for j in 0..N {
        values[j] = &features.whole(first + j)[..rows];
    }
    for top in (0..out.rows()).step_by(V * lanes) {
        let mut counts: [&[Interleaved]; V] = [&[]; V];
        for i in 0..V {
            let column = ((top + i * lanes) / 8).min(interleaved.columns() - 1);
            counts[i] = &interleaved.whole(column)[first_row..][..rows];
        }
        let mut sums = [[S::f64s::splat(simd, 0.0); V]; N];
        for row in 0..rows {
            for i in 0..V {
                let weights = u8::load(simd, &counts[i][row][i * lanes % 8..][..lanes]);
                for j in 0..N {
                    sums[j][i] = weights.mul_add(values[j][row], sums[j][i]);
                }
            }
        }
        for (j, sums) in sums.into_iter().enumerate() {
            let out = &mut out.whole_mut(first + j)[top..][..V * lanes];
            for (i, sum) in sums.into_iter().enumerate() {
                let out = &mut out[i * lanes..][..lanes];
                (sum + f64::load(simd, out)).store_slice(out);
            }
        }
    }
}

/// [`super::add_sums`] for interleaved counts. `out` needs room for a multiple of 64 replicates.
pub fn add_sums_of_interleaved(
    counts: (&Panel<Interleaved>, usize),
    features: &Panel,
    out: &mut Panel,
) {
    vectorized!(simd => for strip in pieces(0..features.columns(), 5) {
        let features = (features, strip.start);
        match (strip.len(), has_room_for_20(simd)) {
            (1, _) => add_strip::<_, 8, 1>(simd, counts, features, out),
            (2, _) => add_strip::<_, 4, 2>(simd, counts, features, out),
            (3, true) => add_strip::<_, 4, 3>(simd, counts, features, out),
            (4, true) => add_strip::<_, 4, 4>(simd, counts, features, out),
            (_, true) => add_strip::<_, 4, 5>(simd, counts, features, out),
            (3, false) => add_strip::<_, 2, 3>(simd, counts, features, out),
            (4, false) => add_strip::<_, 2, 4>(simd, counts, features, out),
            (_, false) => add_strip::<_, 2, 5>(simd, counts, features, out),
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::add_sums;

    #[test]
    fn both_layouts_give_the_naive_sums() {
        for (rows, replicates, width) in [(1, 1, 1), (30, 9, 2), (65, 70, 3), (100, 64, 9)] {
            let (count, value) =
                (|i, k| ((i * 3 + k * 7 + i * k) % 5) as u8, |i, j| ((i + 4 * j) % 11) as f64);
            let mut counts = Panel::new(rows + 64, replicates).unwrap();
            let mut features = Panel::new(rows, width).unwrap();
            for i in 0..rows {
                (0..replicates).for_each(|k| counts.whole_mut(k)[i] = count(i, k));
                (0..width).for_each(|j| features.whole_mut(j)[i] = value(i, j));
            }
            let mut interleaved =
                Panel::new(rows.next_multiple_of(64), replicates.div_ceil(8)).unwrap();
            write_interleaved(&counts, replicates, (&mut interleaved, 0..rows));
            let mut sums = [(); 2].map(|()| Panel::new(128, width).unwrap());
            sums.iter_mut().for_each(|sums| sums.clear(replicates));
            add_sums((&counts, 0), &features, &mut sums[0]);
            add_sums_of_interleaved((&interleaved, 0), &features, &mut sums[1]);
            for (k, j) in (0..replicates).flat_map(|k| (0..width).map(move |j| (k, j))) {
                let naive: f64 = (0..rows).map(|i| f64::from(count(i, k)) * value(i, j)).sum();
                assert_eq!([sums[0].column(j)[k], sums[1].column(j)[k]], [naive; 2]);
            }
        }
    }
}
