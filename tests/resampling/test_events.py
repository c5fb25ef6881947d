"""Rare events get score intervals however they are written."""

import pickle

import bootfold as bf
import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from bootfold import stats
from numpy.testing import assert_allclose
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.rates import confint_poisson

Z = scipy.stats.norm.ppf(0.975)
RATE = stats.sum("clicks") / stats.sum("views")
pytestmark = pytest.mark.filterwarnings("ignore:.*are left out:RuntimeWarning")


def ones(events, trials):
    return (np.arange(trials) < events).astype(float)


def wilson(events, trials):
    return np.array(proportion_confint(events, trials, method="wilson"))


def ends(data, statistic, **options):
    options = {"n_resamples": 999, "max_failed": 0.5, "rng": 1} | options
    return np.array(bf.bootstrap(data, statistic, **options).confidence_interval)


@pytest.mark.parametrize(("usual", "event"), [(0, 100), (-1, 1), (5, 4.5), (0, 1e-200)])
@pytest.mark.parametrize(("events", "rows"), [(2, 200), (90, 200), (3, 100_000)])
def test_any_two_values_get_wilsons_interval_in_their_units(usual, event, events, rows):
    x = np.where(ones(events, rows), event, usual)
    expected = np.sort(usual + (event - usual) * wilson(events, rows))
    assert_allclose(ends(x, "mean"), expected)
    if events < 10:
        assert_allclose(ends(x, "sum"), rows * expected)


def test_a_few_rows_are_not_taken_to_have_only_the_two_values_that_they_show():
    assert bf.bootstrap([3.5, 3.5, 7.25], "mean", rng=1).method == "envelope"


