//! The statistics with one unit replaced by a copy of another, so that every stratum keeps its size.

use super::exact::ExactEvaluator;
use super::jackknife::{Jackknife, sums_of_others};
use super::replicate::Reducer;
use crate::draw::{Draw, Seed, Tile, shuffle};
use crate::matrix::{Panel, carve, pieces};
use crate::runtime::{Job, Result, memory};
use std::ops::Range;

/// For each unit in turn, three pairs of a unit that is removed and one that is doubled: the unit
/// and its stratum's first, the reverse, and a pair from a random cycle through the stratum.
pub fn replacements(bounds: &[usize]) -> Result<Vec<[u32; 2]>> {
    let count = bounds.last().copied().unwrap_or(0);
    let mut cycle = memory::collect(0..count as u32)?;
    let mut pairs = memory::with_capacity(3 * count)?;
    let mut scalar = Seed(0).scalar();
    for stratum in bounds.windows(2) {
        let first = stratum[0] as u32;
        let cycle = &mut cycle[stratum[0]..stratum[1]];
        shuffle(&mut scalar, cycle);
        for (place, unit) in (first..stratum[1] as u32).enumerate() {
            pairs.extend([
                [unit, first],
                [first, unit],
                [cycle[place], cycle[(place + 1) % cycle.len()]],
            ]);
        }
    }
    Ok(pairs)
}

struct Replaced {
    tiles: Vec<Tile>,
    pairs: Vec<[u32; 2]>,
}

impl Draw for Replaced {
    type Weight = u8;

    fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    fn block(&self) -> usize {
        1
    }

    fn draw_tile(
        &self,
        index: usize,
        replicates: Range<usize>,
        _: &mut [f64],
        (out, first_row): (&mut Panel<u8>, usize),
    ) {
        let units = &self.tiles[index].units;
        for (column, pair) in self.pairs[replicates].iter().enumerate() {
            let counts = &mut out.whole_mut(column)[first_row..][..units.len()];
            counts.fill(1);
            for (&unit, change) in pair.iter().zip([-1, 1]) {
                if let Some(count) = counts.get_mut((unit as usize).wrapping_sub(units.start)) {
                    *count = count.wrapping_add_signed(change);
                }
            }
        }
    }
}

impl Reducer<'_> {
    /// The values under each of the [`replacements`].
    pub fn replace_each(&self, job: &Job) -> Result<Jackknife> {
        const STEP: usize = 64;
        let (units, width, outputs) =
            (self.units, self.features.width(), self.statistics.outputs());
        let mut features = Panel::new(units.count(), width)?;
        let mut others = Panel::new(units.count(), width)?;
        self.features.fill(0..units.count(), &mut features);
        self.features.fill(0..units.count(), &mut others);
        sums_of_others(&mut others, |_| 0.0, &mut memory::zeros(features.padded_rows())?);
        let draw = Replaced {
            tiles: Tile::cut_and_join(units, 4096, 256)?,
            pairs: replacements(units.bounds())?,
        };
        let count = draw.pairs.len();
        let mut out = memory::zero_grid(outputs, count)?;
        let scratch = || {
            let exact = ExactEvaluator::new(self.statistics, units, |_| true);
            Ok((Panel::new(STEP, width)?, Panel::new(STEP, outputs)?, exact))
        };
        job.for_each_with(
            count.saturating_mul(width + self.statistics.nanoseconds(units.rows())),
            carve(out.chunks_mut(count).collect(), pieces(0..count, STEP))?.into_iter(),
            scratch,
            |(sums, values, exact), (piece, mut out)| {
                sums.set_rows(piece.len());
                values.set_rows(piece.len());
                for (feature, sums) in sums.columns_mut(0).enumerate() {
                    for (sum, &[removed, doubled]) in
                        sums.iter_mut().zip(&draw.pairs[piece.clone()])
                    {
                        *sum = others.column(feature)[removed as usize]
                            + features.column(feature)[doubled as usize];
                    }
                }
                self.features.finish(units.count() as f64, sums, values);
                exact.complete(job, &draw, piece, values)?;
                values.copy_to(&mut out, 0);
                Ok(())
            },
        )?;
        let bounds = memory::collect(units.bounds().iter().map(|bound| 3 * bound))?;
        Ok(Jackknife { values: out, frequencies: None, bounds })
    }
}
