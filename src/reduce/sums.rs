//! Statistics that are a function of the sums of a few features of each row.
//!
//! Such a statistic declares its features and how to finish, and gets the rest free: resampling as
//! a matrix product, the jackknife in O(n), clusters, weights and masks.

use super::statistics::{Spec, Statistic, Weighted};
use crate::matrix::{Frame, Panel, Weight, dot, pieces};
use crate::runtime::simd::{prefetch, vectorized};
use crate::runtime::{Job, Result, memory, require};
use std::array::from_fn;
use std::borrow::Cow;
use std::ops::Range;

/// Gives the unmasked values of a statistic's column, by its position.
pub type Unmasked<'a> = &'a dyn Fn(usize) -> Result<Cow<'a, [f64]>>;

/// A statistic of `COLUMNS` columns that needs the sums of `FEATURES` features.
pub trait FromSums<const COLUMNS: usize, const FEATURES: usize>: Send + Sync + 'static {
    /// Whether it uses its frames. If so, a NaN from `finish` is tried again in a frame centred on
    /// that resample.
    const CENTRED: bool = false;

    /// A column's frame. The rows that a resample keeps may all lie far from the median, so a
    /// statistic that cannot tell that by [`spread`] needs [`Frame::for_any_weights`].
    fn frame(job: &Job, column: usize, values: Unmasked) -> Result<Frame> {
        if Self::CENTRED { Frame::of(job, &values(column)?) } else { Ok(Frame::RAW) }
    }

    fn features(&self, row: [f64; COLUMNS], frames: &[Frame; COLUMNS]) -> [f64; FEATURES];

    /// `n` is the total weight. The centre of the first frame may only shift the result.
    fn finish(&self, n: f64, sums: [f64; FEATURES], frames: &[Frame; COLUMNS]) -> f64;

    fn bind<'a>(self, job: &Job, spec: &Spec<'a>) -> Result<Statistic<'a>>
    where
        Self: Sized,
    {
        require!(spec.columns.len() == COLUMNS, "{} takes {COLUMNS} columns", spec.name);
        Summed::bind(job, Box::new(Fixed::<Self, COLUMNS, FEATURES>(self)), spec)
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
    fn frame(&self, job: &Job, column: usize, values: Unmasked) -> Result<Frame>;
    /// Writes the features of `rows` to the panel's columns from `first` on.
    fn fill(
        &self,
        columns: &[Cow<[f64]>],
        rows: Range<usize>,
        frames: &[Frame],
        out: (&mut Panel, usize),
    );
    /// From the `own` columns of each row of sums to that row of `out`, from column `first` on.
    /// Without `n`, the last of those columns is the count.
    fn finish(
        &self,
        n: Option<f64>,
        sums: (&Panel, Range<usize>),
        frames: &[Frame],
        out: (&mut Panel, usize),
    );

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

    fn frame(&self, job: &Job, column: usize, values: Unmasked) -> Result<Frame> {
        T::frame(job, column, values)
    }

    fn fill(
        &self,
        columns: &[Cow<[f64]>],
        rows: Range<usize>,
        frames: &[Frame],
        (panel, first): (&mut Panel, usize),
    ) {
        let (frames, len): ([Frame; C], _) = (from_fn(|j| frames[j]), rows.len());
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
                    &frames,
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
        (sums, own): (&Panel, Range<usize>),
        frames: &[Frame],
        (out, first): (&mut Panel, usize),
    ) {
        let (frames, len): ([Frame; C], _) =
            (from_fn(|j| frames[j]), sums.rows().next_multiple_of(8));
        vectorized!({
            // As copies, or the compiler would choose between addresses, and gather from them.
            let (is_counted, n, frames) = (n.is_none(), n.unwrap_or(0.0), frames);
            let columns: [&[f64]; F] = from_fn(
                #[inline(always)]
                |j| &sums.whole(own.start + j)[..len],
            );
            let (counts, out) = (&sums.whole(own.end - 1)[..len], &mut out.whole_mut(first)[..len]);
            for row in 0..len {
                let sums = from_fn(
                    #[inline(always)]
                    |j| columns[j][row],
                );
                let count = std::hint::select_unpredictable(is_counted, counts[row], n);
                out[row] = self.0.finish(count, sums, &frames);
            }
        });
    }
}

