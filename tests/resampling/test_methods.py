import bootfold as bf
import numpy as np
import pytest
import scipy.stats
from bootfold import stats
from statsmodels.stats.multitest import multipletests
from support import SIGMAS, normal, refused

X, Y = np.exp(normal(2, 25) / 2)


def ratio_error(x, y):
    ratio = x.sum(-1, keepdims=True) / y.sum(-1, keepdims=True)
    return (x - ratio * y).std(-1, ddof=1) / y.mean(-1) / np.sqrt(x.shape[-1])


@pytest.mark.parametrize(
    ("statistic", "value", "error"),
    [
        (stats.mean(0), lambda x, y: x.mean(-1), lambda x, y: scipy.stats.sem(x, -1)),
        (
            stats.var(0, ddof=0),
            lambda x, y: x.var(-1),
            lambda x, y: scipy.stats.sem((x - x.mean(-1, keepdims=True)) ** 2, -1),
        ),
        (stats.sum(0) / stats.sum(1), lambda x, y: x.sum(-1) / y.sum(-1), ratio_error),
    ],
)
def test_the_studentized_interval_is_the_naive_bootstrap_t(statistic, value, error):
    rows = np.random.default_rng(0).integers(25, size=(40_000, 25))
    pivots = (value(X[rows], Y[rows]) - value(X, Y)) / np.maximum(
        error(X[rows], Y[rows]), error(X, Y) / 10
    )
    result = bf.bootstrap(
        (X, Y), statistic, paired=True, method="studentized", n_resamples=40_000, rng=1
    )
    for level in (0.5, 0.9, 0.98):
        ends = np.array(result.interval(confidence_level=level))
        shares = (pivots[:, None] > (value(X, Y) - ends) / error(X, Y)).mean(axis=0)
        np.testing.assert_allclose(
            shares,
            [(1 - level) / 2, (1 + level) / 2],
            atol=SIGMAS * np.sqrt((1 - level**2) / 2 / 40_000),
        )


@pytest.mark.parametrize(("hits", "n"), [(0, 20), (3, 20), (20, 20), (500, 10**6)])
@pytest.mark.parametrize("alternative", ["two-sided", "less"])
def test_a_proportion_gets_wilsons_interval(hits, n, alternative):
    result = bf.bootstrap(np.arange(n) < hits, "mean", alternative=alternative, rng=1)
    assert result.method == "wilson"
    assert result.confidence_interval == pytest.approx(
        tuple(
            scipy.stats.binomtest(hits, n, alternative=alternative).proportion_ci(method="wilson")
        )
    )


