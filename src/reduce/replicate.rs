//! The loop at the heart of the bootstrap: any draw times any statistics.
//!
//! A task is a few dozen replicates. It draws their weights for one tile, multiplies them by that
//! tile's features while both are in the cache, and moves on to the next tile.

use super::features::Features;
use super::statistics::Statistics;
use super::studentize::{Studentizer, Workspace};
use crate::draw::{Draw, Observed, Units};
use crate::matrix::{Panel, add_cross_products, carve, pieces, sum};
use crate::runtime::{Job, Result, memory};
use std::ops::Range;

/// The weights of one task should fit in a core's second-level cache.
const TASK_BYTES: usize = 1 << 19;

/// Everything about a call but the draw.
pub struct Reducer<'a> {
    pub statistics: &'a Statistics<'a>,
    pub features: &'a Features<'a>,
    pub studentizer: &'a Studentizer<'a>,
    pub units: &'a Units<'a>,
    /// Whether a replicate's row holds its sums, to be added to others and finished later.
    pub stops_at_sums: bool,
}

struct Scratch<W> {
    weights: Panel<W>,
    features: Panel,
    left: Vec<f64>,
    /// The sums of the present stratum, and of those before it.
    sums: [Vec<f64>; 2],
    workspace: Workspace,
    /// One block's weights for all the units, and one replicate's for all the rows.
    whole: Option<(Panel<W>, Vec<W>)>,
}

impl Reducer<'_> {
    /// The length of one replicate's row: the statistics, then their covariances.
    pub fn outputs(&self) -> usize {
        if self.stops_at_sums {
            self.features.width()
        } else {
            self.statistics.outputs() + self.studentizer.outputs()
        }
    }

    /// The row of the data themselves.
    pub fn estimate(&self, job: &Job) -> Result<Vec<f64>> {
        let mut out = memory::zeros(self.outputs())?;
        self.replicate(job, &Observed::new(self.units)?, &mut out).map(|()| out)
    }

    /// Fills `out` with the first value of every replicate, then the second, and so on.
    pub fn replicate<D: Draw>(&self, job: &Job, draw: &D, out: &mut [f64]) -> Result<()> {
        let (outputs, width) = (self.outputs(), self.studentizer.width());
        let count = out.len() / outputs;
        let longest = draw.tiles().iter().map(|tile| tile.units.len()).max().unwrap_or(0);
        let per_task =
            (TASK_BYTES / (longest * size_of::<D::Weight>())).min(count.div_ceil(8)).clamp(1, 256);
        let per_task = per_task.next_multiple_of(draw.block());
        let scratch = || {
            Ok(Scratch {
                weights: Panel::new(longest + 64, per_task)?,
                features: self.features.panel(width)?,
                left: memory::zeros(per_task)?,
                sums: [memory::zero_grid(per_task, width)?, memory::zero_grid(per_task, width)?],
                workspace: Workspace::default(),
                whole: None,
            })
        };
        let by_rows = if self.statistics.are_all_summed() { 0 } else { 100 + self.units.rows() };
        let per_replicate = 20 * draw.tiles().len()
            + 3 * width
            + by_rows
            + (self.units.count() as f64 * (draw.cost() + 0.02 * width as f64)) as usize;
        let nanoseconds = count.saturating_mul(per_replicate);
        let scratch = || Ok((scratch()?, memory::zero_grid(per_task, outputs)?));
        let tasks =
            carve(out.chunks_mut(count.max(1)).collect(), pieces(0..count, per_task))?.into_iter();
        job.for_each_with(nanoseconds, tasks, scratch, |(scratch, rows), (replicates, columns)| {
            let out = &mut rows[..replicates.len() * outputs];
            if width > 0 {
                self.by_sums(job, draw, replicates.clone(), scratch, out)?;
            }
            if !self.stops_at_sums {
                self.by_rows(job, draw, replicates.clone(), scratch, out)?;
            }
            for (output, column) in columns.into_iter().enumerate() {
                column
                    .iter_mut()
                    .zip(out.chunks_exact(outputs))
                    .for_each(|(slot, row)| *slot = row[output]);
            }
            job.advance(replicates.len());
            Ok(())
        })
    }

    fn by_sums<D: Draw>(
        &self,
        job: &Job,
        draw: &D,
        replicates: Range<usize>,
        scratch: &mut Scratch<D::Weight>,
        out: &mut [f64],
    ) -> Result<()> {
        let Scratch { weights, features, left, sums: [of_stratum, totals], workspace, .. } =
            scratch;
        let width = features.columns();
        let is_studentized = width > self.features.width();
        let (of_stratum, totals) =
            (&mut of_stratum[..replicates.len() * width], &mut totals[..replicates.len() * width]);
        totals.fill(0.0);
        for (index, tile) in draw.tiles().iter().enumerate() {
            if index % 8 == 7 {
                job.check()?;
            }
            draw.draw_tile(index, replicates.clone(), left, (weights, 0));
            // Only covariances need each stratum's own sums.
            let apart = if is_studentized && !tile.run.is_empty() {
                &tile.run[..]
            } else {
                &[tile.units.start, tile.units.end]
            };
            for part in apart.windows(2) {
                for (piece, units) in
                    pieces(part[0]..part[1], self.features.panel_rows()).enumerate()
                {
                    if piece % 64 == 63 {
                        job.check()?;
                    }
                    self.features.fill(units.clone(), features);
                    self.studentizer.add_products(features);
                    let sums = if is_studentized { &mut *of_stratum } else { &mut *totals };
                    add_cross_products(weights, units.start - tile.units.start, features, sums);
                }
                if is_studentized && tile.units.end == tile.stratum.end {
                    let size = if tile.run.is_empty() {
                        tile.size
                    } else {
                        self.units.size(part[0]..part[1])
                    };
                    self.studentizer.close_stratum((size, tile.knifed), of_stratum);
                    totals
                        .iter_mut()
                        .zip(&mut *of_stratum)
                        .for_each(|(total, own)| *total += std::mem::take(own));
                }
            }
        }
        if self.stops_at_sums {
            out.copy_from_slice(totals);
            return Ok(());
        }
        let total = self.units.size(0..self.units.count());
        self.features.finish(total, (totals, width), (out, self.outputs()));
        self.studentizer.finish(
            total,
            totals,
            workspace,
            (out, self.outputs(), self.statistics.outputs()),
        );
        Ok(())
    }

    /// Draws whole resamples, the same ones, for the values that sums could not give.
    fn by_rows<D: Draw>(
        &self,
        job: &Job,
        draw: &D,
        replicates: Range<usize>,
        scratch: &mut Scratch<D::Weight>,
        out: &mut [f64],
    ) -> Result<()> {
        let (outputs, units) = (self.outputs(), self.units.count());
        if self.statistics.are_all_summed() && sum(out, |value| value * 0.0) == 0.0 {
            return Ok(());
        }
        for (block, out) in
            pieces(replicates, draw.block()).zip(out.chunks_mut(draw.block() * outputs))
        {
            if out.chunks(outputs).all(|values| self.statistics.are_settled(values)) {
                continue;
            }
            let (of_units, of_rows) = match &mut scratch.whole {
                Some(whole) => whole,
                empty => {
                    empty.insert((Panel::new(units + 64, draw.block())?, self.units.row_weights()?))
                }
            };
            draw.draw_all(block, of_units);
            for (column, values) in out.chunks_mut(outputs).enumerate() {
                job.check()?;
                self.statistics.settle(
                    job,
                    self.units.spread(&of_units.whole(column)[..units], of_rows),
                    values,
                )?;
            }
        }
        Ok(())
    }
}
