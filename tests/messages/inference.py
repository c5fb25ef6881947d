"""The refusals of the bootstrap and its relatives: each call, with the type of its error."""

import itertools

import bootfold as bf
import dask.array
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
from bootfold import StreamingBootstrap, bootstrap, permutation_test, stats

X, Y, HALVES = np.arange(6.0), np.array([1.0, 3, 2, 5, 4, 9]), np.arange(6) // 3
TABLE = pd.DataFrame({"x": X, "y": Y, "half": HALVES, "kind": list("abcabc")})
PARTS = dd.from_pandas(TABLE, 2)


def in_turn(*answers):
    """A function that gives these answers in turn, and the last ever after."""
    remaining = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda *_: next(remaining)


REFUSALS = {
    "jackknife of one row": (lambda: bf.jackknife([1], "mean"), ValueError),
    "jackknife of a constant": (lambda: bf.jackknife([2, 2, 2], "skew"), ValueError),
    "jackknife leaves a constant": (lambda: bf.jackknife([2, 2, 5], "skew"), ValueError),
    "function returns a matrix": (lambda: bootstrap(X, np.diag), ValueError),
    "function changes its keys": (lambda: bootstrap(X, in_turn({"a": 1}, {"b": 1})), ValueError),
    "vectorized table": (lambda: bootstrap(TABLE, len, vectorized=True), ValueError),
    "logistic of one class": (lambda: bf.logistic(X, np.ones(6)), ValueError),
    "variance of one row": (lambda: bf.classical_variance([1]), ValueError),
    "ols without spare rows": (lambda: bf.ols([1, 2], [1, 2]), ValueError),
    "every group too small": (lambda: bootstrap(X, len, by=X), ValueError),
    "replicates all NaN": (lambda: bootstrap(X, in_turn(1, 1, np.nan), n_resamples=9), ValueError),
    "test of an absent column": (lambda: permutation_test((X, Y), stats.mean(2)), ValueError),
    "test of a correlation of columns": (
        lambda: permutation_test((X, Y), stats.corr(0, 1)),
        ValueError,
    ),
    "test of a correlation by name": (lambda: permutation_test((X, Y), "corr"), ValueError),
    "test of three labels": (lambda: permutation_test(TABLE, labels="kind"), ValueError),
    "test of three samples": (lambda: permutation_test((X, Y, X), "mean"), ValueError),
    "strata of unpaired samples": (
        lambda: bootstrap((X, Y), "mean", paired=False, strata=HALVES),
        ValueError,
    ),
    "Dask array": (lambda: bootstrap(dask.array.ones(6), "mean"), TypeError),
    "empty Dask frame": (lambda: bootstrap(PARTS[PARTS.x < 0], stats.mean("x")), ValueError),
    "Dask clusters across strata": (
        lambda: bootstrap(PARTS, stats.mean("x"), strata="half", clusters="kind"),
        ValueError,
    ),
    "Dask blocks": (lambda: bootstrap(PARTS, stats.mean("x"), scheme=bf.Blocks()), ValueError),
    "Dask strata of one row": (lambda: bootstrap(PARTS, stats.mean("x"), strata="y"), ValueError),
    "Dask proportion of text": (
        lambda: bootstrap(PARTS, stats.proportion("kind", positive=None) * 2),
        ValueError,
    ),
    "studentized with small strata": (
        lambda: bootstrap(TABLE, stats.mean("x"), strata="kind", method="studentized"),
        ValueError,
    ),
    "groups hold one label": (lambda: permutation_test(X, labels=HALVES, by=HALVES), ValueError),
    "association of three": (lambda: permutation_test((X, Y, X), kind="association"), ValueError),
    "strata of the wrong length": (
        lambda: permutation_test((X, Y), strata=(HALVES, HALVES[1:])),
        ValueError,
    ),
    "paired with labels": (lambda: permutation_test(X, labels=HALVES, kind="paired"), ValueError),
    "two label columns": (lambda: permutation_test(TABLE, labels=["half", "kind"]), ValueError),
    "one sample without labels": (lambda: permutation_test(X), ValueError),
    "association of a table": (lambda: permutation_test(TABLE, kind="association"), ValueError),
    "clusters across labels": (
        lambda: permutation_test(TABLE, stats.mean("x"), labels="half", clusters="kind"),
        ValueError,
    ),
    "association with clusters": (
        lambda: permutation_test((X, Y), kind="association", clusters=HALVES),
        ValueError,
    ),
    "scheme as text": (lambda: bootstrap(X, "mean", scheme="blocks"), TypeError),
    "wild with unpaired samples": (
        lambda: bootstrap((X, Y), stats.ols(0), paired=False, scheme=bf.Wild()),
        ValueError,
    ),
    "parametric without a function": (lambda: bf.Parametric(3), TypeError),
    "simulate without a function": (lambda: bf.simulate(3, "mean"), TypeError),
    "draw changes its samples": (
        lambda: bf.simulate(in_turn((X, Y), X), stats.mean(0), paired=False),
        ValueError,
    ),
    "draw is empty": (lambda: bf.simulate(in_turn(X, []), "mean"), ValueError),
    "draw changes its columns": (
        lambda: bf.simulate(in_turn({"a": X, "b": Y}, {"c": X, "d": Y}), "mean"),
        ValueError,
    ),
    "simulation all NaN": (lambda: bf.simulate(lambda _: [1, 1], "skew", n_samples=9), ValueError),
    "keys differ between groups": (
        lambda: bootstrap(X, lambda x: {x.min() // 3: x.mean()}, by=HALVES),
        ValueError,
    ),
    "stream with an array of clusters": (
        lambda: StreamingBootstrap("mean", clusters=[0, 1]),
        TypeError,
    ),
    "merge with a number": (lambda: StreamingBootstrap("mean").merge(3), TypeError),
    "merge with itself": (lambda: (stream := StreamingBootstrap("mean")).merge(stream), ValueError),
    "empty stream": (lambda: StreamingBootstrap("mean").result(), ValueError),
    "merge of different streams": (
        lambda: StreamingBootstrap("mean").merge(StreamingBootstrap("var")),
        ValueError,
    ),
    "stream of a function": (lambda: StreamingBootstrap(len), ValueError),
    "stream changes its columns": (
        lambda: StreamingBootstrap("mean").update({"a": X, "b": Y}).update({"a": X, "c": Y}),
        ValueError,
    ),
    "stream proportion of text": (
        lambda: StreamingBootstrap("proportion").update(["no", "yes"]),
        ValueError,
    ),
    "flag as text": (lambda: bootstrap(X, "mean", keep_replicates="no"), TypeError),
    "level as text": (lambda: bootstrap(X, "mean", confidence_level="95%"), TypeError),
    "pandas groupby": (lambda: bootstrap(TABLE.groupby("half").x, "mean"), TypeError),
    "lazy frame": (lambda: bootstrap(pl.LazyFrame({"x": X}), "mean"), TypeError),
    "sample of text": (lambda: permutation_test((X, list("abc"))), TypeError),
    "samples differ in columns": (
        lambda: permutation_test(({"a": X, "b": Y}, {"a": X, "c": Y})),
        ValueError,
    ),
    "variance of two columns": (lambda: bf.classical_variance(np.c_[X, Y]), ValueError),
    "too many rows": (lambda: bootstrap(np.broadcast_to(0.0, 2**32), "mean"), ValueError),
    "scalar data": (lambda: bootstrap(np.array(1.0), "mean"), TypeError),
    "no columns": (lambda: bootstrap({}, "mean"), ValueError),
    "unpaired single sample": (lambda: bootstrap(X, "mean", paired=False), ValueError),
    "absent group": (lambda: bootstrap(TABLE, stats.mean("x"), by="half")["c"], KeyError),
    "where with a mask": (lambda: stats.mean().where(X < 3), TypeError),
    "where without a condition": (lambda: stats.mean().where(), ValueError),
    "arithmetic on unequal lengths": (
        lambda: bootstrap(TABLE, stats.ols("y", "x") - stats.ols("y", ["x", "half"])),
        ValueError,
    ),
    "accuracy of numbers and text": (
        lambda: bootstrap(TABLE, stats.accuracy("half", "kind")),
        TypeError,
    ),
    "strata take the only column": (
        lambda: bootstrap({"half": HALVES}, "mean", strata="half"),
        ValueError,
    ),
    "stream of macro f1": (
        lambda: StreamingBootstrap(stats.f1("half", "half", average="macro")).update(TABLE),
        ValueError,
    ),
    "ols by name": (lambda: bootstrap(TABLE, "ols"), ValueError),
    "stream of ols on text": (
        lambda: StreamingBootstrap(stats.ols("y", "kind")).update(TABLE),
        ValueError,
    ),
    "auc with too few scores": (
        lambda: bootstrap(TABLE, stats.auc("kind", ["x", "y"])),
        ValueError,
    ),
    "macro auc of one score": (
        lambda: bootstrap(TABLE, stats.auc("kind", "x", average="macro")),
        ValueError,
    ),
    "absent positive class": (
        lambda: bootstrap(TABLE, stats.proportion("kind", positive="z")),
        ValueError,
    ),
    "micro false positive rate": (
        lambda: bootstrap(TABLE, stats.false_positive_rate("kind", "kind", average="micro")),
        ValueError,
    ),
    "statistic is a number": (lambda: bootstrap(X, 3), TypeError),
    "vectorized built-in": (lambda: bootstrap(X, "mean", vectorized=True), ValueError),
    "no statistics": (lambda: bootstrap(X, {}), ValueError),
    "quantile by name": (lambda: bootstrap(X, "quantile"), ValueError),
    "unknown statistic": (lambda: bootstrap(X, "average"), ValueError),
    "where on unpaired samples": (
        lambda: bootstrap((X, Y), stats.mean(0).where(arm="B"), paired=False),
        ValueError,
    ),
    "named column of unpaired samples": (
        lambda: bootstrap((X, Y), stats.mean("x"), paired=False),
        ValueError,
    ),
    "where on the labels": (
        lambda: permutation_test(TABLE, stats.mean("x").where(kind=["a", "b"]), labels="kind"),
        ValueError,
    ),
    "positive with an average": (lambda: stats.f1(positive=1, average="macro"), ValueError),
    "above with positive": (lambda: stats.proportion(above=1, positive=1), ValueError),
    "several quantile levels": (lambda: stats.quantile(q=[0.1, 0.9]), TypeError),
    "level in place of a column": (lambda: stats.quantile(0.9), TypeError),
    "too many classes": (
        lambda: bootstrap(np.c_[np.arange(1001), np.arange(1001)], "accuracy"),
        ValueError,
    ),
    "too many samples": (
        lambda: permutation_test(np.arange(514), labels=np.arange(514) // 2),
        ValueError,
    ),
    "stream of a wide ols": (
        lambda: StreamingBootstrap(stats.ols(0)).update(np.eye(42)),
        ValueError,
    ),
    "too large to studentize": (
        lambda: bootstrap(
            np.random.default_rng(0).random((99, 20)), stats.ols(0), method="studentized"
        ),
        ValueError,
    ),
}
