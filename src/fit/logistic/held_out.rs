//! Logistic regression across splits. Each starts from the fit to all the rows.

use super::{Classes, Logistic, Solution};
use crate::fit::linear::{Candidate, terms_for};
use crate::fit::model::HeldOut;
use crate::fit::{Dataset, Splits};
use crate::matrix::Rows;
use crate::runtime::{Job, Result, memory, require};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// For each candidate and contrast, the log-odds of the test rows, and whether any fit was
/// separated. Without splits, it is approximate leave-one-out.
pub fn held_out(
    job: &Job,
    dataset: &Dataset,
    classes: usize,
    splits: Option<&Splits>,
    candidates: &[Candidate],
) -> Result<HeldOut> {
    let terms = terms_for(dataset, candidates)?;
    let is_separated = AtomicBool::new(false);
    let mut all = Vec::new();
    for &candidate in candidates {
        let whole = Logistic::new(job, &terms, (dataset, dataset.all_rows()), classes, candidate)?;
        let start = whole.fit(job)?;
        let note = |solution: &Solution| {
            is_separated.fetch_or(solution.is_separated && candidate.ridge == 0.0, Relaxed)
        };
        let Some(splits) = splits else {
            require!(
                !(start.is_separated && candidate.ridge == 0.0),
                "a plane separates the classes, so approximate leave-one-out would be far too hopeful; set ridge above 0, or use K-fold"
            );
            let mut out = memory::zeros(dataset.y.len())?;
            whole.approximate_loo(job, &start, &mut out)?;
            all.push(out);
            continue;
        };
        let nanoseconds =
            splits.count().saturating_mul(5000 + dataset.y.len() * (10 + terms.len()));
        all.push(splits.predictions(job, (classes - 1, nanoseconds), |split, out| {
            let (train, test) = (splits.train(split)?, splits.test(split));
            if !start.is_separated
                && Classes::of(dataset, Rows::Listed(&train), classes)? == whole.classes
            {
                let mut weights: Vec<f64> = memory::zeros(dataset.y.len())?;
                train.iter().for_each(|&row| weights[row as usize] += whole.weights[row as usize]);
                if let Some(solution) = whole
                    .solve(job, &weights, Some(&start))?
                    .filter(|solution| !solution.is_separated)
                {
                    return whole.basis.predict(
                        job,
                        &dataset.x,
                        test,
                        whole.coefficients(&solution).as_ref(),
                        out,
                    );
                }
            }
            // Where the answer depends on the path, the path must know nothing of the test rows.
            let alone =
                Logistic::new(job, &terms, (dataset, Rows::Listed(&train)), classes, candidate)?;
            let solution = alone.fit(job)?;
            note(&solution);
            alone.basis.predict(job, &dataset.x, test, alone.coefficients(&solution).as_ref(), out)
        })?);
    }
    let mut out = memory::with_capacity(all.iter().map(Vec::len).sum())?;
    all.into_iter().for_each(|part| out.extend(part));
    Ok(HeldOut { outputs: out, is_separated: is_separated.into_inner() })
}
