"""Every built-in against numpy, SciPy or scikit-learn: on the data, and under every scheme."""

import warnings

import bootfold as bf
import numpy as np
import pytest
import scipy.stats
from bootfold import stats
from sklearn import linear_model, metrics
from support import alpha, assert_same_law, refused


def make_data(n, seed=0):
    """Rounded, so that there are ties."""
    rng = np.random.default_rng(seed)
    x, truth = rng.gamma(3, size=n).round(1), np.arange(n) % 2
    p = (1 / (1 + np.exp(0.5 - truth - rng.normal(size=n)))).round(1).clip(0.1, 0.9)
    kind = np.arange(n) % 3
    guess = np.where(rng.random(n) < 0.6, kind, rng.integers(3, size=n))
    return {
        "x": x,
        "y": (x + rng.normal(size=n)).round(1),
        "truth": truth,
        "p": p,
        "said": (p > 0.5) * 1,
        "kind": kind,
        "guess": guess,
    }


def share(hits, among):
    return (hits & among).sum() / among.sum()


def auc(truth, score):
    gaps = np.subtract.outer(score[truth == 1], score[truth == 0])
    return (np.sign(gaps).mean() + 1) / 2


def average_precision(truth, score):
    is_above = score >= score[truth == 1, None]
    return np.mean(is_above @ truth / is_above.sum(axis=1))


def f1(truth, said):
    return 2 * (truth & said).sum() / (truth.sum() + said.sum())


def ols(y, *xs):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), *xs]), y, rcond=None)[0]


def logistic(y, x):
    X, b = np.column_stack([np.ones(len(y)), x]), np.zeros(2)
    for _ in range(9):
        p = 1 / (1 + np.exp(-X @ b))
        b = b + np.linalg.solve(X.T * (p * (1 - p)) @ X, X.T @ (y - p))
    return b


def ranks(x):
    ordered = np.sort(x)
    return ordered.searchsorted(x, "left") + ordered.searchsorted(x, "right")


def moment(x, power):
    return np.mean(((x - x.mean()) / x.std()) ** power)


