"""The jackknife."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import omits
from .._data.design import designs_of
from .._data.resources import Resources
from .._data.table import samples_from
from .._data.types import Floats, NanPolicy
from .._intervals.distribution import Jackknife, Resampled
from .._results.estimates import Estimates
from .._results.spread import JackknifeResult
from .failures import Failures
from .problem import Problem
from .schemes.scheme import WITH_REPLACEMENT


def _reweighted(replaced: Jackknife, estimate: Floats) -> Jackknife:
    """Jackknife values with the rest of each stratum making up for its deleted unit.

    A function takes no weights, so units are replaced instead. Replacing each by the same one
    gives their influence, and replacing each by a different one the curvature.
    """
    bounds = replaced.unit_bounds // 3
    sizes = np.diff(bounds)
    removed, added, exchanged = (replaced.values[:, at::3] - estimate for at in range(3))
    influence = (added - removed) / 2
    means = np.add.reduceat(influence + exchanged / 2, bounds[:-1], axis=1) / sizes
    changes = np.repeat(sizes / (sizes - 1), sizes) * (means.repeat(sizes, axis=1) - influence)
    return replaced._replace(values=estimate + changes, unit_bounds=bounds)


def _joined(arrays: Sequence[Floats], axis: int = 0) -> Floats:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)


def _replicates(
    problem: Problem, found: Resampled, samples: Sequence[int], read: Sequence[int]
) -> Floats:
    """Over the units of ``samples``. Those of a sample that the term does not read change nothing."""
    values = dict(zip(read, (each.values for each in found.jackknife), strict=True))
    n_units = [partition.n_units.item() for partition in problem.partitions]
    return _joined(
        [
            values[at] if at in values else found.estimate.repeat(n_units[at], axis=1)
            for at in samples
        ],
        axis=1,
    )


def _check_finite(replicates: Floats, failures: Failures, core: _core.Resources) -> None:
    if (position := _core.first_non_finite(np.ascontiguousarray(replicates), core)) is not None:
        statistic, unit = divmod(position, replicates.shape[1])
        cause = (
            failures.why(statistic)[0]
            if np.isnan(replicates[statistic, unit])
            else "it is infinite"
        )
        raise ValueError(
            f"{failures.names[statistic]} is undefined without unit {unit}, because {cause}"
        )


def jackknife(
    data: Any,
    statistic: Any,
    *,
    paired: bool | None = None,
    strata: Any = None,
    clusters: Any = None,
    nan_policy: NanPolicy = "raise",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> JackknifeResult:
    """A statistic without each row, or each cluster, in turn. Nothing is drawn.

    Its standard error is sound for smooth statistics, but not for quantiles.

    Parameters
    ----------
    data, statistic, paired, strata, clusters, nan_policy, n_jobs, progress
        As in `bootstrap`.

    Returns
    -------
    JackknifeResult

    Examples
    --------
    >>> bf.jackknife([1, 2, 6], "mean").replicates
    array([4. , 3.5, 1.5])
    """
    omit = omits(nan_policy)
    designs = designs_of(samples_from(data, paired), omit, strata, clusters)
    with Resources(n_jobs, progress) as resources:
        problem = Problem(statistic, designs, WITH_REPLACEMENT, resources, omit=omit, seed=0)
        blocks = list(problem.resample(0, jackknife="deleted"))
        found = [block.resampled for block in blocks]
        estimate = _joined([each.estimate for each in found])
        failures = problem.failures()
        failures.check_defined(~np.isfinite(estimate))
        samples = sorted({sample for block in blocks for sample in block.case.samples()})
        replicates = _joined(
            [
                _replicates(problem, block.resampled, samples, block.case.samples())
                for block in blocks
            ]
        )
        _check_finite(replicates, failures, resources.quiet)
        if strata is not None:
            replaced = (block.resampled for block in problem.resample(0, jackknife="replaced"))
            found = [
                each._replace(
                    jackknife=[_reweighted(sample, each.estimate) for sample in each.jackknife]
                )
                for each in replaced
            ]
        influences = [
            _core.influence(each.jackknife, each.estimate, resources.quiet) for each in found
        ]
    columns = {
        "estimate": estimate.T,
        "bias": _joined([influence.bias for influence in influences]).T,
        "standard_error": _joined([influence.standard_error for influence in influences]).T,
        "replicates": replicates[None],
    }
    n_omitted = sum(
        [
            design.table.n_rows - partition.n_rows.item()
            for design, partition in zip(designs, problem.partitions, strict=True)
        ]
    )
    return JackknifeResult(
        Estimates(problem.names, columns, problem.evaluator.is_scalar),
        n_omitted,
        problem.n_clusters,
    )
