"""Workers see a memory map as this process does. These tests also run with the oldest joblib."""

import bootfold as bf
import numpy as np
import polars as pl
import pytest

VALUES = np.random.default_rng(0).normal(size=(30, 3))


def mapped(values, folder, mode="r"):
    np.save(folder / "values.npy", values)
    return np.load(folder / "values.npy", mmap_mode=mode)


def written_over(folder):
    values = mapped(np.zeros_like(VALUES), folder, "c")
    values[:] = VALUES
    return values


#: Each equals VALUES.
VIEWS = {
    "plain": lambda folder: mapped(VALUES, folder),
    "transposed": lambda folder: mapped(VALUES.T.copy(), folder).T,
    "reversed": lambda folder: mapped(VALUES[::-1], folder)[::-1],
    "reshaped": lambda folder: mapped(VALUES.ravel(), folder).reshape(VALUES.shape),
    "copy-on-write": written_over,
    "Polars": lambda folder: pl.DataFrame(mapped(VALUES.T.copy(), folder).T, orient="row"),
    "pandas": lambda folder: pytest.importorskip("pandas").DataFrame(
        mapped(VALUES, folder), copy=False
    ),
}


def in_bootstrap(X, n_jobs):
    return bf.bootstrap_replicates(
        X, lambda rows: np.asarray(rows)[:, 1].max(), 200, rng=1, n_jobs=n_jobs
    )


def in_closure(X, n_jobs):
    return bf.bootstrap_replicates(
        np.arange(30), lambda rows: np.asarray(X)[rows, 1].max(), 200, rng=1, n_jobs=n_jobs
    )


def in_cross_validation(X, n_jobs):
    def second_column(X, y, X_test):
        return np.asarray(X_test)[:, 1]

    return bf.cross_validate(second_column, X, VALUES[:, 0], loss="mse", rng=1, n_jobs=n_jobs).folds


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("call", [in_bootstrap, in_closure, in_cross_validation])
def test_workers_give_the_serial_bits(call, view, tmp_path):
    np.testing.assert_array_equal(call(view(tmp_path), 2), call(VALUES, 1))
