//! Sorting once, so that every resample is a walk over its weights.

use crate::runtime::{Job, Result, memory};

/// Rows by rising value.
pub struct Order {
    pub values: Vec<f64>,
    pub rows: Vec<u32>,
}

/// An integer that sorts as the float does, with the two zeros equal.
fn key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ (((bits as i64) >> 63) as u64 | 1 << 63)
}

/// In halves, so that the work can be shared and stopped.
fn sort<T: Ord + Send>(job: &Job, items: &mut [T]) -> Result<()> {
    let (len, mut piece) = (items.len(), items.len().next_power_of_two());
    while piece > (len / 4).clamp(1 << 12, 1 << 18) {
        job.for_each(len * 3, items.chunks_mut(piece), |items| {
            if items.len() > piece / 2 {
                items.select_nth_unstable(piece / 2);
            }
            Ok(())
        })?;
        piece /= 2;
    }
    job.for_each(len * 15, items.chunks_mut(piece), |items| {
        items.sort_unstable();
        Ok(())
    })
}

impl Order {
    pub fn of(job: &Job, column: &[f64], rows: impl Iterator<Item = usize>) -> Result<Self> {
        let mut keyed =
            memory::collect(rows.map(|row| u128::from(key(column[row])) << 32 | row as u128))?;
        sort(job, &mut keyed)?;
        let rows = memory::collect(keyed.into_iter().map(|keyed| keyed as u32))?;
        Ok(Self { values: memory::collect(rows.iter().map(|&row| column[row as usize]))?, rows })
    }

    /// For each of `others`, which rise, how many values are below it and how many not above it.
    pub fn ranks_of(&self, others: &[f64]) -> Result<Vec<(u32, u32)>> {
        let (mut below, mut not_above) = (0, 0);
        memory::collect(others.iter().map(|other| {
            below += self.values[below..].iter().take_while(|value| *value < other).count();
            not_above +=
                self.values[not_above..].iter().take_while(|value| *value <= other).count();
            (below as u32, not_above as u32)
        }))
    }

    /// The weight of the first 0, 1, 2, … rows.
    pub fn running_weights<W: Copy + Into<f64>>(&self, weights: &[W]) -> Result<Vec<f64>> {
        let (mut running, mut total) = (memory::with_capacity(self.rows.len() + 1)?, 0.0);
        running.push(0.0);
        running.extend(self.rows.iter().map(move |&row| {
            total += weights[row as usize].into();
            total
        }));
        Ok(running)
    }
}
