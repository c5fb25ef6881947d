"""Splits as the models take them: several at a time, in flat arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._input.arguments import counted
from ..._input.columns import SERIAL, Column, Labels
from ..._input.types import Array, Bounds, Codes

#: A batch is closed once it lists this many rows.
_BATCH_ROWS = 2**21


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


def rest_of(test: Codes, n_rows: int, core: _core.Resources = SERIAL) -> Array:
    """The rows that are not in ``test``, which is ascending."""
    train = np.empty(n_rows - len(test), np.int64)
    _core.complement(np.asarray(test, np.uint32), train, core)
    return train


class Split(NamedTuple):
    test: Array
    #: ``None`` for all the other rows; ``test`` is then ascending.
    train: Array | None
    repeat: int

    def pair(self, n_rows: int, core: _core.Resources) -> tuple[Array, Array]:
        """The training and the test rows."""
        train = rest_of(self.test, n_rows, core) if self.train is None else self.train
        return np.asarray(train, np.intp), np.asarray(self.test, np.intp)


def _joined(lists: list[Codes]) -> tuple[Codes, Bounds]:
    return np.concatenate(lists, dtype=np.uint32, casting="unsafe"), np.cumsum(
        [0, *map(len, lists)], dtype=np.int64
    )


class Batch(NamedTuple):
    n_rows: int
    test: Codes
    bounds: Bounds
    #: The training rows with their bounds, unless each split trains on all the other rows.
    train: tuple[Codes, Bounds] | None
    #: The repeat of each split.
    repeats: Array

    @classmethod
    def of_labels(cls, labels: Codes, count: int, repeat: int = 0) -> Batch:
        """A partition: each fold is tested in turn."""
        return cls(len(labels), *_core.group_positions(labels, count), None, np.full(count, repeat))

    @classmethod
    def of_splits(cls, splits: list[Split], n_rows: int) -> Batch:
        trains = [split.train for split in splits if split.train is not None]
        test, bounds = _joined([split.test for split in splits])
        return cls(
            n_rows,
            test,
            bounds,
            _joined(trains) if trains else None,
            np.array([split.repeat for split in splits]),
        )

    @classmethod
    def of_all_rows(cls, n_rows: int) -> Batch:
        """Trains and tests on the same rows."""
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
            self.n_rows * self.size - len(self.test) if self.train is None else len(self.train[0])
        )

    def splits(self) -> Iterator[Split]:
        def lists(rows: Codes, bounds: Bounds) -> Iterator[Codes]:
            return (rows[start:stop] for start, stop in pairwise(bounds.tolist()))

        trains = repeat(None) if self.train is None else lists(*self.train)
        return map(Split, lists(self.test, self.bounds), trains, self.repeats.tolist())

    def for_core(self) -> _core.Batch:
        return (self.test, self.bounds), self.train


def batches_of(splits: Iterable[Split], n_rows: int) -> Iterator[Batch]:
    pending: list[Split] = []
    listed = 0
    for split in splits:
        if pending and (
            listed > _BATCH_ROWS or (split.train is None) != (pending[0].train is None)
        ):
            yield Batch.of_splits(pending, n_rows)
            pending, listed = [], 0
        pending.append(split)
        listed += len(split.test) + (0 if split.train is None else len(split.train))
    if pending:
        yield Batch.of_splits(pending, n_rows)


def tested_rows(batches: list[Batch]) -> tuple[Codes, Array]:
    """The test rows of all the splits, and how many each split has."""
    return np.concatenate([batch.test for batch in batches]), np.concatenate(
        [np.diff(batch.bounds) for batch in batches]
    )
