//! Models fitted to some rows and applied to others.

mod basis;
mod dual;
mod factor;
mod gram;
pub mod linear;
pub mod logistic;
pub mod loo;
pub mod model;
pub mod neighbours;
mod polynomial;
mod sandwich;
pub mod screen;
mod solve;
mod splits;
mod stepwise;
mod terms;

pub use basis::{Basis, Dataset};
pub use splits::Splits;
pub use terms::{MAX_TERMS, Terms};

use crate::runtime::{Error, Result, require};
use model::{Model, Settings};

/// The model of this name. `classes` is the number of classes that `y` numbers, or 0 for a regression.
pub fn build(name: &str, candidates: &[Settings], classes: usize) -> Result<Box<dyn Model>> {
    require!(!candidates.is_empty(), "there are no candidates");
    Ok(match name {
        "linear" => Box::new(linear::LinearModel::new(candidates)?),
        "logistic" => Box::new(logistic::LogisticModel::new(candidates, classes)?),
        "neighbours" => Box::new(neighbours::NeighboursModel::new(candidates, classes)?),
        _ => return Err(Error::Invalid(format!("there is no model named {name:?}"))),
    })
}
