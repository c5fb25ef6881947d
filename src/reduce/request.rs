//! A statistic as it was asked for: on all the rows of the data, with a filter.

use super::statistics::built_in::BuiltIn;
use super::sums::SPARSE_FROM;
use crate::matrix::{Matrix, Rows};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, memory, require};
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

#[derive(Debug, Clone)]
pub struct Request<'a> {
    pub name: &'a str,
    pub data: Data<'a>,
    pub options: &'a [f64],
    pub filter: Filter<'a>,
}

/// One of the primitives that a request stands for.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub request: &'a Request<'a>,
    /// Which column to take, if the request has a matrix.
    pub index: usize,
    /// The labels and the level of one of its conditions, if it is to list its rows and have no mask.
    pub key: Option<(&'a [u32], u32)>,
}

impl Request<'_> {
    pub(super) fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        (0..self.primitive_count()).map(|index| Line { request: self, index, key: None })
    }

    /// Whether each of its primitives is one value that is a function of sums.
    pub(super) fn is_one_sum(&self) -> bool {
        self.width() == 1 && BuiltIn::named(self.name).is_ok_and(|built_in| built_in.is_summed)
    }

    /// Whether it averages over so many classes, with three features each, that those are sparse.
    pub(super) fn has_many_classes(&self) -> bool {
        3 * self.options.len() >= SPARSE_FROM
    }

    /// The number of primitives that it stands for.
    pub fn primitive_count(&self) -> usize {
        match &self.data {
            Data::Columns(_) => 1,
            Data::Matrix(matrix) => matrix.columns(),
        }
    }

    /// The number of values of each of its primitives.
    pub fn width(&self) -> usize {
        let is_fit = BuiltIn::named(self.name).is_ok_and(|built_in| built_in.has_coefficients);
        match &self.data {
            Data::Columns(columns) if is_fit => columns.len(),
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

impl<'a> Filter<'a> {
    /// The labels and the level of each condition that has one level.
    pub(super) fn single_levels(&self) -> impl Iterator<Item = (&'a [u32], u32)> {
        let singles = self.conditions.iter().filter(|condition| condition.levels.len() == 1);
        singles.map(|condition| (condition.labels, condition.levels[0]))
    }

    pub(super) fn keeps_all(&self) -> bool {
        self.conditions.is_empty() && self.skipped.is_none()
    }

    /// Equal for filters that read the same arrays in the same way.
    pub(super) fn identity(&self) -> impl Hash + Eq {
        let conditions = self.conditions.iter().map(|each| (each.labels.as_ptr(), each.levels));
        (Vec::from_iter(conditions), self.skipped.map(<[u8]>::as_ptr))
    }

    /// Zero for the rows that are skipped, or are not real.
    pub(super) fn mask(&self, rows: Rows, is_real: Option<&[u8]>) -> Result<Vec<u8>> {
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

pub fn check_all(requests: &[Request], rows: usize) -> Result<()> {
    require!(!requests.is_empty(), "there are no statistics");
    requests.iter().try_for_each(|request| request.check(rows))
}
