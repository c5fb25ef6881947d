"""The sampling distribution of a statistic, for data from a known distribution."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.arguments import omits, refusal, resample_count, share, warn
from .._data.resources import Resources
from .._data.seeds import seed_from
from .._data.table import samples_from
from .._data.types import NanPolicy, Rng
from .._intervals.distribution import Distribution
from .._results.estimates import Estimates
from .._results.spread import SimulationResult
from ..stats._request import request_from
from ..stats._scope import Scope
from .compiled import BuiltIns
from .evaluators import evaluator_of
from .failures import Failures
from .simulated import simulated


def simulate(
    draw: Callable[[np.random.Generator], Any],
    statistic: Any,
    *,
    n_samples: int = 1000,
    paired: bool | None = None,
    max_failed: float = 0.01,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> SimulationResult:
    """The true sampling distribution of a statistic, for data from a known distribution.

    Parameters
    ----------
    draw : callable
        ``draw(generator)`` returns one set of data.
    statistic
        As in `bootstrap`.
    n_samples : int
    paired, max_failed, nan_policy, rng, n_jobs, progress
        As in `bootstrap`.

    Returns
    -------
    SimulationResult

    Examples
    --------
    >>> round(bf.simulate(lambda rng: rng.normal(size=100), "mean", rng=1).standard_error, 1)
    0.1
    """
    if not callable(draw):
        raise TypeError(refusal("draw", "a function (generator) -> data", draw))
    count = resample_count(n_samples, 2, "n_samples")
    seed = seed_from(rng)
    max_failed = share("max_failed", max_failed)
    omit = omits(nan_policy)
    with Resources(n_jobs, progress) as resources:
        first = samples_from(draw(np.random.default_rng([seed, 0])), paired)
        evaluator = evaluator_of(
            request_from(statistic, first),
            lambda built_ins: BuiltIns(built_ins, Scope(first, omit, resources.quiet)),
            first,
            omit=omit,
            vectorized=None,
        )
        evaluator.learn([None] * len(first))
        replicates = simulated(evaluator, first, draw, count=count, seed=seed, resources=resources)
    distribution = Distribution.of(np.zeros(len(replicates)), replicates, resources.quiet)
    n_failed = count - distribution.n_defined
    failures = Failures(evaluator.terms, evaluator.names, max_failed, "samples")
    if remarks := failures.mark(np.zeros_like(n_failed), np.zeros(1, bool), n_failed, count):
        warn(failures.message(remarks))
    columns = {
        "mean": distribution.mean.T,
        "standard_error": distribution.standard_error.T,
        "n_failed": n_failed.T,
        "replicates": replicates[None],
    }
    return SimulationResult(Estimates(evaluator.names, columns, evaluator.is_scalar), seed)
