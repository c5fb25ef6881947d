"""The bootstrap-t: the error, in units of its standard error, is distributed as in the resamples."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from .. import _core
from .._data.plan import Draw, Plan
from .._data.types import Flags, Floats
from ..stats._primitives import Primitive
from .bca import BCa
from .case import Case
from .distribution import Distribution, Jackknife, Resampled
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


def _total_influence(jackknife: Jackknife, plan: Plan, core: _core.Resources) -> Resampled:
    """The bootstrap of the total of one sample's influence values, with its standard errors."""
    influence = _core.influence_values(jackknife, core)
    n_groups = len(plan.groups)
    strata = np.arange(len(jackknife.unit_bounds) - 1, dtype=np.uint32)
    partition = _core.Partition(
        influence.shape[1],
        groups=np.arange(n_groups, dtype=np.uint32).repeat(np.diff(jackknife.group_bounds())),
        n_groups=n_groups,
        strata=strata.repeat(np.diff(jackknife.unit_bounds)),
    )
    seeds = _core.child_seeds(plan.seeds, np.array([2**62], np.uint64))
    found = _core.resample(
        [Primitive("sum", (influence,), outputs=len(influence))],
        Plan(partition, np.arange(n_groups), seeds, plan.n_resamples, is_shared=True),
        Draw("units"),
        pairs=[(0, 0)],
        resources=core,
    )
    return Resampled(
        found.estimates, found.replicates, (), found.covariances, found.replicate_covariances
    )


def _added(a: Resampled, b: Resampled) -> Resampled:
    """Of independent samples."""
    return Resampled(
        estimate=a.estimate + b.estimate,
        replicates=a.replicates + b.replicates,
        error=np.hypot(a.error, b.error),  # type: ignore[arg-type]
        replicate_errors=np.hypot(a.replicate_errors, b.replicate_errors),  # type: ignore[arg-type]
    )


@dataclass(frozen=True)
class JackknifeT(IntervalMethod):
    """The bootstrap-t of the statistic's linear approximation, widened to contain BCa."""

    studentized: Studentized
    bca: BCa

    name = "jackknife-t"
    needs = "jackknife"

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        if not resampled.jackknife:
            return None
        influence = _core.influence(resampled.jackknife, resampled.estimate, case.core)
        if influence.is_lumpy.all():
            return None
        plans = [case.plans[sample] for sample in case.samples()]
        totals = (
            _total_influence(*pair, case.core)
            for pair in zip(resampled.jackknife, plans, strict=True)
        )
        studentized = Studentized.of(reduce(_added, totals), case.core)
        serves = studentized.serves(distribution) & ~influence.is_lumpy.reshape(-1, 1)
        return Fitted(cls(studentized, BCa.of(distribution, influence)), serves)

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        bounds = [
            method.bound(distribution, probability) for method in (self.studentized, self.bca)
        ]
        return np.where(probability < 0.5, np.minimum(*bounds), np.maximum(*bounds))
