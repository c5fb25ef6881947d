"""Problems with a known true value, for measuring how often intervals cover it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import bootfold as bf
import numpy as np
import scipy.signal
import scipy.stats
from bootfold import stats
from numpy.random import Generator


@dataclass
class Problem:
    name: str
    #: From a generator and a size to the data.
    draw: Callable[[Generator, int], Any]
    statistic: Any
    truth: float
    options: dict[str, Any] = field(default_factory=dict)


def normal_pair(cov: float, var_y: float = 1.0) -> Callable[[Generator, int], np.ndarray]:
    return lambda rng, n: rng.normal(size=(n, 2)) @ np.linalg.cholesky([[1, cov], [cov, var_y]]).T


def ratio_pair(rng: Generator, n: int) -> np.ndarray:
    views = rng.gamma(2, size=n)
    return np.column_stack([views * rng.exponential(size=n), views])


def noisy_line(rng: Generator, n: int) -> np.ndarray:
    x = rng.normal(size=n)
    return np.column_stack([x + (0.5 + abs(x)) * rng.normal(size=n), x])


def scored_classes(rng: Generator, n: int) -> np.ndarray:
    truth = np.arange(n) % 2
    return np.column_stack([truth, rng.normal(truth)])


INDEPENDENT = {"paired": False}

#: The rules of "auto" were chosen with these in view.
CHOSEN = [
    Problem("mean, normal", lambda rng, n: rng.normal(size=n), "mean", 0),
    Problem("mean, exponential", lambda rng, n: rng.exponential(size=n), "mean", 1),
    Problem("mean, log-normal", lambda rng, n: rng.lognormal(size=n), "mean", np.exp(0.5)),
    Problem("mean, t(3)", lambda rng, n: rng.standard_t(3, n), "mean", 0),
    Problem("variance, normal", lambda rng, n: rng.normal(size=n), "var", 1),
    Problem("variance, exponential", lambda rng, n: rng.exponential(size=n), "var", 1),
    Problem("correlation 0.6", normal_pair(0.6), "corr", 0.6),
    Problem("alpha", normal_pair(0.5, 1.25), "alpha", 0.6),
    Problem("ratio of sums", ratio_pair, stats.sum(0) / stats.sum(1), 1),
    Problem(
        "difference of means",
        lambda rng, n: (rng.exponential(2, n), rng.exponential(1, 2 * n)),
        stats.mean(0) - stats.mean(1),
        1,
        INDEPENDENT,
    ),
    Problem("median, log-normal", lambda rng, n: rng.lognormal(size=n), "median", 1),
    Problem(
        "0.9 quantile, normal",
        lambda rng, n: rng.normal(size=n),
        stats.quantile(q=0.9),
        scipy.stats.norm.ppf(0.9),
    ),
    Problem("proportion 0.15", lambda rng, n: rng.random(n) < 0.15, "mean", 0.15),
]

#: These were not looked at until the rules were fixed.
FRESH = [
    Problem("mean, uniform", lambda rng, n: rng.random(n), "mean", 0.5),
    Problem("mean, Poisson(2)", lambda rng, n: rng.poisson(2, n), "mean", 2),
    Problem("std, Laplace", lambda rng, n: rng.laplace(size=n), "std", np.sqrt(2)),
    Problem("covariance", normal_pair(0.4), "cov", 0.4),
    Problem("RMSE", normal_pair(0.5), "rmse", 1),
    Problem(
        "coefficient of variation",
        lambda rng, n: rng.gamma(4, size=n),
        stats.std() / stats.mean(),
        0.5,
    ),
    Problem(
        "trimmed mean, t(3)", lambda rng, n: rng.standard_t(3, n), stats.trimmed_mean(cut=0.2), 0
    ),
    Problem(
        "IQR, normal", lambda rng, n: rng.normal(size=n), "iqr", 2 * scipy.stats.norm.ppf(0.75)
    ),
    Problem("Spearman", normal_pair(0.5), "spearman", 6 / np.pi * np.arcsin(0.25)),
    Problem("slope, unequal noise", noisy_line, stats.ols(0), 1),
    Problem("AUC", scored_classes, "auc", scipy.stats.norm.cdf(np.sqrt(0.5)), {"strata": 0}),
    Problem(
        "difference of medians",
        lambda rng, n: (rng.logistic(size=n), rng.normal(size=n)),
        stats.median(0) - stats.median(1),
        0,
        INDEPENDENT,
    ),
    Problem(
        "geometric mean, a function",
        lambda rng, n: rng.gamma(2, size=n),
        lambda x, axis: np.exp(np.log(x).mean(axis)),
        np.exp(scipy.special.digamma(2)),
    ),
]


def clustered(rng: Generator, count: int) -> dict[str, np.ndarray]:
    """Skewed cluster effects, in clusters of uneven size."""
    cluster = np.repeat(np.arange(count), rng.geometric(0.1, count))
    x = rng.normal(size=count)[cluster] + rng.normal(size=len(cluster))
    y = rng.gamma(3, size=count)[cluster] + rng.normal(size=len(cluster))
    return {"cluster": cluster, "y": y, "x": x, "line": x + y}


def stratified(size: int) -> Callable[[Generator, int], dict[str, np.ndarray]]:
    def draw(rng: Generator, count: int) -> dict[str, np.ndarray]:
        stratum = np.arange(count * size) % count
        return {
            "stratum": stratum,
            "y": (rng.gamma(3, size=count * size) - 3) * (1 + stratum % 3)
            + stratum
            - (count - 1) / 2,
        }

    return draw


def autoregression(phi: float) -> Callable[[Generator, int], np.ndarray]:
    return lambda rng, n: scipy.signal.lfilter(
        [np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=n + 100)
    )[100:]


BY_CLUSTER = {"clusters": "cluster"}
CLUSTERS = [
    Problem("mean", clustered, stats.mean("y"), 3, BY_CLUSTER),
    Problem("slope", clustered, stats.ols("line", ["x"]), 1, BY_CLUSTER),
    Problem(
        "slope, wild",
        clustered,
        stats.ols("line", ["x"]),
        1,
        BY_CLUSTER | {"scheme": bf.Wild()},
    ),
]
STRATA = [
    Problem(f"mean, strata of {size}", stratified(size), stats.mean("y"), 0, {"strata": "stratum"})
    for size in (2, 3, 6)
]
BLOCKS = [
    Problem(f"{name}, AR(1) with {phi}", autoregression(phi), name, truth, {"scheme": bf.Blocks()})
    for name, truth, phi in [
        ("mean", 0, 0.0),
        ("mean", 0, 0.5),
        ("mean", 0, 0.8),
        ("var", 1, 0.5),
        ("median", 0, 0.5),
    ]
]


def arms(first: float, second: float, times: int) -> Callable[[Generator, int], Any]:
    return lambda rng, n: (rng.random(n) < first, rng.random(times * n) < second)


DIFFERENCE = stats.mean(1) - stats.mean(0)
RATES = [
    Problem(
        "1% against 1%, in 19 times the rows", arms(0.01, 0.01, 19), DIFFERENCE, 0, INDEPENDENT
    ),
    Problem("2% against 5%", arms(0.02, 0.05, 1), DIFFERENCE, 0.03, INDEPENDENT),
    Problem("30% against 40%", arms(0.3, 0.4, 1), DIFFERENCE, 0.1, INDEPENDENT),
    Problem("3% over 15%", arms(0.03, 0.15, 2), stats.mean(0) / stats.mean(1), 0.2, INDEPENDENT),
]
