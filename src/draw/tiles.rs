//! What every scheme of weights has in common: it deals them out tile by tile, so that no one ever
//! holds a weight for each unit of many replicates.

use super::units::Units;
use crate::matrix::{Interleaved, Panel, Weight, pieces};
use crate::runtime::{Result, memory};
use std::ops::Range;

/// The most units in a run of small strata.
const RUN: usize = 1024;

/// Part of one stratum, or a run of small strata.
pub struct Tile {
    pub units: Range<usize>,
    pub stratum: Range<usize>,
    /// The total weight of the stratum.
    pub size: f64,
    pub knifed: bool,
    /// For a run, the bounds of its strata, which `stratum` spans.
    pub run: Vec<usize>,
}

impl Tile {
    /// Cuts each stratum into nearly equal tiles of at most `longest` units.
    pub fn cut(units: &Units, longest: usize) -> Result<Vec<Self>> {
        Self::cut_and_join(units, longest, 0)
    }

    /// The same, but neighbouring strata of fewer than `small` units make runs.
    pub fn cut_and_join(units: &Units, longest: usize, small: usize) -> Result<Vec<Self>> {
        let large = units.strata().filter(|stratum| stratum.len() >= small).count();
        let mut tiles: Vec<Self> =
            memory::with_capacity(2 * large + units.count() / longest.min(RUN / 2) + 1)?;
        for stratum in units.strata() {
            let (size, count) = (units.size(stratum.clone()), stratum.len().div_ceil(longest));
            let knifed = units.is_knifed(size as usize);
            match tiles.last_mut() {
                _ if stratum.len() >= small => {
                    let parts =
                        pieces(stratum.clone(), stratum.len().div_ceil(count).next_multiple_of(64));
                    tiles.extend(parts.map(|units| Self {
                        units,
                        stratum: stratum.clone(),
                        size,
                        knifed,
                        run: Vec::new(),
                    }));
                }
                Some(last)
                    if !last.run.is_empty()
                        && last.knifed == knifed
                        && stratum.end - last.units.start <= RUN =>
                {
                    (last.units.end, last.stratum.end) = (stratum.end, stratum.end);
                    last.size += size;
                    last.run.push(stratum.end);
                }
                _ => {
                    let run = vec![stratum.start, stratum.end];
                    tiles.push(Self { units: stratum.clone(), stratum, size, knifed, run });
                }
            }
        }
        Ok(tiles)
    }

    /// At the start of a stratum, gives every replicate its whole weight to deal out.
    pub(super) fn open(&self, left: &mut [f64]) {
        if self.units.start == self.stratum.start {
            left.fill(self.size);
        }
    }
}

/// The longest block whose weights for all the units take a few megabytes.
pub(super) fn block_for<W>(units: usize) -> usize {
    1 << ((1 << 22) / size_of::<W>() / units).clamp(1, 16).ilog2()
}

pub trait Draw: Sync {
    type Weight: Weight;

    fn tiles(&self) -> &[Tile];

    /// The weight that every replicate gives to these whole strata, if that is not their size.
    fn total(&self, _strata: Range<usize>) -> Option<f64> {
        None
    }

    /// This many consecutive replicates share their streams, which spreads the cost of seeding. It
    /// divides 16, and work starts at multiples of it.
    fn block(&self) -> usize;

    fn longest_tile(&self) -> usize {
        self.tiles().iter().map(|tile| tile.units.len()).max().unwrap_or(0)
    }

    /// Roughly, the nanoseconds that one unit's weight takes.
    fn cost(&self) -> f64 {
        0.1
    }

    /// Draws one tile for `replicates`, each into a column of `out` from the given row on; up to 63
    /// later rows may be overwritten. `left` carries each replicate's state from tile to tile.
    /// Both have room for whole blocks.
    fn draw_tile(
        &self,
        index: usize,
        replicates: Range<usize>,
        left: &mut [f64],
        out: (&mut Panel<Self::Weight>, usize),
    );

    /// Whether it has [`Draw::draw_interleaved`], which spares the weights two transpositions.
    fn is_interleaved(&self) -> bool {
        false
    }

    /// The same counts as from [`Draw::draw_tile`], with eight replicates to a column.
    fn draw_interleaved(&self, _index: usize, _: Range<usize>, _out: &mut Panel<Interleaved>) {
        unreachable!("this draw is not interleaved")
    }

    /// Draws every tile for at most 64 replicates. `out` needs 64 rows more than there are units.
    fn draw_all(&self, replicates: Range<usize>, out: &mut Panel<Self::Weight>) {
        let mut left = [0.0; 64];
        for (index, tile) in self.tiles().iter().enumerate() {
            self.draw_tile(index, replicates.clone(), &mut left, (out, tile.units.start));
        }
    }
}
