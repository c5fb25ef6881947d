//! The gradient and Hessian of the logistic likelihood, in one pass over whitened terms.
//!
//! Each class after the first has its own log-odds against the first, so two classes make the usual
//! logistic model and more make the multinomial one.

use crate::fit::factor::chunks;
use crate::matrix::{Factors, Panel, add_cross_products, add_gram, largest, multiply};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory};
use faer::{Mat, MatRef};

/// `exp(x)` for `x ≤ 0`, to the last bit or two, in a form that vectorizes.
#[inline(always)]
fn exp_of_negative(x: f64) -> f64 {
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    let x = if x > -700.0 { x } else { -700.0 };
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let rest = x - twos * LN_2_HIGH - twos * LN_2_LOW;
    let (mut series, mut coefficient) = (0.0, 1.0 / 479_001_600.0);
    for power in (0..=12).rev() {
        series = series * rest + coefficient;
        coefficient *= f64::from(power);
    }
    series * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// Derivatives of the weighted log-likelihood, class after class.
pub struct Derivatives {
    pub gradient: Vec<f64>,
    /// Of minus the log-likelihood, if asked for; the lower triangle of each block on or below the
    /// diagonal, block after block.
    blocks: Vec<f64>,
    /// The largest change of log-odds in the step that led here, among the rows still in doubt.
    pub largest_change: f64,
}

/// Training rows as panels of whitened terms, with their classes.
pub struct Likelihood {
    pub panels: Vec<Panel>,
    pub classes: Vec<f64>,
    /// The number of classes less one.
    pub contrasts: usize,
}

impl Likelihood {
    pub fn directions(&self) -> usize {
        self.panels[0].columns()
    }

    pub fn hessian(&self, derivatives: &Derivatives) -> Mat<f64> {
        let size = self.directions();
        Mat::from_fn(size * self.contrasts, size * self.contrasts, |i, j| {
            let (a, b, i, j) = (i.max(j) / size, i.min(j) / size, i % size, j % size);
            derivatives.blocks[((a * (a + 1) / 2 + b) * size + i.max(j)) * size + i.min(j)]
        })
    }

    /// `point` has a column of coefficients for each contrast, and then as many of the last step.
    pub fn derivatives(
        &self,
        job: &Job,
        weights: &[f64],
        point: MatRef<f64>,
        with_hessian: bool,
    ) -> Result<Derivatives> {
        let (size, contrasts, step) = (self.directions(), self.contrasts, self.panels[0].rows());
        let factors = Factors::new(point);
        let blocks = if with_hessian { contrasts * (contrasts + 1) / 2 } else { 0 };
        let nanoseconds = weights.len() * (contrasts * (8 + size) + blocks * size * size / 16) / 4;
        let parts =
            job.map(nanoseconds, chunks(weights.len(), size * contrasts, 8192), |chunk| {
                let mut part = Derivatives {
                    gradient: vec![0.0; size * contrasts],
                    blocks: memory::zero_grid(blocks, size * size)?,
                    largest_change: 0.0,
                };
                let (mut odds, mut residuals) =
                    (Panel::new(step, 2 * contrasts)?, Panel::new(step, contrasts)?);
                let (mut chances, mut scaled) = (
                    Panel::new(step, contrasts + 3)?,
                    Panel::new(step, if with_hessian { size } else { 0 })?,
                );
                for index in chunk.start.div_ceil(step)..chunk.end.div_ceil(step) {
                    job.check()?;
                    let panel = &self.panels[index];
                    let (weights, classes) =
                        (&weights[index * step..][..panel.rows()], &self.classes[index * step..]);
                    multiply(panel, &factors, &mut odds);
                    residuals.set_rows(panel.rows());
                    chances.set_rows(panel.rows());
                    vectorized!({
                        softmax(&odds, &mut chances);
                        for (contrast, residuals) in residuals.columns_mut(0).enumerate() {
                            let rows = residuals
                                .iter_mut()
                                .zip(chances.column(3 + contrast))
                                .zip(weights.iter().zip(classes));
                            rows.for_each(|((slot, chance), (weight, &class))| {
                                *slot =
                                    weight * (f64::from(class == (contrast + 1) as f64) - chance)
                            });
                        }
                        let doubts = chances.column_mut(0);
                        doubts.fill(0.0);
                        for residuals in residuals.columns_mut(0) {
                            doubts
                                .iter_mut()
                                .zip(residuals)
                                .for_each(|(doubt, residual)| *doubt += residual.abs());
                        }
                        for changes in odds.columns_mut(contrasts) {
                            for ((change, &doubt), weight) in
                                changes.iter_mut().zip(&*doubts).zip(weights)
                            {
                                *change = if doubt > 1e-15 * weight { change.abs() } else { 0.0 };
                            }
                            part.largest_change =
                                part.largest_change.max(largest(changes, |change| change));
                        }
                    });
                    add_cross_products(&residuals, panel, &mut part.gradient);
                    let pairs = (0..contrasts).flat_map(|a| (0..=a).map(move |b| (a, b)));
                    for (pair, block) in pairs.zip(part.blocks.chunks_mut(size * size)) {
                        weigh(
                            panel,
                            (&chances, pair),
                            weights,
                            (residuals.column_mut(0), &mut scaled),
                        );
                        add_gram(&scaled, panel, block);
                    }
                }
                Ok(part)
            })?;
        let join = |mut total: Derivatives, part: Derivatives| {
            let sums = total.gradient.iter_mut().chain(&mut total.blocks);
            sums.zip(part.gradient.iter().chain(&part.blocks))
                .for_each(|(total, part)| *total += part);
            Derivatives { largest_change: total.largest_change.max(part.largest_change), ..total }
        };
        Ok(parts.into_iter().reduce(join).expect("there are rows"))
    }
}

/// Writes the classes' probabilities to the columns of `chances` from 2 on; 0 and 1 are scratch.
#[inline(always)]
fn softmax(odds: &Panel, chances: &mut Panel) {
    let contrasts = chances.columns() - 3;
    let mut columns = chances.columns_mut(0);
    let [peak, total, first] = std::array::from_fn(|_| columns.next().expect("three columns"));
    if contrasts == 1 {
        // The likelier class has a weight of 1, which saves an exponential.
        let second = columns.next().expect("a second class");
        for ((first, second), &odds) in first.iter_mut().zip(second).zip(odds.column(0)) {
            let other = exp_of_negative(-odds.abs());
            let likelier = 1.0 / (1.0 + other);
            (*first, *second) = if odds > 0.0 {
                (other * likelier, likelier)
            } else {
                (likelier, other * likelier)
            };
        }
        return;
    }
    peak.fill(0.0);
    for contrast in 0..contrasts {
        peak.iter_mut()
            .zip(odds.column(contrast))
            .for_each(|(peak, &odds)| *peak = if odds > *peak { odds } else { *peak });
    }
    first.iter_mut().zip(&*peak).for_each(|(slot, peak)| *slot = exp_of_negative(-peak));
    total.copy_from_slice(first);
    for (contrast, column) in columns.enumerate() {
        for (((slot, total), peak), odds) in
            column.iter_mut().zip(&mut *total).zip(&*peak).zip(odds.column(contrast))
        {
            *slot = exp_of_negative(odds - peak);
            *total += *slot;
        }
    }
    total.iter_mut().for_each(|total| *total = 1.0 / *total);
    let mut columns = chances.columns_mut(1);
    let inverse = columns.next().expect("the totals");
    columns.for_each(|column| {
        column.iter_mut().zip(&*inverse).for_each(|(chance, inverse)| *chance *= inverse)
    });
}

/// Each row of `panel` times its weight and the covariance of two classes' indicators.
fn weigh(
    panel: &Panel,
    (chances, (a, b)): (&Panel, (usize, usize)),
    weights: &[f64],
    (curvature, out): (&mut [f64], &mut Panel),
) {
    out.set_rows(panel.rows());
    vectorized!({
        for ((slot, weight), (of_a, of_b)) in curvature
            .iter_mut()
            .zip(weights)
            .zip(chances.column(3 + a).iter().zip(chances.column(3 + b)))
        {
            *slot = weight * of_a * (f64::from(a == b) - of_b);
        }
        for (direction, out) in out.columns_mut(0).enumerate() {
            out.iter_mut()
                .zip(panel.column(direction))
                .zip(&*curvature)
                .for_each(|((slot, value), curvature)| *slot = value * curvature);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_is_accurate() {
        for x in (0..70_000).map(|step| f64::from(step) * -0.01) {
            assert!((exp_of_negative(x) / x.exp() - 1.0).abs() < 1e-15, "{x}");
        }
    }
}
