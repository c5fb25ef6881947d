//! Statistics that are a function of the sums of a few features of each row.
//!
//! Such a statistic declares its features and how to finish, and gets the rest free: resampling as
//! a matrix product, the jackknife in O(n), clusters, weights and masks.

use super::statistics::{Primitive, Statistic, Weighted};
use crate::matrix::{Panel, SparseColumn, Standardization, Weight, dot, pieces};
use crate::runtime::simd::{prefetch, vectorized};
use crate::runtime::{Job, Result, memory, require};
use std::array::from_fn;
use std::borrow::Cow;
use std::ops::Range;

/// From this many features on, those of a formula that is not centred are indicators of classes, and
/// so nearly all zero.
pub const SPARSE_FROM: usize = 48;

/// Gives the unmasked values of a statistic's column, by its position.
pub type Unmasked<'a> = &'a dyn Fn(usize) -> Result<Cow<'a, [f64]>>;

/// A statistic of `COLUMNS` columns that needs the sums of `FEATURES` features.
pub trait FromSums<const COLUMNS: usize, const FEATURES: usize>: Send + Sync + 'static {
    /// Whether it uses its standardizations. If so, a NaN from `finish` is tried again with the
    /// columns centred on that resample.
    const CENTRED: bool = false;
    /// Whether it has one feature, and rises in proportion to that sum.
    const IS_LINEAR: bool = false;

    /// The rows that a resample keeps may all lie far from the median, so a statistic that cannot
    /// tell that by [`spread`] needs [`Standardization::for_any_weights`].
    fn standardization(job: &Job, column: usize, values: Unmasked) -> Result<Standardization> {
        if Self::CENTRED {
            Standardization::of(job, &values(column)?)
        } else {
            Ok(Standardization::RAW)
        }
    }

    fn features(
        &self,
        row: [f64; COLUMNS],
        standardizations: &[Standardization; COLUMNS],
    ) -> [f64; FEATURES];

    /// `n` is the total weight. The centre of the first standardization may only shift the result.
    fn finish(
        &self,
        n: f64,
        sums: [f64; FEATURES],
        standardizations: &[Standardization; COLUMNS],
    ) -> f64;

    fn bind<'a>(self, job: &Job, primitive: &Primitive<'a>) -> Result<Statistic<'a>>
    where
        Self: Sized,
    {
        require!(primitive.columns.len() == COLUMNS, "{} takes {COLUMNS} columns", primitive.name);
        Summed::bind(job, Box::new(Fixed::<Self, COLUMNS, FEATURES>(self)), primitive)
    }
}

/// The sum of squares about the mean, or NaN if cancellation or underflow took more than a third
/// of its digits.
pub fn spread(n: f64, sum: f64, squares: f64) -> f64 {
    let spread = squares - sum * sum / n;
    let has_underflowed = (squares < 1e-290) & ((squares != 0.0) | (sum != 0.0));
    if (spread >= 1e-5 * squares) & !has_underflowed { spread } else { f64::NAN }
}

/// [`FromSums`] with its sizes known only at run time.
pub trait Formula: Send + Sync {
    fn features(&self) -> usize;
    fn outputs(&self) -> usize;
    fn is_centred(&self) -> bool;
    fn standardization(
        &self,
        job: &Job,
        column: usize,
        values: Unmasked,
    ) -> Result<Standardization>;
    /// Writes the features of `rows` to the panel's columns from `first` on.
    fn fill(
        &self,
        columns: &[Cow<[f64]>],
        rows: Range<usize>,
        standardizations: &[Standardization],
        out: (&mut Panel, usize),
    );
    /// From the given columns of each row of sums to that row of `out`, from column `first` on.
    /// Without `n`, the last of those columns is the count.
    fn finish(
        &self,
        n: Option<f64>,
        sums: (&Panel, Range<usize>),
        standardizations: &[Standardization],
        out: (&mut Panel, usize),
    );

    /// The slope along its one sum, if that depends only on the total weight `n`. The first
    /// standardization must be centred on zero.
    fn constant_slope(&self, _n: f64, _: &[Standardization]) -> Option<f64> {
        None
    }

    /// A version for slopes, which need few digits, if this one gives NaN where it has too few.
    fn for_slopes(&self) -> Option<&dyn Formula> {
        None
    }
}

struct Fixed<T, const COLUMNS: usize, const FEATURES: usize>(T);

impl<T: FromSums<C, F>, const C: usize, const F: usize> Formula for Fixed<T, C, F> {
    fn features(&self) -> usize {
        F
    }

    fn outputs(&self) -> usize {
        1
    }

    fn is_centred(&self) -> bool {
        T::CENTRED
    }

    fn constant_slope(&self, n: f64, standardizations: &[Standardization]) -> Option<f64> {
        T::IS_LINEAR.then(|| self.0.finish(n, [1.0; F], &from_fn(|j| standardizations[j])))
    }

