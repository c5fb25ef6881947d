//! Statistics of consecutive segments of the rows, such as the folds of a cross-validation.

use super::jackknife::sums_of_others;
use super::statistics::{Primitive, Statistic};
use super::sums::Summed;
use crate::matrix::{Panel, carve, first_non_finite, pieces, sum, weighted};
use crate::runtime::{Job, Result, memory, require};
use std::ops::Range;

const STEP: usize = 1024;

pub struct Segments<'a> {
    /// Segment `k` is the rows `bounds[k]..bounds[k + 1]`.
    pub bounds: &'a [usize],
    pub weights: Option<&'a [f64]>,
    /// Whether to evaluate all the rows outside each segment instead.
    pub outside: bool,
}

impl Segments<'_> {
    fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    fn rows(&self) -> usize {
        self.bounds[self.count()]
    }

    fn range(&self, segment: usize) -> Range<usize> {
        self.bounds[segment]..self.bounds[segment + 1]
    }

    /// The first value of the statistics on every segment, then the second, and so on.
    pub fn evaluate(&self, job: &Job, primitives: &[Primitive]) -> Result<Vec<f64>> {
        let bounds = self.bounds;
        require!(
            bounds.len() > 1
                && bounds[0] == 0
                && bounds.iter().zip(&bounds[1..]).fold(true, |all, (a, b)| all & (a < b)),
            "a segment is empty"
        );
        require!(
            self.weights.is_none_or(|weights| weights.len() == self.rows()),
            "every row needs a weight"
        );
        let nanoseconds = primitives.len() * (self.rows() + 5 * self.count());
        let mut parts =
            job.map(nanoseconds, primitives.iter(), |primitive| self.evaluate_one(job, primitive))?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let mut values = memory::with_capacity(parts.iter().map(Vec::len).sum())?;
        parts.into_iter().for_each(|part| values.extend(part));
        Ok(values)
    }

    fn evaluate_one(&self, job: &Job, primitive: &Primitive) -> Result<Vec<f64>> {
        primitive.check(self.rows())?;
        let statistic = Statistic::new(job, primitive)?;
        let count = self.count();
        let mut out = memory::zero_grid(statistic.outputs(), count)?;
        if let Statistic::Sums(summed) = &statistic {
            let mut columns = Vec::from_iter(out.chunks_mut(count));
            match count == self.rows() && !self.outside {
                true => self.row_by_row(job, summed, columns)?,
                false => self.by_sums(job, summed)?.copy_to(&mut columns, 0),
            }
            if first_non_finite(job, &out)?.is_none() {
                return Ok(out);
            }
        }
        let mut values = memory::zeros(statistic.outputs())?;
        for segment in 0..count {
            if !statistic.is_settled(out[segment..].iter().step_by(count).copied()) {
                self.by_rows(job, (primitive, &statistic), segment, &mut values)?;
                let slots = out[segment..].iter_mut().step_by(count);
                slots.zip(&values).for_each(|(slot, &value)| *slot = value);
            }
        }
        Ok(out)
    }

    fn by_rows(
        &self,
        job: &Job,
        (primitive, whole): (&Primitive, &Statistic),
        segment: usize,
        out: &mut [f64],
    ) -> Result<()> {
        job.check()?;
        let range = self.range(segment);
        let weights_of = |rows: Range<usize>| {
            memory::collect(rows.map(|row| self.weights.map_or(1.0, |weights| weights[row])))
        };
        if self.outside {
            let mut weights = weights_of(0..self.rows())?;
            weights[range].fill(0.0);
            return whole.evaluate(job, &weights, out);
        }
        Statistic::new(job, &primitive.slice(range.clone()))?.evaluate(
            job,
            &weights_of(range)?,
            out,
        )
    }

    /// Each row's weighted features, and then its weight.
    fn fill(&self, summed: &Summed, rows: Range<usize>, panel: &mut Panel) {
        panel.set_rows(rows.len());
        summed.fill(rows.clone(), &summed.standardizations, true, (panel, 0));
        for (values, weights) in panel.columns_mut(0).zip(self.weights.iter().cycle()) {
            values
                .iter_mut()
                .zip(&weights[rows.clone()])
                .for_each(|(value, &weight)| *value = weighted(*value, weight));
        }
    }

    /// Where each row is a segment, its features are its sums.
    fn row_by_row(&self, job: &Job, summed: &Summed, out: Vec<&mut [f64]>) -> Result<()> {
        let (width, step) = (summed.formula.features() + 1, STEP.min(self.rows()));
        job.for_each_with(
            self.rows() * width / 2,
            carve(out, pieces(0..self.rows(), 16 * STEP))?.into_iter(),
            || Ok((Panel::new(step, width)?, Panel::new(step, summed.formula.outputs())?)),
            |(sums, values), (task, mut out)| {
                for rows in pieces(task.clone(), STEP) {
                    self.fill(summed, rows.clone(), sums);
                    values.set_rows(rows.len());
                    summed.formula.finish(
                        None,
                        (sums, 0..width),
                        &summed.standardizations,
                        (values, 0),
                    );
                    values.copy_to(&mut out, rows.start - task.start);
                }
                Ok(())
            },
        )
    }

    /// The first of the segments that reach into `rows`, and the sums of their rows there.
    fn sums_within(&self, summed: &Summed, rows: Range<usize>) -> Result<(usize, Panel)> {
        let width = summed.formula.features() + 1;
        let segment_of = |row: usize| self.bounds.partition_point(|&bound| bound <= row) - 1;
        let first = segment_of(rows.start);
        let mut panel = Panel::new(STEP.min(rows.len()), width)?;
        let mut sums = Panel::new(segment_of(rows.end - 1) + 1 - first, width)?;
        for rows in pieces(rows, STEP) {
            self.fill(summed, rows.clone(), &mut panel);
            let start = segment_of(rows.start);
            for (sums, values) in sums.columns_mut(0).zip(panel.columns_mut(0)) {
                let pairs = self.bounds[start..].windows(2).take_while(|pair| pair[0] < rows.end);
                for (slot, pair) in sums[start - first..].iter_mut().zip(pairs) {
                    let within =
                        pair[0].max(rows.start) - rows.start..pair[1].min(rows.end) - rows.start;
                    *slot += sum(&values[within], |value| value);
                }
            }
        }
        Ok((first, sums))
    }

    fn by_sums(&self, job: &Job, summed: &Summed) -> Result<Panel> {
        let (formula, width) = (&summed.formula, summed.formula.features() + 1);
        let mut parts =
            job.map(self.rows() * width / 2, pieces(0..self.rows(), 1 << 16), |rows| {
                self.sums_within(summed, rows)
            })?;
        let mut sums = match parts.len() {
            1 => parts.remove(0).1,
            _ => Panel::new(self.count(), width)?,
        };
        for (first, mut part) in parts {
            for (sums, part) in sums.columns_mut(0).zip(part.columns_mut(0)) {
                sums[first..].iter_mut().zip(part).for_each(|(sum, part)| *sum += *part);
            }
        }
        if self.outside {
            sums_of_others(&mut sums, |_| 0.0, &mut memory::zeros(self.count() + 8)?);
        }
        let mut values = Panel::new(self.count(), formula.outputs())?;
        formula.finish(None, (&sums, 0..width), &summed.standardizations, (&mut values, 0));
        Ok(values)
    }
}
