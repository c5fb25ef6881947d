"""Small results of every kind and shape. As a script, it records them for the installed release.

A release's folder is written once, with that release, and never changes: it stands for users' files.
"""

import json
import warnings
from datetime import date
from pathlib import Path

import bootfold as bf
import numpy as np
from bootfold import stats
from bootfold.models import KNNClassifier, KNNRegressor, Linear, Logistic

X = np.array([3.0, 1, 4, 1.5, 5, 9, 2, 6, 5.5, 3.5, 8, 7])
Y = np.array([2.0, 7, 1, 8, 2.5, 8.5, 1.5, 9, 4, 5, 9.5, 3])
GAPPED = np.where(X == 4, np.nan, X)
WORDS = np.array(["no", "yes"] * 6)
THREE = np.array(["ash", "elm", "oak"] * 4)
TABLE = {
    "x": X,
    "y": Y,
    "gapped": GAPPED,
    "arm": WORDS,
    "half": np.arange(12) // 6,
    "uneven": ["a"] * 4 + ["b"] * 8,
    "lonely": ["a"] * 11 + ["b"],
    "day": [date(2024, 1, 1 + row // 6) for row in range(12)],
}
MEAN = stats.mean("x")
TWO = {"mean": MEAN, "median": stats.median("y")}


def bootstrap(statistic, **options):
    return bf.bootstrap(TABLE, statistic, n_resamples=19, rng=1, **options)


def permute(statistic, **options):
    return bf.permutation_test(TABLE, statistic, labels="arm", n_resamples=19, rng=1, **options)


def simulate(statistic):
    return bf.simulate(lambda rng: rng.random(5), statistic, n_samples=9, rng=1)


def validate(model, y, cv=3, **options):
    return bf.cross_validate(model, X, y, cv=cv, rng=1, **options)


def tune(model, grid, **options):
    return bf.tune(model, grid, X, Y, cv=3, rng=1, **options)


def compare(models, **options):
    return bf.compare(models, X, Y, cv=3, rng=1, **options)


CALLS = {
    "bootstrap_one": lambda: bootstrap(MEAN),
    "bootstrap_list_of_one": lambda: bootstrap([MEAN]),
    "bootstrap_several": lambda: bootstrap(TWO),
    "bootstrap_groups": lambda: bootstrap(MEAN, by="arm"),
    "bootstrap_groups_of_two_columns": lambda: bootstrap(TWO, by=["arm", "half"]),
    "bootstrap_dates": lambda: bootstrap(MEAN, by="day"),
    "bootstrap_failed_group": lambda: bootstrap(TWO, by="lonely"),
    "bootstrap_failed_group_alone": lambda: bootstrap(MEAN, by="lonely")["b"],
    "bootstrap_infinite_end": lambda: bootstrap(TWO, alternative="less"),
    "bootstrap_blocks": lambda: bootstrap(MEAN, scheme=bf.Blocks(2)),
    "bootstrap_blocks_in_groups": lambda: bootstrap(TWO, scheme=bf.Blocks(2), by="half"),
    "bootstrap_no_replicates": lambda: bootstrap(TWO, keep_replicates=False),
    "bootstrap_omitted": lambda: bootstrap([MEAN, stats.mean("gapped")], nan_policy="omit"),
    "bootstrap_clusters": lambda: bootstrap(MEAN, clusters=np.arange(12) // 2),
    "permutation_one": lambda: permute(MEAN),
    "permutation_several": lambda: permute(TWO),
    "permutation_exact": lambda: bf.permutation_test((X[:3], Y[:3]), rng=1),
    "permutation_uneven_counts": lambda: permute(TWO, by="uneven"),
    "permutation_groups_of_two_columns": lambda: permute(MEAN, by=["uneven", "half"]),
    "permutation_failed_group": lambda: permute(MEAN, by="lonely"),
    "jackknife_one": lambda: bf.jackknife(GAPPED, "mean", nan_policy="omit"),
    "jackknife_several": lambda: bf.jackknife(TABLE, TWO),
    "simulation_one": lambda: simulate("mean"),
    "simulation_several": lambda: simulate(["mean", "std"]),
    "validation_one": lambda: validate(Linear(), GAPPED**2, nan_policy="omit"),
    "validation_several": lambda: validate(Linear(), Y, loss=["mse", "mae"], training=True),
    "validation_repeats": lambda: validate(Linear(), Y, cv=bf.KFold(2, repeats=2)),
    "validation_one_split": lambda: validate(Linear(), Y, cv=bf.HoldOut()),
    "validation_text_classes": lambda: validate(Logistic(), WORDS, positive="no"),
    "validation_true_and_false": lambda: validate(Logistic(), WORDS == "no"),
    "validation_several_classes": lambda: validate(KNNClassifier(3), THREE),
    "tuning_one": lambda: tune(KNNRegressor(), {"k": [1, 3, 5]}, rule="one_se"),
    "tuning_several": lambda: tune(
        Linear(), [{"degree": [1, 2]}, {"ridge": [0.5]}], loss=["mse", "mae"], test=(X, Y)
    ),
    "comparison_one": lambda: compare({"line": Linear(), "near": KNNRegressor(3)}),
    "comparison_several": lambda: compare({1: Linear(), (2, "b"): Linear(2)}, loss=["mse", "mae"]),
    "threshold_text_classes": lambda: bf.tune_threshold(
        Logistic(), X, WORDS, loss="error_rate", positive="yes", cv=3, rng=1
    ),
    "threshold_of_scores": lambda: bf.tune_threshold(None, X / 10, Y > 4, loss=bf.Costs(2), rng=1),
    "error_default": lambda: bf.bootstrap_error(Linear(), X, Y, n_resamples=19, rng=1),
    "error_out_of_bag": lambda: bf.bootstrap_error(Linear(), X, Y, method="oob", rng=1),
    "leak_check": lambda: bf.leak_check(lambda X, y: y, X, Y, rng=1),
    "ols": lambda: bf.ols({"dose": X}, Y),
    "ols_no_intercept": lambda: bf.ols({"dose": X}, Y, intercept=False),
    "logistic": lambda: bf.logistic({"dose": X}, WORDS),
    "variance": lambda: bf.classical_variance(X),
}


def compute(name):
    # Samples this small draw warnings.
    with warnings.catch_warnings(action="ignore"):
        return CALLS[name]()


if __name__ == "__main__":
    folder = Path(__file__).parent / bf.__version__
    folder.mkdir()
    for name in CALLS:
        result = compute(name)
        (folder / f"{name}.json").write_text(json.dumps(result.to_dict()) + "\n", "utf-8")
        (folder / f"{name}.txt").write_text(f"{result}\n", "utf-8")
