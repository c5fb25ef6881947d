//! Models fitted to some rows and applied to others.

mod basis;
mod factor;
mod gram;
mod likelihood;
pub mod linear;
pub mod logistic;
pub mod loo;
pub mod neighbours;
mod solve;
mod splits;
mod stepwise;
mod terms;
mod tree;

pub use basis::{Basis, Sample};
pub use splits::Splits;
pub use terms::{MAX_TERMS, Terms};
