//! Leave-one-out from one fit: a row's residual without it is `e / (1 - h)`, with `h` its leverage.

use super::basis::{Basis, Dataset};
use super::factor::Factor;
use super::linear::{Candidate, Fit, for_each_family, terms_for};
use super::solve::Family;
use crate::matrix::{Factors, Panel, Rows, carve, first_non_finite, multiply, pieces, weighted};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use faer::MatRef;

/// Dividing by a smaller `1 - h` would cost too many digits, so such rows are refitted.
const LEAST_SLACK: f64 = 1e-5;

/// Writes `finish(residual, leverage)` of every row to each member's slice of `out`.
fn sweep(
    job: &Job,
    (dataset, basis): (&Dataset, &Basis),
    family: &Family,
    out: Vec<&mut [f64]>,
    finish: impl Fn(f64, f64) -> f64 + Sync,
) -> Result<()> {
    let (rows, step, response) = (dataset.y.len(), basis.panel_rows(), basis.response());
    let [whitening, shrunk, shrinkage] =
        [&family.whitening, &family.shrunk_response(), &family.shrinkage]
            .map(|matrix| Factors::new(matrix.as_ref()));
    let members = out.len();
    let panel = |columns| Panel::new(rows.min(step), columns);
    let scratch =
        || Ok([basis.panel(rows)?, panel(whitening.columns())?, panel(members)?, panel(members)?]);
    job.plan(rows);
    let tasks = carve(out, pieces(0..rows, 8 * step))?.into_iter();
    let nanoseconds = rows * basis.width() * (basis.width() + 4 * members + 40) / 60;
    job.for_each_with(
        nanoseconds,
        tasks,
        scratch,
        |[terms, white, fitted, leverages], (task, mut out)| {
            job.advance(task.len());
            for piece in pieces(0..task.len(), step) {
                let (start, len) = (task.start + piece.start, piece.len());
                basis.load_terms(&dataset.x, Rows::Span { start, len }, terms);
                multiply(terms, &whitening, white);
                multiply(white, &shrunk, fitted);
                vectorized!(for column in white.columns_mut(0) {
                    column.iter_mut().for_each(|value| *value *= *value);
                });
                multiply(white, &shrinkage, leverages);
                vectorized!(for (member, out) in out.iter_mut().enumerate() {
                    let leverages = leverages.column_mut(member);
                    if let Some(weights) = dataset.weights {
                        leverages.iter_mut().zip(&weights[start..]).for_each(
                            |(leverage, &weight)| *leverage = weighted(*leverage, weight),
                        );
                    }
                    let fits =
                        dataset.y[start..].iter().zip(fitted.column(member)).zip(&*leverages);
                    for (slot, ((&y, fitted), &leverage)) in out[piece.clone()].iter_mut().zip(fits)
                    {
                        *slot = finish((response.standard(y) - fitted) * response.scale, leverage);
                    }
                });
            }
            Ok(())
        },
    )
}

pub fn leverage(
    job: &Job,
    dataset: &Dataset,
    intercept: bool,
    candidate: Candidate,
) -> Result<Vec<f64>> {
    let terms = terms_for(dataset, &[candidate])?;
    let factor = Factor::of(job, &terms, intercept, dataset, dataset.all_rows())?;
    let mut out = memory::zeros(dataset.y.len())?;
    for_each_family(job, &factor, &[candidate], |_, family| {
        sweep(job, (dataset, &factor.basis), &family, vec![&mut out], |_, leverage| {
            leverage.min(1.0)
        })
    })?;
    Ok(out)
}

/// What the residual and wild bootstraps need of a least-squares fit.
pub struct Influence {
    /// NaN if the columns are collinear.
    pub coefficients: Vec<f64>,
    pub residuals: Vec<f64>,
    /// `(XᵀX)⁻¹Xᵀ`, with a row for the intercept and for each slope.
    pub sensitivities: Vec<f64>,
}

