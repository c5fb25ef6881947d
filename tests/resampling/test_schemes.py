import bootfold as bf
import numpy as np
import pytest
import scipy.signal
import statsmodels.api as sm
from arch import bootstrap as arch
from bootfold import stats
from support import SIGMAS, assert_same_law, islr, normal, refused, standard_error_of_spread

SERIES = scipy.signal.lfilter([1], [1, -0.7], normal(500))
X = normal(60, 2)
DATA = {"y": X[:, 0] + (1 + abs(X[:, 1])) * normal(60, seed=1), "a": X[:, 0], "b": X[:, 1]}
FIT = sm.OLS(DATA["y"], sm.add_constant(X))


@pytest.mark.parametrize(
    ("kind", "peer"),
    [
        ("stationary", arch.StationaryBootstrap),
        ("circular", arch.CircularBlockBootstrap),
        ("moving", arch.MovingBlockBootstrap),
    ],
)
def test_blocks_have_archs_law(kind, peer):
    ours = bf.bootstrap(SERIES, "mean", scheme=bf.Blocks(13, kind), n_resamples=40_000, rng=1)
    assert_same_law(ours.replicates, peer(13, SERIES, seed=1).apply(np.mean, 6000).ravel())


def test_the_automatic_length_is_politis_and_whites_for_the_series_or_its_squares():
    # For an AR(1), the best stationary length is (2 phi / (1 - phi²))^(2/3) n^(1/3).
    long = scipy.signal.lfilter([1], [1, -0.7], normal(200_000))
    length = bf.bootstrap(long, "mean", scheme=bf.Blocks(), n_resamples=39).block_length
    assert length == pytest.approx((1.4 / 0.51) ** (2 / 3) * 200_000 ** (1 / 3), rel=0.1)
    volatile = normal(500, seed=2) * np.exp(SERIES / 2)
    for series in (SERIES, volatile):
        expected = arch.optimal_block_length(
            np.column_stack([series, (series - series.mean()) ** 2])
        ).max()
        assert bf.bootstrap(
            series, "mean", scheme=bf.Blocks(), n_resamples=39
        ).block_length == pytest.approx(expected["stationary"], rel=0.15)


@pytest.mark.parametrize("n", [5, 2049, 7000])
def test_the_bayesian_mean_has_the_dirichlets_variance(n):
    x = np.sort(normal(n))
    result = bf.bootstrap(x, "mean", scheme=bf.Bayesian(), rng=1)
    assert result.standard_error == pytest.approx(
        x.std() / np.sqrt(n + 1), abs=SIGMAS * standard_error_of_spread(result.replicates)
    )


