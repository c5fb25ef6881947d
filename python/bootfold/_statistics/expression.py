"""Statistics before they meet data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._input.arguments import listing
from .._input.columns import Column
from .._input.types import Key
from .scope import Scope
from .terms import ANYWHERE, Leaf, Range, Term, Value

#: A statistic's numbers, each with a label if there are several.
Components = list[tuple[str | None, Term]]


class Statistic:
    """A built-in statistic. Make one with the functions of `bootfold.stats`."""

    def _bind(self, scope: Scope) -> Components:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class OfNumbers(Statistic):
    """A statistic of a fixed number of numeric columns."""

    name: str
    keys: tuple[Key | None, ...]
    options: tuple[float, ...] = ()
    range: Range = ANYWHERE

    def __repr__(self) -> str:
        keys = [str(key) for key in self.keys if key is not None]
        return f"{self.name}({', '.join(keys)})" if keys else self.name

    def _choose(self, scope: Scope) -> Sequence[Sequence[Column]]:
        if None not in self.keys:
            return [[scope.column(key) for key in self.keys if key is not None]]
        columns = scope.unnamed()
        if len(self.keys) == 1:
            return [[column] for column in columns]
        if len(columns) != len(self.keys) or any(key is not None for key in self.keys):
            raise ValueError(
                f"{self.name} needs {len(self.keys)} columns; name them among "
                f"{listing(column.name for column in columns)}"
            )
        return [columns]

    def _bind(self, scope: Scope) -> Components:
        choices = self._choose(scope)
        components: Components = []
        for columns in choices:
            arrays, incomplete = scope.numbers(columns)
            leaf = Leaf(
                self.name, arrays, None, self.options, sample=scope.sample_of(self.name, columns)
            )
            label = str(columns[0].name) if len(choices) > 1 else None
            components.append((label, Value(scope.add(leaf, incomplete), range=self.range)))
        return components
