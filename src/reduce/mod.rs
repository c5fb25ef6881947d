//! What a resample gives. A statistic evaluates weighted columns, and knows nothing of schemes.

pub mod association;
mod batches;
pub mod bootstrap;
pub mod cells;
mod evaluate;
mod exact;
mod features;
pub mod inputs;
pub mod jackknife;
mod order;
mod order_statistics;
pub mod partial;
pub mod permutation;
pub mod plan;
pub mod replacements;
mod replicate;
pub mod request;
pub mod resample;
mod statistics;
mod studentize;
mod sums;

pub use evaluate::Segments;
pub use order::Order;
pub use statistics::{Primitive, Statistic, built_in};
