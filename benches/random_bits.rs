//! How fast one core makes random bits and does nothing else, which limits the bootstrap of a mean.

use bootfold::draw::{Seed, Stream};
use fearless_simd::{dispatch, prelude::*};
use std::time::Instant;

fn main() {
    const VECTORS: usize = 1 << 28;
    let start = Instant::now();
    dispatch!(bootfold::runtime::simd::level(), simd => {
        let mut lanes = Stream::new(simd, Seed(1)).lanes;
        let mut all = lanes.bits();
        for _ in 0..VECTORS {
            all ^= lanes.bits();
        }
        std::hint::black_box(all.to_array());
    });
    println!("{:.4} ns for 16 bits", start.elapsed().as_secs_f64() * 1e9 / (32 * VECTORS) as f64);
}
