"""Confidence intervals from replicates. A result keeps the method that it was run with, so that
other levels and p-values can be had without resampling again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from .. import _core
from .._data.types import Floats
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


def without_nan(ordered: Floats) -> Floats:
    return ordered[: ordered.searchsorted(np.nan)] if math.isnan(ordered[-1]) else ordered


class Draws:
    """An estimate with its usable replicates."""

    __slots__ = ("_is_sorted", "_values", "estimate", "mean", "standard_error")

    def __init__(self, estimate: float, replicates: Floats) -> None:
        self.estimate, self._values, self._is_sorted = (
            estimate,
            np.ascontiguousarray(replicates),
            False,
        )
        self.mean, norm, _ = _core.summarize(self._values)
        if not math.isfinite(self.mean) and len(self.ordered) > 1:
            least, most = self.ordered.item(0), self.ordered.item(-1)
            is_finite = -math.inf < least and most < math.inf
            self.mean, norm, _ = (
                _core.summarize(self.ordered) if is_finite else (least + most, math.inf, 0)
            )
        self.standard_error = norm / math.sqrt(len(self) - 1) if len(self) > 1 else math.nan

    def __len__(self) -> int:
        return len(self._values)

    @property
    def ordered(self) -> Floats:
        """Sorted on first use, since several methods never look."""
        if not self._is_sorted:
            self._values, self._is_sorted = without_nan(np.sort(self._values)), True
        return self._values

    def noise(self) -> float:
        """The Monte Carlo standard error of the standard error."""
        if not 0 < self.standard_error < math.inf:
            return self.standard_error
        kurtosis = np.mean(((self.ordered - self.mean) / self.standard_error) ** 4)
        return self.standard_error * math.sqrt(max(kurtosis - 1, 0) / (4 * len(self.ordered)))

    def tolerance(self) -> float:
        """Values this close to the estimate differ from it by rounding alone."""
        spread = self.standard_error if self.standard_error < math.inf else 0.0
        return 2e-15 * abs(self.estimate) + 1e-11 * spread


class Method:
    name: str
    #: Whether the ends are a formula of the data alone, with no Monte Carlo error.
    is_exact = False

    def bound(self, draws: Draws, probability: float) -> float:
        """The value that the truth is below with this probability."""
        raise NotImplementedError

    def noise(self, draws: Draws, probability: float) -> float:
        """The Monte Carlo standard error of `bound`: that of a quantile, whose level is binomial."""
        step = math.sqrt(probability * (1 - probability) / len(draws))
        below, above = (
            max(probability - step, probability / 2),
            min(probability + step, (1 + probability) / 2),
        )
        return (
            0.0
            if self.is_exact
            else abs(self.bound(draws, above) - self.bound(draws, below)) * step / (above - below)
        )

    def shortfall(self, count: int, miss: float, alternative: str) -> str | None:
        """What to tell the user if the ends lie beyond the most extreme of ``count`` replicates."""
        tail = miss / 2 if alternative == "two-sided" else miss
        needed = math.ceil((1 - 1e-9) / tail) - 1
        if count >= needed or self.is_exact or self.name == "normal":
            return None
        return (
            f"{count:,} resamples cannot reach the ends of a {100 * (1 - miss):.10g}% interval, so "
            f"it is too narrow; n_resamples must be at least {needed:,}"
        )

    def ends(self, draws: Draws, miss: float, alternative: str) -> tuple[float, float]:
        """The interval that misses the truth with probability ``miss``."""
        if alternative == "less":
            return -math.inf, self.bound(draws, 1 - miss)
        if alternative == "greater":
            return self.bound(draws, miss), math.inf
        return self.bound(draws, miss / 2), self.bound(draws, 1 - miss / 2)

    def within(
        self, limits: tuple[float, float], draws: Draws, miss: float, alternative: str
    ) -> tuple[float, float]:
        """The interval, kept to the values that the statistic can take."""
        (least, most), (low, high) = limits, self.ends(draws, miss, alternative)
        return min(max(low, least), most), max(min(high, most), least)

    def pvalue(
        self, limits: tuple[float, float], draws: Draws, null: float, alternative: str
    ) -> float:
        """The smallest ``miss`` at which the interval leaves out ``null``, by bisection."""

        def rejects(miss: float) -> bool:
            low, high = self.within(limits, draws, miss, alternative)
            return not low - draws.tolerance() <= null <= high + draws.tolerance()

        is_formula = self.is_exact or self.name == "normal"
        kept = (
            1e-15
            if is_formula
            else min((2 if alternative == "two-sided" else 1) / (len(draws) + 1), 0.5)
        )
        rejected = 1 - 1e-9
        if rejects(kept) or not rejects(rejected):
            return kept if rejects(kept) else 1.0
        for _ in range(40):
            middle = math.sqrt(kept * rejected)
            kept, rejected = (kept, middle) if rejects(middle) else (middle, rejected)
        return rejected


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

    def noise(self, draws: Draws, probability: float) -> float:
        return abs(_core.normal_quantile(probability)) * draws.noise()


@dataclass(frozen=True)
class BCa(Method):
    """Efron's (1987) bias-corrected and accelerated interval."""

    bias: float
    acceleration: float
    name = "bca"

    @classmethod
    def of(cls, draws: Draws, acceleration: float) -> Self:
        """Replicates that tie with the estimate count as half below it."""
        tolerance, count = draws.tolerance(), len(draws)
        below = draws.ordered.searchsorted(draws.estimate - tolerance, "left")
        not_above = draws.ordered.searchsorted(draws.estimate + tolerance, "right")
        share = min(max(int(below + not_above), 1), 2 * count - 1) / (2 * count)
        return cls(_core.normal_quantile(share), acceleration)

    def _level(self, probability: float) -> float:
        z = self.bias + _core.normal_quantile(probability)
        stretch = 1 - self.acceleration * z
        # Past the pole of the formula the bound stays at the last replicate.
        return normal_cdf(self.bias + z / stretch) if stretch > 0 else float(z > 0)

    def bound(self, draws: Draws, probability: float) -> float:
        return quantile(draws.ordered, self._level(probability))

    def noise(self, draws: Draws, probability: float) -> float:
        """The bias correction is itself a share of the replicates, and adds its own error."""
        count, middle = len(draws), normal_cdf(self.bias)
        level = min(max(self._level(probability), 1 / (count + 1)), count / (count + 1))
        slope = 2 * math.exp((self.bias**2 - _core.normal_quantile(level) ** 2) / 2)
        variance = (
            level * (1 - level)
            + slope**2 * middle * (1 - middle)
            - 2 * slope * (min(level, middle) - level * middle)
        )
        return Percentile().noise(draws, level) * math.sqrt(variance / (level * (1 - level)))


