//! The loop at the heart of the bootstrap: any draw times any statistics.
//!
//! A task is a few dozen replicates. It draws their weights for one tile, multiplies them by that
//! tile's features while both are in the cache, and moves on to the next tile.

use super::features::Features;
use super::settle::Settler;
use super::statistics::Statistics;
use super::studentize::{Studentizer, Workspace};
use crate::draw::{ABREAST, Draw, Observed, Units};
use crate::matrix::{
    Eight, Panel, Weight, add_sums, add_sums_of_eights, carve, pieces, write_eights,
};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory};
use std::ops::Range;

/// The weights of one task should fit in a core's second-level cache.
const TASK_BYTES: usize = 1 << 19;
/// With fewer units than this for each sum, adding across a vector costs more than transposing.
const SHORT: usize = 160;

/// Everything about a call but the draw.
pub struct Reducer<'a> {
    pub statistics: &'a Statistics<'a>,
    pub features: &'a Features<'a>,
    pub studentizer: &'a Studentizer<'a>,
    pub units: &'a Units<'a>,
    /// Whether a replicate's values are its sums, to be added to others and finished later.
    pub stops_at_sums: bool,
}

/// What one thread needs for its tasks.
pub struct Scratch<'a, W> {
    weights: Panel<W>,
    eights: Option<Panel<Eight>>,
    features: Panel,
    left: Vec<f64>,
    /// The sums of the present stratum, and of those before it.
    sums: [Panel; 2],
    workspace: Workspace,
    values: Panel,
    settler: Settler<'a, W>,
}

fn longest_tile(draw: &impl Draw) -> usize {
    draw.tiles().iter().map(|tile| tile.units.len()).max().unwrap_or(0)
}

/// How many of `count` replicates make a task. That changes no result.
fn per_task<D: Draw>(job: &Job, draw: &D, count: usize, statistics: &Statistics) -> usize {
    let in_cache = (TASK_BYTES / (longest_tile(draw) * size_of::<D::Weight>())).clamp(1, 256);
    let has_runs = draw.tiles().iter().any(|tile| !tile.run.is_empty());
    let threads = if count > 1 { job.threads() } else { 1 };
    let wanted = in_cache.min(count.div_ceil(if statistics.are_all_summed() {
        threads
    } else {
        4 * threads
    }));
    let abreast = if has_runs && wanted >= ABREAST { ABREAST } else { 1 };
    let together = if statistics.any_walks() && size_of::<D::Weight>() == 1 { 8 } else { 1 };
    wanted.max(1).next_multiple_of(draw.block().max(abreast).max(together))
}

impl<'a> Reducer<'a> {
    /// The number of a replicate's values: the statistics, then their covariances.
    pub fn outputs(&self) -> usize {
        if self.stops_at_sums {
            self.features.width()
        } else {
            self.statistics.outputs() + self.studentizer.outputs()
        }
    }

    /// The values of the data themselves.
    pub fn estimate(&self, job: &Job) -> Result<Vec<f64>> {
        let mut out = memory::zeros(self.outputs())?;
        self.replicate(job, &Observed::whole(self.units)?, &mut out).map(|()| out)
    }

    /// A rough guess at the time of one replicate.
    pub fn nanoseconds(&self, draw: &impl Draw) -> usize {
        let (width, units) = (self.studentizer.width(), self.units.count() as f64);
        let by_rows = self.statistics.nanoseconds(self.units.rows());
        6 * draw.tiles().len()
            + width
            + by_rows
            + (units * (draw.cost() + 0.02 * width as f64)) as usize
    }

    /// Fills `out` with the first value of every replicate, then the second, and so on.
    pub fn replicate<D: Draw>(&self, job: &Job, draw: &D, out: &mut [f64]) -> Result<()> {
        let count = out.len() / self.outputs();
        let per_task = per_task(job, draw, count, self.statistics);
        let tasks = carve(out.chunks_mut(count.max(1)).collect(), pieces(0..count, per_task))?;
        job.for_each_with(
            count.saturating_mul(self.nanoseconds(draw)),
            tasks.into_iter(),
            || self.scratch(draw, per_task),
            |scratch, (replicates, mut out)| self.task(job, draw, replicates, scratch, &mut out),
        )
    }

