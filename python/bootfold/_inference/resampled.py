"""Calling a function on resamples. A task is a range of replicates, so any worker can take any."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .. import _core
from .._input.columns import SERIAL, gather
from .._input.resources import Resources
from .._input.types import Codes, Flags, Floats
from .callback import Callback
from .design import Group, Part
from .evidence import Deleted


def in_tasks(
    work: Callable[[int, int], Floats],
    count: int,
    width: int,
    step: int,
    resources: Resources,
    batch: int = 1,
) -> Floats:
    """The rows ``work(start, stop)`` for all of ``count``, in tasks that start at multiples of ``step``.

    Without workers, a task is at least a ``batch``, where that is sure to be quick.
    """
    workers = resources.workers
    size = step * math.ceil(max(count / (32 if workers == 1 else 8 * workers), 1) / step)
    if workers == 1:
        size = max(size, step * (batch // step))
    starts, out = range(0, count, size), np.empty((count, width))
    tasks = ((start, min(start + size, count)) for start in starts)
    for start, rows in zip(starts, resources.map(work, tasks, max(len(starts), 1)), strict=True):
        out[start : start + size] = rows
    return out


def kept_rows(rows: Codes, is_kept: Flags) -> Any:
    """The rows that each line of flags keeps: a matrix, or a list if they differ in number."""
    sizes, flags = np.count_nonzero(is_kept, axis=1), is_kept.ravel()
    every = np.tile(rows, len(is_kept))
    # Indexing branches on each flag, which takes five times as long where they are random.
    kept = every[flags] if sizes.sum() > 0.95 * len(flags) else every.compress(flags)
    if (sizes == sizes[0]).all():
        return kept.reshape(len(sizes), -1)
    return np.split(kept, np.cumsum(sizes)[:-1])


class Layout:
    """From one sample's units to the rows of its table."""

    def __init__(self, part: Part) -> None:
        self.units = part.units
        # The table has the part's rows in the data's order.
        order = None if part.rows is None else np.argsort(part.rows)
        self._in_data_order = (
            None if order is None or (order == np.arange(len(order))).all() else order
        )
        self._positions = (
            None
            if self._in_data_order is None
            else np.argsort(self._in_data_order).astype(np.uint32)
        )
        if (clusters := self.units.clusters) is not None:
            self._members, self._bounds = _core.group_positions(clusters, self.units.size)

    def rows(self, units: Codes) -> Any:
        """A matrix of rows, or for clusters a list. Each row's place goes to one of its own stratum."""
        if self.units.clusters is not None:
            return self._rows_of_clusters(units)
        if self._positions is None or self._in_data_order is None:
            return units
        return gather(self._positions, units).take(self._in_data_order, axis=1)

    def _rows_of_clusters(self, lines: Codes) -> list[Codes]:
        clusters = lines.ravel()
        starts, sizes = gather(self._bounds, clusters), gather(np.diff(self._bounds), clusters)
        ends = np.cumsum(sizes)
        rows = self._members.take(np.repeat(starts - ends + sizes, sizes) + np.arange(ends[-1]))
        bounds = [0, *ends.reshape(lines.shape)[:, -1].tolist()]
        return [rows[start:stop] for start, stop in pairwise(bounds)]

    def of_rows(self, of_units: Codes) -> Codes:
        """Each row's value, from its unit's."""
        if self.units.clusters is not None:
            return of_units[self.units.clusters]
        return of_units if self._in_data_order is None else of_units[self._in_data_order]


class Resampled:
    def __init__(self, callback: Callback, group: Group, draws: Sequence[_core.Scheme]) -> None:
        self.callback, self.draws = callback, draws
        self.layouts = [Layout(part) for part in group.parts]
        self.seeds = [group.seed_of(sample) for sample in range(len(group.parts))]

    def _in_batches(
        self, rows: Callable[[int, int], Sequence[Any]], start: int, stop: int
    ) -> Floats:
        size = self.callback.batch_size()
        return np.concatenate(
            [
                self.callback.evaluate(rows(first, min(first + size, stop)))
                for first in range(start, stop, size)
            ]
        )

    def _run(
        self, rows: Callable[[int, int], Sequence[Any]], count: int, resources: Resources
    ) -> Floats:
        # numpy's sums may depend on the shape of a batch, so batches never depend on the workers.
        step = self.callback.batch_size() if self.callback.is_vectorized else 1
        return in_tasks(
            partial(self._in_batches, rows),
            count,
            len(self.callback.answers.names),
            step,
            resources,
            min(self.callback.batch_size(), 32),
        )

    def _drawn_rows(self, start: int, stop: int) -> list[Any]:
        rows = []
        for layout, draw, seed in zip(self.layouts, self.draws, self.seeds, strict=True):
            units = np.empty((stop - start, layout.units.size), np.uint32)
            _core.fill_units(units.ravel(), layout.units, draw, start, seed, SERIAL)
            rows.append(layout.rows(units))
        return rows

    def replicates(self, count: int, resources: Resources) -> Floats:
        return self._run(self._drawn_rows, count, resources)

    def _remaining_rows(
        self, sample: int, deleted_with: Codes | None, start: int, stop: int
    ) -> list[Any]:
        """``deleted_with`` has the deletion that takes each row, unless that is its own number."""
        deleted, rows = np.arange(start, stop, dtype=np.uint32)[:, None], []
        for index, layout in enumerate(self.layouts):
            every = np.arange(layout.units.n_rows, dtype=np.uint32)
            if index != sample:
                rows.append(np.tile(every, (stop - start, 1)))
            elif deleted_with is None:
                rows.append(every[:-1] + (every[:-1] >= deleted))
            else:
                rows.append(kept_rows(every, deleted_with != deleted))
        return rows

    def jackknife(self, deletions: int, resources: Resources) -> list[Deleted]:
        """For each sample, with a column of values for each of the function's."""
        samples = []
        for sample, (layout, seed) in enumerate(zip(self.layouts, self.seeds, strict=True)):
            groups, bounds = np.arange(layout.units.size, dtype=np.uint32), layout.units.bounds
            if deletions:
                groups, bounds = _core.deletion_groups(
                    layout.units, deletions, _core.child_seed(seed, 2**64 - 2)
                )
            of_rows = layout.of_rows(groups)
            is_row_by_row = (of_rows[1:] > of_rows[:-1]).all()
            rows = partial(self._remaining_rows, sample, None if is_row_by_row else of_rows)
            samples.append(Deleted(self._run(rows, bounds[-1], resources), None, np.array(bounds)))
        return samples
