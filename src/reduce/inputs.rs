//! The statistics of a call on all the rows of the data, and their primitives on some of the rows.

use super::plan::Group;
use super::statistics::Primitive;
use crate::matrix::{Matrix, Rows};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use foldhash::{HashMap, HashMapExt};
use std::borrow::Cow;
use std::hash::Hash;

/// The rows whose label is one of `levels`.
#[derive(Debug, Clone, Copy)]
pub struct Condition<'a> {
    pub labels: &'a [u32],
    pub levels: &'a [u32],
}

/// The rows that a statistic uses.
#[derive(Debug, Clone, Default)]
pub struct Filter<'a> {
    /// All must hold.
    pub conditions: Vec<Condition<'a>>,
    /// Not zero for the rows to skip.
    pub skipped: Option<&'a [u8]>,
}

#[derive(Debug, Clone)]
pub enum Data<'a> {
    Columns(Vec<&'a [f64]>),
    /// Each column has a statistic to itself.
    Matrix(Matrix<'a>),
}

/// A statistic as it was asked for.
#[derive(Debug, Clone)]
pub struct Request<'a> {
    pub name: &'a str,
    pub data: Data<'a>,
    pub options: &'a [f64],
    pub filter: Filter<'a>,
}

impl Request<'_> {
    /// The number of primitives that it stands for.
    pub fn primitive_count(&self) -> usize {
        match &self.data {
            Data::Columns(_) => 1,
            Data::Matrix(matrix) => matrix.columns(),
        }
    }

    /// The number of values of each of its primitives.
    pub fn width(&self) -> usize {
        match (&self.data, self.name) {
            (Data::Columns(columns), "ols" | "ols_by_sums" | "logistic") => columns.len(),
            _ => 1,
        }
    }

    pub fn outputs(&self) -> usize {
        self.primitive_count() * self.width()
    }

    pub fn row_count(&self) -> usize {
        match &self.data {
            Data::Columns(columns) => columns.first().map_or(0, |column| column.len()),
            Data::Matrix(matrix) => matrix.rows(),
        }
    }

    fn check(&self, rows: usize) -> Result<()> {
        let Filter { conditions, skipped } = &self.filter;
        let has_rows = match &self.data {
            Data::Columns(columns) => {
                !columns.is_empty() && columns.iter().all(|column| column.len() == rows)
            }
            Data::Matrix(matrix) => matrix.rows() == rows && matrix.columns() > 0,
        };
        require!(
            has_rows
                && conditions.iter().all(|condition| condition.labels.len() == rows)
                && skipped.is_none_or(|skipped| skipped.len() == rows),
            "{} needs columns of {rows} rows",
            self.name
        );
        Ok(())
    }
}

/// Clears the flags of the rows whose value fails the test.
fn keep<T: Copy>(mask: &mut [u8], values: &[T], rows: Rows, test: impl Fn(T) -> bool) {
    match rows {
        Rows::Span { start, len } => vectorized!({
            for (flag, &value) in mask.iter_mut().zip(&values[start..][..len]) {
                *flag &= u8::from(test(value));
            }
        }),
        Rows::Listed(rows) => {
            for (flag, &row) in mask.iter_mut().zip(rows) {
                *flag &= u8::from(test(values[row as usize]));
            }
        }
    }
}

impl Filter<'_> {
    fn keeps_all(&self) -> bool {
        self.conditions.is_empty() && self.skipped.is_none()
    }

    /// Equal for filters that read the same arrays in the same way.
    fn identity(&self) -> impl Hash + Eq {
        let conditions = self.conditions.iter().map(|each| (each.labels.as_ptr(), each.levels));
        (Vec::from_iter(conditions), self.skipped.map(<[u8]>::as_ptr))
    }

    fn mask(&self, rows: Rows, is_real: Option<&[u8]>) -> Result<Vec<u8>> {
        let mut mask = memory::with_capacity(rows.len())?;
        match is_real {
            Some(is_real) => mask.extend(is_real),
            None => mask.resize(rows.len(), 1),
        }
        if let Some(skipped) = self.skipped {
            keep(&mut mask, skipped, rows, |flag| flag == 0);
        }
        for &Condition { labels, levels } in &self.conditions {
            if let &[level] = levels {
                keep(&mut mask, labels, rows, |label| label == level);
                continue;
            }
            let count = levels.iter().max().map_or(0, |&level| level as usize + 1);
            let mut is_wanted = memory::zeros::<bool>(count + 1)?;
            levels.iter().for_each(|&level| is_wanted[level as usize] = true);
            keep(&mut mask, labels, rows, |label| is_wanted[count.min(label as usize)]);
        }
        Ok(mask)
    }
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Column(&'a [f64]),
    OfMatrix(&'a Matrix<'a>, usize),
}

