"""Recognises a function that is the mean or the median of a column, so that it can get the formula
that the built-in gets for rare events or few rows.
"""

from __future__ import annotations

import numpy as np

from .._data.plan import Draw
from .._data.types import Floats
from .._intervals.distribution import Resampled
from ..stats import mean, median
from ..stats._scope import Scope
from ..stats._terms import Term
from .by_rows import resample_by_rows
from .compiled import BuiltIns
from .task import Task

_MOST_COLUMNS = 50
_COMPARED = 32


def _are_same(ours: Floats, theirs: Floats) -> bool:
    return np.allclose(ours, theirs, 1e-9, 0, equal_nan=True)


def built_in_twin(task: Task, term: Term, resampled: Resampled) -> Term | None:
    """The built-in that gives the function's values, on the data and on the first resamples."""
    [design, *others] = task.designs
    if others or len(term.names) > 1 or len(design.table.names) > _MOST_COLUMNS:
        return None
    compared = resampled.replicates[..., :_COMPARED]
    # What does not vary matches too much.
    if not (compared != resampled.estimate[..., None]).any():
        return None
    for position, column in enumerate(design.table.columns()):
        if column.unlike_numbers() or np.isinf(column.numbers()).any():
            continue
        for statistic in (mean(position), median(position)):
            twin = BuiltIns({None: statistic}, Scope([design.table], True, task.resources.quiet))
            if not _are_same(twin.estimates(task.plans, task.resources.quiet), resampled.estimate):
                continue
            plan = task.plans[0]._replace(n_resamples=compared.shape[-1])
            trial = task._replace(evaluator=twin, terms=twin.terms, plans=[plan], needs=[set()])
            if _are_same(resample_by_rows(trial, [Draw("units")])[0].replicates, compared):
                return twin.terms[0]._replace(names=term.names)
    return None
