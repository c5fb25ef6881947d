//! Least squares from the sums of the columns and of their products.

use super::{Spec, Statistic};
use crate::matrix::{Frame, Panel, Rows};
use crate::reduce::sums::{Formula, Summed};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, require};
use std::borrow::Cow;
use std::ops::Range;

/// Past this many slopes, their products are too many to keep in the cache.
pub const MOST_SUMMED: usize = 40;
/// With at least this share of each column left by the others, the slopes are within a digit of QR's.
const ACCURATE: f64 = 0.03;
/// With less than this, the columns count as collinear.
const SINGULAR: f64 = 1e-9;

pub struct NormalEquations {
    slopes: usize,
    /// If the predictors are whitened: for each, the raw coefficients that a slope of 1 stands for.
    to_raw: Option<Vec<f64>>,
    /// The same, but giving up on singular columns only, where this one gives up sooner.
    lenient: Option<Box<Self>>,
}

impl NormalEquations {
    pub fn bind<'a>(spec: &Spec<'a>) -> Result<Statistic<'a>> {
        let slopes = spec.columns.len() - 1;
        require!(
            slopes <= MOST_SUMMED,
            "for data in pieces, ols takes at most {MOST_SUMMED} predictors, not {slopes}"
        );
        Summed::bind(Box::new(Self { slopes, to_raw: None, lenient: None }), spec)
    }

    pub fn of_whitened(slopes: usize, to_raw: Vec<f64>) -> Self {
        let lenient = Self { slopes, to_raw: Some(to_raw.clone()), lenient: None };
        Self { slopes, to_raw: Some(to_raw), lenient: Some(Box::new(lenient)) }
    }

    /// Cholesky's method on the stack: at this size a library call would cost more than the sums.
    fn solve(&self, least_pivot: f64, (n, sums): (f64, &[f64]), frames: &[Frame], out: &mut [f64]) {
        let (slopes, (totals, products)) = (self.slopes, sums.split_at(self.slopes + 1));
        let row_start = |i: usize| i * (i + 1) / 2 - 1;
        let mut lower = [0.0; (MOST_SUMMED + 1) * (MOST_SUMMED + 2) / 2];
        for i in 1..=slopes {
            let (earlier, row) = lower.split_at_mut(row_start(i));
            let centred = |j: usize| products[row_start(i) + j] - totals[i] * totals[j] / n;
            let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
            for j in 1..i {
                let other = &earlier[row_start(j)..];
                row[j] = (centred(j) - inner(&row[1..j], &other[1..j])) / other[j];
            }
            let pivot = centred(i) - inner(&row[1..i], &row[1..i]);
            row[i] = if pivot > least_pivot * products[row_start(i) + i] {
                pivot.sqrt()
            } else {
                f64::NAN
            };
            row[0] =
                (centred(0) - (1..i).map(|j| row[j] * earlier[row_start(j)]).sum::<f64>()) / row[i];
        }
        for i in (1..=slopes).rev() {
            let later: f64 = (i + 1..=slopes).map(|j| lower[row_start(j) + i] * out[j]).sum();
            out[i] = (lower[row_start(i)] - later) / lower[row_start(i) + i];
        }
        out[0] = frames[0].raw(totals[0] / n);
        for i in 1..=slopes {
            out[i] *= frames[0].scale / frames[i].scale;
            out[0] -= out[i] * frames[i].raw(totals[i] / n);
        }
        if let Some(to_raw) = &self.to_raw {
            let white = &mut lower[..slopes];
            white.swap_with_slice(&mut out[1..]);
            out[1..].fill(0.0);
            for (slope, raw) in white.iter().zip(to_raw.chunks(slopes + 1)) {
                out.iter_mut().zip(raw).for_each(|(slot, raw)| *slot += slope * raw);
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

    fn fill(
        &self,
        columns: &[Cow<[f64]>],
        rows: Range<usize>,
        frames: &[Frame],
        (panel, first): (&mut Panel, usize),
    ) {
        let rows = Rows::Span { start: rows.start, len: rows.len() };
        vectorized!({
            for ((column, frame), out) in columns.iter().zip(frames).zip(panel.columns_mut(first)) {
                rows.gather(column, out, |value| frame.standard(value));
            }
            let pairs =
                (1..columns.len()).flat_map(|i| (0..=i).map(move |j| (first + i, first + j)));
            for (target, pair) in (first + columns.len()..).zip(pairs) {
                panel.combine(target, pair, |a, b| a * b);
            }
        });
    }

    fn finish(&self, n: f64, sums: &[f64], frames: &[Frame], out: &mut [f64]) {
        self.solve(
            if self.lenient.is_some() { ACCURATE } else { SINGULAR },
            (n, sums),
            frames,
            out,
        );
    }

    fn for_slopes(&self) -> Option<&dyn Formula> {
        self.lenient.as_deref().map(|lenient| lenient as _)
    }
}
