//! The events and trials of statistics that are proportions, for score intervals.

use crate::matrix::{Rows, pieces};
use crate::reduce::Primitive;
use crate::reduce::built_in::outcome::{EVENT, OTHER, TRIAL};
use crate::reduce::built_in::{BuiltIn, Classify, Trials};
use crate::reduce::inputs::Inputs;
use crate::reduce::plan::{Plan, share_out};
use crate::reduce::request::{Data, Request};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};

/// The rows of a group that one thread takes at a time.
const BAND: usize = 1 << 18;

/// One output in one group. All is NaN if it has no trials, or a value that is neither 0 nor 1.
#[derive(Debug, Clone, Copy)]
pub struct Proportion {
    pub events: f64,
    pub trials: f64,
    /// The trials, or with clusters as many independent ones as would tell as much.
    pub effective_trials: f64,
    /// The number of units that have the rarer outcome.
    pub rarer: f64,
}

pub struct Proportions {
    /// For each output, its groups.
    pub cells: Vec<Proportion>,
    pub outputs: usize,
    /// Whether no row is a trial of two requests.
    pub are_disjoint: bool,
}

impl Proportions {
    /// `None` if some request is a proportion in no group. For the requests that are `of_all_rows`,
    /// every row of a group and of its padding is a trial.
    pub fn of(
        job: &Job,
        requests: &[Request],
        plan: &Plan,
        of_all_rows: &[bool],
    ) -> Result<Option<Self>> {
        require!(
            of_all_rows.len() == requests.len(),
            "of_all_rows needs a flag for each statistic"
        );
        let inputs = Inputs::new(requests, plan.partition.n_rows)?;
        let mut outputs = memory::with_capacity(inputs.outputs())?;
        for (request, &of_all_rows) in requests.iter().zip(of_all_rows) {
            let classify = BuiltIn::named(request.name)?.outcomes;
            let Some(classify) =
                classify.filter(|&classify| !is_continuous(request, plan, classify))
            else {
                return Ok(None);
            };
            let output = |line| Output { classify, of_all_rows, is_first: line == 0 };
            outputs.extend((0..request.primitive_count()).map(output));
        }

        let counter = Counter { inputs, outputs, checks_overlap: requests.len() > 1 };
        let mut groups = memory::collect(plan.groups.iter().map(|_| (Vec::new(), false)))?;
        let nanoseconds = |position: usize| {
            counter.outputs.len() * (500 + plan.partition.rows_of(plan.groups[position]).len())
        };
        share_out(job, &mut groups, nanoseconds, |position, group| {
            counter.of_group(job, plan, position).map(|found| *group = found)
        })?;

        let outputs = counter.outputs.len();
        let mut cells = memory::with_capacity(outputs.saturating_mul(groups.len()))?;
        for output in 0..outputs {
            cells.extend(groups.iter().map(|(proportions, _)| proportions[output]));
        }
        let mut rest = cells.iter();
        let are_all_found = requests.iter().all(|request| {
            let cells = rest.by_ref().take(request.primitive_count() * groups.len());
            cells.filter(|cell| !cell.events.is_nan()).count() > 0
        });
        let are_disjoint = groups.iter().all(|&(_, has_overlap)| !has_overlap);
        Ok(are_all_found.then_some(Self { cells, outputs, are_disjoint }))
    }
}

/// Whether the first row of every group already shows that the request is no proportion.
fn is_continuous(request: &Request, plan: &Plan, classify: Classify) -> bool {
    let is_other = |line: usize, row: usize| {
        let [first, last] = match &request.data {
            Data::Columns(columns) => [columns[0][row], columns[columns.len() - 1][row]],
            Data::Matrix(matrix) => [matrix.get(row, line); 2],
        };
        let mut outcomes = [0];
        classify(Trials {
            columns: [&[first], &[last]],
            options: request.options,
            outcomes: &mut outcomes,
        });
        outcomes[0] & OTHER != 0
    };
    let mut first_rows =
        plan.groups.iter().filter_map(|&group| plan.partition.rows_of(group).iter().next());
    request.filter.conditions.is_empty()
        && first_rows.all(|row| {
            request.filter.skipped.is_none_or(|skipped| skipped[row] == 0)
                && (0..request.primitive_count()).all(|line| is_other(line, row))
        })
}

