//! The bootstrap of every group of a plan, written straight into arrays that they share.

use super::batches::{Batch, allowance, batches};
use super::bootstrap::{Deletions, Problem, Scheme, allows_cells};
use super::cells::{Cells, Columns};
use super::inputs::Inputs;
use super::jackknife::Jackknife;
use super::plan::{Group, Plan, share_out};
use super::request::{Data, Request, check_all};
use super::statistics::Primitive;
use super::statistics::built_in::BuiltIn;
use crate::draw::{Seed, Units};
use crate::matrix::Rows;
use crate::runtime::{Job, Result, memory, require};
use std::mem::take;

pub struct Resampling<'a> {
    pub requests: &'a [Request<'a>],
    pub plan: Plan<'a>,
    pub scheme: Scheme<'a>,
    /// For each group, in place of the scheme's length.
    pub block_lengths: Option<&'a [f64]>,
    /// Positions of requests whose covariances are wanted. Two matrices pair column by column.
    pub pairs: &'a [(usize, usize)],
    pub deletions: Deletions,
}

/// Output by output, and then group by group.
pub struct Values {
    pub observed: Vec<f64>,
    /// NaN for a group on which every statistic is undefined.
    pub replicates: Vec<f64>,
}

pub struct Resampled {
    pub statistics: Values,
    /// As signed square roots.
    pub covariances: Values,
    /// The deletions of all the groups end to end, and the bounds of the groups among its strata.
    pub jackknife: Option<(Jackknife, Vec<usize>)>,
}

impl Values {
    fn new(outputs: usize, plan: &Plan) -> Result<Self> {
        let observed = memory::zero_grid(outputs, plan.group_count())?;
        Ok(Self { replicates: memory::zero_grid(observed.len(), plan.resamples)?, observed })
    }

    fn slots(&mut self, resamples: usize) -> impl Iterator<Item = Slot<'_>> {
        let mut rest = &mut self.replicates[..];
        self.observed.chunks_mut(1).map(move |observed| Slot {
            observed,
            replicates: rest.split_off_mut(..resamples).expect("a row for each"),
        })
    }
}

/// Where one value of one group goes.
#[derive(Default)]
struct Slot<'a> {
    observed: &'a mut [f64],
    replicates: &'a mut [f64],
}

/// A group, or one batch of it.
struct Task<'a> {
    slots: Vec<Slot<'a>>,
    jackknife: Option<Jackknife>,
}

/// What all the batches of a group draw from.
struct Population<'a> {
    rows: Rows<'a>,
    is_real: Option<&'a [u8]>,
    units: &'a Units<'a>,
    position: usize,
}

/// A resampling that has been cut into batches.
struct Batched<'a> {
    resampling: &'a Resampling<'a>,
    batches: Vec<Batch<'a>>,
    deletions: Deletions,
    outputs: usize,
}

