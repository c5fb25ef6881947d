//! Logistic regression by Newton's method.
//!
//! The terms are whitened once, by the least-squares solver, which deals with collinearity, scale and
//! the penalty on raw slopes. Folds and resamples then only change the rows' weights, and start from
//! the fit to all the rows.

mod classes;
mod held_out;
mod likelihood;
mod model;

pub use held_out::held_out;
pub use model::LogisticModel;

use super::basis::{Basis, Dataset};
use super::factor::{Factor, invert_upper};
use super::linear::{Candidate, for_each_family};
use super::terms::Terms;
use crate::matrix::{Factors, Panel, Rows, multiply, pieces, sum};
use crate::runtime::{Job, Result, ensure_room, memory, require};
use classes::Classes;
use faer::linalg::solvers::{Llt, Solve};
use faer::{Col, ColRef, Mat, MatRef, Side};
use likelihood::{Derivatives, Likelihood};

const MAX_STEPS: usize = 200;
const MAX_UNKNOWNS: usize = 10_000;
/// The root mean square error of the log-odds at which a fit stops.
const TOLERANCE: f64 = 1e-10;

pub struct Solution {
    /// Of the whitened directions, with a column for each contrast.
    point: Mat<f64>,
    /// Whether some log-odds grow without bound, because a plane separates classes.
    pub is_separated: bool,
}

pub struct Logistic {
    pub basis: Basis,
    /// From the ones and the terms to the whitened directions.
    whitening: Mat<f64>,
    classes: Classes,
    likelihood: Likelihood,
    /// Half the Hessian of the penalty.
    penalty: Mat<f64>,
    pub weights: Vec<f64>,
    pub rank: usize,
}

impl Logistic {
    /// `dataset.y` holds class numbers below `classes`.
    pub fn new(
        job: &Job,
        terms: &Terms,
        (dataset, rows): (&Dataset, Rows),
        classes: usize,
        candidate: Candidate,
    ) -> Result<Self> {
        require!(classes >= 2, "logistic regression needs at least 2 classes, but y has 1 class");
        ensure_room(rows.len(), terms.len().min(rows.len()))?;
        let factor = Factor::of(job, terms, true, dataset, rows)?;
        // A row's curvature is at most a quarter, so against the plain Gram matrix the ridge is 4×.
        let mut found = None;
        let quadrupled = Candidate { ridge: 4.0 * candidate.ridge, ..candidate };
        for_each_family(job, &factor, &[quadrupled], |_, family| {
            found = Some(family);
            Ok(())
        })?;
        let (family, basis) = (found.expect("one candidate, one family"), factor.basis);
        let classes = Classes::of(dataset, rows, classes)?;
        let (size, contrasts) = (family.rank() + 1, classes.contrasts());
        require!(
            size * contrasts <= MAX_UNKNOWNS,
            "a logistic fit has at most {MAX_UNKNOWNS} coefficients, and this has {}",
            size * contrasts
        );
        ensure_room(4 * size * contrasts, size * contrasts)?;

        let whitening = family.whitening * factor.weight.sqrt();
        let (factors, step) = (Factors::new(whitening.as_ref()), basis.panel_rows());
        let mut panels = memory::with_capacity(rows.len().div_ceil(step))?;
        for piece in pieces(0..rows.len(), step) {
            panels.push(Panel::new(piece.len(), size)?);
        }
        let tasks = pieces(0..rows.len(), step).zip(&mut panels);
        job.for_each_with(
            rows.len() * size,
            tasks,
            || basis.panel(rows.len()),
            |terms, (piece, panel)| {
                basis.load_terms(&dataset.x, rows.slice(piece), terms);
                multiply(terms, &factors, panel);
                Ok(())
            },
        )?;

        // With several classes, the penalty is that of slopes that sum to zero over the classes.
        let shared = if contrasts > 1 { 1.0 / (contrasts + 1) as f64 } else { 0.0 };
        let of_slopes = job.abandonable(
            family.penalty.nrows() * size * size / 20,
            &family.penalty,
            |penalty| penalty.transpose() * penalty,
        )? * (factor.weight / 4.0);
        let penalty =
            Mat::from_fn(size * contrasts, size * contrasts, |i, j| match (i % size, j % size) {
                (0, _) | (_, 0) => 0.0,
                (a, b) => (f64::from(i / size == j / size) - shared) * of_slopes[(a - 1, b - 1)],
            });
        let likelihood = Likelihood {
            panels,
            classes: memory::collect(rows.iter().map(|row| classes.renumbered(dataset.y[row])))?,
            contrasts,
        };
        let weights = memory::collect(rows.iter().map(|row| dataset.weight(row)))?;
        Ok(Self { basis, whitening, classes, likelihood, penalty, weights, rank: size - 1 })
    }

