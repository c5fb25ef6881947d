import os

import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import scipy.stats
from bootfold.models import Linear
from sklearn import linear_model, model_selection, pipeline, preprocessing, tree
from statsmodels.stats.proportion import proportion_confint
from support import D_X, D_Y, folds_by_row_number, islr, least_squares, normal, refused

X = normal(53, 3)
Y = X @ [1, 2, 0] + normal(53, seed=1)
LABELS = np.where(Y > 0, "yes", "no")


def predict_one(X_train, y_train, X_test, sample_weight=None):
    return np.ones(len(X_test))


def test_auto_matches_r():
    auto = islr("Auto")
    assert bf.cross_validate(
        Linear(), auto.horsepower, auto.mpg, cv="loo"
    ).estimate == pytest.approx(24.23151352, abs=1e-8)
    result = bf.cross_validate(
        Linear(), auto.horsepower, auto.mpg, cv=folds_by_row_number(392), training=True
    )
    assert (result.estimate, result.standard_error, result.training) == pytest.approx(
        (24.06726066, 1.382781509, 23.94366294), abs=1e-8
    )


@pytest.mark.parametrize("weights", [None, np.arange(53.0)])
def test_n_folds_are_leave_one_out(weights):
    folds, loo = (
        bf.cross_validate(Linear(2, 0.5), X, Y, cv=cv, sample_weight=weights) for cv in (53, "loo")
    )
    np.testing.assert_allclose(folds.predictions, loo.predictions, atol=1e-10)
    assert (
        folds.estimate
        == pytest.approx(loo.estimate)
        == np.average((Y - loo.predictions) ** 2, weights=weights)
    )


@pytest.mark.parametrize(
    "cv", [5, "loo", bf.HoldOut(repeats=3, rng=1), model_selection.TimeSeriesSplit(3)], ids=str
)
def test_a_function_an_object_and_the_built_in_agree(cv):
    built_in, *others = (
        bf.cross_validate(model, X, Y, cv=cv, rng=1)
        for model in (Linear(), least_squares, linear_model.LinearRegression())
    )
    for other in others:
        np.testing.assert_allclose(other.folds, built_in.folds)


def test_classification_matches_scikit_learn_and_leaves_the_model_unfitted():
    model, cv = linear_model.LogisticRegression(), model_selection.StratifiedKFold(4)
    result = bf.cross_validate(model, X, LABELS, cv=cv)
    assert not hasattr(model, "coef_")
    assert result.names == ("error_rate",)
    np.testing.assert_allclose(
        result.folds, 1 - model_selection.cross_val_score(model, X, LABELS, cv=cv)
    )
    np.testing.assert_array_equal(
        result.predictions, model_selection.cross_val_predict(model, X, LABELS, cv=cv)
    )
    probabilities = model_selection.cross_val_predict(
        model, X, LABELS, cv=cv, method="predict_proba"
    )
    np.testing.assert_allclose(
        result.held_out["probability"], probabilities[result.held_out["row"], 1]
    )


def test_a_number_of_folds_is_stratified_for_classes():
    held_out = bf.cross_validate(predict_one, np.zeros(100), np.arange(100) < 5, cv=5).held_out
    assert np.bincount(held_out["fold"], held_out["truth"]).tolist() == [1] * 5


def test_unequal_folds_have_an_estimate_and_a_pooled_value():
    result = bf.cross_validate(
        predict_one,
        np.zeros(4),
        [0.0, 3, 3, 3],
        cv=[([1, 2, 3], [0]), ([0], [1, 2, 3])],
        loss="mse",
    )
    assert (result.estimate, result.pooled) == (2.5, 3.25)


def test_repeats_do_not_shrink_the_standard_error():
    result = bf.cross_validate(Linear(), X, Y, cv=bf.KFold(5, repeats=20, rng=1))
    by_repeat = result.folds.reshape(20, 5)
    np.testing.assert_allclose(result.repeats, by_repeat.mean(axis=1))
    assert result.standard_error == pytest.approx(np.sqrt(by_repeat.var(axis=1, ddof=1).mean() / 5))
    assert result.predictions.shape == (20, 53)


