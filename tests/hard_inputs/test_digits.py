"""Rows that count keep their digits, however large the rows that do not."""

import itertools

import bootfold as bf
import numpy as np
import pytest
from bootfold import stats
from bootfold.models import Linear, Logistic, Screened, Stepwise
from scipy import stats as scipy_stats

SIZES = [1e12, 1e20, 1e100]


def alpha(x, y):
    return np.cov(y - x, y)[0, 1] / np.var(y - x, ddof=1)


def slope(x, y):
    return np.cov(x, y)[0, 1] / np.var(x, ddof=1)


#: Each built-in with its naive version.
CENTRED = {
    "mean": (stats.mean("x"), lambda x, y: x.mean()),
    "weighted mean": (stats.mean("x", weights="y"), lambda x, y: x @ y / y.sum()),
    "var": (stats.var("x"), lambda x, y: x.var(ddof=1)),
    "skew": (stats.skew("x"), lambda x, y: scipy_stats.skew(x)),
    "kurtosis": (stats.kurtosis("x"), lambda x, y: scipy_stats.kurtosis(x)),
    "cov": (stats.cov("x", "y"), lambda x, y: np.cov(x, y)[0, 1]),
    "corr": (stats.corr("x", "y"), lambda x, y: np.corrcoef(x, y)[0, 1]),
    "alpha": (stats.alpha("x", "y"), alpha),
    "r2": (stats.r2("x", "y"), lambda x, y: 1 - np.mean((x - y) ** 2) / x.var()),
    "ols of x": (stats.ols("x", "y"), lambda x, y: slope(y, x)),
    "ols on x": (stats.ols("y", "x"), slope),
}
X, Y = np.array([1.1, 2.3, 6.7, 0.2, 4.9]), np.array([1.0, 2.0, 3.0, 4.0, 5.0])


@pytest.mark.parametrize("size", [*SIZES, -1e300])
def test_values_of_no_weight_leave_a_weighted_mean_alone(size):
    data = {"x": np.array([1, 2, 6] + [size] * 4), "w": np.array([1.0] * 3 + [0.0] * 4)}
    mean = stats.mean("x", weights="w")
    result = bf.jackknife(data, mean)
    assert result.estimate == pytest.approx(3, rel=1e-14)
    np.testing.assert_allclose(result.replicates, [4, 3.5, 1.5, 3, 3, 3, 3], rtol=1e-14)


@pytest.mark.parametrize("size", SIZES)
def test_a_batch_of_no_weight_leaves_a_streamed_mean_alone(size):
    stream = bf.StreamingBootstrap(stats.mean("x", weights="w"), n_resamples=99, rng=0)
    stream.update({"x": np.full(80, size), "w": np.zeros(80)})
    stream.update({"x": np.tile([1.0, 2, 6], 20), "w": np.ones(60)})
    assert stream.result().estimate == pytest.approx(3, rel=1e-12)


def test_a_permuted_ratio_of_means_holds_for_samples_of_any_size():
    small, large = np.array([1.0, 2, 6]), np.array([1.0, 2, 3, 4]) * 1e18
    result = bf.permutation_test((small, large), stats.mean(0) / stats.mean(1))
    both = np.concatenate([small, large])
    ratios = [
        both[list(rows)].mean() / np.delete(both, rows).mean()
        for rows in itertools.combinations(range(7), 3)
    ]
    assert result.statistic == pytest.approx(3 / 2.5e18, rel=1e-14, abs=0)
    np.testing.assert_allclose(np.sort(result.null_distribution), np.sort(ratios), rtol=1e-13)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", CENTRED)
@pytest.mark.parametrize("both", [False, True])
def test_deleting_a_huge_cluster_gives_the_statistic_of_the_rest(name, size, both):
    statistic, naive = CENTRED[name]
    huge = size * np.linspace(1, 2, 11) ** 2
    other = size * np.linspace(1, 2, 11) if both else np.full(11, 3.0)
    data = {"x": np.concatenate([huge, X, X]), "y": np.concatenate([other, Y, Y])}
    result = bf.jackknife(data, statistic, clusters=np.repeat([0, 1, 2], [11, 5, 5]))
    found = np.ravel(result.replicates[0])[-1]
    assert found == pytest.approx(naive(np.tile(X, 2), np.tile(Y, 2)), rel=1e-10)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", CENTRED)
def test_simulated_samples_do_not_disturb_each_other(name, size):
    statistic, naive = CENTRED[name]

    def draw(rng):
        return {"x": X * (size if rng.random() < 0.7 else 1), "y": Y}

    result = bf.simulate(draw, statistic, n_samples=40, rng=0)
    found = result.replicates.reshape(40, -1)[:, -1]
    is_small = np.isclose(found, naive(X, Y), rtol=1e-10, atol=0)
    scaled = naive(X, Y) if name in ("skew", "kurtosis") else naive(X * size, Y)
    assert is_small.any()
    np.testing.assert_allclose(found[~is_small], scaled, rtol=1e-9)


