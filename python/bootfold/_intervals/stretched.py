"""The percentile interval, stretched about its middle by a factor and from normal to t."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._data.types import Floats
from .case import Case
from .distribution import Distribution, Resampled
from .method import Fitted, IntervalMethod

_HALF = np.array([[0.5]])


@dataclass(frozen=True)
class Stretched(IntervalMethod):
    """With the scheme's degrees of freedom."""

    degrees_of_freedom: Floats
    factor: Floats | float = 1.0

    name = "stretched percentile"

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        assert resampled.degrees_of_freedom is not None
        return Fitted(cls(np.tile(resampled.degrees_of_freedom, len(resampled.estimate))[:, None]))

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        z = _core.normal_quantile(probability)
        t = _core.t_quantile(probability, self.degrees_of_freedom)
        stretch = self.factor * np.where(np.abs(z) > 1e-6, t / z, 1.0)
        middle = distribution.quantiles(_HALF)
        return np.asarray(middle + stretch * (distribution.quantiles(probability) - middle))
