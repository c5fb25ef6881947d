"""Score intervals, for counts of events and for arithmetic on independent ones, such as a lift.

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
from ..stats._terms import Formula
from .case import Case
from .counts import RARE, Curve, proportion_curve, wilson_bound
from .distribution import Distribution, Resampled
from .events import count_events
from .method import Fitted, IntervalMethod

_MOST_PROPORTIONS = 4
_TURN = np.linspace(-1, 1, 129)
_CELLS_AT_ONCE = 128


@dataclass(frozen=True)
class Wilson(IntervalMethod):
    """Wilson's (1927) interval for a proportion."""

    trials: Floats

    name = "wilson"
    is_exact = True
    uses_tails = False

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
    #: These have a column for each input of the formula, as in `Counts`.
    proportions: Floats
    trials: Floats
    units: Floats
    offsets: Floats
    rows: Floats
    curves: tuple[Curve, ...]
    #: The inputs that are uncertain; the others are their units.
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
        arrays = self.proportions, self.trials, self.units, self.offsets, self.rows
        p, trials, units, offsets, rows = (array.T[:, :, None, None] for array in arrays)
        values = list(units)
        for at, z in zip(self.varying, points, strict=True):
            values[at] = offsets[at] + units[at] * self.curves[at](p[at], trials[at], rows[at], z)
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


def for_proportions(case: Case) -> Fitted | None:
    """``None`` unless the term is of independent counts of events. It serves where resampling would
    do no better.
    """
    term = case.term
    primitives = term.primitives
    if not 0 < len(primitives) <= 2 * _MOST_PROPORTIONS:
        return None
    if (counts := count_events(case) if case.plans else case.counted) is None:
        return None
    inputs = [counts[each] for each in primitives]
    varying = [at for at, each in enumerate(inputs) if not each.is_fixed]
    if not 0 < len(varying) <= _MOST_PROPORTIONS:
        return None
    shape = np.broadcast_shapes(*[inputs[at].events.shape for at in varying], (len(term.names), 1))

    def table(field: str) -> Floats:
        """Cells × inputs."""
        values = np.empty((*shape, len(inputs)))
        for at, each in enumerate(inputs):
            values[..., at] = getattr(each, field)
        return values.reshape(-1, len(inputs))

    events = table("events")
    trials = table("trials")
    is_plain: Any = not any(each.properties.is_total for each in primitives)
    for sample in case.samples():
        is_plain &= case.is_plain(sample)
    is_binomial = table("is_binary").all(axis=1).reshape(shape) & is_plain
    serves = (table("rarer")[:, varying] < RARE).any(axis=1) | is_binomial.ravel()
    serves = (serves & ((trials > 0) & (events >= 0)).all(axis=1))[:, None]
    if not serves.any():
        return None
    effective_trials = table("effective_trials")
    units = table("unit")
    offsets = table("offset")
    curves = tuple(each.curve for each in inputs)
    if term.bare and curves == (proportion_curve,) and (units == 1).all() and not offsets.any():
        return Fitted(Wilson(effective_trials), serves)
    score = Score(
        formula=term.formula,
        proportions=events / np.where(trials > 0, trials, np.nan),
        trials=effective_trials,
        units=units,
        offsets=offsets,
        rows=table("rows"),
        curves=curves,
        varying=tuple(varying),
    )
    return Fitted(score, serves & score.is_monotone())
