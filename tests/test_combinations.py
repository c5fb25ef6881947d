"""Generated calls. Each agrees with a naive oracle, or keeps an invariant, or is clearly refused."""

import copy
import itertools

import bootfold as bf
import numpy as np
import pytest
from bootfold import models, stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning:test_combinations",
    "ignore:.*(replicate|resamples|separates).*:RuntimeWarning",
)

#: A built-in, its oracle, the power of the scale that it has, and whether a shift moves it.
STATISTICS = {
    "mean": (stats.mean("x"), lambda x, y: x.mean(), 1, True),
    "var": (stats.var("x"), lambda x, y: x.var(ddof=1), 2, False),
    "kurtosis": (
        stats.kurtosis("x"),
        lambda x, y: np.mean((x - x.mean()) ** 4) / x.var() ** 2 - 3,
        0,
        False,
    ),
    "corr": (stats.corr("x", "y"), lambda x, y: np.corrcoef(x, y)[0, 1], 0, False),
    "rmse": (stats.rmse("x", "y"), lambda x, y: np.mean((x - y) ** 2) ** 0.5, 1, False),
    "median": (stats.median("x"), lambda x, y: np.median(x), 1, True),
    "trimmed": (
        stats.trimmed_mean("x", cut=0.25),
        lambda x, y: np.sort(x)[len(x) // 4 : len(x) - len(x) // 4].mean(),
        1,
        True,
    ),
    "ratio": (stats.std("x") / stats.std("y"), lambda x, y: x.std() / y.std(), 0, False),
}
SCHEMES = [None, None, bf.Blocks(3), bf.Blocks(), bf.Bayesian()]
METHODS = ["auto", "auto", "percentile", "basic", "normal", "bca", "studentized"]


@st.composite
def bootstraps(draw):
    n, rng = (
        draw(st.sampled_from([36, 72, 300, 2400])),
        np.random.default_rng(draw(st.integers(0, 999))),
    )
    # Multiples of 2⁻¹⁰ survive a shift exactly.
    x, y = np.round(rng.gamma(3, size=(2, n)) * 1024) / 1024
    x = draw(st.sampled_from([x, np.sort(x), np.round(x * 4) / 4]))
    options = {
        "scheme": draw(st.sampled_from(SCHEMES)),
        "method": draw(st.sampled_from(METHODS)),
        "alternative": draw(st.sampled_from(["two-sided", "less"])),
        "strata": draw(st.sampled_from([None, np.arange(n) // 2 % 3])),
        "clusters": draw(st.sampled_from([None, np.arange(n) // 2])),
    }
    return draw(st.sampled_from(list(STATISTICS))), x, y, options | {"n_resamples": 199, "rng": 1}


def is_refused(name, scheme, method, strata, clusters, **_):
    has_design = strata is not None or clusters is not None
    if scheme is not None and (
        method in ("bca", "studentized") or (has_design and isinstance(scheme, bf.Blocks))
    ):
        return True
    return method == "studentized" and name in ("median", "trimmed")


@given(bootstraps(), st.sampled_from([2.0**-332, 2.0**-20, 2.0**332]))
def test_a_bootstrap_has_the_oracles_estimate_and_follows_shift_and_scale(call, scale):
    name, x, y, options = call
    statistic, oracle, power, follows_shift = STATISTICS[name]
    if is_refused(name, **options):
        with pytest.raises(
            ValueError, match=r"not valid with|cannot honour|needs built-in statistics of sums"
        ):
            bf.bootstrap({"x": x, "y": y}, statistic, **options)
        return
    plain, scaled, shifted = (
        bf.bootstrap({"y": y * factor + shift, "x": x * factor + shift}, statistic, **options)
        for factor, shift in ((1, 0), (scale, 0), (1, 1024))
    )
    assert plain.estimate == pytest.approx(oracle(x, y), rel=1e-10)
    assert plain.confidence_interval.low <= plain.confidence_interval.high
    numbers, tolerance = (
        np.array([plain.standard_error, *plain.confidence_interval]),
        1e-4 * plain.standard_error + 1e-11,
    )
    np.testing.assert_allclose(
        np.array([scaled.standard_error, *scaled.confidence_interval]) / scale**power,
        numbers,
        atol=tolerance,
    )
    np.testing.assert_allclose(
        np.array([shifted.standard_error, *shifted.confidence_interval])
        - follows_shift * np.array([0, 1024, 1024]),
        numbers,
        atol=tolerance,
    )


@given(bootstraps())
def test_a_functions_jackknife_is_the_built_ins_under_any_design(call):
    name, x, y, options = call
    statistic, oracle, *_ = STATISTICS[name]
    design = {
        key: None if options[key] is None else options[key][:72] for key in ("strata", "clusters")
    }
    data = {"x": x[:72], "y": y[:72]}
    ours, theirs = (
        bf.jackknife(data, own, **design) for own in (statistic, lambda data: oracle(**data))
    )
    np.testing.assert_allclose(
        [*ours.replicates, ours.standard_error, ours.bias],
        [*theirs.replicates, theirs.standard_error, theirs.bias],
        atol=1e-9,
    )


LOSSES = {
    "error_rate": metrics.zero_one_loss,
    "brier": metrics.brier_score_loss,
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
}
CASES = [
    *itertools.product(
        [
            models.Logistic(ridge=1),
            models.KNNClassifier(3),
            models.Screened(models.Logistic(ridge=1), 2),
        ],
        ["error_rate", "brier"],
    ),
    *itertools.product(
        [models.Linear(2, 0.1), models.KNNRegressor(3), models.Stepwise(2, "backward")],
        ["mse", "rmse"],
    ),
]
SPLITTERS = [
    bf.KFold(3, 2, stratify=True),
    bf.HoldOut(0.3),
    bf.HoldOut(repeats=2, stratify=True),
    bf.OutOfBag(3),
    bf.RollingOrigin(2, gap=1),
]


@given(
    st.sampled_from(CASES),
    st.sampled_from(range(len(SPLITTERS))),
    st.booleans(),
    st.booleans(),
    st.integers(0, 999),
)
def test_a_cross_validation_equals_the_plain_loop_for_any_order_of_columns_and_names_of_classes(
    case, kind, is_weighted, is_grouped, seed
):
    (model, loss), rng = case, np.random.default_rng(seed)
    splitter = copy.copy(SPLITTERS[kind])
    splitter.seed = None if splitter.seed is None else seed
    X, has_classes = rng.normal(size=(60, 3)), loss in ("error_rate", "brier")
    y = np.arange(60) % 2 if has_classes else rng.normal(size=60)
    weights, groups = (
        rng.uniform(0.5, 2, 60) if is_weighted else None,
        np.arange(60) // 4 if is_grouped else None,
    )

    def ours():
        named = np.array(["no", "yes"])[y] if has_classes else y
        return bf.cross_validate(
            model, X[:, ::-1], named, cv=splitter, loss=loss, sample_weight=weights, groups=groups
        ).folds

    if is_weighted and hasattr(model, "k"):
        with pytest.raises(ValueError, match="takes no sample_weight"):
            ours()
        return
    expected = []
    for train, test in splitter.split(X, y, groups):
        fitted = copy.deepcopy(model).fit(
            X[train], y[train], *([weights[train]] if is_weighted else [])
        )
        predicted = (
            fitted.predict_proba(X[test])[:, 1] if loss == "brier" else fitted.predict(X[test])
        )
        expected.append(
            LOSSES[loss](y[test], predicted, sample_weight=weights[test] if is_weighted else None)
        )
    np.testing.assert_allclose(ours(), expected, rtol=1e-6, atol=1e-12)
