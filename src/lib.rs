//! The core of bootfold.
//!
//! Every resampling method answers two separate questions: who is in this resample ([`draw`]), and
//! what does it give ([`reduce`], [`fit`]). Only `bindings` knows that Python exists.

#[cfg(feature = "python")]
mod bindings;
pub mod distributions;
pub mod draw;
pub mod fit;
pub mod labels;
pub mod matrix;
pub mod reduce;
pub mod runtime;
pub mod summary;
