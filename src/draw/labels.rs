//! Numbering the distinct values of a column, and listing where each occurs.

use crate::runtime::simd::vectorized;
use crate::runtime::{Error, Job, Result, memory, require};
use foldhash::HashMap;

/// Each key's number in order of first appearance, and the position of that appearance.
pub fn factorize(job: &Job, keys: &[u64]) -> Result<(Vec<u32>, Vec<u32>)> {
    const STEP: usize = 1 << 16;
    require!(u32::try_from(keys.len()).is_ok(), "there are more than {} rows", u32::MAX);
    let (mut codes, mut firsts) = (memory::with_capacity(keys.len())?, Vec::new());
    let mut known = HashMap::default();
    for keys in keys.chunks(STEP) {
        job.check()?;
        if known.try_reserve(keys.len()).is_err() || firsts.try_reserve(keys.len()).is_err() {
            return Err(Error::OutOfMemory(32 * firsts.len() as u128));
        }
        for &key in keys {
            codes.push(*known.entry(key).or_insert_with(|| {
                firsts.push(codes.len() as u32);
                firsts.len() as u32 - 1
            }));
        }
    }
    Ok((codes, firsts))
}

/// The positions of each code in turn, and where each code's positions start (a counting sort).
pub fn group_positions(codes: &[u32], levels: usize) -> Result<(Vec<u32>, Vec<usize>)> {
    require!(codes.iter().all(|&code| (code as usize) < levels), "a code is out of range");
    let mut bounds: Vec<usize> = memory::zeros(levels.saturating_add(1))?;
    codes.iter().for_each(|&code| bounds[code as usize + 1] += 1);
    for level in 0..levels {
        bounds[level + 1] += bounds[level];
    }
    let mut next = memory::collect(bounds.iter().copied())?;
    let mut positions = memory::zeros(codes.len())?;
    for (position, &code) in codes.iter().enumerate() {
        positions[next[code as usize]] = position as u32;
        next[code as usize] += 1;
    }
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
