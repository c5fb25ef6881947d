//! Linear models on a training set and across splits. One factorisation of a training set serves
//! every degree, ridge value and stepwise size.

use super::basis::{Basis, Dataset, Prediction, predict_interleaved};
use super::dual::Dual;
use super::factor::Factor;
use super::gram::Downdates;
use super::model::{Array, Fitted, HeldOut, Model, Parameters, Settings};
use super::polynomial;
use super::sandwich;
use super::solve::Family;
use super::splits::Splits;
use super::terms::Terms;
use crate::matrix::{Matrix, Rows};
use crate::runtime::{Job, Result, ensure_room, require};
use faer::Mat;

/// Which terms a fit uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subset {
    Degree(usize),
    /// This many columns, by forward or backward stepwise selection.
    Forward(usize),
    Backward(usize),
}

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub subset: Subset,
    pub ridge: f64,
}

impl Candidate {
    /// Least squares on the columns as they are.
    pub const PLAIN: Self = Self { subset: Subset::Degree(1), ridge: 0.0 };

    /// From a `degree`, or else from a stepwise `size`.
    pub fn of(settings: &Settings) -> Result<Self> {
        let subset = match settings.flag("is_backward") {
            None => Subset::Degree(settings.count("degree")?),
            Some(false) => Subset::Forward(settings.count("size")?),
            Some(true) => Subset::Backward(settings.count("size")?),
        };
        Ok(Self { subset, ridge: settings.get("ridge").unwrap_or(0.0) })
    }
}

/// The degree of the terms that serve all the candidates.
pub(super) fn highest_degree(candidates: &[Candidate]) -> usize {
    let degree = |candidate: &Candidate| match candidate.subset {
        Subset::Degree(degree) => degree,
        Subset::Forward(_) | Subset::Backward(_) => 1,
    };
    candidates.iter().map(degree).fold(1, usize::max)
}

/// Least squares on a polynomial, or on columns chosen stepwise.
pub struct LinearModel {
    pub candidates: Vec<Candidate>,
    /// Held-out predictions always have one.
    pub intercept: bool,
    /// Whether a fit reports its standard errors: those for a noise of 1, and the robust ones.
    with_errors: bool,
}

impl LinearModel {
    pub fn new(candidates: &[Settings]) -> Result<Self> {
        let flag = |name| candidates.first().and_then(|settings| settings.flag(name));
        Ok(Self {
            candidates: candidates.iter().map(Candidate::of).collect::<Result<_>>()?,
            intercept: flag("intercept").unwrap_or(true),
            with_errors: flag("with_errors").unwrap_or(false),
        })
    }
}

impl Model for LinearModel {
    fn outputs(&self) -> usize {
        self.candidates.len()
    }

