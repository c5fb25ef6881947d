import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from bootfold import stats
from support import SIGMAS, assert_same_law, normal, refused, standard_error_of_spread

both_paths = pytest.mark.parametrize(
    "mean", ["mean", lambda x, axis: x.mean(axis)], ids=["compiled", "callback"]
)


def assert_standard_error(result, expected):
    assert result.standard_error == pytest.approx(
        expected, abs=SIGMAS * standard_error_of_spread(result.replicates)
    )


@both_paths
@pytest.mark.parametrize(("count", "size"), [(200, 2), (50, 3), (4, 30), (2, 5000)])
def test_strata_give_the_textbook_standard_error(mean, count, size):
    x = normal(size, count) * np.linspace(1, 3, count) + 100 * np.arange(count)
    result = bf.bootstrap(
        x.ravel(), mean, strata=np.tile(range(count), size), n_resamples=4000, rng=1
    )
    assert_standard_error(result, np.sqrt(x.var(axis=0, ddof=1).sum() / size) / count)


def test_a_callback_finds_each_stratum_in_its_own_places():
    strata = np.arange(30) % 3
    result = bf.bootstrap(
        strata + normal(30) / 100,
        lambda x: abs(x - strata[: len(x)]).max(),
        strata=strata,
        method="percentile",
        rng=1,
    )
    assert result.replicates.max() < 0.1


@both_paths
@pytest.mark.parametrize(
    "ids",
    [
        2**60 + np.arange(40),
        [f"user {i}" for i in range(40)],
        pd.Series(2**60 + np.arange(40), dtype="Int64"),
    ],
)
def test_clusters_are_drawn_whole_and_large_ids_stay_distinct(mean, ids):
    x = normal(40)
    result = bf.bootstrap(
        np.tile(x, 5), mean, clusters=pd.concat([pd.Series(ids)] * 5), n_resamples=4000, rng=1
    )
    assert_standard_error(result, x.std() / np.sqrt(40))


def test_large_ids_stay_distinct_beside_nulls():
    data = pl.DataFrame({"x": [1.0, 2, 6, 9], "user": [2**60, 2**60 + 1, 2**60 + 2, None]})
    assert bf.jackknife(data, "mean", clusters="user", nan_policy="omit").replicates.tolist() == [
        4,
        3.5,
        1.5,
    ]


@pytest.mark.parametrize(
    "statistic", [stats.mean(0) - stats.mean(1), lambda a, b: a.mean() - b.mean()]
)
def test_bca_for_independent_samples_of_unequal_size_matches_scipy(statistic):
    a, b = np.exp(normal(15)), np.exp(normal(40, seed=1))
    ours = bf.bootstrap((a, b), statistic, paired=False, method="bca", n_resamples=3000, rng=1)
    theirs = scipy.stats.bootstrap(
        (a, b), lambda a, b: a.mean() - b.mean(), n_resamples=3000, rng=1
    )
    assert_same_law(ours.replicates, theirs.bootstrap_distribution)
    theirs.bootstrap_distribution = ours.replicates
    theirs = scipy.stats.bootstrap(
        (a, b), lambda a, b: a.mean() - b.mean(), n_resamples=0, bootstrap_result=theirs
    )
    assert ours.confidence_interval == pytest.approx(tuple(theirs.confidence_interval))


def test_equal_independent_samples_get_different_resamples():
    x = normal(50)
    assert_standard_error(
        bf.bootstrap((x, x), stats.mean(0) - stats.mean(1), paired=False, rng=1), x.std() / 5
    )


def test_each_built_in_omits_only_its_own_incomplete_rows():
    data = {"latency": [1, None, 3, 8] * 10, "cancelled": [0, 1, 0, 0] * 10}
    result = bf.bootstrap(
        data,
        {"latency": stats.mean("latency"), "rate": stats.mean("cancelled")},
        nan_policy="omit",
        rng=1,
    )
    assert (result.estimate.tolist(), result.n_omitted.tolist()) == ([4, 0.25], [10, 0])
    assert (
        bf.bootstrap(
            data,
            lambda own: len(own["cancelled"]) + own["latency"].mean(),
            nan_policy="omit",
            n_resamples=39,
        ).estimate
        == 34
    )


def test_a_column_of_the_design_can_also_be_one_of_the_statistics():
    assert (
        bf.bootstrap({"truth": [0, 0, 1, 1], "score": [1, 3, 2, 4]}, "auc", strata="truth").estimate
        == 0.75
    )


def test_unsound_designs_are_refused():
    x = normal(6)
    with refused(
        "data is a tuple of 2 arrays; pass paired=True if their rows belong together, or "
        "paired=False if they are independent samples"
    ):
        bf.bootstrap((x, x), "corr")
    with refused("corr needs rows that belong together, but the samples are independent"):
        bf.bootstrap((x, x), "corr", paired=False)
    with refused("stratum 'b' has only one row, so its spread is unknown; merge it with another"):
        bf.bootstrap(x, "mean", strata=list("aabccc"))
    with refused(
        "cluster 2 lies in more than one stratum, but each must lie in one; if the ids start afresh in "
        "each stratum, pass both columns, as in clusters=[stratum, id]"
    ):
        bf.bootstrap(x, "mean", strata=list("aaabbb"), clusters=[0, 1, 2, 2, 3, 4])
    with refused("data has 1 usable cluster, and at least 2 are needed"):
        bf.bootstrap(x, "mean", clusters=[7] * 6)
    with refused("data has 0 usable rows, and at least 2 are needed"):
        bf.bootstrap([], "mean")
    with refused("data has 1 usable row, and at least 2 are needed"):
        bf.bootstrap([1], "median")


def test_a_total_with_gaps_has_one_standard_error_alone_in_company_and_in_a_stream():
    data = {"x": np.where(np.arange(400) % 2, 100 + normal(400), np.nan), "y": normal(400)}
    total, options = stats.sum("x"), {"nan_policy": "omit", "rng": 1, "n_resamples": 9999}
    errors = [
        bf.bootstrap(data, total, **options).standard_error,
        bf.bootstrap(data, [total, stats.mean("y")], **options).standard_error[0],
        bf.StreamingBootstrap(total, **options).update(data).result().standard_error,
    ]
    np.testing.assert_allclose(errors, 20 * np.nan_to_num(data["x"]).std(), rtol=0.04)


def test_the_parts_of_one_number_omit_the_same_rows():
    data = {"clicks": [1, 2, None, 4, 5], "views": [10, None, 30, 40, 50]}
    statistics = {
        "rate": stats.sum("clicks") / stats.sum("views"),
        "mean": stats.sum("clicks") / stats.count(),
        "present": stats.count("clicks") / stats.count(),
    }
    streamed = bf.StreamingBootstrap(statistics, nan_policy="omit").update(data)
    for result in (bf.jackknife(data, statistics, nan_policy="omit"), streamed):
        if result is streamed:
            with pytest.warns(RuntimeWarning, match="are left out"):
                result = streamed.result(max_failed=1)
        np.testing.assert_allclose(result.estimate, [0.1, 3, 0.8])