struct Output {
    classify: Classify,
    of_all_rows: bool,
    /// Whether it is the first of its request's, all of which have the same trials.
    is_first: bool,
}

impl Output {
    /// Writes each row's outcome. The values of long runs of masked rows are never read.
    fn write_outcomes(&self, primitive: &Primitive, outcomes: &mut [u8]) {
        const BLOCK: usize = 32;
        let columns = [primitive.columns[0], primitive.columns[primitive.columns.len() - 1]];
        let mut classify = |start: usize, end: usize| {
            let columns = columns.map(|column| &column[start..end]);
            (self.classify)(Trials {
                columns,
                options: primitive.options,
                outcomes: &mut outcomes[start..end],
            });
        };
        let Some(mask) = primitive.mask else { return classify(0, columns[0].len()) };
        let mut start = 0;
        for (index, block) in mask.as_chunks::<BLOCK>().0.iter().enumerate() {
            if *block == [0; BLOCK] {
                if start < index * BLOCK {
                    classify(start, index * BLOCK);
                }
                start = (index + 1) * BLOCK;
            }
        }
        classify(start, mask.len());
        vectorized!(for (outcome, &is_used) in outcomes.iter_mut().zip(mask) {
            *outcome &= u8::from(is_used != 0).wrapping_neg();
        });
    }
}

/// What some rows hold of one output.
#[derive(Default)]
struct Tally {
    events: usize,
    trials: usize,
    has_other: bool,
    /// Each cluster's events and trials.
    clusters: Vec<[u32; 2]>,
}

impl Tally {
    /// There must be fewer than 2¹⁶ outcomes.
    fn add(&mut self, outcomes: &[u8]) {
        let (events, trials, all) = vectorized!(outcomes.iter().fold(
            (0u16, 0u16, 0),
            |(events, trials, all), &outcome| {
                (
                    events + u16::from(outcome & EVENT != 0),
                    trials + u16::from(outcome & TRIAL),
                    all | outcome,
                )
            }
        ));
        self.events += usize::from(events);
        self.trials += usize::from(trials);
        self.has_other |= all & OTHER != 0;
    }

    fn add_to_clusters(&mut self, outcomes: &[u8], clusters: &[u32], of_all_rows: bool) {
        for (&outcome, &cluster) in outcomes.iter().zip(clusters) {
            let [events, trials] = &mut self.clusters[cluster as usize];
            *events += u32::from(outcome & EVENT != 0);
            *trials += u32::from(of_all_rows | (outcome & TRIAL != 0));
        }
    }

    /// `all_rows` replaces the trials. It includes the `padding`, whose units have one row each.
    fn proportion(&self, all_rows: Option<usize>, padding: usize) -> Proportion {
        if self.has_other || self.trials == 0 {
            let nan = f64::NAN;
            return Proportion { events: nan, trials: nan, effective_trials: nan, rarer: nan };
        }
        let events = self.events as f64;
        let trials = all_rows.unwrap_or(self.trials) as f64;
        if self.clusters.is_empty() {
            let rarer = events.min(trials - events);
            return Proportion { events, trials, effective_trials: trials, rarer };
        }
        let p = events / trials;
        let are_events_rarer = p <= 0.5;
        let padding = if all_rows.is_some() { padding as f64 } else { 0.0 };
        let mut between = padding * p * p;
        let mut squared_sizes = padding;
        let mut rarer = if are_events_rarer { 0.0 } else { padding };
        for &[events, size] in &self.clusters {
            between += (f64::from(events) - p * f64::from(size)).powi(2);
            squared_sizes += f64::from(size).powi(2);
            rarer += f64::from(if are_events_rarer { events > 0 } else { events < size });
        }
        // Kish's design effect, which is at most that of clusters whose rows all agree.
        let effect =
            if 0.0 < p && p < 1.0 { between / (trials * p * (1.0 - p)) } else { f64::INFINITY };
        let effective_trials = trials / effect.max(1.0).min(squared_sizes / trials);
        Proportion { events, trials, effective_trials, rarer }
    }
}

