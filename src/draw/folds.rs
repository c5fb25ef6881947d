//! Dealing rows into folds.

use super::indices::uniform_indices;
use super::labels::group_positions;
use super::stream::{Seed, below, shuffle};
use super::units::Units;
use crate::runtime::{Job, Result, memory, require};

/// Writes each row's fold. Without a seed nothing is shuffled, and plain folds are consecutive.
pub fn fold_labels(
    job: &Job,
    seed: Option<Seed>,
    folds: usize,
    (strata, groups): (Option<&[u32]>, Option<&[u32]>),
    labels: &mut [i64],
) -> Result<()> {
    check_fold_count(folds, labels.len())?;
    match (groups, strata, seed) {
        (Some(groups), ..) => grouped_folds(job, seed, folds, (groups, strata), labels),
        (None, Some(strata), _) => stratified_folds(seed, folds, strata, labels),
        (None, None, Some(seed)) => plain_folds(job, seed, folds, labels),
        (None, None, None) => {
            let rows = labels.len();
            let in_order = (0..folds)
                .flat_map(|fold| std::iter::repeat_n(fold as i64, fold_size(rows, folds, fold)));
            labels.iter_mut().zip(in_order).for_each(|(label, fold)| *label = fold);
            Ok(())
        }
    }
}

fn fold_size(rows: usize, folds: usize, fold: usize) -> usize {
    rows / folds + usize::from(fold < rows % folds)
}

fn check_fold_count(folds: usize, units: usize) -> Result<()> {
    require!((1..=units).contains(&folds), "cannot deal {units} units into {folds} folds");
    require!(u32::try_from(units).is_ok(), "there are more than {} rows", u32::MAX);
    Ok(())
}

/// A uniformly random partition into folds whose sizes differ by at most one.
///
/// Every row first picks a fold for itself; then random rows of the folds that are too large move
/// to those that are too small. No step tells one row from another, so every partition is equally
/// likely, and only about √(rows × folds) rows are touched out of order. A shuffle touches all.
fn plain_folds(job: &Job, seed: Seed, folds: usize, labels: &mut [i64]) -> Result<()> {
    let rows = labels.len();
    let mut scalar = seed.scalar();
    if rows / folds < 64 {
        labels.iter_mut().zip((0..folds as i64).cycle()).for_each(|(label, fold)| *label = fold);
        shuffle(&mut scalar, labels);
        return Ok(());
    }
    uniform_indices(job, seed, (folds as u32, 0), labels, i64::from)?;
    let sizes = job.map(rows / 2, labels.chunks(rows.div_ceil(16)), |labels| {
        let mut sizes: Vec<u32> = memory::zeros(folds)?;
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        Ok(sizes)
    })?;
    let mut excess = memory::collect((0..folds).map(|fold| {
        let size: i64 = sizes.iter().map(|sizes| i64::from(sizes[fold])).sum();
        size - fold_size(rows, folds, fold) as i64
    }))?;
    for short in 0..folds {
        while excess[short] < 0 {
            let label = &mut labels[below(&mut scalar, rows as u32) as usize];
            if excess[*label as usize] > 0 {
                excess[*label as usize] -= 1;
                excess[short] += 1;
                *label = short as i64;
            }
        }
    }
    Ok(())
}

fn count_levels(codes: &[u32]) -> usize {
    codes.iter().max().map_or(0, |&code| code as usize + 1)
}

/// The rows stratum by stratum, shuffled within each if there is a seed.
fn dealing_order(seed: Option<Seed>, strata: &[u32]) -> Result<Vec<u32>> {
    let (mut rows, bounds) = group_positions(strata, count_levels(strata))?;
    if let Some(mut scalar) = seed.map(Seed::scalar) {
        bounds.windows(2).for_each(|pair| shuffle(&mut scalar, &mut rows[pair[0]..pair[1]]));
    }
    Ok(rows)
}

/// Deals the strata one after another, like cards, so that the folds' sizes differ by at most one
/// both overall and in every stratum. Without a seed, rows are dealt in their order.
fn stratified_folds(
    seed: Option<Seed>,
    folds: usize,
    strata: &[u32],
    labels: &mut [i64],
) -> Result<()> {
    require!(strata.len() == labels.len(), "every row needs a stratum");
    let rows = dealing_order(seed, strata)?;
    rows.iter().zip((0..folds as i64).cycle()).for_each(|(&row, fold)| labels[row as usize] = fold);
    Ok(())
}

