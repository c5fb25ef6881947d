import bootfold as bf
import numpy as np
import pytest
from bootfold.models import KNNClassifier, KNNRegressor
from hypothesis import given
from hypothesis import strategies as st
from sklearn import neighbors
from support import normal, refused


def nearest(X, y, X_new, k):
    return y[np.argsort(((X_new[:, None] - X) ** 2).sum(axis=2), axis=1, kind="stable")[:, :k]]


def mean_of_nearest(X, y, X_new, k):
    return nearest(X, y, X_new, k).mean(axis=1)


def vote_of_nearest(X, y, X_new, k):
    return np.array([np.bincount(row).argmax() for row in nearest(X, y, X_new, k)])


@given(
    n=st.sampled_from([20, 65, 129, 300]),
    p=st.sampled_from([1, 2, 5, 14, 15]),
    cv=st.sampled_from([2, "loo", bf.OutOfBag(2)]),
    seed=st.integers(0, 99),
)
def test_one_search_equals_sorting_for_each_k_even_with_many_ties(n, p, cv, seed):
    rng = np.random.default_rng(seed)
    X, y, grid = rng.integers(4, size=(n, p)), rng.integers(3, size=n), {"k": [7, 1, 2]}
    for models, loss in (
        ((KNNRegressor(), mean_of_nearest), "mse"),
        ((KNNClassifier(), vote_of_nearest), "error_rate"),
    ):
        ours, plain = (bf.tune(model, grid, X, y, cv=cv, loss=loss, rng=seed) for model in models)
        np.testing.assert_allclose(
            [ours.estimates, ours.training], [plain.estimates, plain.training]
        )


@pytest.mark.parametrize("scale", [1e-170, 1, 1e170])
def test_probabilities_match_scikit_learn_at_any_scale(scale):
    X, new, y = normal(5000, 3), normal(500, 3, seed=1), np.array(list("abcde") * 1000)
    theirs = neighbors.KNeighborsClassifier(9).fit(X, y)
    np.testing.assert_allclose(
        KNNClassifier(9).fit(X * scale, y).predict_proba(new * scale), theirs.predict_proba(new)
    )


def test_impossible_requests_are_refused():
    with refused("k=10 is more than the 9 training rows"):
        bf.cross_validate(KNNRegressor(10), normal(10), normal(10), cv="loo")
    with refused("KNNRegressor takes no sample_weight, so the weights cannot reach the fit"):
        bf.cross_validate(KNNRegressor(), normal(10), normal(10), sample_weight=np.ones(10))


@pytest.mark.parametrize("oddity", ["near ties", "two far clouds", "a huge outlier", "tiny gaps"])
def test_single_precision_rules_out_no_true_neighbour(oddity):
    X = normal(300, 30)
    X = {
        "near ties": X.round() + 1e-9 * normal(300, 30, seed=1),
        "two far clouds": X + 1e6 * (np.arange(300)[:, None] % 2),
        "a huge outlier": X * np.where(np.arange(300) == 7, 1e40, 1)[:, None],
        "tiny gaps": X * np.where(np.arange(300) == 0, 1, 1e-30)[:, None],
    }[oddity]
    y, distances = np.arange(300.0), ((X[10:, None] - X) ** 2).sum(axis=2)
    expected = y[distances.argsort(kind="stable")[:, :4]].mean(axis=1)
    np.testing.assert_array_equal(KNNRegressor(4).fit(X, y).predict(X[10:]), expected)
