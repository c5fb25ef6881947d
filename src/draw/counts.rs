//! The bootstrap as a count for each unit, so that a statistic can read its data in order.
//!
//! A stratum's draws are first split between its tiles by binomial draws. Within a tile, each unit
//! gets a Poisson count with a mean a little under 1; the tile starts again if the total is too
//! large, and is topped up with uniform draws if it is too small. Given their total, Poisson counts
//! are multinomial, so this is exactly the bootstrap.

use super::per_lane::{count_draws, draw_run, draw_run_interleaved};
use super::poisson::Poisson;
use super::stream::{Scalar, Seed, Stream, below};
use super::tiles::{Draw, Tile, block_for};
use super::units::Units;
use crate::matrix::{Interleaved, Panel, pieces};
use crate::runtime::Result;
use crate::runtime::simd::vectorized;
use fearless_simd::Simd;
use rand_distr::{Binomial, Distribution};
use std::collections::BTreeMap;
use std::ops::Range;

/// The most units in a tile.
const TILE: usize = 16_384;
/// Below this many units, a stratum is quicker to draw with a replicate in each lane. A large design
/// wants few replicates at a time, and so has the lower limit.
const POISSON_FROM: [usize; 2] = [88, 24];

/// The number of units drawn from, and whether the number of draws varies.
fn kind(tile: &Tile) -> (usize, bool) {
    (tile.units.len() - usize::from(tile.knifed), tile.units != tile.stratum)
}

pub struct Counts {
    tiles: Vec<Tile>,
    poissons: BTreeMap<(usize, bool), Poisson>,
    block: usize,
    seed: Seed,
}

pub(super) fn binomial(scalar: &mut Scalar, trials: usize, part: usize, whole: usize) -> usize {
    let distribution = Binomial::new(trials as u64, part as f64 / whole as f64);
    distribution.expect("a part is at most the whole").sample(scalar) as usize
}

impl Counts {
    pub fn new(units: &Units, seed: Seed) -> Result<Self> {
        let tiles =
            Tile::cut_and_join(units, TILE, POISSON_FROM[usize::from(units.count() > TILE)])?;
        let mut poissons = BTreeMap::new();
        for (len, varies) in tiles.iter().filter(|tile| tile.run.is_empty()).map(kind) {
            // The margin, in standard deviations, weighs fresh starts against uniform draws. A
            // short last tile of a long stratum may get far fewer draws than it has units.
            let margin = match (len, varies) {
                (..1024, true) => continue,
                (_, true) => 2.8,
                (..512, _) => 0.9,
                (..4096, _) => 1.5,
                _ => 2.0,
            };
            poissons
                .entry((len, varies))
                .or_insert_with(|| Poisson::new(1.0 - margin / (len as f64).sqrt()));
        }
        Ok(Self { tiles, poissons, block: block_for::<u8>(units.count()), seed })
    }
}

impl Draw for Counts {
    type Weight = u8;

    fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    fn block(&self) -> usize {
        self.block
    }

    fn is_interleaved(&self) -> bool {
        self.block >= 8 && self.tiles.iter().all(|tile| !tile.run.is_empty())
    }

    fn draw_interleaved(
        &self,
        index: usize,
        replicates: Range<usize>,
        out: &mut Panel<Interleaved>,
    ) {
        let tile = &self.tiles[index];
        vectorized!(simd => draw_run_interleaved(
            simd,
            (self.seed, index, tile),
            replicates,
            out,
            #[inline(always)]
            |lanes, _, out| count_draws(simd, lanes, tile.knifed, out),
        ));
    }

    fn draw_tile(
        &self,
        index: usize,
        replicates: Range<usize>,
        left: &mut [f64],
        (out, first_row): (&mut Panel<u8>, usize),
    ) {
        let (tile, first) = (&self.tiles[index], replicates.start);
        if !tile.run.is_empty() {
            return vectorized!(simd => draw_run(
                simd,
                (self.seed, index, tile),
                replicates,
                (out, first_row),
                #[inline(always)]
                |lanes, _, out| count_draws(simd, lanes, tile.knifed, out),
            ));
        }
        let poisson = self.poissons.get(&kind(tile));
        tile.open(left);
        vectorized!(simd => for block in pieces(replicates, self.block) {
            let seed = self.seed.child(block.start as u64).child(index as u64);
            let mut sampler = Sampler::new(simd, seed, tile, poisson, self.block);
            // Each step for as many replicates as fit in the cache, so that one's wait hides behind
            // the next's work. A block is always drawn whole, to keep them independent of their number.
            let whole = block.start - first..block.start - first + self.block;
            for columns in pieces(whole, TILE / tile.units.len()) {
                for column in columns.clone() {
                    sampler.start(&mut out.whole_mut(column)[first_row..]);
                }
                let mut missing = [0; 16];
                for (column, missing) in columns.clone().zip(&mut missing) {
                    *missing = sampler.accept(&mut left[column], &mut out.whole_mut(column)[first_row..]);
                }
                for (column, missing) in columns.zip(missing) {
                    sampler.finish(missing, &mut out.whole_mut(column)[first_row..]);
                }
            }
        });
    }
}

/// One tile's draws for one block of replicates.
struct Sampler<'a, S: Simd> {
    simd: S,
    stream: Stream<S>,
    tile: &'a Tile,
    poisson: Option<&'a Poisson>,
    /// Uniform draws made in advance, `batch` sixteens at a time; the last `unused` are still fresh.
    uniform: [[u32; 16]; 16],
    batch: usize,
    unused: usize,
}

