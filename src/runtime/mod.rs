//! What it takes to live inside someone else's process: threads, cancellation, errors, memory and
//! the choice of vector code.

mod error;
mod job;
pub mod memory;
mod pool;
pub mod reserve;
pub mod simd;
mod workspace;

pub(crate) use error::require;
pub use error::{Error, Result};
pub use job::Job;
pub use pool::cores;
pub use workspace::ensure_room;
