"""Permutations that differ from the data by rounding alone are ties."""

import itertools
from fractions import Fraction
from statistics import mean, variance

import bootfold as bf
import numpy as np
import pytest


def exact_pvalue(first, second, statistic):
    """The upper tail, in rational arithmetic on the decimals as they were written."""
    pooled = [Fraction(str(value)) for value in (*first, *second)]
    every = set(range(len(pooled)))
    null = [
        statistic([pooled[i] for i in rows]) - statistic([pooled[i] for i in every - set(rows)])
        for rows in itertools.combinations(every, len(first))
    ]
    return mean(value >= null[0] for value in null)


CASES = [
    ([0.1, 0.2, 0.6], [0.3, 0.4, 0.5]),
    ([36, 36, 36, 36.1], [36.1, 36.1, 36, 36.1]),
    ([100.1, 100.2, 100.6, 100.3], [100.3, 100.4, 100.5, 100.2]),
    ([7.3, 7.3, 7.3, 7.3, 7.4], [7.3, 7.4, 7.3, 7.3, 7.3]),
]


@pytest.mark.parametrize(("first", "second"), CASES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("oracle", "statistic"),
    [
        (mean, "mean"),
        (mean, lambda a, b: a.mean() - b.mean()),
        (variance, "var"),
        (variance, lambda a, b: a.var(ddof=1) - b.var(ddof=1)),
    ],
)
def test_the_pvalue_is_that_of_exact_arithmetic(first, second, dtype, oracle, statistic):
    samples = np.array(first, dtype), np.array(second, dtype)
    result = bf.permutation_test(samples, statistic, alternative="greater", studentize=False)
    assert result.pvalue == pytest.approx(exact_pvalue(first, second, oracle))


def test_one_coarse_sample_sets_the_precision():
    samples = np.array([0.1, 0.2, 0.6], np.float32), np.array([0.3, 0.4, 0.5])
    assert bf.permutation_test(samples, alternative="greater").pvalue == 0.8
