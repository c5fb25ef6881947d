"""The default interval. Corrections for bias and skewness lengthen one side and shorten the other.
With heavy tails or a kinked statistic the shortening follows noise, so only the lengthening is kept.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._data.types import Floats
from ..stats._terms import Range
from .bca import bias_correction
from .case import Case
from .distribution import Distribution, Resampled
from .method import Fitted, IntervalMethod
from .shape import Shape, saturation
from .simple import Percentile

#: The long side grows as the bootstrap-t's does: slowly at first, and at most this many times.
_SKEW_GROWTH = 30.0
_MOST_GROWTH = 3.0
#: A quantile with fewer replicates than this beyond it is mostly noise.
_FEWEST_BEYOND = 5
_LEAST_TAIL = 0.002


@dataclass(frozen=True)
class Envelope(IntervalMethod):
    """Each end is the quantile of the replicates at the further of two normal scores: a t quantile
    for heavy tails, and one that is corrected for bias and skewness. So it is nearly the same on any
    scale. Past the replicates it is extrapolated, within the statistic's range if that is known.
    """

    tail_degrees: Floats
    tail_factor: Floats
    degrees: Floats
    factor: Floats
    excess: Floats | float
    bias: Floats
    acceleration: Floats
    #: The normal score past which the replicates say too little, and are extrapolated.
    reach: Floats
    #: The probability that the truth lies above all the replicates, or if negative below them.
    saturation: Floats | None
    range: Range
    #: Of an absolute value or a square: the value there, and the proportion of replicates past it.
    turning_points: Floats | None = None

    name = "envelope"
    needs = "jackknife"
    extrapolates = True

    @classmethod
    def of(
        cls, case: Case, resampled: Resampled, shape: Shape, distribution: Distribution
    ) -> Envelope:
        tail = np.minimum(np.maximum(_FEWEST_BEYOND / distribution.n_defined, _LEAST_TAIL), 0.025)
        # The replicates of a few units have short tails.
        reach = np.sqrt(np.maximum(shape.degrees, 4.0))
        return cls(
            tail_degrees=shape.tail_degrees,
            tail_factor=shape.factor,
            degrees=shape.degrees,
            factor=shape.factor,
            excess=shape.excess,
            bias=bias_correction(distribution) * shape.is_smooth,
            acceleration=shape.acceleration * shape.is_smooth,
            reach=np.minimum(reach, -_core.normal_quantile(tail)),
            saturation=saturation(case, shape, distribution),
            range=case.term.range,
            turning_points=None
            if resampled.turning_points is None
            else resampled.turning_points.reshape(-1, 2),
        )

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        return Fitted(
            cls.of(case, resampled, Shape.of(case, resampled, distribution), distribution)
        )

    def _heavy_tailed_score(self, probability: Floats) -> Floats:
        return _core.t_quantile(probability, self.tail_degrees) * self.tail_factor

    def _score(self, probability: Floats) -> Floats:
        z = _core.normal_quantile(probability)
        skew = np.maximum(self.acceleration * z, 0.0)
        growth = np.minimum(self.excess * np.exp(_SKEW_GROWTH * skew * skew), _MOST_GROWTH)
        corrected = _core.t_quantile(probability, self.degrees) * self.factor * growth
        corrected += 2 * self.bias
        heavy = self._heavy_tailed_score(probability)
        return np.where((corrected > heavy) == (z > 0), corrected, heavy)

    def _within_reach(self, score: Floats) -> Floats:
        return np.minimum(np.maximum(score, -self.reach), self.reach)

    def _extrapolated(self, distribution: Distribution, score: Floats, reached: Floats) -> Floats:
        """The ends at ``reached``, stretched from the median, but ever more slowly near a limit."""
        levels = _core.normal_cdf(np.hstack([reached, -reached, 0 * reached]))
        ends, opposite, median = np.hsplit(distribution.quantiles(levels), 3)
        side = ends - median
        step = side * (score / reached - 1)
        # A side under half as long as the other is near a limit, as that of a log-normal is.
        balance = side / (median - opposite)
        room = np.where(balance < 0.5, np.abs(side) * balance / (1 - 2 * balance), np.inf)
        room = np.minimum(room, np.where(step > 0, self.range[1] - ends, ends - self.range[0]))
        slowed = np.copysign(room * np.expm1(-np.abs(step) / room), step)
        step = np.where(room < np.inf, slowed, step)
        return np.where(np.isnan(step), ends, ends + step)

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        score = self._score(probability)
        reached = self._within_reach(score)
        if np.count_nonzero(score != reached):
            ends = self._extrapolated(distribution, score, reached)
        else:
            ends = distribution.quantiles(_core.normal_cdf(score))
        if self.turning_points is not None:
            # No replicate lands on it, but the truth may, if the signed interval spans it.
            turning_point, crossed = np.hsplit(self.turning_points, 2)
            heavy = self._heavy_tailed_score(probability)
            is_spanned = (_core.normal_cdf(-np.abs(heavy)) < crossed) & (
                (turning_point > ends) == (heavy > 0)
            )
            ends = np.where(is_spanned & ~np.isnan(turning_point), turning_point, ends)
        if self.saturation is not None:
            ends[(probability > 0.5) & (1 - probability < self.saturation)] = np.inf
            ends[(probability < 0.5) & (probability < -self.saturation)] = -np.inf
        return ends

    def noise(self, distribution: Distribution, probability: Floats) -> Floats:
        score = self._score(probability)
        reached = self._within_reach(score)
        return Percentile().noise(distribution, _core.normal_cdf(reached)) * (score / reached)
