//! The first three moments of replicates or jackknife values, at any scale and without a copy.

use crate::matrix::{Frame, sum};

#[derive(Debug, Clone, Copy)]
pub struct Summary {
    pub mean: f64,
    /// The root of the sum of squared deviations.
    pub norm: f64,
    /// The sum of cubed deviations over the cube of `norm`; zero where there is no spread.
    pub asymmetry: f64,
}

impl Summary {
    pub fn of(values: &[f64]) -> Self {
        let frame =
            Frame::around(values.get(values.len() / 2).copied().unwrap_or(f64::NAN), values);
        let mean = sum(values, |value| frame.standard(value)) / values.len() as f64;
        let [squares, cubes] = [
            sum(values, |value| (frame.standard(value) - mean).powi(2)),
            sum(values, |value| (frame.standard(value) - mean).powi(3)),
        ];
        let asymmetry = if squares > 0.0 { cubes / squares.powf(1.5) } else { 0.0 };
        Self { mean: frame.raw(mean), norm: squares.sqrt() * frame.scale, asymmetry }
    }
}
