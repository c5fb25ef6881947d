"""Problems on which the usual intervals fail badly."""

from __future__ import annotations

import warnings
from typing import Any

import bootfold as bf
import numpy as np
import scipy.stats
from bootfold import stats
from coverage_problems import INDEPENDENT, Problem, autoregression, normal_pair
from coverage_tables import print_table
from joblib import Parallel, delayed
from numpy.random import Generator

DATA_SETS = 1000


def revenue(rng: Generator, n: int, rate: float, sigma: float) -> np.ndarray:
    return (rng.random(n) < rate) * rng.lognormal(0, sigma, n)


def uneven_clusters(rng: Generator, count: int) -> dict[str, np.ndarray]:
    cluster = np.repeat(np.arange(count), np.ceil(10 * rng.lognormal(size=count)).astype(int))
    y = rng.normal(size=count)[cluster] + rng.normal(size=len(cluster))
    return {"cluster": cluster, "y": y, "minutes": np.round(30 + 5 * y), "arm": cluster % 2}


def fanned_line(rng: Generator, n: int) -> np.ndarray:
    x = rng.lognormal(size=n)
    return np.column_stack([x + x * rng.normal(size=n), x])


def garch(rng: Generator, n: int) -> np.ndarray:
    series = rng.normal(size=n + 200)
    variance = 1.0
    for at, noise in enumerate(series.tolist()):
        series[at] = value = noise * variance**0.5
        variance = 0.05 + 0.1 * value**2 + 0.85 * variance
    return series[200:]


def third_rank(scores: np.ndarray) -> float:
    means = scores.mean(axis=0)
    return float((means <= means[2]).sum())


def normal_again(data: np.ndarray, rng: Generator) -> np.ndarray:
    return rng.normal(data.mean(), data.std(ddof=1), len(data))


def normal(rng: Generator, n: int) -> np.ndarray:
    return rng.normal(size=n)


A, B, Y = stats.mean(0), stats.mean(1), stats.mean("y")
SLOW = stats.quantile("minutes", q=0.9)
BY_ARM = {"clusters": "cluster", "strata": "arm"}
IN_BLOCKS = {"scheme": bf.Blocks()}
STREAMED = {"is_streamed": True}
FAR = scipy.stats.norm.ppf(0.99)

