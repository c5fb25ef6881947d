"""Sharing out resamples. A job is a range of them, so that any worker can take any."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from .._data.resources import Resources
from .._data.types import Floats
from .evaluator import Evaluator, Rows


def in_jobs(
    work: Callable[[int, int], Floats],
    shape: tuple[int, int],
    resources: Resources,
    *,
    step: int,
    least: int = 1,
) -> Floats:
    """Fills statistics × resamples by ``work(start, stop)``, in jobs that start at multiples of
    ``step``. Without workers, a job has ``least`` resamples or more.
    """
    count = shape[1]
    n_jobs = 32 if resources.workers == 1 else 8 * resources.workers
    size = step * math.ceil(max(count / n_jobs, 1) / step)
    if resources.workers == 1:
        size = max(size, step * (least // step))
    starts = range(0, count, size)
    jobs = ((start, min(start + size, count)) for start in starts)
    out = np.empty(shape)
    for start, values in zip(starts, resources.map(work, jobs, max(len(starts), 1)), strict=True):
        out[:, start : start + size] = values
    return out


def _in_batches(
    evaluator: Evaluator, rows: Callable[[int, int], Sequence[Rows]], start: int, stop: int
) -> Floats:
    size = evaluator.batch_size()
    batches = (rows(first, min(first + size, stop)) for first in range(start, stop, size))
    return np.concatenate([evaluator.on_rows(batch) for batch in batches], axis=1)


def evaluate_rows(
    evaluator: Evaluator,
    rows: Callable[[int, int], Sequence[Rows]],
    count: int,
    resources: Resources,
) -> Floats:
    """The values of ``count`` resamples, of which ``rows(start, stop)`` lists any range."""
    # numpy's sums may depend on the shape of a batch, so batches never depend on the workers.
    size = evaluator.batch_size()
    return in_jobs(
        partial(_in_batches, evaluator, rows),
        (len(evaluator.names), count),
        resources,
        step=size if evaluator.is_vectorized else 1,
        least=min(size, 32),
    )
