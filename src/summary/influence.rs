//! What the jackknife says of each cell: its standard error, bias and skewness.
//!
//! A unit's influence value is its part of the estimate's error. These add up to zero in each
//! stratum, and a unit whose deletion leaves the statistic undefined has none.

use super::for_each_cell;
use crate::matrix::{by_shares, largest, power_of_two_above, sum};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use fearless_simd::{f64x8, prelude::*};
use std::ops::Range;

/// One sample's statistics without each of its units, or each of some sets of them.
pub struct Jackknife<'a> {
    /// A row for each output, with the groups' deletions end to end.
    pub values: &'a [f64],
    pub outputs: usize,
    /// How many units each deletion stands for, if not one.
    pub frequencies: Option<&'a [f64]>,
    /// Of the strata among the deletions.
    pub unit_bounds: &'a [usize],
    /// Of the groups among the strata.
    pub stratum_bounds: &'a [usize],
}

impl<'a> Jackknife<'a> {
    fn check(&self) -> Result<()> {
        let are_bounds = |bounds: &[usize]| bounds.first() == Some(&0) && bounds.is_sorted();
        require!(
            are_bounds(self.unit_bounds)
                && are_bounds(self.stratum_bounds)
                && self.stratum_bounds[self.groups()] == self.unit_bounds.len() - 1
                && self.outputs.checked_mul(self.width()) == Some(self.values.len())
                && self.frequencies.is_none_or(|frequencies| frequencies.len() == self.width()),
            "the jackknife's bounds do not fit its values"
        );
        Ok(())
    }

    fn groups(&self) -> usize {
        self.stratum_bounds.len() - 1
    }

    fn width(&self) -> usize {
        self.unit_bounds[self.unit_bounds.len() - 1]
    }

    fn deletions(&self, output: usize, range: Range<usize>) -> Deletions<'a> {
        let frequencies = self.frequencies.map(|frequencies| &frequencies[range.clone()]);
        Deletions {
            values: &self.values[output * self.width()..][range],
            // Frequencies may be there only for the sake of other groups.
            frequencies: frequencies.filter(|all| all.iter().any(|&frequency| frequency != 1.0)),
        }
    }

    /// The bounds of a group's strata among the deletions.
    fn bounds(&self, group: usize) -> &'a [usize] {
        &self.unit_bounds[self.stratum_bounds[group]..=self.stratum_bounds[group + 1]]
    }

    fn of_group(&self, output: usize, group: usize) -> Deletions<'a> {
        let bounds = self.bounds(group);
        self.deletions(output, bounds[0]..bounds[bounds.len() - 1])
    }

    /// The influence values, laid out as the jackknife's.
    pub fn influence_values(&self, job: &Job) -> Result<Vec<f64>> {
        self.check()?;
        let mut influence = memory::zeros(self.values.len())?;
        let out = (&mut influence[..], self.width());
        for_each_cell(job, self.width(), out, |(): &mut (), output, out| {
            let mut pacer = job.pacer();
            for range in ranges(self.unit_bounds) {
                pacer.step(range.len())?;
                let stratum = self.deletions(output, range.clone());
                let centre = stratum.centre(job)?;
                vectorized!(for (slot, &value) in out[range].iter_mut().zip(stratum.values) {
                    *slot = centre.influence(value);
                });
            }
            Ok(())
        })?;
        Ok(influence)
    }
}

fn ranges(bounds: &[usize]) -> impl Iterator<Item = Range<usize>> {
    bounds.windows(2).map(|ends| ends[0]..ends[1]).filter(|range| !range.is_empty())
}

/// Some of one output's jackknife values.
#[derive(Clone, Copy)]
struct Deletions<'a> {
    values: &'a [f64],
    frequencies: Option<&'a [f64]>,
}

/// The mean of a stratum's finite values, as a pivot and a shift, which keeps its digits.
#[derive(Clone, Copy)]
struct Centre {
    pivot: f64,
    shift: f64,
    /// The number of units.
    size: f64,
    /// The sum of the values that are not finite.
    undefined: f64,
}

