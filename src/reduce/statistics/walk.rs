//! Statistics that walk the rows in sorted order. Each lane of a vector is one resample, so eight
//! of them cost one walk.

use super::{Quantile, Statistic};
use crate::matrix::{Interleaved, Weights, sum};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result};
use fearless_simd::{f64x8, prelude::*};

/// A walk looks for a cancellation after this many rows.
pub const STRETCH: usize = 1 << 18;

/// One row's weight in each lane.
pub trait Lanes: Copy {
    /// Room for ranks, which in eights are halves below 2²³ and so fit in single precision.
    type Kept: Copy;

    fn load<S: Simd>(&self, simd: S) -> f64x8<S>;

    fn total<S: Simd>(simd: S, weights: &[Self]) -> f64x8<S>;

    fn keep<S: Simd>(values: f64x8<S>) -> Self::Kept;

    fn restore<S: Simd>(simd: S, kept: &Self::Kept) -> f64x8<S>;
}

impl Lanes for Interleaved {
    type Kept = [f32; 8];

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::from_fn(
            simd,
            #[inline(always)]
            |lane| f64::from(i32::from(self[lane])),
        )
    }

    #[inline(always)]
    fn total<S: Simd>(simd: S, weights: &[Self]) -> f64x8<S> {
        let mut totals = [0u32; 8];
        for weight in weights {
            for lane in 0..8 {
                totals[lane] += u32::from(weight[lane]);
            }
        }
        f64x8::from_fn(
            simd,
            #[inline(always)]
            |lane| totals[lane].into(),
        )
    }

    #[inline(always)]
    fn keep<S: Simd>(values: f64x8<S>) -> [f32; 8] {
        values.to_array().map(
            #[inline(always)]
            |value| value as f32,
        )
    }

    #[inline(always)]
    fn restore<S: Simd>(simd: S, kept: &[f32; 8]) -> f64x8<S> {
        f64x8::from_fn(
            simd,
            #[inline(always)]
            |lane| kept[lane].into(),
        )
    }
}

macro_rules! same_in_every_lane {
    ($($weight:ty),*) => {$(
        impl Lanes for $weight {
            type Kept = f64;

            #[inline(always)]
            fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
                f64x8::splat(simd, f64::from(*self))
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, weights: &[Self]) -> f64x8<S> {
                f64x8::splat(simd, sum(weights, f64::from))
            }

            #[inline(always)]
            fn keep<S: Simd>(values: f64x8<S>) -> f64 {
                values[0]
            }

            #[inline(always)]
            fn restore<S: Simd>(simd: S, kept: &f64) -> f64x8<S> {
                f64x8::splat(simd, *kept)
            }
        }
    )*};
}

same_in_every_lane!(u8, f64);

/// The total weight of these rows.
#[inline(always)]
pub fn weight_of<S: Simd, L: Lanes>(simd: S, rows: &[u32], weights: &[L]) -> f64x8<S> {
    let ((fours, rest), mut totals) = (rows.as_chunks::<4>(), [f64x8::splat(simd, 0.0); 4]);
    for rows in fours {
        for i in 0..4 {
            totals[i] += weights[rows[i] as usize].load(simd);
        }
    }
    for &row in rest {
        totals[0] += weights[row as usize].load(simd);
    }
    (totals[0] + totals[1]) + (totals[2] + totals[3])
}

pub trait Walk: Send + Sync + 'static {
    /// Past this many rows, what it keeps of eight resamples would take too much memory.
    const MOST_ROWS: usize = usize::MAX;

    /// Must be `#[inline(always)]`, like all that it calls.
    fn walk<S: Simd, L: Lanes>(&self, simd: S, job: &Job, weights: &[L]) -> Result<f64x8<S>>;

    /// Quantiles have shortcuts of their own.
    fn as_quantile(&self) -> Option<&Quantile> {
        None
    }

    fn into_statistic<'a>(self) -> Statistic<'a>
    where
        Self: Sized,
    {
        Statistic::Walk(Box::new(self))
    }
}

/// [`Walk`] as a trait object.
pub trait Walker: Send + Sync {
    fn as_quantile(&self) -> Option<&Quantile>;

    fn takes_interleaved_of(&self, rows: usize) -> bool;

    fn of_one(&self, job: &Job, weights: Weights) -> Result<f64>;

    fn of_interleaved(&self, job: &Job, counts: &[Interleaved]) -> Result<[f64; 8]>;
}

fn run<L: Lanes>(job: &Job, statistic: &impl Walk, weights: &[L]) -> Result<[f64; 8]> {
    vectorized!(simd => Ok(statistic.walk(simd, job, weights)?.to_array()))
}

impl<T: Walk> Walker for T {
    fn as_quantile(&self) -> Option<&Quantile> {
        Walk::as_quantile(self)
    }

    fn takes_interleaved_of(&self, rows: usize) -> bool {
        rows <= T::MOST_ROWS
    }

    fn of_one(&self, job: &Job, weights: Weights) -> Result<f64> {
        Ok(match weights {
            Weights::Counts(counts) => run(job, self, counts),
            Weights::Real(weights) => run(job, self, weights),
        }?[0])
    }

    fn of_interleaved(&self, job: &Job, counts: &[Interleaved]) -> Result<[f64; 8]> {
        run(job, self, counts)
    }
}
