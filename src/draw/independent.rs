//! Poisson(1) weights. No unit's weight depends on another's, so data can be resampled in one pass
//! and in any number of pieces.

use super::poisson::Poisson;
use super::stream::{Seed, Stream};
use super::tiles::{Draw, Tile};
use super::units::Units;
use crate::matrix::{Panel, pieces};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, require};
use std::ops::Range;

pub struct Independent<'a> {
    tiles: Vec<Tile>,
    poisson: Poisson,
    /// With these, a unit's weight is a hash of the seed, the replicate and its id.
    ids: Option<&'a [u64]>,
    /// The largest 32 bits that give each count. The mass beyond the last is under 2⁻³².
    last_codes: [u32; 12],
    seed: Seed,
}

impl<'a> Independent<'a> {
    pub fn new(units: &Units, ids: Option<&'a [u64]>, seed: Seed) -> Result<Self> {
        require!(ids.is_none_or(|ids| ids.len() == units.count()), "every cluster needs an id");
        let (mut probability, mut below) = (libm::exp(-1.0), 0.0);
        let last_codes = std::array::from_fn(|count| {
            below += probability;
            probability /= (count + 1) as f64;
            (below * 2f64.powi(32) - 0.5) as u32
        });
        Ok(Self {
            tiles: Tile::cut(units, 16_384)?,
            poisson: Poisson::new(1.0),
            ids,
            last_codes,
            seed,
        })
    }
}

impl Draw for Independent<'_> {
    type Weight = u8;

    fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    fn block(&self) -> usize {
        16
    }

    fn draw_tile(
        &self,
        index: usize,
        replicates: Range<usize>,
        _: &mut [f64],
        (out, first_row): (&mut Panel<u8>, usize),
    ) {
        let (units, first) = (self.tiles[index].units.clone(), replicates.start);
        vectorized!(simd => for block in pieces(replicates, self.block()) {
            let mut stream = Stream::new(simd, self.seed.child(block.start as u64).child(index as u64));
            for replicate in block {
                let out = &mut out.whole_mut(replicate - first)[first_row..];
                let Some(ids) = self.ids else {
                    self.poisson.fill(simd, &mut stream, units.len(), out);
                    self.poisson.complete(simd, &mut stream.scalar, units.len(), out);
                    continue;
                };
                let (seed, last_codes) = (self.seed.child(replicate as u64), self.last_codes);
                for (slot, &id) in out.iter_mut().zip(&ids[units.clone()]) {
                    let code = (seed.child(id).0 >> 32) as u32;
                    *slot = last_codes.iter().map(|&last| u8::from(code > last)).sum();
                }
            }
        });
    }
}
