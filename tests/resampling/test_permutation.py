import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from bootfold import stats
from sklearn.metrics import roc_auc_score
from support import SIGMAS, assert_same_law, normal, refused


def difference(a, b):
    return a.mean() - b.mean()


both_paths = pytest.mark.parametrize("statistic", [None, difference], ids=["compiled", "callback"])


@both_paths
@pytest.mark.parametrize(
    ("a", "b", "alternative", "expected"),
    [
        ([37.1, 37.2, 37.4], [37.0, 37.3, 37.2], "greater", 0.4),
        (np.add([0.1, 0.2, 0.4], 1e6), np.add([0.0, 0.3, 0.2], 1e6), "greater", 0.4),
        (1e-9 * np.arange(1, 5), 1e-9 * np.arange(5, 9), None, 2 / 70),
        (1e100 * np.arange(1, 5), 1e100 * np.arange(5, 9), None, 2 / 70),
        ([2, 2, 2], [1, 1, 1], "greater", 1 / 20),
        ([0.1] * 3, [0.1] * 4, None, 1),
    ],
)
def test_ties_survive_rounding_at_any_scale(statistic, a, b, alternative, expected):
    result = bf.permutation_test((a, b), statistic, alternative=alternative)
    assert (result.pvalue, result.exact) == (pytest.approx(expected), True)


@pytest.mark.parametrize(
    ("kind", "theirs", "sizes", "built_in", "function"),
    [
        ("independent", "independent", (5, 7), None, difference),
        ("independent", "independent", (5, 6), "median", lambda a, b: np.median(a) - np.median(b)),
        (
            "independent",
            "independent",
            (5, 6),
            stats.var(0) / stats.var(1),
            lambda a, b: a.var(ddof=1) / b.var(ddof=1),
        ),
        (
            "independent",
            "independent",
            (2, 3, 2),
            None,
            lambda *samples: scipy.stats.f_oneway(*samples)[0],
        ),
        ("paired", "samples", (9, 9), None, difference),
        ("paired", "samples", (3, 3, 3), None, lambda *samples: scipy.stats.f_oneway(*samples)[0]),
        ("association", "pairings", (5, 5), None, lambda a, b: np.corrcoef(a, b)[0, 1]),
        (
            "association",
            "pairings",
            (5, 5),
            "spearman",
            lambda a, b: scipy.stats.spearmanr(a, b)[0],
        ),
    ],
)
def test_small_tests_list_the_permutations_that_scipy_does(kind, theirs, sizes, built_in, function):
    samples = tuple(normal(size, seed=seed) for seed, size in enumerate(sizes))
    moved, peer = (
        (samples[1:], lambda b: function(samples[0], b))
        if kind == "association"
        else (samples, function)
    )
    expected = scipy.stats.permutation_test(
        moved, peer, permutation_type=theirs, alternative="greater"
    )
    for statistic in (built_in, function):
        result = bf.permutation_test(
            samples, statistic, kind=kind, alternative="greater", studentize=False
        )
        assert (result.statistic, result.pvalue, result.exact) == (
            pytest.approx(expected.statistic),
            pytest.approx(expected.pvalue),
            True,
        )
        np.testing.assert_allclose(
            np.sort(result.null_distribution), np.sort(expected.null_distribution), atol=1e-12
        )


