"""Python functions as statistics. The core draws and gathers rows in batches of bounded size."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from .._data.arguments import flag, name_of, parameters_of
from .._data.columns import gather
from .._data.table import JoinedTable, Table
from .._data.types import Array, Codes, Floats
from ..stats._names import distinct_names

#: A batch this small is still in the cache when the function reads it.
_BATCH_VALUES = 2**16


def _resamples(table: Table, rows: Codes | Sequence[Codes]) -> Iterable[Any]:
    """The table's rows for each list of rows, in the table's own form."""
    if isinstance(table, JoinedTable):
        return map(
            table.rebuild, zip(*(_resamples(part, rows) for part in table.parts), strict=True)
        )
    return table.take_each(rows) if isinstance(rows, np.ndarray) else map(table.take, rows)


def _vectors(table: Table) -> list[Array] | None:
    """The function's arguments, if they are all one-dimensional."""
    parts = table.parts if isinstance(table, JoinedTable) and table.rebuild is tuple else [table]
    if not all(
        part.is_vector and (part.array is not None or part.at(0).missing() is None)
        for part in parts
    ):
        return None
    return [np.ascontiguousarray(part.at(0).values()) for part in parts]


class Ids(NamedTuple):
    """Fresh ids for a column of clusters, so that each drawn copy has one of its own."""

    position: int
    #: For each resample.
    values: Sequence[Array]


def _with_ids(table: Table, resample: Any, position: int, ids: Array) -> Any:
    """A resample of the table, with ``ids`` in the column at ``position``."""
    name = table.names[position]
    if table.is_vector:
        return ids
    if isinstance(table, JoinedTable):
        parts = list(resample.values() if isinstance(resample, dict) else resample)
        for index, part in enumerate(table.parts):
            if 0 <= position < len(part.names):
                parts[index] = _with_ids(part, parts[index], position, ids)
            position -= len(part.names)
        return table.rebuild(parts)
    if isinstance(resample, np.ndarray) or table.index is not None:
        is_matrix = isinstance(resample, np.ndarray) and resample.dtype.names is None
        resample[np.s_[:, position] if is_matrix else name] = ids
        return resample
    import narwhals.stable.v2 as nw

    frame = nw.from_native(resample, eager_only=True)
    return frame.with_columns(
        nw.new_series(str(name), ids, backend=frame.implementation)
    ).to_native()


class Answers:
    """Checks what a function returns against its first answer, and lays it out as rows."""

    def __init__(self, function: object, first: Any) -> None:
        self._name = name_of(function, "statistic")
        self._keys = list(first.keys()) if hasattr(first, "keys") else None
        estimate = self._numbers(
            first if self._keys is None else [first[key] for key in self._keys]
        )
        if estimate.ndim > 1 or estimate.size == 0:
            raise ValueError(
                f"{self._name} must return a number, a vector or a dict of numbers, not shape "
                f"{estimate.shape}"
            )
        self._shape, self.estimate = estimate.shape, estimate.ravel()
        self.is_scalar = estimate.ndim == 0
        labels = self._keys or range(estimate.size)
        self.names = (self._name,) if self.is_scalar else distinct_names(labels)

    def _numbers(self, answers: Any) -> Floats:
        try:
            array = np.array(answers)
        except ValueError as error:
            raise ValueError(f"{self._name} returned answers of different lengths") from error
        if array.dtype.kind not in "biuf":
            for value in array.flat:
                if not hasattr(value, "__float__") or isinstance(
                    value, complex | np.flexible | np.datetime64
                ):
                    raise TypeError(
                        f"{self._name} must return real numbers, not {type(value).__name__}"
                    )
        return array.astype(np.float64, copy=False)

    def _by_key(self, answer: Any) -> Any:
        """Labelled answers are matched by label, since their order may follow the resample."""
        if self._keys is None:
            return answer
        if not hasattr(answer, "keys") or not set(answer.keys()) <= set(self._keys):
            raise ValueError(
                f"{self._name} returned the keys {self._keys} for the data, but {answer!r} for a "
                "resample"
            )
        return [answer.get(key, np.nan) for key in self._keys]

    def _checked(self, answers: Any, shape: tuple[int, ...]) -> Floats:
        values = self._numbers(answers)
        if values.shape != shape:
            raise ValueError(
                f"{self._name} returned shape {values.shape} for a batch of resamples, where "
                f"{shape} was expected"
            )
        return values

    def rows(self, answers: list[Any]) -> Floats:
        """From one answer for each resample."""
        if self._keys is not None:
            answers = [self._by_key(answer) for answer in answers]
        return self._checked(answers, (len(answers), *self._shape)).reshape(len(answers), -1)

    def batch(self, answer: Any, count: int) -> Floats:
        """From one answer whose last axis runs over the resamples."""
        return self._checked(self._by_key(answer), (*self._shape, count)).reshape(-1, count).T


