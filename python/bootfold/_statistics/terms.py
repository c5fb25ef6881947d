"""A statistic once it is bound to data: compiled leaves, and the arithmetic that joins them.

The same terms are applied to the leaves' estimates, replicates and jackknife values.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._input.types import Flags, Floats

Range: TypeAlias = tuple[float, float]
ANYWHERE: Range = (-math.inf, math.inf)
NON_NEGATIVE: Range = (0.0, math.inf)
UNIT: Range = (0.0, 1.0)

#: For each leaf, a row of its outputs for each resample.
LeafValues: TypeAlias = Sequence[Floats]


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

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], int] = {}

    def add(self, leaf: Leaf) -> int:
        key = (leaf.name, *map(id, leaf.columns), id(leaf.mask), leaf.options, leaf.sample)
        if key not in self._known:
            self._known[key] = len(self)
            self.append(leaf)
        return self._known[key]
