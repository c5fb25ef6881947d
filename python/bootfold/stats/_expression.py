"""Statistics before they meet data, and the arithmetic between them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.arguments import is_integer
from .._data.identity import unambiguous
from .._data.types import Key
from ._scope import Scope
from ._terms import Applied, Term

#: A statistic's numbers, each with a label if there are several.
Components = list[tuple[str | None, Term]]

_SYMBOLS: dict[np.ufunc, str] = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.divide: "/",
    np.power: "**",
}


def _operator(function: np.ufunc, is_reflected: bool = False) -> Any:
    def apply(self: Statistic, other: Any) -> Any:
        return self.__array_ufunc__(
            function, "__call__", *((other, self) if is_reflected else (self, other))
        )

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

    def _bind(self, scope: Scope) -> Components:
        raise NotImplementedError

    def _spelled(self, in_full: bool) -> str:
        """The name of its estimate, or in full with every option that sets it apart."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self._spelled(in_full=False)

    def __repr__(self) -> str:
        return self._spelled(in_full=True)

    def _reads(self) -> set[Key | None]:
        """The columns that it names, with ``None`` if it may read any."""
        raise NotImplementedError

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
                statistic, key, tuple(map(unambiguous, values if is_list else (values,)))
            )
        return statistic

    def __array_ufunc__(
        self, function: np.ufunc, method: str, *arguments: Any, **options: Any
    ) -> Any:
        is_usable = all(
            isinstance(own, Statistic | float | np.floating) or is_integer(own) for own in arguments
        )
        if (
            method != "__call__"
            or options
            or function.nout != 1
            or function.signature
            or not is_usable
        ):
            return NotImplemented
        return Arithmetic(
            function, tuple(own if isinstance(own, Statistic) else float(own) for own in arguments)
        )

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)

    def __neg__(self) -> Statistic:
        return Arithmetic(np.negative, (self,))

    def __abs__(self) -> Statistic:
        return Arithmetic(np.absolute, (self,))


def _as_operand(argument: Statistic | float, in_full: bool) -> str:
    if isinstance(argument, float):
        return repr(argument).removesuffix(".0") if in_full else f"{argument:.12g}"
    is_infix = isinstance(argument, Arithmetic) and argument.function in _SYMBOLS
    return f"({argument._spelled(in_full)})" if is_infix else argument._spelled(in_full)


@dataclass(frozen=True, repr=False)
class Arithmetic(Statistic):
    function: np.ufunc
    arguments: tuple[Statistic | float, ...]

    def _spelled(self, in_full: bool) -> str:
        if self.function in _SYMBOLS:
            operands = (_as_operand(argument, in_full) for argument in self.arguments)
            return f" {_SYMBOLS[self.function]} ".join(operands)
        arguments = map(repr if in_full else str, self.arguments)
        return f"{self.function.__name__}({', '.join(arguments)})"

    def _reads(self) -> set[Key | None]:
        return set().union(*(own._reads() for own in self.arguments if isinstance(own, Statistic)))

    def _bind(self, scope: Scope) -> Components:
        return self._bind_parts(scope.omitting_jointly(self._bind_parts))

    def _bind_parts(self, scope: Scope) -> Components:
        bound = [
            own._bind(scope) if isinstance(own, Statistic) else [(None, own)]
            for own in self.arguments
        ]
        labels = max(
            ([label for label, _ in own] for own in bound),
            key=lambda labels: (len(labels), labels[0] is not None),
        )
        if any(len(own) not in (1, len(labels)) for own in bound):
            raise ValueError(f"the parts of {self!r} have different numbers of values")
        return [
            (label, Applied(self.function, tuple(own[index % len(own)][1] for own in bound)))
            for index, label in enumerate(labels)
        ]


@dataclass(frozen=True, repr=False)
class Where(Statistic):
    statistic: Statistic
    key: Key
    values: tuple[Any, ...]

    def _spelled(self, in_full: bool) -> str:
        wanted = self.values[0] if len(self.values) == 1 else list(self.values)
        return f"{_as_operand(self.statistic, in_full)}.where({self.key}={wanted!r})"

    def _reads(self) -> set[Key | None]:
        return {self.key, *self.statistic._reads()}

    def _bind(self, scope: Scope) -> Components:
        return self.statistic._bind(scope.where(self.key, self.values))
