//! A training set boiled down to a small matrix with the same least-squares problems.
//!
//! It comes from the cross products where that is accurate, and from Householder QR elsewhere.

use super::basis::{Basis, Dataset};
use super::gram;
use super::terms::Terms;
use crate::matrix::{Panel, Rows, dot, pieces};
use crate::runtime::{Job, Result, ensure_room};
use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::{Mat, MatRef, Par};

/// The inverse of an upper triangular matrix.
pub(super) fn invert_upper(upper: MatRef<f64>) -> Mat<f64> {
    let mut inverse = Mat::zeros(upper.nrows(), upper.ncols());
    invert_upper_triangular(inverse.as_mut(), upper, Par::Seq);
    inverse
}

/// At most 32 ranges that depend on the problem alone, so that sums are the same on any threads.
pub(super) fn chunks(
    rows: usize,
    width: usize,
    least: usize,
) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> {
    let most = ((1 << 23) / (width * width)).clamp(2, 32);
    pieces(0..rows, rows.div_ceil(most).max(least).max(8 * width).next_multiple_of(16))
}

/// Regressing `target` on any columns of `root` gives the slopes of the centred training set.
#[derive(Clone)]
pub struct Factor {
    pub basis: Basis,
    pub root: Mat<f64>,
    pub target: Vec<f64>,
    /// Of the terms and then the response; zeros without an intercept.
    pub means: Vec<f64>,
    pub weight: f64,
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    /// The root is upper triangular, and of full rank beyond doubt.
    Triangular { inverse: Mat<f64> },
    /// A column within this distance of the span of others differs from it by rounding alone.
    General { noise: Vec<f64> },
}

/// A matrix with the same cross products and no more rows than columns.
fn compress(job: &Job, tall: Mat<f64>) -> Result<Mat<f64>> {
    if tall.nrows() <= tall.ncols() || tall.norm_max() == 0.0 {
        return Ok(tall.subrows(0, tall.nrows().min(tall.ncols())).to_owned());
    }
    // faer's unpivoted QR drops columns that it takes for dependent; the pivoted one keeps all.
    job.abandonable(tall.nrows() * tall.ncols().pow(2) / 2, &tall, |tall| {
        let qr = tall.col_piv_qr();
        qr.thin_R() * qr.P()
    })
}

fn stack(top: MatRef<f64>, rows: usize, bottom: impl Fn(usize, usize) -> f64) -> Mat<f64> {
    let entry =
        |i: usize, j| if i < top.nrows() { top[(i, j)] } else { bottom(i - top.nrows(), j) };
    Mat::from_fn(top.nrows() + rows, top.ncols(), entry)
}

impl Factor {
    pub fn of(
        job: &Job,
        terms: &Terms,
        intercept: bool,
        dataset: &Dataset,
        rows: Rows,
    ) -> Result<Self> {
        match gram::factor(job, (terms, intercept), (dataset, rows))? {
            Some(factor) => Ok(factor),
            None => {
                Self::by_qr(job, Basis::exact(job, terms, intercept, dataset, rows)?, dataset, rows)
            }
        }
    }

    /// The inverse of a triangular root.
    pub(super) fn inverse(&self) -> &Mat<f64> {
        match &self.kind {
            Kind::Triangular { inverse } => inverse,
            Kind::General { .. } => unreachable!("only Cholesky's factors are inverted"),
        }
    }

    fn by_qr(job: &Job, basis: Basis, dataset: &Dataset, rows: Rows) -> Result<Self> {
        let width = basis.width();
        let step = rows.len().min(512.max(3 * width));
        ensure_room(8 * step, width)?;
        let roots =
            job.map(rows.len() * width * width / 4, chunks(rows.len(), width, 1024), |chunk| {
                ensure_room(8 * step, width)?;
                let (mut panel, mut root) = (Panel::new(step, width)?, Mat::zeros(0, width));
                for piece in pieces(chunk, step) {
                    job.check()?;
                    basis.load_weighted(dataset, rows.slice(piece), &mut panel);
                    root = compress(
                        job,
                        stack(root.as_ref(), panel.rows(), |i, j| panel.column(j)[i]),
                    )?;
                }
                Ok(root)
            })?;
        let join = |top: Mat<f64>, bottom: Mat<f64>| {
            compress(job, stack(top.as_ref(), bottom.nrows(), |i, j| bottom[(i, j)]))
        };
        let root = roots.into_iter().try_fold(Mat::zeros(0, width), join)?;

        let ones = root.col_as_slice(0);
        let weight = dot(ones, ones);
        let mean = |j| if basis.intercept { dot(ones, root.col_as_slice(j)) / weight } else { 0.0 };
        let means: Vec<f64> = (1..width).map(mean).collect();
        let centred = |i: usize, j: usize| root[(i, j + 1)] - ones[i] * means[j];

        // A column far from zero came with fewer digits than its spread suggests.
        let norm = |term: usize| root.col(term + 1).norm_l2();
        let offset = |column: usize| {
            (basis.standardizations[column].standard(0.0).abs() * weight.sqrt() / norm(column))
                .min(1e6)
        };
        let rounding = f64::EPSILON * (16.0 + (rows.len() as f64).sqrt() + root.nrows() as f64);
        let noise = |term| {
            norm(term)
                * (rounding
                    + 16.0
                        * f64::EPSILON
                        * basis.terms.factors(term).map(offset).fold(0.0, f64::max))
        };
        let kind = Kind::General { noise: (0..width - 2).map(noise).collect() };
        let target = (0..root.nrows()).map(|i| centred(i, width - 2)).collect();
        Ok(Self {
            root: Mat::from_fn(root.nrows(), width - 2, centred),
            target,
            means,
            weight,
            kind,
            basis,
        })
    }
}
