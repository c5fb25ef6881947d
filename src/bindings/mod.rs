//! The extension module `bootfold._core`: numpy in, numpy out, and no logic of its own.

mod arrays;
mod call;
mod data_summary;
mod design;
mod distributions;
mod draw;
mod fit;
mod partial;
mod plan;
mod primitive;
mod properties;
mod reduce;
mod resample;
mod summary;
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
    use super::resample::{Jackknife, Permuted, Resampled, associate, permute, resample};
    #[pymodule_export]
    use arrays::{are_self_equal, first_non_finite};
    #[pymodule_export]
    use call::{cores, simd_level};
    #[pymodule_export]
    use data_summary::{Proportions, Sorted, block_lengths, proportions, sorted_values};
    #[pymodule_export]
    use design::{bags, deletion_groups, fill_labels, fill_units, replacements};
    #[pymodule_export]
    use distributions::{
        beta_cdf, chi_squared_quantile, normal_cdf, normal_quantile, order_rank, t_cdf, t_quantile,
    };
    #[pymodule_export]
    use draw::{
        child_seed, factorize, factorize_close, fill_indices, fold_labels, fold_rows, gather,
        group_positions, hold_out, sides,
    };
    #[pymodule_export]
    use partial::{
        PartialSums, partial_finish, partial_restandardize, partial_standardizations, partial_sums,
    };
    #[pymodule_export]
    use plan::Partition;
    #[pymodule_export]
    use properties::{Properties, declared_properties};
    #[pymodule_export]
    use reduce::{distinct, evaluate};
    #[pymodule_export]
    use summary::{
        Influence, Summaries, child_seeds, influence, influence_values, midranks, pivots,
        quantiles, summarize, summarize_rows,
    };
    #[pymodule_export]
    use texts::{factorize_arrow, factorize_records, factorize_strings, seeds_of_strings};

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
