"""How each family of built-in statistics reads its columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._data.arguments import listing
from .._data.columns import Column, either
from .._data.features import check_weights, coded_columns, coding_of
from .._data.types import Floats, Key
from .._results.base import class_note
from ._classes import Numbered, class_named, in_class_order, read_classes
from ._expression import Component, Statistic
from ._metrics import METRICS, class_metric
from ._primitives import Primitive
from ._scope import Scope
from ._terms import Value


@dataclass(frozen=True, repr=False)
class BuiltIn(Statistic):
    #: That of its primitive.
    name: str
    keys: tuple[Key | None, ...]
    #: How it prints, if not by its name.
    shown: str | None = None
    #: The options, by name, that are not at their defaults.
    settings: tuple[tuple[str, Any], ...] = ()

    def _setting(self, name: str) -> Any:
        return dict(self.settings).get(name)

    def _spelled(self, parts: Sequence[str], in_full: bool) -> str:
        arguments = [str(key) for key in self.keys if key is not None]
        if in_full:
            arguments += [f"{option}={value!r}" for option, value in self.settings]
        name = self.shown or self.name
        return f"{name}({', '.join(arguments)})" if arguments else name

    def _keys(self) -> Iterable[Key | None]:
        return self.keys

    def _columns(self, scope: Scope) -> list[Column]:
        """The named columns, or the only ones that there are."""
        if None not in self.keys:
            return [scope.column(key) for key in self.keys if key is not None]
        columns = scope.unnamed()
        if len(columns) < len(self.keys):
            # A column of the design may be wanted too, as when the truth makes the strata.
            columns = [column for table in scope.samples for column in table.columns()]
        if len(columns) != len(self.keys) or any(key is not None for key in self.keys):
            names = listing(column.name for column in columns)
            remedy = scope.lacks_columns() or f"name them among {names}"
            raise ValueError(f"{self.shown or self.name} needs {len(self.keys)} columns; {remedy}")
        return columns

    def _each_column(
        self, scope: Scope, others: Sequence[Column] = ()
    ) -> list[tuple[Column, tuple[str] | None]]:
        """The first named column, or else every column with its label."""
        if self.keys[0] is not None:
            return [(scope.column(self.keys[0]), None)]
        columns = [column for column in scope.unnamed() if column not in others]
        if not columns:
            raise ValueError(f"the data have no column left for {self!r}")
        return [(column, (str(column.name),) if len(columns) > 1 else None) for column in columns]


@dataclass(frozen=True, repr=False)
class OfNumbers(BuiltIn):
    """A statistic of all its columns together."""

    options: tuple[float, ...] = ()

    def _of(self, scope: Scope, columns: Sequence[Column]) -> Value:
        arrays, incomplete = scope.numbers(columns)
        return Value(scope.add(Primitive(self.name, arrays, self.options, (), incomplete), columns))

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        return [Component(self._of(scope, self._columns(scope)))]


class OfEachColumn(OfNumbers):
    """A statistic of one column, perhaps with weights. If it names none, it is one for each."""

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        if self.keys == (None,) and (matrix := scope.matrix()) is not None:
            primitive = Primitive(self.name, (matrix,), self.options, outputs=len(matrix))
            labels = tuple(map(str, scope.samples[0].names))
            return [Component(Value.of(scope.add(primitive, ())), labels)]
        weights = [scope.column(key) for key in self.keys[1:] if key is not None]
        for column in weights:
            check_weights(column, must_have_some=not scope.is_partial)
        return [
            Component(self._of(scope, [column, *weights]), labels)
            for column, labels in self._each_column(scope, weights)
        ]


class Count(BuiltIn):
    def _of(self, scope: Scope, column: Column | None) -> Value:
        n_rows = scope.samples[0].n_rows if column is None else len(column)
        ones = scope.once(("ones", n_rows), partial(np.ones, n_rows))
        missing = None if column is None else column.check(column.missing(), scope.omit)
        primitive = Primitive("sum", (ones,), skipped=missing, is_count=True)
        return Value(scope.add(primitive, [] if column is None else [column]))

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        if self.keys[0] is None and len(scope.samples) == 1:
            return [Component(self._of(scope, None))]
        return [
            Component(self._of(scope, column), labels)
            for column, labels in self._each_column(scope)
        ]


def _positive_class(scope: Scope, column: Column, positive: Any) -> tuple[Numbered, float]:
    """A column of labels as numbers, and the number of its positive class."""
    read = partial(read_classes, scope, [column], positive, "proportion without above=")
    numbered = scope.once((column, "positive", positive), read)
    position = numbered.classes.require_positive("proportion")
    scope.notes += class_note(numbered.classes.levels[position])
    return numbered, numbered.classes.number(position)


class Proportion(BuiltIn):
    def _of(self, scope: Scope, column: Column) -> Value:
        if (above := self._setting("above")) is None:
            (_, arrays, incomplete), number = _positive_class(
                scope, column, self._setting("positive")
            )
            primitive = Primitive("proportion_equal", tuple(arrays), (number,), skipped=incomplete)
        else:
            arrays, incomplete = scope.numbers([column])
            # A float32 0.1 is not above 0.1.
            dtype = scope.once((column, "dtype"), lambda: column.values().dtype)
            limit = float(dtype.type(above)) if dtype.kind == "f" else above
            primitive = Primitive("proportion_above", arrays, (limit,), skipped=incomplete)
        return Value(scope.add(primitive, [column]))

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        return [
            Component(self._of(scope, column), labels)
            for column, labels in self._each_column(scope)
        ]


@dataclass(frozen=True, repr=False)
class OfClasses(BuiltIn):
    """The truth, and then predicted labels, one score, or a probability for each class."""

    average: str | None = None

    def _with_scores(self, scope: Scope, columns: Sequence[Column]) -> Numbered:
        """The truth, and then one column of scores, or one for each class in order."""
        truth, *scored = columns
        positive = self._setting("positive")
        if positive is None and len(scored) == 1:
            positive = class_named(scored[0].text_name(), truth)
        classes, [numbers], unlabelled = read_classes(scope, [truth], positive, self.name)
        scores, unscored = scope.numbers(scored)
        if len(scores) not in (1, len(classes.levels)):
            raise ValueError(
                f"{self.name} got {len(scores)} columns of scores for the classes "
                f"{listing(classes.levels)}"
            )
        for column, values in zip(scored, scores, strict=True):
            if METRICS[self.name].needs == "probabilities" and ((values < 0) | (values > 1)).any():
                raise ValueError(
                    f"{self.name} needs probabilities, but {column.title} has values outside 0 to 1"
                )
        if len(scores) > 1:
            order = in_class_order([column.text_name() for column in scored], classes.levels)
            scores = tuple(scores[position] for position in order)
        return Numbered(classes, (numbers, *scores), either(unlabelled, unscored))

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        columns = self._columns(scope)
        if scope.is_partial and (self.average is not None or len(columns) > 2):
            raise ValueError(
                f"{self!r} must know all the classes in advance, which data in parts cannot tell it"
            )
        if METRICS[self.name].needs == "labels":
            numbered = read_classes(scope, columns, self._setting("positive"), self.name)
        else:
            numbered = self._with_scores(scope, columns)
        classes, (truth, *predictions), incomplete = numbered
        if (
            METRICS[self.name].has_positive
            and self.average is None
            and classes.positive is not None
        ):
            scope.notes += class_note(classes.levels[classes.positive])

        def add(name: str, arrays: tuple[Floats, ...], options: tuple[float, ...]) -> Value:
            return Value(scope.add(Primitive(name, arrays, options, skipped=incomplete), columns))

        return [
            Component(class_metric(add, (self.name, self.average), classes, truth, predictions))
        ]


class Coefficients(BuiltIn):
    """The response, and then the predictors; by default all the other columns."""

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        if self.keys[0] is None:
            raise ValueError(
                f'{self.name} must be told its response, as in bf.stats.{self.name}("y", ["x"])'
            )
        response, *predictors = (scope.column(key) for key in self.keys if key is not None)
        predictors = predictors or [column for column in scope.unnamed() if column is not response]
        coding = coding_of(predictors)
        if scope.is_partial and coding.levels:
            raise ValueError(
                f"{self!r} must know all the levels in advance, which data in parts cannot tell "
                "it; pass dummies"
            )
        X, of_X = (
            coded_columns(predictors, coding, scope.omit)
            if coding.levels
            else scope.numbers(predictors)
        )
        if self.name == "logistic":
            (_, [labels], of_y), number = _positive_class(
                scope, response, self._setting("positive")
            )
            y = (labels == number).astype(np.float64)
        else:
            (y,), of_y = scope.numbers([response])
        names = ("(Intercept)", *coding.names())
        name = "ols_by_sums" if scope.is_partial and self.name == "ols" else self.name
        primitive = Primitive(name, (y, *X), skipped=either(of_X, of_y), outputs=len(names))
        return [Component(Value.of(scope.add(primitive, [response, *predictors])), names)]
