"""Binding built-in statistics to the columns of a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._input.columns import Column, either
from .._input.table import Table
from .._input.types import Flags, Floats, Key
from .terms import Leaf, Leaves

#: ``(column, value or values)`` pairs that a row must all meet.
Conditions = tuple[tuple[Key, Any], ...]


class Scope:
    """The data that the statistics of one call can see: one table, or independent samples."""

    def __init__(
        self,
        samples: Sequence[Table],
        omit: bool,
        core: _core.Resources,
        reserved: Sequence[Column] = (),
    ) -> None:
        self.samples, self.omit, self.core = samples, omit, core
        self.leaves = Leaves()
        #: For each leaf, the rows that it skips because they are incomplete.
        self.incomplete: dict[int, Flags] = {}
        self._reserved = reserved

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
        return [
            column
            for table in self.samples
            for column in table.columns()
            if column not in self._reserved
        ]

    def numbers(self, columns: Sequence[Column]) -> tuple[tuple[Floats, ...], Flags | None]:
        """The columns as numbers, and the rows to omit."""
        incomplete = either(*[column.unusable_numbers(self.omit, self.core) for column in columns])
        return tuple([column.numbers() for column in columns]), incomplete

    def sample_of(self, name: str, columns: Sequence[Column]) -> int:
        if len(self.samples) == 1:
            return 0
        owners = {
            index
            for index, table in enumerate(self.samples)
            for column in columns
            if column in table.columns()
        }
        if len(owners) > 1:
            raise ValueError(
                f"{name} needs rows that belong together, but paired=False makes the samples "
                "independent"
            )
        return owners.pop()

    def add(self, leaf: Leaf, incomplete: Flags | None) -> int:
        if incomplete is None:
            return self.leaves.add(leaf)
        index = self.leaves.add(
            leaf._replace(mask=~incomplete if leaf.mask is None else leaf.mask & ~incomplete)
        )
        self.incomplete[index] = incomplete
        return index
