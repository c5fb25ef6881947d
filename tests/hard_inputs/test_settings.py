"""Seeds, indexes, shifts, names and nonsense settings, through every door."""

import html
import inspect

import bootfold as bf
import numpy as np
import pandas as pd
import pytest
from bootfold import models, stats
from doors import CLASSES, COLUMN, KINDS, OTHER, VALIDATORS, WITH_RESULTS, N, figures
from matplotlib.figure import Figure
from matplotlib.text import Text

pytestmark = pytest.mark.filterwarnings("ignore:.*is the same:RuntimeWarning")
LINE = models.Linear()

#: Every public callable that has settings, with the arguments that it needs.
CALLS = {
    bf.bootstrap: (COLUMN, "mean"),
    bf.bootstrap_replicates: (COLUMN, "mean", 99),
    bf.bootstrap_indices: (N, 9),
    bf.jackknife: (COLUMN, "mean"),
    bf.simulate: (lambda rng: rng.normal(size=9), "mean"),
    bf.permutation_test: ((COLUMN, OTHER),),
    bf.StreamingBootstrap: ("mean",),
    bf.ols: (COLUMN, OTHER),
    bf.logistic: (COLUMN, CLASSES),
    bf.classical_variance: (COLUMN,),
    bf.kfold_labels: (N, 4),
    bf.loo_residuals: (COLUMN, OTHER),
    bf.leverage: (COLUMN,),
    bf.cross_validate: (LINE, COLUMN, OTHER),
    bf.tune: (LINE, {"degree": [1, 2]}, COLUMN, OTHER),
    bf.compare: ({"line": LINE, "near": models.KNNRegressor()}, COLUMN, OTHER),
    bf.tune_threshold: (None, OTHER, CLASSES),
    bf.bootstrap_error: (LINE, COLUMN, OTHER),
    bf.leak_check: (lambda X, y: np.roll(y, 1), COLUMN, OTHER),
    bf.KFold: (),
    bf.HoldOut: (),
    bf.OutOfBag: (),
    bf.RollingOrigin: (),
    bf.Blocks: (),
    bf.Wild: (),
    bf.Costs: (),
}
NONSENSE = {
    "confidence_level": [95, 0, np.nan, "0.95"],
    **dict.fromkeys(
        ["n_resamples", "n_samples", "n_permutations", "n_splits", "repeats", "window"],
        (0, -1, 2.5, 10**15, True),
    ),
    **dict.fromkeys(["max_failed", "max_false_negative_rate", "test_size"], (-0.1, 1.5, "half")),
    **dict.fromkeys(["ridge", "gap", "length", "false_negative", "false_positive"], (-1, np.nan)),
    **dict.fromkeys(
        ["method", "alternative", "kind", "rule", "nan_policy", "weights", "loss", "score", "cv"],
        ("nonsense", 0.5),
    ),
    **dict.fromkeys(
        ["progress", "paired", "keep_replicates", "intercept", "training", "shuffle", "stratify"],
        ("no",),
    ),
    "rng": [-1, 0.5, "1", np.random.RandomState(0)],
    "n_jobs": [0, 1.5],
    "scheme": ["blocks", bf.Blocks],
}


def call(function, **options):
    bound = inspect.signature(function).bind_partial(*CALLS[function])
    if function is bf.tune_threshold and not {"loss", "score", "max_false_negative_rate"} & {
        *options
    }:
        options["max_false_positive_rate"] = 0.4
    answer = function(**bound.arguments | options)
    if isinstance(answer, bf.StreamingBootstrap):
        return answer.update(COLUMN).result()
    if hasattr(answer, "split"):
        return np.concatenate([test for _, test in answer.split(COLUMN)])
    return answer


def taking(name):
    takers = [function for function in CALLS if name in inspect.signature(function).parameters]
    return [pytest.param(function, id=function.__name__) for function in takers]


