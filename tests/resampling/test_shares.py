"""Arithmetic on shares of rows, where events may be rare."""

import pickle

import bootfold as bf
import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from bootfold import stats
from statsmodels.stats.proportion import proportion_confint

Z = scipy.stats.norm.ppf(0.975)
DIFFERENCE, LIFT = stats.mean(1) - stats.mean(0), stats.mean(1) / stats.mean(0) - 1
pytestmark = pytest.mark.filterwarnings("ignore:.*(are left out|is the same):RuntimeWarning")


def ones(events, trials):
    return np.arange(trials) < events


def interval(arms, statistic, **options):
    data = tuple(ones(*arm) for arm in arms)
    return bf.bootstrap(data, statistic, paired=False, n_resamples=99, rng=1, **options)


def chi_squared(arms, shares):
    return sum((k - n * p) ** 2 / (n * p * (1 - p)) for (k, n), p in zip(arms, shares, strict=True))


@pytest.mark.parametrize(
    "arms", [((0, 200), (20, 4000)), ((3, 500), (25, 500)), ((56, 70), (48, 80))]
)
@pytest.mark.parametrize("is_lift", [False, True])
def test_each_end_has_a_least_chi_squared_of_z_squared(arms, is_lift):
    statistic = stats.mean(0) / stats.mean(1) if is_lift else -DIFFERENCE
    for end in interval(arms, statistic).confidence_interval:
        second = np.linspace(0, 1, 2_000_001)[1:-1]
        first = second * end if is_lift else second + end
        is_share = (first > 0) & (first < 1)
        if end != 0:
            least = chi_squared(arms, (first[is_share], second[is_share])).min()
            assert least == pytest.approx(Z**2, rel=2e-3)


def test_a_difference_of_differences_agrees_with_a_general_optimiser():
    arms = [(2, 40), (9, 50), (20, 60), (1, 30)]
    ends = interval(arms, DIFFERENCE - (stats.mean(3) - stats.mean(2))).confidence_interval
    for sign, end in zip((1, -1), ends, strict=True):
        best = scipy.optimize.minimize(
            lambda p, sign=sign: sign * (p @ [-1, 1, 1, -1]),
            [k / n for k, n in arms],
            bounds=[(1e-3, 1 - 1e-3)] * 4,
            tol=1e-12,
            constraints={"type": "ineq", "fun": lambda p: Z**2 - chi_squared(arms, p)},
        )
        assert end == pytest.approx(sign * best.fun, abs=1e-4)


@pytest.mark.parametrize(
    ("sizes", "rate"), [((100, 1900), 0.01), ((50, 1000), 0.02), ((60, 60), 0.3)]
)
def test_equal_rates_are_told_apart_about_one_time_in_twenty(sizes, rate):
    laws = [scipy.stats.binom(size, rate) for size in sizes]
    likely = [range(int(law.ppf(1e-3)), int(law.isf(1e-3)) + 1) for law in laws]
    size = 0.0
    for a in likely[0]:
        for b in likely[1]:
            low, high = interval(zip((a, b), sizes, strict=True), DIFFERENCE).confidence_interval
            size += laws[0].pmf(a) * laws[1].pmf(b) * (not low <= 0 <= high)
    assert size < 0.06


def test_a_lift_from_few_events_has_the_p_value_of_the_difference():
    arms = (3, 500), (25, 500)
    lift = pickle.loads(pickle.dumps(interval(arms, LIFT)))
    assert 1 < lift.confidence_interval.low < lift.estimate < lift.confidence_interval.high < 30
    assert lift.pvalue() == pytest.approx(interval(arms, DIFFERENCE).pvalue(), rel=1e-4)


def test_a_change_of_unit_or_of_spelling_changes_no_interval():
    x, wilson = ones(2, 50), proportion_confint(2, 50, method="wilson")
    for statistic, unit, options in [
        (stats.mean() * 100, 100, {}),
        (stats.sum(), 50, {}),
        (stats.sum() / stats.count(), 1, {}),
        (stats.mean(), 1, {"strata": np.arange(50) % 2}),
    ]:
        ends = bf.bootstrap(x, statistic, rng=1, **options).confidence_interval
        np.testing.assert_allclose(np.divide(ends, unit), wilson)


def test_arms_of_one_table_are_arms_of_a_tuple_and_copies_in_a_cluster_add_nothing():
    expected = interval([(0, 40), (4, 300)], DIFFERENCE).confidence_interval
    table = {"hit": np.r_[ones(0, 40), ones(4, 300)], "arm": ones(40, 340), "user": np.arange(340)}
    rate = stats.mean("hit")
    difference = rate.where(arm=False) - rate.where(arm=True)
    copies = {name: np.repeat(values, 3) for name, values in table.items()}
    for data, options in [(table, {}), (table, {"strata": "arm"}), (copies, {"clusters": "user"})]:
        ends = bf.bootstrap(data, difference, rng=1, **options).confidence_interval
        np.testing.assert_allclose(ends, expected)


def test_shares_of_the_same_rows_are_not_taken_for_independent():
    assert bf.bootstrap(np.c_[ones(20, 99), ones(40, 99)], DIFFERENCE).method == "envelope"


def test_how_many_rows_meet_a_condition_is_uncertain_unless_it_cancels():
    table = {"hit": ones(4, 1000), "is_chosen": ones(5, 1000)}
    hits, rows = stats.sum("hit").where(is_chosen=True), stats.count().where(is_chosen=True)
    result = bf.bootstrap(table, [hits, hits / rows, rows - hits], rng=1)
    np.testing.assert_allclose(
        result[0].confidence_interval, 1000 * np.array(proportion_confint(4, 1000, method="wilson"))
    )
    np.testing.assert_allclose(
        result[1].confidence_interval, proportion_confint(4, 5, method="wilson")
    )
    assert result[2].method != "score"


def test_a_function_that_turns_or_has_a_pole_among_the_likely_shares_is_resampled():
    for statistic in (abs(DIFFERENCE), DIFFERENCE**2, 1 / (DIFFERENCE + 0.001)):
        assert interval([(3, 50), (5, 50)], statistic).method != "score"
