//! How well a score ranks one class above the rest.

use super::{FromWeights, Spec, Statistic};
use crate::matrix::Weight;
use crate::reduce::order::Order;
use crate::runtime::{Job, Result, memory, require};

pub fn build<'a>(job: &Job, spec: &Spec<'a>) -> Option<Result<Statistic<'a>>> {
    Some(match spec.name {
        "auc" => Classes::of(job, spec, 1.0).map(|classes| Auc(classes).into()),
        "average_precision" => AveragePrecision::of(job, spec).map(Statistic::from),
        _ => return None,
    })
}

struct Classes {
    positives: Order,
    negatives: Order,
    /// For each positive, the number of negatives before it, without and with its ties.
    among_negatives: Vec<(u32, u32)>,
}

impl Classes {
    /// Sorted by `direction` times the score.
    fn of(job: &Job, spec: &Spec, direction: f64) -> Result<Self> {
        require!(spec.columns.len() == 2, "{} takes 2 columns", spec.name);
        let scores = memory::collect(spec.columns[1].iter().map(|score| direction * score))?;
        let class = |is_positive| {
            Order::of(
                job,
                &scores,
                spec.rows().filter(|&row| (spec.columns[0][row] == spec.option(0)) == is_positive),
            )
        };
        let (positives, negatives) = (class(true)?, class(false)?);
        Ok(Self { among_negatives: negatives.ranks_of(&positives.values)?, positives, negatives })
    }
}

/// The chance that a positive outscores a negative, with ties as half.
struct Auc(Classes);

impl FromWeights for Auc {
    fn evaluate<W: Weight>(&self, _: &Job, weights: &[W], out: &mut [f64]) -> Result<()> {
        let negatives = self.0.negatives.running_weights(weights)?;
        let (mut wins, mut positives) = (0.0, 0.0);
        for (&row, &(below, not_above)) in self.0.positives.rows.iter().zip(&self.0.among_negatives)
        {
            let weight = weights[row as usize].into();
            wins += weight * (negatives[below as usize] + negatives[not_above as usize]);
            positives += weight;
        }
        out[0] = wins / 2.0 / positives / negatives[negatives.len() - 1];
        Ok(())
    }
}

/// The mean, over the positives, of the precision with that one's score as the threshold.
struct AveragePrecision {
    falling: Classes,
    among_positives: Vec<(u32, u32)>,
}

impl AveragePrecision {
    fn of(job: &Job, spec: &Spec) -> Result<Self> {
        let falling = Classes::of(job, spec, -1.0)?;
        Ok(Self {
            among_positives: falling.positives.ranks_of(&falling.positives.values)?,
            falling,
        })
    }
}

impl FromWeights for AveragePrecision {
    fn evaluate<W: Weight>(&self, _: &Job, weights: &[W], out: &mut [f64]) -> Result<()> {
        let Classes { positives, negatives, among_negatives } = &self.falling;
        let (hits, misses) =
            (positives.running_weights(weights)?, negatives.running_weights(weights)?);
        let mut total = 0.0;
        for ((&row, &(_, own)), &(_, others)) in
            positives.rows.iter().zip(&self.among_positives).zip(among_negatives)
        {
            let (hits, misses) = (hits[own as usize], misses[others as usize]);
            total += weights[row as usize].into() * (hits / (hits + misses).max(f64::MIN_POSITIVE));
        }
        out[0] = total / hits[hits.len() - 1];
        Ok(())
    }
}
