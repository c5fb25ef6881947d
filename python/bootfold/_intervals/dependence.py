"""How far the dependence in a series reaches: block lengths and the long-run variance."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from .._data.types import Floats

_LONG = 100_000


def _standardized(series: Floats) -> Floats | None:
    """Centred, at most 1 in size, and with missing values at the mean; ``None`` if constant."""
    is_present = np.isfinite(series)
    present = series if is_present.all() else series[is_present]
    if not len(present) or present.min() == present.max():
        return None
    centred: Floats = series - present.mean()
    centred[~is_present] = 0.0
    centred /= np.abs(centred).max()
    return centred


def _inner(a: Floats, b: Floats) -> float:
    # Not BLAS, whose sums depend on its number of threads.
    return float(np.einsum("i,i", a, b))


def _optimal_length(x: Floats, kind: str) -> float:
    """Politis and White (2004), as corrected by Patton, Politis and White (2009)."""
    n = len(x)
    covariance = cache(lambda lag: _inner(x[lag:], x[: n - lag]) / n if lag < n else 0.0)
    run, noise = max(5, int(math.log10(n))), 2 * math.sqrt(math.log10(n) / n) * covariance(0)
    most = math.ceil(math.sqrt(n)) + run
    # The bandwidth is twice the lag from which a run of correlations looks like noise.
    quiet = (
        lag
        for lag in range(1, most - run + 1)
        if all(abs(covariance(lag + step)) < noise for step in range(run))
    )
    width = min(2 * next(quiet, most), most)
    tapered = [min(1, 2 * (1 - lag / width)) * covariance(lag) for lag in range(1, width + 1)]
    variance, slope = (
        covariance(0) + 2 * sum(tapered),
        2 * sum(lag * value for lag, value in enumerate(tapered, 1)),
    )
    constant = 1 if kind == "stationary" else 1.5
    length = float(constant * n * (slope / variance) ** 2) ** (1 / 3) if variance else math.inf
    return float(min(length, math.ceil(min(3 * math.sqrt(n), n / 3))))


def long_run_error(influence: Floats) -> tuple[float, float] | None:
    """The standard deviation of the series' total, and that estimate's degrees of freedom.

    Blocks miss the dependence that reaches past their ends, and so understate it. Taking out a
    first-order autoregression first, and putting it back after, misses far less (Andrews and
    Monahan, 1992).
    """
    if len(influence) > _LONG:
        # Adding up neighbours keeps the total, and saves time and memory.
        influence = np.add.reduceat(
            influence, np.arange(0, len(influence), len(influence) // _LONG + 1)
        )
    n, x = len(influence), _standardized(influence)
    if x is None or n < 8:
        return None
    rho = _inner(x[1:], x[:-1]) / _inner(x, x)
    rho = min(max(rho + (1 + 4 * rho) / n, -0.9), 1 - 2 / n)
    rest = x[1:] - rho * x[:-1]
    rest -= rest.mean()
    lags = int(_optimal_length(rest, "moving") / 2)
    variance = _inner(rest, rest) + 2 * sum(
        (1 - lag / (lags + 1)) * _inner(rest[lag:], rest[:-lag]) for lag in range(1, lags + 1)
    )
    unit = float(np.ptp(influence[np.isfinite(influence)]) / np.ptp(x))
    degrees = n / (2 * (1 + rho) / (1 - rho) + 1 + 2 * lags / 3)
    return unit * math.sqrt(max(variance, 0) * n / (n - 2)) / (1 - rho), max(degrees, 2.0)
