"""One evaluator serves every kind of statistic, at any number of groups, columns and parts."""

import pickle
from functools import reduce

import bootfold as bf
import numpy as np
import pandas as pd
import pytest
from bootfold import stats
from sklearn.metrics import f1_score
from support import normal

DATA = {
    "x": normal(60),
    "y": 3 + normal(60, seed=1),
    "arm": np.arange(60) % 2,
    "user": np.arange(60) // 3,
}
MIXED = {"built-in": stats.mean("x"), "function": lambda rows: rows["x"].mean()}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"strata": "arm"},
        {"clusters": "user"},
        {"by": "arm"},
        {"scheme": bf.Blocks(4)},
        {"scheme": bf.Parametric(lambda rows, rng: {"x": rng.normal(size=60)})},
    ],
    ids=str,
)
def test_built_ins_and_functions_in_a_dict_see_the_same_resamples(options):
    result = bf.bootstrap(DATA, MIXED, n_resamples=99, rng=1, **options)
    assert result.names == ("built-in", "function")
    np.testing.assert_allclose(
        result["built-in"].replicates, result["function"].replicates, atol=1e-14
    )


def test_the_jackknife_simulations_and_permutations_take_a_mixed_dict():
    for result in (
        bf.jackknife(DATA, MIXED),
        bf.simulate(lambda rng: {"x": rng.normal(size=9)}, MIXED, n_samples=50, rng=1),
    ):
        np.testing.assert_allclose(*result.replicates.T, atol=1e-14)
    mixed = ["mean", lambda a, b: a.mean() - b.mean()]
    test = bf.permutation_test((DATA["x"], DATA["y"]), mixed, n_resamples=99, rng=1)
    np.testing.assert_allclose(*test.null_distribution.T, atol=1e-14)


def test_each_entry_of_a_mixed_dict_omits_its_own_rows():
    data = {"x": np.arange(30.0), "y": np.where(np.arange(30) < 10, np.nan, 1)}
    result = bf.bootstrap(data, MIXED, nan_policy="omit", n_resamples=99, rng=1)
    assert (result.estimate.tolist(), result.n_omitted.tolist()) == ([14.5, 19.5], [0, 10])


def test_a_built_in_beside_a_function_keeps_its_formula():
    statistics = {"rate": stats.mean("arm"), "function": MIXED["function"]}
    alone = bf.bootstrap(DATA, statistics["rate"], rng=1)
    beside = bf.bootstrap(DATA, statistics, n_resamples=99, rng=1)["rate"]
    assert (beside.method, beside.confidence_interval) == ("wilson", alone.confidence_interval)


def test_a_sum_of_five_thousand_statistics_works():
    columns = normal(20, 5000)
    total = reduce(np.add, map(stats.mean, range(5000)))
    result = bf.bootstrap(columns, pickle.loads(pickle.dumps(total)), n_resamples=99, rng=1)
    of_row_sums = bf.bootstrap_replicates(columns.sum(axis=1), "mean", 99, rng=1)
    np.testing.assert_allclose(result.replicates, of_row_sums, atol=1e-9)
    assert len(result.names[0]) < 500


def test_an_expression_that_reuses_its_parts_is_evaluated_once_for_each():
    def grown(m):
        for _ in range(100):
            m = m + 0.01 * m * (1 - m)
        return m

    values = np.random.default_rng(0).random(50)
    result = bf.bootstrap(values, grown(stats.mean()), n_resamples=99, rng=1)
    np.testing.assert_allclose(
        result.replicates, grown(bf.bootstrap_replicates(values, "mean", 99, rng=1))
    )
    assert grown(stats.mean()) == grown(stats.mean()) != grown(stats.median())


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize(
    "statistic", [stats.mean, stats.median, lambda *key: stats.mean(*key) / stats.std(*key)]
)
def test_each_of_many_columns_has_the_result_that_it_has_by_name(form, statistic):
    columns = form(3 + normal(25, 300))
    options = {"n_resamples": 9999, "rng": 1}
    wide = bf.bootstrap(columns, statistic(), **options)
    named = bf.bootstrap(columns, {key: statistic(key) for key in (0, 150, 299)}, **options)
    np.testing.assert_allclose(wide.replicates[:, [0, 150, 299]], named.replicates)
    np.testing.assert_allclose(
        np.array(wide.confidence_interval)[:, [0, 150, 299]], named.confidence_interval, rtol=1e-3
    )


@pytest.mark.parametrize("design", [{}, {"strata": "arm"}, {"clusters": "user"}], ids=str)
def test_many_filters_on_one_column_add_up_in_every_resample(design):
    rng = np.random.default_rng(0)
    data = {
        "x": normal(3000),
        "shop": rng.integers(40, size=3000),
        "arm": np.arange(3000) % 2,
        "user": rng.integers(700, size=3000),
    }
    statistics = {shop: stats.sum("x").where(shop=shop) for shop in range(40)} | {
        "all": stats.sum("x")
    }
    result = bf.bootstrap(data, statistics, n_resamples=199, rng=1, **design)
    np.testing.assert_allclose(result.estimate[:-1], np.bincount(data["shop"], data["x"]))
    np.testing.assert_allclose(
        result.replicates[:, :-1].sum(axis=1), result.replicates[:, -1], atol=1e-9
    )


def test_a_macro_average_of_many_classes_is_scikit_learns():
    truth, other = np.random.default_rng(0).integers(300, size=(2, 2000))
    prediction = np.where(other % 2, truth, other)
    result = bf.bootstrap((truth, prediction), "f1_macro", paired=True, n_resamples=99, rng=1)
    assert result.estimate == pytest.approx(f1_score(truth, prediction, average="macro"))


@pytest.mark.parametrize("statistic", ["mean", "median", "skew", stats.proportion(above=0)])
def test_each_of_many_groups_has_the_result_that_it_has_alone(statistic):
    sizes = np.random.default_rng(0).integers(12, 60, 3000)
    groups = np.repeat(np.arange(3000), sizes)
    values = normal(len(groups))
    every = bf.bootstrap(values, statistic, by=groups, n_resamples=999, rng=1)
    for group in (0, 2999):
        rows = groups == group
        alone = bf.bootstrap(values[rows], statistic, by=groups[rows], n_resamples=999, rng=1)
        assert every[group].to_dict() == alone[group].to_dict()
        assert every[group].pvalue(0.1) == alone[group].pvalue(0.1)


def test_a_scheme_that_the_library_does_not_know_is_refused():
    class Unknown(bf.Blocks.__base__):
        pass

    with pytest.raises(TypeError, match="scheme must be None, Blocks"):
        bf.bootstrap(DATA["x"], "mean", scheme=Unknown())


@pytest.mark.parametrize("width", [3, 5])
def test_a_sum_of_means_is_studentized_as_the_mean_of_the_sums(width):
    X = np.random.default_rng(0).lognormal(size=(40, width)).cumsum(axis=1)
    options = {"method": "studentized", "n_resamples": 999, "rng": 1}
    of_parts = bf.bootstrap(X, sum(map(stats.mean, range(width))), **options)
    of_sums = bf.bootstrap(X.sum(axis=1), "mean", **options)
    assert of_parts.confidence_interval == pytest.approx(of_sums.confidence_interval, rel=1e-4)
