//! A whole compiled bootstrap: the estimate, the replicates and the jackknife, by the quickest
//! route that serves all of its statistics.

use super::cells::{Cells, Columns};
use super::features::Features;
use super::jackknife::Jackknife;
use super::order_statistics::Quantiles;
use super::replicate::Reducer;
use super::statistics::{Primitive, Statistic, Statistics};
use super::studentize::Studentizer;
use crate::draw::blocks::{self, Blocks};
use crate::draw::folds::EXACT_JACKKNIFE;
use crate::draw::weights::{RealWeights, WeightDistribution};
use crate::draw::{Counts, Multinomial, Seed, Units};
use crate::runtime::{Error, Job, Result, memory};

/// Past this many sparse features of all the units, deleting each unit takes longer than resampling.
const MOST_SPARSE_DELETED: usize = 1 << 25;

#[derive(Debug, Clone, Copy)]
pub enum Scheme<'a> {
    /// Units with replacement.
    Units,
    Blocks(blocks::Kind, f64),
    Weights(WeightDistribution<'a>),
}

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub primitives: &'a [Primitive<'a>],
    /// The rows of each primitive, if its columns have only those. They must be statistics of sums.
    pub listed_rows: Option<&'a [&'a [u32]]>,
    pub units: &'a Units<'a>,
    pub scheme: Scheme<'a>,
    pub seed: Seed,
    /// Pairs of statistics whose covariances follow the statistics' values.
    pub pairs: &'a [(usize, usize)],
    pub deletions: Deletions,
    /// Whether the resamples must be the same for any statistics.
    pub is_shared: bool,
    /// Whether the group has other statistics, so that it is drawn even if these are all undefined.
    pub is_partial: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deletions {
    None,
    /// Enough to tell the acceleration of BCa: every unit if that is quick, or else `Sets`.
    Enough(usize),
    /// About this many random sets of units, or one unit of each kind. Few units are each deleted.
    Sets(usize),
    EveryUnit,
    /// Every unit, with the rest of its stratum making up for it.
    Reweighted,
}

/// Whether identical rows may be drawn together, by a multinomial.
pub(super) fn allows_cells(scheme: Scheme, deletions: Deletions) -> bool {
    matches!(scheme, Scheme::Units)
        && !matches!(deletions, Deletions::EveryUnit | Deletions::Reweighted)
}

pub struct Outcome {
    pub estimate: Vec<f64>,
    /// There is none if every statistic is undefined.
    pub jackknife: Option<Jackknife>,
}

/// Runs `work` with everything set up to reduce draws of these units.
pub(super) fn with_reducer<T>(
    job: &Job,
    (statistics, pairs): (&Statistics, &[(usize, usize)]),
    (units, total_varies): (&Units, bool),
    work: impl FnOnce(&Reducer) -> Result<T>,
) -> Result<T> {
    let features = Features::new(job, statistics, units, total_varies)?;
    let studentizer = Studentizer::new(job, &features, units.count(), pairs)?;
    work(&Reducer {
        statistics,
        features: &features,
        studentizer: &studentizer,
        units,
        stops_at_sums: false,
    })
}