def test_a_single_hold_out_takes_its_standard_error_from_the_rows():
    result = bf.cross_validate(Linear(), X, Y, cv=bf.HoldOut(rng=1))
    losses = (result.held_out["truth"] - result.held_out["prediction"]) ** 2
    assert (result.estimate, result.standard_error) == pytest.approx(
        (losses.mean(), scipy.stats.sem(losses))
    )
    assert result.predictions is None


@pytest.mark.parametrize("cv", ["loo", [([0, 1], [2, 3]), ([2, 3], [0, 1])]])
@pytest.mark.parametrize("loss", ["mse", lambda truth, prediction: (truth - prediction) ** 2])
def test_weights_reach_the_loss(cv, loss):
    assert bf.cross_validate(
        predict_one, np.zeros(4), [0, 4, 0, 4], cv=cv, loss=loss, sample_weight=[3, 1, 3, 1]
    ).estimate == pytest.approx(3)


def test_weights_reach_the_fit_of_a_pipeline():
    model, weights = (
        pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LinearRegression()),
        np.arange(53.0),
    )
    ours, theirs = (
        bf.cross_validate(own, X, Y, sample_weight=weights, rng=1) for own in (Linear(), model)
    )
    np.testing.assert_allclose(ours.folds, theirs.folds)


def test_a_column_of_responses_or_predictions_does_not_broadcast():
    as_column = bf.cross_validate(
        lambda *data: least_squares(*data)[:, None],
        D_X[:, None],
        D_Y[:, None],
        cv="loo",
        loss="mse",
    )
    assert as_column.estimate == pytest.approx(4.318017)


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        pl.DataFrame,
        lambda X: pa.table({"x": X[:, 0]}),
        scipy.sparse.csr_array,
        scipy.sparse.csc_matrix,
        lambda X: [str(row) for row in X],
    ],
)
def test_an_outside_model_gets_rows_in_their_own_type(form):
    data = form(X)

    def model(X_train, y_train, X_test):
        assert type(X_train) is type(X_test) is type(data)
        return np.full(53 - len(y_train), y_train.mean())

    np.testing.assert_allclose(
        bf.cross_validate(model, data, Y, rng=1).folds,
        bf.cross_validate(Linear(0), X, Y, rng=1).folds,
    )


def test_an_outside_model_may_handle_nan_itself():
    gappy, model, cv = (
        np.where(X > 1, np.nan, X),
        tree.DecisionTreeRegressor(random_state=0),
        model_selection.KFold(3),
    )
    np.testing.assert_allclose(
        bf.cross_validate(model, gappy, Y, cv=cv).predictions,
        model_selection.cross_val_predict(model, gappy, Y, cv=cv),
    )


@pytest.mark.parametrize("model", [Linear(), least_squares])
def test_omitting_incomplete_rows_equals_dropping_them(model):
    gappy_X, gappy_y = X.copy(), Y.copy()
    gappy_X[3, 1] = gappy_y[10] = np.nan
    rows = np.delete(np.arange(53), [3, 10])
    omitted, dropped = (
        bf.cross_validate(model, gappy_X, gappy_y, nan_policy="omit", rng=1),
        bf.cross_validate(model, X[rows], Y[rows], rng=1),
    )
    np.testing.assert_array_equal(omitted.folds, dropped.folds)
    np.testing.assert_array_equal(omitted.held_out["row"], rows[dropped.held_out["row"]])
    assert omitted.n_omitted == 2


def test_the_seed_of_the_call_seeds_an_unseeded_splitter():
    first = bf.cross_validate(Linear(), X, Y, cv=bf.KFold(5))
    np.testing.assert_array_equal(
        bf.cross_validate(Linear(), X, Y, cv=bf.KFold(5), rng=first.seed).folds, first.folds
    )