def test_an_arm_or_group_without_events_has_the_coding_of_the_others():
    table = {"x": 100 * ones(3, 300), "arm": np.arange(300) // 200}
    assert_allclose(ends(table, stats.mean("x").where(arm=1)), 100 * wilson(0, 100), atol=1e-12)
    expected = 100 * np.c_[wilson(3, 200), wilson(0, 100)]
    assert_allclose(ends(table, stats.mean("x"), by="arm"), expected, atol=1e-12)


def test_a_sample_without_events_has_the_coding_of_the_other():
    gap = stats.mean(0) - stats.mean(1)
    flags = ones(0, 50), ones(6, 400)
    coded = tuple(2 * each - 1 for each in flags)
    assert_allclose(ends(coded, gap, paired=False), 2 * ends(flags, gap, paired=False))


def test_each_column_of_a_matrix_has_its_coding_and_missing_values_are_no_events():
    matrix = np.c_[ones(2, 50), 7 * ones(3, 50) - 1, np.arange(50)]
    assert_allclose(ends(matrix, "mean")[:, :2], np.c_[wilson(2, 50), 7 * wilson(3, 50) - 1])
    with_gaps = np.r_[np.full(70, np.nan), 9 * ones(2, 50)]
    assert_allclose(ends(with_gaps, "mean", nan_policy="omit"), 9 * wilson(2, 50))


@pytest.mark.parametrize("clicks", [0, 2])
@pytest.mark.parametrize("total", [stats.sum, stats.mean])
def test_clicks_over_views_get_wilsons_interval_of_the_views(clicks, total):
    views = 30 - np.arange(200) % 25
    rate = total("clicks") / total("views")
    expected = wilson(clicks, views.sum())
    table = {"clicks": ones(clicks, 200), "views": views}
    assert_allclose(ends(table, rate), expected, atol=1e-12)
    table["clicks"] = views - table["clicks"]
    assert_allclose(ends(table, rate), 1 - expected[::-1])


def test_events_in_a_length_of_time_get_poissons_score_interval():
    years = np.linspace(0.02, 0.01, 100)
    expected = confint_poisson(3, years.sum(), method="score")
    assert_allclose(ends({"clicks": ones(3, 100), "views": years}, RATE), expected, rtol=1e-6)


def test_a_gap_in_click_rates_is_that_of_a_row_for_each_view():
    table = {"clicks": ones(5, 100), "views": np.full(100, 8), "arm": np.arange(100) // 80}
    views = ones(5, 640), ones(0, 160)
    assert_allclose(
        ends(table, RATE.where(arm=0) - RATE.where(arm=1)),
        ends(views, stats.mean(0) - stats.mean(1), paired=False),
    )


def test_copies_in_a_cluster_add_nothing_to_a_rate():
    table = {"clicks": ones(2, 100), "views": np.ones(100) * 4, "user": np.arange(100)}
    copies = {name: np.repeat(values, 3) for name, values in table.items()}
    assert_allclose(ends(copies, RATE, clusters="user"), wilson(2, 400), rtol=0.02)


def test_an_arm_without_events_is_uncertain_beside_one_with_many():
    x = np.r_[np.zeros(20), np.tile([1, 2], 500)]
    table = {"x": x, "arm": x > 0}
    ratio = stats.mean("x").where(arm=False) / stats.mean("x").where(arm=True)
    assert ends(table, ratio)[1] > wilson(0, 20)[1] / 1.5


def test_weighted_events_count_for_the_effective_number_of_rows():
    weights = np.tile([1.0, 3.0], 50)
    table = {"x": np.zeros(100), "w": weights}
    expected = wilson(0, weights.sum() ** 2 / (weights**2).sum())
    assert_allclose(ends(table, stats.mean("x", weights="w")), expected, atol=1e-12)


@pytest.mark.parametrize("errors", [0, 2])
def test_f1_is_wilsons_interval_of_the_hits_among_hits_and_errors(errors):
    jaccard = wilson(30 - errors, 30)
    labels = ones(30, 100), ones(30 - errors, 100)
    assert_allclose(ends(labels, "f1", paired=True), 2 * jaccard / (1 + jaccard))


def test_a_perfect_separation_gets_newcombes_interval():
    def excess(auc):
        inflation = 1 + 24 * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        return (1 - auc) - Z * np.sqrt(auc * (1 - auc) * inflation / (10 * 40))

    result = bf.bootstrap((ones(10, 50), -np.arange(50)), "auc", paired=True, rng=1)
    expected = scipy.optimize.brentq(excess, 0.1, 0.999), 1
    assert_allclose(pickle.loads(pickle.dumps(result)).interval(), expected)


def test_each_groups_auc_has_the_interval_that_it_has_alone():
    rng = np.random.default_rng(0)
    truth = np.arange(120) % 7 == 0
    table = {"y": truth, "score": rng.poisson(1 + 3 * truth), "site": np.arange(120) % 3}
    together = ends(table, stats.auc("y", "score"), by="site")
    for site in range(3):
        alone = ends((truth[site::3], table["score"][site::3]), "auc", paired=True)
        assert_allclose(together[:, site], alone)


def test_common_events_in_few_clusters_are_not_rare():
    users = np.repeat(np.arange(8), 10 * np.arange(1, 9))
    x = np.arange(len(users)) % 3 == 0
    assert bf.bootstrap(x, "mean", clusters=users, rng=1).method == "envelope"


def test_one_event_does_not_show_that_the_rows_of_a_cluster_are_independent():
    users = np.arange(400) // 4
    assert ends(ones(1, 400), "mean", clusters=users)[1] > wilson(1, 400)[1]


@pytest.mark.parametrize("events", [0, 2])
def test_the_bayesian_scheme_allows_for_events_that_were_not_seen(events):
    found = ends(ones(events, 200), "mean", scheme=bf.Bayesian())
    assert_allclose(found, wilson(events, 200), atol=1e-12)


def test_the_general_rule_nearly_agrees_where_it_takes_over():
    for events in (19, 20):
        table = {"clicks": ones(events, 500), "views": np.full(500, 10)}
        expected = wilson(events, 5000)
        found = ends(table, RATE, n_resamples=9999)
        assert_allclose(found, expected, atol=0.12 * np.ptp(expected))
