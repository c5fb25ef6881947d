"""The default interval of everything that has no formula of its own."""

import bootfold as bf
import numpy as np
import pytest
import scipy.signal
import scipy.stats
from bootfold import stats
from support import SIGMAS, normal

A, B = stats.mean(0), stats.mean(1)


def mean(x, axis):
    return x.mean(axis)


def interval(data, statistic="mean", **options):
    return np.array(bf.bootstrap(data, statistic, rng=1, **options).confidence_interval)


def assert_close(ends, expected, fraction):
    np.testing.assert_allclose(ends, expected, atol=fraction * np.ptp(expected), rtol=0)


def coverage(data, statistic, truth, n, **options):
    """Of each ``n`` consecutive rows."""
    low, high = interval(data, statistic, by=np.arange(len(data)) // n, n_resamples=999, **options)
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("n", [6, 20, 500])
@pytest.mark.parametrize("scheme", [None, bf.Bayesian()])
def test_normal_scores_get_students_interval(n, scheme):
    x = scipy.stats.norm.ppf((np.arange(n) + 0.5) / n)
    assert_close(
        interval(x, scheme=scheme), scipy.stats.ttest_1samp(x, 0).confidence_interval(), 0.04
    )


def test_it_holds_the_percentile_interval_and_reaches_bcas_long_side():
    x = np.exp(normal(60))
    low, high = interval(x)
    assert low < interval(x, method="percentile")[0]
    assert high > interval(x, method="bca")[1]


@pytest.mark.parametrize("scheme", [None, bf.Blocks()])
def test_neither_one_more_row_nor_a_function_moves_it_much(scheme):
    x = np.exp(scipy.signal.lfilter([0.7], [1, -0.7], normal(2001)))
    expected = interval(x[:2000], scheme=scheme)
    for data, statistic in [(x, "mean"), (x[:2000], mean), (x, mean)]:
        assert_close(interval(data, statistic, scheme=scheme), expected, 0.05)


@pytest.mark.parametrize("statistic", ["mean", "std"])
def test_a_stream_gets_about_the_interval_of_the_whole(statistic):
    x = np.exp(1.5 * normal(200))
    stream = bf.StreamingBootstrap(statistic, n_resamples=9999, rng=1).update(x[:80]).update(x[80:])
    assert_close(stream.result().confidence_interval, interval(x, statistic), 0.1)


@pytest.mark.parametrize("n", [5, 200])
def test_it_follows_a_change_of_units(n):
    x = np.exp(normal(n))
    np.testing.assert_allclose(interval(1e6 * x + 3e7), 1e6 * interval(x) + 3e7)


@pytest.mark.parametrize(
    ("statistic", "least", "most"),
    [
        (abs(A - B), 0, np.inf),
        (stats.var(0) / stats.var(1), 0, np.inf),
        (stats.var(0) / stats.var(1) - 1, -1, np.inf),
        (-stats.std(0), -np.inf, 0),
        (stats.corr() ** 2, 0, 1),
        (1 - np.exp(A), -np.inf, 1),
        (1 / stats.corr(), -np.inf, np.inf),
        (np.sin(A) + B, -np.inf, np.inf),
    ],
)
def test_a_range_is_carried_through_arithmetic(statistic, least, most):
    data = np.exp(normal(8, 2))
    result = bf.bootstrap(data, statistic, rng=1)
    assert result.interval(alternative="less").low == least
    assert result.interval(alternative="greater").high == most
    assert least <= result.confidence_interval.low < result.confidence_interval.high <= most


def test_a_ratio_of_variances_stays_above_zero():
    low, _ = interval(
        np.exp(normal(3000, 2)), stats.var(0) / stats.var(1), by=np.arange(3000) // 30
    )
    assert (low > 0).all()


def test_small_p_values_follow_students_and_survive_holm():
    X = normal(400, 2000)
    X[:, :3] += 0.5
    result = bf.bootstrap(X, "mean", n_resamples=999, rng=1)
    assert np.flatnonzero(result.pvalue(adjust="holm") < 0.001).tolist() == [0, 1, 2]
    x = normal(400) - normal(400).mean() + 0.25
    z = scipy.stats.norm.isf(bf.bootstrap(x, "mean", rng=1).pvalue() / 2)
    assert z == pytest.approx(scipy.stats.ttest_1samp(x, 0).statistic, rel=0.1)


@pytest.mark.parametrize("n", [100, 3000])
def test_what_may_lie_beyond_the_data_has_an_open_end(n):
    x = np.random.default_rng(0).random(n)
    low, high = interval(x, np.max, n_resamples=999)
    assert 1 - 10 / n < low < x.max()
    assert high == np.inf
    assert interval(x, np.min, n_resamples=999)[0] == -np.inf
    assert interval(x, stats.quantile(q=1 - 2 / n), strata=np.arange(n) % 2)[1] == np.inf


def test_the_end_of_a_scale_is_not_open():
    grades = np.repeat([1.0, 2, 3, 4, 5], [3, 5, 10, 20, 42])
    assert np.isfinite(interval(grades, lambda x: np.median(x))).all()


def test_it_covers_where_the_usual_intervals_do_not():
    rng = np.random.default_rng(0)
    slack = SIGMAS * np.sqrt(0.05 * 0.95 / 1000)
    revenue = (rng.random((500_000, 2)) < 0.1) * rng.lognormal(0, 1.5, (500_000, 2))
    assert coverage(revenue, A - B, 0, 500) > 0.95 - slack
    assert coverage(normal(20_000), "var", 1, 20, scheme=bf.Bayesian()) > 0.95 - slack
    assert coverage(normal(100_000, 2), abs(A - B + 0.05), 0.05, 100) > 0.95 - slack


@pytest.mark.parametrize("by", [None, "half"])
@pytest.mark.parametrize(
    ("function", "built_in"),
    [
        (lambda data: data["hit"].mean(), stats.mean("hit")),
        (lambda data: 100 * (data["hit"] == 0).mean(), 100 - 100 * stats.mean("hit")),
        (lambda data: np.quantile(data["x"], 0.9), stats.quantile("x", q=0.9)),
        (lambda data: np.median(data["x"]), stats.median("x")),
    ],
)
def test_a_function_that_is_a_built_in_gets_its_formula(function, built_in, by):
    data = {"x": normal(60), "hit": np.arange(60) % 25 == 0, "half": np.arange(60) % 2}
    options = {"by": by, "n_resamples": 99}
    np.testing.assert_allclose(
        interval(data, function, **options), interval(data, built_in, **options)
    )


def test_a_function_that_agrees_on_the_data_alone_is_not_taken_for_it():
    midrange = bf.bootstrap(
        np.arange(9.0), lambda x: (x.min() + x.max()) / 2, n_resamples=99, rng=1
    )
    assert midrange.method == "envelope"


def test_a_functions_proportion_of_no_events_gets_wilsons_interval():
    expected = scipy.stats.binomtest(0, 50).proportion_ci(method="wilson")
    np.testing.assert_allclose(
        interval(np.zeros(50), lambda x: 100 * x.mean()), 100 * np.array(expected)
    )


@pytest.mark.parametrize("statistic", [abs(A - B), (A - B) ** 2])
def test_an_absolute_gap_finds_no_effect_where_there_is_none(statistic):
    data = normal(30_000, 2)
    assert coverage(data, statistic, 0, 30) == pytest.approx(
        0.95, abs=SIGMAS * np.sqrt(0.05 * 0.95 / 1000)
    )
    assert (
        bf.StreamingBootstrap(statistic, rng=1)
        .update(data[:30] - data[:30].mean(0) + [0.1, 0])
        .result()
        .confidence_interval.low
        == 0
    )


@pytest.mark.parametrize("ties", [1, 2])
def test_a_maximum_of_whole_numbers_has_an_open_end(ties):
    assert interval(np.r_[np.arange(40.0), [40] * ties], np.max)[1] == np.inf