struct Counter<'a> {
    inputs: Inputs<'a>,
    outputs: Vec<Output>,
    checks_overlap: bool,
}

impl Counter<'_> {
    /// Each output's proportion, and whether some row is a trial of two requests.
    fn of_group(&self, job: &Job, plan: &Plan, position: usize) -> Result<(Vec<Proportion>, bool)> {
        let group = plan.groups[position];
        let rows = plan.partition.rows_of(group);
        let (tallies, has_overlap) = match plan.partition.clusters_of(group) {
            None if rows.len() > BAND => self.tally_in_bands(job, rows)?,
            None => self.tally(job, rows, None)?,
            Some(clusters) => {
                self.tally(job, rows, Some((clusters, plan.partition.units_of(group).len())))?
            }
        };
        let padding = plan.padding_of(position);
        let proportions = tallies.iter().zip(&self.outputs).map(|(tally, output)| {
            tally.proportion(
                output.of_all_rows.then_some(rows.len().saturating_add(padding)),
                padding,
            )
        });
        Ok((memory::collect(proportions)?, has_overlap))
    }

    fn tally_in_bands(&self, job: &Job, rows: Rows) -> Result<(Vec<Tally>, bool)> {
        let nanoseconds = rows.len() * self.outputs.len() / 4;
        let bands = job.map(nanoseconds, pieces(0..rows.len(), BAND), |band| {
            self.tally(job, rows.slice(band), None)
        })?;
        let has_overlap = bands.iter().any(|&(_, has_overlap)| has_overlap);
        let mut totals = memory::collect(self.outputs.iter().map(|_| Tally::default()))?;
        for (tallies, _) in &bands {
            for (total, tally) in totals.iter_mut().zip(tallies) {
                total.events += tally.events;
                total.trials += tally.trials;
                total.has_other |= tally.has_other;
            }
        }
        Ok((totals, has_overlap))
    }

    /// `clusters` has each row's cluster, and their number.
    fn tally(
        &self,
        job: &Job,
        rows: Rows,
        clusters: Option<(&[u32], usize)>,
    ) -> Result<(Vec<Tally>, bool)> {
        let mut tallies = memory::try_collect(self.outputs.iter().map(|_| {
            let clusters = memory::zeros(clusters.map_or(0, |(_, count)| count))?;
            Result::Ok(Tally { clusters, ..Tally::default() })
        }))?;
        let step = ((1 << 20) / self.outputs.len()).clamp(64, 8192);
        let mut outcomes = vec![0; step.min(rows.len())];
        let mut claimed = outcomes.clone();
        let mut has_overlap = false;
        let mut pacer = job.pacer();
        for piece in pieces(0..rows.len(), step) {
            pacer.step(piece.len() * self.outputs.len())?;
            let gathered = self.inputs.gather(job, rows.slice(piece.clone()), None)?;
            let outcomes = &mut outcomes[..piece.len()];
            claimed.fill(0);
            for ((primitive, output), tally) in
                gathered.primitives()?.iter().zip(&self.outputs).zip(&mut tallies)
            {
                output.write_outcomes(primitive, outcomes);
                tally.add(outcomes);
                if let Some((clusters, _)) = clusters {
                    tally.add_to_clusters(outcomes, &clusters[piece.clone()], output.of_all_rows);
                }
                if self.checks_overlap && output.is_first {
                    has_overlap |= claim_trials(&mut claimed, outcomes);
                }
            }
            if tallies.iter().all(|tally| tally.has_other) {
                break;
            }
        }
        Ok((tallies, has_overlap))
    }
}

/// Marks the rows that are trials, and tells whether any was marked before.
fn claim_trials(claimed: &mut [u8], outcomes: &[u8]) -> bool {
    let shared =
        vectorized!(claimed.iter_mut().zip(outcomes).fold(0, |shared, (claimed, &outcome)| {
            let both = *claimed & outcome;
            *claimed |= outcome;
            shared | both
        }));
    shared & TRIAL != 0
}
