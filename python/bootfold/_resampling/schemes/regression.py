"""What the residual and wild bootstraps of least squares share, and the former.

With the predictors fixed, a resample's coefficients are the estimates plus ``(XᵀX)⁻¹Xᵀ`` times its
errors. That is a weighted sum for each coefficient, so no resample is ever fitted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ... import _core
from ..._data.plan import Draw, Plan, Units, group_rows
from ..._data.types import Array, Codes, Floats
from ..._intervals.distribution import Resampled
from ...stats._primitives import Primitive, take_rows
from ...stats._terms import primitives_of
from ..task import Task
from .scheme import Scheme


class LeastSquares(NamedTuple):
    """The fit to one group."""

    coefficients: Floats
    #: A line for each, without the constant.
    predictors: Floats
    #: Without clusters, they are divided by √(1 - leverage).
    residuals: Floats
    #: ``(XᵀX)⁻¹Xᵀ``
    influence: Floats
    clusters: Codes | None
    #: An array of one.
    seeds: Array

    @classmethod
    def of(cls, fit: Primitive, task: Task, position: int) -> LeastSquares | None:
        """``None`` if the rows do not determine the coefficients and leave a residual."""
        core = task.resources.quiet
        [plan] = task.plans
        group = plan.groups[position]
        [fit] = take_rows([fit], [group_rows(plan.partition, group)], core)
        units = Units.of(plan.partition, group)
        rows = slice(None) if (is_used := fit.used_rows()) is None else is_used
        y, *columns = (column[rows] for column in fit.columns)
        if len(y) <= fit.outputs:
            return None
        predictors = np.array(columns)
        clusters = None if units.clusters is None else units.clusters[rows]
        coefficients, residuals, influence = _core.linear_influence(
            (predictors.T, y, None), clusters is None, core
        )
        if not np.isfinite(coefficients).all():
            return None
        seeds = plan.seeds[position:][:1]
        return cls(np.array(coefficients), predictors, residuals, influence, clusters, seeds)

    def drawn_sums(self, features: Floats, draw: Draw, task: Task) -> Floats:
        """Features × resamples: the sums of each unit's features times its drawn weight."""
        partition = _core.Partition(features.shape[1])
        sums = _core.resample(
            [Primitive("sum", (features,), outputs=len(features))],
            Plan(partition, np.zeros(1, np.int64), self.seeds, task.plans[0].n_resamples),
            draw,
            resources=task.resources.core,
        )
        return sums.replicates[:, 0]


class FixedPredictors(Scheme):
    _designs: ClassVar[tuple[str, ...]] = ()
    _takes_functions = False
    _takes_some_terms = False

    def _of_group(self, fit: LeastSquares, primitive: Primitive, task: Task) -> list[Resampled]:
        """For each term, with no axis for the groups."""
        raise NotImplementedError

    def _resample(self, task: Task) -> list[Resampled]:
        primitive, *others = primitives_of(task.terms)
        if others or primitive.name != "ols":
            raise ValueError(f"{type(self).__name__} is for one bf.stats.ols, or arithmetic on it")
        [plan] = task.plans
        found = [_undefined(len(term.names), plan) for term in task.terms]
        for position in range(len(plan.groups)):
            if (fit := LeastSquares.of(primitive, task, position)) is not None:
                _place(self._of_group(fit, primitive, task), found, position)
        return found


def _undefined(n_statistics: int, plan: Plan) -> Resampled:
    shape = n_statistics, len(plan.groups)
    return Resampled(
        estimate=np.full(shape, np.nan),
        replicates=np.full((*shape, plan.n_resamples), np.nan),
        degrees_of_freedom=np.ones(len(plan.groups)),
        restricted_paths=np.full(shape, None),
    )


def _place(parts: Sequence[Resampled], wholes: Sequence[Resampled], position: int) -> None:
    """Writes what was found of each term in one group."""
    for part, whole in zip(parts, wholes, strict=True):
        assert whole.degrees_of_freedom is not None
        assert whole.restricted_paths is not None
        whole.estimate[:, position] = part.estimate
        whole.replicates[:, position] = part.replicates
        whole.restricted_paths[:, position] = part.restricted_paths
        if part.degrees_of_freedom is not None:
            whole.degrees_of_freedom[position] = part.degrees_of_freedom


@dataclass(frozen=True)
class Residuals(FixedPredictors):
    """For `stats.ols`: the predictors stay, and the residuals are resampled.

    It assumes that the noise has the same distribution in every row. Residuals are first divided by
    √(1 - leverage), which gives them the noise's variance, and centred.

    Examples
    --------
    >>> data = {"x": [0, 1, 2, 3], "y": [1, 3, 5, 8]}
    >>> bf.bootstrap(data, bf.stats.ols("y"), scheme=bf.Residuals(), rng=1).estimate
    array([0.8, 2.3])
    """

    _drawn = "errors"

    def _of_group(self, fit: LeastSquares, primitive: Primitive, task: Task) -> list[Resampled]:
        draw = Draw("one_of", values=fit.residuals - fit.residuals.mean())
        replicates = fit.coefficients[:, None] + fit.drawn_sums(fit.influence, draw, task)
        return [
            Resampled(
                estimate=term.evaluate({primitive: fit.coefficients}),
                replicates=term.evaluate({primitive: replicates}),
                degrees_of_freedom=np.array(len(fit.residuals) - len(fit.coefficients), float),
            )
            for term in task.terms
        ]
