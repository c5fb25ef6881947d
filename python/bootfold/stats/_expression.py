"""Statistics before they meet data, and the arithmetic between them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._data.arguments import is_integer
from .._data.identity import unambiguous
from .._data.types import Key
from ._graph import parts_first
from ._ranges import range_of
from ._scope import Scope
from ._terms import Applied, Node, Term

T = TypeVar("T")

_SYMBOLS: dict[np.ufunc, str] = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.divide: "/",
    np.power: "**",
}
_LONGEST_NAME = 400


class Component(NamedTuple):
    """One or several of a statistic's values."""

    node: Node
    #: ``None`` if the statistic has only this value.
    labels: tuple[str, ...] | None = None

    @property
    def width(self) -> int:
        return 1 if self.labels is None else len(self.labels)


def _operator(function: np.ufunc, is_reflected: bool = False) -> Any:
    def apply(self: Statistic, other: Any) -> Any:
        operands = (other, self) if is_reflected else (self, other)
        return self.__array_ufunc__(function, "__call__", *operands)

    return apply


class Statistic:
    """A built-in statistic. Make one with the functions of `bootfold.stats`.

    Statistics combine with ``+ - * / **``, with numbers and with numpy's functions, and the
    result still runs compiled.

    Examples
    --------
    >>> np.log(bf.stats.mean("after") / bf.stats.mean("before"))
    log(mean(after) / mean(before))
    """

    #: The statistics that it is made of.
    _parts: tuple[Statistic, ...] = ()

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        """Its values on the scope's data, given those of its parts."""
        raise NotImplementedError

    def _scope_of_parts(self, scope: Scope) -> Scope:
        return scope

    def _spelled(self, parts: Sequence[str], in_full: bool) -> str:
        """The name of its estimate, or in full with every option that sets it apart."""
        raise NotImplementedError

    def _keys(self) -> Iterable[Key | None]:
        """The columns that it names itself, with ``None`` if it may read any."""
        return ()

    def _fold(self, join: Callable[[Statistic, list[T]], T]) -> T:
        """Applies ``join`` to each statistic in this one and to what it gave for that one's parts."""
        if not self._parts:
            return join(self, [])
        found: dict[int, T] = {}
        for statistic in parts_first(self, lambda statistic: statistic._parts):
            found[id(statistic)] = join(statistic, [found[id(part)] for part in statistic._parts])
        return found[id(self)]

    def _reads(self) -> set[Key | None]:
        every = parts_first(self, lambda statistic: statistic._parts)
        return {key for statistic in every for key in statistic._keys()}

    def _components(self, scope: Scope) -> list[Component]:
        if not self._parts:
            return self._bind(scope, ())

        def parts(pair: tuple[Statistic, Scope]) -> list[tuple[Statistic, Scope]]:
            return [(part, pair[0]._scope_of_parts(pair[1])) for part in pair[0]._parts]

        def key(pair: tuple[Statistic, Scope]) -> tuple[int, int]:
            return id(pair[0]), id(pair[1])

        bound: dict[Hashable, list[Component]] = {}
        for pair in parts_first((self, scope), parts, key):
            bound[key(pair)] = pair[0]._bind(pair[1], [bound[key(part)] for part in parts(pair)])
        return bound[key((self, scope))]

    def _name(self, in_full: bool) -> str:
        def join(statistic: Statistic, parts: list[str]) -> str:
            name = statistic._spelled(parts, in_full)
            half = _LONGEST_NAME // 2
            return name if len(name) <= _LONGEST_NAME else f"{name[:half]} ... {name[-half:]}"

        return self._fold(join)

    def __str__(self) -> str:
        return self._name(in_full=False)

    def __repr__(self) -> str:
        return self._name(in_full=True)

    def where(self, conditions: Mapping[Key, Any] | None = None, /, **by_name: Any) -> Statistic:
        """The statistic of the rows whose columns have these values, filtered after the draw.

        A list means any of its values. Names that are not identifiers go in a dict.

        Examples
        --------
        >>> data = {"arm": ["A", "B", "A", "B"], "sales": [1, 10, 3, 20]}
        >>> bf.jackknife(data, bf.stats.mean("sales").where(arm="B")).estimate
        15.0
        """
        if not isinstance(conditions, Mapping | None):
            raise TypeError(
                'where takes columns and their values, as in where(arm="B"); for another '
                "condition, add it as a column of True and False"
            )
        pairs = [*(conditions or {}).items(), *by_name.items()]
        if not pairs:
            raise ValueError('where needs a condition, such as where(arm="B")')
        statistic = self
        for key, values in pairs:
            is_list = isinstance(values, Iterable) and not isinstance(values, str | bytes)
            statistic = Where(
                (statistic,), key, tuple(map(unambiguous, values if is_list else (values,)))
            )
        return statistic

    def __array_ufunc__(
        self, function: np.ufunc, method: str, *operands: Any, **options: Any
    ) -> Any:
        is_elementwise = method == "__call__" and function.nout == 1 and not function.signature
        are_usable = all(
            isinstance(operand, Statistic | float | np.floating) or is_integer(operand)
            for operand in operands
        )
        if options or not (is_elementwise and are_usable):
            return NotImplemented
        parts = tuple(operand for operand in operands if isinstance(operand, Statistic))
        numbers = tuple(None if isinstance(each, Statistic) else float(each) for each in operands)
        return Arithmetic(parts, function, numbers)

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)

    def __neg__(self) -> Statistic:
        return Arithmetic((self,), np.negative, (None,))

    def __abs__(self) -> Statistic:
        return Arithmetic((self,), np.absolute, (None,))


