"""Text in any form is numbered as Python would sort it."""

import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import normal, refused

#: Both sides of the twelve bytes that Arrow holds inline, and of the sixteen that sort first.
WORDS = [
    *("", "a", "B", "a b", "a\0b", "a\0c", "é", "z", "Ā", "\uffee", "😀"),
    *("x" * length + end for length in (11, 12, 15, 16, 40) for end in ("", "a", "b")),
]


def in_chunks(texts, kind):
    """With an empty chunk, and one that starts within its buffers."""
    whole = pa.array(["spare", *texts], kind)
    return pa.chunked_array([whole[1:8], whole[:0], whole[8:]])


WITH_GAPS = {
    "list": list,
    "objects": lambda texts: np.array(texts, object),
    "strided objects": lambda texts: np.repeat(np.array(texts, object), 2)[::2],
    "pandas objects": lambda texts: pd.Series(texts, dtype=object),
    "pandas strings": lambda texts: pd.Series(texts, dtype="string[python]"),
    "pandas on arrow": lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
    "polars": pl.Series,
    "polars in chunks": lambda texts: pl.Series(["spare", *texts[:7]])[1:].append(
        pl.Series(texts[7:])
    ),
    "polars categories": lambda texts: pl.Series(texts, dtype=pl.Categorical),
    "arrow": lambda texts: in_chunks(texts, pa.string()),
    "arrow large": lambda texts: in_chunks(texts, pa.large_string()),
    "arrow views": lambda texts: in_chunks(texts, pa.string_view()),
    "arrow dictionary": lambda texts: pa.array(texts).dictionary_encode(),
}
FORMS = WITH_GAPS | {
    "numpy": np.array,
    "big-endian": lambda texts: np.array(texts, ">U50"),
    "reversed": lambda texts: np.array(texts[::-1])[::-1],
    "numpy scalars": lambda texts: list(np.array(texts)),
}
if hasattr(np.dtypes, "StringDType"):
    WITH_GAPS["numpy strings"] = lambda texts: np.array(
        texts, np.dtypes.StringDType(na_object=None)
    )
    FORMS["numpy strings"] = lambda texts: np.array(texts, "T")


def assert_groups_are_those_of(texts, form, **options):
    x = normal(len(texts))
    result = bf.bootstrap(x, "mean", by=form(texts), n_resamples=39, method="basic", **options)
    expected = sorted(set(texts) - {None})
    assert result.groups == tuple(expected)
    np.testing.assert_allclose(
        result.estimate, [x[[text == own for text in texts]].mean() for own in expected]
    )


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_groups_are_the_sorted_texts(form):
    assert_groups_are_those_of(WORDS * 8, form)


@pytest.mark.parametrize("form", WITH_GAPS.values(), ids=WITH_GAPS)
def test_a_gap_is_no_group(form):
    texts = [None, *WORDS] * 8
    assert_groups_are_those_of(texts, form, nan_policy="omit")
    with refused(
        'by has 8 missing values, the first in row 0; drop them or pass nan_policy="omit"'
    ):
        bf.bootstrap(normal(len(texts)), "mean", by=form(texts))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("count", [3, 30_000])
def test_long_columns_give_the_clusters_of_the_same_numbers(form, count):
    ids = np.random.default_rng(0).integers(count, size=40_000)
    texts, x = [f"{own:05}" + " and so on" * (own % 3) for own in ids], normal(len(ids))
    np.testing.assert_array_equal(
        bf.jackknife(x, "mean", clusters=form(texts)).replicates,
        bf.jackknife(x, "mean", clusters=ids).replicates,
    )


def test_bytes_and_text_that_utf8_cannot_spell_are_labels():
    assert_groups_are_those_of([b"b", b"a\xff", b"a"] * 8, np.array)
    assert_groups_are_those_of(["\udc80", "a", "\udc81"] * 8, list)


def test_texts_that_utf8_cannot_spell_are_distinct_clusters_of_a_stream():
    data = {"x": normal(400), "id": [chr(0xDC80 + row % 100) for row in range(400)]}
    ours = bf.StreamingBootstrap(bf.stats.mean("x"), clusters="id", rng=1).update(data).result()
    expected = bf.jackknife(data, bf.stats.mean("x"), clusters="id")
    assert ours.standard_error == pytest.approx(expected.standard_error, rel=0.1)


def test_a_subclass_of_str_decides_what_is_equal():
    class Caseless(str):
        def __eq__(self, other):
            return self.lower() == other.lower()

        def __hash__(self):
            return hash(self.lower())

    assert_groups_are_those_of([Caseless(text) for text in "aAb" * 8], list)


def test_texts_of_no_width_are_one_group():
    assert bf.bootstrap(normal(24), "mean", by=np.ndarray(24, "U0")).groups == ("",)
