//! Finding the distinct rows of data that have few: conversions, ratings, a confusion matrix.

use crate::matrix::pieces;
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result};
use foldhash::HashMap;
use std::ops::Range;

/// The first row of a kind, and how many rows are of that kind.
pub type Cell = (usize, usize);

/// Up to this many cells, comparing every row with each is quicker than hashing it.
pub const FEW: usize = 8;
const STEP: usize = 1024;

pub struct Columns<'a> {
    pub numbers: Vec<&'a [f64]>,
    pub masks: Vec<&'a [u8]>,
}

#[derive(Default)]
struct Tally {
    cells: Vec<Cell>,
    positions: HashMap<Vec<u64>, usize>,
    key: Vec<u64>,
}

impl Columns<'_> {
    fn add(&self, tally: &mut Tally, (row, count): Cell) {
        tally.key.clear();
        tally.key.extend(self.numbers.iter().map(|column| column[row].to_bits()));
        tally.key.extend(self.masks.iter().map(|mask| u64::from(mask[row])));
        match tally.positions.get(&tally.key) {
            Some(&position) => tally.cells[position].1 += count,
            None => {
                tally.positions.insert(tally.key.clone(), tally.cells.len());
                tally.cells.push((row, count));
            }
        }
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
                self.add(&mut tally, (row, 1));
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
            let parts = job.map(rows.len(), pieces(glance.end..rows.end, 256 * STEP), |share| {
                Ok(self.tally(share, most))
            })?;
            let Some(parts) = parts.into_iter().collect::<Option<Vec<_>>>() else {
                return Ok(None);
            };
            let mut tally = Tally::default();
            cells.into_iter().chain(parts.concat()).for_each(|cell| self.add(&mut tally, cell));
            cells = tally.cells;
        }
        Ok((cells.len() <= most).then_some(cells))
    }
}
