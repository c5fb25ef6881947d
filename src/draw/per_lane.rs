//! Small strata, drawn for 64 replicates at once: each byte of a vector is one replicate.

use super::stream::{Lanes, Seed, Stream};
use super::tiles::Tile;
use crate::matrix::{Panel, transposed};
use fearless_simd::{prelude::*, u8x64};
use std::ops::Range;

/// The number of replicates that share their draws of a run.
pub const REPLICATE_LANES: usize = 64;

/// Draws a run of small strata, each by `fill`, which gets the stratum's position in the run and
/// zeros for its units, with room for 8 more.
#[inline(always)]
pub fn draw_run<S: Simd>(
    simd: S,
    (seed, index, tile): (Seed, usize, &Tile),
    replicates: Range<usize>,
    (out, first_row): (&mut Panel<u8>, usize),
    mut fill: impl FnMut(&mut Lanes<S>, usize, &mut [u8x64<S>]),
) {
    let mut units = vec![u8x64::splat(simd, 0); tile.units.len() + 8];
    for first in (replicates.start / REPLICATE_LANES * REPLICATE_LANES..replicates.end)
        .step_by(REPLICATE_LANES)
    {
        let mut lanes = Stream::new(simd, seed.child(first as u64).child(index as u64)).lanes;
        units.fill(u8x64::splat(simd, 0));
        for (stratum, bounds) in tile.run.windows(2).enumerate() {
            let own = &mut units[bounds[0] - tile.units.start..][..bounds[1] - bounds[0] + 8];
            fill(&mut lanes, stratum, own);
        }
        let wanted = replicates.start.max(first) - first
            ..replicates.end.min(first + REPLICATE_LANES) - first;
        let stride = out.stride();
        let out = &mut out.storage_mut(first + wanted.start - replicates.start)[first_row..];
        for (square, top) in units.as_chunks::<8>().0.iter().zip((0..tile.units.len()).step_by(8)) {
            let mut bytes = [[0; 64]; 8];
            for (vector, bytes) in transposed(*square).into_iter().zip(&mut bytes) {
                vector.store_array(bytes);
            }
            let eights = &bytes.as_flattened().as_chunks::<8>().0[wanted.clone()];
            for (column, eight) in eights.iter().enumerate() {
                out[column * stride + top..][..8].copy_from_slice(eight);
            }
        }
    }
}

/// Counts as many draws with replacement as there are units. The bootknife leaves one unit out.
#[inline(always)]
pub fn count_draws<S: Simd>(simd: S, lanes: &mut Lanes<S>, is_knifed: bool, out: &mut [u8x64<S>]) {
    let (len, zeros) = (out.len() - 8, u8x64::splat(simd, 0));
    let left_out = if is_knifed { lanes.small(len) } else { zeros + 255 };
    // Two units share a byte, so that one comparison serves both. Half a byte holds 15 draws.
    let mut draws = [[zeros; 2]; 15];
    for first in (0..len).step_by(15) {
        let draws = &mut draws[..(len - first).min(15)];
        for draw in draws.iter_mut() {
            let unit = lanes.small(len - usize::from(is_knifed));
            let unit = unit.simd_ge(left_out).select(unit + 1, unit);
            *draw = [unit & 0xfe, (unit & 1).simd_eq(0).select(zeros + 1, zeros + 16)];
        }
        for (out, top) in out.as_chunks_mut::<8>().0.iter_mut().zip((0..len).step_by(8)) {
            let mut halves = [zeros; 4];
            for &[pair, half] in &*draws {
                for (i, halves) in halves.iter_mut().enumerate() {
                    *halves = pair.simd_eq((top + 2 * i) as u8).select(*halves + half, *halves);
                }
            }
            for (i, halves) in halves.into_iter().enumerate() {
                out[2 * i] += halves & 15;
                out[2 * i + 1] += halves >> 4;
            }
        }
    }
}

/// Gives each unit in turn one of the labels that are left. Label `k` and those before it are
/// `ends[k]` in number, and `left` is scratch for all of those but the last.
#[inline(always)]
pub fn deal_labels<S: Simd>(
    simd: S,
    lanes: &mut Lanes<S>,
    (ends, left): (&[usize], &mut [u8x64<S>]),
    out: &mut [u8x64<S>],
) {
    let len = out.len() - 8;
    for (left, &end) in left.iter_mut().zip(ends) {
        *left = u8x64::splat(simd, end as u8);
    }
    for (unit, label) in out[..len].iter_mut().enumerate() {
        let place = if unit + 1 < len { lanes.small(len - unit) } else { u8x64::splat(simd, 0) };
        for end in left.iter_mut() {
            let is_past = place.simd_ge(*end);
            (*label, *end) = (is_past.select(*label + 1, *label), is_past.select(*end, *end - 1));
        }
    }
}
