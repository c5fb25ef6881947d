//! The stratified jackknife, in which the rest of a stratum takes the weight of its deleted unit
//! (Rao and Wu, 1985), so that every stratum keeps its size.

use super::exact::ExactEvaluator;
use super::jackknife::{Jackknife, sums_of_others};
use super::replicate::Reducer;
use crate::draw::{Draw, Tile};
use crate::matrix::{Panel, carve, sum};
use crate::runtime::{Job, Result, memory};
use std::ops::Range;

fn make_up(stratum: &Range<usize>) -> f64 {
    stratum.len() as f64 / (stratum.len() as f64 - 1.0)
}

/// Replicate `k` lacks unit `k`. There is a tile for each stratum.
struct Reweighted(Vec<Tile>);

impl Draw for Reweighted {
    type Weight = f64;

    fn tiles(&self) -> &[Tile] {
        &self.0
    }

    fn block(&self) -> usize {
        1
    }

    fn draw_tile(
        &self,
        index: usize,
        replicates: Range<usize>,
        _: &mut [f64],
        (out, first_row): (&mut Panel, usize),
    ) {
        let stratum = &self.0[index].units;
        for (column, deleted) in replicates.enumerate() {
            let weights = &mut out.whole_mut(column)[first_row..][..stratum.len()];
            if stratum.contains(&deleted) {
                weights.fill(make_up(stratum));
                weights[deleted - stratum.start] = 0.0;
            } else {
                weights.fill(1.0);
            }
        }
    }
}

impl Reducer<'_> {
    fn features_of(&self, stratum: Range<usize>) -> Result<Panel> {
        let mut features = Panel::new(stratum.len(), self.features.width())?;
        self.features.fill(stratum, &mut features);
        Ok(features)
    }

    /// A row for each stratum, with the sums of all the other strata.
    fn outside_each_stratum(&self, job: &Job) -> Result<Panel> {
        let mut totals = Panel::new(self.units.strata().len(), self.features.width())?;
        for (index, stratum) in self.units.strata().enumerate() {
            job.check()?;
            let mut features = self.features_of(stratum)?;
            for (totals, feature) in totals.columns_mut(0).zip(features.columns_mut(0)) {
                totals[index] = sum(feature, |value| value);
            }
        }
        let mut scratch = memory::zeros(totals.padded_rows())?;
        sums_of_others(&mut totals, |_| 0.0, &mut scratch);
        Ok(totals)
    }

    pub fn reweighted_jackknife(&self, job: &Job) -> Result<Jackknife> {
        let (units, outputs) = (self.units, self.statistics.outputs());
        let outside = self.outside_each_stratum(job)?;
        let draw = Reweighted(Tile::cut(units, usize::MAX)?);
        let mut out = memory::zero_grid(outputs, units.count())?;
        job.for_each_with(
            units.count().saturating_mul(10 + self.statistics.nanoseconds(units.rows())),
            carve(out.chunks_mut(units.count()).collect(), units.strata())?.into_iter().enumerate(),
            || Ok(ExactEvaluator::new(self.statistics, units, |_| true)),
            |exact, (index, (stratum, mut out))| {
                let mut sums = self.features_of(stratum.clone())?;
                let mut scratch = memory::zeros(sums.padded_rows())?;
                sums_of_others(&mut sums, |_| 0.0, &mut scratch);
                for (feature, sums) in sums.columns_mut(0).enumerate() {
                    let of_other_strata = outside.column(feature)[index];
                    sums.iter_mut()
                        .for_each(|sum| *sum = *sum * make_up(&stratum) + of_other_strata);
                }
                let mut values = Panel::new(stratum.len(), outputs)?;
                self.features.finish(units.count() as f64, &sums, &mut values);
                exact.complete(job, &draw, stratum, &mut values)?;
                values.copy_to(&mut out, 0);
                Ok(())
            },
        )?;
        Ok(Jackknife {
            values: out,
            frequencies: None,
            bounds: memory::collect(units.bounds().iter().copied())?,
        })
    }
}
