//! Draws for data with few distinct rows, where each unit stands for many identical ones.

use super::counts::binomial;
use super::stream::Seed;
use super::tiles::{Draw, Tile};
use super::units::Units;
use crate::matrix::{Panel, pieces};
use crate::runtime::Result;
use std::ops::Range;

/// One multinomial draw for each stratum, however many rows it stands for.
pub struct Multinomial<'a> {
    tiles: Vec<Tile>,
    frequencies: &'a [f64],
    seed: Seed,
}

impl<'a> Multinomial<'a> {
    pub fn new(units: &Units, frequencies: &'a [f64], seed: Seed) -> Result<Self> {
        Ok(Self { tiles: Tile::cut(units, usize::MAX)?, frequencies, seed })
    }
}

impl Draw for Multinomial<'_> {
    type Weight = f64;

    fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    fn block(&self) -> usize {
        16
    }

    fn cost(&self) -> f64 {
        60.0
    }

    fn draw_tile(
        &self,
        index: usize,
        replicates: Range<usize>,
        _: &mut [f64],
        (out, first_row): (&mut Panel, usize),
    ) {
        let (tile, first) = (&self.tiles[index], replicates.start);
        for block in pieces(replicates, self.block()) {
            let mut scalar = self.seed.child(block.start as u64).child(index as u64).scalar();
            for replicate in block {
                let (mut draws, mut rows) = (tile.size as usize, tile.size as usize);
                for (slot, &frequency) in out.whole_mut(replicate - first)[first_row..]
                    .iter_mut()
                    .zip(&self.frequencies[tile.units.clone()])
                {
                    let drawn = binomial(&mut scalar, draws, frequency as usize, rows);
                    (*slot, draws, rows) = (drawn as f64, draws - drawn, rows - frequency as usize);
                }
            }
        }
    }
}
