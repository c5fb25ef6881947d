//! Finding the distinct rows of data that have few: conversions, ratings, a confusion matrix.
//! Each distinct row is a cell of a multinomial.

use crate::draw::Units;
use crate::labels::numbering::{BATCH, Numbering};
use crate::matrix::pieces;
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The first row of a kind, and how many rows are of that kind.
pub type Cell = (usize, usize);

/// Up to this many cells, comparing every row with each is quicker than hashing it.
const FEW: usize = 12;

pub struct Columns<'a> {
    pub numbers: Vec<&'a [f64]>,
    pub masks: Vec<&'a [u8]>,
}

/// One row of each kind in each stratum.
pub struct Cells {
    pub rows: Vec<usize>,
    frequencies: Vec<f64>,
    bounds: Vec<usize>,
}

impl Cells {
    /// The most cells that are quicker to draw than these units, if any are.
    pub fn most(units: &Units, walks_rows: bool) -> Option<usize> {
        // A binomial draw costs as much as this many rows' counts.
        let rows_per_cell = if walks_rows { 200 } else { 400 };
        let most = (units.rows() / rows_per_cell).min(4096);
        let is_knifed = || units.strata().any(|stratum| units.is_knifed(stratum.len()));
        (most >= 2 && units.clusters().is_none() && !is_knifed()).then_some(most)
    }

    /// `None` if there are more than `most`.
    pub fn of(job: &Job, columns: &Columns, units: &Units, most: usize) -> Result<Option<Self>> {
        let mut cells = Vec::new();
        let mut bounds = vec![0];
        for stratum in units.strata() {
            let Some(found) = columns.cells(job, stratum, most - cells.len())? else {
                return Ok(None);
            };
            cells.extend(found);
            bounds.push(cells.len());
        }
        let (rows, frequencies) = cells.into_iter().map(|(row, count)| (row, count as f64)).unzip();
        Ok(Some(Self { rows, frequencies, bounds }))
    }

    pub fn units(&self) -> Result<Units<'_>> {
        Units::of_cells(&self.frequencies, self.bounds.clone())
    }

    pub fn pick<T: Copy>(&self, column: &[T]) -> Result<Vec<T>> {
        memory::collect(self.rows.iter().map(|&row| column[row]))
    }
}

/// Rows are numbered by a hash of their fields.
#[derive(Default)]
struct Tally {
    cells: Vec<Cell>,
    numbering: Numbering,
}

impl Columns<'_> {
    /// Counts each of at most a batch of rows `count` times. False in the rare case that two kinds
    /// of rows have one hash.
    fn add(
        &self,
        tally: &mut Tally,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
        count: impl Fn(usize) -> usize,
    ) -> Result<bool> {
        let (mut keys, mut numbers) = (vec![0u64; rows.len()], vec![0; rows.len()]);
        let mix = |key: u64, bits: u64| {
            (key ^ key >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ bits
        };
        vectorized!({
            for column in &self.numbers {
                keys.iter_mut()
                    .zip(rows.clone())
                    .for_each(|(key, row)| *key = mix(*key, column[row].to_bits()));
            }
            for mask in &self.masks {
                keys.iter_mut()
                    .zip(rows.clone())
                    .for_each(|(key, row)| *key = mix(*key, mask[row].into()));
            }
        });
        tally.numbering.number((&keys, 0), &mut numbers)?;
        let cells = &mut tally.cells;
        for (index, (&number, row)) in numbers.iter().zip(rows.clone()).enumerate() {
            match cells.get_mut(number as usize) {
                Some(cell) => cell.1 += count(index),
                None => cells.push((row, count(index))),
            }
        }
        // Where all fields but the last are equal, so is the last, or the hashes would differ.
        let pairs = numbers.iter().map(|&number| cells[number as usize].0).zip(rows);
        let earlier = &self.numbers[..self.numbers.len() - usize::from(self.masks.is_empty())];
        Ok(earlier.iter().all(|column| {
            pairs.clone().all(|(model, row)| column[model].to_bits() == column[row].to_bits())
        }) && self
            .masks
            .iter()
            .all(|mask| pairs.clone().all(|(model, row)| mask[model] == mask[row])))
    }

    /// How many of a whole batch of rows are like the model.
    fn count_like(&self, model: usize, first: usize) -> usize {
        let mut count = 0;
        vectorized!(for top in (first..first + BATCH).step_by(64) {
            let mut differences = [0; 64];
            for column in &self.numbers {
                let (bits, values) = (column[model].to_bits(), &column[top..][..64]);
                (0..64).for_each(|row| differences[row] |= values[row].to_bits() ^ bits);
            }
            for mask in &self.masks {
                let (flag, flags) = (mask[model], &mask[top..][..64]);
                (0..64).for_each(|row| differences[row] |= u64::from(flags[row] ^ flag));
            }
            count +=
                differences.iter().map(|&difference| usize::from(difference == 0)).sum::<usize>();
        });
        count
    }

    fn tally(&self, job: &Job, rows: Range<usize>, most: usize) -> Result<Option<Vec<Cell>>> {
        let mut tally = Tally::default();
        // Continuous data give up after the first few rows.
        let start = rows.end.min(rows.start + (most + 1).min(64));
        let mut pacer = job.pacer();
        for piece in std::iter::once(rows.start..start).chain(pieces(start..rows.end, BATCH)) {
            pacer.step(FEW * piece.len() * self.numbers.len())?;
            if tally.cells.len() <= FEW && piece.len() == BATCH {
                let counts = Vec::from_iter(
                    tally.cells.iter().map(|&(model, _)| self.count_like(model, piece.start)),
                );
                if counts.iter().sum::<usize>() == BATCH {
                    tally.cells.iter_mut().zip(counts).for_each(|(cell, count)| cell.1 += count);
                    continue;
                }
            }
            if !self.add(&mut tally, piece, |_| 1)? || tally.cells.len() > most {
                return Ok(None);
            }
        }
        Ok(Some(tally.cells))
    }

    /// The cells in order of first appearance, unless there are more than `most`.
    pub fn cells(&self, job: &Job, rows: Range<usize>, most: usize) -> Result<Option<Vec<Cell>>> {
        const PER_TASK: usize = 1 << 18;
        if rows.len() <= PER_TASK {
            return self.tally(job, rows, most);
        }
        let are_many = AtomicBool::new(false);
        let parts = job.map(rows.len(), pieces(rows, PER_TASK), |task| {
            let cells = if are_many.load(Relaxed) { None } else { self.tally(job, task, most)? };
            are_many.fetch_or(cells.is_none(), Relaxed);
            Ok(cells.unwrap_or_default())
        })?;
        let mut tally = Tally::default();
        for cells in parts.iter().flat_map(|cells| cells.chunks(BATCH)) {
            if are_many.load(Relaxed)
                || !self.add(&mut tally, cells.iter().map(|cell| cell.0), |index| cells[index].1)?
            {
                return Ok(None);
            }
        }
        Ok((!are_many.into_inner() && tally.cells.len() <= most).then_some(tally.cells))
    }
}
