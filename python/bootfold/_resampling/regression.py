"""The residual and wild bootstraps of least squares.

With the predictors fixed, a resample's coefficients are the estimates plus ``(XᵀX)⁻¹Xᵀ`` times its
errors. That is a weighted sum for each coefficient, so no resample is ever fitted.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .. import _core
from .._data.types import Codes, Floats
from ..stats._terms import Applied, Leaf, Term, Value, substituted
from .design import Units
from .schemes import Residuals, Wild

_IN_CACHE = 2**15
_POINTS = {
    "rademacher": np.array([-1.0, 1.0]),
    "webb": np.outer([-1, 1], np.sqrt([0.5, 1, 1.5])).ravel(),
}


def check_leaves(scheme: Residuals | Wild, leaves: Sequence[Leaf]) -> None:
    if len(leaves) != 1 or leaves[0].name != "ols":
        raise ValueError(f"{type(scheme).__name__} is for one bf.stats.ols, or arithmetic on it")


def _effective_units(pull: Floats, clusters: Codes | None) -> float:
    """Units that pull unevenly on a coefficient count for fewer (Carter, Schnepel and Steigerwald,
    2017). Rows of a cluster are taken to err alike, which is the cautious case.
    """
    pull = pull if clusters is None else np.bincount(clusters, pull).astype(np.float64)
    unit, squares, fourths = max(pull.max(), -pull.min()) or 1.0, 0.0, 0.0
    for start in range(0, len(pull), _IN_CACHE):
        shares = np.square(pull[start : start + _IN_CACHE] / unit)
        squares, fourths = squares + shares.sum(), fourths + np.einsum("i,i", shares, shares)
    return max(float(squares**2 / max(fourths, 1.0)) - 1, 2.0)


def as_sums(
    scheme: Residuals | Wild, leaf: Leaf, terms: Sequence[Term], units: Units, core: _core.Resources
) -> tuple[list[Leaf], list[Term], _core.Scheme, list[float], float]:
    """A leaf for each coefficient's error, the terms in those, their draw, the terms'
    estimates, and the degrees of freedom.
    """
    rows = slice(None) if leaf.mask is None else leaf.mask
    X, y = np.array([column[rows] for column in leaf.columns[1:]]).T, leaf.columns[0][rows]
    n, clusters = len(y), None if units.clusters is None else units.clusters[rows]
    coefficients, errors, pulls = (
        [math.nan] * leaf.outputs,
        np.zeros(1),
        np.zeros((leaf.outputs, n)),
    )
    degrees = float(max(n - leaf.outputs, 1))
    if n > leaf.outputs:
        coefficients, errors, pulls = _core.linear_influence((X, y, None), clusters is None, core)
        if clusters is not None:
            errors *= math.sqrt(units.size / max(units.size - 1, 1) * (n - 1) / (n - leaf.outputs))
        if isinstance(scheme, Wild):
            degrees = min(_effective_units(pull, clusters) for pull in pulls)
            pulls *= errors
    influence = pulls
    if leaf.mask is not None:
        influence = np.zeros((leaf.outputs, units.n_rows))
        influence[:, rows] = pulls
    if isinstance(scheme, Residuals):
        draw: _core.Scheme = ("one_of", 0.0, errors - errors.mean())
    else:
        draw = (
            ("one_of", 0.0, _POINTS[scheme.weights])
            if scheme.weights in _POINTS
            else (scheme.weights, 0.0, None)
        )

    def plus_error(value: Value) -> Term:
        return Applied(np.add, (Value(value.output), coefficients[value.output]))

    estimates = [term.evaluate([np.array([coefficients])]).item() for term in terms]
    return (
        [Leaf("sum", (row,), None, ()) for row in influence],
        [substituted(term, plus_error) for term in terms],
        draw,
        estimates,
        degrees,
    )
