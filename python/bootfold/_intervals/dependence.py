"""The default interval for a series: the envelope, widened to the long-run standard error."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from .. import _core
from .._data.types import Floats
from .case import Case
from .distribution import Distribution, Resampled
from .envelope import Envelope
from .method import Fitted
from .shape import Shape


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


def _optimal_length(x: Floats) -> float:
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
    length = float(1.5 * n * (slope / variance) ** 2) ** (1 / 3) if variance else math.inf
    return float(min(length, math.ceil(min(3 * math.sqrt(n), n / 3))))


def _prewhitened_error(influence: Floats) -> tuple[float, float] | None:
    """The standard deviation of the series' total, and that estimate's degrees of freedom.

    Blocks miss the dependence that reaches past their ends, and so understate it. Taking out a
    first-order autoregression first, and putting it back after, misses far less (Andrews and
    Monahan, 1992).
    """
    n, x = len(influence), _standardized(influence)
    if x is None or n < 8:
        return None
    rho = _inner(x[1:], x[:-1]) / _inner(x, x)
    rho = min(max(rho + (1 + 4 * rho) / n, -0.9), 1 - 2 / n)
    rest = x[1:] - rho * x[:-1]
    rest -= rest.mean()
    lags = int(_optimal_length(rest) / 2)
    variance = _inner(rest, rest) + 2 * sum(
        (1 - lag / (lags + 1)) * _inner(rest[lag:], rest[:-lag]) for lag in range(1, lags + 1)
    )
    unit = float(np.ptp(influence[np.isfinite(influence)]) / np.ptp(x))
    degrees = n / (2 * (1 + rho) / (1 - rho) + 1 + 2 * lags / 3)
    return unit * math.sqrt(max(variance, 0) * n / (n - 2)) / (1 - rho), max(degrees, 2.0)


def _cosine_error(influence: Floats, n_rows: int) -> tuple[float, float]:
    """The same from the slowest cosines alone (Lazarus and others, 2018). It is noisy, but sees
    dependence that is faint and slow to fade.
    """
    n = len(influence)
    count = min(max(8, math.isqrt(n_rows) // 4), max(n // 4, 1))
    waves = np.fft.rfft(influence, 2 * n)[1 : count + 1]
    amplitudes = (waves * np.exp(-0.5j * np.pi * np.arange(1, count + 1) / n)).real
    return math.hypot(*amplitudes) * math.sqrt(2 / count), count


class EnvelopeForBlocks(Envelope):
    """Its two scores are those of two estimates of the long-run standard error."""

    @classmethod
    def fit(cls, case: Case, resampled: Resampled, distribution: Distribution) -> Fitted | None:
        shape = Shape.of(case, resampled, distribution)
        errors = np.zeros((2, *resampled.estimate.shape))
        degrees = np.full(errors.shape, np.inf)
        for sample, jackknife in zip(case.samples(), resampled.jackknife, strict=True):
            partition, groups, *_ = case.plans[sample]
            influence = _core.influence_values(jackknife, case.core)
            for group, (start, stop) in enumerate(pairwise(jackknife.group_bounds())):
                n_rows = int(partition.n_rows[groups[group]])
                for statistic, series in enumerate(influence[:, start:stop]):
                    if (prewhitened := _prewhitened_error(series)) is None:
                        continue
                    found = np.array([prewhitened, _cosine_error(series, n_rows)])
                    cell = np.s_[:, statistic, group]
                    errors[cell] = np.hypot(errors[cell], found[:, 0])
                    degrees[cell] = np.minimum(degrees[cell], found[:, 1])
        spread = distribution.standard_error
        # A lumpy jackknife has no scale of its own, but still shows what dependence adds.
        as_independent = _core.influence(resampled.jackknife, resampled.estimate, case.core)
        lumpy = np.maximum(spread, as_independent.standard_error.reshape(-1, 1))
        factors = errors.reshape(2, -1, 1) / np.where(shape.is_smooth, spread, lumpy)
        factors = np.nan_to_num(factors, posinf=0.0)
        degrees = np.minimum(degrees.reshape(2, -1, 1), shape.degrees)
        method = replace(
            cls.of(case, resampled, shape, distribution),
            degrees=degrees[0],
            factor=np.maximum(factors[0], 1.0),
            excess=1.0,
            tail_degrees=degrees[1],
            tail_factor=factors[1],
            # The replicates of a few blocks have short tails.
            reach=np.full(spread.shape, 1.96),
        )
        return Fitted(method)
