"""Every way in which a column of numbers, or of labels, can enter the package.

A door takes the column and any of the public function's keywords, and returns its result.
"""

import bootfold as bf
import narwhals as nw
import numpy as np
from bootfold import models, stats

N = 40
_rng = np.random.default_rng(7)
#: Whole numbers that every type holds exactly.
COLUMN = _rng.permutation(np.arange(1.0, N + 1))
OTHER = COLUMN / 10 + _rng.normal(size=N)
CLASSES = OTHER + _rng.normal(size=N) > 2
DRAWN = {"n_resamples": 99, "rng": 1}


def fit(column):
    """Companions as long as the column."""
    return OTHER[: len(column)], CLASSES[: len(column)]


def _bootstrap(statistic, **fixed):
    return lambda x, **options: bf.bootstrap(x, statistic, **DRAWN | fixed | options)


def _regression(scheme):
    call = _bootstrap(stats.ols("y"), scheme=scheme)
    return lambda x, **options: call({"x": x, "y": fit(x)[0]}, **options)


def _permutation(kind):
    return lambda x, **options: bf.permutation_test((x, fit(x)[0]), kind=kind, **DRAWN | options)


def _stream(x, **options):
    return bf.StreamingBootstrap("mean", **DRAWN | options).update(x).result()


def _simulate(x, **options):
    return bf.simulate(lambda _: x, "mean", **{"n_samples": 20, "rng": 1} | options)


def _line(X, y, X_test, sample_weight=None):
    return np.polyval(np.polyfit(np.ravel(X), y, 1, w=sample_weight), np.ravel(X_test))


#: Functions of (X, y, **options) that choose or judge a model.
VALIDATORS = {
    "cross_validate": lambda X, y, **o: bf.cross_validate(models.Linear(), X, y, **o),
    "tune": lambda X, y, **o: bf.tune(models.Linear(), {"degree": [1, 2]}, X, y, **o),
    "compare": lambda X, y, **o: bf.compare(
        {"line": models.Linear(), "curve": models.Linear(2)}, X, y, **o
    ),
    "bootstrap_error": lambda X, y, **o: bf.bootstrap_error(
        models.Linear(), X, y, **{"n_resamples": 9} | o
    ),
}


def _in_each_role(name, call):
    return {
        f"{name} X": lambda x, **o: call(x, fit(x)[0], **{"rng": 1} | o),
        f"{name} y": lambda x, **o: call(fit(x)[0], x, **{"rng": 1} | o),
        f"{name} weights": lambda x, **o: call(
            COLUMN[: len(x)], fit(x)[0], sample_weight=x, **{"rng": 1} | o
        ),
    }


#: These return a result, and take ``nan_policy``.
WITH_RESULTS = {
    "bootstrap mean": _bootstrap("mean"),
    "bootstrap median": _bootstrap("median"),
    "bootstrap trimmed": _bootstrap("trimmed_mean"),
    "bootstrap Bayesian": _bootstrap("std", scheme=bf.Bayesian()),
    "bootstrap Blocks": _bootstrap("mean", scheme=bf.Blocks(3)),
    "bootstrap Parametric": _bootstrap(
        "mean", scheme=bf.Parametric(lambda x, rng: rng.normal(size=len(x)))
    ),
    "bootstrap ols": _regression(None),
    "bootstrap Residuals": _regression(bf.Residuals()),
    "bootstrap Wild": _regression(bf.Wild()),
    "jackknife": lambda x, **o: bf.jackknife(x, "std", **o),
    "simulate": _simulate,
    "stream": _stream,
    "permutation independent": _permutation("independent"),
    "permutation paired": _permutation("paired"),
    "permutation association": _permutation("association"),
    "classical_variance": bf.classical_variance,
    "ols X": lambda x, **o: bf.ols(x, fit(x)[0], **o),
    "ols y": lambda x, **o: bf.ols(fit(x)[0], x, **o),
    "logistic X": lambda x, **o: bf.logistic(x, fit(x)[1], **o),
    "tune_threshold X": lambda x, **o: bf.tune_threshold(
        models.Logistic(ridge=1), x, fit(x)[1], loss="error_rate", **{"rng": 1} | o
    ),
    "tune_threshold scores": lambda x, **o: bf.tune_threshold(
        None, x, fit(x)[1], loss="error_rate", **{"rng": 1} | o
    ),
    "leak_check y": lambda x, **o: bf.leak_check(
        lambda X, y: _line(X, y, X), fit(x)[0], x, loss="mse", **{"rng": 1} | o
    ),
    "cross_validate a function": lambda x, **o: bf.cross_validate(
        _line, fit(x)[0], x, loss="mse", **{"rng": 1} | o
    ),
}
for _name, _call in VALIDATORS.items():
    WITH_RESULTS |= _in_each_role(_name, _call)

