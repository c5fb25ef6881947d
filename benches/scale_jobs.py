"""Many groups, many columns and many filters, beside the same work in its plainest form."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import bootfold as bf
import numpy as np
from bootfold import stats
from harness import Call, Race
from inference_jobs import normal
from pipeline_jobs import against_itself

OPTIONS = {"n_resamples": 999, "rng": 1}


def small_groups(count: int) -> Race:
    """The default interval of each group, against a percentile interval of all the rows."""
    sizes = np.random.default_rng(0).integers(5, 61, count)
    groups = np.repeat(np.arange(count), sizes)
    x = normal(len(groups))
    return against_itself(
        lambda: bf.bootstrap(x, "mean", by=groups, **OPTIONS).estimate @ sizes / len(x),
        {"one group": lambda: bf.bootstrap(x, "mean", method="percentile", **OPTIONS).estimate},
        1e-12,
    )


def _wide_means(n: int, width: int, method: str) -> Race:
    X = normal(n, width)

    def by_numpy() -> np.ndarray:
        counts = np.random.default_rng(1).multinomial(n, np.full(n, 1 / n), 999)
        return np.quantile(counts @ X / n, [0.025, 0.975], axis=0)

    return Race(
        lambda: bf.bootstrap(X, "mean", method=method, **OPTIONS).confidence_interval,
        {"numpy": by_numpy},
        0.5 / np.sqrt(n),
        digest=lambda ends: np.mean(ends, axis=1),
        is_like_for_like=False,
    )


def wide_default(n: int, width: int) -> Race:
    return _wide_means(n, width, "auto")


def wide_percentile(n: int, width: int) -> Race:
    return _wide_means(n, width, "percentile")


def filters(n: int, count: int) -> Race:
    data = {"x": normal(n), "level": np.random.default_rng(0).integers(count, size=n)}
    mean = stats.mean("x")
    each = {level: mean.where(level=level) for level in range(count)}
    return against_itself(
        lambda: bf.bootstrap(data, each, **OPTIONS).estimate,
        {"by=": lambda: bf.bootstrap(data, mean, by="level", **OPTIONS).estimate},
        1e-12,
    )


def many_classes(n: int, count: int) -> Race:
    """It shows the memory, which is to stay within the limit."""

    def macro_f1(classes: int) -> Call:
        truth, other = np.random.default_rng(0).integers(classes, size=(2, n))
        data = truth, np.where(np.arange(n) % 2, truth, other)
        return lambda: bf.bootstrap(data, "f1_macro", paired=True, **OPTIONS).estimate

    return against_itself(macro_f1(count), {"a tenth of the classes": macro_f1(count // 10)}, 0.02)


def many_thresholds(n: int, count: int) -> Race:
    """It shows the memory, which is to stay within the limit."""
    x = normal(n)

    def proportions(count: int) -> Call:
        each = [stats.proportion(above=limit) for limit in np.linspace(-3, 3, count)]
        return lambda: bf.bootstrap(x, each, **OPTIONS).estimate[0]

    return against_itself(proportions(count), {"a tenth of them": proportions(count // 10)}, 1e-12)


def _growth(call_of: Callable[[int], Call], size: int) -> Race:
    """Linear time gives a ratio of 0.25, and quadratic 0.06. The sizes' answers differ."""
    return against_itself(call_of(size), {"a quarter of the size": call_of(size // 4)}, np.inf)


def text_classes(count: int) -> Race:
    def accuracy(count: int) -> Call:
        truth = np.arange(5 * count) % count
        data = truth.astype(str), np.where(truth % 3, truth, 0).astype(str)
        return lambda: bf.bootstrap(data, "accuracy", paired=True, **OPTIONS).estimate

    return _growth(accuracy, count)


def lone_strata(count: int) -> Race:
    def grouped(count: int) -> Call:
        rows = np.arange(4 * count)
        options = {"by": rows // 4, "strata": np.where(rows < 4, -1, rows), **OPTIONS}

        def call() -> float:
            with warnings.catch_warnings(action="ignore"):
                return bf.bootstrap(np.sqrt(rows), "mean", **options).estimate[0]

        return call

    return _growth(grouped, count)


def wide_samples(width: int) -> Race:
    def means(width: int) -> Call:
        samples = tuple(normal(2, 30, width))
        return lambda: bf.bootstrap(samples, "mean", paired=False, **OPTIONS).estimate[0]

    return _growth(means, width)


def fixed_cost(n: int) -> Race:
    x = normal(n)

    def by_numpy() -> float:
        replicates = x[np.random.default_rng(1).integers(n, size=(39, n))].mean(axis=1)
        return np.quantile(replicates, [0.025, 0.975]).mean()

    return against_itself(
        lambda: sum(bf.bootstrap(x, "mean", n_resamples=39, rng=1).confidence_interval) / 2,
        {"numpy": by_numpy},
        1,
    )
