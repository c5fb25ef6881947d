"""Text among predictors is dummy-coded, unless it is numbers that a stray word has spoilt."""

import bootfold as bf
import numpy as np
import pandas as pd
import pytest
from support import normal, refused

Y = normal(60)
CALLS = [
    lambda X: bf.ols(X, Y),
    lambda X: bf.cross_validate(bf.models.Linear(), X, Y),
    lambda X: bf.models.KNNRegressor(3).fit(X, Y),
]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "values",
    [[*map(str, range(59)), "?"], [*np.arange(59) / 7, "<0.1"], ["4", "6", "8", "n/a"] * 15],
)
def test_numbers_with_a_stray_word_are_refused(values, call):
    with refused(
        f"column 'power' of X holds numbers, but also the text {values[-1]!r}; replace that and "
        "convert the column to numbers, or, if its values are codes, give it a categorical type"
    ):
        call(pd.DataFrame({"power": values}))


@pytest.mark.parametrize(
    "codes",
    [
        pd.Categorical(["75001", "75002", "?"] * 20),
        ["75001", "75002", "75003"] * 20,
        ["02134", "10001", "?"] * 20,
        ["1", "2", "3+"] * 20,
    ],
)
def test_codes_are_categories(codes):
    X = pd.DataFrame({"code": codes})
    predictions = bf.models.Linear().fit(X, Y).predict(X)
    np.testing.assert_allclose(predictions[:3], Y.reshape(20, 3).mean(axis=0))
