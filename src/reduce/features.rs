//! The features of all the summed statistics of a call, side by side, for each sampling unit.
//!
//! Rows' features are computed afresh for each panel and never stored, so they take no memory to
//! speak of. Clusters' are added up once. Those that are mostly zero, as with many filters on one
//! column, are stored without their zeros.

use super::statistics::{Statistic, Statistics};
use super::sums::Summed;
use crate::draw::Units;
use crate::matrix::{Panel, SparseColumn, Standardization, carve, pieces, sum};
use crate::runtime::{Job, Result, memory};
use std::ops::Range;

pub struct Part<'a> {
    summed: &'a Summed<'a>,
    /// The standardizations, with the first one's centre at zero.
    unshifted: Vec<Standardization>,
    /// The statistic's position in the call.
    pub index: usize,
    /// Its features. If it is `counted`, the last of them counts rows.
    pub columns: Range<usize>,
    pub outputs: Range<usize>,
    counted: bool,
}

impl Part<'_> {
    /// The slope along its one sum, if that is the same in every resample.
    pub fn constant_slope(&self, total: f64) -> Option<f64> {
        self.summed.formula.constant_slope(total, &self.unshifted).filter(|_| !self.counted)
    }

    /// The statistic of each row but for a constant, without which small differences keep their
    /// digits. `total` is the weight of all the units.
    pub fn finish_unshifted(&self, total: f64, sums: &Panel, out: (&mut Panel, usize)) {
        let (formula, n) = (&self.summed.formula, (!self.counted).then_some(total));
        let formula = formula.for_slopes().unwrap_or(formula.as_ref());
        formula.finish(n, (sums, self.columns.clone()), &self.unshifted, out);
    }
}

pub struct Features<'a> {
    pub parts: Vec<Part<'a>>,
    /// Feature by feature, the sum of each cluster.
    of_clusters: Option<Vec<f64>>,
    /// Each feature of the units, if all the statistics are sparse.
    pub sparse: Option<Vec<SparseColumn>>,
    units: usize,
    rows: usize,
}

impl<'a> Features<'a> {
    /// `total_varies` says that the weights of a resample do not add up to a known number.
    pub fn new(
        job: &Job,
        statistics: &'a Statistics,
        units: &Units,
        total_varies: bool,
    ) -> Result<Self> {
        let mut features = Self {
            parts: Vec::new(),
            of_clusters: None,
            sparse: None,
            units: units.count(),
            rows: units.rows(),
        };
        for (index, (statistic, outputs)) in statistics.all.iter().enumerate() {
            let Statistic::Sums(summed) = statistic else { continue };
            let counted = total_varies || summed.is_masked() || units.clusters().is_some();
            let columns = features.width()
                ..features.width() + summed.formula.features() + usize::from(counted);
            let mut unshifted = summed.standardizations.clone();
            unshifted[0] = unshifted[0].unshifted();
            features.parts.push(Part {
                summed,
                unshifted,
                index,
                columns,
                outputs: outputs.clone(),
                counted,
            });
        }
        if !features.parts.is_empty() && features.parts.iter().all(|part| part.summed.is_sparse()) {
            features.sparse = Some(features.without_zeros(job, units)?);
        } else if let Some(clusters) = units.clusters() {
            features.of_clusters = Some(features.add_up(job, clusters)?);
        }
        Ok(features)
    }

    fn without_zeros(&self, job: &Job, units: &Units) -> Result<Vec<SparseColumn>> {
        let mut columns = memory::with_capacity(self.width())?;
        let cluster_count = units.clusters().map_or(0, |_| units.count());
        let mut totals = memory::collect(std::iter::repeat_n(None, cluster_count))?;
        for part in &self.parts {
            job.check()?;
            for column in part.summed.sparse_features(job, part.counted)? {
                columns.push(match units.clusters() {
                    Some(clusters) => column.by_cluster(clusters, &mut totals)?,
                    None => column,
                });
            }
        }
        Ok(columns)
    }

