//! Permutations: the units' labels dealt out afresh within each stratum.

use super::stream::{Seed, Stream, below, shuffle};
use super::tiles::{Draw, Tile, block_for};
use super::units::Units;
use crate::matrix::{Panel, pieces};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use fearless_simd::{Simd, prelude::*, u8x64};
use std::ops::Range;

/// The number of distinct orders of sorted labels, or `None` past 2⁶⁴.
fn arrangements(sorted: &[u32]) -> Option<u64> {
    let (mut count, mut run) = (1u64, 0);
    for (position, label) in sorted.iter().enumerate() {
        run = if position > 0 && sorted[position - 1] == *label { run + 1 } else { 1 };
        count = u64::try_from(u128::from(count) * (position as u128 + 1) / run).ok()?;
    }
    Some(count)
}

/// Puts sorted labels, which have `count` orders, into the one at `rank` in dictionary order.
fn unrank(labels: &mut [u32], mut count: u64, mut rank: u64) {
    for position in 0..labels.len() {
        let rest = &mut labels[position..];
        // The orders that start with each label are in proportion to how often it is left.
        let label = rest[(u128::from(rank) * rest.len() as u128 / u128::from(count)) as usize];
        let (start, end) = (
            rest.partition_point(|&other| other < label),
            rest.partition_point(|&other| other <= label),
        );
        let share =
            |labels: usize| (u128::from(count) * labels as u128 / rest.len() as u128) as u64;
        (rank, count) = (rank - share(start), share(end - start));
        rest[..=start].rotate_right(1);
    }
}

pub struct Relabelling {
    /// The labels, sorted within each stratum.
    sorted: Vec<u32>,
    strata: Vec<Range<usize>>,
    /// Each stratum's number of arrangements, if all are to be listed rather than drawn.
    listed: Option<Vec<u64>>,
    seed: Seed,
}

impl Relabelling {
    /// Lists every arrangement if there are at most `resamples`.
    pub fn new(units: &Units, labels: &[u32], resamples: usize, seed: Seed) -> Result<Self> {
        require!(labels.len() == units.count(), "every unit needs a label");
        let (mut sorted, strata) =
            (memory::collect(labels.iter().copied())?, memory::collect(units.strata())?);
        strata.iter().for_each(|stratum| sorted[stratum.clone()].sort_unstable());
        let (mut counts, mut total) = (Vec::new(), 1u64);
        let are_few = strata.iter().all(|stratum| {
            counts.push(arrangements(&sorted[stratum.clone()]).unwrap_or(u64::MAX));
            total = total.saturating_mul(counts[counts.len() - 1]);
            total <= resamples as u64
        });
        Ok(Self { sorted, strata, listed: are_few.then_some(counts), seed })
    }

    /// The number of arrangements, if they are listed.
    pub fn exact_count(&self) -> Option<usize> {
        self.listed.as_ref().map(|counts| counts.iter().product::<u64>() as usize)
    }

    fn write_listed(&self, counts: &[u64], mut rank: u64, out: &mut [u32]) {
        out.copy_from_slice(&self.sorted);
        for (stratum, &count) in self.strata.iter().zip(counts) {
            unrank(&mut out[stratum.clone()], count, rank % count);
            rank /= count;
        }
    }

    /// Each label's value, in the order that [`Relabelling::deal`] starts from.
    pub fn in_place_of_labels(&self, values: &[f64]) -> Result<Vec<f64>> {
        require!(
            self.sorted.iter().all(|&label| (label as usize) < values.len()),
            "a label is out of range"
        );
        memory::collect(self.sorted.iter().map(|&label| values[label as usize]))
    }

    /// One replicate's labels, or values that stand for them: `sorted` is `convert` of the labels.
    pub fn deal<T: Copy>(
        &self,
        replicate: usize,
        (sorted, convert): (&[T], impl Fn(u32) -> T),
        out: &mut [T],
    ) {
        if let Some(counts) = &self.listed {
            let mut labels = self.sorted.clone();
            self.write_listed(counts, replicate as u64, &mut labels);
            return out.iter_mut().zip(labels).for_each(|(slot, label)| *slot = convert(label));
        }
        let mut scalar = self.seed.child(replicate as u64).scalar();
        out.copy_from_slice(sorted);
        self.strata.iter().for_each(|stratum| shuffle(&mut scalar, &mut out[stratum.clone()]));
    }

