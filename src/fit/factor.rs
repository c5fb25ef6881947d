//! A training set boiled down to a small matrix with the same least-squares problems.
//!
//! The quick way is the Cholesky factor of the Gram matrix, which also lets a fold be subtracted
//! from the whole. It squares the condition number, so it is kept only where that loses next to
//! nothing; everything else goes through Householder QR.

use super::basis::{Basis, Sample};
use super::splits::Splits;
use super::terms::Terms;
use crate::matrix::{Panel, Rows, add_gram, dot, pieces};
use crate::runtime::{Job, Result, memory};
use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::{Mat, MatRef, Par, Side};

/// The largest factor by which the quick way may magnify a rounding error of the Gram matrix, where
/// the fit only makes held-out predictions.
const MAX_INFLATION: f64 = 200.0;
/// The same, where its coefficients are reported: they stay within a digit of QR's.
const MAX_INFLATION_REPORTED: f64 = 10.0;

/// The inverse of an upper triangular matrix.
pub(super) fn invert_upper(upper: MatRef<f64>) -> Mat<f64> {
    let mut inverse = Mat::zeros(upper.nrows(), upper.ncols());
    invert_upper_triangular(inverse.as_mut(), upper, Par::Seq);
    inverse
}

/// At most 32 ranges that depend on the problem alone, so that sums are the same on any threads.
pub(super) fn shares(
    rows: usize,
    width: usize,
    least: usize,
) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> {
    let most = ((1 << 23) / (width * width)).clamp(2, 32);
    pieces(0..rows, rows.div_ceil(most).max(least).max(8 * width).next_multiple_of(16))
}

/// The weighted cross products of a basis's panel columns.
struct Gram {
    basis: Basis,
    lower: Vec<f64>,
}

impl Gram {
    /// `None` where there are too few rows for the quick way to work.
    fn of(
        job: &Job,
        terms: &Terms,
        intercept: bool,
        sample: &Sample,
        rows: Rows,
    ) -> Result<Option<Self>> {
        if rows.len() <= terms.len() {
            return Ok(None);
        }
        Self::in_basis(job, Basis::sampled(terms, intercept, sample, rows)?, sample, rows).map(Some)
    }

    fn in_basis(job: &Job, basis: Basis, sample: &Sample, rows: Rows) -> Result<Self> {
        let width = basis.width();
        let parts = job.map(
            rows.len() * width * (width + 40) / 80,
            shares(rows.len(), width, 1024),
            |share| {
                let (mut panel, mut lower) =
                    (basis.panel(share.len())?, memory::zero_grid(width, width)?);
                for (index, piece) in pieces(share, basis.panel_rows()).enumerate() {
                    if index % 16 == 15 {
                        job.check()?;
                    }
                    basis.load_weighted(sample, rows.slice(piece), &mut panel);
                    add_gram(&panel, &panel, &mut lower);
                }
                Ok(lower)
            },
        )?;
        Self::total(basis, &parts)
    }

    fn total(basis: Basis, parts: &[Vec<f64>]) -> Result<Self> {
        let mut lower: Vec<f64> = memory::zero_grid(basis.width(), basis.width())?;
        for part in parts {
            lower.iter_mut().zip(part).for_each(|(total, part)| *total += part);
        }
        Ok(Self { basis, lower })
    }

    fn get(&self, i: usize, j: usize) -> f64 {
        self.lower[i.max(j) * self.basis.width() + i.min(j)]
    }

    fn factor(&self, most: f64) -> Result<Option<Factor>> {
        self.cholesky(most, |i, j| self.get(i, j))
    }

    /// Factors `entry`, whose rounding errors are as large as those of `self`.
    fn cholesky(&self, most: f64, entry: impl Fn(usize, usize) -> f64) -> Result<Option<Factor>> {
        let terms = self.basis.terms.len();
        memory::ensure_room(5 * terms, terms)?;
        let weight = entry(0, 0);
        let mean = |j| if self.basis.intercept { entry(0, j) / weight } else { 0.0 };
        let means: Vec<f64> = (1..terms + 2).map(mean).collect();
        let centred = |i: usize, j: usize| entry(i + 1, j + 1) - weight * means[i] * means[j];
        let Ok(cholesky) = Mat::from_fn(terms, terms, centred).llt(Side::Lower) else {
            return Ok(None);
        };
        let upper = cholesky.L().transpose();
        let inverse = invert_upper(upper);

        let size = |j: usize| self.get(j + 1, j + 1);
        let is_accurate =
            |j| size(j) > 1e-200 && size(j) * inverse.row(j).squared_norm_l2() <= most;
        let keeps_digits =
            |whole: f64, part: f64| whole.is_finite() && whole <= MAX_INFLATION * part;
        if !((0..terms).all(is_accurate)
            && keeps_digits(size(terms), centred(terms, terms))
            && keeps_digits(self.get(0, 0), weight))
        {
            return Ok(None);
        }
        let target = (0..terms)
            .map(|j| (0..=j).map(|i| inverse[(i, j)] * centred(i, terms)).sum())
            .collect();
        let (basis, root) = (self.basis.clone(), upper.to_owned());
        Ok(Some(Factor { basis, root, target, means, weight, kind: Kind::Triangular { inverse } }))
    }
}

