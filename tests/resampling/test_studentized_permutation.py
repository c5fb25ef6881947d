"""Permutation tests that rank a statistic over its standard error."""

import itertools
import json
from fractions import Fraction
from statistics import mean, variance

import bootfold as bf
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from bootfold import stats
from matplotlib.figure import Figure
from support import SIGMAS, normal

UNEQUAL = 3 * normal(4), normal(7, seed=1)


def welch_t(a, b):
    return (a.mean() - b.mean()) / np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))


def welch_f(*samples):
    k = len(samples)
    sizes = np.array([len(x) for x in samples])
    means = np.array([x.mean() for x in samples])
    weights = sizes / [x.var(ddof=1) for x in samples]
    shares = weights / weights.sum()
    between = weights @ (means - shares @ means) ** 2 / (k - 1)
    return between / (1 + 2 * (k - 2) / (k**2 - 1) * np.sum((1 - shares) ** 2 / (sizes - 1)))


def studentized_correlation(x, y):
    products = (x - x.mean()) * (y - y.mean())
    return products.sum() / np.sqrt(np.sum(products**2))


def assert_ranks(result, oracle):
    """The result ranks what the plain test of the oracle does."""
    assert result.studentized
    assert result.studentized_statistic == pytest.approx(oracle.statistic, abs=1e-5)
    np.testing.assert_allclose(
        result.studentized_distribution, oracle.null_distribution, rtol=1e-4, atol=1e-5
    )
    assert result.pvalue == oracle.pvalue


@pytest.mark.parametrize("alternative", ["less", "greater", "two-sided"])
@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_two_means_get_scipys_permutation_test_of_welchs_t(alternative, scale):
    expected = scipy.stats.permutation_test(UNEQUAL, welch_t, alternative=alternative)
    result = bf.permutation_test(tuple(scale * x for x in UNEQUAL), alternative=alternative)
    assert result.pvalue == pytest.approx(expected.pvalue)
    assert result.studentized_statistic == pytest.approx(expected.statistic)


@pytest.mark.parametrize(
    ("samples", "statistic", "oracle", "options"),
    [
        (UNEQUAL, stats.mean(0), welch_t, {}),
        (UNEQUAL, "sum", welch_t, {}),
        (UNEQUAL, stats.mean(1) - stats.mean(0), lambda a, b: welch_t(b, a), {}),
        (
            (3 * normal(2), normal(3, seed=1), normal(3, seed=2)),
            None,
            welch_f,
            {"alternative": "greater"},
        ),
        ((normal(6), normal(6, seed=1)), None, studentized_correlation, {"kind": "association"}),
        ((normal(21), normal(21, seed=1)), "cov", studentized_correlation, {"kind": "association"}),
    ],
)
def test_the_ranked_statistic_is_the_textbooks(samples, statistic, oracle, options):
    options = {"n_resamples": 720, "rng": 1, **options}
    result = bf.permutation_test(samples, statistic, **options)
    assert_ranks(result, bf.permutation_test(samples, oracle, **options))
    plain = bf.permutation_test(samples, statistic, studentize=False, **options)
    assert result.statistic == plain.statistic
    np.testing.assert_allclose(result.null_distribution, plain.null_distribution, atol=1e-13)


def test_a_rate_has_the_standard_error_of_its_clusters_residuals():
    user = np.arange(9).repeat([1, 2, 3] * 3)
    table = pd.DataFrame(
        {"user": user, "arm": user < 4, "clicks": normal(18) ** 2, "views": 1.0 + user}
    )

    def oracle(*arms):
        rates, variances = [], []
        for arm in arms:
            totals = arm.groupby("user").sum()
            rates.append(totals.clicks.sum() / totals.views.sum())
            residuals = totals.clicks - rates[-1] * totals.views
            variances.append(len(totals) * residuals.var() / totals.views.sum() ** 2)
        return (rates[0] - rates[1]) / np.sqrt(sum(variances))

    rate = stats.sum("clicks") / stats.sum("views")
    assert_ranks(
        *(
            bf.permutation_test(table, each, labels="arm", clusters="user")
            for each in (rate, oracle)
        )
    )


