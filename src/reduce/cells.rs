//! Finding the distinct rows of data that have few: conversions, ratings, a confusion matrix.

use crate::matrix::pieces;
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result};
use foldhash::HashMap;
use std::ops::Range;

/// The first row of a kind, and how many rows are of that kind.
pub type Cell = (usize, usize);

/// Up to this many cells, comparing every row with each is quicker than hashing it.
const FEW: usize = 8;
const STEP: usize = 1024;

pub struct Columns<'a> {
    pub numbers: Vec<&'a [f64]>,
    pub masks: Vec<&'a [u8]>,
}

#[derive(Default)]
struct Tally {
    cells: Vec<Cell>,
    /// By a hash of the row.
    positions: HashMap<u64, usize>,
}

impl Columns<'_> {
    /// `None` in the rare case that two kinds of rows have one hash.
    #[inline(always)]
    fn add(&self, tally: &mut Tally, (row, count): Cell) -> Option<()> {
        let fields = |row: usize| {
            let flags = self.masks.iter().map(move |mask| u64::from(mask[row]));
            self.numbers.iter().map(move |column| column[row].to_bits()).chain(flags)
        };
        let hash = fields(row).fold(0, |hash: u64, bits| {
            hash.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ bits
        });
        let Some(&position) = tally.positions.get(&hash) else {
            tally.positions.insert(hash, tally.cells.len());
            tally.cells.push((row, count));
            return Some(());
        };
        let (model, total) = &mut tally.cells[position];
        *total += count;
        let is_alike =
            self.numbers.iter().all(|column| column[row].to_bits() == column[*model].to_bits())
                && self.masks.iter().all(|mask| mask[row] == mask[*model]);
        is_alike.then_some(())
    }

    fn count_like(&self, model: usize, rows: Range<usize>, differences: &mut [u64; STEP]) -> usize {
        let differences = &mut differences[..rows.len()];
        vectorized!({
            differences.fill(0);
            for column in &self.numbers {
                let bits = column[model].to_bits();
                differences
                    .iter_mut()
                    .zip(&column[rows.clone()])
                    .for_each(|(slot, value)| *slot |= value.to_bits() ^ bits);
            }
            for mask in &self.masks {
                let flag = mask[model];
                differences
                    .iter_mut()
                    .zip(&mask[rows.clone()])
                    .for_each(|(slot, own)| *slot |= u64::from(own ^ flag));
            }
            differences.iter().map(|&difference| usize::from(difference == 0)).sum()
        })
    }

    fn tally(&self, rows: Range<usize>, most: usize) -> Option<Vec<Cell>> {
        let (mut tally, mut differences) = (Tally::default(), [0; STEP]);
        for piece in pieces(rows, STEP) {
            if tally.cells.len() <= FEW {
                let counts: Vec<usize> = tally
                    .cells
                    .iter()
                    .map(|&(model, _)| self.count_like(model, piece.clone(), &mut differences))
                    .collect();
                if counts.iter().sum::<usize>() == piece.len() {
                    tally.cells.iter_mut().zip(counts).for_each(|(cell, count)| cell.1 += count);
                    continue;
                }
            }
            for row in piece {
                self.add(&mut tally, (row, 1))?;
                if tally.cells.len() > most {
                    return None;
                }
            }
        }
        Some(tally.cells)
    }

    /// The cells in order of first appearance, unless there are more than `most`.
    pub fn cells(&self, job: &Job, rows: Range<usize>, most: usize) -> Result<Option<Vec<Cell>>> {
        // Continuous data give up within the first few rows, before any thread is woken.
        let glance = rows.start..rows.end.min(rows.start + 2 * STEP);
        let Some(mut cells) = self.tally(glance.clone(), most) else { return Ok(None) };
        if glance.end < rows.end {
            let parts =
                job.map(2 * rows.len(), pieces(glance.end..rows.end, 32 * STEP), |share| {
                    Ok(self.tally(share, most))
                })?;
            let Some(parts) = parts.into_iter().collect::<Option<Vec<_>>>() else {
                return Ok(None);
            };
            let mut tally = Tally::default();
            if !cells
                .into_iter()
                .chain(parts.concat())
                .all(|cell| self.add(&mut tally, cell).is_some())
            {
                return Ok(None);
            }
            cells = tally.cells;
        }
        Ok((cells.len() <= most).then_some(cells))
    }
}
