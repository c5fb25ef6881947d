"""The benchmarks. `make bench` runs them all; words on the command line pick some by name."""

from __future__ import annotations

import argparse

import inference_jobs as inference
import pipeline_jobs as pipeline
import scale_jobs as scale
import validation_jobs as validation
from harness import Case, run

CASES = [
    Case(inference.mean, 100, library=4, plain_Python=150),
    Case(inference.mean, 1_000),
    Case(inference.mean, 10_000, library=7, numba=2.5),
    Case(inference.mean, 100_000),
    Case(inference.mean, 1_000_000, library=15, numba=8),
    Case(inference.variance, 10_000, library=10),
    Case(inference.alpha, 100, library=20, plain_Python=400),
    Case(inference.alpha, 1_000),
    Case(inference.alpha, 10_000, library=40, numba=2),
    Case(inference.alpha, 1_000_000, library=80, numba=6),
    Case(inference.default_mean, 100, library=5),
    Case(inference.default_mean, 20_000, library=15),
    Case(inference.median, 10_000, library=200),
    Case(inference.auc, 20_000, library=30),
    Case(inference.stationary_blocks, 10_000, library=10),
    Case(inference.clustered_ratio, 1_000_000, 100_000, library=30),
    Case(inference.permuted_means, 5_000, library=30),
    Case(inference.ols, 10_000, 10, library=30),
    Case(inference.conversion_rate, 10_000_000),
    Case(inference.f1, 10_000_000),
    Case(inference.many_groups, 10_000, library=30),
    Case(scale.small_groups, 20_000, library=1 / 8),
    Case(scale.wide_default, 100, 20_000, library=1.5),
    Case(scale.wide_percentile, 100, 20_000, library=3),
    Case(scale.filters, 1_000_000, 200, library=1 / 3),
    Case(scale.many_classes, 100_000, 1_000),
    Case(scale.many_thresholds, 100_000, 1_000),
    Case(scale.text_classes, 20_000),
    Case(scale.lone_strata, 20_000),
    Case(scale.wide_samples, 4_000),
    Case(scale.fixed_cost, 10),
    Case(pipeline.dataframes, 100_000, library=1 / 1.1),
    Case(pipeline.stream, 100_000_000, library=1 / 1.3),
    Case(pipeline.dask_workers, 20_000_000, library=1.7),
    Case(pipeline.slow_callback, 100, library=1.8),
    Case(pipeline.two_threads, 1_000_000, library=1.8),
    Case(pipeline.limit_of_indices, 10_000, 2_000),
    Case(pipeline.limit_of_sums, 100_000, 20),
    Case(pipeline.limit_of_folds, 5_000_000),
    Case(pipeline.limit_of_leverages, 100_000, 50),
    Case(inference.cheap_callback, 1_000, library=4),
    Case(inference.batched_callback, 1_000),
    Case(inference.bootstrap_indices, 10_000, 2_000, library=2.5),
    Case(validation.kfold_labels, 5_000_000, library=6),
    Case(validation.kfold_split, 5_000_000, library=3),
    Case(validation.loo_residuals, 400, 3, library=15, numpy=2.5),
    Case(validation.loo_residuals, 100_000, 50, library=4, numpy=2.5),
    Case(validation.loo_residuals, 1_000_000, 10, library=6, numpy=2.5),
    Case(validation.least_squares, 100_000, 50, library=50, cvmatrix=2.5),
    Case(validation.ridge_path, 20_000, 100, library=15),
    Case(validation.ten_degrees, 400, library=100),
    Case(validation.logistic, 50_000, 20, library=10),
    Case(validation.twenty_neighbourhoods, 5_000, 8, library=40),
    Case(validation.neighbours, 200_000, 3, library=1),
    Case(validation.stepwise_path, 2_000, 30, library=300),
    Case(validation.small_tree, 400, 3, library=1.3),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run the cases whose names contain any of these")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every peer's ratio")
    options = parser.parse_args()
    run(
        [case for case in CASES if any(name in case.name for name in options.names or [""])],
        options.verbose,
    )
