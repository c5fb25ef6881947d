"""Statistics over their standard errors, in each arrangement (Chung and Romano, 2013).

A test of those is as exact as the plain one for exchangeable samples. In large samples it also keeps
its size where only the statistic is alike in them, and not the spread or the shape.

In every array here, the last axis has the observed arrangement and then the permuted ones.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._data.plan import Plan
from ..._data.types import Flags, Floats
from ...stats._primitives import Primitive
from ...stats._terms import Applied, Node, Step, Term, Value, primitives_of
from ..evaluator import Evaluator, Mixed
from ..in_core import Covariances, delta_method
from .contrasts import AnalysisOfVariance, Association
from .pool import Arrangement

#: Beyond this, a standard error is zero but for rounding, so larger ratios tie.
_LARGEST = 1e5
#: The relative error of a slope that is a finite difference.
_SLOPES = 1e-5
#: How much of each sample's departure from the pooled value is kept; see `_departure`.
_NEAR = 1 / 16
#: The sums of products grow as the fourth power of a fit's columns, and the square of the classes.
_MOST_COLUMNS = 6
_MOST_CLASSES = 32


class Arrangements:
    """What all the arrangements of each group have in common."""

    def __init__(self, arrangement: Arrangement, plan: Plan) -> None:
        self.n_samples = arrangement.n_samples
        self._labels = arrangement.labels
        self._plan = plan
        self.is_stratified = np.diff(plan.partition.stratum_bounds)[plan.groups, None] > 1

    @cached_property
    def sizes(self) -> Floats:
        """The number of units, as samples × groups × 1."""
        n_units = self._plan.partition.n_units
        cells = np.arange(len(n_units)).repeat(n_units) * self.n_samples + self._labels
        counts = np.bincount(cells, minlength=len(n_units) * self.n_samples)
        return counts.reshape(-1, self.n_samples)[self._plan.groups].T[..., None].astype(float)


class Permuted(NamedTuple):
    """The primitives in each arrangement, as outputs × groups × arrangements."""

    values: Mapping[Primitive, Floats]
    covariances: Covariances
    #: In a test of association, each primitive's studentized correlation.
    correlations: Mapping[Primitive, Floats]
    #: For each group, whether the observed arrangement is among the permuted ones too.
    is_exact: Flags

    def average(self, values: Floats) -> Floats:
        """Of the finite values. Each arrangement counts once, so the test stays exact."""
        counts = np.isfinite(values)
        counts[..., 0] &= ~self.is_exact
        total = np.sum(values, axis=-1, where=counts, keepdims=True)
        return np.asarray(total / np.count_nonzero(counts, axis=-1, keepdims=True))

    def completed(self, errors: Floats, is_known: Flags) -> Floats:
        """An arrangement that gives no standard error takes the average of the others."""
        if is_known.all():
            return errors
        return np.where(is_known, errors, self.average(np.where(is_known, errors, np.nan)))


def _tied(errors: Floats) -> Floats:
    """Standard errors that only their finite differences set apart from the observed one equal it."""
    observed = errors[..., :1]
    return np.where(np.abs(errors - observed) <= _SLOPES * observed, observed, errors)


def _obstacle(term: Term) -> str | None:
    """Why the delta method cannot give the term's standard error, if it cannot."""
    if not term.is_summed():
        return "it is not a built-in statistic of sums, or arithmetic on those"
    if any(
        len(primitive.columns) > _MOST_COLUMNS or len(primitive.options) > _MOST_CLASSES
        for primitive in term.primitives
    ):
        return f"it has more than {_MOST_COLUMNS} columns or {_MOST_CLASSES} classes"
    return None


class Twins:
    """Each primitive as it reads each of the samples. Those that are alike are computed once."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._known = {self._key(each, each.sample): each for each in primitives_of(terms)}

    @staticmethod
    def _key(primitive: Primitive, sample: int) -> Hashable:
        arrays = (*primitive.columns, primitive.skipped)
        conditions = tuple((id(each.labels), each.levels) for each in primitive.conditions)
        return primitive.name, primitive.options, tuple(map(id, arrays)), conditions, sample

    def of(self, primitive: Primitive, sample: int) -> Primitive:
        key = self._key(primitive, sample)
        return self._known.setdefault(key, replace(primitive, sample=sample))


def _pooled(shares: Floats, *values: Floats) -> Floats:
    """The samples' weighted mean, which is exactly their value if they all have the same."""
    others = zip(shares[1:], values[1:], strict=True)
    return np.asarray(values[0] + sum(share * (value - values[0]) for share, value in others))


