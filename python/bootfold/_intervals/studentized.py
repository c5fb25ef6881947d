"""The bootstrap-t: the error, in units of its standard error, is distributed as in the resamples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._data.types import Flags, Floats
from .case import Case
from .distribution import Distribution, Resampled
from .method import Fitted, IntervalMethod

#: No replicate's standard error counts as less than this fraction of the estimate's.
_ERROR_FLOOR = 0.1


@dataclass(frozen=True)
class Studentized(IntervalMethod):
    pivots: Floats
    error: Floats
    #: Whether the pivots and the standard error are on the scale of Fisher's z.
    is_fisher: bool = False

    name = "studentized"
    needs = "errors"

    @classmethod
    def of(
        cls, resampled: Resampled, core: _core.Resources, is_fisher: bool = False
    ) -> Studentized:
        assert resampled.error is not None and resampled.replicate_errors is not None
        estimate = resampled.estimate.ravel()
        error = resampled.error.ravel()
        replicates = resampled.replicates.reshape(len(estimate), -1)
        errors = resampled.replicate_errors.reshape(replicates.shape)
        if is_fisher:
            replicates = replicates.clip(-1 + 1e-12, 1 - 1e-12)
            error = error / (1 - estimate**2)
            errors = errors / (1 - replicates**2)
            estimate = np.arctanh(estimate)
            replicates = np.arctanh(replicates)
        pivots = _core.pivots(replicates, errors, estimate, _ERROR_FLOOR * error, core)
        return cls(pivots, error[:, None], is_fisher)

    def serves(self, distribution: Distribution) -> Flags:
        # An infinite replicate would be reflected to the wrong side.
        return (self.error > 0) & (self.error + distribution.standard_error < np.inf)

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        if resampled.error is None:
            return None
        bare = case.term.bare
        method = cls.of(
            resampled, case.core, bare is not None and bare.properties.scale == "fisher"
        )
        return Fitted(method, method.serves(distribution))

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        error = _core.quantiles(self.pivots, 1 - probability, distribution.core) * self.error
        if self.is_fisher:
            return np.tanh(np.arctanh(distribution.estimate) - error)
        return distribution.estimate - error
