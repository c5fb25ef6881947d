//! Models fitted to some rows and applied to others.

mod basis;
mod factor;
pub mod linear;
pub mod loo;
mod solve;
mod splits;
mod terms;

pub use basis::{Basis, Sample};
pub use splits::Splits;
pub use terms::{MAX_TERMS, Terms};
