"""The bootstrap: check, draw, reduce, wrap."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._data.arguments import choice, flag, fraction, omits, resample_count, share
from .._data.columns import Omit
from .._data.resources import Resources
from .._data.seeds import seed_from
from .._data.table import is_dask, samples_from
from .._data.types import Floats, NanPolicy, Rng
from .._results.bootstrap import BootstrapResult
from .._results.cells import Grid
from .._results.intervals import ALTERNATIVES
from .conclusions import Wanted, conclude, shortage, undefined
from .design import designs_of, groups_of
from .evidence import Evidence
from .methods import METHODS
from .schemes import Scheme, scheme_from
from .sources import Settings, Source, source_for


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
        One of `bootfold.stats`, its name, or a list or a dict of either; these run compiled. Or any
        function, which gets a resample in the form of ``data`` (a tuple is unpacked, and a list
        becomes an array) and returns a number, a vector or a dict.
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
        Compiled work takes all the cores unless this limits it. Python functions run serially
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
    settings = Settings(
        resample_count(n_resamples, 2), choice("method", method, METHODS), scheme_from(scheme)
    )
    wanted = Wanted(
        fraction("confidence_level", confidence_level),
        choice("alternative", alternative, ALTERNATIVES),
        share("max_failed", max_failed),
        flag("keep_replicates", keep_replicates),
    )
    omit, seed = omits(nan_policy), seed_from(rng)
    with Resources(n_jobs, progress) as resources:
        if is_dask(data):
            from .pieces.distributed import bootstrap_partitions

            unusable = {
                "scheme": scheme,
                "paired": paired,
                "vectorized": vectorized,
                "n_jobs": n_jobs,
                "progress": progress or None,
            }
            grid, n_clusters = bootstrap_partitions(
                data, statistic, (strata, clusters, by), unusable, omit, settings, wanted, seed
            )
        else:
            samples = samples_from(data, paired)
            designs = designs_of(samples, omit, strata, clusters, by)
            source = source_for(statistic, samples, designs, omit, vectorized, settings, resources)
            n_clusters = source.count_clusters()
            cells = conclude(source, designs, groups_of(designs, source.dropped, seed), wanted)
            grid = Grid.of(
                cells, source.names, source.is_scalar, designs[0].by_names(), source.notes
            )
    return BootstrapResult(
        grid, settings.n_resamples, wanted.confidence_level, wanted.alternative, seed, n_clusters
    )


def ungrouped_evidence(
    data: Any,
    statistic: Any,
    paired: bool | None,
    design: tuple[Any, Any],
    omit: Omit,
    settings: Settings,
    seed: int,
    resources: Resources,
) -> tuple[Source, list[Evidence], int]:
    """Of data without groups. Also returns the number of rows that no statistic could use."""
    samples = samples_from(data, paired)
    designs = designs_of(samples, omit, *design)
    source = source_for(statistic, samples, designs, omit, None, settings, resources)
    [group] = groups_of(designs, source.dropped, seed)
    if (problem := shortage(group, designs, source)) is not None:
        raise ValueError(problem[1])
    [findings] = source.run([group])
    for index, evidence in enumerate(findings.evidence):
        if not math.isfinite(evidence.estimate):
            raise undefined(source, index)
    return source, findings.evidence, sum(table.n_rows for table in samples) - group.n_rows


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
    with Resources(n_jobs, progress) as resources:
        source, evidence, _ = ungrouped_evidence(
            data,
            statistic,
            paired,
            (None, None),
            None,
            Settings(resample_count(n_resamples)),
            seed_from(rng),
            resources,
        )
    return (
        evidence[0].replicates
        if source.is_scalar
        else np.stack([own.replicates for own in evidence], axis=1)
    )
