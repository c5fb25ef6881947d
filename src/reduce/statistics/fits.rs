//! Regression coefficients: the intercept, then a slope for each column after the response.

use super::{FromWeights, Spec, Statistic};
use crate::fit::linear::{Candidate, Fit, Subset};
use crate::fit::logistic::{Logistic, Solution};
use crate::fit::{Sample, Terms};
use crate::matrix::{Frame, Matrix, Panel, Rows, Weight, sum};
use crate::reduce::sums::{Formula, Summed};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use std::ops::Range;

const PLAIN: Candidate = Candidate { subset: Subset::Degree(1), ridge: 0.0 };
/// Past this many slopes, their products are too many to keep in the cache.
const MOST_SUMMED: usize = 40;
/// Sums square the condition number, so they are used only below this variance inflation.
const MOST_INFLATION: f64 = 1e4;

pub fn build<'a>(job: &Job, spec: &Spec<'a>) -> Option<Result<Statistic<'a>>> {
    Some(match spec.name {
        "ols" => Design::of(spec).and_then(|design| match design.suits_sums(job)? {
            true => NormalEquations::bind(spec),
            false => Ok(Refitted(design).into()),
        }),
        // For sums that are gathered piece by piece, where there is no other way.
        "ols_by_sums" => NormalEquations::bind(spec),
        "logistic" => Design::of(spec).and_then(|design| Ok(Logit::new(job, design)?.into())),
        _ => return None,
    })
}

/// The rows that a fit uses, copied into one matrix.
struct Design {
    rows: Vec<u32>,
    y: Vec<f64>,
    x: Vec<f64>,
    terms: Terms,
}

impl Design {
    fn of(spec: &Spec) -> Result<Self> {
        require!(spec.columns.len() > 1, "{} needs a response and a predictor", spec.name);
        let (rows, slopes) =
            (memory::collect(spec.rows().map(|row| row as u32))?, spec.columns.len() - 1);
        let mut x = memory::with_capacity(rows.len().saturating_mul(slopes))?;
        spec.columns[1..]
            .iter()
            .for_each(|column| x.extend(rows.iter().map(|&row| column[row as usize])));
        let y = memory::collect(rows.iter().map(|&row| spec.columns[0][row as usize]))?;
        Ok(Self { rows, y, x, terms: Terms::new(slopes, 1)? })
    }

    fn slopes(&self) -> usize {
        self.terms.len()
    }

    fn sample<'a>(&'a self, weights: Option<&'a [f64]>) -> Result<Sample<'a>> {
        Sample::new(Matrix::new(&self.x, self.y.len(), self.slopes(), false)?, &self.y, weights)
    }

    fn own_weights<W: Weight>(&self, weights: &[W]) -> Result<Option<Vec<f64>>> {
        let own: Vec<f64> =
            memory::collect(self.rows.iter().map(|&row| weights[row as usize].into()))?;
        Ok(own.iter().any(|&weight| weight > 0.0).then_some(own))
    }

    fn suits_sums(&self, job: &Job) -> Result<bool> {
        if self.slopes() > MOST_SUMMED || self.y.is_empty() {
            return Ok(false);
        }
        let fit = Fit::new(
            job,
            &self.terms,
            true,
            (&self.sample(None)?, Rows::all(self.y.len())),
            &[PLAIN],
        )?;
        let inflation = |(j, column): (usize, &[f64])| {
            let squares = sum(column, |value| fit.basis.frames[j].standard(value).powi(2));
            squares * fit.whitening.row(j + 1).squared_norm_l2()
        };
        Ok(fit.ranks[0] == self.slopes()
            && self
                .x
                .chunks(self.y.len())
                .enumerate()
                .all(|column| inflation(column) < MOST_INFLATION))
    }
}

/// Least squares from the sums of the columns and of their products.
struct NormalEquations {
    slopes: usize,
}

impl NormalEquations {
    fn bind<'a>(spec: &Spec<'a>) -> Result<Statistic<'a>> {
        let slopes = spec.columns.len() - 1;
        require!(slopes <= MOST_SUMMED, "sums can serve ols with at most {MOST_SUMMED} predictors");
        Summed::bind(Box::new(Self { slopes }), spec)
    }
}

