//! Sums, means, and the moments about the mean.

use super::built_in::{BuiltIn, CONSTANT_COLUMN, Failure, NON_NEGATIVE, Product, outcome};
use crate::matrix::{Standardization, weighted};
use crate::reduce::sums::{FromSums, Unmasked, spread};
use crate::runtime::{Job, Result, memory};

pub const BUILT_INS: &[BuiltIn] = &[
    BuiltIn {
        is_total: true,
        outcomes: Some(|rows| rows.classify(|x, _, _| outcome::of_value(x))),
        ..BuiltIn::summed("sum", |job, primitive| Sum.bind(job, primitive))
    },
    BuiltIn {
        outcomes: Some(|rows| rows.classify(|x, _, _| outcome::of_value(x))),
        ..BuiltIn::summed("mean", |job, primitive| Mean.bind(job, primitive))
    },
    BuiltIn {
        failure: Some(Failure {
            cause: "the weights are all zero",
            remedy: "drop the rows of no weight",
        }),
        ..BuiltIn::summed("weighted_mean", |job, primitive| WeightedMean.bind(job, primitive))
    },
    BuiltIn {
        range: NON_NEGATIVE,
        ..BuiltIn::summed("var", |job, primitive| {
            Variance { ddof: primitive.option(0), root: false }.bind(job, primitive)
        })
    },
    BuiltIn {
        range: NON_NEGATIVE,
        ..BuiltIn::summed("std", |job, primitive| {
            Variance { ddof: primitive.option(0), root: true }.bind(job, primitive)
        })
    },
    BuiltIn {
        failure: CONSTANT_COLUMN,
        ..BuiltIn::summed("skew", |job, primitive| Skewness.bind(job, primitive))
    },
    BuiltIn {
        range: (-2.0, f64::INFINITY),
        failure: CONSTANT_COLUMN,
        ..BuiltIn::summed("kurtosis", |job, primitive| Kurtosis.bind(job, primitive))
    },
    BuiltIn::summed("cov", |job, primitive| {
        Covariance { ddof: primitive.option(0) }.bind(job, primitive)
    }),
    BuiltIn {
        range: (-1.0, 1.0),
        scale: "fisher",
        failure: CONSTANT_COLUMN,
        product: Some(Product::Values),
        ..BuiltIn::summed("corr", |job, primitive| Correlation.bind(job, primitive))
    },
    BuiltIn {
        failure: Some(Failure {
            cause: "the assets differ by a constant",
            remedy: "use more rows",
        }),
        ..BuiltIn::summed("alpha", |job, primitive| Alpha.bind(job, primitive))
    },
];

/// `n - ddof`, where that leaves anything.
fn degrees_of_freedom(n: f64, ddof: f64) -> f64 {
    if n > ddof { n - ddof } else { f64::NAN }
}

struct Sum;

impl FromSums<1, 1> for Sum {
    const IS_LINEAR: bool = true;

    fn features(&self, [x]: [f64; 1], _: &[Standardization; 1]) -> [f64; 1] {
        [x]
    }

    #[inline(always)]
    fn finish(&self, _: f64, [x]: [f64; 1], _: &[Standardization; 1]) -> f64 {
        x
    }
}

struct Mean;

impl FromSums<1, 1> for Mean {
    const CENTRED: bool = true;
    const IS_LINEAR: bool = true;

    fn standardization(job: &Job, column: usize, values: Unmasked) -> Result<Standardization> {
        Standardization::for_any_weights(job, &values(column)?)
    }

    fn features(&self, [x]: [f64; 1], [standardization]: &[Standardization; 1]) -> [f64; 1] {
        [standardization.standard(x)]
    }

    #[inline(always)]
    fn finish(&self, n: f64, [x]: [f64; 1], [standardization]: &[Standardization; 1]) -> f64 {
        standardization.raw(x / n)
    }
}

struct WeightedMean;

impl FromSums<2, 2> for WeightedMean {
    const CENTRED: bool = true;

    fn standardization(job: &Job, column: usize, values: Unmasked) -> Result<Standardization> {
        if column == 1 {
            return Ok(Standardization::RAW);
        }
        let (x, weights) = (values(0)?, values(1)?);
        if !weights.contains(&0.0) {
            return Standardization::for_any_weights(job, &x);
        }
        let counted = x.iter().zip(&*weights).filter(|&(_, &weight)| weight != 0.0);
        Standardization::for_any_weights(job, &memory::collect(counted.map(|(&x, _)| x))?)
    }

    fn features(
        &self,
        [x, weight]: [f64; 2],
        [standardization, _]: &[Standardization; 2],
    ) -> [f64; 2] {
        [weighted(standardization.standard(x), weight), weight]
    }

    #[inline(always)]
    fn finish(
        &self,
        _: f64,
        [x, weight]: [f64; 2],
        [standardization, _]: &[Standardization; 2],
    ) -> f64 {
        standardization.raw(x / weight)
    }
}

struct Variance {
    ddof: f64,
    root: bool,
}

impl FromSums<1, 2> for Variance {
    const CENTRED: bool = true;

    fn features(&self, [x]: [f64; 1], [standardization]: &[Standardization; 1]) -> [f64; 2] {
        let x = standardization.standard(x);
        [x, x * x]
    }

