//! The proportion of a column's values that pass a test against the option.

use super::built_in::{BuiltIn, UNIT, outcome};
use crate::matrix::Standardization;
use crate::reduce::sums::FromSums;

pub const BUILT_INS: &[BuiltIn] = &[
    BuiltIn {
        range: UNIT,
        outcomes: Some(|rows| rows.classify(|x, _, limit| outcome::of_event(x > limit))),
        ..BuiltIn::summed("proportion_above", |job, primitive| {
            let limit = primitive.option(0);
            Proportion(move |x| x > limit).bind(job, primitive)
        })
    },
    BuiltIn {
        range: UNIT,
        outcomes: Some(|rows| rows.classify(|x, _, value| outcome::of_event(x == value))),
        ..BuiltIn::summed("proportion_equal", |job, primitive| {
            let value = primitive.option(0);
            Proportion(move |x| x == value).bind(job, primitive)
        })
    },
];

struct Proportion<T>(T);

impl<T: Fn(f64) -> bool + Send + Sync + 'static> FromSums<1, 1> for Proportion<T> {
    fn features(&self, [x]: [f64; 1], _: &[Standardization; 1]) -> [f64; 1] {
        [f64::from(self.0(x))]
    }

    #[inline(always)]
    fn finish(&self, n: f64, [events]: [f64; 1], _: &[Standardization; 1]) -> f64 {
        events / n
    }
}
