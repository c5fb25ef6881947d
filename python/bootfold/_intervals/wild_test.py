"""The wild bootstrap test of one linear combination of least-squares coefficients, at every null.

With the null imposed, a resample's t statistic is a linear form in the null value over the root of
a quadratic one (Roodman and others, 2019). So one set of draws tests every null.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._data.types import Floats

#: A null that is not rejected at this many standard errors never is.
_FARTHEST = 1e6
_TOLERANCE = 1e-10


class WildTest(NamedTuple):
    """A null is given by its t: the estimate less the null, over the standard ``error``."""

    error: float
    #: The coefficients of 1 and t, with a column for each resample.
    numerators: Floats
    #: The coefficients of 1, t and t² in the squared denominators.
    variances: Floats
    #: The resamples left out of those because all their weights are alike. They repeat the data's t.
    n_ties: int
    #: Whether the resamples are all that there are. If not, the data count as one more.
    is_enumerated: bool

    @property
    def _total(self) -> int:
        return len(self.numerators[0]) + self.n_ties + (not self.is_enumerated)

    @property
    def least_pvalue(self) -> float:
        """What the ties alone give."""
        return self.n_ties / self._total

    def _squares(self, t: float) -> Floats:
        """Each resample's squared t statistic."""
        squares: Floats = np.square(self.numerators[0] + t * self.numerators[1])
        variances = self.variances[0] + t * (self.variances[1] + t * self.variances[2])
        squares /= np.maximum(variances, 1e-200)
        return squares

    def pvalue(self, t: float) -> float:
        """Two-sided."""
        n_beyond = int(np.count_nonzero(self._squares(t) >= t * t)) if math.isfinite(t) else 0
        return (n_beyond + self.n_ties + (not self.is_enumerated)) / self._total

    def critical(self, alpha: float, side: float) -> float:
        """The size of t, of the sign of ``side``, at which the two-sided p-value falls to alpha."""
        n_allowed = math.floor(alpha * self._total * (1 + 1e-12)) - (not self.is_enumerated)
        rank = self.numerators.shape[1] - 1 - (max(n_allowed, 0) - self.n_ties)
        if rank >= self.numerators.shape[1]:
            return math.inf
        if rank < 0:
            return 0.0

        def excess(size: float) -> float:
            squares = self._squares(side * size)
            squares.partition(rank)
            return math.sqrt(squares[rank]) - size

        # The secant method, within a bracket that is halved or doubled whenever it strays.
        kept, rejected = 0.0, math.inf
        last, last_excess = math.nan, math.nan
        size = 2.0
        for step in range(200):
            found = excess(size)
            if abs(found) <= _TOLERANCE * size or rejected - kept <= _TOLERANCE:
                break
            kept, rejected = (size, rejected) if found > 0 else (kept, size)
            if kept > _FARTHEST:
                return math.inf
            slope = (found - last_excess) / (size - last) if step else -1.0
            last, last_excess = size, found
            size = size - found / slope if slope < 0 and (step < 10 or step % 2) else math.inf
            if not kept < size < min(rejected, 4 * last):
                size = min((kept + rejected) / 2, 4 * last)
            if size == last:
                break
        return size
