"""The jackknife."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _core
from .._input.arguments import omits
from .._input.columns import is_clean
from .._input.resources import Resources
from .._input.types import NanPolicy
from .._results.spread import JackknifeResult
from .._statistics.request import lone_leaf
from .bootstrap import ungrouped_evidence
from .compiled import WITH_REPLACEMENT
from .design import Units
from .evidence import Deleted, Influence
from .sources import Settings


def _of_clean_vector(data: Any, statistic: Any, resources: Resources) -> JackknifeResult | None:
    """The commonest call, without the tables, which would take four times as long as the rest.
    ``None`` for any other call, or one that is to be refused.
    """
    leaf, core = lone_leaf(statistic, data), resources.quiet
    if leaf is None or not is_clean(data, 1, core) or len(data) < 2:
        return None
    request: _core.Request = ([leaf.for_core()], Units.plain(len(data)), WITH_REPLACEMENT, 0, (), 0)
    [(estimate, _, deleted)] = _core.bootstrap([request], 0, resources.core)
    if deleted is None:
        return None
    values, _, bounds = deleted
    _, error, _, bias = Influence.of(
        [Deleted(values[0], None, np.array(bounds))], estimate.item(), core
    )
    if not math.isfinite(bias):
        return None
    return JackknifeResult(
        (statistic,), True, values.T, estimate[0], np.array([bias]), np.array([error]), 0, None
    )


def _reweighted(replaced: Deleted, estimate: float) -> Deleted:
    """Jackknife values with the rest of each stratum making up for its deleted unit.

    A function takes no weights, so units are replaced instead. Replacing each by the same one
    gives their influence, and replacing each by a different one the curvature.
    """
    bounds = replaced.bounds // 3
    sizes = np.diff(bounds)
    removed, added, exchanged = (replaced.values - estimate).reshape(-1, 3).T
    influence = (added - removed) / 2
    means = np.add.reduceat(influence + exchanged / 2, bounds[:-1]) / sizes
    changes = np.repeat(sizes / (sizes - 1), sizes) * (means.repeat(sizes) - influence)
    return Deleted(estimate + changes, None, bounds)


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
    omit, is_plain = omits(nan_policy), paired is strata is clusters is None
    with Resources(n_jobs, progress) as resources:
        if is_plain and (result := _of_clean_vector(data, statistic, resources)) is not None:
            return result
        source, evidence, n_omitted = ungrouped_evidence(
            data,
            statistic,
            paired,
            (strata, clusters),
            omit,
            Settings(0, is_jackknife=True),
            0,
            resources,
        )
        reweighted = evidence
        if strata is not None:
            settings = Settings(0, is_jackknife=True, is_reweighted=True)
            _, reweighted, _ = ungrouped_evidence(
                data, statistic, paired, (strata, clusters), omit, settings, 0, resources
            )
    summaries, columns = [], []
    for index, own in enumerate(evidence):
        samples = own.jackknife or []
        influence = Influence.of(
            samples
            if strata is None
            else [_reweighted(each, own.estimate) for each in reweighted[index].jackknife or []],
            own.estimate,
            resources.quiet,
        )
        columns.append(
            samples[0].values
            if len(samples) == 1
            else np.concatenate([sample.values for sample in samples])
        )
        if (strata is not None or not math.isfinite(influence.bias)) and not (
            is_defined := np.isfinite(columns[-1])
        ).all():
            unit = is_defined.argmin()
            cause = (
                source.why_undefined(index)[0] if np.isnan(columns[-1][unit]) else "it is infinite"
            )
            raise ValueError(
                f"{source.names[index]} is undefined without unit {unit}, because {cause}"
            )
        summaries.append((own.estimate, influence.bias, influence.standard_error))
    replicates = columns[0][:, None] if len(columns) == 1 else np.array(columns).T
    estimates, biases, errors = np.array(summaries).T
    return JackknifeResult(
        source.names,
        source.is_scalar,
        replicates,
        estimates,
        biases,
        errors,
        n_omitted,
        source.count_clusters(),
    )
