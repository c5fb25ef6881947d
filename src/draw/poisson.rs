//! Exact Poisson counts, 64 rows at a time.
//!
//! A count is 16 random bits looked up in an alias table (Walker, 1977): four bits pick one of 16
//! cells, and the other twelve pick one of the cell's two counts. The probabilities of 0 to 6 are
//! rounded down to multiples of 2⁻¹⁶; the few codes left over draw from all the mass left over,
//! which is those roundings and the tail.

use super::stream::{Scalar, Stream};
use fearless_simd::{prelude::*, u8x16, u8x64, u16x32};
use rand::RngExt;

const CODES: usize = 1 << 16;
const CELL_CODES: usize = CODES / 16;
/// The count that marks a leftover code.
const LEFTOVER: usize = 7;
/// The mass beyond this count is under 10⁻²⁰.
const LARGEST: usize = 21;

#[derive(Default)]
pub struct Poisson {
    /// The high and the low byte of each cell's threshold. The high one ends in the cell's number,
    /// as does the random byte that it is compared with.
    high: [u8; 16],
    low: [u8; 16],
    below: [u8; 16],
    above: [u8; 16],
    cumulative_leftover: [f64; LARGEST + 1],
}

impl Poisson {
    /// For a mean of at most 1.
    pub fn new(mean: f64) -> Self {
        let (mut poisson, mut codes) = (Self::default(), [0; LEFTOVER + 1]);
        let (mut probability, mut leftover) = (libm::exp(-mean), 0.0);
        for count in 0..=LARGEST {
            leftover += probability;
            if let Some(codes) = codes[..LEFTOVER].get_mut(count) {
                *codes = (probability * CODES as f64) as usize;
                leftover -= *codes as f64 / CODES as f64;
            }
            poisson.cumulative_leftover[count] = leftover;
            probability *= mean / (count + 1) as f64;
        }
        codes[LEFTOVER] = CODES - codes.iter().sum::<usize>();
        // Each odd remainder shares a cell with the commonest count; whole cells come last.
        for cell in 0..16 {
            let commonest = (0..=LEFTOVER).max_by_key(|&count| codes[count]).unwrap_or(0);
            let odd = (0..=LEFTOVER).find(|&count| (1..CELL_CODES).contains(&codes[count]));
            let threshold = odd.map_or(0, |count| std::mem::take(&mut codes[count]));
            codes[commonest] -= CELL_CODES - threshold;
            (poisson.below[cell], poisson.above[cell]) = (odd.unwrap_or(0) as u8, commonest as u8);
            (poisson.high[cell], poisson.low[cell]) =
                ((threshold >> 8 << 4 | cell) as u8, threshold as u8);
        }
        poisson
    }

    /// Draws `len` counts, and writes zeros after them to the end of their 64. They are not
    /// final before [`Poisson::complete`].
    #[inline(always)]
    pub fn fill<S: Simd>(&self, simd: S, stream: &mut Stream<S>, len: usize, out: &mut [u8]) {
        let (high, low) = (table(simd, &self.high), table(simd, &self.low));
        let (below, above) = (table(simd, &self.below), table(simd, &self.above));
        let chunks = out[..len.next_multiple_of(64)].as_chunks_mut::<64>().0;
        let (mut lanes, mut twin, mut counts) = (stream.lanes, stream.twin, u8x64::splat(simd, 0));
        for chunk in chunks.iter_mut() {
            let (first, second): (u8x64<S>, u8x64<S>) =
                (lanes.bits().bitcast(), twin.bits().bitcast());
            let cells = first & 15;
            let threshold = high.swizzle_dyn_within_blocks(cells);
            // Only whole cells come last, so the carry never overflows.
            let threshold = second
                .simd_lt(low.swizzle_dyn_within_blocks(cells))
                .select(threshold + 1, threshold);
            counts = first.simd_lt(threshold).select(
                below.swizzle_dyn_within_blocks(cells),
                above.swizzle_dyn_within_blocks(cells),
            );
            counts.store_array(chunk);
        }
        (stream.lanes, stream.twin) = (lanes, twin);
        if let Some(last) = chunks.last_mut() {
            let is_row = u8x64::from_fn(simd, |lane| lane as u8).simd_le(((len - 1) % 64) as u8);
            is_row.select(counts, u8x64::splat(simd, 0)).store_array(last);
        }
    }

