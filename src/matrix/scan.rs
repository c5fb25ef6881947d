//! Single passes over a slice. Each keeps a fixed number of partial results, so the compiler can
//! vectorize it and the answer does not depend on the vector width.

use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result};

const LANES: usize = 16;

#[inline(always)]
fn halved(mut partial: [f64; LANES], join: impl Fn(f64, f64) -> f64) -> f64 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            partial[lane] = join(partial[lane], partial[lane + half]);
        }
    }
    partial[0]
}

#[inline(always)]
fn fold<T: Copy>(values: &[T], term: impl Fn(T) -> f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut total = 0.0;
    if !chunks.is_empty() {
        let mut partial = [0.0; LANES];
        for chunk in chunks {
            for lane in 0..LANES {
                partial[lane] = join(partial[lane], term(chunk[lane]));
            }
        }
        total = join(total, halved(partial, &join));
    }
    rest.iter().fold(total, |total, &value| join(total, term(value)))
}

pub fn sum<T: Copy>(values: &[T], term: impl Fn(T) -> f64) -> f64 {
    vectorized!(fold(values, &term, |a, b| a + b))
}

/// The largest of zero and the terms; NaN is passed over.
pub fn largest(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    vectorized!(fold(values, &term, |a, b| if b > a { b } else { a }))
}

pub fn dot<T: Copy + Into<f64>>(left: &[T], right: &[f64]) -> f64 {
    let len = left.len().min(right.len());
    let (left, left_rest) = left[..len].as_chunks::<LANES>();
    let (right, right_rest) = right[..len].as_chunks::<LANES>();
    let rest: f64 = left_rest.iter().zip(right_rest).map(|(&a, b)| a.into() * b).sum();
    if left.is_empty() {
        return rest;
    }
    let mut partial = [0.0; LANES];
    vectorized!(for (a, b) in left.iter().zip(right) {
        for lane in 0..LANES {
            partial[lane] += a[lane].into() * b[lane];
        }
    });
    halved(partial, |a, b| a + b) + rest
}

pub fn first_non_finite(job: &Job, values: &[f64]) -> Result<Option<usize>> {
    const CHUNK: usize = 1 << 16;
    // Zero times a number is zero; zero times an infinity or NaN is NaN.
    let is_clean = |chunk: &[f64]| sum(chunk, |value| value * 0.0) == 0.0;
    let all_clean = match values.len() {
        ..=CHUNK => is_clean(values),
        len => {
            !job.map(len / 6, values.chunks(CHUNK), |chunk| Ok(is_clean(chunk)))?.contains(&false)
        }
    };
    Ok(if all_clean { None } else { values.iter().position(|value| !value.is_finite()) })
}
