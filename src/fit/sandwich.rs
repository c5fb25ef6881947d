//! Standard errors of least squares that allow each row a variance of its own.

use super::basis::Dataset;
use super::factor::chunks;
use super::linear::Fit;
use crate::matrix::{Factors, Panel, Rows, dot, multiply, pieces};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory};
use faer::{Mat, MatRef};

/// A smaller `1 - h`, or share of a coefficient's variance, is rounding.
const NEGLIGIBLE: f64 = 1e-10;

/// MacKinnon and White's (1985) HC3, for one unweighted fit: the root of the sum of the squared
/// changes that deleting each row makes. It is infinite for a coefficient that needs some one row.
/// `plain` are the standard errors for a noise of 1.
pub fn hc3(job: &Job, dataset: &Dataset, fit: &Fit, plain: &[f64]) -> Result<Vec<f64>> {
    let Fit { basis, coefficients, whitening, .. } = fit;
    let (size, rank) = whitening.shape();
    let rows = dataset.y.len();
    let step = basis.panel_rows();
    // Influences and residuals are in units that keep their squares in range.
    let scale = basis.response().scale;
    let raw = basis.raw_coefficients(whitening.as_ref())?;
    let raw = MatRef::from_column_major_slice(&raw, size, rank);
    let directions = Mat::from_fn(rank, size, |i, j| raw[(j, i)] / plain[j].max(f64::MIN_POSITIVE));
    let [whitening, directions, coefficients] =
        [whitening, &directions, coefficients].map(|matrix| Factors::new(matrix.as_ref()));

    let parts = job.map(rows * size * (size + 20) / 10, chunks(rows, size, 4096), |chunk| {
        let panel = |columns| Panel::new(rows.min(step), columns);
        let mut terms = basis.panel(rows)?;
        let [mut white, mut influences, mut fitted] = [panel(rank)?, panel(size)?, panel(1)?];
        let mut slacks = memory::zeros(rows.min(step))?;
        let mut sums: Vec<f64> = memory::zeros(size)?;
        for piece in pieces(chunk, step) {
            job.check()?;
            let span = Rows::Span { start: piece.start, len: piece.len() };
            basis.load_terms(&dataset.x, span, &mut terms);
            multiply(&terms, &whitening, &mut white);
            multiply(&white, &directions, &mut influences);
            multiply(&terms, &coefficients, &mut fitted);

            let slacks = &mut slacks[..piece.len()];
            slacks.fill(1.0);
            vectorized!(for column in white.columns_mut(0) {
                slacks.iter_mut().zip(&*column).for_each(|(slack, value)| *slack -= value * value);
            });
            for row in (0..slacks.len()).filter(|&row| slacks[row] < NEGLIGIBLE) {
                for (coefficient, sum) in sums.iter_mut().enumerate() {
                    if influences.column(coefficient)[row].powi(2) > NEGLIGIBLE {
                        *sum = f64::INFINITY;
                    }
                }
            }
            let deleted = fitted.column_mut(0);
            let y = &dataset.y[piece];
            vectorized!(for ((value, y), &slack) in deleted.iter_mut().zip(y).zip(&*slacks) {
                *value = if slack < NEGLIGIBLE { 0.0 } else { (y - *value) / (scale * slack) };
            });
            for (sum, changes) in sums.iter_mut().zip(influences.columns_mut(0)) {
                vectorized!(for (change, residual) in changes.iter_mut().zip(&*deleted) {
                    *change *= residual;
                });
                *sum += dot(changes, changes);
            }
        }
        Ok(sums)
    })?;
    let total = |j: usize| parts.iter().map(|sums| sums[j]).sum::<f64>();
    memory::collect((0..size).map(|j| total(j).sqrt() * scale * plain[j]))
}
