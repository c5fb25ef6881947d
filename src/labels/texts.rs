//! Numbering the distinct texts of a column, in the order of their bytes.

use super::numbering::{BATCH, Numbering};
use crate::runtime::simd::prefetch;
use crate::runtime::{Error, Job, Result, memory, require};
use foldhash::fast::RandomState;
use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};

/// Equal keys are equal texts. A key may be quicker to hash and compare than its bytes are.
pub trait Text: AsRef<[u8]> + Hash + Eq + Copy + Send + Sync {}

impl<T: AsRef<[u8]> + Hash + Eq + Copy + Send + Sync> Text for T {}

/// Each distinct text, with a row that has it.
pub type Levels<T> = Vec<(T, u32)>;

/// Numbers the texts in order of first appearance, by their hashes. The first is in row `start`.
/// `None` in the rare case that two texts have one hash.
fn number<T: Text>(
    job: &Job,
    hasher: &impl BuildHasher,
    (mut texts, start): (impl Iterator<Item = T>, usize),
    codes: &mut [u32],
) -> Result<Option<Levels<T>>> {
    let (mut numbering, mut levels) = (Numbering::default(), Levels::new());
    let (mut batch, mut keys) = (Vec::new(), Vec::new());
    for (first, codes) in (start..).step_by(BATCH).zip(codes.chunks_mut(BATCH)) {
        job.check()?;
        batch.clear();
        batch.extend(texts.by_ref().take(codes.len()));
        keys.clear();
        keys.extend(batch.iter().map(|text| hasher.hash_one(text)));
        numbering.number((&keys, first), codes)?;
        let fresh = &numbering.firsts[levels.len()..];
        levels.try_reserve(fresh.len()).map_err(|_| Error::OutOfMemory(80 * first as u128))?;
        levels.extend(fresh.iter().map(|&row| (batch[row as usize - first], row)));
        if levels.len() > BATCH {
            codes.iter().for_each(|&code| prefetch(levels[code as usize].0.as_ref(), 0));
        }
        if !codes.iter().zip(&batch).all(|(&code, text)| levels[code as usize].0 == *text) {
            return Ok(None);
        }
    }
    Ok(Some(levels))
}

/// A run's level, with enough of its text that most comparisons need not fetch the rest.
#[derive(Clone, Copy)]
struct Seen {
    head: u128,
    /// 17 for any text that is longer than its head.
    len: u8,
    run: u32,
    code: u32,
}

impl Seen {
    fn new(text: &[u8], run: u32, code: u32) -> Self {
        let (mut head, len) = ([0; 16], text.len().min(16));
        head[..len].copy_from_slice(&text[..len]);
        Self { head: u128::from_be_bytes(head), len: text.len().min(17) as u8, run, code }
    }
}

/// Each row's position among the sorted levels. The column comes in runs, each for one thread.
pub fn factorize<T: Text>(
    job: &Job,
    runs: Vec<impl ExactSizeIterator<Item = T> + Clone + Send>,
) -> Result<(Vec<u32>, Levels<T>)> {
    let lengths = Vec::from_iter(runs.iter().map(ExactSizeIterator::len));
    let rows: usize = lengths.iter().sum();
    require!(u32::try_from(rows).is_ok(), "there are more than {} rows", u32::MAX);
    let mut codes = memory::zeros(rows)?;
    let (mut rest, mut start) = (&mut codes[..], 0);
    let mut bands = memory::collect(lengths.iter().map(|&len| {
        start += len;
        (start - len, rest.split_off_mut(..len).expect("the lengths add up"))
    }))?;
    let of_runs = job.map(3 * rows, runs.into_iter().zip(&mut bands), |(texts, band)| {
        loop {
            let hasher = RandomState::default();
            if let Some(levels) = number(job, &hasher, (texts.clone(), band.0), band.1)? {
                return Ok(levels);
            }
        }
    })?;

    let mut seen = memory::with_capacity(of_runs.iter().map(Vec::len).sum())?;
    for (run, levels) in (0u32..).zip(&of_runs) {
        seen.extend(
            levels.iter().zip(0u32..).map(|(level, code)| Seen::new(level.0.as_ref(), run, code)),
        );
    }
    let level = |seen: &Seen| &of_runs[seen.run as usize][seen.code as usize];
    let compare = |a: &Seen, b: &Seen| match (a.head, a.len).cmp(&(b.head, b.len)) {
        Ordering::Equal if a.len > 16 => level(a).0.as_ref().cmp(level(b).0.as_ref()),
        ordering => ordering,
    };
    job.check()?;
    seen.sort_unstable_by(compare);
    job.check()?;
    let mut levels: Levels<T> = memory::with_capacity(seen.len())?;
    let mut ranks = of_runs
        .iter()
        .map(|levels| memory::zeros(levels.len()))
        .collect::<Result<Vec<Vec<u32>>>>()?;
    for equal in seen.chunk_by(|a, b| compare(a, b).is_eq()) {
        equal
            .iter()
            .for_each(|seen| ranks[seen.run as usize][seen.code as usize] = levels.len() as u32);
        levels.push(*level(&equal[0]));
    }
    job.for_each(rows / 2, bands.into_iter().zip(ranks), |((_, codes), ranks)| {
        codes.iter_mut().for_each(|code| *code = ranks[*code as usize]);
        Ok(())
    })?;
    Ok((codes, levels))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::hash::{BuildHasherDefault, Hasher};

    #[derive(Default)]
    struct ByLength(u64);

    impl Hasher for ByLength {
        fn write(&mut self, bytes: &[u8]) {
            self.0 += bytes.len() as u64;
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }

    #[test]
    fn texts_of_one_hash_are_not_confused() {
        let (job, hasher) = (Job::unwatched(1), BuildHasherDefault::<ByLength>::default());
        let levels =
            |texts: [&'static str; 3]| number(&job, &hasher, (texts.into_iter(), 0), &mut [0; 3]);
        assert_eq!(levels(["a", "bb", "a"]), Ok(Some(vec![("a", 0), ("bb", 1)])));
        assert_eq!(levels(["a", "bb", "c"]), Ok(None));
    }
}
