from functools import partial

import bootfold as bf
import numpy as np
import pytest
from bootfold.models import KNNClassifier, Linear, Logistic
from sklearn import metrics, svm
from support import normal, refused

X = normal(120, 2)
Y = X[:, 0] + normal(120, seed=1)
WEIGHTS = np.arange(120) % 5 + 0.5
SCORES = ("r2", "accuracy", "precision", "recall", "f1", "auc", "average_precision")


def check(model, y, name, oracle, column, weights, **options):
    options |= {"score" if name.startswith(SCORES) else "loss": name}
    result = bf.cross_validate(model, X, y, cv=3, sample_weight=weights, rng=1, **options)
    held = result.held_out
    parts = [held["fold"] == fold for fold in range(3)] + [held["fold"] >= 0]
    expected = [
        oracle(
            held["truth"][own],
            held[column][own],
            sample_weight=None if weights is None else weights[held["row"][own]],
        )
        for own in parts
    ]
    np.testing.assert_allclose([*result.folds, result.pooled], expected)


def rate_of(label):
    return lambda *data, **weights: 1 - metrics.recall_score(*data, pos_label=label, **weights)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("mse", metrics.mean_squared_error),
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("r2", metrics.r2_score),
    ],
)
def test_regression_metrics_are_scikit_learns(name, oracle, weights):
    check(Linear(), Y, name, oracle, "prediction", weights)


@pytest.mark.parametrize(("model", "weights"), [(KNNClassifier(), None), (Logistic(), WEIGHTS)])
@pytest.mark.parametrize(
    ("name", "oracle", "column"),
    [
        ("error_rate", metrics.zero_one_loss, "prediction"),
        ("accuracy", metrics.accuracy_score, "prediction"),
        ("precision", metrics.precision_score, "prediction"),
        ("recall", metrics.recall_score, "prediction"),
        ("f1", metrics.f1_score, "prediction"),
        ("false_negative_rate", rate_of(1), "prediction"),
        ("false_positive_rate", rate_of(0), "prediction"),
        ("log_loss", metrics.log_loss, "probability"),
        ("brier", metrics.brier_score_loss, "probability"),
        ("auc", metrics.roc_auc_score, "probability"),
        ("average_precision", metrics.average_precision_score, "probability"),
    ],
)
def test_binary_metrics_are_scikit_learns(name, oracle, column, model, weights):
    check(model, (Y > 0).astype(int), name, oracle, column, weights)


@pytest.mark.parametrize(
    ("name", "oracle", "column"),
    [
        *(
            (
                f"{name}_{average}",
                partial(getattr(metrics, f"{name}_score"), average=average, zero_division=0),
                "prediction",
            )
            for name in ("precision", "recall", "f1")
            for average in ("macro", "micro", "weighted")
        ),
        *(
            (
                f"auc_{average}",
                partial(metrics.roc_auc_score, multi_class="ovr", average=average),
                "probability",
            )
            for average in ("macro", "weighted")
        ),
        ("log_loss", metrics.log_loss, "probability"),
        ("brier", metrics.brier_score_loss, "probability"),
    ],
)
def test_metrics_of_several_classes_are_scikit_learns(name, oracle, column):
    check(
        Logistic(),
        np.array(list("abc"))[np.digitize(Y, [-0.7, 0.7])],
        name,
        oracle,
        column,
        WEIGHTS,
    )


def test_the_positive_class_can_be_named():
    check(
        Logistic(),
        np.where(Y > 0, "ok", "fraud"),
        "f1",
        partial(metrics.f1_score, pos_label="fraud"),
        "prediction",
        None,
        positive="fraud",
    )


def test_costs_and_functions_are_losses():
    def per_row(truth, prediction):
        return 5 * (truth & ~prediction) + 2 * (~truth & prediction)

    result = bf.cross_validate(
        Logistic(),
        X,
        Y > 0,
        loss=[bf.Costs(5, 2), per_row, lambda *data: per_row(*data).mean()],
        rng=1,
    )
    assert result.names == ("cost", "per_row", "loss")
    np.testing.assert_allclose([result["per_row"].folds, result["loss"].folds], [result.folds] * 2)


