//! The primitives of some requests on some of the rows. What they share is gathered once.

use super::order::at_rows;
use super::plan::Group;
use super::request::{Data, Filter, Line, Request, check_all};
use super::statistics::Primitive;
use crate::labels::group_positions;
use crate::matrix::{Matrix, Rows, carve, pieces};
use crate::runtime::{Job, Result, memory};
use foldhash::{HashMap, HashMapExt};
use std::borrow::Cow;
use std::hash::Hash;

/// Items without repeats.
struct Distinct<K, T> {
    positions: HashMap<K, usize>,
    items: Vec<T>,
}

impl<K: Hash + Eq, T> Distinct<K, T> {
    fn new() -> Self {
        Self { positions: HashMap::new(), items: Vec::new() }
    }

    /// The position of an item, which is added if its key is new.
    fn position(&mut self, key: K, item: T) -> usize {
        *self.positions.entry(key).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Column(&'a [f64]),
    /// A column of a matrix that is stored row by row.
    Strided(&'a Matrix<'a>, usize),
}

impl<'a> Source<'a> {
    fn all_of(line: Line<'a>) -> Vec<Self> {
        match &line.request.data {
            Data::Columns(columns) => columns.iter().copied().map(Self::Column).collect(),
            Data::Matrix(matrix) => {
                vec![
                    matrix
                        .column(line.index)
                        .map_or(Self::Strided(matrix, line.index), Self::Column),
                ]
            }
        }
    }

    fn identity(self) -> (usize, usize) {
        match self {
            Self::Column(column) => (column.as_ptr().addr(), 0),
            Self::Strided(matrix, column) => (std::ptr::from_ref(matrix).addr(), column),
        }
    }
}

/// The rows that some primitives use.
struct Selection<'a> {
    filter: &'a Filter<'a>,
    /// If they are listed: a position among the labels, and the level that they all have.
    key: Option<(usize, u32)>,
}

/// A selection among some rows.
enum Selected {
    All,
    Masked(Vec<u8>),
    /// Positions among those rows.
    Listed(Vec<u32>),
}

/// A primitive, with positions among the distinct columns and selections.
struct Member<'a> {
    request: &'a Request<'a>,
    columns: Vec<usize>,
    selection: usize,
}

