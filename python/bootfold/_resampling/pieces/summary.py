"""From each group's totals to the result of a bootstrap."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..._data.arguments import choice
from ..._data.columns import SERIAL
from ..._intervals.case import Case
from ..._intervals.distribution import Resampled
from ..._intervals.simple import SIMPLE
from ..._results.bootstrap import BootstrapResult
from ..._results.estimates import Estimates
from ..failures import OK, Failures
from ..summary import IntervalOptions, Summary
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


def result_of(
    groups: dict[Hashable, Group],
    by: tuple[str, ...],
    options: IntervalOptions,
    *,
    seed: int,
    n_clusters: int | None,
) -> BootstrapResult:
    every = list(groups.values())
    _check_conditions(every)
    first = every[0].totals
    names = names_of_terms(first.terms)
    summary = Summary((len(names), len(every)), len(first.rows) - 1, options)
    summary.status[:] = [group.status for group in every]
    fixed = [group.totals.values() for group in every]
    by_chance = [
        group.by_chance.values() if group.by_chance else values
        for group, values in zip(every, fixed, strict=True)
    ]
    n_rows = np.array([int(group.totals.rows[0]) for group in every])
    counted = [group.totals.census.count(()) for group in every if group.totals.census]
    n_units = np.array(counted) if n_clusters else n_rows
    position = 0
    for index, term in enumerate(first.terms):
        values = np.stack(
            [each[index] for each in (by_chance if term.is_total() else fixed)], axis=1
        )
        case = Case(term, (), "sums", SERIAL)
        case.n_summed_units = n_units
        if n_clusters is None:
            at = first.primitives.index(term.inputs[0].primitive)
            case.n_independent_rows = np.array([group.totals.sums[at][0, -1] for group in every])
        with np.errstate(all="ignore"):
            summary.add(
                position,
                np.arange(len(every)),
                case,
                Resampled(values[..., 0], values[..., 1:].copy()),
            )
        summary.n_omitted[position : position + len(values)] = [
            group.totals.n_omitted[index] for group in every
        ]
        position += len(values)
    columns = summary.columns(Failures(first.terms, names, options.max_failed, is_grouped=bool(by)))
    columns["n_rows"] = n_rows[:, None]
    if n_clusters:
        columns["group_clusters"] = n_units[:, None]
    estimates = Estimates(
        names, columns, first.is_scalar, tuple(groups) if by else None, by, first.notes
    )
    return summary.result(estimates, seed, n_clusters)
