//! Dealing rows into folds.

use super::indices::fill_uniform;
use super::stream::{Scalar, Seed, below, rebalance, shuffle};
use super::units::Units;
use crate::labels::{add_counts, count_codes, group_positions};
use crate::matrix::count_levels;
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use bytemuck::Zeroable;
use rand::RngExt;

/// A fold's number, as narrow as the core likes it or as wide as numpy does.
pub trait Label: From<u32> + Into<i64> + Copy + Zeroable + Send + Sync {}

impl Label for u32 {}
impl Label for i64 {}

/// Each row's fold. Without a seed nothing is shuffled, and folds are consecutive
/// within each stratum.
pub fn fold_labels<L: Label>(
    job: &Job,
    seed: Option<Seed>,
    (rows, folds): (usize, usize),
    (strata, groups): (Option<&[u32]>, Option<&[u32]>),
) -> Result<Vec<L>> {
    check_fold_count(folds, rows)?;
    require!(
        [strata, groups].iter().flatten().all(|codes| codes.len() == rows),
        "every row needs a label"
    );
    if let Some(groups) = groups {
        return grouped_folds(job, seed, folds, (groups, strata));
    }
    let dealt = |cards: usize, fold: usize| (cards + folds - 1 - fold) / folds;
    // The strata are dealt one after another, like cards, so that the folds' sizes differ by at
    // most one both overall and in every stratum.
    let mut scalar = seed.map(Seed::scalar);
    by_stratum(rows, strata, |start, mut labels| {
        let end = start + labels.len();
        let size = |fold| dealt(end, fold) - dealt(start, fold);
        match &mut scalar {
            None => {
                // A stratum with fewer rows than there are folds must not visit them all.
                let mut reached =
                    memory::collect((start..end).take(folds).map(|card| card % folds))?;
                reached.sort_unstable();
                for fold in reached {
                    let run = labels.split_off_mut(..size(fold)).expect("the sizes add up");
                    run.fill(L::from(fold as u32));
                }
            }
            Some(scalar) if labels.len() / folds >= 64 => {
                let sizes = memory::collect((0..folds).map(size))?;
                scatter(job, scalar, sizes, (folds, |fold| fold), labels)?;
            }
            Some(scalar) => {
                let in_turn = (0..folds as u32).cycle().skip(start % folds);
                labels.iter_mut().zip(in_turn).for_each(|(label, fold)| *label = fold.into());
                shuffle(scalar, labels);
            }
        }
        Ok(())
    })
}

fn check_fold_count(folds: usize, units: usize) -> Result<()> {
    require!((1..=units).contains(&folds), "cannot deal {units} units into {folds} folds");
    require!(u32::try_from(units).is_ok(), "there are more than {} rows", u32::MAX);
    Ok(())
}

/// Lets `deal` label the rows of each stratum, given the number of rows in those before it.
fn by_stratum<L: Label>(
    rows: usize,
    strata: Option<&[u32]>,
    mut deal: impl FnMut(usize, &mut [L]) -> Result<()>,
) -> Result<Vec<L>> {
    let mut dealt = memory::zeros(rows)?;
    let Some(strata) = strata else { return deal(0, &mut dealt).map(|()| dealt) };
    let (mut next, mut start) = (count_codes(strata, count_levels(strata))?, 0);
    for slot in &mut next {
        let size = std::mem::replace(slot, start as u32) as usize;
        deal(start, &mut dealt[start..][..size])?;
        start += size;
    }
    memory::collect(strata.iter().map(|&stratum| {
        next[stratum as usize] += 1;
        dealt[next[stratum as usize] as usize - 1]
    }))
}

