"""Efron's (1987) bias-corrected and accelerated interval."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._data.types import Floats
from .case import Case
from .distribution import Distribution, Resampled
from .method import Fitted, IntervalMethod
from .simple import Percentile


def bias_correction(distribution: Distribution) -> Floats:
    """The normal score of the estimate among its replicates, of which ties count as half below it."""
    estimate, replicates, _, _, count, core = distribution
    below = _core.midranks(replicates, estimate.ravel(), distribution.tolerance().ravel(), core)
    return _core.normal_quantile(np.minimum(np.maximum(below[:, None], 0.5), count - 0.5) / count)


@dataclass(frozen=True)
class BCa(IntervalMethod):
    bias: Floats
    acceleration: Floats

    name = "bca"
    needs = "jackknife"

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        if not resampled.jackknife:
            return None
        influence = _core.influence(resampled.jackknife, resampled.estimate, case.core)
        return Fitted(cls(bias_correction(distribution), influence.acceleration.reshape(-1, 1)))

    def _level(self, probability: Floats) -> Floats:
        z = self.bias + _core.normal_quantile(probability)
        # Past the pole of the formula the bound stays at the last replicate.
        stretch = np.maximum(1 - self.acceleration * z, 0.0)
        corrected: Floats = self.bias + z / stretch
        return _core.normal_cdf(corrected)

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        return distribution.quantiles(self._level(probability))

    def noise(self, distribution: Distribution, probability: Floats) -> Floats:
        """The bias correction is itself a proportion of the replicates, and adds its own error."""
        count = distribution.n_defined
        middle = _core.normal_cdf(self.bias)
        level = self._level(probability).clip(1 / (count + 1), count / (count + 1))
        slope = 2 * np.exp((self.bias**2 - _core.normal_quantile(level) ** 2) / 2)
        covariance = np.minimum(level, middle) - level * middle
        variance = level * (1 - level) + slope**2 * middle * (1 - middle) - 2 * slope * covariance
        factor: Floats = np.sqrt(variance / (level * (1 - level)))
        return Percentile().noise(distribution, level) * factor