#: A built-in, its columns, a quick naive oracle, and the library's own function where there is one.
TABLE = {
    "sum": (stats.sum("x"), "x", np.sum, None),
    "count": (stats.count().where(said=1), "said", np.sum, None),
    "mean": (stats.mean("x"), "x", np.mean, None),
    "weighted mean": (
        stats.mean("x", weights="p"),
        "x p",
        lambda x, w: np.average(x, weights=w),
        None,
    ),
    "proportion": (stats.proportion("x", above=3), "x", lambda x: np.mean(x > 3), None),
    "var": (stats.var("x"), "x", lambda x: x.var(ddof=1), None),
    "std": (stats.std("x", ddof=0), "x", np.std, None),
    "skew": (stats.skew("x"), "x", lambda x: moment(x, 3), scipy.stats.skew),
    "kurtosis": (stats.kurtosis("x"), "x", lambda x: moment(x, 4) - 3, scipy.stats.kurtosis),
    "cov": (stats.cov("x", "y"), "x y", lambda x, y: np.cov(x, y)[0, 1], None),
    "corr": (stats.corr("x", "y"), "x y", lambda x, y: np.corrcoef(x, y)[0, 1], None),
    "alpha": (stats.alpha("x", "y"), "x y", alpha, None),
    "median": (stats.median("x"), "x", np.median, None),
    "quantile": (stats.quantile("y", q=0.83), "y", lambda y: np.quantile(y, 0.83), None),
    "iqr": (stats.iqr("x"), "x", lambda x: np.ptp(np.quantile(x, [0.25, 0.75])), scipy.stats.iqr),
    "trimmed_mean": (
        stats.trimmed_mean("x", cut=0.2),
        "x",
        lambda x: np.sort(x)[(cut := int(0.2 * len(x))) : -cut].mean(),
        lambda x: scipy.stats.trim_mean(x, 0.2),
    ),
    "spearman": (
        stats.spearman("x", "y"),
        "x y",
        lambda x, y: np.corrcoef(ranks(x), ranks(y))[0, 1],
        lambda x, y: scipy.stats.spearmanr(x, y)[0],
    ),
    "mse": (
        stats.mse("y", "x"),
        "y x",
        lambda y, x: np.mean((y - x) ** 2),
        metrics.mean_squared_error,
    ),
    "rmse": (
        stats.rmse("y", "x"),
        "y x",
        lambda y, x: np.mean((y - x) ** 2) ** 0.5,
        metrics.root_mean_squared_error,
    ),
    "mae": (
        stats.mae("y", "x"),
        "y x",
        lambda y, x: np.mean(abs(y - x)),
        metrics.mean_absolute_error,
    ),
    "r2": (
        stats.r2("y", "x"),
        "y x",
        lambda y, x: 1 - np.mean((y - x) ** 2) / y.var(),
        metrics.r2_score,
    ),
    "error_rate": (
        stats.error_rate("kind", "guess"),
        "kind guess",
        lambda a, b: np.mean(a != b),
        metrics.zero_one_loss,
    ),
    "accuracy": (
        stats.accuracy("kind", "guess"),
        "kind guess",
        lambda a, b: np.mean(a == b),
        metrics.accuracy_score,
    ),
    "precision": (stats.precision("truth", "said"), "truth said", share, metrics.precision_score),
    "recall": (
        stats.recall("truth", "said"),
        "truth said",
        lambda t, s: share(s, t),
        metrics.recall_score,
    ),
    "f1": (stats.f1("truth", "said"), "truth said", f1, metrics.f1_score),
    "f1_macro": (
        stats.f1("kind", "guess", average="macro"),
        "kind guess",
        lambda a, b: np.mean([f1(a == c, b == c) for c in range(3)]),
        lambda a, b: metrics.f1_score(a, b, average="macro"),
    ),
    "false_negative_rate": (
        stats.false_negative_rate("truth", "said"),
        "truth said",
        lambda t, s: share(1 - s, t),
        None,
    ),
    "false_positive_rate": (
        stats.false_positive_rate("truth", "said"),
        "truth said",
        lambda t, s: share(s, 1 - t),
        None,
    ),
    "log_loss": (
        stats.log_loss("truth", "p"),
        "truth p",
        lambda t, p: -np.log(np.where(t, p, 1 - p)).mean(),
        metrics.log_loss,
    ),
    "brier": (
        stats.brier("truth", "p"),
        "truth p",
        lambda t, p: np.mean((t - p) ** 2),
        metrics.brier_score_loss,
    ),
    "auc": (stats.auc("truth", "p"), "truth p", auc, metrics.roc_auc_score),
    "average_precision": (
        stats.average_precision("truth", "p"),
        "truth p",
        average_precision,
        metrics.average_precision_score,
    ),
    "ols": (stats.ols("y", ["x", "p"]), "y x p", ols, None),
    "logistic": (
        stats.logistic("truth", ["x"]),
        "truth x",
        logistic,
        lambda y, x: np.append(
            (
                fit := linear_model.LogisticRegression(
                    C=np.inf, solver="newton-cholesky", tol=1e-14
                ).fit(x[:, None], y)
            ).intercept_,
            fit.coef_,
        ),
    ),
    "arithmetic": (
        np.log(2 * stats.mean("x").where(truth=1) / stats.median("x").where(kind=[0, 1])) ** 2 - 1,
        "x truth kind",
        lambda x, t, k: np.log(2 * x[t == 1].mean() / np.median(x[k < 2])) ** 2 - 1,
        None,
    ),
}
N = 90
DATA = make_data(N)
DESIGNS = {
    "rows": {},
    "strata": {"strata": np.arange(N) * 7 % 30},
    "clusters": {"clusters": np.random.default_rng(1).integers(40, size=N)},
    "strata of clusters": {"strata": np.arange(N) // 3 % 4, "clusters": np.arange(N) // 3},
    "stationary": {"scheme": bf.Blocks(4.5)},
    "circular": {"scheme": bf.Blocks(7, "circular")},
    "moving": {"scheme": bf.Blocks(7, "moving")},
    "parametric": {
        "scheme": bf.Parametric(
            lambda data, rng: (
                data
                | {"x": data["x"] + rng.normal(size=N).round(1), "p": rng.permutation(data["p"])}
            )
        )
    },
}
every = pytest.mark.parametrize("name", TABLE)


def oracle_of(name):
    _, columns, oracle, _ = TABLE[name]
    return lambda data: oracle(*(data[column] for column in columns.split()))


def test_the_table_has_every_built_in():
    assert set(stats.__all__) - {"Statistic"} <= set(TABLE)


@every
def test_the_estimate_and_the_jackknife_equal_the_oracles(name):
    statistic, columns, _, library = TABLE[name]
    result, oracle = bf.jackknife(DATA, statistic), oracle_of(name)
    np.testing.assert_allclose(result.estimate, oracle(DATA), rtol=1e-9)
    if library:
        np.testing.assert_allclose(
            result.estimate, library(*(DATA[column] for column in columns.split())), rtol=1e-9
        )
    np.testing.assert_allclose(
        result.replicates,
        [oracle({key: np.delete(own, row) for key, own in DATA.items()}) for row in range(N)],
        rtol=1e-8,
    )


@pytest.fixture(scope="module", params=DESIGNS)
def by_callback(request):
    """All the oracles at once, on each resample."""
    options = DESIGNS[request.param] | {"method": "percentile", "n_resamples": 1500}
    oracles = {name: oracle_of(name) for name in TABLE}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "every replicate")
        result = bf.bootstrap(
            DATA,
            lambda data: {name: np.ravel(oracle(data))[-1] for name, oracle in oracles.items()},
            rng=1,
            **options,
        )
    return options, result


