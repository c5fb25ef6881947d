//! Who is in a resample. A draw yields counts, weights, indices or folds, and knows nothing of
//! statistics.

pub mod blocks;
mod cells;
mod counts;
pub mod folds;
mod independent;
pub mod indices;
pub mod membership;
mod observed;
pub mod partition;
mod per_lane;
mod poisson;
pub mod relabel;
pub mod sides;
mod stream;
mod tiles;
mod units;
pub mod weights;

pub use cells::Multinomial;
pub use counts::Counts;
pub use independent::Independent;
pub use observed::Observed;
pub use per_lane::REPLICATE_LANES;
pub use stream::{Seed, Stream, shuffle};
pub use tiles::{Draw, Tile};
pub use units::Units;
