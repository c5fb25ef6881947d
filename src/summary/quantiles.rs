//! Quantiles without sorting.

use crate::runtime::{Result, memory};

#[derive(Default)]
pub struct Selector {
    kept: Vec<f64>,
}

impl Selector {
    pub fn quantiles(&mut self, values: &[f64], levels: &[f64], out: &mut [f64]) -> Result<()> {
        self.kept = memory::collect(values.iter().copied().filter(|value| !value.is_nan()))?;
        for (&level, slot) in levels.iter().zip(out) {
            *slot = f64::NAN;
            if self.kept.is_empty() || !(0.0..=1.0).contains(&level) {
                continue;
            }
            let position = level * (self.kept.len() - 1) as f64;
            let (_, &mut below, rest) =
                self.kept.select_nth_unstable_by(position as usize, f64::total_cmp);
            let above = rest.iter().copied().fold(f64::INFINITY, f64::min);
            *slot = interpolate(below, above, position.fract());
        }
        Ok(())
    }
}

/// Between neighbouring order statistics, which may be infinite.
fn interpolate(below: f64, above: f64, fraction: f64) -> f64 {
    if fraction == 0.0 || below == above || below == f64::NEG_INFINITY {
        return below;
    }
    below + fraction * (above - below)
}
