"""The bootstrap with its default interval. The peers make BCa's up to 1,000 rows, and the far
cheaper percentile interval above that, as a function then does on our side too.
Both sides return the standard error.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import rapidstats
import scipy.special
import scipy.stats
import statsmodels.api as sm
from arch.bootstrap import (
    MovingBlockBootstrap,
    StationaryBootstrap,
    optimal_block_length,
)
from bootfold import stats
from foostrap import foostrap
from harness import Call, Race
from sklearn.linear_model import LogisticRegression

from . import add, correlated, generator, job, resamples_for, skewed, tied, uneven_ids, words


def errors_race(n: int, ours: Call, peers: dict[str, Call], count: int = 0) -> Race:
    """The tolerance also covers our correction for small strata, and heavy-tailed replicates."""
    spread = 8 / np.sqrt(count or resamples_for(n)) + 3 / n
    return Race(ours, peers, spread * np.abs(ours()))


def bootstrap(n: int, data: Any, statistic: Any, peers: dict[str, Call], **options: Any) -> Race:
    options = {"n_resamples": resamples_for(n), "rng": 1, "max_failed": 0.2} | options
    if callable(statistic) and n > 1000:
        options["method"] = "percentile"
    return errors_race(
        n,
        lambda: bf.bootstrap(data, statistic, **options).standard_error,
        peers,
        options["n_resamples"],
    )


def peer_method(n: int) -> str:
    return "BCa" if n <= 1000 else "percentile"


def by_scipy(
    n: int, data: tuple[Any, ...], statistic: Callable[..., Any], **options: Any
) -> dict[str, Call]:
    options = {
        "n_resamples": resamples_for(n),
        "method": peer_method(n),
        "paired": len(data) > 1,
        "batch": max(2**17 // n, 1),
        "rng": 1,
    } | options
    return {"SciPy": lambda: scipy.stats.bootstrap(data, statistic, **options).standard_error}


def by_foostrap(n: int, data: Any, statistic: str, **options: Any) -> dict[str, Call]:
    options = {
        "boot_samples": resamples_for(n),
        "ci_method": peer_method(n),
        "random_state": 1,
    } | options
    return {
        "foostrap": lambda: foostrap(
            data() if callable(data) else data, statistic=statistic, **options
        ).boot_samples.std()
    }


def by_rapidstats(n: int, name: str, *columns: np.ndarray) -> dict[str, Call]:
    """It gives no standard error, so that comes from the width of its normal interval."""
    method = getattr(
        rapidstats.Bootstrap(
            resamples_for(n), method="standard", seed=1, chunksize=16 if n > 10**5 else 100
        ),
        name,
    )
    return {"rapidstats": lambda: np.ptp(method(*columns)) / 3.92}


def by_numpy(
    n: int, batch: Callable[[np.random.Generator, int], np.ndarray], count: int = 0
) -> dict[str, Call]:
    """``batch`` gives that many replicates, along its first axis."""
    count, size = count or resamples_for(n), max(2**17 // n, 1)

    def call() -> np.ndarray:
        rng = generator(1)
        replicates = np.concatenate(
            [batch(rng, min(size, count - start)) for start in range(0, count, size)]
        )
        np.quantile(replicates, [0.025, 0.975], axis=0)
        return np.nanstd(replicates, axis=0)

    return {"numpy": call}


def centred(x: np.ndarray) -> np.ndarray:
    return x - x.mean(-1, keepdims=True)


def corr(x: np.ndarray, y: np.ndarray, axis: int = -1) -> np.ndarray:
    x, y = centred(x), centred(y)
    return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))


def spearman(x: np.ndarray, y: np.ndarray, axis: int = -1) -> np.ndarray:
    return corr(scipy.stats.rankdata(x, axis=-1), scipy.stats.rankdata(y, axis=-1))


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


def amounts(n: int) -> tuple[np.ndarray, np.ndarray]:
    return (x := skewed(n)), x * skewed(n, seed=6) ** 0.5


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


@job("many small strata")
def _(n: int) -> Race:
    x, strata = skewed(n), generator().permutation(n) % (n // 6)

    def call() -> np.ndarray:
        order, sizes = np.argsort(strata), np.bincount(strata)
        starts, lengths, values = (
            np.repeat(sizes.cumsum() - sizes, sizes),
            np.repeat(sizes, sizes),
            x[order],
        )
        draw = by_numpy(
            n,
            lambda rng, size: values[starts + (rng.random((size, n)) * lengths).astype(int)].mean(
                1
            ),
        )
        return draw["numpy"]() * np.sqrt(6 / 5)

    return bootstrap(n, x, "mean", {"numpy": call}, strata=strata)


@job("uneven clusters, pandas")
def _(n: int) -> Race:
    table = pd.DataFrame({"x": skewed(n), "id": uneven_ids(n)})

    def call() -> float:
        sums = table.groupby("id", sort=False).x.agg(["sum", "size"]).to_numpy().T.copy()
        ratio = by_scipy(
            sums.shape[1],
            tuple(sums),
            lambda a, b, axis: a.sum(-1) / b.sum(-1),
            n_resamples=resamples_for(n),
            method=peer_method(n),
        )
        return ratio["SciPy"]()

    return bootstrap(n, table, stats.mean("x"), {"pandas and SciPy": call}, clusters="id")


@job("by text groups, Polars")
def _(n: int) -> Race:
    table = pl.DataFrame({"x": skewed(n), "kind": words(n, min(n // 15, 200)).astype(str)})

    def call() -> list[float]:
        parts = [part.to_numpy() for part in table.group_by("kind").agg("x").sort("kind")["x"]]
        return [by_foostrap(n, part, "mean")["foostrap"]() for part in parts]

    return bootstrap(n, table, stats.mean("x"), {"Polars and foostrap": call}, by="kind")


@job("lift between arms, pandas")
def _(n: int) -> Race:
    table, spend = pd.DataFrame({"x": skewed(n), "arm": words(n, 2)}), stats.mean("x")

    def call() -> float:
        is_first, x = (table.arm == "kind 0").to_numpy(), table.x.to_numpy()
        return by_scipy(
            n, (x[is_first], x[~is_first]), lambda a, b, axis: b.mean(-1) / a.mean(-1), paired=False
        )["SciPy"]()

    return bootstrap(
        n,
        table,
        spend.where(arm="kind 1") / spend.where(arm="kind 0"),
        {"pandas and SciPy": call},
        strata="arm",
    )


@job("difference of medians")
def _(n: int) -> Race:
    samples = skewed(n // 2), skewed(n, seed=6)
    peers = by_scipy(
        n, samples, lambda a, b, axis: np.median(a, -1) - np.median(b, -1), paired=False
    )
    return bootstrap(n, samples, stats.median(0) - stats.median(1), peers, paired=False)


for method in ("percentile", "basic", "normal", "bca"):

    @job(f"interval: {method}", most=100_000 if method == "bca" else 1000)
    def _(n: int, method: str = method) -> Race:
        x, theirs = skewed(n), "BCa" if method == "bca" else "percentile"
        return bootstrap(n, x, "mean", by_foostrap(n, x, "mean", ci_method=theirs), method=method)


@job("interval: studentized")
def _(n: int) -> Race:
    x = skewed(n)

    def batch(rng: np.random.Generator, size: int) -> np.ndarray:
        drawn = x[rng.integers(n, size=(size, n))]
        return np.c_[drawn.mean(1), np.vecdot(drawn, drawn)]

    call = by_numpy(n, batch)["numpy"]
    return bootstrap(n, x, "mean", {"numpy": lambda: call()[0]}, method="studentized")


def series(n: int) -> np.ndarray:
    return np.convolve(skewed(n + 3), np.ones(4), "valid")


@job("Blocks, automatic length")
def _(n: int) -> Race:
    x = series(n)

    def call() -> float:
        length = max(optimal_block_length(x).stationary.item(), 1)
        return StationaryBootstrap(length, x, seed=1).apply(np.mean, resamples_for(n)).std()

    return bootstrap(n, x, "mean", {"arch": call}, scheme=bf.Blocks())


@job("Blocks, moving, median")
def _(n: int) -> Race:
    x = series(n)
    peers = {
        "arch": lambda: MovingBlockBootstrap(5, x, seed=1).apply(np.median, resamples_for(n)).std()
    }
    return bootstrap(n, x, "median", peers, scheme=bf.Blocks(5, "moving"))


@job("Bayesian")
def _(n: int) -> Race:
    x = skewed(n)

    def batch(rng: np.random.Generator, size: int) -> np.ndarray:
        weights = rng.standard_exponential((size, n))
        return weights @ x / weights.sum(1)

    return bootstrap(n, x, "mean", by_numpy(n, batch), scheme=bf.Bayesian())


for scheme in (bf.Residuals(), bf.Wild()):

    @job(type(scheme).__name__)
    def _(n: int, scheme: Any = scheme) -> Race:
        X, y = correlated(n, 3)

        def call() -> np.ndarray:
            design = np.c_[np.ones(n), X]
            pull = np.linalg.solve(design.T @ design, design.T)
            errors = (y - design @ (pull @ y)) / np.sqrt(1 - np.einsum("ij,ji->i", design, pull))

            def batch(rng: np.random.Generator, size: int) -> np.ndarray:
                if isinstance(scheme, bf.Wild):
                    return (
                        (2 * rng.integers(2, size=(size, n), dtype=np.int8) - 1) * errors @ pull.T
                    )
                return errors[rng.integers(n, size=(size, n))] @ pull.T

            return by_numpy(n, batch)["numpy"]()

        return bootstrap(n, np.c_[y, X], stats.ols(0), {"numpy": call}, scheme=scheme)


@job("Parametric", is_callback=True)
def _(n: int) -> Race:
    def draw(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.exponential(x.mean(), len(x))

    x = skewed(n)
    peers = by_numpy(n, lambda rng, size: np.array([draw(x, rng).std(ddof=1) for _ in range(size)]))
    return bootstrap(n, x, "std", peers, scheme=bf.Parametric(draw))


@job("simulate", is_callback=True)
def _(n: int) -> Race:
    def draw(rng: np.random.Generator) -> np.ndarray:
        return rng.exponential(size=n)

    peers = by_numpy(n, lambda rng, size: np.array([draw(rng).mean() for _ in range(size)]))
    return errors_race(
        n,
        lambda: bf.simulate(draw, "mean", n_samples=resamples_for(n), rng=1).standard_error,
        peers,
    )


@job("function of an array", is_callback=True)
def _(n: int) -> Race:
    def spread(x: np.ndarray) -> float:
        return np.abs(x - x.mean()).mean()

    x = skewed(n)
    return bootstrap(n, x, spread, by_scipy(n, (x,), spread))


@job("function of batches", is_callback=True)
def _(n: int) -> Race:
    x = skewed(n)
    return bootstrap(n, x, scipy.stats.gmean, by_scipy(n, (x,), scipy.stats.gmean))


for library in (pd, pl):

    @job(f"function of a {library.__name__} table", most=100_000, is_callback=True)
    def _(n: int, library: Any = library) -> Race:
        def ratio(table: Any) -> float:
            return table["x"].sum() / table["y"].sum()

        table, count = (
            library.DataFrame(dict(zip("xy", amounts(n), strict=True))),
            resamples_for(n) // 5,
        )
        take = table.take if library is pd else table.__getitem__
        peers = by_scipy(n, (np.arange(n),), lambda rows: ratio(take(rows)), n_resamples=count)
        return bootstrap(n, table, ratio, peers, n_resamples=count)


@job("bootstrap_replicates")
def _(n: int) -> Race:
    x = skewed(n)
    peers = by_foostrap(n, x, "mean", ci_method="percentile")
    return errors_race(
        n, lambda: bf.bootstrap_replicates(x, "mean", resamples_for(n), rng=1).std(), peers
    )


@job("bootstrap_indices")
def _(n: int) -> Race:
    count = min(resamples_for(n), 10**8 // n)
    peers = {"numpy": lambda: generator().integers(n, size=(count, n))}
    return Race(
        lambda: bf.bootstrap_indices(n, count, rng=1),
        peers,
        2.1 * np.sqrt(n / count),
        digest=np.mean,
    )


@job("StreamingBootstrap")
def _(n: int) -> Race:
    x = skewed(n)

    def ours() -> float:
        stream = bf.StreamingBootstrap("mean", n_resamples=resamples_for(n), rng=1)
        for batch in np.array_split(x, 5):
            stream.update(batch)
        return stream.result().standard_error

    def batch(rng: np.random.Generator, size: int) -> np.ndarray:
        weights = rng.poisson(1, (size, n))
        return weights @ x / weights.sum(1)

    return errors_race(n, ours, by_numpy(n, batch))


@job("jackknife")
def _(n: int) -> Race:
    x = skewed(n)

    def by_formula() -> float:
        squares = centred(x) ** 2
        return np.sqrt((squares.sum() - squares * n / (n - 1)) / (n - 2)).std() * np.sqrt(n - 1)

    return Race(lambda: bf.jackknife(x, "std").standard_error, {"numpy": by_formula}, 1e-7)


@job("jackknife of a function", most=1000, is_callback=True)
def _(n: int) -> Race:
    x = skewed(n)
    peers = {
        "numpy": lambda: (
            np.std([np.log(np.delete(x, row)).mean() for row in range(n)]) * np.sqrt(n - 1)
        )
    }
    return Race(lambda: bf.jackknife(x, lambda own: np.log(own).mean()).standard_error, peers, 1e-9)


def permutation(
    n: int, samples: tuple[Any, ...], statistic: Any, function: Any, kind: str = "independent"
) -> Race:
    theirs = {"paired": "samples", "association": "pairings"}.get(kind, kind)
    options = {"n_resamples": resamples_for(n), "rng": 1, "alternative": "greater"}
    # With one sample fixed, SciPy has only the other to shuffle.
    moving, call = (
        (samples[1:], partial(function, samples[0]))
        if kind == "association"
        else (samples, function)
    )

    def by_scipy() -> float:
        return scipy.stats.permutation_test(
            moving, call, permutation_type=theirs, batch=max(2**17 // n, 1), **options
        ).null_distribution.std()

    return errors_race(
        n,
        lambda: bf.permutation_test(
            samples, statistic, kind=kind, **options
        ).null_distribution.std(),
        {"SciPy": by_scipy},
    )


def difference(function: Any) -> Callable[..., Any]:
    return lambda a, b, axis: function(a, axis=axis) - function(b, axis=axis)


def f_ratio(*samples: np.ndarray, axis: int) -> np.ndarray:
    size, means = samples[0].shape[-1], np.array([own.mean(-1) for own in samples])
    return size * means.var(0, ddof=1) / np.mean([own.var(-1, ddof=1) for own in samples], axis=0)


def halves(n: int) -> tuple[np.ndarray, np.ndarray]:
    return skewed(n // 3), skewed(n - n // 3, seed=6)


add("permutation: means", lambda n: permutation(n, halves(n), None, difference(np.mean)))
add("permutation: medians", lambda n: permutation(n, halves(n), "median", difference(np.median)))
add("permutation: F of five", lambda n: permutation(n, tuple(skewed(5, n // 5)), None, f_ratio))
add(
    "permutation: paired",
    lambda n: permutation(n, amounts(n), None, difference(np.mean), "paired"),
    most=100_000,
)
add("permutation: correlation", lambda n: permutation(n, amounts(n), None, corr, "association"))
add(
    "permutation: Spearman",
    lambda n: permutation(n, amounts(n), "spearman", spearman, "association"),
    most=100_000,
)
add(
    "permutation: function",
    lambda n: permutation(n, halves(n), difference(np.std), difference(np.std)),
    is_callback=True,
)


@job("ols summary, 8 correlated columns")
def _(n: int) -> Race:
    X, y = correlated(n, 8)
    peers = {"statsmodels": lambda: sm.OLS(y, np.c_[np.ones(n), X]).fit(method="qr").bse}
    return Race(lambda: bf.ols(X, y).standard_errors, peers, 1e-8)


@job("logistic summary, 3 correlated columns")
def _(n: int) -> Race:
    X, y = correlated(n, 3)
    y = y > 0.7
    peers = {
        "statsmodels": lambda: sm.Logit(y, np.c_[np.ones(n), X]).fit(disp=0).params[1:],
        "scikit-learn": lambda: (
            LogisticRegression(C=np.inf, solver="newton-cholesky").fit(X, y).coef_[0]
        ),
    }
    return Race(lambda: bf.logistic(X, y).coefficients[1:], peers, 0.02)


@job("classical_variance")
def _(n: int) -> Race:
    x = skewed(n)
    peers = {"SciPy": lambda: (n - 1) * x.var(ddof=1) / scipy.stats.chi2.ppf([0.975, 0.025], n - 1)}
    return Race(lambda: bf.classical_variance(x).confidence_interval, peers, 1e-9)
