//! The quick way to a [`Factor`]: Cholesky's method on the cross products, which also lets a fold be
//! subtracted from the whole.
//!
//! Cross products square the condition number. Where that would cost digits, the first factor only
//! preconditions the terms to be nearly orthogonal, and a second pass takes the products of those.
//! That is as accurate as QR (CholeskyQR2: Yamamoto and others, 2015).

use super::basis::{Basis, Dataset};
use super::factor::{Factor, Kind, chunks, invert_upper};
use super::splits::Splits;
use super::terms::Terms;
use crate::matrix::{Factors, Rows, add_gram, multiply, pieces};
use crate::runtime::{Job, Result, ensure_room, memory};
use faer::{Mat, RowRef, Side};
use std::sync::Arc;

/// The largest variance inflation at which a fit stays within a digit of QR's.
const ACCURATE: f64 = 10.0;
/// The same for predictions alone, which rounding moves less than it does coefficients.
const FOR_PREDICTIONS: f64 = 25.0;
/// The largest at which a factor can still precondition the terms, and their rank is in no doubt.
const FOR_PRECONDITIONING: f64 = 1e9;

/// A rough factor, and the map from a panel to its centred and whitened columns.
struct Preconditioner {
    rough: Factor,
    map: Factors,
}

impl Preconditioner {
    fn by(rough: Factor) -> Self {
        let (inverse, terms) = (rough.inverse(), rough.root.ncols());
        let offsets = RowRef::from_slice(&rough.means[..terms]) * inverse;
        let map = Mat::from_fn(terms + 2, terms + 2, |i, j| match (i, j) {
            _ if j > terms && i == 0 => -rough.means[terms],
            _ if j > terms || j == 0 || i > terms => f64::from(i == j),
            (0, _) => -offsets[j - 1],
            _ => inverse[(i - 1, j - 1)],
        });
        Self { map: Factors::new(map.as_ref()), rough }
    }

    /// From the factor of the preconditioned columns to that of the terms.
    fn undo(&self, preconditioned: Factor) -> Factor {
        let (rough, terms) = (&self.rough, preconditioned.root.ncols());
        let moved = RowRef::from_slice(&preconditioned.means[..terms]) * &rough.root;
        let moved = moved.iter().chain([&preconditioned.means[terms]]);
        Factor {
            means: rough.means.iter().zip(moved).map(|(mean, moved)| mean + moved).collect(),
            root: &preconditioned.root * &rough.root,
            kind: Kind::Triangular { inverse: rough.inverse() * preconditioned.inverse() },
            ..preconditioned
        }
    }
}

/// The columns whose products are taken.
#[derive(Clone)]
struct Columns {
    basis: Basis,
    preconditioner: Option<Arc<Preconditioner>>,
}

impl Columns {
    /// The lower triangle of the weighted cross products.
    fn products(&self, job: &Job, dataset: &Dataset, rows: Rows) -> Result<Vec<f64>> {
        Ok(self.products_interleaved(job, dataset, &[rows])?.remove(0))
    }

    /// The same for several sets of rows, a panel of each in turn. Folds then find theirs in the cache.
    fn products_interleaved(
        &self,
        job: &Job,
        dataset: &Dataset,
        sets: &[Rows],
    ) -> Result<Vec<Vec<f64>>> {
        let (basis, width) = (&self.basis, self.basis.width());
        let longest = sets.iter().map(Rows::len).max().unwrap_or(0);
        let nanoseconds = sets.len() * longest * width * (width + 40) / 80;
        let mut parts = job.map(nanoseconds, chunks(longest, width, 1024), |chunk| {
            let mut lowers =
                sets.iter().map(|_| memory::zero_grid(width, width)).collect::<Result<Vec<_>>>()?;
            let mut panel = basis.panel(chunk.len())?;
            let mut preconditioned =
                self.preconditioner.as_ref().map(|_| basis.panel(chunk.len())).transpose()?;
            for piece in pieces(chunk, basis.panel_rows()) {
                job.check()?;
                for (rows, lower) in
                    sets.iter().zip(&mut lowers).filter(|(rows, _)| rows.len() > piece.start)
                {
                    basis.load_weighted(
                        dataset,
                        rows.slice(piece.start..piece.end.min(rows.len())),
                        &mut panel,
                    );
                    if let (Some(preconditioner), Some(preconditioned)) =
                        (&self.preconditioner, &mut preconditioned)
                    {
                        multiply(&panel, &preconditioner.map, preconditioned);
                    }
                    let columns = preconditioned.as_ref().unwrap_or(&panel);
                    add_gram(columns, columns, lower);
                }
            }
            Ok(lowers)
        })?;
        let mut totals = parts.remove(0);
        for (sums, part) in parts.iter().flat_map(|part| part.iter().enumerate()) {
            add(&mut totals[sums], part);
        }
        Ok(totals)
    }
}

