"""Confidence intervals from replicates. A result keeps the method that it was run with, so that
other levels and p-values can be had without resampling again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .. import _core
from .._input.types import Floats
from .laws import normal_cdf

ALTERNATIVES = ("two-sided", "less", "greater")


def quantile(ordered: Floats, probability: float) -> float:
    """numpy's default quantile, of sorted values that may be infinite."""
    position = probability * (len(ordered) - 1)
    index = int(position)
    below = ordered.item(index)
    if position == index or (above := ordered.item(index + 1)) == below or below == -math.inf:
        return below
    return below + (position - index) * (above - below)


def without_nan(values: Floats) -> Floats:
    """Sorted."""
    ordered = np.sort(values)
    return ordered[: ordered.searchsorted(np.nan)] if math.isnan(ordered[-1]) else ordered


class Draws(NamedTuple):
    """An estimate with its usable replicates, sorted."""

    estimate: float
    ordered: Floats
    mean: float
    standard_error: float

    @classmethod
    def of(cls, estimate: float, replicates: Floats) -> Self:
        ordered = without_nan(replicates)
        if len(ordered) < 2:
            return cls(estimate, ordered, math.nan, math.nan)
        if math.isinf(ordered[0]) or math.isinf(ordered[-1]):
            return cls(estimate, ordered, ordered.item(0) + ordered.item(-1), math.inf)
        mean, norm, _ = _core.summarize(ordered)
        return cls(estimate, ordered, mean, norm / math.sqrt(len(ordered) - 1))

    def tolerance(self) -> float:
        """Values this close to the estimate differ from it by rounding alone."""
        spread = self.standard_error if self.standard_error < math.inf else 0.0
        return 2e-15 * abs(self.estimate) + 1e-11 * spread


class Method:
    name: str

    def bound(self, draws: Draws, probability: float) -> float:
        """The value that the truth is below with this probability."""
        raise NotImplementedError

    def ends(self, draws: Draws, miss: float, alternative: str) -> tuple[float, float]:
        """The interval that misses the truth with probability ``miss``."""
        if alternative == "less":
            return -math.inf, self.bound(draws, 1 - miss)
        if alternative == "greater":
            return self.bound(draws, miss), math.inf
        return self.bound(draws, miss / 2), self.bound(draws, 1 - miss / 2)


class Percentile(Method):
    name = "percentile"

    def bound(self, draws: Draws, probability: float) -> float:
        return quantile(draws.ordered, probability)


class Basic(Method):
    name = "basic"

    def bound(self, draws: Draws, probability: float) -> float:
        return 2 * draws.estimate - quantile(draws.ordered, 1 - probability)


class Normal(Method):
    name = "normal"

    def bound(self, draws: Draws, probability: float) -> float:
        return draws.estimate + _core.normal_quantile(probability) * draws.standard_error


@dataclass(frozen=True)
class BCa(Method):
    """Efron's (1987) bias-corrected and accelerated interval."""

    bias: float
    acceleration: float
    name = "bca"

    @classmethod
    def of(cls, draws: Draws, acceleration: float) -> Self:
        """Replicates that tie with the estimate count as half below it."""
        tolerance, count = draws.tolerance(), len(draws.ordered)
        below = draws.ordered.searchsorted(draws.estimate - tolerance, "left")
        not_above = draws.ordered.searchsorted(draws.estimate + tolerance, "right")
        share = min(max(int(below + not_above), 1), 2 * count - 1) / (2 * count)
        return cls(_core.normal_quantile(share), acceleration)

    def bound(self, draws: Draws, probability: float) -> float:
        z = self.bias + _core.normal_quantile(probability)
        stretch = 1 - self.acceleration * z
        # Past the pole of the formula the bound stays at the last replicate.
        return quantile(
            draws.ordered, normal_cdf(self.bias + z / stretch) if stretch > 0 else float(z > 0)
        )


#: The methods that need nothing but the replicates.
SIMPLE: dict[str, Method] = {method.name: method for method in (Percentile(), Basic(), Normal())}
