"""The bootstrap: check, resample, summarize."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from .._data.arguments import omits, resample_count
from .._data.design import designs_of
from .._data.resources import Resources
from .._data.seeds import seed_from
from .._data.table import is_dask, samples_from
from .._data.types import Floats, NanPolicy, Rng
from .._intervals.auto import METHODS
from .._results.bootstrap import BootstrapResult
from .._results.estimates import Estimates
from .failures import OK
from .problem import Problem
from .schemes.scheme import WITH_REPLACEMENT, Scheme, scheme_from
from .summary import IntervalOptions, Summary


def bootstrap(
    data: Any,
    statistic: Any,
    *,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    paired: bool | None = None,
    scheme: Scheme | None = None,
    strata: Any = None,
    clusters: Any = None,
    by: Any = None,
    vectorized: bool | None = None,
    max_failed: float = 0.01,
    keep_replicates: bool = True,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> BootstrapResult:
    """Estimate a statistic, with its standard error and a confidence interval.

    Parameters
    ----------
    data : array, list, dict of columns, dataframe, series, or a tuple of arrays
        Rows are observations, and stay whole. A Dask dataframe is reduced where it lives, as
        by a `StreamingBootstrap`.
    statistic
        One of `bootfold.stats`, or its name; these run compiled. Or any
        function, which gets a resample in the form of ``data`` (a tuple is unpacked, and a list
        becomes an array) and returns a number, a vector or a dict. Or a list or a dict of those,
        which all see the same resamples.
    n_resamples : int
    confidence_level : float
    method : {"auto", "percentile", "basic", "normal", "bca", "studentized"}
        ``"auto"`` is the interval with the best measured coverage for the case.
    alternative : {"two-sided", "less", "greater"}
        ``"less"`` gives only an upper bound, and ``"greater"`` only a lower one.
    paired : bool, optional
        For a tuple of arrays: whether their rows belong together, or are independent samples.
    scheme : Blocks, Bayesian, Residuals, Wild or Parametric, optional
        By default rows, or clusters, are drawn with replacement.
    strata, clusters, by : array, column name or list of names, optional
        Each stratum keeps its size. Clusters are drawn whole. Each group of ``by`` gets a
        bootstrap of its own, which no other group changes.
    vectorized : bool, optional
        Whether the function takes a batch of one-dimensional resamples along ``axis``. By
        default, whether it has such a parameter.
    max_failed : float
        The largest share of NaN replicates that may be left out, with a warning.
    keep_replicates : bool
        Without them a result is small, but gives no further intervals, p-values or histogram.
    nan_policy : {"raise", "omit"}
        With ``"omit"`` each built-in skips the rows that are incomplete in its own columns, and a
        function gets only complete rows. Otherwise a function gets missing values as they are.
    rng : int, SeedSequence or Generator, optional
        The result records a ``seed`` that repeats the run, on any number of threads or workers.
    n_jobs : int, optional
        BuiltIns work takes all the cores unless this limits it. Python functions run serially
        unless this is set, and then through joblib.
    progress : bool, optional
        By default, a bar appears after two seconds in a terminal or a notebook.

    Returns
    -------
    BootstrapResult

    Examples
    --------
    >>> result = bf.bootstrap([12.1, 9.8, 14.3, 10.6, 31.0, 11.8], "mean", rng=1)
    >>> low, high = result.confidence_interval
    >>> low < result.estimate < high
    True
    """
    options = IntervalOptions.checked(
        method=method,
        confidence_level=confidence_level,
        alternative=alternative,
        max_failed=max_failed,
        keep_replicates=keep_replicates,
    )
    n_resamples = resample_count(n_resamples, 2)
    omit = omits(nan_policy)
    seed = seed_from(rng)
    resources = Resources(n_jobs, progress)
    if is_dask(data):
        from .pieces.distributed import Keys, Reduction, bootstrap_partitions

        unusable = {"scheme": scheme, "paired": paired, "vectorized": vectorized, "n_jobs": n_jobs}
        for name, value in (unusable | {"progress": progress or None}).items():
            if value is not None:
                raise ValueError(f"{name} cannot be honoured for a Dask dataframe")
        reduction = Reduction(statistic, Keys(strata, clusters, by), omit, n_resamples, seed)
        return bootstrap_partitions(data, reduction, options)

    scheme = scheme_from(scheme)
    scheme._check_method(options.method)
    designs = designs_of(samples_from(data, paired), omit, strata, clusters, by)
    with resources:
        problem = Problem(
            statistic, designs, scheme, resources, omit=omit, seed=seed, vectorized=vectorized
        )
        summary = Summary((len(problem.names), problem.groups.count), n_resamples, options)
        for block in problem.resample(n_resamples, METHODS[options.method]):
            with np.errstate(all="ignore"):
                summary.add(*block)
    if len(problem.usable_groups) < problem.groups.count:
        summary.status[:] = problem.status
        summary.estimate[:, problem.status != OK] = problem.estimates_of_short_groups()
    if omit:
        problem.count_omitted(summary.n_omitted)
    columns = summary.columns(problem.failures(options.max_failed))
    columns["n_rows"] = reduce(np.add, [each.n_rows for each in problem.partitions])[:, None]
    if problem.n_clusters:
        columns["group_clusters"] = reduce(np.add, [each.n_units for each in problem.partitions])[
            :, None
        ]
    estimates = Estimates(
        names=problem.names,
        columns=columns,
        is_scalar=problem.evaluator.is_scalar,
        groups=problem.groups.keys,
        by=problem.groups.by,
        notes=tuple(dict.fromkeys(problem.evaluator.notes)),
    )
    return summary.result(estimates, seed, problem.n_clusters)


def bootstrap_replicates(
    data: Any,
    statistic: Any,
    n_resamples: int,
    *,
    paired: bool | None = None,
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Floats:
    """The replicates of a statistic, and nothing else. Undefined ones stay in, as NaN.

    Parameters
    ----------
    data, statistic, n_resamples, paired, rng, n_jobs, progress
        As in `bootstrap`, which draws the same replicates from the same seed.

    Returns
    -------
    ndarray of shape (n_resamples,) or (n_resamples, k)

    Examples
    --------
    >>> bf.bootstrap_replicates([1, 2, 6], {"mean": "mean", "spread": "std"}, 1000, rng=1).shape
    (1000, 2)
    """
    n_resamples = resample_count(n_resamples)
    designs = designs_of(samples_from(data, paired), omit=None)
    with Resources(n_jobs, progress) as resources:
        problem = Problem(
            statistic, designs, WITH_REPLACEMENT, resources, omit=None, seed=seed_from(rng)
        )
        found = [block.resampled for block in problem.resample(n_resamples)]
    problem.failures().check_defined(
        ~np.isfinite(np.concatenate([each.estimate for each in found]))
    )
    if problem.evaluator.is_scalar:
        return found[0].replicates.reshape(-1)
    return np.concatenate([each.replicates[:, 0].T for each in found], axis=1)
