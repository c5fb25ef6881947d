//! A batch of train/test splits, as the compiled models take them.

use crate::matrix::{Band, Rows, carve, count_levels};
use crate::runtime::{Job, Result, memory, require};
use std::borrow::Cow;

/// Lists of rows laid end to end; list `k` is `rows[bounds[k]..bounds[k + 1]]`.
type Lists<'a> = (&'a [u32], Vec<usize>);

pub struct Splits<'a> {
    rows: usize,
    tests: Lists<'a>,
    /// `None` where each split trains on all the rows that it does not test.
    trains: Option<Lists<'a>>,
}

fn list<'a>((rows, bounds): &Lists<'a>, index: usize) -> &'a [u32] {
    &rows[bounds[index]..bounds[index + 1]]
}

impl<'a> Splits<'a> {
    pub fn new(rows: usize, tests: Lists<'a>, trains: Option<Lists<'a>>) -> Result<Self> {
        for (listed, bounds) in trains.iter().chain([&tests]) {
            require!(
                bounds.len() == tests.1.len() && bounds.len() > 1,
                "every split needs both sides"
            );
            require!(bounds.is_sorted_by(|a, b| a < b), "a side of a split is empty");
            require!(
                bounds[0] == 0 && bounds[bounds.len() - 1] == listed.len(),
                "the bounds do not cover the rows"
            );
            require!(count_levels(listed) <= rows, "a row of a split is out of range");
        }
        Ok(Self { rows, tests, trains })
    }

    pub fn count(&self) -> usize {
        self.tests.1.len() - 1
    }

    pub fn trains_on_the_rest(&self) -> bool {
        self.trains.is_none()
    }

    /// Whether every row is tested exactly once.
    pub fn is_partition(&self) -> Result<bool> {
        let mut is_tested: Vec<bool> = memory::zeros(self.rows)?;
        self.tests.0.iter().for_each(|&row| is_tested[row as usize] = true);
        Ok(self.tests.0.len() == self.rows && !is_tested.contains(&false))
    }

    pub fn test(&self, split: usize) -> Rows<'a> {
        Rows::Listed(list(&self.tests, split))
    }

    pub fn train(&self, split: usize) -> Result<Cow<'a, [u32]>> {
        if let Some(trains) = &self.trains {
            return Ok(list(trains, split).into());
        }
        let mut is_tested: Vec<bool> = memory::zeros(self.rows)?;
        self.test(split).iter().for_each(|row| is_tested[row] = true);
        let (mut rest, mut len) = (memory::zeros(self.rows)?, 0);
        for (row, is_tested) in (0..).zip(is_tested) {
            rest[len] = row;
            len += usize::from(!is_tested);
        }
        rest.truncate(len);
        require!(!rest.is_empty(), "a split has no training rows");
        Ok(rest.into())
    }

    /// Whether the test sets are few and long, so that reading them interleaved saves passes over memory.
    pub fn are_long(&self) -> bool {
        self.trains_on_the_rest()
            && self.count() <= 32
            && self.tests.0.len() / self.count() >= 1 << 13
    }

    /// A matrix with `outputs` rows and a column for each test row.
    pub fn room(&self, outputs: usize) -> Result<Vec<f64>> {
        memory::zero_grid(outputs, self.tests.0.len())
    }

    /// Each split's part of that matrix.
    pub fn bands<'b>(&self, out: &'b mut [f64]) -> Result<Vec<Band<'b, f64>>> {
        let (tested, bounds) = &self.tests;
        carve(
            out.chunks_mut(tested.len()).collect(),
            bounds.windows(2).map(|pair| pair[0]..pair[1]),
        )
    }

    /// That matrix, filled split by split.
    pub fn predictions(
        &self,
        job: &Job,
        (outputs, nanoseconds): (usize, usize),
        predict: impl Fn(usize, Vec<&mut [f64]>) -> Result<()> + Sync,
    ) -> Result<Vec<f64>> {
        let mut out = self.room(outputs)?;
        let bands = self.bands(&mut out)?;
        job.plan(self.count());
        job.for_each(nanoseconds, bands.into_iter().enumerate(), |(split, (_, out))| {
            predict(split, out).inspect(|()| job.advance(1))
        })?;
        Ok(out)
    }
}