@every
@pytest.mark.filterwarnings("ignore:every replicate")
def test_a_built_in_has_the_law_of_the_callback(name, by_callback):
    options, expected = by_callback
    replicates = bf.bootstrap(
        DATA, TABLE[name][0], rng=2, **options | {"n_resamples": 4000}
    ).replicates
    assert_same_law(replicates.reshape(4000, -1)[:, -1], expected[name].replicates)


def window_mean(x, w, start, end):
    """The mean of the weighted quantile function over a window of cumulative weight."""
    order = np.argsort(x)
    return x[order] @ np.diff(w[order].cumsum().clip(start, end), prepend=start) / (end - start)


def weighted_quantile(x, w, q):
    return window_mean(x, w, (w.sum() - 1) * q, (w.sum() - 1) * q + 1)


def weighted_cov(x, y, w):
    return np.cov(x, y, aweights=w, ddof=0)


def weighted_corr(x, y, w):
    return weighted_cov(x, y, w)[0, 1] / np.sqrt(np.diag(weighted_cov(x, y, w)).prod())


def weighted_ranks(x, w):
    return np.sign(np.subtract.outer(x, x)) @ w


def weighted_logistic(y, x, w):
    return linear_model.LogisticRegression(C=np.inf).fit(x[:, None], y, w).coef_


#: Where scikit-learn has no weighted version. The weights total N.
WEIGHTED = {
    "sum": lambda x, w: x @ w,
    "count": lambda x, w: x @ w,
    "mean": lambda x, w: x @ w / N,
    "weighted mean": lambda x, p, w: np.average(x, weights=p * w),
    "proportion": lambda x, w: (x > 3) @ w / N,
    "var": lambda x, w: weighted_cov(x, x, w)[0, 0] * N / (N - 1),
    "std": lambda x, w: weighted_cov(x, x, w)[0, 0] ** 0.5,
    "skew": lambda x, w: (x - x @ w / N) ** 3 @ w / N / weighted_cov(x, x, w)[0, 0] ** 1.5,
    "kurtosis": lambda x, w: (x - x @ w / N) ** 4 @ w / N / weighted_cov(x, x, w)[0, 0] ** 2 - 3,
    "cov": lambda x, y, w: weighted_cov(x, y, w)[0, 1] * N / (N - 1),
    "corr": weighted_corr,
    "alpha": lambda x, y, w: np.divide(*weighted_cov(y, y - x, w)[:, 1]),
    "median": lambda x, w: weighted_quantile(x, w, 0.5),
    "quantile": lambda x, w: weighted_quantile(x, w, 0.83),
    "iqr": lambda x, w: weighted_quantile(x, w, 0.75) - weighted_quantile(x, w, 0.25),
    "trimmed_mean": lambda x, w: window_mean(x, w, 18, 72),
    "spearman": lambda x, y, w: weighted_corr(weighted_ranks(x, w), weighted_ranks(y, w), w),
    "f1_macro": lambda a, b, w: metrics.f1_score(a, b, average="macro", sample_weight=w),
    "false_negative_rate": lambda t, s, w: np.average(1 - s, weights=t * w),
    "false_positive_rate": lambda t, s, w: np.average(s, weights=(1 - t) * w),
    "ols": lambda y, x, p, w: (
        linear_model.LinearRegression().fit(np.column_stack([x, p]), y, w).coef_
    ),
    "logistic": weighted_logistic,
    "arithmetic": lambda x, t, k, w: (
        np.log(2 * np.average(x, weights=t * w) / weighted_quantile(x, w * (k < 2), 0.5)) ** 2 - 1
    ),
}


