"""The distribution-free interval for a quantile, interpolated as Nyblom (1992) does."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import MAX_ROWS
from .._data.types import Array, Floats
from .case import Case
from .distribution import Distribution, Resampled
from .method import Fitted, IntervalMethod

#: It is used up to this many rows, or with fewer than `_FAR_TAIL` rows beyond the quantile.
_MOST_ROWS = 2000
_FAR_TAIL = 100
_IS_UPPER = np.array([[False, True]])


@dataclass(frozen=True)
class OrderStatistics(IntervalMethod):
    """An end is infinite where the quantile may well lie beyond all the data."""

    #: All the cells' sorted values, end to end; in a tuple, since it has no line for each cell.
    values: tuple[Floats]
    start: Array
    n: Floats
    q: float

    name = "order statistics"
    is_exact = True
    uses_tails = False

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        return case.once(for_quantile)

    def _bound(self, tail: Floats, is_upper: Any) -> Floats:
        """The bound that the quantile is beyond with probability ``tail``."""
        n = self.n
        q = np.where(is_upper, 1 - self.q, self.q)
        rank = _core.order_rank(n, q, tail * (1 + 1e-9))

        def value(rank: Floats) -> Floats:
            index = np.where(is_upper, n - rank, rank - 1).astype(np.intp)
            return self.values[0].take(self.start + index, mode="clip")

        outer = _core.beta_cdf(1 - q, n - rank + 1, rank)
        inner = _core.beta_cdf(1 - q, n - rank, rank + 1)
        odds = rank * (1 - q) * (inner - tail) / ((n - rank) * q * (tail - outer))
        nearest = value(rank)
        between = nearest + (value(rank + 1) - nearest) / (1 + odds)
        bound = np.where((rank == n) | (tail <= outer), nearest, between)
        return np.where(rank == 0, np.where(is_upper, np.inf, -np.inf), bound)

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        return self._bound(np.minimum(probability, 1 - probability), probability > 0.5)

    def two_sided(self, distribution: Distribution, alpha: Any) -> Floats:
        # A tail that even the sample's extreme cannot keep to its half borrows from the other.
        beyond_all = np.array([[1 - self.q, self.q]]) ** self.n
        excess = np.minimum(np.maximum(beyond_all - alpha / 2, 0), alpha / 4)
        tails = alpha / 2 + np.where(excess > 0, excess, -excess[:, ::-1])
        return self._bound(np.minimum(tails, 0.5), _IS_UPPER)


def for_quantile(case: Case) -> Fitted | None:
    """``None`` unless the term is a quantile of rows without strata or clusters."""
    quantile = case.term.bare
    if quantile is None or not quantile.properties.is_quantile:
        return None
    if not np.count_nonzero(is_plain := case.is_plain(quantile.sample)):
        return None
    (q,) = quantile.options
    most = max(_MOST_ROWS, math.ceil(_FAR_TAIL / max(min(q, 1 - q), _FAR_TAIL / MAX_ROWS)) - 1)
    found = _core.sorted_values(
        quantile, case.plans[quantile.sample], most=most, resources=case.core
    )
    start = found.bounds[:-1, None]
    n = found.bounds[1:, None] - start
    serves = (n.reshape(quantile.outputs, -1) > 0) & is_plain
    return Fitted(
        OrderStatistics((found.values,), start, n.astype(np.float64), q), serves.reshape(-1, 1)
    )
