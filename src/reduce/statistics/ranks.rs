//! Quantiles, trimmed means and rank correlation.

use super::Primitive;
use super::built_in::{BuiltIn, CONSTANT_COLUMN, Product};
use super::walk::{Lanes, STRETCH, Walk, weight_of};
use crate::reduce::order::{Order, at_rows};
use crate::runtime::{Job, Result, memory, require};
use fearless_simd::{f64x8, prelude::*};

pub const BUILT_INS: &[BuiltIn] = &[
    BuiltIn {
        is_quantile: true,
        ..BuiltIn::new("quantile", |job, primitive| {
            let order = order_of_column::<1>(job, primitive, 0)?;
            Ok(Quantile { order, level: Level::of(primitive) }.into_statistic())
        })
    },
    BuiltIn::walked("trimmed_mean", |job, primitive| {
        let order = order_of_column::<1>(job, primitive, 0)?;
        Ok(TrimmedMean { order, cut: Level::of(primitive).0 }.into_statistic())
    }),
    BuiltIn {
        range: (-1.0, 1.0),
        failure: CONSTANT_COLUMN,
        product: Some(Product::Ranks),
        ..BuiltIn::walked("spearman", |job, primitive| {
            let x = order_of_column::<2>(job, primitive, 0)?;
            let y = order_of_column::<2>(job, primitive, 1)?;
            Ok(Spearman::of(job, [x, y], primitive.row_count())?.into_statistic())
        })
    },
];

fn order_of_column<const COLUMNS: usize>(
    job: &Job,
    primitive: &Primitive,
    column: usize,
) -> Result<Order> {
    require!(primitive.columns.len() == COLUMNS, "{} takes {COLUMNS} columns", primitive.name);
    Order::of(job, primitive.columns[column], primitive.rows())
}

/// The total weight. Dirichlet weights total a whole number but for rounding.
#[inline(always)]
fn total_weight<S: Simd, L: Lanes>(simd: S, rows: &[u32], weights: &[L]) -> f64x8<S> {
    let total = if rows.len() == weights.len() {
        L::total(simd, weights)
    } else {
        weight_of(simd, rows, weights)
    };
    let whole = total.round_ties_even();
    (total - whole).abs().simd_lt(total * 1e-9).select(whole, total)
}

/// Lay the rows end to end in order, each as long as its weight: the mean from `start` to `end`.
#[inline(always)]
fn mean_between<S: Simd, L: Lanes>(
    simd: S,
    job: &Job,
    order: &Order,
    weights: &[L],
    [start, end]: [f64x8<S>; 2],
) -> Result<f64x8<S>> {
    const CHUNK: usize = 16;
    // Sums are taken about the first value, so that a run of ties gives exactly that value.
    let zero = f64x8::splat(simd, 0.0);
    let (mut passed, mut pivot, mut total) = (zero, f64x8::splat(simd, f64::NAN), zero);
    for (index, (rows, values)) in
        (1..).zip(order.rows.chunks(CHUNK).zip(order.values.chunks(CHUNK)))
    {
        if index % (STRETCH / CHUNK) == 0 {
            job.check()?;
        }
        let after = passed + weight_of(simd, rows, weights);
        // A lane's sums must not depend on the others', so all take the same steps.
        let mut part = zero;
        if after.simd_le(start).all_true() {
        } else if (passed.simd_gt(start) & after.simd_le(end)).all_true() {
            for (&row, &value) in rows.iter().zip(values) {
                part += weights[row as usize].load(simd) * (value - pivot);
            }
        } else if passed.simd_ge(end).all_true() {
            break;
        } else {
            for (&row, &value) in rows.iter().zip(values) {
                let next = passed + weights[row as usize].load(simd);
                let overlap = end.min(next) - start.max(passed);
                pivot = passed.simd_le(start).select(f64x8::splat(simd, value), pivot);
                part = overlap.simd_gt(0.0).select(part + overlap * (value - pivot), part);
                passed = next;
            }
        }
        (passed, total) = (after, total + part);
    }
    Ok(pivot + total / (end - start))
}

/// The level of a quantile. numpy's default quantile interpolates between two order statistics.
#[derive(Clone, Copy)]
pub struct Level(f64);

impl Level {
    pub fn of(primitive: &Primitive) -> Self {
        Self(primitive.option(0).clamp(0.0, 1.0))
    }

    /// Among `n` values, the two ranks around the quantile, and how far it is from the first.
    pub fn neighbours(self, n: usize) -> ([usize; 2], f64) {
        let position = (n - 1) as f64 * self.0;
        ([position.floor() as usize, position.ceil() as usize], position.fract())
    }

