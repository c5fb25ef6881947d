"""The data of a cross-validation, checked once for all its models and folds."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import counted
from .._data.columns import SERIAL, Column, either, gather, plain_values
from .._data.features import Coding, features_of, weights_of
from .._data.table import Table, check_aligned, table_of, vector_of
from .._data.types import Array, Codes, Flags, Floats
from ..stats._metrics import Classes
from .splits.batches import Population


class Unchecked(Table):
    """A sparse matrix or a list, whose rows go to an outside model as they are."""

    def __init__(self, source: Any) -> None:
        self.is_sparse = hasattr(source, "tocsr")
        super().__init__("X", (), source.shape[0] if self.is_sparse else len(source))
        # Not every sparse format can be indexed.
        self.source = source.tocsr() if self.is_sparse and source.format != "csc" else source

    def take(self, rows: Array, fresh_index: bool = True, core: _core.Resources = SERIAL) -> Any:
        return self.source[rows] if self.is_sparse else [self.source[row] for row in rows.tolist()]


def rows_of(X: Any) -> Table:
    return Unchecked(X) if hasattr(X, "tocsr") or isinstance(X, list) else table_of(X, "X")


def columns_of(X: Table) -> Table:
    """For the built-in models, which read the values."""
    if not isinstance(X, Unchecked):
        return X
    if X.is_sparse:
        raise TypeError(
            "the built-in models need dense X, not a sparse matrix; pass X.toarray(), or use "
            "another model"
        )
    return table_of(X.source, "X")


def class_levels(y: Column, levels: Array) -> Array:
    """The classes in a type that any model takes."""
    if y.unlike_numbers() is not None:
        return levels
    if levels.dtype == object and (typed := np.array(levels.tolist())).tolist() == levels.tolist():
        levels = typed
    floats = levels.astype(np.float64)
    if not (np.isfinite(floats).all() and (floats % 1 == 0).all()):
        raise ValueError("y is continuous, but classification needs labels or whole numbers")
    return levels


class Task:
    """Rows are numbered among those that ``nan_policy`` keeps."""

    #: The classes, if there are any.
    levels: Array
    y_values: Array
    #: The response, or the position of each row's class.
    truth: Floats
    #: If the rows are themselves a resample, the row of the data that each is a copy of.
    origins: Array | None = None

    def __init__(
        self,
        X: Any,
        y: Table,
        *,
        is_classification: bool,
        reads_X: bool,
        groups: Any = None,
        sample_weight: Any = None,
        positive: Any = None,
        omit: bool = False,
        core: _core.Resources,
        like: Task | None = None,
        is_kernel: bool = False,
    ) -> None:
        self._omit, self.core = omit, core
        self._like = like
        self._is_kernel = is_kernel
        #: The class that the user named as positive, if any.
        self.named_positive: Any = positive if like is None else like.named_positive
        self._X, self._y, self.n_passed = rows_of(X), y, y.n_rows
        extras = {
            name: vector_of(self._named(values, name), name)
            for name, values in (("groups", groups), ("sample_weight", sample_weight))
            if values is not None
        }
        check_aligned([self._X, y, *extras.values()])

        target = y.at(0)
        incomplete = (
            target.unusable_labels(omit)
            if is_classification
            else target.unusable_numbers(omit, core)
        )
        matrix = weights = None
        self.coding: Coding | None = None
        if reads_X:
            matrix, self.coding, of_X = features_of(
                columns_of(self._X), omit, core, like.coding if like else None
            )
            incomplete = either(incomplete, of_X)
        elif omit and is_kernel and self.training.is_square:
            incomplete = either(incomplete, self._incomplete_in_kernel())
        elif omit:
            incomplete = either(incomplete, columns_of(self._X).incomplete_rows())
        if "groups" in extras:
            incomplete = either(incomplete, extras["groups"].at(0).unusable_labels(omit))
        if "sample_weight" in extras:
            weights, of_weights = weights_of(extras["sample_weight"], omit)
            incomplete = either(incomplete, of_weights)

        self._incomplete: Flags | None = incomplete
        self.n_rows = self.n_passed - (0 if incomplete is None else int(incomplete.sum()))
        if self.n_rows < 2:
            raise ValueError(
                f"the data have {counted(self.n_rows, 'complete row')}, and at least 2 are needed"
            )
        self.matrix: Floats | None = self._kept(matrix)
        self.weights: Floats | None = self._kept(weights)
        self.classes: Classes | None = None
        if is_classification and like is not None:
            self.classes, self.levels, self.y_values = (
                like.classes,
                like.levels,
                self._kept(target.values()),
            )
            self.truth = self.class_numbers(self.y_values, y.owner)
        elif is_classification:
            self._read_classes(target, positive)
        elif positive is not None:
            raise ValueError(f"positive={positive!r} names a class, but this is a regression")
        else:
            self.y_values = self._kept(target.numbers())
            self.truth = self.y_values
        grouping = extras["groups"].at(0).labels() if "groups" in extras else None
        if grouping is not None and incomplete is not None:
            grouping = grouping.take(self.row_numbers)
        self.population = Population(
            self.n_rows,
            target if incomplete is None else Column("y", "y", self.y_values),
            grouping,
            is_classification,
        )

    def for_other_rows(self, X: Any, y: Table) -> Task:
        """With the same dummies and classes."""
        return Task(
            X,
            y,
            is_classification=self.classes is not None,
            reads_X=self.matrix is not None,
            omit=self._omit,
            core=self.core,
            like=self,
            is_kernel=self._is_kernel,
        )

    @property
    def positive(self) -> Any:
        """The positive class, if there is one."""
        classes = self.classes
        return None if not classes or classes.positive is None else classes.levels[classes.positive]

    @property
    def training(self) -> Task:
        """The task whose rows the models are fitted to."""
        return self._like or self

    def _incomplete_in_kernel(self) -> Flags | None:
        """An incomplete row also leaves a gap in its column of every other row."""
        kernel = self._X.copy()
        gaps = np.isnan(np.asarray(kernel.toarray() if hasattr(kernel, "tocsr") else kernel, float))
        if self._like is not None:
            return np.asarray(gaps[:, self._like.row_numbers].any(axis=1))
        is_empty = gaps.diagonal()
        return np.asarray(is_empty | gaps[:, ~is_empty].any(axis=1))

    def origins_of(self, rows: Array) -> Array | None:
        """The row of the data that each stands for; ``None`` if there are plainly no copies."""
        if self.origins is not None:
            return np.asarray(self.origins[rows])
        return None if (rows[1:] > rows[:-1]).all() else rows

    def without_rows(self) -> Task:
        """Only what it takes to read a model's predictions of classes."""
        task = object.__new__(Task)
        task.classes = self.classes
        task.levels = self.levels
        task.named_positive = self.named_positive
        return task

    def reweighted(self, weights: Floats | None) -> Task:
        """For a metric alone."""
        task = copy.copy(self)
        task.weights = weights
        return task

    def _named(self, values: Any, name: str) -> Any:
        if isinstance(values, str):
            raise TypeError(
                f"{name} must be an array, not the name {values!r}; pass X[{values!r}], and drop "
                "that column from X"
            )
        return values

    def _read_classes(self, target: Column, positive: Any) -> None:
        labels = (
            target.labels() if self._incomplete is None else target.labels().take(self.row_numbers)
        )
        self.levels = class_levels(target, labels.levels)
        if len(labels.levels) < 2:
            raise ValueError(
                f"y has only the class {plain_values(labels.levels)[0]!r}; classification needs at "
                "least 2"
            )
        self.classes = Classes.of(plain_values(labels.levels), positive, "y")
        self.y_values, self.truth = self.levels[labels.codes], labels.codes.astype(np.float64)

    def _kept(self, values: Array | None) -> Any:
        return values if values is None or self._incomplete is None else values[~self._incomplete]

    @cached_property
    def row_numbers(self) -> Array:
        """Each kept row's number among the rows that were passed."""
        return (
            np.arange(self.n_passed)
            if self._incomplete is None
            else np.flatnonzero(~self._incomplete)
        )

    def renumbered(self, passed: Codes) -> Codes:
        """The reverse of `row_numbers`, without the omitted rows."""
        if self._incomplete is None:
            return passed
        return self.row_numbers.searchsorted(passed[~self._incomplete[passed]]).astype(np.uint32)

    def passed(self, rows: Array) -> Array:
        return rows if self._incomplete is None else self.row_numbers[rows]

    @cached_property
    def is_square(self) -> bool:
        source = getattr(self._X, "source", None)
        if isinstance(source, list):
            return isinstance(source[0], list | np.ndarray) and len(source[0]) == self.n_passed
        shape = getattr(source, "shape", (0, len(self._X.names)))
        return shape[1:] == (self.n_passed,)

    def X_rows(self, rows: Array) -> Any:
        """In the type in which they came."""
        return self._X.take(self.passed(rows), False, self.core)

    def y_rows(self, rows: Array) -> Any:
        """A pandas series stays one, to line up with its frame; the rest become flat arrays."""
        if self._y.index is None:
            return gather(self.y_values, rows, self.core)
        return self._series.take(rows)

    @cached_property
    def _series(self) -> Any:
        from .._data import frames

        return frames.pandas_series(
            self.y_values, self._y.index[self.row_numbers], self._y.names[0]
        )

    def native_X(self) -> Any:
        X = self.X_rows(np.arange(self.n_rows))
        return np.empty((self.n_rows, 0)) if isinstance(X, Mapping | tuple) else X

    def core_data(self) -> _core.Data:
        assert self.matrix is not None
        return self.matrix, self.truth, self.weights

    def class_numbers(self, labels: Any, source: str) -> Floats:
        """Predicted labels as positions among the classes."""
        assert self.classes is not None
        own = Column(source, source, labels).complete_labels()
        positions = {level: code for code, level in enumerate(self.classes.levels)}
        try:
            return np.array([positions[level] for level in plain_values(own.levels)], np.float64)[
                own.codes
            ]
        except KeyError as error:
            raise ValueError(f"{source} has {error.args[0]!r}, which is not a class of y") from None
