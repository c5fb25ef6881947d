//! Regression coefficients: the intercept, then a slope for each column after the response.

use super::built_in::{BuiltIn, Failure};
use super::normal_equations::{MOST_SUMMED, NormalEquations};
use super::{FromWeights, Primitive, Statistic};
use crate::fit::linear::{Candidate, Fit};
use crate::fit::logistic::{Logistic, Solution};
use crate::fit::{Dataset, Terms};
use crate::matrix::{Matrix, Rows, Weight};
use crate::reduce::sums::Summed;
use crate::runtime::{Job, Result, memory, require};
use std::borrow::Cow;

const COLLINEAR: Option<Failure> = Some(Failure {
    cause: "a predictor is constant or a combination of others",
    remedy: "merge rare levels, or pass scheme=bf.Wild()",
});

pub const BUILT_INS: &[BuiltIn] = &[
    BuiltIn {
        has_coefficients: true,
        failure: COLLINEAR,
        ..BuiltIn::summed("ols", |job, primitive| {
            Design::of(primitive)?.least_squares(job, primitive)
        })
    },
    // For sums that are gathered piece by piece, where there is no other way.
    BuiltIn {
        has_coefficients: true,
        failure: COLLINEAR,
        ..BuiltIn::summed("ols_by_sums", NormalEquations::bind)
    },
    BuiltIn {
        has_coefficients: true,
        failure: Some(Failure {
            cause: "the classes are separated, or the predictors collinear",
            remedy: "use fewer predictors",
        }),
        ..BuiltIn::new("logistic", |job, primitive| {
            Ok(Logit::new(job, Design::of(primitive)?)?.into())
        })
    },
];

/// The rows that a fit uses, copied into one matrix.
struct Design {
    rows: Vec<u32>,
    y: Vec<f64>,
    x: Vec<f64>,
    terms: Terms,
}

impl Design {
    fn of(primitive: &Primitive) -> Result<Self> {
        require!(
            primitive.columns.len() > 1,
            "{} needs a response and a predictor",
            primitive.name
        );
        let (rows, slopes) =
            (memory::collect(primitive.rows().map(|row| row as u32))?, primitive.columns.len() - 1);
        let mut x = memory::with_capacity(rows.len().saturating_mul(slopes))?;
        primitive.columns[1..]
            .iter()
            .for_each(|column| x.extend(rows.iter().map(|&row| column[row as usize])));
        let y = memory::collect(rows.iter().map(|&row| primitive.columns[0][row as usize]))?;
        Ok(Self { rows, y, x, terms: Terms::new(slopes, 1)? })
    }

    fn slopes(&self) -> usize {
        self.terms.len()
    }

    fn sample<'a>(&'a self, weights: Option<&'a [f64]>) -> Result<Dataset<'a>> {
        Dataset::new(Matrix::new(&self.x, self.y.len(), self.slopes(), false)?, &self.y, weights)
    }

    fn weights_of_rows<W: Weight>(&self, weights: &[W]) -> Result<Option<Vec<f64>>> {
        let kept: Vec<f64> =
            memory::collect(self.rows.iter().map(|&row| weights[row as usize].into()))?;
        Ok(kept.iter().any(|&weight| weight > 0.0).then_some(kept))
    }

    /// The logistic model of these rows and its fit, unless that is separated or collinear.
    fn logistic(&self, job: &Job, weights: Option<&[f64]>) -> Result<Option<(Logistic, Solution)>> {
        let sample = self.sample(weights)?;
        let model =
            Logistic::new(job, &self.terms, (&sample, sample.all_rows()), 2, Candidate::PLAIN)?;
        let solution = model.fit(job)?;
        Ok((!solution.is_separated && model.rank == self.slopes()).then_some((model, solution)))
    }

