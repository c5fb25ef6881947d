"""Built-in statistics as an evaluator: the core finds the primitives, and the formulas are applied."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Self

import numpy as np

from .. import _core
from .._data.columns import SERIAL, Column
from .._data.plan import Draw, Plan
from .._data.stacking import stacked
from .._data.table import Table
from .._data.types import Array, Bounds, Flags, Floats
from ..stats._primitives import Primitive, by_sample, on_segments, split_outputs, take_rows
from ..stats._request import Bound, Request, bind
from ..stats._scope import Scope
from ..stats._terms import Term, primitives_of
from .evaluator import Evaluator, Rows, in_all


def evaluate(terms: Sequence[Term], values: Mapping[Primitive, Floats]) -> Floats:
    found = [term.evaluate(values) for term in terms]
    return found[0] if len(found) == 1 else np.concatenate(found)


def bounds_of(sizes: Iterable[int]) -> Bounds:
    return np.array([*accumulate(sizes, initial=0)], np.int64)


class BuiltIns(Evaluator):
    def __init__(self, request: Request, scope: Scope, bound: Bound | None = None) -> None:
        """``bound`` is by default the request as it binds to the scope."""
        self.request = request
        self.terms, self.is_scalar = bound or bind(request, scope)
        self.samples = scope.samples
        self.notes = scope.notes
        self._omit = scope.omit
        self._read = scope.read

    def subset(self, rows: Sequence[Array | None], core: _core.Resources) -> Self:
        primitives = primitives_of(self.terms)
        taken = dict(zip(primitives, take_rows(primitives, rows, core), strict=True))
        subset = copy.copy(self)
        subset.terms = [term.on(taken) for term in self.terms]
        subset.samples = ()
        subset._read = {}
        return subset

    def on_rows(self, batch: Sequence[Rows]) -> Floats:
        primitives = primitives_of(self.terms)
        rows = [
            np.concatenate(lines) if isinstance(lines, list) else lines.ravel()
            for lines, _ in batch
        ]
        taken = take_rows(primitives, rows, SERIAL)
        values = on_segments(taken, [bounds_of(map(len, lines)) for lines, _ in batch], SERIAL)
        return evaluate(
            self.terms, {old: values[new] for old, new in zip(primitives, taken, strict=True)}
        )

    def on_tables(self, datasets: Sequence[Sequence[Table]], core: _core.Resources) -> Floats:
        by_sample = list(zip(*datasets, strict=True))
        bounds = [bounds_of(table.n_rows for table in tables) for tables in by_sample]
        return self.on_stacked(list(map(stacked, by_sample)), bounds, core)

    def on_stacked(
        self, samples: Sequence[Table], bounds: Sequence[Bounds], core: _core.Resources
    ) -> Floats:
        """On other data of the same form, which lie end to end in one table for each sample."""
        other = BuiltIns(self.request, Scope(samples, self._omit, core))
        if other.names != self.names:
            raise ValueError(
                f"the statistic has the values {self.names} at first, but {other.names} for drawn data"
            )
        return evaluate(other.terms, on_segments(primitives_of(other.terms), bounds, core))

    def estimates(self, plans: Sequence[Plan], core: _core.Resources) -> Floats:
        """Statistics × groups."""
        values: dict[Primitive, Floats] = {}
        for sample, members in by_sample(primitives_of(self.terms)).items():
            found = _core.resample(members, plans[sample], Draw("units"), resources=core)
            values |= split_outputs(members, found.estimates)
        return evaluate(self.terms, values)

    def unusable_rows(self, sample: int, keeps_gaps: bool) -> Flags | None:
        if keeps_gaps or not self._omit:
            return None
        primitives = primitives_of(self.terms)
        # How many rows are complete is part of a total's uncertainty.
        if any(primitive.properties.is_total for primitive in primitives):
            return None
        return in_all(each.omitted_rows() for each in primitives if each.sample == sample)

    def numbers(self, sample: int) -> list[Floats]:
        primitives = [each for each in primitives_of(self.terms) if each.sample == sample]
        return list({id(column): column for each in primitives for column in each.columns}.values())

    def sources(self) -> Iterable[Column]:
        return self._read
