"""Bootstrap jobs. Each contender returns the ends of a 95% interval."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bootfold as bf
import numpy as np
import pandas as pd
import plain_python
import rapidstats
import scipy.stats
import tsbootstrap
import tuned_numba
from arch.bootstrap import IIDBootstrap, StationaryBootstrap
from foostrap import foostrap
from harness import Call, Race


def resamples_for(n: int) -> int:
    return 9999 if n < 100_000 else 1000


def ends(replicates: np.ndarray) -> np.ndarray:
    return np.quantile(replicates, [0.025, 0.975])


def ours(data: Any, statistic: Any, count: int, method: str = "percentile", **options: Any) -> Call:
    return lambda: (
        bf.bootstrap(
            data, statistic, n_resamples=count, method=method, rng=1, **options
        ).confidence_interval
    )


def monte_carlo_tolerance(call: Call, count: int) -> float:
    """Five standard errors of the difference between two runs' 2.5% points."""
    low, high = call()
    return float(np.max(high - low) / 3.92 * 5 * 2.67 * np.sqrt(2 / count))


def race(
    call: Call, count: int, libraries: dict[str, Call], by_hand: dict[str, Call] | None = None
) -> Race:
    return Race(call, libraries, monte_carlo_tolerance(call, count), by_hand or {})


