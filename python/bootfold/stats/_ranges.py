"""The values that arithmetic can take, from those that its operands can."""

from __future__ import annotations

import itertools
from functools import lru_cache

import numpy as np

from ._terms import ANYWHERE, Range

#: These turn, jump or end only at 0, 1 and -1.
_PIECEWISE_MONOTONE = {
    getattr(np, name)
    for name in (
        *("add", "subtract", "multiply", "divide", "power", "negative", "positive", "reciprocal"),
        *("absolute", "fabs", "square", "sqrt", "cbrt", "hypot", "sign"),
        *("minimum", "maximum", "fmin", "fmax", "exp", "exp2", "expm1"),
        *("log", "log2", "log10", "log1p", "tanh", "arctanh", "arctan", "arcsin", "arccos"),
    )
}


def _corners(low: float, high: float) -> list[float]:
    # A zero's sign says from which side it is approached.
    ends = [low + 0.0, high or (-0.0 if low else 0.0)]
    return ends + [point for point in (-1.0, -0.0, 0.0, 1.0) if low < point < high]


@lru_cache(1024)
def range_of(function: np.ufunc, operands: tuple[Range, ...]) -> Range:
    is_signed_power = function is np.power and operands[0][0] < 0 and len(set(operands[1])) > 1
    if function not in _PIECEWISE_MONOTONE or is_signed_power:
        return ANYWHERE
    points = np.array([*itertools.product(*itertools.starmap(_corners, operands))])
    with np.errstate(all="ignore"):
        values = function(*points.T)
    values = values[~np.isnan(values)]
    return (values.min().item() + 0.0, values.max().item() + 0.0) if len(values) else ANYWHERE
