//! The three ways in which the core fails.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The input cannot be used; the text says why.
    Invalid(String),
    /// A buffer of this many bytes could not be had.
    OutOfMemory(u128),
    /// The watcher of the job asked it to stop.
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::runtime::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
