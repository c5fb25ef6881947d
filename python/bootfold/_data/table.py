"""One table with named columns behind every form of data."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .arguments import flag
from .base_table import Table as Table
from .columns import SERIAL, Column, as_array, gather
from .frame_tables import frame_table
from .types import Array

_PLAIN = (np.ndarray, list, tuple, range, Mapping)


def is_dask(data: Any) -> bool:
    if isinstance(data, _PLAIN) or not hasattr(type(data), "__dask_graph__"):
        return False
    # An xarray has Dask's methods even when it lies in memory, but then it has no chunks.
    return getattr(data, "chunks", ()) is not None


def is_several(data: Any) -> bool:
    """Whether this is a tuple of arrays, and not a tuple of values."""
    return (
        isinstance(data, tuple)
        and len(data) > 0
        and hasattr(data[0], "__len__")
        and not isinstance(data[0], str | bytes)
    )


class ArrayTable(Table):
    def __init__(self, owner: str, source: Array) -> None:
        if source.ndim == 0:
            raise TypeError(f"{owner} must be an array, a list or a table, not a single value")
        names = source.dtype.names or range(1 if source.ndim == 1 else source.shape[1])
        super().__init__(owner, names, len(source))
        self.source = source
        self.is_vector = source.ndim == 1 and source.dtype.names is None
        if type(source) is np.ndarray or not np.ma.isMaskedArray(source):
            self.array = np.asarray(source)

    def _read(self, position: int) -> Column:
        name = self.names[position]
        values = self.source
        if values.ndim > 2:
            raise ValueError(f"{self.owner} must have 1 or 2 dimensions, not {values.ndim}")
        if not self.is_vector:
            values = values[name] if isinstance(name, str) else values[:, position]
        return Column(name, self._title(position), values)

    def take(self, rows: Array, fresh_index: bool = True, core: _core.Resources = SERIAL) -> Any:
        return self.source[rows] if self.array is None else gather(self.array, rows, core)


class JoinedTable(Table):
    """A dict or a tuple of tables with the same rows."""

    def __init__(
        self, owner: str, parts: dict[Hashable, Table], rebuild: Callable[[Sequence[Any]], Any]
    ) -> None:
        if not parts:
            raise ValueError(f"{owner} has no columns")
        self.parts = list(parts.values())
        self.rebuild = rebuild
        self._places = [
            (part, position) for part in self.parts for position in range(len(part.names))
        ]
        names = [
            key if len(part.names) == 1 else f"{key}[{name}]"
            for key, part in parts.items()
            for name in part.names
        ]
        super().__init__(owner, names, self.parts[0].n_rows)
        self.index = check_aligned(self.parts)

    def _read(self, position: int) -> Column:
        part, within = self._places[position]
        column = part.at(within)
        column.name = self.names[position]
        return column

    def take(self, rows: Array, fresh_index: bool = True, core: _core.Resources = SERIAL) -> Any:
        return self.rebuild([part.take(rows, fresh_index, core) for part in self.parts])


class Keyed:
    """Rebuilds a dict. Unlike a closure, it can be pickled."""

    def __init__(self, keys: list[Hashable]) -> None:
        self.keys = keys

    def __call__(self, values: Sequence[Any]) -> dict[Hashable, Any]:
        return dict(zip(self.keys, values, strict=True))


def check_aligned(tables: Sequence[Table]) -> Any:
    """Refuses tables whose rows do not match. Returns their pandas index, if any has one."""
    first = tables[0]
    indexed = None
    for table in tables:
        if table.n_rows != first.n_rows:
            raise ValueError(
                f"{first.owner} has {first.n_rows:,} rows, but {table.owner} has {table.n_rows:,}"
            )
        if table.index is not None:
            indexed = indexed or table
            if not table.index.equals(indexed.index):
                raise ValueError(
                    f"the pandas indexes of {indexed.owner} and {table.owner} differ; align them, "
                    "or pass one with .to_numpy() to match rows by position"
                )
    return indexed and indexed.index


def table_of(data: Any, owner: str = "data") -> Table:
    """A tuple of arrays is read as columns; whether its rows are paired is the caller's to check."""
    if type(data) is np.ndarray:
        return ArrayTable(owner, data)
    if isinstance(data, Mapping):
        parts = {key: table_of(values, f"column {key!r}") for key, values in data.items()}
        return JoinedTable(owner, parts, Keyed(list(data)))
    if is_several(data):
        return JoinedTable(owner, dict(enumerate(samples_of(data, owner))), tuple)
    if is_dask(data):
        raise TypeError(
            "only bootstrap takes a Dask dataframe; compute it first if it fits in memory"
        )
    if not isinstance(data, _PLAIN) and (table := frame_table(data, owner)) is not None:
        return table
    return ArrayTable(owner, as_array(data, owner))


def samples_of(data: tuple[Any, ...], owner: str = "data") -> list[Table]:
    return [table_of(values, f"{owner}[{index}]") for index, values in enumerate(data)]


def samples_from(data: Any, paired: bool | None) -> list[Table]:
    """One table, or one for each independent sample."""
    if not (is_several(data) and len(data) > 1):
        if paired is not None and not flag("paired", paired):
            raise ValueError(
                "paired=False needs a tuple of samples; the rows of one table always stay whole"
            )
        return [table_of(data[0] if is_several(data) else data)]
    if paired is None:
        raise ValueError(
            f"data is a tuple of {len(data)} arrays; pass paired=True if their rows belong "
            "together, or paired=False if they are independent samples"
        )
    return [table_of(data)] if flag("paired", paired) else samples_of(data)


def vector_of(values: Any, owner: str) -> Table:
    """A table of exactly one column."""
    table = table_of(values, owner)
    if len(table.names) != 1:
        raise ValueError(f"{owner} must have one column, not {len(table.names)}")
    return table
