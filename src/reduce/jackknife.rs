//! The statistics without each unit in turn.
//!
//! The sums without a unit are the sums before it plus the sums after it. Subtracting it from the
//! total would be as quick, but leaves nothing but rounding error when the unit is a huge outlier.

use super::replicate::Reducer;
use crate::matrix::{pieces, sum};
use crate::runtime::{Job, Result, memory};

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
    /// The values without each unit, one unit after another.
    pub fn jackknife(&self, job: &Job) -> Result<Vec<f64>> {
        let (units, outputs) = (self.units.count(), self.statistics.outputs());
        let mut out = memory::zero_grid(units, outputs)?;
        if self.features.width() > 0 {
            self.jackknife_sums(job, &mut out)?;
        }
        let unsettled = out
            .chunks_mut(outputs)
            .enumerate()
            .filter(|(_, values)| !self.statistics.are_settled(values));
        let scratch = || Ok((memory::collect((0..units).map(|_| 1u8))?, self.units.row_weights()?));
        let nanoseconds =
            if self.statistics.are_all_summed() { 0 } else { units * self.units.rows() };
        job.for_each_with(
            nanoseconds,
            unsettled,
            scratch,
            |(of_units, of_rows), (unit, values)| {
                of_units[unit] -= 1;
                let outcome =
                    self.statistics.settle(job, self.units.spread(of_units, of_rows), values);
                of_units[unit] += 1;
                outcome
            },
        )?;
        Ok(out)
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
                sums.chunks(width)
                    .zip(out.chunks_mut(outputs))
                    .for_each(|(sums, values)| self.features.finish(total, sums, values));
                Ok(())
            },
        )
    }
}
