"""Arrays as they come, through every door."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from doors import COLUMN, KINDS, LABELS, NUMBERS, TAKE_TEXT, WITH_RESULTS, N, figures


def unaligned(values):
    out = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype)
    out[:] = values
    return out


def memory_mapped(values, folder):
    np.save(folder / "values.npy", values)
    return np.load(folder / "values.npy", mmap_mode="r")


def forms_of(values, folder):
    whole = values.astype(int)
    return {
        "strided": np.repeat(values, 3)[::3],
        "reversed": values[::-1].copy()[::-1],
        "big-endian": values.astype(values.dtype.newbyteorder()),
        "unaligned": unaligned(values),
        "read-only": np.frombuffer(values.tobytes(), values.dtype),
        "memory-mapped": memory_mapped(values, folder),
        **{name: values.astype(name) for name in ("float32", "float16", "int8", "uint64", "O")},
        "nothing masked": np.ma.array(values),
        "list": values.tolist(),
        "Decimal": [Decimal(int(value)) for value in values],
        "pandas": pd.Series(values),
        "nullable": pd.Series(whole, dtype="Int64"),
        "Arrow-backed": pd.Series(values, dtype="float64[pyarrow]"),
        "Polars chunks": pl.concat([pl.Series(whole[:7]), pl.Series(whole[7:])], rechunk=False),
        "Polars Decimal": pl.Series(whole).cast(pl.Decimal(9, 2)),
        "Arrow chunks": pa.chunked_array([values[:7], values[7:]]),
    }


def without_row_three(values):
    mask, items = np.arange(N) == 3, [*values[:3].tolist(), None, *values[4:].tolist()]
    return {
        "NaN": np.where(mask, np.nan, values),
        "masked": np.ma.array(values, mask=mask),
        "None": items,
        "nullable": pd.Series(items, dtype="Int64"),
        "Polars": pl.Series(items),
        "Arrow": pa.chunked_array([items[:7], items[7:]]),
    }


def each(forms, check):
    """Runs the check on every form, and reports all that fail."""
    failures = {}
    for name, values in forms.items():
        try:
            check(values)
        except BaseException as error:
            failures[name] = repr(error)[:200]
    assert not failures, "\n".join(map(str, failures.items()))


@pytest.mark.filterwarnings("ignore:.*is the same:RuntimeWarning")
@pytest.mark.parametrize("door", [*NUMBERS, *LABELS])
def test_any_form_gives_the_clean_answer_and_is_left_unchanged(door, tmp_path):
    call, clean = (NUMBERS[door], COLUMN) if door in NUMBERS else (LABELS[door], KINDS * 1.0)
    expected = figures(call(clean.copy()))

    def check(values):
        np.testing.assert_allclose(figures(call(values)), expected, rtol=1e-11, atol=1e-13)
        np.testing.assert_array_equal(np.array(values, float), clean)

    each(forms_of(clean, tmp_path), check)


@pytest.mark.parametrize("door", NUMBERS)
def test_a_single_column_of_a_table_is_not_broadcast(door):
    expected = figures(NUMBERS[door](COLUMN))
    forms = {"C": COLUMN[:, None], "Fortran": np.asfortranarray(np.c_[COLUMN, COLUMN])[:, :1]}
    each(forms, lambda x: np.testing.assert_allclose(figures(NUMBERS[door](x)), expected))


@pytest.mark.parametrize("door", LABELS)
def test_renamed_labels_change_nothing(door):
    letters = np.array(list("abcdefghij"))[KINDS]
    days = (18_000 + KINDS).astype("M8[D]")
    forms = {
        "above 2⁵³": 2**53 + KINDS,
        "above 2⁶³": np.uint64(2**63) + KINDS.astype(np.uint64),
        "nullable above 2⁵³": pd.Series(2**53 + KINDS, dtype="Int64"),
        "Python integers": [2**70 + int(kind) for kind in KINDS],
        "text": letters,
        "unused category": pd.Series(pd.Categorical(letters, list("abcdefghijk"))),
        "Polars text": pl.Series(letters),
        "Arrow dictionary": pa.array(letters).dictionary_encode(),
        "dates": days,
        "dates in a zone": pd.Series(days).dt.tz_localize("Asia/Tokyo"),
    }
    expected = figures(LABELS[door](KINDS))
    each(forms, lambda ids: np.testing.assert_array_equal(figures(LABELS[door](ids)), expected))


@pytest.mark.parametrize("door", [*NUMBERS, *LABELS])
def test_a_missing_value_is_refused_with_its_row(door):
    call, clean = (NUMBERS[door], COLUMN) if door in NUMBERS else (LABELS[door], KINDS)

    def check(values):
        with pytest.raises(ValueError, match=r"\S has 1 missing value, in row 3; drop"):
            call(values)

    each(without_row_three(clean), check)


@pytest.mark.filterwarnings("ignore:.*is the same:RuntimeWarning")
@pytest.mark.parametrize("door", WITH_RESULTS)
def test_every_kind_of_missing_value_is_omitted_alike(door):
    forms = without_row_three(COLUMN)
    expected = WITH_RESULTS[door](forms["NaN"], nan_policy="omit")
    assert np.all(getattr(expected, "n_omitted", 1) == 1)
    each(
        forms,
        lambda x: np.testing.assert_allclose(
            figures(WITH_RESULTS[door](x, nan_policy="omit")), figures(expected)
        ),
    )


@pytest.mark.parametrize("door", NUMBERS)
def test_an_infinity_is_refused_with_its_row(door):
    with pytest.raises(ValueError, match=r"\S has 1 infinite value, in row 3; drop or replace"):
        NUMBERS[door](np.where(np.arange(N) == 3, np.inf, COLUMN))


@pytest.mark.parametrize("door", NUMBERS)
def test_what_is_not_a_number_is_refused_by_name(door):
    forms = {"complex numbers": COLUMN + 1j, "dates": COLUMN.astype("M8[D]")}
    if door not in TAKE_TEXT:
        forms["text"] = COLUMN.astype(str)

    def check(holds):
        with pytest.raises((TypeError, ValueError), match=rf"\S holds {holds}|model knows only"):
            NUMBERS[door](forms[holds])

    each({holds: holds for holds in forms}, check)


@pytest.mark.parametrize("door", NUMBERS)
@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_rows_are_refused(door, rows):
    if rows and re.search("predict|simulate|leverage|(Linear|Stepwise|Screened) fit", door):
        # These are defined for one row.
        assert np.isfinite(figures(NUMBERS[door](COLUMN[:1]))).all()
        return
    with pytest.raises(ValueError, match=r"at least|is empty|too few|no rows|more than"):
        NUMBERS[door](COLUMN[:rows])