/// Labels in a uniformly random order, `sizes[k]` of them being `k`.
///
/// Every row first picks a label for itself, by `pick` of a draw below `bound`; then [`rebalance`]
/// touches only about √rows out of order.
fn scatter<L: Label>(
    job: &Job,
    scalar: &mut Scalar,
    sizes: Vec<usize>,
    (bound, pick): (usize, impl Fn(u32) -> u32 + Sync),
    labels: &mut [L],
) -> Result<()> {
    let (seed, per_task) =
        (Seed(scalar.random()), labels.len().div_ceil(16).next_multiple_of(1 << 16));
    let counts =
        job.map(labels.len() / 2, labels.chunks_mut(per_task).enumerate(), |(index, labels)| {
            let mut counts: Vec<u32> = memory::zeros(sizes.len())?;
            // A few thousand at a time, which are counted while they are in the cache.
            let mut picks = memory::zeros(labels.len().min(4096))?;
            for (piece, labels) in labels.chunks_mut(4096).enumerate() {
                let picks = &mut picks[..labels.len()];
                fill_uniform(seed, (bound as u32, index * per_task + piece * 4096), picks, &pick);
                add_counts(picks, &mut counts);
                vectorized!(
                    labels.iter_mut().zip(&*picks).for_each(|(label, &pick)| *label = pick.into())
                );
            }
            Ok(counts)
        })?;
    let count = |label: usize| counts.iter().map(|counts| i64::from(counts[label])).sum::<i64>();
    let mut excess =
        memory::collect(sizes.iter().enumerate().map(|(label, &size)| count(label) - size as i64))?;
    rebalance(scalar, labels, (&mut excess, sizes.len()), |label| (label as u32).into());
    Ok(())
}

/// Labels `size` units 0 and the rest 1, with each stratum's share of them as near to its share of
/// all as can be: a systematic sample of the units, laid out stratum by stratum in random order.
pub fn hold_out(
    job: &Job,
    seed: Seed,
    (units, size): (usize, usize),
    strata: Option<&[u32]>,
) -> Result<Vec<u32>> {
    check_fold_count(1, units)?;
    require!((1..units).contains(&size), "cannot hold out {size} of {units} units");
    require!(strata.is_none_or(|strata| strata.len() == units), "every unit needs a stratum");
    let mut scalar = seed.scalar();
    let offset = below(&mut scalar, units as u32) as usize;
    by_stratum(units, strata, |start, labels| {
        let (len, held_before) = (labels.len(), |unit: usize| (unit * size + offset) / units);
        let held = held_before(start + len) - held_before(start);
        if held.min(len - held) >= 32 {
            let pick = |draw: u32| u32::from(draw >= held as u32);
            return scatter(job, &mut scalar, vec![held, len - held], (len, pick), labels);
        }
        labels[held..].fill(1);
        shuffle(&mut scalar, labels);
        Ok(())
    })
}

/// Keeps groups whole. Large groups go first, each to the fold that is shortest of its strata.
fn grouped_folds<L: Label>(
    job: &Job,
    seed: Option<Seed>,
    folds: usize,
    (groups, strata): (&[u32], Option<&[u32]>),
) -> Result<Vec<L>> {
    let count = count_levels(groups);
    check_fold_count(folds, count)?;
    // Sizes within a factor of two count as equal, or the seed would have little left to decide.
    let mut of_groups = count_codes(groups, count)?;
    let classes = memory::collect(of_groups.iter().map(|size| size.leading_zeros()))?;
    let (mut order, bounds) = group_positions(job, &classes, 33)?;
    if let Some(mut scalar) = seed.map(Seed::scalar) {
        bounds.windows(2).for_each(|pair| shuffle(&mut scalar, &mut order[pair[0]..pair[1]]));
    }
    let own_sizes = memory::collect(order.iter().map(|&group| of_groups[group as usize]))?;
    let mut crowding =
        strata.map(|strata| Crowding::new(job, folds, (groups, count), strata)).transpose()?;
    let mut sizes: Vec<u32> = memory::zeros(folds)?;
    for (index, (&group, size)) in order.iter().zip(own_sizes).enumerate() {
        if index % 1024 == 1023 {
            job.check()?;
        }
        let fold = match &mut crowding {
            _ if index < folds => index,
            Some(crowding) => crowding.emptiest(group as usize, &sizes),
            None => (0..)
                .zip(&sizes)
                .fold(u64::MAX, |least, (fold, &size)| least.min(u64::from(size) << 32 | fold))
                as u32 as usize,
        };
        crowding.iter_mut().for_each(|crowding| crowding.add(group as usize, fold));
        (sizes[fold], of_groups[group as usize]) = (sizes[fold] + size, fold as u32);
    }
    memory::collect(groups.iter().map(|&group| of_groups[group as usize].into()))
}

