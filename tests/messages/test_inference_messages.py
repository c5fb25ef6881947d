"""The refusals of the bootstrap and its relatives, word for word."""

import itertools

import bootfold as bf
import dask.array
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from bootfold import StreamingBootstrap, bootstrap, permutation_test, stats
from support import refused

X, Y, HALVES = np.arange(6.0), np.array([1.0, 3, 2, 5, 4, 9]), np.arange(6) // 3
TABLE = pd.DataFrame({"x": X, "y": Y, "half": HALVES, "kind": list("abcabc")})
PARTS = dd.from_pandas(TABLE, 2)


def in_turn(*answers):
    """A function that gives the first answer once, and the last ever after."""
    remaining = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda *_: next(remaining)


REFUSALS = [
    (
        lambda: bf.jackknife([1], "mean"),
        ValueError,
        "data has 1 usable row, and at least 2 are needed",
    ),
    (
        lambda: bf.jackknife([2, 2, 2], "skew"),
        ValueError,
        "skew is undefined on the data, because a column is constant",
    ),
    (
        lambda: bf.jackknife([2, 2, 5], "skew"),
        ValueError,
        "skew is undefined without unit 2, because a column is constant",
    ),
    (
        lambda: bootstrap(X, np.diag),
        ValueError,
        "diag must return a number, a vector or a dict of numbers, not shape (6, 6)",
    ),
    (
        lambda: bootstrap(X, in_turn({"a": 1}, {"b": 1})),
        ValueError,
        "statistic returned the keys ['a'] for the data, but {'b': 1} for a resample",
    ),
    (
        lambda: bootstrap(TABLE, len, vectorized=True),
        ValueError,
        "vectorized=True needs one-dimensional data, or a tuple of such arrays",
    ),
    (lambda: bf.logistic(X, np.ones(6)), ValueError, "y has only one class"),
    (
        lambda: bf.classical_variance([1]),
        ValueError,
        "x has 1 complete row, and at least 2 are needed",
    ),
    (lambda: bf.ols([1, 2], [1, 2]), ValueError, "2 coefficients need more than 2 complete rows"),
    (
        lambda: bootstrap(X, len, by=X),
        ValueError,
        "no group has the 2 usable units that a bootstrap needs",
    ),
    (
        lambda: bootstrap(X, in_turn(1, np.nan), n_resamples=9),
        ValueError,
        "statistic is undefined in 9 of 9 resamples, in which the function returns NaN. That is "
        "more than max_failed=0.01; make it handle such data, or raise max_failed",
    ),
    (
        lambda: permutation_test((X, Y), stats.mean(2)),
        ValueError,
        "samples are picked by position, from 0 to 1, not by 2",
    ),
    (
        lambda: permutation_test((X, Y), stats.corr(0, 1)),
        ValueError,
        'corr reads two samples row by row; use kind="association", or a function',
    ),
    (
        lambda: permutation_test((X, Y), "corr"),
        ValueError,
        'corr needs 2 columns; to relate two samples row by row, pass kind="association"',
    ),
    (
        lambda: permutation_test(TABLE, labels="kind"),
        ValueError,
        "the F statistic needs one column of values; pass only that one",
    ),
    (
        lambda: permutation_test((X, Y, X), "mean"),
        ValueError,
        "mean must say which sample each of its parts reads, as in bf.stats.mean(0) - "
        "bf.stats.mean(2), or with where on the labels",
    ),
    (
        lambda: bootstrap((X, Y), "mean", paired=False, strata=HALVES),
        ValueError,
        "for independent samples, strata must be a column's name, or a tuple with an array for "
        "each sample",
    ),
    (
        lambda: bootstrap(dask.array.ones(6), "mean"),
        TypeError,
        "data must be a Dask dataframe or series, not Array",
    ),
    (
        lambda: bootstrap(PARTS[PARTS.x < 0], stats.mean("x")),
        ValueError,
        "data has 0 usable rows, and at least 2 are needed",
    ),
    (
        lambda: bootstrap(PARTS, stats.mean("x"), strata="half", clusters="kind"),
        ValueError,
        "a cluster lies in more than one stratum, but each must lie in one; if the ids start afresh in "
        "each stratum, pass both columns, as in clusters=[stratum, id]",
    ),
    (
        lambda: bootstrap(PARTS, stats.mean("x"), scheme=bf.Blocks()),
        ValueError,
        "scheme cannot be honoured for a Dask dataframe",
    ),
    (
        lambda: bootstrap(PARTS, stats.mean("x"), strata="y"),
        ValueError,
        "stratum 1.0 has only one unit, so its spread is unknown",
    ),
    (
        lambda: bootstrap(PARTS, stats.proportion("kind", positive=None) * 2),
        ValueError,
        "proportion is about one class, but the classes are 'a', 'b', 'c'; name one with positive=",
    ),
    (
        lambda: bootstrap(TABLE, stats.mean("x"), strata="kind", method="studentized"),
        ValueError,
        'method="studentized" needs at least 3 units in every stratum; use "auto"',
    ),
    (
        lambda: permutation_test(X, labels=HALVES, by=HALVES),
        ValueError,
        "no group has usable rows in every sample",
    ),
    (
        lambda: permutation_test((X, Y, X), kind="association"),
        ValueError,
        "a test of kind 'association' needs 2 samples, not 3",
    ),
    (
        lambda: permutation_test((X, Y), strata=(HALVES, HALVES[1:])),
        ValueError,
        "strata, clusters and by need an array for each sample, of that sample's length",
    ),
    (
        lambda: permutation_test(X, labels=HALVES, kind="paired"),
        ValueError,
        'labels= is for kind="independent"; pass paired samples as a tuple',
    ),
    (
        lambda: permutation_test(TABLE, labels=["half", "kind"]),
        ValueError,
        "labels must be one column",
    ),
    (
        lambda: permutation_test(X),
        ValueError,
        "data must be a tuple of samples, or a table with labels= to tell them apart",
    ),
    (
        lambda: permutation_test(TABLE, kind="association"),
        ValueError,
        "for kind='association', data must be a tuple of columns, such as (x, y)",
    ),
    (
        lambda: permutation_test(TABLE, stats.mean("x"), labels="half", clusters="kind"),
        ValueError,
        "a cluster has rows of more than one sample, so it cannot move whole; give the samples' "
        "clusters different ids",
    ),
    (
        lambda: permutation_test((X, Y), kind="association", clusters=HALVES),
        ValueError,
        "to move whole clusters, the second sample must be constant within each",
    ),
    (
        lambda: bootstrap(X, "mean", scheme="blocks"),
        TypeError,
        "scheme must be None, Blocks(), Bayesian(), Residuals(), Wild() or Parametric(draw), not "
        "'blocks'",
    ),
    (
        lambda: bootstrap((X, Y), stats.ols(0), paired=False, scheme=bf.Wild()),
        ValueError,
        "Wild cannot resample independent samples",
    ),
    (
        lambda: bf.Parametric(3),
        TypeError,
        "draw must be a function (data, generator) -> data, not 3",
    ),
    (
        lambda: bf.simulate(3, "mean"),
        TypeError,
        "draw must be a function (generator) -> data, not 3",
    ),
    (
        lambda: bf.simulate(in_turn((X, Y), X), stats.mean(0), paired=False),
        ValueError,
        "draw must return a tuple of 2 samples",
    ),
    (lambda: bf.simulate(in_turn(X, []), "mean"), ValueError, "draw returned no rows"),
    (
        lambda: bf.simulate(in_turn({"a": X, "b": Y}, {"c": X, "d": Y}), "mean"),
        ValueError,
        "the statistic has the values ('a', 'b') at first, but ('c', 'd') for drawn data",
    ),
    (
        lambda: bf.simulate(lambda _: [1, 1], "skew", n_samples=9),
        ValueError,
        "skew is undefined in 9 of 9 samples, more than max_failed=0.01 allows",
    ),
    (
        lambda: bootstrap(X, lambda x: {x.min() // 3: x.mean()}, by=HALVES),
        ValueError,
        "the statistic returned ('0.0',) for one group, but ('1.0',) for another",
    ),
    (
        lambda: StreamingBootstrap("mean", clusters=[0, 1]),
        TypeError,
        "clusters must be a column's name or a list of names, for data in pieces, not [0, 1]",
    ),
    (
        lambda: StreamingBootstrap("mean").merge(3),
        TypeError,
        "other must be a StreamingBootstrap, not 3",
    ),
    (
        lambda: (own := StreamingBootstrap("mean")).merge(own),
        ValueError,
        "a stream cannot be merged with itself",
    ),
    (lambda: StreamingBootstrap("mean").result(), ValueError, "the stream needs at least 2 rows"),
    (
        lambda: StreamingBootstrap("mean").merge(StreamingBootstrap("var")),
        ValueError,
        "the streams differ in statistic: 'mean' and 'var'",
    ),
    (
        lambda: StreamingBootstrap(len),
        ValueError,
        "a function needs all the rows at once; data in pieces take built-in statistics of sums",
    ),
    (
        lambda: StreamingBootstrap("mean").update({"a": X, "b": Y}).update({"a": X, "c": Y}),
        ValueError,
        "these rows give the statistics ('a', 'c'), but earlier ones gave ('a', 'b')",
    ),
    (
        lambda: StreamingBootstrap("proportion").update(["no", "yes"]),
        ValueError,
        "proportion is about one class, but the classes are 'no', 'yes'; data in parts cannot "
        "tell which is the larger, so name one with positive=",
    ),
    (
        lambda: bootstrap(X, "mean", keep_replicates="no"),
        TypeError,
        "keep_replicates must be True or False, not 'no'",
    ),
    (
        lambda: bootstrap(X, "mean", confidence_level="95%"),
        TypeError,
        "confidence_level must be a number strictly between 0 and 1, not '95%'",
    ),
    (
        lambda: bootstrap(TABLE.groupby("half").x, "mean"),
        TypeError,
        "data is already grouped; pass the table itself, and name its groups with by=",
    ),
    (
        lambda: bootstrap(pl.LazyFrame({"x": X}), "mean"),
        TypeError,
        "a lazy table cannot be used here; collect it first",
    ),
    (
        lambda: permutation_test((X, list("abc"))),
        TypeError,
        "the samples cannot be pooled: data[0] holds numbers, but data[1] holds text",
    ),
    (
        lambda: permutation_test(({"a": X, "b": Y}, {"a": X, "c": Y})),
        ValueError,
        "the samples must all have the columns ['a', 'b']",
    ),
    (lambda: bf.classical_variance(np.c_[X, Y]), ValueError, "x must have one column, not 2"),
    (
        lambda: bootstrap(np.broadcast_to(0.0, 2**32), "mean"),
        ValueError,
        "data has 4,294,967,296 rows, and the limit is 4,294,967,295",
    ),
    (
        lambda: bootstrap(np.array(1.0), "mean"),
        TypeError,
        "data must be an array, a list or a table, not a single value",
    ),
    (lambda: bootstrap({}, "mean"), ValueError, "data has no columns"),
    (
        lambda: bootstrap(X, "mean", paired=False),
        ValueError,
        "paired=False needs a tuple of samples; the rows of one table always stay whole",
    ),
    (
        lambda: bootstrap(TABLE, stats.mean("x"), by="half")["c"],
        KeyError,
        "there is no 'c'; the statistics are 'mean(x)'; the groups are 0, 1",
    ),
    (
        lambda: stats.mean().where(X < 3),
        TypeError,
        'where takes columns and their values, as in where(arm="B"); for another condition, add '
        "it as a column of True and False",
    ),
    (lambda: stats.mean().where(), ValueError, 'where needs a condition, such as where(arm="B")'),
    (
        lambda: bootstrap(TABLE, stats.ols("y", "x") - stats.ols("y", ["x", "half"])),
        ValueError,
        "the parts of ols(y, x) - ols(y, x, half) have different numbers of values",
    ),
    (
        lambda: bootstrap(TABLE, stats.accuracy("half", "kind")),
        TypeError,
        "accuracy cannot match column 'half' with column 'kind': one holds numbers, and the other "
        "does not",
    ),
    (
        lambda: bootstrap({"half": HALVES}, "mean", strata="half"),
        ValueError,
        "the data have no column left for mean",
    ),
    (
        lambda: StreamingBootstrap(stats.f1("half", "half", average="macro")).update(TABLE),
        ValueError,
        "f1_macro(half, half) must know all the classes in advance, which data in parts cannot "
        "tell it",
    ),
    (
        lambda: bootstrap(TABLE, "ols"),
        ValueError,
        'ols must be told its response, as in bf.stats.ols("y", ["x"])',
    ),
    (
        lambda: StreamingBootstrap(stats.ols("y", "kind")).update(TABLE),
        ValueError,
        "ols(y, kind) must know all the levels in advance, which data in parts cannot tell it; "
        "pass dummies",
    ),
    (
        lambda: bootstrap(TABLE, stats.auc("kind", ["x", "y"])),
        ValueError,
        "auc got 2 columns of scores for the classes 'a', 'b', 'c'",
    ),
    (
        lambda: bootstrap(TABLE, stats.auc("kind", "x", average="macro")),
        ValueError,
        "auc_macro needs a probability for each class",
    ),
    (
        lambda: bootstrap(TABLE, stats.proportion("kind", positive="z")),
        ValueError,
        "positive='z' is not a class of column 'kind', which has 'a', 'b', 'c'",
    ),
    (
        lambda: bootstrap(TABLE, stats.false_positive_rate("kind", "kind", average="micro")),
        ValueError,
        'false_positive_rate has no "micro" average; use "macro" or "weighted"',
    ),
    (
        lambda: bootstrap(X, 3),
        TypeError,
        "statistic must be a built-in, its name, a list or a dict of either, or a function, not 3",
    ),
    (
        lambda: bootstrap(X, "mean", vectorized=True),
        ValueError,
        "vectorized is for Python functions; built-in statistics run compiled",
    ),
    (lambda: bootstrap(X, {}), ValueError, "statistic is empty"),
    (
        lambda: bootstrap(X, "quantile"),
        ValueError,
        "quantile needs its level, as in bf.stats.quantile(q=0.9)",
    ),
    (
        lambda: bootstrap(X, "average"),
        ValueError,
        "there is no statistic named 'average'; there are 'accuracy', 'alpha', 'auc', "
        "'average_precision', 'brier', 'corr', 'count', 'cov', 'error_rate', 'f1', "
        "'false_negative_rate', 'false_positive_rate', 'iqr', 'kurtosis', 'log_loss', 'logistic', "
        "'mae', 'mean', 'median', 'mse', 'ols', 'precision', 'proportion', 'r2', 'recall', "
        "'rmse', 'skew', 'spearman', 'std', 'sum', 'trimmed_mean', 'var'",
    ),
    (
        lambda: bootstrap(X, ["mean", len]),
        TypeError,
        "statistic['len'] is a function, but a list or a dict holds only built-ins; pass one "
        "function that returns a dict",
    ),
    (
        lambda: bootstrap((X, Y), stats.mean(0).where(arm="B"), paired=False),
        ValueError,
        "where cannot filter independent samples; filter them first, or pass one table",
    ),
    (
        lambda: bootstrap((X, Y), stats.mean("x"), paired=False),
        ValueError,
        "independent samples are picked by position, from 0 to 1, not by 'x'",
    ),
    (
        lambda: permutation_test(TABLE, stats.mean("x").where(kind=["a", "b"]), labels="kind"),
        ValueError,
        "a condition on column 'kind' must name one sample",
    ),
    (
        lambda: stats.f1(positive=1, average="macro"),
        ValueError,
        "pass positive or average, not both: an average is over every class",
    ),
    (lambda: stats.proportion(above=1, positive=1), ValueError, "pass above or positive, not both"),
    (
        lambda: stats.quantile(q=[0.1, 0.9]),
        TypeError,
        "q must be one level; for several, pass a list of statistics, such as "
        "[bf.stats.quantile(q=q) for q in levels]",
    ),
    (
        lambda: stats.quantile(0.9),
        TypeError,
        "the first argument is a column; for the level, write quantile(q=0.9)",
    ),
    (
        lambda: bootstrap(np.c_[np.arange(1001), np.arange(1001)], "accuracy"),
        ValueError,
        "accuracy takes at most 1,000 classes, but column 0 has more",
    ),
    (
        lambda: permutation_test(np.arange(514), labels=np.arange(514) // 2),
        ValueError,
        "a built-in statistic compares at most 256 samples, not 257; pass a function",
    ),
    (
        lambda: StreamingBootstrap(stats.ols(0)).update(np.eye(42)),
        ValueError,
        "for data in pieces, ols takes at most 40 predictors, not 41",
    ),
    (
        lambda: bootstrap(
            np.random.default_rng(0).random((99, 20)), stats.ols(0), method="studentized"
        ),
        ValueError,
        "these statistics are too large to studentize; use another method",
    ),
]


@pytest.mark.parametrize(
    ("call", "kind", "message"), REFUSALS, ids=[own[2][:50] for own in REFUSALS]
)
def test_a_refusal_names_its_cause(call, kind, message):
    with refused(message, kind):
        call()
