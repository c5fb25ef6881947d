import bootfold as bf
import numpy as np
import pandas as pd
import scipy.stats
from bootfold.models import KNNClassifier, Screened
from support import normal

X, Y = normal(50, 500), np.arange(50) % 2


def honest(X, y):
    return bf.cross_validate(Screened(KNNClassifier(1), 20), X, y, cv=5, rng=1).predictions


def screens_first(X, y):
    return honest(np.asarray(X)[:, Screened(KNNClassifier(1), 20).fit(X, y).selected_], y)


def test_screening_before_the_split_is_caught():
    assert bf.leak_check(screens_first, X, Y, rng=1).leaks
    assert not bf.leak_check(honest, X, Y, rng=1).leaks


def test_a_pandas_response_is_really_shuffled():
    assert bf.leak_check(
        screens_first, pd.DataFrame(X), pd.Series(np.where(Y, "a", "b")), rng=1
    ).leaks


def test_an_honest_procedure_is_accused_once_in_a_hundred():
    def guess(X, y):
        return X[:, 0] > 0

    accused = sum(
        bf.leak_check(guess, normal(50, 1, seed=seed), Y, rng=seed).leaks for seed in range(600)
    )
    assert scipy.stats.binom(600, 0.01).sf(accused - 1) > 1e-5
