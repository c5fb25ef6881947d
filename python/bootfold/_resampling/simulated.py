"""Evaluating a statistic on data that are drawn afresh."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._data.columns import SERIAL
from .._data.resources import Resources
from .._data.table import Table, is_several, samples_of, table_of
from .._data.types import Array, Floats
from .compiled import BuiltIns, bounds_of
from .evaluator import BATCH_VALUES, Evaluator
from .workers import in_jobs

#: Consecutive samples make a batch and share a generator, since making one, or a call of the core,
#: takes longer than a small draw.
_MOST_IN_A_BATCH = 256


def _tables(data: Any, n_samples: int) -> list[Table]:
    if n_samples > 1 and not (is_several(data) and len(data) == n_samples):
        raise ValueError(f"draw must return a tuple of {n_samples} samples")
    tables = samples_of(data) if n_samples > 1 else [table_of(data)]
    if any(table.n_rows == 0 for table in tables):
        raise ValueError("draw returned no rows")
    return tables


def _leading_alike(drawn: Iterator[Any], like: Array, count: int) -> tuple[Array, list[Any]]:
    """As one array, the data for as long as they have this form; then the first that has not."""
    arrays = np.empty((count, *like.shape), like.dtype)
    form = like.shape, like.dtype
    for index, data in enumerate(drawn):
        if type(data) is not np.ndarray or (data.shape, data.dtype) != form:
            return arrays[:index], [data]
        arrays[index] = data
    return arrays, []


def _batch(
    evaluator: Evaluator,
    like: Sequence[Table],
    drawn: Iterator[Any],
    count: int,
    core: _core.Resources,
) -> Floats:
    """Each set of data is copied as it comes, in case ``draw`` fills the same buffer each time."""
    if count == 1:
        return evaluator.on_tables([_tables(next(drawn), len(like))], core)
    if isinstance(evaluator, BuiltIns) and len(like) == 1 and (array := like[0].array) is not None:
        arrays, others = _leading_alike(drawn, array, count)
        if not others:
            table = table_of(arrays.reshape(-1, *array.shape[1:]))
            return evaluator.on_stacked([table], [bounds_of([len(array)] * count)], core)
        drawn = itertools.chain(arrays, others, drawn)
    datasets = [
        [table_of(table.copy(), table.owner) for table in _tables(data, len(like))]
        for data in drawn
    ]
    return evaluator.on_tables(datasets, core)


def _job(
    evaluator: Evaluator,
    like: Sequence[Table],
    draw: Callable[[Any], Any],
    start: int,
    stop: int,
    *,
    seed: int,
    size: int,
    core: _core.Resources,
) -> Floats:
    batches = []
    for first in range(start, stop, size):
        generators = [np.random.default_rng([seed, first])] * min(size, stop - first)
        batches.append(_batch(evaluator, like, map(draw, generators), len(generators), core))
    return np.concatenate(batches, axis=1)


def simulated(
    evaluator: Evaluator,
    like: Sequence[Table],
    draw: Callable[[Any], Any],
    *,
    count: int,
    seed: int,
    resources: Resources,
) -> Floats:
    """Statistics × ``count`` sets of data from ``draw(generator)``, which resemble ``like``."""
    n_values = max(sum(table.n_rows * len(table.names) for table in like), 1)
    # With enough batches left for several workers.
    size = max(min(BATCH_VALUES // n_values, count // 32, _MOST_IN_A_BATCH), 1)
    core = resources.quiet if resources.workers == 1 else SERIAL
    work = partial(_job, evaluator, like, draw, seed=seed, size=size, core=core)
    return in_jobs(work, (len(evaluator.names), count), resources, step=size)