PROBLEMS = [
    (
        3000,
        Problem(
            "A/A difference of revenue, 3% buyers",
            lambda rng, n: (revenue(rng, n, 0.03, 1.5), revenue(rng, n, 0.03, 1.5)),
            A - B,
            0,
            INDEPENDENT,
        ),
    ),
    (
        1000,
        Problem(
            "lift of revenue, split 90/10",
            lambda rng, n: (revenue(rng, n, 0.05, 1.2), revenue(rng, 9 * n, 0.05, 1.2)),
            A / B - 1,
            0,
            INDEPENDENT,
        ),
    ),
    (
        120,
        Problem(
            "absolute gap of 0.05 between two rates",
            lambda rng, n: (rng.random(n) < 0.3, rng.random(n) < 0.35),
            abs(A - B),
            0.05,
            INDEPENDENT,
        ),
    ),
    (
        100,
        Problem(
            "ratio, the denominator near 0",
            lambda rng, n: (rng.normal(1, 1, n), rng.normal(0.2, 1, n)),
            A / B,
            5,
            INDEPENDENT,
        ),
    ),
    (
        100,
        Problem(
            "least of three equal means",
            lambda rng, n: rng.normal(size=(n, 3)),
            np.minimum(np.minimum(A, B), stats.mean(2)),
            0,
        ),
    ),
    (100, Problem("squared correlation of 0.1", normal_pair(0.1), stats.corr() ** 2, 0.01)),
    (8, Problem("mean of uneven clusters", uneven_clusters, Y, 0, {"clusters": "cluster"})),
    (
        16,
        Problem(
            "difference between uneven clusters",
            uneven_clusters,
            Y.where(arm=1) - Y.where(arm=0),
            0,
            BY_ARM,
        ),
    ),
    (100, Problem("slope, noise proportional to a log-normal x", fanned_line, stats.ols(0), 1)),
    (
        30,
        Problem(
            "ratio of log-normal variances",
            lambda rng, n: tuple(rng.lognormal(size=(2, n))),
            stats.var(0) / stats.var(1),
            1,
            INDEPENDENT,
        ),
    ),
    (
        200,
        Problem(
            "0.99 quantile, with strata",
            normal,
            stats.quantile(q=0.99),
            FAR,
            {"strata": np.arange(200) % 4},
        ),
    ),
    (
        200,
        Problem(
            "0.99 quantile, as a function", normal, lambda x, axis: np.quantile(x, 0.99, axis), FAR
        ),
    ),
    (
        100,
        Problem(
            "ratio of 0.9 quantiles of minutes, in clusters",
            uneven_clusters,
            SLOW.where(arm=1) / SLOW.where(arm=0),
            1,
            BY_ARM,
        ),
    ),
    (
        100,
        Problem(
            "rank of one of six close models",
            lambda rng, n: rng.normal(0.05 * np.arange(6), 1, (n, 6)),
            third_rank,
            3,
        ),
    ),
    (100, Problem("maximum of uniform values", lambda rng, n: rng.random(n), np.max, 1)),
    (20, Problem("`Bayesian`, variance", normal, "var", 1, {"scheme": bf.Bayesian()})),
    (
        10,
        Problem(
            "`Parametric`, standard deviation",
            normal,
            "std",
            1,
            {"scheme": bf.Parametric(normal_again)},
        ),
    ),
    (
        200,
        Problem(
            "stream, mean of a log-normal(0, 1.5)",
            lambda rng, n: rng.lognormal(0, 1.5, n),
            "mean",
            np.exp(1.125),
            STREAMED,
        ),
    ),
    (
        2000,
        Problem(
            "stream, 1% against 1% in 9 times the rows",
            lambda rng, n: {"y": rng.random(n) < 0.01, "arm": np.arange(n) % 10 == 0},
            Y.where(arm=True) - Y.where(arm=False),
            0,
            STREAMED,
        ),
    ),
    (
        2000,
        Problem(
            "`Blocks`, a function's mean of AR(0.95)",
            autoregression(0.95),
            lambda x, axis: x.mean(axis),
            0,
            IN_BLOCKS,
        ),
    ),
    (
        2001,
        Problem(
            "`Blocks`, the same with one more row",
            autoregression(0.95),
            lambda x, axis: x.mean(axis),
            0,
            IN_BLOCKS,
        ),
    ),
    (1000, Problem("`Blocks`, variance of GARCH(0.1, 0.85)", garch, "var", 1, IN_BLOCKS)),
    (
        400,
        Problem(
            "`Blocks`, mean of a faint AR(0.95) in noise",
            lambda rng, n: (
                0.16 / np.sqrt(1 - 0.95**2) * autoregression(0.95)(rng, n) + rng.normal(size=n)
            ),
            "mean",
            0,
            IN_BLOCKS,
        ),
    ),
    (
        1000,
        Problem(
            "mean of revenue, 30 log-normal(0, 2) buyers",
            lambda rng, n: revenue(rng, n, 0.03, 2),
            "mean",
            0.03 * np.exp(2),
        ),
    ),
]


def run(
    data: Any, statistic: Any, rng: Generator, is_streamed: bool = False, **options: Any
) -> Any:
    if is_streamed:
        return bf.StreamingBootstrap(statistic, n_resamples=999, rng=rng).update(data).result()
    return bf.bootstrap(data, statistic, n_resamples=999, max_failed=0.1, rng=rng, **options)


def row(n: int, problem: Problem) -> list[Any]:
    warnings.simplefilter("ignore", RuntimeWarning)
    rng = np.random.default_rng(n)
    ends = []
    for _ in range(DATA_SETS):
        result = run(problem.draw(rng, n), problem.statistic, rng, **problem.options)[-1]
        ends.append([result.confidence_interval, result.interval("percentile")])
    low, high = np.transpose(ends)
    auto, percentile = 100 * ((low <= problem.truth) & (problem.truth <= high)).mean(axis=1)
    ratio = np.divide(*np.median(high - low, axis=1))
    width = f"{ratio:.2f}" if ratio < np.inf else "open"
    return [problem.name, f"{n:,}", f"{auto:.1f}", f"{percentile:.1f}", width]


def hard_problems() -> None:
    rows = Parallel(-1)(delayed(row)(*each) for each in PROBLEMS)
    print_table(["problem", "units", "auto", "percentile", "ratio of widths"], rows)
