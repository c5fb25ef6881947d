//! The classes that a training set has. Those that it lacks take no part in its fit, or they would
//! change the penalty of the others.

use crate::fit::Dataset;
use crate::matrix::Rows;
use crate::runtime::{Result, memory};
use faer::Mat;

/// Log-odds whose exponential is zero, but which leave the digits of others that are added to them.
const IMPOSSIBLE: f64 = -750.0;

#[derive(Clone, PartialEq, Eq)]
pub struct Classes {
    /// For each class of all the data, its number among those that have weight here.
    numbers: Vec<Option<usize>>,
    present: usize,
}

impl Classes {
    /// `dataset.y` holds class numbers below `count`.
    pub fn of(dataset: &Dataset, rows: Rows, count: usize) -> Result<Self> {
        let mut numbers = memory::collect((0..count).map(|_| None))?;
        let mut present = 0;
        for row in rows.iter().filter(|&row| dataset.weight(row) > 0.0) {
            let class = (dataset.y[row] as usize).min(count - 1);
            present += usize::from(numbers[class].replace(0).is_none());
            if present == count {
                break;
            }
        }
        numbers.iter_mut().flatten().enumerate().for_each(|(number, slot)| *slot = number);
        Ok(Self { numbers, present })
    }

    /// The number of log-odds to fit. A lone class is fitted against one that never occurs.
    pub fn contrasts(&self) -> usize {
        self.present.max(2) - 1
    }

    /// A class as the fit numbers it.
    pub fn renumbered(&self, class: f64) -> f64 {
        match self.numbers.len() {
            2 => class,
            _ => self.numbers.get(class as usize).copied().flatten().unwrap_or(0) as f64,
        }
    }

    /// From the coefficients of the fitted contrasts, the constant first, to those of every class
    /// after the first.
    pub fn expand(&self, fitted: Mat<f64>) -> Mat<f64> {
        if self.present == self.numbers.len() {
            return fitted;
        }
        let of_class = |term: usize, class: usize| match self.numbers[class] {
            None if term == 0 => IMPOSSIBLE,
            None | Some(0) => 0.0,
            Some(number) => fitted[(term, number - 1)],
        };
        Mat::from_fn(fitted.nrows(), self.numbers.len() - 1, |term, contrast| {
            of_class(term, contrast + 1) - of_class(term, 0)
        })
    }
}
