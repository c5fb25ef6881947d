//! How well a score ranks one class above the rest.

use super::Primitive;
use super::built_in::{BuiltIn, EMPTY_CLASS, Metric, Product, UNIT};
use super::walk::{Lanes, STRETCH, Walk};
use crate::reduce::order::{Order, at_rows};
use crate::runtime::{Job, Result, memory, require};
use fearless_simd::{f64x8, prelude::*};

pub const BUILT_INS: &[BuiltIn] = &[
    BuiltIn {
        range: UNIT,
        failure: EMPTY_CLASS,
        product: Some(Product::ClassAndRanks),
        metric: Some(Metric { has_positive: true, ..Metric::score("ranking") }),
        ..BuiltIn::walked("auc", |job, primitive| {
            Ok(Auc(Ranking::of(job, primitive)?).into_statistic())
        })
    },
    BuiltIn {
        range: UNIT,
        failure: EMPTY_CLASS,
        metric: Some(Metric { has_positive: true, ..Metric::score("ranking") }),
        ..BuiltIn::walked("average_precision", |job, primitive| {
            Ok(AveragePrecision(Ranking::of(job, primitive)?).into_statistic())
        })
    },
];

/// The rows by falling score.
struct Ranking(Vec<Entry>);

struct Entry {
    row: u32,
    is_positive: bool,
    ends_tie: bool,
}

impl Ranking {
    fn of(job: &Job, primitive: &Primitive) -> Result<Self> {
        require!(primitive.columns.len() == 2, "{} takes 2 columns", primitive.name);
        let Order { rows, values } = Order::of(job, primitive.columns[1], primitive.rows())?;
        let is_positive =
            at_rows(job, &rows, |row| primitive.columns[0][row] == primitive.option(0))?;
        let entry = |rank: usize| Entry {
            row: rows[rank],
            is_positive: is_positive[rank],
            ends_tie: rank == 0 || values[rank - 1] != values[rank],
        };
        memory::collect((0..rows.len()).rev().map(entry)).map(Self)
    }

    /// Adds up `term` of each score: its positives, the positives down to it, its negatives and the
    /// negatives above it. Returns that total, the positives and the negatives.
    #[inline(always)]
    fn total<S: Simd, L: Lanes>(
        &self,
        simd: S,
        job: &Job,
        weights: &[L],
        term: impl Fn([f64x8<S>; 4]) -> f64x8<S>,
    ) -> Result<[f64x8<S>; 3]> {
        let zero = f64x8::splat(simd, 0.0);
        let [mut total, mut positives, mut negatives, mut hits, mut misses] = [zero; 5];
        for (index, entry) in self.0.iter().enumerate() {
            if index % STRETCH == STRETCH - 1 {
                job.check()?;
            }
            let weight = weights[entry.row as usize].load(simd);
            let hit = weight * [0.0, 1.0][usize::from(entry.is_positive)];
            (hits, misses) = (hits + hit, misses + (weight - hit));
            if entry.ends_tie {
                positives += hits;
                total += term([hits, positives, misses, negatives]);
                (negatives, hits, misses) = (negatives + misses, zero, zero);
            }
        }
        Ok([total, positives, negatives])
    }
}

/// The chance that a positive outscores a negative, with ties as half.
struct Auc(Ranking);

impl Walk for Auc {
    #[inline(always)]
    fn walk<S: Simd, L: Lanes>(&self, simd: S, job: &Job, weights: &[L]) -> Result<f64x8<S>> {
        let [wins, positives, negatives] = self.0.total(
            simd,
            job,
            weights,
            #[inline(always)]
            |[hits, so_far, misses, _]| misses * (so_far - hits * 0.5),
        )?;
        Ok(wins / positives / negatives)
    }
}

/// The mean, over the positives, of the precision with that one's score as the threshold.
struct AveragePrecision(Ranking);

impl Walk for AveragePrecision {
    #[inline(always)]
    fn walk<S: Simd, L: Lanes>(&self, simd: S, job: &Job, weights: &[L]) -> Result<f64x8<S>> {
        let [total, positives, _] = self.0.total(
            simd,
            job,
            weights,
            #[inline(always)]
            |[hits, so_far, misses, above]| {
                hits * (so_far / (so_far + misses + above).max(f64::MIN_POSITIVE))
            },
        )?;
        Ok(total / positives)
    }
}
