"""The intervals that need nothing but the replicates (Davison and Hinkley, 1997)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._data.types import Floats
from .distribution import Distribution
from .method import IntervalMethod


@dataclass(frozen=True)
class Percentile(IntervalMethod):
    name = "percentile"

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        return distribution.quantiles(probability)


@dataclass(frozen=True)
class Basic(IntervalMethod):
    """The percentile interval, reflected about the estimate."""

    name = "basic"

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        return 2 * distribution.estimate - distribution.quantiles(1 - probability)


@dataclass(frozen=True)
class Normal(IntervalMethod):
    name = "normal"
    uses_tails = False

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        z = _core.normal_quantile(probability)
        return distribution.estimate + z * distribution.standard_error

    def noise(self, distribution: Distribution, probability: Floats) -> Floats:
        return np.abs(_core.normal_quantile(probability)) * distribution.noise()


SIMPLE: dict[str, IntervalMethod] = {
    method.name: method for method in (Percentile(), Basic(), Normal())
}