@pytest.mark.parametrize("sizes", [(20, 43), (20, 44), (3, 300), (700, 500)])
def test_drawn_permutations_have_the_hypergeometric_law(sizes):
    n, is_marked = sum(sizes), np.arange(sum(sizes)) < sum(sizes) // 3
    result = bf.permutation_test(
        tuple(np.split(is_marked, sizes[:1])), stats.sum(0), n_resamples=100_000, rng=1
    )
    assert not result.exact
    assert_same_law(
        result.null_distribution,
        scipy.stats.hypergeom(n, n // 3, sizes[0]).rvs(100_000, random_state=0),
    )
    assert result.pvalue == min(
        1, 2 * (1 + np.sum(result.null_distribution >= result.statistic)) / 100_001
    )


DESIGNS = {
    "skewed": lambda rng: ((rng.exponential(size=15), rng.exponential(size=70)), {}),
    "three samples": lambda rng: (tuple(rng.exponential(size=(3, 40))), {}),
    "paired": lambda rng: (
        tuple(rng.normal(size=(2, 30)) + 9 * rng.normal(size=30)),
        {"kind": "paired"},
    ),
    "association": lambda rng: (tuple(rng.exponential(size=(2, 20))), {"kind": "association"}),
    "confounded strata": lambda rng: (
        rng.normal(size=80) + 5 * (np.arange(80) < 40),
        {"labels": (np.arange(80) % 4 == 0) == (np.arange(80) < 40), "strata": np.arange(80) < 40},
    ),
    "clusters": lambda rng: (
        rng.normal(size=20).repeat(np.arange(20) + 1),
        {
            "labels": np.arange(20).repeat(np.arange(20) + 1) % 2,
            "clusters": np.arange(20).repeat(np.arange(20) + 1),
        },
    ),
    "paired clusters": lambda rng: (
        tuple(rng.normal(size=(2, 15)).repeat(4, axis=1)),
        {"kind": "paired", "clusters": np.arange(60) // 4},
    ),
}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_the_size_holds_under_the_null(design):
    rng = np.random.default_rng(0)
    pvalues = np.array(
        [
            bf.permutation_test(data, n_resamples=199, rng=rng, **options).pvalue
            for data, options in (design(rng) for _ in range(1000))
        ]
    )
    for size in (0.05, 0.3):
        assert np.mean(pvalues <= size + 1e-12) == pytest.approx(
            size, abs=SIGMAS * np.sqrt(size * (1 - size) / 1000)
        )


def test_a_table_with_labels_moves_clusters_whole_within_strata():
    user = np.arange(48) // 4
    events = pd.DataFrame(
        {
            "user": user,
            "arm": np.where(user % 2, "B", "A"),
            "region": user // 6,
            "clicks": normal(48) ** 2,
            "views": 1 + user,
        }
    )
    rate, design = (
        stats.sum("clicks") / stats.sum("views"),
        {"labels": "arm", "strata": "region", "clusters": "user"},
    )
    statistics = [
        rate,
        rate.where(arm="A") - rate.where(arm="B"),
        lambda a, b: a.clicks.sum() / a.views.sum() - b.clicks.sum() / b.views.sum(),
    ]
    first, *others = (
        bf.permutation_test(events, statistic, studentize=False, **design)
        for statistic in statistics
    )
    assert len(first.null_distribution) == 20 * 20
    for other in others:
        np.testing.assert_allclose(other.null_distribution, first.null_distribution, atol=1e-14)
        assert other.pvalue == first.pvalue


@pytest.mark.parametrize("form", [pd.Series, pl.Series])
@pytest.mark.parametrize("b", [[4.0, 9, 7], [4, 9, 7]])
def test_series_may_differ_in_name_and_type(form, b):
    samples, expected = (
        (form([1.5, 2, 5]).rename("a"), form(b).rename("b")),
        bf.permutation_test(([1.5, 2, 5], b)),
    )
    for statistic in (None, difference, stats.mean(0) - stats.mean(1)):
        assert bf.permutation_test(samples, statistic).pvalue == expected.pvalue


def test_a_function_gets_samples_in_their_own_form():
    frame = pd.DataFrame({"x": normal(7)})
    expected = bf.permutation_test(
        (frame.x[:3].to_numpy(), frame.x[3:].to_numpy()), "median"
    ).pvalue
    assert (
        bf.permutation_test((frame[:3], frame[3:]), lambda a, b: a.x.median() - b.x.median()).pvalue
        == expected
    )
    assert (
        bf.permutation_test((frame.x[:3], frame.x[3:]), lambda a, b: a.median() - b.median()).pvalue
        == expected
    )


@both_paths
def test_omitting_drops_whole_pairs(statistic):
    a, b = normal(2, 8)
    result = bf.permutation_test(
        (np.append(a, [np.nan, 1]), np.append(b, [2, np.nan])),
        statistic,
        kind="paired",
        nan_policy="omit",
    )
    assert (result.pvalue, result.n_omitted) == (
        bf.permutation_test((a, b), kind="paired").pvalue,
        2,
    )


def test_what_is_undefined_is_an_error_and_not_a_p_value_of_zero():
    with refused('data[1] has 1 missing value, in row 2; drop them or pass nan_policy="omit"'):
        bf.permutation_test(([1, 2, 3], [4, 5, np.nan]))
    with refused("difference is undefined on the data, because the function returns NaN"):
        bf.permutation_test(([1, 2, 3], [4, 5, np.nan]), difference)
    with refused("corr is undefined on the data, because a column is constant"):
        bf.permutation_test(([1, 2, 3], [4, 4, 4]), kind="association")
    with refused("a sample has too few usable rows"):
        bf.permutation_test(([1, 2, 3], []))


def test_a_distance_between_three_samples_is_tested_in_its_upper_tail():
    same = (np.arange(7.0),) * 3
    assert (
        bf.permutation_test(same, lambda *own: np.var([x.mean() for x in own]), rng=1).pvalue == 1
    )
    assert bf.permutation_test(same, lambda a, _, c: a.mean() - c.mean()).alternative == "two-sided"


def test_the_table_says_which_sample_is_first_and_which_class_is_counted():
    table = {"fate": ["churned", "stayed", "stayed"] * 4, "arm": ["b", "a"] * 6}
    assert repr(bf.permutation_test(table, bf.stats.proportion("fate"), labels="arm")).endswith(
        "The first sample is 'a', and the second 'b'.\nThe positive class is 'stayed'."
    )


@pytest.mark.parametrize(
    ("name", "oracle"), [("corr", scipy.stats.pearsonr), ("spearman", scipy.stats.spearmanr)]
)
@pytest.mark.parametrize("options", [{"n_resamples": 99}, {"strata": np.arange(8) % 2}])
def test_a_correlation_is_permuted_as_its_function_is(name, oracle, options):
    data = np.round(3 * normal(8)) + 1e6, np.round(3 * normal(8, seed=1))
    ours, theirs = (
        bf.permutation_test(data, own, kind="association", studentize=False, rng=1, **options)
        for own in (name, lambda x, y: oracle(x, y).statistic)
    )
    np.testing.assert_allclose(ours.null_distribution, theirs.null_distribution, atol=1e-9)
    assert ours.pvalue == theirs.pvalue


@pytest.mark.parametrize("sizes", [(20_000, 5), (5, 20_000), (300, 7)])
def test_a_tiny_sample_has_the_null_variance_of_sampling_without_replacement(sizes):
    x = normal(sum(sizes))
    null = bf.permutation_test(tuple(np.split(x, sizes[:1])), rng=1).null_distribution
    variance = x.var(ddof=1) * (1 / sizes[0] + 1 / sizes[1])
    assert null.var() == pytest.approx(variance, rel=SIGMAS * np.sqrt(2 / len(null)))


@pytest.mark.parametrize("n", [7, 60])
@pytest.mark.parametrize("positive", [0, 1])
def test_a_shuffled_auc_is_scikit_learns(n, positive):
    truth, score = np.arange(n) % 3 // 2, normal(n).round()
    ours, theirs = (
        bf.permutation_test((truth, score), statistic, kind="association", n_resamples=200, rng=1)
        for statistic in (
            bf.stats.auc(positive=positive),
            lambda truth, score: roc_auc_score(truth == positive, score),
        )
    )
    np.testing.assert_allclose(ours.null_distribution, theirs.null_distribution, atol=1e-15)
    assert (ours.statistic, ours.pvalue) == pytest.approx((theirs.statistic, theirs.pvalue))
