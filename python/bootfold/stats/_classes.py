"""Columns of labels as numbered classes, and which class is the positive one."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import listing
from .._data.columns import Column, either, gather, plain_values
from .._data.types import Flags, Floats
from ._primitives import PROPERTIES
from ._scope import Scope

_MOST_CLASSES = 1000
#: From here on, neighbouring whole numbers are one float.
_INEXACT = 2**53


class Classes(NamedTuple):
    levels: list[Any]
    #: The position of the positive class, if there is one.
    positive: int | None
    #: Whether the columns hold the classes themselves, and not their positions.
    are_numbers: bool = False

    @classmethod
    def of(cls, levels: list[Any], positive: Any, owner: str) -> Classes:
        if levels in ([0], [1]):
            levels = [type(levels[0])(0), type(levels[0])(1)]
        if positive is None:
            return cls(levels, 1 if len(levels) == 2 else None)
        if positive not in levels:
            raise ValueError(
                f"positive={positive!r} is not a class of {owner}, which has {listing(levels)}"
            )
        return cls(levels, levels.index(positive))

    def number(self, position: int) -> float:
        """What stands for a class in the columns."""
        return float(self.levels[position] if self.are_numbers else position)

    def require_positive(self, name: str) -> int:
        if self.positive is not None:
            return self.positive
        remedy = "name one with positive="
        if len(self.levels) == 2:
            remedy = f"data in parts cannot tell which is the larger, so {remedy}"
        elif name in PROPERTIES and PROPERTIES[name].needs:
            remedy += f', or average them, as in "{name}_macro"'
        raise ValueError(
            f"{name} is about one class, but the classes are {listing(self.levels)}; {remedy}"
        )


class Numbered(NamedTuple):
    classes: Classes
    columns: Sequence[Floats]
    incomplete: Flags | None


def read_classes(scope: Scope, columns: Sequence[Column], positive: Any, name: str) -> Numbered:
    """Columns of labels as numbers, with the classes that they have between them."""
    are_numbers = {not column.unlike_numbers() for column in columns}
    if len(are_numbers) > 1:
        raise TypeError(
            f"{name} cannot match {columns[0].title} with {columns[1].title}: one holds numbers, "
            "and the other does not"
        )
    if True in are_numbers:
        arrays, incomplete = scope.numbers(columns)
        seen = sorted(set().union(*(_whole_numbers(scope, column, name) for column in columns)))
        if all(abs(level) < _INEXACT for level in seen):
            classes = _classes(scope, seen, positive, columns[0].title)
            return Numbered(classes._replace(are_numbers=True), arrays, incomplete)

    incomplete = either(*(column.unusable_labels(scope.omit) for column in columns))
    levels = [plain_values(column.labels().levels) for column in columns]
    declared = [positive] if any(column.declares(positive) for column in columns) else []
    every = sorted(set(declared).union(*levels), key=_class_order)
    classes = _classes(scope, every, positive, columns[0].title)
    positions = {level: position for position, level in enumerate(classes.levels)}

    def numbered(column: Column, present: list[Any]) -> Floats:
        table = np.array([*map(positions.get, present), 0], np.float64)
        return gather(table, column.labels().codes, scope.core)

    key = tuple(classes.levels)
    arrays = tuple(
        scope.once((column, key), partial(numbered, column, present))
        for column, present in zip(columns, levels, strict=True)
    )
    return Numbered(classes, arrays, incomplete)


def _whole_numbers(scope: Scope, column: Column, name: str) -> set[int]:
    """The distinct values of a column of numbers, which must be few and whole."""
    if column.is_plain("b") and len(column):
        return {int(column.source.all()), int(column.source.any())}
    values = column.numbers()
    cells = _core.distinct(values, _MOST_CLASSES, scope.core)
    if cells is None and not (np.nan_to_num(values) % 1).any():
        raise ValueError(
            f"{name} takes at most {_MOST_CLASSES:,} classes, but {column.title} has more"
        )
    seen = [value for row, _ in cells or [] if not math.isnan(value := values.item(row))]
    if cells is None or any(value % 1 for value in seen):
        raise ValueError(f"{name} needs labels, but {column.title} is continuous")
    return set(map(int, seen))


def _class_order(level: Any) -> tuple[str, Any]:
    return "" if isinstance(level, Number) else str(type(level)), level


def _classes(scope: Scope, levels: list[Any], positive: Any, owner: str) -> Classes:
    """Part of the data cannot tell which class is the larger of two, unless they are 0 and 1."""
    if scope.is_partial and positive is None:
        return Classes([0, 1], 1) if set(levels) <= {0, 1} else Classes(levels, None)
    if scope.is_partial and positive not in levels:
        levels = [*levels, positive]
    return Classes.of(levels, positive, owner)


def class_named(name: Hashable, truth: Column) -> Any:
    """The class that a column of scores is named after, if any. "0" is too often a position."""
    if name in ("False", "True") and not truth.unlike_numbers():
        return name == "True"
    is_text = isinstance(name, str) and truth.is_categorical()
    return name if is_text and name in truth.labels().levels.tolist() else None


def in_class_order(names: Sequence[Hashable], levels: Sequence[Any]) -> list[int]:
    """Each class's column of scores: the one named after it, or else the next of the others."""
    is_boolean = set(names) == {"False", "True"} and list(levels) == [0, 1]
    spelled = dict.fromkeys(str(bool(level) if is_boolean else level) for level in levels)
    if not all(isinstance(level, str) for level in levels) and set(names) != set(spelled):
        # A name such as "1" may be a position, unless every class has a name like it.
        return list(range(len(names)))
    positions = {name: position for position, name in enumerate(names) if name in spelled}
    others = iter(sorted(set(range(len(names))) - set(positions.values())))
    return [positions[name] if name in positions else next(others) for name in spelled]
