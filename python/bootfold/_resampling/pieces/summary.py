"""From each group's totals to the result of a bootstrap."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..._data.arguments import choice
from ..._data.types import Floats
from ..._intervals.counts import Counts
from ..._intervals.distribution import Resampled
from ..._intervals.simple import SIMPLE
from ..._results.bootstrap import BootstrapResult
from ..._results.estimates import Estimates
from ...stats._primitives import Primitive
from ...stats._terms import Term
from ..failures import OK, Failures
from ..summary import IntervalOptions, Summary
from .outcomes import SummedCase
from .totals import Totals, names_of_terms


class Group(NamedTuple):
    #: Of a fixed number of units.
    totals: Totals
    status: int = OK
    #: Of a number of units that chance decided, for the statistics that are totals.
    by_chance: Totals | None = None


def check_method(method: str) -> None:
    """One pass leaves nothing to jackknife."""
    choice("method", method, ("auto", *SIMPLE))


def _check_conditions(groups: Sequence[Group]) -> None:
    """One piece may lack a level, but if all of them do, it is a mistake."""
    first = groups[0].totals
    n_rows = np.sum([[sums[0, -1] for sums in group.totals.sums] for group in groups], axis=0)
    unused = {
        primitive for primitive, count in zip(first.primitives, n_rows, strict=True) if not count
    }
    for term in first.terms:
        if unused.intersection(term.primitives):
            raise ValueError(
                f"{term.names[0]} has no rows: none is complete and meets its conditions"
            )


def _inputs(terms: Sequence[Term], values: Sequence[dict[Primitive, Floats]]) -> list[Floats]:
    """The inputs of one term's formula for all the groups, from each group's copy of the term."""
    by_group = [
        [each.pick(found[each.primitive]) for each in term.inputs]
        for term, found in zip(terms, values, strict=True)
    ]
    return [np.stack(parts, axis=1) for parts in zip(*by_group, strict=True)]


def _counts(
    case: SummedCase, index: int, groups: Sequence[Group], values: Sequence[dict[Primitive, Floats]]
) -> dict[Primitive, Counts] | None:
    """Of the term at ``index``. ``values`` are each group's."""
    positions = [groups[0].totals.primitives.index(each) for each in case.term.primitives]
    outcomes: Any = [[group.totals.outcomes[at] for group in groups] for at in positions]
    sets = [group.totals.sets_of_rows[index] for group in groups]
    if sets[0] is None or None in sets or any(None in each for each in outcomes):
        return None
    listed = [list(each.values()) for each in values]
    return case.counts(
        sets[0], outcomes, [np.vstack([each[at] for each in listed]) for at in positions]
    )


def result_of(
    groups: dict[Hashable, Group],
    by: tuple[str, ...],
    options: IntervalOptions,
    *,
    seed: int,
    n_clusters: int | None,
    is_stratified: bool = False,
) -> BootstrapResult:
    every = list(groups.values())
    _check_conditions(every)
    first = every[0].totals
    names = names_of_terms(first.terms)
    summary = Summary((len(names), len(every)), len(first.rows) - 1, options)
    summary.status[:] = [group.status for group in every]

    @cache
    def of_primitives(is_total: bool, is_near: bool) -> list[dict[Primitive, Floats]]:
        chosen = [(is_total and group.by_chance) or group.totals for group in every]
        return [(totals.near_data() if is_near else totals).values() for totals in chosen]

    n_rows = np.array([int(group.totals.rows[0]) for group in every])
    censuses = [group.totals.census for group in every if group.totals.census]
    group_clusters = np.array([census.count(()) for census in censuses]) if n_clusters else None
    position = 0
    for index, term in enumerate(first.terms):
        of_groups = of_primitives(term.is_total(), False)
        terms = [group.totals.terms[index] for group in every]
        inputs = _inputs(terms, of_groups)
        values = term.formula(*inputs)
        near = term.formula(*_inputs(terms, of_primitives(term.is_total(), True)))
        turning_points = term.formula.turning_points(
            [each[..., 0] for each in inputs], [each[..., 1:] for each in inputs]
        )
        case = SummedCase(term, n_rows, group_clusters, is_plain=not (n_clusters or is_stratified))
        resampled = Resampled(
            values[..., 0],
            values[..., 1:].copy(),
            turning_points=turning_points,
            linearized=near[..., 1:],
        )
        with np.errstate(all="ignore"):
            if not (by and term.is_total()):
                case.counted = _counts(case, index, every, of_groups)
            summary.add(position, np.arange(len(every)), case, resampled)
        summary.n_omitted[position : position + len(values)] = [
            group.totals.n_omitted[index] for group in every
        ]
        position += len(values)
    columns = summary.columns(Failures(first.terms, names, options.max_failed, is_grouped=bool(by)))
    columns["n_rows"] = n_rows[:, None]
    if group_clusters is not None:
        columns["group_clusters"] = group_clusters[:, None]
    estimates = Estimates(
        names, columns, first.is_scalar, tuple(groups) if by else None, by, first.notes
    )
    return summary.result(estimates, seed, n_clusters)
