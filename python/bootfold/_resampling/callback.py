"""A Python function as an evaluator. It gets each resample in the form in which the data came."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from inspect import Parameter
from itertools import takewhile
from typing import Any, Self

import numpy as np

from .. import _core
from .._data.arguments import flag, name_of, parameters_of
from .._data.columns import Column, Omit, gather
from .._data.table import JoinedTable, Table, table_of
from .._data.types import Array, Flags, Floats
from ..stats._request import names_for
from ..stats._terms import Term
from .answers import Answers
from .evaluator import Evaluator, Ids, Rows


def _resamples(table: Table, lines: Any) -> Iterable[Any]:
    if isinstance(table, JoinedTable):
        parts = (_resamples(part, lines) for part in table.parts)
        return map(table.rebuild, zip(*parts, strict=True))
    return table.take_each(lines) if isinstance(lines, np.ndarray) else map(table.take, lines)


def _with_ids(table: Table, position: int, resample: Any, ids: Array) -> Any:
    """A resample of the table, with ``ids`` in the column at ``position``."""
    name = table.names[position]
    if table.is_vector:
        return ids
    if isinstance(table, JoinedTable):
        parts = list(resample.values() if isinstance(resample, dict) else resample)
        for index, part in enumerate(table.parts):
            if 0 <= position < len(part.names):
                parts[index] = _with_ids(part, position, parts[index], ids)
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


def _is_tuple(table: Table) -> bool:
    return isinstance(table, JoinedTable) and table.rebuild is tuple


def _vectors(samples: Sequence[Table]) -> list[list[Array]] | None:
    """Each sample's arguments of the function, if they are all one-dimensional."""
    by_sample = [table.parts if _is_tuple(table) else [table] for table in samples]  # type: ignore[attr-defined]
    for part in (part for parts in by_sample for part in parts):
        if not part.is_vector or (part.array is None and part.at(0).missing() is not None):
            return None
    return [[np.ascontiguousarray(part.at(0).values()) for part in parts] for parts in by_sample]


def _complete(rows: Rows, incomplete: Flags | None) -> Rows:
    if incomplete is None:
        return rows
    kept = [~incomplete[line] for line in rows.lines]
    lines = [line[flags] for line, flags in zip(rows.lines, kept, strict=True)]
    if rows.ids is None:
        return Rows(lines)
    ids = [values[flags] for values, flags in zip(rows.ids.values, kept, strict=True)]
    return Rows(lines, Ids(rows.ids.position, ids))