@pytest.mark.parametrize(
    ("function", "name"),
    [
        pytest.param(*own.values, name, id=f"{own.id} {name}")
        for name in NONSENSE
        for own in taking(name)
    ],
)
def test_a_nonsense_setting_is_refused_with_what_is_allowed(function, name):
    for value in NONSENSE[name]:
        with pytest.raises((ValueError, TypeError), match=f"^{name} must be .*, not "):
            call(function, **{name: value})


@pytest.mark.parametrize("function", taking("rng"))
def test_a_seed_repeats_a_run_and_its_neighbour_shares_nothing(function):
    first, again, other = (call(function, rng=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(figures(first), figures(again))
    if function is bf.simulate:
        assert not {*first.replicates} & {*other.replicates}
    if function is bf.bootstrap_indices:
        assert not {*map(tuple, first)} & {*map(tuple, other)}
    drawn = [getattr(own, "null_distribution", own) for own in (first, other)]
    assert not np.array_equal(*map(figures, drawn)) or function is bf.tune_threshold
    if hasattr(unseeded := call(function), "seed"):
        np.testing.assert_array_equal(figures(unseeded), figures(call(function, rng=unseeded.seed)))


@pytest.mark.parametrize("function", taking("n_jobs"))
def test_the_number_of_workers_changes_no_bit(function):
    seed = {"rng": 1} if "rng" in inspect.signature(function).parameters else {}
    one, two = (figures(call(function, n_jobs=count, **seed)) for count in (1, 2))
    np.testing.assert_array_equal(one, two)


X, Y, IS_HIGH, IDS = map(pd.Series, (COLUMN, OTHER, CLASSES, KINDS))
BESIDE_X = {
    **{name: (lambda own, call=call: call(X, own), Y) for name, call in VALIDATORS.items()},
    **{
        f"{name} {role}": (lambda own, call=call, role=role: call(X, Y, **{role: own}), IDS)
        for name, call in VALIDATORS.items()
        for role in ("groups", "sample_weight")
    },
    **{
        f"{function.__name__} {role}": (
            lambda own, function=function, role=role: function(X, "mean", **{role: own}),
            IDS,
        )
        for function in (bf.bootstrap, bf.jackknife)
        for role in ("strata", "clusters")
    },
    "by": (lambda own: bf.bootstrap(X, "mean", by=own), IDS),
    "paired": (lambda own: bf.bootstrap((X, own), "corr", paired=True), Y),
    "dict": (lambda own: bf.bootstrap({"x": X, "y": own}, "corr"), Y),
    "labels": (lambda own: bf.permutation_test(X, labels=own), IS_HIGH),
    "pairs": (lambda own: bf.permutation_test((X, own), kind="paired"), Y),
    "association": (lambda own: bf.permutation_test((X, own), kind="association"), Y),
    "strata of a sample": (lambda own: bf.permutation_test((X, Y), strata=(own, IDS)), IDS),
    "ols": (lambda own: bf.ols(X, own), Y),
    "logistic": (lambda own: bf.logistic(X, own), IS_HIGH),
    "loo_residuals": (lambda own: bf.loo_residuals(X, own), Y),
    "leverage": (lambda own: bf.leverage(X, sample_weight=own), IDS),
    "tune_threshold": (lambda own: bf.tune_threshold(None, X, own, loss="error_rate"), IS_HIGH),
    "leak_check": (lambda own: bf.leak_check(lambda X, y: np.roll(y, 1), X, own), Y),
    "test set": (lambda own: bf.tune(LINE, {"degree": [1]}, X, Y, test=(X, own)), Y),
    "fit": (lambda own: models.Linear().fit(X, own), Y),
    "Screened": (lambda own: models.Screened(LINE).fit(X, own), Y),
    "score": (lambda own: models.Linear().fit(X, Y).score(X, own), Y),
    "split y": (lambda own: list(bf.KFold(4, stratify=True).split(X, own)), IS_HIGH),
    "split groups": (lambda own: list(bf.KFold(4).split(X, None, own)), IDS),
    "kfold_labels": (lambda own: bf.kfold_labels(N, 4, strata=IS_HIGH, groups=own), IDS),
}


@pytest.mark.parametrize("door", BESIDE_X)
def test_pandas_indexes_that_differ_are_refused(door):
    function, aligned = BESIDE_X[door]
    function(aligned)
    with pytest.raises(ValueError, match=r"the pandas indexes of .* differ; align them"):
        function(aligned[::-1])


FREE_OF_THE_ORIGIN = [
    *(door for door in WITH_RESULTS if door.endswith(" X") and door not in ("ols X", "logistic X")),
    *(f"{name} y" for name in VALIDATORS),
    "bootstrap Bayesian",
    "jackknife",
    "classical_variance",
    "permutation association",
]


@pytest.mark.parametrize("door", FREE_OF_THE_ORIGIN)
def test_a_shift_by_a_timestamp_changes_nothing(door):
    plain, shifted = (figures(WITH_RESULTS[door](COLUMN + shift)) for shift in (0, 1.7e9))
    # A prediction near 1.7e9 is itself rounded to 2e-7.
    np.testing.assert_allclose(shifted, plain, rtol=1e-5 if door.endswith("y") else 1e-9)


@pytest.mark.parametrize("scale", [2.0**-332, 2.0**332])
@pytest.mark.parametrize(
    "door",
    [
        door
        for door in WITH_RESULTS
        # A ridge, or a difference from the other sample, has a scale of its own.
        if door not in ("tune_threshold X", "permutation independent", "permutation paired")
        and door != "bootstrap Parametric"
    ],
)
def test_a_scale_of_ten_to_the_hundred_only_changes_the_unit(door, scale):
    plain, scaled = (figures(WITH_RESULTS[door](COLUMN * factor)) for factor in (1, scale))
    is_alike = [
        np.isclose(scaled / scale**power, plain, rtol=1e-6, atol=1e-12, equal_nan=True)
        for power in (-1, 0, 1, 2)
    ]
    assert np.any(is_alike, axis=0).all()


def _named(name):
    table = {name: COLUMN, "y": OTHER}

    def loss(truth, prediction):
        return abs(truth - prediction)

    return {
        "column": lambda: bf.bootstrap(table, "mean", n_resamples=99),
        "one statistic": lambda: bf.bootstrap(COLUMN, {name: "mean"}, n_resamples=99)[name],
        "group": lambda: bf.bootstrap(COLUMN, "mean", by=np.where(CLASSES, name, "b")),
        "coefficient": lambda: bf.bootstrap(table, stats.ols("y"), n_resamples=99),
        "jackknife": lambda: bf.jackknife(table, "mean"),
        "simulate": lambda: bf.simulate(lambda rng: {name: rng.random(3), "y": [1, 2, 3]}, "mean"),
        "permutation": lambda: bf.permutation_test(table, stats.mean(name), labels=CLASSES),
        "permutations": lambda: bf.permutation_test(table, "mean", labels=CLASSES),
        "ols": lambda: bf.ols({name: COLUMN}, OTHER),
        "logistic": lambda: bf.logistic({name: COLUMN}, CLASSES),
        "model": lambda: bf.compare({name: LINE, "b": models.Linear(2)}, COLUMN, OTHER, loss=loss),
        "setting": lambda: bf.tune(
            lambda X, y, new, word: np.zeros(len(new)), {"word": [name, "b"]}, COLUMN, OTHER
        ),
    }


@pytest.mark.parametrize("name", ["<b>x</b>", "$a_$"])
@pytest.mark.parametrize("place", _named(""))
def test_text_stays_text(place, name):
    result = _named(name)[place]()
    assert name in repr(result)
    assert html.escape(name).replace("$", "<span>$</span>") in result._repr_html_()
    if hasattr(result, "plot"):
        figure = result.plot(Figure().subplots()).figure
        figure.draw_without_rendering()
        shown = [text for text in figure.findobj(Text) if name in text.get_text()]
        assert shown
        assert not any(text.get_parse_math() for text in shown)
