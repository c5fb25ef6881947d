"""Data in any usual form give the clean data's result, and bad data an error that names them."""

from decimal import Decimal

import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import refused

CLEAN = np.random.default_rng(0).integers(0, 100, size=(40, 3)).astype(float)


def unaligned(array):
    out = np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1).reshape(array.shape)
    out[...] = array
    return out


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def named(array):
    return {f"c{index}": column for index, column in enumerate(array.reshape(len(array), -1).T)}


def in_chunks(array):
    table = pa.table(named(array))
    return pa.concat_tables([table[:7], table[7:]])


FORMS = {
    "strided": lambda a: np.repeat(a, 2, axis=0)[::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "big-endian": lambda a: a.astype(">f8"),
    "unaligned": unaligned,
    "read-only": read_only,
    "unmasked": np.ma.array,
    "list": np.ndarray.tolist,
    "decimal": np.frompyfunc(Decimal, 1, 1),
    "dict": named,
    "records": lambda a: np.rec.fromarrays(list(named(a).values())),
    "pandas": lambda a: pd.DataFrame(named(a)),
    "pandas nullable": lambda a: pd.DataFrame(named(a)).astype("Int64"),
    "pandas on arrow": lambda a: pd.DataFrame(named(a)).astype("double[pyarrow]"),
    "polars": lambda a: pl.DataFrame(named(a)),
    "polars decimal": lambda a: pl.DataFrame(named(a)).cast(pl.Decimal(10, 2)),
    "arrow batch": lambda a: pa.record_batch(named(a)),
    "arrow in chunks": in_chunks,
} | {
    name: lambda a, name=name: a.astype(name)
    for name in ("float16", "float32", "longdouble", "int8", "uint64", "object")
}


def everything(X, y):
    return np.concatenate(
        [
            bf.bootstrap(X, "var", n_resamples=50, rng=1).replicates.ravel(),
            bf.bootstrap_replicates(y, "mean", 50, rng=1).ravel(),
            bf.loo_residuals(X, y, sample_weight=y),
            bf.leverage(X),
            bf.cross_validate(bf.models.Linear(), X, y, rng=1).folds,
        ]
    )


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_result_of_clean_floats(form):
    X, y = CLEAN[:, :2].copy(), CLEAN[:, 2].copy()
    np.testing.assert_array_equal(
        everything(form(X), form(y)), everything(CLEAN[:, :2], CLEAN[:, 2])
    )
    np.testing.assert_array_equal(np.column_stack([X, y]), CLEAN)


def test_a_memory_mapped_array_works(tmp_path):
    np.save(tmp_path / "data.npy", CLEAN)
    mapped = np.load(tmp_path / "data.npy", mmap_mode="r")
    np.testing.assert_array_equal(
        everything(mapped[:, :2], mapped[:, 2]), everything(CLEAN[:, :2], CLEAN[:, 2])
    )


@pytest.mark.parametrize(
    "form",
    [np.array, list, pd.Series, pl.Series, lambda values: pa.chunked_array([values]), pa.array],
)
def test_booleans_are_zeros_and_ones(form):
    assert bf.bootstrap(form([True, False, False, True, True]), "mean", rng=1).estimate == 0.6


WITH_GAPS = {
    "nan": np.array([1, np.nan, 3, np.nan, 8]),
    "none": [1, None, 3, None, 8],
    "masked": np.ma.array([1, 2, 3, 4, 8], mask=[0, 1, 0, 1, 0]),
    "nullable": pd.array([1, None, 3, None, 8], "Int64"),
    "nullable series": pd.Series([1, None, 3, None, 8], dtype="Float64"),
    "pandas NA": pd.Series([1, pd.NA, 3, pd.NA, 8], dtype=object),
    "polars": pl.Series([1, None, 3, None, 8]),
    "polars null and nan": pl.Series([1.0, None, 3.0, np.nan, 8.0]),
    "arrow": pa.chunked_array([[1, None], [3, None, 8]]),
    "decimal": [Decimal(1), Decimal("nan"), Decimal(3), None, Decimal(8)],
}


@pytest.mark.parametrize("values", WITH_GAPS.values(), ids=WITH_GAPS)
def test_missing_values_are_refused_by_name(values):
    with refused(
        "column 'latency' has 2 missing values, the first in row 1; drop them or pass "
        'nan_policy="omit"'
    ):
        bf.bootstrap({"latency": values}, "mean")


@pytest.mark.parametrize("values", WITH_GAPS.values(), ids=WITH_GAPS)
def test_omitting_missing_values_equals_dropping_them(values):
    omitted = bf.bootstrap(values, "mean", nan_policy="omit", rng=1)
    np.testing.assert_array_equal(
        omitted.replicates, bf.bootstrap([1, 3, 8], "mean", rng=1).replicates
    )
    assert omitted.n_omitted == 2


def test_only_the_columns_in_use_are_checked():
    data = {"x": [1, 2, 6], "note": ["a", None, "c"], "y": [np.nan, 1, 2]}
    assert bf.bootstrap(data, bf.stats.mean("x")).estimate == 3


@pytest.mark.parametrize("policy", ["raise", "omit"])
def test_an_infinity_is_refused(policy):
    with refused("data has 1 infinite value, in row 2; drop or replace them"):
        bf.bootstrap([1, 2, np.inf], "mean", nan_policy=policy)


@pytest.mark.parametrize(
    ("values", "holds"),
    [
        (["1", "2"], "text"),
        (np.array(["1", "2"]), "text"),
        ([1, "2"], "text"),
        (pd.Series(["1", "2"]), "text"),
        (pl.Series(["1", "2"], dtype=pl.Categorical), "text"),
        ([1j, 2], "complex numbers"),
        (np.array([1j, 2], object), "complex numbers"),
        (np.array(["2020-01-01", "2020-01-02"], "M8[D]"), "dates"),
        (pd.Series(pd.date_range("2020", periods=2)), "dates"),
    ],
)
def test_what_is_not_a_number_is_refused_by_name(values, holds):
    with refused(f"column 'x' holds {holds}, but numbers are needed", TypeError):
        bf.bootstrap({"x": values}, "mean")


def test_shapes_that_do_not_fit_are_refused():
    with refused("column 'a' has 2 rows, but column 'b' has 3"):
        bf.bootstrap({"a": [1, 2], "b": [1, 2, 3]}, "mean")
    with refused("the rows of data differ in length"):
        bf.bootstrap([[1, 2], [3]], "mean")
    with refused("data must have 1 or 2 dimensions, not 3"):
        bf.bootstrap(np.ones((3, 3, 3)), "mean")
    with refused("data must be an array, a list or a table, not set", TypeError):
        bf.bootstrap({1, 2, 3}, "mean")
    with refused("data has no column 'z'; its columns are 'a', 'b'"):
        bf.bootstrap({"a": [1, 2], "b": [1, 2]}, bf.stats.mean("z"))


@pytest.mark.parametrize("last", [2.5, 2, True, np.float32(2.5), np.float64(2.5)])
def test_lists_of_floats_may_end_in_any_number(last):
    rows = [[1.5, 2.0], [3.0, 7.0], [0.25, last]]
    np.testing.assert_allclose(
        bf.jackknife(rows, "mean").estimate, np.array(rows, float).mean(axis=0)
    )
    assert bf.jackknife([1.5, 3.0, last], "mean").estimate == pytest.approx((4.5 + last) / 3)


@pytest.mark.parametrize(
    "form",
    [
        pl.Series,
        pa.array,
        lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    ],
)
def test_decimals_become_their_nearest_floats(form):
    values = [Decimal(cents).scaleb(-2) for cents in range(-500, 500, 7)]
    np.testing.assert_array_equal(
        bf.jackknife(form([None, *values]), "mean", nan_policy="omit").replicates,
        bf.jackknife([float(value) for value in values], "mean").replicates,
    )
