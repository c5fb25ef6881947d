"""A statistic's values on any resample: of built-ins, of a function, or of several of those."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._data.columns import Column
from .._data.table import Table
from .._data.types import Array, Flags, Floats
from ..stats._names import distinct_names
from ..stats._terms import Term

#: A batch of this many values is still in the cache when it is read.
BATCH_VALUES = 2**16


class Ids(NamedTuple):
    """Fresh ids for a column of clusters, so that each drawn copy has one of its own."""

    position: int
    #: For each resample.
    values: Sequence[Array]


class Rows(NamedTuple):
    """One sample's part of a batch of resamples."""

    #: A matrix with a resample in each line, or a list of resamples that may differ in length.
    lines: Any
    ids: Ids | None = None


class Evaluator:
    """Values come back with a line for each statistic, and a column for each resample."""

    samples: Sequence[Table]
    #: A function's are known once `learn` has called it.
    terms: Sequence[Term] = ()
    is_scalar = False
    #: What a reader of the result should be told.
    notes: Sequence[str] = ()
    #: Whether the values may depend, by rounding, on how the resamples are batched.
    is_vectorized = False

    @property
    def names(self) -> tuple[str, ...]:
        if len(self.terms) == 1 and len(self.terms[0].names) == 1:
            return self.terms[0].names
        return distinct_names(name for term in self.terms for name in term.names)

    def learn(self, rows: Sequence[Array | None]) -> None:
        """Finds out the terms from these rows of each sample, or ``None`` for all."""

    def subset(self, rows: Sequence[Array | None], core: _core.Resources) -> Self:
        """The same statistics of only these rows of each sample."""
        raise NotImplementedError

    def on_rows(self, batch: Sequence[Rows]) -> Floats:
        raise NotImplementedError

    def on_tables(self, datasets: Sequence[Sequence[Table]], core: _core.Resources) -> Floats:
        """On other data of the same form."""
        raise NotImplementedError

    def omitted_rows(self, term: Term, sample: int) -> Flags | None:
        return term.omitted_rows(sample)

    def unusable_rows(self, sample: int, keeps_gaps: bool) -> Flags | None:
        """Those that no statistic can use, which need not be drawn."""
        raise NotImplementedError

    def numbers(self, sample: int) -> list[Floats]:
        """The columns of numbers that the statistics may read."""
        raise NotImplementedError

    def sources(self) -> Iterable[Column]:
        """The columns that the statistics may read, as they were passed."""
        raise NotImplementedError

    def batch_size(self) -> int:
        """How many resamples to evaluate at once."""
        n_values = sum(table.n_rows * len(table.names) for table in self.samples)
        return max(BATCH_VALUES // max(n_values, 1), 1)

    def firsts(self) -> list[int]:
        """The position of each term's first statistic."""
        return [*accumulate([len(term.names) for term in self.terms[:-1]], initial=0)]


def in_all(flags: Iterable[Flags | None]) -> Flags | None:
    """The rows that every one of the flags marks."""
    common = None
    for marked in flags:
        if marked is None:
            return None
        common = marked if common is None else common & marked
    return common


class Mixed(Evaluator):
    """Built-ins and functions side by side, on the same resamples."""

    def __init__(self, parts: Sequence[Evaluator]) -> None:
        self.parts = parts
        self.samples = parts[0].samples
        self.notes = [note for part in parts for note in part.notes]
        self.is_vectorized = any(part.is_vectorized for part in parts)

    def learn(self, rows: Sequence[Array | None]) -> None:
        for part in self.parts:
            part.learn(rows)
        self.terms = [term for part in self.parts for term in part.terms]

    def subset(self, rows: Sequence[Array | None], core: _core.Resources) -> Self:
        subset = copy.copy(self)
        subset.parts = [part.subset(rows, core) for part in self.parts]
        subset.samples = next(part.samples for part in subset.parts if not part.terms[0].inputs)
        subset.terms = [term for part in subset.parts for term in part.terms]
        return subset

    def on_rows(self, batch: Sequence[Rows]) -> Floats:
        return np.concatenate([part.on_rows(batch) for part in self.parts])

    def on_tables(self, datasets: Sequence[Sequence[Table]], core: _core.Resources) -> Floats:
        return np.concatenate([part.on_tables(datasets, core) for part in self.parts])

    def omitted_rows(self, term: Term, sample: int) -> Flags | None:
        owner = next(part for part in self.parts if any(term is each for each in part.terms))
        return owner.omitted_rows(term, sample)

    def unusable_rows(self, sample: int, keeps_gaps: bool) -> Flags | None:
        return in_all(part.unusable_rows(sample, keeps_gaps) for part in self.parts)

    def numbers(self, sample: int) -> list[Floats]:
        return [column for part in self.parts for column in part.numbers(sample)]

    def sources(self) -> Iterable[Column]:
        return [column for part in self.parts for column in part.sources()]
