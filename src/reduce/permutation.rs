//! The null distribution of a permutation test: each sample's statistics as the labels move.

use super::bootstrap::with_reducer;
use super::statistics::{Spec, Statistics};
use crate::draw::Units;
use crate::draw::relabel::{Membership, Relabelling};
use crate::matrix::dot;
use crate::runtime::{Job, Result, memory, require};

/// `samples` has the statistics of each sample, over the rows of all. Returns for each sample
/// each of its values in turn, for all of `count` relabellings.
pub fn null_distribution(
    job: &Job,
    samples: &[Vec<Spec>],
    units: &Units,
    relabelling: &Relabelling,
    count: usize,
) -> Result<Vec<Vec<f64>>> {
    job.plan(count * samples.len());
    let of_sample = |(label, specs): (usize, &Vec<Spec>)| {
        if specs.is_empty() {
            return Ok(Vec::new());
        }
        let statistics = Statistics::new(job, specs, units.rows())?;
        with_reducer(job, (&statistics, &[]), (units, true), |reducer| {
            let mut out = memory::zero_grid(count, reducer.outputs())?;
            reducer.replicate(job, &Membership::new(relabelling, label)?, &mut out).map(|()| out)
        })
    };
    samples.iter().enumerate().map(of_sample).collect()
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
