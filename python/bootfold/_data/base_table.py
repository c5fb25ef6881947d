"""What every kind of table shares."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .arguments import MAX_ROWS, is_integer, listing
from .columns import SERIAL, Column, either, gather
from .types import Array, Flags


class Table:
    """Rows of data. Columns are converted when asked for, so unused ones cost nothing.

    ``take`` gives rows in the form in which the data came, for callbacks and outside models.
    """

    #: The whole of the data, if it is one plain numpy array.
    array: Array | None = None
    #: A pandas index, to be compared with those of other arguments.
    index: Any = None
    #: Whether the data are one series of values rather than a table.
    is_vector = False

    def __init__(self, owner: str, names: Sequence[Hashable], n_rows: int) -> None:
        if n_rows > MAX_ROWS:
            raise ValueError(f"{owner} has {n_rows:,} rows, and the limit is {MAX_ROWS:,}")
        self.owner = owner
        self.names = names
        self.n_rows = n_rows
        self._columns: dict[int, Column] = {}

    def _read(self, position: int) -> Column:
        raise NotImplementedError

    def take(self, rows: Array, fresh_index: bool = True, core: _core.Resources = SERIAL) -> Any:
        raise NotImplementedError

    def take_each(self, rows: Array) -> Iterable[Any]:
        """``take`` of each line of a matrix."""
        return map(self.take, rows) if self.array is None else gather(self.array, rows)

    def copy(self) -> Any:
        """All the rows, in the form in which they came."""
        return self.take(np.arange(self.n_rows)) if self.array is None else self.array.copy()

    def _title(self, position: int) -> str:
        name = self.names[position]
        if self.is_vector and (not isinstance(name, str) or self.owner.startswith("column")):
            return self.owner
        return f"column {name!r}" + ("" if self.owner == "data" else f" of {self.owner}")

    def position(self, key: Any) -> int:
        """A name wins over a position, for tables whose names are numbers."""
        if isinstance(key, Hashable) and not isinstance(key, bool) and key in self.names:
            return self.names.index(key)
        if is_integer(key) and -len(self.names) <= key < len(self.names):
            return int(key) % len(self.names)
        raise ValueError(
            f"{self.owner} has no column {key!r}; its columns are {listing(self.names)}"
        )

    def at(self, position: int) -> Column:
        if position not in self._columns:
            self._columns[position] = self._read(position)
        return self._columns[position]

    def column(self, key: Any) -> Column:
        return self.at(self.position(key))

    def columns(self) -> list[Column]:
        return [self.at(position) for position in range(len(self.names))]

    def numeric_array(self) -> Array | None:
        """All the columns at once, if they are plain numbers and that is quick."""
        return self.array if self.array is not None and self.array.dtype.kind in "biuf" else None

    def incomplete_rows(self) -> Flags | None:
        return either(*(column.missing() for column in self.columns()))
