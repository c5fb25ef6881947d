//! Logistic regression as a [`Model`]. Its outputs are the log-odds of each class against the first.

use super::{Logistic, held_out};
use crate::fit::linear::{Candidate, highest_degree, terms_for};
use crate::fit::model::{Array, Fitted, HeldOut, Model, Parameters, Settings};
use crate::fit::{Dataset, Splits, polynomial};
use crate::matrix::Matrix;
use crate::runtime::{Job, Result, require};

pub struct LogisticModel {
    candidates: Vec<Candidate>,
    classes: usize,
    /// Whether a fit reports its standard errors.
    with_errors: bool,
}

impl LogisticModel {
    pub fn new(candidates: &[Settings], classes: usize) -> Result<Self> {
        Ok(Self {
            candidates: candidates.iter().map(Candidate::of).collect::<Result<_>>()?,
            classes,
            with_errors: candidates
                .iter()
                .any(|settings| settings.flag("with_errors") == Some(true)),
        })
    }
}

impl Model for LogisticModel {
    fn outputs(&self) -> usize {
        self.candidates.len() * self.classes.saturating_sub(1)
    }

    fn fit(&self, job: &Job, dataset: &Dataset) -> Result<Fitted> {
        require!(self.candidates.len() == 1, "a logistic fit takes one candidate");
        let terms = terms_for(dataset, &self.candidates)?;
        let rows = (dataset, dataset.all_rows());
        let logistic = Logistic::new(job, &terms, rows, self.classes, self.candidates[0])?;
        let solution = logistic.fit(job)?;
        let coefficients = logistic.coefficients(&solution);
        let mut fitted = polynomial::fitted(&logistic.basis, coefficients.as_ref(), logistic.rank)?;
        fitted.push(("is_separated", Array::scalar(f64::from(solution.is_separated))));
        if self.with_errors {
            let root = logistic.covariance_root(job, &solution)?;
            let errors = polynomial::standard_errors(&logistic.basis, root.as_ref())?;
            fitted.push(("standard_errors", errors));
        }
        Ok(fitted)
    }

    fn predict(
        &self,
        job: &Job,
        parameters: &Parameters,
        x: &Matrix,
        out: Vec<&mut [f64]>,
    ) -> Result<()> {
        polynomial::predict(job, (highest_degree(&self.candidates), parameters), x, out)
    }

    fn held_out(&self, job: &Job, dataset: &Dataset, splits: &Splits) -> Result<HeldOut> {
        held_out(job, dataset, self.classes, Some(splits), &self.candidates)
    }

    /// An approximation, by one Newton step from the fit to all the rows.
    fn leave_one_out(&self, job: &Job, dataset: &Dataset) -> Result<HeldOut> {
        held_out(job, dataset, self.classes, None, &self.candidates)
    }
}