impl<'a, S: Simd> Sampler<'a, S> {
    #[inline(always)]
    fn new(
        simd: S,
        seed: Seed,
        tile: &'a Tile,
        poisson: Option<&'a Poisson>,
        block: usize,
    ) -> Self {
        let batch = (tile.units.len() * block).div_ceil(16).min(16);
        Self {
            simd,
            stream: Stream::new(simd, seed),
            tile,
            poisson,
            uniform: [[0; 16]; 16],
            batch,
            unused: 0,
        }
    }

    #[inline(always)]
    fn start(&mut self, out: &mut [u8]) {
        let (len, _) = kind(self.tile);
        match self.poisson {
            Some(poisson) => poisson.fill(self.simd, &mut self.stream, len, out),
            None => out[..len.next_multiple_of(64)].as_chunks_mut().0.fill([0; 64]),
        }
    }

    /// Starts again until the total is not too large. Returns the number of draws still missing.
    #[inline(always)]
    fn accept(&mut self, left: &mut f64, out: &mut [u8]) -> usize {
        let Tile { units, stratum, .. } = self.tile;
        let mut draws = *left as usize;
        if units.end < stratum.end {
            draws =
                binomial(&mut self.stream.scalar, draws, units.len(), stratum.end - units.start);
            *left -= draws as f64;
        }
        let Some(poisson) = self.poisson else { return draws };
        loop {
            match draws.checked_sub(poisson.complete(
                self.simd,
                &mut self.stream.scalar,
                kind(self.tile).0,
                out,
            )) {
                Some(missing) => return missing,
                None => self.start(out),
            }
        }
    }

    #[inline(always)]
    fn finish(&mut self, missing: usize, out: &mut [u8]) {
        let (len, _) = kind(self.tile);
        self.top_up(missing, &mut out[..len]);
        if self.tile.knifed {
            // The last unit takes the place of the one that is left out.
            out[len] = 0;
            out.swap(len, below(&mut self.stream.scalar, len as u32 + 1) as usize);
        }
    }

    #[inline(always)]
    fn top_up(&mut self, mut draws: usize, counts: &mut [u8]) {
        loop {
            let fresh = &self.uniform.as_flattened()[16 * self.batch - self.unused..]
                [..draws.min(self.unused)];
            for &unit in fresh {
                // A count of 256 has a probability under 10⁻⁵⁰⁰.
                counts[unit as usize] = counts[unit as usize].wrapping_add(1);
            }
            draws -= fresh.len();
            self.unused -= fresh.len();
            if draws == 0 {
                return;
            }
            self.stream.uniform(counts.len() as u32, &mut self.uniform[..self.batch]);
            self.unused = 16 * self.batch;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_each_resample(units: &Units, resamples: usize, mut visit: impl FnMut(&[u8])) {
        let counts = Counts::new(units, Seed(11)).unwrap();
        let mut out = Panel::new(units.count() + 64, counts.block()).unwrap();
        for block in pieces(0..resamples, counts.block()) {
            counts.draw_all(block.clone(), &mut out);
            (0..block.len()).for_each(|column| visit(&out.whole(column)[..units.count()]));
        }
    }

    fn total(counts: &[u8]) -> usize {
        counts.iter().map(|&count| usize::from(count)).sum()
    }

    /// Both sides of every threshold above, and of the size at which blocks get shorter.
    const SIZES: [usize; 20] = [
        2,
        3,
        23,
        24,
        63,
        64,
        65,
        87,
        88,
        511,
        512,
        4095,
        4096,
        TILE - 1,
        TILE,
        TILE + 1,
        2 * TILE,
        2 * TILE + 1,
        1 << 18,
        (1 << 18) + 1,
    ];

    #[test]
    fn counts_total_n_and_each_is_binomial() {
        for n in SIZES {
            let resamples = (4_000_000 / n).clamp(60, 40_000);
            let (mut pooled, mut ends) = ([0.0; 256], [0.0; 2]);
            for_each_resample(&Units::plain(n).unwrap(), resamples, |counts| {
                assert_eq!(total(counts), n);
                counts.iter().for_each(|&count| pooled[usize::from(count)] += 1.0);
                ends = [ends[0] + f64::from(counts[0]), ends[1] + f64::from(counts[n - 1])];
            });
            let (size, rounds) = (n as f64, resamples as f64);
            let mut expected = size * rounds * (1.0 - 1.0 / size).powf(size);
            for (k, seen) in pooled.into_iter().enumerate().take(n.min(6) + 1) {
                assert!((seen - expected).abs() < 5.0 * expected.sqrt(), "n = {n}, count {k}");
                expected *= (size - k as f64) / (k + 1) as f64 / (size - 1.0);
            }
            assert!(ends.iter().all(|sum| (sum - rounds).abs() < 5.0 * rounds.sqrt()), "n = {n}");
        }
    }

    #[test]
    fn the_draws_in_the_first_half_have_the_binomial_variance() {
        // Fixing each tile's total would pass the test above, and fail this one.
        for n in [100, TILE + 1, 2 * TILE + 1] {
            let (resamples, half, mut squares) = (3000, n / 2, 0.0);
            for_each_resample(&Units::plain(n).unwrap(), resamples, |counts| {
                squares += (total(&counts[..half]) as f64 - half as f64).powi(2);
            });
            let ratio = squares / resamples as f64 / (half as f64 * (1.0 - half as f64 / n as f64));
            assert!(
                (ratio - 1.0).abs() < 4.5 * (2.0 / resamples as f64).sqrt(),
                "n = {n}: {ratio}"
            );
        }
    }

    #[test]
    fn every_stratum_keeps_its_size() {
        let units = Units::new(30_000, None, vec![0, 2, 5, 30, 95, 4191, 8288, 30_000]).unwrap();
        for_each_resample(&units, 100, |counts| {
            assert!(units.strata().all(|stratum| total(&counts[stratum.clone()]) == stratum.len()));
        });
    }
}
