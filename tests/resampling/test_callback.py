import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import normal, refused

X = normal(30)


@pytest.mark.parametrize("n", [30, 70_000])
def test_a_callback_sees_the_rows_of_bootstrap_indices_in_order(n):
    x, weights = normal(n), np.arange(n)
    expected = x[bf.bootstrap_indices(n, 7, rng=1)] @ weights
    np.testing.assert_allclose(
        bf.bootstrap_replicates(x, lambda own: own @ weights, 7, rng=1), expected
    )
    np.testing.assert_allclose(
        bf.bootstrap_replicates(x, lambda own, axis: own @ weights, 7, rng=1), expected
    )


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_function_gets_the_data_in_its_own_form_with_rows_whole(form):
    data = form({"x": X, "twice": 2 * X, "name": [f"row {row}" for row in range(30)]})

    def mean_x(own):
        assert type(own) is type(data)
        assert form is not pd.DataFrame or own.index.tolist() == list(range(len(own)))
        np.testing.assert_array_equal(own["twice"], 2 * np.asarray(own["x"]))
        return np.asarray(own["x"]).mean()

    expected = X[bf.bootstrap_indices(30, 39, rng=1)].mean(axis=1)
    np.testing.assert_allclose(
        bf.bootstrap(data, mean_x, n_resamples=39, rng=1).replicates, expected
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_a_function_may_change_its_table(form):
    def doubled_mean(own):
        if form is pd.DataFrame:
            own.loc[:, "x"] *= 2
        else:
            own.replace_column(0, own["x"] * 2)
        return own["x"].mean()

    expected = 2 * X[bf.bootstrap_indices(30, 400, rng=1)].mean(axis=1)
    np.testing.assert_allclose(
        bf.bootstrap_replicates(form({"x": X}), doubled_mean, 400, rng=1), expected
    )


def test_a_tuple_is_unpacked():
    result = bf.bootstrap(
        (X, X + 1, X), lambda a, b, c: (b - a).mean() + c.mean(), paired=True, n_resamples=39, rng=1
    )
    np.testing.assert_allclose(
        result.replicates, 1 + X[bf.bootstrap_indices(30, 39, rng=1)].mean(axis=1)
    )


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (lambda x: [x.mean(), x.std()], ("0", "1")),
        (lambda x: {"m": x.mean(), "s": x.std()}, ("m", "s")),
        (lambda x: pd.Series({"m": x.mean(), "s": x.std()}).sort_values(), ("m", "s")),
        (lambda x, axis: np.array([x.mean(axis), x.std(axis)]), ("0", "1")),
        (lambda x, axis: {"m": x.mean(axis), "s": x.std(axis)}, ("m", "s")),
    ],
)
def test_a_function_may_return_a_vector_or_a_dict(function, names):
    x = X + 0.8
    result, resamples = (
        bf.bootstrap(x, function, n_resamples=50, rng=1),
        x[bf.bootstrap_indices(30, 50, rng=1)],
    )
    assert result.names == names
    np.testing.assert_allclose(
        result.replicates, np.column_stack([resamples.mean(1), resamples.std(1)])
    )


def test_a_function_may_sort_or_keep_its_argument():
    data, kept = X.copy(), []

    def middle(x):
        x.sort()
        kept.append((x, x.copy()))
        return x[15]

    replicates = bf.bootstrap_replicates(data, middle, 5000, rng=1)
    np.testing.assert_array_equal(
        replicates, np.sort(X[bf.bootstrap_indices(30, 5000, rng=1)])[:, 15]
    )
    np.testing.assert_array_equal(data, X)
    assert all((later == then).all() for later, then in kept)


def test_numpy_functions_keep_numpys_meaning():
    assert bf.bootstrap(X, np.var).estimate == pytest.approx(X.var(ddof=0))
    assert bf.bootstrap(X.reshape(15, 2), np.std, n_resamples=39).estimate == pytest.approx(X.std())


def test_a_functions_exception_propagates():
    with pytest.raises(ZeroDivisionError):
        bf.bootstrap(X, lambda x: 1 / (len(set(x)) // 30))


def test_a_wrong_answer_is_refused():
    with refused("statistic returned shape () for a batch of resamples, where (39,) was expected"):
        bf.bootstrap(X, lambda x, axis: x.mean(), n_resamples=39)
    with refused("statistic must return real numbers, not NoneType", TypeError):
        bf.bootstrap(X, lambda x: None)
    with refused("unique returned answers of different lengths"):
        bf.bootstrap(X, np.unique, vectorized=False, rng=1)
