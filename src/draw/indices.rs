//! Resamples as lists of rows, for `bootstrap_indices` and for callbacks.

use super::stream::{Seed, Stream, below};
use super::units::Units;
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, require};

/// Draws per stream. Position `p` of the endless sequence belongs to stream `p / RUN`.
const RUN: usize = 2048;
const PER_TASK: usize = 64 * RUN;

/// Writes `convert` of the draws at positions `first..` of the seed's sequence of uniform draws
/// from `0..bound`. Any way of cutting the sequence into calls gives the same draws.
pub(super) fn fill_uniform<T>(
    seed: Seed,
    (bound, mut position): (u32, usize),
    mut out: &mut [T],
    convert: impl Fn(u32) -> T,
) {
    let mut draws = [[0; 16]; RUN / 16];
    vectorized!(simd => while !out.is_empty() {
        let skip = position % RUN;
        let now = out.split_off_mut(..out.len().min(RUN - skip)).expect("so many are left");
        let needed = &mut draws[..(skip + now.len()).div_ceil(16)];
        Stream::new(simd, seed.child((position / RUN) as u64)).uniform(bound, needed);
        for (slot, &draw) in now.iter_mut().zip(&needed.as_flattened()[skip..]) {
            *slot = convert(draw);
        }
        position += now.len();
    });
}

/// The same on all threads.
pub fn uniform_indices<T: Send>(
    job: &Job,
    seed: Seed,
    (bound, first): (u32, usize),
    out: &mut [T],
    convert: impl Fn(u32) -> T + Sync,
) -> Result<()> {
    require!(bound > 0, "there are no rows to draw from");
    job.plan(out.len());
    job.for_each(out.len() / 3, out.chunks_mut(PER_TASK).enumerate(), |(task, out)| {
        job.advance(out.len());
        fill_uniform(seed, (bound, first + task * PER_TASK), out, &convert);
        Ok(())
    })
}

/// Fills `out` with the units of one resample after another, from resample `first` on.
pub fn resampled_units(
    job: &Job,
    seed: Seed,
    units: &Units,
    first: usize,
    out: &mut [u32],
) -> Result<()> {
    let count = units.count();
    if units.strata().len() == 1 {
        return uniform_indices(job, seed, (count as u32, first * count), out, |unit| unit);
    }
    vectorized!(simd => for (replicate, out) in (first as u64..).zip(out.chunks_mut(count)) {
        let mut stream = Stream::new(simd, seed.child(replicate));
        for stratum in units.strata() {
            let (start, len, is_knifed) = (stratum.start as u32, stratum.len() as u32, units.is_knifed(stratum.len()));
            let left_out = if is_knifed { below(&mut stream.scalar, len) } else { len };
            stream.fill_with(len - u32::from(is_knifed), &mut out[stratum], |unit| start + unit + u32::from(unit >= left_out));
        }
    });
    Ok(())
}

/// Copies the listed rows of `source`, each `width` bytes long, to `out`.
pub fn gather(job: &Job, source: &[u8], width: usize, rows: &[u32], out: &mut [u8]) -> Result<()> {
    fn copy<const WIDTH: usize>(source: &[u8], rows: &[u32], out: &mut [u8]) -> Option<()> {
        let source = source.as_chunks::<WIDTH>().0;
        for (slot, &row) in out.as_chunks_mut::<WIDTH>().0.iter_mut().zip(rows) {
            *slot = *source.get(row as usize)?;
        }
        Some(())
    }
    require!(
        width > 0 && rows.len().checked_mul(width) == Some(out.len()),
        "the output has the wrong size"
    );
    let per_task = (PER_TASK / width).max(1);
    let tasks = rows.chunks(per_task).zip(out.chunks_mut(per_task * width));
    job.for_each(rows.len() * width.div_ceil(8) / 2, tasks, |(rows, out)| {
        let copied = match width {
            1 => copy::<1>(source, rows, out),
            4 => copy::<4>(source, rows, out),
            8 => copy::<8>(source, rows, out),
            16 => copy::<16>(source, rows, out),
            24 => copy::<24>(source, rows, out),
            64 => copy::<64>(source, rows, out),
            32 => copy::<32>(source, rows, out),
            _ => out.chunks_exact_mut(width).zip(rows).try_for_each(|(slot, &row)| {
                slot.copy_from_slice(source.get(row as usize * width..)?.get(..width)?);
                Some(())
            }),
        };
        require!(copied.is_some(), "a row is out of range");
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sequence_does_not_depend_on_how_it_is_cut() {
        let draw = |first, len| {
            let mut out = vec![0; len];
            uniform_indices(&Job::unwatched(4), Seed(3), (1000, first), &mut out, |draw| draw)
                .unwrap();
            out
        };
        let whole = draw(0, 2 * PER_TASK + 5);
        for (first, len) in [(0, 1), (5, RUN), (RUN - 1, 2), (RUN, 17), (7, PER_TASK + 100)] {
            assert_eq!(draw(first, len), whole[first..first + len]);
        }
    }
}
