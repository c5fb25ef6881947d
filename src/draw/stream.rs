//! Random streams. A stream is named by a path of numbers under the user's seed, so any piece of
//! work can find its own on any thread, process or machine.

use fearless_simd::{prelude::*, u8x64, u16x32, u32x16, u64x8};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// The generator for draws that are made one at a time.
pub type Scalar = Xoshiro256PlusPlus;

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// The output function of SplitMix64 (Steele, Lea and Flood, 2014): a bijection that spreads bits.
#[inline(always)]
fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seed(pub u64);

impl Seed {
    /// Both parts are hashed, so neighbouring seeds share no children.
    #[inline(always)]
    pub fn child(self, index: u64) -> Self {
        Self(mix(
            mix(self.0.wrapping_add(GOLDEN_GAMMA)).wrapping_add(index.wrapping_mul(GOLDEN_GAMMA))
        ))
    }

    pub fn of_text(bytes: &[u8]) -> Self {
        let word = |part: &[u8]| part.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        bytes.chunks(8).map(word).fold(Self(bytes.len() as u64), Self::child)
    }

    pub fn scalar(self) -> Scalar {
        Scalar::seed_from_u64(self.child(u64::MAX).0)
    }
}

/// Eight xoshiro256++ generators (Blackman and Vigna, 2021) side by side. There are eight whatever
/// the CPU's vector width, so every CPU draws the same numbers. A hot loop works on a copy, which
/// the compiler can keep in registers.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>([u64x8<S>; 4]);

impl<S: Simd> Lanes<S> {
    /// From the seed's 32 children that start at `first`.
    #[inline(always)]
    pub fn new(simd: S, seed: Seed, first: u64) -> Self {
        let mut words = [[0; 8]; 4];
        for (index, word) in (first..).zip(words.as_flattened_mut()) {
            *word = seed.child(index).0;
        }
        let mut state = [u64x8::splat(simd, 0); 4];
        for (part, words) in state.iter_mut().zip(&words) {
            *part = u64x8::load_array_ref(simd, words);
        }
        Self(state)
    }

    /// 512 random bits.
    #[inline(always)]
    pub fn bits(&mut self) -> u64x8<S> {
        let [a, b, c, d] = self.0;
        let (sum, mixed) = (a + d, d ^ b);
        self.0 = [a ^ mixed, b ^ c ^ a, c ^ a ^ (b << 17), (mixed << 45) | (mixed >> 19)];
        ((sum << 23) | (sum >> 41)) + a
    }

    /// 64 exactly uniform draws from `0..bound`, which is at most 256, each from 16 bits.
    #[inline(always)]
    pub fn small(&mut self, bound: usize) -> u8x64<S> {
        let bound = bound as u16;
        loop {
            let bits: [u16x32<S>; 2] = [self.bits().bitcast(), self.bits().bitcast()];
            let least = (bits[0] * bound).min(bits[1] * bound);
            if least.simd_lt(bound).any_true()
                && least.simd_lt(bound.wrapping_neg() % bound).any_true()
            {
                continue;
            }
            // The high half of each product is the high byte of this.
            let first = (bits[0] >> 8) * bound + (((bits[0] & 255) * bound) >> 8);
            let second = (bits[1] >> 8) * bound + (((bits[1] & 255) * bound) >> 8);
            return ((first >> 8) | (second & 0xff00)).bitcast();
        }
    }
}

pub struct Stream<S: Simd> {
    pub lanes: Lanes<S>,
    /// For a loop that would otherwise wait for each step of `lanes`.
    pub twin: Lanes<S>,
    pub scalar: Scalar,
}

impl<S: Simd> Stream<S> {
    #[inline(always)]
    pub fn new(simd: S, seed: Seed) -> Self {
        Self {
            lanes: Lanes::new(simd, seed, 0),
            twin: Lanes::new(simd, seed, 32),
            scalar: seed.scalar(),
        }
    }

    /// Fills `out` with exactly uniform draws from `0..bound` (Lemire, 2019).
    #[inline(always)]
    pub fn uniform(&mut self, bound: u32, out: &mut [[u32; 16]]) {
        const LOW: u64 = u32::MAX as u64;
        let biased_below = bound.wrapping_neg() % bound;
        let mut lanes = self.lanes;
        for draws in out {
            let bits = lanes.bits();
            let (even, odd) = ((bits & LOW) * u64::from(bound), (bits >> 32) * u64::from(bound));
            let fractions: u32x16<S> = ((even & LOW) | (odd << 32)).bitcast();
            *draws = ((even >> 32) | (odd & !LOW)).bitcast::<u32x16<S>>().to_array();
            let biased = fractions.simd_lt(biased_below);
            if biased.any_true() {
                redraw(&mut self.scalar, bound, biased.to_bitmask(), draws);
            }
        }
        self.lanes = lanes;
    }

