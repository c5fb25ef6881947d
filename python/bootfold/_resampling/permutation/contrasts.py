"""What built-ins compare in a permutation test."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ... import _core, stats
from ..._data.columns import SERIAL, Column
from ..._data.table import JoinedTable, Table, table_of
from ..._data.types import Floats
from ...stats._primitives import Primitive
from ...stats._request import Bound, Request, bind
from ...stats._scope import Scope
from ...stats._terms import Applied, Node, Term, primitives_of
from ..compiled import BuiltIns, bounds_of
from ..evaluator import Rows
from .pool import Pool

#: The sample of a primitive that nothing has tied to one.
_ANY = -1


class PooledScope(Scope):
    """The rows of all the samples. A position, or a condition on the labels, picks one of them."""

    _picked = _ANY

    def __init__(
        self, pool: Pool, omit: bool, core: _core.Resources, reserved: Sequence[Column]
    ) -> None:
        super().__init__(
            [pool.table], omit, core, [*reserved, *([pool.moving] if pool.moving else [])]
        )
        self._moving = pool.moving
        # The same values, under a column for each sample.
        n_vectors = len(pool.samples) if pool.table.is_vector else 0
        self._of_samples = [copy.copy(pool.table.at(0)) for _ in range(n_vectors)]

    def _restrict(self, column: Column, values: tuple[Any, ...]) -> None:
        if column is not self._moving:
            super()._restrict(column, values)
        elif len(values) > 1:
            raise ValueError(f"a condition on {column.title} must name one sample")
        else:
            self._picked = column.labels().position(values[0], column.title)

    def column(self, key: Any) -> Column:
        if not self._of_samples or isinstance(key, str):
            return super().column(key)
        if not 0 <= key < len(self._of_samples):
            raise ValueError(
                f"samples are picked by position, from 0 to {len(self._of_samples) - 1}, not by {key!r}"
            )
        return self._of_samples[int(key)]

    def lacks_columns(self) -> str:
        return (
            'to relate two samples row by row, pass kind="association"' if self._of_samples else ""
        )

    def _sample_of(self, name: str, columns: Sequence[Column]) -> int:
        picked = {
            self._of_samples.index(column) for column in columns if column in self._of_samples
        }
        if len(picked) > 1:
            raise ValueError(
                f'{name} reads two samples row by row; use kind="association", or a function'
            )
        return picked.pop() if picked else self._picked


def _f_ratio(*values: Floats) -> Floats:
    """One-way analysis of variance, from each sample's count, mean and variance in turn."""
    counts, means, variances = (np.array(values[part::3]) for part in range(3))
    total = counts.sum(axis=0)
    means = means - means[0]
    between = (counts * (means - (counts * means).sum(axis=0) / total) ** 2).sum(axis=0)
    within = (counts * variances).sum(axis=0)
    return np.asarray(between / (len(counts) - 1) / (within / (total - len(counts))))


def _in_sample(term: Term, sample: int, scope: Scope) -> Node:
    def moved(primitive: Primitive) -> Primitive:
        return scope.once((primitive, sample), lambda: replace(primitive, sample=sample))

    return term.on({primitive: moved(primitive) for primitive in term.primitives}).as_node()


class AnalysisOfVariance(BuiltIns):
    """The F statistic of three or more samples."""

    def __init__(self, scope: Scope, n_samples: int) -> None:
        request: Request = {"count": stats.count(), "mean": stats.mean(), "var": stats.var(ddof=0)}
        parts = bind(request, scope).terms
        if sum(len(term.names) for term in parts) > 3:
            raise ValueError("the F statistic needs one column of values; pass only that one")
        arguments = tuple(
            _in_sample(term, sample, scope) for sample in range(n_samples) for term in parts
        )
        self.means = primitives_of(map(Term.of, arguments[1::3]))
        super().__init__(
            request, scope, Bound([Term.of(Applied(_f_ratio, arguments), ("F",))], True)
        )


def contrast(request: Request, scope: Scope, n_samples: int) -> BuiltIns:
    """A statistic that names no sample is compared between the two: the first less the second."""
    terms, is_scalar = bind(request, scope)
    for index, term in enumerate(terms):
        is_free = {primitive.sample == _ANY for primitive in term.primitives}
        if is_free == {True} and n_samples == 2:
            difference = Applied(
                np.subtract, (_in_sample(term, 0, scope), _in_sample(term, 1, scope))
            )
            names = (f"difference in {term.names[0]}",) if is_scalar else term.names
            terms[index] = Term.of(difference, names)
        elif True in is_free:
            raise ValueError(
                f"{term.names[0]} must say which sample each of its parts reads, as in "
                "bf.stats.mean(0) - bf.stats.mean(2), or with where on the labels"
            )
    return BuiltIns(request, scope, Bound(terms, is_scalar))


class Association(BuiltIns):
    """Built-ins of two samples side by side, which are read afresh for each pairing of their rows."""

    def __init__(
        self, request: Request, samples: Sequence[Table], omit: bool, core: _core.Resources
    ) -> None:
        self._sides = samples
        super().__init__(
            request, Scope([JoinedTable("data", dict(enumerate(samples)), tuple)], omit, core)
        )

    def _are_of_first(self, primitive: Primitive) -> list[bool]:
        """For each of its columns, whether the first sample has it."""
        first = {
            id(column.numbers())
            for column in self._sides[0].columns()
            if not column.unlike_numbers()
        }
        return [id(column) in first for column in primitive.columns]

    def is_of_products(self) -> bool:
        """Whether, as in a correlation or an AUC, one sum is all that the pairing changes."""
        return all(
            primitive.properties.is_product
            and not primitive.conditions
            and self._are_of_first(primitive) == [True, False]
            for primitive in primitives_of(self.terms)
        )

    def correlation_of(self, term: Term) -> Primitive | None:
        """The samples' correlation, if the term is that or their covariance."""
        primitive = term.bare
        if primitive is None or primitive.name not in ("corr", "cov") or primitive.conditions:
            return None
        are_of_first = self._are_of_first(primitive)
        if sum(are_of_first) != 1:
            return None
        if primitive.name == "corr" and are_of_first[0]:
            return primitive
        columns = primitive.columns if are_of_first[0] else primitive.columns[::-1]
        return replace(primitive, name="corr", options=(), columns=columns)

    def on_rows(self, batch: Sequence[Rows]) -> Floats:
        sides = tuple(
            table.take(np.concatenate(lines))
            for table, (lines, _) in zip(self._sides, batch, strict=True)
        )
        return self.on_stacked([table_of(sides)], [bounds_of(map(len, batch[0].lines))], SERIAL)
