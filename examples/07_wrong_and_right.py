"""Genes that are pure noise seem to predict a coin flip, if they are screened before the split."""

import bootfold as bf
import numpy as np
from bootfold.models import KNNClassifier, Logistic, Screened

rng = np.random.default_rng(1)


def wrong(screened: Screened, X: np.ndarray, y: np.ndarray) -> bf.CrossValidationResult:
    kept = screened.fit(X, y).selected_
    return bf.cross_validate(screened.model, X[:, kept], y, rng=rng)


def right(screened: Screened, X: np.ndarray, y: np.ndarray) -> bf.CrossValidationResult:
    return bf.cross_validate(screened, X, y, rng=rng)


rates = []
for people, genes, screened in [
    (200, 1000, Screened(Logistic(), 20)),
    (50, 5000, Screened(KNNClassifier(1), 100)),
]:
    studies = [(rng.normal(size=(people, genes)), rng.random(people) < 0.5) for _ in range(20)]
    rates.append(
        [np.mean([way(screened, *study).estimate for study in studies]) for way in (wrong, right)]
    )
    print(f"{people} people, {genes:,} genes, {screened}; mean error of 20 studies:")
    print("  screening first {:.1%}, screening inside the folds {:.1%}".format(*rates[-1]))

print(bf.leak_check(lambda X, y: wrong(screened, X, y).predictions, *studies[0], rng=1))