@dataclass(frozen=True)
class Expanded(Method):
    """Hesterberg's (2015) remedy for small samples: ask another method for the level that a t
    interval would have.
    """

    inner: Method
    degrees: float
    factor: float
    name = "expanded bca"

    def bound(self, draws: Draws, probability: float) -> float:
        level = normal_cdf(self.factor * _core.t_quantile(probability, self.degrees))
        return self.inner.bound(draws, min(max(level, 1e-15), 1 - 1e-15))


@dataclass(frozen=True)
class Stretched(Method):
    """The percentile interval, stretched about its middle by a factor and from normal to t."""

    degrees: float
    factor: float
    name = "stretched percentile"

    def bound(self, draws: Draws, probability: float) -> float:
        z = _core.normal_quantile(probability)
        stretch = self.factor * (
            _core.t_quantile(probability, self.degrees) / z if abs(z) > 1e-6 else 1.0
        )
        middle = quantile(draws.ordered, 0.5)
        return middle + stretch * (quantile(draws.ordered, probability) - middle)


@dataclass(frozen=True)
class Studentized(Method):
    """The bootstrap-t: the law of the error in units of its standard error is the resamples'."""

    #: Sorted.
    pivots: Floats
    standard_error: float
    #: Whether the pivots and the standard error are on the scale of Fisher's z.
    is_fisher: bool = False
    name = "studentized"

    def bound(self, draws: Draws, probability: float) -> float:
        error = quantile(self.pivots, 1 - probability) * self.standard_error
        return (
            math.tanh(math.atanh(draws.estimate) - error)
            if self.is_fisher
            else draws.estimate - error
        )


@dataclass(frozen=True)
class Widened(Method):
    """The bootstrap-t of the jackknife's influence values, widened to contain BCa."""

    studentized: Studentized
    bca: BCa
    name = "jackknife-t"

    def bound(self, draws: Draws, probability: float) -> float:
        outer = min if probability < 0.5 else max
        return outer(self.studentized.bound(draws, probability), self.bca.bound(draws, probability))


@dataclass(frozen=True)
class Forgotten(Method):
    """The name of a method, without the arrays that it needs."""

    name: str


#: The methods that need nothing but the replicates.
SIMPLE: dict[str, Method] = {method.name: method for method in (Percentile(), Basic(), Normal())}
