//! The fit of a linear or a logistic model as named arrays, and predictions from those.

use super::model::{Array, Fitted, Parameters};
use super::{Basis, Terms};
use crate::matrix::{Matrix, Rows, Standardization};
use crate::runtime::{Job, Result, require};
use faer::{Mat, MatRef};

/// The centres and scales of a basis, the coefficients in it, and those of the raw terms.
pub fn fitted(basis: &Basis, coefficients: MatRef<f64>, rank: usize) -> Result<Fitted> {
    let standardizations =
        basis.standardizations.iter().flat_map(|column| [column.centre, column.scale]);
    let centred = coefficients.col_iter().flat_map(|column| column.iter().copied());
    let columns = coefficients.nrows();
    Ok(vec![
        ("standardizations", Array { values: standardizations.collect(), columns: 2 }),
        ("coefficients", Array { values: centred.collect(), columns }),
        ("raw_coefficients", Array { values: basis.raw_coefficients(coefficients)?, columns }),
        ("rank", Array::scalar(rank as f64)),
    ])
}

/// The standard errors of the raw coefficients, where the centred ones have covariance `root · rootᵀ`.
pub fn standard_errors(basis: &Basis, root: MatRef<f64>) -> Result<Array> {
    let raw = basis.raw_coefficients(root)?;
    let raw = MatRef::from_column_major_slice(&raw, root.nrows(), root.ncols());
    Ok(Array { values: raw.row_iter().map(|row| row.norm_l2()).collect(), columns: root.nrows() })
}

/// One output for each row of the coefficients.
pub fn predict(
    job: &Job,
    (degree, parameters): (usize, &Parameters),
    x: &Matrix,
    out: Vec<&mut [f64]>,
) -> Result<()> {
    let stored = parameters.matrix("standardizations")?;
    let coefficients = parameters.matrix("coefficients")?;
    let terms = Terms::new(x.columns(), degree)?;
    let fits = stored.rows() > x.columns()
        && stored.columns() == 2
        && coefficients.columns() == terms.len() + 1
        && coefficients.rows() == out.len();
    require!(fits, "X does not have the shape that the model was fitted to");
    let standardizations = (0..stored.rows())
        .map(|j| Standardization::new(stored.get(j, 0), stored.get(j, 1) / 2.0))
        .collect();
    let by_column =
        Mat::from_fn(coefficients.columns(), coefficients.rows(), |i, j| coefficients.get(j, i));
    let basis = Basis { terms, intercept: true, standardizations };
    basis.predict(job, x, Rows::all(x.rows()), by_column.as_ref(), out)
}
