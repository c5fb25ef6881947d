//! Which groups of a partition to run, and the rows and the units of each.

use crate::draw::partition::Partition;
use crate::draw::{Seed, Units};
use crate::matrix::Rows;
use crate::runtime::{Job, Result, cores, memory, require};

#[derive(Debug, Clone, Copy)]
pub struct Plan<'a> {
    pub partition: &'a Partition,
    /// Positions among the partition's groups.
    pub groups: &'a [usize],
    pub seeds: &'a [u64],
    pub resamples: usize,
    /// For each of the partition's strata, further units that have no rows. They stand for the
    /// other groups' units, so that a group's size is drawn too.
    pub padding: Option<&'a [usize]>,
    /// Whether other calls must see the same resamples, whatever their statistics.
    pub is_shared: bool,
}

/// A group that has rows.
pub struct Group<'a> {
    rows: Rows<'a>,
    clusters: Option<&'a [u32]>,
    bounds: Vec<usize>,
    padded: Option<Padded>,
    pub seed: Seed,
}

/// Each empty unit has one row, which every statistic skips.
struct Padded {
    rows: Vec<u32>,
    clusters: Option<Vec<u32>>,
    is_real: Vec<u8>,
}

impl Group<'_> {
    /// Rows of the data, in the order that the units refer to.
    pub fn rows(&self) -> Rows<'_> {
        self.padded.as_ref().map_or(self.rows, |padded| Rows::Listed(&padded.rows))
    }

    /// Zero for the rows that are only padding.
    pub fn is_real(&self) -> Option<&[u8]> {
        self.padded.as_ref().map(|padded| &padded.is_real[..])
    }

    pub fn units(&self) -> Result<Units<'_>> {
        let clusters =
            self.padded.as_ref().map_or(self.clusters, |padded| padded.clusters.as_deref());
        Units::new(self.rows().len(), clusters, memory::collect(self.bounds.iter().copied())?)
    }

    fn pad(&mut self, padding: &[usize]) -> Result<()> {
        let total = padding.iter().fold(self.rows.len(), |total, &n| total.saturating_add(n));
        require!(u32::try_from(total).is_ok(), "there are more than {} rows", u32::MAX);
        let mut moved = memory::with_capacity(self.bounds[padding.len()])?;
        let mut empty = memory::with_capacity(total - self.rows.len())?;
        for (bound, &count) in self.bounds[1..].iter_mut().zip(padding) {
            let end = *bound + empty.len();
            moved.extend((moved.len() + empty.len()) as u32..end as u32);
            empty.extend(end as u32..(end + count) as u32);
            *bound = end + count;
        }
        let mut padded = Padded {
            rows: memory::collect(std::iter::repeat_n(self.rows.get(0) as u32, total))?,
            clusters: None,
            is_real: memory::zeros(total)?,
        };
        for (index, row) in self.rows.iter().enumerate() {
            let place = if self.clusters.is_some() { index } else { moved[index] as usize };
            padded.rows[place] = row as u32;
            padded.is_real[place] = 1;
        }
        if let Some(clusters) = self.clusters {
            let units = clusters.iter().map(|&unit| moved[unit as usize]).chain(empty);
            padded.clusters = Some(memory::collect(units)?);
        }
        self.padded = Some(padded);
        Ok(())
    }
}

impl<'a> Plan<'a> {
    /// Everything that takes a plan relies on this.
    pub fn check(&self) -> Result<()> {
        let partition = self.partition;
        require!(partition.torn.is_none(), "a cluster lies in more than one stratum");
        require!(self.seeds.len() == self.groups.len(), "every group needs a seed");
        require!(
            self.groups.iter().all(|&group| group < partition.group_count()),
            "a group is out of range"
        );
        require!(
            self.padding.is_none_or(|padding| padding.len() == partition.strata.len()),
            "every stratum needs its padding"
        );
        Ok(())
    }

    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    /// The number of a group's units that have no rows.
    pub fn padding_of(&self, position: usize) -> usize {
        let strata = self.partition.strata_of(self.groups[position]);
        let padding = self.padding.map_or(&[][..], |padding| &padding[strata]);
        padding.iter().copied().fold(0, usize::saturating_add)
    }

    /// The group at this position of the plan, unless it is empty.
    pub fn group(&self, position: usize) -> Result<Option<Group<'a>>> {
        let partition = self.partition;
        let index = self.groups[position];
        let strata = partition.strata_of(index);
        let bounds = &partition.unit_bounds[strata.start..=strata.end];
        let mut group = Group {
            rows: partition.rows_of(index),
            clusters: partition.clusters_of(index),
            bounds: memory::collect(bounds.iter().map(|bound| bound - bounds[0]))?,
            padded: None,
            seed: Seed(self.seeds[position]),
        };
        if group.rows.is_empty() {
            return Ok(None);
        }
        if let Some(padding) = self.padding {
            group.pad(&padding[strata])?;
        }
        Ok(Some(group))
    }

    /// A rough guess at the serial time of a group with one statistic.
    pub fn nanoseconds(&self, position: usize) -> usize {
        let index = self.groups[position];
        let units = self.partition.units_of(index).len().saturating_add(self.padding_of(position));
        let set_up = 1000 + 5 * self.partition.rows_of(index).len();
        self.resamples.saturating_mul(5 + units / 8).saturating_add(set_up)
    }

    /// The results of `work` on each position of the plan.
    pub fn map<T: Send>(
        &self,
        job: &Job,
        work: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut results = memory::collect(self.groups.iter().map(|_| None))?;
        let cost = |position| self.nanoseconds(position);
        share_out(job, &mut results, cost, |position, result| {
            *result = Some(work(position)?);
            Ok(())
        })?;
        memory::collect(results.into_iter().map(|result| result.expect("every group ran")))
    }
}

/// Runs `work` on each task with its position. Large tasks take all the threads in turn, and small
/// ones one thread each, so the cores stay busy however uneven they are.
pub fn share_out<T: Send>(
    job: &Job,
    tasks: &mut [T],
    nanoseconds: impl Fn(usize) -> usize + Sync,
    work: impl Fn(usize, &mut T) -> Result<()> + Sync,
) -> Result<()> {
    if let [task] = tasks {
        return work(0, task);
    }
    let total = (0..tasks.len()).map(&nanoseconds).fold(0, usize::saturating_add);
    // A task this long loses nothing by itself, and the memory of several at once is spared.
    let limit = (total / (4 * cores())).min(100_000_000);
    let is_large = |position| nanoseconds(position) > limit;
    let small = tasks.iter_mut().enumerate().filter(|(position, _)| !is_large(*position));
    job.for_each(total, small, |(position, task)| work(position, task))?;
    let mut large = tasks.iter_mut().enumerate().filter(|(position, _)| is_large(*position));
    large.try_for_each(|(position, task)| work(position, task))
}
