//! The statistics without each unit in turn.
//!
//! The sums without a unit are the sums before it plus the sums after it. Subtracting it from the
//! total would be as quick, but leaves nothing but rounding error when the unit is a huge outlier.

use super::bootstrap::with_reducer;
use super::exact::ExactEvaluator;
use super::replicate::Reducer;
use super::statistics::{Quantile, Statistic};
use crate::draw::folds::{EXACT_JACKKNIFE, deletion_groups};
use crate::draw::{Observed, Seed, Units};
use crate::matrix::{Panel, carve, pieces};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory};
use fearless_simd::{f64x8, prelude::*};

pub struct Jackknife {
    /// The first value of every deletion, then the second, and so on.
    pub values: Vec<f64>,
    /// How many units each deletion stands for, if not one.
    pub frequencies: Option<Vec<f64>>,
    /// The bounds of the strata among the deletions.
    pub bounds: Vec<usize>,
}

impl Jackknife {
    /// The number of deletions.
    pub fn count(&self) -> usize {
        self.bounds[self.bounds.len() - 1]
    }
}

/// Replaces each row by the sum of all the other rows, plus `outside` of its column. The panel's
/// padding must be zeros, and `after` is scratch for one padded column.
pub(super) fn sums_of_others(panel: &mut Panel, outside: impl Fn(usize) -> f64, after: &mut [f64]) {
    let (len, after) = (panel.rows().div_ceil(8), after.as_chunks_mut::<8>().0);
    // Each lane of a vector runs down every eighth row.
    vectorized!(simd => for column in 0..panel.columns() {
        let rows = &mut panel.whole_mut(column).as_chunks_mut::<8>().0[..len];
        let mut running = f64x8::splat(simd, 0.0);
        for (after, row) in after[..len].iter_mut().zip(&*rows).rev() {
            running.store_array(after);
            running += f64x8::load_array_ref(simd, row);
        }
        let (lanes, mut before) = (running.to_array(), f64x8::splat(simd, outside(column)));
        let numbers = f64x8::from_fn(simd, |lane| lane as f64);
        for (lane, total) in lanes.into_iter().enumerate() {
            before = numbers.simd_eq(lane as f64).select(before, before + total);
        }
        for (slot, after) in rows.iter_mut().zip(&*after) {
            let row = f64x8::load_array_ref(simd, slot);
            (before + f64x8::load_array_ref(simd, after)).store_array(slot);
            before += row;
        }
    });
}

impl Reducer<'_> {
    /// Deletes each unit in turn.
    pub fn jackknife(&self, job: &Job) -> Result<Jackknife> {
        let (units, frequencies) = (self.units, self.units.frequencies());
        let mut values = memory::zero_grid(units.count(), self.statistics.outputs())?;
        match frequencies {
            Some(_) => with_reducer(job, (self.statistics, &[]), (units, true), |reducer| {
                let mut out = Vec::from_iter(values.chunks_mut(units.count()));
                reducer.replicate(job, &Observed::without_one_of_each_cell(units)?, &mut out)
            })?,
            None => self.delete_each(job, &mut values)?,
        }
        let frequencies = frequencies.map(<[f64]>::to_vec);
        Ok(Jackknife { values, frequencies, bounds: units.bounds().to_vec() })
    }

    /// Deletes about this many random sets of units, unless the units are few.
    pub fn jackknife_by_sets(&self, job: &Job, sets: usize, seed: Seed) -> Result<Jackknife> {
        if self.units.frequencies().is_some() || self.units.count() <= EXACT_JACKKNIFE {
            return self.jackknife(job);
        }
        let (of_units, bounds) = deletion_groups(self.units, sets, seed.child(u64::MAX - 1))?;
        let mut of_rows = self.units.row_weights()?;
        let of_rows = self.units.spread(&of_units, &mut of_rows);
        let sets = Units::new(self.units.rows(), Some(of_rows), bounds)?;
        with_reducer(job, (self.statistics, &[]), (&sets, false), |reducer| reducer.jackknife(job))
    }

    /// Whether no deletion takes a pass over the rows.
    pub fn is_quick(&self) -> bool {
        self.statistics.all.iter().all(|(statistic, _)| {
            matches!(statistic, Statistic::Sums(_)) || self.quantile(statistic).is_some()
        })
    }

    /// A quantile of rows, whose jackknife takes only a few values.
    fn quantile<'s>(&self, statistic: &'s Statistic) -> Option<&'s Quantile> {
        statistic
            .as_quantile()
            .filter(|quantile| self.units.clusters().is_none() && quantile.order.rows.len() > 1)
    }

    /// A row for each piece of `step` units, with the sums of all the other pieces.
    fn outside_each_piece(&self, job: &Job, step: usize) -> Result<Panel> {
        if self.units.count() <= step {
            return Panel::new(1, self.features.width());
        }
        let mut totals = self.features.sums_by_piece(job, step)?;
        let mut after = memory::zeros(totals.padded_rows())?;
        sums_of_others(&mut totals, |_| 0.0, &mut after);
        Ok(totals)
    }

    fn delete_each(&self, job: &Job, out: &mut [f64]) -> Result<()> {
        let (units, outputs, width) =
            (self.units.count(), self.statistics.outputs(), self.features.width());
        let (step, per_task, nanoseconds) = match self.is_quick() {
            true => (self.features.panel_rows(), 16, units * (2 + width) / 2),
            false => (8, 1, units.saturating_mul(self.statistics.nanoseconds(self.units.rows()))),
        };
        let (outside, deletions) =
            (self.outside_each_piece(job, step)?, Observed::without_each(self.units)?);
        let scratch = || {
            let exact = ExactEvaluator::new(self.statistics, self.units, |statistic| {
                self.quantile(statistic).is_none()
            });
            Ok((Panel::new(step, width)?, Panel::new(step, outputs)?, memory::zeros(step)?, exact))
        };
        let tasks = carve(out.chunks_mut(units).collect(), pieces(0..units, per_task * step))?;
        job.for_each_with(
            nanoseconds,
            tasks.into_iter(),
            scratch,
            |(sums, values, after, exact), (task, mut out)| {
                let mut pacer = job.pacer();
                for piece in pieces(task.clone(), step) {
                    pacer.step(piece.len() * width)?;
                    self.features.fill(piece.clone(), sums);
                    sums_of_others(
                        sums,
                        |column| outside.column(column)[piece.start / step],
                        after,
                    );
                    values.set_rows(piece.len());
                    self.features.finish(units as f64 - 1.0, sums, values);
                    exact.complete(job, &deletions, piece.clone(), values)?;
                    values.copy_to(&mut out, piece.start - task.start);
                }
                Ok(())
            },
        )?;
        let mut pacer = job.pacer();
        for (statistic, outputs) in &self.statistics.all {
            pacer.step(units)?;
            if let Some(quantile) = self.quantile(statistic) {
                quantile.write_jackknife(&mut out[outputs.start * units..][..units]);
            }
        }
        Ok(())
    }
}
