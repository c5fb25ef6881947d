//! From the user's rows to panels of well-scaled terms.

use super::terms::{Expansion, Terms};
use crate::matrix::{
    Factors, Matrix, Panel, Rows, Standardization, carve, multiply, pieces, weighted,
};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use faer::MatRef;

/// The data of a fit.
#[derive(Clone, Copy)]
pub struct Dataset<'a> {
    pub x: Matrix<'a>,
    pub y: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

impl<'a> Dataset<'a> {
    pub fn new(x: Matrix<'a>, y: &'a [f64], weights: Option<&'a [f64]>) -> Result<Self> {
        require!(x.rows() > 0 && x.columns() > 0, "X is empty");
        require!(y.len() == x.rows(), "X and y differ in length");
        require!(
            weights.is_none_or(|weights| weights.len() == y.len()),
            "X and the weights differ in length"
        );
        Ok(Self { x, y, weights })
    }

    pub fn all_rows(&self) -> Rows<'static> {
        Rows::all(self.y.len())
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The columns of `x`, then `y`.
    fn value(&self, row: usize, column: usize) -> f64 {
        if column < self.x.columns() { self.x.get(row, column) } else { self.y[row] }
    }
}

/// The terms of centred and scaled columns. They span the same fits as those of the raw columns,
/// whose powers are too nearly collinear to compute with.
#[derive(Clone)]
pub struct Basis {
    pub terms: Terms,
    pub intercept: bool,
    /// One for each column of `x`, and one for `y`.
    pub standardizations: Vec<Standardization>,
}

impl Basis {
    /// Standardizations from a subsample of the rows that have weight. They are nearly always good,
    /// but need a check.
    pub fn sampled(terms: &Terms, intercept: bool, dataset: &Dataset, rows: Rows) -> Result<Self> {
        let has_weight = |&row: &usize| dataset.weight(row) > 0.0;
        let counted;
        let rows = if dataset.weights.is_none() || rows.iter().all(|row| has_weight(&row)) {
            rows
        } else {
            counted = memory::collect(rows.iter().filter(has_weight).map(|row| row as u32))?;
            Rows::Listed(&counted)
        };
        let standardizations = (0..dataset.x.columns() + 1).map(|column| {
            let value = |index| dataset.value(rows.get(index), column);
            let centre =
                if intercept { Standardization::sampled_median(rows.len(), value) } else { 0.0 };
            let distances = (0..rows.len())
                .step_by(rows.len() / 8 + 1)
                .map(|index| (value(index) - centre).abs());
            Standardization::new(centre, distances.fold(0.0, f64::max))
        });
        Ok(Self {
            terms: terms.clone(),
            intercept,
            standardizations: memory::collect(standardizations)?,
        })
    }

    /// Standardizations from the mean and the range of all the rows that have weight.
    pub fn exact(
        job: &Job,
        terms: &Terms,
        intercept: bool,
        dataset: &Dataset,
        rows: Rows,
    ) -> Result<Self> {
        let width = dataset.x.columns() + 1;
        let mut ranges =
            memory::collect((0..width).map(|_| (f64::INFINITY, f64::NEG_INFINITY, 0.0)))?;
        let total: f64 = rows.iter().map(|row| dataset.weight(row)).sum();
        require!(total > 0.0, "the training rows have no weight");
        for piece in pieces(0..rows.len(), 1 + (1 << 20) / width) {
            job.check()?;
            for row in rows.slice(piece).iter().filter(|&row| dataset.weight(row) > 0.0) {
                let proportion = dataset.weight(row) / total;
                for (column, (low, high, mean)) in ranges.iter_mut().enumerate() {
                    let value = dataset.value(row, column);
                    (*low, *high, *mean) =
                        (low.min(value), high.max(value), *mean + proportion * value);
                }
            }
        }
        let standardizations = ranges.into_iter().map(|(low, high, mean)| {
            // The clamp turns a constant column into exact zeros.
            let centre = if intercept { mean.max(low).min(high) } else { 0.0 };
            Standardization::new(centre, (high - centre).max(centre - low))
        });
        Ok(Self {
            terms: terms.clone(),
            intercept,
            standardizations: memory::collect(standardizations)?,
        })
    }

    pub fn response(&self) -> Standardization {
        self.standardizations[self.standardizations.len() - 1]
    }

    /// The columns of a loaded panel: ones, the terms, the response.
    pub fn width(&self) -> usize {
        self.terms.len() + 2
    }

    /// The rows of a panel: few enough for the cache, and enough to fill the vectors.
    pub fn panel_rows(&self) -> usize {
        ((1 << 14) / self.width()).clamp(64, 512).next_multiple_of(16)
    }

    pub fn panel(&self, rows: usize) -> Result<Panel> {
        Panel::new(rows.min(self.panel_rows()), self.width())
    }