    /// Replaces the leftover codes among at most 2¹⁶ counts, and returns the total. In a loop of
    /// its own, the rare branch costs far less than at the end of the long chain in `fill`.
    #[inline(always)]
    pub fn complete<S: Simd>(
        &self,
        simd: S,
        scalar: &mut Scalar,
        len: usize,
        out: &mut [u8],
    ) -> usize {
        let (mut totals, mut added) = (u16x32::splat(simd, 0), 0);
        for chunk in out[..len.next_multiple_of(64)].as_chunks_mut::<64>().0 {
            let counts = u8x64::load_array_ref(simd, chunk);
            totals += counts.pairwise_widening_add();
            let is_leftover = counts.simd_eq(LEFTOVER as u8);
            if is_leftover.any_true() {
                let mut lanes = is_leftover.to_bitmask();
                while lanes != 0 {
                    let mass = scalar.random::<f64>() * self.cumulative_leftover[LARGEST];
                    let count =
                        self.cumulative_leftover.iter().filter(|&&below| below < mass).count();
                    chunk[lanes.trailing_zeros() as usize % 64] = count as u8;
                    added += count as isize - LEFTOVER as isize;
                    lanes &= lanes - 1;
                }
            }
        }
        (totals.pairwise_widening_add().reduce_sum() as usize).wrapping_add_signed(added)
    }
}

#[inline(always)]
fn table<S: Simd>(simd: S, entries: &[u8; 16]) -> u8x64<S> {
    u8x64::block_splat(u8x16::load_array_ref(simd, entries))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draw::Seed;
    use crate::runtime::simd::vectorized;

    #[test]
    fn the_table_gives_each_count_its_rounded_probability() {
        for mean in (500..=1000).map(|thousandths| f64::from(thousandths) / 1e3) {
            let (poisson, mut codes) = (Poisson::new(mean), [0; LEFTOVER + 1]);
            for (first, second) in
                (0..=255u8).flat_map(|first| (0..=255u8).map(move |second| (first, second)))
            {
                let cell = usize::from(first & 15);
                let is_below = first < poisson.high[cell] + u8::from(second < poisson.low[cell]);
                codes[usize::from(if is_below {
                    poisson.below[cell]
                } else {
                    poisson.above[cell]
                })] += 1;
            }
            let mut probability = (-mean).exp();
            for (count, &codes) in codes[..LEFTOVER].iter().enumerate() {
                assert_eq!(codes, (probability * 65536.0) as usize);
                probability *= mean / (count + 1) as f64;
            }
        }
    }

    #[test]
    fn counts_are_poisson_into_the_tail() {
        let (mean, len, rounds) = (0.97, 10_000, 5_000);
        let (poisson, mut out, mut seen) = (Poisson::new(mean), vec![0; len + 64], [0.0; 256]);
        for round in 0..rounds {
            let total = vectorized!(simd => {
            let mut stream = Stream::new(simd, Seed(round));
            poisson.fill(simd, &mut stream, len, &mut out);
            poisson.complete(simd, &mut stream.scalar, len, &mut out)
            });
            assert_eq!(total, out.iter().map(|&count| usize::from(count)).sum::<usize>());
            out[..len].iter().for_each(|&count| seen[usize::from(count)] += 1.0);
        }
        let mut expected = (len as u64 * rounds) as f64 * (-mean).exp();
        for (count, seen) in seen.into_iter().enumerate().take(10) {
            assert!(
                (seen - expected).abs() < 4.5 * expected.sqrt(),
                "{count}: {seen} for {expected}"
            );
            expected *= mean / (count + 1) as f64;
        }
    }
}
