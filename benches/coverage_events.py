"""How often the default interval covers where events are rare."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import bootfold as bf
import numpy as np
import scipy.special
from bootfold import stats
from coverage_problems import Problem
from coverage_tables import print_table
from joblib import Parallel, delayed
from numpy.random import Generator

DATA_SETS = 1000
Draw = Callable[[Generator, int], Any]
RATE = stats.sum("clicks") / stats.sum("views")
CLICKS = stats.mean("clicks")
BY_USER = {"clusters": "user"}
PAIRED = {"paired": True}


def coded(usual: float, event: float, rate: float) -> Draw:
    return lambda rng, n: np.where(rng.random(n) < rate, event, usual)


def traffic(rates: tuple[float, float], rows_of_user: int = 1) -> Draw:
    """A fifth of the users are in arm 0. Each has a rate of their own, and 10 views to a row."""

    def draw(rng: Generator, n: int) -> dict[str, np.ndarray]:
        user = np.arange(n) // rows_of_user
        arm = np.minimum(user % 5, 1)
        views = rng.geometric(0.1, n)
        rate = np.take(rates, arm) * rng.gamma(2, 0.5, n)[user]
        return {"user": user, "arm": arm, "views": views, "clicks": rng.binomial(views, rate)}

    return draw


def gap(statistic: Any) -> Any:
    return statistic.where(arm=0) - statistic.where(arm=1)


def purchases(rng: Generator, n: int) -> np.ndarray:
    return (rng.random(n) < 0.01) * rng.lognormal(-0.5, 1, n)


def labels(positives: float, recall: float, false_alarms: float) -> Draw:
    def draw(rng: Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        truth = np.r_[True, rng.random(n - 1) < positives]
        return truth, rng.random(n) < np.where(truth, recall, false_alarms)

    return draw


def scores(positives: int, auc: float, spread: float = 1) -> Draw:
    def draw(rng: Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        truth = np.arange(n) < positives
        shift = np.hypot(1, spread) * scipy.special.ndtri(auc)
        return truth, rng.normal(truth * shift, np.where(truth, spread, 1))

    return draw


def uneven_clusters(rate: float) -> Draw:
    def draw(rng: Generator, n: int) -> dict[str, np.ndarray]:
        user = np.repeat(np.arange(8), np.ceil(rng.lognormal(np.log(n / 13), 1, 8)).astype(int))
        rates = rng.beta(8 * rate, 8 * (1 - rate), 8)
        return {"user": user, "clicks": rng.random(len(user)) < rates[user]}

    return draw


#: Each with its number of rows.
PROBLEMS = [
    (Problem("5 events coded 0 and 100", coded(0, 100, 0.025), "mean", 2.5), 200),
    (Problem("a total of 5 events coded -1 and 1", coded(-1, 1, 0.025), "sum", -190), 200),
    (Problem("clicks over views, 0.2 clicks", traffic((1e-4, 1e-4)), RATE, 1e-4), 200),
    (Problem("clicks over views, 2 clicks", traffic((1e-3, 1e-3)), RATE, 1e-3), 200),
    (Problem("clicks over views, 20 clicks", traffic((0.01, 0.01)), RATE, 0.01), 200),
    (Problem("2 clicks in 40 clusters", traffic((1e-3, 1e-3), 5), RATE, 1e-3, BY_USER), 200),
    (Problem("a mean of counts, 4 clicks", traffic((2e-3, 2e-3)), CLICKS, 0.02), 200),
    (Problem("a gap in click rates, 2 and 8 clicks", traffic((2e-3, 2e-3)), gap(RATE), 0), 500),
    (Problem("the same in clusters", traffic((2e-3, 2e-3), 5), gap(RATE), 0, BY_USER), 500),
    (
        Problem(
            "a ratio of click rates, 2 and 40 clicks",
            traffic((2e-3, 0.01)),
            RATE.where(arm=0) / RATE.where(arm=1),
            0.2,
        ),
        500,
    ),
    (Problem("a gap in mean counts, 2 and 40", traffic((2e-3, 0.01)), gap(CLICKS), -0.08), 500),
    (Problem("revenue from 5 buyers", purchases, "mean", 0.01), 500),
    (Problem("revenue from 15 buyers", purchases, "mean", 0.01), 1500),
    (Problem("F1, 10 positives in 500", labels(0.018, 0.8, 2 / 490), "f1", 0.8, PAIRED), 500),
    (Problem("F1, 2 errors in 100", labels(0.495, 0.98, 0.02), "f1", 0.98, PAIRED), 100),
    (Problem("AUC of 0.95, 10 positives", scores(10, 0.95), "auc", 0.95, PAIRED), 200),
    (Problem("the same, positives twice as spread", scores(10, 0.95, 2), "auc", 0.95, PAIRED), 200),
    (Problem("AUC of 0.99, 30 against 30", scores(30, 0.99), "auc", 0.99, PAIRED), 60),
    (
        Problem("a share of 0.3 in 8 uneven clusters", uneven_clusters(0.3), CLICKS, 0.3, BY_USER),
        300,
    ),
    (Problem("a share of 0.03 in them", uneven_clusters(0.03), CLICKS, 0.03, BY_USER), 300),
    (
        Problem("`Bayesian`, 2 events", coded(0, 1, 0.01), "mean", 0.01, {"scheme": bf.Bayesian()}),
        200,
    ),
]


def row(problem: Problem, n: int) -> list[str]:
    warnings.simplefilter("ignore", RuntimeWarning)
    rng = np.random.default_rng(n)
    ends = np.empty((DATA_SETS, 2, 2))
    for pair in ends:
        data = problem.draw(rng, n)
        result = bf.bootstrap(
            data, problem.statistic, n_resamples=999, max_failed=0.5, rng=rng, **problem.options
        )
        pair[:] = result.confidence_interval, result.interval(method="percentile")
    covers = 100 * ((ends[..., 0] <= problem.truth) & (problem.truth <= ends[..., 1])).mean(axis=0)
    default, percentile = np.diff(ends)[..., 0].mean(axis=0)
    return [problem.name, *(f"{each:.1f}" for each in covers), f"{default / percentile:.2f}"]


def rare_events() -> None:
    rows = Parallel(-1)(delayed(row)(*each) for each in PROBLEMS)
    print_table(["coverage of 95%", "default", "percentile", "ratio of mean widths"], rows)