@dataclass(frozen=True, eq=False, repr=False)
class Compound(Statistic):
    """A statistic of others. It compares and pickles as a flat list, so that any depth will do."""

    _parts: tuple[Statistic, ...] = field()

    def _listing(self) -> tuple[Any, ...]:
        """Each distinct statistic in it, with its parts as positions in this list."""
        positions: dict[Any, int] = {}

        def join(statistic: Statistic, parts: list[int]) -> int:
            entry: Any = statistic
            if isinstance(statistic, Compound):
                _, *settings = vars(statistic).values()
                entry = type(statistic), tuple(parts), *settings
            return positions.setdefault(entry, len(positions))

        self._fold(join)
        return tuple(positions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Compound) and self._listing() == other._listing()

    def __hash__(self) -> int:
        return hash(self._listing())

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_listing, (self._listing(),)


def _from_listing(listing: Iterable[Any]) -> Statistic:
    made: list[Statistic] = []
    for entry in listing:
        if isinstance(entry, tuple):
            kind, parts, *settings = entry
            entry = kind(tuple(made[part] for part in parts), *settings)
        made.append(entry)
    return made[-1]


def _as_operand(part: Statistic, name: str) -> str:
    is_infix = isinstance(part, Arithmetic) and part.function in _SYMBOLS
    return f"({name})" if is_infix else name


def _cut_at(components: list[Component], bounds: Sequence[int]) -> list[Node]:
    """A node for each run of values between two bounds. No run spans two components."""
    nodes = []
    runs = pairwise(bounds)
    for component in components:
        start, stop = next(runs)
        if stop - start == component.width:
            nodes.append(component.node)
            continue
        term, first = Term.of(component.node), start
        nodes.append(term.sliced(0, stop - first).as_node())
        while stop - first < component.width:
            start, stop = next(runs)
            nodes.append(term.sliced(start - first, stop - first).as_node())
    return nodes


@dataclass(frozen=True, eq=False, repr=False)
class Arithmetic(Compound):
    function: np.ufunc
    #: For each operand, its number, or ``None`` for the next of the parts.
    numbers: tuple[float | None, ...]

    def _operands(self, parts: Iterable[T]) -> list[T | float]:
        remaining = iter(parts)
        return [next(remaining) if number is None else number for number in self.numbers]

    def _spelled(self, parts: Sequence[str], in_full: bool) -> str:
        if self.function not in _SYMBOLS:
            return f"{self.function.__name__}({', '.join(map(str, self._operands(parts)))})"
        operands = [
            each
            if isinstance(each, str)
            else repr(each).removesuffix(".0")
            if in_full
            else f"{each:.12g}"
            for each in self._operands(map(_as_operand, self._parts, parts))
        ]
        return f" {_SYMBOLS[self.function]} ".join(operands)

    def _applied(self, nodes: Sequence[Node]) -> Applied:
        operands = tuple(self._operands(nodes))
        ranges = ((each, each) if isinstance(each, float) else each.range for each in operands)
        return Applied(self.function, operands, range_of(self.function, tuple(ranges)))

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        ends = [list(accumulate(component.width for component in part)) for part in parts]
        width = max(each[-1] for each in ends)
        if any(each[-1] not in (1, width) for each in ends):
            raise ValueError(f"the parts of {self!r} have different numbers of values")
        labelled = [
            part
            for part, each in zip(parts, ends, strict=True)
            if each[-1] == width and part[0].labels
        ]
        labels = (
            [label for component in labelled[0] for label in component.labels or ()]
            if labelled
            else []
        )
        bounds = sorted({0}.union(*[each for each in ends if each[-1] == width]))
        nodes = [
            _cut_at(part, bounds) if each[-1] == width else [part[0].node] * (len(bounds) - 1)
            for part, each in zip(parts, ends, strict=True)
        ]
        return [
            Component(
                self._applied(operands),
                tuple(labels[start:stop]) or None,
            )
            for (start, stop), *operands in zip(pairwise(bounds), *nodes, strict=True)
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Where(Compound):
    key: Key
    values: tuple[Any, ...]

    def _spelled(self, parts: Sequence[str], in_full: bool) -> str:
        wanted = self.values[0] if len(self.values) == 1 else list(self.values)
        return f"{_as_operand(self._parts[0], parts[0])}.where({self.key}={wanted!r})"

    def _keys(self) -> Iterable[Key | None]:
        return (self.key,)

    def _scope_of_parts(self, scope: Scope) -> Scope:
        return scope.where(self.key, self.values)

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        return parts[0]


@dataclass(frozen=True, eq=False, repr=False)
class Named(Compound):
    """Arithmetic that has a name and a range of its own."""

    name: str
    range: tuple[float, float]

    def _spelled(self, parts: Sequence[str], in_full: bool) -> str:
        return self.name

    def _bind(self, scope: Scope, parts: Sequence[list[Component]]) -> list[Component]:
        return [
            Component(
                replace(node, range=self.range) if isinstance(node, Applied) else node, labels
            )
            for node, labels in parts[0]
        ]