impl Centre {
    #[inline(always)]
    fn influence(self, value: f64) -> f64 {
        let influence = (self.shift - (value - self.pivot)) * (1.0 - 1.0 / self.size);
        if value.is_finite() { influence } else { 0.0 }
    }

    /// The stratum's part of Quenouille's bias.
    fn bias(self, estimate: f64) -> f64 {
        (self.size - 1.0) * (self.pivot - estimate + self.shift) + self.undefined
    }
}

impl Deletions<'_> {
    fn with_frequencies(self) -> impl Iterator<Item = (f64, f64)> {
        let frequency = move |index: usize| self.frequencies.map_or(1.0, |all| all[index]);
        let pairs =
            self.values.iter().enumerate().map(move |(index, &value)| (value, frequency(index)));
        pairs.filter(|&(_, frequency)| frequency > 0.0)
    }

    /// Whether they are worth vector code.
    fn are_plain(self) -> bool {
        self.frequencies.is_none() && self.values.len() >= 16
    }

    fn pivot(self) -> f64 {
        self.values.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0)
    }

    /// How far the finite values lie from the first of them.
    fn reach(self, job: &Job) -> Result<f64> {
        let pivot = self.pivot();
        // An infinity times zero is NaN, which is passed over.
        let distance = move |value: f64| (value - pivot).abs() + value * 0.0;
        by_shares(job, self.values, |piece| largest(piece, distance), f64::max)
    }

    fn centre(self, job: &Job) -> Result<Centre> {
        let pivot = self.pivot();
        if self.are_plain() {
            let of_piece = |piece: &[f64]| sum(piece, move |value| value - pivot);
            let total = by_shares(job, self.values, of_piece, |a, b| a + b)?;
            let size = self.values.len() as f64;
            if total.is_finite() {
                return Ok(Centre { pivot, shift: total / size, size, undefined: 0.0 });
            }
        }
        let [mut size, mut defined, mut total, mut undefined] = [0.0; 4];
        for (value, frequency) in self.with_frequencies() {
            size += frequency;
            if value.is_finite() {
                defined += frequency;
                total += frequency * (value - pivot);
            } else {
                undefined += value;
            }
        }
        Ok(Centre { pivot, shift: total / defined.max(1.0), size: size.max(1.0), undefined })
    }

    /// The sums of the squares, cubes and fourth powers of the influence values times `unit`.
    fn powers(self, job: &Job, centre: Centre, unit: f64) -> Result<[f64; 3]> {
        if !self.are_plain() || centre.undefined != 0.0 {
            return Ok(self.powers_one_by_one(centre, unit));
        }
        let factor = (1.0 - 1.0 / centre.size) * unit;
        let of_piece = |piece: &[f64]| {
            let (eights, values) = piece.as_chunks::<8>();
            let sums = vectorized!(simd => {
                let [mut squares, mut cubes, mut fourths] = [f64x8::splat(simd, 0.0); 3];
                for eight in eights {
                    let gaps = f64x8::from_slice(simd, eight) - centre.pivot - centre.shift;
                    let influence = gaps * -factor;
                    let square = influence * influence;
                    squares += square;
                    cubes += square * influence;
                    fourths += square * square;
                }
                [squares.to_array(), cubes.to_array(), fourths.to_array()]
            });
            let rest = Deletions { values, frequencies: None }.powers_one_by_one(centre, unit);
            added(sums.map(|lanes| lanes.iter().sum()), rest)
        };
        by_shares(job, self.values, of_piece, added)
    }

    fn powers_one_by_one(self, centre: Centre, unit: f64) -> [f64; 3] {
        self.with_frequencies().fold([0.0; 3], |sums, (value, frequency)| {
            let influence = centre.influence(value) * unit;
            let square = frequency * influence * influence;
            added(sums, [square, square * influence, square * influence * influence])
        })
    }

    /// Whether there are ties, and at most three distinct values, as in a median's jackknife.
    fn have_few_values(self) -> bool {
        let most = self.values.len().saturating_sub(1).min(3);
        let mut seen = [0; 3];
        let mut count = 0;
        for value in self.values {
            let bits = (value + 0.0).to_bits();
            if !seen[..count].contains(&bits) {
                if count == most {
                    return false;
                }
                seen[count] = bits;
                count += 1;
            }
        }
        count > 0
    }
}