def with_scipy(
    data: tuple[np.ndarray, ...],
    statistic: Callable[..., Any],
    count: int,
    method: str = "percentile",
) -> dict[str, Call]:
    """At two batch sizes, since the best one depends on the cache."""

    def call(batch: int) -> Call:
        options = {
            "n_resamples": count,
            "method": method,
            "paired": len(data) > 1,
            "batch": batch,
            "rng": 1,
        }
        return lambda: scipy.stats.bootstrap(data, statistic, **options).confidence_interval

    batches = {max(values // len(data[0]), 1) for values in (2**16, 2**19)}
    return {f"SciPy (batch {batch})": call(batch) for batch in sorted(batches)}


def with_arch(data: np.ndarray, statistic: Callable[..., Any], count: int) -> Call:
    return lambda: ends(IIDBootstrap(data, seed=1).apply(statistic, count))


def with_tsbootstrap(x: np.ndarray, statistic: Any, count: int, method: Any = None) -> Call:
    options = {"method": method or tsbootstrap.IID(), "n_bootstraps": count, "random_state": 1}
    backend = "numpy" if callable(statistic) else "compiled"
    return lambda: ends(
        tsbootstrap.bootstrap_reduce(x, statistic=statistic, backend=backend, **options).statistics
    )


def with_foostrap(x: np.ndarray, statistic: str, count: int, method: str = "percentile") -> Call:
    return lambda: np.array(
        foostrap(x, statistic=statistic, boot_samples=count, ci_method=method, random_state=1).ci
    )


def with_rapidstats(
    name: str, columns: tuple[np.ndarray, ...], count: int, method: str = "percentile"
) -> Call:
    bootstrap = rapidstats.Bootstrap(count, method=method, seed=1, chunksize=100)
    return lambda: getattr(bootstrap, name)(*columns)[::2]


def normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=shape)


def mean(n: int) -> Race:
    x, count = normal(n), resamples_for(n)
    libraries = with_scipy((x,), np.mean, count) | {
        "arch": with_arch(x, np.mean, count),
        "foostrap": with_foostrap(x, "mean", count),
        "tsbootstrap": with_tsbootstrap(x, "mean", count),
        "rapidstats": with_rapidstats("mean", (x,), count),
    }
    by_hand: dict[str, Call] = {"numba": lambda: ends(tuned_numba.mean(x, count))}
    if n <= 100:
        values = x.tolist()
        by_hand["plain Python"] = lambda: plain_python.interval(values, plain_python.mean, count)
    return race(ours(x, "mean", count), count, libraries, by_hand)


def variance(n: int) -> Race:
    x, count = normal(n), resamples_for(n)
    std = with_foostrap(x, "std", count)
    libraries = with_scipy((x,), np.var, count) | {
        "arch": with_arch(x, np.var, count),
        "foostrap": lambda: std() ** 2,
        "tsbootstrap": with_tsbootstrap(x, "var", count),
    }
    return race(ours(x, "var", count), count, libraries)


def _alpha(x: np.ndarray, y: np.ndarray, axis: int = -1) -> np.ndarray:
    d = y - x
    d -= d.mean(axis, keepdims=True)
    return np.vecdot(d, y) / np.vecdot(d, d)


def alpha(n: int) -> Race:
    rows, count = normal(n, 2) @ np.array([[1.0, 0.5], [0.0, 1.0]]), resamples_for(n)
    x, y = rows.T.copy()
    libraries = with_scipy((x, y), _alpha, count) | {
        "arch": lambda: ends(IIDBootstrap(x, y, seed=1).apply(_alpha, count))
    }
    by_hand: dict[str, Call] = {"numba": lambda: ends(tuned_numba.alpha(rows, count))}
    if n <= 100:
        pairs = rows.tolist()
        by_hand["plain Python"] = lambda: plain_python.interval(pairs, plain_python.alpha, count)
    return race(ours(rows, "alpha", count), count, libraries, by_hand)


def cheap_callback(n: int) -> Race:
    def mean_square(x: np.ndarray) -> float:
        return x @ x / len(x)

    x, count = normal(n), resamples_for(n)
    libraries = with_scipy((x,), mean_square, count) | {
        "arch": with_arch(x, mean_square, count),
        "tsbootstrap": with_tsbootstrap(x, lambda values, _: mean_square(values), count),
    }
    return race(ours(x, mean_square, count), count, libraries)


def batched_callback(n: int) -> Race:
    def mean_square(x: np.ndarray, axis: int) -> np.ndarray:
        return np.vecdot(x, x, axis=axis) / x.shape[axis]

    x, count = normal(n), resamples_for(n)
    return race(ours(x, mean_square, count), count, with_scipy((x,), mean_square, count))


def bootstrap_indices(n: int, count: int) -> Race:
    libraries = {"numpy": lambda: np.random.default_rng(1).integers(n, size=(count, n))}
    tolerance = 5 * n * np.sqrt(2 / 12 / (n * count))
    return Race(lambda: bf.bootstrap_indices(n, count, rng=1), libraries, tolerance, digest=np.mean)


def default_mean(n: int) -> Race:
    """Our default interval against the peers' BCa."""
    x, count = normal(n), 9999
    libraries = {"foostrap": with_foostrap(x, "mean", count, "BCa")}
    if n <= 1000:
        # At 20,000 rows its BCa crashes the process.
        libraries["rapidstats"] = with_rapidstats("mean", (x,), count, "BCa")
    return race(
        ours(x, "mean", count, "auto"), count, libraries | with_scipy((x,), np.mean, count, "BCa")
    )


def median(n: int) -> Race:
    x, count = normal(n), resamples_for(n)
    libraries = with_scipy((x,), np.median, count) | {
        "foostrap": with_foostrap(x, "quantile", count),
        "tsbootstrap": with_tsbootstrap(x, ("quantile", 0.5), count),
    }
    return race(ours(x, "median", count), count, libraries)


def auc(n: int) -> Race:
    truth, count = np.arange(n) % 3 == 0, resamples_for(n)
    score = normal(n) + truth
    return race(
        ours((truth, score), "auc", count, paired=True),
        count,
        {"rapidstats": with_rapidstats("roc_auc", (truth, score), count)},
    )


def stationary_blocks(n: int) -> Race:
    x, count = np.convolve(normal(n + 9), np.ones(10), "valid"), resamples_for(n)
    libraries = {
        "tsbootstrap": with_tsbootstrap(
            x, "mean", count, tsbootstrap.StationaryBlock(avg_block_length=20)
        ),
        "arch": lambda: ends(StationaryBootstrap(20, x, seed=1).apply(np.mean, count)),
    }
    return race(ours(x, "mean", count, scheme=bf.Blocks(20)), count, libraries)


def clustered_ratio(n: int, clusters: int) -> Race:
    rng, count = np.random.default_rng(0), 9999
    events = pd.DataFrame(
        {
            "user": rng.integers(clusters, size=n),
            "clicks": rng.random(n),
            "views": 1 + rng.random(n),
        }
    )

    def by_scipy() -> Any:
        clicks, views = events.groupby("user").sum().to_numpy().T.copy()
        return min(
            with_scipy((clicks, views), lambda a, b, axis: a.sum(axis) / b.sum(axis), count).items()
        )[1]()

    ratio = bf.stats.sum("clicks") / bf.stats.sum("views")
    return race(ours(events, ratio, count, clusters="user"), count, {"pandas and SciPy": by_scipy})


def permuted_means(n: int) -> Race:
    a, b = normal(2, n)

    def by_scipy(batch: int) -> Call:
        return lambda: (
            scipy.stats.permutation_test(
                (a, b), lambda a, b, axis: a.mean(axis) - b.mean(axis), batch=batch, rng=1
            ).pvalue
        )

    libraries = {
        f"SciPy (batch {batch})": by_scipy(batch)
        for batch in (max(2**15 // n, 1), max(2**18 // n, 2))
    }
    return Race(lambda: bf.permutation_test((a, b), rng=1).pvalue, libraries, 5 * np.sqrt(2 / 9999))


def _against_one_pass(data: tuple[np.ndarray, ...], name: str, one_pass: Call) -> Race:
    """No library finishes, so the peer is the statistic itself, computed once."""
    return Race(
        lambda: bf.bootstrap(data, name, paired=True, rng=1).estimate,
        {"numpy, once": one_pass},
        1e-12,
        is_like_for_like=False,
    )


def conversion_rate(n: int) -> Race:
    x = (normal(n) > 2).astype(float)
    return _against_one_pass((x,), "mean", x.mean)


def f1(n: int) -> Race:
    truth, said = (normal(2, n).cumsum(axis=0) > 1).astype(float)
    return _against_one_pass(
        (truth, said), "f1", lambda: 2 * (truth * said).sum() / (truth.sum() + said.sum())
    )


def ols(n: int, p: int) -> Race:
    table, count = normal(n, p + 1), resamples_for(n)
    y, X = table[:, 0], np.column_stack([np.ones(n), table[:, 1:]])

    def by_scipy() -> Any:
        def fit(rows: np.ndarray) -> np.ndarray:
            return np.linalg.lstsq(X[rows], y[rows])[0]

        return scipy.stats.bootstrap(
            (np.arange(n),), fit, n_resamples=count, method="percentile", batch=50, rng=1
        ).confidence_interval

    return race(ours(table, bf.stats.ols(0), count), count, {"SciPy and lstsq": by_scipy})


def many_groups(count: int) -> Race:
    """Of 2 to 2,000 rows. The answer is the mean width of their intervals."""
    sizes = np.random.default_rng(0).integers(2, 2001, count)
    x, groups = normal(sizes.sum()), np.repeat(np.arange(count), sizes)
    options = {"n_resamples": 999, "method": "percentile", "rng": 1}

    def loop() -> np.ndarray:
        parts = np.split(x, sizes.cumsum()[:-1])
        return np.transpose(
            [
                scipy.stats.bootstrap(
                    (part,), np.mean, batch=2**16 // len(part), **options
                ).confidence_interval
                for part in parts
            ]
        )

    def grouped() -> Any:
        return bf.bootstrap(
            x, "mean", by=groups, keep_replicates=False, **options
        ).confidence_interval

    return Race(grouped, {"SciPy": loop}, 1e-3, digest=lambda own: np.mean(own[1] - own[0]))
