//! Quantiles and tails of the normal, t, chi-squared, binomial and beta distributions.
//!
//! statrs gives the special functions. Its own quantiles of t can loop for ever far in a tail, and
//! its incomplete beta stops short for large shapes, so those two are done here.

mod student;

pub use student::{t_cdf, t_quantile};

use crate::runtime::{Result, require};
use statrs::function::{beta, erf, gamma};
use std::f64::consts::SQRT_2;

pub fn normal_quantile(probability: f64) -> Result<f64> {
    require!((0.0..=1.0).contains(&probability), "a probability must be from 0 to 1");
    Ok(-SQRT_2 * erf::erfc_inv(2.0 * probability))
}

pub fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z / SQRT_2)
}

/// The positive `x` at which `is_past` turns true. Positive floats sort as their bits do.
fn crossing(is_past: impl Fn(f64) -> bool) -> f64 {
    let (mut before, mut past) = (1e-150f64.to_bits(), 1e150f64.to_bits());
    while past - before > 16 {
        let middle = before.midpoint(past);
        if is_past(f64::from_bits(middle)) { past = middle } else { before = middle }
    }
    f64::from_bits(past)
}

pub fn chi_squared_quantile(probability: f64, degrees_of_freedom: f64) -> Result<f64> {
    let z = normal_quantile(probability)?;
    require!(
        degrees_of_freedom > 0.0 && degrees_of_freedom.is_finite(),
        "the degrees of freedom must be positive"
    );
    // Wilson and Hilferty (1931).
    let variance = 2.0 / (9.0 * degrees_of_freedom);
    let rough = degrees_of_freedom * (1.0 - variance + z * variance.sqrt()).powi(3);
    if degrees_of_freedom > 1e6 {
        return Ok(rough);
    }
    if degrees_of_freedom >= 20.0 && z.abs() < 5.0 {
        // From so good a start, Newton's method has all its digits in a few steps.
        let (shape, log_gamma) =
            (degrees_of_freedom / 2.0, gamma::ln_gamma(degrees_of_freedom / 2.0));
        let step = |x: f64, _| {
            let density = ((shape - 1.0) * x.ln() - x - log_gamma).exp();
            x - (gamma::gamma_lr(shape, x) - probability) / density
        };
        return Ok(
            2.0 * (0..if degrees_of_freedom < 1000.0 { 6 } else { 2 }).fold(rough / 2.0, step)
        );
    }
    Ok(crossing(|x| x > 1e9 || gamma::gamma_lr(degrees_of_freedom / 2.0, x / 2.0) >= probability))
}

/// The regularised incomplete beta function, which gives the tails of t, F and the binomial.
pub fn beta_cdf(x: f64, a: f64, b: f64) -> Result<f64> {
    require!(
        (0.0..=1.0).contains(&x) && [a, b].iter().all(|shape| *shape > 0.0 && *shape < 1e15),
        "the beta distribution is out of range"
    );
    Ok(incomplete_beta(x, a, b))
}

/// The largest rank `r` from 0 to `n` for which Binomial(`n`, `q`) is under `r` with a probability
/// of at most `alpha`. That order statistic is a lower confidence bound for the quantile `q`.
pub fn order_rank(n: f64, q: f64, alpha: f64) -> Result<f64> {
    require!((0.0..1e15).contains(&n) && n.fract() == 0.0, "the count must be a whole number");
    require!((0.0..=1.0).contains(&q) && alpha >= 0.0, "a probability must be from 0 to 1");
    let is_bound = |rank: f64| incomplete_beta(1.0 - q, n - rank + 1.0, rank) <= alpha;
    // Cornish and Fisher's expansion nearly always leaves nothing to bisect.
    let z = normal_quantile(alpha.clamp(1e-300, 1.0 - 1e-16))?;
    let guess = n * q + z * (n * q * (1.0 - q)).sqrt() + (1.0 - 2.0 * q) * (z * z - 1.0) / 6.0;
    let mut guesses = [0.0, 1.0, -1.0, 2.0].into_iter().map(|step| guess.round() + step);
    let (mut bound, mut beyond) = (0.0, n + 1.0);
    while beyond - bound > 1.0 {
        let guess = guesses.find(|&rank| bound < rank && rank < beyond);
        let rank = guess.unwrap_or(((bound + beyond) / 2.0).floor());
        if is_bound(rank) { bound = rank } else { beyond = rank }
    }
    Ok(bound)
}

/// By the continued fraction (DLMF 8.17.22), with Lentz's method, in about √max(a, b) steps.
fn incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    let is_flipped = x > (a + 1.0) / (a + b + 2.0);
    let front = (a * x.ln() + b * (-x).ln_1p() - beta::ln_beta(a, b)).exp();
    let (x, a, b) = if is_flipped { (1.0 - x, b, a) } else { (x, a, b) };
    let (mut fraction, mut upper, mut lower) = (1.0, 1.0, 0.0);
    for step in 1..1_000_000 {
        let m = f64::from(step / 2);
        let numerator = if step % 2 == 0 { m * (b - m) } else { -(a + m) * (a + b + m) };
        let term = numerator * x / ((a + f64::from(step) - 1.0) * (a + f64::from(step)));
        (upper, lower) = (1.0 + term / upper + 1e-300, 1.0 / (1.0 + term * lower + 1e-300));
        fraction *= upper * lower;
        if step > 1 && (upper * lower - 1.0).abs() < 1e-15 {
            break;
        }
    }
    let tail = front / (a * fraction);
    if is_flipped { 1.0 - tail } else { tail }
}