def with_outliers(size):
    """Thirty rows that count, after fifty that do not."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 3))
    y = x @ [1, 0.5, 0] + rng.normal(size=80)
    x[:50] = size * (1 + rng.random((50, 3)))
    y[:50] = size
    return x, y, np.concatenate([np.zeros(50), 1 + rng.random(30)])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("size", [1e4, *SIZES, 1e200])
@pytest.mark.parametrize(
    "model",
    [Linear(), Linear(2, 1.0), Stepwise(2), Screened(Linear(), 2), Logistic(), Logistic(1, 1.0)],
    ids=repr,
)
def test_rows_of_no_weight_leave_a_fit_alone(model, size):
    x, y, weights = with_outliers(size)
    y = y > 0 if isinstance(model, Logistic) else y
    method = "predict_proba" if isinstance(model, Logistic) else "predict"
    found = getattr(model.fit(x, y, weights), method)(x[50:])
    expected = getattr(model.fit(x[50:], y[50:], weights[50:]), method)(x[50:])
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("size", [1e4, *SIZES, 1e200])
def test_rows_of_no_weight_have_no_leverage_and_change_no_residual(size):
    x, y, weights = with_outliers(size)
    design = np.column_stack([np.ones(30), x[50:]])
    hat = design @ np.linalg.solve(design.T * weights[50:] @ design, design.T * weights[50:])
    leverage = bf.leverage(x, sample_weight=weights)
    np.testing.assert_allclose(leverage, np.concatenate([np.zeros(50), hat.diagonal()]), rtol=1e-11)
    residuals = bf.loo_residuals(x, y, sample_weight=weights)[50:]
    np.testing.assert_allclose(residuals, (y[50:] - hat @ y[50:]) / (1 - hat.diagonal()), rtol=1e-9)


@pytest.mark.parametrize("size", [*SIZES, 1e200])
@pytest.mark.parametrize("metric", [{"loss": "mse"}, {"loss": "mae"}, {"score": "r2"}], ids=str)
def test_rows_of_no_weight_change_no_cross_validated_metric(metric, size):
    def estimate(x, y, weights):
        folds = np.arange(len(y)) % 5
        splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]
        return bf.cross_validate(
            Linear(), x, y, cv=splits, sample_weight=weights, **metric
        ).estimate

    x, y, weights = with_outliers(size)
    assert estimate(x, y, weights) == pytest.approx(
        estimate(x[50:], y[50:], weights[50:]), rel=1e-9
    )


@pytest.mark.parametrize("size", [1e8, *SIZES])
@pytest.mark.parametrize("columns", [3, 40])
def test_a_huge_test_row_leaves_the_fit_to_the_others_alone(size, columns):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, columns)), rng.normal(size=20)
    x[0, 0] = size
    result = bf.cross_validate(Linear(ridge=1), x, y, cv=bf.KFold(4, shuffle=False))
    centred = x[5:] - x[5:].mean(axis=0)
    slopes = np.linalg.solve(centred.T @ centred + np.eye(columns), centred.T @ y[5:])
    expected = y[5:].mean() + (x[1:5] - x[5:].mean(axis=0)) @ slopes
    np.testing.assert_allclose(result.held_out["prediction"][1:5], expected, rtol=1e-9)


@pytest.mark.parametrize("name", CENTRED)
@pytest.mark.parametrize("rows", [(40, 60, 0), (60, 40, 0), (40, 40, 200), (0, 60, 0)], ids=str)
@pytest.mark.parametrize("flat", ["x", "y", "xy"])
def test_a_nearly_constant_batch_gives_a_stream_the_value_in_memory(name, rows, flat):
    statistic, naive = CENTRED[name]
    rng = np.random.default_rng(0)
    batches = [{"x": rng.random(size), "y": rng.random(size)} for size in rows]
    batches.append({"x": rng.random(6), "y": rng.random(6)})
    for batch, column in itertools.product([batches[0], batches[-1]], flat):
        batch[column] = np.resize([0.3, 0.1 + 0.2], len(batch[column]))
    stream = bf.StreamingBootstrap(statistic, n_resamples=99, rng=0)
    for batch in batches:
        if len(batch["x"]):
            stream.update(batch)
    x, y = (np.concatenate([batch[column] for batch in batches]) for column in "xy")
    estimate = stream.result().to_frame()["estimate"].to_numpy()[-1]
    assert estimate == pytest.approx(naive(x, y), rel=1e-9)