    fn shaped(&self, flat: ColRef<f64>) -> Mat<f64> {
        Mat::from_fn(self.rank + 1, self.likelihood.contrasts, |i, j| flat[j * (self.rank + 1) + i])
    }

    /// The Cholesky factor of the Hessian, and whether that is singular in all but rounding.
    fn factorize(&self, job: &Job, derivatives: &Derivatives) -> Result<Option<(Llt<f64>, bool)>> {
        let mut hessian = self.likelihood.hessian(derivatives) + &self.penalty;
        let size = hessian.norm_max();
        hessian
            .diagonal_mut()
            .column_vector_mut()
            .iter_mut()
            .for_each(|entry| *entry += 1e-14 * size);
        let cholesky = job.abandonable(hessian.nrows().pow(3) / 50, &hessian, |hessian| {
            hessian.llt(Side::Lower).ok()
        })?;
        Ok(cholesky.map(|cholesky| {
            let is_singular = cholesky
                .L()
                .diagonal()
                .column_vector()
                .iter()
                .any(|pivot| pivot * pivot < 1e-9 * size);
            (cholesky, is_singular)
        }))
    }

    /// `None` if, from a `start`, these weights leave a direction open: it would keep what the
    /// start knew of other rows.
    pub fn solve(
        &self,
        job: &Job,
        weights: &[f64],
        start: Option<&Solution>,
    ) -> Result<Option<Solution>> {
        let (size, contrasts) = (self.rank + 1, self.likelihood.contrasts);
        ensure_room(6 * size * contrasts, size * contrasts)?;
        let typical_weight = sum(weights, |weight| weight) / weights.len() as f64;
        let mut point = Col::from_fn(size * contrasts, |i| {
            start.map_or(0.0, |start| start.point[(i % size, i / size)])
        });
        let mut step: Col<f64> = Col::zeros(point.nrows());
        let (mut curvature, mut is_fresh, mut last_length) = (None, true, f64::INFINITY);
        for _ in 0..MAX_STEPS {
            job.check()?;
            let both = Mat::from_fn(size, 2 * contrasts, |i, j| {
                [&point, &step][j / contrasts][j % contrasts * size + i]
            });
            let derivatives = self.likelihood.derivatives(job, weights, both.as_ref(), is_fresh)?;
            let gradient = ColRef::from_slice(&derivatives.gradient) - &self.penalty * &point;
            // A step is sure to have gained if it is still uphill, or moved no log-odds far.
            if gradient.transpose() * &step < 0.0 && derivatives.largest_change > 1.0 {
                step *= 0.5;
                point -= &step;
                is_fresh = true;
                continue;
            }
            if is_fresh {
                match self.factorize(job, &derivatives)? {
                    Some((_, true)) | None if start.is_some() => return Ok(None),
                    Some((cholesky, _)) => curvature = Some(cholesky),
                    None => break,
                }
            }
            let Some(curvature) = &curvature else { break };
            step = curvature.solve(&gradient);
            point += &step;
            let length = step.norm_l2();
            let rate = if is_fresh { (30.0 * length).min(1.0) } else { length / last_length };
            let gain = gradient.transpose() * &step / typical_weight;
            if length * rate < TOLERANCE || is_fresh && gain < TOLERANCE * TOLERANCE {
                return Ok(Some(Solution {
                    point: self.shaped(point.as_ref()),
                    is_separated: false,
                }));
            }
            // Steps that stay long and gain nothing are running off to infinity.
            let is_long = length * (weights.len() as f64).sqrt() > 0.05;
            if is_fresh && gain < 1e-9 && is_long && derivatives.largest_change > 0.5 {
                break;
            }
            // An old Hessian serves for as long as the steps shrink fast. On such a run it would
            // shorten them, and hide it.
            is_fresh = (is_long && gain < 1e-4) || if is_fresh { length > 0.1 } else { rate > 0.1 };
            last_length = length;
        }
        Ok(Some(Solution { point: self.shaped(point.as_ref()), is_separated: true }))
    }

