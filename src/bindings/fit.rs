//! Models, for Python.

use super::arrays::{Grid, NewGrid, NewVector, Vector, grid, matrix, offsets, optional};
use super::call::{Resources, ensure_room_for};
use crate::fit::linear::{self, Candidate, Fit, Subset};
use crate::fit::logistic::{self, Logistic};
use crate::fit::neighbours::Neighbours;
use crate::fit::screen::explained_shares;
use crate::fit::{Basis, Sample, Splits, Terms, loo};
use crate::matrix::{Rows, Standardization};
use crate::runtime::{memory, require};
use faer::MatRef;
use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// `X`, `y` and the weights.
#[derive(FromPyObject)]
pub struct Data<'py>(Grid<'py>, Vector<'py>, Option<Vector<'py>>);

impl Data<'_> {
    fn sample(&self) -> PyResult<Sample<'_>> {
        Ok(Sample::new(matrix(&self.0)?, self.1.as_slice()?, optional(&self.2)?)?)
    }
}

type Lists<'py> = (Vector<'py, u32>, Vector<'py, i64>);

/// The test rows with their bounds, and the training rows unless they are the rest.
#[derive(FromPyObject)]
pub struct Batch<'py>(Lists<'py>, Option<Lists<'py>>);

impl Batch<'_> {
    fn splits(&self, sample: &Sample) -> PyResult<Splits<'_>> {
        fn lists<'a>((rows, bounds): &'a Lists) -> PyResult<(&'a [u32], Vec<usize>)> {
            Ok((rows.as_slice()?, offsets(bounds)?))
        }
        Ok(Splits::new(sample.y.len(), lists(&self.0)?, self.1.as_ref().map(lists).transpose()?)?)
    }
}

impl<'py> FromPyObject<'_, 'py> for Candidate {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (kind, size, ridge): (String, usize, f64) = object.extract()?;
        let subset = match kind.as_str() {
            "degree" => Subset::Degree(size),
            "forward" => Subset::Forward(size),
            "backward" => Subset::Backward(size),
            _ => return Err(PyValueError::new_err(format!("there is no subset named {kind:?}"))),
        };
        Ok(Self { subset, ridge })
    }
}

#[pyfunction]
pub fn leverage<'py>(
    py: Python<'py>,
    data: Data,
    intercept: bool,
    candidate: Candidate,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let sample = data.sample()?;
    Ok(resources.run(py, |job| loo::leverage(job, &sample, intercept, candidate))?.into_pyarray(py))
}

#[pyfunction]
pub fn loo_residuals<'py>(
    py: Python<'py>,
    data: Data,
    intercept: bool,
    candidates: Vec<Candidate>,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let sample = data.sample()?;
    Ok(resources
        .run(py, |job| loo::residuals(job, &sample, intercept, &candidates))?
        .into_pyarray(py))
}

#[pyfunction]
pub fn linear_held_out<'py>(
    py: Python<'py>,
    data: Data,
    batch: Batch,
    candidates: Vec<Candidate>,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let sample = data.sample()?;
    let splits = batch.splits(&sample)?;
    Ok(resources
        .run(py, |job| linear::held_out(job, &sample, &splits, &candidates))?
        .into_pyarray(py))
}

/// The centres and scales of a basis, the coefficients in it, and the raw coefficients.
type Polynomial<'py> = (NewGrid<'py>, NewGrid<'py>, NewGrid<'py>);

fn polynomial<'py>(
    py: Python<'py>,
    basis: &Basis,
    coefficients: MatRef<f64>,
) -> PyResult<Polynomial<'py>> {
    let standardizations = basis
        .standardizations
        .iter()
        .flat_map(|standardization| [standardization.centre, standardization.scale])
        .collect();
    let own = coefficients.col_iter().flat_map(|column| column.iter().copied()).collect();
    let width = coefficients.nrows();
    let raw = basis.raw_coefficients(coefficients)?;
    ensure_room_for(3, 0)?;
    Ok((grid(py, standardizations, 2)?, grid(py, own, width)?, grid(py, raw, width)?))
}

/// The roots of the diagonal of `root · rootᵀ`, for the raw coefficients.
fn raw_deviations(basis: &Basis, root: MatRef<f64>) -> crate::runtime::Result<Vec<f64>> {
    let raw = basis.raw_coefficients(root)?;
    let raw = MatRef::from_column_major_slice(&raw, root.nrows(), root.ncols());
    Ok(raw.row_iter().map(|row| row.norm_l2()).collect())
}

/// The fit, the terms that it selected, its rank, and its standard errors for a noise of 1.
#[pyfunction]
pub fn linear_fit<'py>(
    py: Python<'py>,
    data: Data,
    intercept: bool,
    candidate: Candidate,
    resources: Resources,
) -> PyResult<(Polynomial<'py>, Vec<usize>, usize, Vec<f64>)> {
    let sample = data.sample()?;
    let terms = linear::terms_for(&sample, &[candidate])?;
    let (errors, fit) = resources.run(py, |job| {
        let fit = Fit::new(job, &terms, intercept, (&sample, sample.all_rows()), &[candidate])?;
        Ok((raw_deviations(&fit.basis, fit.whitening.as_ref())?, fit))
    })?;
    let polynomial = polynomial(py, &fit.basis, fit.coefficients.as_ref())?;
    ensure_room_for(0, 2 * errors.len())?;
    Ok((polynomial, fit.selected, fit.ranks[0], errors))
}