    /// By the sums of whitened columns, whose products keep their digits. A resample in which
    /// they are no longer nearly orthogonal is refitted.
    fn least_squares<'a>(self, job: &Job, primitive: &Primitive<'a>) -> Result<Statistic<'a>> {
        let (slopes, rows) = (self.slopes(), Rows::all(self.y.len()));
        if slopes > MOST_SUMMED || rows.is_empty() {
            return Ok(Refitted(self).into());
        }
        let sample = self.sample(None)?;
        let fit = Fit::new(job, &self.terms, true, (&sample, rows), &[Candidate::PLAIN])?;
        if fit.ranks[0] < slopes {
            return Ok(Refitted(self).into());
        }
        let whitening = fit.whitening.get(.., 1..);
        let mut white = (0..slopes)
            .map(|_| memory::zeros(primitive.row_count()))
            .collect::<Result<Vec<_>>>()?;
        let heads = white.iter_mut().map(|column| &mut column[..rows.len()]).collect();
        fit.basis.predict(job, &sample.x, rows, whitening, heads)?;
        if rows.len() < primitive.row_count() {
            for column in &mut white {
                (0..rows.len())
                    .rev()
                    .for_each(|index| column.swap(index, self.rows[index] as usize));
            }
        }
        let formula = NormalEquations::of_whitened(
            slopes,
            rows.len(),
            fit.basis.raw_coefficients(whitening)?,
        );
        let columns =
            [primitive.columns[0].into()].into_iter().chain(white.into_iter().map(Cow::Owned));
        let mut summed = Summed::of_columns(job, Box::new(formula), primitive, columns.collect())?;
        summed.exact = Some(Box::new(Refitted(self)));
        Ok(Statistic::Sums(summed))
    }
}

/// Least squares by a fit to each resample. Collinear columns have no coefficients.
struct Refitted(Design);

impl FromWeights for Refitted {
    fn outputs(&self) -> usize {
        self.0.slopes() + 1
    }

    fn evaluate<W: Weight>(&self, job: &Job, weights: &[W], out: &mut [f64]) -> Result<()> {
        out.fill(f64::NAN);
        let Some(weights) = self.0.weights_of_rows(weights)? else { return Ok(()) };
        let present =
            memory::collect((0..weights.len() as u32).filter(|&row| weights[row as usize] > 0.0))?;
        let fit = Fit::new(
            job,
            &self.0.terms,
            true,
            (&self.0.sample(Some(&weights))?, Rows::Listed(&present)),
            &[Candidate::PLAIN],
        )?;
        if fit.ranks[0] == self.0.slopes() {
            out.copy_from_slice(&fit.basis.raw_coefficients(fit.coefficients.as_ref())?);
        }
        Ok(())
    }
}

/// Logistic regression of a 0/1 response. A separated resample has no coefficients.
struct Logit {
    design: Design,
    /// The model of all the rows and its fit, unless that is separated or collinear.
    whole: Option<(Logistic, Solution)>,
}

impl Logit {
    fn new(job: &Job, design: Design) -> Result<Self> {
        let whole = if design.y.is_empty() { None } else { design.logistic(job, None)? };
        Ok(Self { design, whole })
    }
}

impl FromWeights for Logit {
    fn outputs(&self) -> usize {
        self.design.slopes() + 1
    }

    fn evaluate<W: Weight>(&self, job: &Job, weights: &[W], out: &mut [f64]) -> Result<()> {
        out.fill(f64::NAN);
        let Some(weights) = self.design.weights_of_rows(weights)? else { return Ok(()) };
        let mut write = |model: &Logistic, solution: &Solution| {
            if !solution.is_separated {
                out.copy_from_slice(
                    &model.basis.raw_coefficients(model.coefficients(solution).as_ref())?,
                );
            }
            Ok(())
        };
        if let Some((model, start)) = &self.whole
            && let Some(solution) = model.solve(job, &weights, Some(start))?
        {
            return write(model, &solution);
        }
        // Rows that are left out may have spoilt the whitening of the whole.
        if let Some((model, solution)) = self.design.logistic(job, Some(&weights))? {
            write(&model, &solution)?;
        }
        Ok(())
    }
}
