"""Outside models get the values that scikit-learn's own cross-validation gives them.

Every fourth of its estimators runs by default; ``BOOTFOLD_ALL_ESTIMATORS=1`` runs them all.
"""

import os
import warnings
from functools import partial

import bootfold as bf
import numpy as np
import pytest
from sklearn import base, ensemble, feature_selection, linear_model, model_selection, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import all_estimators
from support import folds_by_row_number, normal

pytestmark = pytest.mark.filterwarnings("ignore")

# Positive, as some models require.
X, SPLITS = np.abs(normal(60, 3)), folds_by_row_number(60, 2)
AMOUNTS = X @ [1, 2, 3] + np.abs(normal(60, seed=1))
TWO = np.where(np.median(AMOUNTS) < AMOUNTS, "yes", "no")
THREE = np.digitize(AMOUNTS, np.quantile(AMOUNTS, [1 / 3, 2 / 3]))

CLASSIFIERS = [("logistic", LogisticRegression()), ("bayes", GaussianNB())]
REGRESSORS = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
COMPOSITES = [
    make_pipeline(StandardScaler(), svm.SVC()),
    make_pipeline(StandardScaler(), ensemble.StackingRegressor(REGRESSORS)),
    ensemble.StackingClassifier(CLASSIFIERS),
    ensemble.StackingRegressor(REGRESSORS),
    ensemble.VotingClassifier(CLASSIFIERS, voting="soft"),
    model_selection.GridSearchCV(svm.SVC(), {"gamma": [0.1, 1]}, cv=2),
    model_selection.GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("last", Ridge())]),
        {"last": [model for _, model in REGRESSORS]},
        cv=2,
    ),
    feature_selection.RFECV(Ridge(), cv=2),
    CalibratedClassifierCV(svm.LinearSVC(random_state=0), cv=2),
    OneVsRestClassifier(LogisticRegression()),
    TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp),
    linear_model.SGDClassifier(loss="modified_huber", random_state=0),
]


def with_defaults():
    for _, kind in all_estimators(["classifier", "regressor"]):
        try:
            with warnings.catch_warnings(action="ignore"):
                model = kind()
            base.is_classifier(model)
        except (TypeError, AttributeError):
            continue
        yield model.set_params(random_state=0) if "random_state" in model.get_params() else model


STEP = 1 if os.environ.get("BOOTFOLD_ALL_ESTIMATORS") else 4


@pytest.mark.parametrize(
    "model", [*with_defaults()][::STEP] + COMPOSITES, ids=lambda model: type(model).__name__
)
def test_the_folds_are_those_of_cross_val_score(model):
    cases = [(AMOUNTS, {"r2": "r2"})]
    if base.is_classifier(model):
        cases = [
            (TWO, {"accuracy": "accuracy", "auc": "roc_auc", "log_loss": "neg_log_loss"}),
            (
                THREE,
                {"accuracy": "accuracy", "auc_macro": "roc_auc_ovr", "log_loss": "neg_log_loss"},
            ),
        ]
    compared = 0
    for y, scorings in cases:
        for name, scoring in scorings.items():
            try:
                expected = model_selection.cross_val_score(
                    model, X, y, cv=SPLITS, scoring=scoring, error_score="raise"
                )
            except (ValueError, AttributeError, IndexError):
                continue
            is_loss = name == "log_loss"
            ours = bf.cross_validate(
                model, X, y, cv=SPLITS, **{"loss" if is_loss else "score": name}
            )
            np.testing.assert_allclose(ours.folds, -expected if is_loss else expected, err_msg=name)
            compared += 1
    if not compared:
        pytest.skip("scikit-learn cannot fit it to these data either")


def test_auc_ranks_by_decision_values_while_other_metrics_keep_the_probabilities():
    model = linear_model.SGDClassifier(loss="modified_huber", random_state=0)
    theirs = partial(model_selection.cross_val_score, model, X, TWO, cv=SPLITS)
    ours = bf.tune(model, {}, X, TWO, cv=SPLITS, loss="log_loss", score="auc")
    assert ours["auc"].estimates[0] == pytest.approx(theirs(scoring="roc_auc").mean())
    assert ours.estimates[0] == pytest.approx(-theirs(scoring="neg_log_loss").mean())


