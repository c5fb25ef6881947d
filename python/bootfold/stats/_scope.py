"""Binding built-in statistics to the columns of a table."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Sequence, Sized
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._data.columns import Column, Omit, either, gather
from .._data.table import Table
from .._data.types import Flags, Floats, Key
from ._terms import Leaf, Leaves

T = TypeVar("T")


class Scope:
    """The data that a statistic can see: one table, or independent samples, perhaps restricted."""

    #: The rows that meet the conditions of every enclosing ``where``.
    mask: Flags | None = None
    #: In a permutation test, the column whose labels move; a condition on it picks a sample.
    moving: Column | None = None
    picked: int | None = None
    _is_joint = False

    def __init__(
        self,
        samples: Sequence[Table],
        omit: Omit,
        core: _core.Resources,
        reserved: Sequence[Column] = (),
        is_partial: bool = False,
    ) -> None:
        self.samples, self.omit, self.core = samples, omit, core
        #: Whether the rows are only a part of the data, which may lack levels and classes.
        self.is_partial = is_partial
        # Leaves that happen to be equal in one part need not be in the next.
        self.leaves = Leaves(merges=not is_partial)
        #: For each leaf, the rows that it skips because they are incomplete.
        self.incomplete: dict[int, Flags] = {}
        #: The leaves that count a column's values, for which a missing one is data.
        self.counters: set[int] = set()
        #: What a reader of the result should be told.
        self.notes: list[str] = []
        #: The columns that the statistics read, for values or for conditions.
        self.read: dict[Column, None] = {}
        self._reserved = reserved
        self._made: dict[Hashable, Any] = {}
        self._unknown: Flags | None = None
        self._conditioned: Sequence[Column] = ()

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Derived columns are made once, so that equal leaves are seen to be equal."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def rows_with(self, column: Column, values: Sequence[Any]) -> Flags:
        labels = column.labels()
        is_wanted = np.zeros(max(len(labels.levels), 1), bool)
        for value in values:
            if not self.is_partial or labels.find(value) is not None:
                is_wanted[labels.position(value, column.title)] = True
        return gather(is_wanted, labels.codes)

    def where(self, key: Key, values: tuple[Any, ...]) -> Scope:
        if len(self.samples) > 1:
            raise ValueError(
                "where cannot filter independent samples; filter them first, or pass one table"
            )
        column, inner = self.column(key), copy.copy(self)
        self.read[column] = None
        inner._conditioned = [*self._conditioned, column]
        if column is self.moving:
            if len(values) > 1:
                raise ValueError(f"a condition on {column.title} must name one sample")
            inner.picked = column.labels().position(values[0], column.title)
            return inner
        inner._unknown = either(self._unknown, column.unusable_labels(self.omit))

        def mask() -> Flags:
            own = self.rows_with(column, values)
            return own if self.mask is None else own & self.mask

        inner.mask = self.once((id(self.mask), column, values), mask)
        return inner

    def omitting_jointly(self, bind: Callable[[Scope], Sized]) -> Scope:
        """For the parts of one number, which must all skip the same rows, or a ratio would have
        rows below the line that it lacks above.
        """
        if not self.omit or self._is_joint or len(self.samples) > 1:
            return self
        inner = copy.copy(self)
        inner._is_joint = True
        trial = copy.copy(inner)
        trial.leaves, trial.incomplete, trial.counters = Leaves(), {}, set()
        if len(bind(trial)) == 1:
            skipped = (
                flags for leaf, flags in trial.incomplete.items() if leaf not in trial.counters
            )
            inner._unknown = either(self._unknown, *skipped)
        return inner

    def column(self, key: Key) -> Column:
        """Among independent samples, a position picks the sample."""
        if len(self.samples) == 1:
            return self.samples[0].column(key)
        columns = self.unnamed()
        if isinstance(key, str) or not -len(columns) <= key < len(columns):
            raise ValueError(
                f"independent samples are picked by position, from 0 to {len(columns) - 1}, not by "
                f"{key!r}"
            )
        return columns[key]

    def unnamed(self) -> list[Column]:
        """The columns for a statistic that names none: all but those that describe the design."""
        if len(self.samples) > 1:
            for index, table in enumerate(self.samples):
                if table.is_vector:
                    table.at(0).name = index
        columns = [
            table.at(position) for table in self.samples for position in range(len(table.names))
        ]
        if apart := [*self._reserved, *self._conditioned]:
            return [column for column in columns if column not in apart]
        return columns

    def lacks_columns(self) -> str:
        """What to do about too few columns, if not to name them."""
        return ""

    def numbers(self, columns: Sequence[Column]) -> tuple[tuple[Floats, ...], Flags | None]:
        """The columns as numbers, and the rows to omit."""
        arrays, incomplete = [], None
        for column in columns:
            incomplete = either(incomplete, column.unusable_numbers(self.omit, self.core))
            arrays.append(column.numbers())
        return tuple(arrays), incomplete

    def _sample_of(self, name: str, columns: Sequence[Column]) -> int:
        if len(self.samples) == 1:
            return 0 if self.moving is None else -1 if self.picked is None else self.picked
        owners = {
            index
            for index, table in enumerate(self.samples)
            for column in columns
            if column in table.columns()
        }
        if len(owners) != 1:
            raise ValueError(
                f"{name} needs rows that belong together, but the samples are independent"
            )
        return owners.pop()

    def add(self, leaf: Leaf, sources: Sequence[Column], incomplete: Flags | None) -> int:
        """Registers a leaf that reads ``sources``, and returns its position."""
        self.read.update(dict.fromkeys(sources))
        mask = self.mask
        if incomplete is not None and mask is not None:
            incomplete = incomplete & mask
        if (incomplete := either(incomplete, self._unknown)) is not None:
            mask = ~incomplete if mask is None else mask & ~incomplete
        index = self.leaves.add(
            Leaf(
                leaf.name,
                leaf.columns,
                mask,
                leaf.options,
                leaf.outputs,
                self._sample_of(leaf.name, sources),
            )
        )
        if incomplete is not None:
            self.incomplete[index] = incomplete
        return index