impl Formula for NormalEquations {
    /// The response and the predictors; then each predictor times the response, the predictors
    /// before it, and itself.
    fn features(&self) -> usize {
        (self.slopes + 1) * (self.slopes + 4) / 2 - 1
    }

    fn outputs(&self) -> usize {
        self.slopes + 1
    }

    fn is_centred(&self) -> bool {
        true
    }

    fn fill(
        &self,
        columns: &[&[f64]],
        rows: Range<usize>,
        frames: &[Frame],
        (panel, first): (&mut Panel, usize),
    ) {
        let rows = Rows::Span { start: rows.start, len: rows.len() };
        vectorized!({
            for ((column, frame), out) in columns.iter().zip(frames).zip(panel.columns_mut(first)) {
                rows.gather(column, out, |value| frame.standard(value));
            }
            let pairs =
                (1..columns.len()).flat_map(|i| (0..=i).map(move |j| (first + i, first + j)));
            for (target, pair) in (first + columns.len()..).zip(pairs) {
                panel.combine(target, pair, |a, b| a * b);
            }
        });
    }

    /// Cholesky's method on the stack: at this size a library call would cost more than the sums.
    fn finish(&self, n: f64, sums: &[f64], frames: &[Frame], out: &mut [f64]) {
        let (slopes, (totals, products)) = (self.slopes, sums.split_at(self.slopes + 1));
        let row_start = |i: usize| i * (i + 1) / 2 - 1;
        let mut lower = [0.0; (MOST_SUMMED + 1) * (MOST_SUMMED + 2) / 2];
        for i in 1..=slopes {
            let (earlier, row) = lower.split_at_mut(row_start(i));
            let centred = |j: usize| products[row_start(i) + j] - totals[i] * totals[j] / n;
            let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
            for j in 1..i {
                let other = &earlier[row_start(j)..];
                row[j] = (centred(j) - inner(&row[1..j], &other[1..j])) / other[j];
            }
            let pivot = centred(i) - inner(&row[1..i], &row[1..i]);
            row[i] =
                if pivot > 1e-9 * products[row_start(i) + i] { pivot.sqrt() } else { f64::NAN };
            row[0] =
                (centred(0) - (1..i).map(|j| row[j] * earlier[row_start(j)]).sum::<f64>()) / row[i];
        }
        for i in (1..=slopes).rev() {
            let later: f64 = (i + 1..=slopes).map(|j| lower[row_start(j) + i] * out[j]).sum();
            out[i] = (lower[row_start(i)] - later) / lower[row_start(i) + i];
        }
        out[0] = frames[0].raw(totals[0] / n);
        for i in 1..=slopes {
            out[i] *= frames[0].scale / frames[i].scale;
            out[0] -= out[i] * frames[i].raw(totals[i] / n);
        }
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
        let Some(weights) = self.0.own_weights(weights)? else { return Ok(()) };
        let present =
            memory::collect((0..weights.len() as u32).filter(|&row| weights[row as usize] > 0.0))?;
        let fit = Fit::new(
            job,
            &self.0.terms,
            true,
            (&self.0.sample(Some(&weights))?, Rows::Listed(&present)),
            &[PLAIN],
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
        let mut whole = None;
        if !design.y.is_empty() {
            let model = Logistic::new(
                job,
                &design.terms,
                (&design.sample(None)?, Rows::all(design.y.len())),
                2,
                PLAIN,
            )?;
            let solution = model.fit(job)?;
            whole = (!solution.is_separated && model.rank == design.slopes())
                .then_some((model, solution));
        }
        Ok(Self { design, whole })
    }
}

impl FromWeights for Logit {
    fn outputs(&self) -> usize {
        self.design.slopes() + 1
    }

    fn evaluate<W: Weight>(&self, job: &Job, weights: &[W], out: &mut [f64]) -> Result<()> {
        out.fill(f64::NAN);
        if let (Some((model, start)), Some(weights)) =
            (&self.whole, self.design.own_weights(weights)?)
            && let Some(solution) =
                model.solve(job, &weights, Some(start))?.filter(|solution| !solution.is_separated)
        {
            out.copy_from_slice(
                &model.basis.raw_coefficients(model.coefficients(&solution).as_ref())?,
            );
        }
        Ok(())
    }
}
