"""Classes, metrics, candidates and rows keep their identity, in results and in printouts."""

from functools import partial

import bootfold as bf
import numpy as np
import pandas as pd
import pytest
from bootfold.models import KNNClassifier, Linear, Logistic, Screened, Tuned
from sklearn.metrics import f1_score
from sklearn.naive_bayes import GaussianNB
from support import normal, refused

X = normal(120, 2)
Y = X[:, 0] + normal(120, seed=1)
THREE = np.digitize(Y, [-0.5, 0.5])


@pytest.mark.parametrize("function", [f1_score, partial(f1_score, zero_division=0)])
@pytest.mark.parametrize(
    ("classes", "positive"), [([0, 1], 0), (["a", "b"], "a"), (["a", "b"], None)]
)
def test_a_function_gets_the_positive_class_as_pos_label(function, classes, positive):
    y = np.take(classes, Y > 0.7)
    for call, value in [
        (bf.cross_validate, "estimate"),
        (partial(bf.bootstrap_error, n_resamples=5), "estimate"),
        (bf.tune_threshold, "threshold"),
    ]:
        run = partial(call, Logistic(), X, y, positive=positive, rng=1)
        assert getattr(run(score=function), value) == pytest.approx(getattr(run(score="f1"), value))


def test_a_pos_label_that_is_fixed_stands_or_is_refused():
    run = partial(bf.cross_validate, Logistic(), X, (Y > 0) * 1, rng=1)
    of_zero = partial(f1_score, pos_label=0)
    assert run(score=of_zero).estimate == pytest.approx(run(score="f1", positive=0).estimate)
    with refused("score has pos_label=0, but positive=1; pass only one"):
        run(score=of_zero, positive=1)


@pytest.mark.parametrize("form", [np.array, list, partial(pd.Series, dtype="Int64")])
@pytest.mark.parametrize(
    "model", [GaussianNB(), Screened(Logistic()), Tuned(KNNClassifier(), {"k": [1, 9]}, cv=2)]
)
def test_huge_class_labels_stay_apart(model, form):
    huge = form((2**60 + THREE).tolist())
    ours, small = (bf.cross_validate(model, X, y, cv=3, rng=1) for y in (huge, THREE))
    assert ours.estimate == small.estimate
    assert ours.predictions.tolist() == (2**60 + small.predictions).tolist()


def test_metrics_that_share_a_name_are_told_apart():
    def mse(truth, prediction):
        return 7.0

    result = bf.cross_validate(Linear(), X, Y, loss=[mse, "mse", mse], rng=1)
    plain = bf.cross_validate(Linear(), X, Y, rng=1).estimate
    assert {name: result[name].estimate for name in result} == {
        "mse_1": 7,
        "mse": plain,
        "mse_3": 7,
    }


def test_candidates_and_models_that_print_alike_are_told_apart():
    close = bf.tune(Linear(), {"ridge": [1.00001, 1.00002]}, X, Y)
    assert close.to_frame("pandas")["candidate"].tolist() == ["ridge=1.00001", "ridge=1.00002"]
    models = bf.compare({1: Linear(1), "1": Linear(2)}, X, Y)
    assert models.to_frame("pandas")["model"].tolist() == ["1 [0]", "1 [1]"]


def results(**options):
    return [
        bf.cross_validate(Linear(), X, Y, **options),
        bf.tune(Linear(), {"ridge": [0, 1]}, X, Y, **options),
        bf.compare({"a": Linear(0), "b": Linear()}, X, Y, **options),
    ]


def test_iteration_and_in_go_over_the_metrics_and_the_loss_comes_first():
    for result in results(score="r2", loss="mae"):
        assert list(result) == ["mae", "r2"]
        assert "r2" in result
        assert "a" not in result


@pytest.mark.parametrize(
    "cv",
    [[(range(10), range(10, 15)), (range(5, 15), range(5))], bf.RollingOrigin(2, 5, window=5)],
)
def test_a_printout_counts_the_rows_that_the_splits_use(cv):
    for result in results(cv=cv):
        assert " 15 of 120 rows, " in repr(result)


def test_the_chosen_rows_of_a_long_table_show():
    def constant(X_train, y_train, X_test, level):
        return np.full(len(X_test), Y.mean() + (level - 50) / 40)

    tuned = bf.tune(constant, {"level": range(100)}, X, Y, complexity=lambda s: s["level"], rng=1)
    assert 10 < tuned.one_se_index < tuned.best_index == 50
    compared = bf.compare({level: partial(constant, level=level) for level in range(100)}, X, Y)
    for result, mark in [(tuned, "best"), (tuned, "one SE"), (compared, "best")]:
        assert mark in repr(result)
        assert mark in result._repr_html_()


def test_held_out_makes_a_dataframe():
    two = bf.cross_validate(Logistic(), X, Y > 0)
    assert pd.DataFrame(two.held_out).shape == (120, 6)
    three = bf.cross_validate(Logistic(), X, THREE)
    by_class = pd.DataFrame(three.held_out)[[f"probability[{level}]" for level in range(3)]]
    np.testing.assert_array_equal(by_class, three.held_out["probability"])
    np.testing.assert_array_equal(by_class, three.to_dict()["held_out"]["probability"])
