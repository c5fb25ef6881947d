//! The rows of each group, and each group's units by stratum, for all the groups at once.

use crate::labels::group_positions;
use crate::matrix::Rows;
use crate::runtime::{Job, Result, memory, require};
use std::ops::Range;

/// What each row of the data belongs to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Keys<'a> {
    /// Not zero for the rows that belong to nothing.
    pub skipped: Option<&'a [u8]>,
    pub groups: Option<&'a [u32]>,
    pub strata: Option<&'a [u32]>,
    pub clusters: Option<&'a [u32]>,
}

/// Within a group, units go by rising stratum code, and then by row or by rising cluster code. A
/// group has only the strata in which it has rows, but an empty group has one empty stratum.
#[derive(Debug)]
pub struct Partition {
    /// The number of rows in the data, with the skipped ones.
    pub n_rows: usize,
    /// The rows of each group in turn, unless they are all the rows in order.
    pub rows: Option<Vec<u32>>,
    pub row_bounds: Vec<usize>,
    /// For each listed row, its unit within its group.
    pub clusters: Option<Vec<u32>>,
    /// The bounds of the strata among the units of all the groups.
    pub unit_bounds: Vec<usize>,
    /// The bounds of the groups among the strata.
    pub stratum_bounds: Vec<usize>,
    /// Each stratum's code.
    pub strata: Vec<u32>,
    /// A row whose cluster lies in two strata of one group.
    pub torn: Option<usize>,
}

fn level_count(codes: &[u32]) -> usize {
    codes.iter().copied().max().map_or(0, |code| code as usize + 1)
}

/// A stable sort of `rows`, or of all the rows, with the bounds of each code.
fn sorted_by(
    job: &Job,
    rows: Option<Vec<u32>>,
    codes: &[u32],
    levels: Option<usize>,
) -> Result<(Vec<u32>, Vec<usize>)> {
    let sort = |codes| group_positions(job, codes, levels.unwrap_or_else(|| level_count(codes)));
    let Some(rows) = rows else { return sort(codes) };
    let codes = memory::collect(rows.iter().map(|&row| codes[row as usize]))?;
    let (mut positions, bounds) = sort(&codes)?;
    positions.iter_mut().for_each(|position| *position = rows[*position as usize]);
    Ok((positions, bounds))
}

fn listed(rows: &Option<Vec<u32>>, range: Range<usize>) -> Rows<'_> {
    match rows {
        Some(rows) => Rows::Listed(&rows[range]),
        None => Rows::Span { start: range.start, len: range.len() },
    }
}

/// The strata of the groups so far.
struct Strata {
    codes: Vec<u32>,
    unit_bounds: Vec<usize>,
}

impl Strata {
    fn push(&mut self, code: u32, units: usize) -> Result<()> {
        memory::push(&mut self.codes, code)?;
        let end = self.unit_bounds[self.unit_bounds.len() - 1] + units;
        memory::push(&mut self.unit_bounds, end)
    }

    /// Adds a stratum for each run of rows with one code. The codes must rise.
    fn push_runs(&mut self, rows: Rows, codes: &[u32]) -> Result<()> {
        let mut start = 0;
        while start < rows.len() {
            let code = codes[rows.get(start)];
            let is_in_run = |&other: &u32| other == code;
            let rest = match rows.slice(start + 1..rows.len()) {
                Rows::Listed(rows) => rows.partition_point(|&row| is_in_run(&codes[row as usize])),
                Rows::Span { start, len } => codes[start..][..len].partition_point(is_in_run),
            };
            self.push(code, 1 + rest)?;
            start += 1 + rest;
        }
        Ok(())
    }
}

/// Numbers the clusters of one group after another.
struct ClusterNumbering<'a> {
    clusters: &'a [u32],
    strata: Option<&'a [u32]>,
    /// For each cluster, the last group that had it, counted from 1, and its stratum or unit there.
    seen: Vec<[u32; 2]>,
    /// The stratum and the code of each of the present group's clusters.
    present: Vec<u64>,
    units: Vec<u32>,
    torn: Option<usize>,
}

impl<'a> ClusterNumbering<'a> {
    fn new(clusters: &'a [u32], strata: Option<&'a [u32]>) -> Result<Self> {
        let count = level_count(clusters);
        Ok(Self {
            clusters,
            strata,
            seen: memory::zeros(count)?,
            present: memory::with_capacity(count)?,
            units: memory::with_capacity(clusters.len())?,
            torn: None,
        })
    }

