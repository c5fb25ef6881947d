"""The percentile interval, stretched about its middle by a factor and from normal to t."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .. import _core
from .._data.types import Floats
from .case import Case
from .dependence import long_run_error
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


class StretchedForStrata(Stretched):
    """The bootknife undoes the narrowness of small strata, but they allow few distinct resamples."""

    needs = "jackknife"

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        influence = _core.influence(resampled.jackknife, resampled.estimate, case.core)
        method = cls(np.maximum(influence.degrees, 1.0).reshape(-1, 1))
        return Fitted(method, distribution.standard_error < np.inf)


class StretchedForBlocks(Stretched):
    """To the long-run standard error of the influence values, where that is larger."""

    needs = "jackknife"

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        error = np.zeros(resampled.estimate.shape)
        degrees = np.full(error.shape, np.inf)
        for sample, jackknife in zip(case.samples(), resampled.jackknife, strict=True):
            partition, groups, *_ = case.plans[sample]
            influence = _core.influence_values(jackknife, case.core)
            for group, (start, stop) in enumerate(pairwise(jackknife.group_bounds())):
                # A long series may have had sets of rows deleted, which have no order in time.
                is_by_row = stop - start == partition.n_rows[groups[group]]
                for statistic, series in enumerate(influence[:, start:stop] if is_by_row else ()):
                    if (found := long_run_error(series)) is not None:
                        error[statistic, group] = np.hypot(error[statistic, group], found[0])
                        degrees[statistic, group] = min(degrees[statistic, group], found[1])
        spread = distribution.standard_error
        method = cls(degrees.reshape(-1, 1), np.maximum(error.reshape(-1, 1) / spread, 1.0))
        return Fitted(method, (method.degrees_of_freedom + spread < np.inf) & (spread > 0))
