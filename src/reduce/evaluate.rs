//! Statistics of consecutive segments of the rows, such as the folds of a cross-validation.

use super::jackknife::sums_of_others;
use super::statistics::{Spec, Statistic};
use super::sums::Summed;
use crate::matrix::{Panel, first_non_finite, pieces, sum};
use crate::runtime::{Job, Result, memory, require};
use std::ops::Range;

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

    /// For each statistic, its values on one segment after another.
    pub fn evaluate(&self, job: &Job, specs: &[Spec]) -> Result<Vec<Vec<f64>>> {
        let bounds = self.bounds;
        require!(
            bounds.len() > 1 && bounds[0] == 0 && bounds.is_sorted_by(|a, b| a < b),
            "a segment is empty"
        );
        require!(
            self.weights.is_none_or(|weights| weights.len() == self.rows()),
            "every row needs a weight"
        );
        job.map(specs.len() * (self.rows() + 5 * self.count()), specs.iter(), |spec| {
            spec.check(self.rows())?;
            let statistic = Statistic::new(job, spec)?;
            let mut out = memory::zero_grid(self.count(), statistic.outputs())?;
            if let Statistic::Sums(summed) = &statistic {
                self.by_sums(summed, &mut out)?;
                if first_non_finite(job, &out)?.is_none() {
                    return Ok(out);
                }
            }
            for (segment, values) in out.chunks_mut(statistic.outputs()).enumerate() {
                if !statistic.is_settled(values) {
                    self.by_rows(job, (spec, &statistic), segment, values)?;
                }
            }
            Ok(out)
        })
    }

    fn by_rows(
        &self,
        job: &Job,
        (spec, whole): (&Spec, &Statistic),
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
        Statistic::new(job, &spec.slice(range.clone()))?.evaluate(job, &weights_of(range)?, out)
    }

    fn by_sums(&self, summed: &Summed, out: &mut [f64]) -> Result<()> {
        const STEP: usize = 1024;
        let width = summed.formula.features() + 1;
        let mut panel = Panel::new(STEP.min(self.rows()), width)?;
        let mut sums: Vec<f64> = memory::zero_grid(self.count(), width)?;
        for rows in pieces(0..self.rows(), STEP) {
            panel.set_rows(rows.len());
            summed.fill(rows.clone(), &summed.frames, true, (&mut panel, 0));
            let first = self.bounds.partition_point(|&bound| bound <= rows.start) - 1;
            for (feature, values) in panel.columns_mut(0).enumerate() {
                if let Some(weights) = self.weights {
                    values
                        .iter_mut()
                        .zip(&weights[rows.clone()])
                        .for_each(|(value, weight)| *value *= weight);
                }
                let slots = sums[first * width + feature..].iter_mut().step_by(width);
                if self.count() == self.rows() {
                    slots.zip(values).for_each(|(slot, value)| *slot = *value);
                    continue;
                }
                for (slot, pair) in
                    slots.zip(self.bounds[first..].windows(2).take_while(|pair| pair[0] < rows.end))
                {
                    let within =
                        pair[0].max(rows.start) - rows.start..pair[1].min(rows.end) - rows.start;
                    *slot += sum(&values[within], |value| value);
                }
            }
        }
        if self.outside {
            sums_of_others(&mut sums, width, &vec![0.0; width], &mut memory::zeros(self.count())?);
        }
        summed.formula.finish_rows(
            None,
            (&sums, width, 0..width),
            &summed.frames,
            (out, summed.formula.outputs(), 0),
        );
        Ok(())
    }
}