impl<'a> Source<'a> {
    fn on(self, job: &Job, rows: Rows) -> Result<Cow<'a, [f64]>> {
        Ok(match (self, rows) {
            (Self::Column(column), Rows::Span { start, len }) => column[start..][..len].into(),
            (Self::Column(column), Rows::Listed(rows)) => {
                super::order::at_rows(job, rows, |row| column[row])?.into()
            }
            (Self::OfMatrix(matrix, column), _) => {
                memory::collect(rows.iter().map(|row| matrix.get(row, column)))?.into()
            }
        })
    }
}

/// A primitive, with positions among the distinct columns and filters.
struct Member<'a> {
    request: &'a Request<'a>,
    columns: Vec<usize>,
    filter: usize,
}

/// Primitives whose shared columns and filters are each listed once.
pub struct Inputs<'a> {
    members: Vec<Member<'a>>,
    columns: Vec<Source<'a>>,
    filters: Vec<&'a Filter<'a>>,
}

/// The position of an item, which is added to the list if its key is new.
fn position_of<K: Hash + Eq, T>(
    (positions, list): (&mut HashMap<K, usize>, &mut Vec<T>),
    key: K,
    item: T,
) -> usize {
    *positions.entry(key).or_insert_with(|| {
        list.push(item);
        list.len() - 1
    })
}

impl<'a> Inputs<'a> {
    /// Every primitive of the requests in turn, which must all have `rows` rows.
    pub fn new(requests: &'a [Request<'a>], rows: usize) -> Result<Self> {
        check_all(requests, rows)?;
        let primitives = requests
            .iter()
            .flat_map(|request| (0..request.primitive_count()).map(move |line| (request, line)));
        Self::of(primitives)
    }

    /// Each primitive is a request, and which column to take if it has a matrix.
    pub(super) fn of(primitives: impl Iterator<Item = (&'a Request<'a>, usize)>) -> Result<Self> {
        let mut inputs = Self { members: Vec::new(), columns: Vec::new(), filters: Vec::new() };
        let mut known_columns = HashMap::new();
        let mut known_filters = HashMap::new();
        for (request, line) in primitives {
            let mut place =
                |key, source| position_of((&mut known_columns, &mut inputs.columns), key, source);
            let columns = match &request.data {
                Data::Columns(columns) => columns
                    .iter()
                    .map(|column| place((column.as_ptr().addr(), 0), Source::Column(column)))
                    .collect(),
                Data::Matrix(matrix) => {
                    let key = (std::ptr::from_ref(matrix).addr(), line);
                    vec![place(key, Source::OfMatrix(matrix, line))]
                }
            };
            let filter = &request.filter;
            let filter =
                position_of((&mut known_filters, &mut inputs.filters), filter.identity(), filter);
            memory::push(&mut inputs.members, Member { request, columns, filter })?;
        }
        Ok(inputs)
    }

    pub fn outputs(&self) -> usize {
        self.members.iter().map(|member| member.request.width()).sum()
    }

    pub fn of_group(&self, job: &Job, group: &Group) -> Result<Gathered<'_>> {
        self.gather(job, group.rows(), group.is_real())
    }

    /// Every primitive skips the rows for which `is_real` is zero.
    pub fn gather(&self, job: &Job, rows: Rows, is_real: Option<&[u8]>) -> Result<Gathered<'_>> {
        let mut pacer = job.pacer();
        let columns = memory::try_collect(self.columns.iter().map(|source| {
            pacer.step(rows.len())?;
            source.on(job, rows)
        }))?;
        let masks = memory::try_collect(self.filters.iter().map(|filter| {
            pacer.step(rows.len())?;
            let is_needed = is_real.is_some() || !filter.keeps_all();
            is_needed.then(|| filter.mask(rows, is_real)).transpose()
        }))?;
        Ok(Gathered { members: &self.members, columns, masks })
    }
}

pub(super) fn check_all(requests: &[Request], rows: usize) -> Result<()> {
    require!(!requests.is_empty(), "there are no statistics");
    requests.iter().try_for_each(|request| request.check(rows))
}

/// The data of some primitives on some rows.
pub struct Gathered<'a> {
    members: &'a [Member<'a>],
    columns: Vec<Cow<'a, [f64]>>,
    masks: Vec<Option<Vec<u8>>>,
}

impl Gathered<'_> {
    pub fn primitives(&self) -> Result<Vec<Primitive<'_>>> {
        memory::try_collect(self.members.iter().map(|member| {
            Ok(Primitive {
                name: member.request.name,
                columns: member.columns.iter().map(|&column| &*self.columns[column]).collect(),
                mask: self.masks[member.filter].as_deref(),
                options: member.request.options,
            })
        }))
    }
}
