"""Polars through every door. These tests also run with the lowest versions of the dependencies."""

import bootfold as bf
import numpy as np
import polars as pl
import pytest
from doors import COLUMN, KINDS, LABELS, NUMBERS, figures

LETTERS = np.array(list("abcdefghij"))[KINDS].tolist()
TEXT_TYPES = [pl.String, pl.Categorical, pl.Enum(list("kjihgfedcba"))]


@pytest.mark.filterwarnings("ignore:.*is the same:RuntimeWarning")
@pytest.mark.parametrize("door", NUMBERS)
def test_numbers_give_the_answer_of_an_array(door):
    expected = figures(NUMBERS[door](COLUMN), "polars")
    found = figures(NUMBERS[door](pl.Series(COLUMN).cast(pl.Int16)), "polars")
    np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("dtype", TEXT_TYPES, ids=["text", "categorical", "enum"])
@pytest.mark.parametrize("door", LABELS)
def test_text_gives_the_answer_of_numbered_labels(door, dtype):
    np.testing.assert_array_equal(
        figures(LABELS[door](pl.Series(LETTERS, dtype=dtype)), "polars"),
        figures(LABELS[door](KINDS), "polars"),
    )


@pytest.mark.parametrize("dtype", TEXT_TYPES, ids=["text", "categorical", "enum"])
def test_accuracy_of_text_is_the_proportion_that_agrees(dtype):
    labels = pl.DataFrame({"truth": list("aabb"), "said": list("abbb")}).cast(dtype)
    assert bf.jackknife(labels, bf.stats.accuracy("truth", "said")).estimate == 0.75
    assert bf.jackknife(labels, bf.stats.recall("truth", "said", positive="a")).estimate == 0.5