fn add(sums: &mut [f64], part: &[f64]) {
    sums.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
}

#[derive(Clone)]
struct Gram {
    columns: Columns,
    lower: Vec<f64>,
    /// The diagonal of the products that were summed, which sets the size of the rounding errors.
    sizes: Vec<f64>,
}

impl Gram {
    fn new(columns: Columns, lower: Vec<f64>) -> Self {
        let sizes = lower.iter().step_by(columns.basis.width() + 1).copied().collect();
        Self { columns, lower, sizes }
    }

    fn without(&self, part: &[f64]) -> Result<Self> {
        let lower = memory::collect(self.lower.iter().zip(part).map(|(whole, part)| whole - part))?;
        Ok(Self { columns: self.columns.clone(), lower, sizes: self.sizes.clone() })
    }

    /// The factor, and how many times it magnifies a rounding error of the products.
    fn factor(&self, job: &Job) -> Result<Option<(Factor, f64)>> {
        let terms = self.columns.basis.terms.len();
        ensure_room(8 * terms, terms)?;
        job.abandonable(terms.pow(3) / 20, self, Self::cholesky)
    }

    fn cholesky(&self) -> Option<(Factor, f64)> {
        let Columns { basis, preconditioner } = &self.columns;
        let entry = |i: usize, j: usize| self.lower[i.max(j) * basis.width() + i.min(j)];
        let (terms, weight) = (basis.terms.len(), entry(0, 0));
        let mean = |j| if basis.intercept { entry(0, j) / weight } else { 0.0 };
        let means: Vec<f64> = (1..terms + 2).map(mean).collect();
        let centred = |i: usize, j: usize| entry(i + 1, j + 1) - weight * means[i] * means[j];
        let root =
            Mat::from_fn(terms, terms, centred).llt(Side::Lower).ok()?.L().transpose().to_owned();
        let inverse = invert_upper(root.as_ref());

        let of_term = |j: usize| match self.sizes[j + 1] {
            size if size > 1e-200 => size * inverse.row(j).squared_norm_l2(),
            _ => f64::INFINITY,
        };
        // The response and the weight only enter once, so they may cancel further.
        let of_sum = |whole: f64, part: f64| match whole {
            _ if whole.is_finite() && whole <= 100.0 * part => 1.0,
            _ => whole / part.max(0.0),
        };
        let inflation = (0..terms)
            .map(of_term)
            .chain([
                of_sum(self.sizes[terms + 1], centred(terms, terms)),
                of_sum(self.sizes[0], weight),
            ])
            .map(|inflation| if inflation.is_nan() { f64::INFINITY } else { inflation })
            .fold(0.0, f64::max);

        let target = (0..terms)
            .map(|j| (0..=j).map(|i| inverse[(i, j)] * centred(i, terms)).sum())
            .collect();
        let kind = Kind::Triangular { inverse };
        let factor = Factor { basis: basis.clone(), root, target, means, weight, kind };
        Some((
            if let Some(preconditioner) = preconditioner {
                preconditioner.undo(factor)
            } else {
                factor
            },
            inflation,
        ))
    }
}

/// The distance between the rows of a subsample, if there are enough rows for one to pay.
fn subsample_step(rows: Rows, width: usize) -> Option<usize> {
    Some((rows.len() / (16 * width).max(256)) | 1).filter(|&step| step > 8)
}

/// A preconditioner from a subsample, if that shows a need for one. It saves a pass over all rows.
fn preconditioner_from_subsample(
    job: &Job,
    columns: &Columns,
    (dataset, rows): (&Dataset, Rows),
) -> Result<Option<Preconditioner>> {
    let Some(step) = subsample_step(rows, columns.basis.width()) else { return Ok(None) };
    let few = memory::collect((0..rows.len()).step_by(step).map(|index| rows.get(index) as u32))?;
    let gram = Gram::new(columns.clone(), columns.products(job, dataset, Rows::Listed(&few))?);
    let rough = gram
        .factor(job)?
        .filter(|(_, inflation)| (1.5 * ACCURATE..FOR_PRECONDITIONING / 100.0).contains(inflation));
    Ok(rough.map(|(rough, _)| Preconditioner::by(rough)))
}

