"""The residual and wild bootstraps of least squares.

With the predictors fixed, a resample's coefficients are the estimates plus ``(XᵀX)⁻¹Xᵀ`` times its
errors. That is a weighted sum for each coefficient, so no resample is ever fitted.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ... import _core
from ..._data.arguments import choice
from ..._data.plan import Draw, Plan, Units, group_rows
from ..._data.types import Codes, Floats
from ..._intervals.distribution import Resampled
from ...stats._primitives import Primitive, take_rows
from ...stats._terms import primitives_of
from ..task import Task
from .scheme import Scheme

_IN_CACHE = 2**15
_POINTS = {
    "rademacher": np.array([-1.0, 1.0]),
    "webb": np.outer([-1, 1], np.sqrt([0.5, 1, 1.5])).ravel(),
}


class Errors(NamedTuple):
    """The coefficients' errors, as sums of each row's influence times its drawn weight."""

    influence: Floats
    draw: Draw
    degrees_of_freedom: float


def _effective_units(influence: Floats, clusters: Codes | None) -> float:
    """Units that weigh unevenly on a coefficient count for fewer (Carter, Schnepel and Steigerwald,
    2017). Rows of a cluster are taken to err alike, which is the cautious case.
    """
    if clusters is not None:
        influence = np.bincount(clusters, influence).astype(np.float64)
    unit = max(influence.max(), -influence.min()) or 1.0
    squares = fourths = 0.0
    for start in range(0, len(influence), _IN_CACHE):
        powers = np.square(influence[start : start + _IN_CACHE] / unit)
        squares += powers.sum()
        fourths += np.einsum("i,i", powers, powers)
    return max(float(squares**2 / max(fourths, 1.0)) - 1, 2.0)


class FixedPredictors(Scheme):
    _drawn = "errors"
    _designs: ClassVar[tuple[str, ...]] = ()
    _takes_functions = False
    _takes_some_terms = False

    def _errors(self, influence: Floats, residuals: Floats, clusters: Codes | None) -> Errors:
        raise NotImplementedError

    def _of_group(
        self, fit: Primitive, plan: Plan, position: int, task: Task
    ) -> tuple[Floats, Floats, float]:
        """The coefficients, their replicates, and the degrees of freedom."""
        core = task.resources.quiet
        group = plan.groups[position]
        [fit] = take_rows([fit], [group_rows(plan.partition, group)], core)
        units = Units.of(plan.partition, group)
        rows = slice(None) if (is_used := fit.used_rows()) is None else is_used
        y, *predictors = (column[rows] for column in fit.columns)
        if len(y) <= fit.outputs:
            return (
                np.full(fit.outputs, np.nan),
                np.full((fit.outputs, plan.n_resamples), np.nan),
                1.0,
            )
        clusters = None if units.clusters is None else units.clusters[rows]
        coefficients, residuals, influence = _core.linear_influence(
            (np.array(predictors).T, y, None), clusters is None, core
        )
        if clusters is not None:
            residuals *= math.sqrt(
                units.size / (units.size - 1) * (len(y) - 1) / (len(y) - fit.outputs)
            )
        influence, draw, degrees = self._errors(influence, residuals, clusters)
        partition = _core.Partition(len(y), clusters=clusters)
        errors = _core.resample(
            [Primitive("sum", (influence,), outputs=fit.outputs)],
            Plan(partition, np.zeros(1, np.int64), plan.seeds[position:][:1], plan.n_resamples),
            draw,
            resources=task.resources.core,
        )
        estimate = np.array(coefficients)
        return estimate, estimate[:, None] + errors.replicates[:, 0], degrees

    def _resample(self, task: Task) -> list[Resampled]:
        fit, *others = primitives_of(task.terms)
        if others or fit.name != "ols":
            raise ValueError(f"{type(self).__name__} is for one bf.stats.ols, or arithmetic on it")
        [plan] = task.plans
        found = [self._of_group(fit, plan, position, task) for position in range(len(plan.groups))]
        coefficients, replicates, degrees = zip(*found, strict=True)
        return [
            Resampled(
                estimate=term.evaluate({fit: np.stack(coefficients, axis=1)}),
                replicates=term.evaluate({fit: np.stack(replicates, axis=1)}),
                degrees_of_freedom=np.array(degrees),
            )
            for term in task.terms
        ]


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

    def _errors(self, influence: Floats, residuals: Floats, clusters: Codes | None) -> Errors:
        draw = Draw("one_of", values=residuals - residuals.mean())
        return Errors(influence, draw, len(residuals) - len(influence))


@dataclass(frozen=True)
class Wild(FixedPredictors):
    """For `stats.ols`: each row keeps its residual, times a random weight of mean 0 and variance 1.

    It allows the noise to differ between rows, and gives the rows of a cluster the same weight.
    Its standard errors are those known as HC2, or with clusters CR1.

    Parameters
    ----------
    weights : {"rademacher", "mammen", "webb", "normal"}
        Webb's six points suit a dozen clusters or fewer.

    Examples
    --------
    >>> data = {"x": [0, 1, 2, 3], "y": [1, 3, 5, 8]}
    >>> bf.bootstrap(data, bf.stats.ols("y"), scheme=bf.Wild(), rng=1).names
    ('(Intercept)', 'x')
    """

    weights: str = "rademacher"

    _designs = ("clusters",)

    def __post_init__(self) -> None:
        weights = choice("weights", self.weights, ("rademacher", "mammen", "webb", "normal"))
        object.__setattr__(self, "weights", weights)

    def _errors(self, influence: Floats, residuals: Floats, clusters: Codes | None) -> Errors:
        degrees = min(_effective_units(line, clusters) for line in influence)
        influence *= residuals
        draw = (
            Draw("one_of", values=_POINTS[self.weights])
            if self.weights in _POINTS
            else Draw(self.weights)
        )
        return Errors(influence, draw, degrees)
