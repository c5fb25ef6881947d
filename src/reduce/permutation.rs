//! The null distribution of a permutation test: each sample's statistics as the labels move.

use super::evaluate::Segments;
use super::features::Features;
use super::inputs::Inputs;
use super::plan::Plan;
use super::replicate::Reducer;
use super::request::{Request, check_all};
use super::statistics::{Primitive, Statistics};
use super::studentize::Studentizer;
use crate::draw::membership::Dealer;
use crate::draw::relabel::Relabelling;
use crate::draw::{Draw, Units};
use crate::matrix::{Panel, carve, pieces};
use crate::runtime::{Job, Result, memory, require};
use std::collections::BTreeMap;

/// The null distribution of one group.
pub(super) struct Null {
    pub observed: Vec<f64>,
    /// Output by output, `count` of each.
    pub values: Vec<f64>,
    pub count: usize,
    is_exact: bool,
}

impl Null {
    pub fn new(outputs: usize, exact_count: Option<usize>, resamples: usize) -> Result<Self> {
        let count = exact_count.unwrap_or(resamples);
        Ok(Self {
            observed: memory::zeros(outputs)?,
            values: memory::zero_grid(outputs, count)?,
            count,
            is_exact: exact_count.is_some(),
        })
    }
}

/// The null distributions of all the groups: output by output, and then group by group.
pub struct Permuted {
    pub observed: Vec<f64>,
    /// Rows of `longest` values, padded with NaN.
    pub values: Vec<f64>,
    pub outputs: usize,
    pub longest: usize,
    pub counts: Vec<usize>,
    /// Whether every arrangement of a group was listed.
    pub is_exact: Vec<bool>,
}

impl Permuted {
    /// An empty group has no null distribution.
    pub(super) fn of(mut nulls: Vec<Option<Null>>, outputs: usize) -> Result<Self> {
        let groups = nulls.iter().map(Option::as_ref);
        let counts = memory::collect(groups.clone().map(|null| null.map_or(0, |null| null.count)))?;
        let is_exact = memory::collect(groups.map(|null| null.is_some_and(|null| null.is_exact)))?;
        let longest = counts.iter().copied().max().unwrap_or(0);
        if let [only] = &mut nulls[..]
            && let Some(Null { observed, values, .. }) = only.take()
        {
            return Ok(Self { observed, values, outputs, longest, counts, is_exact });
        }
        let cells = outputs.saturating_mul(nulls.len());
        let mut observed = memory::with_capacity(cells)?;
        let mut values = memory::with_capacity(cells.saturating_mul(longest))?;
        for output in 0..outputs {
            for null in &nulls {
                observed.push(null.as_ref().map_or(f64::NAN, |null| null.observed[output]));
                if let Some(null) = null {
                    values.extend(&null.values[output * null.count..][..null.count]);
                }
                values.resize(observed.len() * longest, f64::NAN);
            }
        }
        Ok(Self { observed, values, outputs, longest, counts, is_exact })
    }
}

/// The statistics of the units that have one label. They read the rows of all the samples.
struct Sample<'a> {
    label: usize,
    inputs: Inputs<'a>,
    /// Positions among the inputs, whose covariances follow the statistics.
    pairs: Vec<(usize, usize)>,
    /// The positions of its values among those of the call.
    outputs: Vec<usize>,
}

/// The samples, and the number of values in all: the statistics, and then the pairs' covariances.
fn by_sample<'a>(
    (requests, samples): (&'a [Request<'a>], &[usize]),
    pairs: &[(usize, usize)],
) -> Result<(Vec<Sample<'a>>, usize)> {
    let mut members: BTreeMap<usize, (Vec<_>, Vec<_>, Vec<_>)> = BTreeMap::new();
    let mut first_lines = memory::with_capacity(requests.len())?;
    let mut first = 0;
    for (request, &sample) in requests.iter().zip(samples) {
        let (primitives, outputs, _) = members.entry(sample).or_default();
        first_lines.push(primitives.len());
        primitives.extend(request.lines());
        outputs.extend(first..first + request.outputs());
        first += request.outputs();
    }
    for &(a, b) in pairs {
        require!(a.max(b) < requests.len(), "a pair is out of range");
        require!(samples[a] == samples[b], "a pair must be of one sample");
        let [count_a, count_b] = [a, b].map(|index| requests[index].primitive_count());
        let (_, outputs, within) = members.entry(samples[a]).or_default();
        let width = requests[a].width().max(requests[b].width());
        for line in 0..count_a.max(count_b) {
            within.push((first_lines[a] + line % count_a, first_lines[b] + line % count_b));
            outputs.extend(first..first + width);
            first += width;
        }
    }
    let samples = members.into_iter().map(|(label, (primitives, outputs, pairs))| -> Result<_> {
        Ok(Sample { label, inputs: Inputs::of(primitives.into_iter())?, pairs, outputs })
    });
    Ok((memory::try_collect(samples)?, first))
}

fn each<'a, T, U>(items: &'a [T], make: impl Fn(&'a T) -> Result<U>) -> Result<Vec<U>> {
    items.iter().map(make).collect()
}

