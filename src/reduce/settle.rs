//! The values that sums could not give. They take whole resamples, the same ones, drawn again.

use super::statistics::{Statistic, Statistics};
use crate::draw::{ABREAST, Draw, Units};
use crate::matrix::{Eight, Panel, Weight, pieces, sum, write_eights};
use crate::runtime::{Job, Result, memory};
use std::ops::Range;

pub struct Settler<'a, W> {
    statistics: Vec<&'a (Statistic<'a>, Range<usize>)>,
    units: &'a Units<'a>,
    /// Made when first needed.
    room: Option<Room<W>>,
}

struct Room<W> {
    /// Several replicates' weights for all the units, and one's for all the rows.
    of_units: Panel<W>,
    of_rows: Vec<W>,
    /// Eight replicates' counts, for the units and for the rows.
    eights: [Vec<Eight>; 2],
}

impl<'a, W: Weight> Settler<'a, W> {
    pub fn new(
        statistics: &'a Statistics<'a>,
        units: &'a Units<'a>,
        is_wanted: impl Fn(&Statistic) -> bool,
    ) -> Self {
        let statistics = statistics.all.iter().filter(|(own, _)| is_wanted(own)).collect();
        Self { statistics, units, room: None }
    }

    /// Completes `values`, which has a row for each of the replicates.
    pub fn settle(
        &mut self,
        job: &Job,
        draw: &impl Draw<Weight = W>,
        replicates: Range<usize>,
        values: &mut Panel,
    ) -> Result<()> {
        let is_open = |(statistic, outputs): &(Statistic, Range<usize>),
                       values: &Panel,
                       rows: Range<usize>| {
            // A sum of squares is NaN only if a value is.
            let squares = outputs
                .clone()
                .map(|output| sum(&values.column(output)[rows.clone()], |value| value * value));
            !statistic.is_settled(squares)
        };
        if !self.statistics.iter().any(|own| is_open(own, values, 0..replicates.len())) {
            return Ok(());
        }
        let (units, first) = (self.units, replicates.start);
        let walk_of =
            |statistic: &'a Statistic| statistic.walk(units.rows()).filter(|_| size_of::<W>() == 1);
        let any_walks = self.statistics.iter().any(|(statistic, _)| walk_of(statistic).is_some());
        let batch = draw.block().max(match units.count() {
            _ if !any_walks => 1,
            ..=4096 => ABREAST,
            _ => 8,
        });
        let Room { of_units, of_rows, eights: [eights, eights_of_rows] } = match &mut self.room {
            Some(room) => room,
            empty => empty.insert(Room {
                of_units: Panel::new(units.count() + 64, batch)?,
                of_rows: units.row_weights()?,
                eights: match any_walks {
                    true => {
                        [memory::zeros(units.count().next_multiple_of(64))?, units.row_weights()?]
                    }
                    false => Default::default(),
                },
            }),
        };
        let mut own_values = Vec::new();
        for block in pieces(replicates, batch) {
            let rows = block.start - first..block.end - first;
            if !self.statistics.iter().any(|own| is_open(own, values, rows.clone())) {
                continue;
            }
            job.check()?;
            draw.draw_all(block, of_units);
            if let Some(counts) = W::as_counts(of_units).filter(|_| any_walks) {
                for eight in pieces(rows.clone(), 8) {
                    write_eights(counts, eight.start - rows.start, eights);
                    let counts = units.spread(&eights[..units.count()], eights_of_rows);
                    for (statistic, outputs) in &self.statistics {
                        if let Some(walk) = walk_of(statistic) {
                            let found = walk.of_eights(job, counts)?;
                            values.column_mut(outputs.start)[eight.clone()]
                                .copy_from_slice(&found[..eight.len()]);
                        }
                    }
                }
            }
            for own @ (statistic, outputs) in
                self.statistics.iter().filter(|own| walk_of(&own.0).is_none())
            {
                own_values.resize(outputs.len(), 0.0);
                for (column, row) in rows.clone().enumerate() {
                    if is_open(own, values, row..row + 1) {
                        job.check()?;
                        let weights =
                            units.spread(&of_units.whole(column)[..units.count()], of_rows);
                        statistic.evaluate(job, weights, &mut own_values)?;
                        outputs
                            .clone()
                            .zip(&own_values)
                            .for_each(|(output, &value)| values.column_mut(output)[row] = value);
                    }
                }
            }
        }
        Ok(())
    }
}
