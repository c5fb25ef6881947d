//! The data themselves as a draw, whole or for the jackknife.

use super::tiles::{Draw, Tile};
use super::units::Units;
use crate::matrix::{Panel, Weight};
use crate::runtime::Result;
use std::ops::Range;

/// Every unit with its own frequency.
pub struct Observed<'a, W> {
    tiles: Vec<Tile>,
    frequencies: Option<&'a [W]>,
    /// If replicate `k` lacks one of unit `k`: how to take one from a weight.
    less_one: Option<fn(W) -> W>,
}

impl<'a, W> Observed<'a, W> {
    fn new(
        units: &Units,
        frequencies: Option<&'a [W]>,
        less_one: Option<fn(W) -> W>,
    ) -> Result<Self> {
        let mut tiles = Tile::cut_and_join(units, 4096, 256)?;
        tiles.iter_mut().for_each(|tile| tile.knifed = false);
        Ok(Self { tiles, frequencies, less_one })
    }
}

impl<'a> Observed<'a, f64> {
    pub fn whole(units: &Units<'a>) -> Result<Self> {
        Self::new(units, units.frequencies(), None)
    }

    pub fn without_one_of_each_cell(units: &Units<'a>) -> Result<Self> {
        Self::new(units, units.frequencies(), Some(|frequency| frequency - 1.0))
    }
}

impl Observed<'_, u8> {
    pub fn without_each(units: &Units) -> Result<Self> {
        Self::new(units, None, Some(|_| 0))
    }
}

impl<W: Weight> Draw for Observed<'_, W> {
    type Weight = W;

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
        (out, first_row): (&mut Panel<W>, usize),
    ) {
        let units = self.tiles[index].units.clone();
        for (column, replicate) in replicates.enumerate() {
            let out = &mut out.whole_mut(column)[first_row..][..units.len()];
            match self.frequencies {
                Some(frequencies) => out.copy_from_slice(&frequencies[units.clone()]),
                None => out.fill(1.into()),
            }
            if let Some(less_one) = self.less_one
                && units.contains(&replicate)
            {
                out[replicate - units.start] = less_one(out[replicate - units.start]);
            }
        }
    }
}