impl Resampling<'_> {
    fn scheme_of(&self, position: usize) -> Scheme<'_> {
        match (self.scheme, self.block_lengths) {
            (Scheme::Blocks(kind, _), Some(lengths)) => Scheme::Blocks(kind, lengths[position]),
            (scheme, _) => scheme,
        }
    }

    /// Which jackknife to run. It is chosen here, since every batch must delete the same units.
    fn deletions(&self, outputs: usize, batch_count: usize) -> Deletions {
        let Deletions::Enough(sets) = self.deletions else { return self.deletions };
        let partition = self.plan.partition;
        let units: usize =
            self.plan.groups.iter().map(|&group| partition.units_of(group).len()).sum();
        // There is room for the values, and for a copy of them.
        let is_too_large =
            outputs > 1 && 16 * outputs.saturating_mul(units) > allowance(self.requests);
        let is_quick = |request: &Request| {
            let is_quantile =
                BuiltIn::named(request.name).is_ok_and(|built_in| built_in.is_quantile);
            let is_of_rows = partition.clusters.is_none() && request.filter.keeps_all();
            (request.is_one_sum() && !request.has_many_classes()) || (is_quantile && is_of_rows)
        };
        match batch_count {
            _ if self.plan.is_shared || is_too_large => Deletions::Sets(sets),
            1 => self.deletions,
            _ if self.requests.iter().all(is_quick) => Deletions::EveryUnit,
            _ => Deletions::Sets(sets),
        }
    }

    /// The distinct rows of all the arrays of a group, if they are few.
    fn cells(&self, job: &Job, group: &Group, units: &Units) -> Result<Option<Cells>> {
        let requests = self.requests.iter();
        let walks_rows = |request: &Request| {
            BuiltIn::named(request.name).is_ok_and(|built_in| built_in.walks_rows)
        };
        let is_allowed = !self.plan.is_shared
            && allows_cells(self.scheme, self.deletions)
            && requests.clone().all(|request| matches!(request.data, Data::Columns(_)));
        let most = Cells::most(units, requests.clone().any(walks_rows));
        let Some(most) = most.filter(|_| is_allowed) else { return Ok(None) };

        let unfiltered = memory::collect(
            requests
                .clone()
                .map(|request| Request { filter: Default::default(), ..request.clone() }),
        )?;
        let inputs = Inputs::new(&unfiltered, self.plan.partition.n_rows)?;
        let gathered = inputs.gather(job, group.rows(), None)?;
        let primitives = gathered.primitives()?;
        let numbers =
            distinct(primitives.iter().flat_map(|Primitive { columns, .. }| columns).copied());
        let conditions = requests.clone().flat_map(|request| &request.filter.conditions);
        let labels = on_rows(
            distinct(conditions.map(|condition| condition.labels)),
            group.rows(),
            f64::from,
        )?;
        let skipped = distinct(requests.filter_map(|request| request.filter.skipped));
        let skipped = on_rows(skipped, group.rows(), |flag| flag)?;
        let columns = Columns {
            numbers: numbers.into_iter().chain(labels.iter().map(Vec::as_slice)).collect(),
            masks: skipped.iter().map(Vec::as_slice).chain(group.is_real()).collect(),
        };
        Cells::of(job, &columns, units, most)
    }

    pub fn run(&self, job: &Job) -> Result<Resampled> {
        let plan = &self.plan;
        check_all(self.requests, plan.partition.n_rows)?;
        require!(
            self.block_lengths.is_none_or(|lengths| lengths.len() == plan.group_count()),
            "every group needs a block length"
        );
        let batches = batches(self.requests, self.pairs, plan.partition)?;
        let outputs = self.requests.iter().map(Request::outputs).sum();
        let width: usize =
            batches.iter().map(|batch| batch.destinations.iter().flatten().count()).sum();
        let deletions = self.deletions(outputs, batches.len());
        job.plan(plan.group_count().saturating_mul(plan.resamples).saturating_mul(batches.len()));
        let batched = Batched { resampling: self, batches, deletions, outputs };

        let mut statistics = Values::new(outputs, plan)?;
        let mut covariances = Values::new(width - outputs, plan)?;
        let mut tasks =
            memory::try_collect(plan.groups.iter().map(|_| {
                memory::with_capacity(width).map(|slots| Task { slots, jackknife: None })
            }))?;
        let slots = statistics.slots(plan.resamples).chain(covariances.slots(plan.resamples));
        (0..tasks.len()).cycle().zip(slots).for_each(|(group, slot)| tasks[group].slots.push(slot));
        let cost = |position| plan.nanoseconds(position).saturating_mul(1 + width / 4);
        share_out(job, &mut tasks, cost, |position, task| batched.run_group(job, position, task))?;
        let jackknives = tasks.into_iter().map(|task| task.jackknife);
        let jackknife = match self.deletions {
            Deletions::None => None,
            _ => Some(joined(memory::collect(jackknives)?, outputs)?),
        };
        Ok(Resampled { statistics, covariances, jackknife })
    }
}

fn distinct<'a, T>(arrays: impl Iterator<Item = &'a [T]>) -> Vec<&'a [T]> {
    let mut arrays = Vec::from_iter(arrays);
    arrays.sort_by_key(|array| array.as_ptr());
    arrays.dedup_by_key(|array| array.as_ptr());
    arrays
}

fn on_rows<T: Copy, U>(
    arrays: Vec<&[T]>,
    rows: Rows,
    convert: impl Fn(T) -> U,
) -> Result<Vec<Vec<U>>> {
    let gather = |array: &[T]| memory::collect(rows.iter().map(|row| convert(array[row])));
    memory::try_collect(arrays.into_iter().map(gather))
}

