//! Bootstrapping quantiles without drawing a resample, or sorting more than a sliver of the data.
//!
//! A resample is the sorted data at `n` uniform positions. A quantile needs only one or two of the
//! order statistics of those positions, and the gaps between order statistics are gamma draws.

use super::bootstrap::Outcome;
use super::jackknife::Jackknife;
use super::order::sorted_between;
use super::statistics::{Level, Primitive};
use crate::draw::Seed;
use crate::matrix::{carve, pieces};
use crate::runtime::{Job, Result, memory};
use rand_distr::{Distribution, Gamma};

const PER_STREAM: usize = 256;

/// Quantiles of all the rows of one column.
pub struct Quantiles<'a> {
    values: &'a [f64],
    levels: Vec<Level>,
}

fn ascending(ranks: impl Iterator<Item = usize>) -> Vec<usize> {
    std::collections::BTreeSet::from_iter(ranks).into_iter().collect()
}

impl<'a> Quantiles<'a> {
    /// `None` unless all the statistics are such.
    pub fn of(primitives: &[Primitive<'a>]) -> Option<Self> {
        let values = *primitives.first()?.columns.first()?;
        let is_such = |primitive: &Primitive| {
            primitive.is_quantile()
                && matches!(primitive.columns[..], [column] if std::ptr::eq(column, values))
                && primitive.mask.is_none_or(|mask| !mask.contains(&0))
        };
        let levels = primitives.iter().map(Level::of).collect();
        (values.len() > 1 && primitives.iter().all(is_such)).then_some(Self { values, levels })
    }

    /// For each quantile in turn, the ranks in the data of each resample's two order statistics.
    fn draw(&self, job: &Job, count: usize, seed: Seed) -> Result<Vec<[u32; 2]>> {
        let n = self.values.len();
        let ranks = ascending(self.levels.iter().flat_map(|level| level.neighbours(n).0));
        let edges =
            Vec::from_iter([0].into_iter().chain(ranks.iter().map(|rank| rank + 1)).chain([n + 1]));
        let gap = |pair: &[usize]| {
            Gamma::new((pair[1] - pair[0]) as f64, 1.0).expect("ranks are distinct")
        };
        let gaps = Vec::from_iter(edges.windows(2).map(gap));
        let place = |rank| ranks.partition_point(|&other| other < rank);
        let places =
            Vec::from_iter(self.levels.iter().map(|level| level.neighbours(n).0.map(place)));
        let mut out = memory::zero_grid(self.levels.len(), count)?;
        let tasks = carve(out.chunks_mut(count.max(1)).collect(), pieces(0..count, PER_STREAM))?;
        job.for_each(
            count * gaps.len() * 8,
            tasks.into_iter().enumerate(),
            |(stream, (replicates, mut columns))| {
                let mut scalar = seed.child(stream as u64).scalar();
                let (mut positions, mut totals) = (Vec::new(), [0.0; PER_STREAM]);
                for gap in &gaps {
                    totals.iter_mut().for_each(|total| *total += gap.sample(&mut scalar));
                    positions.push(totals);
                }
                totals.iter_mut().for_each(|total| *total = n as f64 / *total);
                for (column, places) in columns.iter_mut().zip(&places) {
                    for (index, (slot, scale)) in column.iter_mut().zip(totals).enumerate() {
                        *slot = places.map(|place| {
                            ((positions[place][index] * scale) as u32).min(n as u32 - 1)
                        });
                    }
                }
                job.advance(replicates.len());
                Ok(())
            },
        )?;
        Ok(out)
    }

    /// Its jackknife has one deletion for each run of ranks that give the same quantiles.
    pub fn bootstrap(&self, job: &Job, seed: Seed, out: &mut [&mut [f64]]) -> Result<Outcome> {
        let count = out[0].len();
        let (n, drawn) = (self.values.len(), self.draw(job, count, seed)?);
        let breaks = ascending(self.levels.iter().flat_map(|level| level.turning_ranks(n)));
        let (mut estimate, mut deleted) = (Vec::new(), Vec::new());
        let mut pacer = job.pacer();
        for (index, level) in self.levels.iter().enumerate() {
            pacer.step(count + n)?;
            let (drawn, (observed, fraction)) =
                (&drawn[index * count..][..count], level.neighbours(n));
            let nearby =
                [observed[0].saturating_sub(1) as u32, (observed[1] + 1).min(n - 1) as u32];
            let [first, last] = drawn
                .iter()
                .fold(nearby, |[first, last], ranks| [first.min(ranks[0]), last.max(ranks[1])]);
            let sorted = sorted_between(job, self.values, first as usize..last as usize + 1)?;
            let without = |deleted| level.without(deleted, n, |rank| sorted[rank - first as usize]);
            estimate.push(without(usize::MAX));
            deleted.extend(breaks[..breaks.len() - 1].iter().copied().map(without));
            for (slot, ranks) in out[index].iter_mut().zip(drawn) {
                let [below, above] = ranks.map(|rank| sorted[(rank - first) as usize]);
                *slot = below + fraction * (above - below);
            }
        }
        let frequencies = Some(breaks.windows(2).map(|pair| (pair[1] - pair[0]) as f64).collect());
        let jackknife =
            Some(Jackknife { values: deleted, frequencies, bounds: vec![0, breaks.len() - 1] });
        Ok(Outcome { estimate, jackknife })
    }
}
