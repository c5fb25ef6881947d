//! Block bootstraps, for series in which neighbouring rows depend on each other.

use super::stream::{Seed, Stream};
use super::tiles::{Draw, Tile, block_for};
use super::units::Units;
use crate::matrix::Panel;
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, require};
use fearless_simd::{prelude::*, u8x64};
use rand_distr::{Distribution, Exp1};
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Geometric lengths, wrapping round the end (Politis and Romano, 1994).
    Stationary,
    /// A fixed length, wrapping round the end.
    Circular,
    /// A fixed length, within the series (Künsch, 1989).
    Moving,
}

pub struct Blocks {
    tiles: Vec<Tile>,
    kind: Kind,
    length: f64,
    seed: Seed,
}

impl Blocks {
    pub fn new(units: &Units, kind: Kind, length: f64, seed: Seed) -> Result<Self> {
        require!(units.is_plain(), "blocks cannot have strata or clusters");
        require!(
            (1.0..units.count() as f64).contains(&length),
            "a block must be shorter than the series"
        );
        Ok(Self { tiles: Tile::cut(units, usize::MAX)?, kind, length, seed })
    }

    /// Visits the start and the end of each block of a replicate. An end past the last row wraps.
    #[inline(always)]
    fn for_each_block<S: Simd>(
        &self,
        simd: S,
        replicate: usize,
        mut visit: impl FnMut(usize, usize),
    ) {
        let (rows, fixed) = (self.tiles[0].units.len(), self.length as usize);
        let starts = if self.kind == Kind::Moving { rows - fixed + 1 } else { rows };
        // The whole part of an exponential is geometric.
        let scale = -1.0 / libm::log1p(-1.0 / self.length);
        let (mut stream, mut drawn) =
            (Stream::new(simd, self.seed.child(replicate as u64)), [[0; 16]; 2]);
        let mut left = rows;
        loop {
            stream.uniform(starts as u32, &mut drawn);
            let mut scalar = stream.scalar.clone();
            for &start in drawn.as_flattened() {
                let length = match self.kind {
                    Kind::Stationary => {
                        1 + (scale * Distribution::<f64>::sample(&Exp1, &mut scalar)) as u32
                            as usize
                    }
                    _ => fixed,
                };
                if length >= left {
                    return visit(start as usize, start as usize + left);
                }
                visit(start as usize, start as usize + length);
                left -= length;
            }
            stream.scalar = scalar;
        }
    }

    /// The rows of a replicate, in the order drawn.
    pub fn write_rows(&self, replicate: usize, mut out: &mut [u32]) {
        let rows = out.len();
        vectorized!(simd => self.for_each_block(simd, replicate, #[inline(always)] |start, end| {
            let block = out.split_off_mut(..end - start).expect("the blocks fill the series");
            block.iter_mut().zip(start..).for_each(|(slot, row)| *slot = if row < rows { row } else { row - rows } as u32);
        }));
    }
}

/// Replaces each byte by the sum of all up to it, modulo 256.
#[inline(always)]
fn accumulate<S: Simd>(simd: S, chunks: &mut [[u8; 64]]) {
    let mut carried = 0u8;
    for chunk in chunks {
        let mut sums = u8x64::load_array_ref(simd, chunk);
        sums += sums.shift_elements_right::<1>(0);
        sums += sums.shift_elements_right::<2>(0);
        sums += sums.shift_elements_right::<4>(0);
        sums += sums.shift_elements_right::<8>(0);
        sums += sums.shift_elements_right::<16>(0);
        sums += sums.shift_elements_right::<32>(0);
        (sums + carried).store_array(chunk);
        carried = carried.wrapping_add(sums[63]);
    }
}

impl Draw for Blocks {
    type Weight = u8;

    fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    fn block(&self) -> usize {
        block_for::<u8>(self.tiles[0].units.len())
    }

    fn cost(&self) -> f64 {
        0.1 + 4.0 / self.length
    }

    /// Marks where each block starts and ends; the counts are the running sum of the marks.
    fn draw_tile(
        &self,
        _: usize,
        replicates: Range<usize>,
        _: &mut [f64],
        (out, _): (&mut Panel<u8>, usize),
    ) {
        let rows = self.tiles[0].units.len();
        vectorized!(simd => for (column, replicate) in replicates.enumerate() {
            let marks = &mut out.whole_mut(column)[..rows.next_multiple_of(64)];
            marks.fill(0);
            let mut wrapped = 0u8;
            self.for_each_block(simd, replicate, #[inline(always)] |start, end| {
                marks[start] = marks[start].wrapping_add(1);
                wrapped = wrapped.wrapping_add(u8::from(end >= rows));
                let end = if end >= rows { end - rows } else { end };
                marks[end] = marks[end].wrapping_sub(1);
            });
            marks[0] = marks[0].wrapping_add(wrapped);
            accumulate(simd, marks.as_chunks_mut().0);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_those_of_the_listed_rows() {
        for (kind, rows) in [Kind::Stationary, Kind::Circular, Kind::Moving]
            .into_iter()
            .flat_map(|kind| [9, 64, 1001].map(|rows| (kind, rows)))
        {
            let blocks = Blocks::new(&Units::plain(rows).unwrap(), kind, 7.0, Seed(1)).unwrap();
            let (mut counts, mut listed) = (Panel::new(rows + 64, 16).unwrap(), vec![0; rows]);
            blocks.draw_all(0..16, &mut counts);
            for replicate in 0..16 {
                let mut expected = vec![0; rows];
                blocks.write_rows(replicate, &mut listed);
                listed.iter().for_each(|&row| expected[row as usize] += 1);
                assert_eq!(counts.whole(replicate)[..rows], expected);
            }
        }
    }
}