/// The coefficients, the residuals, and how each row's response moves each coefficient.
#[pyfunction]
pub fn linear_influence<'py>(
    py: Python<'py>,
    data: Data,
    is_rescaled: bool,
    resources: Resources,
) -> PyResult<(Vec<f64>, NewVector<'py>, NewGrid<'py>)> {
    let sample = data.sample()?;
    let found = resources.run(py, |job| loo::influence(job, &sample, is_rescaled))?;
    ensure_room_for(2, found.coefficients.len())?;
    Ok((
        found.coefficients,
        found.residuals.into_pyarray(py),
        grid(py, found.pulls, sample.y.len())?,
    ))
}

/// The fit, whether it is separated, its rank, and if asked its standard errors.
#[pyfunction]
pub fn logistic_fit<'py>(
    py: Python<'py>,
    data: Data,
    classes: usize,
    candidate: Candidate,
    with_errors: bool,
    resources: Resources,
) -> PyResult<(Polynomial<'py>, bool, usize, Vec<f64>)> {
    let sample = data.sample()?;
    let terms = linear::terms_for(&sample, &[candidate])?;
    let (errors, solution, model) = resources.run(py, |job| {
        let model = Logistic::new(job, &terms, (&sample, sample.all_rows()), classes, candidate)?;
        let solution = model.fit(job)?;
        let errors = match with_errors {
            true => raw_deviations(&model.basis, model.covariance_root(job, &solution)?.as_ref())?,
            false => Vec::new(),
        };
        Ok((errors, solution, model))
    })?;
    let polynomial = polynomial(py, &model.basis, model.coefficients(&solution).as_ref())?;
    ensure_room_for(0, errors.len())?;
    Ok((polynomial, solution.is_separated, model.rank, errors))
}

#[pyfunction]
pub fn logistic_held_out<'py>(
    py: Python<'py>,
    data: Data,
    classes: usize,
    batch: Option<Batch>,
    candidates: Vec<Candidate>,
    resources: Resources,
) -> PyResult<(NewVector<'py>, bool)> {
    let sample = data.sample()?;
    let splits = batch.as_ref().map(|batch| batch.splits(&sample)).transpose()?;
    let (odds, is_separated) = resources
        .run(py, |job| logistic::held_out(job, &sample, classes, splits.as_ref(), &candidates))?;
    Ok((odds.into_pyarray(py), is_separated))
}

#[pyfunction]
pub fn neighbours_predict<'py>(
    py: Python<'py>,
    data: Data,
    classes: usize,
    x: Option<Grid>,
    ks: Vec<usize>,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let (model, x) = (
        Neighbours { sample: data.sample()?, classes, ks: &ks },
        x.as_ref().map(matrix).transpose()?,
    );
    Ok(resources.run(py, |job| model.predict(job, x.as_ref()))?.into_pyarray(py))
}

#[pyfunction]
pub fn neighbours_held_out<'py>(
    py: Python<'py>,
    data: Data,
    classes: usize,
    batch: Batch,
    ks: Vec<usize>,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let model = Neighbours { sample: data.sample()?, classes, ks: &ks };
    let splits = batch.splits(&model.sample)?;
    Ok(resources.run(py, |job| model.held_out(job, &splits))?.into_pyarray(py))
}

/// One row of values for each row of `coefficients`.
#[pyfunction]
pub fn predict<'py>(
    py: Python<'py>,
    x: Grid,
    degree: usize,
    standardizations: Grid,
    coefficients: Grid,
    resources: Resources,
) -> PyResult<NewGrid<'py>> {
    let (x, standardizations, own) =
        (matrix(&x)?, matrix(&standardizations)?, matrix(&coefficients)?);
    let values = resources.run(py, |job| {
        let terms = Terms::new(x.columns(), degree)?;
        let fits = standardizations.rows() > x.columns()
            && standardizations.columns() == 2
            && own.columns() == terms.len() + 1;
        require!(fits && x.rows() > 0, "X does not have the shape that the model was fitted to");
        let standardizations = (0..standardizations.rows())
            .map(|j| {
                Standardization::new(standardizations.get(j, 0), standardizations.get(j, 1) / 2.0)
            })
            .collect();
        let coefficients = faer::Mat::from_fn(own.columns(), own.rows(), |i, j| own.get(j, i));
        let mut out = memory::zero_grid(own.rows(), x.rows())?;
        let basis = Basis { terms, intercept: true, standardizations };
        basis.predict(
            job,
            &x,
            Rows::all(x.rows()),
            coefficients.as_ref(),
            out.chunks_mut(x.rows()).collect(),
        )?;
        Ok(out)
    })?;
    grid(py, values, x.rows())
}

#[pyfunction]
pub fn screen<'py>(
    py: Python<'py>,
    data: Data,
    classes: usize,
    resources: Resources,
) -> PyResult<NewVector<'py>> {
    let sample = data.sample()?;
    Ok(resources.run(py, |job| explained_shares(job, &sample, classes))?.into_pyarray(py))
}
