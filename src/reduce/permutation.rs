//! The null distribution of a permutation test: each sample's statistics as the labels move.

use super::bootstrap::with_reducer;
use super::statistics::{Spec, Statistics};
use crate::draw::Units;
use crate::draw::relabel::{Membership, Relabelling};
use crate::runtime::{Job, Result, memory};

/// `samples` has the statistics of each sample, over the rows of all. Returns for each sample a row
/// of values for each of `count` relabellings.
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
