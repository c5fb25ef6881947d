"""How each family of built-in statistics reads its columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import listing
from .._data.columns import Column, either, gather, plain_values
from .._data.features import check_weights, coded_columns, coding_of
from .._data.types import Flags, Floats, Key
from .._results.base import class_note
from ._expression import Components, Statistic
from ._metrics import KINDS, Classes, class_named, class_term, in_class_order
from ._scope import Scope
from ._terms import ANYWHERE, NON_NEGATIVE, UNIT, Leaf, Range, Value

_MOST_CLASSES = 1000
#: From here on, neighbouring whole numbers are one float.
_INEXACT = 2**53
#: The option of each statistic that has one, and its default.
_OPTIONS = {
    "var": ("ddof", 1),
    "std": ("ddof", 1),
    "cov": ("ddof", 1),
    "trimmed_mean": ("cut", 0.1),
}


@dataclass(frozen=True, repr=False)
class OfColumns(Statistic):
    name: str
    keys: tuple[Key | None, ...]
    #: How it prints, if not by its name.
    shown: str | None = None

    def _settings(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        return {}

    def _spelled(self, in_full: bool) -> str:
        name = self.shown or self.name
        arguments = [str(key) for key in self.keys if key is not None]
        if in_full:
            settings = self._settings().items()
            arguments += [f"{option}={value!r}" for option, value in settings if value is not None]
        return f"{name}({', '.join(arguments)})" if arguments else name

    def _reads(self) -> set[Key | None]:
        return set(self.keys)

    def _columns(self, scope: Scope) -> list[Column]:
        """The named columns, or the only ones that there are."""
        if None not in self.keys:
            return [scope.column(key) for key in self.keys if key is not None]
        columns = scope.unnamed()
        if len(columns) < len(self.keys):
            # A column of the design may be wanted too, as when the truth makes the strata.
            columns = [column for table in scope.samples for column in table.columns()]
        if len(columns) != len(self.keys) or any(key is not None for key in self.keys):
            remedy = (
                scope.lacks_columns()
                or f"name them among {listing(column.name for column in columns)}"
            )
            raise ValueError(f"{self.shown or self.name} needs {len(self.keys)} columns; {remedy}")
        return columns

    def _each_column(
        self, scope: Scope, others: Sequence[Column] = ()
    ) -> list[tuple[str | None, Column]]:
        """The first named column, or else every column, with its label."""
        if self.keys[0] is not None:
            return [(None, scope.column(self.keys[0]))]
        columns = [column for column in scope.unnamed() if column not in others]
        if not columns:
            raise ValueError(f"the data have no column left for {self!r}")
        return [(str(column.name) if len(columns) > 1 else None, column) for column in columns]


@dataclass(frozen=True, repr=False)
class OfNumbers(OfColumns):
    options: tuple[float, ...] = ()
    range: Range = ANYWHERE

    def _settings(self) -> dict[str, Any]:
        if self.name not in _OPTIONS:
            return {}
        option, default = _OPTIONS[self.name]
        return {} if self.options == (default,) else {option: self.options[0]}

    def _bind(self, scope: Scope) -> Components:
        if self.name == "weighted_mean" or len(self.keys) == 1:
            others = [scope.column(key) for key in self.keys[1:] if key is not None]
            for weights in others:
                check_weights(weights, must_have_some=not scope.is_partial)
            choices = [
                (label, [column, *others]) for label, column in self._each_column(scope, others)
            ]
        else:
            choices = [(None, self._columns(scope))]
        components: Components = []
        for label, columns in choices:
            arrays, incomplete = scope.numbers(columns)
            components.append(
                (
                    label,
                    Value(
                        scope.add(Leaf(self.name, arrays, None, self.options), columns, incomplete),
                        0,
                        self.range,
                    ),
                )
            )
        return components


@dataclass(frozen=True, repr=False)
class Named(OfColumns):
    """Arithmetic that has a name and a range of its own."""

    statistic: Statistic = field(default_factory=Statistic)
    range: Range = ANYWHERE

    def _bind(self, scope: Scope) -> Components:
        return [
            (label, term._replace(range=self.range)) for label, term in self.statistic._bind(scope)
        ]


class Count(OfColumns):
    def _bind(self, scope: Scope) -> Components:
        if self.keys[0] is None and len(scope.samples) == 1:
            choices: Sequence[tuple[str | None, Column | None]] = [(None, None)]
        else:
            choices = self._each_column(scope)
        components: Components = []
        for label, column in choices:
            rows = scope.samples[0].n_rows if column is None else len(column)
            leaf = Leaf("sum", (scope.once(("ones", rows), partial(np.ones, rows)),), None, ())
            incomplete = None if column is None else column.check(column.missing(), scope.omit)
            index = scope.add(leaf, [] if column is None else [column], incomplete)
            scope.counters.add(index)
            components.append((label, Value(index, 0, NON_NEGATIVE)))
        return components


def _is_float(column: Column) -> bool:
    return column.values().dtype.kind == "f"


def _class_order(level: Any) -> tuple[str, Any]:
    return "" if isinstance(level, Number) else str(type(level)), level


def _read_classes(
    scope: Scope, columns: Sequence[Column], positive: Any, name: str
) -> tuple[Classes, list[Floats], Flags | None]:
    """Columns of labels as numbers, with the classes that they have between them."""
    if not any(column.unlike_numbers() for column in columns):
        arrays, incomplete = scope.numbers(columns)
        seen: set[float] = set()
        for column, values in zip(columns, arrays, strict=True):
            if column.is_plain("b") and len(column):
                seen |= {float(column.source.all()), float(column.source.any())}
                continue
            cells = _core.distinct(values, _MOST_CLASSES, scope.core)
            own = {value for row, _ in cells or [] if not math.isnan(value := values.item(row))}
            if cells is None and not (np.nan_to_num(values) % 1).any():
                raise ValueError(
                    f"{name} takes at most {_MOST_CLASSES:,} classes, but {column.title} has more"
                )
            if cells is None or any(value % 1 for value in own):
                raise ValueError(f"{name} needs labels, but {column.title} is continuous")
            seen |= own
        levels: list[Any] = sorted(map(int, seen))
        if all(abs(level) < _INEXACT for level in levels):
            classes = _classes(scope, levels, positive, columns[0].title)
            return (
                classes._replace(numbers=list(map(float, classes.levels))),
                list(arrays),
                incomplete,
            )
    elif not all(column.unlike_numbers() for column in columns):
        raise TypeError(
            f"{name} cannot match {columns[0].title} with {columns[1].title}: one holds numbers, "
            "and the other does not"
        )
    incomplete = either(*(column.unusable_labels(scope.omit) for column in columns))
    own_levels = [plain_values(column.labels().levels) for column in columns]
    declared = [positive] if any(column.declares(positive) for column in columns) else []
    classes = _classes(
        scope,
        sorted(set(declared).union(*own_levels), key=_class_order),
        positive,
        columns[0].title,
    )

    def numbered(column: Column, levels: list[Any]) -> Floats:
        numbers = {level: number for number, level in enumerate(classes.levels)}
        return gather(
            np.array([*map(numbers.get, levels), 0], np.float64),
            column.labels().codes,
            scope.core,
        )

    key = tuple(classes.levels)
    return (
        classes,
        [
            scope.once((column, key), partial(numbered, column, own))
            for column, own in zip(columns, own_levels, strict=True)
        ],
        incomplete,
    )


def _classes(scope: Scope, levels: list[Any], positive: Any, owner: str) -> Classes:
    """Part of the data cannot tell which class is the larger of two, unless they are 0 and 1."""
    if scope.is_partial and positive is not None and positive not in levels:
        levels = [*levels, positive]
    elif scope.is_partial and positive is None:
        return Classes([0, 1], 1) if set(levels) <= {0, 1} else Classes(levels, None)
    return Classes.of(levels, positive, owner)


@dataclass(frozen=True, repr=False)
class Proportion(OfColumns):
    above: float | None = None
    positive: Any = None

    def _settings(self) -> dict[str, Any]:
        return {"above": self.above, "positive": self.positive}

    def _is_counted(self, scope: Scope, column: Column) -> tuple[Floats, Flags | None]:
        if self.above is not None:
            (values,), incomplete = scope.numbers([column])
            # A float32 0.1 is not above 0.1.
            limit = column.values().dtype.type(self.above) if _is_float(column) else self.above
            return (values > limit).astype(np.float64), incomplete
        classes, [values], incomplete = _read_classes(
            scope, [column], self.positive, "proportion without above="
        )
        code = classes.require_positive("proportion")
        scope.notes += class_note(classes.levels[code])
        if classes.numbers == [0, 1] and code == 1:
            return values, incomplete
        return (values == (classes.numbers[code] if classes.numbers else code)).astype(
            np.float64
        ), incomplete

    def _bind(self, scope: Scope) -> Components:
        components: Components = []
        for label, column in self._each_column(scope):
            is_counted, incomplete = scope.once(
                (column, self.above, self.positive), partial(self._is_counted, scope, column)
            )
            components.append(
                (
                    label,
                    Value(
                        scope.add(Leaf("mean", (is_counted,), None, ()), [column], incomplete),
                        0,
                        UNIT,
                    ),
                )
            )
        return components


@dataclass(frozen=True, repr=False)
class OfClasses(OfColumns):
    """The truth, and then predicted labels, one score, or a probability for each class."""

    positive: Any = None
    average: str | None = None

    def _settings(self) -> dict[str, Any]:
        return {"positive": self.positive}

    def _bind(self, scope: Scope) -> Components:
        columns, kind = self._columns(scope), KINDS[self.name]
        if scope.is_partial and (self.average is not None or len(columns) > 2):
            raise ValueError(
                f"{self!r} must know all the classes in advance, which data in parts cannot tell it"
            )
        labelled = columns if kind.needs == "labels" else columns[:1]
        positive = self.positive
        if positive is None and kind.needs != "labels" and len(columns) == 2:
            positive = class_named(columns[1].text_name(), columns[0])
        classes, (truth, *predictions), incomplete = _read_classes(
            scope, labelled, positive, self.name
        )
        if kind.needs != "labels":
            scores, of_scores = scope.numbers(columns[1:])
            predictions, incomplete = list(scores), either(incomplete, of_scores)
            if len(scores) not in (1, len(classes.levels)):
                raise ValueError(
                    f"{self.name} got {len(scores)} columns of scores for the classes "
                    f"{listing(classes.levels)}"
                )
            if len(scores) > 1:
                names = [column.text_name() for column in columns[1:]]
                predictions = [
                    scores[position] for position in in_class_order(names, classes.levels)
                ]
            for column, values in zip(columns[1:], scores, strict=True):
                if kind.needs == "probabilities" and ((values < 0) | (values > 1)).any():
                    raise ValueError(
                        f"{self.name} needs probabilities, but {column.title} has values outside 0 "
                        "to 1"
                    )

        if kind.has_positive and self.average is None and classes.positive is not None:
            scope.notes += class_note(classes.levels[classes.positive])

        def add(name: str, arrays: tuple[Floats, ...], options: tuple[float, ...]) -> int:
            return scope.add(Leaf(name, arrays, None, options), columns, incomplete)

        return [(None, class_term(add, (self.name, self.average), classes, truth, predictions))]


@dataclass(frozen=True, repr=False)
class Coefficients(OfColumns):
    """The response, and then the predictors; by default all the other columns."""

    positive: Any = None

    def _settings(self) -> dict[str, Any]:
        return {"positive": self.positive}

    def _bind(self, scope: Scope) -> Components:
        if self.keys[0] is None:
            raise ValueError(
                f'{self.name} must be told its response, as in bf.stats.{self.name}("y", ["x"])'
            )
        response = scope.column(self.keys[0])
        predictors = [scope.column(key) for key in self.keys[1:] if key is not None] or [
            column for column in scope.unnamed() if column is not response
        ]
        coding = coding_of(predictors)
        if scope.is_partial and coding.levels:
            raise ValueError(
                f"{self!r} must know all the levels in advance, which data in parts cannot tell "
                "it; pass dummies"
            )
        coded, incomplete = (
            coded_columns(predictors, coding, scope.omit)
            if coding.levels
            else scope.numbers(predictors)
        )
        if self.name == "logistic":
            y, of_y = Proportion("proportion", (), positive=self.positive)._is_counted(
                scope, response
            )
        else:
            (y,), of_y = scope.numbers([response])
        names, name = (
            ["(Intercept)", *coding.names()],
            "ols_by_sums" if scope.is_partial and self.name == "ols" else self.name,
        )
        leaf = Leaf(name, (y, *coded), None, (), len(names))
        index = scope.add(leaf, [response, *predictors], either(incomplete, of_y))
        return [(label, Value(index, output)) for output, label in enumerate(names)]
