//! The loop at the heart of the bootstrap: any draw times any statistics.
//!
//! A task is a few dozen replicates. It draws their weights for one tile, multiplies them by that
//! tile's features while both are in the cache, and moves on to the next tile.

use super::exact::{ExactEvaluator, takes_interleaved};
use super::features::Features;
use super::statistics::Statistics;
use super::studentize::{Studentizer, Workspace};
use crate::draw::{Draw, Observed, REPLICATE_LANES, Units};
use crate::matrix::{
    Interleaved, Panel, SparseReader, add_sums, add_sums_of_interleaved, carve, pieces,
    write_interleaved,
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
    interleaved: Option<Panel<Interleaved>>,
    features: Panel,
    left: Vec<f64>,
    /// The sums of the present stratum, and of those before it.
    sums: [Panel; 2],
    workspace: Workspace,
    values: Panel,
    exact: ExactEvaluator<'a, W>,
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
        let (mut out, whole) = (memory::zeros(self.outputs())?, Observed::whole(self.units)?);
        let mut scratch = self.scratch(&whole, 1)?;
        if self.units.frequencies().is_some() || self.studentizer.outputs() > 0 {
            self.add_up(job, &whole, 0..1, &mut scratch)?;
        } else {
            // Weights of one need no product, and so these sums can go to several threads.
            self.features.write_totals(job, &mut scratch.sums[1])?;
        }
        self.finish(job, &whole, 0..1, &mut scratch, &mut Vec::from_iter(out.chunks_mut(1)))?;
        Ok(out)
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

    /// How many of `count` replicates make a task. That changes no result.
    fn per_task<D: Draw>(&self, job: &Job, draw: &D, count: usize) -> usize {
        let in_cache = (TASK_BYTES / (draw.longest_tile() * size_of::<D::Weight>())).clamp(1, 256);
        let threads = if count > 1 { job.threads() } else { 1 };
        // Every task reads all the features, so sums want few; other statistics take uneven times.
        let tasks = if self.statistics.are_all_summed() { threads } else { 4 * threads };
        let wanted = in_cache.min(count.div_ceil(tasks)).max(1);
        let together =
            if wanted >= REPLICATE_LANES && draw.tiles().iter().any(|tile| !tile.run.is_empty()) {
                REPLICATE_LANES
            } else if self
                .statistics
                .all
                .iter()
                .any(|(statistic, _)| takes_interleaved(statistic, draw, self.units))
            {
                8
            } else {
                1
            };
        wanted.next_multiple_of(draw.block().max(together))
    }

    /// Fills the first slice of `out` with the first value of every replicate, and so on.
    pub fn replicate<D: Draw>(&self, job: &Job, draw: &D, out: &mut [&mut [f64]]) -> Result<()> {
        let count = out[0].len();
        let per_task = self.per_task(job, draw, count);
        let columns = out.iter_mut().map(|column| &mut **column).collect();
        let tasks = carve(columns, pieces(0..count, per_task))?;
        job.for_each_with(
            count.saturating_mul(self.nanoseconds(draw)),
            tasks.into_iter(),
            || self.scratch(draw, per_task),
            |scratch, (replicates, mut out)| self.task(job, draw, replicates, scratch, &mut out),
        )
    }

    pub fn scratch<D: Draw>(&self, draw: &D, replicates: usize) -> Result<Scratch<'a, D::Weight>> {
        let (width, longest) = (self.studentizer.width(), draw.longest_tile());
        let columns = if width > 0 && !draw.is_interleaved() { replicates } else { 0 };
        let weights = Panel::new(longest + 64, columns)?;
        let is_sparse = self.features.sparse.is_some();
        let is_short = is_sparse
            || longest <= SHORT * width.min(12)
            || draw.tiles().iter().all(|tile| !tile.run.is_empty());
        let has_interleaved = is_short && width > 0 && size_of::<D::Weight>() == 1;
        let padding = if draw.is_interleaved() { 0 } else { 64 };
        let rows = if has_interleaved { replicates.next_multiple_of(64) } else { replicates };
        let is_studentized = width > self.features.width();
        Ok(Scratch {
            weights,
            interleaved: has_interleaved
                .then(|| Panel::new(longest + padding, replicates.div_ceil(8)))
                .transpose()?,
            features: Panel::new(if is_sparse { 0 } else { self.features.panel_rows() }, width)?,
            left: memory::zeros(replicates)?,
            sums: [
                Panel::new(rows, if is_studentized { width } else { 0 })?,
                Panel::new(rows, width)?,
            ],
            workspace: self.studentizer.workspace(replicates)?,
            values: Panel::new(replicates, self.outputs())?,
            exact: ExactEvaluator::new(self.statistics, self.units, |_| true),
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
        self.finish(job, draw, replicates, scratch, out)
    }

    fn finish<D: Draw>(
        &self,
        job: &Job,
        draw: &D,
        replicates: Range<usize>,
        scratch: &mut Scratch<D::Weight>,
        out: &mut [&mut [f64]],
    ) -> Result<()> {
        let Scratch { sums: [_, totals], workspace, values, exact, .. } = scratch;
        if self.stops_at_sums {
            totals.copy_to(out, 0);
        } else {
            let all = 0..self.units.count();
            let total = draw.total(all.clone()).unwrap_or_else(|| self.units.size(all));
            values.set_rows(replicates.len());
            self.features.finish(total, totals, values);
            self.studentizer.finish(total, totals, workspace, (values, self.statistics.outputs()));
            exact.complete(job, draw, replicates.clone(), values)?;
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
        let Scratch { weights, interleaved, features, left, sums: [of_stratum, totals], .. } =
            scratch;
        if features.columns() == 0 {
            return Ok(());
        }
        // Only covariances need each stratum's sums.
        let is_studentized = of_stratum.columns() > 0;
        of_stratum.clear(replicates.len());
        totals.clear(replicates.len());
        let is_drawn_interleaved = draw.is_interleaved();
        let sparse = self.features.sparse.as_ref();
        let products = &self.studentizer.sparse_products;
        let mut reader =
            sparse.map(|columns| SparseReader::new(columns.iter().chain(products))).transpose()?;
        let mut pacer = job.pacer();
        for (index, tile) in draw.tiles().iter().enumerate() {
            match interleaved {
                Some(counts) if is_drawn_interleaved => {
                    draw.draw_interleaved(index, replicates.clone(), counts)
                }
                Some(counts) => {
                    draw.draw_tile(index, replicates.clone(), left, (weights, 0));
                    write_interleaved(weights, replicates.len(), (counts, 0..tile.units.len()));
                }
                None => draw.draw_tile(index, replicates.clone(), left, (weights, 0)),
            }
            let is_by_stratum = is_studentized && !tile.run.is_empty();
            let parts =
                if is_by_stratum { &tile.run[..] } else { &[tile.units.start, tile.units.end] };
            for part in parts.windows(2) {
                let sums = if is_studentized { &mut *of_stratum } else { &mut *totals };
                let top = tile.units.start;
                if let Some(reader) = &mut reader {
                    pacer.step((part[1] - part[0] + features.columns()) * replicates.len())?;
                    match interleaved {
                        Some(counts) => {
                            reader.add_sums_of_interleaved((counts, top), part[1], sums)
                        }
                        None => reader.add_sums((weights, top), part[1], sums),
                    }
                } else {
                    for units in pieces(part[0]..part[1], self.features.panel_rows()) {
                        pacer.step(units.len() * features.columns() * replicates.len())?;
                        self.features.fill(units.clone(), features);
                        self.studentizer.add_products(features);
                        let first = units.start - top;
                        match interleaved {
                            Some(counts) => {
                                add_sums_of_interleaved((counts, first), features, sums)
                            }
                            None => add_sums((weights, first), features, sums),
                        }
                    }
                }
                if is_studentized && tile.units.end == tile.stratum.end {
                    let stratum =
                        if is_by_stratum { part[0]..part[1] } else { tile.stratum.clone() };
                    let size = draw.total(stratum.clone()).unwrap_or_else(|| {
                        if is_by_stratum { self.units.size(stratum) } else { tile.size }
                    });
                    self.studentizer.close_stratum((size, tile.knifed), of_stratum);
                    vectorized!(for (totals, sums) in
                        totals.columns_mut(0).zip(of_stratum.columns_mut(0))
                    {
                        totals
                            .iter_mut()
                            .zip(sums)
                            .for_each(|(total, sum)| *total += std::mem::take(sum));
                    });
                }
            }
        }
        Ok(())
    }
}