/// Training sets as all the rows less a test set.
pub struct Downdates {
    whole: Gram,
    /// Where the test sets make up the whole and take little room, each is read only once.
    of_tests: Vec<Vec<f64>>,
}

impl Downdates {
    pub fn of(job: &Job, terms: &Terms, sample: &Sample, splits: &Splits) -> Result<Option<Self>> {
        let rows = sample.all_rows();
        if !splits.trains_on_the_rest() || splits.count() < 2 || rows.len() <= terms.len() {
            return Ok(None);
        }
        let basis = Basis::sampled(terms, true, sample, rows)?;
        if splits.count().saturating_mul(basis.width().pow(2)) > 1 << 20
            || !splits.is_partition()?
        {
            return Ok(Some(Self {
                whole: Gram::in_basis(job, basis, sample, rows)?,
                of_tests: Vec::new(),
            }));
        }
        let of_tests = job.map(rows.len() * basis.width(), 0..splits.count(), |split| {
            Ok(Gram::in_basis(job, basis.clone(), sample, splits.test(split))?.lower)
        })?;
        Ok(Some(Self { whole: Gram::total(basis, &of_tests)?, of_tests }))
    }

    /// The factor of a split's training set, if the quick way is accurate.
    pub fn factor(
        &self,
        job: &Job,
        sample: &Sample,
        splits: &Splits,
        split: usize,
    ) -> Result<Option<Factor>> {
        let basis = self.whole.basis.clone();
        let test = match self.of_tests.get(split) {
            Some(lower) => Gram { basis, lower: lower.clone() },
            None => Gram::in_basis(job, basis, sample, splits.test(split))?,
        };
        self.whole.cholesky(MAX_INFLATION, |i, j| self.whole.get(i, j) - test.get(i, j))
    }
}

/// Regressing `target` on any columns of `root` gives the slopes of the centred training set.
pub struct Factor {
    pub basis: Basis,
    pub root: Mat<f64>,
    pub target: Vec<f64>,
    /// Of the terms and then the response; zeros without an intercept.
    pub means: Vec<f64>,
    pub weight: f64,
    pub kind: Kind,
}

pub enum Kind {
    /// The root is upper triangular and well conditioned.
    Triangular { inverse: Mat<f64> },
    /// A column within this distance of the span of others differs from it by rounding alone.
    General { noise: Vec<f64> },
}

/// A matrix with the same cross products and no more rows than columns.
fn compress(tall: Mat<f64>) -> Mat<f64> {
    if tall.nrows() <= tall.ncols() || tall.norm_max() == 0.0 {
        return tall.subrows(0, tall.nrows().min(tall.ncols())).to_owned();
    }
    // faer's unpivoted QR drops columns that it takes for dependent; the pivoted one keeps all.
    let qr = tall.col_piv_qr();
    qr.thin_R() * qr.P()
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
        sample: &Sample,
        rows: Rows,
    ) -> Result<Self> {
        Self::within(MAX_INFLATION, job, (terms, intercept), sample, rows)
    }

    pub fn to_report(
        job: &Job,
        terms: &Terms,
        intercept: bool,
        sample: &Sample,
        rows: Rows,
    ) -> Result<Self> {
        Self::within(MAX_INFLATION_REPORTED, job, (terms, intercept), sample, rows)
    }

    fn within(
        most: f64,
        job: &Job,
        (terms, intercept): (&Terms, bool),
        sample: &Sample,
        rows: Rows,
    ) -> Result<Self> {
        match Gram::of(job, terms, intercept, sample, rows)?
            .map(|gram| gram.factor(most))
            .transpose()?
            .flatten()
        {
            Some(factor) => Ok(factor),
            None => {
                Self::by_qr(job, Basis::exact(job, terms, intercept, sample, rows)?, sample, rows)
            }
        }
    }

    fn by_qr(job: &Job, basis: Basis, sample: &Sample, rows: Rows) -> Result<Self> {
        let width = basis.width();
        let step = rows.len().min(512.max(3 * width));
        let roots =
            job.map(rows.len() * width * width / 4, shares(rows.len(), width, 1024), |share| {
                memory::ensure_room(8 * step, width)?;
                let (mut panel, mut root) = (Panel::new(step, width)?, Mat::zeros(0, width));
                for piece in pieces(share, step) {
                    job.check()?;
                    basis.load_weighted(sample, rows.slice(piece), &mut panel);
                    root = compress(stack(root.as_ref(), panel.rows(), |i, j| panel.column(j)[i]));
                }
                Ok(root)
            })?;
        let join = |top: Mat<f64>, bottom: Mat<f64>| {
            compress(stack(top.as_ref(), bottom.nrows(), |i, j| bottom[(i, j)]))
        };
        let root = roots.into_iter().reduce(join).expect("there are training rows");

        let ones = root.col_as_slice(0);
        let weight = dot(ones, ones);
        let mean = |j| if basis.intercept { dot(ones, root.col_as_slice(j)) / weight } else { 0.0 };
        let means: Vec<f64> = (1..width).map(mean).collect();
        let centred = |i: usize, j: usize| root[(i, j + 1)] - ones[i] * means[j];

        // A column far from zero came with fewer digits than its spread suggests.
        let norm = |term: usize| root.col(term + 1).norm_l2();
        let offset = |column: usize| {
            (basis.frames[column].standard(0.0).abs() * weight.sqrt() / norm(column)).min(1e6)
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
