//! What a resample gives. A statistic evaluates weighted columns, and knows nothing of schemes.

pub mod bootstrap;
pub mod cells;
mod evaluate;
mod features;
mod jackknife;
mod order;
mod order_statistics;
pub mod partial;
pub mod permutation;
pub mod replacements;
mod replicate;
mod settle;
mod statistics;
mod studentize;
mod summary;
mod sums;

pub use evaluate::Segments;
pub use statistics::{Spec, Statistic};
pub use summary::Summary;