MODELS = {
    "Linear": models.Linear(2),
    "Stepwise": models.Stepwise(1),
    "KNNRegressor": models.KNNRegressor(3),
    "Screened": models.Screened(models.Linear(), 1),
    "Tuned": models.Tuned(models.Linear(), {"degree": [1, 2]}, rng=1),
    "Logistic": models.Logistic(),
    "KNNClassifier": models.KNNClassifier(3),
}


def _model_doors(name, model):
    has_classes = name in ("Logistic", "KNNClassifier")
    doors = {
        f"{name} fit X": lambda x: model.fit(x, fit(x)[has_classes]).predict(x),
        f"{name} predict": lambda x: model.fit(COLUMN, fit(COLUMN)[has_classes]).predict(x),
    }
    if not has_classes:
        doors[f"{name} fit y"] = lambda x: model.fit(fit(x)[0], x).predict(OTHER)
    return doors


WITH_ARRAYS = {
    "bootstrap_replicates": lambda x, **o: bf.bootstrap_replicates(x, "mean", **DRAWN | o),
    "loo_residuals X": lambda x, **o: bf.loo_residuals(x, fit(x)[0], **o),
    "loo_residuals y": lambda x, **o: bf.loo_residuals(fit(x)[0], x, **o),
    "loo_residuals weights": lambda x, **o: bf.loo_residuals(
        COLUMN[: len(x)], fit(x)[0], sample_weight=x, **o
    ),
    "leverage": bf.leverage,
}
for _name, _model in MODELS.items():
    WITH_ARRAYS |= _model_doors(_name, _model)

NUMBERS = WITH_RESULTS | WITH_ARRAYS
#: Text there is a set of categories.
TAKE_TEXT = {name for name in NUMBERS if name.endswith((" X", "leverage"))} | {
    "bootstrap ols",
    "bootstrap Residuals",
    "bootstrap Wild",
}

#: Ten kinds of four rows each.
KINDS = np.arange(N) // 4
_SIDES = np.arange(N) // 20


def _splits(splitter):
    return lambda ids: np.concatenate([test for _, test in splitter.split(COLUMN, CLASSES, ids)])


LABELS = {
    **{
        f"bootstrap {role}": lambda ids, role=role: (
            bf.bootstrap(COLUMN, "mean", **DRAWN, **{role: ids}).standard_error
        )
        for role in ("strata", "clusters")
    },
    "bootstrap by": lambda ids: bf.bootstrap(COLUMN, "mean", by=ids, **DRAWN).estimate,
    "jackknife clusters": lambda ids: bf.jackknife(COLUMN, "mean", clusters=ids).replicates,
    "permutation labels": lambda ids: bf.permutation_test(COLUMN, labels=ids, **DRAWN).statistic,
    "permutation clusters": lambda ids: (
        bf.permutation_test(COLUMN, labels=_SIDES, clusters=ids, **DRAWN).null_distribution
    ),
    "permutation strata": lambda ids: (
        bf.permutation_test(COLUMN, labels=np.arange(N) % 2, strata=ids, **DRAWN).null_distribution
    ),
    "permutation by": lambda ids: (
        bf.permutation_test(COLUMN, labels=np.arange(N) % 2, by=ids, **DRAWN).statistic
    ),
    "kfold_labels groups": lambda ids: bf.kfold_labels(N, 5, groups=ids, rng=1),
    "kfold_labels strata": lambda ids: bf.kfold_labels(N, 4, strata=ids, rng=1),
    **{
        f"{type(splitter).__name__} groups": _splits(splitter)
        for splitter in (
            bf.KFold(5, rng=1),
            bf.HoldOut(rng=1),
            bf.LeaveOneOut(),
            bf.OutOfBag(3, rng=1),
            bf.RollingOrigin(3),
        )
    },
    **{
        f"{name} groups": lambda ids, call=call: call(COLUMN, OTHER, groups=ids, rng=1)
        for name, call in VALIDATORS.items()
    },
    "tune_threshold groups": lambda ids: bf.tune_threshold(
        None, COLUMN, CLASSES, loss="error_rate", groups=ids, rng=1
    ),
    "Tuned groups": lambda ids: MODELS["Tuned"].fit(COLUMN, OTHER, groups=ids).result_,
    "KNNClassifier classes": lambda ids: (
        MODELS["KNNClassifier"].fit(COLUMN, ids).predict_proba(COLUMN)
    ),
    "cross_validate classes": lambda ids: (
        bf.cross_validate(MODELS["KNNClassifier"], COLUMN, ids, cv=4, rng=1).folds
    ),
}


def figures(answer, backend="pandas"):
    """The numbers that an answer reports, without its counts of rows."""
    if not hasattr(answer, "to_frame"):
        return np.asarray(answer, float).ravel()
    frame = nw.from_native(answer.to_frame(backend))
    return frame.select(nw.selectors.by_dtype(nw.Float64)).to_numpy().ravel()
