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
from .._input.types import Array, Codes, Flags, Floats
from .callback import Callback, Ids
from .design import Design, Group, Part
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
        self.is_real = part.is_real
        # The table has the part's rows in the data's order.
        self._positions: Codes | None = None
        self._in_data_order: Array | None = None
        if part.rows is not None:
            real = (
                np.arange(len(part.rows)) if part.is_real is None else np.flatnonzero(part.is_real)
            )
            order = real[np.argsort(part.rows[real])]
            if part.is_real is not None or (order != real).any():
                self._in_data_order = order
                self._positions = np.zeros(len(part.rows), np.uint32)
                self._positions[order] = np.arange(len(order))
        self.n_rows = self.units.n_rows if self._in_data_order is None else len(self._in_data_order)
        self.is_ragged = self.units.clusters is not None or part.is_real is not None
        if self.is_ragged:
            units = self.of_rows(np.arange(self.units.size, dtype=np.uint32))
            self._members, self._bounds = _core.group_positions(units, self.units.size)

    def rows(self, units: Codes) -> Any:
        """A matrix of rows, or for clusters a list. Each row's place goes to one of its own stratum."""
        if self.is_ragged:
            return self._rows_of_clusters(units)
        if self._positions is None or self._in_data_order is None:
            return units
        return gather(self._positions, units).take(self._in_data_order, axis=1)

    def copies(self, units: Codes) -> list[Array]:
        """For each line of clusters, the number of the draw that brought each of its rows."""
        sizes = np.diff(self._bounds)
        return [np.repeat(np.arange(len(line)), sizes[line]) for line in units]

    def repeated_ids(self, times: int) -> Array:
        """The id of each row's cluster, when the whole table is repeated."""
        units = self.of_rows(np.arange(self.units.size, dtype=np.uint32))
        return (units + self.units.size * np.arange(times)[:, None]).ravel()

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
            of_units = of_units[self.units.clusters]
        return of_units if self._in_data_order is None else of_units[self._in_data_order]


class Resampled:
    def __init__(
        self,
        callback: Callback,
        group: Group,
        draws: Sequence[_core.Scheme],
        designs: Sequence[Design],
    ) -> None:
        self.callback, self.draws = callback, draws
        self.layouts = [Layout(part) for part in group.parts]
        self.id_columns = [design.id_column for design in designs]
        self.seeds = [group.seed_of(sample) for sample in range(len(group.parts))]

    def _in_batches(
        self, rows: Callable[[int, int], Sequence[Any]], start: int, stop: int
    ) -> Floats:
        size = self.callback.batch_size()
        return np.concatenate(
            [
                self.callback.evaluate(*rows(first, min(first + size, stop)))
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

    def _rows_of(self, drawn: Sequence[Codes]) -> tuple[list[Any], list[Ids | None]]:
        """From each sample's lines of units, its rows and the ids of its clusters' copies."""
        rows = [layout.rows(units) for layout, units in zip(self.layouts, drawn, strict=True)]
        ids = [
            None if position is None else Ids(position, layout.copies(units))
            for position, layout, units in zip(self.id_columns, self.layouts, drawn, strict=True)
        ]
        return rows, ids

    def _drawn_rows(self, start: int, stop: int) -> Sequence[Any]:
        drawn = []
        for layout, draw, seed in zip(self.layouts, self.draws, self.seeds, strict=True):
            units = np.empty((stop - start, layout.units.size), np.uint32)
            _core.fill_units(units.ravel(), layout.units, draw, start, seed, SERIAL)
            drawn.append(units)
        return self._rows_of(drawn)

    def is_total(self) -> bool:
        """Whether some value depends on the amount of data, as a total does."""
        # With enough copies, corrections for small samples and interpolations have died away.
        least = min(max(2**14 // self.layouts[0].n_rows, 2), 64)
        values = []
        for times in (least, 2 * least):
            rows = [
                np.tile(np.arange(layout.n_rows, dtype=np.uint32), (1, times))
                for layout in self.layouts
            ]
            ids = [
                None if position is None else Ids(position, [layout.repeated_ids(times)])
                for position, layout in zip(self.id_columns, self.layouts, strict=True)
            ]
            with np.errstate(all="ignore"):
                values.append(self.callback.evaluate(rows, ids)[0])
        return not np.allclose(values[1], values[0], rtol=0.01, atol=0, equal_nan=True)

    def replicates(self, count: int, resources: Resources) -> Floats:
        return self._run(self._drawn_rows, count, resources)

    def _remaining_rows(
        self, sample: int, deleted_with: Codes | None, start: int, stop: int
    ) -> list[Any]:
        """``deleted_with`` has the deletion that takes each row, unless that is its own number."""
        deleted, rows = np.arange(start, stop, dtype=np.uint32)[:, None], []
        for index, layout in enumerate(self.layouts):
            every = np.arange(layout.n_rows, dtype=np.uint32)
            if index != sample:
                rows.append(np.tile(every, (stop - start, 1)))
            elif deleted_with is None:
                rows.append(every[:-1] + (every[:-1] >= deleted))
            else:
                rows.append(kept_rows(every, deleted_with != deleted))
        return [rows]

    def _replaced_rows(self, sample: int, pairs: Array, start: int, stop: int) -> Sequence[Any]:
        """In each pair, the first unit of the sample gives way to a copy of the second."""
        drawn = [
            np.tile(np.arange(layout.units.size, dtype=np.uint32), (stop - start, 1))
            for layout in self.layouts
        ]
        drawn[sample][np.arange(stop - start), pairs[start:stop, 0]] = pairs[start:stop, 1]
        return self._rows_of(drawn)

    def reweighted_jackknife(self, resources: Resources) -> list[Deleted]:
        """The values under the core's replacements, of which there are three for each unit."""
        samples = []
        for sample, layout in enumerate(self.layouts):
            pairs = _core.replacements(layout.units).reshape(-1, 2)
            values = self._run(partial(self._replaced_rows, sample, pairs), len(pairs), resources)
            samples.append(Deleted(values, None, 3 * np.array(layout.units.bounds)))
        return samples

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
            is_row_by_row = len(of_rows) == bounds[-1] and (of_rows[1:] > of_rows[:-1]).all()
            rows = partial(self._remaining_rows, sample, None if is_row_by_row else of_rows)
            samples.append(Deleted(self._run(rows, bounds[-1], resources), None, np.array(bounds)))
        return samples
