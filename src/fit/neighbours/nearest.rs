//! One query of a search for neighbours.

use crate::matrix::{Matrix, Rows, power_of_two_above};
use crate::runtime::{Result, memory};

/// A power of two that keeps squared distances in range.
pub fn unit_for(x: &Matrix, rows: Rows) -> f64 {
    let subsample = rows
        .iter()
        .step_by(rows.len() / 64 + 1)
        .flat_map(|row| (0..x.columns()).map(move |j| x.get(row, j).abs()));
    1.0 / power_of_two_above(subsample.fold(0.0, f64::max))
}

/// The nearest rows so far, by squared distance and then by row.
pub struct Nearest {
    found: Vec<u128>,
    wanted: usize,
    /// A row that is not to be found.
    pub excluded: Option<u32>,
    pub point: Vec<f64>,
    /// The squared distance past which a row is of no use.
    pub radius: f64,
}

impl Nearest {
    pub fn new(wanted: usize, columns: usize) -> Result<Self> {
        Ok(Self {
            found: memory::with_capacity(wanted + 1)?,
            wanted,
            excluded: None,
            point: memory::zeros(columns)?,
            radius: 0.0,
        })
    }

    /// Forgets what was found, and rescales the point.
    pub fn start(&mut self, unit: f64) {
        self.found.clear();
        self.radius = f64::INFINITY;
        self.point.iter_mut().for_each(|value| *value *= unit);
    }

    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.found.iter().map(|&key| key as u32 as usize)
    }

    #[inline(always)]
    pub fn offer(&mut self, distance: f64, row: u32) {
        // The bits of a non-negative float sort as it does.
        let key = u128::from(distance.to_bits()) << 64 | u128::from(row);
        if distance > self.radius || self.excluded == Some(row) {
            return;
        }
        let mut position = self.found.len();
        self.found.push(key);
        while position > 0 && self.found[position - 1] > key {
            self.found[position] = self.found[position - 1];
            position -= 1;
        }
        self.found[position] = key;
        if self.found.len() >= self.wanted {
            self.found.truncate(self.wanted);
            self.radius = f64::from_bits((self.found[self.wanted - 1] >> 64) as u64);
        }
    }
}
