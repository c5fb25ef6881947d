"""The refusals of cross-validation and the models, word for word."""

import bootfold as bf
import numpy as np
import pytest
import scipy.sparse
from bootfold import cross_validate, tune, tune_threshold
from bootfold.models import KNNClassifier, KNNRegressor, Linear, Logistic, Stepwise
from sklearn.model_selection import KFold
from support import refused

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


REFUSALS = [
    (
        lambda: Linear().fit(np.empty((3, 0)), [1, 2, 3]),
        ValueError,
        "X is empty: it has 0 feature(s) (shape=(3, 0)) while a minimum of 1 is required, of rows "
        "too",
    ),
    (
        lambda: Linear().fit(["a", "a"], [1, 2]),
        ValueError,
        "X has only categorical columns of one level",
    ),
    (
        lambda: Linear().fit(X, Y).predict(np.c_[X, X]),
        ValueError,
        "X has 2 features, but Linear is expecting 1 features as input",
    ),
    (
        lambda: Linear().fit(X, Y, 0 * X),
        ValueError,
        "sample_weight is zero in every row; some weight must be positive",
    ),
    (
        lambda: Linear().fit(np.arange(5001).astype(str), np.arange(5001)),
        ValueError,
        "X has 5,001 levels, and at most 5,000 can be dummy-coded",
    ),
    (
        lambda: Linear(51).fit(X, Y),
        ValueError,
        "degree must be a whole number from 0 to 50, not 51",
    ),
    (
        lambda: Linear(2).fit(np.eye(99), np.arange(99)),
        ValueError,
        "degree=2 on 99 columns has more than the 5000 terms allowed",
    ),
    (
        lambda: Logistic().fit(np.eye(102), np.arange(102)),
        ValueError,
        "a logistic fit has at most 10000 coefficients, and this has 10302",
    ),
    (lambda: Linear().predict(X), ValueError, "this Linear is not fitted yet; call fit first"),
    (
        lambda: Linear().fit(X, None),
        ValueError,
        "Linear requires y to be passed, but the target y is None",
    ),
    (
        lambda: Linear().fit(scipy.sparse.eye(12), Y),
        TypeError,
        "the built-in models need dense X, not a sparse matrix; pass X.toarray(), or use another "
        "model",
    ),
    (
        lambda: KNNRegressor(13).fit(X, Y).predict(X),
        ValueError,
        "k=13 is more than the 12 training rows",
    ),
    (
        lambda: cross_validate(Linear(), X, Y)["mae"],
        KeyError,
        "there is no loss or score 'mae'; there are 'mse'",
    ),
    (
        lambda: bf.bootstrap_error(Linear(), X, Y, loss=undefined),
        ValueError,
        "undefined is undefined for some resamples; use a loss that is a mean over rows",
    ),
    (
        lambda: bf.bootstrap_error(Linear(), X, Y, loss=["mse", "mae"]),
        ValueError,
        "pass one loss or score, not 2",
    ),
    (
        lambda: bf.compare({}, X, Y),
        ValueError,
        "models must be a dict of at least two models by name, not {}",
    ),
    (
        lambda: bf.compare({"a": Linear(), "b": Logistic()}, X, CLASSES),
        ValueError,
        "the models are a mix of classifiers and regressors",
    ),
    (
        lambda: cross_validate(Logistic(), X, WORDS, loss="mse"),
        TypeError,
        "mse needs numbers, but y holds text",
    ),
    (
        lambda: cross_validate(Linear(), X, CLASSES, score="auc"),
        ValueError,
        "auc is for classifiers, but the model is a regressor",
    ),
    (
        lambda: bf.leak_check(3, X, Y),
        TypeError,
        "procedure must be a function (X, y) -> held-out predictions, not 3",
    ),
    (
        lambda: bf.leak_check(lambda X, y: y, X, Y, loss=undefined),
        ValueError,
        "undefined is undefined for some shuffles; use a loss that is a mean over rows",
    ),
    (
        lambda: cross_validate(Linear(), X, Y, cv=3, loss=pair),
        ValueError,
        "pair must return one number, or one for each of the 4 rows, not array([0, 1])",
    ),
    (
        lambda: cross_validate(Linear(), X, Y, cv=3, loss=undefined, sample_weight=X + 1),
        ValueError,
        "undefined cannot take the weights; give it a sample_weight parameter, or return a value "
        "for each row",
    ),
    (lambda: cross_validate(Linear(), X, Y, loss=[]), ValueError, "loss is an empty list"),
    (
        lambda: cross_validate(Linear(), X, Y, loss="l2"),
        ValueError,
        "loss must be a function or one of 'mse', 'rmse', 'mae', 'error_rate', "
        "'false_negative_rate', 'false_positive_rate', 'log_loss', 'brier', not 'l2'",
    ),
    (
        lambda: cross_validate(Linear(), X, Y, loss=3),
        TypeError,
        "loss must be a metric's name, a function or a list of them, not 3",
    ),
    (
        lambda: cross_validate(Linear(), X, Y, cv=[([0, 1], [12])]),
        ValueError,
        "each side of a split must be row numbers from 0 to 11, or a mask, not [12]",
    ),
    (
        lambda: cross_validate(Linear(), X, Y, cv=iter([])),
        ValueError,
        "cv gave no splits; if it is a generator, it may be used up",
    ),
    (
        lambda: cross_validate(Linear(), X, Y, cv=[([0, 1], [])]),
        ValueError,
        "split 0 has no test rows",
    ),
    (
        lambda: cross_validate(Linear(), X, Y, cv=0.5),
        TypeError,
        'cv must be a number of folds, "loo", "approximate-loo", a splitter, or (train, test) '
        "pairs, not 0.5",
    ),
    (
        lambda: cross_validate(Linear(), X, Y, cv=KFold(shuffle=True), rng=1),
        ValueError,
        "rng=1 cannot seed KFold(n_splits=5, random_state=None, shuffle=True); give it a "
        "random_state",
    ),
    (
        lambda: cross_validate("linear", X, Y),
        TypeError,
        "model must be an object with fit and predict, or a function (X_train, y_train, X_test), "
        "not 'linear'",
    ),
    (
        lambda: cross_validate(saying([0.2, 0.3, 0.5]), X, CLASSES, cv=3, score="auc"),
        ValueError,
        "the model gave 3 scores per row for 2 classes",
    ),
    (
        lambda: cross_validate(lambda *_: [0], X, CLASSES, cv=3, loss="error_rate"),
        ValueError,
        "the model's prediction has 1 row for 4 test rows",
    ),
    (
        lambda: cross_validate(saying([0, 1]), X, Y),
        ValueError,
        "the model's prediction must have one column, not 2",
    ),
    (
        lambda: cross_validate(saying("maybe"), X, WORDS, cv=3),
        ValueError,
        "the model's prediction has 'maybe', which is not a class of y",
    ),
    (lambda: bf.loo_residuals(X, None), TypeError, "y must be an array, not None"),
    (
        lambda: bf.kfold_labels(5, 2, groups=X),
        ValueError,
        "groups has 12 rows, but there are 5 to split",
    ),
    (
        lambda: next(bf.OutOfBag().split([1])),
        ValueError,
        "a bootstrap needs at least 2 to choose from, not 1 row",
    ),
    (
        lambda: bf.LeaveOneOut().get_n_splits(),
        ValueError,
        "the number of leave-one-out splits depends on X",
    ),
    (
        lambda: next(bf.LeaveOneOut().split([1])),
        ValueError,
        "leave-one-out needs at least 2 to choose from, not 1 row",
    ),
    (
        lambda: next(bf.RollingOrigin(gap=9).split(X)),
        ValueError,
        "RollingOrigin(n_splits=5, test_size=None, gap=9, window=None) needs at least 20, but "
        "there are 12 rows",
    ),
    (
        lambda: cross_validate(Linear(), [1], [1]),
        ValueError,
        "the data have 1 complete row, and at least 2 are needed",
    ),
    (
        lambda: cross_validate(Linear(), {"x": X, "user": CLASSES}, Y, groups="user"),
        TypeError,
        "groups must be an array, not the name 'user'; pass X['user'], and drop that column from X",
    ),
    (
        lambda: cross_validate(Logistic(), X, 0 * CLASSES),
        ValueError,
        "y has only the class 0; classification needs at least 2",
    ),
    (
        lambda: cross_validate(Linear(), X, Y, positive=1),
        ValueError,
        "positive=1 names a class, but this is a regression",
    ),
    (
        lambda: tune_threshold(None, Y, CLASSES, loss="error_rate", cv=bf.KFold(2, repeats=2)),
        ValueError,
        "cv must test each row once at most, since a second score of a row is no new evidence",
    ),
    (
        lambda: tune_threshold(None, Y, CLASSES, loss="error_rate", confidence_level=0.9),
        ValueError,
        "confidence_level=0.9 is for a cap on a rate, and means nothing for a loss",
    ),
    (
        lambda: tune_threshold(None, Y, X == 0, loss="error_rate"),
        ValueError,
        "one class is too rare, or all in one fold, to choose a threshold on some rows and judge "
        "it on others",
    ),
    (
        lambda: tune_threshold(Plain(), X, CLASSES, loss="error_rate"),
        ValueError,
        "tune_threshold needs a model with predict_proba or decision_function",
    ),
    (
        lambda: tune_threshold(None, Y, X % 3, loss="error_rate"),
        ValueError,
        "tune_threshold needs 2 classes, but y has 3",
    ),
    (
        lambda: tune_threshold(None, Y, CLASSES, score="auc"),
        ValueError,
        "score must be one metric of labels, which a threshold can change",
    ),
    (lambda: tune(Linear(), [], X, Y), ValueError, "grid is empty"),
    (
        lambda: tune(Linear(), {"degree": [1]}, X, Y, test=0.2),
        TypeError,
        "test must be a pair (X, y), not 0.2",
    ),
    (
        lambda: tune(Linear(), 3, X, Y),
        TypeError,
        "grid must be a dict of lists of values, or a list of such dicts, not 3",
    ),
    (
        lambda: tune(Plain(), {"depth": [1]}, X, CLASSES),
        ValueError,
        "Plain has no set_params, and no attribute 'depth'",
    ),
    (
        lambda: tune(Linear(), {"degree": [1]}, X, Y, complexity="degree"),
        TypeError,
        "complexity must be a function from the settings to a number, not 'degree'",
    ),
    (lambda: tune(Linear(), {"degree": []}, X, Y), ValueError, "grid['degree'] is empty"),
    (
        lambda: cross_validate(Stepwise(1), X, Y, cv="approximate-loo"),
        ValueError,
        'cv="approximate-loo" is for Logistic and Linear without groups; use cv="loo" or K-fold',
    ),
    (
        lambda: cross_validate(Logistic(), X, CLASSES, cv="approximate-loo", groups=X // 2),
        ValueError,
        'cv="approximate-loo" is for Logistic and Linear without groups; use cv="loo" or K-fold',
    ),
    (
        lambda: cross_validate(KNNClassifier(), X, CLASSES, cv="approximate-loo"),
        ValueError,
        'cv="approximate-loo" is for Logistic and Linear without groups; use cv="loo" or K-fold',
    ),
]


@pytest.mark.parametrize(
    ("call", "kind", "message"), REFUSALS, ids=[own[2][:50] for own in REFUSALS]
)
def test_a_refusal_names_its_cause(call, kind, message):
    with refused(message, kind):
        call()
