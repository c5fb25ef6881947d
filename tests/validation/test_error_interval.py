import copy
import pickle

import bootfold as bf
import numpy as np
import pytest
import scipy.stats
from bootfold.models import Linear, Logistic
from support import normal

X = normal(200, 3)
Y = X[:, 0] + normal(200, seed=1)
RUNS = 200
#: An interval that covers 95% of the time has fewer hits than this once in 1,000 tries.
FEWEST_HITS = scipy.stats.binom(RUNS, 0.95).ppf(0.001)


def predict_zero(X_train, y_train, X_test, sample_weight=None):
    return np.zeros(len(X_test))


def covers(result, truth):
    low, high = result.confidence_interval
    return low <= truth <= high


def width(result):
    return result.confidence_interval.high - result.confidence_interval.low


@pytest.mark.parametrize(("n", "rate"), [(1000, 0.07), (300, 0.01)])
def test_stratified_folds_do_not_hide_the_uncertainty_of_a_rare_class(n, rate):
    rng = np.random.default_rng(0)
    hits = 0
    for _ in range(RUNS):
        y = np.arange(n) < max(rng.binomial(n, rate), 1)
        result = bf.cross_validate(predict_zero, np.zeros(n), y, loss="error_rate", rng=rng)
        hits += covers(result, rate)
    assert hits >= FEWEST_HITS


@pytest.mark.parametrize("cv", [10, bf.KFold(5, 3), "loo", bf.HoldOut()])
def test_the_error_of_a_fit_to_many_columns_is_covered(cv):
    rng = np.random.default_rng(0)
    hits = 0
    for _ in range(RUNS):
        columns = rng.normal(size=(100, 30))
        noise = rng.normal(size=100)
        coefficients = np.linalg.lstsq(np.c_[np.ones(100), columns], noise, rcond=None)[0]
        result = bf.cross_validate(Linear(), columns, noise, cv=cv, rng=rng)
        hits += covers(result, 1 + coefficients @ coefficients)
    assert hits >= FEWEST_HITS


def test_the_folds_show_dependence_in_time():
    rng = np.random.default_rng(0)
    hits = 0
    for _ in range(RUNS):
        y = np.repeat(rng.normal(size=150), 20)
        result = bf.cross_validate(predict_zero, y, y, cv=bf.RollingOrigin(), loss="mse")
        hits += covers(result, 1)
    assert hits >= FEWEST_HITS


@pytest.mark.parametrize("cv", ["loo", bf.KFold(10, 20)])
def test_a_stable_fit_gets_little_more_than_the_t_interval_of_its_losses(cv):
    y = normal(2000)
    result = bf.cross_validate(Linear(0), y, y, cv=cv, rng=1)
    assert 1 < width(result) / (2 * 1.96 * scipy.stats.sem(y**2)) < 1.25


def test_skewed_losses_lengthen_the_side_of_their_tail():
    result = bf.cross_validate(Linear(), X, np.exp(Y), loss="mse", score="r2", cv="loo")
    low, high = result.confidence_interval
    assert high - result.pooled > 1.2 * (result.pooled - low)
    assert low >= 0
    assert result["r2"].confidence_interval.high <= 1


def test_copies_of_a_row_in_one_group_add_nothing():
    once = bf.cross_validate(predict_zero, np.empty((200, 0)), Y, cv="loo")
    groups = np.arange(1000) // 5
    copied = bf.cross_validate(
        predict_zero, np.empty((1000, 0)), Y[groups], cv="loo", groups=groups
    )
    assert copied.confidence_interval == pytest.approx(once.confidence_interval)


def test_rows_of_no_weight_add_nothing():
    options = {"cv": "loo", "loss": "mae"}
    half = bf.cross_validate(predict_zero, X[:100], Y[:100], **options)
    weighted = bf.cross_validate(predict_zero, X, Y, sample_weight=np.arange(200) < 100, **options)
    assert width(weighted) == pytest.approx(width(half), rel=0.05)


def test_a_function_gets_the_interval_of_the_same_built_in():
    def root(truth, prediction):
        return np.sqrt(np.mean((truth - prediction) ** 2))

    result = bf.cross_validate(Linear(), X, Y, loss=["rmse", root], rng=1)
    assert result["root"].confidence_interval == pytest.approx(result.confidence_interval)


def test_a_total_gets_the_corrected_t_interval_of_its_folds():
    result = bf.cross_validate(Linear(), X, Y, loss=lambda y, said: abs(y - said).sum(), rng=1)
    law = scipy.stats.t(9, result.estimate, result.folds.std(ddof=1) * np.sqrt(1 / 10 + 1 / 9))
    assert result.confidence_interval == pytest.approx(law.interval(0.95))


def test_one_test_row_gives_an_open_interval():
    result = bf.cross_validate(Linear(), X, Y, cv=[(range(199), [199])])
    assert result.confidence_interval == (0, np.inf)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_interval_scales_with_the_response(scale):
    plain = bf.cross_validate(Linear(), X, Y, rng=1)
    scaled = bf.cross_validate(Linear(), X, scale * Y, rng=1)
    np.testing.assert_allclose(
        np.divide(scaled.confidence_interval, scale**2), plain.confidence_interval
    )


@pytest.mark.parametrize("model", [Linear(), Logistic()])
def test_changing_the_data_afterwards_does_not_change_the_interval(model):
    y = (Y > 0).astype(float)
    weights = 1.0 + np.arange(200) % 3
    groups = np.arange(200, dtype=np.uint32) // 4
    options = {
        "loss": ["mae", lambda truth, said: abs(truth - said)],
        "sample_weight": weights,
        "groups": groups,
        "rng": 1,
    }
    expected = bf.cross_validate(model, X, y, **options).to_dict()
    result = bf.cross_validate(model, X, y, **options)
    y[:] = weights[:] = groups[:] = 1
    assert result.to_dict() == expected


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_an_unread_interval_survives_copying_though_its_loss_cannot_be_pickled(duplicate):
    result = bf.cross_validate(Linear(), X, Y, loss=lambda y, said: abs(y - said), rng=1)
    assert duplicate(result).confidence_interval == result.confidence_interval


def test_the_upper_end_of_a_few_losses_is_at_least_that_on_a_log_scale():
    losses = np.arange(1.0, 7)
    result = bf.cross_validate(predict_zero, losses, losses, cv="loo", loss="mae")
    margin = scipy.stats.t(5).ppf(0.975) * scipy.stats.sem(losses)
    assert result.confidence_interval.high >= 3.5 * np.exp(margin / 3.5)
