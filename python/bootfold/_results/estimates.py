"""The labelled columns behind a result: a value, or an array, for each group and statistic."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._data.arguments import listing
from .._data.identity import identity, positions_of
from .._data.types import Array
from .base import strict_json


def group_label(key: Hashable) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def stored_key(key: Any) -> Any:
    """A key as it comes back from storage: what JSON has no type for, such as a date, is text."""
    plain = strict_json(key)
    if isinstance(plain, dict):
        plain = list(plain.values())
    return tuple(map(stored_key, plain)) if isinstance(plain, list) else plain


class Stored(NamedTuple):
    """How a key of ``to_dict()`` becomes a column of `Estimates` again."""

    dtype: Any
    #: Whether there is one value for each group, and none for each statistic.
    per_group: bool = False
    #: Whether the first stored axis runs over resamples.
    resampled: bool = False
    #: The columns that hold the parts of an interval. Any other column is named as its key is.
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Estimates:
    names: tuple[str, ...]
    #: Each is groups × statistics, with one group if there are none, and may have a last axis for
    #: resamples. One that is the same for all of a group's statistics has a second axis of 1.
    columns: dict[str, Array]
    #: Whether there is one statistic, and no axis for it in what users see.
    is_scalar: bool = False
    groups: tuple[Hashable, ...] | None = None
    #: The names of the columns that make the groups.
    by: tuple[str, ...] = ()
    #: Printed under the table.
    notes: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return 1 if self.groups is None else len(self.groups), len(self.names)

    def shaped(self, values: Array, is_per_group: bool = False) -> Any:
        """As users see it: read-only, without the axes that they did not ask for, resamples first."""
        group = 0 if self.groups is None else slice(None)
        statistic = 0 if self.is_scalar or is_per_group else slice(None)
        view = values[group, statistic, ...]
        if view.ndim == 0:
            return view.item()
        view = np.moveaxis(view, -1, 0) if values.ndim == 3 else view
        view.setflags(write=False)
        return view

    def get(self, column: str) -> Any:
        """``None`` for a column that there is not."""
        return self.shaped(self.columns[column]) if column in self.columns else None

    def per_group(self, column: str) -> Any:
        return (
            self.shaped(self.columns[column], is_per_group=True) if column in self.columns else None
        )

    def flat(self, column: str) -> Array:
        """A value for each line of the long table, which runs group by group."""
        return np.broadcast_to(self.columns[column], self.shape).ravel()

    def labels(self, line: int) -> list[str]:
        """Of a line of the long table: its group, if it has one, and its statistic."""
        group, statistic = divmod(line, len(self.names))
        name = self.names[statistic]
        return [name] if self.groups is None else [group_label(self.groups[group]), name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.groups or self.names)

    def __contains__(self, key: Any) -> bool:
        return self._position(key) is not None or key in self.names

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return positions_of(self.groups or ())

    def _position(self, key: Any) -> int | None:
        """Of a group, whose key may have become text in storage."""
        position = self._positions.get(identity(key))
        return self._positions.get(stored_key(key)) if position is None else position

    def pick(self, key: Any) -> Estimates:
        """A group, or failing that a statistic by name or position."""
        if (group := self._position(key)) is not None:
            columns = {name: values[[group]] for name, values in self.columns.items()}
            return replace(self, columns=columns, groups=None, by=())
        count = len(self.names)
        if str(key) in self.names:
            index = self.names.index(str(key))
        elif self.groups is None and isinstance(key, int | np.integer) and -count <= key < count:
            index = int(key) % count
        else:
            groups = "" if self.groups is None else f"; the groups are {listing(self.groups)}"
            raise KeyError(f"there is no {key!r}; the statistics are {listing(self.names)}{groups}")
        columns = {
            name: values[:, [index % values.shape[1]]] for name, values in self.columns.items()
        }
        return replace(self, columns=columns, names=(self.names[index],), is_scalar=True)

    def key_columns(self, taken: Sequence[str]) -> dict[str, Any]:
        """For the long table. A group's column whose name is ``taken`` gets the prefix ``by_``."""
        keys: list[Any] = [group if len(self.by) > 1 else (group,) for group in self.groups or ()]
        names = [f"by_{name}" if name in (*taken, "statistic") else name for name in self.by]
        columns = {
            name if names.count(name) == 1 else f"{name}_{position}": [
                key[position] for key in keys for _ in self.names
            ]
            for position, name in enumerate(names)
        }
        return columns | {"statistic": list(self.names) * self.shape[0]}
