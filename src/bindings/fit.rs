//! Models, for Python. `fit`, `predict` and `held_out` serve every [`Model`].

use super::arrays::{Grid, NewGrid, NewVector, Vector, grid, matrix, offsets, optional};
use super::call::{Resources, ensure_room_for};
use crate::fit::linear::LinearModel;
use crate::fit::model::{Model, Parameters, Settings};
use crate::fit::screen::explained_proportions;
use crate::fit::{Dataset, Splits, build, loo};
use crate::runtime::{memory, require};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::collections::BTreeMap;

#[derive(FromPyObject)]
pub struct CoreData<'py> {
    x: Grid<'py>,
    y: Vector<'py>,
    weights: Option<Vector<'py>>,
}

impl CoreData<'_> {
    fn dataset(&self) -> PyResult<Dataset<'_>> {
        Ok(Dataset::new(matrix(&self.x)?, self.y.as_slice()?, optional(&self.weights)?)?)
    }
}

#[derive(FromPyObject)]
pub struct CoreModel {
    name: String,
    candidates: Vec<Settings>,
    classes: usize,
}

impl CoreModel {
    fn build(&self) -> PyResult<Box<dyn Model>> {
        Ok(build(&self.name, &self.candidates, self.classes)?)
    }
}

impl<'py> FromPyObject<'_, 'py> for Settings {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        object.extract().map(Self)
    }
}

#[derive(FromPyObject)]
struct RowLists<'py> {
    rows: Vector<'py, u32>,
    bounds: Vector<'py, i64>,
}

/// The test rows with their bounds, and the training rows unless they are the rest.
#[derive(FromPyObject)]
pub struct Batch<'py> {
    test: Vector<'py, u32>,
    bounds: Vector<'py, i64>,
    train: Option<RowLists<'py>>,
}

impl Batch<'_> {
    fn splits(&self, dataset: &Dataset) -> PyResult<Splits<'_>> {
        let tests = (self.test.as_slice()?, offsets(&self.bounds)?);
        let trains = match &self.train {
            Some(train) => Some((train.rows.as_slice()?, offsets(&train.bounds)?)),
            None => None,
        };
        Ok(Splits::new(dataset.y.len(), tests, trains)?)
    }
}

/// The arrays of a fit to all the rows, by name.
#[pyfunction]
pub fn fit<'py>(
    py: Python<'py>,
    model: CoreModel,
    data: CoreData,
    resources: Resources,
) -> PyResult<Bound<'py, PyDict>> {
    let model = model.build()?;
    let dataset = data.dataset()?;
    let fitted = resources.run(py, |job| model.fit(job, &dataset))?;
    ensure_room_for(2 * fitted.len(), 0)?;
    let arrays = PyDict::new(py);
    for (name, array) in fitted {
        arrays.set_item(name, grid(py, array.values, array.columns)?)?;
    }
    Ok(arrays)
}

/// A row for each output, and a column for each row of `x`.
#[pyfunction]
pub fn predict<'py>(
    py: Python<'py>,
    model: CoreModel,
    parameters: BTreeMap<String, Grid>,
    x: Grid,
    resources: Resources,
) -> PyResult<NewGrid<'py>> {
    let model = model.build()?;
    let views = parameters.iter().map(|(name, array)| Ok((name.as_str(), matrix(array)?)));
    let parameters = Parameters(views.collect::<PyResult<_>>()?);
    let x = matrix(&x)?;
    let outputs = resources.run(py, |job| {
        require!(x.rows() > 0, "X is empty");
        let mut out = memory::zero_grid(model.outputs(), x.rows())?;
        model.predict(job, &parameters, &x, out.chunks_mut(x.rows()).collect())?;
        Ok(out)
    })?;
    grid(py, outputs, x.rows())
}

#[derive(IntoPyObject)]
pub struct HeldOut<'py> {
    outputs: NewVector<'py>,
    is_separated: bool,
}

/// Without a batch, it is the model's shortcut to leave-one-out.
#[pyfunction]
pub fn held_out<'py>(
    py: Python<'py>,
    model: CoreModel,
    data: CoreData,
    batch: Option<Batch>,
    resources: Resources,
) -> PyResult<HeldOut<'py>> {
    let model = model.build()?;
    let dataset = data.dataset()?;
    let splits = batch.as_ref().map(|batch| batch.splits(&dataset)).transpose()?;
    let found = resources.run(py, |job| match &splits {
        Some(splits) => model.held_out(job, &dataset, splits),
        None => model.leave_one_out(job, &dataset),
    })?;
    Ok(HeldOut { outputs: found.outputs.into_pyarray(py), is_separated: found.is_separated })
}

#[pyfunction]
pub fn leverage<'py>(
    py: Python<'py>,
    data: CoreData,
    settings: Settings,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let LinearModel { candidates, intercept, .. } = LinearModel::new(&[settings])?;
    let dataset = data.dataset()?;
    let leverage =
        resources.run(py, |job| loo::leverage(job, &dataset, intercept, candidates[0]))?;
    Ok(leverage.into_pyarray(py))
}

#[pyfunction]
pub fn loo_residuals<'py>(
    py: Python<'py>,
    data: CoreData,
    candidates: Vec<Settings>,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let LinearModel { candidates, intercept, .. } = LinearModel::new(&candidates)?;
    let dataset = data.dataset()?;
    let residuals =
        resources.run(py, |job| loo::residuals(job, &dataset, intercept, &candidates))?;
    Ok(residuals.into_pyarray(py))
}

/// The coefficients, the residuals, and how each row's response moves each coefficient.
#[pyfunction]
pub fn linear_influence<'py>(
    py: Python<'py>,
    data: (Grid<'py>, Vector<'py>, Option<Vector<'py>>),
    is_rescaled: bool,
    resources: Resources,
) -> PyResult<(Vec<f64>, NewVector<'py>, NewGrid<'py>)> {
    let (x, y, weights) = data;
    let data = CoreData { x, y, weights };
    let dataset = data.dataset()?;
    let found = resources.run(py, |job| loo::influence(job, &dataset, is_rescaled))?;
    ensure_room_for(2, found.coefficients.len())?;
    let sensitivities = grid(py, found.sensitivities, dataset.y.len())?;
    Ok((found.coefficients, found.residuals.into_pyarray(py), sensitivities))
}

#[pyfunction]
pub fn screen<'py>(
    py: Python<'py>,
    data: CoreData,
    classes: usize,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let dataset = data.dataset()?;
    Ok(resources.run(py, |job| explained_proportions(job, &dataset, classes))?.into_pyarray(py))
}
