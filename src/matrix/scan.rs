//! Single passes over a slice. Each keeps a fixed number of partial results, so the answer
//! does not depend on the vector width.

use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result};
use fearless_simd::{f64x8, prelude::*};

/// Joins `terms(start)`, the eight terms from there on, over as much of `len` as is whole eights.
#[inline(always)]
fn fold<S: Simd>(
    simd: S,
    len: usize,
    terms: impl Fn(usize) -> f64x8<S>,
    join: impl Fn(f64x8<S>, f64x8<S>) -> f64x8<S>,
) -> [f64; 8] {
    let (mut partial, mut start) = ([f64x8::splat(simd, 0.0); 4], 0);
    while len - start >= 32 {
        for (i, partial) in partial.iter_mut().enumerate() {
            *partial = join(*partial, terms(start + 8 * i));
        }
        start += 32;
    }
    while len - start >= 8 {
        (partial[0], start) = (join(partial[0], terms(start)), start + 8);
    }
    join(join(partial[0], partial[1]), join(partial[2], partial[3])).to_array()
}

#[inline(always)]
fn eight<S: Simd, T: Copy>(
    simd: S,
    values: &[T],
    start: usize,
    term: &impl Fn(T) -> f64,
) -> f64x8<S> {
    let values: [T; 8] = *values[start..].first_chunk().expect("eight are left");
    f64x8::from_fn(
        simd,
        #[inline(always)]
        |lane| term(values[lane]),
    )
}

#[inline(always)]
fn total([a, b, c, d, e, f, g, h]: [f64; 8], rest: impl Iterator<Item = f64>) -> f64 {
    rest.fold(((a + b) + (c + d)) + ((e + f) + (g + h)), |total, term| total + term)
}

pub fn sum<T: Copy>(values: &[T], term: impl Fn(T) -> f64 + Copy) -> f64 {
    let lanes = vectorized!(simd => {
        let (term, values) = (term, values);
        fold(simd, values.len(), #[inline(always)] |start| eight(simd, values, start, &term), #[inline(always)] |a, b| a + b)
    });
    total(lanes, values.as_chunks::<8>().1.iter().map(|&value| term(value)))
}

/// The largest of zero and the terms; NaN is passed over.
pub fn largest(values: &[f64], term: impl Fn(f64) -> f64 + Copy) -> f64 {
    let lanes = vectorized!(simd => {
        let (term, values) = (term, values);
        fold(simd, values.len(), #[inline(always)] |start| eight(simd, values, start, &term), #[inline(always)] |a, b| b.simd_gt(a).select(b, a))
    });
    let rest = values.as_chunks::<8>().1.iter().map(|&value| term(value));
    lanes.into_iter().chain(rest).fold(0.0, |a, b| if b > a { b } else { a })
}

/// One more than the largest code, or 1 if there is none.
pub fn count_levels(codes: &[u32]) -> usize {
    vectorized!(codes.iter().fold(0, |most, &code| most.max(code))) as usize + 1
}

pub fn dot<T: Copy + Into<f64>>(left: &[T], right: &[f64]) -> f64 {
    let len = left.len().min(right.len());
    let lanes = if len < 8 {
        [0.0; 8]
    } else {
        vectorized!(simd => {
            let (left, right) = (&left[..len], &right[..len]);
            fold(simd, len, #[inline(always)] |start| eight(simd, left, start, &T::into) * eight(simd, right, start, &f64::into), #[inline(always)] |a, b| a + b)
        })
    };
    total(lanes, (len / 8 * 8..len).map(|index| left[index].into() * right[index]))
}

/// Scans chunks of the values on all threads, and joins the results in order.
pub fn by_shares<T: Send>(
    job: &Job,
    values: &[f64],
    scan: impl Fn(&[f64]) -> T + Sync,
    join: impl Fn(T, T) -> T,
) -> Result<T> {
    const CHUNK: usize = 1 << 16;
    if values.len() <= CHUNK {
        return Ok(scan(values));
    }
    let parts = job.map(values.len() / 6, values.chunks(CHUNK), |chunk| Ok(scan(chunk)))?;
    Ok(parts.into_iter().reduce(join).expect("there are several"))
}

pub fn first_non_finite(job: &Job, values: &[f64]) -> Result<Option<usize>> {
    // Zero times a number is zero; zero times an infinity or NaN is NaN.
    let zero = by_shares(job, values, |chunk| sum(chunk, |value| value * 0.0), |a, b| a + b)?;
    Ok(if zero == 0.0 { None } else { values.iter().position(|value| !value.is_finite()) })
}
