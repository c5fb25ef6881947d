//! Numbering the distinct values of a column, and listing where each occurs.

pub mod numbering;
pub mod texts;

use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use fearless_simd::{prelude::*, u32x16};
use numbering::{BATCH, Numbering};

/// Each key's number in order of first appearance, and the position of that appearance.
pub fn factorize(job: &Job, keys: &[u64]) -> Result<(Vec<u32>, Vec<u32>)> {
    require!(u32::try_from(keys.len()).is_ok(), "there are more than {} rows", u32::MAX);
    let (mut codes, mut numbering) = (memory::zeros(keys.len())?, Numbering::default());
    for (index, (keys, codes)) in keys.chunks(BATCH).zip(codes.chunks_mut(BATCH)).enumerate() {
        job.check()?;
        numbering.number((keys, index * BATCH), codes)?;
    }
    Ok((codes, numbering.firsts))
}

/// Up to this many levels, comparing every code with each is quicker than looking it up.
const FEW: usize = 10;

/// Adds how often each level occurs. Codes beyond the levels are passed over.
pub fn add_counts(codes: &[u32], counts: &mut [u32]) {
    if counts.len() > FEW {
        return codes.iter().for_each(|&code| {
            counts.get_mut(code as usize).into_iter().for_each(|count| *count += 1)
        });
    }
    vectorized!(for codes in codes.chunks(4096) {
        for (level, count) in (0..).zip(&mut *counts) {
            *count += codes.iter().map(|&code| u32::from(code == level)).sum::<u32>();
        }
    });
}

/// How often each of the levels occurs.
pub fn count_codes(codes: &[u32], levels: usize) -> Result<Vec<u32>> {
    let mut counts: Vec<u32> = memory::zeros(levels)?;
    add_counts(codes, &mut counts);
    require!(
        counts.iter().map(|&count| count as usize).sum::<usize>() == codes.len(),
        "a code is out of range"
    );
    Ok(counts)
}

/// Fills each level's list with the positions of its codes, which start at `start`.
fn list_positions(codes: &[u32], start: usize, lists: &mut [&mut [u32]]) {
    let mut done = 0;
    // A vector is stored whole, so each list needs room for more than it may get.
    vectorized!(simd => while let Some(next) = codes[done..].first_chunk::<64>()
        && lists.len() <= FEW
        && lists.iter().all(|list| list.len() >= 64)
    {
        for (level, list) in (0..).zip(&mut *lists) {
            let (mut positions, mut len) = (u32x16::from_fn(simd, |lane| (start + done + lane) as u32), 0);
            for codes in next.as_chunks::<16>().0 {
                let is_level = u32x16::load_array_ref(simd, codes).simd_eq(level);
                positions.compress(is_level).store_slice(&mut list[len..][..16]);
                (positions, len) = (positions + 16, len + is_level.to_bitmask().count_ones() as usize);
            }
            *list = &mut std::mem::take(list)[len..];
        }
        done += 64;
    });
    for (position, &code) in (start + done..).zip(&codes[done..]) {
        *lists[code as usize].split_off_first_mut().expect("room for every code") = position as u32;
    }
}

/// The positions of each code in turn, and where each code's positions start (a counting sort).
pub fn group_positions(job: &Job, codes: &[u32], levels: usize) -> Result<(Vec<u32>, Vec<usize>)> {
    let step = levels.saturating_mul(64).max(1 << 17);
    let counts =
        job.map(codes.len() / 2, codes.chunks(step), |codes| count_codes(codes, levels))?;
    let (mut positions, mut bounds) =
        (memory::zeros(codes.len())?, memory::with_capacity(levels.saturating_add(1))?);
    let mut lists =
        counts.iter().map(|_| memory::with_capacity(levels)).collect::<Result<Vec<_>>>()?;
    let mut rest = &mut positions[..];
    bounds.push(0);
    for level in 0..levels {
        for (lists, counts) in lists.iter_mut().zip(&counts) {
            lists.push(rest.split_off_mut(..counts[level] as usize).expect("the counts add up"));
        }
        bounds.push(codes.len() - rest.len());
    }
    job.for_each(
        codes.len(),
        codes.chunks(step).zip(lists).enumerate(),
        |(index, (codes, mut lists))| {
            list_positions(codes, index * step, &mut lists);
            Ok(())
        },
    )?;
    Ok((positions, bounds))
}

/// Each key's number in rising order, and a position of each, if the keys lie close together.
pub fn factorize_close(keys: &[i64]) -> Result<Option<(Vec<u32>, Vec<u32>)>> {
    let (least, most) = vectorized!(
        keys.iter()
            .fold((i64::MAX, i64::MIN), |(least, most), &key| (least.min(key), most.max(key)))
    );
    if keys.is_empty()
        || most.abs_diff(least) >= keys.len() as u64
        || keys.len() > u32::MAX as usize
    {
        return Ok(None);
    }
    // The keys are read once more, into a private copy, and only that is used for positions.
    let last = most.abs_diff(least) as u32;
    let mut codes =
        memory::collect(keys.iter().map(|key| (key.wrapping_sub(least) as u32).min(last)))?;
    let mut slots: Vec<u32> = memory::zeros(last as usize + 1)?;
    codes.iter().zip(1..).for_each(|(&code, after)| slots[code as usize] = after);
    let positions = memory::collect(slots.iter().filter_map(|after| after.checked_sub(1)))?;
    if positions.len() < slots.len() {
        slots.iter_mut().filter(|slot| **slot > 0).zip(0..).for_each(|(slot, code)| *slot = code);
        codes.iter_mut().for_each(|code| *code = slots[*code as usize]);
    }
    Ok(Some((codes, positions)))
}
