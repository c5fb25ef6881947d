//! Quantiles without sorting.
//!
//! Intervals ask for levels in the tails. Deal the values into stripes: the k-th least of the
//! stripes' minima has at least k values at or below it, and seldom twice as many. So two passes of
//! vector code leave only a few values to select from, whatever their order and their ties.

use crate::runtime::simd::vectorized;
use crate::runtime::{Result, memory};
use fearless_simd::{f64x4, f64x8, i64x8, prelude::*};
use std::cmp::Ordering;

/// Up to this many values, comparing all pairs without a branch is quicker than partitioning.
const FEW: usize = 64;

/// Finds the quantiles of one row after another, in the same memory.
#[derive(Default)]
pub struct Selector {
    buffer: Vec<f64>,
}

impl Selector {
    /// numpy's default quantiles of the values that are not NaN.
    pub fn quantiles(&mut self, values: &[f64], levels: &[f64], out: &mut [f64]) -> Result<()> {
        out.fill(f64::NAN);
        let count = vectorized!(values.iter().filter(|value| !value.is_nan()).count());
        if count == 0 {
            return Ok(());
        }
        if self.buffer.len() < values.len() + 4 {
            self.buffer = memory::zeros(values.len() + 4)?;
        }
        // The upper tail is the lower tail of the negated values.
        for is_upper in [false, true] {
            let sign = if is_upper { -1.0 } else { 1.0 };
            let place = |&level: &f64| {
                let is_wanted = (0.0..=1.0).contains(&level) && (level > 0.5) == is_upper;
                let position = level * (count - 1) as f64;
                let rank = position as usize;
                let outer = if is_upper { (count - 1).saturating_sub(rank + 1) } else { rank };
                is_wanted.then_some((outer, position - rank as f64, rank + 1 == count))
            };
            let Some(deepest) = levels.iter().filter_map(place).map(|(rank, ..)| rank).max() else {
                continue;
            };
            let ceiling = self.ceiling(values, sign, deepest + 1);
            let kept = self.keep_below(values, sign, ceiling);
            for (level, slot) in levels.iter().zip(&mut *out) {
                let Some((rank, fraction, is_last)) = place(level) else { continue };
                let [outer, inner] = neighbours(kept, rank).map(|value| sign * value.min(ceiling));
                *slot = match is_upper {
                    true if is_last => outer,
                    true => interpolate(inner, outer, fraction),
                    false => interpolate(outer, inner, fraction),
                };
            }
        }
        Ok(())
    }

    /// A bound that the value of this rank, among the values times `sign`, does not exceed.
    fn ceiling(&mut self, values: &[f64], sign: f64, rank: usize) -> f64 {
        let stripes = (rank + rank / 2 + 1).next_multiple_of(8);
        if 2 * stripes > values.len() {
            return f64::INFINITY;
        }
        let minima = &mut self.buffer[..stripes];
        let eights = values.as_chunks::<8>().0;
        vectorized!(simd => for (first, minima) in minima.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let mut least = f64x8::splat(simd, f64::INFINITY);
            for eight in eights[first..].iter().step_by(stripes / 8) {
                let signed = f64x8::from_slice(simd, eight) * sign;
                least = signed.simd_lt(least).select(signed, least);
            }
            *minima = least.to_array();
        });
        neighbours(minima, rank)[0]
    }

    /// The values times `sign` that are under the ceiling, in any order.
    fn keep_below(&mut self, values: &[f64], sign: f64, ceiling: f64) -> &mut [f64] {
        let (fours, rest) = values.as_chunks::<4>();
        let buffer = &mut self.buffer[..];
        let mut len = vectorized!(simd => {
            let (buffer, sign, ceiling) = (&mut *buffer, sign, ceiling);
            let mut len = 0;
            for four in fours {
                let signed = f64x4::from_slice(simd, four) * sign;
                let is_kept = signed.simd_lt(ceiling);
                buffer[len..len + 4].copy_from_slice(&signed.compress(is_kept).to_array());
                len += is_kept.to_bitmask().count_ones() as usize;
            }
            len
        });
        for value in rest {
            buffer[len] = value * sign;
            len += usize::from(value * sign < ceiling);
        }
        &mut buffer[..len]
    }
}

/// The values of `rank` and of the next rank, with infinity for those past the end. None is NaN.
fn neighbours(values: &mut [f64], rank: usize) -> [f64; 2] {
    if rank >= values.len() {
        return [f64::INFINITY; 2];
    }
    if values.len() <= FEW {
        return neighbours_by_counting(values, rank);
    }
    let order = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or(Ordering::Equal);
    let (_, &mut value, above) = values.select_nth_unstable_by(rank, order);
    [
        value,
        above.iter().fold(f64::INFINITY, |least, &next| if next < least { next } else { least }),
    ]
}

/// The value of a rank is the least that has more than `rank` values at or below it.
fn neighbours_by_counting(values: &[f64], rank: usize) -> [f64; 2] {
    let mut padded = [f64::INFINITY; FEW];
    padded[..values.len()].copy_from_slice(values);
    vectorized!(simd => {
        let (zero, one) = (i64x8::splat(simd, 0), i64x8::splat(simd, 1));
        let mut least = [f64x8::splat(simd, f64::INFINITY); 2];
        for eight in &padded.as_chunks::<8>().0[..values.len().div_ceil(8)] {
            let candidates = f64x8::from_slice(simd, eight);
            let mut counts = zero;
            for &value in values {
                counts += candidates.simd_ge(value).select(one, zero);
            }
            for (step, least) in least.iter_mut().enumerate() {
                *least = counts.simd_gt((rank + step) as i64).select(least.min(candidates), *least);
            }
        }
        [least[0].reduce_min(), least[1].reduce_min()]
    })
}

/// Between neighbouring order statistics, which may be infinite.
fn interpolate(below: f64, above: f64, fraction: f64) -> f64 {
    if fraction == 0.0 || below == above || below == f64::NEG_INFINITY {
        return below;
    }
    below + fraction * (above - below)
}
