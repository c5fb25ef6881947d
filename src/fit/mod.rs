//! Models fitted to some rows and applied to others.

mod basis;
mod dual;
mod factor;
mod gram;
pub mod linear;
pub mod logistic;
pub mod loo;
pub mod neighbours;
pub mod screen;
mod solve;
mod splits;
mod stepwise;
mod terms;

pub use basis::{Basis, Sample};
pub use splits::Splits;
pub use terms::{MAX_TERMS, Terms};
