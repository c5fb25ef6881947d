//! Quantiles, trimmed means and rank correlation.

use super::{FromWeights, Spec, Statistic};
use crate::matrix::{Weight, sum};
use crate::reduce::order::Order;
use crate::runtime::{Job, Result, memory, require};

pub fn build<'a>(job: &Job, spec: &Spec<'a>) -> Option<Result<Statistic<'a>>> {
    let order = |column: usize, columns: usize| {
        require!(spec.columns.len() == columns, "{} takes {columns} columns", spec.name);
        Order::of(job, spec.columns[column], spec.rows())
    };
    let share = spec.option(0).clamp(0.0, 1.0);
    Some(match spec.name {
        "quantile" => order(0, 1).map(|order| Quantile { order, q: share }.into()),
        "trimmed_mean" => order(0, 1).map(|order| TrimmedMean { order, cut: share }.into()),
        "spearman" => order(0, 2).and_then(|x| Ok(Spearman([x, order(1, 2)?]).into())),
        _ => return None,
    })
}

/// The total weight. Dirichlet weights total a whole number but for rounding.
fn total_weight<W: Weight>(order: &Order, weights: &[W]) -> f64 {
    let total = match order.rows.len() == weights.len() {
        true => sum(weights, Into::into),
        false => sum(&order.rows, |row| weights[row as usize].into()),
    };
    if (total - total.round()).abs() < 1e-9 * total { total.round() } else { total }
}

/// Lay the rows end to end in order, each as long as its weight: the mean from `start` to `end`.
fn mean_between<W: Weight>(order: &Order, weights: &[W], start: f64, end: f64) -> f64 {
    const CHUNK: usize = 32;
    let weight = |row: &u32| weights[*row as usize].into();
    // Sums are taken about the first value, so that a run of ties gives exactly that value.
    let (mut passed, mut pivot, mut total) = (0.0, None, 0.0);
    for (rows, values) in order.rows.chunks(CHUNK).zip(order.values.chunks(CHUNK)) {
        let length = W::total(rows.iter().map(|&row| weights[row as usize]));
        match pivot {
            _ if passed >= end => break,
            None if passed + length <= start => passed += length,
            Some(pivot) if passed + length <= end => {
                let mut parts = [0.0; 4];
                for (rows, values) in rows.chunks(4).zip(values.chunks(4)) {
                    parts
                        .iter_mut()
                        .zip(rows.iter().zip(values))
                        .for_each(|(part, (row, value))| *part += weight(row) * (value - pivot));
                }
                (total, passed) = (total + parts.iter().sum::<f64>(), passed + length);
            }
            _ => {
                for (row, &value) in rows.iter().zip(values) {
                    let overlap = end.min(passed + weight(row)) - start.max(passed);
                    if overlap > 0.0 {
                        total += overlap * (value - *pivot.get_or_insert(value));
                    }
                    passed += weight(row);
                }
            }
        }
    }
    pivot.map_or(f64::NAN, |pivot| pivot + total / (end - start))
}

/// numpy's default, which interpolates between two order statistics.
pub struct Quantile {
    pub order: Order,
    q: f64,
}

impl Quantile {
    /// Among `n` values, the two ranks around the quantile, and how far it is from the first.
    pub fn neighbours(&self, n: usize) -> ([usize; 2], f64) {
        let position = (n - 1) as f64 * self.q;
        ([position.floor() as usize, position.ceil() as usize], position.fract())
    }

    /// The quantile without the value of this rank, if there is one.
    pub fn without(&self, deleted: usize) -> f64 {
        let values = &self.order.values;
        let (ranks, fraction) = self.neighbours(values.len() - usize::from(deleted < values.len()));
        let [below, above] = ranks.map(|rank| values[rank + usize::from(rank >= deleted)]);
        below + fraction * (above - below)
    }
}

impl FromWeights for Quantile {
    fn evaluate<W: Weight>(&self, _: &Job, weights: &[W], out: &mut [f64]) -> Result<()> {
        let total = total_weight(&self.order, weights);
        let start = (total - 1.0).max(0.0) * self.q;
        out[0] = mean_between(&self.order, weights, start, total.min(start + 1.0));
        Ok(())
    }

    fn as_quantile(&self) -> Option<&Quantile> {
        Some(self)
    }
}

/// SciPy's: the mean without `floor(cut·n)` values at each end.
struct TrimmedMean {
    order: Order,
    cut: f64,
}

impl FromWeights for TrimmedMean {
    fn evaluate<W: Weight>(&self, _: &Job, weights: &[W], out: &mut [f64]) -> Result<()> {
        let total = total_weight(&self.order, weights);
        let dropped = (self.cut * total).floor();
        out[0] = mean_between(&self.order, weights, dropped, total - dropped);
        Ok(())
    }
}

/// The correlation of ranks, with ties at their middle rank.
struct Spearman([Order; 2]);

impl FromWeights for Spearman {
    fn evaluate<W: Weight>(&self, _: &Job, weights: &[W], out: &mut [f64]) -> Result<()> {
        let half = total_weight(&self.0[0], weights) / 2.0;
        let mut x_ranks: Vec<f64> = memory::zeros(weights.len())?;
        let (mut squares, mut product) = ([0.0; 2], 0.0);
        for (side, order) in self.0.iter().enumerate() {
            let (mut passed, mut rows) = (-half, &order.rows[..]);
            for ties in order.values.chunk_by(|a, b| a == b) {
                let tied = rows.split_off(..ties.len()).expect("a row for each value");
                let length = W::total(tied.iter().map(|&row| weights[row as usize]));
                let rank = passed + length / 2.0;
                passed += length;
                squares[side] += length * rank * rank;
                for row in tied.iter().map(|&row| row as usize) {
                    match side {
                        0 => x_ranks[row] = rank,
                        _ => product += weights[row].into() * rank * x_ranks[row],
                    }
                }
            }
        }
        out[0] = (product / (squares[0] * squares[1]).sqrt()).clamp(-1.0, 1.0);
        Ok(())
    }
}
