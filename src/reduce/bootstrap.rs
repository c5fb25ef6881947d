//! A whole compiled bootstrap: the estimate, the replicates and the jackknife, by the quickest
//! route that serves all of its statistics.

use super::cells::Columns;
use super::features::Features;
use super::jackknife::Jackknife;
use super::order_statistics::Quantiles;
use super::replicate::Reducer;
use super::statistics::{Spec, Statistics};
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

#[derive(Clone)]
pub struct Problem<'a> {
    pub specs: Vec<Spec<'a>>,
    pub units: Units<'a>,
    pub scheme: Scheme<'a>,
    pub seed: Seed,
    pub resamples: usize,
    /// Pairs of statistics whose covariances follow the values in each row of the outcome.
    pub pairs: Vec<(usize, usize)>,
    pub jackknife: Deletions,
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
    /// For each value of `estimate` in turn, all its replicates; none if that is undefined.
    pub replicates: Vec<f64>,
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
    /// A rough guess at the serial time.
    pub fn nanoseconds(&self) -> usize {
        (self.units.rows() * 5)
            .saturating_add(self.resamples.saturating_mul(5 + self.units.count() / 8))
    }

    pub fn run(&self, job: &Job) -> Result<Outcome> {
        self.specs.iter().try_for_each(|spec| spec.check(self.units.rows()))?;
        let Some((rows, frequencies, bounds)) = self.distinct_rows(job)? else {
            let is_plain = matches!(self.scheme, Scheme::Units)
                && self.units.is_plain()
                && self.pairs.is_empty();
            return match Quantiles::of(&self.specs).filter(|_| is_plain) {
                Some(quantiles) => self.by_order_statistics(job, &quantiles),
                None => self.resample(job),
            };
        };
        let pick = |column: &&[f64]| memory::collect(rows.iter().map(|&row| column[row]));
        let pick_flags = |mask: &[u8]| memory::collect(rows.iter().map(|&row| mask[row]));
        let data = memory::try_collect(self.specs.iter().map(|spec| -> Result<_> {
            let columns = memory::try_collect(spec.columns.iter().map(pick))?;
            Ok((columns, spec.mask.map(pick_flags).transpose()?))
        }))?;
        let specs = self.specs.iter().zip(&data).map(|(spec, (columns, mask))| Spec {
            columns: columns.iter().map(Vec::as_slice).collect(),
            mask: mask.as_deref(),
            ..*spec
        });
        Problem {
            specs: specs.collect(),
            units: Units::of_cells(&frequencies, bounds)?,
            ..self.clone()
        }
        .resample(job)
    }

    /// If the rows are of few kinds: one of each, their frequencies, and the bounds of the strata.
    #[expect(clippy::type_complexity)]
    fn distinct_rows(&self, job: &Job) -> Result<Option<(Vec<usize>, Vec<f64>, Vec<usize>)>> {
        let (units, walks_rows) = (&self.units, self.specs.iter().any(Spec::walks_rows));
        let most = (units.rows() / ROWS_PER_CELL[usize::from(walks_rows)]).min(MOST_CELLS);
        let is_drawn_plainly = matches!(self.scheme, Scheme::Units)
            && units.clusters().is_none()
            && !units.strata().any(|stratum| units.is_knifed(stratum.len()));
        if most < 2
            || !is_drawn_plainly
            || matches!(self.jackknife, Deletions::EveryUnit | Deletions::Reweighted)
        {
            return Ok(None);
        }
        let mut columns = Columns {
            numbers: self.specs.iter().flat_map(|spec| spec.columns.iter().copied()).collect(),
            masks: self.specs.iter().filter_map(|spec| spec.mask).collect(),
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

    fn by_order_statistics(&self, job: &Job, quantiles: &Quantiles) -> Result<Outcome> {
        let outcome = quantiles.bootstrap(job, self.resamples, self.seed)?;
        let jackknife = match self.jackknife {
            Deletions::None => None,
            Deletions::Enough(_) if self.units.count() > EXACT_JACKKNIFE => outcome.jackknife,
            _ => Problem { resamples: 0, ..self.clone() }.resample(job)?.jackknife,
        };
        Ok(Outcome { jackknife, ..outcome })
    }

    fn resample(&self, job: &Job) -> Result<Outcome> {
        let (units, seed) = (&self.units, self.seed);
        let statistics = Statistics::new(job, &self.specs, units.rows())?;
        with_reducer(job, (&statistics, &self.pairs), (units, false), |reducer| {
            let estimate = reducer.estimate(job)?;
            if estimate[..statistics.outputs()].iter().all(|value| value.is_nan()) {
                return Ok(Outcome { estimate, replicates: Vec::new(), jackknife: None });
            }
            let mut out = memory::zero_grid(self.resamples, reducer.outputs())?;
            match (self.scheme, units.frequencies()) {
                _ if self.resamples == 0 => Ok(()),
                (Scheme::Units, Some(frequencies)) => {
                    reducer.replicate(job, &Multinomial::new(units, frequencies, seed)?, &mut out)
                }
                (Scheme::Units, None) => {
                    reducer.replicate(job, &Counts::new(units, seed)?, &mut out)
                }
                (Scheme::Blocks(kind, length), _) => {
                    reducer.replicate(job, &Blocks::new(units, kind, length, seed)?, &mut out)
                }
                (Scheme::Weights(law), _) => {
                    reducer.replicate(job, &RealWeights::new(units, law, seed)?, &mut out)
                }
            }?;
            let jackknife = match self.jackknife {
                Deletions::None => None,
                Deletions::Enough(groups) => Some(reducer.jackknife_or_groups(job, groups, seed)?),
                Deletions::Reweighted => Some(reducer.replace_each(job)?),
                Deletions::EveryUnit => Some(reducer.jackknife(job)?),
            };
            Ok(Outcome { estimate, replicates: out, jackknife })
        })
    }
}

/// Runs many problems. Large ones take all the threads in turn, and small ones one thread each, so
/// the cores stay busy however uneven they are.
pub fn run_all(job: &Job, problems: &[Problem]) -> Result<Vec<Outcome>> {
    let total = problems.iter().map(Problem::nanoseconds).fold(0, usize::saturating_add);
    job.plan(problems.iter().map(|problem| problem.resamples).sum());
    let is_large =
        |problem: &Problem| problem.nanoseconds() > total / (4 * crate::runtime::cores());
    let small = memory::collect(problems.iter().filter(|problem| !is_large(problem)))?;
    let small = job.map(total, small.into_iter(), |problem| problem.run(job))?;
    let mut small = small.into_iter();
    memory::try_collect(problems.iter().map(|problem| {
        if is_large(problem) { problem.run(job) } else { Ok(small.next().expect("one for each")) }
    }))
}
