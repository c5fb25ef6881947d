//! Bootstrapping quantiles without drawing a resample.
//!
//! A resample is the sorted data at `n` uniform positions. A quantile needs only one or two of the
//! order statistics of those positions, and the gaps between order statistics are gamma draws.

use super::statistics::{Quantile, Statistics};
use crate::draw::Seed;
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

    job.for_each(
        out.len() * 30,
        out.chunks_mut(PER_STREAM * quantiles.len()).enumerate(),
        |(stream, out)| {
            let (mut scalar, mut positions) =
                (seed.child(stream as u64).scalar(), vec![0.0; gaps.len()]);
            for values in out.chunks_mut(quantiles.len()) {
                let mut total = 0.0;
                for (position, gap) in positions.iter_mut().zip(&gaps) {
                    total += gap.sample(&mut scalar);
                    *position = total;
                }
                for ((slot, quantile), (own, fraction)) in
                    values.iter_mut().zip(quantiles).zip(&places)
                {
                    let [below, above] = own.map(|place| {
                        quantile.order.values
                            [((positions[place] / total * n as f64) as usize).min(n - 1)]
                    });
                    *slot = below + fraction * (above - below);
                }
            }
            job.advance(out.len() / quantiles.len());
            Ok(())
        },
    )
}
