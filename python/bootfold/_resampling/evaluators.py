"""From the ``statistic`` argument to its evaluator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby

from .._data.columns import Omit
from .._data.table import Table
from ..stats._request import Request, has_functions
from .callback import Callback
from .evaluator import Evaluator, Mixed


def evaluator_of(
    request: Request,
    compile: Callable[[Request], Evaluator],
    samples: Sequence[Table],
    *,
    omit: Omit,
    vectorized: bool | None,
) -> Evaluator:
    """``compile`` makes the evaluator of built-ins, and ``samples`` are a function's arguments."""
    if not has_functions(request):
        return compile(request)
    parts: list[Evaluator] = []
    for are_functions, entries in groupby(request.items(), lambda entry: callable(entry[1])):
        if are_functions:
            parts += [
                Callback(function, samples, name=name, omit=omit, vectorized=vectorized)
                for name, function in entries
            ]
        else:
            parts.append(compile(dict(entries)))
    return parts[0] if len(parts) == 1 else Mixed(parts)
