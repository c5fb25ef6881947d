//! The null distribution of a permutation test: each sample's statistics as the labels move.

use super::features::Features;
use super::replicate::Reducer;
use super::statistics::{Primitive, Statistics};
use super::studentize::Studentizer;
use crate::draw::membership::Dealer;
use crate::draw::relabel::Relabelling;
use crate::draw::{Draw, Units};
use crate::matrix::{Panel, carve, dot, pieces};
use crate::runtime::{Job, Result, memory, require};

fn each<'a, T, U>(items: &'a [T], make: impl Fn(&'a T) -> Result<U>) -> Result<Vec<U>> {
    items.iter().map(make).collect()
}

/// `samples` has the statistics of each sample, over the rows of all. Returns for each sample
/// each of its values in turn, for all of `count` relabellings.
pub fn null_distribution(
    job: &Job,
    samples: &[Vec<Primitive>],
    units: &Units,
    relabelling: &Relabelling,
    count: usize,
) -> Result<Vec<Vec<f64>>> {
    let dealer = Dealer::new(relabelling, units)?;
    require!((1..=256).contains(&samples.len()), "there must be from 1 to 256 samples");
    let labels: Vec<usize> =
        (0..samples.len()).filter(|&label| !samples[label].is_empty()).collect();
    let statistics = each(&labels, |&label| Statistics::new(job, &samples[label], units.rows()))?;
    let features = each(&statistics, |own| Features::new(job, own, units, true))?;
    let studentizers = each(&features, |own| Studentizer::new(job, own, units.count(), &[]))?;
    let reducers = Vec::from_iter((0..labels.len()).map(|index| Reducer {
        statistics: &statistics[index],
        features: &features[index],
        studentizer: &studentizers[index],
        units,
        stops_at_sums: false,
    }));
    let mut out = vec![Vec::new(); samples.len()];
    for (&label, reducer) in labels.iter().zip(&reducers) {
        out[label] = memory::zero_grid(reducer.outputs(), count)?;
    }
    let per_task = dealer.replicates_at_once();
    let nothing = Panel::new(0, 0)?;
    let weights = dealer.membership((&nothing, 0), 0);
    let columns = out.iter_mut().flat_map(|own| own.chunks_mut(count.max(1))).collect();
    job.plan(count * labels.len());
    job.for_each_with(
        count.saturating_mul(reducers.iter().map(|own| own.nanoseconds(&weights)).sum()),
        carve(columns, pieces(0..count, per_task))?.into_iter(),
        || {
            Ok((
                Panel::new(units.count() + 64, per_task)?,
                each(&reducers, |own| own.scratch(&weights, per_task))?,
            ))
        },
        |(dealt, scratch), (replicates, mut columns)| {
            dealer.draw_all(replicates.clone(), dealt);
            let mut columns = &mut columns[..];
            for ((&label, reducer), scratch) in labels.iter().zip(&reducers).zip(scratch) {
                let own =
                    columns.split_off_mut(..reducer.outputs()).expect("a column for each value");
                let membership = dealer.membership((dealt, replicates.start), label);
                reducer.task(job, &membership, replicates.clone(), scratch, own)?;
            }
            Ok(())
        },
    )?;
    Ok(out)
}

/// For each of `count` relabellings, the sum of each unit's `x` times its label's `y`.
pub fn products(
    job: &Job,
    (x, y): (&[f64], &[f64]),
    relabelling: &Relabelling,
    count: usize,
) -> Result<Vec<f64>> {
    let of_labels = relabelling.in_place_of_labels(y)?;
    require!(x.len() == of_labels.len(), "every unit needs a value");
    let (mut out, per_task) = (memory::zeros(count)?, 1 + (1 << 15) / x.len());
    job.plan(count);
    let tasks = out.chunks_mut(per_task).enumerate();
    job.for_each_with(
        count.saturating_mul(x.len()),
        tasks,
        || memory::zeros(x.len()),
        |dealt, (task, out)| {
            for (replicate, slot) in (task * per_task..).zip(&mut *out) {
                relabelling.deal(replicate, (&of_labels, |label| y[label as usize]), dealt);
                *slot = dot(dealt, x);
            }
            job.advance(out.len());
            Ok(())
        },
    )?;
    Ok(out)
}
