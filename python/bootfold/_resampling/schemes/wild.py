"""The wild bootstrap of least squares."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._data.arguments import choice, listing
from ..._data.types import Floats
from ..._intervals.distribution import Resampled
from ..._intervals.inverted import RestrictedPath
from ..._intervals.wild_test import WildTest
from ...stats._primitives import Primitive
from ...stats._terms import Formula, Term
from ..compiled import BuiltIns
from ..task import Task
from .regression import FixedPredictors, LeastSquares
from .wild_scores import Contrast, UnitFit, length
from .wild_weights import DISTRIBUTIONS, Weights, core_draw

_FEWEST_FOR_SIGNS = 12
#: Resamples are studentized unless so many units carry every statistic that it changes little,
_MOST_EFFECTIVE_UNITS = 100
#: or it takes more products than this for each resample.
_MOST_PRODUCTS = 2**19


class Statistic(NamedTuple):
    """One output of a term."""

    name: str
    formula: Formula
    #: The positions of the coefficients that it reads.
    inputs: list[int]

    @classmethod
    def each_of(cls, term: Term) -> Iterator[Statistic]:
        for output, name in enumerate(term.names):
            inputs = [value.first + output % value.width for value in term.inputs]
            yield cls(name, term.formula, inputs)

    def gradient(self, fit: LeastSquares) -> Floats:
        """With respect to its inputs, up to a factor. If it has none, the first input stands in."""
        first: Floats = np.eye(len(self.inputs))[0]
        if not self.formula.steps:
            return first
        lines = fit.influence[self.inputs]
        steps = 1e-4 * np.array([length(line * fit.residuals) or 1.0 for line in lines])
        centre = fit.coefficients[self.inputs][:, None]
        with np.errstate(all="ignore"):
            above = self.formula(*(centre + np.diag(steps)))
            slopes: Floats = (above - self.formula(*(centre - np.diag(steps)))) / steps
            return slopes if 0 < length(np.einsum("i,ij", slopes, lines)) < math.inf else first


@dataclass(frozen=True)
class Wild(FixedPredictors):
    """For `stats.ols`: each row keeps its residual, times a random weight of mean 0 and variance 1.

    It allows the noise to differ between rows, and gives the rows of a cluster the same weight.
    The default interval holds the values that a bootstrap t test, with the null imposed, does not
    reject. The replicates impose no null; their standard errors are HC2, or with clusters CR1.

    A coefficient that one cluster or row alone determines has open ends and infinite replicates.
    If it is the only slope, that is an error.

    Parameters
    ----------
    weights : {"auto", "rademacher", "mammen", "webb", "normal"}
        ``"auto"`` takes Webb's six points for fewer than 12 clusters or rows, and otherwise
        Rademacher's signs.

    Examples
    --------
    >>> data = {"x": [0, 1, 2, 3], "y": [1, 3, 5, 8]}
    >>> bf.bootstrap(data, bf.stats.ols("y"), scheme=bf.Wild(), rng=1).names
    ('(Intercept)', 'x')
    """

    weights: str = "auto"

    _drawn = "signs"
    _designs = ("clusters",)

    def __post_init__(self) -> None:
        weights = choice("weights", self.weights, ("auto", *DISTRIBUTIONS))
        object.__setattr__(self, "weights", weights)

    def _distribution(self, n_units: int) -> str:
        if self.weights != "auto":
            return self.weights
        return "webb" if n_units < _FEWEST_FOR_SIGNS else "rademacher"

    def _of_group(self, fit: LeastSquares, primitive: Primitive, task: Task) -> list[Resampled]:
        units = UnitFit(fit)
        statistics = [each for term in task.terms for each in Statistic.each_of(term)]
        contrasts = [units.contrast(each.inputs, each.gradient(fit)) for each in statistics]
        is_open = np.array([contrast is None for contrast in contrasts])
        if is_open.any():
            names = [statistics[at].name for at in np.flatnonzero(is_open)]
            _report_open(names, fit, units, task)
        tested = [each for each in contrasts if each is not None and task.wants("errors")]
        errors, tests = self._draw(fit, units, tested, task)
        paths = np.full(len(statistics), None)
        for at, contrast, test in zip(np.flatnonzero(~is_open), tested, tests, strict=False):
            coefficients = fit.coefficients[contrast.inputs]
            direction = test.error * contrast.covariances
            paths[at] = RestrictedPath(test, statistics[at].formula, coefficients, direction)

        replicates = fit.coefficients[:, None] + errors
        resampled = []
        first = 0
        for term in task.terms:
            outputs = slice(first, first + len(term.names))
            first = outputs.stop
            values = term.evaluate({primitive: replicates})
            if is_open[outputs].any():
                extremes = np.resize(term.range, values.shape[1])
                values = np.where(is_open[outputs, None], extremes, values)
            estimate = term.evaluate({primitive: fit.coefficients})
            resampled.append(Resampled(estimate, values, restricted_paths=paths[outputs]))
        return resampled

    def _draw(
        self, fit: LeastSquares, units: UnitFit, contrasts: Sequence[Contrast], task: Task
    ) -> tuple[Floats, list[WildTest]]:
        """The coefficients' errors in each resample with no null imposed, and the tests."""
        distribution = self._distribution(units.n_units)
        draw = core_draw(distribution)
        scores = units.sandwich_scores
        n_products = units.n_units * min(units.n_units, 2 * len(scores)) * len(contrasts)
        fewest = min((contrast.effective_units for contrast in contrasts), default=math.inf)
        if fewest > _MOST_EFFECTIVE_UNITS or n_products > _MOST_PRODUCTS:
            shares = [contrast.lines[1] for contrast in contrasts if contrast.depends_on_null]
            sums = fit.drawn_sums(np.vstack([scores, *shares]), draw, task)
            errors, share_sums = np.split(sums, [len(scores)])
            return errors, list(units.score_tests(contrasts, errors, iter(share_sums)))

        weights = Weights(distribution, units.n_units, task.plans[0].n_resamples, fit.seeds.item())
        tests = units.studentized_tests(contrasts, weights, task.resources)
        if (least := tests[0].least_pvalue) > 0.01:
            _note(
                task,
                f"With {units.n_units} {_noun(fit)}s and these weights no p-value is under "
                f"{least:.2g}, so an interval above {1 - least:.1%} has open ends.",
            )
        return fit.drawn_sums(scores, draw, task), tests


def _noun(fit: LeastSquares) -> str:
    return "row" if fit.clusters is None else "cluster"


def _note(task: Task, note: str) -> None:
    assert isinstance(task.evaluator, BuiltIns)
    task.evaluator.notes = [*task.evaluator.notes, note]


def _report_open(names: Sequence[str], fit: LeastSquares, units: UnitFit, task: Task) -> None:
    """Says which statistics one unit alone determines: by an error if nothing else is of use."""
    noun = _noun(fit)
    if task.designs[0].by is not None:
        _note(task, f"Ends are open where one {noun} of a group alone determines a coefficient.")
        return
    if len(fit.predictors) == 1:
        raise ValueError(
            f"one {noun} alone determines {names[-1]!r}, so its effect cannot be told from that "
            f"{noun}'s noise; the predictor must still vary without any one of the "
            f"{units.n_units:,} {noun}s"
        )
    _note(task, f"Ends are open where one {noun} alone determines the value: {listing(names, 4)}.")
