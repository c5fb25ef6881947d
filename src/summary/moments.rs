//! The first three moments of replicates or jackknife values, at any scale and without a copy.

use crate::matrix::{Standardization, by_shares, sum};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result};
use fearless_simd::{f64x8, prelude::*};

#[derive(Debug, Clone, Copy)]
pub struct Summary {
    pub mean: f64,
    /// The root of the sum of squared deviations.
    pub norm: f64,
    /// The sum of cubed deviations over the cube of `norm`; zero where there is no spread.
    pub asymmetry: f64,
}

/// Of as many values as stay in the cache, in a standardization that suits them.
struct Moments {
    standardization: Standardization,
    count: f64,
    mean: f64,
    squares: f64,
    cubes: f64,
}

impl Moments {
    fn of(values: &[f64], centre: f64) -> Self {
        let (standardization, count) =
            (Standardization::around(centre, values), values.len() as f64);
        let mean = sum(values, move |value| standardization.standard(value)) / count;
        let (sixteens, rest) = values.as_chunks::<16>();
        let [mut squares, mut cubes] = vectorized!(simd => {
            let mut sums = [[f64x8::splat(simd, 0.0); 2]; 2];
            for values in sixteens {
                for half in 0..2 {
                    let gaps = standardization.standard_each(f64x8::from_slice(simd, &values[8 * half..][..8])) - mean;
                    sums[0][half] += gaps * gaps;
                    sums[1][half] += gaps * gaps * gaps;
                }
            }
            [(sums[0][0] + sums[0][1]).to_array(), (sums[1][0] + sums[1][1]).to_array()]
        })
        .map(|lanes| lanes.iter().sum::<f64>());
        for gap in rest.iter().map(|&value| standardization.standard(value) - mean) {
            (squares, cubes) = (squares + gap * gap, cubes + gap * gap * gap);
        }
        Self { standardization, count, mean, squares, cubes }
    }

    /// Of both sets of values, which have one centre (Pébay, 2008).
    fn with(self, other: Self) -> Self {
        let standardization = if self.standardization.reach() >= other.standardization.reach() {
            self.standardization
        } else {
            other.standardization
        };
        let [a, b] = [self, other].map(|part| {
            let unit =
                part.standardization.reach().max(f64::MIN_POSITIVE).min(standardization.scale)
                    / standardization.scale;
            Self {
                mean: part.mean * unit,
                squares: part.squares * unit.powi(2),
                cubes: part.cubes * unit.powi(3),
                ..part
            }
        });
        let count = a.count + b.count;
        let mean = a.mean + (b.mean - a.mean) * (b.count / count);
        let (mut squares, mut cubes) = (0.0, 0.0);
        for part in [a, b] {
            let gap = part.mean - mean;
            squares += part.squares + part.count * gap * gap;
            cubes += part.cubes + gap * (3.0 * part.squares + part.count * gap * gap);
        }
        Self { standardization, count, mean, squares, cubes }
    }
}

impl Summary {
    /// The mean is given less `origin`, which keeps the digits of a small difference.
    pub fn of(job: &Job, values: &[f64], origin: f64) -> Result<Self> {
        let centre = values.get(values.len() / 2).copied().unwrap_or(f64::NAN);
        let of_piece = |piece: &[f64]| {
            let parts = piece.chunks(4096).map(|part| Moments::of(part, centre));
            parts.reduce(Moments::with).unwrap_or_else(|| Moments::of(&[], centre))
        };
        let Moments { standardization, mean, squares, cubes, .. } =
            by_shares(job, values, of_piece, Moments::with)?;
        let asymmetry = if squares > 0.0 { cubes / (squares * squares.sqrt()) } else { 0.0 };
        Ok(Self {
            mean: (centre - origin) + mean * standardization.scale,
            norm: squares.sqrt() * standardization.scale,
            asymmetry,
        })
    }
}
