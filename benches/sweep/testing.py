"""Permutation tests and the classical summaries."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import bootfold as bf
import numpy as np
import scipy.special
import scipy.stats
import statsmodels.api as sm
from harness import Race
from sklearn.linear_model import LogisticRegression

from . import add, correlated, job, resamples_for, skewed
from .peers import (
    amounts,
    corr,
    errors_race,
    spearman,
)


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


@job("permutation: AUC", most=100_000)
def _(n: int) -> Race:
    """SciPy gets the ranks ready made."""
    x, score = amounts(n)
    truth, ranks = x > 1, scipy.stats.rankdata(score)
    ones = truth.sum()

    def auc(truth: np.ndarray, ranks: np.ndarray, axis: int) -> np.ndarray:
        return (ranks @ truth - ones * (ones + 1) / 2) / (ones * (n - ones))

    return permutation(n, (truth.astype(float), ranks), "auc", auc, "association")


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
