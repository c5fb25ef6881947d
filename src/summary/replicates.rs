//! Single passes over each cell's replicates. NaN marks a failed replicate, and is left out.

use super::quantiles::Selector;
use super::{Summary, for_each_cell};
use crate::matrix::sum;
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use fearless_simd::{f64x8, prelude::*};

/// A row of equally many values for each cell.
#[derive(Clone, Copy)]
pub struct Replicates<'a> {
    values: &'a [f64],
    cells: usize,
    width: usize,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Spread {
    pub mean: f64,
    /// Infinite if any value is.
    pub standard_error: f64,
    /// The number of values that are not NaN.
    pub count: usize,
}

impl Spread {
    fn of(job: &Job, values: &[f64]) -> Result<Self> {
        if let Some(spread) = Self::in_one_pass(values) {
            return Ok(spread);
        }
        let Summary { mean, norm, .. } = Summary::of(job, values, 0.0)?;
        if mean.is_finite() {
            return Ok(Self::from_norm(mean, norm, values.len()));
        }
        let defined = memory::collect(values.iter().copied().filter(|value| !value.is_nan()))?;
        let infinities = sum(&defined, |value| if value.is_infinite() { value } else { 0.0 });
        if infinities != 0.0 {
            return Ok(Self::from_norm(infinities, f64::INFINITY, defined.len()));
        }
        let Summary { mean, norm, .. } = Summary::of(job, &defined, 0.0)?;
        Ok(Self::from_norm(mean, norm, defined.len()))
    }

    /// From plain sums about the middle value, unless those overflow, underflow or cancel, or the
    /// row is long enough for several threads.
    fn in_one_pass(values: &[f64]) -> Option<Self> {
        if values.len() > 1 << 16 {
            return None;
        }
        let centre = *values[values.len() / 2..].iter().find(|value| !value.is_nan())?;
        let (eights, rest) = values.as_chunks::<8>();
        let mut last = [f64::NAN; 8];
        last[..rest.len()].copy_from_slice(rest);
        let [count, total, squares] = vectorized!(simd => {
            let zero = f64x8::splat(simd, 0.0);
            let [mut count, mut total, mut squares] = [zero; 3];
            for eights in [eights, &[last]] {
                for eight in eights {
                    let eight = f64x8::from_slice(simd, eight);
                    let is_defined = eight.simd_eq(eight);
                    let gaps = is_defined.select(eight - centre, zero);
                    count += is_defined.select(zero + 1.0, zero);
                    total += gaps;
                    squares += gaps * gaps;
                }
            }
            [count.to_array(), total.to_array(), squares.to_array()]
        })
        .map(|lanes| lanes.iter().sum::<f64>());
        let shift = total / count;
        let deviations = squares - total * shift;
        let has_digits = (1e-280..1e280).contains(&squares) && deviations > squares / 64.0;
        has_digits.then(|| Self::from_norm(centre + shift, deviations.sqrt(), count as usize))
    }

    fn from_norm(mean: f64, norm: f64, count: usize) -> Self {
        let standard_error = if count > 1 { norm / ((count - 1) as f64).sqrt() } else { f64::NAN };
        Self { mean, standard_error, count }
    }
}

impl<'a> Replicates<'a> {
    pub fn new(values: &'a [f64], cells: usize, width: usize) -> Result<Self> {
        require!(cells.checked_mul(width) == Some(values.len()), "the values do not fill the rows");
        Ok(Self { values, cells, width })
    }

    fn row(&self, cell: usize) -> &'a [f64] {
        &self.values[cell * self.width..][..self.width]
    }

    fn require_one_each(&self, name: &str, values: &[f64]) -> Result<()> {
        require!(values.len() == self.cells, "there must be {} {name}", self.cells);
        Ok(())
    }

    pub fn spreads(&self, job: &Job) -> Result<Vec<Spread>> {
        let mut spreads = memory::collect((0..self.cells).map(|_| Spread::default()))?;
        for_each_cell(job, self.width / 2, (&mut spreads, 1), |(): &mut (), cell, out| {
            Spread::of(job, self.row(cell)).map(|spread| out[0] = spread)
        })?;
        Ok(spreads)
    }

    /// numpy's default quantiles. `levels` has a row for each cell, or one for all.
    pub fn quantiles(&self, job: &Job, levels: Self) -> Result<Vec<f64>> {
        require!(
            levels.cells == 1 || levels.cells == self.cells,
            "the levels need one row or {}",
            self.cells
        );
        let mut quantiles = memory::zero_grid(self.cells, levels.width)?;
        let out = (&mut quantiles[..], levels.width);
        for_each_cell(job, 2 * self.width, out, |selector: &mut Selector, cell, out| {
            selector.quantiles(self.row(cell), levels.row(cell.min(levels.cells - 1)), out)
        })?;
        Ok(quantiles)
    }

    /// The number of values below each centre, with those within its tolerance as halves.
    pub fn midranks(&self, job: &Job, centres: &[f64], tolerances: &[f64]) -> Result<Vec<f64>> {
        self.require_one_each("centres", centres)?;
        self.require_one_each("tolerances", tolerances)?;
        let mut ranks = memory::zeros(self.cells)?;
        for_each_cell(job, self.width / 3, (&mut ranks, 1), |(): &mut (), cell, out| {
            // An infinite centre ties with itself, whatever its tolerance.
            let tolerance = if centres[cell].is_finite() { tolerances[cell] } else { 0.0 };
            let (low, high) = (centres[cell] - tolerance, centres[cell] + tolerance);
            let halves = move |&value: &f64| u64::from(value < low) + u64::from(value <= high);
            out[0] = vectorized!(self.row(cell).iter().map(halves).sum::<u64>()) as f64 / 2.0;
            Ok(())
        })?;
        Ok(ranks)
    }

    /// Each replicate's distance from the estimate, in its standard errors. An error that is under
    /// the cell's floor, or not finite, counts as the floor.
    pub fn pivots(
        &self,
        job: &Job,
        errors: Self,
        estimates: &[f64],
        floors: &[f64],
    ) -> Result<Vec<f64>> {
        require!(
            (errors.cells, errors.width) == (self.cells, self.width),
            "each replicate needs a standard error"
        );
        self.require_one_each("estimates", estimates)?;
        self.require_one_each("floors", floors)?;
        let mut pivots = memory::zeros(self.values.len())?;
        for_each_cell(job, self.width, (&mut pivots, self.width), |(): &mut (), cell, out| {
            vectorized!({
                let estimate = estimates[cell];
                let floor = floors[cell];
                let pairs = self.row(cell).iter().zip(errors.row(cell));
                for (pivot, (&replicate, &error)) in out.iter_mut().zip(pairs) {
                    let is_usable = (error >= floor) & (error < f64::INFINITY);
                    *pivot = (replicate - estimate) / if is_usable { error } else { floor };
                }
            });
            Ok(())
        })?;
        Ok(pivots)
    }
}