    fn add_group(&mut self, group: usize, rows: Rows, strata: &mut Strata) -> Result<()> {
        let stamp = group as u32 + 1;
        self.present.clear();
        for row in rows.iter() {
            let cluster = self.clusters[row];
            let stratum = self.strata.map_or(0, |strata| strata[row]);
            let seen = &mut self.seen[cluster as usize];
            if seen[0] != stamp {
                *seen = [stamp, stratum];
                self.present.push(u64::from(stratum) << 32 | u64::from(cluster));
            } else if seen[1] != stratum {
                self.torn.get_or_insert(row);
            }
        }
        self.present.sort_unstable();
        for (unit, &key) in self.present.iter().enumerate() {
            self.seen[key as u32 as usize][1] = unit as u32;
        }
        self.units.extend(rows.iter().map(|row| self.seen[self.clusters[row] as usize][1]));
        self.present
            .chunk_by(|a, b| a >> 32 == b >> 32)
            .try_for_each(|run| strata.push((run[0] >> 32) as u32, run.len()))
    }
}

impl Partition {
    pub fn new(job: &Job, n_rows: usize, keys: Keys, n_groups: usize) -> Result<Self> {
        require!(u32::try_from(n_rows).is_ok(), "there are more than {} rows", u32::MAX);
        let codes = [keys.groups, keys.strata, keys.clusters].into_iter().flatten();
        let mut lengths = codes.map(<[u32]>::len).chain(keys.skipped.map(<[u8]>::len));
        require!(lengths.all(|len| len == n_rows), "every row needs a label");
        require!(keys.groups.is_some() || n_groups == 1, "every row needs a group");

        let (rows, row_bounds) = Self::rows_by_group(job, n_rows, keys, n_groups)?;
        let mut strata = Strata { codes: Vec::new(), unit_bounds: vec![0] };
        let mut stratum_bounds = memory::with_capacity(row_bounds.len())?;
        stratum_bounds.push(0);
        let mut numbering =
            keys.clusters.map(|codes| ClusterNumbering::new(codes, keys.strata)).transpose()?;
        let mut pacer = job.pacer();
        for (group, bounds) in row_bounds.windows(2).enumerate() {
            let rows = listed(&rows, bounds[0]..bounds[1]);
            pacer.step(rows.len())?;
            match (&mut numbering, keys.strata) {
                _ if rows.is_empty() => strata.push(0, 0),
                (Some(numbering), _) => numbering.add_group(group, rows, &mut strata),
                (None, Some(codes)) => strata.push_runs(rows, codes),
                (None, None) => strata.push(0, rows.len()),
            }?;
            stratum_bounds.push(strata.codes.len());
        }
        Ok(Self {
            n_rows,
            rows,
            row_bounds,
            torn: numbering.as_ref().and_then(|numbering| numbering.torn),
            clusters: numbering.map(|numbering| numbering.units),
            unit_bounds: strata.unit_bounds,
            stratum_bounds,
            strata: strata.codes,
        })
    }

    fn rows_by_group(
        job: &Job,
        n_rows: usize,
        keys: Keys,
        n_groups: usize,
    ) -> Result<(Option<Vec<u32>>, Vec<usize>)> {
        let kept = |skipped: &[u8]| {
            memory::collect((0..n_rows as u32).filter(|&row| skipped[row as usize] == 0))
        };
        let mut rows = keys.skipped.map(kept).transpose()?;
        let mut bounds = vec![0, rows.as_ref().map_or(n_rows, Vec::len)];
        if let (Some(strata), None) = (keys.strata, keys.clusters) {
            rows = Some(sorted_by(job, rows, strata, None)?.0);
        }
        if let Some(groups) = keys.groups {
            let sorted = sorted_by(job, rows, groups, Some(n_groups))?;
            rows = Some(sorted.0);
            bounds = sorted.1;
        }
        Ok((rows.filter(|rows| rows.len() < n_rows || !rows.is_sorted()), bounds))
    }

    pub fn group_count(&self) -> usize {
        self.row_bounds.len() - 1
    }

    fn row_range(&self, group: usize) -> Range<usize> {
        self.row_bounds[group]..self.row_bounds[group + 1]
    }

    pub fn rows_of(&self, group: usize) -> Rows<'_> {
        listed(&self.rows, self.row_range(group))
    }

    pub fn clusters_of(&self, group: usize) -> Option<&[u32]> {
        self.clusters.as_ref().map(|clusters| &clusters[self.row_range(group)])
    }

    pub fn strata_of(&self, group: usize) -> Range<usize> {
        self.stratum_bounds[group]..self.stratum_bounds[group + 1]
    }

    /// A group's units among those of all the groups.
    pub fn units_of(&self, group: usize) -> Range<usize> {
        let strata = self.strata_of(group);
        self.unit_bounds[strata.start]..self.unit_bounds[strata.end]
    }

    pub fn stratum_size(&self, stratum: usize) -> usize {
        self.unit_bounds[stratum + 1] - self.unit_bounds[stratum]
    }
}
