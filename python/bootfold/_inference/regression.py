"""The residual and wild bootstraps of least squares.

With the predictors fixed, a resample's coefficients are the estimates plus ``(XᵀX)⁻¹Xᵀ`` times its
errors. That is a weighted sum for each coefficient, so no resample is ever fitted.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .. import _core
from .._input.features import PLAIN_FIT
from .._input.types import Codes, Floats
from .._statistics.terms import Applied, Leaf, Term, Value, substituted
from .design import Units
from .schemes import Residuals, Wild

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
    shares = (pull if clusters is None else np.bincount(clusters, pull)) ** 2
    shares /= shares.max() or 1.0
    return max(float(shares.sum() ** 2 / max((shares**2).sum(), 1.0)) - 1, 2.0)


def as_sums(
    scheme: Residuals | Wild, leaf: Leaf, terms: Sequence[Term], units: Units, core: _core.Resources
) -> tuple[list[Leaf], list[Term], _core.Scheme, list[float], float]:
    """A leaf for each coefficient's error, the terms in those, their draw, the terms'
    estimates, and the degrees of freedom.
    """
    rows = slice(None) if leaf.mask is None else leaf.mask
    X, y = np.array([column[rows] for column in leaf.columns[1:]]).T, leaf.columns[0][rows]
    (n, slopes), coefficients = X.shape, [math.nan] * leaf.outputs
    influence, errors = np.zeros((leaf.outputs, units.n_rows)), np.zeros(1)
    degrees = float(max(n - leaf.outputs, 1))
    if n > leaf.outputs:
        (frames, own, raw), _, rank, _ = _core.linear_fit((X, y, None), True, PLAIN_FIT, core)
        coefficients = raw[0].tolist() if rank == slopes else coefficients
        errors = y - _core.predict(X, 1, frames, own, core)[0]
        pull = _core.linear_influence((X, y, None), core)
        if units.clusters is None:
            errors /= np.sqrt(
                np.maximum(1 - _core.leverage((X, y, None), True, PLAIN_FIT, core), 1e-12)
            )
        else:
            errors *= math.sqrt(units.size / max(units.size - 1, 1) * (n - 1) / (n - leaf.outputs))
        if isinstance(scheme, Wild):
            degrees = min(
                _effective_units(row, None if units.clusters is None else units.clusters[rows])
                for row in pull
            )
        influence[:, rows] = pull * (errors if isinstance(scheme, Wild) else 1.0)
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
