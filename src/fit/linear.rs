//! Linear models on a training set and across splits. One factorisation of a training set serves
//! every degree and ridge value.

use super::basis::{Basis, Sample};
use super::factor::{Factor, Gram};
use super::solve::Family;
use super::splits::Splits;
use super::terms::Terms;
use crate::matrix::Rows;
use crate::runtime::{Job, Result, memory, require};
use faer::Mat;

/// Which terms a fit uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subset {
    Degree(usize),
}

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub subset: Subset,
    pub ridge: f64,
}

/// The terms that serve all the candidates.
pub fn terms_for(sample: &Sample, candidates: &[Candidate]) -> Result<Terms> {
    require!(!candidates.is_empty(), "there are no candidates");
    require!(candidates.iter().all(|candidate| candidate.ridge >= 0.0), "a ridge is negative");
    let degree = |candidate: &Candidate| match candidate.subset {
        Subset::Degree(degree) => degree,
    };
    Terms::new(sample.x.columns(), candidates.iter().map(degree).fold(1, usize::max))
}

/// Hands `visit` the candidates' fits, with `members` as positions among the candidates.
pub(super) fn for_each_family(
    job: &Job,
    factor: &Factor,
    candidates: &[Candidate],
    mut visit: impl FnMut(&[usize], Family) -> Result<()>,
) -> Result<()> {
    for (first, candidate) in candidates.iter().enumerate() {
        let is_alike = |&index: &usize| candidates[index].subset == candidate.subset;
        if (0..first).any(|index| is_alike(&index)) {
            continue;
        }
        job.check()?;
        let alike: Vec<usize> = (first..candidates.len()).filter(is_alike).collect();
        let columns: Vec<usize> = match candidate.subset {
            Subset::Degree(degree) => {
                (0..Terms::count(factor.basis.frames.len() - 1, degree)).collect()
            }
        };
        let ridges: Vec<f64> = alike.iter().map(|&index| candidates[index].ridge).collect();
        for mut family in factor.solve(&columns, &ridges)? {
            family.members.iter_mut().for_each(|member| *member = alike[*member]);
            visit(&columns, family)?;
        }
    }
    Ok(())
}

/// Coefficients in a basis, the constant first, with one column for each prediction.
pub struct Fit<'a> {
    pub basis: Basis<'a>,
    pub coefficients: Mat<f64>,
    /// The terms that the last candidate uses.
    pub selected: Vec<usize>,
    pub ranks: Vec<usize>,
}

impl<'a> Fit<'a> {
    fn from_factor(job: &Job, factor: Factor<'a>, candidates: &[Candidate]) -> Result<Self> {
        memory::ensure_room(factor.basis.width(), 3 * candidates.len())?;
        let mut coefficients = Mat::zeros(factor.basis.width() - 1, candidates.len());
        let (response, mut selected, mut ranks) =
            (factor.basis.response(), Vec::new(), vec![0; candidates.len()]);
        for_each_family(job, &factor, candidates, |columns, family| {
            for (&member, own) in family.members.iter().zip(family.coefficients().col_iter()) {
                coefficients.col_mut(member).copy_from(own * response.scale);
                coefficients[(0, member)] += response.centre;
                ranks[member] = family.rank();
            }
            selected = columns.to_vec();
            Ok(())
        })?;
        Ok(Self { basis: factor.basis, coefficients, selected, ranks })
    }

    pub fn new(
        job: &Job,
        terms: &'a Terms,
        intercept: bool,
        (sample, rows): (&Sample, Rows),
        candidates: &[Candidate],
    ) -> Result<Self> {
        Self::from_factor(job, Factor::of(job, terms, intercept, sample, rows)?, candidates)
    }
}

/// Each candidate's predictions for the test rows of all the splits.
pub fn held_out(
    job: &Job,
    sample: &Sample,
    splits: &Splits,
    candidates: &[Candidate],
) -> Result<Vec<f64>> {
    let terms = terms_for(sample, candidates)?;
    let whole = match splits.trains_on_the_rest() && splits.count() > 2 {
        true => Gram::of(job, &terms, true, sample, sample.all_rows())?,
        false => None,
    };
    let per_split =
        sample.y.len() * terms.len() / 4 + (3000 + terms.len().pow(2)) * candidates.len();
    splits.predictions(
        job,
        (candidates.len(), per_split.saturating_mul(splits.count())),
        |split, out| {
            let test = splits.test(split);
            let factor = match whole
                .as_ref()
                .map(|whole| whole.factor_without(job, sample, test))
                .transpose()?
                .flatten()
            {
                Some(factor) => factor,
                None => Factor::of(job, &terms, true, sample, Rows::Listed(&splits.train(split)?))?,
            };
            let fit = Fit::from_factor(job, factor, candidates)?;
            fit.basis.predict(job, &sample.x, test, fit.coefficients.as_ref(), out)
        },
    )
}
