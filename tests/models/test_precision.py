"""Hard least squares against 60 digits: at most one digit worse than Householder QR."""

import bootfold as bf
import mpmath
import numpy as np
import pytest
import scipy.linalg
from bootfold.models import Linear, Logistic
from statsmodels.datasets import longley
from support import folds_by_row_number, islr, normal


def exact_fit(columns, y, ridge=0, new=None):
    with mpmath.workdps(80):
        A = mpmath.matrix([[1, *row] for row in columns])
        penalty = mpmath.diag([0] + [ridge] * (A.cols - 1))
        coefficients = mpmath.lu_solve(A.T * A + penalty, A.T * mpmath.matrix(list(y)))
        return np.array(coefficients.tolist(), float).ravel(), np.array(
            (mpmath.matrix([[1, *row] for row in new or columns]) * coefficients).tolist(), float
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
    assert_within_a_digit(bf.ols(X, y).coefficients, householder(X, y), exact_coefficients(X, y))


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
    q, r = np.linalg.qr(np.r_[np.c_[np.ones(12), X], 1e-3 * np.eye(31)[1:]])
    assert_within_a_digit(
        np.r_[model.intercept_, model.coef_],
        scipy.linalg.solve_triangular(r, y @ q[:12]),
        exact_fit(X.tolist(), y.tolist(), 1e-6)[0],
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


def refits(X, y, subsets, fit):
    return np.array([fit(X[rows], y[rows]) for rows in subsets])


def assert_within_a_digit(ours, theirs, exact):
    errors = [np.linalg.norm(own - exact) / np.linalg.norm(exact) for own in (ours, theirs)]
    assert errors[0] <= 10 * max(errors[1], np.finfo(float).eps)


def exact_coefficients(X, y):
    return exact_fit(X.tolist(), y.tolist())[0]


#: On both sides of each change of method.
CLOSENESS = (1, 0.3, 0.17, 0.12, 0.08, 1e-2, 1e-4, 3e-5, 1e-5, 1e-8)


@pytest.mark.parametrize("noise", [1, 1e-6])
@pytest.mark.parametrize("closeness", CLOSENESS)
@pytest.mark.parametrize("folds", [5, 30])
def test_held_out_predictions_are_within_a_digit_of_householders(closeness, folds, noise):
    X = collinear(closeness)[0][:30]
    y, splits = X @ [1, -2, 3, 1] + noise * normal(30, seed=2), folds_by_row_number(30, folds)
    exact, theirs = np.empty((2, 30))
    for train, test in splits:
        exact[test] = exact_fit(X[train].tolist(), y[train].tolist(), new=X[test].tolist())[1]
        theirs[test] = np.c_[np.ones(len(test)), X[test]] @ householder(X[train], y[train])
    assert_within_a_digit(bf.cross_validate(Linear(), X, y, cv=splits).predictions, theirs, exact)


@pytest.mark.parametrize("noise", [1, 1e-6])
@pytest.mark.parametrize("closeness", CLOSENESS)
def test_resampled_coefficients_are_within_a_digit_of_householders(closeness, noise):
    X = collinear(closeness)[0][:20]
    y = X @ [1, -2, 3, 1] + noise * normal(20, seed=2)
    subsets = [np.delete(np.arange(20), row) for row in range(20)]
    assert_within_a_digit(
        bf.jackknife(np.c_[y, X], bf.stats.ols(0)).replicates,
        refits(X, y, subsets, householder),
        refits(X, y, subsets, exact_coefficients),
    )


@pytest.mark.parametrize("ridge", [1e-8, 1e-2, 1e3])
@pytest.mark.parametrize("spread", [0, 1, 3])
@pytest.mark.parametrize("closeness", [1, 1e-2, 1e-6])
def test_wide_held_out_predictions_are_within_a_digit_of_householders(closeness, spread, ridge):
    X = (normal(12, 1) + closeness * normal(12, 16, seed=2)) * np.logspace(-spread, spread, 16)
    y, splits, (exact, theirs) = normal(12, seed=1), folds_by_row_number(12, 3), np.empty((2, 12))
    for train, test in splits:
        exact[test] = exact_fit(X[train].tolist(), y[train].tolist(), ridge, X[test].tolist())[1]
        q, r = np.linalg.qr(np.r_[np.c_[np.ones(8), X[train]], ridge**0.5 * np.eye(17)[1:]])
        theirs[test] = np.c_[np.ones(4), X[test]] @ scipy.linalg.solve_triangular(
            r, y[train] @ q[:8]
        )
    assert_within_a_digit(
        bf.cross_validate(Linear(ridge=ridge), X, y, cv=splits).predictions, theirs, exact
    )
