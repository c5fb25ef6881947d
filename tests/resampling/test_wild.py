"""The wild bootstrap's test with the null imposed, against refitting every resample."""

import itertools
import pickle

import bootfold as bf
import numpy as np
import pytest
import scipy.stats
import statsmodels.api as sm
from bootfold import stats
from matplotlib.figure import Figure
from support import SIGMAS, normal, refused

OLS = stats.ols(0)
SIGNS = [-1, 1]
WEBB = np.outer(SIGNS, np.sqrt([0.5, 1, 1.5])).ravel()
ROOT = np.sqrt(5)


def table(n, skew=1):
    """The response, and then two predictors."""
    x = np.exp(skew * normal(n, seed=1))
    return np.column_stack([0.2 * x + x * normal(n, seed=2), x, normal(n, seed=3)])


def uneven(n, count):
    return np.random.default_rng(0).permutation(count * np.arange(n) ** 2 // n**2)


def wild(data, statistic=OLS, weights="auto", **options):
    return bf.bootstrap(data, statistic, scheme=bf.Wild(weights), rng=1, **options)


def refitted_pvalue(data, clusters, column, null, weights):
    """``weights`` has a line for each resample."""
    y, X = data[:, 0], sm.add_constant(data[:, 1:])
    restricted = sm.OLS(y - null * X[:, column], np.delete(X, column, axis=1)).fit().resid
    responses = np.vstack([y, y - restricted + restricted * weights[:, clusters]])
    inverse = np.linalg.pinv(X)
    coefficients = responses @ inverse.T
    scores = (responses - coefficients @ X.T) * inverse[column] @ np.eye(weights.shape[1])[clusters]
    t = np.abs(coefficients[:, column] - null) / np.linalg.norm(scores, axis=1)
    return np.mean(t[1:] >= t[0] * (1 - 1e-9))


@pytest.mark.parametrize(
    ("weights", "points", "count", "n"),
    [
        ("rademacher", SIGNS, 8, 60),
        ("auto", SIGNS, 12, 60),
        ("auto", WEBB, 5, 60),
        ("rademacher", SIGNS, 10, 10),
    ],
)
def test_with_few_units_the_pvalue_is_that_of_refitting_every_pattern(weights, points, count, n):
    data = table(n)
    clusters = uneven(n, count) if count < n else np.arange(n)
    result = wild(data, weights=weights, clusters=clusters if count < n else None)
    patterns = np.array(list(itertools.product(points, repeat=count)))
    for null in (-0.4, 0, 0.7):
        expected = [refitted_pvalue(data, clusters, at, null, patterns) for at in range(3)]
        np.testing.assert_allclose(result.pvalue(null), expected)
    assert not np.any(result.monte_carlo_error.low)


@pytest.mark.parametrize(
    ("weights", "draw"),
    [
        ("rademacher", lambda rng, size: rng.choice(SIGNS, size)),
        ("webb", lambda rng, size: rng.choice(WEBB, size)),
        ("normal", lambda rng, size: rng.normal(size=size)),
        (
            "mammen",
            lambda rng, size: rng.choice(
                [(1 - ROOT) / 2, (1 + ROOT) / 2], size, p=[0.5 + ROOT / 10, 0.5 - ROOT / 10]
            ),
        ),
    ],
)
def test_drawn_weights_give_the_pvalue_of_refitting(weights, draw):
    data, clusters = table(60), uneven(60, 15)
    drawn = draw(np.random.default_rng(0), (20_000, 15))
    expected = [refitted_pvalue(data, clusters, at, 0, drawn) for at in range(3)]
    result = wild(data, weights=weights, clusters=clusters, n_resamples=20_000)
    np.testing.assert_allclose(result.pvalue(), expected, atol=SIGMAS * np.sqrt(0.5 / 20_000))


@pytest.mark.parametrize("n", [800, 6000])
def test_many_rows_give_the_t_interval_of_the_sandwich(n):
    data = table(n, skew=0.1)
    expected = sm.OLS(data[:, 0], sm.add_constant(data[:, 1:])).fit(cov_type="HC2", use_t=True)
    ends = np.transpose(wild(data).confidence_interval)
    np.testing.assert_allclose((ends - expected.conf_int()) / expected.bse[:, None], 0, atol=0.1)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("statistic", [OLS, np.exp(OLS)])
def test_the_pvalue_at_an_end_is_one_less_the_level(alternative, statistic):
    result = wild(table(40), statistic, alternative=alternative, n_resamples=1999)
    low, high = pickle.loads(pickle.dumps(result)).interval(confidence_level=0.9)
    end = high if alternative == "less" else low
    np.testing.assert_allclose(result.pvalue(end), 0.1, atol=0.001)


def test_arithmetic_maps_the_coefficients_interval():
    data = table(40)
    low, high = wild(data).confidence_interval
    assert (low[2:] < 0) & (high[2:] > 0)
    np.testing.assert_allclose(wild(data, np.exp(OLS)).confidence_interval, np.exp([low, high]))
    np.testing.assert_allclose(wild(data, -3 * OLS).confidence_interval, [-3 * high, -3 * low])
    size = wild(data, abs(OLS))[2]
    assert size.confidence_interval == pytest.approx((0, max(-low[2], high[2])), abs=1e-8)
    assert size.pvalue() == pytest.approx(wild(data)[2].pvalue(), rel=1e-3)
    assert wild(data, 1 / OLS)[2].confidence_interval == (-np.inf, np.inf)


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_interval_scales_with_the_response(scale):
    ends = wild(table(40) * [scale, 1, 1]).confidence_interval
    np.testing.assert_allclose(np.divide(ends, scale), wild(table(40)).confidence_interval)


@pytest.mark.parametrize(("n_units", "n_periods"), [(40, 6), (500, 2)])
def test_dummies_have_open_ends_and_do_not_widen_the_treatments_interval(n_units, n_periods):
    unit, period = np.indices((n_units, n_periods)).reshape(2, -1)
    treated = 1.0 * ((unit % 2 == 0) & (period >= n_periods / 2))
    y = normal(len(unit)) + unit
    data = {"y": y, "treated": treated, "unit": unit.astype(str), "period": period.astype(str)}
    result = wild(data, stats.ols("y", ["treated", "unit", "period"]), clusters=unit)
    # The estimate is the difference between two arms' mean changes.
    before, after = y.reshape(n_units, 2, -1).mean(axis=2).T
    low, high = scipy.stats.ttest_ind(*(after - before).reshape(-1, 2).T).confidence_interval()
    ends = result["treated"].confidence_interval
    assert ends == pytest.approx((low, high), abs=0.03 * (high - low))
    for method in (None, "percentile"):
        assert result["unit[1]"].interval(method) == (-np.inf, np.inf)
    assert result["unit[1]"].pvalue() == 1
    assert result["unit[1]"].plot(Figure().subplots()).has_data()
    assert np.isfinite(result["period[1]"].confidence_interval).all()
    assert "Ends are open where one cluster alone determines the value" in repr(result)


@pytest.mark.parametrize("method", ["auto", "percentile"])
@pytest.mark.parametrize(("noun", "size"), [("cluster", 5), ("row", 1)])
def test_one_treated_unit_is_refused(noun, size, method):
    units = np.arange(20 * size) // size
    data = {"y": normal(len(units)), "treated": 1.0 * (units == 3)}
    with refused(
        f"one {noun} alone determines 'treated', so its effect cannot be told from that {noun}'s "
        f"noise; the predictor must still vary without any one of the 20 {noun}s"
    ):
        wild(data, stats.ols("y"), clusters=units if size > 1 else None, method=method)


def test_a_group_with_one_treated_row_has_open_ends_and_spares_the_others():
    data = {"y": normal(60), "treated": np.r_[1.0, np.zeros(44), np.ones(15)]}
    low, high = wild(data, stats.ols("y"), by=np.arange(60) // 30).confidence_interval
    assert np.isfinite(high - low).tolist() == [[True, False], [True, True]]


def test_five_clusters_signs_cannot_reject_at_five_percent():
    result = wild(table(60), weights="rademacher", clusters=uneven(60, 5))
    assert np.isinf(result.confidence_interval).all()
    assert "no p-value is under 0.062" in repr(result)