def test_a_function_returns_probabilities_where_the_loss_needs_them():
    def model(X_train, y_train, X_test):
        return Logistic().fit(X_train, y_train).predict_proba(X_test)[:, 1]

    ours, theirs = (
        bf.cross_validate(own, X, Y > 0, loss=["log_loss", "error_rate"], rng=1)
        for own in (Logistic(), model)
    )
    np.testing.assert_allclose(ours.to_frame()["estimate"], theirs.to_frame()["estimate"])


def test_auc_settles_for_a_decision_function_and_log_loss_does_not():
    [(train, test)] = cv = list(bf.HoldOut(rng=1).split(X))
    expected = metrics.roc_auc_score(
        Y[test] > 0, svm.SVC().fit(X[train], Y[train] > 0).decision_function(X[test])
    )
    assert bf.cross_validate(svm.SVC(), X, Y > 0, cv=cv, score="auc").estimate == pytest.approx(
        expected
    )
    with refused("log_loss needs a model with predict_proba"):
        bf.cross_validate(svm.SVC(), X, Y > 0, loss="log_loss")


@pytest.mark.parametrize("score", ["r2", metrics.r2_score])
def test_r2_is_pooled_under_leave_one_out(score):
    result = bf.cross_validate(Linear(), X, Y, cv="loo", score=score)
    assert result.estimate == pytest.approx(metrics.r2_score(Y, result.predictions))
    left_out = [
        metrics.r2_score(np.delete(Y, row), np.delete(result.predictions, row))
        for row in range(120)
    ]
    assert result.standard_error == pytest.approx(np.std(left_out) * np.sqrt(119))


def test_what_is_undefined_or_backwards_is_refused():
    with refused("auc is better when higher, so pass it as score=, not loss="):
        bf.cross_validate(Logistic(), X, Y > 0, loss="auc")
    with refused(
        "auc is undefined on one row, and biased when pooled over leave-one-out; use K-fold, such "
        "as cv=10"
    ):
        bf.cross_validate(Logistic(), X, Y > 0, score="auc", cv="loo")
    with refused("recall is undefined in fold 1; use fewer folds, or stratify them"):
        bf.cross_validate(
            KNNClassifier(), X, np.arange(120) < 3, score="recall", cv=bf.KFold(shuffle=False)
        )
    with refused(
        "f1 is about one class, but the classes are 0, 1, 2; name one with positive=, or average "
        'them, as in "f1_macro"'
    ):
        bf.cross_validate(KNNClassifier(), X, np.arange(120) % 3, score="f1")


@pytest.mark.parametrize("cv", ["loo", bf.HoldOut(0.5, rng=1)])
@pytest.mark.parametrize("weights", [None, np.arange(1.0, 201)])
def test_a_loss_for_each_row_equals_the_built_in_after_a_few_calls(cv, weights):
    x, calls = np.sin(np.arange(200.0)), []

    def gaps(truth, prediction):
        calls.append(len(truth))
        return abs(truth - prediction)

    ours, built_in = (
        bf.cross_validate(bf.models.Linear(), x, x**3, cv=cv, loss=loss, sample_weight=weights)
        for loss in (gaps, "mae")
    )
    assert (ours.estimate, ours.standard_error) == pytest.approx(
        (built_in.estimate, built_in.standard_error)
    )
    assert len(calls) < 10


@pytest.mark.parametrize("cv", ["loo", bf.HoldOut(0.5, rng=1)])
def test_a_loss_for_each_row_may_depend_on_the_others(cv):
    def relative(truth, prediction):
        return (truth - prediction) ** 2 / np.mean(truth**2)

    x = np.sin(np.arange(1.0, 61))
    by_row, as_one = (
        bf.cross_validate(bf.models.Linear(), x, x**3, cv=cv, loss=loss).standard_error
        for loss in (relative, lambda *both: relative(*both).mean())
    )
    assert by_row == pytest.approx(as_one)