fn added(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

/// Of one cell, over all the strata of all the samples.
#[derive(Debug, Clone, Copy, Default)]
pub struct Influence {
    /// Efron's (1987), for the BCa interval.
    pub acceleration: f64,
    pub standard_error: f64,
    /// Satterthwaite's.
    pub degrees_of_freedom: f64,
    /// Quenouille's, where every unit was deleted.
    pub bias: f64,
    /// Whether the jackknife has too few distinct values to say much about the spread.
    pub is_lumpy: bool,
    /// The sum of the fourth powers of the influence values over the squared sum of their squares.
    pub concentration: f64,
    /// The number of deletions, with their frequencies.
    pub count: f64,
}

impl Influence {
    /// `estimates` has a row of groups for each output, and so has the result.
    pub fn of_cells(job: &Job, samples: &[Jackknife], estimates: &[f64]) -> Result<Vec<Self>> {
        require!(!samples.is_empty(), "there is no jackknife");
        for sample in samples {
            sample.check()?;
            require!(
                sample.outputs == samples[0].outputs
                    && sample.outputs * sample.groups() == estimates.len(),
                "the jackknife does not fit the estimates"
            );
        }
        let groups = samples[0].groups();
        let deletions = samples.iter().map(Jackknife::width).sum::<usize>() / groups.max(1);
        let mut cells = memory::collect(estimates.iter().map(|_| Self::default()))?;
        for_each_cell(job, 100 + deletions, (&mut cells, 1), |(): &mut (), cell, out| {
            out[0] = Self::of(job, samples, (cell / groups, cell % groups), estimates[cell])?;
            Ok(())
        })?;
        Ok(cells)
    }

    fn of(
        job: &Job,
        samples: &[Jackknife],
        (output, group): (usize, usize),
        estimate: f64,
    ) -> Result<Self> {
        let mut by_sample = samples.iter().map(|sample| sample.of_group(output, group));
        let is_lumpy = by_sample.clone().any(|deletions| deletions.frequencies.is_some())
            || by_sample.clone().all(Deletions::have_few_values);
        let reach = by_sample
            .try_fold(0.0, |most, deletions| Result::Ok(deletions.reach(job)?.max(most)))?;
        let scale = power_of_two_above(reach);

        let mut cell = Self { is_lumpy, ..Self::default() };
        let mut powers = [0.0; 3];
        let mut variance = 0.0;
        let mut variance_of_variance = 0.0;
        let mut pacer = job.pacer();
        for sample in samples {
            for range in ranges(sample.bounds(group)) {
                pacer.step(range.len())?;
                let stratum = sample.deletions(output, range);
                let centre = stratum.centre(job)?;
                let of_stratum = stratum.powers(job, centre, 1.0 / scale)?;
                let degrees_of_freedom = (centre.size - 1.0).max(1.0);
                let part = of_stratum[0] * centre.size / degrees_of_freedom;
                powers = added(powers, of_stratum);
                variance += part;
                variance_of_variance += part * part / degrees_of_freedom;
                cell.bias += centre.bias(estimate);
                cell.count += centre.size;
                cell.degrees_of_freedom += centre.size - 1.0;
            }
        }
        let [squares, cubes, fourths] = powers;
        if squares > 0.0 {
            cell.acceleration = cubes / (squares * squares.sqrt()) / 6.0;
            cell.standard_error = scale * variance.sqrt();
            cell.degrees_of_freedom = variance * variance / variance_of_variance;
            cell.concentration = fourths / (squares * squares);
        }
        Ok(cell)
    }
}