class Callback(Evaluator):
    _answers: Answers

    def __init__(
        self,
        function: Callable[..., Any],
        samples: Sequence[Table],
        *,
        name: str | None,
        omit: Omit,
        vectorized: bool | None,
    ) -> None:
        self.function = function
        self._name = name
        self._omit = omit
        self._is_forced = vectorized is not None and flag("vectorized", vectorized)
        self.is_vectorized = (
            "axis" in parameters_of(function) if vectorized is None else self._is_forced
        )
        self._read(samples)

    def _read(self, samples: Sequence[Table]) -> None:
        self.samples = samples
        self._incomplete = [table.incomplete_rows() if self._omit else None for table in samples]
        self._vectors = _vectors(samples) if self.is_vectorized else None

    def _on(self, samples: Sequence[Table]) -> Self:
        other = copy.copy(self)
        other._read(samples)
        return other

    def _whole(self, rows: Sequence[Array | None]) -> list[Rows]:
        """One resample of these rows of each sample, or of all."""
        pairs = zip(self.samples, rows, strict=True)
        return [
            Rows([np.arange(table.n_rows) if chosen is None else chosen]) for table, chosen in pairs
        ]

    def _check_arguments(self) -> None:
        count = len(self.samples)
        parameters = parameters_of(self.function)
        # That of np.mean, say, would take the second sample for its axis.
        kinds = [
            parameters[name].kind for name in takewhile(lambda name: name != "axis", parameters)
        ]
        n_taken = kinds.count(Parameter.POSITIONAL_ONLY) + kinds.count(
            Parameter.POSITIONAL_OR_KEYWORD
        )
        if count > 1 and 0 < n_taken < count and Parameter.VAR_POSITIONAL not in kinds:
            raise TypeError(
                f"{name_of(self.function, 'the function')} takes {n_taken} "
                f"sample{'s' * (n_taken > 1)}, but a function gets every sample, and there are "
                f"{count}; compare them yourself, as in lambda a, b: f(a) - f(b)"
            )

    def learn(self, rows: Sequence[Array | None]) -> None:
        try:
            [first] = self._answers_to(self._whole(rows))
        except TypeError:
            self._check_arguments()
            raise
        self._answers = Answers(self.function, first)
        self.terms = [Term(names_for(self._name, self._answers.name, self._answers.labels))]
        self.is_scalar = self._name is None and self._answers.labels is None

    def subset(self, rows: Sequence[Array | None], core: _core.Resources) -> Self:
        if all(chosen is None for chosen in rows):
            return self
        pairs = zip(self.samples, rows, strict=True)
        return self._on(
            [
                table if chosen is None else table_of(table.take(chosen), table.owner)
                for table, chosen in pairs
            ]
        )

    def _answers_to(self, batch: Sequence[Rows]) -> list[Any]:
        """Calls the function on one resample at a time."""
        batch = list(map(_complete, batch, self._incomplete))
        if self._vectors is not None and not any(ids for _, ids in batch):
            return [
                self._call_along_axis(lines)
                for lines in zip(*(rows.lines for rows in batch), strict=True)
            ]
        if self._is_forced and not all(
            table.is_vector or _is_tuple(table) for table in self.samples
        ):
            raise ValueError(
                "vectorized=True needs one-dimensional data, or a tuple of such arrays"
            )
        function = self.function
        if self._is_forced or self._vectors is not None:
            function = partial(function, axis=-1)
        resamples = []
        for table, (lines, ids) in zip(self.samples, batch, strict=True):
            taken = _resamples(table, lines)
            resamples.append(
                map(partial(_with_ids, table, ids.position), taken, ids.values) if ids else taken
            )
        if len(self.samples) == 1 and _is_tuple(self.samples[0]):
            return [function(*arrays) for arrays in resamples[0]]
        return list(map(function, *resamples))

    def _call_along_axis(self, rows: Sequence[Array]) -> Any:
        assert self._vectors is not None
        arrays = [
            gather(vector, np.asarray(chosen, np.uint32))
            for vectors, chosen in zip(self._vectors, rows, strict=True)
            for vector in vectors
        ]
        return self.function(*arrays, axis=-1)

    def on_rows(self, batch: Sequence[Rows]) -> Floats:
        is_regular = all(
            isinstance(lines, np.ndarray) and ids is None and incomplete is None
            for (lines, ids), incomplete in zip(batch, self._incomplete, strict=True)
        )
        if self._vectors is None or not is_regular:
            return self._answers.of_each(self._answers_to(batch))
        answer = self._call_along_axis([rows.lines for rows in batch])
        return self._answers.of_batch(answer, len(batch[0].lines))

    def on_tables(self, datasets: Sequence[Sequence[Table]], core: _core.Resources) -> Floats:
        answers = []
        for samples in datasets:
            other = self._on(samples)
            answers += other._answers_to(other._whole([None] * len(samples)))
        return self._answers.of_each(answers)

    def omitted_rows(self, term: Term, sample: int) -> Flags | None:
        return self._incomplete[sample]

    def unusable_rows(self, sample: int, keeps_gaps: bool) -> Flags | None:
        return self._incomplete[sample]

    def numbers(self, sample: int) -> list[Floats]:
        columns = self.samples[sample].columns()
        return [column.numbers() for column in columns if not column.unlike_numbers()]

    def sources(self) -> Iterable[Column]:
        return [column for table in dict.fromkeys(self.samples) for column in table.columns()]
