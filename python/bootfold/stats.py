"""Built-in statistics, which run compiled."""

from __future__ import annotations

from ._input.arguments import non_negative
from ._input.types import Key
from ._statistics.expression import OfNumbers, Statistic
from ._statistics.terms import NON_NEGATIVE

__all__ = ["Statistic", "alpha", "corr", "cov", "mean", "std", "var"]


def mean(column: Key | None = None) -> Statistic:
    """The arithmetic mean."""
    return OfNumbers("mean", (column,))


def var(column: Key | None = None, *, ddof: float = 1) -> Statistic:
    """The variance, with ``n - ddof`` as the divisor."""
    return OfNumbers("var", (column,), (non_negative("ddof", ddof),), NON_NEGATIVE)


def std(column: Key | None = None, *, ddof: float = 1) -> Statistic:
    """The standard deviation, with ``n - ddof`` as the divisor."""
    return OfNumbers("std", (column,), (non_negative("ddof", ddof),), NON_NEGATIVE)


def cov(x: Key | None = None, y: Key | None = None, *, ddof: float = 1) -> Statistic:
    """The covariance, with ``n - ddof`` as the divisor."""
    return OfNumbers("cov", (x, y), (non_negative("ddof", ddof),))


def corr(x: Key | None = None, y: Key | None = None) -> Statistic:
    """Pearson's correlation."""
    return OfNumbers("corr", (x, y), range=(-1.0, 1.0))


def alpha(x: Key | None = None, y: Key | None = None) -> Statistic:
    """The first asset's share in the two-asset portfolio of least variance."""
    return OfNumbers("alpha", (x, y))
