"""Intervals that are a formula of the data, for the statistics that resampling serves badly."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._data.types import Codes, Flags, Floats
from .intervals import Draws, Method


def effective_count(clusters: Codes, is_event: Flags) -> float:
    """Rows of one cluster go together, so they count for less (Kish's design effect)."""
    count, share, sizes = len(clusters), is_event.mean(), np.bincount(clusters)
    between = ((np.bincount(clusters, is_event) - share * sizes) ** 2).sum()
    effect = between / (count * share * (1 - share)) if 0 < share < 1 else math.inf
    return float(count / min(max(effect, 1), sizes @ sizes / count))


def wilson_bound(p: Any, trials: Any, z: Any) -> Any:
    """The share from which ``p`` is ``z`` of that share's own standard errors below."""
    pull = z * z / trials
    bound = (p + pull / 2 + z * ((abs(p * (1 - p)) + pull / 4) / trials) ** 0.5) / (1 + pull)
    # Exactly 0 or 1 where that is the answer.
    is_stuck = p == (z > 0)
    return bound * (1 - is_stuck) + p * is_stuck


@dataclass(frozen=True)
class Wilson(Method):
    """Wilson's (1927) score interval for a proportion."""

    trials: float
    name = "wilson"
    is_exact = True

    def bound(self, draws: Draws, probability: float) -> float:
        return float(wilson_bound(draws.estimate, self.trials, _core.normal_quantile(probability)))


@dataclass(frozen=True)
class Score(Method):
    """Wilson's interval for a monotone function of independent shares: its range over all the shares whose
    Pearson χ² against the data is at most z².
    """

    #: From rows of shares to values.
    function: Callable[[Floats], Floats]
    shares: Floats
    trials: Floats
    name = "score"
    is_exact = True

    def is_monotone(self) -> bool:
        """In each share, over all its likely values. Otherwise an extreme could hide from the search."""
        count = len(self.shares)
        points = 2.0 * np.indices((7,) * count).reshape(count, -1).T - 6
        values = self.function(wilson_bound(self.shares, self.trials, points)).reshape((7,) * count)
        lines = (np.moveaxis(values, axis, 0) for axis in range(count))
        return not any((own[1:] > own[:-1]).any() and (own[1:] < own[:-1]).any() for own in lines)

    def bound(self, draws: Draws, probability: float) -> float:
        z, count = _core.normal_quantile(probability), len(self.shares)

        def furthest(points: Floats) -> tuple[int, float]:
            values = self.function(wilson_bound(self.shares, self.trials, points))
            index = int(np.fmax(values * z, -np.inf).argmax()) if z else 0
            return index, values.item(index)

        if count == 1:
            return furthest(np.array([[-z], [z]]))[1]
        # On the sphere of radius z, each pair of coordinates turns to its best angle in turn.
        point, value = np.full(count, z / math.sqrt(count)), math.nan
        for i, j in [*itertools.combinations(range(count), 2)] * (1 if count == 2 else 5):
            radius, angle, points = math.hypot(point[i], point[j]), 0.0, np.tile(point, (129, 1))
            for reach in (math.pi, math.pi / 64, math.pi / 64**2):
                angles = angle + reach * _STEPS
                points[:, i], points[:, j] = radius * np.cos(angles), radius * np.sin(angles)
                index, value = furthest(points)
                angle, point = angles.item(index), points[index].copy()
        return value


_STEPS = np.linspace(-1, 1, 129)


def _lower_order_bound(values: Floats, q: float, miss: float) -> float:
    """A bound that is over the quantile of sorted values with probability ``miss``."""
    n = len(values)

    def is_over(rank: int) -> float:
        return _core.beta_cdf(1 - q, n - rank + 1, rank)

    rank = bisect.bisect_right(range(1, n + 1), miss * (1 + 1e-9), key=is_over)
    if rank == 0:
        return -math.inf
    if rank == n or miss <= is_over(rank):
        return values.item(rank - 1)
    odds = rank * (1 - q) * (is_over(rank + 1) - miss) / ((n - rank) * q * (miss - is_over(rank)))
    return values.item(rank - 1) + (values.item(rank) - values.item(rank - 1)) / (1 + odds)


@dataclass(frozen=True)
class OrderStatistics(Method):
    """The distribution-free interval for a quantile, interpolated as Nyblom (1992) does. An end
    is infinite where the quantile may well lie beyond all the data.
    """

    #: Sorted.
    values: Floats
    q: float
    name = "order statistics"
    is_exact = True

    def _low(self, miss: float) -> float:
        return _lower_order_bound(self.values, self.q, miss)

    def _high(self, miss: float) -> float:
        return -_lower_order_bound(-self.values[::-1], 1 - self.q, miss)

    def bound(self, draws: Draws, probability: float) -> float:
        return self._low(probability) if probability <= 0.5 else self._high(1 - probability)

    def ends(self, draws: Draws, miss: float, alternative: str) -> tuple[float, float]:
        if alternative != "two-sided":
            return super().ends(draws, miss, alternative)
        # A tail that even the sample's extreme cannot keep to its share borrows from the other.
        low, high = (
            min(max(miss / 2, beyond ** len(self.values)), 0.75 * miss)
            for beyond in (1 - self.q, self.q)
        )
        if low > miss / 2 < high:
            return self._low(low), self._high(high)
        return self._low(min(low if high <= miss / 2 else miss - high, 0.5)), self._high(
            min(high if low <= miss / 2 else miss - low, 0.5)
        )