def test_strata_take_no_part_in_the_standard_error():
    stratum = np.arange(11) < 5
    table = {
        "y": normal(11) + 50 * stratum,
        "stratum": stratum,
        "arm": [0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 1],
    }
    options = {"labels": "arm", "strata": "stratum"}
    centre = bf.permutation_test(table, stats.mean("y"), **options).null_distribution.mean()

    def oracle(a, b):
        variance = sum(
            part.sum() * arm["y"][part].var(ddof=1) / len(part) ** 2
            for arm in (a, b)
            for part in (arm["stratum"], ~arm["stratum"])
        )
        return (a["y"].mean() - b["y"].mean() - centre) / np.sqrt(variance)

    assert_ranks(
        *(bf.permutation_test(table, each, **options) for each in (stats.mean("y"), oracle))
    )


def test_large_samples_in_large_strata_have_the_stratified_t():
    stratum = np.arange(10_000) // 4500
    arm = np.arange(10_000) % 4 == 0
    y = normal(10_000) * (1 + arm) + 9 * stratum
    variance = sum(
        np.sum(side & (stratum == s)) * y[side & (stratum == s)].var(ddof=1) / side.sum() ** 2
        for side in (arm, ~arm)
        for s in range(3)
    )
    result = bf.permutation_test(y, labels=arm, strata=stratum, rng=1)
    expected = (y[~arm].mean() - y[arm].mean()) / np.sqrt(variance)
    assert result.studentized_statistic == pytest.approx(expected, abs=SIGMAS / 100)
    assert result.studentized_distribution.std() == pytest.approx(1, abs=SIGMAS / 100)


def test_association_moves_the_totals_of_clusters():
    cluster = np.arange(5).repeat([1, 2, 3, 4, 2])
    x, y = normal(12), normal(5, seed=1)
    totals = np.bincount(cluster, x - x.mean())
    result = bf.permutation_test((x, y[cluster]), kind="association", clusters=cluster)
    assert_ranks(
        result, bf.permutation_test((totals, y), studentized_correlation, kind="association")
    )


@pytest.mark.parametrize(
    "statistic",
    [
        stats.mean(0) / stats.mean(1),
        stats.mean(0) / stats.mean(1) - 1,
        (stats.mean(0) - stats.mean(1)) / stats.mean(1),
    ],
)
@pytest.mark.parametrize("events", [(12, 4), (15, 1), (3, 9)])
def test_a_lift_of_rare_events_gets_fishers_exact_test(statistic, events):
    samples = np.arange(300) < events[0], np.arange(200) < events[1]
    result = bf.permutation_test(samples, statistic, alternative="greater", rng=1)
    expected = scipy.stats.hypergeom(500, sum(events), 300).sf(events[0] - 1)
    assert result.studentized
    assert result.pvalue == pytest.approx(expected, abs=SIGMAS * np.sqrt(expected / 9999))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("statistic", [None, stats.mean(0)])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([100.1, 100.2, 100.6], [100.3, 100.4, 100.5, 100.2, 100.1]),
        ([7.3, 7.3], [7.3, 7.4, 7.3, 7.3, 7.1]),
        ([0.1, 0.1], [0.3, 0.3, 0.3]),
    ],
)
def test_ties_of_t_are_those_of_exact_arithmetic(first, second, statistic, dtype):
    pooled = [Fraction(str(value)) for value in (*first, *second)]

    def signed_square(rows):
        a = [pooled[row] for row in rows]
        b = [value for row, value in enumerate(pooled) if row not in rows]
        gap = mean(a) - mean(b)
        return gap * abs(gap) / (variance(a) / len(a) + variance(b) / len(b) + Fraction(1, 10**30))

    null = list(map(signed_square, itertools.combinations(range(len(pooled)), len(first))))
    samples = np.array(first, dtype), np.array(second, dtype)
    result = bf.permutation_test(samples, statistic, alternative="less")
    assert result.pvalue == pytest.approx(mean(value <= null[0] for value in null))


@pytest.mark.parametrize(
    "statistic",
    [
        stats.mean("y"),
        stats.var("y"),
        stats.std("y"),
        stats.mean("y").where(arm=True) / stats.mean("y").where(arm=False),
    ],
)
@pytest.mark.parametrize("pooled", [[0.1, 0.1, 0.1, 0.7, 0.7, 0.3, 0.1], [0, 0, 0, 0, 0, 1, 1]])
@pytest.mark.parametrize("strata", [None, [0, 0, 0, 1, 1, 1, 1]])
def test_over_all_arrangements_no_pvalue_is_too_common(statistic, pooled, strata):
    labellings = [np.isin(np.arange(7), rows) for rows in itertools.combinations(range(7), 2)]
    pvalues = np.array(
        [
            bf.permutation_test(
                {"y": pooled, "arm": labels},
                statistic,
                labels="arm",
                strata=strata,
                alternative="less",
            ).pvalue
            for labels in labellings
            if strata is None or labels[:3].sum() == 1
        ]
    )
    assert all(np.mean(pvalues <= p) <= p + 1e-12 for p in pvalues)


