//! Tests of association for statistics in which a shuffle of the second column moves only one sum of
//! products: correlations, and the AUC.

use super::inputs::Inputs;
use super::order::Order;
use super::permutation::{Null, Permuted};
use super::plan::Plan;
use super::request::Request;
use super::statistics::Primitive;
use super::statistics::built_in::{BuiltIn, Product as Factors};
use crate::draw::relabel::Relabelling;
use crate::matrix::{Standardization, dot, sum};
use crate::runtime::{Error, Job, Result, memory, require};

/// A statistic that is `origin + x · y / divisor`, however `y` is shuffled.
struct Product {
    x: Vec<f64>,
    y: Vec<f64>,
    origin: f64,
    divisor: f64,
}

/// Each value's midrank, less the mean rank.
fn centred_ranks(job: &Job, values: &[f64]) -> Result<Vec<f64>> {
    let order = Order::of(job, values, 0..values.len())?;
    let mut ranks = memory::zeros(values.len())?;
    let mut below = 0;
    for tied in order.values.chunk_by(|a, b| a == b) {
        let rank = below as f64 + (tied.len() as f64 - values.len() as f64) / 2.0;
        order.rows[below..][..tied.len()].iter().for_each(|&row| ranks[row as usize] = rank);
        below += tied.len();
    }
    Ok(ranks)
}

/// The values with a mean of 0 and a norm of 1; NaN if they are constant.
fn standardized(job: &Job, values: &[f64]) -> Result<Vec<f64>> {
    let standardization = Standardization::of(job, values)?;
    let mut values = memory::collect(values.iter().map(|&value| standardization.standard(value)))?;
    let mean = sum(&values, |value| value) / values.len() as f64;
    let norm = sum(&values, |value| (value - mean) * (value - mean)).sqrt();
    values.iter_mut().for_each(|value| *value = (*value - mean) / norm);
    Ok(values)
}

impl Product {
    fn of(job: &Job, primitive: &Primitive) -> Result<Self> {
        let correlation = |x: &[f64], y: &[f64]| {
            Ok(Self {
                x: standardized(job, x)?,
                y: standardized(job, y)?,
                origin: 0.0,
                divisor: 1.0,
            })
        };
        match (BuiltIn::named(primitive.name)?.product, &primitive.columns[..], primitive.options) {
            (Some(Factors::Values), [x, y], _) => correlation(x, y),
            (Some(Factors::Ranks), [x, y], _) => {
                correlation(&centred_ranks(job, x)?, &centred_ranks(job, y)?)
            }
            (Some(Factors::ClassAndRanks), [truth, score], [positive, ..]) => {
                let x = memory::collect(truth.iter().map(|label| f64::from(label == positive)))?;
                let positives = sum(&x, |flag| flag);
                let divisor = positives * (x.len() as f64 - positives);
                Ok(Self { x, y: centred_ranks(job, score)?, origin: 0.5, divisor })
            }
            _ => Err(Error::Invalid(format!("{} is not a product of two columns", primitive.name))),
        }
    }

    fn value(&self, shuffled: &[f64]) -> f64 {
        (self.origin + dot(shuffled, &self.x) / self.divisor).clamp(-1.0, 1.0)
    }

    /// Fills `out` with the statistic under each relabelling. A label is a position in `y`.
    fn permute(&self, job: &Job, relabelling: &Relabelling, out: &mut [f64]) -> Result<()> {
        let of_labels = relabelling.in_place_of_labels(&self.y)?;
        let rows = self.x.len();
        let per_task = 1 + (1 << 15) / rows;
        job.for_each_with(
            out.len().saturating_mul(rows),
            out.chunks_mut(per_task).enumerate(),
            || memory::zeros(rows),
            |dealt, (task, out)| {
                for (replicate, slot) in (task * per_task..).zip(&mut *out) {
                    relabelling.deal(
                        replicate,
                        (&of_labels, |label| self.y[label as usize]),
                        dealt,
                    );
                    *slot = self.value(dealt);
                }
                job.advance(out.len());
                Ok(())
            },
        )
    }
}

/// Shuffles each statistic's second column within the strata, against its first.
pub fn associate(job: &Job, requests: &[Request], plan: &Plan) -> Result<Permuted> {
    require!(plan.partition.clusters.is_none(), "clusters cannot be shuffled row by row");
    let inputs = Inputs::new(requests, plan.partition.n_rows)?;
    job.plan(plan.group_count().saturating_mul(plan.resamples).saturating_mul(requests.len()));
    let nulls = plan.map(job, |position| {
        let Some(group) = plan.group(position)? else { return Ok(None) };
        let units = group.units()?;
        let labels = memory::collect(0..units.count() as u32)?;
        let relabelling = Relabelling::new(&units, &labels, plan.resamples, group.seed)?;
        let mut null = Null::new(inputs.outputs(), relabelling.exact_count(), plan.resamples)?;
        for (output, primitive) in inputs.of_group(job, &group)?.primitives()?.iter().enumerate() {
            let product = Product::of(job, primitive)?;
            null.observed[output] = product.value(&product.y);
            product.permute(
                job,
                &relabelling,
                &mut null.values[output * null.count..][..null.count],
            )?;
        }
        Ok(Some(null))
    })?;
    Permuted::of(nulls, inputs.outputs())
}
