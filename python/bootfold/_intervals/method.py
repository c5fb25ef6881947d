"""What every interval shares: its ends, its Monte Carlo error, and the p-value that inverts it."""

from __future__ import annotations

import math
from dataclasses import fields, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from .._data.types import Flags, Floats
from .case import Case
from .distribution import Distribution, Resampled

ALTERNATIVES = ("two-sided", "less", "greater")
_SIDES = np.array([[0.0, 1.0]])
_SIGNS = np.array([[1.0, -1.0]])


class Fitted(NamedTuple):
    method: IntervalMethod
    #: The cells for which it works.
    serves: Flags | bool = True


class IntervalMethod:
    """A formula for the ends. Subclasses are frozen dataclasses, whose arrays have a line for
    each cell. A result keeps its methods, so that other levels and p-values need no new resamples.
    """

    name: ClassVar[str]
    #: What must be found besides the replicates.
    needs: ClassVar[Literal["errors", "jackknife", None]] = None
    #: Whether the ends are a formula of the data alone, with no Monte Carlo error.
    is_exact: ClassVar[bool] = False
    #: Whether the ends are quantiles of the replicates, and so cannot pass the most extreme.
    uses_tails: ClassVar[bool] = True
    #: Whether they go on past it all the same, and so give any small p-value.
    extrapolates: ClassVar[bool] = False

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        """The method for all the cells, or ``None`` if it works for none."""
        return Fitted(cls())

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        """The values that the truth is below with these probabilities, which have a line for each
        cell, or one for all.
        """
        raise NotImplementedError

    def take(self, cells: Any) -> Self:
        method: Any = self
        values = {field.name: getattr(self, field.name) for field in fields(method)}
        arrays = {
            name: value[cells] for name, value in values.items() if isinstance(value, np.ndarray)
        }
        inner = {
            name: value.take(cells)
            for name, value in values.items()
            if isinstance(value, IntervalMethod)
        }
        taken: Self = replace(method, **arrays, **inner)
        return taken

    def two_sided(self, distribution: Distribution, alpha: Any) -> Floats:
        return self.bound(distribution, _SIDES + _SIGNS * (alpha / 2))

    def ends(self, distribution: Distribution, alpha: Any, alternative: str) -> Floats:
        """A column for each end of the intervals that miss the truth with probability ``alpha``."""
        if alternative == "two-sided":
            return self.two_sided(distribution, alpha)
        ends = self.bound(distribution, _SIDES + _SIGNS * alpha)
        if alternative == "less":
            ends[:, 0] = -np.inf
        else:
            ends[:, 1] = np.inf
        return ends

    def noise(self, distribution: Distribution, probability: Floats) -> Floats:
        """The Monte Carlo standard error of `bound`: that of a quantile, whose level is binomial."""
        step = np.sqrt(probability * (1 - probability) / distribution.n_defined)
        if self.is_exact:
            return np.zeros_like(step)
        below = np.maximum(probability - step, probability / 2)
        above = np.minimum(probability + step, (1 + probability) / 2)
        change = np.abs(self.bound(distribution, above) - self.bound(distribution, below))
        return np.asarray(change * step / (above - below))

    def pvalues(
        self, distribution: Distribution, limits: Floats, null: Floats, alternative: str
    ) -> Floats:
        """The smallest ``alpha`` at which each interval leaves out ``null``, by bisection."""
        tolerance = distribution.tolerance()

        def rejects(alpha: Floats) -> Flags:
            ends = self.ends(distribution, alpha, alternative).clip(limits[:, :1], limits[:, 1:])
            is_inside: Flags = (ends[:, :1] - tolerance <= null) & (null <= ends[:, 1:] + tolerance)
            return ~is_inside

        least = np.full(null.shape, 1e-15)
        if self.uses_tails and not self.extrapolates:
            n_tails = 2 if alternative == "two-sided" else 1
            least = np.minimum(n_tails / (distribution.n_defined + 1), 0.5)
        kept = least
        rejected = most = np.full(null.shape, 1 - 1e-9)
        for _ in range(40):
            middle = np.sqrt(kept * rejected)
            is_rejected = rejects(middle)
            kept = np.where(is_rejected, kept, middle)
            rejected = np.where(is_rejected, middle, rejected)
        return np.where(rejects(least), least, np.where(rejects(most), rejected, 1.0))

    def shortfall(self, n_resamples: int, alpha: float, alternative: str) -> str | None:
        """What to tell the user if the ends lie beyond the most extreme of the replicates."""
        tail = alpha / 2 if alternative == "two-sided" else alpha
        needed = math.ceil((1 - 1e-9) / tail) - 1
        if n_resamples >= needed or not self.uses_tails:
            return None
        return (
            f"{n_resamples:,} resamples cannot reach the ends of a {100 * (1 - alpha):.10g}% "
            f"interval, so it is too narrow; n_resamples must be at least {needed:,}"
        )
