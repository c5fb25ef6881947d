//! How well a prediction matches the truth. Each metric serves the bootstrap and cross-validation
//! alike. Classes are numbered; a probability is that of the class given as an option.

use super::{Primitive, Statistic};
use crate::matrix::Standardization;
use crate::reduce::sums::{FromSums, spread};
use crate::runtime::{Job, Result};

pub fn build<'a>(job: &Job, primitive: &Primitive<'a>) -> Option<Result<Statistic<'a>>> {
    let positive = primitive.option(0);
    let rate =
        |numerator, denominator| Rate { positive, numerator, denominator }.bind(job, primitive);
    Some(match primitive.name {
        "mse" => mean_loss(|truth, prediction| (truth - prediction).powi(2)).bind(job, primitive),
        "rmse" => MeanLoss {
            loss: |truth: f64, prediction: f64| (truth - prediction).powi(2),
            root: true,
        }
        .bind(job, primitive),
        "mae" => mean_loss(|truth, prediction| (truth - prediction).abs()).bind(job, primitive),
        "r2" => RSquared.bind(job, primitive),
        "error_rate" => {
            mean_loss(|truth, prediction| f64::from(truth != prediction)).bind(job, primitive)
        }
        "accuracy" => {
            mean_loss(|truth, prediction| f64::from(truth == prediction)).bind(job, primitive)
        }
        "precision" => rate([1.0, 0.0, 0.0, 0.0], [1.0, 1.0, 0.0, 0.0]),
        "recall" => rate([1.0, 0.0, 0.0, 0.0], [1.0, 0.0, 1.0, 0.0]),
        "f1" => rate([2.0, 0.0, 0.0, 0.0], [2.0, 1.0, 1.0, 0.0]),
        "false_negative_rate" => rate([0.0, 0.0, 1.0, 0.0], [1.0, 0.0, 1.0, 0.0]),
        "false_positive_rate" => rate([0.0, 1.0, 0.0, 0.0], [0.0, 1.0, 0.0, 1.0]),
        "cost" => rate([0.0, primitive.option(1), primitive.option(2), 0.0], [1.0; 4]),
        // The share of the rows in which either column has the class.
        "either_share" => {
            mean_loss(move |a, b| f64::from(a == positive || b == positive)).bind(job, primitive)
        }
        "brier" => mean_loss(move |truth, p| (f64::from(truth == positive) - p).powi(2))
            .bind(job, primitive),
        "log_loss" => mean_loss(move |truth, p| {
            // Clipped as in scikit-learn, so that one sure mistake is not infinitely bad.
            -(if truth == positive { p } else { 1.0 - p })
                .clamp(f64::EPSILON, 1.0 - f64::EPSILON)
                .ln()
        })
        .bind(job, primitive),
        _ => return None,
    })
}

struct MeanLoss<L> {
    loss: L,
    root: bool,
}

fn mean_loss<L: Fn(f64, f64) -> f64>(loss: L) -> MeanLoss<L> {
    MeanLoss { loss, root: false }
}

impl<L: Fn(f64, f64) -> f64 + Send + Sync + 'static> FromSums<2, 1> for MeanLoss<L> {
    fn features(&self, [truth, prediction]: [f64; 2], _: &[Standardization; 2]) -> [f64; 1] {
        [(self.loss)(truth, prediction)]
    }

    #[inline(always)]
    fn finish(&self, n: f64, [loss]: [f64; 1], _: &[Standardization; 2]) -> f64 {
        if self.root { (loss / n).sqrt() } else { loss / n }
    }
}

struct RSquared;

impl FromSums<2, 3> for RSquared {
    const CENTRED: bool = true;

    fn features(
        &self,
        [truth, prediction]: [f64; 2],
        [standardization, _]: &[Standardization; 2],
    ) -> [f64; 3] {
        let y = standardization.standard(truth);
        [y, y * y, ((truth - prediction) / standardization.scale).powi(2)]
    }

    #[inline(always)]
    fn finish(&self, n: f64, [y, yy, residual]: [f64; 3], _: &[Standardization; 2]) -> f64 {
        let total = spread(n, y, yy);
        if total > 0.0 { 1.0 - residual / total } else { f64::NAN }
    }
}

/// A ratio of two weightings of the true positives, false positives, false negatives and true
/// negatives, in that order.
struct Rate {
    positive: f64,
    numerator: [f64; 4],
    denominator: [f64; 4],
}

impl FromSums<2, 2> for Rate {
    fn features(&self, [truth, prediction]: [f64; 2], _: &[Standardization; 2]) -> [f64; 2] {
        let [truth, said] = [truth, prediction].map(|class| f64::from(class == self.positive));
        // As products, because a choice among the four would compile to a slow gather.
        [self.numerator, self.denominator].map(|[tp, fp, fn_, tn]| {
            said * (truth * tp + (1.0 - truth) * fp)
                + (1.0 - said) * (truth * fn_ + (1.0 - truth) * tn)
        })
    }

    #[inline(always)]
    fn finish(&self, _: f64, [numerator, denominator]: [f64; 2], _: &[Standardization; 2]) -> f64 {
        numerator / denominator
    }
}