/// A formula with its data.
pub struct Summed<'a> {
    pub formula: Box<dyn Formula>,
    pub frames: Vec<Frame>,
    columns: Vec<Cow<'a, [f64]>>,
    mask: Option<&'a [u8]>,
    /// Gives the values for which the sums have too few digits, in place of a second pass.
    pub exact: Option<Box<dyn Weighted + 'a>>,
}

impl<'a> Summed<'a> {
    pub fn bind(job: &Job, formula: Box<dyn Formula>, spec: &Spec<'a>) -> Result<Statistic<'a>> {
        let columns = spec.columns.iter().map(|&column| column.into()).collect();
        Self::of_columns(job, formula, spec, columns).map(Statistic::Sums)
    }

    /// With `columns` in place of those of the `spec`.
    pub fn of_columns(
        job: &Job,
        formula: Box<dyn Formula>,
        spec: &Spec<'a>,
        columns: Vec<Cow<'a, [f64]>>,
    ) -> Result<Self> {
        let unmasked = |column: usize| match spec.mask {
            None => Ok(Cow::Borrowed(&*columns[column])),
            Some(_) => memory::collect(spec.rows().map(|row| columns[column][row])).map(Cow::Owned),
        };
        let frames = (0..columns.len()).map(|column| formula.frame(job, column, &unmasked));
        let frames = frames.collect::<Result<_>>()?;
        Ok(Self { formula, frames, columns, mask: spec.mask, exact: None })
    }

    pub fn is_masked(&self) -> bool {
        self.mask.is_some()
    }

    /// Writes the features, and then if `counted` a one, for each row; zeros where it is masked.
    pub fn fill(
        &self,
        rows: Range<usize>,
        frames: &[Frame],
        counted: bool,
        (panel, first): (&mut Panel, usize),
    ) {
        let features = self.formula.features();
        self.formula.fill(&self.columns, rows.clone(), frames, (panel, first));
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

    /// Frames around the weighted mean of `rows`. A constant column gets exactly that constant.
    fn recentred(&self, rows: Range<usize>, weight: impl Fn(usize) -> f64) -> Vec<Frame> {
        let present =
            rows.filter(|&row| weight(row) > 0.0 && self.mask.is_none_or(|mask| mask[row] != 0));
        let total: f64 = present.clone().map(&weight).sum();
        let frame = |column: &Cow<[f64]>| {
            let pivot = present.clone().next().map_or(0.0, |row| column[row]);
            let centre = pivot
                + present
                    .clone()
                    .map(|row| weight(row) / total * (column[row] - pivot))
                    .sum::<f64>();
            Frame::new(
                centre,
                present.clone().map(|row| (column[row] - centre).abs()).fold(0.0, f64::max),
            )
        };
        self.columns.iter().map(frame).collect()
    }

    /// It takes a second pass, in better frames, where the first lost its digits.
    pub fn evaluate<W: Weight>(&self, weights: &[W], out: &mut [f64]) -> Result<()> {
        const STEP: usize = 1024;
        let (features, rows) = (self.formula.features(), 0..weights.len());
        let mut panel = Panel::new(rows.len().min(STEP), features + 1)?;
        let (mut sums, mut values) = (Panel::new(1, features + 1)?, Panel::new(1, out.len())?);
        let mut attempt = |frames: &[Frame], out: &mut [f64]| {
            sums.clear(1);
            for piece in pieces(rows.clone(), STEP) {
                panel.set_rows(piece.len());
                self.fill(piece.clone(), frames, true, (&mut panel, 0));
                for (total, feature) in sums.columns_mut(0).zip(panel.columns_mut(0)) {
                    total[0] += weighted_sum(&weights[piece.clone()], feature);
                }
            }
            self.formula.finish(None, (&sums, 0..features + 1), frames, (&mut values, 0));
            out.iter_mut().zip(values.columns_mut(0)).for_each(|(slot, value)| *slot = value[0]);
        };
        attempt(&self.frames, out);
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