    fn add_up(&self, job: &Job, clusters: &[u32]) -> Result<Vec<f64>> {
        let mut totals: Vec<f64> = memory::zero_grid(self.width(), self.units)?;
        let mut panel = self.panel(self.width())?;
        for rows in pieces(0..clusters.len(), self.panel_rows()) {
            job.check()?;
            self.fill(rows.clone(), &mut panel);
            for (totals, feature) in totals.chunks_mut(self.units).zip(panel.columns_mut(0)) {
                clusters[rows.clone()]
                    .iter()
                    .zip(feature)
                    .for_each(|(&unit, value)| totals[unit as usize] += *value);
            }
        }
        Ok(totals)
    }

    pub fn width(&self) -> usize {
        self.parts.last().map_or(0, |part| part.columns.end)
    }

    /// As many units as stay in the fastest cache, but enough to pay for finishing each product.
    pub fn panel_rows(&self) -> usize {
        (2048 / self.width().max(1)).max(512).min(self.rows).next_multiple_of(64)
    }

    pub fn panel(&self, columns: usize) -> Result<Panel> {
        Panel::new(self.panel_rows(), columns)
    }

    /// Writes the features of `units` to the first columns of the panel.
    pub fn fill(&self, units: Range<usize>, panel: &mut Panel) {
        panel.set_rows(units.len());
        if let Some(sparse) = &self.sparse {
            for (feature, column) in sparse.iter().zip(panel.columns_mut(0)) {
                feature.write_dense(units.clone(), column);
            }
            return;
        }
        if let Some(of_clusters) = &self.of_clusters {
            for (totals, column) in of_clusters.chunks(self.units).zip(panel.columns_mut(0)) {
                column.copy_from_slice(&totals[units.clone()]);
            }
            return;
        }
        for Part { summed, columns, counted, .. } in &self.parts {
            summed.fill(units.clone(), &summed.standardizations, *counted, (panel, columns.start));
        }
    }

    /// Writes the sum of each feature over all the units to the first row of `out`.
    pub fn write_totals(&self, job: &Job, out: &mut Panel) -> Result<()> {
        out.clear(1);
        if let Some(sparse) = &self.sparse {
            for (total, feature) in out.columns_mut(0).zip(sparse) {
                total[0] = sum(&feature.values, |value| value);
            }
            return Ok(());
        }
        let mut parts = self.sums_by_piece(job, self.panel_rows())?;
        for (total, parts) in out.columns_mut(0).zip(parts.columns_mut(0)) {
            total[0] = sum(parts, |part| part);
        }
        Ok(())
    }

    /// A row of sums for each piece of `step` units, which fit in a panel.
    pub fn sums_by_piece(&self, job: &Job, step: usize) -> Result<Panel> {
        let (count, width) = (self.units.div_ceil(step), self.width());
        let mut totals = Panel::new(count, width)?;
        let tasks = carve(totals.columns_mut(0).collect(), pieces(0..count, 32))?.into_iter();
        job.for_each_with(
            self.units * width / 3,
            tasks,
            || self.panel(width),
            |panel, (task, mut totals)| {
                let units = task.start * step..self.units.min(task.end * step);
                let mut pacer = job.pacer();
                for (index, piece) in pieces(units, step).enumerate() {
                    pacer.step(piece.len() * width)?;
                    self.fill(piece, panel);
                    for (totals, feature) in totals.iter_mut().zip(panel.columns_mut(0)) {
                        totals[index] = sum(feature, |value| value);
                    }
                }
                Ok(())
            },
        )?;
        Ok(totals)
    }

    /// From each row of sums to the summed statistics' columns of that row of `values`.
    pub fn finish(&self, total: f64, sums: &Panel, values: &mut Panel) {
        for Part { summed, columns, outputs, counted, .. } in &self.parts {
            let n = (!counted).then_some(total);
            summed.formula.finish(
                n,
                (sums, columns.clone()),
                &summed.standardizations,
                (values, outputs.start),
            );
        }
    }
}
