//! The bootstrap of every group of a plan, written straight into arrays that they share.

use super::bootstrap::{Deletions, Problem, Scheme};
use super::inputs::{Inputs, Request};
use super::jackknife::Jackknife;
use super::plan::{Plan, share_out};
use crate::runtime::{Job, Result, memory, require};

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

    fn slots(&mut self, resamples: usize) -> impl Iterator<Item = (&mut f64, &mut [f64])> {
        let mut rest = &mut self.replicates[..];
        let mut next = move || rest.split_off_mut(..resamples).expect("a row for each");
        self.observed.iter_mut().map(move |observed| (observed, next()))
    }
}

/// Where one group's values go.
struct Task<'a> {
    observed: Vec<&'a mut f64>,
    replicates: Vec<&'a mut [f64]>,
    jackknife: Option<Jackknife>,
}

impl Resampling<'_> {
    /// The pairs among the primitives, and the number of their covariances.
    fn pairs_of_primitives(&self) -> Result<(Vec<(usize, usize)>, usize)> {
        let firsts = memory::collect(self.requests.iter().scan(0, |next, request| {
            Some(std::mem::replace(next, *next + request.primitive_count()))
        }))?;
        let mut pairs = Vec::new();
        let mut outputs = 0;
        for &(a, b) in self.pairs {
            require!(a.max(b) < firsts.len(), "a pair is out of range");
            let requests = [&self.requests[a], &self.requests[b]];
            let [count_a, count_b] = requests.map(Request::primitive_count);
            let [outputs_a, outputs_b] = requests.map(Request::outputs);
            require!(
                count_a.max(count_b) == 1 || count_a == count_b || outputs_a.min(outputs_b) == 1,
                "statistics with {outputs_a} and {outputs_b} values cannot be paired"
            );
            for line in 0..count_a.max(count_b) {
                memory::push(&mut pairs, (firsts[a] + line % count_a, firsts[b] + line % count_b))?;
            }
            outputs += outputs_a.max(outputs_b);
        }
        Ok((pairs, outputs))
    }

    fn scheme_of(&self, position: usize) -> Scheme<'_> {
        match (self.scheme, self.block_lengths) {
            (Scheme::Blocks(kind, _), Some(lengths)) => Scheme::Blocks(kind, lengths[position]),
            (scheme, _) => scheme,
        }
    }

    pub fn run(&self, job: &Job) -> Result<Resampled> {
        let plan = &self.plan;
        require!(
            self.block_lengths.is_none_or(|lengths| lengths.len() == plan.group_count()),
            "every group needs a block length"
        );
        let inputs = Inputs::new(self.requests, plan.partition.n_rows)?;
        let (pairs, covariance_count) = self.pairs_of_primitives()?;
        let mut statistics = Values::new(inputs.outputs(), plan)?;
        let mut covariances = Values::new(covariance_count, plan)?;
        let width = inputs.outputs() + covariance_count;
        let mut tasks = memory::try_collect(plan.groups.iter().map(|_| -> Result<_> {
            Ok(Task {
                observed: memory::with_capacity(width)?,
                replicates: memory::with_capacity(width)?,
                jackknife: None,
            })
        }))?;
        let slots = statistics.slots(plan.resamples).chain(covariances.slots(plan.resamples));
        for (group, (observed, replicates)) in (0..tasks.len()).cycle().zip(slots) {
            tasks[group].observed.push(observed);
            tasks[group].replicates.push(replicates);
        }
        job.plan(plan.group_count() * plan.resamples);
        let cost = |position| plan.nanoseconds(position);
        share_out(job, &mut tasks, cost, |position, task| {
            let Some(group) = plan.group(position)? else {
                task.observed.iter_mut().for_each(|slot| **slot = f64::NAN);
                task.replicates.iter_mut().for_each(|row| row.fill(f64::NAN));
                return Ok(());
            };
            let gathered = inputs.of_group(job, &group)?;
            let problem = Problem {
                primitives: &gathered.primitives()?,
                units: &group.units()?,
                scheme: self.scheme_of(position),
                seed: group.seed,
                pairs: &pairs,
                deletions: self.deletions,
                is_shared: plan.is_shared,
            };
            let outcome = problem.run(job, &mut task.replicates)?;
            task.observed.iter_mut().zip(outcome.estimate).for_each(|(slot, value)| **slot = value);
            task.jackknife = outcome.jackknife;
            Ok(())
        })?;
        let jackknives = tasks.into_iter().map(|task| task.jackknife);
        let jackknife = match self.deletions {
            Deletions::None => None,
            _ => Some(joined(memory::collect(jackknives)?, inputs.outputs())?),
        };
        Ok(Resampled { statistics, covariances, jackknife })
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
