"""A statistic once it is bound to data: compiled leaves, and the arithmetic that joins them.

The same terms are applied to the leaves' estimates, replicates and jackknife values.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._data.columns import gather
from .._data.types import Codes, Flags, Floats

Range: TypeAlias = tuple[float, float]
ANYWHERE: Range = (-math.inf, math.inf)
NON_NEGATIVE: Range = (0.0, math.inf)
UNIT: Range = (0.0, 1.0)

#: For each leaf, a row of its outputs for each resample.
LeafValues: TypeAlias = Sequence[Floats]


_NOT_SUMMED = frozenset(
    {"quantile", "trimmed_mean", "spearman", "auc", "average_precision", "logistic"}
)
_CAUSES = {
    name: (cause, remedy)
    for names, cause, remedy in [
        ("corr spearman skew kurtosis r2", "a column is constant", "use more rows"),
        ("alpha", "the assets differ by a constant", "use more rows"),
        (
            "auc average_precision recall f1 false_negative_rate false_positive_rate",
            "a class has no rows",
            "pass strata= the true labels",
        ),
        ("precision", "no row is predicted to be positive", "pass strata= the predictions"),
        ("weighted_mean", "the weights are all zero", "drop the rows of no weight"),
        (
            "ols ols_by_sums",
            "a predictor is constant or a combination of others",
            "merge rare levels, or pass scheme=bf.Wild()",
        ),
        (
            "logistic",
            "the classes are separated, or the predictors collinear",
            "use fewer predictors",
        ),
    ]
    for name in names.split()
}


class Leaf(NamedTuple):
    """One compiled statistic with its data."""

    name: str
    columns: tuple[Floats, ...]
    #: The rows to use, if not all.
    mask: Flags | None
    options: tuple[float, ...]
    outputs: int = 1
    #: Which of several independent samples it reads.
    sample: int = 0

    def for_core(self) -> _core.Leaf:
        mask = None if self.mask is None else self.mask.view(np.uint8)
        return self.name, self.columns, mask, self.options

    def is_summed(self) -> bool:
        return self.name not in _NOT_SUMMED

    def why_undefined(self) -> tuple[str, str] | None:
        """What makes it NaN, and what to do if that happens in resamples."""
        if self.name in _CAUSES:
            return _CAUSES[self.name]
        return (
            None
            if self.mask is None
            else ("too few rows meet its condition", "pass strata= that column")
        )


class Value(NamedTuple):
    """One output of a leaf."""

    leaf: int
    output: int = 0
    range: Range = ANYWHERE

    def evaluate(self, values: LeafValues) -> Floats:
        return values[self.leaf][:, self.output]

    def inputs(self) -> Iterator[Value]:
        yield self


class Applied(NamedTuple):
    """A function, element by element, of terms and numbers."""

    function: Callable[..., Any]
    arguments: tuple[Term | float, ...]
    range: Range = ANYWHERE

    def evaluate(self, values: LeafValues) -> Floats:
        arguments = [
            term if isinstance(term, float | int) else term.evaluate(values)
            for term in self.arguments
        ]
        with np.errstate(all="ignore"):
            return np.asarray(self.function(*arguments), np.float64)

    def inputs(self) -> Iterator[Value]:
        for term in self.arguments:
            if not isinstance(term, float | int):
                yield from term.inputs()


Term: TypeAlias = Value | Applied


class Leaves(list[Leaf]):
    """The leaves of one call. A leaf that is asked for twice is computed once."""

    def __init__(self, merges: bool = True) -> None:
        self.merges = merges
        self._known: dict[tuple[Any, ...], int] = {}

    def add(self, leaf: Leaf) -> int:
        key = (leaf.name, *map(id, leaf.columns), id(leaf.mask), leaf.options, leaf.sample)
        if key not in self._known or not self.merges:
            self._known[key] = len(self)
            self.append(leaf)
        return self._known[key]


def take_rows(
    leaves: Sequence[Leaf], rows: Sequence[Codes | None], core: _core.Resources
) -> list[Leaf]:
    """Each leaf on its sample's rows, if they are not all. Arrays that leaves share stay shared."""
    taken: dict[tuple[int, int], Any] = {}

    def take(array: Any, sample: int) -> Any:
        own, key = rows[sample], (id(array), id(rows[sample]))
        if own is None or array is None:
            return array
        if key not in taken:
            taken[key] = gather(array, own, core)
        return taken[key]

    return [
        Leaf(
            name,
            tuple([take(column, sample) for column in columns]),
            take(mask, sample),
            options,
            outputs,
            sample,
        )
        for name, columns, mask, options, outputs, sample in leaves
    ]


def split_outputs(leaves: Sequence[Leaf], rows: Floats) -> list[Floats]:
    """Each leaf's columns of the core's rows of values."""
    values, first = [], 0
    for leaf in leaves:
        values.append(rows[:, first : first + leaf.outputs])
        first += leaf.outputs
    return values


def why_undefined(term: Term, leaves: Sequence[Leaf]) -> tuple[str, str]:
    reasons = (leaves[value.leaf].why_undefined() for value in term.inputs())
    return next(
        filter(None, reasons),
        ("it divides by zero, or leaves the domain of a function", "use more rows"),
    )


def is_total(term: Term, leaves: Sequence[Leaf]) -> bool:
    """Whether twice the data would give another value, as it does for a sum but not a ratio of sums."""
    if not any(leaves[value.leaf].name == "sum" for value in term.inputs()):
        return False
    # Any values will do, as long as no two are alike and some lie in the term's domain.
    points = np.random.default_rng(0).lognormal(-1, 2, (len(leaves), 32, 1))
    once = [np.tile(point, leaf.outputs) for point, leaf in zip(points, leaves, strict=True)]
    twice = [point * (1 + (leaf.name == "sum")) for point, leaf in zip(once, leaves, strict=True)]
    return not np.allclose(term.evaluate(once), term.evaluate(twice), 1e-9, 0, equal_nan=True)


def substituted(term: Term, replacement: Callable[[Value], Term]) -> Term:
    """The same arithmetic on other inputs."""
    if isinstance(term, Value):
        return replacement(term)
    return term._replace(
        arguments=tuple(
            own if isinstance(own, float | int) else substituted(own, replacement)
            for own in term.arguments
        )
    )


def total(*values: Floats) -> Floats:
    return np.asarray(sum(values))