    /// The quantile of `n` values without that of the `deleted` rank, if there is one.
    pub fn without(self, deleted: usize, n: usize, of_rank: impl Fn(usize) -> f64) -> f64 {
        let (ranks, fraction) = self.neighbours(n - usize::from(deleted < n));
        let [below, above] = ranks.map(|rank| of_rank(rank + usize::from(rank >= deleted)));
        below + fraction * (above - below)
    }

    /// Deleting any rank from one of these up to the next gives the same quantile.
    pub fn turning_ranks(self, n: usize) -> [usize; 4] {
        let [below, above] = self.neighbours(n - 1).0;
        [0, below + 1, above + 1, n]
    }
}

pub struct Quantile {
    pub order: Order,
    level: Level,
}

impl Quantile {
    /// Writes the quantile without each row.
    pub fn write_jackknife(&self, out: &mut [f64]) {
        let Order { rows, values } = &self.order;
        let without = |deleted| self.level.without(deleted, rows.len(), |rank| values[rank]);
        out.fill(without(usize::MAX));
        for ranks in self.level.turning_ranks(rows.len()).windows(2) {
            let value = without(ranks[0]);
            rows[ranks[0]..ranks[1]].iter().for_each(|&row| out[row as usize] = value);
        }
    }
}

impl Walk for Quantile {
    #[inline(always)]
    fn walk<S: Simd, L: Lanes>(&self, simd: S, job: &Job, weights: &[L]) -> Result<f64x8<S>> {
        let total = total_weight(simd, &self.order.rows, weights);
        let start = (total - 1.0).max(0.0) * self.level.0;
        mean_between(simd, job, &self.order, weights, [start, total.min(start + 1.0)])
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

impl Walk for TrimmedMean {
    #[inline(always)]
    fn walk<S: Simd, L: Lanes>(&self, simd: S, job: &Job, weights: &[L]) -> Result<f64x8<S>> {
        let total = total_weight(simd, &self.order.rows, weights);
        let dropped = (total * self.cut).floor();
        mean_between(simd, job, &self.order, weights, [dropped, total - dropped])
    }
}

/// The correlation of ranks, with ties at their middle rank.
struct Spearman {
    /// For each column, its rows in order, and where each run of ties ends.
    sides: [(Vec<u32>, Vec<u32>); 2],
    /// In the order of the second column, each row's run in the first.
    partners: Vec<u32>,
}

impl Spearman {
    fn of(job: &Job, orders: [Order; 2], rows: usize) -> Result<Self> {
        let [x, y] = orders.map(|Order { rows, values }| {
            let ends = (1..=rows.len()).filter(|&end| values.get(end) != Some(&values[end - 1]));
            memory::collect(ends.map(|end| end as u32)).map(|ends| (rows, ends))
        });
        let (x, y, mut runs, mut run) = (x?, y?, memory::zeros::<u32>(rows)?, 0);
        for (rank, &row) in x.0.iter().enumerate() {
            run += usize::from(rank == x.1[run] as usize);
            runs[row as usize] = run as u32;
        }
        let partners = at_rows(job, &y.0, |row| runs[row])?;
        Ok(Self { sides: [x, y], partners })
    }
}

impl Walk for Spearman {
    const MOST_ROWS: usize = 1 << 19;

    #[inline(always)]
    fn walk<S: Simd, L: Lanes>(&self, simd: S, job: &Job, weights: &[L]) -> Result<f64x8<S>> {
        let (zero, lowest) =
            (f64x8::splat(simd, 0.0), total_weight(simd, &self.sides[0].0, weights) * -0.5);
        let mut x_ranks: Vec<L::Kept> = memory::with_capacity(self.sides[0].1.len())?;
        let (mut squares, mut product) = ([zero; 2], zero);
        for (side, (rows, ends)) in self.sides.iter().enumerate() {
            let (mut passed, mut next, mut side_squares) = (lowest, 0, zero);
            for (index, ends) in ends.chunks(STRETCH).enumerate() {
                if index > 0 {
                    job.check()?;
                }
                for &end in ends {
                    let (mut length, mut of_partners) = (zero, zero);
                    while next < end as usize {
                        let weight = weights[rows[next] as usize].load(simd);
                        if side == 1 {
                            of_partners +=
                                weight * L::restore(simd, &x_ranks[self.partners[next] as usize]);
                        }
                        (length, next) = (length + weight, next + 1);
                    }
                    let rank = passed + length * 0.5;
                    (passed, side_squares) = (passed + length, side_squares + length * rank * rank);
                    match side {
                        0 => x_ranks.push(L::keep(rank)),
                        _ => product += rank * of_partners,
                    }
                }
            }
            squares[side] = side_squares;
        }
        let correlation = product / (squares[0] * squares[1]).sqrt();
        Ok(correlation.is_nan().select(correlation, correlation.max(-1.0).min(1.0)))
    }
}
