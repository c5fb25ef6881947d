"""Cross-validation jobs."""

from __future__ import annotations

import bootfold as bf
import numpy as np
import statsmodels.api as sm
from harness import Call, Race
from sklearn import linear_model, model_selection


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