/// How much of each stratum each fold holds so far.
struct Crowding {
    /// The stratum of each row, group by group, and where each group starts.
    members: (Vec<u32>, Vec<usize>),
    totals: Vec<u32>,
    /// Per stratum and fold, the fraction of the stratum that the fold holds.
    fractions: Vec<f64>,
    of_folds: Vec<f64>,
}

impl Crowding {
    fn new(
        job: &Job,
        folds: usize,
        (groups, count): (&[u32], usize),
        strata: &[u32],
    ) -> Result<Self> {
        let (mut members, totals) =
            (group_positions(job, groups, count)?, count_codes(strata, count_levels(strata))?);
        members.0.iter_mut().for_each(|row| *row = strata[*row as usize]);
        Ok(Self {
            members,
            fractions: memory::zero_grid(totals.len(), folds)?,
            totals,
            of_folds: memory::zeros(folds)?,
        })
    }

    /// The fold that is shortest of the group's strata, and of those the smallest.
    fn emptiest(&mut self, group: usize, sizes: &[u32]) -> usize {
        let ((strata, bounds), sums) = (&self.members, &mut self.of_folds);
        sums.fill(0.0);
        for &stratum in &strata[bounds[group]..bounds[group + 1]] {
            sums.iter_mut()
                .zip(&self.fractions[stratum as usize * sizes.len()..])
                .for_each(|(sum, fraction)| *sum += fraction);
        }
        (0..sizes.len())
            .min_by(|&a, &b| sums[a].total_cmp(&sums[b]).then(sizes[a].cmp(&sizes[b])))
            .unwrap_or(0)
    }

    fn add(&mut self, group: usize, fold: usize) {
        let (strata, bounds) = &self.members;
        for stratum in strata[bounds[group]..bounds[group + 1]].iter().map(|&code| code as usize) {
            self.fractions[stratum * self.of_folds.len() + fold] +=
                1.0 / f64::from(self.totals[stratum]);
        }
    }
}

/// Up to this many units, a jackknife that must evaluate afresh deletes each one.
pub const EXACT_JACKKNIFE: usize = 2000;

/// Each unit's group, with the bounds of the groups' strata. A large design is dealt at random into
/// about `wanted` groups, at least two to a stratum; in a small one each unit is its own.
pub fn deletion_groups(units: &Units, wanted: usize, seed: Seed) -> Result<(Vec<u32>, Vec<usize>)> {
    let (mut groups, mut bounds) =
        (memory::collect(0..units.count() as u32)?, memory::with_capacity(units.bounds().len())?);
    let mut scalar = seed.scalar();
    bounds.push(0);
    for stratum in units.strata() {
        let (first, members) = (bounds[bounds.len() - 1], &mut groups[stratum]);
        let mut count = members.len();
        if units.count() > EXACT_JACKKNIFE {
            count = (members.len() * wanted.min(EXACT_JACKKNIFE) / units.count()).max(2).min(count);
            members
                .iter_mut()
                .zip((first..first + count).cycle())
                .for_each(|(slot, group)| *slot = group as u32);
            shuffle(&mut scalar, members);
        }
        bounds.push(first + count);
    }
    Ok((groups, bounds))
}
