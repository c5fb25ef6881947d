//! The built-in statistics, one family to a file. Each file declares its statistics in
//! `BUILT_INS`, and has one entry in `FAMILIES`.

mod averages;
pub mod built_in;
mod fits;
mod moments;
mod normal_equations;
mod predictions;
mod proportions;
mod ranking;
mod ranks;
mod walk;

use built_in::BuiltIn;
pub use ranks::{Level, Quantile};
use walk::Walker;

use super::sums::Summed;
use crate::matrix::{Weight, Weights};
use crate::runtime::{Error, Job, Result, require};
use std::ops::Range;

const FAMILIES: &[&[BuiltIn]] = &[
    moments::BUILT_INS,
    proportions::BUILT_INS,
    ranks::BUILT_INS,
    predictions::BUILT_INS,
    averages::BUILT_INS,
    ranking::BUILT_INS,
    fits::BUILT_INS,
];

impl BuiltIn {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        FAMILIES.iter().copied().flatten()
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let found = Self::all().find(|built_in| built_in.name == name);
        found.ok_or_else(|| Error::Invalid(format!("there is no statistic named {name:?}")))
    }
}

/// A statistic by name, with its data.
#[derive(Debug, Clone)]
pub struct Primitive<'a> {
    pub name: &'a str,
    pub columns: Vec<&'a [f64]>,
    /// Zero for the rows that the statistic skips, whatever their weight.
    pub mask: Option<&'a [u8]>,
    pub options: &'a [f64],
}

impl Primitive<'_> {
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let columns = self.columns.iter().map(|column| &column[rows.clone()]).collect();
        Self { columns, mask: self.mask.map(|mask| &mask[rows]), ..*self }
    }

    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.len())
    }

    /// The rows that are not masked.
    pub fn rows(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.row_count()).filter(|&row| self.mask.is_none_or(|mask| mask[row] != 0))
    }

    pub fn check(&self, rows: usize) -> Result<()> {
        let mut lengths =
            self.columns.iter().map(|column| column.len()).chain(self.mask.map(<[u8]>::len));
        require!(
            !self.columns.is_empty() && lengths.all(|len| len == rows),
            "{} needs columns of {rows} rows",
            self.name
        );
        Ok(())
    }

    /// Whether each resample takes a walk over the rows in sorted order.
    pub fn walks_rows(&self) -> bool {
        BuiltIn::named(self.name).is_ok_and(|built_in| built_in.walks_rows)
    }

    pub fn is_quantile(&self) -> bool {
        BuiltIn::named(self.name).is_ok_and(|built_in| built_in.is_quantile)
    }

    fn option(&self, index: usize) -> f64 {
        self.options.get(index).copied().unwrap_or(f64::NAN)
    }
}

/// A statistic that is neither a function of sums nor a walk, and looks at all the rows' weights.
pub trait FromWeights: Send + Sync {
    fn outputs(&self) -> usize;

    fn evaluate<W: Weight>(&self, job: &Job, weights: &[W], out: &mut [f64]) -> Result<()>;
}

/// [`FromWeights`] as a trait object.
pub trait Weighted: Send + Sync {
    fn outputs(&self) -> usize;
    fn evaluate(&self, job: &Job, weights: Weights, out: &mut [f64]) -> Result<()>;
}

impl<T: FromWeights> Weighted for T {
    fn outputs(&self) -> usize {
        FromWeights::outputs(self)
    }

    fn evaluate(&self, job: &Job, weights: Weights, out: &mut [f64]) -> Result<()> {
        match weights {
            Weights::Counts(counts) => FromWeights::evaluate(self, job, counts, out),
            Weights::Real(weights) => FromWeights::evaluate(self, job, weights, out),
        }
    }
}

pub enum Statistic<'a> {
    Sums(Summed<'a>),
    Walk(Box<dyn Walker>),
    Weights(Box<dyn Weighted + 'a>),
}

impl<'a, T: FromWeights + 'a> From<T> for Statistic<'a> {
    fn from(statistic: T) -> Self {
        Self::Weights(Box::new(statistic))
    }
}

impl<'a> Statistic<'a> {
    pub fn new(job: &Job, primitive: &Primitive<'a>) -> Result<Self> {
        primitive.check(primitive.row_count())?;
        (BuiltIn::named(primitive.name)?.bind)(job, primitive)
    }

    pub fn outputs(&self) -> usize {
        match self {
            Self::Sums(summed) => summed.formula.outputs(),
            Self::Walk(_) => 1,
            Self::Weights(weighted) => weighted.outputs(),
        }
    }

    pub fn as_quantile(&self) -> Option<&Quantile> {
        match self {
            Self::Walk(walker) => walker.as_quantile(),
            _ => None,
        }
    }

    /// The statistic, if it can take eight replicates of this many rows at once.
    pub fn walk(&self, rows: usize) -> Option<&dyn Walker> {
        match self {
            Self::Walk(walker) if walker.takes_interleaved_of(rows) => Some(walker.as_ref()),
            _ => None,
        }
    }

    /// Whether `values` from sums are final, or the statistic must be evaluated row by row.
    pub fn is_settled(&self, mut values: impl Iterator<Item = f64>) -> bool {
        match self {
            Self::Sums(summed) => !(summed.formula.is_centred() && values.any(f64::is_nan)),
            _ => false,
        }
    }

    /// The statistic with a weight for each row.
    pub fn evaluate<W: Weight>(&self, job: &Job, weights: &[W], out: &mut [f64]) -> Result<()> {
        match self {
            Self::Sums(Summed { exact: Some(weighted), .. }) | Self::Weights(weighted) => {
                weighted.evaluate(job, W::wrap(weights), out)
            }
            Self::Walk(walker) => walker.of_one(job, W::wrap(weights)).map(|value| out[0] = value),
            Self::Sums(summed) => summed.evaluate(weights, out),
        }
    }
}

/// Statistics whose values stand side by side.
pub struct Statistics<'a> {
    /// Each with the positions of its values.
    pub all: Vec<(Statistic<'a>, Range<usize>)>,
}

impl<'a> Statistics<'a> {
    pub fn new(job: &Job, primitives: &[Primitive<'a>], rows: usize) -> Result<Self> {
        require!(!primitives.is_empty(), "there are no statistics");
        let mut statistics = Self { all: Vec::new() };
        let mut pacer = job.pacer();
        for primitive in primitives {
            pacer.step(16 * rows * primitive.columns.len())?;
            primitive.check(rows)?;
            let (statistic, first) = (Statistic::new(job, primitive)?, statistics.outputs());
            let outputs = first..first + statistic.outputs();
            statistics.all.push((statistic, outputs));
        }
        Ok(statistics)
    }

    pub fn outputs(&self) -> usize {
        self.all.last().map_or(0, |(_, outputs)| outputs.end)
    }

    pub fn are_all_summed(&self) -> bool {
        self.all.iter().all(|(statistic, _)| matches!(statistic, Statistic::Sums(_)))
    }

    /// A rough guess at the time that one resample takes beyond its sums.
    pub fn nanoseconds(&self, rows: usize) -> usize {
        let of_one = |(statistic, _): &(Statistic, _)| match statistic {
            Statistic::Sums(_) => 0,
            Statistic::Walk(_) => 5 + rows / 3,
            Statistic::Weights(_) => 3000 + 10 * rows,
        };
        self.all.iter().map(of_one).sum()
    }
}
