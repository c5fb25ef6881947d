//! Who is in a resample. A draw yields counts, weights, indices or folds, and knows nothing of
//! statistics.

pub mod blocks;
mod cells;
mod counts;
pub mod folds;
mod independent;
pub mod indices;
pub mod labels;
mod poisson;
pub mod relabel;
mod stream;
mod tiles;
mod units;
pub mod weights;

pub use cells::{Multinomial, Observed};
pub use counts::Counts;
pub use independent::Independent;
pub use stream::{Seed, Stream};
pub use tiles::{Draw, Tile};
pub use units::Units;