/// `samples` says which sample each request reads, and `labels` which sample each of the
/// partition's units is in. The covariances of `pairs` of requests follow the statistics.
pub fn permute(
    job: &Job,
    (requests, samples): (&[Request], &[usize]),
    pairs: &[(usize, usize)],
    plan: &Plan,
    labels: &[u32],
) -> Result<Permuted> {
    let partition = plan.partition;
    check_all(requests, partition.n_rows)?;
    require!(samples.len() == requests.len(), "every statistic needs a sample");
    require!(samples.iter().all(|&sample| sample < 256), "there must be from 1 to 256 samples");
    require!(partition.unit_bounds.last() == Some(&labels.len()), "every unit needs a label");
    let (samples, outputs) = by_sample((requests, samples), pairs)?;
    let arrangements = plan.resamples.saturating_add(usize::from(!pairs.is_empty()));
    job.plan(plan.group_count().saturating_mul(arrangements).saturating_mul(samples.len()));
    let nulls = plan.map(job, |position| {
        let Some(group) = plan.group(position)? else { return Ok(None) };
        let units = group.units()?;
        let labels = &labels[partition.units_of(plan.groups[position])];
        let relabelling = Relabelling::new(&units, labels, plan.resamples, group.seed)?;
        let mut null = Null::new(outputs, relabelling.exact_count(), plan.resamples)?;
        let gathered = each(&samples, |sample| sample.inputs.of_group(job, &group))?;
        let primitives = each(&gathered, |gathered| gathered.primitives())?;
        for (sample, primitives) in samples.iter().zip(&primitives) {
            let observed = observe(job, primitives, &units, (labels, sample.label))?;
            sample.outputs.iter().zip(observed).for_each(|(&at, value)| null.observed[at] = value);
        }
        relabel(job, (&samples, &primitives), &units, (&relabelling, labels), &mut null)?;
        Ok(Some(null))
    })?;
    Permuted::of(nulls, outputs)
}

/// The statistics of the units that have this label.
fn observe(
    job: &Job,
    primitives: &[Primitive],
    units: &Units,
    (labels, label): (&[u32], usize),
) -> Result<Vec<f64>> {
    let of_units = memory::collect(labels.iter().map(|&other| f64::from(other as usize == label)))?;
    let mut of_rows = units.row_weights()?;
    let weights = Some(units.spread(&of_units, &mut of_rows));
    Segments { bounds: &[0, units.rows()], weights, outside: false }.evaluate(job, primitives)
}

/// Fills in the values of every relabelling, and the covariances under the observed `labels`.
fn relabel(
    job: &Job,
    (samples, primitives): (&[Sample], &[Vec<Primitive>]),
    units: &Units,
    (relabelling, labels): (&Relabelling, &[u32]),
    null: &mut Null,
) -> Result<()> {
    let count = null.count;
    if count == 0 {
        return Ok(());
    }
    let is_studentized = samples.iter().any(|sample| !sample.pairs.is_empty());
    let mut dealer = Dealer::new(relabelling, units)?;
    if is_studentized {
        dealer = dealer.studentized()?;
    }
    let statistics = each(primitives, |primitives| Statistics::new(job, primitives, units.rows()))?;
    // A studentized draw tells each sample's size, which spares the sums that count its rows.
    let features =
        each(&statistics, |statistics| Features::new(job, statistics, units, !is_studentized))?;
    let studentizers =
        memory::try_collect(features.iter().zip(samples).map(|(features, sample)| {
            Studentizer::new(job, features, units.count(), &sample.pairs)
        }))?;
    let reducers = Vec::from_iter((0..samples.len()).map(|index| Reducer {
        statistics: &statistics[index],
        features: &features[index],
        studentizer: &studentizers[index],
        units,
        stops_at_sums: false,
    }));
    if is_studentized {
        let mut dealt = Panel::new(units.count() + 64, 1)?;
        dealt.whole_mut(0).iter_mut().zip(labels).for_each(|(slot, &label)| *slot = label as u8);
        for (sample, reducer) in samples.iter().zip(&reducers) {
            let membership = dealer.membership((&dealt, 0), sample.label);
            let mut values = memory::zeros(reducer.outputs())?;
            let mut scratch = reducer.scratch(&membership, 1)?;
            reducer.task(
                job,
                &membership,
                0..1,
                &mut scratch,
                &mut Vec::from_iter(values.chunks_mut(1)),
            )?;
            let covariances = sample.outputs.iter().zip(values).skip(reducer.statistics.outputs());
            covariances.for_each(|(&at, value)| null.observed[at] = value);
        }
    }
    let mut rows = memory::collect(null.values.chunks_mut(count))?;
    let outputs = samples.iter().flat_map(|sample| &sample.outputs);
    let columns = outputs.map(|&output| std::mem::take(&mut rows[output])).collect();
    let per_task = dealer.replicates_at_once();
    let nothing = Panel::new(0, 0)?;
    let weights = dealer.membership((&nothing, 0), 0);
    job.for_each_with(
        count.saturating_mul(reducers.iter().map(|reducer| reducer.nanoseconds(&weights)).sum()),
        carve(columns, pieces(0..count, per_task))?.into_iter(),
        || {
            let dealt = Panel::new(units.count() + 64, per_task)?;
            Ok((dealt, each(&reducers, |reducer| reducer.scratch(&weights, per_task))?))
        },
        |(dealt, scratch), (replicates, mut columns)| {
            dealer.draw_all(replicates.clone(), dealt);
            let mut columns = &mut columns[..];
            for ((sample, reducer), scratch) in samples.iter().zip(&reducers).zip(scratch) {
                let out =
                    columns.split_off_mut(..reducer.outputs()).expect("a column for each value");
                let membership = dealer.membership((dealt, replicates.start), sample.label);
                reducer.task(job, &membership, replicates.clone(), scratch, out)?;
            }
            Ok(())
        },
    )
}
