//! How well a prediction matches the truth. Each metric serves the bootstrap and cross-validation
//! alike. Classes are numbered; a probability is that of the class given as an option.

use super::built_in::{
    BuiltIn, CONSTANT_COLUMN, EMPTY_CLASS, Failure, Metric, NON_NEGATIVE, UNIT, outcome,
};
use super::{Primitive, Statistic};
use crate::matrix::Standardization;
use crate::reduce::sums::{FromSums, spread};
use crate::runtime::{Job, Result};

pub const BUILT_INS: &[BuiltIn] = &[
    BuiltIn {
        range: NON_NEGATIVE,
        metric: Some(Metric { is_mean: true, ..Metric::loss("numbers") }),
        ..BuiltIn::summed("mse", |job, primitive| mean_loss(squared_error).bind(job, primitive))
    },
    BuiltIn {
        range: NON_NEGATIVE,
        metric: Some(Metric::loss("numbers")),
        ..BuiltIn::summed("rmse", |job, primitive| {
            MeanLoss { loss: squared_error, root: true }.bind(job, primitive)
        })
    },
    BuiltIn {
        range: NON_NEGATIVE,
        metric: Some(Metric { is_mean: true, ..Metric::loss("numbers") }),
        ..BuiltIn::summed("mae", |job, primitive| {
            mean_loss(|truth, prediction| (truth - prediction).abs()).bind(job, primitive)
        })
    },
    BuiltIn {
        range: (f64::NEG_INFINITY, 1.0),
        failure: CONSTANT_COLUMN,
        metric: Some(Metric::score("numbers")),
        ..BuiltIn::summed("r2", |job, primitive| RSquared.bind(job, primitive))
    },
    BuiltIn {
        range: UNIT,
        outcomes: Some(|rows| {
            rows.classify(|truth, prediction, _| outcome::of_event(truth != prediction))
        }),
        metric: Some(Metric { is_mean: true, ..Metric::loss("labels") }),
        ..BuiltIn::summed("error_rate", |job, primitive| {
            mean_loss(|truth, prediction| f64::from(truth != prediction)).bind(job, primitive)
        })
    },
    BuiltIn {
        range: UNIT,
        outcomes: Some(|rows| {
            rows.classify(|truth, prediction, _| outcome::of_event(truth == prediction))
        }),
        metric: Some(Metric { is_mean: true, ..Metric::score("labels") }),
        ..BuiltIn::summed("accuracy", |job, primitive| {
            mean_loss(|truth, prediction| f64::from(truth == prediction)).bind(job, primitive)
        })
    },
    BuiltIn {
        range: UNIT,
        failure: Some(Failure {
            cause: "no row is predicted to be positive",
            remedy: "pass strata= the predictions",
        }),
        outcomes: Some(|rows| {
            rows.classify(|truth, prediction, positive| {
                outcome::given(prediction == positive, truth == positive)
            })
        }),
        metric: Some(Metric {
            has_positive: true,
            micro: Some("accuracy"),
            ..Metric::score("labels")
        }),
        ..BuiltIn::summed("precision", |job, primitive| PRECISION.bind(job, primitive))
    },
    BuiltIn {
        range: UNIT,
        failure: EMPTY_CLASS,
        outcomes: Some(|rows| {
            rows.classify(|truth, prediction, positive| {
                outcome::given(truth == positive, prediction == positive)
            })
        }),
        metric: Some(Metric {
            has_positive: true,
            micro: Some("accuracy"),
            ..Metric::score("labels")
        }),
        ..BuiltIn::summed("recall", |job, primitive| RECALL.bind(job, primitive))
    },
    BuiltIn {
        range: UNIT,
        failure: EMPTY_CLASS,
        metric: Some(Metric {
            has_positive: true,
            micro: Some("accuracy"),
            ..Metric::score("labels")
        }),
        ..BuiltIn::summed("f1", |job, primitive| F1.bind(job, primitive))
    },
    BuiltIn {
        range: UNIT,
        failure: EMPTY_CLASS,
        outcomes: Some(|rows| {
            rows.classify(|truth, prediction, positive| {
                outcome::given(truth == positive, prediction != positive)
            })
        }),
        metric: Some(Metric {
            has_positive: true,
            micro: Some("error_rate"),
            ..Metric::loss("labels")
        }),
        ..BuiltIn::summed("false_negative_rate", |job, primitive| {
            FALSE_NEGATIVE_RATE.bind(job, primitive)
        })
    },
    BuiltIn {
        range: UNIT,
        failure: EMPTY_CLASS,
        outcomes: Some(|rows| {
            rows.classify(|truth, prediction, positive| {
                outcome::given(truth != positive, prediction == positive)
            })
        }),
        metric: Some(Metric { has_positive: true, ..Metric::loss("labels") }),
        ..BuiltIn::summed("false_positive_rate", |job, primitive| {
            FALSE_POSITIVE_RATE.bind(job, primitive)
        })
    },
    BuiltIn {
        range: NON_NEGATIVE,
        ..BuiltIn::summed("cost", |job, primitive| {
            let costs = [0.0, primitive.option(1), primitive.option(2), 0.0];
            Ratio { numerator: costs, denominator: [1.0; 4] }.bind(job, primitive)
        })
    },
    BuiltIn {
        range: NON_NEGATIVE,
        metric: Some(Metric { is_mean: true, ..Metric::loss("probabilities") }),
        ..BuiltIn::summed("log_loss", |job, primitive| {
            let positive = primitive.option(0);
            mean_loss(move |truth, p| log_loss(truth == positive, p)).bind(job, primitive)
        })
    },
    BuiltIn {
        range: UNIT,
        metric: Some(Metric { is_mean: true, ..Metric::loss("probabilities") }),
        ..BuiltIn::summed("brier", |job, primitive| {
            let positive = primitive.option(0);
            mean_loss(move |truth, p| squared_error(f64::from(truth == positive), p))
                .bind(job, primitive)
        })
    },
];