/// With `is_rescaled`, each residual is divided by `√(1 - h)`, which gives it the noise's variance.
pub fn influence(job: &Job, dataset: &Dataset, is_rescaled: bool) -> Result<Influence> {
    let (plain, rows) = ([Candidate::PLAIN], dataset.all_rows());
    let factor = Factor::of(job, &terms_for(dataset, &plain)?, true, dataset, rows)?;
    let mut residuals = memory::zeros(rows.len())?;
    for_each_family(job, &factor, &plain, |_, family| {
        sweep(job, (dataset, &factor.basis), &family, vec![&mut residuals], |residual, leverage| {
            residual / if is_rescaled { (1.0 - leverage).max(1e-12).sqrt() } else { 1.0 }
        })
    })?;
    let Fit { basis, coefficients, whitening, .. } = Fit::from_factor(job, factor, &plain)?;
    let (raw, (size, rank)) = (basis.raw_coefficients(whitening.as_ref())?, whitening.shape());
    let to_raw = &whitening * MatRef::from_column_major_slice(&raw, size, rank).transpose();
    let mut sensitivities = memory::zero_grid(size, rows.len())?;
    basis.predict(
        job,
        &dataset.x,
        rows,
        to_raw.as_ref(),
        sensitivities.chunks_mut(rows.len()).collect(),
    )?;
    let coefficients = if rank < size {
        vec![f64::NAN; size]
    } else {
        basis.raw_coefficients(coefficients.as_ref())?
    };
    Ok(Influence { coefficients, residuals, sensitivities })
}

/// Each candidate's leave-one-out residuals. A row that the others say nothing about gets NaN.
pub fn residuals(
    job: &Job,
    dataset: &Dataset,
    intercept: bool,
    candidates: &[Candidate],
) -> Result<Vec<f64>> {
    let (terms, rows) = (terms_for(dataset, candidates)?, dataset.y.len());
    require!(rows > 1, "leave-one-out needs at least 2 rows");
    let factor = Factor::of(job, &terms, intercept, dataset, dataset.all_rows())?;
    let mut out = memory::zero_grid(candidates.len(), rows)?;
    let mut ranks = vec![0; candidates.len()];
    for_each_family(job, &factor, candidates, |_, family| {
        let mut all: Vec<_> = out.chunks_mut(rows).map(Some).collect();
        family.members.iter().for_each(|&member| ranks[member] = family.rank());
        let of_family = family.members.iter().filter_map(|&member| all[member].take()).collect();
        sweep(job, (dataset, &factor.basis), &family, of_family, |residual, leverage| {
            if 1.0 - leverage > LEAST_SLACK { residual / (1.0 - leverage) } else { f64::NAN }
        })
    })?;

    if first_non_finite(job, &out)?.is_none() {
        return Ok(out);
    }
    let is_doubtful =
        |&row: &usize| out[row..].iter().step_by(rows).any(|residual| residual.is_nan());
    let doubtful = memory::collect((0..rows).filter(is_doubtful))?;
    let refits = job.map(doubtful.len() * rows * terms.len() * 10, doubtful.iter(), |&row| {
        let others = memory::collect((0..rows as u32).filter(|&other| other as usize != row))?;
        let mut residuals = vec![0.0; candidates.len()];
        let fit = Fit::new(job, &terms, intercept, (dataset, Rows::Listed(&others)), candidates)?;
        fit.basis.predict(
            job,
            &dataset.x,
            Rows::Span { start: row, len: 1 },
            fit.coefficients.as_ref(),
            residuals.chunks_mut(1).collect(),
        )?;
        for (index, residual) in residuals.iter_mut().enumerate() {
            let is_determined = candidates[index].ridge > 0.0 || fit.ranks[index] >= ranks[index];
            *residual = if is_determined { dataset.y[row] - *residual } else { f64::NAN };
        }
        Ok(residuals)
    })?;
    for (&row, residuals) in doubtful.iter().zip(refits) {
        out[row..]
            .iter_mut()
            .step_by(rows)
            .zip(residuals)
            .for_each(|(slot, residual)| *slot = residual);
    }
    Ok(out)
}
