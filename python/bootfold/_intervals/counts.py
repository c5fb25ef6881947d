"""Statistics as events in trials, which is all that a score interval needs to know of the data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..stats._primitives import Primitive
from .case import Case

#: With fewer events, or non-events, than this, a statistic's resamples say too little.
RARE = 20
#: The built-ins whose column may hold events of any size.
OF_AMOUNTS = ("mean", "sum")
#: Fewer rows may have two values by chance.
LEAST_ROWS = 10

#: From a proportion, its effective trials, its rows and z: a statistic's bound at that z.
Curve: TypeAlias = Callable[[Any, Any, Any, Any], Any]


def wilson_bound(p: Any, trials: Any, z: Any) -> Any:
    """The proportion from which ``p`` is ``z`` of that proportion's own standard errors below."""
    shift = z * z / trials
    bound = (p + shift / 2 + z * ((abs(p * (1 - p)) + shift / 4) / trials) ** 0.5) / (1 + shift)
    # Exactly 0 or 1 where that is the answer.
    is_stuck = p == (z > 0)
    return bound * (1 - is_stuck) + p * is_stuck


def proportion_curve(p: Any, trials: Any, rows: Any, z: Any) -> Any:
    return wilson_bound(p, trials, z)


def f1_curve(p: Any, trials: Any, rows: Any, z: Any) -> Any:
    """F1 is a rising function of the proportion TP / (TP + FP + FN)."""
    bound = wilson_bound(p, trials, z)
    return 2 * bound / (1 + bound)


def auc_inflation(auc: Any, rows: Any) -> Any:
    """The variance of an AUC over that of a proportion of independent pairs (Newcombe, 2006)."""
    return 1 + (rows / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))


def auc_curve(p: Any, pairs: Any, rows: Any, z: Any) -> Any:
    """The inflation hardly depends on the AUC, so a few rounds find the bound that it is for."""
    bound = p
    for _ in range(12):
        bound = wilson_bound(p, pairs / auc_inflation(bound, rows), z)
    return bound


class Counts(NamedTuple):
    """A primitive whose value is ``offset + unit * curve(events / trials)``. The arrays broadcast
    to its outputs × groups, and the events are NaN where it is no such thing.
    """

    events: Any
    trials: Any
    #: As many independent trials as would tell as much.
    effective_trials: Any
    #: The number of independent occurrences of the rarer outcome.
    rarer: Any
    unit: Any = 1.0
    offset: Any = 0.0
    rows: Any = 0.0
    #: Whether each row has one of two outcomes, so that the model holds for common events too.
    is_binary: Any = True
    curve: Curve = proportion_curve
    #: Whether it is taken as known, as the number of rows is.
    is_fixed: bool = False


def rows_of(primitive: Primitive) -> Any:
    """Equal for primitives under the same conditions."""
    return primitive.sample, [(id(labels), levels) for labels, levels, _ in primitive.conditions]


def is_of_all_rows(case: Case, primitive: Primitive) -> bool:
    """Whether the term is a total over rows whose number is itself uncertain."""
    if not primitive.properties.is_total:
        return False
    if not primitive.is_restricted and case.plans[primitive.sample].padding is None:
        return False
    totals = (each for each in case.term.primitives if each.properties.is_total)
    return case.term.grows_with(each for each in totals if rows_of(each) == rows_of(primitive))


def occurrences(rows: Any, units: Any, all_units: Any) -> Any:
    """How often an outcome occurred, given the rows and the units that have it. One that most
    clusters have is not rare for there being few clusters, and each of its rows counts twice.
    """
    return np.where(2 * units > all_units, 2 * rows, units)


def cautious_effect(effect: Any, unit_size: Any, units: Any, all_units: Any) -> Any:
    """A design effect that allows for being estimated, from the few ``units`` with the rarer outcome.

    With none, a unit's rows may all agree, and each one makes that less likely. The variance of
    Student's t allows for few clusters in all, much as Korn and Graubard (1998) do.
    """
    effect = np.maximum(effect, 1)
    for_few_clusters = effect * (all_units - 1) / np.maximum(all_units - 3, 1e-9)
    for_few_events = unit_size ** (1 / (1 + 2 * units))
    return np.maximum(effect, np.minimum(np.maximum(for_few_clusters, for_few_events), unit_size))
