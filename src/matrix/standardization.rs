//! Centring and scaling, which keep sums of powers from cancelling or overflowing.

use super::scan::{by_shares, largest};
use crate::runtime::{Job, Result};
use fearless_simd::{f64x8, prelude::*};

/// An origin and a unit for one column. The unit is a power of two, so scaling is exact.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Standardization {
    pub centre: f64,
    pub scale: f64,
    inverse: f64,
    is_constant: bool,
}

/// A power of two in `(size, 2·size]` that has a finite inverse, or 1 for a size of zero.
pub fn power_of_two_above(size: f64) -> f64 {
    let exponent = (size.to_bits() >> 52) & 0x7ff;
    if size == 0.0 { 1.0 } else { f64::from_bits((exponent + 1).min(2045) << 52) }
}

fn reach(centre: f64, values: &[f64]) -> f64 {
    largest(values, move |value| (value - centre).abs())
}

impl Standardization {
    pub const RAW: Self = Self { centre: 0.0, scale: 1.0, inverse: 1.0, is_constant: false };

    /// A standardization in which values within `reach` of `centre` lie between -1 and 1.
    pub fn new(centre: f64, reach: f64) -> Self {
        let scale = power_of_two_above(reach);
        Self { centre, scale, inverse: 1.0 / scale, is_constant: reach == 0.0 }
    }

    pub fn unshifted(self) -> Self {
        Self { centre: 0.0, ..self }
    }

    pub fn around(centre: f64, values: &[f64]) -> Self {
        Self::new(centre, reach(centre, values))
    }

    /// The standardization around the sampled median.
    pub fn of(job: &Job, values: &[f64]) -> Result<Self> {
        Self::centred_at(job, Self::sampled_median(values.len(), |row| values[row]), values)
    }

    /// A standardization in which every value keeps its digits, so that any weights may pick out any rows.
    /// Subtracting a centre rounds away the values that are far smaller; where there are such, the
    /// centre is zero.
    pub fn for_any_weights(job: &Job, values: &[f64]) -> Result<Self> {
        let median = Self::sampled_median(values.len(), |row| values[row]);
        let least = median.abs() / 256.0;
        let has_smaller = |part: &[f64]| largest(part, move |value| least - value.abs()) > 0.0;
        let is_lossy = least > 0.0
            && by_shares(job, values, |chunk| chunk.chunks(1024).any(has_smaller), |a, b| a | b)?;
        Self::centred_at(job, if is_lossy { 0.0 } else { median }, values)
    }

    fn centred_at(job: &Job, centre: f64, values: &[f64]) -> Result<Self> {
        Ok(Self::new(centre, by_shares(job, values, |chunk| reach(centre, chunk), f64::max)?))
    }

    /// The median of a few evenly spaced values: a centre that no outlier can move.
    pub fn sampled_median(len: usize, value: impl Fn(usize) -> f64) -> f64 {
        let mut sample = [0.0; 31];
        let sample = &mut sample[..len.min(if len < 1024 { 9 } else { 31 })];
        let size = sample.len();
        for (index, slot) in sample.iter_mut().enumerate() {
            *slot = value((2 * index + 1) * len / (2 * size));
        }
        if size == 0 { 0.0 } else { *sample.select_nth_unstable_by(size / 2, f64::total_cmp).1 }
    }

    /// The scale, or zero for a column with no spread.
    #[inline(always)]
    pub fn reach(&self) -> f64 {
        if self.is_constant { 0.0 } else { self.scale }
    }

    #[inline(always)]
    pub fn standard(&self, value: f64) -> f64 {
        (value - self.centre) * self.inverse
    }

    #[inline(always)]
    pub fn standard_each<S: Simd>(&self, values: f64x8<S>) -> f64x8<S> {
        (values - self.centre) * self.inverse
    }

    #[inline(always)]
    pub fn raw(&self, standard: f64) -> f64 {
        self.centre + standard * self.scale
    }
}
