//! What intervals need to know of replicates, jackknife values and data, for many cells at once.
//!
//! A cell is one statistic in one group. Each is summarized apart from the others, so its result
//! depends neither on them nor on the number of threads.

mod block_lengths;
mod influence;
mod moments;
mod proportions;
mod quantiles;
mod replicates;
mod sorted;

pub use block_lengths::block_lengths;
pub use influence::{Influence, Jackknife};
pub use moments::Summary;
pub use proportions::{Proportion, Proportions};
pub use replicates::{Replicates, Spread};
pub use sorted::Sorted;

use crate::runtime::{Job, Result};

/// Runs `work` with each cell's position and its `width` slots of `out`, on all threads.
/// `nanoseconds` is a rough guess at one cell's time.
fn for_each_cell<T: Send, S: Default>(
    job: &Job,
    nanoseconds: usize,
    (out, width): (&mut [T], usize),
    work: impl Fn(&mut S, usize, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    const NANOSECONDS_PER_BATCH: usize = 50_000;
    if out.is_empty() {
        return Ok(());
    }
    let nanoseconds = nanoseconds + 30;
    let batch = NANOSECONDS_PER_BATCH.div_ceil(nanoseconds);
    job.for_each_with(
        nanoseconds.saturating_mul(out.len() / width),
        out.chunks_mut(batch * width).enumerate(),
        || Ok(S::default()),
        |scratch, (index, out)| {
            let mut cells = (index * batch..).zip(out.chunks_mut(width));
            cells.try_for_each(|(cell, out)| work(scratch, cell, out))
        },
    )
}
