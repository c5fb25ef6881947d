"""The ``statistic`` argument: a built-in, its name, a function, or a list or a dict of those."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import stats
from .._data.arguments import listing, name_of, refusal
from .._data.table import Table
from ._expression import Statistic
from ._metrics import parse
from ._names import distinct_names
from ._scope import Scope
from ._terms import Term

#: Statistics by name. A lone one has the name ``None``.
Request: TypeAlias = dict[str | None, Any]

_NUMPY: dict[Callable[..., Any], Statistic] = {
    np.mean: stats.mean(),
    np.median: stats.median(),
    np.var: stats.var(ddof=0),
    np.std: stats.std(ddof=0),
}
_BY_NAME: dict[str, Statistic] = {
    name: getattr(stats, name)() for name in stats.__all__ if name not in ("Statistic", "quantile")
}


def _entry(statistic: Any, is_vector: bool) -> Any:
    """A built-in, or a function that must be called."""
    if isinstance(statistic, Statistic):
        return statistic
    if isinstance(statistic, str):
        if statistic in _BY_NAME:
            return _BY_NAME[statistic]
        if (metric := parse(statistic)) is not None:
            return getattr(stats, metric[0])(average=metric[1])
        if statistic == "quantile":
            raise ValueError("quantile needs its level, as in bf.stats.quantile(q=0.9)")
        raise ValueError(
            f"there is no statistic named {statistic!r}; there are {listing(_BY_NAME, most=50)}"
        )
    if not callable(statistic):
        allowed = "a built-in, its name, a function, or a list or a dict of those"
        raise TypeError(refusal("statistic", allowed, statistic))
    if getattr(statistic, "__module__", None) == stats.__name__:
        return statistic()
    compiled = (built_in for function, built_in in _NUMPY.items() if function is statistic)
    return next(compiled, statistic) if is_vector else statistic


def request_from(
    statistic: Any, samples: Sequence[Table], vectorized: bool | None = None
) -> Request:
    is_vector = len(samples) == 1 and samples[0].is_vector
    request: Request
    if isinstance(statistic, list | tuple):
        passed = list(statistic)
        entries = [_entry(entry, is_vector) for entry in passed]
        names = [name_of(each, "statistic") if callable(each) else str(each) for each in passed]
        uses = Counter(names)
        # Built-ins that would share a name are spelled in full.
        names = [
            name if uses[name] == 1 or callable(entry) else repr(entry)
            for name, entry in zip(names, entries, strict=True)
        ]
        request = dict(zip(distinct_names(names), entries, strict=True))
    elif isinstance(statistic, Mapping):
        passed = list(statistic.values())
        entries = [_entry(entry, is_vector) for entry in passed]
        request = dict(zip(distinct_names(statistic), entries, strict=True))
    else:
        passed = [statistic]
        request = {None: _entry(statistic, is_vector)}
    if not request:
        raise ValueError("statistic is empty")
    if vectorized is not None and not any(map(callable, passed)):
        raise ValueError("vectorized is for Python functions; built-in statistics run compiled")
    return request


def has_functions(request: Request) -> bool:
    return any(map(callable, request.values()))


def names_for(name: str | None, default: str, labels: Sequence[str] | None) -> tuple[str, ...]:
    """The names of an entry's values. ``labels`` is ``None`` if it has only one."""
    if labels is None:
        return (default if name is None else name,)
    return tuple(labels) if name is None else tuple(f"{name}[{label}]" for label in labels)


class Bound(NamedTuple):
    terms: list[Term]
    #: Whether there is one value, and no axis for it.
    is_scalar: bool


def bind(request: Request, scope: Scope) -> Bound:
    """The request must hold only built-ins."""
    terms = []
    is_scalar = False
    for name, statistic in request.items():
        components = statistic._components(scope)
        for node, labels in components:
            default = str(statistic) if name is None and labels is None else ""
            term = Term.of(node, names_for(name, default, labels))
            is_one_number = len(components) == len(term.names) == 1
            terms.append(scope.omitting_jointly(term) if is_one_number else term)
        is_scalar = name is None and components[0].labels is None
    return Bound(terms, is_scalar)
