//! Permutations as weights: the labels are dealt once, and each sample then weighs its own units by
//! 1 and the rest by 0.

use super::per_lane::{REPLICATE_LANES, deal_labels, draw_run};
use super::relabel::Relabelling;
use super::stream::{Stream, rebalance, shuffle};
use super::tiles::{Draw, Tile, block_for};
use super::units::Units;
use crate::matrix::{Panel, pieces};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, memory, require};
use fearless_simd::{Simd, prelude::*, u8x64};
use std::ops::Range;

/// Past this many units, eight replicates take too much memory. Their samples read one long tile,
/// which is never interleaved.
const LARGE: usize = 1 << 20;

fn longest_read(units: usize) -> usize {
    if units > LARGE { usize::MAX } else { 4096 }
}

/// The least byte that picks each label after the first, for as many as get any.
///
/// The 256 bytes are shared out by D'Hondt's rule, so no label gets far more than its share. Finding
/// the surplus units of a rare label would take many passes.
fn first_bytes(ends: &[usize]) -> Vec<u8> {
    let sizes = Vec::from_iter(
        ends.iter().zip([&0].into_iter().chain(ends)).map(|(end, start)| end - start),
    );
    let mut bytes = Vec::from_iter(sizes.iter().map(|size| 256 * size / ends[ends.len() - 1]));
    for _ in bytes.iter().sum()..256 {
        let claim =
            |&a: &usize, &b: &usize| (sizes[a] * (bytes[b] + 1)).cmp(&(sizes[b] * (bytes[a] + 1)));
        let next = (0..sizes.len()).max_by(claim).unwrap_or(0);
        bytes[next] += 1;
    }
    let firsts = bytes.iter().scan(0, |first, count| {
        *first += count;
        u8::try_from(*first).ok()
    });
    firsts.collect()
}

/// A draw of each unit's label.
pub struct Dealer<'a> {
    relabelling: &'a Relabelling,
    /// Per stratum, where each label's run ends among the sorted labels.
    ends: Vec<usize>,
    labels: usize,
    tiles: Vec<Tile>,
    /// The tiles in which the samples read the labels.
    whole: Vec<Tile>,
    is_studentized: bool,
}

impl<'a> Dealer<'a> {
    pub fn new(relabelling: &'a Relabelling, units: &Units) -> Result<Self> {
        let Relabelling { sorted, strata, .. } = relabelling;
        let labels = sorted.iter().max().map_or(0, |&label| label as usize + 1);
        require!(
            labels <= 256,
            "a built-in statistic compares at most 256 samples, not {labels}; pass a function"
        );
        let mut ends = memory::with_capacity(strata.len() * labels)?;
        for stratum in strata {
            ends.extend((0..labels).map(|label| {
                sorted[stratum.clone()].partition_point(|&other| other as usize <= label)
            }));
        }
        let plain = Units::plain(sorted.len())?;
        let tiles = match relabelling.exact_count() {
            Some(_) => Tile::cut(&plain, usize::MAX)?,
            None => Tile::cut_and_join(units, usize::MAX, 256)?,
        };
        let whole = Tile::cut(&plain, longest_read(sorted.len()))?;
        Ok(Self { relabelling, ends, labels, tiles, whole, is_studentized: false })
    }

    /// The same draw, which the samples read stratum by stratum, as their covariances need.
    /// Neighbouring strata are collapsed until each has two units of every sample.
    pub fn studentized(self) -> Result<Self> {
        let Relabelling { sorted, strata, .. } = self.relabelling;
        let mut bounds = memory::with_capacity(strata.len() + 2)?;
        bounds.push(0);
        let mut sizes = vec![0; self.labels];
        for stratum in strata {
            sorted[stratum.clone()].iter().for_each(|&label| sizes[label as usize] += 1);
            if sizes.iter().all(|&size| size >= 2) {
                bounds.push(stratum.end);
                sizes.fill(0);
            }
        }
        // The last stratum takes in what is left over.
        bounds.truncate((bounds.len() - 1).max(1));
        bounds.push(sorted.len());
        let collapsed = Units::new(sorted.len(), None, bounds)?;
        let mut whole = Tile::cut_and_join(&collapsed, longest_read(sorted.len()), 256)?;
        whole.iter_mut().for_each(|tile| tile.knifed = false);
        Ok(Self { whole, is_studentized: true, ..self })
    }