    #[inline(always)]
    fn finish(&self, n: f64, [x, xx]: [f64; 2], [standardization]: &[Standardization; 1]) -> f64 {
        let variance = spread(n, x, xx) / degrees_of_freedom(n, self.ddof);
        standardization.scale
            * if self.root { variance.sqrt() } else { variance * standardization.scale }
    }
}

/// The variance with divisor `n`, or NaN where the mean is so far from the standardization's centre that
/// higher moments would cancel, or the scale so wide that they would underflow.
fn second_moment(n: f64, x: f64, xx: f64) -> f64 {
    let spread = spread(n, x, xx);
    if (spread > 0.01 * xx) & (spread > 1e-140 * n) { spread / n } else { f64::NAN }
}

/// SciPy's default: the third central moment over the second to the power 3/2.
struct Skewness;

impl FromSums<1, 3> for Skewness {
    const CENTRED: bool = true;

    fn features(&self, [x]: [f64; 1], [standardization]: &[Standardization; 1]) -> [f64; 3] {
        let x = standardization.standard(x);
        [x, x * x, x * x * x]
    }

    #[inline(always)]
    fn finish(&self, n: f64, [x, xx, xxx]: [f64; 3], _: &[Standardization; 1]) -> f64 {
        let (mean, variance) = (x / n, second_moment(n, x, xx));
        (xxx / n - 3.0 * mean * variance - mean.powi(3)) / (variance * variance.sqrt())
    }
}

/// SciPy's default: the fourth central moment over the square of the second, less 3.
struct Kurtosis;

impl FromSums<1, 4> for Kurtosis {
    const CENTRED: bool = true;

    fn features(&self, [x]: [f64; 1], [standardization]: &[Standardization; 1]) -> [f64; 4] {
        let x = standardization.standard(x);
        [x, x * x, x * x * x, (x * x) * (x * x)]
    }

    #[inline(always)]
    fn finish(&self, n: f64, [x, xx, xxx, xxxx]: [f64; 4], _: &[Standardization; 1]) -> f64 {
        let mean = x / n;
        let fourth = (xxxx - 4.0 * mean * xxx + 6.0 * mean * mean * xx) / n - 3.0 * mean.powi(4);
        fourth / second_moment(n, x, xx).powi(2) - 3.0
    }
}

/// The features of the second moments of two columns.
#[inline(always)]
fn pair_features([x, y]: [f64; 2], [of_x, of_y]: &[Standardization; 2]) -> [f64; 5] {
    let (x, y) = (of_x.standard(x), of_y.standard(y));
    [x, y, x * x, y * y, x * y]
}

struct Covariance {
    ddof: f64,
}

impl FromSums<2, 5> for Covariance {
    const CENTRED: bool = true;

    fn features(&self, row: [f64; 2], standardizations: &[Standardization; 2]) -> [f64; 5] {
        pair_features(row, standardizations)
    }

    #[inline(always)]
    fn finish(
        &self,
        n: f64,
        [x, y, xx, yy, xy]: [f64; 5],
        [of_x, of_y]: &[Standardization; 2],
    ) -> f64 {
        // Only the squares tell a covariance near zero from one whose digits are lost.
        let is_lost = (spread(n, x, xx) + spread(n, y, yy)).is_nan();
        let product = if is_lost { f64::NAN } else { xy - x * y / n };
        product / degrees_of_freedom(n, self.ddof) * of_x.scale * of_y.scale
    }
}

struct Correlation;

impl FromSums<2, 5> for Correlation {
    const CENTRED: bool = true;

    fn features(&self, row: [f64; 2], standardizations: &[Standardization; 2]) -> [f64; 5] {
        pair_features(row, standardizations)
    }

    #[inline(always)]
    fn finish(&self, n: f64, [x, y, xx, yy, xy]: [f64; 5], _: &[Standardization; 2]) -> f64 {
        let spreads = spread(n, x, xx) * spread(n, y, yy);
        let spreads = if spreads > 1e-290 { spreads } else { f64::NAN };
        ((xy - x * y / n) / spreads.sqrt()).clamp(-1.0, 1.0)
    }
}

/// The first asset's share in the two-asset portfolio of least variance,
/// `(var y - cov) / (var x + var y - 2 cov)`. With `d = y - x` that is `cov(d, y) / var d`, which
/// keeps its digits when the assets move together.
struct Alpha;

impl FromSums<2, 5> for Alpha {
    const CENTRED: bool = true;

    fn features(&self, [x, y]: [f64; 2], [of_x, of_y]: &[Standardization; 2]) -> [f64; 5] {
        let reach = of_x.reach().max(of_y.reach());
        let unit = if reach > 0.0 { 1.0 / reach } else { 1.0 };
        let (x, y) = ((x - of_x.centre) * unit, (y - of_y.centre) * unit);
        let d = y - x;
        [d, y, d * d, d * y, y * y]
    }

    #[inline(always)]
    fn finish(&self, n: f64, [d, y, dd, dy, yy]: [f64; 5], _: &[Standardization; 2]) -> f64 {
        // Assets that differ by a constant, but for rounding, have no best mix.
        let spread_d = spread(n, d, dd);
        let has_digits = !spread(n, y, yy).is_nan();
        if has_digits & (spread_d > n * 1e-28) { (dy - d * y / n) / spread_d } else { f64::NAN }
    }
}
