//! Bootstrapping quantiles without drawing a resample.
//!
//! A resample is the sorted data at `n` uniform positions. A quantile needs only one or two of the
//! order statistics of those positions, and the gaps between order statistics are gamma draws.

use super::statistics::{Quantile, Statistics};
use crate::draw::Seed;
use crate::matrix::{carve, pieces};
use crate::runtime::{Job, Result};
use rand_distr::{Distribution, Gamma};

const PER_STREAM: usize = 256;

/// The call's statistics, if they are all quantiles of the same values.
pub fn as_quantiles<'a>(statistics: &'a Statistics) -> Option<Vec<&'a Quantile>> {
    let quantiles: Vec<_> = statistics
        .all
        .iter()
        .map(|(statistic, _)| statistic.as_quantile())
        .collect::<Option<_>>()?;
    quantiles
        .iter()
        .all(|quantile| quantile.order.rows == quantiles[0].order.rows)
        .then_some(quantiles)
}

pub fn replicate(job: &Job, quantiles: &[&Quantile], seed: Seed, out: &mut [f64]) -> Result<()> {
    let n = quantiles[0].order.rows.len();
    let mut ranks: Vec<usize> =
        quantiles.iter().flat_map(|quantile| quantile.neighbours(n).0).collect();
    ranks.sort_unstable();
    ranks.dedup();
    let edges: Vec<usize> =
        [0].into_iter().chain(ranks.iter().map(|rank| rank + 1)).chain([n + 1]).collect();
    let gaps: Vec<_> = edges
        .windows(2)
        .map(|pair| Gamma::new((pair[1] - pair[0]) as f64, 1.0).expect("ranks are distinct"))
        .collect();
    let places: Vec<_> = quantiles
        .iter()
        .map(|quantile| quantile.neighbours(n))
        .map(|(own, fraction)| {
            (own.map(|rank| ranks.partition_point(|&other| other < rank)), fraction)
        })
        .collect();

    let (count, nanoseconds) = (out.len() / quantiles.len(), out.len() * 30);
    let tasks = carve(out.chunks_mut(count.max(1)).collect(), pieces(0..count, PER_STREAM))?;
    job.for_each(
        nanoseconds,
        tasks.into_iter().enumerate(),
        |(stream, (replicates, mut columns))| {
            let (mut scalar, mut positions) =
                (seed.child(stream as u64).scalar(), vec![0.0; gaps.len()]);
            for replicate in 0..replicates.len() {
                let mut total = 0.0;
                for (position, gap) in positions.iter_mut().zip(&gaps) {
                    total += gap.sample(&mut scalar);
                    *position = total;
                }
                for ((column, quantile), (own, fraction)) in
                    columns.iter_mut().zip(quantiles).zip(&places)
                {
                    let [below, above] = own.map(|place| {
                        quantile.order.values
                            [((positions[place] / total * n as f64) as usize).min(n - 1)]
                    });
                    column[replicate] = below + fraction * (above - below);
                }
            }
            job.advance(replicates.len());
            Ok(())
        },
    )
}
