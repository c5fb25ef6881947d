//! Ridge regression with more columns than rows, from the products of the rows.
//!
//! The slopes are `Zᵀα`, where `(ZZᵀ + ridge) α` is the response less the intercept. `ZZᵀ` is taken
//! once for all the splits. Its rounding errors are then corrected from `Z` itself.

use super::basis::{Basis, Dataset};
use super::linear::{Candidate, Subset};
use super::terms::Terms;
use crate::matrix::{Rows, dot, pieces};
use crate::runtime::{Job, Result, ensure_room};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use std::sync::Arc;

/// The most by which the terms of `Zᵀα` may cancel, since no correction can see that error.
const MOST_CANCELLATION: f64 = 100.0;

pub struct Dual {
    /// A column for each row: its centred values, in one unit for all the columns.
    centred: Arc<Mat<f64>>,
    unit: f64,
    /// Bands of the lower triangle of the rows' products.
    bands: Vec<Mat<f64>>,
}

const BAND: usize = 128;

impl Dual {
    /// `None` unless it suits all the candidates.
    pub fn of(
        job: &Job,
        terms: &Terms,
        dataset: &Dataset,
        candidates: &[Candidate],
    ) -> Result<Option<Self>> {
        let (rows, columns) = (dataset.y.len(), dataset.x.columns());
        let is_ridge =
            |candidate: &Candidate| candidate.subset == Subset::Degree(1) && candidate.ridge > 0.0;
        if rows > columns || !candidates.iter().all(is_ridge) {
            return Ok(None);
        }
        ensure_room(rows, columns + 5 * rows)?;
        let standardizations =
            Basis::exact(job, terms, true, dataset, dataset.all_rows())?.standardizations;
        let unit = standardizations[..columns]
            .iter()
            .map(|standardization| standardization.reach())
            .fold(1e-150, f64::max);
        let centred = Arc::new(Mat::from_fn(columns, rows, |j, row| {
            (dataset.x.get(row, j) - standardizations[j].centre) / unit
        }));
        let bands = job.map(rows * rows * columns / 50, pieces(0..rows, BAND), |band| {
            job.abandonable(band.end * BAND * columns / 30, &centred, move |matrix| {
                matrix.get(.., band.clone()).transpose() * matrix.get(.., ..band.end)
            })
        })?;
        Ok(Some(Self { centred, unit, bands }))
    }

    /// Writes the test rows' predictions, unless this way cannot give them accurately.
    pub fn predict(
        &self,
        job: &Job,
        dataset: &Dataset,
        (train, test): (&[u32], Rows),
        ridge: f64,
        out: &mut [f64],
    ) -> Result<bool> {
        let (count, row) = (train.len(), |i: usize| train[i] as usize);
        ensure_room(6 * count, count)?;
        let (ridge, values) = (ridge / self.unit / self.unit, |row| self.centred.col_as_slice(row));
        let roots = Col::from_fn(count, |i| dataset.weight(row(i)).sqrt());
        let matrix = Mat::from_fn(count, count, |i, j| {
            let (a, b) = (row(i).max(row(j)), row(i).min(row(j)));
            if i < j {
                0.0
            } else {
                roots[i] * roots[j] * self.bands[a / BAND][(a % BAND, b)]
                    + if i == j { ridge } else { 0.0 }
            }
        });
        // Centred rows are dependent. A multiple of the intercept's own products cures that, and
        // changes no solution.
        let lift = matrix.diagonal().column_vector().sum() / roots.squared_norm_l2() / count as f64;
        let lifted = matrix + &roots * roots.transpose() * lift;
        let Ok(cholesky) =
            job.abandonable(count.pow(3) / 50, &lifted, |matrix| matrix.llt(Side::Lower))?
        else {
            return Ok(false);
        };
        let of_roots = cholesky.solve(&roots);
        let (mut duals, mut slopes, mut intercept) =
            (Col::<f64>::zeros(count), vec![0.0; self.centred.nrows()], dataset.y[row(0)]);
        let mut last_step = f64::NAN;
        for _ in 0..3 {
            let misfit = |i: usize| {
                roots[i] * (dataset.y[row(i)] - intercept - dot(values(row(i)), &slopes))
                    - ridge * duals[i]
            };
            let mut step = cholesky.solve(Col::from_fn(count, misfit));
            let shift = (roots.transpose() * &step) / (roots.transpose() * &of_roots);
            step -= &of_roots * shift;
            for (i, step) in step.iter().enumerate() {
                slopes
                    .iter_mut()
                    .zip(values(row(i)))
                    .for_each(|(slope, value)| *slope += step * roots[i] * value);
            }
            (intercept, last_step) = (intercept + shift, step.norm_l2());
            duals += step;
        }
        let parts: f64 = (0..count)
            .map(|i| (duals[i] * roots[i]).powi(2) * dot(values(row(i)), values(row(i))))
            .sum();
        out.iter_mut()
            .zip(test.iter())
            .for_each(|(slot, row)| *slot = intercept + dot(values(row), &slopes));
        Ok(last_step <= 1e-9 * duals.norm_l2()
            && parts.sqrt() <= MOST_CANCELLATION * dot(&slopes, &slopes).sqrt())
    }
}
