//! Sorting once, so that every resample is a walk over its weights.

use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use bytemuck::Zeroable;
use fearless_simd::{f64x8, prelude::*};
use std::ops::Range;

/// Rows by rising value.
pub struct Order {
    pub values: Vec<f64>,
    pub rows: Vec<u32>,
}

/// An integer that sorts as the float does, with the two zeros equal.
fn key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ (((bits as i64) >> 63) as u64 | 1 << 63)
}

/// In halves, so that the work can be shared and stopped.
fn sort<T: Ord + Send>(job: &Job, items: &mut [T]) -> Result<()> {
    let (len, mut piece) = (items.len(), items.len().next_power_of_two());
    while piece > (len / 4).clamp(1 << 12, 1 << 18) {
        job.for_each(len * 3, items.chunks_mut(piece), |items| {
            if items.len() > piece / 2 {
                items.select_nth_unstable(piece / 2);
            }
            Ok(())
        })?;
        piece /= 2;
    }
    job.for_each(len * 15, items.chunks_mut(piece), |items| {
        items.sort_unstable();
        Ok(())
    })
}

/// `value` of each of the rows, which are in no order that memory likes.
pub fn at_rows<T: Zeroable + Send>(
    job: &Job,
    rows: &[u32],
    value: impl Fn(usize) -> T + Sync,
) -> Result<Vec<T>> {
    let mut out = memory::zeros(rows.len())?;
    job.for_each(rows.len(), rows.chunks(1 << 16).zip(out.chunks_mut(1 << 16)), |(rows, out)| {
        out.iter_mut().zip(rows).for_each(|(slot, &row)| *slot = value(row as usize));
        Ok(())
    })?;
    Ok(out)
}

impl Order {
    pub fn of(job: &Job, column: &[f64], rows: impl Iterator<Item = usize>) -> Result<Self> {
        let mut keyed =
            memory::collect(rows.map(|row| u128::from(key(column[row])) << 32 | row as u128))?;
        sort(job, &mut keyed)?;
        let rows = memory::collect(keyed.into_iter().map(|keyed| keyed as u32))?;
        Ok(Self { values: at_rows(job, &rows, |row| column[row])?, rows })
    }
}

/// The number of values below `low`, and those from there to `high`.
fn bracketed(job: &Job, values: &[f64], [low, high]: [f64; 2]) -> Result<(usize, Vec<f64>)> {
    let parts = job.map(values.len() / 2, values.chunks(1 << 16), |values| {
        let ((vectors, rest), mut kept) =
            (values.as_chunks::<8>(), memory::with_capacity(values.len() + 8)?);
        let mut below = rest.iter().filter(|&&value| value < low).count();
        kept.extend(rest.iter().filter(|value| (low..=high).contains(value)));
        vectorized!(simd => for eight in vectors {
            let eight = f64x8::load_array_ref(simd, eight);
            let is_within = eight.simd_ge(low) & eight.simd_le(high);
            let len = kept.len() + is_within.to_bitmask().count_ones() as usize;
            kept.extend_from_slice(&eight.compress(is_within).to_array());
            kept.truncate(len);
            below += eight.simd_lt(low).to_bitmask().count_ones() as usize;
        });
        Ok((below, memory::collect(kept.iter().copied())?))
    })?;
    let mut kept = memory::with_capacity(parts.iter().map(|(_, part)| part.len()).sum())?;
    parts.iter().for_each(|(_, part)| kept.extend(part));
    Ok((parts.iter().map(|(below, _)| below).sum(), kept))
}

/// The values of these ranks, in order. A sample brackets them, so that most are only counted
/// (Floyd and Rivest, 1975).
pub fn sorted_between(job: &Job, values: &[f64], ranks: Range<usize>) -> Result<Vec<f64>> {
    let by_value = |value: &f64| key(*value);
    let mut limits = [f64::NEG_INFINITY, f64::INFINITY];
    if values.len() > 4096 {
        let step = (values.len() as f64).cbrt() as usize | 1;
        let mut sample = memory::collect(values.iter().step_by(step).copied())?;
        let margin = 2 * sample.len().isqrt();
        let places = [(ranks.start / step).wrapping_sub(margin), ranks.end / step + margin];
        for (limit, place) in
            limits.iter_mut().zip(places).filter(|(_, place)| *place < values.len() / step)
        {
            *limit = *sample.select_nth_unstable_by_key(place, by_value).1;
        }
    }
    let (mut below, mut kept) = bracketed(job, values, limits)?;
    if below > ranks.start || below + kept.len() < ranks.end {
        (below, kept) = bracketed(job, values, [f64::NEG_INFINITY, f64::INFINITY])?;
        require!(kept.len() >= ranks.end, "a quantile needs numbers, not NaN");
    }
    kept.select_nth_unstable_by_key(ranks.end - below - 1, by_value);
    kept.truncate(ranks.end - below);
    job.check()?;
    kept.select_nth_unstable_by_key(ranks.start - below, by_value);
    kept.drain(..ranks.start - below);
    kept.sort_unstable_by_key(by_value);
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_that_of_a_full_sort_even_where_the_sample_misleads() {
        // The sample takes every 21st value.
        let shapes: [fn(usize) -> usize; 4] =
            [|i| i, |i| i * 7919 % 9001, |i| i % 3, |i| i % 21 * 9001 + i];
        for (shape, ranks) in shapes
            .into_iter()
            .flat_map(|shape| [0..3, 4400..4600, 8990..9001].map(|ranks| (shape, ranks)))
        {
            let mut values = Vec::from_iter((0..9001).map(|i| shape(i) as f64));
            let window = sorted_between(&Job::unwatched(1), &values, ranks.clone()).unwrap();
            values.sort_by(f64::total_cmp);
            assert_eq!(window, values[ranks]);
        }
    }
}
