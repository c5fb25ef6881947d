"""Designs, intervals, schemes, functions, and the relatives of the bootstrap."""

from __future__ import annotations

from typing import Any

import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import scipy.special
import scipy.stats
from arch.bootstrap import (
    MovingBlockBootstrap,
    StationaryBootstrap,
    optimal_block_length,
)
from bootfold import stats
from harness import Race

from . import add, correlated, generator, job, resamples_for, skewed, uneven_ids, words
from .peers import (
    amounts,
    bootstrap,
    by_foostrap,
    by_numpy,
    by_scipy,
    centred,
    errors_race,
    peer_method,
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


def clustered(n: int, ids: Any) -> Race:
    table = pd.DataFrame({"x": skewed(n), "id": ids})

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


add("uneven clusters, pandas", lambda n: clustered(n, uneven_ids(n)))
add("text clusters, pandas", lambda n: clustered(n, "user " + pd.Series(uneven_ids(n)).astype(str)))


@job("by text groups, numpy")
def _(n: int) -> Race:
    x, kinds = skewed(n), words(n, min(n // 15, 12)).astype(str)

    def call() -> list[float]:
        parts = [x[kinds == kind] for kind in np.unique(kinds)]
        return [by_foostrap(n, part, "mean")["foostrap"]() for part in parts]

    return bootstrap(n, x, "mean", {"foostrap": call}, by=kinds)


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