    /// Fills `out` with `convert` of uniform draws from `0..bound`.
    #[inline(always)]
    pub fn fill_with<T>(&mut self, bound: u32, out: &mut [T], convert: impl Fn(u32) -> T) {
        let mut draws = [[0; 16]; 8];
        for out in out.chunks_mut(16 * draws.len()) {
            self.uniform(bound, &mut draws[..out.len().div_ceil(16)]);
            out.iter_mut()
                .zip(draws.as_flattened())
                .for_each(|(slot, &draw)| *slot = convert(draw));
        }
    }
}

#[cold]
fn redraw(scalar: &mut Scalar, bound: u32, lanes: u64, draws: &mut [u32; 16]) {
    for lane in (0..16).filter(|lane| lanes >> lane & 1 == 1) {
        draws[lane] = below(scalar, bound);
    }
}

/// One exactly uniform draw from `0..bound`.
#[inline(always)]
pub fn below(scalar: &mut Scalar, bound: u32) -> u32 {
    loop {
        let product = u64::from(scalar.random::<u32>()) * u64::from(bound);
        if product as u32 >= bound || product as u32 >= bound.wrapping_neg() % bound {
            return (product >> 32) as u32;
        }
    }
}

/// Fisher and Yates's shuffle, with two swaps from each 64 bits (Brackett-Rozinsky and Lemire, 2025).
pub fn shuffle<T>(scalar: &mut Scalar, items: &mut [T]) {
    let (mut local, mut len) = (scalar.clone(), items.len());
    while len > 1 {
        let first = u128::from(local.random::<u64>()) * len as u128;
        let (second, pairs) =
            (u128::from(first as u64) * (len - 1) as u128, len as u64 * (len as u64 - 1));
        if second as u64 >= pairs || second as u64 >= pairs.wrapping_neg() % pairs {
            items.swap(len - 1, (first >> 64) as usize);
            items.swap(len - 2, (second >> 64) as usize);
            len -= 2;
        }
    }
    *scalar = local;
}

/// Moves random units from the labels with an excess to those, of the first `kinds`, that are short.
///
/// No step tells one unit from another, so after independent picks every arrangement is equally likely.
#[inline(always)]
pub fn rebalance<L: Copy + Into<i64>>(
    scalar: &mut Scalar,
    labels: &mut [L],
    (excess, kinds): (&mut [i64], usize),
    label_of: impl Fn(usize) -> L,
) {
    for short in 0..kinds {
        let mut missing = -excess[short];
        while missing > 0 {
            let label = &mut labels[below(scalar, labels.len() as u32) as usize];
            let surplus = &mut excess[(*label).into() as usize];
            let moves = i64::from(*surplus > 0);
            *surplus -= moves;
            *label = std::hint::select_unpredictable(moves == 1, label_of(short), *label);
            missing -= moves;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::simd::vectorized;

    #[test]
    fn each_lane_is_the_published_generator() {
        let seed = Seed(7);
        let ours: Vec<[u64; 8]> = vectorized!(simd => {
            let mut stream = Stream::new(simd, seed);
            (0..50).map(|_| stream.lanes.bits().to_array()).collect()
        });
        for lane in 0..8 {
            let state: [u64; 4] =
                std::array::from_fn(|part| seed.child((8 * part + lane) as u64).0);
            let mut published = Scalar::from_seed(bytemuck::cast(state));
            assert!(ours.iter().all(|words| words[lane] == published.random::<u64>()));
        }
    }

    #[test]
    fn small_draws_are_uniform_where_a_plain_multiplication_is_most_biased() {
        // Without rejection, 225 of the values would have 1 chance in 271 more than the rest.
        let (bound, rounds, mut seen) = (241, 2_000_000, [0u32; 256]);
        vectorized!(simd => {
            let mut lanes = Stream::new(simd, Seed(1)).lanes;
            for _ in 0..rounds {
                lanes.small(bound).to_array().into_iter().for_each(|draw| seen[usize::from(draw)] += 1);
            }
        });
        let expected = 64.0 * f64::from(rounds) / bound as f64;
        let misfit: f64 =
            seen[..bound].iter().map(|&seen| (f64::from(seen) - expected).powi(2) / expected).sum();
        assert!(misfit < 240.0 + 4.0 * 480f64.sqrt(), "{misfit}");
    }

    #[test]
    fn draws_are_uniform_where_a_plain_multiplication_is_most_biased() {
        // Without rejection, multiples of 3 would take half of the draws from 0..3·2³⁰.
        let mut draws = vec![[0; 16]; 10_000];
        vectorized!(simd => Stream::new(simd, Seed(1)).uniform(3 << 30, &mut draws));
        let fraction =
            draws.as_flattened().iter().filter(|&&draw| draw % 3 == 0).count() as f64 / 160e3;
        assert!((fraction - 1.0 / 3.0).abs() < 4.5 * (2.0 / 9.0 / 160e3_f64).sqrt());
    }
}