#[inline(always)]
fn squared_error(truth: f64, prediction: f64) -> f64 {
    (truth - prediction).powi(2)
}

/// Clipped as in scikit-learn, so that one sure mistake is not infinitely bad.
#[inline(always)]
fn log_loss(is_positive: bool, probability: f64) -> f64 {
    let of_truth = if is_positive { probability } else { 1.0 - probability };
    -of_truth.clamp(f64::EPSILON, 1.0 - f64::EPSILON).ln()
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
#[derive(Clone, Copy)]
pub struct Ratio {
    pub numerator: [f64; 4],
    pub denominator: [f64; 4],
}

pub const PRECISION: Ratio =
    Ratio { numerator: [1.0, 0.0, 0.0, 0.0], denominator: [1.0, 1.0, 0.0, 0.0] };
pub const RECALL: Ratio =
    Ratio { numerator: [1.0, 0.0, 0.0, 0.0], denominator: [1.0, 0.0, 1.0, 0.0] };
pub const F1: Ratio = Ratio { numerator: [2.0, 0.0, 0.0, 0.0], denominator: [2.0, 1.0, 1.0, 0.0] };
pub const FALSE_NEGATIVE_RATE: Ratio =
    Ratio { numerator: [0.0, 0.0, 1.0, 0.0], denominator: [1.0, 0.0, 1.0, 0.0] };
pub const FALSE_POSITIVE_RATE: Ratio =
    Ratio { numerator: [0.0, 1.0, 0.0, 0.0], denominator: [0.0, 1.0, 0.0, 1.0] };

impl Ratio {
    fn bind<'a>(self, job: &Job, primitive: &Primitive<'a>) -> Result<Statistic<'a>> {
        Rate { positive: primitive.option(0), ratio: self }.bind(job, primitive)
    }
}

/// A ratio for one class against the rest.
struct Rate {
    positive: f64,
    ratio: Ratio,
}

impl FromSums<2, 2> for Rate {
    fn features(&self, [truth, prediction]: [f64; 2], _: &[Standardization; 2]) -> [f64; 2] {
        let [truth, said] = [truth, prediction].map(|class| f64::from(class == self.positive));
        // As products, because a choice among the four would compile to a slow gather.
        [self.ratio.numerator, self.ratio.denominator].map(|[tp, fp, fn_, tn]| {
            said * (truth * tp + (1.0 - truth) * fp)
                + (1.0 - said) * (truth * fn_ + (1.0 - truth) * tn)
        })
    }

    #[inline(always)]
    fn finish(&self, _: f64, [numerator, denominator]: [f64; 2], _: &[Standardization; 2]) -> f64 {
        numerator / denominator
    }
}
