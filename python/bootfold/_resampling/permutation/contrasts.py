"""What a permutation test compares, for independent or paired samples."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import stats
from ..._data.columns import Column
from ..._data.types import Floats
from ...stats._expression import Statistic
from ...stats._request import Bound, bind
from ...stats._scope import Scope
from ...stats._terms import Applied, Leaves, Term, Value, substituted
from .pool import Pool

#: The sample of a leaf that no condition has tied to one.
_ANY = -1


class SampleScope(Scope):
    """For a tuple of samples: a position picks a sample of the one table that has them all."""

    def __init__(self, pool: Pool, omit: bool, core: Any, reserved: Sequence[Column]) -> None:
        super().__init__([pool.table], omit, core, reserved)
        self.moving = pool.moving or Column("sample", "the samples", pool.labels)
        # The same values under a column of each sample's own.
        is_by_position = pool.samples and pool.table.is_vector
        self._of_samples = (
            [copy.copy(pool.table.at(0)) for _ in pool.samples] if is_by_position else []
        )

    def column(self, key: Any) -> Column:
        if not self._of_samples or isinstance(key, str):
            return super().column(key)
        if not 0 <= key < len(self._of_samples):
            raise ValueError(
                f"samples are picked by position, from 0 to {len(self._of_samples) - 1}, not by "
                f"{key!r}"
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
        return picked.pop() if picked else super()._sample_of(name, columns)


def _f_ratio(*values: Floats) -> Floats:
    """One-way analysis of variance, from each sample's count, mean and variance in turn."""
    counts, means, variances = (np.array(values[part::3]) for part in range(3))
    total, means = counts.sum(axis=0), means - means[0]
    between = (counts * (means - (counts * means).sum(axis=0) / total) ** 2).sum(axis=0)
    return np.asarray(
        between / (len(counts) - 1) / ((counts * variances).sum(axis=0) / (total - len(counts)))
    )


def _in_sample(term: Term, sample: int, old: Sequence[Any], new: Leaves) -> Term:
    def moved(value: Value) -> Value:
        leaf = old[value.leaf]
        return value._replace(
            leaf=new.add(leaf._replace(sample=sample) if leaf.sample == _ANY else leaf)
        )

    return substituted(term, moved)


def contrast(
    statistic: Statistic | dict[str, Statistic] | None, scope: Scope, count: int
) -> tuple[Bound, Leaves]:
    """``scope`` is one table with the rows of all ``count`` samples. A statistic that names no
    sample is compared between the two: the first less the second.
    """
    leaves = Leaves()
    if statistic is None and count > 2:
        _, parts, _ = bind(
            {"count": stats.count(), "mean": stats.mean(), "var": stats.var(ddof=0)}, scope
        )
        if len(parts) > 3:
            raise ValueError("the F statistic needs one column of values; pass only that one")
        arguments = tuple(
            _in_sample(term, sample, scope.leaves, leaves)
            for sample in range(count)
            for term in parts
        )
        return Bound(("F",), [Applied(_f_ratio, arguments)], True), leaves
    names, terms, is_scalar = bind(stats.mean() if statistic is None else statistic, scope)
    compared: list[Term] = []
    labels = list(names)
    for index, term in enumerate(terms):
        is_free = {scope.leaves[value.leaf].sample == _ANY for value in term.inputs()}
        if is_free == {False}:
            compared.append(_in_sample(term, _ANY, scope.leaves, leaves))
        elif is_free == {True} and count == 2:
            compared.append(
                Applied(
                    np.subtract,
                    tuple(_in_sample(term, sample, scope.leaves, leaves) for sample in range(2)),
                )
            )
            labels[index] = f"difference in {names[index]}" if is_scalar else names[index]
        else:
            raise ValueError(
                f"{names[index]} must say which sample each of its parts reads, as in "
                "bf.stats.mean(0) - bf.stats.mean(2), or with where on the labels"
            )
    return Bound(tuple(labels), compared, is_scalar), leaves