    /// How many replicates' labels to hold at a time: a few megabytes, if that leaves eight.
    pub fn replicates_at_once(&self) -> usize {
        match self.relabelling.sorted.len() {
            units @ ..=LARGE => 1 << ((1 << 22) / units).clamp(8, REPLICATE_LANES).ilog2(),
            _ => self.block(),
        }
    }

    /// One sample's weights, from `dealt`, which has the labels of the replicates from `first` on.
    pub fn membership<'b>(
        &'b self,
        (dealt, first): (&'b Panel<u8>, usize),
        label: usize,
    ) -> Membership<'b> {
        let sorted = self.is_studentized.then_some(&self.relabelling.sorted[..]);
        Membership { tiles: &self.whole, sorted, dealt, first, label }
    }

    /// Every unit picks a label for itself, roughly in proportion, and [`rebalance`] does the rest.
    #[inline(always)]
    fn deal<S: Simd>(
        simd: S,
        stream: &mut Stream<S>,
        (ends, firsts): (&[usize], &[u8]),
        excess: &mut [i64; 256],
        out: &mut [u8],
    ) {
        let (len, mut lanes) = (ends[ends.len() - 1], stream.lanes);
        let chunks = out[..len.next_multiple_of(64)].as_chunks_mut::<64>().0;
        // For now, the number of units past each label.
        let passed = &mut excess[..ends.len()];
        passed.fill(0);
        for (index, chunk) in chunks.iter_mut().enumerate() {
            let (bytes, mut labels): (u8x64<S>, _) =
                (lanes.bits().bitcast(), u8x64::splat(simd, 0));
            let are_units = u64::MAX >> (64 * (index + 1)).saturating_sub(len);
            for (&first, passed) in firsts.iter().zip(&mut *passed) {
                let is_past = bytes.simd_ge(first);
                labels = is_past.select(labels + 1, labels);
                *passed += i64::from((is_past.to_bitmask() & are_units).count_ones());
            }
            labels.store_array(chunk);
        }
        stream.lanes = lanes;
        let mut before = 0;
        for (slot, &end) in passed.iter_mut().zip(ends) {
            let so_far = (len - end) as i64 - *slot;
            (*slot, before) = (so_far - before, so_far);
        }
        let mut scalar = stream.scalar.clone();
        rebalance(&mut scalar, &mut out[..len], (excess, ends.len()), |label| label as u8);
        stream.scalar = scalar;
    }
}

impl Draw for Dealer<'_> {
    type Weight = u8;

    fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    fn block(&self) -> usize {
        block_for::<u8>(self.relabelling.sorted.len())
    }

    fn draw_tile(
        &self,
        index: usize,
        replicates: Range<usize>,
        _: &mut [f64],
        (out, first_row): (&mut Panel<u8>, usize),
    ) {
        let (Relabelling { sorted, strata, seed, .. }, tile) =
            (self.relabelling, &self.tiles[index]);
        let narrow = |labels: &[u32], out: &mut [u8]| {
            out.iter_mut().zip(labels).for_each(|(slot, &label)| *slot = label as u8);
        };
        if self.relabelling.exact_count().is_some() {
            let mut listed = sorted.clone();
            for (column, replicate) in replicates.enumerate() {
                self.relabelling.write_listed(replicate as u64, &mut listed);
                narrow(&listed, out.whole_mut(column));
            }
            return;
        }
        let first_stratum = strata.partition_point(|stratum| stratum.start < tile.units.start);
        let ends_of =
            |stratum: usize| &self.ends[(first_stratum + stratum) * self.labels..][..self.labels];
        if !tile.run.is_empty() {
            return vectorized!(simd => {
                let mut left = vec![u8x64::splat(simd, 0); self.labels - 1];
                draw_run(
                    simd,
                    (*seed, index, tile),
                    replicates,
                    (out, first_row),
                    #[inline(always)]
                    |lanes, stratum, out| deal_labels(simd, lanes, (ends_of(stratum), &mut left), out),
                )
            });
        }
        let (ends, len, first) = (ends_of(0), tile.units.len(), replicates.start);
        let firsts = first_bytes(ends);
        let mut excess = [0; 256];
        vectorized!(simd => for block in pieces(replicates, self.block()) {
            let mut stream = Stream::new(simd, seed.child(block.start as u64).child(index as u64));
            for replicate in block {
                let out = &mut out.whole_mut(replicate - first)[first_row..];
                if len >= 32 * self.labels {
                    Self::deal(simd, &mut stream, (ends, &firsts), &mut excess, out);
                } else {
                    narrow(&sorted[tile.units.clone()], out);
                    shuffle(&mut stream.scalar, &mut out[..len]);
                }
            }
        });
    }
}

