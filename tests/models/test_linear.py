import bootfold as bf
import numpy as np
import pandas as pd
import pytest
from bootfold.models import Linear, Stepwise
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures
from support import folds_by_row_number, islr, least_squares, normal, refused

AUTO_COLUMNS = [
    "cylinders",
    "displacement",
    "horsepower",
    "weight",
    "acceleration",
    "year",
    "origin",
]


@st.composite
def problems(draw):
    """Tall or wide, perhaps rank-deficient, weighted and grouped."""
    n, p, rng = (
        draw(st.integers(12, 60)),
        draw(st.integers(1, 25)),
        np.random.default_rng(draw(st.integers(0, 999))),
    )
    X = rng.normal(size=(n, p)) * rng.uniform(0.5, 2, p) + rng.normal(size=p)
    flaws = {
        "none": [],
        "copy": [2 * X[:, 0]],
        "constant": [np.ones(n)],
        "dummy": [np.arange(n) == 0],
    }
    X = np.column_stack([X, *flaws[draw(st.sampled_from(list(flaws)))]])
    options = {
        "sample_weight": rng.uniform(0.1, 3, n) if draw(st.booleans()) else None,
        "groups": np.arange(n) % 9 if draw(st.booleans()) else None,
        "cv": draw(
            st.sampled_from([3, 7, bf.HoldOut(repeats=2), bf.RollingOrigin(2), bf.OutOfBag(3)])
        ),
    }
    return X, X[:, 0] + rng.normal(size=n), options | {"rng": 1, "training": False}


def refit_polynomial(X, y, X_new, degree, ridge, sample_weight=None):
    terms = PolynomialFeatures(degree, include_bias=False).fit(X).transform
    return least_squares(terms(X), y, terms(X_new), ridge, sample_weight)


def rss(X, y, columns, weights):
    return np.average(
        (y - least_squares(X[:, columns], y, X[:, columns], weights=weights)) ** 2, weights=weights
    )


def refit_stepwise(X, y, X_new, size, direction, sample_weight=None):
    every = list(range(X.shape[1]))
    chosen = [] if direction == "forward" else every
    while len(chosen) != size:
        grown = [[*chosen, j] for j in every if j not in chosen]
        steps = grown if direction == "forward" else [[k for k in chosen if k != j] for j in chosen]
        chosen = min(steps, key=lambda columns: round(rss(X, y, columns, sample_weight), 10))
    return least_squares(X[:, chosen], y, X_new[:, chosen], weights=sample_weight)


@given(problems())
def test_shared_factorisations_equal_refitting_in_each_fold(problem):
    X, y, options = problem
    grid = {"degree": [1, 2] if X.shape[1] < 6 else [1], "ridge": [0, 1e-3, 10]}
    ours, plain = (bf.tune(model, grid, X, y, **options) for model in (Linear(), refit_polynomial))
    np.testing.assert_allclose(ours.estimates, plain.estimates, rtol=1e-6)


@given(problems(), st.sampled_from(["forward", "backward"]))
def test_a_stepwise_path_equals_refitting_in_each_fold(problem, direction):
    X, y, options = problem
    X, y = X[:, -4:], y + X[:, -1]
    options["cv"], grid = 7, {"size": range(1, min(X.shape[1], 2) + 1), "direction": [direction]}
    ours, plain = (bf.tune(model, grid, X, y, **options) for model in (Stepwise(1), refit_stepwise))
    np.testing.assert_allclose(ours.estimates, plain.estimates, rtol=1e-6)


def test_leave_one_out_for_many_ridges_equals_one_at_a_time():
    X, y, ridges = (
        normal(60, 5) * [1, 1e3, 1e-3, 1, 1],
        normal(60, seed=1),
        [0, *np.logspace(-9, 9, 19)],
    )
    expected = [np.mean(bf.loo_residuals(X, y, ridge=ridge) ** 2) for ridge in ridges]
    np.testing.assert_allclose(
        bf.tune(Linear(), {"ridge": ridges}, X, y, cv="loo").estimates, expected, rtol=1e-10
    )


