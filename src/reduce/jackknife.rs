//! The statistics without each unit in turn.
//!
//! The sums without a unit are the sums before it plus the sums after it. Subtracting it from the
//! total would be as quick, but leaves nothing but rounding error when the unit is a huge outlier.

use super::bootstrap::with_reducer;
use super::replicate::Reducer;
use super::statistics::{Quantile, Statistic};
use crate::draw::folds::{EXACT_JACKKNIFE, deletion_groups};
use crate::draw::{Seed, Units};
use crate::matrix::{pieces, sum};
use crate::runtime::{Job, Result, memory};

pub struct Jackknife {
    /// A row of `outputs` values for each deletion.
    pub values: Vec<f64>,
    pub outputs: usize,
    /// How many units each deletion stands for, if not one.
    pub frequencies: Option<Vec<f64>>,
    /// The bounds of the strata among the deletions.
    pub bounds: Vec<usize>,
}

/// Replaces each row of `width` numbers by `outside` plus the sum of all the other rows.
pub(super) fn sums_of_others(rows: &mut [f64], width: usize, outside: &[f64], after: &mut [f64]) {
    for (feature, &outside) in outside.iter().enumerate() {
        let count = rows.len() / width;
        let mut running = outside;
        for index in (0..count).rev() {
            after[index] = running;
            running += rows[index * width + feature];
        }
        let mut before = 0.0;
        for (slot, after) in rows[feature..].iter_mut().step_by(width).zip(&*after) {
            (*slot, before) = (before + after, before + *slot);
        }
    }
}

impl Reducer<'_> {
    /// Deletes each unit in turn.
    pub fn jackknife(&self, job: &Job) -> Result<Jackknife> {
        let (units, outputs) = (self.units.count(), self.statistics.outputs());
        let mut values = memory::zero_grid(units, outputs)?;
        if let Some(frequencies) = self.units.frequencies() {
            let mut weights = frequencies.to_vec();
            for (unit, values) in values.chunks_mut(outputs).enumerate() {
                job.check()?;
                weights[unit] -= 1.0;
                for (statistic, outputs) in &self.statistics.all {
                    statistic.evaluate(job, &weights, &mut values[outputs.clone()])?;
                }
                weights[unit] += 1.0;
            }
        } else {
            if self.features.width() > 0 {
                self.jackknife_sums(job, &mut values)?;
            }
            self.jackknife_rest(job, &mut values)?;
        }
        Ok(Jackknife {
            values,
            outputs,
            frequencies: self.units.frequencies().map(<[f64]>::to_vec),
            bounds: self.units.bounds().to_vec(),
        })
    }

    /// Deletes groups of units where deleting each would take a pass over the rows for every one.
    pub fn jackknife_or_groups(&self, job: &Job, groups: usize, seed: Seed) -> Result<Jackknife> {
        let is_quick = self.statistics.all.iter().all(|(statistic, _)| {
            matches!(statistic, Statistic::Sums(_)) || self.quantile(statistic).is_some()
        });
        if is_quick || self.units.frequencies().is_some() || self.units.count() <= EXACT_JACKKNIFE {
            return self.jackknife(job);
        }
        let (of_units, bounds) = deletion_groups(self.units, groups, seed.child(u64::MAX - 1))?;
        let mut of_rows = self.units.row_weights()?;
        let groups = Units::new(
            self.units.rows(),
            Some(self.units.spread(&of_units, &mut of_rows)),
            bounds,
        )?;
        with_reducer(job, (self.statistics, &[]), (&groups, false), |reducer| {
            reducer.jackknife(job)
        })
    }

    /// A quantile of rows, whose jackknife takes only a few values.
    fn quantile<'s>(&self, statistic: &'s Statistic) -> Option<&'s Quantile> {
        statistic
            .as_quantile()
            .filter(|quantile| self.units.clusters().is_none() && quantile.order.rows.len() > 1)
    }

    /// The values that sums did not settle.
    fn jackknife_rest(&self, job: &Job, values: &mut [f64]) -> Result<()> {
        let (units, width) = (self.units.count(), self.statistics.outputs());
        for (statistic, outputs) in &self.statistics.all {
            if let Some(quantile) = self.quantile(statistic) {
                let whole = quantile.without(usize::MAX);
                values[outputs.start..].iter_mut().step_by(width).for_each(|slot| *slot = whole);
                for (rank, &row) in quantile.order.rows.iter().enumerate() {
                    values[row as usize * width + outputs.start] = quantile.without(rank);
                }
                continue;
            }
            let is_summed = matches!(statistic, Statistic::Sums(_));
            let own = values.chunks_mut(width).map(|values| &mut values[outputs.clone()]);
            let unsettled = own.enumerate().filter(|(_, values)| !statistic.is_settled(values));
            let scratch =
                || Ok((memory::collect((0..units).map(|_| 1u8))?, self.units.row_weights()?));
            job.for_each_with(
                if is_summed { 0 } else { units * self.units.rows() },
                unsettled,
                scratch,
                |(of_units, of_rows), (unit, values)| {
                    of_units[unit] = 0;
                    let outcome =
                        statistic.evaluate(job, self.units.spread(of_units, of_rows), values);
                    of_units[unit] = 1;
                    outcome
                },
            )?;
        }
        Ok(())
    }

    fn jackknife_sums(&self, job: &Job, out: &mut [f64]) -> Result<()> {
        let (units, outputs, width) =
            (self.units.count(), self.statistics.outputs(), self.features.width());
        let step = self.features.panel_rows();
        let panel = || self.features.panel(width);
        let mut totals: Vec<f64> = memory::zero_grid(units.div_ceil(step), width)?;
        job.for_each_with(
            units * width / 2,
            pieces(0..units, step).zip(totals.chunks_mut(width)),
            panel,
            |panel, (piece, totals)| {
                self.features.fill(piece, panel);
                totals
                    .iter_mut()
                    .zip(panel.columns_mut(0))
                    .for_each(|(total, feature)| *total = sum(feature, |value| value));
                Ok(())
            },
        )?;
        sums_of_others(
            &mut totals,
            width,
            &memory::zeros(width)?,
            &mut memory::zeros(units.div_ceil(step))?,
        );

        let total = self.units.size(0..units) - 1.0;
        let scratch = || {
            Ok((
                panel()?,
                memory::zero_grid(step.min(units), width)?,
                memory::zeros(step.min(units))?,
            ))
        };
        let tasks =
            pieces(0..units, step).zip(totals.chunks(width)).zip(out.chunks_mut(step * outputs));
        job.for_each_with(
            units * (5 + 2 * width),
            tasks,
            scratch,
            |(panel, sums, after), ((piece, outside), out)| {
                let sums: &mut [f64] = &mut sums[..piece.len() * width];
                self.features.fill(piece, panel);
                for (feature, values) in panel.columns_mut(0).enumerate() {
                    sums[feature..]
                        .iter_mut()
                        .step_by(width)
                        .zip(values)
                        .for_each(|(slot, value)| *slot = *value);
                }
                sums_of_others(sums, width, outside, after);
                self.features.finish(total, (sums, width), (out, outputs));
                Ok(())
            },
        )
    }
}
