//! Tests of association for statistics in which a shuffle of the second column moves only one sum of
//! products: correlations, and the AUC.

use super::inputs::Inputs;
use super::order::Order;
use super::permutation::{Null, Permuted};
use super::plan::Plan;
use super::request::Request;
use super::statistics::Primitive;
use super::statistics::built_in::{BuiltIn, Product as Factors};
use crate::draw::Units;
use crate::draw::relabel::Relabelling;
use crate::matrix::{Standardization, carve, dot, pieces, sum};
use crate::runtime::simd::vectorized;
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

    /// With a value for each cluster, within which `y` is constant. Only its studentized value holds.
    fn of_clusters(self, clusters: &[u32], count: usize) -> Result<Self> {
        let mut x = memory::zeros(count)?;
        let mut y = memory::zeros(count)?;
        for (row, &cluster) in clusters.iter().enumerate() {
            x[cluster as usize] += self.x[row];
            y[cluster as usize] = self.y[row];
        }
        Ok(Self { x, y, origin: f64::NAN, ..self })
    }

    /// Fills `out` with the statistic under each relabelling, and `studentized` too if there are
    /// `centred` columns. A label is a position in `y`.
    fn permute(
        &self,
        job: &Job,
        relabelling: &Relabelling,
        centred: Option<&Centred>,
        (out, studentized): (&mut [f64], &mut [f64]),
    ) -> Result<()> {
        let of_labels = relabelling.in_place_of_labels(&self.y)?;
        let rows = self.x.len();
        let count = out.len();
        let columns = if centred.is_some() { vec![out, studentized] } else { vec![out] };
        job.for_each_with(
            count.saturating_mul(rows),
            carve(columns, pieces(0..count, 1 + (1 << 15) / rows))?.into_iter(),
            || memory::zeros(rows),
            |dealt, (replicates, mut out)| {
                for (at, replicate) in replicates.clone().enumerate() {
                    relabelling.deal(
                        replicate,
                        (&of_labels, |label| self.y[label as usize]),
                        dealt,
                    );
                    out[0][at] = self.value(dealt);
                    if let Some(centred) = centred {
                        out[1][at] = centred.studentized(dealt);
                    }
                }
                job.advance(replicates.len());
                Ok(())
            },
        )
    }
}

/// What takes the strata's means out of a product, unit by unit.
struct Centred {
    x: Vec<f64>,
    y_means: Vec<f64>,
}

impl Centred {
    fn of(product: &Product, units: &Units) -> Result<Self> {
        let mut x = memory::collect(product.x.iter().copied())?;
        let mut y_means = memory::zeros(x.len())?;
        let mean = |values: &[f64]| sum(values, |value| value) / values.len() as f64;
        for stratum in units.strata() {
            let x_mean = mean(&x[stratum.clone()]);
            x[stratum.clone()].iter_mut().for_each(|value| *value -= x_mean);
            y_means[stratum.clone()].fill(mean(&product.y[stratum]));
        }
        Ok(Self { x, y_means })
    }

    /// The studentized correlation (DiCiccio and Romano, 2017): the sum of the products about the
    /// strata's means, over the root of the sum of their squares.
    fn studentized(&self, shuffled: &[f64]) -> f64 {
        let mut sums = [0.0; 8];
        let mut squares = [0.0; 8];
        let [x, y, means] =
            [&self.x[..], shuffled, &self.y_means[..]].map(|values| values.as_chunks::<8>());
        vectorized!(for ((x, y), means) in x.0.iter().zip(y.0).zip(means.0) {
            for lane in 0..8 {
                let product = x[lane] * (y[lane] - means[lane]);
                sums[lane] += product;
                squares[lane] += product * product;
            }
        });
        for ((x, y), mean) in x.1.iter().zip(y.1).zip(means.1) {
            let product = x * (y - mean);
            sums[0] += product;
            squares[0] += product * product;
        }
        // Both columns have a norm of 1, so products this small are rounding errors.
        let squares: f64 = squares.iter().sum();
        if squares < 1e-24 { 0.0 } else { sums.iter().sum::<f64>() / squares.sqrt() }
    }
}

/// Shuffles each statistic's second column within the strata, against its first. To `studentize`
/// adds each one's studentized correlation after them all; with clusters, only those have values.
pub fn associate(
    job: &Job,
    requests: &[Request],
    plan: &Plan,
    studentize: bool,
) -> Result<Permuted> {
    require!(
        studentize || plan.partition.clusters.is_none(),
        "clusters cannot be shuffled row by row"
    );
    let inputs = Inputs::new(requests, plan.partition.n_rows)?;
    let statistics = inputs.outputs();
    let outputs = statistics * (1 + usize::from(studentize));
    job.plan(plan.group_count().saturating_mul(plan.resamples).saturating_mul(requests.len()));
    let nulls = plan.map(job, |position| {
        let Some(group) = plan.group(position)? else { return Ok(None) };
        let units = group.units()?;
        let labels = memory::collect(0..units.count() as u32)?;
        let relabelling = Relabelling::new(&units, &labels, plan.resamples, group.seed)?;
        let mut null = Null::new(outputs, relabelling.exact_count(), plan.resamples)?;
        let (values, studentized) = null.values.split_at_mut(statistics * null.count);
        for (output, primitive) in inputs.of_group(job, &group)?.primitives()?.iter().enumerate() {
            let mut product = Product::of(job, primitive)?;
            if let Some(clusters) = units.clusters() {
                product = product.of_clusters(clusters, units.count())?;
            }
            null.observed[output] = product.value(&product.y);
            let centred = studentize.then(|| Centred::of(&product, &units)).transpose()?;
            if let Some(centred) = &centred {
                null.observed[statistics + output] = centred.studentized(&product.y);
            }
            let range = output * null.count..(output + 1) * null.count;
            let out = (&mut values[range.clone()], studentized.get_mut(range).unwrap_or_default());
            product.permute(job, &relabelling, centred.as_ref(), out)?;
        }
        Ok(Some(null))
    })?;
    Permuted::of(nulls, outputs)
}
