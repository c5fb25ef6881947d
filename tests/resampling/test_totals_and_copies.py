"""The design reaches every path: chance sizes of groups, copies of clusters, threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import bootfold as bf
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from bootfold import stats
from support import normal, refused

RNG = np.random.default_rng(0)
SALES = pd.DataFrame({"y": 3 + normal(600), "user": RNG.integers(200, size=600)})
SALES["shop"] = np.where(RNG.random(600) < 0.3, "a", "b")
SALES["tier"] = SALES.user % 3
DESIGNS = [{}, {"strata": "tier"}, {"clusters": "user"}, {"strata": "tier", "clusters": "user"}]


def standard_error_of_total(values, strata=None, clusters=None):
    """The textbook formula, for values that are zero outside the group."""
    strata = SALES[strata] if strata else np.zeros(len(SALES))
    totals = values.groupby([strata, SALES[clusters] if clusters else SALES.index]).sum()
    by_stratum = totals.groupby(level=0)
    return np.sqrt((by_stratum.size() * by_stratum.var()).sum())


@pytest.mark.parametrize("design", DESIGNS, ids=str)
@pytest.mark.parametrize("way", ["built-in", "function", "dask"])
def test_a_groups_total_allows_for_its_chance_size(way, design):
    data = dd.from_pandas(SALES, 3) if way == "dask" else SALES
    statistic = [stats.sum("y"), stats.count()]
    if way == "function":
        data = {name: SALES[name].to_numpy() for name in SALES}
        statistic = lambda rows: [rows["y"].sum(), len(rows["y"])]  # noqa: E731
    result = bf.bootstrap(data, statistic, by="shop", n_resamples=3999, rng=1, **design)
    for shop in "ab":
        is_in = (SALES.shop == shop) * 1.0
        expected = [
            standard_error_of_total(values, **design) for values in (is_in * SALES.y, is_in)
        ]
        np.testing.assert_allclose(result[shop].standard_error, expected, rtol=0.05)
        np.testing.assert_allclose(result[shop].estimate, [is_in @ SALES.y, is_in.sum()])
        assert result[shop].n_rows == is_in.sum()


def test_a_small_groups_count_is_nearly_poisson():
    result = bf.bootstrap(normal(20_000), "count", by=np.arange(20_000) < 25, rng=1)
    assert result[True].standard_error == pytest.approx(5, rel=0.04)


def test_strata_fix_a_groups_size():
    result = bf.bootstrap(SALES, stats.sum("y"), by="shop", strata="shop", rng=1)
    shops = SALES.groupby("shop").y
    np.testing.assert_allclose(
        result.standard_error, np.sqrt(shops.size() * shops.var()), rtol=0.04
    )


def test_a_ratio_of_totals_is_drawn_within_its_group():
    ratio, mean = (
        bf.bootstrap(SALES, statistic, by="shop", method="percentile", rng=1).replicates
        for statistic in (stats.sum("y") / stats.count(), stats.mean("y"))
    )
    np.testing.assert_allclose(ratio, mean)


IDS, VALUES = np.repeat([0, 1, 2], 2), np.repeat([1.0, 2, 6], 2)
TABLE = {"id": IDS, "y": VALUES}


def per_cluster(rows):
    return np.asarray(rows["y"]).sum() / len(np.unique(np.asarray(rows["id"])))


@pytest.mark.parametrize(
    ("data", "function", "options"),
    [
        *[
            (form(TABLE), per_cluster, {"clusters": "id"})
            for form in (dict, pd.DataFrame, pl.DataFrame, pa.table)
        ],
        (frame := pd.DataFrame(TABLE).astype({"id": str}), per_cluster, {"clusters": frame.id}),
        (np.c_[IDS, VALUES], lambda rows: rows[:, 1].sum() / len(set(rows[:, 0])), {"clusters": 0}),
        ((IDS, VALUES), lambda ids, y: y.sum() / len(set(ids)), {"clusters": 0, "paired": True}),
        ((IDS, VALUES), lambda ids, y: y.sum() / len(set(ids)), {"clusters": IDS, "paired": True}),
        (TABLE, per_cluster, {"clusters": IDS}),
        (
            (frame.id, frame.y),
            lambda ids, y: y.sum() / len(set(ids)),
            {"clusters": frame.id, "paired": True},
        ),
    ],
)
def test_each_drawn_copy_of_a_cluster_has_an_id_of_its_own(data, function, options):
    result = bf.bootstrap(data, function, n_resamples=199, rng=1, **options)
    totals = bf.bootstrap(VALUES, lambda y: y.sum() / 3, clusters=IDS, n_resamples=199, rng=1)
    np.testing.assert_allclose(result.replicates, totals.replicates)


def test_a_copy_of_the_ids_keeps_them():
    def lookup(rows):
        return np.mean(np.array([1.0, 2, 6])[rows["original"]] - rows["y"]) + rows["y"].mean()

    result = bf.bootstrap(TABLE | {"original": IDS}, lookup, clusters="id", n_resamples=99, rng=1)
    plain = bf.bootstrap(VALUES, lambda y: y.mean(), clusters=IDS, n_resamples=99, rng=1)
    np.testing.assert_allclose(result.replicates, plain.replicates)


PANEL = pd.DataFrame({"firm": np.arange(60) // 5, "year": np.arange(60) % 5, "y": normal(60)})
PANEL["arm"] = PANEL.firm % 2
WITH_CLUSTERS = [
    lambda clusters: bf.bootstrap(PANEL, stats.mean("y"), clusters=clusters),
    lambda clusters: bf.bootstrap(dd.from_pandas(PANEL, 7), stats.mean("y"), clusters=clusters),
    lambda clusters: bf.jackknife(PANEL, stats.mean("y"), clusters=clusters),
    lambda clusters: bf.permutation_test(PANEL, stats.mean("y"), labels="arm", clusters=clusters),
    lambda clusters: (
        bf.StreamingBootstrap(stats.mean("y"), clusters=clusters, rng=1)
        .update(PANEL[:33])
        .update(PANEL[33:])
        .result()
    ),
]


@pytest.mark.parametrize("call", WITH_CLUSTERS)
def test_clusters_are_counted_and_crossed_ones_refused(call):
    assert "12 clusters" in repr(call("firm"))
    with refused(
        "each combination of 'firm', 'year' is one row, so clusters= would cluster nothing; a list "
        "of columns makes one id, not clusters that cross, so pass the one column whose rows go "
        "together"
    ):
        call(["firm", "year"])


def test_a_stream_estimates_a_large_number_of_clusters():
    stream = bf.StreamingBootstrap(stats.mean("y"), clusters="id", n_resamples=39, rng=1)
    for start in (0, 50_000):
        stream.update({"id": np.arange(start, start + 100_000), "y": normal(100_000)})
    assert stream.result().n_clusters == pytest.approx(150_000, rel=0.035)


def test_a_stream_keeps_the_rows_of_every_thread():
    stream, batches = bf.StreamingBootstrap("sum", rng=1), normal(40, 2000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(stream.update, batches))
    result = pickle.loads(pickle.dumps(stream)).result()
    assert (result.n_rows, result.estimate) == (80_000, pytest.approx(batches.sum()))


@pytest.mark.parametrize(
    ("statistic", "clusters"), [(stats.mean("y").where(arm=1), None), (stats.mean("y"), "arm")]
)
def test_a_stream_refuses_a_column_that_changes_its_type(statistic, clusters):
    stream = bf.StreamingBootstrap(statistic, clusters=clusters, rng=1)
    before = stream.update({"y": normal(400), "arm": np.arange(400) % 20}).result().to_dict()
    with refused(
        "column 'arm' holds text in these rows, but numbers in earlier ones; give it one type throughout",
        TypeError,
    ):
        stream.update({"y": [1.0, 2], "arm": ["1", "0"]})
    assert stream.result().to_dict() == before


def test_too_few_resamples_for_the_ends_give_a_warning():
    with pytest.warns(RuntimeWarning, match="n_resamples must be at least 39"):
        bf.bootstrap(normal(30), "mean", n_resamples=38)
    result = bf.bootstrap(normal(30), "mean", n_resamples=39)
    with pytest.warns(RuntimeWarning, match="n_resamples must be at least 1,999"):
        result.interval(confidence_level=0.999)


@pytest.mark.parametrize(
    "function", [lambda y: y.sum() ** 0.5, lambda y: round(y.sum() / 3), lambda y: np.log(len(y))]
)
def test_a_function_of_a_total_allows_for_the_groups_chance_size(function):
    values, is_in = SALES.y.to_numpy(), (SALES.shop == "a").to_numpy()
    draws = np.random.default_rng(1).integers(600, size=(2000, 600))
    expected = np.std([function(values[rows[is_in[rows]]]) for rows in draws])
    result = bf.bootstrap(values, function, by=is_in, n_resamples=1999, rng=1)
    assert result[True].standard_error == pytest.approx(expected, rel=0.1)


def test_a_quantile_is_no_total_however_it_interpolates():
    sizes = np.arange(2, 30)
    groups = np.repeat(sizes, sizes)
    options = {"n_resamples": 39, "method": "percentile", "rng": 1}
    values = normal(len(groups))
    every, alone = (
        bf.bootstrap(values[rows], lambda y: np.quantile(y, 0.9), by=groups[rows], **options)
        for rows in (groups > 0, groups == 9)
    )
    np.testing.assert_array_equal(every[9].replicates, alone[9].replicates)


def stratified_jackknife(values, strata, statistic):
    """The standard error and the bias, from a statistic of values and weights."""
    estimate, variance, bias = statistic(values, np.ones(len(values))), 0, 0
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        weights = np.where(strata == stratum, len(rows) / (len(rows) - 1), 1.0)
        deleted = np.array(
            [statistic(values, weights * (np.arange(len(values)) != row)) for row in rows]
        )
        variance += (len(rows) - 1) * deleted.var()
        bias += (len(rows) - 1) * (deleted.mean() - estimate)
    return np.sqrt(variance), bias


@pytest.mark.parametrize(
    ("statistic", "oracle"),
    [
        (stats.mean(0), lambda v, w: np.average(v[:, 0], weights=w)),
        (lambda v: v[:, 0].mean(), lambda v, w: np.average(v[:, 0], weights=w)),
        (stats.sum(0), lambda v, w: w @ v[:, 0]),
        (lambda v: v[:, 0].sum(), lambda v, w: w @ v[:, 0]),
    ],
)
def test_the_jackknife_keeps_each_stratums_size(statistic, oracle):
    values, strata = 3 + normal(20, 3), np.repeat(range(5), [2, 2, 3, 4, 9])
    result = bf.jackknife(values, statistic, strata=strata)
    expected = stratified_jackknife(values, strata, oracle)
    np.testing.assert_allclose([result.standard_error, result.bias], expected, atol=1e-12)


@pytest.mark.parametrize(("size", "tolerance"), [(2, 1e-9), (10, 0.01)])
def test_a_stratified_ratio_has_the_usual_jackknife(size, tolerance):
    values, strata = 3 + normal(40, 2), np.arange(40) // size
    result = bf.jackknife(values, stats.sum(0) / stats.sum(1), strata=strata)
    error, bias = stratified_jackknife(values, strata, lambda v, w: (w @ v[:, 0]) / (w @ v[:, 1]))
    np.testing.assert_allclose(
        [result.standard_error, result.bias], [error, bias], atol=tolerance * error
    )


def test_the_jackknife_of_pairs_has_the_textbook_standard_error():
    result = bf.jackknife([1, 3, 2, 6, 0, 4], "mean", strata=[0, 0, 1, 1, 2, 2])
    assert result.standard_error == pytest.approx(1)