class Callback:
    """A function with its data: one table, or several independent samples."""

    def __init__(
        self,
        function: Callable[..., Any],
        samples: Sequence[Table],
        vectorized: bool | None,
        observed: Sequence[Array] | None = None,
    ) -> None:
        self.function, self.samples = function, samples
        self._unpacks = (
            len(samples) == 1
            and isinstance(samples[0], JoinedTable)
            and samples[0].rebuild is tuple
        )
        self._vectors: list[list[Array]] | None = None
        if (
            "axis" in parameters_of(function)
            if vectorized is None
            else flag("vectorized", vectorized)
        ):
            vectors = [own for table in samples if (own := _vectors(table)) is not None]
            if len(vectors) == len(samples):
                self._vectors = vectors
            elif vectorized:
                raise ValueError(
                    "vectorized=True needs one-dimensional data, or a tuple of such arrays"
                )
        # A copy, in case the function changes its argument.
        self.answers = Answers(
            function, self.call(observed or [np.arange(table.n_rows) for table in samples])
        )

    @property
    def is_vectorized(self) -> bool:
        return self._vectors is not None

    def batch_size(self) -> int:
        values = sum(table.n_rows * len(table.names) for table in self.samples)
        return max(_BATCH_VALUES // values, 1)

    def call(self, rows: Sequence[Array]) -> Any:
        """The function's own answer for these rows of each sample."""
        if self._vectors is not None:
            arrays = [
                gather(vector, np.asarray(own, np.uint32))
                for vectors, own in zip(self._vectors, rows, strict=True)
                for vector in vectors
            ]
            return self.function(*arrays, axis=-1)
        taken = [table.take(own) for table, own in zip(self.samples, rows, strict=True)]
        return self.function(*(taken[0] if self._unpacks else taken))

    def call_on(self, samples: Sequence[Table], omit: bool) -> Any:
        """The function's own answer for other data of the same form."""
        other = copy.copy(self)
        other.samples = samples
        if self._vectors is not None:
            other._vectors = [[column.values() for column in table.columns()] for table in samples]
        incomplete = [table.incomplete_rows() if omit else None for table in samples]
        return other.call(
            [
                np.arange(table.n_rows) if own is None else np.flatnonzero(~own)
                for table, own in zip(samples, incomplete, strict=True)
            ]
        )

    def evaluate(self, rows: Sequence[Any], ids: Sequence[Ids | None] = ()) -> Floats:
        """A row of values for each resample. For each sample, ``rows`` has a matrix with a
        resample in each line, or a list of resamples that differ in length.
        """
        if self._vectors is None or any(ids):
            resamples = [
                _resamples(table, own) for table, own in zip(self.samples, rows, strict=True)
            ]
            for sample, fresh in enumerate(ids):
                if fresh is not None:
                    relabel = partial(_with_ids, self.samples[sample])
                    resamples[sample] = map(
                        relabel, resamples[sample], repeat(fresh.position), fresh.values
                    )
            function = self.function if self._vectors is None else partial(self.function, axis=-1)
            if self._unpacks:
                return self.answers.rows([function(*arrays) for arrays in resamples[0]])
            return self.answers.rows(list(map(function, *resamples)))
        if all(isinstance(own, np.ndarray) for own in rows):
            return self.answers.batch(self.call(rows), len(rows[0]))
        return self.answers.rows([self.call(own) for own in zip(*rows, strict=True)])