    /// The fit to every 16th panel of many, which spares all the rows the first few steps.
    fn rough_start(&self, job: &Job) -> Result<Option<Solution>> {
        const EVERY: usize = 16;
        let Likelihood { panels, classes, contrasts } = &self.likelihood;
        if self.weights.len() < EVERY * 1000.max(100 * self.penalty.nrows()) {
            return Ok(None);
        }
        let some = |all: &[f64]| {
            Vec::from_iter(all.chunks(panels[0].rows()).step_by(EVERY).flatten().copied())
        };
        let panels = panels.iter().step_by(EVERY).cloned().collect();
        let few = Self {
            basis: self.basis.clone(),
            whitening: Mat::new(),
            classes: self.classes.clone(),
            likelihood: Likelihood { panels, classes: some(classes), contrasts: *contrasts },
            penalty: &self.penalty / EVERY as f64,
            weights: some(&self.weights),
            rank: self.rank,
        };
        Ok(Some(few.fit(job)?).filter(|solution| !solution.is_separated))
    }

    pub fn fit(&self, job: &Job) -> Result<Solution> {
        if let Some(start) = self.rough_start(job)?
            && let Some(solution) = self
                .solve(job, &self.weights, Some(&start))?
                .filter(|solution| !solution.is_separated)
        {
            return Ok(solution);
        }
        Ok(self.solve(job, &self.weights, None)?.expect("a fit without a start always ends"))
    }

    /// In the basis, the constant first, with a column for each class after the first.
    pub fn coefficients(&self, solution: &Solution) -> Mat<f64> {
        self.classes.expand(&self.whitening * &solution.point)
    }

    /// For two classes, a matrix whose product with its transpose is the inverse Hessian.
    fn inverse_root(&self, job: &Job, solution: &Solution) -> Result<Mat<f64>> {
        require!(
            self.likelihood.contrasts == 1,
            "this needs two classes, not {}",
            self.likelihood.contrasts + 1
        );
        let at_rest =
            Mat::from_fn(
                self.rank + 1,
                2,
                |i, j| if j == 0 { solution.point[(i, 0)] } else { 0.0 },
            );
        let derivatives =
            self.likelihood.derivatives(job, &self.weights, at_rest.as_ref(), true)?;
        Ok(match self.factorize(job, &derivatives)? {
            Some((cholesky, _)) => invert_upper(cholesky.L().transpose()),
            None => Mat::full(self.rank + 1, self.rank + 1, f64::NAN),
        })
    }

    /// A matrix whose product with its transpose is the covariance of the coefficients.
    pub fn covariance_root(&self, job: &Job, solution: &Solution) -> Result<Mat<f64>> {
        Ok(&self.whitening * self.inverse_root(job, solution)?)
    }

    /// Each row's log-odds after one Newton step away from it (Rad and Maleki, 2020).
    fn approximate_loo(&self, job: &Job, solution: &Solution, out: &mut [f64]) -> Result<()> {
        let root = self.inverse_root(job, solution)?;
        let factors = |matrix: MatRef<f64>| Factors::new(matrix);
        let (of_root, of_point, step) = (
            factors(root.as_ref()),
            factors(solution.point.as_ref()),
            self.likelihood.panels[0].rows(),
        );
        let scratch = || Ok((Panel::new(step, self.rank + 1)?, Panel::new(step, 1)?));
        let tasks = self
            .likelihood
            .panels
            .iter()
            .zip(self.likelihood.classes.chunks(step).zip(self.weights.chunks(step)));
        job.for_each_with(
            out.len() * (20 + self.rank),
            tasks.zip(out.chunks_mut(step)),
            scratch,
            |(white, odds), ((panel, (classes, weights)), out)| {
                multiply(panel, &of_root, white);
                multiply(panel, &of_point, odds);
                for (row, (slot, &odds)) in out.iter_mut().zip(odds.column(0)).enumerate() {
                    let variance = weights[row]
                        * (0..=self.rank).map(|j| white.column(j)[row].powi(2)).sum::<f64>();
                    let chance = 1.0 / (1.0 + (-odds).exp());
                    *slot = odds
                        - variance * (classes[row] - chance)
                            / (1.0 - variance * chance * (1.0 - chance)).max(f64::EPSILON);
                }
                Ok(())
            },
        )
    }
}
