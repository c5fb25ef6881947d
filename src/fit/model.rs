//! What a compiled model is. Its settings and its fit are plain named numbers, so that the caller can
//! store them, and so that one binding serves every model.

use super::{Dataset, Splits};
use crate::matrix::{Matrix, Rows};
use crate::runtime::{Error, Job, Result, memory};
use std::collections::BTreeMap;

/// Several candidates of one kind, which may share work. Their outputs follow one another.
pub trait Model: Sync {
    /// The number of values that the candidates together give for a row.
    fn outputs(&self) -> usize;

    fn fit(&self, job: &Job, dataset: &Dataset) -> Result<Fitted>;

    /// Fills one slice of `out` for each output, with a value for each row of `x`.
    fn predict(
        &self,
        job: &Job,
        parameters: &Parameters,
        x: &Matrix,
        out: Vec<&mut [f64]>,
    ) -> Result<()>;

    /// The outputs for the test rows of all the splits. By default each split is fitted afresh.
    fn held_out(&self, job: &Job, dataset: &Dataset, splits: &Splits) -> Result<HeldOut> {
        let columns = dataset.x.columns();
        let nanoseconds = splits.count().saturating_mul(10 * dataset.y.len() * columns);
        let outputs = splits.predictions(job, (self.outputs(), nanoseconds), |split, out| {
            let listed = splits.train(split)?;
            let train = Rows::Listed(&listed);
            let of_train = |column: &[f64]| memory::collect(train.iter().map(|row| column[row]));
            let x = dataset.x.copy_rows(train)?;
            let y = of_train(dataset.y)?;
            let weights = dataset.weights.map(of_train).transpose()?;
            let x = Matrix::new(&x, train.len(), columns, true)?;
            let fitted = self.fit(job, &Dataset::new(x, &y, weights.as_deref())?)?;

            let test = splits.test(split);
            let x = dataset.x.copy_rows(test)?;
            let x = Matrix::new(&x, test.len(), columns, true)?;
            self.predict(job, &Parameters::of(&fitted)?, &x, out)
        })?;
        Ok(outputs.into())
    }

    /// Each row's outputs from all the other rows, for a model that needs no fit for each.
    fn leave_one_out(&self, _job: &Job, _dataset: &Dataset) -> Result<HeldOut> {
        Err(Error::Invalid("this model needs the splits of a leave-one-out".into()))
    }
}

pub struct HeldOut {
    /// A row for each output, and a column for each test row.
    pub outputs: Vec<f64>,
    /// Whether some fit has no finite optimum, because a plane separates its classes.
    pub is_separated: bool,
}

impl From<Vec<f64>> for HeldOut {
    fn from(outputs: Vec<f64>) -> Self {
        Self { outputs, is_separated: false }
    }
}

/// One candidate's settings. A flag is 0 or 1.
pub struct Settings(pub BTreeMap<String, f64>);

impl Settings {
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.get(name).copied()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| value != 0.0)
    }

    /// A whole number that must be there.
    pub fn count(&self, name: &str) -> Result<usize> {
        self.get(name).map(|value| value as usize).ok_or_else(|| missing(name))
    }
}

/// A matrix that a fit gives, row after row.
pub struct Array {
    pub values: Vec<f64>,
    pub columns: usize,
}

impl Array {
    pub fn column(values: Vec<f64>) -> Self {
        Self { values, columns: 1 }
    }

    pub fn scalar(value: f64) -> Self {
        Self::column(vec![value])
    }
}

/// What a fit found, by name: the parameters that predict, and anything else that it reports.
pub type Fitted = Vec<(&'static str, Array)>;

/// The arrays of a fit, borrowed from wherever they are kept.
pub struct Parameters<'a>(pub Vec<(&'a str, Matrix<'a>)>);

impl<'a> Parameters<'a> {
    pub fn of(fitted: &'a Fitted) -> Result<Self> {
        let views = fitted.iter().map(|(name, Array { values, columns })| {
            Ok((*name, Matrix::new(values, values.len() / columns.max(&1), *columns, true)?))
        });
        views.collect::<Result<_>>().map(Self)
    }

    pub fn matrix(&self, name: &str) -> Result<Matrix<'a>> {
        let found = self.0.iter().find(|(key, _)| *key == name);
        found.map(|&(_, matrix)| matrix).ok_or_else(|| missing(name))
    }

    pub fn column(&self, name: &str) -> Result<&'a [f64]> {
        self.matrix(name)?.as_column().ok_or_else(|| missing(name))
    }
}

fn missing(name: &str) -> Error {
    Error::Invalid(format!("the model has no {name:?}"))
}
