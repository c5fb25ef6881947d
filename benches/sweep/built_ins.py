"""Each built-in statistic, and each form of data."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.special
import scipy.stats
import statsmodels.api as sm
from bootfold import stats
from harness import Race

from . import add, correlated, generator, job, resamples_for, skewed, tied, words
from .peers import (
    amounts,
    bootstrap,
    by_foostrap,
    by_numpy,
    by_rapidstats,
    by_scipy,
    centred,
    corr,
    spearman,
)


def kurtosis(x: np.ndarray, axis: int) -> np.ndarray:
    squares = centred(x) ** 2
    return np.vecdot(squares, squares) * x.shape[-1] / squares.sum(-1) ** 2 - 3


def of_one_column(
    n: int, make: Callable[[int], Any], statistic: Any, function: Any, fast: Any = None
) -> Race:
    x = make(n)
    peers = by_scipy(n, (x,), function)
    if fast is not None:
        peers |= by_foostrap(n, lambda: np.asarray(x, float), fast[0], **fast[1])
    return bootstrap(n, x, statistic, peers)


MEAN = "mean", np.mean, ("mean", {})
for name, arguments in {
    "mean, skewed": (skewed, *MEAN),
    "mean, float32": (lambda n: skewed(n).astype(np.float32), *MEAN),
    "mean, tied integers": (tied, *MEAN),
    "mean, list": (lambda n: skewed(n).tolist(), *MEAN),
    "mean, pandas": (lambda n: pd.Series(skewed(n)), *MEAN),
    "mean, Polars": (lambda n: pl.Series(skewed(n)), *MEAN),
    "proportion, booleans": (lambda n: skewed(n) > 1.2, "proportion", *MEAN[1:]),
    "sum, sorted": (lambda n: np.sort(skewed(n)), "sum", np.sum),
    "std": (skewed, "std", np.std, ("std", {})),
    "kurtosis": (lambda n: np.log(skewed(n)), "kurtosis", kurtosis),
    "median, sorted": (lambda n: np.sort(skewed(n)), "median", np.median, ("quantile", {})),
    "quantile": (
        skewed,
        stats.quantile(q=0.8),
        partial(np.quantile, q=0.8),
        ("quantile", {"q": 0.8}),
    ),
    "IQR": (skewed, "iqr", scipy.stats.iqr),
    "trimmed mean, tied": (
        tied,
        "trimmed_mean",
        partial(scipy.stats.trim_mean, proportiontocut=0.1),
    ),
    "expression: std / mean": (
        skewed,
        stats.std() / stats.mean(),
        lambda x, axis: x.std(axis) / x.mean(axis),
    ),
}.items():
    add(name, lambda n, arguments=arguments: of_one_column(n, *arguments))


def scored(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities with ties."""
    truth = generator().permutation(n) % 3 == 0
    return truth, scipy.special.expit(generator(6).normal(truth - 1.0)).round(3).clip(0.001, 0.999)


def labelled(n: int) -> tuple[np.ndarray, np.ndarray]:
    truth, score = scored(n)
    return truth, score > 0.4


def of_two_columns(
    n: int, make: Callable[[int], Any], statistic: Any, function: Any, rapid: str = ""
) -> Race:
    data = make(n)
    peers = (by_scipy(n, data, function) if function else {}) | (
        by_rapidstats(n, rapid, *data) if rapid else {}
    )
    if statistic == "corr":
        peers |= by_foostrap(n, np.column_stack(data), "pearson")
    return bootstrap(n, data, statistic, peers, paired=True)


for name, arguments in {
    "weighted mean": (
        amounts,
        stats.mean(0, weights=1),
        lambda x, w, axis: np.vecdot(x, w) / w.sum(-1),
    ),
    "correlation": (amounts, "corr", corr),
    "RMSE": (
        amounts,
        "rmse",
        lambda a, b, axis: np.sqrt(((a - b) ** 2).mean(-1)),
        "root_mean_squared_error",
    ),
    "R²": (amounts, "r2", lambda a, b, axis: 1 - ((a - b) ** 2).mean(-1) / a.var(-1), "r2"),
    "F1": (labelled, "f1", lambda a, b, axis: 2 * (a & b).sum(-1) / (a.sum(-1) + b.sum(-1))),
    "log loss": (scored, "log_loss", lambda a, p, axis: -np.log(np.where(a, p, 1 - p)).mean(-1)),
    "AUC, tied": (scored, "auc", None, "roc_auc"),
}.items():
    add(name, lambda n, arguments=arguments: of_two_columns(n, *arguments))
