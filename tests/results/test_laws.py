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
