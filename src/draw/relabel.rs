//! Permutations: the units' labels dealt out afresh within each stratum.

use super::stream::{Seed, shuffle};
use super::units::Units;
use crate::runtime::{Job, Result, memory, require};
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
        let orders =
            |labels: usize| (u128::from(count) * labels as u128 / rest.len() as u128) as u64;
        (rank, count) = (rank - orders(start), orders(end - start));
        rest[..=start].rotate_right(1);
    }
}

pub struct Relabelling {
    /// The labels, sorted within each stratum.
    pub(super) sorted: Vec<u32>,
    pub(super) strata: Vec<Range<usize>>,
    /// Each stratum's number of arrangements, if all are to be listed rather than drawn.
    listed: Option<Vec<u64>>,
    pub(super) seed: Seed,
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

    /// The arrangement of this rank, where they are listed.
    pub(super) fn write_listed(&self, mut rank: u64, out: &mut [u32]) {
        out.copy_from_slice(&self.sorted);
        for (stratum, &count) in self.strata.iter().zip(self.listed.iter().flatten()) {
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
        if self.listed.is_some() {
            let mut labels = self.sorted.clone();
            self.write_listed(replicate as u64, &mut labels);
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
}