/// Marks `size` units, with each stratum's share of them as near to its share of all as can be.
///
/// This is a systematic sample of the units, laid out stratum by stratum in random order.
pub fn hold_out(seed: Seed, strata: &[u32], size: usize) -> Result<Vec<bool>> {
    let units = strata.len();
    require!((1..units).contains(&size), "cannot hold out {size} of {units} units");
    let order = dealing_order(Some(seed), strata)?;
    let start = below(&mut seed.child(0).scalar(), units as u32) as usize;
    let mut is_held: Vec<bool> = memory::zeros(units)?;
    (0..size).for_each(|index| is_held[order[(start + index * units) / size] as usize] = true);
    Ok(is_held)
}

/// Keeps groups whole. Large groups go first, each to the fold that is shortest of its strata.
fn grouped_folds(
    job: &Job,
    seed: Option<Seed>,
    folds: usize,
    (groups, strata): (&[u32], Option<&[u32]>),
    labels: &mut [i64],
) -> Result<()> {
    require!(groups.len() == labels.len(), "every row needs a group");
    require!(strata.is_none_or(|strata| strata.len() == labels.len()), "every row needs a stratum");
    let (rows, bounds) = group_positions(groups, count_levels(groups))?;
    let mut members = memory::collect(bounds.windows(2).map(|pair| &rows[pair[0]..pair[1]]))?;
    check_fold_count(folds, members.len())?;
    if let Some(mut scalar) = seed.map(Seed::scalar) {
        shuffle(&mut scalar, &mut members);
    }
    // Sizes within a factor of two count as equal, or the seed would have little left to decide.
    members.sort_by_key(|rows| rows.len().leading_zeros());

    let stratum_of = |row: u32| strata.map_or(0, |strata| strata[row as usize] as usize);
    let mut totals: Vec<f64> = memory::zeros(strata.map_or(1, count_levels))?;
    rows.iter().for_each(|&row| totals[stratum_of(row)] += 1.0);
    // Per stratum and fold, the share of the stratum that the fold holds.
    let mut shares: Vec<f64> = memory::zero_grid(totals.len(), folds)?;
    let (mut sizes, mut crowding): (Vec<usize>, Vec<f64>) =
        (memory::zeros(folds)?, memory::zeros(folds)?);
    for (index, rows) in members.into_iter().enumerate() {
        if index % 1024 == 0 {
            job.check()?;
        }
        let mut fold = index;
        if index >= folds {
            crowding.fill(0.0);
            for &row in rows {
                let shares = &shares[stratum_of(row) * folds..][..folds];
                crowding.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share);
            }
            let order = |&a: &usize, &b: &usize| {
                crowding[a].total_cmp(&crowding[b]).then(sizes[a].cmp(&sizes[b]))
            };
            fold = (0..folds).min_by(order).unwrap_or(0);
        }
        sizes[fold] += rows.len();
        for &row in rows {
            shares[stratum_of(row) * folds + fold] += 1.0 / totals[stratum_of(row)];
            labels[row as usize] = fold as i64;
        }
    }
    Ok(())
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
        let (first, own) = (bounds[bounds.len() - 1], &mut groups[stratum]);
        let mut count = own.len();
        if units.count() > EXACT_JACKKNIFE {
            count = (own.len() * wanted.min(EXACT_JACKKNIFE) / units.count()).max(2).min(count);
            own.iter_mut()
                .zip((first..first + count).cycle())
                .for_each(|(slot, group)| *slot = group as u32);
            shuffle(&mut scalar, own);
        }
        bounds.push(first + count);
    }
    Ok((groups, bounds))
}

/// Writes the rows that are not in `test`, which is ascending, to `train`.
pub fn complement(job: &Job, test: &[u32], train: &mut [i64]) -> Result<()> {
    const PER_TASK: usize = 1 << 16;
    job.for_each(train.len(), train.chunks_mut(PER_TASK).enumerate(), |(task, train)| {
        // Test row number k pushes back the training rows from position test[k] - k on.
        let pushes_from = |k: usize| (test[k] as usize).wrapping_sub(k);
        let first = task * PER_TASK;
        let (mut passed, mut beyond) = (0, test.len());
        while passed < beyond {
            let middle = passed.midpoint(beyond);
            if pushes_from(middle) < first { passed = middle + 1 } else { beyond = middle }
        }
        train.fill(0);
        for k in passed..test.len() {
            let Some(pushes) = train.get_mut(pushes_from(k).wrapping_sub(first)) else { break };
            *pushes += 1;
        }
        let mut row = (first + passed) as i64 - 1;
        for slot in train {
            row += *slot + 1;
            *slot = row;
        }
        Ok(())
    })
}
