import itertools

import bootfold as bf
import numpy as np
import pytest
import scipy.stats
from support import SIGMAS, alpha, assert_same_law, islr, normal, refused, standard_error_of_spread

ORACLES = {
    "mean": lambda x: x.mean(),
    "var": lambda x: x.var(ddof=1),
    "std": lambda x: x.std(ddof=1),
    "cov": lambda x, y: np.cov(x, y)[0, 1],
    "corr": lambda x, y: np.corrcoef(x, y)[0, 1],
    "alpha": alpha,
}


def data_for(name, n=40):
    x, noise = np.exp(normal(2, n) / 2)
    return (x, x + noise) if name in ("cov", "corr", "alpha") else (x,)


def test_portfolio_matches_r():
    # R's boot, from 200,000 resamples: the standard error is good to 0.3% and the ends to 0.002.
    result = bf.bootstrap(
        islr("Portfolio")[["X", "Y"]], "alpha", n_resamples=2_000_000, method="bca", rng=1
    )
    assert result.estimate == pytest.approx(0.5758320746, abs=1e-10)
    assert result.standard_error == pytest.approx(0.09089951486, rel=0.003 + SIGMAS / np.sqrt(4e6))
    ends = 0.002 + SIGMAS * 2.67 * 0.091 / np.sqrt(2e6)
    assert result.confidence_interval == pytest.approx((0.4051617112, 0.7617436862), abs=ends)
    assert result.interval("percentile") == pytest.approx((0.4059384719, 0.7625946158), abs=ends)


@pytest.mark.parametrize(
    "n",
    [
        2,
        23,
        24,
        63,
        64,
        65,
        511,
        512,
        513,
        2048,
        2049,
        4095,
        4096,
        16_384,
        16_385,
        32_769,
        2**18,
        2**18 + 1,
    ],
)
def test_a_means_replicates_have_the_plug_in_variance(n):
    # Sorted, so that any unevenness between tiles would show.
    x = np.sort(np.exp(normal(n)))
    replicates = bf.bootstrap_replicates(x, "mean", min(200_000, 10**9 // n), rng=n)
    assert abs(replicates.mean() - x.mean()) < SIGMAS * x.std() / np.sqrt(n * len(replicates))
    assert abs(replicates.std() - x.std() / np.sqrt(n)) < SIGMAS * standard_error_of_spread(
        replicates
    )


def test_replicates_follow_the_exact_law_of_all_resamples():
    x = np.array([1.0, 10, 100, 1000, 10_000])
    values, ways = np.unique(
        [sum(draw) for draw in itertools.product(x, repeat=5)], return_counts=True
    )
    drawn, seen = np.unique(
        np.round(5 * bf.bootstrap_replicates(x, "mean", 312_500, rng=1)), return_counts=True
    )
    np.testing.assert_array_equal(drawn, values)
    assert scipy.stats.chisquare(seen, ways * 100).pvalue > 1e-5


@pytest.mark.parametrize("name", ORACLES)
def test_a_built_in_agrees_with_numpy_on_resamples(name):
    data = data_for(name)
    result = bf.bootstrap(np.column_stack(data), name, n_resamples=20_000, rng=1)
    assert result.estimate == pytest.approx(ORACLES[name](*data), rel=1e-13)
    resamples = np.random.default_rng(1).integers(40, size=(4000, 40))
    assert_same_law(
        result.replicates, np.array([ORACLES[name](*(x[rows] for x in data)) for rows in resamples])
    )


@pytest.mark.parametrize("method", ["percentile", "basic", "BCa"])
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("name", ["mean", "alpha"])
def test_scipy_gets_the_same_interval_from_the_same_replicates(name, method, alternative):
    data, options = (
        data_for(name),
        {"method": method, "alternative": alternative, "confidence_level": 0.9},
    )
    ours = bf.bootstrap(np.column_stack(data), name, n_resamples=999, rng=1, **options)
    earlier = scipy.stats.bootstrap(
        data, ORACLES[name], paired=True, n_resamples=2, method="basic", rng=1
    )
    earlier.bootstrap_distribution = ours.replicates
    theirs = scipy.stats.bootstrap(
        data, ORACLES[name], paired=True, n_resamples=0, bootstrap_result=earlier, **options
    )
    assert ours.confidence_interval == pytest.approx(
        tuple(map(float, theirs.confidence_interval)), rel=1e-9
    )
    assert ours.standard_error == pytest.approx(theirs.standard_error, rel=1e-12)
    assert ours.bias == pytest.approx(ours.replicates.mean() - ours.estimate, abs=1e-13)


def test_the_normal_interval_is_the_estimate_give_or_take_z_standard_errors():
    result = bf.bootstrap(normal(30), "mean", method="NORMAL", rng=1)
    assert result.confidence_interval == pytest.approx(
        scipy.stats.norm(result.estimate, result.standard_error).interval(0.95)
    )


def test_bca_counts_ties_as_half():
    result = bf.bootstrap([0.7] * 7 + [0.8] * 3, "mean", n_resamples=200_000, method="bca", rng=1)
    assert result.confidence_interval == pytest.approx((0.71, 0.76))


def test_bca_works_with_fewer_resamples_than_rows():
    result = bf.bootstrap(normal(5000), "mean", n_resamples=200, method="bca", rng=1)
    assert result.confidence_interval.low < result.estimate < result.confidence_interval.high


@pytest.mark.parametrize("name", ["var", "cov", "corr", "alpha"])
def test_a_shift_of_a_billion_changes_nothing(name):
    data = np.round(np.column_stack(data_for(name)) * 1024) / 1024
    plain, shifted = (
        bf.bootstrap(data + shift, name, n_resamples=999, rng=1) for shift in (0, 1e9)
    )
    np.testing.assert_allclose(shifted.replicates, plain.replicates, rtol=1e-12)
    assert shifted.confidence_interval == pytest.approx(plain.confidence_interval, rel=1e-9)


def test_a_resample_from_one_of_two_distant_modes_keeps_its_digits():
    x = np.array([0, 1, 2, 1e12, 1e12 + 1])
    replicates = bf.bootstrap_replicates(x, "var", 20_000, rng=1)
    exact = {round(np.var(draw, ddof=1), 9) for draw in itertools.product([0, 1, 2], repeat=5)}
    assert set(np.round(replicates[replicates < 1e6], 9)) == exact


def test_the_statistics_of_one_call_see_the_same_resamples():
    result = bf.bootstrap(normal(300), {"var": "var", "std": np.std}, rng=1)
    np.testing.assert_allclose(result["std"].replicates ** 2 * 300 / 299, result["var"].replicates)


def test_a_one_column_statistic_is_computed_for_each_column():
    result = bf.bootstrap({"a": [1, 2, 6], "b": [0, 5, 10]}, "mean", n_resamples=99)
    assert (result.names, result.estimate.tolist(), result.replicates.shape) == (
        ("a", "b"),
        [3, 5],
        (99, 2),
    )


def test_bad_settings_are_refused():
    with refused("confidence_level must be a number strictly between 0 and 1, not 95"):
        bf.bootstrap([1, 2], "mean", confidence_level=95)
    with refused("alpha needs 2 columns; name them among 0, 1, 2"):
        bf.bootstrap(normal(9, 3), "alpha")
    with refused("n_jobs must be None, a positive whole number, or -1 for all cores, not 0"):
        bf.bootstrap([1, 2], "mean", n_jobs=0)