    /// Loads the ones and the terms.
    pub fn load_terms(&self, x: &Matrix, rows: Rows, panel: &mut Panel) {
        panel.set_rows(rows.len());
        panel.column_mut(0).fill(f64::from(self.intercept));
        x.load(rows, &self.standardizations, panel, 1);
        vectorized!(for (index, &(parent, column)) in self.terms.products().iter().enumerate() {
            panel.combine(1 + x.columns() + index, (1 + parent, 1 + column), |_, a, b| a * b);
        });
    }

    /// Loads a whole panel, each row times the root of its weight.
    pub fn load_weighted(&self, dataset: &Dataset, rows: Rows, panel: &mut Panel) {
        self.load_terms(&dataset.x, rows, panel);
        let (response, last) = (self.response(), self.width() - 1);
        vectorized!({
            rows.gather(dataset.y, panel.column_mut(last), |y| response.standard(y));
            if let Some(weights) = dataset.weights {
                let mut columns = panel.columns_mut(0);
                let roots = columns.next().expect("the column of ones");
                rows.gather(weights, roots, f64::sqrt);
                for column in columns {
                    column
                        .iter_mut()
                        .zip(&*roots)
                        .for_each(|(value, &root)| *value = weighted(*value, root));
                }
                if !self.intercept {
                    roots.fill(0.0);
                }
            }
        });
    }

    /// Each of these terms in raw terms.
    pub fn to_raw(&self) -> Result<Vec<Expansion>> {
        self.terms.substitute(|column| {
            (self.standardizations[column].standard(0.0), 1.0 / self.standardizations[column].scale)
        })
    }

    /// Each raw term in these terms.
    pub fn of_raw(&self) -> Result<Vec<Expansion>> {
        self.terms.substitute(|column| {
            (self.standardizations[column].centre, self.standardizations[column].scale)
        })
    }

    /// Coefficients of these terms, the constant first, as those of the raw terms.
    pub fn raw_coefficients(&self, coefficients: MatRef<f64>) -> Result<Vec<f64>> {
        let expansions = self.to_raw()?;
        let mut raw = memory::zero_grid(coefficients.ncols(), coefficients.nrows())?;
        for (raw, centred) in raw.chunks_mut(coefficients.nrows()).zip(coefficients.col_iter()) {
            raw[0] = centred[0];
            for (term, expansion) in expansions.iter().enumerate() {
                expansion
                    .iter()
                    .for_each(|&(position, factor)| raw[position] += factor * centred[term + 1]);
            }
        }
        Ok(raw)
    }

    /// Writes `rows` times each column of `coefficients` to the matching slice of `out`.
    pub fn predict(
        &self,
        job: &Job,
        x: &Matrix,
        rows: Rows,
        coefficients: MatRef<f64>,
        out: Vec<&mut [f64]>,
    ) -> Result<()> {
        predict_interleaved(job, x, vec![Prediction { basis: self, rows, coefficients, out }])
    }
}

/// The arguments of [`Basis::predict`].
pub struct Prediction<'a> {
    pub basis: &'a Basis,
    pub rows: Rows<'a>,
    pub coefficients: MatRef<'a, f64>,
    pub out: Vec<&'a mut [f64]>,
}

/// Predictions of one shape, which go down their rows together. Folds then find theirs in the cache.
pub fn predict_interleaved(job: &Job, x: &Matrix, all: Vec<Prediction>) -> Result<()> {
    let (basis, outputs) = (all[0].basis, all[0].coefficients.ncols());
    let (step, total) =
        (basis.panel_rows(), all.iter().map(|prediction| prediction.rows.len()).sum::<usize>());
    let factors =
        Vec::from_iter(all.iter().map(|prediction| Factors::new(prediction.coefficients)));
    let mut tasks = memory::with_capacity(total / (8 * step) + all.len())?;
    for (Prediction { basis, rows, out, .. }, factors) in all.into_iter().zip(&factors) {
        let bands = carve(out, pieces(0..rows.len(), 8 * step))?.into_iter();
        tasks.extend(bands.map(|(task, out)| (task.start, basis, factors, rows.slice(task), out)));
    }
    tasks.sort_unstable_by_key(|task| task.0);
    job.for_each_with(
        total * basis.width(),
        tasks.into_iter(),
        || Ok((basis.panel(total)?, Panel::new(total.min(step), outputs)?)),
        |(terms, fitted), (_, basis, factors, rows, mut out)| {
            for piece in pieces(0..rows.len(), step) {
                basis.load_terms(x, rows.slice(piece.clone()), terms);
                multiply(terms, factors, fitted);
                fitted.copy_to(&mut out, piece.start);
            }
            Ok(())
        },
    )
}
