import bootfold as bf
import numpy as np
import pytest
from bootfold.models import Logistic
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model, pipeline, preprocessing
from support import folds_by_row_number, islr, normal, refused


def labelled(n, p, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    y = (X[:, :1] * np.arange(classes) / 2 + rng.gumbel(size=(n, classes))).argmax(axis=1)
    y[: 4 * classes] = np.arange(4 * classes) % classes
    return X + 1, y


def peer(degree=1, ridge=0.0):
    fit = linear_model.LogisticRegression(
        C=1 / ridge if ridge else np.inf, solver="newton-cholesky", tol=1e-13
    )
    return pipeline.make_pipeline(preprocessing.PolynomialFeatures(degree, include_bias=False), fit)


class Refitted(Logistic):
    """A subclass gets no shortcut: each fold is fitted alone, from nothing."""


@given(
    p=st.integers(1, 30),
    classes=st.integers(2, 4),
    ridge=st.sampled_from([0.0, 0.01, 5.0]),
    is_weighted=st.booleans(),
    seed=st.integers(0, 999),
)
@pytest.mark.filterwarnings("ignore:a plane separates")
def test_warm_started_folds_equal_fitting_each_alone(p, classes, ridge, is_weighted, seed):
    X, y = labelled(40, p, classes, seed)
    X = np.column_stack([X, X[:, 0], np.arange(40) < 2])
    options = {
        "sample_weight": np.arange(40) % 3 + 0.5 if is_weighted else None,
        "cv": 4,
        "rng": seed,
    }
    ours, plain = (
        bf.cross_validate(kind(ridge=ridge), X, y, **options) for kind in (Logistic, Refitted)
    )
    np.testing.assert_allclose(
        ours.held_out["probability"], plain.held_out["probability"], atol=1e-7
    )


@pytest.mark.parametrize(
    ("n", "degree", "ridge", "classes"),
    [(200, 1, 0, 2), (3000, 2, 3, 2), (300, 1, 0, 3), (300, 2, 0.5, 4)],
)
def test_fits_match_scikit_learn(n, degree, ridge, classes):
    (X, y), weights = labelled(n, 3, classes), np.arange(n) % 4
    ours, theirs = (
        Logistic(degree, ridge).fit(X, y, weights),
        peer(degree, ridge).fit(X, y, logisticregression__sample_weight=weights),
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)
    np.testing.assert_allclose(ours.coef_, theirs[-1].coef_, atol=1e-7)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_default_matches_r():
    default = islr("Default")
    result = bf.cross_validate(
        Logistic(),
        default[["balance", "income"]],
        default.default,
        cv=folds_by_row_number(10_000),
        loss=["error_rate", "log_loss"],
        score="auc",
    )
    assert [result[name].estimate for name in result.names] == pytest.approx(
        [0.0263, 0.07928681711, 0.9487802105], abs=1e-9
    )


@pytest.mark.parametrize("ridge", [0, 2])
def test_approximate_leave_one_out_closes_most_of_the_gap_to_the_exact(ridge):
    (X, y), model = labelled(150, 4), Logistic(ridge=ridge)
    exact, approximate, plain = (
        bf.cross_validate(own, X, y, cv=cv).held_out["probability"]
        for own, cv in ((model, "loo"), (model, "approximate-loo"), (peer(ridge=ridge), "loo"))
    )
    np.testing.assert_allclose(exact, plain, atol=1e-8)
    assert (
        np.abs(approximate - exact).max()
        < 0.05 * np.abs(model.fit(X, y).predict_proba(X)[:, 1] - exact).max()
    )


@pytest.mark.parametrize("x", [[0, 1, 2, 3, 4, 5], [0, 1, 2, 2, 4, 5], [0, 1, 2, 2.001, 4, 1e6]])
def test_separation_warns_and_still_predicts(x):
    with pytest.warns(RuntimeWarning, match="a plane separates the classes") as caught:
        model = Logistic().fit(x, list("aaabbb"))
    assert caught[0].filename == __file__
    assert model.predict([1, 4]).tolist() == ["a", "b"]


def test_a_far_outlier_is_not_taken_for_separation():
    X, y = labelled(100, 1)
    far = Logistic().fit(np.vstack([X, [[1e5]]]), [*y, 1])
    np.testing.assert_allclose(far.coef_, Logistic().fit(X, y).coef_, rtol=1e-6)


def test_approximations_that_do_not_exist_are_refused():
    with refused('cv="approximate-loo" is for 2 classes, not 3; use cv="loo" or K-fold'):
        bf.cross_validate(Logistic(), *labelled(50, 2, 3), cv="approximate-loo")
    with refused(
        'cv="approximate-loo" is for Logistic and Linear without groups; use cv="loo" or K-fold'
    ):
        bf.cross_validate(peer(), *labelled(50, 2), cv="approximate-loo")
    with refused("y is continuous, but classification needs labels or whole numbers"):
        bf.cross_validate(Logistic(), normal(20), normal(20))
