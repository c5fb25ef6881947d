"""Recognises a function that is a built-in of one column, so that it can get the formula that the
built-in gets for rare events or far quantiles.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .. import _core
from .._data.columns import SERIAL, Column
from .._data.plan import Draw
from .._data.table import table_of
from .._data.types import Floats
from .._intervals.distribution import Resampled
from ..stats import Statistic, mean, quantile
from ..stats._request import Request
from ..stats._scope import Scope
from ..stats._terms import Term
from .by_rows import resample_by_rows
from .compiled import BuiltIns
from .task import Task

_MOST_COLUMNS = 50
_COMPARED = 32
_LEVELS = (0.001, 0.01, 0.025, 0.05, 0.1, 0.2, 0.25, 0.5, 0.75, 0.8, 0.9, 0.95, 0.975, 0.99, 0.999)


def _are_same(ours: Floats, theirs: Floats) -> bool:
    return np.allclose(ours, theirs, 1e-9, 0, equal_nan=True)


def _bound(task: Task, request: Request) -> BuiltIns:
    return BuiltIns(request, Scope([task.designs[0].table], True, task.resources.quiet))


def _first_values(resampled: Resampled) -> Floats:
    return np.dstack([resampled.estimate, resampled.replicates[..., :_COMPARED]]).ravel()


def _on_same_resamples(task: Task, statistic: Statistic) -> Floats:
    twin = _bound(task, {None: statistic})
    plan = task.plans[0]._replace(n_resamples=min(task.plans[0].n_resamples, _COMPARED))
    trial = task._replace(evaluator=twin, terms=twin.terms, plans=[plan], needs=[set()])
    return _first_values(resample_by_rows(trial, [Draw("units")])[0])


def _as_line(statistic: Statistic, its_values: Floats, values: Floats) -> Iterator[Statistic]:
    """The multiple of the statistic, plus a constant, that has these values, if one has."""
    low, high = its_values.argmin(), its_values.argmax()
    slope = (values[high] - values[low]) / (its_values[high] - its_values[low])
    offset = values[low] - slope * its_values[low]
    if _are_same(its_values, values):
        yield statistic
    elif slope and np.abs(offset + slope * its_values - values).max() < 1e-9 * np.ptp(values):
        yield offset + slope * statistic


def _with_events(task: Task, term: Term, column: Column) -> Iterator[Statistic]:
    """Resamples of nothing but zeros tell nothing of a function, so it is shown a few events."""
    if task.evaluator.terms != [term] or len(task.plans[0].partition.n_rows) > 1:
        return
    counts = np.arange(4)
    probes = [column.values().copy() for _ in counts]
    for count, probe in zip(counts, probes, strict=True):
        probe[:count] = not probe[-1]
    values = task.evaluator.on_tables([[table_of(probe)] for probe in probes], SERIAL)[0]
    yield from _as_line(mean(0), np.mean(probes, axis=1), values)


def _twins(task: Task, term: Term, resampled: Resampled) -> Iterator[Statistic]:
    table = task.designs[0].table
    values = _first_values(resampled)
    varies = (resampled.replicates[..., :_COMPARED] != resampled.estimate[..., None]).any()
    for position, column in enumerate(table.columns()):
        if column.unlike_numbers() or np.isinf(numbers := column.numbers()).any():
            continue
        if not varies:
            is_flag = len(numbers) > 4 and numbers.min() == numbers.max() in (0, 1)
            if is_flag and table.is_vector and table.array is not None:
                yield from _with_events(task, term, column)
            continue
        if _core.distinct(numbers, 3, SERIAL) is not None:
            yield from _as_line(mean(position), _on_same_resamples(task, mean(position)), values)
        candidates = [mean(position), *(quantile(position, q=level) for level in _LEVELS)]
        every = _bound(task, {str(at): each for at, each in enumerate(candidates)})
        for each, estimate in zip(candidates, every.estimates(task.plans, SERIAL), strict=True):
            if _are_same(estimate, resampled.estimate[0]) and _are_same(
                _on_same_resamples(task, each), values
            ):
                yield each


@np.errstate(all="ignore")
def built_in_twin(task: Task, term: Term, resampled: Resampled) -> Term | None:
    """The built-in that gives the function's values, on the data and on the first resamples."""
    if (
        len(task.designs) > 1
        or len(term.names) > 1
        or len(task.designs[0].table.names) > _MOST_COLUMNS
    ):
        return None
    twin = next(_twins(task, term, resampled), None)
    return None if twin is None else _bound(task, {None: twin}).terms[0]._replace(names=term.names)