impl Problem<'_> {
    /// Fills each slice of `out` with the replicates of one value, or with NaN if every statistic is
    /// undefined.
    pub fn run(&self, job: &Job, out: &mut [&mut [f64]]) -> Result<Outcome> {
        if self.is_shared || self.listed_rows.is_some() {
            return self.resample(job, out);
        }
        self.primitives.iter().try_for_each(|primitive| primitive.check(self.units.rows()))?;
        if let Some(cells) = self.cells(job)? {
            return self.by_cells(job, &cells, out);
        }
        let is_plain =
            matches!(self.scheme, Scheme::Units) && self.units.is_plain() && self.pairs.is_empty();
        match Quantiles::of(self.primitives).filter(|_| is_plain) {
            Some(quantiles) => self.by_order_statistics(job, &quantiles, out),
            None => self.resample(job, out),
        }
    }

    /// The distinct rows, if they are few.
    fn cells(&self, job: &Job) -> Result<Option<Cells>> {
        let primitives = self.primitives.iter();
        let most = Cells::most(self.units, primitives.clone().any(Primitive::walks_rows));
        let Some(most) = most.filter(|_| allows_cells(self.scheme, self.deletions)) else {
            return Ok(None);
        };
        let mut columns = Columns {
            numbers: primitives.clone().flat_map(|primitive| &primitive.columns).copied().collect(),
            masks: primitives.filter_map(|primitive| primitive.mask).collect(),
        };
        columns.numbers.sort_by_key(|column| column.as_ptr());
        columns.numbers.dedup_by_key(|column| column.as_ptr());
        Cells::of(job, &columns, self.units, most)
    }

    fn by_cells(&self, job: &Job, cells: &Cells, out: &mut [&mut [f64]]) -> Result<Outcome> {
        let data = memory::try_collect(self.primitives.iter().map(|primitive| -> Result<_> {
            let columns =
                memory::try_collect(primitive.columns.iter().map(|column| cells.pick(column)))?;
            Ok((columns, primitive.mask.map(|mask| cells.pick(mask)).transpose()?))
        }))?;
        let primitives =
            self.primitives.iter().zip(&data).map(|(primitive, (columns, mask))| Primitive {
                columns: columns.iter().map(Vec::as_slice).collect(),
                mask: mask.as_deref(),
                ..*primitive
            });
        Problem { primitives: &Vec::from_iter(primitives), units: &cells.units()?, ..*self }
            .resample(job, out)
    }

    fn statistics(&self, job: &Job) -> Result<Statistics<'_>> {
        let Some(listed_rows) = self.listed_rows else {
            return Statistics::new(job, self.primitives, self.units.rows());
        };
        let all = self.primitives.iter().zip(listed_rows).enumerate().map(
            |(output, (primitive, rows))| {
                let Statistic::Sums(mut summed) = Statistic::new(job, primitive)? else {
                    return Err(Error::Invalid("this is not a statistic of sums".into()));
                };
                summed.listed = Some(rows);
                Ok((Statistic::Sums(summed), output..output + 1))
            },
        );
        Ok(Statistics { all: memory::try_collect(all)? })
    }

    fn by_order_statistics(
        &self,
        job: &Job,
        quantiles: &Quantiles,
        out: &mut [&mut [f64]],
    ) -> Result<Outcome> {
        let outcome = quantiles.bootstrap(job, self.seed, out)?;
        let jackknife = match self.deletions {
            Deletions::None => None,
            Deletions::Enough(_) | Deletions::Sets(_) if self.units.count() > EXACT_JACKKNIFE => {
                outcome.jackknife
            }
            _ => self.resample(job, &mut [])?.jackknife,
        };
        Ok(Outcome { jackknife, ..outcome })
    }

    fn resample(&self, job: &Job, out: &mut [&mut [f64]]) -> Result<Outcome> {
        let statistics = self.statistics(job)?;
        with_reducer(job, (&statistics, self.pairs), (self.units, false), |reducer| {
            let estimate = reducer.estimate(job)?;
            if !self.is_partial
                && estimate[..statistics.outputs()].iter().all(|value| value.is_nan())
            {
                out.iter_mut().for_each(|replicates| replicates.fill(f64::NAN));
                return Ok(Outcome { estimate, jackknife: None });
            }
            if out.first().is_some_and(|replicates| !replicates.is_empty()) {
                self.replicate(job, reducer, out)?;
            }
            Ok(Outcome { estimate, jackknife: self.jackknife(job, reducer)? })
        })
    }

    fn replicate(&self, job: &Job, reducer: &Reducer, out: &mut [&mut [f64]]) -> Result<()> {
        let Self { units, seed, .. } = *self;
        match (self.scheme, units.frequencies()) {
            (Scheme::Units, Some(frequencies)) => {
                reducer.replicate(job, &Multinomial::new(units, frequencies, seed)?, out)
            }
            (Scheme::Units, None) => reducer.replicate(job, &Counts::new(units, seed)?, out),
            (Scheme::Blocks(kind, length), _) => {
                reducer.replicate(job, &Blocks::new(units, kind, length, seed)?, out)
            }
            (Scheme::Weights(distribution), _) => {
                reducer.replicate(job, &RealWeights::new(units, distribution, seed)?, out)
            }
        }
    }

    fn jackknife(&self, job: &Job, reducer: &Reducer) -> Result<Option<Jackknife>> {
        let features = reducer.features;
        let is_wide = features.sparse.is_some()
            && features.width() * self.units.count() > MOST_SPARSE_DELETED;
        Ok(Some(match self.deletions {
            Deletions::None => return Ok(None),
            Deletions::Enough(sets) if is_wide || !reducer.is_quick() => {
                reducer.jackknife_by_sets(job, sets, self.seed)?
            }
            Deletions::Sets(sets) => reducer.jackknife_by_sets(job, sets, self.seed)?,
            Deletions::Enough(_) | Deletions::EveryUnit => reducer.jackknife(job)?,
            Deletions::Reweighted => reducer.replace_each(job)?,
        }))
    }
}
