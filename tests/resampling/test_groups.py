import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from bootfold import stats
from support import normal

FRAME = pd.DataFrame(
    {
        "x": normal(300),
        "country": np.repeat(["US", "DE", "FR"], [200, 70, 30]),
        "day": np.arange(300) % 2,
        "user": np.arange(300) % 23,
    }
)


@pytest.mark.parametrize(
    "statistic", [stats.mean("x"), stats.median("x"), lambda own: own["x"].to_numpy().mean()]
)
@pytest.mark.parametrize(
    "design", [{}, {"clusters": "user"}, {"strata": "day"}, {"scheme": bf.Blocks(3)}]
)
def test_no_other_group_changes_a_group(statistic, design):
    options = design | {"by": "country", "n_resamples": 99, "rng": 1}
    every, alone = (
        bf.bootstrap(frame, statistic, **options) for frame in (FRAME, FRAME[FRAME.country == "DE"])
    )
    assert (every.groups, every.replicates.shape) == (("DE", "FR", "US"), (99, 3))
    assert every["DE"].to_dict() == alone["DE"].to_dict()


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame.astype({"country": "category"}),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"country": pl.Categorical}),
        pa.table,
        lambda frame: pa.table(frame.astype({"country": "category"})),
        lambda frame: frame.to_dict("list"),
    ],
)
def test_every_kind_of_table_gives_the_same_long_table(form, tmp_path):
    statistics = {
        "mean": stats.mean("x"),
        "days": stats.count().where(user=[1, 2, 3, 4, 5, 6, 7, 8, 9]),
    }
    ours, expected = (
        bf.bootstrap(data, statistics, by=["country", "day"], n_resamples=99, rng=1)
        for data in (form(FRAME), FRAME)
    )
    pq.write_table(ours.to_frame("pyarrow"), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").equals(expected.to_frame("pyarrow"))
    np.testing.assert_allclose(ours["mean"].estimate, FRAME.groupby(["country", "day"]).x.mean())
    assert ours["FR", 1]["mean"].estimate == ours["mean"]["FR", 1].estimate


def test_tiny_and_failing_groups_get_a_status_under_one_warning():
    data = {
        "g": ["one", *["flat"] * 5, *["fine"] * 30, "gone", None],
        "x": [1, *[2] * 5, *normal(30), None, 1],
        "y": normal(38, seed=1),
    }
    with pytest.warns(RuntimeWarning) as caught:
        result = bf.bootstrap(data, "corr", by="g", nan_policy="omit", rng=1)
    assert [str(own.message) for own in caught] == [
        "of the groups' estimates, 1 have no interval (undefined); 2 have no interval (too few "
        "units)"
    ]
    assert dict(zip(result.groups, result.status, strict=True)) == {
        "fine": "ok",
        "flat": "undefined",
        "gone": "too few units",
        "one": "too few units",
    }
    assert np.isnan(result.confidence_interval.low).tolist() == [False, True, True, True]
    assert result.n_omitted.tolist() == [0, 0, 1, 0]


def test_uneven_groups_give_the_same_bits_on_any_threads():
    groups = np.repeat(range(601), [50_000] + [20] * 600)
    one, many = (
        bf.bootstrap(normal(62_000), "mean", by=groups, n_resamples=99, n_jobs=n_jobs, rng=1)
        for n_jobs in (1, None)
    )
    assert one.to_dict() == many.to_dict()


def test_a_grouped_permutation_test_is_the_test_of_each_group():
    result = bf.permutation_test(FRAME[-42:-18], stats.mean("x"), labels="day", by="country")
    low, high = sorted(result.pvalue)
    assert sorted(result.adjusted_pvalue("holm")) == [min(2 * low, 1), min(max(2 * low, high), 1)]
    for country, own in FRAME[-42:-18].groupby("country"):
        assert (
            result[country].pvalue
            == bf.permutation_test((own.x[own.day == 0], own.x[own.day == 1])).pvalue
        )