/// Primitives whose shared arrays are each named once.
pub struct Inputs<'a> {
    members: Vec<Member<'a>>,
    /// Each with the selection that it is cut down to, if that is listed.
    columns: Vec<(Source<'a>, Option<usize>)>,
    selections: Vec<Selection<'a>>,
    /// Those that list rows, each with one more than the highest level that is wanted.
    labels: Vec<(&'a [u32], u32)>,
}

impl<'a> Inputs<'a> {
    /// Every primitive of the requests in turn, which must all have `rows` rows.
    pub fn new(requests: &'a [Request<'a>], rows: usize) -> Result<Self> {
        check_all(requests, rows)?;
        Self::of(requests.iter().flat_map(Request::lines))
    }

    pub(super) fn of(lines: impl Iterator<Item = Line<'a>>) -> Result<Self> {
        let mut members = Vec::new();
        let mut columns = Distinct::new();
        let mut selections = Distinct::new();
        let mut labels = Distinct::new();
        for line in lines {
            let key = line.key.map(|(codes, level)| {
                let position = labels.position(codes.as_ptr(), (codes, 0));
                labels.items[position].1 = level.saturating_add(1).max(labels.items[position].1);
                (position, level)
            });
            let filter = &line.request.filter;
            let selection = selections.position(filter.identity(), Selection { filter, key });
            let within = key.map(|_| selection);
            let place = |source: Source<'a>| {
                columns.position((source.identity(), within), (source, within))
            };
            let columns = Source::all_of(line).into_iter().map(place).collect();
            memory::push(&mut members, Member { request: line.request, columns, selection })?;
        }
        Ok(Self {
            members,
            columns: columns.items,
            selections: selections.items,
            labels: labels.items,
        })
    }

    pub fn outputs(&self) -> usize {
        self.members.iter().map(|member| member.request.width()).sum()
    }

    /// Whether the primitives list their rows.
    pub(super) fn is_listed(&self) -> bool {
        !self.labels.is_empty()
    }

    pub fn of_group(&self, job: &Job, group: &Group) -> Result<Gathered<'_>> {
        self.gather(job, group.rows(), group.is_real())
    }

    /// Every primitive skips the rows for which `is_real` is zero.
    pub fn gather(&self, job: &Job, rows: Rows, is_real: Option<&[u8]>) -> Result<Gathered<'_>> {
        let selected = self.select(job, rows, is_real)?;
        let mut pacer = job.pacer();
        let mut columns =
            memory::try_collect(self.columns.iter().map(|&(source, within)| -> Result<_> {
                pacer.step(rows.len())?;
                Ok(match (source, within.map(|selection| &selected[selection]), rows) {
                    (Source::Column(column), Some(Selected::Listed(listed)), _) => {
                        at_rows(job, listed, |at| column[rows.get(at)])?.into()
                    }
                    (Source::Strided(matrix, column), Some(Selected::Listed(listed)), _) => {
                        at_rows(job, listed, |at| matrix.get(rows.get(at), column))?.into()
                    }
                    (Source::Column(column), _, Rows::Span { start, len }) => {
                        column[start..][..len].into()
                    }
                    (Source::Column(column), _, Rows::Listed(rows)) => {
                        at_rows(job, rows, |row| column[row])?.into()
                    }
                    (Source::Strided(..), ..) => memory::zeros(rows.len())?.into(),
                })
            }))?;
        self.transpose(job, rows, &mut columns)?;
        Ok(Gathered { members: &self.members, columns, selected })
    }

    /// Fills the strided columns, a band of rows at a time so that each cache line is read once.
    fn transpose(&self, job: &Job, rows: Rows, columns: &mut [Cow<[f64]>]) -> Result<()> {
        let strided = self.columns.iter().zip(columns).filter_map(|(source, out)| match *source {
            (Source::Strided(matrix, column), None) => {
                Some(((matrix, column), &mut out.to_mut()[..]))
            }
            _ => None,
        });
        let (sources, out): (Vec<_>, Vec<_>) = strided.unzip();
        if sources.is_empty() {
            return Ok(());
        }
        let bands = carve(out, pieces(0..rows.len(), 256))?;
        job.for_each(rows.len() * sources.len(), bands.into_iter(), |(band, out)| {
            for (&(matrix, column), out) in sources.iter().zip(out) {
                let rows = rows.slice(band.clone()).iter();
                out.iter_mut().zip(rows).for_each(|(slot, row)| *slot = matrix.get(row, column));
            }
            Ok(())
        })
    }

    fn select(&self, job: &Job, rows: Rows, is_real: Option<&[u8]>) -> Result<Vec<Selected>> {
        // One pass over each column of labels finds the rows of all its levels.
        let by_level = memory::try_collect(self.labels.iter().map(|&(labels, unwanted)| {
            let codes = memory::collect(rows.iter().map(|row| labels[row].min(unwanted)))?;
            group_positions(job, &codes, unwanted as usize + 1)
        }))?;
        let mut pacer = job.pacer();
        memory::try_collect(self.selections.iter().map(|Selection { filter, key }| {
            pacer.step(rows.len())?;
            let Some((labels, level)) = *key else {
                let is_needed = is_real.is_some() || !filter.keeps_all();
                return Ok(if is_needed {
                    Selected::Masked(filter.mask(rows, is_real)?)
                } else {
                    Selected::All
                });
            };
            let (positions, bounds) = &by_level[labels];
            let positions = &positions[bounds[level as usize]..bounds[level as usize + 1]];
            let of_data =
                memory::collect(positions.iter().map(|&at| rows.get(at as usize) as u32))?;
            let mask = filter.mask(Rows::Listed(&of_data), None)?;
            let kept = positions.iter().zip(mask).filter(|&(&at, flag)| {
                flag != 0 && is_real.is_none_or(|is_real| is_real[at as usize] != 0)
            });
            Ok(Selected::Listed(memory::collect(kept.map(|(&at, _)| at))?))
        }))
    }
}

/// The data of some primitives on some rows.
pub struct Gathered<'a> {
    members: &'a [Member<'a>],
    columns: Vec<Cow<'a, [f64]>>,
    selected: Vec<Selected>,
}

impl Gathered<'_> {
    pub fn primitives(&self) -> Result<Vec<Primitive<'_>>> {
        memory::try_collect(self.members.iter().map(|member| {
            Ok(Primitive {
                name: member.request.name,
                columns: member.columns.iter().map(|&column| &*self.columns[column]).collect(),
                mask: match &self.selected[member.selection] {
                    Selected::Masked(mask) => Some(mask),
                    _ => None,
                },
                options: member.request.options,
            })
        }))
    }

    /// If the primitives list their rows, those of each. Its columns then have no others.
    pub(super) fn listed_rows(&self) -> Option<Vec<&[u32]>> {
        let rows = |member: &Member| match &self.selected[member.selection] {
            Selected::Listed(rows) => Some(&rows[..]),
            _ => None,
        };
        self.members.iter().map(rows).collect()
    }
}
