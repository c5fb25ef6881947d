"""Hard least squares against 60 digits: at most one digit worse than Householder QR."""

import bootfold as bf
import mpmath
import numpy as np
import pytest
import scipy.linalg
from bootfold.models import Linear, Logistic
from statsmodels.datasets import longley
from support import islr, normal


def exact_fit(columns, y, ridge=0):
    with mpmath.workdps(80):
        A = mpmath.matrix([[1, *row] for row in columns])
        penalty = mpmath.diag([0] + [ridge] * (A.cols - 1))
        coefficients = mpmath.lu_solve(A.T * A + penalty, A.T * mpmath.matrix(list(y)))
        return np.array(coefficients.tolist(), float).ravel(), np.array(
            (A * coefficients).tolist(), float
        ).ravel()


def householder(X, y):
    q, r = np.linalg.qr(np.column_stack([np.ones(len(X)), X]))
    return scipy.linalg.solve_triangular(r, q.T @ y)


def collinear(closeness):
    X = normal(60, 1) + closeness * normal(60, 4, seed=1)
    return X, X.sum(axis=1) + normal(60, seed=2)


@pytest.mark.parametrize(
    "problem",
    [
        (longley.load().exog.to_numpy(), longley.load().endog.to_numpy()),
        *map(collinear, (1, 0.15, 1e-2, 1e-5, 1e-8)),
    ],
)
def test_coefficients_are_within_a_digit_of_householders(problem):
    X, y = problem
    exact, _ = exact_fit(X.tolist(), y.tolist())
    ours, theirs = (
        np.linalg.norm(own - exact) / np.linalg.norm(exact)
        for own in (bf.ols(X, y).coefficients, householder(X, y))
    )
    assert ours <= 10 * max(theirs, np.finfo(float).eps)


@pytest.mark.parametrize(
    ("column", "ridge"),
    [("horsepower", 0), ("horsepower", 1), ("year", 0), ("year", 1e-3), ("weight", 100)],
)
def test_degree_ten_on_raw_values_is_accurate(column, ridge):
    x, y = islr("Auto")[column].tolist()[::4], islr("Auto").mpg.tolist()[::4]
    _, exact = exact_fit([[int(value) ** power for power in range(1, 11)] for value in x], y, ridge)
    np.testing.assert_allclose(Linear(10, ridge).fit(x, y).predict(x), exact, rtol=1e-9)


def test_wide_ridge_regression_is_accurate():
    X, y = normal(12, 30) * np.logspace(-3, 3, 30), normal(12, seed=1)
    model = Linear(ridge=1e-6).fit(X, y)
    np.testing.assert_allclose(
        [model.intercept_, *model.coef_], exact_fit(X.tolist(), y.tolist(), 1e-6)[0], rtol=1e-8
    )


@pytest.mark.parametrize("ridge", [1e-2, 1e-6])
def test_a_ridge_gives_separated_classes_their_exact_slope(ridge):
    slope = mpmath.findroot(
        lambda b: sum(2 * x / (1 + mpmath.exp(b * x)) for x in (1, 2)) - ridge * b,
        (1, 30),
        "bisect",
    )
    assert Logistic(ridge=ridge).fit([-2, -1, 1, 2], [0, 0, 1, 1]).coef_.item() == pytest.approx(
        float(slope), rel=1e-8
    )
