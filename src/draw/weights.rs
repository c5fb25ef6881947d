//! Schemes whose weights are real numbers.

use super::stream::{Seed, Stream};
use super::tiles::{Draw, Tile, block_for};
use super::units::Units;
use crate::matrix::{Panel, pieces, sum};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, require};
use fearless_simd::Simd;
use rand_distr::{Beta, Distribution, Exp1, StandardNormal};
use std::ops::Range;

#[derive(Debug, Clone, Copy)]
pub enum WeightDistribution<'a> {
    /// Rubin's (1981) Bayesian bootstrap: flat Dirichlet weights that total each stratum's size.
    Dirichlet,
    /// Each unit gets one of these, all equally likely: residuals, or a wild bootstrap's signs.
    OneOf(&'a [f64]),
    /// Mammen's (1993) two points, whose first three moments are 0, 1 and 1.
    Mammen,
    Normal,
}

pub struct RealWeights<'a> {
    tiles: Vec<Tile>,
    distribution: WeightDistribution<'a>,
    block: usize,
    seed: Seed,
}

impl<'a> RealWeights<'a> {
    pub fn new(units: &Units, distribution: WeightDistribution<'a>, seed: Seed) -> Result<Self> {
        require!(
            !matches!(distribution, WeightDistribution::OneOf([])),
            "there are no values to draw from"
        );
        Ok(Self {
            tiles: Tile::cut(units, 2048)?,
            distribution,
            block: block_for::<f64>(units.count()),
            seed,
        })
    }

    #[inline(always)]
    fn draw<S: Simd>(&self, stream: &mut Stream<S>, tile: &Tile, left: &mut f64, out: &mut [f64]) {
        match self.distribution {
            WeightDistribution::Dirichlet => {
                // A tile's share of a Dirichlet is a beta, and within it the weights are Dirichlet.
                let later = Beta::new(out.len() as f64, (tile.stratum.end - tile.units.end) as f64);
                let mass = *left * later.map_or(1.0, |beta| beta.sample(&mut stream.scalar));
                *left -= mass;
                out.iter_mut().for_each(|slot| *slot = Exp1.sample(&mut stream.scalar));
                let scale = mass / sum(out, |weight| weight);
                out.iter_mut().for_each(|slot| *slot *= scale);
            }
            WeightDistribution::OneOf(values) => {
                stream.fill_with(values.len() as u32, out, |index| values[index as usize])
            }
            WeightDistribution::Mammen => {
                let root = 5f64.sqrt();
                let is_low = ((root + 1.0) / (2.0 * root) * f64::from(1u32 << 31)) as u32;
                stream.fill_with(1 << 31, out, |bits| {
                    (1.0 + if bits < is_low { -root } else { root }) / 2.0
                });
            }
            WeightDistribution::Normal => {
                out.iter_mut().for_each(|slot| *slot = StandardNormal.sample(&mut stream.scalar))
            }
        }
    }
}

impl Draw for RealWeights<'_> {
    type Weight = f64;

    fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    fn block(&self) -> usize {
        self.block
    }

    fn cost(&self) -> f64 {
        1.5
    }

    fn draw_tile(
        &self,
        index: usize,
        replicates: Range<usize>,
        left: &mut [f64],
        (out, first_row): (&mut Panel, usize),
    ) {
        let (tile, first) = (&self.tiles[index], replicates.start);
        tile.open(left);
        vectorized!(simd => for block in pieces(replicates, self.block) {
            let mut stream = Stream::new(simd, self.seed.child(block.start as u64).child(index as u64));
            for (column, left) in (block.start - first..block.end - first).zip(&mut left[block.start - first..]) {
                self.draw(&mut stream, tile, left, &mut out.whole_mut(column)[first_row..][..tile.units.len()]);
            }
        });
    }
}