    fn standardization(
        &self,
        job: &Job,
        column: usize,
        values: Unmasked,
    ) -> Result<Standardization> {
        T::standardization(job, column, values)
    }

    fn fill(
        &self,
        columns: &[Cow<[f64]>],
        rows: Range<usize>,
        standardizations: &[Standardization],
        (panel, first): (&mut Panel, usize),
    ) {
        let (standardizations, len): ([Standardization; C], _) =
            (from_fn(|j| standardizations[j]), rows.len());
        let mut targets = panel.columns_mut(first);
        vectorized!({
            let columns: [&[f64]; C] = from_fn(
                #[inline(always)]
                |j| &columns[j][rows.start..][..len],
            );
            let targets: [&mut [f64]; F] = from_fn(
                #[inline(always)]
                |_| &mut targets.next().expect("a column per feature")[..len],
            );
            for row in 0..len {
                let features = self.0.features(
                    from_fn(
                        #[inline(always)]
                        |j| columns[j][row],
                    ),
                    &standardizations,
                );
                for j in 0..F {
                    targets[j][row] = features[j];
                }
            }
        });
    }

    fn finish(
        &self,
        n: Option<f64>,
        (sums, features): (&Panel, Range<usize>),
        standardizations: &[Standardization],
        (out, first): (&mut Panel, usize),
    ) {
        let (standardizations, len): ([Standardization; C], _) =
            (from_fn(|j| standardizations[j]), sums.rows().next_multiple_of(8));
        vectorized!({
            // As copies, or the compiler would choose between addresses, and gather from them.
            let (is_counted, n, standardizations) =
                (n.is_none(), n.unwrap_or(0.0), standardizations);
            let columns: [&[f64]; F] = from_fn(
                #[inline(always)]
                |j| &sums.whole(features.start + j)[..len],
            );
            let (counts, out) =
                (&sums.whole(features.end - 1)[..len], &mut out.whole_mut(first)[..len]);
            for row in 0..len {
                let sums = from_fn(
                    #[inline(always)]
                    |j| columns[j][row],
                );
                let count = std::hint::select_unpredictable(is_counted, counts[row], n);
                out[row] = self.0.finish(count, sums, &standardizations);
            }
        });
    }
}

/// A formula with its data.
pub struct Summed<'a> {
    pub formula: Box<dyn Formula>,
    pub standardizations: Vec<Standardization>,
    columns: Vec<Cow<'a, [f64]>>,
    mask: Option<&'a [u8]>,
    /// The rows that the columns hold, if not all. The statistic skips the others.
    pub listed: Option<&'a [u32]>,
    /// Gives the values for which the sums have too few digits, in place of a second pass.
    pub exact: Option<Box<dyn Weighted + 'a>>,
}

