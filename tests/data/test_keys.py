"""A key is the same in any type that can hold it, and distinct keys stay distinct."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import xarray as xr
from bootfold import stats
from support import normal, refused

X = normal(40)
#: Five kinds of eight rows each.
KINDS = np.arange(40) % 5
MEANS = [X[kind::5].mean() for kind in range(5)]
QUICK = {"n_resamples": 199, "method": "basic", "rng": 1}
BACKENDS = ["pandas", "polars", "pyarrow"]


def each_form(forms):
    return pytest.mark.parametrize("form", forms.values(), ids=forms)


def mean_where(column, value):
    return bf.jackknife({"x": X, "key": column}, stats.mean("x").where(key=value)).estimate


def run_ends(values, kind=None):
    """With a first row that is sliced away."""
    return pc.run_end_encode(pa.array([values[-1], *values], kind))[1:]


def null_in_dictionary(values):
    return pa.array(values).dictionary_encode(null_encoding="encode")


def in_pandas(array):
    return pd.Series(pd.arrays.ArrowExtensionArray(array))


ARROW_FORMS = {
    "dictionary": null_in_dictionary,
    "dictionary in pandas": lambda values: in_pandas(null_in_dictionary(values)),
    "run ends": run_ends,
}
IDS = [2**60 + int(kind) for kind in KINDS]
ID_FORMS = ARROW_FORMS | {
    "list": list,
    "list with NaN": lambda ids: [np.nan if key is None else key for key in ids],
    "numpy scalars": lambda ids: [np.nan if key is None else np.int64(key) for key in ids],
    "array": lambda ids: pd.array(ids, "Int64"),
    "Index": lambda ids: pd.Index(ids, dtype="Int64"),
    "Categorical": lambda ids: pd.Categorical(pd.array(ids, "Int64")),
}
TEXT_FORMS = ARROW_FORMS | {
    "views in pandas": lambda texts: in_pandas(pa.array(texts, pa.string_view())),
}


@pytest.mark.parametrize(
    ("form", "keys"),
    [pytest.param(form, IDS, id=f"ids, {name}") for name, form in ID_FORMS.items()]
    + [pytest.param(form, list("abcde") * 8, id=name) for name, form in TEXT_FORMS.items()],
)
def test_keys_beside_a_null_stay_distinct_and_the_null_is_missing(form, keys):
    x = [*X, 9.0]
    result = bf.bootstrap(x, "mean", by=form([*keys, None]), nan_policy="omit", **QUICK)
    assert result.groups == tuple(keys[:5])
    np.testing.assert_allclose(result.estimate, MEANS)
    with pytest.raises(ValueError, match="clusters has 1 missing value, in row 40"):
        bf.jackknife(x, "mean", clusters=form([*keys, None]))


@each_form(
    {
        "floats": [0.5, 1.5, 2**60, 2**60 + 1, 2**60 + 2],
        "both signs": [-1, 0, 2**63, 2**63 + 1, 2**63 + 2],
        "long decimals": [Decimal(f"{10**30}.{digit}") for digit in range(5)],
    }
)
def test_large_numbers_in_a_list_are_groups_with_draws_of_their_own(form):
    result = bf.bootstrap(np.repeat(X[:8], 5), "mean", by=form * 8, **QUICK)
    assert result.groups == tuple(form)
    assert len(set(result.standard_error)) == 5


@each_form(
    {
        "unsigned": lambda ids: np.array(ids, np.uint64),
        "columns": lambda ids: np.array(ids, np.uint64)[:, None],
        "Polars": lambda ids: pl.Series(ids, dtype=pl.UInt64),
    }
)
def test_samples_of_different_integer_types_are_pooled_exactly(form):
    def odd_ones(first, second):
        return sum(int(value) % 2 for value in np.ravel(first))

    first, second = form([2**60 + 1, 2**60 + 3]), np.array([2**60, 2**60 + 2])
    second = second.reshape(np.shape(first))
    result = bf.permutation_test((first, second), odd_ones, alternative="greater")
    assert (result.statistic, result.pvalue) == (2, pytest.approx(1 / 6))


@each_form({"Categorical": pd.Categorical, "Index": pd.CategoricalIndex})
def test_a_bare_categorical_of_numbers_is_dummy_coded(form):
    y = pd.Series(X, index=range(100, 140))
    fitted = bf.models.Linear().fit(form(KINDS), y)
    np.testing.assert_allclose(fitted.predict(form(KINDS))[:5], MEANS)


PARIS = ZoneInfo("Europe/Paris")
#: From midnight in Paris, on the night when 02:00 comes twice.
HOURS = [datetime(2023, 10, 28, 22, tzinfo=UTC) + timedelta(hours=int(kind)) for kind in KINDS]
LOCAL_HOURS = [hour.astimezone(PARIS) for hour in HOURS]
_ARROW_HOURS = pa.array(HOURS).cast(pa.timestamp("us", "Europe/Paris"))
HOUR_FORMS = {
    "list": LOCAL_HOURS,
    "Arrow": _ARROW_HOURS,
    "Arrow dictionary": _ARROW_HOURS.dictionary_encode(),
    "Polars": pl.Series(_ARROW_HOURS),
    "pandas": _ARROW_HOURS.to_pandas(),
    "pandas on Arrow": in_pandas(_ARROW_HOURS),
    "pandas categories": _ARROW_HOURS.to_pandas().astype("category"),
    "pandas index": pd.Index(_ARROW_HOURS.to_pandas()),
}


@each_form(HOUR_FORMS)
def test_times_in_a_zone_are_instants(form):
    result = bf.bootstrap(X, "mean", by=form, **QUICK)
    assert result.groups == tuple(HOURS[:5])
    in_utc = bf.bootstrap(X, "mean", by=HOURS, **QUICK)
    np.testing.assert_array_equal(result.standard_error, in_utc.standard_error)
    for utc, local, mean in zip(HOURS, LOCAL_HOURS, MEANS, strict=False):
        for key in (utc, local, pd.Timestamp(utc).tz_convert(PARIS)):
            assert result[key].estimate == pytest.approx(mean)
            assert mean_where(form, key) == pytest.approx(mean)
    for backend in BACKENDS:
        stored = pa.table(result.to_frame(backend))["group"]
        assert stored.type.tz == "Europe/Paris"
        assert [hour.astimezone(UTC) for hour in stored.to_pylist()] == HOURS[:5]


_DURATIONS = KINDS.astype("m8[ns]")
_MOMENTS = pd.Series(KINDS.astype("M8[ns]"))
_ZONED_MOMENTS = _MOMENTS.dt.tz_localize("UTC").dt.tz_convert(PARIS)


@pytest.mark.parametrize("form", [pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("keys", [pd.Series(_DURATIONS), _MOMENTS, _ZONED_MOMENTS])
def test_times_and_durations_a_nanosecond_apart_are_distinct(keys, form):
    result = bf.bootstrap(X, "mean", by=form(keys), **QUICK)
    for key, mean in zip(keys, MEANS, strict=False):
        assert result[key].estimate == pytest.approx(mean)
        assert mean_where(form(keys), key) == pytest.approx(mean)
    for backend in BACKENDS:
        stored = pa.table(result.to_frame(backend))["group"]
        assert stored.cast(pa.int64()).to_pylist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("form", [np.asarray, pl.Series, pa.array, pd.array, pd.Categorical])
def test_a_float32_key_is_found_as_it_was_typed(form):
    doses = form((KINDS / 10).astype(np.float32))
    assert mean_where(doses, 0.1) == pytest.approx(MEANS[1])
    assert bf.bootstrap(X, "mean", by=doses, **QUICK)[0.1].estimate == pytest.approx(MEANS[1])
    with pytest.raises(ValueError, match="has no value"):
        mean_where(doses, 0.1001)


@pytest.mark.parametrize("names", [["x", "a", "b"], [7, 8, 9], [("x", 1), ("k", "a"), ("k", "b")]])
def test_several_keys_may_be_listed_by_any_name_or_as_columns(names):
    frame = pd.DataFrame(dict(zip(names, [X, KINDS, np.arange(40) // 20], strict=True)))
    _, a, b = names
    expected = frame.groupby([a, b]).mean()
    for by in ([a, b], [frame[a], frame[b]], [a, frame[b].to_numpy()], [KINDS.tolist(), b]):
        result = bf.bootstrap(frame, stats.mean(0), by=by, **QUICK)
        assert result.groups == tuple(expected.index)
        np.testing.assert_allclose(result.estimate, expected.iloc[:, 0])


def test_keys_of_one_name_get_a_column_each():
    kinds = pd.Series(KINDS, name="kind")
    frame = bf.bootstrap(X, "mean", by=[kinds % 2, kinds // 3], **QUICK).to_frame("pandas")
    assert frame[["kind_0", "kind_1"]].to_numpy().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("backend", BACKENDS)
@each_form(
    {
        "intervals": pd.cut(KINDS, 5),
        "periods": pd.period_range("2020-01", periods=5, freq="M")[KINDS],
        "mixed": [1, 2.5, "a", "b", 3] * 8,
        "unsigned": np.uint64(2**63 - 2) + KINDS.astype(np.uint64),
        "huge": [2**200 + int(kind) for kind in KINDS],
        "huge and floats": [0.5, 1.5, 2**60, 2**60 + 1, 2**60 + 2] * 8,
    }
)
def test_any_keys_go_into_a_frame(form, backend):
    result = bf.bootstrap(X, "mean", by=form, **QUICK)
    column = result.to_frame(backend)["group"]
    stored = column.to_pylist() if backend == "pyarrow" else column.to_list()
    assert list(map(str, stored)) == list(map(str, result.groups))
    assert len(set(stored)) == 5


def test_an_xarray_in_memory_is_an_array():
    result = bf.bootstrap(xr.DataArray(X), "mean", by=xr.DataArray(KINDS), **QUICK)
    np.testing.assert_allclose(result.estimate, MEANS)
    dataset = xr.Dataset({"x": ("row", X), "kind": ("row", KINDS)})
    result = bf.bootstrap(dataset, stats.mean("x"), by="kind", **QUICK)
    np.testing.assert_allclose(result.estimate, MEANS)


@each_form({"Arrow": lambda array: array, "pandas": in_pandas})
def test_decimals_of_negative_scale_are_numbers_and_keys(form):
    hundreds = form(pa.array([Decimal(f"{kind}e2") for kind in KINDS], pa.decimal128(5, -2)))
    assert bf.jackknife(hundreds, "mean").estimate == 200
    assert bf.bootstrap(X, "mean", by=hundreds, **QUICK).groups == (0, 100, 200, 300, 400)
    assert bf.permutation_test((hundreds, hundreds), rng=1).statistic == 0


@each_form(
    {
        "list views": pa.array([[1]] * 40, pa.list_view(pa.int64())),
        "large list views": pa.array([["a"]] * 40, pa.large_list_view(pa.string_view())),
        "list views of views": pa.array([["a"]] * 40, pa.list_view(pa.string_view())),
        "run ends": run_ends(["a"] * 40),
    }
)
def test_a_function_gets_the_rows_of_encoded_arrow_columns(form):
    def mean(table):
        assert table["other"].to_pylist() == form.to_pylist()[: len(table)]
        return pc.mean(table["x"]).as_py()

    result = bf.jackknife(pa.table({"x": X, "other": form}), mean)
    assert result.standard_error == pytest.approx(X.std(ddof=1) / np.sqrt(40))


def test_a_function_gets_the_rows_of_text_views_in_pandas():
    texts = in_pandas(pa.array(["a", "bcd"] * 20, pa.string_view()))
    expected = np.std([1, 3] * 20, ddof=1) / np.sqrt(40)
    of_series = bf.jackknife(texts, lambda rows: rows.str.len().mean())
    of_frame = bf.jackknife(texts.to_frame("text"), lambda rows: rows.text.str.len().mean())
    assert [of_series.standard_error, of_frame.standard_error] == pytest.approx([expected] * 2)


def test_list_views_are_refused_as_keys():
    lists = pa.array([[1]] * 40, pa.list_view(pa.int64()))
    with refused("by holds lists or records, but single values are needed", TypeError):
        bf.bootstrap(X, "mean", by=lists)
