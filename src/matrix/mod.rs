//! The dense arithmetic under both the bootstrap and the fits.
//!
//! Data are worked on in panels: a few hundred rows, column by column, that stay in the cache. The
//! products of such tall, thin panels (one side often in bytes) are where a general matrix
//! library is slowest, so they are written here. Factorisations are left to faer.

mod interleaved;
mod panel;
mod products;
mod scan;
mod sparse;
mod standardization;
mod view;

pub use interleaved::{Interleaved, add_sums_of_interleaved, transposed, write_interleaved};
pub use panel::Panel;
pub use products::{Factors, Weight, Weights, add_cross_products, add_gram, add_sums, multiply};
pub use scan::{by_shares, count_levels, dot, first_non_finite, largest, sum};
pub use sparse::{SparseColumn, SparseReader};
pub use standardization::{Standardization, power_of_two_above};
pub use view::{Matrix, Rows};

use crate::runtime::{Result, memory};
use std::ops::Range;

/// `range` cut into pieces of `len`; the last may be shorter.
pub fn pieces(range: Range<usize>, len: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(len).map(move |start| start..end.min(start + len))
}

/// The product, in which no weight makes nothing even of a value that has overflowed.
#[inline(always)]
pub fn weighted(value: f64, weight: f64) -> f64 {
    if weight == 0.0 { 0.0 } else { value * weight }
}

/// A range of rows, and those rows of several columns.
pub type Band<'a, T> = (Range<usize>, Vec<&'a mut [T]>);

/// Cuts all the columns at the same consecutive ranges, so that each band can go to its own thread.
pub fn carve<'a, T>(
    mut columns: Vec<&'a mut [T]>,
    ranges: impl ExactSizeIterator<Item = Range<usize>>,
) -> Result<Vec<Band<'a, T>>> {
    memory::try_collect(ranges.map(|range| {
        let take =
            |column: &mut &'a mut [T]| column.split_off_mut(..range.len()).expect("the ranges fit");
        let band = columns.iter_mut().map(take).collect();
        Ok((range, band))
    }))
}
