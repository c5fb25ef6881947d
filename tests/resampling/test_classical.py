import bootfold as bf
import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.api as sm
from support import islr, normal, refused


def test_auto_and_default_match_r():
    auto, default = islr("Auto"), islr("Default")
    fit = bf.ols(auto.horsepower, auto.mpg)
    np.testing.assert_allclose(
        [fit.coefficients, fit.standard_errors],
        [[39.93586102, -0.1578447334], [0.7174986556, 0.006445500518]],
        rtol=1e-9,
    )
    np.testing.assert_allclose(
        bf.logistic(default[["balance", "income"]], default.default).coefficients,
        [-11.54046845, 0.00564710295, 2.080897553e-05],
        rtol=1e-9,
    )


@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_matches_statsmodels(intercept):
    X, y = normal(30, 3) + 1, normal(30, seed=1) + 1
    ours, theirs = (
        bf.ols(X, y, intercept=intercept),
        sm.OLS(y, sm.add_constant(X) if intercept else X).fit(),
    )
    names = {
        "coefficients": "params",
        "standard_errors": "bse",
        "t_values": "tvalues",
        "p_values": "pvalues",
        "residuals": "resid",
        "degrees_of_freedom": "df_resid",
        "r_squared": "rsquared",
        "adjusted_r_squared": "rsquared_adj",
        "f_statistic": "fvalue",
        "f_pvalue": "f_pvalue",
    }
    for own, other in names.items():
        np.testing.assert_allclose(getattr(ours, own), getattr(theirs, other), rtol=1e-9)
    assert ours.residual_standard_error == pytest.approx(np.sqrt(theirs.scale))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("n", "scale"), [(30, 1), (10_000, 1e-170)])
def test_robust_standard_errors_are_statsmodels_hc3(intercept, n, scale):
    X = normal(n, 3) + 1
    y = X[:, 0] * normal(n, seed=1)
    ours = bf.ols(X, scale * y, intercept=intercept)
    expected = scale * sm.OLS(y, sm.add_constant(X) if intercept else X).fit().HC3_se
    np.testing.assert_allclose(ours.robust_standard_errors, expected, rtol=1e-9)
    np.testing.assert_allclose(ours.to_frame("pandas")["robust_standard_error"], expected)
    np.testing.assert_allclose(ours.to_dict()["robust_standard_errors"], expected)
    assert "robust std. error (HC3)" in repr(ours)


def test_a_row_with_a_dummy_to_itself_makes_only_that_robust_standard_error_infinite():
    x, y = normal(30), normal(30, seed=1)
    errors = bf.ols({"x": x, "first": np.eye(30)[0]}, y).robust_standard_errors
    without = sm.OLS(y[1:], sm.add_constant(x[1:])).fit().HC3_se
    np.testing.assert_allclose(errors, [*without, np.inf])


def test_logistic_regression_with_a_categorical_column_matches_statsmodels():
    X, y = islr("Default")[["balance", "student"]], islr("Default").default
    ours = bf.logistic(X, y)
    theirs = sm.GLM(
        y == "Yes",
        sm.add_constant(pd.get_dummies(X, drop_first=True, dtype=float)),
        sm.families.Binomial(),
    ).fit(tol=1e-13)
    np.testing.assert_allclose(np.log(ours.p_values), np.log(theirs.pvalues), rtol=1e-7)
    assert ours.names == ("(Intercept)", "balance", "student[Yes]")
    names = {
        "coefficients": "params",
        "standard_errors": "bse",
        "z_values": "tvalues",
        "residuals": "resid_deviance",
        "deviance": "deviance",
        "null_deviance": "null_deviance",
        "aic": "aic",
    }
    for own, other in names.items():
        np.testing.assert_allclose(getattr(ours, own), getattr(theirs, other), rtol=1e-7)


@pytest.mark.parametrize("n", [2, 30, 100_000])
def test_the_classical_variance_is_chi_squared(n):
    x = normal(n)
    result, variance = bf.classical_variance(x), x.var(ddof=1)
    assert (result.estimate, result.standard_error) == pytest.approx(
        (variance, variance * np.sqrt(2 / (n - 1)))
    )
    assert result.confidence_interval == pytest.approx(
        variance * (n - 1) / scipy.stats.chi2(n - 1).ppf([0.975, 0.025])
    )


def test_a_redundant_column_is_named():
    a, b = normal(2, 20)
    with refused(
        "'total' is constant, or a combination of other columns, so it has no coefficient of its "
        "own; drop it"
    ):
        bf.ols({"a": a, "b": b, "total": a + b}, normal(20, seed=1))


@pytest.mark.parametrize("n", [200, 1000, 5000, 40_000, 300_000])
@pytest.mark.parametrize("separated", [1, 8])
def test_separation_of_a_few_rows_among_many_is_noticed(n, separated):
    for seed in range(3):
        is_rare = np.arange(n) < separated
        X, y = np.c_[normal(n, seed=seed), is_rare], (normal(n, seed=seed + 9) > 0) | is_rare
        with pytest.warns(RuntimeWarning, match="a plane separates the classes"):
            bf.logistic(X, y)
        # One row of the other class is enough for a finite fit, and no warning.
        X[-1, 1], y[-1] = 1, False
        assert abs(bf.logistic(X, y).coefficients[2] - np.log(separated)) < 1


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e9, 1), (0, 1e-150), (0, 1e150)])
def test_a_long_variance_with_an_uneven_spread_matches_numpy(shift, scale):
    x = (normal(200_001) * np.geomspace(1e-6, 1, 200_001) + shift) * scale
    x[:5000] = x[100_000]
    assert bf.classical_variance(x).estimate == pytest.approx(
        (x - x[0]).var(ddof=1), rel=1e-12, abs=0
    )
