"""Cross-validation jobs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bootfold as bf
import numpy as np
import statsmodels.api as sm
from bootfold.models import KNNRegressor, Linear, Logistic, Stepwise
from cvmatrix import CVMatrix
from harness import Call, Race
from joblib import Parallel, delayed
from sklearn import (
    feature_selection,
    linear_model,
    model_selection,
    neighbors,
    pipeline,
    preprocessing,
    tree,
)

MSE = "neg_mean_squared_error"


def regression(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X @ (rng.normal(size=p) / np.arange(1, p + 1)) + rng.normal(size=n)


def kfold_labels(n: int) -> Race:
    labels = np.arange(n) % 10
    libraries = {"numpy": lambda: np.random.default_rng(1).permutation(labels)}
    return Race(lambda: bf.kfold_labels(n, 10, rng=1), libraries, 0, digest=np.bincount)


def kfold_split(n: int) -> Race:
    X = np.empty((n, 1))

    def sizes(splitter: bf.KFold) -> Call:
        return lambda: [(len(train), len(test)) for train, test in splitter.split(X)]

    peer = model_selection.KFold(10, shuffle=True, random_state=1)
    return Race(sizes(bf.KFold(10, rng=1)), {"scikit-learn": sizes(peer)}, 0)


def loo_residuals(n: int, p: int) -> Race:
    X, y = regression(n, p)

    def by_cholesky() -> np.ndarray:
        centred, response = X - X.mean(axis=0), y - y.mean()
        white = centred @ np.linalg.inv(np.linalg.cholesky(centred.T @ centred)).T
        residuals = response - white @ (response @ white)
        return residuals / (1 - 1 / n - np.einsum("ij,ij->i", white, white))

    def by_ridge(mode: str) -> Call:
        ridge = linear_model.RidgeCV(alphas=[1e-9], store_cv_results=True, gcv_mode=mode)
        return lambda: np.sqrt(ridge.fit(X, y).cv_results_[:, 0])

    libraries = {
        "statsmodels": lambda: sm.OLS(y, sm.add_constant(X)).fit().get_influence().resid_press,
        "scikit-learn": by_ridge("auto"),
    }
    return Race(
        lambda: bf.loo_residuals(X, y), libraries, 1e-6, {"numpy": by_cholesky}, digest=np.abs
    )


def folds_of(n: int) -> tuple[bf.KFold, list[tuple[np.ndarray, np.ndarray]]]:
    """Our splitter, and its splits made in advance for the peers."""
    splitter = bf.KFold(10, rng=1)
    return splitter, list(splitter.split(range(n)))


def with_sklearn(job: Callable[..., Any], *arguments: Any, **options: Any) -> dict[str, Call]:
    """Serial, where BLAS has the cores, and with a worker for each core."""
    return {
        name: lambda n_jobs=n_jobs: job(*arguments, n_jobs=n_jobs, **options)
        for name, n_jobs in (("scikit-learn", None), ("scikit-learn (n_jobs)", -1))
    }


def _losses(
    model: Any, X: np.ndarray, y: np.ndarray, scoring: str = MSE, **options: Any
) -> np.ndarray:
    return -model_selection.cross_val_score(model, X, y, scoring=scoring, **options)


def _searched(model: Any, grid: Any, X: np.ndarray, y: np.ndarray, **options: Any) -> np.ndarray:
    search = model_selection.GridSearchCV(model, grid, scoring=MSE, **options)
    return -search.fit(X, y).cv_results_["mean_test_score"]


def least_squares(n: int, p: int) -> Race:
    (X, y), (splitter, pairs) = regression(n, p), folds_of(n)

    def by_cvmatrix() -> list[float]:
        matrices, losses = CVMatrix(scale_X=False, scale_Y=False, copy=False), []
        matrices.fit(X, y)
        for _, test in pairs:
            (gram, moments), (mean_x, _, mean_y, _) = matrices.training_XTX_XTY(test)
            slopes = np.linalg.solve(gram, moments)
            losses.append(
                np.mean((y[test] - (X[test] @ slopes + (mean_y - mean_x @ slopes)).ravel()) ** 2)
            )
        return losses

    # Its quickest solver; a ridge this small does not change the answer.
    libraries = with_sklearn(
        _losses, linear_model.Ridge(1e-12, solver="cholesky", copy_X=False), X, y, cv=pairs
    )
    return Race(
        lambda: bf.cross_validate(Linear(), X, y, cv=splitter).folds,
        libraries,
        1e-9,
        {"cvmatrix": by_cvmatrix},
    )


def ridge_path(n: int, p: int) -> Race:
    (X, y), ridges = regression(n, p), np.logspace(-2, 4, 50)
    peer = linear_model.RidgeCV(ridges)

    def ours() -> float:
        return bf.tune(Linear(), {"ridge": ridges}, X, y, cv="loo", training=False).estimates.min()

    return Race(ours, {"scikit-learn": lambda: -peer.fit(X, y).best_score_}, 1e-9)


def ten_degrees(n: int) -> Race:
    (X, y), (splitter, pairs), degrees = regression(n, 1), folds_of(n), range(1, 11)
    peer = pipeline.Pipeline(
        [
            ("terms", preprocessing.PolynomialFeatures()),
            ("fit", linear_model.LinearRegression(tol=1e-14)),
        ]
    )
    libraries = with_sklearn(_searched, peer, {"terms__degree": degrees}, X, y, cv=pairs)
    return Race(
        lambda: bf.tune(Linear(), {"degree": degrees}, X, y, cv=splitter).estimates, libraries, 1e-6
    )


def logistic(n: int, p: int) -> Race:
    (X, y), (splitter, pairs) = regression(n, p), folds_of(n)
    libraries = {}
    for solver in ("lbfgs", "newton-cholesky"):
        peer = linear_model.LogisticRegression(C=np.inf, solver=solver)
        libraries |= {
            f"{name}, {solver}": call
            for name, call in with_sklearn(
                _losses, peer, X, y > 0, "neg_log_loss", cv=pairs
            ).items()
        }
    return Race(
        lambda: bf.cross_validate(Logistic(), X, y > 0, cv=splitter, loss="log_loss").folds,
        libraries,
        1e-4,
    )


def twenty_neighbourhoods(n: int, p: int) -> Race:
    (X, y), (splitter, pairs), ks = regression(n, p), folds_of(n), range(1, 21)
    libraries = with_sklearn(
        _searched,
        neighbors.KNeighborsRegressor(algorithm="brute"),
        {"n_neighbors": ks},
        X,
        y,
        cv=pairs,
    )
    return Race(
        lambda: bf.tune(KNNRegressor(), {"k": ks}, X, y, cv=splitter, training=False).estimates,
        libraries,
        1e-9,
    )


def neighbours(n: int, p: int) -> Race:
    (X, y), (splitter, pairs) = regression(n, p), folds_of(n)
    libraries = with_sklearn(_losses, neighbors.KNeighborsRegressor(), X, y, cv=pairs)
    return Race(lambda: bf.cross_validate(KNNRegressor(), X, y, cv=splitter).folds, libraries, 1e-9)


def _selected_path(X: np.ndarray, y: np.ndarray, pairs: Any, n_jobs: int | None) -> np.ndarray:
    """One run of the selector per fold. It does not report its order, so the steps are logged."""

    class Logged(feature_selection.SequentialFeatureSelector):
        def _get_best_new_feature_score(self, *arguments: Any, **options: Any) -> Any:
            column, score = super()._get_best_new_feature_score(*arguments, **options)
            self.order = [*getattr(self, "order", []), column]
            return column, score

    def path(train: np.ndarray, test: np.ndarray) -> list[float]:
        rows, model, p = np.arange(len(train)), linear_model.LinearRegression(), X.shape[1]
        order = (
            Logged(model, n_features_to_select=p - 1, cv=[(rows, rows)])
            .fit(X[train], y[train])
            .order
        )
        subsets = [order[:size] for size in range(1, p)] + [list(range(p))]
        return [
            np.mean((model.fit(X[train][:, own], y[train]).predict(X[test][:, own]) - y[test]) ** 2)
            for own in subsets
        ]

    return np.mean(Parallel(n_jobs)(delayed(path)(*pair) for pair in pairs), axis=0)


def stepwise_path(n: int, p: int) -> Race:
    (X, y), (splitter, pairs) = regression(n, p), folds_of(n)
    libraries = {"scikit-learn (n_jobs)": lambda: _selected_path(X, y, pairs, -1)}
    return Race(
        lambda: bf.tune(Stepwise(1), {"size": range(1, p + 1)}, X, y, cv=splitter).estimates,
        libraries,
        1e-9,
    )


def small_tree(n: int, p: int) -> Race:
    (X, y), (splitter, pairs) = regression(n, p), folds_of(n)
    model = tree.DecisionTreeRegressor(max_depth=3, random_state=0)
    return Race(
        lambda: bf.cross_validate(model, X, y, cv=splitter).folds,
        with_sklearn(_losses, model, X, y, cv=pairs),
        1e-9,
    )
