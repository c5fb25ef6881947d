//! Exact Poisson counts, 64 rows at a time.
//!
//! A count is 16 random bits compared with seven thresholds. The probabilities of 0 to 6 are
//! rounded down to multiples of 2⁻¹⁶; the few codes left over draw from all the mass left over,
//! which is those roundings and the tail.

use super::stream::{Scalar, Stream};
use fearless_simd::{i16x32, prelude::*, u8x64, u16x32};
use rand::RngExt;

const CODES: f64 = 65536.0;
/// The count that marks a leftover code.
const LEFTOVER: u8 = 7;
/// The mass beyond this count is under 10⁻²⁰.
const LARGEST: usize = 21;

pub struct Poisson {
    /// The last code, as a signed number, of each count from 0 to 6.
    last_codes: [i16; LEFTOVER as usize],
    cumulative_leftover: [f64; LARGEST + 1],
}

impl Poisson {
    /// For a mean of at most 1.
    pub fn new(mean: f64) -> Self {
        let mut law = Self { last_codes: Default::default(), cumulative_leftover: Default::default() };
        let (mut probability, mut codes, mut leftover) = (libm::exp(-mean), 0.0, 0.0);
        for count in 0..=LARGEST {
            let mut own_codes = 0.0;
            if let Some(last_code) = law.last_codes.get_mut(count) {
                own_codes = (probability * CODES).floor();
                codes += own_codes;
                *last_code = (codes - 1.0 + f64::from(i16::MIN)) as i16;
            }
            leftover += probability - own_codes / CODES;
            law.cumulative_leftover[count] = leftover;
            probability *= mean / (count + 1) as f64;
        }
        law
    }

    /// A binary search of the thresholds in every lane.
    #[inline(always)]
    fn search<S: Simd>(simd: S, codes: i16x32<S>, last: &[i16x32<S>; 7]) -> u16x32<S> {
        let four = codes.simd_gt(last[3]);
        let two = codes.simd_gt(four.select(last[5], last[1]));
        let one = codes.simd_gt(two.select(four.select(last[6], last[2]), four.select(last[4], last[0])));
        let count = four.select(i16x32::splat(simd, 4), i16x32::splat(simd, 0));
        let count = two.select(count + 2, count);
        one.select(count + 1, count).bitcast()
    }

    /// Draws `len` counts (at most 2¹⁶), writes zeros after them to the end of their 64, and
    /// returns their total.
    #[inline(always)]
    pub fn fill<S: Simd>(&self, simd: S, stream: &mut Stream<S>, len: usize, out: &mut [u8]) -> usize {
        let last = self.last_codes.map(#[inline(always)] |code| i16x32::splat(simd, code));
        let lanes = u8x64::from_fn(simd, |lane| lane as u8);
        let mut totals = u16x32::splat(simd, 0);
        let chunks = out[..len.next_multiple_of(64)].as_chunks_mut::<64>().0;
        for (index, chunk) in chunks.iter_mut().enumerate() {
            let low = Self::search(simd, stream.bits().bitcast(), &last);
            let high = Self::search(simd, stream.bits().bitcast(), &last);
            let mut counts: u8x64<S> = (low | (high << 8)).bitcast();
            if len - 64 * index < 64 {
                counts = lanes.simd_lt((len % 64) as u8).select(counts, u8x64::splat(simd, 0));
            }
            counts.store_array(chunk);
            if counts.simd_eq(LEFTOVER).any_true() {
                self.settle_leftovers(&mut stream.scalar, counts.simd_eq(LEFTOVER).to_bitmask(), chunk);
                counts = u8x64::load_array_ref(simd, chunk);
            }
            totals += counts.pairwise_widening_add();
        }
        totals.pairwise_widening_add().reduce_sum() as usize
    }

    #[inline(always)]
    fn settle_leftovers(&self, scalar: &mut Scalar, mut lanes: u64, counts: &mut [u8; 64]) {
        while lanes != 0 {
            let mass = scalar.random::<f64>() * self.cumulative_leftover[LARGEST];
            let count = self.cumulative_leftover.iter().filter(|&&below| below < mass).count();
            counts[lanes.trailing_zeros() as usize % 64] = count as u8;
            lanes &= lanes - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draw::Seed;
    use crate::runtime::simd::vectorized;

    #[test]
    fn counts_are_poisson_into_the_tail() {
        let (mean, len, rounds) = (0.97, 10_000, 5_000);
        let (law, mut out, mut seen) = (Poisson::new(mean), vec![0; len + 64], [0.0; 256]);
        for round in 0..rounds {
            let total = vectorized!(simd => law.fill(simd, &mut Stream::new(simd, Seed(round)), len, &mut out));
            assert_eq!(total, out.iter().map(|&count| usize::from(count)).sum());
            out[..len].iter().for_each(|&count| seen[usize::from(count)] += 1.0);
        }
        let mut expected = (len as u64 * rounds) as f64 * (-mean).exp();
        for (count, seen) in seen.into_iter().enumerate().take(10) {
            assert!((seen - expected).abs() < 4.5 * expected.sqrt(), "{count}: {seen} for {expected}");
            expected *= mean / (count + 1) as f64;
        }
    }
}