def test_auto_matches_r_up_to_degree_ten():
    auto, grid = islr("Auto"), {"degree": range(1, 11)}
    loo, folds = (
        bf.tune(Linear(), grid, auto.horsepower, auto.mpg, cv=cv)
        for cv in ("loo", folds_by_row_number(392))
    )
    from_r = [
        (
            loo.estimates,
            [
                24.23151352,
                19.24821312,
                19.33498406,
                19.42443031,
                19.03321385,
                18.97864366,
                18.83304507,
                18.96115071,
                19.06862998,
                19.4909323,
            ],
        ),
        (
            folds.estimates,
            [
                24.06726066,
                19.08929701,
                19.14488606,
                19.18370197,
                18.82763122,
                18.80202382,
                18.68094057,
                18.76141603,
                18.90202383,
                19.50717304,
            ],
        ),
        (
            folds.standard_errors,
            [
                1.382781509,
                1.032453357,
                0.9884468512,
                1.027321701,
                1.127386489,
                1.194167141,
                1.28638623,
                1.276564215,
                1.219793351,
                1.274534183,
            ],
        ),
        (
            folds.training,
            [
                23.94366294,
                18.98476891,
                18.94498981,
                18.87633324,
                18.42696859,
                18.2406467,
                18.07817313,
                18.06613053,
                18.02696658,
                18.00952783,
            ],
        ),
    ]
    for ours, theirs in from_r:
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    assert (folds.best, folds.one_se) == ({"degree": 7}, {"degree": 2})


def test_the_forward_order_on_auto_matches_r():
    auto = islr("Auto")
    assert Stepwise(7).fit(auto[AUTO_COLUMNS], auto.mpg).selected_ == [
        "weight",
        "year",
        "origin",
        "displacement",
        "horsepower",
        "cylinders",
        "acceleration",
    ]


def test_coefficients_are_those_of_the_raw_terms():
    X, coefficients = normal(30, 2) + 3, np.arange(1.0, 10)
    model = Linear(3).fit(
        X, 7 + PolynomialFeatures(3, include_bias=False).fit_transform(X) @ coefficients
    )
    np.testing.assert_allclose([model.intercept_, *model.coef_], [7, *coefficients], rtol=1e-8)


def test_a_rank_deficient_fit_has_the_shortest_slopes_at_any_mix_of_scales():
    x, z = normal(2, 20)
    model = Linear().fit(np.column_stack([1e9 * x, 2e9 * x, 1e-9 * z]), x + z)
    np.testing.assert_allclose(model.coef_, [0.2e-9, 0.4e-9, 1e9], rtol=1e-9)


def test_categorical_columns_are_dummy_coded_with_levels_fixed_before_the_split():
    frame = pd.DataFrame({"x": normal(30), "colour": ["red", "green"] * 14 + ["blue", "red"]})
    y, dummies = normal(30, seed=1), pd.get_dummies(frame, drop_first=True).astype(float)
    ours, expected = (bf.tune(Linear(), {}, X, y, rng=1) for X in (frame, dummies))
    np.testing.assert_allclose(ours.estimates, expected.estimates)
    np.testing.assert_allclose(
        ours.model.predict(frame[["colour", "x"]][:1]), expected.model.predict(dummies[:1])
    )
    with refused("column 'colour' has 'pink', but the model knows only 'blue', 'green', 'red'"):
        ours.model.predict({"x": [0], "colour": ["pink"]})


def test_impossible_models_are_refused():
    with refused("degree=10 on 10 columns has more than the 5000 terms allowed"):
        Linear(10).fit(normal(20, 10), normal(20))
    with refused("size must be a whole number from 0 to 2, not 3"):
        bf.cross_validate(Stepwise(3), normal(20, 2), normal(20))


@pytest.mark.parametrize("columns", [4, 60])
@pytest.mark.parametrize(
    "splitter", [bf.KFold(4, rng=1), bf.OutOfBag(7, rng=1), bf.RollingOrigin(6)]
)
def test_correlated_or_wide_weighted_ridge_equals_refitting(columns, splitter):
    X, y, weights = (
        normal(40, 1) + normal(40, columns, seed=1) / 9,
        normal(40, seed=2),
        1 + np.arange(40) % 3,
    )
    expected = [
        least_squares(X[train], y[train], X[test], 0.5, weights[train])
        for train, test in splitter.split(X)
    ]
    result = bf.cross_validate(Linear(ridge=0.5), X, y, cv=splitter, sample_weight=weights)
    np.testing.assert_allclose(result.held_out["prediction"], np.concatenate(expected), atol=1e-10)