def test_all_zeros_claim_no_certainty_in_clusters_either():
    result = bf.bootstrap(np.zeros(100), "mean", clusters=np.arange(100) // 5)
    assert result.confidence_interval == pytest.approx(
        scipy.stats.binomtest(0, 20).proportion_ci(method="wilson")
    )


def test_a_median_at_an_attainable_level_gets_the_sign_tests_interval():
    level = 1 - 2 * scipy.stats.binom(25, 0.5).cdf(7)
    assert bf.bootstrap(X, "median", confidence_level=level).confidence_interval == pytest.approx(
        np.sort(X)[[7, 17]]
    )


def test_degenerate_resamples():
    with pytest.warns(
        RuntimeWarning, match="^every replicate of mean is the same, so its interval has no width$"
    ):
        result = bf.bootstrap([4] * 10, "mean")
    assert (*result.confidence_interval, result.standard_error, result.bias) == (4, 4, 0, 0)
    result = bf.bootstrap([1, 2, 3, 3, 3, 4, 9], "median", method="bca", n_resamples=400_000, rng=1)
    assert result.confidence_interval == (2, 4)
    assert result.standard_error == pytest.approx(
        0.775, abs=0.0005 + SIGMAS * result.monte_carlo_error.standard_error
    )


def test_intervals_stay_within_the_statistics_range():
    assert bf.bootstrap([0, 0, 0, 1, 9], "var", method="normal", rng=1).confidence_interval.low == 0
    assert (
        bf.bootstrap(
            (X, X + Y), "corr", paired=True, alternative="greater"
        ).confidence_interval.high
        == 1
    )


def test_failed_replicates_are_left_out_and_then_refused():
    scores = normal(100)
    with pytest.warns(
        RuntimeWarning, match="resamples, in which a class has no rows; those are left out"
    ):
        result = bf.bootstrap((np.arange(100) < 6, scores), "auc", paired=True, rng=1)
    assert (
        result.n_failed
        == np.isnan(result.replicates).sum()
        == pytest.approx(9999 * 0.94**100, abs=SIGMAS * 4.6)
    )
    with pytest.raises(
        ValueError,
        match=r"^auc is undefined in 1,[23]\d\d of 9,999 resamples, in which a class has no "
        r"rows\. That is more than max_failed=0\.01; pass strata= the true labels, "
        r"or raise max_failed$",
    ):
        bf.bootstrap((np.arange(100) < 2, scores), "auc", paired=True, rng=1)
    assert (
        bf.bootstrap(
            (np.arange(100) < 2, scores), "auc", paired=True, strata=np.arange(100) < 2
        ).n_failed
        == 0
    )


def test_infinite_replicates_stay_in():
    result = bf.bootstrap([1, 0, 0, 0, 0], 1 / stats.sum(), method="percentile", rng=1)
    assert (result.n_failed, result.standard_error, result.confidence_interval.high) == (
        0,
        np.inf,
        np.inf,
    )


@pytest.mark.parametrize(
    ("data", "statistic", "method"),
    [
        *(
            (X, "mean", method)
            for method in ("percentile", "basic", "normal", "bca", "studentized")
        ),
        (X, "median", "auto"),
        (X > 1, "mean", "auto"),
        (X, "trimmed_mean", "auto"),
    ],
)
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_the_p_value_agrees_with_the_interval(data, statistic, method, alternative):
    result = bf.bootstrap(
        data, statistic, method=method, alternative=alternative, confidence_level=0.93, rng=1
    )
    for end in np.array(result.confidence_interval)[
        [alternative != "less", alternative != "greater"]
    ]:
        assert result.pvalue(end) == pytest.approx(0.07, rel=1e-4)


@pytest.mark.parametrize(("adjust", "theirs"), [("holm", "holm"), ("bh", "fdr_bh")])
def test_adjusted_p_values_match_statsmodels(adjust, theirs):
    result = bf.bootstrap(normal(30, 8) + np.linspace(0, 0.6, 8), "mean", rng=1)
    np.testing.assert_allclose(
        result.pvalue(adjust=adjust), multipletests(result.pvalue(), method=theirs)[1]
    )


@pytest.mark.parametrize("method", ["percentile", "normal", "bca", "studentized"])
def test_the_monte_carlo_error_is_the_spread_over_seeds(method):
    results = [bf.bootstrap(X, "mean", method=method, rng=seed) for seed in range(400)]
    seen = np.std([(own.standard_error, *own.confidence_interval) for own in results], axis=0)
    np.testing.assert_allclose(
        np.mean([own.monte_carlo_error for own in results], axis=0),
        seen,
        rtol=SIGMAS / np.sqrt(800),
    )


@pytest.mark.parametrize("statistic", ["trimmed_mean", lambda x: x.mean()])
def test_a_large_samples_jackknife_deletes_groups_and_finds_the_same_acceleration(statistic):
    x = np.sort(np.exp(normal(3000)))
    left_out = bf.jackknife(x, statistic).replicates
    acceleration = (
        bf.bootstrap(x, statistic, n_resamples=111_112, rng=1)._methods[0].acceleration.item()
    )
    assert acceleration == pytest.approx(
        -scipy.stats.skew(left_out) / 6 / np.sqrt(3000),
        abs=SIGMAS * np.sqrt(6 / 1000) / 6 / np.sqrt(1000),
    )


def test_what_needs_more_than_was_kept_is_refused():
    with refused("method must be one of 'percentile', 'basic', 'normal', 'envelope', not 'bca'"):
        bf.bootstrap(X, "mean").interval("bca")
    with refused("this needs the replicates; run again with keep_replicates=True"):
        bf.bootstrap(X, "mean", keep_replicates=False).pvalue()
    with refused(
        'method="studentized" needs built-in statistics of sums; "auto" serves any statistic'
    ):
        bf.bootstrap(X, "median", method="studentized")


@pytest.mark.parametrize(("n", "q"), [(100, 0.99), (20, 0.9), (5000, 0.9999)])
def test_a_quantile_that_may_lie_beyond_the_data_has_an_infinite_end(n, q):
    x = np.arange(1.0, n + 1)
    low, high = bf.bootstrap(x, bf.stats.quantile(q=q), rng=1).confidence_interval
    # The other end keeps a quarter of the 5%.
    exact = scipy.stats.quantile_test(x, p=q, alternative="greater").confidence_interval(0.9875)
    assert exact.low <= low < exact.low + 1
    assert high == np.inf
    assert bf.bootstrap(-x, bf.stats.quantile(q=1 - q)).confidence_interval == pytest.approx(
        (-high, -low)
    )


def test_intervals_for_a_quantile_are_nested():
    result = bf.bootstrap(np.arange(30.0), bf.stats.quantile(q=0.9), rng=1)
    lows, highs = np.array(
        [result.interval(None, level) for level in np.linspace(0.05, 0.999, 200)]
    ).T
    assert (lows[1:] <= lows[:-1]).all()
    assert (highs[1:] >= highs[:-1]).all()


def test_an_infinite_ratio_does_not_land_on_the_wrong_side():
    rare, common = np.r_[2.0, 3, 4, np.zeros(97)], np.arange(100.0)
    with np.errstate(divide="ignore"):
        result = bf.bootstrap((common, rare), lambda a, b: a.mean() / b.mean(), paired=False, rng=1)
    assert 0 < result.confidence_interval.low < result.estimate
    assert result.confidence_interval.high == np.inf


def test_replicates_that_vary_give_an_interval_of_some_width():
    for data, statistic in [
        ([1, 1, 1, 1, 2, 2, 2, 2], "var"),
        (np.arange(32), lambda x: len({*x})),
    ]:
        low, high = bf.bootstrap(data, statistic, rng=1).confidence_interval
        assert low < high


@pytest.mark.parametrize("tied", [False, True])
def test_bca_of_many_rows_has_the_acceleration_of_the_whole_jackknife(tied):
    x = np.exp(normal(3001))
    x = np.minimum(x.round(), 3) if tied else x
    statistic = bf.stats.std() if tied else bf.stats.iqr()
    result = bf.bootstrap(x, statistic, method="bca", rng=1)
    function = (lambda own: own.std(ddof=1)) if tied else scipy.stats.iqr
    deleted = np.array([function(np.delete(x, row)) for row in range(len(x))])
    influence = deleted.mean() - deleted
    acceleration = (influence**3).sum() / 6 / (influence**2).sum() ** 1.5
    below = (
        np.mean(result.replicates < result.estimate - 1e-12)
        + np.mean(abs(result.replicates - result.estimate) <= 1e-12) / 2
    )
    bias = scipy.stats.norm.ppf(below)
    z = bias + scipy.stats.norm.ppf([0.025, 0.975])
    levels = scipy.stats.norm.cdf(bias + z / (1 - acceleration * z))
    np.testing.assert_allclose(
        result.confidence_interval, np.quantile(result.replicates, levels), rtol=1e-9
    )
