"""The bootstrap: check, draw, reduce, wrap."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._input.arguments import choice, fraction, omits, resample_count, warn
from .._input.resources import Resources
from .._input.seeds import seed_from
from .._input.table import is_several, table_of
from .._input.types import Floats, NanPolicy, Rng
from .._results.bootstrap import BootstrapResult, Cell
from .._results.intervals import ALTERNATIVES, SIMPLE, BCa, Draws
from .._statistics.request import bind, built_ins
from .._statistics.scope import Scope
from .callback import Callback


class Run(NamedTuple):
    names: tuple[str, ...]
    is_scalar: bool
    n_rows: int
    estimate: Floats
    replicates: Floats
    jackknife: Floats


def _run(
    data: Any,
    statistic: Any,
    count: int,
    jackknife: bool,
    seed: int,
    vectorized: bool | None,
    omit: bool,
    resources: Resources,
) -> Run:
    table = table_of(data)
    n = table.n_rows
    if n < 2:
        raise ValueError(f"data has {n} rows, and at least 2 are needed")
    if (compiled := built_ins(statistic, [table])) is not None:
        scope = Scope([table], omit, resources.quiet)
        names, terms, is_scalar = bind(compiled, scope)
        parts = _core.bootstrap(
            [leaf.for_core() for leaf in scope.leaves], n, count, jackknife, seed, resources.core
        )
        split = [
            [np.atleast_2d(part)[:, i : i + 1] for i in range(len(scope.leaves))] for part in parts
        ]
        estimate, replicates, left_out = (
            np.stack([term.evaluate(values) for term in terms], axis=1) for values in split
        )
        return Run(names, is_scalar, n, estimate[0], replicates, left_out)
    callback = Callback(statistic, [table], vectorized)
    replicates = np.empty((count, len(callback.answers.names)))
    for first in range(0, count, callback.batch_size()):
        rows = np.empty((min(callback.batch_size(), count - first), n), np.uint32)
        _core.fill_indices(rows.ravel(), n, first * n, seed, resources.quiet)
        replicates[first : first + len(rows)] = callback.evaluate([rows])
    others = (
        [np.delete(np.arange(n, dtype=np.uint32), row) for row in range(n)] if jackknife else []
    )
    left_out = callback.evaluate([others]) if others else replicates[:0]
    return Run(
        callback.answers.names,
        callback.answers.is_scalar,
        n,
        callback.answers.estimate,
        replicates,
        left_out,
    )


def bootstrap(
    data: Any,
    statistic: Any,
    *,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    paired: bool | None = None,
    vectorized: bool | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> BootstrapResult:
    """Estimate a statistic with its standard error and a confidence interval."""
    count, level = resample_count(n_resamples, 2), fraction("confidence_level", confidence_level)
    method = choice("method", method, ("auto", "bca", *SIMPLE))
    alternative, seed = choice("alternative", alternative, ALTERNATIVES), seed_from(rng)
    if is_several(data) and not paired:
        raise ValueError("pass paired=True to resample the rows of these arrays together")
    with Resources(n_jobs, progress) as resources:
        run = _run(
            data,
            statistic,
            count,
            method not in SIMPLE,
            seed,
            vectorized,
            omits(nan_policy),
            resources,
        )
    cells = []
    for index, (name, estimate) in enumerate(zip(run.names, run.estimate.tolist(), strict=True)):
        if math.isnan(estimate):
            raise ValueError(f"{name} is undefined on the data")
        draws = Draws.of(estimate, run.replicates[:, index])
        if n_failed := count - len(draws.ordered):
            warn(f"{name} is undefined in {n_failed:,} resamples, which are left out")
        chosen = SIMPLE.get(method) or BCa.of(
            draws, -_core.summarize(np.ascontiguousarray(run.jackknife[:, index]))[2] / 6
        )
        low, high = chosen.ends(draws, 1 - level, alternative)
        cells.append(
            Cell(
                estimate,
                run.n_rows,
                draws.standard_error,
                draws.mean - estimate,
                low,
                high,
                chosen,
                n_failed=n_failed,
                replicates=run.replicates[:, index],
            )
        )
    return BootstrapResult(tuple(cells), run.is_scalar, run.names, count, level, alternative, seed)


def bootstrap_replicates(
    data: Any,
    statistic: Any,
    n_resamples: int,
    *,
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Floats:
    """The replicates of a statistic, and nothing else."""
    with Resources(n_jobs, progress) as resources:
        run = _run(
            data,
            statistic,
            resample_count(n_resamples),
            False,
            seed_from(rng),
            None,
            False,
            resources,
        )
    return run.replicates[:, 0] if run.is_scalar else run.replicates
