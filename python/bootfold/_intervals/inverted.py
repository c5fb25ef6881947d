"""The values that the wild bootstrap's test does not reject."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._data.types import Array, Floats
from ..stats._terms import Formula
from .case import Case
from .distribution import Distribution, Resampled
from .method import Fitted, IntervalMethod
from .wild_test import WildTest

_POINTS_ON_PATH = 257


class RestrictedPath(NamedTuple):
    """The least-squares fits under each null about one statistic, and their test."""

    test: WildTest
    #: The statistic's formula, and the coefficients that it reads.
    formula: Formula
    coefficients: Floats
    #: How they move as the null rises by one standard error.
    direction: Floats

    def _offset(self, probability: float) -> float:
        """How many standard errors above the estimate the bound of this level lies."""
        side = math.copysign(1, probability - 0.5)
        return side * self.test.critical(2 * min(probability, 1 - probability), -side)

    def bound(self, probability: float) -> float:
        if not self.direction.any():
            return float(self.formula(*self.coefficients))
        offset = self._offset(probability)
        if not self.formula.steps:
            return float(self.coefficients[0] + offset * self.direction[0])
        side = math.copysign(1, probability - 0.5)
        if math.isinf(offset):
            return offset
        opposite = float(np.clip(self._offset(1 - probability), -1e9, 1e9))
        return side * _greatest(lambda offsets: side * self._values(offsets), opposite, offset)

    def _values(self, offsets: Floats) -> Floats:
        return self.formula(*(self.coefficients[:, None] + self.direction[:, None] * offsets))

    def pvalue(self, null: float, alternative: str) -> float:
        """For a coefficient with a standard error."""
        t = (self.coefficients[0] - null) / self.direction[0]
        pvalue = self.test.pvalue(t)
        if alternative == "two-sided":
            return pvalue
        return pvalue / 2 if (t > 0) == (alternative == "greater") else 1 - pvalue / 2


def _greatest(function: Callable[[Floats], Floats], start: float, stop: float) -> float:
    """An upper bound of a function that is expected to rise, by ever finer grids around its peak."""
    if np.isnan(function(np.array([stop]))).any():
        return math.inf
    ends = start, stop
    drops = []
    for _ in range(4):
        points = np.linspace(start, stop, _POINTS_ON_PATH)
        values = function(points)
        values = np.where(np.isnan(values), -np.inf, values)
        peak = int(values.argmax())
        around = [max(peak - 1, 0), min(peak + 1, _POINTS_ON_PATH - 1)]
        drops.append(values[peak] - values[around].min())
        start, stop = points[around]
    if points[peak] in ends:
        return float(values[peak])
    # Only a pole is as steep on a fine grid as on a coarse one.
    return float(values[peak] + drops[-1]) if drops[-1] <= drops[0] / 100 else math.inf


@dataclass(frozen=True)
class InvertedWild(IntervalMethod):
    #: A `RestrictedPath` for each cell, or ``None`` where nothing can be rejected.
    paths: Array

    name = "inverted wild-t"
    needs = "errors"

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        assert resampled.restricted_paths is not None
        return Fitted(cls(resampled.restricted_paths.ravel()))

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        levels = np.broadcast_to(probability, (len(self.paths), probability.shape[1]))
        bounds = np.copysign(np.inf, levels - 0.5)
        for cell, path in enumerate(self.paths):
            if path is not None:
                bounds[cell] = [path.bound(level) for level in levels[cell].tolist()]
        return bounds

    def noise(self, distribution: Distribution, probability: Floats) -> Floats:
        is_drawn = np.array([bool(path and not path.test.is_enumerated) for path in self.paths])
        # Both tails count towards each end, as twice the resamples would.
        noise = super().noise(distribution, probability) / math.sqrt(2)
        return np.where(is_drawn[:, None], noise, 0.0)

    def pvalues(
        self, distribution: Distribution, limits: Floats, null: Floats, alternative: str
    ) -> Floats:
        if any(path and (path.formula.steps or not path.direction.any()) for path in self.paths):
            return super().pvalues(distribution, limits, null, alternative)
        pairs = zip(self.paths, null[:, 0].tolist(), strict=True)
        return np.array([[path.pvalue(at, alternative) if path else 1.0] for path, at in pairs])
