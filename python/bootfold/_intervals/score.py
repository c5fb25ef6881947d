"""Score intervals, for proportions and for arithmetic on independent ones, such as a lift.

Resamples cannot show events that were not seen, so rare events need a formula.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._data.types import Flags, Floats
from ..stats._primitives import Primitive, by_sample, split_outputs
from ..stats._terms import Formula
from .case import Case
from .distribution import Distribution, Resampled
from .method import Fitted, IntervalMethod

#: With fewer events, or non-events, than this in a proportion, its resamples say too little.
_RARE = 10
_MOST_PROPORTIONS = 4
_TURN = np.linspace(-1, 1, 129)
_CELLS_AT_ONCE = 128


def wilson_bound(p: Any, trials: Any, z: Any) -> Any:
    """The proportion from which ``p`` is ``z`` of that proportion's own standard errors below."""
    shift = z * z / trials
    bound = (p + shift / 2 + z * ((abs(p * (1 - p)) + shift / 4) / trials) ** 0.5) / (1 + shift)
    # Exactly 0 or 1 where that is the answer.
    is_stuck = p == (z > 0)
    return bound * (1 - is_stuck) + p * is_stuck


@dataclass(frozen=True)
class Wilson(IntervalMethod):
    """Wilson's (1927) interval for a proportion."""

    trials: Floats

    name = "wilson"
    is_exact = True
    uses_tails = False

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        """For data in pieces, which show that they are a proportion only by being all 0 or all 1."""
        bare = case.term.bare
        if (
            case.n_independent_rows is None
            or bare is None
            or bare.properties.is_total
            or not bare.properties.is_proportion
        ):
            return None
        is_constant = np.isin(distribution.estimate, (0, 1)) & (distribution.standard_error == 0)
        return Fitted(cls(case.n_independent_rows[:, None]), is_constant)

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        z = _core.normal_quantile(probability)
        bound: Floats = wilson_bound(distribution.estimate, self.trials, z)
        return bound

    def ends(self, distribution: Distribution, alpha: Any, alternative: str) -> Floats:
        return super().ends(distribution, alpha, alternative).clip(0, 1)


@dataclass(frozen=True)
class Score(IntervalMethod):
    """The range of a monotone formula over all the proportions whose Pearson χ² against the data
    is at most z².
    """

    formula: Formula
    #: These have a column for each input of the formula, which is its unit times its proportion.
    proportions: Floats
    trials: Floats
    units: Floats
    #: The inputs that are uncertain; the others are fixed counts.
    varying: tuple[int, ...]

    name = "score"
    is_exact = True
    uses_tails = False

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        return case.once(for_proportions)

    def _batches(self) -> Iterator[tuple[slice, Score]]:
        for start in range(0, len(self.trials), _CELLS_AT_ONCE):
            cells = slice(start, start + _CELLS_AT_ONCE)
            yield cells, self.take(cells)

    def _at(self, points: Floats) -> Floats:
        """The formula, with each proportion moved by some of its standard errors. The axes of
        ``points`` are the varying inputs, the cells, and any two others.
        """
        p, trials, inputs = (
            array.T[:, :, None, None] for array in (self.proportions, self.trials, self.units)
        )
        values = list(inputs)
        for at, z in zip(self.varying, points, strict=True):
            values[at] = inputs[at] * wilson_bound(p[at], trials[at], z)
        return self.formula(*values)

    def is_monotone(self) -> Flags:
        """In each proportion, over its likely values. Otherwise an extreme could hide from the search."""
        shape = (7,) * len(self.varying)
        points = 2.0 * np.indices(shape).reshape(len(shape), 1, 1, -1) - 6
        is_monotone = np.ones((len(self.trials), 1), bool)
        for cells, batch in self._batches():
            values = batch._at(points).reshape(-1, *shape)
            for axis in range(1, values.ndim):
                steps = np.diff(values, axis=axis).reshape(len(values), -1)
                is_monotone[cells, 0] &= ~((steps > 0).any(axis=1) & (steps < 0).any(axis=1))
        return is_monotone

    def _extreme(self, z: Floats) -> Floats:
        """On the sphere of radius z, each pair of coordinates turns to its best angle in turn."""
        z = z[..., None]
        count = len(self.varying)

        def best(points: Floats) -> tuple[Any, Floats]:
            values = self._at(points)
            index = np.fmax(values * z, -np.inf).argmax(axis=-1, keepdims=True)
            return index, np.take_along_axis(values, index, -1)

        if count == 1:
            return best((z * [-1, 1])[None])[1][..., 0]
        points = np.empty((count, *z.shape[:2], len(_TURN)))
        points[:] = z / math.sqrt(count)
        for i, j in [*itertools.combinations(range(count), 2)] * (1 if count == 2 else 5):
            radius = np.hypot(points[i], points[j])
            angle = np.zeros(z.shape)
            for reach in (math.pi, math.pi / 64, math.pi / 64**2):
                angles = angle + reach * _TURN
                points[i] = radius * np.cos(angles)
                points[j] = radius * np.sin(angles)
                index, value = best(points)
                angle += reach * _TURN[index]
            points[i] = radius * np.cos(angle)
            points[j] = radius * np.sin(angle)
        return value[..., 0]

    def bound(self, distribution: Distribution, probability: Floats) -> Floats:
        z = _core.normal_quantile(probability) + np.zeros((len(self.trials), 1))
        return np.concatenate([batch._extreme(z[cells]) for cells, batch in self._batches()])


