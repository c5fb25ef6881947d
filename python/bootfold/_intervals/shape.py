"""How an estimate depends on its units: how many really carry it, and how lopsidedly."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.types import Flags, Floats
from .case import Case
from .distribution import Distribution, Resampled

#: At a kink the jackknife sees more spread than the replicates have. It counts up to this ratio.
_MOST_EXCESS = 1.5
#: The acceleration of an estimate that 17 equal units carry.
_FEW_CARRY = 0.04
_UNSEEN = 0.01


class Shape(NamedTuple):
    """Every array has a line for each cell."""

    #: Satterthwaite's degrees of freedom, and those that heavy tails leave.
    degrees: Floats
    tail_degrees: Floats
    #: Efron's (1987): a sixth of the skewness.
    acceleration: Floats
    #: By how much the replicates understate the spread of a mean, and this statistic's beyond that.
    factor: Floats
    excess: Any = 1.0
    #: False for statistics that move in jumps, such as quantiles, whose jackknife is mostly noise.
    is_smooth: Any = True

    @classmethod
    def of(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Shape:
        def by_cell(of_groups: Any) -> Floats:
            values = np.empty(resampled.estimate.shape)
            values[:] = of_groups
            return values.reshape(-1, 1)

        n = by_cell(case.n_units)
        factor = by_cell(case.understatement())
        if resampled.degrees_of_freedom is not None:
            # The scheme has allowed for what its model used up.
            n = by_cell(resampled.degrees_of_freedom + 1)
            factor = by_cell(1.0)
        if not resampled.jackknife:
            if resampled.linearized is not None:
                distribution = Distribution.of(resampled.estimate, resampled.linearized, case.core)
            return cls._of_replicates(distribution, n, factor)
        influence = _core.influence(resampled.jackknife, resampled.estimate, case.core)
        count = influence.count.reshape(-1, 1)
        # Sets of units are nearer normal than the units are, by a known amount.
        kurtosis = influence.concentration.reshape(-1, 1) - 3 / count
        n = np.maximum(n, count)
        degrees = np.maximum(influence.degrees.reshape(-1, 1) * (n / count), 1.0)
        ratio = influence.standard_error.reshape(-1, 1) / (distribution.standard_error * factor)
        noise_of_sets = np.sqrt(2 / count - 2 / n)
        excess = np.minimum(np.fmax(ratio - noise_of_sets, 1.0), _MOST_EXCESS)
        acceleration = influence.acceleration.reshape(-1, 1)
        shape = cls(degrees, _tail_degrees(kurtosis, n, degrees), acceleration, factor, excess)
        if case.term.is_summed():
            return shape
        is_smooth = ~(influence.is_lumpy.reshape(-1, 1) | _sticks(resampled, distribution))
        return shape._replace(
            tail_degrees=np.where(is_smooth, shape.tail_degrees, degrees),
            excess=np.where(is_smooth, excess, 1.0),
            is_smooth=is_smooth,
        )

    @classmethod
    def _of_replicates(cls, distribution: Distribution, n: Floats, factor: Floats) -> Shape:
        """Without a jackknife. The replicates of a sum have the skewness and kurtosis of its terms."""
        count = distribution.n_defined
        standard = (distribution.replicates - distribution.mean) / distribution.standard_error
        standard[~np.isfinite(standard)] = 0.0
        squares = standard * standard
        skewness = (squares * standard).sum(axis=1, keepdims=True) / count
        kurtosis = (squares * squares).sum(axis=1, keepdims=True) / count - 3
        # Less its Monte Carlo error, which is large; but skewness alone implies this much.
        kurtosis = np.maximum(kurtosis - np.sqrt(24 / count), skewness**2 - 6 / count).clip(0, 1)
        degrees = np.maximum(n - 1, 1.0)
        return cls(degrees, _tail_degrees(kurtosis, n, degrees), skewness.clip(-1, 1) / 6, factor)


def _tail_degrees(kurtosis: Floats, n: Floats, degrees: Floats) -> Floats:
    """Those of the χ² that varies as much as the estimated variance does."""
    return np.minimum(degrees, 2 / np.fmax(kurtosis + 2 / n, 1e-12))


def _sticks(resampled: Resampled, distribution: Distribution) -> Flags:
    """Whether many deletions, and some resamples too, leave the estimate just where it is."""
    unmoved = np.zeros(resampled.estimate.shape)
    for jackknife in resampled.jackknife:
        bounds = jackknife.group_bounds()
        sizes = np.diff(bounds)
        is_same = jackknife.values == resampled.estimate.repeat(sizes, axis=1)
        unmoved += np.add.reduceat(is_same, bounds[:-1], axis=1, dtype=np.intp) / sizes
    sticks: Flags = (unmoved > len(resampled.jackknife) / 10).reshape(-1, 1)
    if sticks.any():
        sticks &= (distribution.replicates == distribution.estimate).mean(axis=1)[:, None] > 0.002
    return sticks


def _is_rare_datum(case: Case, value: float) -> bool:
    """Whether only a few rows have this value, and it is the least or greatest of their column."""
    for column in case.columns():
        if value in (np.nanmin(column), np.nanmax(column)):
            return bool(np.count_nonzero(column == value) <= min(5, column.size / 5))
    return False


def saturation(case: Case, shape: Shape, distribution: Distribution) -> Floats | None:
    """Where a few extreme units carry the estimate, yet drawing them more often takes it no further,
    the truth may lie beyond all the data, as for a maximum or a far quantile. This is the proportion
    of replicates at that limit, which is negative for a lower one; ``None`` if no cell has any.
    """
    few_carry = np.abs(shape.acceleration) > _FEW_CARRY
    # With a tie at the extreme, no one deletion moves the estimate.
    is_suspect = (few_carry | (shape.acceleration == 0)) & (shape.degrees >= 3)
    if not np.count_nonzero(is_suspect := is_suspect & (distribution.standard_error > 0)):
        return None
    is_upper = np.where(
        few_carry, shape.acceleration > 0, distribution.mean < distribution.estimate
    )
    last = distribution.quantiles(np.where(is_upper, [1, 1 - _UNSEEN], [0, _UNSEEN]))
    cells = np.flatnonzero(is_suspect[:, 0] & (last[:, 0] == last[:, 1]))
    if not len(cells):
        return None
    proportions = np.zeros(is_upper.shape)
    for cell in cells.tolist():
        replicates = distribution.replicates[cell]
        values, counts = np.unique(replicates[np.isfinite(replicates)], return_counts=True)
        # Evenly spaced values, such as ranks, may merely have come to the end of their scale.
        is_uneven = len(values) > 2 and np.ptp(values) > 1.2 * len(values) * np.diff(values).min()
        if (is_uneven and few_carry[cell]) or _is_rare_datum(case, last.item(cell, 0)):
            proportions[cell] = (counts[-1] if is_upper[cell] else -counts[0]) / counts.sum()
    return proportions
