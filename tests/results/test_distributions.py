import numpy as np
import pytest
import scipy.stats
from bootfold import _core

LEVELS = [1e-15, 1e-6, 0.025, 0.4, 0.5, 0.975]


@pytest.mark.parametrize("degrees", [1, 2, 2.5, 4, 9, 30, 199, 201, 385, 1e4, 1e6, 4e9])
def test_quantiles_match_scipy(degrees):
    np.testing.assert_allclose(
        [_core.t_quantile(p, degrees) for p in LEVELS],
        scipy.stats.t(degrees).ppf(LEVELS),
        rtol=1e-9,
        atol=1e-15,
    )
    np.testing.assert_allclose(
        [_core.chi_squared_quantile(p, degrees) for p in LEVELS[2:]],
        scipy.stats.chi2(degrees).ppf(LEVELS[2:]),
        rtol=1e-9,
    )


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (1, 29), (100, 900), (1e6, 0.5), (1e6, 9e6)])
def test_the_beta_cdf_matches_scipy(a, b):
    points = [0, *scipy.stats.beta(a, b).ppf(LEVELS), 1]
    np.testing.assert_allclose(
        [_core.beta_cdf(x, a, b) for x in points], scipy.stats.beta(a, b).cdf(points), rtol=1e-7
    )


def test_t_matches_scipy_at_fractional_degrees_of_freedom_and_extreme_levels():
    degrees = np.geomspace(1, 1e7, 300)[:, None]
    levels = np.r_[np.geomspace(1e-60, 1e-3, 30), np.linspace(0.002, 0.998, 60), 1 - 1e-12]
    points = scipy.stats.t.ppf(levels, degrees)
    np.testing.assert_allclose(_core.t_quantile(levels, degrees), points, rtol=1e-10)
    np.testing.assert_allclose(
        _core.t_cdf(points, degrees), scipy.stats.t.cdf(points, degrees), rtol=1e-10
    )


def test_t_with_one_degree_of_freedom_is_cauchy_from_its_centre_to_the_end_of_the_floats():
    tails = np.geomspace(1e-300, 0.4, 50)
    points = -1 / np.tan(np.pi * tails)
    np.testing.assert_allclose(_core.t_quantile(tails, 1), points, rtol=1e-11)
    np.testing.assert_allclose(_core.t_cdf(points, 1), tails, rtol=1e-11)
    steps = 2.0 ** -np.arange(3, 53)
    np.testing.assert_allclose(_core.t_quantile(0.5 + steps, 1), np.tan(np.pi * steps), rtol=1e-11)


def test_t_quantiles_invert_the_cdf_below_one_degree_of_freedom():
    degrees = np.geomspace(0.05, 1, 20)[:, None]
    levels = np.linspace(0.001, 0.999, 101)
    found = scipy.stats.t.cdf(_core.t_quantile(levels, degrees), degrees)
    np.testing.assert_allclose(found / levels, 1, rtol=1e-10)


def test_infinite_degrees_of_freedom_give_the_normal():
    points = scipy.stats.norm.ppf(LEVELS)
    np.testing.assert_allclose(_core.t_quantile(np.array(LEVELS), np.inf), points, rtol=1e-13)
    np.testing.assert_allclose(_core.t_cdf(points, np.inf), LEVELS, rtol=1e-12)
    np.testing.assert_allclose(_core.normal_cdf(points), LEVELS, rtol=1e-12)


def test_what_is_out_of_range_is_nan_in_an_array_and_an_error_alone():
    found = _core.t_quantile(np.array([0, 1, 2, np.nan, 0.3]), np.array([3, 3, 3, 3, 0]))
    np.testing.assert_array_equal(found, [-np.inf, np.inf, np.nan, np.nan, np.nan])
    with pytest.raises(ValueError, match="from 0 to 1"):
        _core.normal_quantile(2.0)


def test_arguments_broadcast_as_in_numpy():
    x = np.linspace(0.1, 0.9, 12).reshape(3, 4).T
    a = np.arange(1, 3).reshape(2, 1, 1)
    np.testing.assert_allclose(_core.beta_cdf(x, a, 2), scipy.stats.beta.cdf(x, a, 2))
    assert _core.t_cdf(np.empty((0, 1)), np.ones(2)).shape == (0, 2)
    assert isinstance(_core.t_cdf(np.float64(1), 2), float)
    with pytest.raises(ValueError, match="cannot broadcast"):
        _core.t_cdf(np.ones(2), np.ones(3))


@pytest.mark.parametrize("n", [0, 1, 5, 40, 1001])
def test_the_order_rank_is_the_last_whose_binomial_tail_is_within_alpha(n):
    q = np.array([0, 0.001, 0.1, 0.5, 0.93, 1])[:, None]
    alpha = np.array([1e-12, 0.025, 0.3, 0.9])
    tails = scipy.stats.binom.cdf(np.arange(n), n, q)
    expected = (tails[:, None] <= alpha[:, None]).sum(axis=-1)
    np.testing.assert_array_equal(_core.order_rank(n, q, alpha), expected)