def test_a_dropped_design_is_refused():
    with refused(
        "split 0 has group 0 on both sides; use a splitter that keeps groups whole, such as "
        "bf.KFold"
    ):
        bf.cross_validate(Linear(), X, Y, cv=folds_by_row_number(53), groups=np.arange(53) // 5)
    with refused("split 0 both trains and tests on row 2"):
        bf.cross_validate(Linear(), X, Y, cv=[([0, 1, 2], [2, 3])])
    with refused(
        "the pandas indexes of X and y differ; align them, or pass one with .to_numpy() to match "
        "rows by position"
    ):
        bf.cross_validate(Linear(), pd.DataFrame(X), pd.Series(Y).sort_values())
    with refused("function takes no sample_weight, so the weights cannot reach the fit"):
        bf.cross_validate(lambda X, y, new: new[:, 0], X, Y, sample_weight=np.ones(53))
    with refused(
        "rng=2 cannot be honoured, because HoldOut(test_size=0.5, repeats=1, stratify=False, "
        "rng=1) has a seed of its own"
    ):
        bf.cross_validate(Linear(), X, Y, cv=bf.HoldOut(rng=1), rng=2)


def test_unclear_requests_are_refused():
    with refused(
        "y holds whole numbers, which could be classes or amounts; name a loss, such as "
        'loss="error_rate" or loss="mse"'
    ):
        bf.cross_validate(predict_one, D_X, D_Y, cv=2)
    with refused("model is the class Linear; pass an instance, Linear()", TypeError):
        bf.cross_validate(Linear, X, Y)
    with refused("the model's prediction has NaN or infinite values"):
        bf.cross_validate(lambda X, y, new: new[:, 0] * np.nan, X, Y)
    with refused("the model's prediction has 1 row for 6 test rows"):
        bf.cross_validate(lambda X, y, new: [0.0], X, Y)


def test_a_model_without_mistakes_is_not_certain_to_make_none():
    x = np.r_[np.arange(20), 100 + np.arange(30)]
    result = bf.cross_validate(
        bf.models.KNNClassifier(), x, x > 50, cv=5, loss="error_rate", score="auc"
    )
    assert result.confidence_interval == pytest.approx(proportion_confint(0, 50, method="wilson"))
    assert result["auc"].confidence_interval == pytest.approx(
        proportion_confint(20, 20, method="wilson")
    )


@pytest.mark.parametrize(("columns", "order"), [(3, "C"), (3, "F"), (13, "C")])
@pytest.mark.parametrize("misleads", [False, True])
def test_long_folds_of_correlated_columns_match_lstsq(columns, order, misleads):
    n = 50_003
    X = np.asarray(normal(n, columns) * 0.01 + normal(n, 1, seed=1), order=order)
    # A glance at the rows would not meet these.
    X[1:3, 0] += 1e4 * misleads
    y, cv = X[:, 1] + normal(n, seed=2), bf.KFold(3, rng=1)
    design, expected = np.c_[np.ones(n), X], np.empty(n)
    for train, test in cv.split(X):
        expected[test] = design[test] @ np.linalg.lstsq(design[train], y[train], rcond=None)[0]
    np.testing.assert_allclose(
        bf.cross_validate(Linear(), X, y, cv=cv).predictions, expected, rtol=1e-8, atol=1e-10
    )


@pytest.mark.parametrize("is_counted", [True, False])
def test_long_splits_reach_the_workers(is_counted):
    x, cv = normal(300_000), bf.OutOfBag(3, rng=1)
    cv = cv if is_counted else cv.split(x)
    result = bf.cross_validate(
        lambda *rows: np.full(len(rows[2]), float(os.getpid())), x, x, cv=cv, n_jobs=2
    )
    assert os.getpid() not in result.held_out["prediction"]


@pytest.mark.parametrize("cv", [bf.KFold(3, repeats=7, rng=1), bf.OutOfBag(9, rng=1)])
def test_workers_change_no_bit_however_the_splits_are_batched(cv):
    X, y = normal(70_000, 2), normal(70_000, seed=1)
    models = {"ours": Linear(), "mean": lambda X, y, new: np.full(len(new), y.mean())}
    serial, parallel = (
        bf.compare(models, X, y, cv=cv, n_jobs=n_jobs).to_dict() for n_jobs in (1, 2)
    )
    assert serial == parallel


def test_scores_are_probabilities_only_if_those_of_every_fold_are():
    scores = np.r_[np.linspace(0.1, 0.9, 10), np.linspace(-3, 3, 10)]
    with refused("log_loss needs a model with predict_proba"):
        bf.cross_validate(
            lambda X, y, new: new,
            scores,
            np.arange(20) % 2,
            loss="log_loss",
            cv=bf.KFold(2, shuffle=False),
        )
