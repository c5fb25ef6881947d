"""Splits as the models take them: several at a time, in flat arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._data.arguments import counted
from ..._data.columns import Column, Labels
from ..._data.types import Array, Bounds, Codes

#: A batch is closed once it lists this many rows.
_BATCH_ROWS = 2**18
_LISTED_AT_ONCE = 2**14


class Population(NamedTuple):
    """What a splitter may look at."""

    n_rows: int
    y: Column | None = None
    groups: Labels | None = None
    #: Whether ``y`` holds classes for sure.
    is_classification: bool = False

    def unit_count(self) -> int:
        return self.n_rows if self.groups is None else len(self.groups.levels)

    def units(self) -> str:
        return counted(self.unit_count(), "row" if self.groups is None else "group")

    def rows_where(self, of_unit: Array) -> Array:
        of_row = of_unit if self.groups is None else of_unit[self.groups.codes]
        return of_row.nonzero()[0]


class Split(NamedTuple):
    test: Array
    #: ``None`` for all the other rows; ``test`` is then ascending.
    train: Array | None
    repeat: int

    def pair(self, n_rows: int, core: _core.Resources) -> tuple[Array, Array]:
        """The training and the test rows."""
        if self.train is None:
            test = np.asarray(self.test, np.uint32)
            return _core.sides(test, (0, len(test)), n_rows, core)[0]
        return np.asarray(self.train, np.intp), np.asarray(self.test, np.intp)


class RowLists(NamedTuple):
    """Lists of rows laid end to end."""

    rows: Codes
    bounds: Bounds


def _joined(lists: list[Codes]) -> RowLists:
    bounds = np.array([*accumulate(map(len, lists), initial=0)], np.int64)
    if len(lists) == 1:
        return RowLists(np.asarray(lists[0], np.uint32), bounds)
    return RowLists(np.concatenate(lists, dtype=np.uint32, casting="unsafe"), bounds)


class Batch(NamedTuple):
    """Several splits, as the core and the workers take them."""

    n_rows: int
    #: The test rows of all the splits end to end, and where each split's begin and end.
    test: Codes
    bounds: Bounds
    #: The training rows with their bounds, unless each split trains on all the other rows.
    train: RowLists | None
    #: The repeat of each split.
    repeats: list[int]

    @classmethod
    def of_partition(cls, rows: Codes, bounds: Bounds, repeat: int = 0) -> Batch:
        """The splits that test each fold of a partition in turn."""
        return cls(
            n_rows=len(rows),
            test=rows,
            bounds=bounds,
            train=None,
            repeats=[repeat] * (len(bounds) - 1),
        )

    @classmethod
    def of_splits(cls, splits: list[Split], n_rows: int) -> Batch:
        trains = [split.train for split in splits if split.train is not None]
        test, bounds = _joined([split.test for split in splits])
        return cls(
            n_rows=n_rows,
            test=test,
            bounds=bounds,
            train=_joined(trains) if trains else None,
            repeats=[split.repeat for split in splits],
        )

    @classmethod
    def of_all_rows(cls, n_rows: int) -> Batch:
        """One split that trains and tests on all the rows."""
        rows = np.arange(n_rows, dtype=np.uint32)
        return cls.of_splits([Split(rows, rows, 0)], n_rows)

    @property
    def size(self) -> int:
        return len(self.repeats)

    def is_leave_one_out(self) -> bool:
        return (
            self.train is None
            and self.size == len(self.test) == self.n_rows
            and bool((np.diff(self.test) == 1).all())
        )

    def train_total(self) -> int:
        return (
            self.n_rows * self.size - len(self.test) if self.train is None else len(self.train.rows)
        )

    def pairs(self, core: _core.Resources) -> Iterator[tuple[Array, Array]]:
        """The training and the test rows of each split."""
        bounds = self.bounds.tolist()
        if self.train is None:
            step = _LISTED_AT_ONCE // self.n_rows + 1
            for first in range(0, self.size, step):
                yield from _core.sides(
                    self.test, bounds[first : first + step + 1], self.n_rows, core
                )
            return
        for (start, stop), (first, last) in zip(
            pairwise(bounds), pairwise(self.train.bounds.tolist()), strict=True
        ):
            yield self.train.rows[first:last].astype(np.intp), self.test[start:stop].astype(np.intp)


def batches_of(splits: Iterable[Split], n_rows: int) -> Iterator[Batch]:
    pending: list[Split] = []
    listed = 0
    for split in splits:
        if pending and (
            listed > _BATCH_ROWS or (split.train is None) != (pending[0].train is None)
        ):
            yield Batch.of_splits(pending, n_rows)
            pending = []
            listed = 0
        pending.append(split)
        listed += len(split.test) + (0 if split.train is None else len(split.train))
    if pending:
        yield Batch.of_splits(pending, n_rows)