def _is_of_all_rows(case: Case, primitive: Primitive) -> bool:
    """Whether the term is a total over rows whose number is itself uncertain."""
    is_uncertain = primitive.is_restricted or case.plans[primitive.sample].padding is not None
    if not (primitive.properties.is_total and is_uncertain):
        return False

    def rows_of(each: Primitive) -> Any:
        return each.sample, [(id(labels), levels) for labels, levels, _ in each.conditions]

    totals = (each for each in case.term.primitives if each.properties.is_total)
    return case.term.grows_with(each for each in totals if rows_of(each) == rows_of(primitive))


def _counted(
    case: Case, primitives: list[Primitive], of_all_rows: set[Primitive], are_varying: bool
) -> dict[Primitive, Floats] | None:
    """Each one's events, trials, effective trials and units with the rarer outcome, unless some
    is no proportion, or those that vary depend on each other.
    """
    counts: dict[Primitive, Floats] = {}
    for sample, members in by_sample(primitives).items():
        flags = [member in of_all_rows for member in members]
        found = _core.proportions(
            members, case.plans[sample], of_all_rows=flags, resources=case.core
        )
        if found is None or (are_varying and not found.are_disjoint):
            return None
        columns = np.stack(
            [found.events, found.trials, found.effective_trials, found.rarer], axis=-1
        )
        counts |= split_outputs(members, columns)
    return counts


def for_proportions(case: Case) -> Fitted | None:
    """``None`` unless the term is of independent proportions. It serves where resampling would do
    no better.
    """
    term = case.term
    primitives = term.primitives
    if not primitives or len(primitives) > 2 * _MOST_PROPORTIONS:
        return None
    if not all(primitive.properties.is_proportion for primitive in primitives):
        return None
    of_all_rows = {primitive for primitive in primitives if _is_of_all_rows(case, primitive)}
    fixed = [each for each in primitives if each.is_count and each not in of_all_rows]
    varying = [each for each in primitives if each not in fixed]
    if not 0 < len(varying) <= _MOST_PROPORTIONS:
        return None
    if (counts := _counted(case, varying, of_all_rows, are_varying=True)) is None:
        return None
    if (of_fixed := _counted(case, fixed, of_all_rows, are_varying=False)) is None:
        return None
    counts |= of_fixed

    # Each of these is cells × inputs.
    by_input = np.stack(np.broadcast_arrays(*[counts[each] for each in primitives]), axis=-1)
    events, trials, effective_trials, rarer = by_input.reshape(-1, 4, len(primitives)).transpose(
        1, 0, 2
    )
    positions = [primitives.index(each) for each in varying]
    is_rare = rarer < _RARE
    are_totals = [each.properties.is_total for each in primitives]
    is_plain: Any = not any(are_totals)
    for sample in case.samples():
        is_plain &= case.is_plain(sample)
    serves = is_rare[:, positions].any(axis=1).reshape(len(term.names), -1) | is_plain
    serves = serves.reshape(-1, 1) & ((trials > 0) & (events >= 0)).all(axis=1, keepdims=True)
    if not serves.any():
        return None
    effective: Floats = np.asarray(np.where(is_rare, effective_trials, trials))
    if term.bare is not None and not are_totals[0]:
        return Fitted(Wilson(effective), serves)
    units = np.where(are_totals, trials, 1.0)
    score = Score(term.formula, events / trials, effective, units, tuple(positions))
    return Fitted(score, serves & score.is_monotone())
