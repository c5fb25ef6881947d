//! A whole compiled bootstrap: the estimate, the replicates and the jackknife, by the quickest
//! route that serves all of its statistics.

use super::cells::Columns;
use super::features::Features;
use super::jackknife::Jackknife;
use super::order_statistics::Quantiles;
use super::replicate::Reducer;
use super::statistics::{Primitive, Statistics};
use super::studentize::Studentizer;
use crate::draw::blocks::{self, Blocks};
use crate::draw::folds::EXACT_JACKKNIFE;
use crate::draw::weights::{Law, RealWeights};
use crate::draw::{Counts, Multinomial, Seed, Units};
use crate::runtime::{Job, Result, memory};

/// A binomial draw costs as much as this many rows' counts, for sums and for ranks.
const ROWS_PER_CELL: [usize; 2] = [400, 200];
const MOST_CELLS: usize = 4096;

#[derive(Debug, Clone, Copy)]
pub enum Scheme<'a> {
    /// Units with replacement.
    Units,
    Blocks(blocks::Kind, f64),
    Weights(Law<'a>),
}

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub primitives: &'a [Primitive<'a>],
    pub units: &'a Units<'a>,
    pub scheme: Scheme<'a>,
    pub seed: Seed,
    /// Pairs of statistics whose covariances follow the statistics' values.
    pub pairs: &'a [(usize, usize)],
    pub deletions: Deletions,
    /// Whether the resamples and the deletions must be the same for any statistics.
    pub is_shared: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deletions {
    None,
    /// Enough to tell the acceleration of BCa: this many groups of units, or one of each kind.
    Enough(usize),
    EveryUnit,
    /// Every unit, with the rest of its stratum making up for it.
    Reweighted,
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
        if self.is_shared {
            return self.resample(job, out);
        }
        self.primitives.iter().try_for_each(|primitive| primitive.check(self.units.rows()))?;
        let Some((rows, frequencies, bounds)) = self.distinct_rows(job)? else {
            let is_plain = matches!(self.scheme, Scheme::Units)
                && self.units.is_plain()
                && self.pairs.is_empty();
            return match Quantiles::of(self.primitives).filter(|_| is_plain) {
                Some(quantiles) => self.by_order_statistics(job, &quantiles, out),
                None => self.resample(job, out),
            };
        };
        let pick = |column: &&[f64]| memory::collect(rows.iter().map(|&row| column[row]));
        let pick_flags = |mask: &[u8]| memory::collect(rows.iter().map(|&row| mask[row]));
        let data = memory::try_collect(self.primitives.iter().map(|primitive| -> Result<_> {
            let columns = memory::try_collect(primitive.columns.iter().map(pick))?;
            Ok((columns, primitive.mask.map(pick_flags).transpose()?))
        }))?;
        let primitives =
            self.primitives.iter().zip(&data).map(|(primitive, (columns, mask))| Primitive {
                columns: columns.iter().map(Vec::as_slice).collect(),
                mask: mask.as_deref(),
                ..*primitive
            });
        Problem {
            primitives: &Vec::from_iter(primitives),
            units: &Units::of_cells(&frequencies, bounds)?,
            ..*self
        }
        .resample(job, out)
    }

    /// If the rows are of few kinds: one of each, their frequencies, and the bounds of the strata.
    #[expect(clippy::type_complexity)]
    fn distinct_rows(&self, job: &Job) -> Result<Option<(Vec<usize>, Vec<f64>, Vec<usize>)>> {
        let (units, walks_rows) = (self.units, self.primitives.iter().any(Primitive::walks_rows));
        let most = (units.rows() / ROWS_PER_CELL[usize::from(walks_rows)]).min(MOST_CELLS);
        let is_drawn_plainly = matches!(self.scheme, Scheme::Units)
            && units.clusters().is_none()
            && !units.strata().any(|stratum| units.is_knifed(stratum.len()));
        if most < 2
            || !is_drawn_plainly
            || matches!(self.deletions, Deletions::EveryUnit | Deletions::Reweighted)
        {
            return Ok(None);
        }
        let mut columns = Columns {
            numbers: self
                .primitives
                .iter()
                .flat_map(|primitive| primitive.columns.iter().copied())
                .collect(),
            masks: self.primitives.iter().filter_map(|primitive| primitive.mask).collect(),
        };
        columns.numbers.sort_by_key(|column| column.as_ptr());
        columns.numbers.dedup_by_key(|column| column.as_ptr());
        let (mut cells, mut bounds) = (Vec::new(), vec![0]);
        for stratum in units.strata() {
            let Some(own) = columns.cells(job, stratum, most - cells.len())? else {
                return Ok(None);
            };
            cells.extend(own);
            bounds.push(cells.len());
        }
        let (rows, frequencies) = cells.into_iter().map(|(row, count)| (row, count as f64)).unzip();
        Ok(Some((rows, frequencies, bounds)))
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
            Deletions::Enough(_) if self.units.count() > EXACT_JACKKNIFE => outcome.jackknife,
            _ => self.resample(job, &mut [])?.jackknife,
        };
        Ok(Outcome { jackknife, ..outcome })
    }

    fn resample(&self, job: &Job, out: &mut [&mut [f64]]) -> Result<Outcome> {
        let statistics = Statistics::new(job, self.primitives, self.units.rows())?;
        with_reducer(job, (&statistics, self.pairs), (self.units, false), |reducer| {
            let estimate = reducer.estimate(job)?;
            if estimate[..statistics.outputs()].iter().all(|value| value.is_nan()) {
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
            (Scheme::Weights(law), _) => {
                reducer.replicate(job, &RealWeights::new(units, law, seed)?, out)
            }
        }
    }

    fn jackknife(&self, job: &Job, reducer: &Reducer) -> Result<Option<Jackknife>> {
        Ok(Some(match self.deletions {
            Deletions::None => return Ok(None),
            Deletions::Enough(sets) if self.is_shared || !reducer.is_quick() => {
                reducer.jackknife_by_sets(job, sets, self.seed)?
            }
            Deletions::Enough(_) | Deletions::EveryUnit => reducer.jackknife(job)?,
            Deletions::Reweighted => reducer.replace_each(job)?,
        }))
    }
}
