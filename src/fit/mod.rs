//! Models fitted to some rows and applied to others.

mod basis;
mod dual;
mod factor;
mod gram;
mod likelihood;
pub mod linear;
pub mod logistic;
pub mod loo;
mod nearest;
pub mod neighbours;
pub mod screen;
mod sieve;
mod solve;
mod splits;
mod stepwise;
mod terms;
mod tree;

pub use basis::{Basis, Sample};
pub use splits::Splits;
pub use terms::{MAX_TERMS, Terms};
