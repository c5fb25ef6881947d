"""From one group's units to the rows of its table, which are in the data's order."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from .. import _core
from .._data.columns import gather
from .._data.plan import Units
from .._data.types import Array, Bounds, Codes, Flags
from .evaluator import Ids, Rows


def kept_rows(rows: Codes, is_kept: Flags) -> Any:
    """The rows that each line of flags keeps: a matrix, or a list if they differ in number."""
    sizes = np.count_nonzero(is_kept, axis=1)
    flags = is_kept.ravel()
    every = np.tile(rows, len(is_kept))
    # Indexing branches on each flag, which takes five times as long where they are random.
    kept = every[flags] if sizes.sum() > 0.95 * len(flags) else every.compress(flags)
    if (sizes == sizes[0]).all():
        return kept.reshape(len(sizes), -1)
    return np.split(kept, np.cumsum(sizes)[:-1])


class Layout:
    def __init__(self, units: Units, unit_of_row: Codes | None, id_column: int | None) -> None:
        """``unit_of_row`` is ``None`` if each row is the unit of its own number."""
        self.bounds = list(units.bounds)
        self.n_units = units.size
        self.n_rows = units.n_rows
        #: For the core to draw from; which rows they have does not matter there.
        self.units = Units(units.size, None, self.bounds)
        self._unit_of_row = unit_of_row
        self._id_column = id_column
        self._is_ragged = units.clusters is not None or units.size > units.n_rows
        if unit_of_row is not None:
            self._members, self._starts = _core.group_positions(unit_of_row, self.n_units)
            self._sizes = np.diff(self._starts)

    @classmethod
    def of(cls, units: Units, rows: Codes | None, id_column: int | None) -> Layout:
        """``rows`` are in the order of the units."""
        unit_of_row = units.clusters
        if unit_of_row is None and rows is not None and len(units.bounds) > 2:
            unit_of_row = np.argsort(rows).astype(np.uint32)
        return cls(units, unit_of_row, id_column)

    def padded(self, padding: Bounds) -> Layout:
        """With further units that have no rows at the end of each stratum."""
        before = np.concatenate([[0], np.cumsum(padding)])
        moved = np.arange(self.n_units) + before[:-1].repeat(np.diff(self.bounds))
        unit_of_row = self.of_rows(moved.astype(np.uint32))
        return Layout(
            Units(self.n_rows, unit_of_row, (self.bounds + before).tolist()),
            unit_of_row,
            self._id_column,
        )

    def of_rows(self, of_units: Array) -> Array:
        """Each row's value, from its unit's."""
        return of_units if self._unit_of_row is None else of_units[self._unit_of_row]

    def rows(self, lines: Codes) -> Rows:
        """The rows of each line of units."""
        if self._unit_of_row is None:
            return Rows(lines)
        if not self._is_ragged:
            # Each row's place goes to one of its own stratum.
            return Rows(gather(self._members, lines).take(self._unit_of_row, axis=1))
        starts = gather(self._starts, lines.ravel())
        sizes = gather(self._sizes, lines.ravel())
        ends = np.cumsum(sizes)
        rows = self._members.take(np.repeat(starts - ends + sizes, sizes) + np.arange(ends[-1]))
        bounds = [0, *ends.reshape(lines.shape)[:, -1].tolist()]
        resamples = [rows[start:stop] for start, stop in pairwise(bounds)]
        if self._id_column is None:
            return Rows(resamples)
        ids = [np.arange(len(line)).repeat(line) for line in sizes.reshape(lines.shape)]
        return Rows(resamples, Ids(self._id_column, ids))

    def repeated(self, times: int) -> Rows:
        """One resample that is the whole table, several times over."""
        rows = [np.tile(np.arange(self.n_rows, dtype=np.uint32), times)]
        if self._id_column is None or times == 1:
            return Rows(rows)
        ids = self.of_rows(np.arange(self.n_units)) + self.n_units * np.arange(times)[:, None]
        return Rows(rows, Ids(self._id_column, [ids.ravel()]))
