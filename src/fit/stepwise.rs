//! Stepwise selection by training RSS. It works on a training set's factor, so a whole path costs
//! about as much as one fit.

use super::factor::Factor;
use crate::matrix::dot;
use crate::runtime::{Job, Result};

/// The position of the largest value. Values equal but for rounding go to the first.
fn first_best(values: impl Iterator<Item = f64>) -> usize {
    let better = |best: (usize, f64), next: (usize, f64)| {
        if next.1 > best.1 + 1e-12 * best.1.abs() { next } else { best }
    };
    values.enumerate().reduce(better).map_or(0, |(position, _)| position)
}

/// Removes from `vector` its part along `direction`.
fn project_out(vector: &mut [f64], direction: &[f64], squared_length: f64) {
    let part = dot(vector, direction) / squared_length;
    vector.iter_mut().zip(direction).for_each(|(value, direction)| *value -= part * direction);
}

impl Factor {
    /// The first `size` columns to enter.
    pub(super) fn forward_order(&self, job: &Job, size: usize) -> Result<Vec<usize>> {
        // Each waiting column is kept orthogonal to those that have entered.
        let (mut columns, mut residual) = (self.root.clone(), self.target.clone());
        let (mut waiting, mut order): (Vec<usize>, _) =
            ((0..columns.ncols()).collect(), Vec::new());
        let noise: Vec<f64> = waiting.iter().map(|&term| self.noise(term)).collect();
        while order.len() < size && !waiting.is_empty() {
            job.check()?;
            let gain = |&term: &usize| {
                let column = columns.col_as_slice(term);
                let squared_length = dot(column, column);
                if squared_length.sqrt() > noise[term] {
                    dot(column, &residual).powi(2) / squared_length
                } else {
                    -1.0
                }
            };
            let entering = waiting.remove(first_best(waiting.iter().map(gain)));
            order.push(entering);
            let direction = columns.col_as_slice(entering).to_vec();
            let squared_length = dot(&direction, &direction);
            if squared_length.sqrt() > noise[entering] {
                project_out(&mut residual, &direction, squared_length);
                waiting.iter().for_each(|&term| {
                    project_out(columns.col_as_slice_mut(term), &direction, squared_length)
                });
            }
        }
        Ok(order)
    }

    /// All the columns, the last to leave first.
    pub(super) fn backward_order(&self, job: &Job) -> Result<Vec<usize>> {
        let all: Vec<usize> = (0..self.root.ncols()).collect();
        let (mut staying, ..) = job.abandonable(self.nanoseconds(), self, |factor| {
            factor.independent(&Vec::from_iter(0..factor.root.ncols()))
        })?;
        staying.sort_unstable();
        // Dependent columns leave first, at no cost.
        let mut gone: Vec<usize> = all.into_iter().filter(|term| !staying.contains(term)).collect();
        let family = self.solve(job, &staying, &[0.0])?.remove(0);
        // A slope is its row of the whitening times the response, and its variance that row's length.
        let mut rows = family.whitening.get(1.., 1..).transpose().to_owned();
        let response: Vec<f64> = family.response.iter().skip(1).copied().collect();
        while !staying.is_empty() {
            job.check()?;
            let saving = |&term: &usize| {
                let row = rows.col_as_slice(term);
                -dot(row, &response).powi(2) / dot(row, row)
            };
            let leaving = staying.remove(first_best(staying.iter().map(saving)));
            gone.push(leaving);
            let direction = rows.col_as_slice(leaving).to_vec();
            let squared_length = dot(&direction, &direction);
            staying.iter().for_each(|&term| {
                project_out(rows.col_as_slice_mut(term), &direction, squared_length)
            });
        }
        gone.reverse();
        Ok(gone)
    }
}
