//! What a built-in statistic declares of itself. Nothing else in either language knows its name.

use super::{Primitive, Statistic};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result};

pub const ANYWHERE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
pub const NON_NEGATIVE: (f64, f64) = (0.0, f64::INFINITY);
pub const UNIT: (f64, f64) = (0.0, 1.0);

pub const CONSTANT_COLUMN: Option<Failure> =
    Some(Failure { cause: "a column is constant", remedy: "use more rows" });
pub const EMPTY_CLASS: Option<Failure> =
    Some(Failure { cause: "a class has no rows", remedy: "pass strata= the true labels" });

/// Makes the statistic of a primitive's data.
type Bind = for<'a> fn(&Job, &Primitive<'a>) -> Result<Statistic<'a>>;

/// Writes each row's [`outcome`].
pub type Classify = fn(Trials);

#[derive(Clone, Copy)]
pub struct BuiltIn {
    pub name: &'static str,
    pub bind: Bind,
    /// Whether it is a function of sums.
    pub is_summed: bool,
    /// Whether it doubles with the data.
    pub is_total: bool,
    /// Whether it is a quantile, whose level is the first option.
    pub is_quantile: bool,
    /// Whether it has a value for each of its columns, as a regression has, and not just one.
    pub has_coefficients: bool,
    /// Whether each resample takes a walk over the rows in sorted order.
    pub walks_rows: bool,
    pub range: (f64, f64),
    /// The scale on which its standard error depends least on its value.
    pub scale: &'static str,
    pub failure: Option<Failure>,
    /// Only for a statistic that can be a proportion.
    pub outcomes: Option<Classify>,
    pub product: Option<Product>,
    pub metric: Option<Metric>,
}

impl BuiltIn {
    pub const fn new(name: &'static str, bind: Bind) -> Self {
        Self {
            name,
            bind,
            is_summed: false,
            is_total: false,
            is_quantile: false,
            has_coefficients: false,
            walks_rows: false,
            range: ANYWHERE,
            scale: "linear",
            failure: None,
            outcomes: None,
            product: None,
            metric: None,
        }
    }

    pub const fn summed(name: &'static str, bind: Bind) -> Self {
        Self { is_summed: true, ..Self::new(name, bind) }
    }

    pub const fn walked(name: &'static str, bind: Bind) -> Self {
        Self { walks_rows: true, ..Self::new(name, bind) }
    }
}

/// Why a statistic can be NaN, and what to do if that happens in resamples.
#[derive(Clone, Copy)]
pub struct Failure {
    pub cause: &'static str,
    pub remedy: &'static str,
}

/// The one sum of products that changes when a statistic's second column is shuffled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Values,
    Ranks,
    /// Of the first column's being the positive class, and the second's ranks.
    ClassAndRanks,
}

/// A measure of predictions that users ask for by name.
#[derive(Clone, Copy)]
pub struct Metric {
    /// What is predicted: "numbers", "labels", "probabilities", or a "ranking" by any score.
    pub needs: &'static str,
    /// Whether more is better.
    pub is_score: bool,
    /// Whether it is the mean of a value for each row.
    pub is_mean: bool,
    /// Whether it is about one class against the rest.
    pub has_positive: bool,
    /// The metric that equals its micro average over the classes.
    pub micro: Option<&'static str>,
}

impl Metric {
    pub const fn loss(needs: &'static str) -> Self {
        Self { needs, is_score: false, is_mean: false, has_positive: false, micro: None }
    }

    pub const fn score(needs: &'static str) -> Self {
        Self { is_score: true, ..Self::loss(needs) }
    }
}

/// What a row is to a proportion, as bits.
pub mod outcome {
    /// It is in the denominator.
    pub const TRIAL: u8 = 1;
    /// It is in the numerator.
    pub const EVENT: u8 = 2;
    /// Its value is neither 0 nor 1, so the statistic is no proportion.
    pub const OTHER: u8 = 4;

    /// Of a row that counts only if it `is_trial`.
    #[inline(always)]
    pub fn given(is_trial: bool, is_event: bool) -> u8 {
        u8::from(is_trial) * TRIAL + u8::from(is_trial & is_event) * EVENT
    }

    #[inline(always)]
    pub fn of_event(is_event: bool) -> u8 {
        given(true, is_event)
    }

    #[inline(always)]
    pub fn of_value(value: f64) -> u8 {
        of_event(value == 1.0) + u8::from((value != 0.0) & (value != 1.0)) * OTHER
    }
}

/// Some rows of a statistic's first and last columns, with room for their outcomes.
pub struct Trials<'a> {
    pub columns: [&'a [f64]; 2],
    pub options: &'a [f64],
    pub outcomes: &'a mut [u8],
}

impl Trials<'_> {
    /// Writes the outcome of each row's first value, last value, and the first option.
    pub fn classify(self, outcome: impl Fn(f64, f64, f64) -> u8) {
        let Self { columns: [first, last], options, outcomes } = self;
        let option = options.first().copied().unwrap_or(f64::NAN);
        vectorized!(for ((slot, &first), &last) in outcomes.iter_mut().zip(first).zip(last) {
            *slot = outcome(first, last, option);
        });
    }
}
