"""The ``statistic`` argument: a built-in, its name, a dict of either, or a function."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import stats
from .._data.arguments import listing, name_of, refusal
from .._data.table import Table
from .._data.types import Floats
from ._expression import Statistic
from ._families import OfNumbers
from ._metrics import parse
from ._names import distinct_names
from ._scope import Scope
from ._terms import Leaf, Term

_NUMPY: dict[Callable[..., Any], Statistic] = {
    np.mean: stats.mean(),
    np.median: stats.median(),
    np.var: stats.var(ddof=0),
    np.std: stats.std(ddof=0),
}
_BY_NAME = {
    name: getattr(stats, name)() for name in stats.__all__ if name not in ("Statistic", "quantile")
}


class Bound(NamedTuple):
    names: tuple[str, ...]
    terms: list[Term]
    is_scalar: bool


def _built_in(statistic: Any, samples: Sequence[Table]) -> Statistic | None:
    if isinstance(statistic, Statistic):
        return statistic
    if isinstance(statistic, str):
        if (metric := parse(statistic)) is not None and metric[1] is not None:
            return _built_in(getattr(stats, metric[0])(average=metric[1]), samples)
        if statistic == "quantile":
            raise ValueError("quantile needs its level, as in bf.stats.quantile(q=0.9)")
        if statistic not in _BY_NAME:
            raise ValueError(
                f"there is no statistic named {statistic!r}; there are {listing(_BY_NAME, most=50)}"
            )
        named: Statistic = _BY_NAME[statistic]
        return named
    if not callable(statistic):
        raise TypeError(
            refusal(
                "statistic",
                "a built-in, its name, a list or a dict of either, or a function",
                statistic,
            )
        )
    if getattr(statistic, "__module__", None) == stats.__name__:
        return _built_in(statistic(), samples)
    if len(samples) == 1 and samples[0].is_vector:
        return next((own for function, own in _NUMPY.items() if function is statistic), None)
    return None


def lone_leaf(statistic: Any, values: Floats) -> Leaf | None:
    """What binding would give, if the statistic is the name of one leaf of one column."""
    own = _BY_NAME.get(statistic) if isinstance(statistic, str) else None
    if not isinstance(own, OfNumbers) or len(own.keys) > 1:
        return None
    return Leaf(own.name, (values,), None, own.options)


def _names_of(entries: Sequence[Any], samples: Sequence[Table]) -> tuple[str, ...]:
    """Entries that would share a name are spelled in full."""
    names = [name_of(entry, str(entry)) for entry in entries]
    uses = Counter(names)
    return distinct_names(
        name if uses[name] == 1 else repr(_built_in(entry, samples) or name)
        for name, entry in zip(names, entries, strict=True)
    )


def built_ins(
    statistic: Any, samples: Sequence[Table], vectorized: bool | None = None
) -> Statistic | dict[str, Statistic] | None:
    """``None`` for a function that must be called."""
    if vectorized is not None and not callable(statistic):
        raise ValueError("vectorized is for Python functions; built-in statistics run compiled")
    if isinstance(statistic, list | tuple):
        statistic = dict(zip(_names_of(statistic, samples), statistic, strict=True))
    if not isinstance(statistic, Mapping):
        return _built_in(statistic, samples)
    named = {}
    for name, entry in zip(distinct_names(statistic), statistic.values(), strict=True):
        if (built_in := _built_in(entry, samples)) is None:
            raise TypeError(
                f"statistic[{name!r}] is a function, but a list or a dict holds only built-ins; "
                "pass one "
                "function that returns a dict"
            )
        named[name] = built_in
    if not named:
        raise ValueError("statistic is empty")
    return named


def bind(statistic: Statistic | dict[str, Statistic], scope: Scope) -> Bound:
    if isinstance(statistic, Statistic):
        components = statistic._bind(scope)
        names = distinct_names(statistic if label is None else label for label, _ in components)
        return Bound(names, [term for _, term in components], components[0][0] is None)
    named = [
        (name if label is None else f"{name}[{label}]", term)
        for name, entry in statistic.items()
        for label, term in entry._bind(scope)
    ]
    return Bound(distinct_names(name for name, _ in named), [term for _, term in named], False)
