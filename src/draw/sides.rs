//! The two sides of a split, as lists of rows.

use super::{Counts, Draw, Seed, Units};
use crate::matrix::{Panel, pieces, sum};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use fearless_simd::{mask64x8, prelude::*, u64x8};

const PER_TASK: usize = 1 << 16;

/// Fills `out` with the rows, from `first` on, whose bits are set.
fn list_marked(marks: &[u8], first: usize, mut out: &mut [i64]) {
    vectorized!(simd => {
        let mut rows = u64x8::from_fn(simd, |lane| (first + lane) as u64);
        for &marks in marks {
            let listed: [i64; 8] = bytemuck::cast(rows.compress(mask64x8::from_bitmask(simd, marks.into())).to_array());
            let count = (marks.count_ones() as usize).min(out.len());
            match out.first_chunk_mut() {
                Some(room) => *room = listed,
                None => out[..count].copy_from_slice(&listed[..count]),
            }
            out = &mut std::mem::take(&mut out)[count..];
            rows += 8;
        }
    });
}

/// All the other rows and the test rows, which are ascending.
pub fn sides(job: &Job, test: &[u32], rows: usize) -> Result<[Vec<i64>; 2]> {
    let is_ascending =
        vectorized!(test.iter().zip(test.iter().skip(1)).fold(true, |all, (a, b)| all & (a < b)));
    require!(
        is_ascending && test.last().is_none_or(|&row| (row as usize) < rows),
        "the test rows are out of order"
    );
    let (mut train, mut tested) = (memory::zeros(rows - test.len())?, memory::zeros(test.len())?);
    let (mut rest, mut of_train, mut of_test) = (test, &mut train[..], &mut tested[..]);
    let tasks = pieces(0..rows, PER_TASK).filter_map(|task| {
        let held_out = rest.split_off(..rest.partition_point(|&row| (row as usize) < task.end))?;
        Some((
            task.start,
            held_out,
            of_train.split_off_mut(..task.len() - held_out.len())?,
            of_test.split_off_mut(..held_out.len())?,
        ))
    });
    job.for_each(rows / 3, tasks, |(first, test, train, tested)| {
        let mut is_train = vec![u8::MAX; (test.len() + train.len()).div_ceil(8)];
        for (&row, slot) in test.iter().zip(tested) {
            is_train[(row as usize - first) / 8] &= !(1 << (row % 8));
            *slot = row.into();
        }
        list_marked(&is_train, first, train);
        Ok(())
    })?;
    Ok([train, tested])
}

/// Lists each row from `first` on as often as it counts, and those of no count apart.
fn list_counted(counts: &[u8], first: usize, rows: &mut [u32], missed: &mut [u32]) {
    let (mut drawn, mut left) = (0, 0);
    // Every row is written whether it is wanted or not, since a branch could not be predicted.
    vectorized!(for (row, &count) in (first as u32..).zip(counts) {
        match rows.get_mut(drawn..drawn + 8) {
            Some(room) if count <= 8 => room.fill(row),
            _ => rows[drawn..][..count.into()].fill(row),
        }
        if let Some(slot) = missed.get_mut(left) {
            *slot = row;
        }
        (drawn, left) = (drawn + usize::from(count), left + usize::from(count == 0));
    });
}

/// At most 64 resamples, each as its rows in order and the rows that it missed.
pub fn bags(job: &Job, units: &Units, count: usize, seed: Seed) -> Result<Vec<[Vec<u32>; 2]>> {
    require!(count <= 64, "at most 64 resamples are listed at once");
    let draw = Counts::new(units, seed)?;
    let mut counts = Panel::new(units.count() + 64, count.next_multiple_of(draw.block()))?;
    draw.draw_all(0..count, &mut counts);
    job.map(count * units.rows(), 0..count, |column| {
        let mut of_rows = units.row_weights()?;
        let counts = units.spread(&counts.whole(column)[..units.count()], &mut of_rows);
        let sizes = job.map(counts.len() / 8, counts.chunks(PER_TASK), |counts| {
            Ok([sum(counts, f64::from), sum(counts, |count| f64::from(count == 0))]
                .map(|size| size as usize))
        })?;
        let [rows, missed] =
            [0, 1].map(|side| memory::zeros(sizes.iter().map(|size| size[side]).sum()));
        let (mut rows, mut missed) = (rows?, missed?);
        let (mut of_rows, mut of_missed) = (&mut rows[..], &mut missed[..]);
        let tasks = sizes.iter().filter_map(|sizes| {
            Some((of_rows.split_off_mut(..sizes[0])?, of_missed.split_off_mut(..sizes[1])?))
        });
        job.for_each(
            counts.len(),
            counts.chunks(PER_TASK).zip(tasks).enumerate(),
            |(index, (counts, (rows, missed)))| {
                list_counted(counts, index * PER_TASK, rows, missed);
                Ok(())
            },
        )?;
        Ok([rows, missed])
    })
}