def _near(pooled: Floats, value: Floats) -> Floats:
    return np.asarray(pooled + _NEAR * (value - pooled))


def _applied(step: Step, nodes: Sequence[Node]) -> Node:
    arguments = (nodes[at] if isinstance(at, int) else at for at in step.arguments)
    return Applied(step.function, tuple(arguments))


def _departure(term: Term, twins: Twins, arrangements: Arrangements) -> Term:
    """The term less its value under the null, where each sample's part of it is that of the pool.

    The parts are first drawn most of the way to their pooled values. A ratio, a lift and a difference
    then make all but the same test. Far from the null, the standard error of a ratio grows faster
    than the ratio does, so the strongest evidence would look weak.
    """
    shares = arrangements.sizes / arrangements.sizes.sum(axis=0)

    def as_read_from(other: int, value: Value) -> Node:
        twin = value._replace(primitive=twins.of(value.primitive, other))
        if not value.primitive.properties.is_total:
            return twin
        return Applied(
            partial(np.multiply, shares[value.primitive.sample] / shares[other]), (twin,)
        )

    # For each input and step: the samples that it reads, and its node in three settings.
    reads = [{value.primitive.sample} for value in term.inputs]
    in_samples = [
        [as_read_from(sample, value) for value in term.inputs]
        for sample in range(arrangements.n_samples)
    ]
    pooled: list[Node] = []
    near: list[Node] = []
    for step in term.formula.steps:
        reads.append(set().union(*(reads[at] for at in step.arguments if isinstance(at, int))))
        for nodes in in_samples:
            nodes.append(_applied(step, nodes))
    for slot, samples in enumerate(reads):
        if len(samples) == 1:
            pooled.append(
                Applied(partial(_pooled, shares), tuple(nodes[slot] for nodes in in_samples))
            )
            near.append(Applied(_near, (pooled[slot], in_samples[min(samples)][slot])))
        else:
            step = term.formula.steps[slot - len(term.inputs)]
            pooled.append(_applied(step, pooled))
            near.append(_applied(step, near))
    return Term.of(Applied(np.subtract, (near[-1], pooled[-1])), term.names)


class Contrast:
    """A comparison of samples over its standard error: for two means, Welch's t."""

    def __init__(self, term: Term, twins: Twins, arrangements: Arrangements) -> None:
        self._is_stratified = arrangements.is_stratified
        self._statistic = term
        self._is_difference = _is_difference(term, twins)
        self.term = term if self._is_difference else _departure(term, twins, arrangements)
        self.primitives = primitives_of([self.term, term])
        self.pairs = [
            (a, b)
            for a, b in combinations_with_replacement(self.term.primitives, 2)
            if a.sample == b.sample
        ]

    def __call__(self, permuted: Permuted, tolerance: Floats) -> Floats:
        """Departures within ``tolerance`` are rounding errors. NaN where there is no ratio."""
        term = self.term
        departures = term.evaluate(permuted.values)
        if self._is_difference:
            a, b = (
                each.pick(permuted.covariances[each.primitive, each.primitive])
                for each in term.inputs
            )
            errors = np.hypot(a, b)
        else:
            errors = delta_method(term, permuted.values, permuted.covariances, departures)
        errors = _tied(permuted.completed(errors, np.isfinite(errors)))
        if self._is_stratified.any():
            # Samples that differ in their mix of strata differ under the null too.
            averages = {each: permuted.average(permuted.values[each]) for each in term.primitives}
            departures = departures - np.where(self._is_stratified, term.evaluate(averages), 0.0)
        ratios = np.clip(departures / errors, -_LARGEST, _LARGEST)
        ratios[np.abs(departures) <= tolerance * (1.0 if self._is_difference else _NEAR)] = 0.0
        ratios[~(errors > 0).any(axis=-1)] = np.nan
        return _for_each_value(ratios, self._statistic, permuted)


def _for_each_value(ratios: Floats, term: Term, permuted: Permuted) -> Floats:
    """The ratios of just the arrangements in which the term has a value. If a finite value has no
    ratio, the arrangements cannot all be ranked, and none of the group's has one.
    """
    values = term.evaluate(permuted.values)
    if np.isfinite(values).all() and np.isfinite(ratios).all():
        return ratios
    is_lacking = np.isnan(ratios)
    is_unranked = (is_lacking & np.isfinite(values)).any(axis=-1, keepdims=True)
    is_unranked |= is_lacking.all(axis=-1, keepdims=True)
    ratios = np.where(is_lacking, np.sign(values) * _LARGEST, ratios)
    ratios[np.isnan(values) | is_unranked] = np.nan
    return ratios


