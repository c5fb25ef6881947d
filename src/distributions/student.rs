//! Student's t distribution, for any positive degrees of freedom.
//!
//! Each statistic in each group has its degrees of freedom, so nothing can be tabulated. A tail is a
//! short series or continued fraction, and a quantile takes one or two of them.

use super::{normal_cdf, normal_quantile};
use crate::runtime::{Result, require};
use std::f64::consts::TAU;

/// The relative error at which a series or a continued fraction stops.
const TOLERANCE: f64 = 1e-15;

struct Student {
    degrees_of_freedom: f64,
    /// The density at zero.
    peak: f64,
}

/// The probability beyond a positive `t`.
struct Tail {
    log: f64,
    /// How fast its logarithm falls with that of `t`.
    slope: f64,
}

impl Student {
    fn new(degrees_of_freedom: f64) -> Self {
        // Γ(a + ½) / Γ(a) has an asymptotic series, and a recurrence that leads there.
        let mut a = degrees_of_freedom / 2.0;
        let (mut numerator, mut denominator) = (1.0, 1.0);
        while a < 12.0 {
            numerator *= a;
            denominator *= a + 0.5;
            a += 1.0;
        }
        let terms = [-1.0 / 8.0, 1.0 / 192.0, -1.0 / 640.0, 17.0 / 14336.0, -31.0 / 18432.0];
        let inverse = 1.0 / a;
        let series = terms.iter().rev().fold(0.0, |sum, term| sum * (inverse * inverse) + term);
        let front = (a / degrees_of_freedom * 2.0 / TAU).sqrt() * (numerator / denominator);
        Self { degrees_of_freedom, peak: front * (series * inverse).exp() }
    }

    fn tail(&self, t: f64) -> Tail {
        let n = self.degrees_of_freedom;
        let ratio = t * t / n;
        let log_base = if ratio < f64::INFINITY { ratio.ln_1p() } else { 2.0 * t.ln() - n.ln() };
        if t < 2.5 && ratio < 0.25 {
            let t_density = t * self.peak * (-(n + 1.0) / 2.0 * log_base).exp();
            let tail = 0.5 - t_density * self.central_series(ratio / (1.0 + ratio));
            return Tail { log: tail.ln(), slope: t_density / tail };
        }
        let spread = 1.0 / (t * t) + 1.0 / n;
        let fraction = self.tail_fraction(1.0 / ratio);
        let log = (self.peak * spread.sqrt() * fraction).ln() - n / 2.0 * log_base;
        Tail { log, slope: 1.0 / (spread * fraction) }
    }

    /// The hypergeometric function F((n + 1)/2, 1; 3/2; y) (DLMF 8.17.8).
    fn central_series(&self, y: f64) -> f64 {
        let (mut sum, mut term, mut odd) = (1.0, 1.0, 1.0);
        while term > TOLERANCE {
            term *= y * (self.degrees_of_freedom + odd) / (odd + 2.0);
            sum += term;
            odd += 2.0;
        }
        sum
    }

    /// F(1/2, 1; n/2 + 1; -z) by Gauss's continued fraction, whose terms are all positive
    /// (DLMF 8.17.9 and 15.7.5).
    fn tail_fraction(&self, z: f64) -> f64 {
        let n = self.degrees_of_freedom;
        let mut numerators = [0.0, 1.0];
        let mut denominators = [1.0, 1.0];
        let mut determinant = 1.0;
        let mut j = 0.0;
        while determinant > TOLERANCE * numerators[1] * denominators[0] {
            let term = z * (j + 1.0) * (n + j) / ((n + 2.0 * j) * (n + 2.0 * j + 2.0));
            numerators = [numerators[1], numerators[1] + term * numerators[0]];
            denominators = [denominators[1], denominators[1] + term * denominators[0]];
            determinant *= term;
            j += 1.0;
        }
        numerators[1] / denominators[1]
    }

    /// Roughly the `t` beyond which lies `tail`, where the normal quantile is `z`.
    fn rough_quantile(&self, tail: f64, z: f64) -> f64 {
        let n = self.degrees_of_freedom;
        if z * z > n {
            // Far out, the tail falls as a power.
            let log_base = -2.0 / n * (tail * n.sqrt() / self.peak).ln();
            (log_base / 2.0).exp() * (n * -(-log_base).exp_m1()).sqrt()
        } else if n >= 1.0 {
            fisher_expansion(z, n)
        } else {
            (0.5 - tail) / self.peak
        }
    }

    /// By Halley's method on the logarithms of both, on which a tail is nearly straight.
    fn quantile(&self, tail: f64, z: f64) -> f64 {
        let n = self.degrees_of_freedom;
        let linear = (0.5 - tail) / self.peak;
        let curvature = linear * linear * (n + 1.0) / (6.0 * n);
        if curvature < 1e-7 {
            // So near the centre, a tail has too few digits to tell.
            return linear * (1.0 + curvature);
        }
        let log_tail = tail.ln();
        let mut t = self.rough_quantile(tail, z);
        for _ in 0..50 {
            if t == f64::INFINITY {
                break;
            }
            let Tail { log, slope } = self.tail(t);
            let newton = (log - log_tail) / slope;
            let bend = 1.0 + slope - (n + 1.0) / (1.0 + n / (t * t));
            t *= (newton / (1.0 + newton * bend / 2.0).max(0.5)).exp();
            if newton.abs() < 1e-4 {
                break;
            }
        }
        t
    }
}

/// The quantile that matches the normal quantile `z` (Abramowitz and Stegun, 26.7.5).
fn fisher_expansion(z: f64, degrees_of_freedom: f64) -> f64 {
    let y = z * z;
    let terms = [
        (y + 1.0) / 4.0,
        ((5.0 * y + 16.0) * y + 3.0) / 96.0,
        (((3.0 * y + 19.0) * y + 17.0) * y - 15.0) / 384.0,
        ((((79.0 * y + 776.0) * y + 1482.0) * y - 1920.0) * y - 945.0) / 92160.0,
    ];
    let inverse = 1.0 / degrees_of_freedom;
    z * (1.0 + terms.iter().rev().fold(0.0, |sum, term| (sum + term) * inverse))
}

pub fn t_quantile(probability: f64, degrees_of_freedom: f64) -> Result<f64> {
    let z = normal_quantile(probability)?;
    require!(degrees_of_freedom > 0.0, "the degrees of freedom must be positive");
    if z == 0.0 || z.is_infinite() {
        return Ok(z);
    }
    if degrees_of_freedom > 100.0 * (z * z).max(2.0) {
        // The expansion is good to 12 digits here.
        return Ok(fisher_expansion(z, degrees_of_freedom));
    }
    let tail = probability.min(1.0 - probability);
    Ok(Student::new(degrees_of_freedom).quantile(tail, z.abs()).copysign(z))
}

pub fn t_cdf(t: f64, degrees_of_freedom: f64) -> Result<f64> {
    require!(degrees_of_freedom > 0.0, "the degrees of freedom must be positive");
    if degrees_of_freedom > 1e20 || t == 0.0 || !t.is_finite() {
        return Ok(normal_cdf(t));
    }
    let tail = Student::new(degrees_of_freedom).tail(t.abs()).log.exp();
    Ok(if t < 0.0 { tail } else { 1.0 - tail })
}