/// The products that `pass` takes, of the terms if those are accurate,
/// and otherwise of preconditioned terms. `None` where only QR will do.
fn accurately<T>(
    job: &Job,
    (basis, data): (Basis, (&Dataset, Rows)),
    pass: impl Fn(&Columns) -> Result<(Vec<f64>, T)>,
) -> Result<Option<(Gram, Factor, T)>> {
    // Before the long pass, so that a refusal is quick.
    ensure_room(8 * basis.width(), basis.width())?;
    let mut columns = Columns { basis, preconditioner: None };
    columns.preconditioner = preconditioner_from_subsample(job, &columns, data)?.map(Arc::new);
    let mut is_guessed = columns.preconditioner.is_some();
    loop {
        let (lower, rest) = pass(&columns)?;
        let gram = Gram::new(columns, lower);
        let preconditioner = match gram.factor(job)? {
            Some((factor, inflation)) if inflation <= ACCURATE => {
                return Ok(Some((gram, factor, rest)));
            }
            _ if std::mem::take(&mut is_guessed) => None,
            Some((rough, inflation))
                if inflation <= FOR_PRECONDITIONING && gram.columns.preconditioner.is_none() =>
            {
                Some(Arc::new(Preconditioner::by(rough)))
            }
            _ => return Ok(None),
        };
        columns = Columns { preconditioner, ..gram.columns };
    }
}

pub fn factor(
    job: &Job,
    (terms, intercept): (&Terms, bool),
    (dataset, rows): (&Dataset, Rows),
) -> Result<Option<Factor>> {
    if rows.len() <= terms.len() {
        return Ok(None);
    }
    let basis = Basis::sampled(terms, intercept, dataset, rows)?;
    let found = accurately(job, (basis, (dataset, rows)), |columns| {
        Ok((columns.products(job, dataset, rows)?, ()))
    })?;
    Ok(found.map(|(_, factor, ())| factor))
}

/// Training sets as all the rows less a test set. Other training sets only share the preconditioner.
pub struct Downdates {
    whole: Gram,
    /// Where the test sets make up the whole and take little room, each is read only once.
    of_tests: Vec<Vec<f64>>,
}

impl Downdates {
    pub fn of(
        job: &Job,
        terms: &Terms,
        dataset: &Dataset,
        splits: &Splits,
    ) -> Result<Option<Self>> {
        let rows = dataset.all_rows();
        let fewest = if splits.trains_on_the_rest() { 2 } else { 6 };
        let is_subsampled =
            !splits.trains_on_the_rest() && subsample_step(rows, terms.len() + 2).is_some();
        if splits.count() < fewest || is_subsampled || rows.len() <= terms.len() {
            return Ok(None);
        }
        let basis = Basis::sampled(terms, true, dataset, rows)?;
        let width = basis.width();
        let keeps_tests = splits.count().saturating_mul(width * width) <= 1 << 22
            && splits.trains_on_the_rest()
            && splits.is_partition()?;
        let pass = |columns: &Columns| {
            if !keeps_tests {
                return Ok((columns.products(job, dataset, rows)?, Vec::new()));
            }
            let tests = Vec::from_iter((0..splits.count()).map(|split| splits.test(split)));
            let of_tests = match splits.are_long() && width <= 64 {
                true => columns.products_interleaved(job, dataset, &tests)?,
                false => job.map(rows.len() * width, tests.into_iter(), |test| {
                    columns.products(job, dataset, test)
                })?,
            };
            let mut whole = memory::zero_grid(width, width)?;
            of_tests.iter().for_each(|part| add(&mut whole, part));
            Ok((whole, of_tests))
        };
        let found = accurately(job, (basis, (dataset, rows)), pass)?;
        Ok(found.map(|(whole, _, of_tests)| Self { whole, of_tests }))
    }

    /// The factor of a split's training set, if this way leaves it accurate.
    pub fn factor(
        &self,
        job: &Job,
        dataset: &Dataset,
        splits: &Splits,
        split: usize,
    ) -> Result<Option<Factor>> {
        let columns = &self.whole.columns;
        let training = match self.of_tests.get(split) {
            _ if !splits.trains_on_the_rest() => Ok(Gram::new(
                columns.clone(),
                columns.products(job, dataset, Rows::Listed(&splits.train(split)?))?,
            )),
            Some(test) => self.whole.without(test),
            None => self.whole.without(&columns.products(job, dataset, splits.test(split))?),
        }?;
        Ok(training
            .factor(job)?
            .and_then(|(factor, inflation)| (inflation <= FOR_PREDICTIONS).then_some(factor)))
    }
}
