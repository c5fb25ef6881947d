"""A built-in statistic with its data, as the core takes it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.columns import either, gather
from .._data.types import Array, Codes, Flags, Floats

#: What the core declares of each built-in, by name.
PROPERTIES = _core.properties()


class Condition(NamedTuple):
    """The rows whose label is one of ``levels``."""

    labels: Codes
    levels: tuple[int, ...]
    missing: Flags | None

    def holds(self, rows: Array | slice = slice(None)) -> Flags:
        return np.isin(self.labels[rows], self.levels)


@dataclass(eq=False, slots=True)
class Primitive:
    name: str
    #: The first may be a matrix, each of whose lines is a column with a statistic of its own.
    columns: tuple[Floats, ...]
    options: tuple[float, ...] = ()
    conditions: tuple[Condition, ...] = ()
    #: The incomplete rows.
    skipped: Flags | None = None
    outputs: int = 1
    #: Which of several samples it reads.
    sample: int = 0
    #: Whether it counts rows, so that a missing value is data to it.
    is_count: bool = False

    @property
    def properties(self) -> _core.Properties:
        return PROPERTIES[self.name]

    @property
    def n_rows(self) -> int:
        return int(self.columns[0].shape[-1])

    @property
    def is_restricted(self) -> bool:
        return bool(self.conditions) or self.skipped is not None

    def used_rows(self) -> Flags | None:
        """``None`` if it uses them all."""
        unused = either(self.skipped, *(~condition.holds() for condition in self.conditions))
        return None if unused is None else ~unused

    def omitted_rows(self) -> Flags | None:
        """The rows that it would use, or might, if they were complete."""
        if self.skipped is None or not self.conditions:
            return self.skipped
        rows = np.flatnonzero(self.skipped)
        omitted = np.zeros(self.n_rows, bool)
        omitted[rows] = np.all([condition.holds(rows) for condition in self.conditions], axis=0)
        return either(omitted, *(condition.missing for condition in self.conditions))

    def why_undefined(self) -> tuple[str, str] | None:
        """What makes it NaN, and what to do if that happens in resamples."""
        if self.properties.cause is not None:
            return self.properties.cause, self.properties.remedy
        if self.is_restricted:
            return "too few rows meet its condition", "pass strata= that column"
        return None


def take_rows(
    primitives: Sequence[Primitive], rows: Sequence[Array | None], core: _core.Resources
) -> list[Primitive]:
    """Each primitive on its sample's rows. Arrays that primitives share stay shared."""
    taken: dict[tuple[int, int], Array] = {}

    def take(array: Array | None, sample: int) -> Any:
        chosen = rows[sample]
        if array is None or chosen is None:
            return array
        key = id(array), id(chosen)
        if key not in taken:
            taken[key] = gather(array, chosen, core) if array.ndim == 1 else array[:, chosen]
        return taken[key]

    return [
        replace(
            primitive,
            columns=tuple(take(column, primitive.sample) for column in primitive.columns),
            conditions=tuple(
                Condition(take(labels, primitive.sample), levels, take(missing, primitive.sample))
                for labels, levels, missing in primitive.conditions
            ),
            skipped=take(primitive.skipped, primitive.sample),
        )
        for primitive in primitives
    ]


def split_outputs(primitives: Sequence[Primitive], values: Floats) -> dict[Primitive, Floats]:
    """Each primitive's part of the core's values, whose first axis runs over the outputs."""
    parts = {}
    first = 0
    for primitive in primitives:
        parts[primitive] = values[first : first + primitive.outputs]
        first += primitive.outputs
    return parts


def on_segments(
    primitives: Sequence[Primitive], bounds: Sequence[Array], core: _core.Resources
) -> dict[Primitive, Floats]:
    """Each primitive's values on consecutive runs of its rows. ``bounds`` are for each sample."""
    values: dict[Primitive, Floats] = {}
    for sample, members in by_sample(primitives).items():
        found = _core.evaluate(members, bounds[sample], resources=core)
        values |= split_outputs(members, found)
    return values


def by_sample(primitives: Sequence[Primitive]) -> dict[int, list[Primitive]]:
    members: dict[int, list[Primitive]] = {}
    for primitive in primitives:
        members.setdefault(primitive.sample, []).append(primitive)
    return members
