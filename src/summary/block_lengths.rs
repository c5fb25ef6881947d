//! How long blocks must be to hold the dependence in a series.
//!
//! The rule is that of Politis and White (2004), as corrected by Patton, Politis and White (2009).
//! It is applied to each column and to its squares, which show clustered volatility.

use super::for_each_cell;
use crate::draw::partition::Partition;
use crate::matrix::{dot, largest, sum};
use crate::runtime::{Job, Result, memory, require};

/// For each of `groups`, the greatest length that any column asks for. `value` takes the position
/// of a column and a row of the data.
pub fn block_lengths(
    job: &Job,
    (columns, value): (usize, impl Fn(usize, usize) -> f64 + Sync),
    partition: &Partition,
    groups: &[usize],
    is_stationary: bool,
) -> Result<Vec<f64>> {
    require!(
        groups.iter().all(|&group| group < partition.group_count()),
        "a group is out of range"
    );
    // Two series for each column of each group.
    let width = 2 * columns;
    let mut lengths = memory::zero_grid::<f64>(groups.len(), width)?;
    let nanoseconds = 20 * partition.n_rows / partition.group_count().max(1);
    for_each_cell(job, nanoseconds, (&mut lengths, 1), |(): &mut (), cell, out| {
        let rows = partition.rows_of(groups[cell / width]);
        let mut series = memory::collect(rows.iter().map(|row| value(cell % width / 2, row)))?;
        let mut varies = standardize(&mut series);
        if varies && cell % 2 == 1 {
            // Rounded, so that the squares of a series with two opposite values are constant.
            series.iter_mut().for_each(|x| *x = ((*x * *x * 1e14 + 0.5) as i64) as f64);
            varies = standardize(&mut series);
        }
        if varies {
            out[0] = optimal_length(job, &series, is_stationary)?;
        }
        Ok(())
    })?;
    memory::collect(groups.iter().enumerate().map(|(position, &group)| {
        let longest = largest(&lengths[position * width..][..width], |length| length);
        let length = longest.min(partition.rows_of(group).len() as f64 - 1.0).max(1.0);
        if is_stationary { length } else { length.ceil() }
    }))
}

/// Centres the series and makes it at most 1 in size, with missing values at the mean. Tells
/// whether it varies at all.
fn standardize(series: &mut [f64]) -> bool {
    let pivot = series.iter().copied().find(|x| x.is_finite()).unwrap_or(0.0);
    let count = sum(series, |x| f64::from(x.is_finite()));
    let shift = sum(series, move |x| if x.is_finite() { x - pivot } else { 0.0 }) / count;
    series.iter_mut().for_each(|x| *x = if x.is_finite() { *x - pivot - shift } else { 0.0 });
    let size = largest(series, f64::abs);
    series.iter_mut().for_each(|x| *x /= size);
    size > 0.0
}

fn optimal_length(job: &Job, series: &[f64], is_stationary: bool) -> Result<f64> {
    let n = series.len() as f64;
    let mut pacer = job.pacer();
    let mut covariance = |lag: usize| {
        pacer.step(series.len())?;
        Result::Ok(dot(series.get(lag..).unwrap_or_default(), series) / n)
    };
    let mut covariances = vec![covariance(0)?];
    let noise = 2.0 * (n.log10() / n).sqrt() * covariances[0];
    let run = series.len().ilog10().max(5) as usize;
    let most = n.sqrt().ceil() as usize + run;

    // The bandwidth is twice the lag from which a run of correlations looks like noise.
    let mut quiet = 0;
    while quiet < run && covariances.len() < most {
        let next = covariance(covariances.len())?;
        quiet = if next.abs() < noise { quiet + 1 } else { 0 };
        covariances.push(next);
    }
    let width = if quiet == run { most.min(2 * (covariances.len() - run)) } else { most };

    let mut variance = covariances[0];
    let mut slope = 0.0;
    for lag in 1..width {
        let taper = (2.0 * (1.0 - lag as f64 / width as f64)).min(1.0);
        let tapered = taper * covariances.get(lag).copied().map_or_else(|| covariance(lag), Ok)?;
        variance += 2.0 * tapered;
        slope += 2.0 * lag as f64 * tapered;
    }
    let constant = if is_stationary { 1.0 } else { 1.5 };
    let length = (constant * n * (slope / variance).powi(2)).cbrt();
    Ok(length.min((3.0 * n.sqrt()).min(n / 3.0).ceil()))
}
