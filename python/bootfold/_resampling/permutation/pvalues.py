"""The p-values of a permutation test. Values that only rounding sets apart count as ties."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._data.plan import Plan
from ..._data.types import Array, Floats
from ..evaluator import Evaluator
from .null import Null

#: The relative error that a statistic's own arithmetic may add.
_ARITHMETIC = 1e-14
#: How many times more of that there may be in a studentized statistic.
_STUDENTIZED = 16
#: However coarse the data, values further apart than this many spreads never tie.
_WIDEST = 2e-3


def _spread(values: Floats) -> Floats:
    """About a standard deviation along the last axis, which a few huge values do not move."""
    subsample = values[..., :: values.shape[-1] // 500 + 1]
    ordered = np.sort(np.where(np.isfinite(subsample), subsample, np.nan))
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=-1, keepdims=True) - 1, 0)
    trimmed = (last + 9) // 10
    ranks = np.concatenate([0 * last, trimmed, last - trimmed, last], axis=-1)
    least, low, high, most = np.moveaxis(np.take_along_axis(ordered, ranks, -1), -1, 0)
    return np.asarray(np.where(high > low, (high - low) / 3, most - least))


def _offsets(columns: list[Floats], plan: Plan) -> Floats:
    """For each group, how far its data lie from zero, in ranges, times the root of its size."""
    partition = plan.partition
    sizes = partition.n_rows[plan.groups]
    counts = np.minimum(sizes, 10_000)
    starts = np.cumsum(counts) - counts
    within = (np.arange(counts.sum()) - starts.repeat(counts)) * (sizes // counts).repeat(counts)
    listed = partition.row_bounds[plan.groups].repeat(counts) + within
    rows = listed if partition.rows is None else partition.rows[listed]
    offsets = np.zeros(len(sizes))
    for column in columns:
        values = np.atleast_2d(column[..., rows])
        values[np.isinf(values)] = np.nan
        least = np.fmin.reduceat(values, starts, axis=1)
        most = np.fmax.reduceat(values, starts, axis=1)
        ratios = np.where(most > least, np.maximum(most, -least) / (most - least), 0.0)
        offsets = np.maximum(offsets, ratios.max(axis=0))
    return np.maximum(offsets * np.sqrt(sizes), 1.0)


class Tolerances(NamedTuple):
    #: For each statistic and group.
    absolute: Floats
    #: For each group, as a share of a statistic's spread.
    relative: Floats


def tolerances(null: Null, evaluator: Evaluator, precision: float, plan: Plan) -> Tolerances:
    """How far rounding can move each statistic in each group. Data far from zero were rounded
    coarsely before the test saw them. ``precision`` is that of the data's coarsest type.
    """
    precision = _ARITHMETIC + 4 * precision
    columns = {id(column): column for at in range(2) for column in evaluator.numbers(at)}
    relative = np.minimum(1e-12 + precision * _offsets(list(columns.values()), plan), _WIDEST)
    # The uncoupled values give a scale where the permutations differ by rounding alone.
    spread = np.fmax(np.fmax(_spread(null.values), _spread(null.uncoupled)), 0.0)
    absolute = relative * spread + precision * np.abs(null.observed)
    return Tolerances(np.where(np.isfinite(null.observed), absolute, 0.0), relative)


def ranked(null: Null, ratios: Floats | None, tolerance: Tolerances) -> tuple[Null, Floats]:
    """What the p-values compare, and its tolerance: the studentized ``ratios`` where there are any."""
    if ratios is None:
        return null, tolerance.absolute
    is_plain = np.isnan(ratios[..., 0])
    observed = np.where(is_plain, null.observed, ratios[..., 0])
    values = ratios[..., 1:]
    if is_plain.any():
        values = np.where(is_plain[..., None], null.values, values)
    of_ratios = np.minimum(_STUDENTIZED * tolerance.relative, _WIDEST) * (1 + np.abs(observed))
    return null._replace(observed=observed, values=values), np.where(
        is_plain, tolerance.absolute, of_ratios
    )


def pvalues(null: Null, tolerance: Floats, alternative: str) -> Floats:
    # A drawn null distribution lacks the observed arrangement, which always counts.
    added = ~null.is_exact
    n_defined = np.count_nonzero(null.values == null.values, axis=-1)

    def tail(is_as_extreme: Array) -> Floats:
        return np.asarray((np.count_nonzero(is_as_extreme, axis=-1) + added) / (n_defined + added))

    less = tail(null.values <= (null.observed + tolerance)[..., None])
    greater = tail(null.values >= (null.observed - tolerance)[..., None])
    two_sided = np.minimum(2 * np.minimum(less, greater), 1.0)
    return {"less": less, "greater": greater}.get(alternative, two_sided)