@pytest.mark.parametrize("samples", [([5], [1, 2, 3]), ([2, 2], [2, 2, 2]), ([9], [1, 2], [3, 5])])
def test_samples_without_a_standard_error_get_the_plain_test(samples):
    result = bf.permutation_test(samples)
    assert not result.studentized
    assert result.pvalue == bf.permutation_test(samples, studentize=False).pvalue


def test_a_huge_outlier_does_not_make_the_arrangements_tie():
    # With the outlier in the first sample, t is within 1e-8 of 1, and rises with the other rows.
    result = bf.permutation_test(([5, 6, 7, 1e9], [1, 2, 3, 4]), alternative="greater")
    assert result.pvalue == pytest.approx(1 / 70)


def test_a_small_arm_without_events_does_not_hide_a_difference_between_the_others():
    samples = np.zeros(10), np.arange(500) < 5, np.arange(500) < 25
    assert bf.permutation_test(samples, rng=1).pvalue < 0.02


def test_the_size_holds_where_only_the_means_are_alike():
    rng = np.random.default_rng(0)
    arm = np.tile(np.arange(200) < 20, 600)
    y = rng.normal(size=len(arm)) * (1 + arm)
    options = {"labels": arm, "by": np.arange(len(arm)) // 200, "n_resamples": 199, "rng": 1}
    assert np.mean(bf.permutation_test(y, **options).pvalue <= 0.05) < 0.08
    assert np.mean(bf.permutation_test(y, studentize=False, **options).pvalue <= 0.05) > 0.18


def test_each_group_and_column_has_its_own_t_without_the_incomplete_rows():
    values = normal(40, 3)
    values[5] = np.nan
    arm = np.arange(40) % 3 == 0
    group = np.arange(40) // 15
    result = bf.permutation_test(values, labels=arm, by=group, nan_policy="omit", rng=1)
    for level, found in enumerate(result.studentized_statistic):
        a, b = (values[(group == level) & side] for side in (~arm, arm))
        expected = scipy.stats.ttest_ind(a, b, equal_var=False, nan_policy="omit").statistic
        np.testing.assert_allclose(found, expected)


def test_a_built_in_beside_others_keeps_its_test_and_the_result_says_which_each_got():
    statistics = {"mean": "mean", "median": "median", "gap": lambda a, b: a.mean() - b.mean()}
    result = bf.permutation_test(UNEQUAL, statistics)
    assert result["mean"].pvalue == scipy.stats.permutation_test(UNEQUAL, welch_t).pvalue
    assert result.to_dict()["studentized"] == [True, False, False]
    assert [line.split()[-1] for line in repr(result).splitlines()[1:]] == [
        "test",
        "studentized",
        "plain",
        "plain",
    ]
    assert "studentized" in repr(result["mean"])
    assert "studentized" not in repr(result["gap"])
    assert repr(bf.from_dict(json.loads(json.dumps(result.to_dict())))) == repr(result)


def test_the_plot_marks_the_value_that_the_pvalue_ranks():
    ax = bf.permutation_test(UNEQUAL).plot(Figure().subplots())
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(welch_t(*UNEQUAL))
    assert "studentized" in ax.get_xlabel()


def test_paired_means_get_the_test_of_the_paired_t():
    samples = tuple(normal(2, 8))
    expected = scipy.stats.permutation_test(
        samples,
        lambda a, b, axis: scipy.stats.ttest_rel(a, b, axis=axis).statistic,
        permutation_type="samples",
    )
    assert bf.permutation_test(samples, kind="paired", studentize=True).pvalue == expected.pvalue


@pytest.mark.parametrize(
    ("statistic", "kind"),
    [
        ("median", "independent"),
        (welch_t, "independent"),
        ("var", "paired"),
        ("spearman", "association"),
    ],
)
def test_insisting_on_what_cannot_be_studentized_is_an_error(statistic, kind):
    with pytest.raises(ValueError, match="cannot be studentized, because"):
        bf.permutation_test(tuple(normal(2, 5)), statistic, kind=kind, studentize=True)


@pytest.mark.parametrize("function", [scipy.stats.iqr, lambda x: x.max()])
def test_a_function_of_one_sample_is_told_that_it_gets_them_all(function):
    with pytest.raises(TypeError, match="takes 1 sample, but a function gets every sample"):
        bf.permutation_test(UNEQUAL, function)
