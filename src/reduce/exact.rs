//! The values that sums could not give. They take whole resamples, the same ones, drawn again.

use super::statistics::{Statistic, Statistics};
use crate::draw::{Draw, REPLICATE_LANES, Units};
use crate::matrix::{Interleaved, Panel, Weight, pieces, sum, write_interleaved};
use crate::runtime::{Job, Result};
use std::ops::Range;

type Placed<'a> = (Statistic<'a>, Range<usize>);

pub struct ExactEvaluator<'a, W> {
    statistics: Vec<&'a Placed<'a>>,
    units: &'a Units<'a>,
    /// Each is made when first needed.
    for_walks: Option<WalkScratch<W>>,
    for_others: Option<(Panel<W>, Vec<W>)>,
}

struct WalkScratch<W> {
    of_tile: Panel<W>,
    of_units: Panel<Interleaved>,
    of_rows: Vec<Interleaved>,
}

fn is_open((statistic, outputs): &Placed, values: &Panel, rows: Range<usize>) -> bool {
    // A sum of squares is NaN only if a value is.
    let squares = |output| sum(&values.column(output)[rows.clone()], |value| value * value);
    !statistic.is_settled(outputs.clone().map(squares))
}

/// No second pass can give a value to a statistic without rows.
fn is_empty(statistic: &Statistic) -> bool {
    matches!(statistic, Statistic::Sums(summed) if !summed.has_rows())
}

/// Whether the statistic takes eight of this draw's replicates at once, as it does if that takes
/// no more memory than a column.
pub fn takes_interleaved<D: Draw>(statistic: &Statistic, draw: &D, units: &Units) -> bool {
    size_of::<D::Weight>() == 1
        && statistic.walk(units.rows()).is_some()
        && draw.longest_tile() <= 1 << 20
}

impl<'a, W: Weight> ExactEvaluator<'a, W> {
    pub fn new(
        statistics: &'a Statistics<'a>,
        units: &'a Units<'a>,
        is_wanted: impl Fn(&Statistic) -> bool,
    ) -> Self {
        let statistics = statistics
            .all
            .iter()
            .filter(|(statistic, _)| is_wanted(statistic) && !is_empty(statistic))
            .collect();
        Self { statistics, units, for_walks: None, for_others: None }
    }

    /// Completes `values`, which has a row for each of the replicates.
    pub fn complete(
        &mut self,
        job: &Job,
        draw: &impl Draw<Weight = W>,
        replicates: Range<usize>,
        values: &mut Panel,
    ) -> Result<()> {
        let open = self
            .statistics
            .iter()
            .copied()
            .filter(|placed| is_open(placed, values, 0..replicates.len()));
        let (walks, others): (Vec<_>, Vec<_>) =
            open.partition(|placed| takes_interleaved(&placed.0, draw, self.units));
        if !walks.is_empty() {
            self.in_interleaved(job, (draw, replicates.clone()), &walks, values)?;
        }
        if !others.is_empty() {
            self.one_by_one(job, (draw, replicates), &others, values)?;
        }
        Ok(())
    }

    fn in_interleaved(
        &mut self,
        job: &Job,
        (draw, replicates): (&impl Draw<Weight = W>, Range<usize>),
        walks: &[&Placed],
        values: &mut Panel,
    ) -> Result<()> {
        let (units, first) = (self.units, replicates.start);
        let batch = draw.block().max(if units.count() <= 1 << 14 { REPLICATE_LANES } else { 8 });
        let WalkScratch { of_tile, of_units, of_rows } = match &mut self.for_walks {
            Some(scratch) => scratch,
            empty => empty.insert(WalkScratch {
                of_tile: Panel::new(draw.longest_tile() + 64, batch)?,
                of_units: Panel::new(units.count() + 64, batch / 8)?,
                of_rows: units.row_weights()?,
            }),
        };
        let mut pacer = job.pacer();
        for block in pieces(replicates, batch) {
            let mut left = [0.0; REPLICATE_LANES];
            for (index, tile) in draw.tiles().iter().enumerate() {
                job.check()?;
                draw.draw_tile(index, block.clone(), &mut left, (of_tile, 0));
                write_interleaved(of_tile, block.len(), (of_units, tile.units.clone()));
            }
            for (column, eight) in pieces(block.start - first..block.end - first, 8).enumerate() {
                let counts = units.spread(&of_units.whole(column)[..units.count()], of_rows);
                for (statistic, outputs) in walks {
                    pacer.step(8 * units.rows())?;
                    let found = statistic
                        .walk(units.rows())
                        .expect("it takes interleaved counts")
                        .of_interleaved(job, counts)?;
                    values.column_mut(outputs.start)[eight.clone()]
                        .copy_from_slice(&found[..eight.len()]);
                }
            }
        }
        Ok(())
    }

    fn one_by_one(
        &mut self,
        job: &Job,
        (draw, replicates): (&impl Draw<Weight = W>, Range<usize>),
        others: &[&Placed],
        values: &mut Panel,
    ) -> Result<()> {
        let (units, first, mut found) = (self.units, replicates.start, Vec::new());
        let (of_units, of_rows) = match &mut self.for_others {
            Some(scratch) => scratch,
            empty => {
                empty.insert((Panel::new(units.count() + 64, draw.block())?, units.row_weights()?))
            }
        };
        let mut pacer = job.pacer();
        for block in pieces(replicates, draw.block()) {
            let rows = block.start - first..block.end - first;
            if !others.iter().any(|placed| is_open(placed, values, rows.clone())) {
                continue;
            }
            draw.draw_all(block, of_units);
            for (column, row) in rows.enumerate() {
                pacer.step(units.rows())?;
                let weights = units.spread(&of_units.whole(column)[..units.count()], of_rows);
                for placed @ (statistic, outputs) in others {
                    if is_open(placed, values, row..row + 1) {
                        pacer.step(16 * units.rows())?;
                        found.resize(outputs.len(), 0.0);
                        statistic.evaluate(job, weights, &mut found)?;
                        outputs
                            .clone()
                            .zip(&found)
                            .for_each(|(output, &value)| values.column_mut(output)[row] = value);
                    }
                }
            }
        }
        Ok(())
    }
}