def _is_difference(term: Term, twins: Twins) -> bool:
    """Whether it is one primitive's difference between two samples, and so its own departure."""
    if len(term.inputs) != 2 or [step.function for step in term.formula.steps] != [np.subtract]:
        return False
    a, b = term.inputs
    is_twin = a._replace(primitive=twins.of(a.primitive, b.primitive.sample)) == b
    return is_twin and not a.primitive.properties.is_total


class WelchF:
    """The analysis of variance that weighs each sample's mean by its precision (Welch, 1951)."""

    def __init__(self, means: Sequence[Primitive], arrangements: Arrangements) -> None:
        self.primitives = means
        self._arrangements = arrangements
        self.pairs = [(mean, mean) for mean in means]

    def __call__(self, permuted: Permuted, tolerance: Floats) -> Floats:
        k = len(self.primitives)
        means = np.concatenate([permuted.values[mean] for mean in self.primitives])
        means = means - means[0]
        means -= np.where(self._arrangements.is_stratified, permuted.average(means), 0.0)
        errors = np.concatenate([permuted.covariances[pair] for pair in self.pairs])
        # A constant sample, such as a small arm without events, would take all the weight.
        errors[~np.isfinite(errors)] = np.nan
        errors = _tied(permuted.completed(errors, errors > permuted.average(errors) / _LARGEST))
        least = errors.min(axis=0)
        weights = (least / errors) ** 2
        shares = weights / weights.sum(axis=0)
        between = (((means - (shares * means).sum(axis=0)) / errors) ** 2).sum(axis=0) / (k - 1)
        uncertainty = ((1 - shares) ** 2 / (self._arrangements.sizes - 1)).sum(axis=0)
        return np.asarray(between / (1 + 2 * (k - 2) / (k * k - 1) * uncertainty))[None]


class Correlation:
    """The sum of products over the root of the sum of their squares (DiCiccio and Romano, 2017)."""

    def __init__(self, primitive: Primitive) -> None:
        self.primitives = [primitive]
        self.pairs: list[tuple[Primitive, Primitive]] = []

    def __call__(self, permuted: Permuted, tolerance: Floats) -> Floats:
        return permuted.correlations[self.primitives[0]]


Pivot: TypeAlias = Contrast | WelchF | Correlation


def pivots_of(
    evaluator: Evaluator, kind: str, arrangements: Arrangements, studentize: bool | None
) -> list[Pivot | None]:
    """For each term, how to studentize it, or ``None`` for the plain test."""
    if studentize is False:
        return [None] * len(evaluator.terms)
    twins = Twins(evaluator.terms)

    def pivot_or_obstacle(part: Evaluator, term: Term) -> Pivot | str | None:
        if kind == "paired":
            # Under sign flips, t rises with the mean, so the plain test is the studentized one.
            are_means = {each.name for each in term.primitives} == {"mean"}
            if are_means and arrangements.n_samples == 2 and _is_difference(term, twins):
                return None
            return "a paired test studentizes only a difference of two means"
        if kind == "association":
            found = part.correlation_of(term) if isinstance(part, Association) else None
            if found is None:
                return "a test of association studentizes only corr and cov"
            return Correlation(found)
        if isinstance(part, AnalysisOfVariance):
            return WelchF(part.means, arrangements)
        return _obstacle(term) or Contrast(term, twins, arrangements)

    pivots: list[Pivot | None] = []
    for part in evaluator.parts if isinstance(evaluator, Mixed) else [evaluator]:
        for term in part.terms:
            found = pivot_or_obstacle(part, term)
            if studentize and isinstance(found, str):
                raise ValueError(
                    f"{term.names[0]} cannot be studentized, because {found}; leave out "
                    "studentize=True, or pass a function that divides by its own standard error"
                )
            pivots.append(None if isinstance(found, str) else found)
    return pivots


def studentized_values(
    terms: Sequence[Term], pivots: Sequence[Pivot | None], permuted: Permuted, tolerance: Floats
) -> Floats:
    """Statistics × groups × arrangements, with NaN for those that keep the plain test."""
    n_arrangements = next(iter(permuted.values.values())).shape[-1]
    ratios = np.full((*tolerance.shape, n_arrangements), np.nan)
    first = 0
    for term, pivot in zip(terms, pivots, strict=True):
        lines = slice(first, first + len(term.names))
        first = lines.stop
        if pivot is not None:
            ratios[lines] = pivot(permuted, tolerance[lines, :, None])
    return ratios
