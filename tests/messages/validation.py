"""The refusals of cross-validation and the models: each call, with the type of its error."""

import bootfold as bf
import numpy as np
import scipy.sparse
from bootfold import cross_validate, tune, tune_threshold
from bootfold.models import KNNClassifier, KNNRegressor, Linear, Logistic, Stepwise
from sklearn.model_selection import KFold

X, Y, CLASSES = np.arange(12.0), np.sin(np.arange(12)), np.arange(12) % 2
WORDS = np.array(["no", "yes"])[CLASSES]


def saying(answer):
    return lambda X, y, new: np.repeat([answer], len(new), axis=0)


def undefined(truth, prediction):
    return np.nan


def pair(truth, prediction):
    return [0, 1]


class Plain:
    _estimator_type = "classifier"

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.zeros(len(X))


REFUSALS = {
    "X without columns": (lambda: Linear().fit(np.empty((3, 0)), [1, 2, 3]), ValueError),
    "X of one level": (lambda: Linear().fit(["a", "a"], [1, 2]), ValueError),
    "predict with other columns": (lambda: Linear().fit(X, Y).predict(np.c_[X, X]), ValueError),
    "weights all zero": (lambda: Linear().fit(X, Y, 0 * X), ValueError),
    "too many levels": (
        lambda: Linear().fit(np.arange(5001).astype(str), np.arange(5001)),
        ValueError,
    ),
    "degree too high": (lambda: Linear(51).fit(X, Y), ValueError),
    "too many terms": (lambda: Linear(2).fit(np.eye(99), np.arange(99)), ValueError),
    "logistic too large": (lambda: Logistic().fit(np.eye(102), np.arange(102)), ValueError),
    "predict before fit": (lambda: Linear().predict(X), ValueError),
    "fit without y": (lambda: Linear().fit(X, None), ValueError),
    "sparse X": (lambda: Linear().fit(scipy.sparse.eye(12), Y), TypeError),
    "more neighbours than rows": (lambda: KNNRegressor(13).fit(X, Y).predict(X), ValueError),
    "absent loss": (lambda: cross_validate(Linear(), X, Y)["mae"], KeyError),
    "bootstrap error undefined": (
        lambda: bf.bootstrap_error(Linear(), X, Y, loss=undefined),
        ValueError,
    ),
    "bootstrap error of two losses": (
        lambda: bf.bootstrap_error(Linear(), X, Y, loss=["mse", "mae"]),
        ValueError,
    ),
    "no models": (lambda: bf.compare({}, X, Y), ValueError),
    "models of two kinds": (
        lambda: bf.compare({"a": Linear(), "b": Logistic()}, X, CLASSES),
        ValueError,
    ),
    "mse of text": (lambda: cross_validate(Logistic(), X, WORDS, loss="mse"), TypeError),
    "auc of a regression": (lambda: cross_validate(Linear(), X, CLASSES, score="auc"), ValueError),
    "leak check without a function": (lambda: bf.leak_check(3, X, Y), TypeError),
    "leak check undefined": (
        lambda: bf.leak_check(lambda X, y: y, X, Y, loss=undefined),
        ValueError,
    ),
    "loss returns a pair": (lambda: cross_validate(Linear(), X, Y, cv=3, loss=pair), ValueError),
    "loss takes no weights": (
        lambda: cross_validate(Linear(), X, Y, cv=3, loss=undefined, sample_weight=X + 1),
        ValueError,
    ),
    "no losses": (lambda: cross_validate(Linear(), X, Y, loss=[]), ValueError),
    "unknown loss": (lambda: cross_validate(Linear(), X, Y, loss="l2"), ValueError),
    "loss is a number": (lambda: cross_validate(Linear(), X, Y, loss=3), TypeError),
    "split out of range": (lambda: cross_validate(Linear(), X, Y, cv=[([0, 1], [12])]), ValueError),
    "no splits": (lambda: cross_validate(Linear(), X, Y, cv=iter([])), ValueError),
    "split tests nothing": (lambda: cross_validate(Linear(), X, Y, cv=[([0, 1], [])]), ValueError),
    "cv is a fraction": (lambda: cross_validate(Linear(), X, Y, cv=0.5), TypeError),
    "unseeded splitter": (
        lambda: cross_validate(Linear(), X, Y, cv=KFold(shuffle=True), rng=1),
        ValueError,
    ),
    "model as text": (lambda: cross_validate("linear", X, Y), TypeError),
    "too many probabilities": (
        lambda: cross_validate(saying([0.2, 0.3, 0.5]), X, CLASSES, cv=3, score="auc"),
        ValueError,
    ),
    "too few predictions": (
        lambda: cross_validate(lambda *_: [0], X, CLASSES, cv=3, loss="error_rate"),
        ValueError,
    ),
    "two predictions for each row": (lambda: cross_validate(saying([0, 1]), X, Y), ValueError),
    "unknown predicted class": (
        lambda: cross_validate(saying("maybe"), X, WORDS, cv=3),
        ValueError,
    ),
    "residuals without y": (lambda: bf.loo_residuals(X, None), TypeError),
    "groups of the wrong length": (lambda: bf.kfold_labels(5, 2, groups=X), ValueError),
    "out of bag of one row": (lambda: next(bf.OutOfBag().split([1])), ValueError),
    "count of splits without X": (lambda: bf.LeaveOneOut().get_n_splits(), ValueError),
    "leave one out of one row": (lambda: next(bf.LeaveOneOut().split([1])), ValueError),
    "rolling origin too short": (lambda: next(bf.RollingOrigin(gap=9).split(X)), ValueError),
    "one row": (lambda: cross_validate(Linear(), [1], [1]), ValueError),
    "groups by column name": (
        lambda: cross_validate(Linear(), {"x": X, "user": CLASSES}, Y, groups="user"),
        TypeError,
    ),
    "one class": (lambda: cross_validate(Logistic(), X, 0 * CLASSES), ValueError),
    "positive for a regression": (lambda: cross_validate(Linear(), X, Y, positive=1), ValueError),
    "threshold with repeats": (
        lambda: tune_threshold(None, Y, CLASSES, loss="error_rate", cv=bf.KFold(2, repeats=2)),
        ValueError,
    ),
    "threshold confidence without a cap": (
        lambda: tune_threshold(None, Y, CLASSES, loss="error_rate", confidence_level=0.9),
        ValueError,
    ),
    "threshold with one positive": (
        lambda: tune_threshold(None, Y, X == 0, loss="error_rate"),
        ValueError,
    ),
    "threshold without probabilities": (
        lambda: tune_threshold(Plain(), X, CLASSES, loss="error_rate"),
        ValueError,
    ),
    "threshold of three classes": (
        lambda: tune_threshold(None, Y, X % 3, loss="error_rate"),
        ValueError,
    ),
    "threshold for auc": (lambda: tune_threshold(None, Y, CLASSES, score="auc"), ValueError),
    "no grid": (lambda: tune(Linear(), [], X, Y), ValueError),
    "test is a fraction": (lambda: tune(Linear(), {"degree": [1]}, X, Y, test=0.2), TypeError),
    "grid is a number": (lambda: tune(Linear(), 3, X, Y), TypeError),
    "unknown setting": (lambda: tune(Plain(), {"depth": [1]}, X, CLASSES), ValueError),
    "complexity as text": (
        lambda: tune(Linear(), {"degree": [1]}, X, Y, complexity="degree"),
        TypeError,
    ),
    "setting without values": (lambda: tune(Linear(), {"degree": []}, X, Y), ValueError),
    "approximate loo of stepwise": (
        lambda: cross_validate(Stepwise(1), X, Y, cv="approximate-loo"),
        ValueError,
    ),
    "approximate loo with groups": (
        lambda: cross_validate(Logistic(), X, CLASSES, cv="approximate-loo", groups=X // 2),
        ValueError,
    ),
    "approximate loo of neighbours": (
        lambda: cross_validate(KNNClassifier(), X, CLASSES, cv="approximate-loo"),
        ValueError,
    ),
}