@pytest.mark.parametrize("weights", ["rademacher", "mammen", "webb", "normal"])
@pytest.mark.parametrize("clusters", [None, np.arange(60) // 4])
def test_wild_standard_errors_are_the_sandwich(weights, clusters):
    result = bf.bootstrap(
        DATA, stats.ols("y"), scheme=bf.Wild(weights), clusters=clusters, n_resamples=200_000, rng=1
    )
    expected = (
        FIT.fit(cov_type="HC2")
        if clusters is None
        else FIT.fit(cov_type="cluster", cov_kwds={"groups": clusters})
    )
    np.testing.assert_allclose(result.estimate, expected.params)
    np.testing.assert_allclose(result.standard_error, expected.bse, rtol=SIGMAS / np.sqrt(400_000))


def test_resampled_residuals_have_the_law_of_refitting():
    fit = FIT.fit()
    residuals = fit.resid / np.sqrt(1 - fit.get_influence().hat_matrix_diag)
    responses = fit.fittedvalues[:, None] + np.random.default_rng(0).choice(
        residuals - residuals.mean(), (60, 20_000)
    )
    expected = np.linalg.lstsq(FIT.exog, responses, rcond=None)[0]
    result = bf.bootstrap(
        DATA, np.exp(stats.ols("y")), scheme=bf.Residuals(), n_resamples=20_000, rng=1
    )
    for ours, theirs in zip(result.replicates.T, np.exp(expected), strict=True):
        assert_same_law(ours, theirs)


def test_resampled_rows_of_auto_match_r():
    result = bf.bootstrap(
        islr("Auto"),
        stats.ols("mpg", ["horsepower"]),
        n_resamples=1_000_000,
        method="normal",
        rng=1,
    )
    np.testing.assert_allclose(
        result.standard_error, [0.8577922416, 0.007424081231], rtol=0.003 + SIGMAS / np.sqrt(2e6)
    )


@pytest.mark.parametrize("statistic", ["mean", lambda x: x.mean()])
def test_drawn_data_have_the_known_standard_error(statistic):
    poisson = bf.Parametric(lambda data, rng: rng.poisson(data.mean(), len(data)))
    tolerance = SIGMAS / np.sqrt(2 * 4000)
    assert bf.bootstrap(
        [3, 5] * 8, statistic, scheme=poisson, n_resamples=4000, rng=1
    ).standard_error == pytest.approx(0.5, rel=tolerance)
    result = bf.simulate(lambda rng: rng.normal(7, 2, 16), statistic, n_samples=4000, rng=1)
    assert (result.mean, result.standard_error) == pytest.approx((7, 0.5), abs=tolerance)


def test_a_draw_may_reuse_its_buffer():
    buffer = np.empty(16)
    reused, fresh = (
        bf.simulate(draw, "mean", rng=1)
        for draw in (lambda rng: rng.random(out=buffer), lambda rng: rng.random(16))
    )
    np.testing.assert_array_equal(reused.replicates, fresh.replicates)


@pytest.mark.parametrize(
    "name", ["mean", "sum", "var", "std", "skew", "kurtosis", "median", "trimmed_mean", "iqr"]
)
@pytest.mark.parametrize("n", [5, 3000])
def test_the_jackknife_of_an_array_is_that_of_its_list(name, n):
    x = normal(n)
    assert bf.jackknife(x, name).to_dict() == bf.jackknife(x.tolist(), name).to_dict()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.0], "data has 1 usable row, and at least 2 are needed"),
        ([1.0, 1.0, 1.0], "skew is undefined on the data, because a column is constant"),
        ([1.0, 1.0, 2.0], "skew is undefined without unit 2, because a column is constant"),
    ],
)
def test_the_jackknife_of_an_array_says_why_it_is_undefined(values, message):
    with refused(message):
        bf.jackknife(np.array(values), "skew")


def test_the_jackknife_matches_r_and_removes_the_bias_of_a_variance():
    assert bf.jackknife(islr("Portfolio")[["X", "Y"]], "alpha").standard_error == pytest.approx(
        0.09273897325, abs=1e-10
    )
    result = bf.jackknife(SERIES, np.var)
    assert result.estimate - result.bias == pytest.approx(SERIES.var(ddof=1))


@pytest.mark.parametrize("n", [100, 5000])
def test_the_jackknife_is_right_without_a_huge_outlier(n):
    x = normal(n)
    x[50] = 1e9
    assert bf.jackknife(x, "var").replicates[50] == pytest.approx(
        np.delete(x, 50).var(ddof=1), rel=1e-13
    )


def test_combinations_that_cannot_be_honoured_are_refused():
    with refused(
        "method='bca' is not valid with Blocks; use 'auto', 'percentile', 'basic', 'normal'"
    ):
        bf.bootstrap(SERIES, "mean", scheme=bf.Blocks(), method="BCa")
    with refused("the block length must be from 1 to 499 for 500 rows, not 500"):
        bf.bootstrap(SERIES, "mean", scheme=bf.Blocks(500))
    with refused("Blocks cannot honour strata"):
        bf.bootstrap(SERIES, "mean", scheme=bf.Blocks(), strata=SERIES > 0)
    with refused("Bayesian needs a built-in statistic, not a function"):
        bf.bootstrap(SERIES, max, scheme=bf.Bayesian())
    with refused("Wild is for one bf.stats.ols, or arithmetic on it"):
        bf.bootstrap(SERIES, "mean", scheme=bf.Wild())
