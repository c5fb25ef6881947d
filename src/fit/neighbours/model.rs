//! Nearest neighbours as a [`Model`]. Its fit is the training rows themselves.

use super::Neighbours;
use crate::fit::model::{Array, Fitted, HeldOut, Model, Parameters, Settings};
use crate::fit::{Dataset, Splits};
use crate::matrix::{Matrix, Rows};
use crate::runtime::{Job, Result, memory};

pub struct NeighboursModel {
    ks: Vec<usize>,
    classes: usize,
}

impl NeighboursModel {
    pub fn new(candidates: &[Settings], classes: usize) -> Result<Self> {
        let ks = candidates.iter().map(|settings| settings.count("k")).collect::<Result<_>>()?;
        Ok(Self { ks, classes })
    }

    fn among<'a>(&'a self, dataset: Dataset<'a>) -> Neighbours<'a> {
        Neighbours { dataset, classes: self.classes, ks: &self.ks }
    }
}

impl Model for NeighboursModel {
    fn outputs(&self) -> usize {
        self.ks.len() * self.classes.max(1)
    }

    fn fit(&self, _job: &Job, dataset: &Dataset) -> Result<Fitted> {
        let x = Array {
            values: dataset.x.copy_rows(dataset.all_rows())?,
            columns: dataset.x.columns(),
        };
        let y = Array::column(memory::collect(dataset.y.iter().copied())?);
        Ok(vec![("x", x), ("y", y)])
    }

    fn predict(
        &self,
        job: &Job,
        parameters: &Parameters,
        x: &Matrix,
        out: Vec<&mut [f64]>,
    ) -> Result<()> {
        let dataset = Dataset::new(parameters.matrix("x")?, parameters.column("y")?, None)?;
        self.among(dataset).vote(job, dataset.all_rows(), (x, Rows::all(x.rows())), false, out)
    }

    fn held_out(&self, job: &Job, dataset: &Dataset, splits: &Splits) -> Result<HeldOut> {
        self.among(*dataset).held_out(job, splits).map(HeldOut::from)
    }

    fn leave_one_out(&self, job: &Job, dataset: &Dataset) -> Result<HeldOut> {
        self.among(*dataset).leave_one_out(job).map(HeldOut::from)
    }
}
