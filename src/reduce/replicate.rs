//! The loop at the heart of the bootstrap: any draw times any statistics.
//!
//! A task is a few dozen replicates. It draws their weights for one tile, multiplies them by that
//! tile's features while both are in the cache, and moves on to the next tile.

use super::features::Features;
use super::statistics::Statistics;
use crate::draw::{Draw, Units};
use crate::matrix::{Panel, add_cross_products, pieces, sum};
use crate::runtime::{Job, Result, memory};
use std::ops::Range;

/// The weights of one task should fit in a core's second-level cache.
const TASK_BYTES: usize = 1 << 19;

/// Everything about a call but the draw.
pub struct Reducer<'a> {
    pub statistics: &'a Statistics<'a>,
    pub features: &'a Features<'a>,
    pub units: &'a Units<'a>,
}

struct Scratch<W> {
    weights: Panel<W>,
    features: Panel,
    left: Vec<f64>,
    sums: Vec<f64>,
    /// One block's weights for all the units, and one replicate's for all the rows.
    whole: Option<(Panel<W>, Vec<W>)>,
}

impl Reducer<'_> {
    /// The length of one replicate's values.
    pub fn outputs(&self) -> usize {
        self.statistics.outputs()
    }

    /// Fills `out` with the values of one replicate after another.
    pub fn replicate<D: Draw>(&self, job: &Job, draw: &D, out: &mut [f64]) -> Result<()> {
        let (outputs, width) = (self.outputs(), self.features.width());
        let count = out.len() / outputs;
        let longest = draw.tiles().iter().map(|tile| tile.units.len()).max().unwrap_or(0);
        let per_task =
            (TASK_BYTES / (longest * size_of::<D::Weight>())).min(count.div_ceil(8)).clamp(1, 128);
        let per_task = per_task.next_multiple_of(draw.block());
        let scratch = || {
            Ok(Scratch {
                weights: Panel::new(longest + 64, per_task)?,
                features: self.features.panel(width)?,
                left: memory::zeros(per_task)?,
                sums: memory::zero_grid(per_task, width)?,
                whole: None,
            })
        };
        let nanoseconds = count.saturating_mul(20 + self.units.count() * (4 + width) / 50);
        let tasks = pieces(0..count, per_task).zip(out.chunks_mut(per_task * outputs));
        job.for_each_with(nanoseconds, tasks, scratch, |scratch, (replicates, out)| {
            if width > 0 {
                self.by_sums(job, draw, replicates.clone(), scratch, out)?;
            }
            self.by_rows(job, draw, replicates.clone(), scratch, out)?;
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
        let Scratch { weights, features, left, sums, .. } = scratch;
        let sums = &mut sums[..replicates.len() * features.columns()];
        sums.fill(0.0);
        for (index, tile) in draw.tiles().iter().enumerate() {
            if index % 8 == 7 {
                job.check()?;
            }
            draw.draw_tile(index, replicates.clone(), left, (weights, 0));
            for units in pieces(tile.units.clone(), self.features.panel_rows()) {
                self.features.fill(units.clone(), features);
                add_cross_products(weights, units.start - tile.units.start, features, sums);
            }
        }
        let total = self.units.size(0..self.units.count());
        for (sums, values) in sums.chunks(features.columns()).zip(out.chunks_mut(self.outputs())) {
            self.features.finish(total, sums, values);
        }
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
