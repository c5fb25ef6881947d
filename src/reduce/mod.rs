//! What a resample gives. A statistic evaluates weighted columns, and knows nothing of schemes.

pub mod bootstrap;
mod evaluate;
mod features;
mod jackknife;
mod order;
mod replicate;
mod statistics;
mod summary;
mod sums;

pub use evaluate::Segments;
pub use statistics::{Spec, Statistic};
pub use summary::Summary;