pub struct Membership<'a> {
    tiles: &'a [Tile],
    /// The units' labels, if the sample's size in each stratum is needed.
    sorted: Option<&'a [u32]>,
    dealt: &'a Panel<u8>,
    first: usize,
    label: usize,
}

impl Draw for Membership<'_> {
    type Weight = u8;

    fn tiles(&self) -> &[Tile] {
        self.tiles
    }

    fn total(&self, strata: Range<usize>) -> Option<f64> {
        let label = self.label as u32;
        let labels = &self.sorted?[strata];
        Some(vectorized!(labels.iter().map(|&other| u32::from(other == label)).sum::<u32>()).into())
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
        let (units, label) = (&self.tiles[index].units, self.label as u8);
        vectorized!(simd => for (column, replicate) in replicates.enumerate() {
            let labels = &self.dealt.whole(replicate - self.first)[units.start..][..units.len().next_multiple_of(64)];
            let chunks = out.whole_mut(column)[first_row..].as_chunks_mut::<64>().0;
            for (labels, chunk) in labels.as_chunks::<64>().0.iter().zip(chunks) {
                let is_own = u8x64::load_array_ref(simd, labels).simd_eq(label);
                is_own.select(u8x64::splat(simd, 1), u8x64::splat(simd, 0)).store_array(chunk);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draw::Seed;

    #[test]
    fn a_rare_label_picks_no_units_wherever_it_stands() {
        assert_eq!(first_bytes(&[1_000_000, 1_000_005]).len(), 0);
        assert_eq!(first_bytes(&[2000, 1_002_000]), [0]);
        assert_eq!(first_bytes(&[500, 501, 1001]), [128, 128]);
    }

    /// Strata for each way of dealing, with every unit's chance of every label.
    #[test]
    fn the_labels_keep_their_sizes_and_favour_no_unit() {
        for kinds in [2, 3, 10] {
            let labels: Vec<u32> =
                (0..1600).map(|unit| [0, 1, 1, unit / 7][unit as usize % 7 % 4] % kinds).collect();
            let units = Units::new(1600, None, vec![0, 1, 3, 13, 268, 524, 1590, 1600]).unwrap();
            let relabelling = Relabelling::new(&units, &labels, 16, Seed(1)).unwrap();
            let (dealer, rounds) = (Dealer::new(&relabelling, &units).unwrap(), 2560);
            let (mut out, mut seen) = (Panel::new(1600 + 64, 64).unwrap(), vec![[0.0; 10]; 1600]);
            for replicates in pieces(0..rounds, 64) {
                dealer.draw_all(replicates, &mut out);
                for column in 0..64 {
                    let mut dealt: Vec<u32> =
                        out.whole(column)[..1600].iter().map(|&label| label.into()).collect();
                    dealt
                        .iter()
                        .zip(&mut seen)
                        .for_each(|(&label, seen)| seen[label as usize] += 1.0);
                    units.strata().for_each(|stratum| dealt[stratum].sort_unstable());
                    assert_eq!(dealt, relabelling.sorted);
                }
            }
            for (stratum, label) in units
                .strata()
                .flat_map(|stratum| (0..kinds).map(move |label| (stratum.clone(), label)))
            {
                let size = labels[stratum.clone()].iter().filter(|&&other| other == label).count();
                let expected = (rounds * size) as f64 / stratum.len() as f64;
                assert!(
                    seen[stratum].iter().all(
                        |seen| (seen[label as usize] - expected).abs() <= 5.5 * expected.sqrt()
                    )
                );
            }
        }
    }
}
