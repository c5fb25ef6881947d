//! Small strata, drawn for 64 replicates at once: each byte of a vector is one replicate.

use super::stream::{Lanes, Seed};
use super::tiles::Tile;
use crate::matrix::{Interleaved, Panel, transposed};
use fearless_simd::{prelude::*, u8x64};
use std::ops::Range;

/// The number of replicates that share their draws of a run.
pub const REPLICATE_LANES: usize = 64;

/// Draws a run of small strata, each by `fill`, which gets the stratum's position in the run and
/// zeros for its units, with room for 8 more. `write` gets the units' counts, the lanes that are
/// wanted, and the position of the first of those among the replicates.
#[inline(always)]
fn draw_lanes<S: Simd>(
    simd: S,
    (seed, index, tile): (Seed, usize, &Tile),
    replicates: Range<usize>,
    mut fill: impl FnMut(&mut Lanes<S>, usize, &mut [u8x64<S>]),
    mut write: impl FnMut(&[u8x64<S>], Range<usize>, usize),
) {
    let mut units = vec![u8x64::splat(simd, 0); tile.units.len() + 8];
    for first in (replicates.start / REPLICATE_LANES * REPLICATE_LANES..replicates.end)
        .step_by(REPLICATE_LANES)
    {
        let mut lanes = Lanes::new(simd, seed.child(first as u64).child(index as u64), 0);
        units.fill(u8x64::splat(simd, 0));
        for (stratum, bounds) in tile.run.windows(2).enumerate() {
            let counts = &mut units[bounds[0] - tile.units.start..][..bounds[1] - bounds[0] + 8];
            fill(&mut lanes, stratum, counts);
        }
        let start = replicates.start.max(first);
        let end = replicates.end.min(first + REPLICATE_LANES);
        write(&units, start - first..end - first, start - replicates.start);
    }
}

/// Draws a run as in [`draw_lanes`], with a column of `out` for each replicate.
#[inline(always)]
pub fn draw_run<S: Simd>(
    simd: S,
    source: (Seed, usize, &Tile),
    replicates: Range<usize>,
    (out, first_row): (&mut Panel<u8>, usize),
    fill: impl FnMut(&mut Lanes<S>, usize, &mut [u8x64<S>]),
) {
    let stride = out.stride();
    draw_lanes(
        simd,
        source,
        replicates,
        fill,
        #[inline(always)]
        |units, wanted, first| {
            let out = &mut out.storage_mut(first)[first_row..];
            for (square, top) in
                units.as_chunks::<8>().0.iter().zip((0..units.len() - 8).step_by(8))
            {
                let mut bytes = [[0; 64]; 8];
                for (vector, bytes) in transposed(*square).into_iter().zip(&mut bytes) {
                    vector.store_array(bytes);
                }
                let by_replicate = &bytes.as_flattened().as_chunks::<8>().0[wanted.clone()];
                for (column, eight) in by_replicate.iter().enumerate() {
                    out[column * stride + top..][..8].copy_from_slice(eight);
                }
            }
        },
    );
}

/// The same with a column for each eight replicates, which must start at a multiple of 8.
#[inline(always)]
pub fn draw_run_interleaved<S: Simd>(
    simd: S,
    source: (Seed, usize, &Tile),
    replicates: Range<usize>,
    out: &mut Panel<Interleaved>,
    fill: impl FnMut(&mut Lanes<S>, usize, &mut [u8x64<S>]),
) {
    draw_lanes(
        simd,
        source,
        replicates,
        fill,
        #[inline(always)]
        |units, wanted, first| {
            for (column, eight) in (first / 8..).zip(wanted.start / 8..wanted.end.div_ceil(8)) {
                for (slot, counts) in
                    out.whole_mut(column).iter_mut().zip(&units[..units.len() - 8])
                {
                    *slot = counts.as_slice().as_chunks().0[eight];
                }
            }
        },
    );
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
