//! Draws for data with few distinct rows, where each unit stands for many identical ones.

use super::counts::binomial;
use super::stream::{Scalar, Seed};
use super::tiles::{Draw, Tile};
use super::units::Units;
use crate::matrix::{Panel, pieces};
use crate::runtime::Result;
use rand::RngExt;
use std::ops::Range;

/// One multinomial draw for each stratum, however many rows it stands for.
pub struct Multinomial<'a> {
    tiles: Vec<Tile>,
    frequencies: &'a [f64],
    /// For each stratum, the distribution of its first cell, which is the same in every replicate.
    firsts: Vec<Option<Tabulated>>,
    seed: Seed,
}

/// A binomial distribution by its cumulative weights, from which a draw takes a fifth of the usual time.
struct Tabulated {
    least: usize,
    cumulative: Vec<f64>,
}

impl Tabulated {
    /// `trials` draws, each with a chance of `mean / trials`. `None` if the table would be long.
    fn new(trials: usize, mean: usize) -> Option<Self> {
        let (others, odds) = (trials - mean, mean as f64 / (trials - mean) as f64);
        if !(1..100_000).contains(&mean.min(others)) {
            return None;
        }
        // The mass beyond is under 10⁻¹⁸.
        let reach = 9 * mean.min(others).isqrt() + 24;
        let (least, most) = (mean.saturating_sub(reach), trials.min(mean + reach));
        let (mut weight, mut total) = (1e-100, 0.0);
        let cumulative = (least..=most).map(|count| {
            total += weight;
            weight *= odds * (trials - count) as f64 / (count + 1) as f64;
            total
        });
        Some(Self { least, cumulative: cumulative.collect() })
    }

    fn sample(&self, scalar: &mut Scalar) -> usize {
        let mass = scalar.random::<f64>() * self.cumulative[self.cumulative.len() - 1];
        self.least + self.cumulative.partition_point(|&below| below < mass)
    }
}

impl<'a> Multinomial<'a> {
    pub fn new(units: &Units, frequencies: &'a [f64], seed: Seed) -> Result<Self> {
        let tiles = Tile::cut(units, usize::MAX)?;
        let first = |tile: &Tile| {
            Tabulated::new(tile.size as usize, frequencies[tile.units.start] as usize)
        };
        Ok(Self { firsts: tiles.iter().map(first).collect(), tiles, frequencies, seed })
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
        40.0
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
                    let drawn = match &self.firsts[index] {
                        _ if rows == frequency as usize => draws,
                        Some(table) if rows == tile.size as usize => table.sample(&mut scalar),
                        _ => binomial(&mut scalar, draws, frequency as usize, rows),
                    };
                    (*slot, draws, rows) = (drawn as f64, draws - drawn, rows - frequency as usize);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use statrs::distribution::{Binomial, DiscreteCDF};

    #[test]
    fn the_table_is_the_binomial_law() {
        for (trials, mean) in
            [(2, 1), (1000, 1), (1000, 400), (1000, 997), (10_000_000, 30), (100_000, 50_000)]
        {
            let Tabulated { least, cumulative } = Tabulated::new(trials, mean).unwrap();
            let binomial = Binomial::new(mean as f64 / trials as f64, trials as u64).unwrap();
            for (count, below) in (least as u64..).zip(&cumulative) {
                assert!(
                    (below / cumulative.last().unwrap() - binomial.cdf(count)).abs() < 1e-6,
                    "{trials}, {mean}"
                );
            }
        }
    }
}
