"""Results that have a value for each group and statistic."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .._data.arguments import listing
from .._data.identity import identity, positions_of
from .._data.types import Floats
from .base import frozen
from .intervals import Draws, Method

OK = "ok"
T = TypeVar("T")


class Cell(NamedTuple):
    """The bootstrap of one statistic in one group."""

    estimate: float
    n_rows: int
    standard_error: float = math.nan
    bias: float = math.nan
    low: float = math.nan
    high: float = math.nan
    method: Method | None = None
    #: The values that the statistic can take.
    range: tuple[float, float] = (-math.inf, math.inf)
    n_failed: int = 0
    n_omitted: int = 0
    replicates: Floats | None = None
    status: str = OK
    block_length: float | None = None
    n_clusters: int | None = None

    def draws(self) -> Draws:
        if self.replicates is None:
            raise ValueError("this needs the replicates; run again with keep_replicates=True")
        return Draws(self.estimate, self.replicates)


def group_label(key: Hashable) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


@dataclass(frozen=True, eq=False)
class Grid(Generic[T]):
    """Cells, group by group. An axis that has only the one value, unnamed, is left out of arrays."""

    cells: tuple[T, ...]
    names: tuple[str, ...]
    is_scalar: bool
    groups: tuple[Hashable, ...] | None = None
    #: The names of the columns that make the groups.
    by: tuple[str, ...] = ()
    #: Printed under the table.
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        cells: Mapping[Hashable, Sequence[T]],
        names: tuple[str, ...],
        is_scalar: bool,
        by: tuple[str, ...],
        notes: Sequence[str] = (),
    ) -> Grid[T]:
        return cls(
            tuple([cell for own in cells.values() for cell in own]),
            names,
            is_scalar,
            tuple(cells) if by else None,
            by,
            tuple(dict.fromkeys(notes)),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return (() if self.groups is None else (len(self.groups),)) + (
            () if self.is_scalar else (len(self.names),)
        )

    def shaped(self, values: Sequence[Any]) -> Any:
        return frozen(np.array(values).reshape(self.shape)) if self.shape else values[0]

    def each(self, value: Callable[[T], Any]) -> Any:
        return self.shaped([value(cell) for cell in self.cells])

    def stacked(self, arrays: Sequence[Floats | None]) -> Floats | None:
        """One array for each cell, along a new first axis; NaN where a cell's is short or absent."""
        length = max((len(array) for array in arrays if array is not None), default=None)
        if length is None or not self.shape:
            return frozen(arrays[0])
        out = np.full((length, len(arrays)), np.nan)
        for index, array in enumerate(arrays):
            if array is not None:
                out[: len(array), index] = array
        return frozen(out.reshape(length, *self.shape))

    def labelled(self) -> Iterator[tuple[list[str], T]]:
        """Each cell with its group's label, if it has one, and its name."""
        for index, cell in enumerate(self.cells):
            group, statistic = divmod(index, len(self.names))
            yield (
                ([] if self.groups is None else [group_label(self.groups[group])])
                + [self.names[statistic]],
                cell,
            )

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return positions_of(self.groups or ())

    def pick(self, key: Any) -> Grid[T]:
        """A group, or failing that a statistic by name or position."""
        width = len(self.names)
        if (group := self._positions.get(identity(key))) is not None:
            return Grid(
                self.cells[group * width : (group + 1) * width],
                self.names,
                self.is_scalar,
                notes=self.notes,
            )
        if str(key) in self.names:
            index = self.names.index(str(key))
        elif self.groups is None and isinstance(key, int | np.integer) and -width <= key < width:
            index = int(key) % width
        else:
            groups = "" if self.groups is None else f"; the groups are {listing(self.groups)}"
            raise KeyError(f"there is no {key!r}; the statistics are {listing(self.names)}{groups}")
        return replace(
            self, cells=self.cells[index::width], names=(self.names[index],), is_scalar=True
        )

    def key_columns(self, taken: Sequence[str]) -> dict[str, Any]:
        """For a long table. A group's column whose name is ``taken`` gets the prefix ``by_``."""
        keys = [
            group if len(self.by) > 1 and isinstance(group, tuple) else (group,)
            for group in self.groups or ()
        ]
        names = [f"by_{name}" if name in (*taken, "statistic") else name for name in self.by]
        columns = {
            name if names.count(name) == 1 else f"{name}_{position}": [
                key[position] for key in keys for _ in self.names
            ]
            for position, name in enumerate(names)
        }
        return columns | {"statistic": list(self.names) * (len(self.cells) // len(self.names))}