@every
def test_bayesian_weights_have_the_law_of_numpys_dirichlet(name):
    statistic, columns, _, library = TABLE[name]
    oracle = WEIGHTED.get(name, lambda a, b, w: library(a, b, sample_weight=w))
    weights = N * np.random.default_rng(0).dirichlet(np.ones(N), 300)
    expected = [
        np.ravel(oracle(*(DATA[column] for column in columns.split()), w))[-1] for w in weights
    ]
    ours = bf.bootstrap(DATA, statistic, scheme=bf.Bayesian(), n_resamples=4000, rng=1)
    assert_same_law(ours.replicates.reshape(4000, -1)[:, -1], np.array(expected))


@pytest.mark.parametrize(
    "name", ["mean", "var", "median", "trimmed_mean", "f1", "auc", "spearman", "ols"]
)
@pytest.mark.parametrize("strata", [None, "truth"])
@pytest.mark.filterwarnings("ignore:every replicate")
def test_few_distinct_rows_give_the_law_of_many(name, strata):
    few = {key: np.tile(own[:12], 1000) for key, own in DATA.items()} | {"noise": np.arange(12_000)}
    options = {"method": "bca", "n_resamples": 2000, "strata": strata}
    collapsed = bf.bootstrap(few, {"own": TABLE[name][0]}, rng=1, **options)
    # A statistic of distinct values keeps the rows from being collapsed.
    plain = bf.bootstrap(
        few, {"own": TABLE[name][0], "other": stats.mean("noise")}, rng=2, **options
    )
    assert collapsed.estimate[0] == pytest.approx(plain.estimate[0])
    assert_same_law(collapsed.replicates[:, 0], plain.replicates[:, 0])


@pytest.mark.parametrize("q", [0, 0.3, 0.5, 1])
def test_the_quantile_shortcut_has_the_exact_law_of_all_resamples(q):
    x = np.array([1.0, 10, 100, 1000, 10_000, 100_000])
    every_resample = x[np.indices([6] * 6).reshape(6, -1)]
    exact = np.quantile(every_resample, q, axis=0) - 7 * np.quantile(every_resample, 0.7, axis=0)
    assert_same_law(
        bf.bootstrap_replicates(x, stats.quantile(q=q) - 7 * stats.quantile(q=0.7), 200_000, rng=1),
        exact,
    )


def test_text_labels_and_a_probability_for_each_class():
    p = np.random.default_rng(0).dirichlet(np.ones(3), N)
    data = {
        "truth": np.array(list("abc"))[DATA["kind"]],
        "said": np.array(list("abd"))[DATA["guess"]],
        "a": p[:, 0],
        "b": p[:, 1],
        "c": p[:, 2],
    }
    ours = [
        stats.f1("truth", "said", average="weighted"),
        stats.recall("truth", "said", positive="b"),
        stats.log_loss("truth", list("abc")),
        stats.auc("truth", list("abc"), average="macro"),
        stats.proportion("said", positive="d"),
    ]
    theirs = [
        metrics.f1_score(data["truth"], data["said"], average="weighted"),
        metrics.recall_score(data["truth"] == "b", data["said"] == "b"),
        metrics.log_loss(data["truth"], p),
        metrics.roc_auc_score(data["truth"], p, multi_class="ovr"),
        np.mean(DATA["guess"] == 2),
    ]
    np.testing.assert_allclose(bf.jackknife(data, dict(enumerate(ours))).estimate, theirs)
    assert bf.jackknife((DATA["kind"], DATA["guess"]), "f1_micro", paired=True).estimate == np.mean(
        DATA["kind"] == DATA["guess"]
    )


def test_nearly_collinear_predictors_keep_their_digits():
    data = {"y": DATA["y"], "a": DATA["x"], "b": DATA["x"] + 1e-6 * DATA["p"]}
    expected = [ols(*(np.delete(own, row) for own in data.values())) for row in range(N)]
    np.testing.assert_allclose(bf.jackknife(data, stats.ols("y")).replicates, expected, rtol=1e-5)


def test_mistakes_are_named():
    with refused("column 'kind' has no value 3; it has 0, 1, 2"):
        bf.bootstrap(DATA, stats.mean("x").where(kind=3))
    with refused("accuracy needs labels, but column 'p' is continuous"):
        bf.bootstrap(DATA, stats.accuracy("truth", "p"))
    with refused("log_loss needs probabilities, but column 'x' has values outside 0 to 1"):
        bf.bootstrap(DATA, stats.log_loss("truth", "x"))
    with refused("corr is undefined on the data, because a column is constant"):
        bf.bootstrap((DATA["x"], np.full(N, 0.1)), "corr", paired=True)