add("Spearman", lambda n: of_two_columns(n, amounts, "spearman", spearman), most=100_000)


@job("average precision, tied")
def _(n: int) -> Race:
    """That of rapidstats does not finish at 30 rows."""
    truth, score = scored(n)

    def call() -> float:
        levels, codes = np.unique(-score, return_inverse=True)
        cells, width = 2 * codes + truth, 2 * len(levels)

        def batch(rng: np.random.Generator, size: int) -> np.ndarray:
            drawn = cells[rng.integers(n, size=(size, n))] + width * np.arange(size)[:, None]
            counts = np.bincount(drawn.ravel(), minlength=size * width).reshape(size, -1, 2)
            misses, hits = np.moveaxis(counts.cumsum(1), 2, 0)
            return np.vecdot(counts[..., 1], hits / np.maximum(hits + misses, 1)) / hits[:, -1]

        return by_numpy(n, batch)["numpy"]()

    return bootstrap(n, (truth, score), "average_precision", {"numpy": call}, paired=True)


@job("macro F1, five text classes")
def _(n: int) -> Race:
    truth = words(n, 5)
    table = pl.DataFrame(
        {"truth": truth, "said": np.where(skewed(n) > 1.5, np.roll(truth, 1), truth)},
        schema={"truth": pl.String, "said": pl.String},
    )

    def call() -> float:
        cells = np.zeros((5, 5))
        for truth, said, count in table.group_by("truth", "said").len().rows():
            cells[int(truth[-1]), int(said[-1])] = count
        drawn = generator(1).multinomial(n, cells.ravel() / n, resamples_for(n)).reshape(-1, 5, 5)
        return np.nanmean(2 * drawn.diagonal(0, 1, 2) / (drawn.sum(1) + drawn.sum(2)), axis=1).std()

    return bootstrap(n, table, "f1_macro", {"Polars and numpy": call})


@job("mean of 40 columns, Fortran order", most=100_000)
def _(n: int) -> Race:
    X = np.asfortranarray(skewed(n, 40))

    def batch(rng: np.random.Generator, size: int) -> np.ndarray:
        rows = rng.integers(n, size=(size, n)) + n * np.arange(size)[:, None]
        return np.bincount(rows.ravel(), minlength=size * n).reshape(size, n) @ X / n

    return bootstrap(n, X, "mean", by_numpy(n, batch))


def fitted_batch(X: np.ndarray, y: np.ndarray, rng: np.random.Generator, size: int) -> np.ndarray:
    rows = rng.integers(len(y), size=(size, len(y)))
    own = X[rows]
    return np.linalg.solve(own.mT @ own, own.mT @ y[rows][..., None])[..., 0]


@job("ols, 5 correlated columns")
def _(n: int) -> Race:
    X, y = correlated(n, 5)
    return bootstrap(
        n, np.c_[y, X], stats.ols(0), by_numpy(n, partial(fitted_batch, np.c_[np.ones(n), X], y))
    )


@job("logistic, 2 columns", most=100_000)
def _(n: int) -> Race:
    X, count = np.log(skewed(n, 2)), resamples_for(n) // 10
    y, design = generator(6).logistic(X[:, 0] / 2) > 0, np.c_[np.ones(n), X]

    def batch(rng: np.random.Generator, size: int) -> np.ndarray:
        resamples = rng.integers(n, size=(size, n))
        fits = np.array([sm.Logit(y[rows], design[rows]).fit(disp=0).params for rows in resamples])
        return np.where(abs(fits) < 50, fits, np.nan)

    race = bootstrap(
        n, np.c_[y, X], stats.logistic(0), by_numpy(n, batch, count), n_resamples=count
    )
    return Race(
        race.ours, {"statsmodels": race.libraries["numpy"]}, race.tolerance * (3 if n < 100 else 1)
    )
