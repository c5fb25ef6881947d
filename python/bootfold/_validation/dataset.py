"""The one reader of X, y, weights and groups, for a single fit and a cross-validation alike."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import counted
from .._data.columns import SERIAL, Column, Labels, Omit, either, gather, plain_values
from .._data.features import Coding, features_of, weights_of
from .._data.table import Table, check_aligned, table_of, vector_of
from .._data.types import Array, Codes, Flags, Floats
from ..stats._classes import Classes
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
    """``X`` as a table whose values can be read, as the built-in models need."""
    if not isinstance(X, Unchecked):
        return X
    if X.is_sparse:
        raise TypeError(
            "the built-in models need dense X, not a sparse matrix; pass X.toarray(), or use "
            "another model"
        )
    return table_of(X.source, "X")


def _class_levels(y: Column, levels: Array) -> Array:
    """The classes in a type that any model takes."""
    if y.unlike_numbers() is not None:
        return levels
    if levels.dtype == object and (typed := np.array(levels.tolist())).tolist() == levels.tolist():
        levels = typed
    floats = levels.astype(np.float64)
    if not (np.isfinite(floats).all() and (floats % 1 == 0).all()):
        raise ValueError("y is continuous, but classification needs labels or whole numbers")
    return levels


def _vector(values: Any, name: str) -> Table:
    if isinstance(values, str):
        raise TypeError(
            f"{name} must be an array, not the name {values!r}; pass X[{values!r}], and drop "
            "that column from X"
        )
    return vector_of(values, name)


class CoreData(NamedTuple):
    """A dataset as the core takes it."""

    x: Floats
    y: Floats
    weights: Floats | None = None


class Dataset:
    """X, y, weights and groups that are aligned and complete.

    Rows are numbered among those that ``omit`` keeps. Without ``reads_X``, ``X`` is left as it came,
    for an outside model. A test set takes its dummies and classes from ``training``.
    """

    #: The response, or the position of each row's class. Zeros, if there is no ``y``.
    truth: Floats
    #: ``X`` as numbers, and how its columns became those, if it was read.
    matrix: Floats | None = None
    coding: Coding | None = None
    #: If the rows are themselves a resample, the row of the data that each is a copy of.
    origins: Array | None = None

    def __init__(
        self,
        X: Any,
        y: Table | None,
        *,
        is_classification: bool = False,
        reads_X: bool = True,
        sample_weight: Any = None,
        groups: Any = None,
        positive: Any = None,
        omit: Omit = None,
        core: _core.Resources = SERIAL,
        training: Dataset | None = None,
        is_kernel: bool = False,
    ) -> None:
        self.is_classification = is_classification
        #: The class that the user named as positive, if any.
        self.named_positive = positive
        self.core = core
        self._omit = omit
        self._training = training
        self._is_kernel = is_kernel

        self._X = rows_of(X)
        self.n_passed = self._X.n_rows
        self._y = vector_of(np.zeros(self.n_passed), "y") if y is None else y
        group_table = None if groups is None else _vector(groups, "groups")
        weight_table = None if sample_weight is None else _vector(sample_weight, "sample_weight")
        check_aligned([self._X, self._y, *filter(None, (group_table, weight_table))])

        self.target = self._y.at(0)
        if is_classification:
            incomplete = self.target.unusable_labels(omit)
        else:
            incomplete = self.target.unusable_numbers(omit, core)
        incomplete = either(incomplete, self._read_X() if reads_X else self._incomplete_in_X())
        if group_table is not None:
            incomplete = either(incomplete, group_table.at(0).unusable_labels(omit))
        weights = None
        if weight_table is not None:
            weights, without_weight = weights_of(weight_table, omit)
            incomplete = either(incomplete, without_weight)

        self._incomplete: Flags | None = incomplete
        self.n_omitted = 0 if incomplete is None else int(incomplete.sum())
        self.n_rows = self.n_passed - self.n_omitted
        self.matrix = self._kept(self.matrix)
        self.weights: Floats | None = self._kept(weights)
        self.groups = None if group_table is None else self._kept_labels(group_table.at(0))
        self._read_y()

    def _read_X(self) -> Flags | None:
        """Sets the matrix and its coding, and returns the incomplete rows."""
        known = self._training.coding if self._training else None
        features = features_of(columns_of(self._X), self._omit, self.core, fitted=known)
        self.matrix = features.matrix
        self.coding = features.coding
        return features.incomplete

    def _incomplete_in_X(self) -> Flags | None:
        """The rows to omit from an ``X`` that is not read. Otherwise its gaps are the model's."""
        if not self._omit:
            return None
        if self._is_kernel and self.training.is_square:
            return self._incomplete_in_kernel()
        return columns_of(self._X).incomplete_rows()

    def _read_y(self) -> None:
        if not self.is_classification:
            self.classes = None
            self.truth = self.y_values = self._kept(self.target.numbers())
        elif self._training is None:
            self.truth = self.labels.codes.astype(np.float64)
        else:
            self.classes = self._training.classes
            self.levels = self._training.levels
            self.y_values = self._kept(self.target.values())
            self.truth = self.class_numbers(self.y_values, self._y.owner)

    @cached_property
    def labels(self) -> Labels:
        """``y`` as labels, whatever its values are."""
        return self._kept_labels(self.target)

    @cached_property
    def levels(self) -> Array:
        """The classes of a classification, in a type that any model takes."""
        return _class_levels(self.target, self.labels.levels)

    @cached_property
    def classes(self) -> Classes | None:
        """The classes as plain values, and which is positive; ``None`` for a regression."""
        return Classes.of(plain_values(self.labels.levels), self.named_positive, "y")

    @cached_property
    def y_values(self) -> Array:
        """The response or the class of each row, as a model is given it."""
        return self.levels[self.labels.codes]

    @cached_property
    def population(self) -> Population:
        y = self.target if self._incomplete is None else Column("y", "y", self.y_values)
        return Population(self.n_rows, y, self.groups, is_classification=self.is_classification)

    def check_can_be_scored(self) -> None:
        """Refuses data that one fit would take, but on which no model can be validated."""
        if self.n_rows < 2:
            raise ValueError(
                f"the data have {counted(self.n_rows, 'complete row')}, and at least 2 are needed"
            )
        if self.is_classification and len(self.levels) < 2:
            raise ValueError(
                f"y has only the class {plain_values(self.labels.levels)[0]!r}; classification "
                "needs at least 2"
            )
        if self.classes is None and self.named_positive is not None:
            raise ValueError(
                f"positive={self.named_positive!r} names a class, but this is a regression"
            )

    def test_set(self, X: Any, y: Table) -> Dataset:
        """Other rows, read with the same dummies and classes."""
        dataset = Dataset(
            X,
            y,
            is_classification=self.is_classification,
            reads_X=self.matrix is not None,
            positive=self.named_positive,
            omit=self._omit,
            core=self.core,
            training=self,
            is_kernel=self._is_kernel,
        )
        dataset.check_can_be_scored()
        return dataset

    @property
    def positive(self) -> Any:
        """The positive class, if there is one."""
        classes = self.classes
        return None if not classes or classes.positive is None else classes.levels[classes.positive]

    @property
    def training(self) -> Dataset:
        """The dataset whose rows the models are fitted to."""
        return self._training or self

    def _incomplete_in_kernel(self) -> Flags | None:
        """An incomplete row also leaves a gap in its column of every other row."""
        kernel = self._X.copy()
        gaps = np.isnan(np.asarray(kernel.toarray() if hasattr(kernel, "tocsr") else kernel, float))
        if self._training is not None:
            return np.asarray(gaps[:, self._training.row_numbers].any(axis=1))
        is_empty = gaps.diagonal()
        return np.asarray(is_empty | gaps[:, ~is_empty].any(axis=1))

    def origins_of(self, rows: Array) -> Array | None:
        """The row of the data that each stands for; ``None`` if there are plainly no copies."""
        if self.origins is not None:
            return np.asarray(self.origins[rows])
        return None if (rows[1:] > rows[:-1]).all() else rows

    def without_rows(self) -> Dataset:
        """Only what it takes to read a model's predictions of classes."""
        dataset = object.__new__(Dataset)
        dataset.classes = self.classes
        dataset.levels = self.levels
        dataset.named_positive = self.named_positive
        return dataset

    @property
    def n_columns(self) -> int:
        """How many columns the models get; 0 if the rows have none, as texts do."""
        if self.matrix is not None:
            return int(self.matrix.shape[1])
        source = getattr(self._X, "source", None)
        if isinstance(source, list):
            return len(source[0]) if isinstance(source[0], list | tuple | np.ndarray) else 0
        return math.prod(getattr(source, "shape", (0, len(self._X.names)))[1:])

    def reweighted(self, weights: Floats | None) -> Dataset:
        """A copy with other weights, which serves only to evaluate a metric."""
        dataset = copy.copy(self)
        dataset.weights = weights
        return dataset

    def _kept_labels(self, column: Column) -> Labels:
        labels = column.labels()
        return labels if self._incomplete is None else labels.take(self.row_numbers)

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
        """These rows' numbers among the rows that were passed."""
        return rows if self._incomplete is None else self.row_numbers[rows]

    @cached_property
    def is_square(self) -> bool:
        source = getattr(self._X, "source", None)
        if isinstance(source, list):
            return isinstance(source[0], list | np.ndarray) and len(source[0]) == self.n_passed
        shape = getattr(source, "shape", (0, len(self._X.names)))
        return shape[1:] == (self.n_passed,)

    def X_rows(self, rows: Array) -> Any:
        """These rows of ``X``, in the type in which it came."""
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

    def core_data(self) -> CoreData:
        assert self.matrix is not None
        return CoreData(self.matrix, self.truth, self.weights)

    def class_numbers(self, labels: Any, source: str) -> Floats:
        """Predicted labels as positions among the classes."""
        assert self.classes is not None
        found = Column(source, source, labels).complete_labels()
        positions = {level: code for code, level in enumerate(self.classes.levels)}
        try:
            numbers = [positions[level] for level in plain_values(found.levels)]
        except KeyError as error:
            raise ValueError(f"{source} has {error.args[0]!r}, which is not a class of y") from None
        return np.array(numbers, np.float64)[found.codes]


class TestedRows(Dataset):
    """Only what a metric reads of the tested ``rows``, whose ``truth`` is given.

    It outlives the call, so it holds no ``X`` and shares no array with the user.
    """

    def __init__(self, dataset: Dataset, rows: Array, truth: Floats) -> None:
        self._rows = rows
        self._truth_of_rows = truth
        self.n_rows = dataset.n_rows
        self.classes = dataset.classes
        self.named_positive = dataset.named_positive
        self.core = SERIAL
        self.groups = dataset.groups and dataset.groups._replace(codes=dataset.groups.codes.copy())
        self.weights = copy.copy(dataset.weights)
        if dataset.is_classification:
            self.levels = dataset.levels

    @cached_property
    def truth(self) -> Floats:  # type: ignore[override]
        truth = np.zeros(self.n_rows)
        truth[self._rows] = self._truth_of_rows
        return truth

    @cached_property
    def y_values(self) -> Array:
        return self.truth if self.classes is None else self.levels[self.truth.astype(np.intp)]
