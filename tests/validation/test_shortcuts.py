import bootfold as bf
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from support import D_X, D_Y, least_squares, normal, refused

LAST = np.eye(6)[-1]


@given(
    n=st.integers(3, 40),
    p=st.integers(1, 14),
    ridge=st.sampled_from([0.0, 1e-3, 1.0, 1e3]),
    intercept=st.booleans(),
    is_weighted=st.booleans(),
    repeats_a_column=st.booleans(),
    seed=st.integers(0, 999),
)
def test_the_shortcut_equals_n_refits(n, p, ridge, intercept, is_weighted, repeats_a_column, seed):
    rng = np.random.default_rng(seed)
    n += 0 if ridge else p + 2
    X, y = (
        rng.normal(size=(n, p)) * rng.uniform(0.1, 10, p) + rng.normal(size=p),
        rng.normal(size=n),
    )
    X = np.column_stack([X, 3 * X[:, 0]]) if repeats_a_column else X
    weights = rng.uniform(0.1, 3, n) * (np.arange(n) > 0) if is_weighted else np.ones(n)
    others = [np.delete(np.arange(n), row) for row in range(n)]
    expected = [
        y[row] - least_squares(X[rest], y[rest], X[row], ridge, weights[rest], intercept)
        for row, rest in enumerate(others)
    ]
    residuals = bf.loo_residuals(
        X, y, ridge=ridge, intercept=intercept, sample_weight=weights if is_weighted else None
    )
    np.testing.assert_allclose(residuals, expected, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize(("n", "p"), [(7, 1), (513, 3), (1025, 31), (9000, 70)])
@pytest.mark.parametrize("correlation", [0, 1e3])
def test_leverage_and_residuals_match_statsmodels(n, p, correlation):
    X, y = normal(n, p) + correlation * normal(n, 1, seed=1), normal(n, seed=2)
    influence = sm.OLS(y, sm.add_constant(X)).fit().get_influence()
    np.testing.assert_allclose(bf.leverage(X), influence.hat_matrix_diag, rtol=1e-8)
    np.testing.assert_allclose(bf.loo_residuals(X, y), influence.resid_press, atol=1e-8)


def test_weighted_ridge_leverage_is_the_diagonal_of_the_hat_matrix():
    X, weights = normal(20, 3), np.arange(20.0)
    A = sm.add_constant(X)
    hat = A @ np.linalg.solve(A.T * weights @ A + np.diag([0, 2, 2, 2]), A.T * weights)
    np.testing.assert_allclose(
        bf.leverage(X, ridge=2, sample_weight=weights), np.diag(hat), atol=1e-14
    )


@pytest.mark.parametrize(
    ("X", "ridge", "expected"),
    [
        (D_X, 0, 4.318017),
        (D_X + 1.7e9, 0, 4.318017),
        (D_X * 1e-170, 0, 4.318017),
        (D_X * 1e170, 0, 4.318017),
        (np.column_stack([D_X, D_X]), 0, 4.318017),
        (np.column_stack([D_X / 3, D_X / 3 + 1e5, np.full(6, 0.1)]), 0, 4.318017),
        (np.column_stack([D_X, LAST]), 1e-16, 3.669566),
        (np.column_stack([1e8 * D_X, 1e8 * D_X + [0, 1, 0, 1, 1, 0]]), 0.001, 9.054216),
    ],
)
def test_hard_columns_keep_their_digits(X, ridge, expected):
    assert np.mean(bf.loo_residuals(X, D_Y, ridge=ridge) ** 2) == pytest.approx(expected, abs=1e-6)
    assert bf.cross_validate(bf.models.Linear(ridge=ridge), X, D_Y, cv=6).estimate == pytest.approx(
        expected, abs=1e-6
    )


def test_a_far_outlier_is_refitted():
    assert bf.loo_residuals([0, 1, 2, 3, 4, 1e9], D_Y)[-1] == pytest.approx(-799999992.4, abs=1e-5)


def test_weighted_residuals_are_returned_unweighted():
    residuals = bf.loo_residuals(D_X, D_Y, sample_weight=1 + 9 * LAST)
    np.testing.assert_allclose(
        residuals, [1.5, 1.552941, -1.92, -0.330275, -3.214286, 3.6], atol=1e-6
    )


def test_a_row_of_leverage_one_is_named():
    message = (
        "row 5 has leverage 1: the other rows say nothing about it, so it has no leave-one-out "
        "prediction; set ridge above 0, or drop the column that singles it out"
    )
    X = np.column_stack([D_X, LAST])
    with refused(message):
        bf.loo_residuals(X, D_Y)
    with refused(message):
        bf.cross_validate(bf.models.Linear(), X, D_Y, cv="loo")


def test_bad_input_is_refused():
    with refused("X has 6 rows, but y has 5"):
        bf.loo_residuals(D_X[:, None], D_Y[:5])
    with refused("sample_weight must not be negative, but row 5 is -1.0"):
        bf.leverage(D_X, sample_weight=-LAST)
    with refused("ridge must be a finite number, 0 or more, not -1"):
        bf.leverage(D_X, ridge=-1)
