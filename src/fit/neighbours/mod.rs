//! Nearest-neighbour predictions. One search serves every number of neighbours.

mod model;
mod nearest;
mod pruned;
mod tree;

use super::basis::Dataset;
use super::splits::Splits;
use crate::matrix::{Matrix, Rows, carve, pieces};
use crate::runtime::{Job, Result, memory, require};
pub use model::NeighboursModel;
use nearest::Nearest;
use pruned::PrunedSearch;
use tree::Tree;

const BATCH: usize = 64;

enum Search<'a> {
    Tree(Tree),
    Pruned(PrunedSearch<'a>),
}

pub struct Neighbours<'a> {
    pub dataset: Dataset<'a>,
    /// The number of classes that `dataset.y` numbers, or 0 for a regression.
    pub classes: usize,
    pub ks: &'a [usize],
}

impl Neighbours<'_> {
    /// For each `k`, the mean, or each class's share of the votes.
    fn outputs(&self) -> usize {
        self.ks.len() * self.classes.max(1)
    }

    /// With `skips_itself`, the test rows are training rows, and none is its own neighbour.
    fn vote(
        &self,
        job: &Job,
        train: Rows,
        (x, test): (&Matrix, Rows),
        skips_itself: bool,
        out: Vec<&mut [f64]>,
    ) -> Result<()> {
        let (most, available) =
            (self.ks.iter().copied().max().unwrap_or(0), train.len() - usize::from(skips_itself));
        require!(most > 0 && !self.ks.contains(&0), "k must be at least 1");
        require!(most <= available, "k={most} is more than the {available} training rows");
        require!(
            x.columns() == self.dataset.x.columns(),
            "X does not have the columns that the model was fitted to"
        );
        let search = match Tree::suits(train.len(), x.columns(), test.len()) {
            true => Search::Tree(Tree::new(job, &self.dataset.x, train)?),
            false => Search::Pruned(PrunedSearch::new(self.dataset.x, train)?),
        };
        let mut by_size: Vec<usize> = (0..self.ks.len()).collect();
        by_size.sort_by_key(|&index| self.ks[index]);

        let width = self.classes.max(1);
        let scratch = || {
            let queries = (0..BATCH.min(test.len())).map(|_| Nearest::new(most, x.columns()));
            Ok((queries.collect::<Result<Vec<_>>>()?, memory::zeros::<f64>(width)?))
        };
        let nanoseconds = test.len().saturating_mul(500 + train.len() * x.columns() / 16);
        job.for_each_with(
            nanoseconds,
            carve(out, pieces(0..test.len(), BATCH))?.into_iter(),
            scratch,
            |(queries, totals), (batch, mut out)| {
                let queries = &mut queries[..batch.len()];
                for (query, row) in queries.iter_mut().zip(test.slice(batch).iter()) {
                    query
                        .point
                        .iter_mut()
                        .enumerate()
                        .for_each(|(column, slot)| *slot = x.get(row, column));
                    query.excluded = skips_itself.then_some(row as u32);
                }
                match &search {
                    Search::Tree(tree) => tree.search(queries),
                    Search::Pruned(pruned) => pruned.search(job, queries)?,
                }
                for (position, query) in queries.iter().enumerate() {
                    let (mut responses, mut counted) =
                        (query.rows().map(|row| self.dataset.y[row]), 0);
                    totals.fill(0.0);
                    for &index in &by_size {
                        for response in responses.by_ref().take(self.ks[index] - counted) {
                            match self.classes {
                                0 => totals[0] += response,
                                _ => totals[(response as usize).min(width - 1)] += 1.0,
                            }
                        }
                        counted = self.ks[index];
                        out[index * width..]
                            .iter_mut()
                            .zip(&*totals)
                            .for_each(|(out, total)| out[position] = total / counted as f64);
                    }
                }
                Ok(())
            },
        )
    }

    /// The outputs for each training row, from all the others.
    pub fn leave_one_out(&self, job: &Job) -> Result<Vec<f64>> {
        let rows = self.dataset.all_rows();
        let mut out = memory::zero_grid(self.outputs(), rows.len())?;
        self.vote(job, rows, (&self.dataset.x, rows), true, out.chunks_mut(rows.len()).collect())?;
        Ok(out)
    }

    pub fn held_out(&self, job: &Job, splits: &Splits) -> Result<Vec<f64>> {
        splits.predictions(
            job,
            (self.outputs(), splits.count().saturating_mul(self.dataset.y.len() * 100)),
            |split, out| {
                self.vote(
                    job,
                    Rows::Listed(&splits.train(split)?),
                    (&self.dataset.x, splits.test(split)),
                    false,
                    out,
                )
            },
        )
    }
}