    pub fn scratch<D: Draw>(&self, draw: &D, replicates: usize) -> Result<Scratch<'a, D::Weight>> {
        let (width, longest) = (self.studentizer.width(), longest_tile(draw));
        let weights = Panel::new(longest + 64, if width > 0 { replicates } else { 0 })?;
        let is_short = longest <= SHORT * width.min(12)
            || draw.tiles().iter().all(|tile| !tile.run.is_empty());
        let has_eights = is_short && width > 0 && D::Weight::as_counts(&weights).is_some();
        let rows = if has_eights { replicates.next_multiple_of(64) } else { replicates };
        let is_studentized = width > self.features.width();
        Ok(Scratch {
            weights,
            eights: has_eights
                .then(|| Panel::new(longest + 64, replicates.div_ceil(8)))
                .transpose()?,
            features: self.features.panel(width)?,
            left: memory::zeros(replicates)?,
            sums: [
                Panel::new(rows, if is_studentized { width } else { 0 })?,
                Panel::new(rows, width)?,
            ],
            workspace: self.studentizer.workspace(replicates)?,
            values: Panel::new(replicates, self.outputs())?,
            settler: Settler::new(self.statistics, self.units, |_| true),
        })
    }

    /// Writes each value of these replicates to its slice of `out`.
    pub fn task<D: Draw>(
        &self,
        job: &Job,
        draw: &D,
        replicates: Range<usize>,
        scratch: &mut Scratch<D::Weight>,
        out: &mut [&mut [f64]],
    ) -> Result<()> {
        self.add_up(job, draw, replicates.clone(), scratch)?;
        let Scratch { sums: [_, totals], workspace, values, settler, .. } = scratch;
        if self.stops_at_sums {
            totals.copy_to(out, 0);
        } else {
            let total = self.units.size(0..self.units.count());
            values.set_rows(replicates.len());
            self.features.finish(total, totals, values);
            self.studentizer.finish(total, totals, workspace, (values, self.statistics.outputs()));
            settler.settle(job, draw, replicates.clone(), values)?;
            values.copy_to(out, 0);
        }
        job.advance(replicates.len());
        Ok(())
    }

    fn add_up<D: Draw>(
        &self,
        job: &Job,
        draw: &D,
        replicates: Range<usize>,
        scratch: &mut Scratch<D::Weight>,
    ) -> Result<()> {
        let Scratch { weights, eights, features, left, sums: [of_stratum, totals], .. } = scratch;
        if features.columns() == 0 {
            return Ok(());
        }
        // Only covariances need each stratum's own sums.
        let is_studentized = of_stratum.columns() > 0;
        of_stratum.clear(replicates.len());
        totals.clear(replicates.len());
        for (index, tile) in draw.tiles().iter().enumerate() {
            if index % 8 == 7 {
                job.check()?;
            }
            draw.draw_tile(index, replicates.clone(), left, (weights, 0));
            if let (Some(eights), Some(counts)) = (&mut *eights, D::Weight::as_counts(weights)) {
                for group in 0..replicates.len().div_ceil(8) {
                    let out = &mut eights.whole_mut(group)[..tile.units.len().next_multiple_of(64)];
                    write_eights(counts, 8 * group, out);
                }
            }
            let is_by_stratum = is_studentized && !tile.run.is_empty();
            let parts =
                if is_by_stratum { &tile.run[..] } else { &[tile.units.start, tile.units.end] };
            for part in parts.windows(2) {
                for (piece, units) in
                    pieces(part[0]..part[1], self.features.panel_rows()).enumerate()
                {
                    if piece % 64 == 63 {
                        job.check()?;
                    }
                    self.features.fill(units.clone(), features);
                    self.studentizer.add_products(features);
                    let sums = if is_studentized { &mut *of_stratum } else { &mut *totals };
                    let first = units.start - tile.units.start;
                    match eights {
                        Some(eights) => add_sums_of_eights((eights, first), features, sums),
                        None => add_sums((weights, first), features, sums),
                    }
                }
                if is_studentized && tile.units.end == tile.stratum.end {
                    let size =
                        if is_by_stratum { self.units.size(part[0]..part[1]) } else { tile.size };
                    self.studentizer.close_stratum((size, tile.knifed), of_stratum);
                    vectorized!(for (totals, own) in
                        totals.columns_mut(0).zip(of_stratum.columns_mut(0))
                    {
                        totals
                            .iter_mut()
                            .zip(own)
                            .for_each(|(total, own)| *total += std::mem::take(own));
                    });
                }
            }
        }
        Ok(())
    }
}