@pytest.mark.parametrize("empty", ["passthrough", None])
def test_the_grid_may_fill_in_the_last_step(empty):
    model = Pipeline([("scale", StandardScaler()), ("last", empty)])
    grid = {"last": [model for _, model in CLASSIFIERS]}
    inner = model_selection.KFold(2)
    filled = base.clone(model).set_params(last=GaussianNB())
    search = model_selection.GridSearchCV(filled, grid, cv=inner, scoring="roc_auc")
    np.testing.assert_allclose(
        bf.tune(model, grid, X, THREE > 0, cv=inner, score="auc").estimates,
        search.fit(X, THREE > 0).cv_results_["mean_test_score"],
    )
    tuned = bf.models.Tuned(model, grid, inner)
    np.testing.assert_allclose(
        bf.cross_validate(tuned, X, TWO, cv=SPLITS, score="auc").folds,
        model_selection.cross_val_score(search, X, TWO, cv=SPLITS, scoring="roc_auc"),
    )


class Memory:
    """Remembers every row that it was ever fitted to."""

    def __init__(self, default=0.0):
        self.default = default
        self.seen = {}

    def get_params(self, deep=True):
        return {"default": self.default}

    def fit(self, X, y):
        self.seen |= dict(zip(X[:, 0], y, strict=True))

    def predict(self, X):
        return [self.seen.get(x, self.default) for x in X[:, 0]]


class PlainMemory(Memory):
    def get_params(self):
        return {"default": self.default}


@pytest.mark.parametrize("kind", [Memory, PlainMemory])
def test_a_fitted_model_is_rebuilt_from_its_parameters(kind):
    model = kind(2.0)
    model.fit(X, AMOUNTS)
    assert bf.cross_validate(model, X, AMOUNTS).pooled == pytest.approx(np.mean((AMOUNTS - 2) ** 2))


@pytest.mark.parametrize("given", ["precomputed", "rbf"])
def test_a_kernel_is_cut_along_both_axes_inside_tuned(given):
    def tuned(kernel, chosen):
        grid = {"kernel": [chosen], "epsilon": [0.1, 1]}
        return bf.models.Tuned(svm.SVR(kernel=kernel), grid, cv=3, rng=1)

    expected = bf.cross_validate(tuned("linear", "linear"), X, AMOUNTS, cv=SPLITS).predictions
    model = tuned(given, "precomputed")
    for ours in (
        bf.cross_validate(model, X @ X.T, AMOUNTS, cv=SPLITS).predictions,
        model_selection.cross_val_predict(model, X @ X.T, AMOUNTS, cv=SPLITS),
    ):
        np.testing.assert_allclose(ours, expected, rtol=1e-6)


def test_a_kernel_loses_the_columns_of_omitted_rows():
    gappy, y = X.copy(), AMOUNTS.copy()
    gappy[[3, 50], 0] = y[7] = np.nan
    train, test = gappy[:45], gappy[45:]
    run = partial(bf.tune, grid={"epsilon": [0.1, 1]}, y=y[:45], cv=3, nan_policy="omit", rng=1)
    ours = run(svm.SVR(kernel="precomputed"), X=train @ train.T, test=(test @ train.T, y[45:]))
    expected = run(svm.SVR(kernel="linear"), X=train, test=(test, y[45:]))
    np.testing.assert_allclose(
        [ours.estimates, ours.test], [expected.estimates, expected.test], 1e-6
    )


def test_a_threshold_is_tuned_on_a_kernel():
    run = partial(bf.tune_threshold, y=TWO, max_false_negative_rate=0.3, cv=3, rng=1)
    assert run(svm.SVC(kernel="precomputed"), X @ X.T).threshold == pytest.approx(
        run(svm.SVC(kernel="linear"), X).threshold, 1e-5
    )