    /// Fills `out` with the labels of one replicate after another, from `first` on.
    pub fn write_labels(&self, job: &Job, first: usize, out: &mut [u32]) -> Result<()> {
        let units = self.sorted.len();
        require!(out.len().is_multiple_of(units), "the output has the wrong size");
        let per_task = units * (1 + (1 << 14) / units);
        job.for_each(2 * out.len(), out.chunks_mut(per_task).enumerate(), |(task, out)| {
            for (replicate, out) in (first + task * per_task / units..).zip(out.chunks_mut(units)) {
                self.deal(replicate, (&self.sorted, |label| label), out);
            }
            Ok(())
        })
    }
}

/// Which units have one label: a weight of 1 for those, and 0 for the rest. The draws for the
/// different labels of one [`Relabelling`] fit together.
pub struct Membership<'a> {
    relabelling: &'a Relabelling,
    /// Per stratum, where each label's run ends among the sorted labels.
    ends: Vec<usize>,
    labels: usize,
    label: u8,
    tiles: Vec<Tile>,
}

impl<'a> Membership<'a> {
    pub fn new(relabelling: &'a Relabelling, label: usize) -> Result<Self> {
        let Relabelling { sorted, strata, .. } = relabelling;
        let labels = sorted.iter().max().map_or(0, |&label| label as usize + 1);
        require!(
            label < labels && labels <= 256,
            "a built-in statistic compares at most 256 samples, not {labels}; pass a function"
        );
        let mut ends = memory::with_capacity(strata.len() * labels)?;
        for stratum in strata {
            ends.extend((0..labels).map(|label| {
                sorted[stratum.clone()].partition_point(|&other| other as usize <= label)
            }));
        }
        Ok(Self {
            relabelling,
            ends,
            labels,
            label: label as u8,
            tiles: Tile::cut(&Units::plain(sorted.len())?, usize::MAX)?,
        })
    }

    /// Every unit picks a label for itself, roughly in proportion; then random units move from the
    /// labels with too many to those with too few. No step tells one unit from another, so every
    /// arrangement is equally likely.
    #[inline(always)]
    fn deal<S: Simd>(simd: S, stream: &mut Stream<S>, ends: &[usize], out: &mut [u8]) {
        let (len, mut lanes) = (ends[ends.len() - 1], stream.lanes);
        let mut firsts = [0u8; 256];
        let firsts = &mut firsts[..ends.len() - 1];
        firsts
            .iter_mut()
            .zip(ends)
            .for_each(|(first, end)| *first = ((256 * end + len / 2) / len).min(255) as u8);
        for chunk in out[..len.next_multiple_of(64)].as_chunks_mut::<64>().0 {
            let (bytes, mut labels): (u8x64<S>, _) =
                (lanes.bits().bitcast(), u8x64::splat(simd, 0));
            for &first in &*firsts {
                labels = bytes.simd_ge(first).select(labels + 1, labels);
            }
            labels.store_array(chunk);
        }
        stream.lanes = lanes;

        let (out, mut excess) = (&mut out[..len], [0isize; 256]);
        for (label, &end) in ends.iter().enumerate() {
            let (chunks, rest) = out.as_chunks::<64>();
            let mut count = rest.iter().filter(|&&other| other == label as u8).count();
            for chunk in chunks {
                count += u8x64::load_array_ref(simd, chunk)
                    .simd_eq(label as u8)
                    .to_bitmask()
                    .count_ones() as usize;
            }
            excess[label] = count as isize
                - (end - label.checked_sub(1).map_or(0, |before| ends[before])) as isize;
        }
        for short in 0..ends.len() {
            let mut missing = -excess[short];
            while missing > 0 {
                let slot = &mut out[below(&mut stream.scalar, len as u32) as usize];
                let moves = isize::from(excess[usize::from(*slot)] > 0);
                excess[usize::from(*slot)] -= moves;
                *slot = if moves == 1 { short as u8 } else { *slot };
                missing -= moves;
            }
        }
    }

