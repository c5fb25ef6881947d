"""Splitters, models and choosing, beside scikit-learn with its quickest solver, with and without
``n_jobs``. Its splits are made in advance.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
from bootfold import models
from harness import Call, Race
from sklearn import model_selection as selection
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from validation_jobs import MSE, with_sklearn

from . import add, correlated, generator, job, skewed, tied, uneven_ids, words

FOLDS = bf.KFold(5, rng=1)


def workers(model: Any, y: np.ndarray) -> int | None:
    """An outside model gets workers where scikit-learn gains from them."""
    return -1 if isinstance(model, DecisionTreeRegressor) and len(y) > 1000 else None


def least_squares() -> Ridge:
    return Ridge(1e-12, solver="cholesky")


def splitting(n: int, ours: Any, theirs: Any, has_groups: bool = False) -> Race:
    arguments = (
        np.empty((n, 1)),
        generator().permutation(n) % 5 % 3,
        uneven_ids(n) if has_groups else None,
    )

    def rows(splitter: Any) -> Call:
        return lambda: sum(len(train) + len(test) for train, test in splitter.split(*arguments))

    return Race(rows(ours), {"scikit-learn": rows(theirs)}, 0)


SHUFFLED = {"shuffle": True, "random_state": 1}
add("KFold", lambda n: splitting(n, FOLDS, selection.KFold(5, **SHUFFLED)))
add(
    "KFold, stratified",
    lambda n: splitting(n, bf.KFold(5, stratify=True), selection.StratifiedKFold(5, **SHUFFLED)),
)
add(
    "KFold, uneven groups", lambda n: splitting(n, FOLDS, selection.GroupKFold(5, **SHUFFLED), True)
)
add("HoldOut", lambda n: splitting(n, bf.HoldOut(0.2, 3), selection.ShuffleSplit(3, test_size=0.2)))
add(
    "HoldOut, stratified",
    lambda n: splitting(
        n, bf.HoldOut(0.2, 3, True), selection.StratifiedShuffleSplit(3, test_size=0.2)
    ),
)
add("LeaveOneOut", lambda n: splitting(n, bf.LeaveOneOut(), selection.LeaveOneOut()), most=1000)
add("RollingOrigin", lambda n: splitting(n, bf.RollingOrigin(), selection.TimeSeriesSplit()))


@job("OutOfBag")
def _(n: int) -> Race:
    def by_numpy() -> float:
        rng = generator()
        trains = (rng.integers(n, size=n) for _ in range(10))
        return sum(len(np.flatnonzero(np.bincount(own, minlength=n) == 0)) for own in trains)

    X = np.empty((n, 1))
    return Race(
        lambda: sum(len(test) for _, test in bf.OutOfBag(10).split(X)),
        {"numpy": by_numpy},
        8 * np.sqrt(n),
    )


@job("kfold_labels, strata")
def _(n: int) -> Race:
    strata = tied(n) % 3

    def by_numpy() -> np.ndarray:
        order, labels = generator().permutation(n), np.empty(n, int)
        labels[order[strata.astype(np.int8)[order].argsort(kind="stable")]] = np.arange(n) % 5
        return labels

    return Race(
        lambda: bf.kfold_labels(n, 5, strata=strata, rng=1),
        {"numpy": by_numpy},
        0,
        digest=np.bincount,
    )


def leaving_one_out(X: Any, y: np.ndarray) -> Race:
    ridge = RidgeCV(alphas=[1e-12], store_cv_results=True)
    peers = {"scikit-learn": lambda: np.sqrt(ridge.fit(np.asarray(X, float), y).cv_results_[:, 0])}
    return Race(lambda: bf.loo_residuals(X, y), peers, 1e-5, digest=np.abs)


def reformed(n: int, form: Callable[[np.ndarray], Any]) -> tuple[Any, np.ndarray]:
    X, y = correlated(n, 8)
    return form(X), y


add("loo_residuals, correlated", lambda n: leaving_one_out(*correlated(n, 8)))
add(
    "loo_residuals, float32 in Fortran order",
    lambda n: leaving_one_out(*reformed(n, lambda X: X.astype(np.float32, order="F"))),
)


@job("leverage")
def _(n: int) -> Race:
    X, _ = correlated(n, 8)

    def by_numpy() -> np.ndarray:
        centred = X - X.mean(axis=0)
        white = centred @ np.linalg.inv(np.linalg.cholesky(centred.T @ centred)).T
        return 1 / n + np.vecdot(white, white)

    return Race(lambda: bf.leverage(X), {"numpy": by_numpy}, 1e-9)


def validating(
    ours: Any,
    theirs: Any,
    X: Any,
    y: np.ndarray,
    loss: str = "mse",
    cv: Any = FOLDS,
    tolerance: float = 1e-6,
    prepare: Callable[[Any], Any] = lambda X: X,
    **options: Any,
) -> Race:
    pairs, scoring = (
        list(cv.split(y, y, options.get("groups"))),
        {"mse": MSE, "log_loss": "neg_log_loss", "error_rate": "accuracy"}[loss],
    )

    def peer(n_jobs: int | None) -> np.ndarray:
        scores = selection.cross_val_score(
            theirs, prepare(X), y, cv=pairs, scoring=scoring, n_jobs=n_jobs
        )
        return (loss == "error_rate") - scores

    def call() -> np.ndarray:
        return bf.cross_validate(
            ours, X, y, cv=cv, loss=loss, n_jobs=workers(ours, y), **options
        ).folds

    return Race(call, with_sklearn(peer), tolerance * np.maximum(call(), 1))


def linear(X: Any, y: np.ndarray, **options: Any) -> Race:
    return validating(models.Linear(), least_squares(), X, y, **options)


add("Linear, correlated", lambda n: linear(*correlated(n, 8)))
add(
    "Linear, lists",
    lambda n: linear(*reformed(n, np.ndarray.tolist), prepare=np.array),
    most=100_000,
)
add("Linear, pandas", lambda n: linear(*reformed(n, pd.DataFrame), prepare=np.asarray))
add("Linear, Polars", lambda n: linear(*reformed(n, pl.DataFrame), prepare=np.asarray))
add("Linear, uneven groups", lambda n: linear(*correlated(n, 3), groups=uneven_ids(n)))
add("Linear, rolling origin", lambda n: linear(*correlated(n, 2), cv=bf.RollingOrigin(3)))


@job("Linear, a text column", most=100_000)
def _(n: int) -> Race:
    X, y = correlated(n, 3)
    table = pd.DataFrame(X).add_prefix("x").assign(kind=words(n, 3 if n < 100 else 40))
    return linear(
        table, y, prepare=lambda table: pd.get_dummies(table, drop_first=True).to_numpy(float)
    )


@job("ridge, 1,500 columns", most=1000)
def _(n: int) -> Race:
    X, y = correlated(n, 1500)
    return validating(models.Linear(ridge=1e4), Ridge(1e4), X, y)


@job("ridge, 300 columns", most=100_000)
def _(n: int) -> Race:
    X, y = correlated(n, 300)
    return validating(models.Linear(ridge=1e4), Ridge(1e4), X, y)


def classified(n: int, p: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = correlated(n, p)
    return X, y.argsort().argsort() * count // n


STRATIFIED = bf.KFold(5, stratify=True, rng=1)
for name, count, most in (
    ("Logistic, correlated", 2, 10**7),
    ("Logistic, four classes", 4, 100_000),
):
    add(
        name,
        lambda n, count=count: validating(
            models.Logistic(ridge=1),
            LogisticRegression(solver="newton-cholesky"),
            *classified(n, 4, count),
            "log_loss",
            STRATIFIED,
            0.01,
        ),
        most,
    )
add(
    "KNNRegressor, 3 columns",
    lambda n: validating(models.KNNRegressor(), KNeighborsRegressor(), *correlated(n, 3)),
    most=100_000,
)
for p in (12, 60):
    add(
        f"KNNClassifier, {p} columns",
        lambda n, p=p: validating(
            models.KNNClassifier(),
            KNeighborsClassifier(algorithm="brute"),
            skewed(n, p),
            tied(n) % 3,
            "error_rate",
            tolerance=1e-4,
        ),
        most=100_000,
    )
add(
    "Screened, 5 of 200 columns",
    lambda n: validating(
        models.Screened(models.Linear(), 5),
        make_pipeline(SelectKBest(f_regression, k=5), least_squares()),
        *correlated(n, 200),
    ),
    most=100_000,
)
RIDGES = np.logspace(-2, 3, 8)
add(
    "Tuned, nested",
    lambda n: validating(
        models.Tuned(models.Linear(), {"ridge": RIDGES}, cv=bf.KFold(5, shuffle=False)),
        selection.GridSearchCV(Ridge(), {"alpha": RIDGES}, scoring=MSE),
        *correlated(n, 4),
    ),
    most=100_000,
)
TREE = DecisionTreeRegressor(max_depth=2, random_state=0)
add(
    "an outside model, pandas",
    lambda n: validating(TREE, TREE, *reformed(n, pd.DataFrame)),
    100_000,
    True,
)


def line(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    return new @ np.linalg.solve(X.T @ X, X.T @ y)


@job("a function as the model", is_callback=True)
def _(n: int) -> Race:
    X, y = correlated(n, 3)

    def loop() -> list[float]:
        pairs = selection.KFold(5).split(X)
        return [
            np.mean((line(X[train], y[train], X[test]) - y[test]) ** 2) for train, test in pairs
        ]

    return Race(
        lambda: bf.cross_validate(line, X, y, cv=bf.KFold(5, shuffle=False)).folds,
        {"a loop": loop},
        1e-9,
    )


def searching(
    ours: Any, grid: Any, theirs: Any, their_grid: Any, X: np.ndarray, y: np.ndarray
) -> Race:
    pairs = list(FOLDS.split(X))

    def search(n_jobs: int | None) -> np.ndarray:
        return (
            -selection.GridSearchCV(theirs, their_grid, scoring=MSE, cv=pairs, n_jobs=n_jobs)
            .fit(X, y)
            .cv_results_["mean_test_score"]
        )

    return Race(
        lambda: bf.tune(ours, grid, X, y, cv=FOLDS, n_jobs=workers(ours, y)).estimates,
        with_sklearn(search),
        1e-6,
    )


add(
    "tune, 8 ridges",
    lambda n: searching(
        models.Linear(), {"ridge": RIDGES}, Ridge(), {"alpha": RIDGES}, *correlated(n, 4)
    ),
)
DEPTHS = {"max_depth": [1, 2, 3]}
add(
    "tune, an outside model",
    lambda n: searching(TREE, DEPTHS, TREE, DEPTHS, *correlated(n, 2)),
    100_000,
    True,
)


@job("compare", most=100_000)
def _(n: int) -> Race:
    (X, y), pairs = correlated(n, 3), list(FOLDS.split(range(n)))
    ours = {"line": models.Linear(), "near": models.KNNRegressor()}

    def peer(n_jobs: int | None) -> list[float]:
        theirs = least_squares(), KNeighborsRegressor()
        return [
            -selection.cross_val_score(own, X, y, cv=pairs, scoring=MSE, n_jobs=n_jobs).mean()
            for own in theirs
        ]

    return Race(lambda: bf.compare(ours, X, y, cv=FOLDS).estimates, with_sklearn(peer), 1e-6)


@job("tune_threshold")
def _(n: int) -> Race:
    X, y = classified(n, 2, 2)

    def peer(n_jobs: int | None) -> float:
        model = LogisticRegression(solver="newton-cholesky")
        return (
            1
            - selection.TunedThresholdClassifierCV(
                model, scoring="accuracy", cv=STRATIFIED, n_jobs=n_jobs
            )
            .fit(X, y)
            .best_score_
        )

    def ours() -> float:
        return bf.tune_threshold(
            models.Logistic(ridge=1), X, y, loss="error_rate", cv=STRATIFIED
        ).error_rate

    return Race(ours, with_sklearn(peer), 1.5 / np.sqrt(n) + 1e-3)


@job("bootstrap_error")
def _(n: int) -> Race:
    (X, y), count = correlated(n, 3), 200 if n <= 1000 else 20 if n <= 10**5 else 4

    def loop() -> float:
        rng, (totals, times), design = generator(), np.zeros((2, n)), np.c_[np.ones(n), X]
        for _ in range(count):
            rows = rng.integers(n, size=n)
            is_out = np.bincount(rows, minlength=n) == 0
            totals += is_out * (line(design.take(rows, 0), y[rows], design) - y) ** 2
            times += is_out
        return np.mean(totals[times > 0] / times[times > 0])

    return Race(
        lambda: bf.bootstrap_error(models.Linear(), X, y, n_resamples=count, rng=1).out_of_bag,
        {"numpy": loop},
        1 / np.sqrt(n),
    )


@job("leak_check", most=100_000, is_callback=True)
def _(n: int) -> Race:
    X, y = correlated(n, 3)

    def procedure(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return selection.cross_val_predict(least_squares(), X, y, cv=3)

    def loop() -> float:
        shuffles = map(generator().permutation, [y] * 20)
        return np.mean([np.mean((procedure(X, own) - own) ** 2) for own in shuffles])

    return Race(
        lambda: bf.leak_check(procedure, X, y, rng=1).shuffled.mean(), {"a loop": loop}, 30 / n
    )


def fitting(ours: Any, theirs: Any, X: np.ndarray, y: np.ndarray, tolerance: float = 1e-6) -> Race:
    peers = {"scikit-learn": lambda: theirs.fit(X, y).predict(X)}
    return Race(lambda: ours.fit(X, y).predict(X), peers, tolerance, digest=np.mean)


add(
    "fit and predict: Linear",
    lambda n: fitting(models.Linear(), least_squares(), *correlated(n, 8)),
)
add(
    "fit and predict: Logistic",
    lambda n: fitting(
        models.Logistic(ridge=1),
        LogisticRegression(solver="newton-cholesky"),
        *classified(n, 4, 2),
        0.002,
    ),
)
add(
    "fit and predict: KNN",
    lambda n: fitting(
        models.KNNRegressor(),
        KNeighborsRegressor(n_jobs=-1 if n > 1000 else None),
        *correlated(n, 3),
    ),
    most=100_000,
)
