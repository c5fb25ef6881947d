//! Least squares from the sums of the columns and of their products.

use super::{Primitive, Statistic};
use crate::matrix::{Panel, Rows, Standardization};
use crate::reduce::sums::{Formula, Summed, Unmasked};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, require};
use fearless_simd::{f64x8, prelude::*};
use std::borrow::Cow;
use std::ops::Range;

/// Past this many slopes, their products are too many to keep in the cache.
pub const MOST_SUMMED: usize = 40;
/// With at least this share of each column left by the others, the slopes are within a digit of QR's.
const ACCURATE: f64 = 0.03;
/// With less than this, the columns count as collinear.
const SINGULAR: f64 = 1e-9;
/// Whitening rounds each row at the size of the whole column, so a resample that has less than this
/// share of its variance has too few digits left.
const NARROWEST: f64 = 1e-6;

pub struct NormalEquations {
    slopes: usize,
    /// If the predictors are whitened: for each, the raw coefficients that a slope of 1 stands for.
    to_raw: Option<Vec<f64>>,
    /// The least variance that a predictor must have beyond the others.
    least_variance: f64,
    /// The same, but giving up on singular columns only, where this one gives up sooner.
    lenient: Option<Box<Self>>,
}

impl NormalEquations {
    pub fn bind<'a>(job: &Job, primitive: &Primitive<'a>) -> Result<Statistic<'a>> {
        let slopes = primitive.columns.len() - 1;
        require!(
            slopes <= MOST_SUMMED,
            "for data in pieces, ols takes at most {MOST_SUMMED} predictors, not {slopes}"
        );
        Summed::bind(
            job,
            Box::new(Self { slopes, to_raw: None, least_variance: 0.0, lenient: None }),
            primitive,
        )
    }

    /// For predictors whose squares add up to 1 over this many rows.
    pub fn of_whitened(slopes: usize, rows: usize, to_raw: Vec<f64>) -> Self {
        let lenient =
            Self { slopes, to_raw: Some(to_raw.clone()), least_variance: 0.0, lenient: None };
        let least_variance = NARROWEST / rows as f64;
        Self { slopes, to_raw: Some(to_raw), least_variance, lenient: Some(Box::new(lenient)) }
    }

    /// Cholesky's method for eight rows of sums at once. `lower` is scratch for the factor, whose
    /// diagonal is kept inverted.
    #[inline(always)]
    fn solve<S: Simd>(
        &self,
        simd: S,
        (n, sum): (f64x8<S>, impl Fn(usize) -> f64x8<S>),
        standardizations: &[Standardization],
        lower: &mut [f64x8<S>],
        (out, means): (&mut [f64x8<S>], &mut [f64x8<S>]),
    ) {
        let least_pivot = if self.lenient.is_some() { ACCURATE } else { SINGULAR };
        let (slopes, row_start) = (self.slopes, |i: usize| i * (i + 1) / 2 - 1);
        for (i, mean) in means.iter_mut().enumerate() {
            *mean = sum(i) / n;
        }
        for i in 1..=slopes {
            let (start, products) = (row_start(i), slopes + 1 + row_start(i));
            for j in 1..=i {
                let mut rest = sum(products + j) - sum(i) * means[j];
                for k in 1..j {
                    rest -= lower[start + k] * lower[row_start(j) + k];
                }
                lower[start + j] = if j < i {
                    rest * lower[row_start(j) + j]
                } else {
                    let least_spread = n
                        * (self.least_variance
                            / standardizations[i].scale
                            / standardizations[i].scale);
                    let is_clear = rest.simd_gt(sum(products + i) * least_pivot + least_spread);
                    is_clear.select(1.0 / rest.sqrt(), f64x8::splat(simd, f64::NAN))
                };
            }
            let mut rest = sum(products) - sum(i) * means[0];
            for j in 1..i {
                rest -= lower[start + j] * lower[row_start(j)];
            }
            lower[start] = rest * lower[start + i];
        }
        for i in (1..=slopes).rev() {
            let mut rest = lower[row_start(i)];
            for j in i + 1..=slopes {
                rest -= lower[row_start(j) + i] * out[j];
            }
            out[i] = rest * lower[row_start(i) + i];
        }
        out[0] = means[0] * standardizations[0].scale + standardizations[0].centre;
        for i in 1..=slopes {
            out[i] *= standardizations[0].scale / standardizations[i].scale;
            out[0] -= out[i] * (means[i] * standardizations[i].scale + standardizations[i].centre);
        }
        if let Some(to_raw) = &self.to_raw {
            let white = &mut lower[..slopes];
            white.copy_from_slice(&out[1..]);
            out[1..].fill(f64x8::splat(simd, 0.0));
            for (&slope, raw) in white.iter().zip(to_raw.chunks(slopes + 1)) {
                for (slot, &raw) in out.iter_mut().zip(raw) {
                    *slot += slope * raw;
                }
            }
        }
    }
}

impl Formula for NormalEquations {
    /// The response and the predictors; then each predictor times the response, the predictors
    /// before it, and itself.
    fn features(&self) -> usize {
        (self.slopes + 1) * (self.slopes + 4) / 2 - 1
    }

    fn outputs(&self) -> usize {
        self.slopes + 1
    }

    fn is_centred(&self) -> bool {
        true
    }

    fn standardization(
        &self,
        job: &Job,
        column: usize,
        values: Unmasked,
    ) -> Result<Standardization> {
        // The pivots tell when a predictor has lost its digits, but nothing does for the response.
        let standardization =
            if column == 0 { Standardization::for_any_weights } else { Standardization::of };
        standardization(job, &values(column)?)
    }

    fn fill(
        &self,
        columns: &[Cow<[f64]>],
        rows: Range<usize>,
        standardizations: &[Standardization],
        (panel, first): (&mut Panel, usize),
    ) {
        let rows = Rows::Span { start: rows.start, len: rows.len() };
        vectorized!({
            for ((column, standardization), out) in
                columns.iter().zip(standardizations).zip(panel.columns_mut(first))
            {
                rows.gather(column, out, |value| standardization.standard(value));
            }
            let pairs =
                (1..columns.len()).flat_map(|i| (0..=i).map(move |j| (first + i, first + j)));
            for (target, pair) in (first + columns.len()..).zip(pairs) {
                panel.combine(target, pair, |_, a, b| a * b);
            }
        });
    }

    fn finish(
        &self,
        n: Option<f64>,
        (sums, columns): (&Panel, Range<usize>),
        standardizations: &[Standardization],
        (out, first): (&mut Panel, usize),
    ) {
        vectorized!(simd => {
            let mut scratch = vec![f64x8::splat(simd, 0.0); self.features() + 2 * self.outputs()];
            let (lower, rest) = scratch.split_at_mut(self.features());
            let (values, means) = rest.split_at_mut(self.outputs());
            for top in (0..sums.rows()).step_by(8) {
                let sum = std::convert::identity(
                    #[inline(always)]
                    |j: usize| f64x8::from_slice(simd, &sums.whole(columns.start + j)[top..][..8]),
                );
                let n = if let Some(n) = n { f64x8::splat(simd, n) } else { sum(columns.len() - 1) };
                self.solve(simd, (n, sum), standardizations, lower, (values, means));
                for (column, values) in (first..).zip(&*values) {
                    values.store_slice(&mut out.whole_mut(column)[top..][..8]);
                }
            }
        });
    }

    fn for_slopes(&self) -> Option<&dyn Formula> {
        self.lenient.as_deref().map(|lenient| lenient as _)
    }
}