impl<'a> Summed<'a> {
    pub fn bind(
        job: &Job,
        formula: Box<dyn Formula>,
        primitive: &Primitive<'a>,
    ) -> Result<Statistic<'a>> {
        let columns = primitive.columns.iter().map(|&column| column.into()).collect();
        Self::of_columns(job, formula, primitive, columns).map(Statistic::Sums)
    }

    /// With `columns` in place of those of the `primitive`.
    pub fn of_columns(
        job: &Job,
        formula: Box<dyn Formula>,
        primitive: &Primitive<'a>,
        columns: Vec<Cow<'a, [f64]>>,
    ) -> Result<Self> {
        let unmasked = |column: usize| match primitive.mask {
            None => Ok(Cow::Borrowed(&*columns[column])),
            Some(_) => {
                memory::collect(primitive.rows().map(|row| columns[column][row])).map(Cow::Owned)
            }
        };
        let standardizations =
            (0..columns.len()).map(|column| formula.standardization(job, column, &unmasked));
        let standardizations = standardizations.collect::<Result<_>>()?;
        Ok(Self {
            formula,
            standardizations,
            columns,
            mask: primitive.mask,
            listed: None,
            exact: None,
        })
    }

    pub fn is_masked(&self) -> bool {
        self.mask.is_some() || self.listed.is_some()
    }

    pub fn has_rows(&self) -> bool {
        self.mask.map_or(!self.columns[0].is_empty(), |mask| mask.iter().any(|&flag| flag != 0))
    }

    pub fn is_sparse(&self) -> bool {
        self.listed.is_some()
            || (self.formula.features() >= SPARSE_FROM && !self.formula.is_centred())
    }

    /// Each feature, and then if `counted` a one, for the rows where it is not zero.
    pub fn sparse_features(&self, job: &Job, counted: bool) -> Result<Vec<SparseColumn>> {
        const STEP: usize = 256;
        let width = self.formula.features() + usize::from(counted);
        let rows = self.columns[0].len();
        let mut features = memory::collect((0..width).map(|_| SparseColumn::default()))?;
        for feature in features.iter_mut().filter(|_| width < SPARSE_FROM) {
            *feature = SparseColumn::with_capacity(rows)?;
        }
        let mut panel = Panel::new(rows.min(STEP), width)?;
        let mut pacer = job.pacer();
        for piece in pieces(0..rows, STEP) {
            pacer.step(piece.len() * width)?;
            panel.set_rows(piece.len());
            self.fill(piece.clone(), &self.standardizations, counted, (&mut panel, 0));
            let row =
                |at| self.listed.map_or((piece.start + at) as u32, |rows| rows[piece.start + at]);
            for (feature, values) in features.iter_mut().zip(panel.columns_mut(0)) {
                feature.extend(values, row)?;
            }
        }
        Ok(features)
    }

    /// Writes the features, and then if `counted` a one, for each row; zeros where it is masked.
    pub fn fill(
        &self,
        rows: Range<usize>,
        standardizations: &[Standardization],
        counted: bool,
        (panel, first): (&mut Panel, usize),
    ) {
        let features = self.formula.features();
        self.formula.fill(&self.columns, rows.clone(), standardizations, (panel, first));
        // The next panel's rows arrive while this one is multiplied.
        for column in self.columns.iter().filter(|column| column.len() > 1 << 16) {
            (rows.end..rows.end + rows.len()).step_by(8).for_each(|row| prefetch(column, row));
        }
        if counted {
            panel.column_mut(first + features).fill(1.0);
        }
        if let Some(mask) = self.mask {
            vectorized!(
                for column in panel.columns_mut(first).take(features + usize::from(counted)) {
                    for (value, &kept) in column.iter_mut().zip(&mask[rows.clone()]) {
                        *value = if kept == 0 { 0.0 } else { *value };
                    }
                }
            );
        }
    }

    /// Standardizations around the weighted mean of `rows`. A constant column gets exactly that constant.
    fn recentred(&self, rows: Range<usize>, weight: impl Fn(usize) -> f64) -> Vec<Standardization> {
        let present =
            rows.filter(|&row| weight(row) > 0.0 && self.mask.is_none_or(|mask| mask[row] != 0));
        let total: f64 = present.clone().map(&weight).sum();
        let standardization = |column: &Cow<[f64]>| {
            let pivot = present.clone().next().map_or(0.0, |row| column[row]);
            let centre = pivot
                + present
                    .clone()
                    .map(|row| weight(row) / total * (column[row] - pivot))
                    .sum::<f64>();
            Standardization::new(
                centre,
                present.clone().map(|row| (column[row] - centre).abs()).fold(0.0, f64::max),
            )
        };
        self.columns.iter().map(standardization).collect()
    }

    /// The statistic with a weight for each row, listed or not.
    pub fn evaluate<W: Weight>(&self, weights: &[W], out: &mut [f64]) -> Result<()> {
        let Some(rows) = self.listed else { return self.evaluate_columns(weights, out) };
        self.evaluate_columns(&memory::collect(rows.iter().map(|&row| weights[row as usize]))?, out)
    }

    /// It takes a second pass, in better standardizations, where the first lost its digits.
    fn evaluate_columns<W: Weight>(&self, weights: &[W], out: &mut [f64]) -> Result<()> {
        const STEP: usize = 1024;
        let (features, rows) = (self.formula.features(), 0..weights.len());
        let mut panel = Panel::new(rows.len().min(STEP), features + 1)?;
        let (mut sums, mut values) = (Panel::new(1, features + 1)?, Panel::new(1, out.len())?);
        let mut attempt = |standardizations: &[Standardization], out: &mut [f64]| {
            sums.clear(1);
            for piece in pieces(rows.clone(), STEP) {
                panel.set_rows(piece.len());
                self.fill(piece.clone(), standardizations, true, (&mut panel, 0));
                for (total, feature) in sums.columns_mut(0).zip(panel.columns_mut(0)) {
                    total[0] += weighted_sum(&weights[piece.clone()], feature);
                }
            }
            self.formula.finish(None, (&sums, 0..features + 1), standardizations, (&mut values, 0));
            out.iter_mut().zip(values.columns_mut(0)).for_each(|(slot, value)| *slot = value[0]);
        };
        attempt(&self.standardizations, out);
        if self.formula.is_centred() && out.iter().any(|value| value.is_nan()) {
            attempt(&self.recentred(rows.clone(), |row| weights[row].into()), out);
        }
        Ok(())
    }
}

/// A row of no weight adds nothing, even if it overflowed.
fn weighted_sum<W: Weight>(weights: &[W], values: &[f64]) -> f64 {
    match dot(weights, values) {
        total if total.is_nan() => weights
            .iter()
            .zip(values)
            .filter(|&(&weight, _)| weight.into() != 0.0)
            .map(|(&weight, value)| weight.into() * value)
            .sum(),
        total => total,
    }
}