    #[inline(always)]
    fn draw<S: Simd>(&self, simd: S, stream: &mut Stream<S>, out: &mut [u8]) {
        let Relabelling { sorted, strata, .. } = self.relabelling;
        for (stratum, ends) in strata.iter().zip(self.ends.chunks(self.labels)) {
            if stratum.len() >= 32 * self.labels {
                Self::deal(simd, stream, ends, &mut out[stratum.start..]);
                continue;
            }
            let out = &mut out[stratum.clone()];
            out.iter_mut()
                .zip(&sorted[stratum.clone()])
                .for_each(|(slot, &label)| *slot = label as u8);
            shuffle(&mut stream.scalar, out);
        }
    }
}

impl Draw for Membership<'_> {
    type Weight = u8;

    fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    fn block(&self) -> usize {
        block_for::<u8>(self.relabelling.sorted.len())
    }

    fn cost(&self) -> f64 {
        0.5
    }

    fn draw_tile(
        &self,
        _: usize,
        replicates: Range<usize>,
        _: &mut [f64],
        (out, _): (&mut Panel<u8>, usize),
    ) {
        let (relabelling, first) = (self.relabelling, replicates.start);
        let mut listed =
            if relabelling.listed.is_some() { relabelling.sorted.clone() } else { Vec::new() };
        vectorized!(simd => for block in pieces(replicates, self.block()) {
            let mut stream = Stream::new(simd, relabelling.seed.child(block.start as u64));
            for replicate in block {
                let out = out.whole_mut(replicate - first);
                match &relabelling.listed {
                    Some(counts) => {
                        relabelling.write_listed(counts, replicate as u64, &mut listed);
                        out.iter_mut().zip(&listed).for_each(|(slot, &label)| *slot = label as u8);
                    }
                    None => self.draw(simd, &mut stream, out),
                }
                let label = self.label;
                out.iter_mut().for_each(|slot| *slot = u8::from(*slot == label));
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_arrangement_is_listed_once_in_order() {
        let sorted = [0, 0, 1, 2, 2, 2];
        assert_eq!(arrangements(&sorted), Some(60));
        let all: Vec<_> = (0..60)
            .map(|rank| {
                let mut labels = sorted;
                unrank(&mut labels, 60, rank);
                labels
            })
            .collect();
        assert!(all.is_sorted_by(|a, b| a < b));
        assert!(all.into_iter().all(|mut labels| {
            labels.sort_unstable();
            labels == sorted
        }));
    }

    #[test]
    fn the_labels_share_out_the_units_and_keep_their_sizes() {
        let labels: Vec<u32> = (0..1010).map(|unit| [0, 1, 1, 2, 1, 1, 1][unit % 7]).collect();
        let units = Units::new(1010, None, vec![0, 10, 1010]).unwrap();
        let relabelling = Relabelling::new(&units, &labels, 16, Seed(1)).unwrap();
        let mut memberships = vec![[0; 16]; 1010];
        for label in 0..3 {
            let mut out = Panel::new(1010 + 64, 16).unwrap();
            Membership::new(&relabelling, label).unwrap().draw_all(0..16, &mut out);
            for (replicate, stratum) in (0..16)
                .flat_map(|replicate| units.strata().map(move |stratum| (replicate, stratum)))
            {
                let size = stratum
                    .clone()
                    .filter(|&unit| out.whole(replicate)[unit] == 1)
                    .inspect(|&unit| memberships[unit][replicate] += 1)
                    .count();
                assert_eq!(
                    size,
                    labels[stratum].iter().filter(|&&own| own as usize == label).count()
                );
            }
        }
        assert_eq!(memberships, vec![[1; 16]; 1010]);
    }
}
