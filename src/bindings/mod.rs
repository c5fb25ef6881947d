//! The extension module `bootfold._core`: numpy in, numpy out, and no logic of its own.

mod arrays;
mod call;
mod design;
mod distributions;
mod draw;
mod fit;
mod partial;
mod reduce;
mod texts;

use crate::runtime::reserve::Allocator;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// Only the GIL keeps the strings that `factorize_strings` borrows alive.
#[pymodule(gil_used = true)]
mod _core {
    use super::*;

    #[pymodule_export]
    use super::fit::{fit, held_out, leverage, linear_influence, loo_residuals, predict, screen};
    #[pymodule_export]
    use arrays::{are_self_equal, first_non_finite};
    #[pymodule_export]
    use call::{cores, simd_level};
    #[pymodule_export]
    use design::{bags, deletion_groups, fill_labels, fill_units};
    #[pymodule_export]
    use distributions::{beta_cdf, chi_squared_quantile, normal_quantile, t_quantile};
    #[pymodule_export]
    use draw::{
        child_seed, factorize, factorize_close, fill_indices, fold_labels, fold_rows, gather,
        group_positions, hold_out, sides,
    };
    #[pymodule_export]
    use partial::{partial_finish, partial_restandardize, partial_standardizations, partial_sums};
    #[pymodule_export]
    use reduce::{bootstrap, distinct, evaluate, permute, permuted_products, summarize};
    #[pymodule_export]
    use texts::{factorize_arrow, factorize_records, factorize_strings, seeds_of_strings};

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