impl Batched<'_> {
    fn run_group(&self, job: &Job, position: usize, task: &mut Task) -> Result<()> {
        let Some(group) = self.resampling.plan.group(position)? else {
            for slot in &mut task.slots {
                slot.observed.fill(f64::NAN);
                slot.replicates.fill(f64::NAN);
            }
            return Ok(());
        };
        let units = group.units()?;
        let population =
            Population { rows: group.rows(), is_real: group.is_real(), units: &units, position };
        if let [only] = &self.batches[..]
            && !only.inputs.is_listed()
        {
            return self.run_batch(job, only, &population, task);
        }
        let Some(cells) = self.resampling.cells(job, &group, &units)? else {
            return self.run_batches(job, &population, task);
        };
        let rows = memory::collect(cells.rows.iter().map(|&row| group.rows().get(row) as u32))?;
        let is_real = group.is_real().map(|is_real| cells.pick(is_real)).transpose()?;
        let population = Population {
            rows: Rows::Listed(&rows),
            is_real: is_real.as_deref(),
            units: &cells.units()?,
            position,
        };
        self.run_batches(job, &population, task)
    }

    fn run_batches(&self, job: &Job, population: &Population, group: &mut Task) -> Result<()> {
        let mut tasks = memory::try_collect(self.batches.iter().map(|batch| {
            let slots = batch.destinations.iter().flatten().map(|&at| take(&mut group.slots[at]));
            memory::collect(slots).map(|slots| Task { slots, jackknife: None })
        }))?;
        let per_output = self.resampling.plan.nanoseconds(population.position) / 4;
        let cost =
            |index: usize| per_output.saturating_mul(4 + self.batches[index].destinations.len());
        share_out(job, &mut tasks, cost, |index, task| {
            self.run_batch(job, &self.batches[index], population, task)
        })?;

        let mut values = Vec::new();
        for (batch, task) in self.batches.iter().zip(tasks) {
            let Some(jackknife) = task.jackknife else { continue };
            let count = jackknife.count();
            if values.is_empty() {
                values = memory::zero_grid(self.outputs, count)?;
            }
            for (deleted, destination) in jackknife.values.chunks(count).zip(&batch.destinations) {
                if let Some(output) = destination {
                    values[output * count..][..count].copy_from_slice(deleted);
                }
            }
            group.jackknife = Some(jackknife);
        }
        group.jackknife.iter_mut().for_each(|jackknife| jackknife.values = take(&mut values));
        Ok(())
    }

    /// The task has a slot for each of the batch's destinations that is not `None`.
    fn run_batch(
        &self,
        job: &Job,
        batch: &Batch,
        population: &Population,
        task: &mut Task,
    ) -> Result<()> {
        let plan = &self.resampling.plan;
        let unwanted = batch.destinations.len() - task.slots.len();
        let mut discarded = memory::zero_grid(unwanted, plan.resamples)?;
        let mut discarded = &mut discarded[..];
        let mut slots = task.slots.iter_mut();
        let mut out = memory::collect(batch.destinations.iter().map(|destination| {
            let wanted = destination.and_then(|_| slots.next()).map(|slot| &mut *slot.replicates);
            wanted.or_else(|| discarded.split_off_mut(..plan.resamples)).expect("a row for each")
        }))?;
        let gathered = batch.inputs.gather(job, population.rows, population.is_real)?;
        let listed_rows = gathered.listed_rows();
        let is_partial = self.batches.len() > 1;
        let problem = Problem {
            primitives: &gathered.primitives()?,
            listed_rows: listed_rows.as_deref(),
            units: population.units,
            scheme: self.resampling.scheme_of(population.position),
            seed: Seed(plan.seeds[population.position]),
            pairs: &batch.pairs,
            deletions: self.deletions,
            is_shared: plan.is_shared || is_partial,
            is_partial,
        };
        let outcome = problem.run(job, &mut out)?;
        let estimates =
            outcome.estimate.into_iter().zip(&batch.destinations).filter(|(_, at)| at.is_some());
        task.slots
            .iter_mut()
            .zip(estimates)
            .for_each(|(slot, (value, _))| slot.observed[0] = value);
        task.jackknife = outcome.jackknife;
        Ok(())
    }
}

/// The groups' jackknives end to end. A group without one gets a single deletion, which is NaN.
fn joined(groups: Vec<Option<Jackknife>>, outputs: usize) -> Result<(Jackknife, Vec<usize>)> {
    let undefined = || -> Result<_> {
        let values = memory::collect(std::iter::repeat_n(f64::NAN, outputs))?;
        Ok(Jackknife { values, frequencies: None, bounds: vec![0, 1] })
    };
    let mut groups =
        memory::try_collect(groups.into_iter().map(|group| group.map_or_else(undefined, Ok)))?;
    if let [only] = &groups[..] {
        let stratum_bounds = vec![0, only.bounds.len() - 1];
        return Ok((groups.remove(0), stratum_bounds));
    }
    let total: usize = groups.iter().map(Jackknife::count).sum();
    let mut values = memory::with_capacity(total.saturating_mul(outputs))?;
    for output in 0..outputs {
        for group in &groups {
            values.extend(&group.values[output * group.count()..][..group.count()]);
        }
    }
    let has_frequencies = groups.iter().any(|group| group.frequencies.is_some());
    let mut frequencies = has_frequencies.then(|| memory::with_capacity(total)).transpose()?;
    let mut bounds = vec![0];
    let mut stratum_bounds = vec![0];
    for group in &groups {
        let first = bounds[bounds.len() - 1];
        group.bounds[1..].iter().try_for_each(|bound| memory::push(&mut bounds, first + bound))?;
        memory::push(&mut stratum_bounds, bounds.len() - 1)?;
        if let Some(frequencies) = &mut frequencies {
            frequencies.extend(group.frequencies.iter().flatten());
            frequencies.resize(first + group.count(), 1.0);
        }
    }
    Ok((Jackknife { values, frequencies, bounds }, stratum_bounds))
}