    fn fit(&self, job: &Job, dataset: &Dataset) -> Result<Fitted> {
        let terms = terms_for(dataset, &self.candidates)?;
        let fit =
            Fit::new(job, &terms, self.intercept, (dataset, dataset.all_rows()), &self.candidates)?;
        let mut fitted = polynomial::fitted(&fit.basis, fit.coefficients.as_ref(), fit.ranks[0])?;
        let selected = fit.selected.iter().map(|&term| term as f64);
        fitted.push(("selected", Array::column(selected.collect())));
        if self.with_errors {
            let errors = polynomial::standard_errors(&fit.basis, fit.whitening.as_ref())?;
            let robust = sandwich::hc3(job, dataset, &fit, &errors.values)?;
            fitted.push(("standard_errors", errors));
            fitted.push(("robust_standard_errors", Array::column(robust)));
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
        held_out(job, dataset, splits, &self.candidates).map(HeldOut::from)
    }
}

/// The terms that serve all the candidates.
pub fn terms_for(dataset: &Dataset, candidates: &[Candidate]) -> Result<Terms> {
    require!(!candidates.is_empty(), "there are no candidates");
    require!(candidates.iter().all(|candidate| candidate.ridge >= 0.0), "a ridge is negative");
    Terms::new(dataset.x.columns(), highest_degree(candidates))
}

/// Hands `visit` the candidates' fits, with `members` as positions among the candidates.
pub(super) fn for_each_family(
    job: &Job,
    factor: &Factor,
    candidates: &[Candidate],
    mut visit: impl FnMut(&[usize], Family) -> Result<()>,
) -> Result<()> {
    let (mut longest_forward, mut has_backward) = (0, false);
    for candidate in candidates {
        match candidate.subset {
            Subset::Degree(_) => {}
            Subset::Forward(size) => longest_forward = longest_forward.max(size),
            Subset::Backward(_) => has_backward = true,
        }
    }
    let forward =
        if longest_forward > 0 { factor.forward_order(job, longest_forward)? } else { Vec::new() };
    let backward = if has_backward { factor.backward_order(job)? } else { Vec::new() };

    for (first, candidate) in candidates.iter().enumerate() {
        let is_alike = |&index: &usize| candidates[index].subset == candidate.subset;
        if (0..first).any(|index| is_alike(&index)) {
            continue;
        }
        job.check()?;
        let alike: Vec<usize> = (first..candidates.len()).filter(is_alike).collect();
        let columns: Vec<usize> = match candidate.subset {
            Subset::Degree(degree) => {
                (0..Terms::count(factor.basis.standardizations.len() - 1, degree)).collect()
            }
            Subset::Forward(size) => forward.iter().copied().take(size).collect(),
            Subset::Backward(size) => backward.iter().copied().take(size).collect(),
        };
        let ridges: Vec<f64> = alike.iter().map(|&index| candidates[index].ridge).collect();
        for mut family in factor.solve(job, &columns, &ridges)? {
            family.members.iter_mut().for_each(|member| *member = alike[*member]);
            visit(&columns, family)?;
        }
    }
    Ok(())
}

/// Coefficients in a basis, the constant first, with one column for each prediction.
pub struct Fit {
    pub basis: Basis,
    pub coefficients: Mat<f64>,
    /// The terms that the last candidate uses.
    pub selected: Vec<usize>,
    pub ranks: Vec<usize>,
    /// The last candidate's. Without a ridge, its product with its transpose is `(XᵀWX)⁻¹`.
    pub whitening: Mat<f64>,
}

impl Fit {
    pub(super) fn from_factor(job: &Job, factor: Factor, candidates: &[Candidate]) -> Result<Self> {
        ensure_room(factor.basis.width(), 3 * candidates.len())?;
        let mut coefficients = Mat::zeros(factor.basis.width() - 1, candidates.len());
        let (response, mut selected, mut ranks) =
            (factor.basis.response(), Vec::new(), vec![0; candidates.len()]);
        let mut whitening = Mat::new();
        for_each_family(job, &factor, candidates, |columns, family| {
            for (&member, column) in family.members.iter().zip(family.coefficients().col_iter()) {
                coefficients.col_mut(member).copy_from(column * response.scale);
                coefficients[(0, member)] += response.centre;
                ranks[member] = family.rank();
            }
            (selected, whitening) = (columns.to_vec(), family.whitening);
            Ok(())
        })?;
        Ok(Self { basis: factor.basis, coefficients, selected, ranks, whitening })
    }

    pub fn new(
        job: &Job,
        terms: &Terms,
        intercept: bool,
        (dataset, rows): (&Dataset, Rows),
        candidates: &[Candidate],
    ) -> Result<Self> {
        Self::from_factor(job, Factor::of(job, terms, intercept, dataset, rows)?, candidates)
    }
}

/// Each candidate's predictions for the test rows of all the splits.
pub fn held_out(
    job: &Job,
    dataset: &Dataset,
    splits: &Splits,
    candidates: &[Candidate],
) -> Result<Vec<f64>> {
    let terms = terms_for(dataset, candidates)?;
    let downdates = Downdates::of(job, &terms, dataset, splits)?;
    let dual = Dual::of(job, &terms, dataset, candidates)?;
    let per_split =
        dataset.y.len() * terms.len() / 4 + (3000 + terms.len().pow(2)) * candidates.len();
    let nanoseconds = per_split.saturating_mul(splits.count());
    let fit = |split| {
        let quick = downdates
            .as_ref()
            .map(|downdates| downdates.factor(job, dataset, splits, split))
            .transpose()?;
        let factor = match quick.flatten() {
            Some(factor) => factor,
            None => Factor::of(job, &terms, true, dataset, Rows::Listed(&splits.train(split)?))?,
        };
        Fit::from_factor(job, factor, candidates)
    };
    if splits.are_long() && dual.is_none() {
        job.plan(splits.count());
        let fits = job
            .map(nanoseconds, 0..splits.count(), |split| fit(split).inspect(|_| job.advance(1)))?;
        let mut out = splits.room(candidates.len())?;
        let all =
            fits.iter().zip(splits.bands(&mut out)?).enumerate().map(|(split, (fit, (_, out)))| {
                Prediction {
                    basis: &fit.basis,
                    rows: splits.test(split),
                    coefficients: fit.coefficients.as_ref(),
                    out,
                }
            });
        return predict_interleaved(job, &dataset.x, all.collect()).map(|()| out);
    }
    splits.predictions(job, (candidates.len(), nanoseconds), |split, mut out| {
        let test = splits.test(split);
        if let Some(dual) = &dual {
            let (train, mut is_accurate) = (splits.train(split)?, true);
            for (candidate, out) in candidates.iter().zip(&mut out) {
                is_accurate = is_accurate
                    && dual.predict(job, dataset, (&train, test), candidate.ridge, out)?;
            }
            if is_accurate {
                return Ok(());
            }
        }
        let fit = fit(split)?;
        fit.basis.predict(job, &dataset.x, test, fit.coefficients.as_ref(), out)
    })
}
