"""How often intervals and tests keep their promise, by simulation. `make coverage` prints the
tables of docs/accuracy.md; words on the command line pick some of them.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Sequence

import bootfold as bf
import coverage_events
import coverage_hard
import coverage_permutation
import coverage_problems as problems
import coverage_real
import coverage_regression
import coverage_validation
import numpy as np
import scipy.special
from coverage_tables import print_table
from joblib import Parallel, delayed

DATA_SETS, RESAMPLES, LEVELS = 2000, 1999, (0.9, 0.95, 0.99)


def cell(problem: problems.Problem, n: int) -> np.ndarray:
    """For auto and for its rival, and for each level: the coverage in percent and the median width."""
    warnings.simplefilter("ignore", RuntimeWarning)
    rng, ends = np.random.default_rng(n), np.empty((DATA_SETS, 2, len(LEVELS), 2))
    for own in ends:
        data = problem.draw(rng, n)
        for row, method in zip(
            own, ("auto", "percentile" if "scheme" in problem.options else "bca"), strict=True
        ):
            result = bf.bootstrap(
                data,
                problem.statistic,
                method=method,
                n_resamples=RESAMPLES,
                max_failed=0.1,
                rng=rng,
                **problem.options,
            )[-1]
            row[:] = [result.interval(confidence_level=level) for level in LEVELS]
    covers = (ends[..., 0] <= problem.truth) & (problem.truth <= ends[..., 1])
    return np.stack([100 * covers.mean(axis=0), np.median(np.diff(ends)[..., 0], axis=0)])


def intervals(chosen: Sequence[problems.Problem], sizes: Sequence[int]) -> None:
    cells = Parallel(-1)(delayed(cell)(problem, n) for problem in chosen for n in sizes)
    coverage, width = np.moveaxis(
        np.reshape(cells, (len(chosen), len(sizes), 2, 2, len(LEVELS))), 2, 0
    )
    rows = [
        [problem.name, *(f"{auto:.1f} ({rival:.1f})" for auto, rival in own[..., 1])]
        for problem, own in zip(chosen, coverage, strict=True)
    ]
    print_table(["coverage of 95%", *sizes], rows)
    misses, ratios = (
        np.abs(coverage - 100 * np.array(LEVELS)).mean(axis=(0, 1)),
        np.median(width[:, :, 0] / width[:, :, 1], axis=(0, 1)),
    )
    rows = [
        ["mean miss, in points", *(f"{auto:.2f} ({rival:.2f})" for auto, rival in misses.T)],
        ["median ratio of widths", *(f"{ratio:.2f}" for ratio in ratios)],
    ]
    print_table(["level", *(f"{level:.0%}" for level in LEVELS)], rows)


def cap_holds(is_refitted: bool, confidence_level: float | None) -> str:
    rng, y, held = np.random.default_rng(0), np.arange(400) % 2, []
    new_positives = rng.normal(size=(50_000, 3)) + np.array([1.5, 0, 0])
    for _ in range(DATA_SETS):
        X = rng.normal(size=(400, 3)) + np.outer(y, [1.5, 0, 0])
        model, data = (bf.models.Logistic(), X) if is_refitted else (None, X[:, 0])
        result = bf.tune_threshold(
            model, data, y, max_false_negative_rate=0.1, confidence_level=confidence_level, rng=rng
        )
        held.append(
            (
                1 - result.model.predict(new_positives).mean()
                if is_refitted
                else scipy.special.ndtr(result.threshold - 1.5)
            )
            <= 0.1
        )
    return f"{np.mean(held):.1%}"


def accusations(seed: int) -> bool:
    rng, model = np.random.default_rng(seed), bf.models.Screened(bf.models.KNNClassifier(), 5)

    def honest(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return bf.cross_validate(model, X, y, cv=5, rng=rng).predictions

    return bf.leak_check(honest, rng.normal(size=(60, 50)), np.arange(60) % 2, rng=rng).leaks


def thresholds_and_leaks() -> None:
    cells = Parallel(-1)(
        delayed(cap_holds)(is_refitted, level)
        for is_refitted in (False, True)
        for level in (0.95, None)
    )
    print_table(
        ["the cap holds", "confidence_level=0.95", "None"],
        [["saved scores", *cells[:2]], ["refitted logistic model", *cells[2:]]],
    )
    print(
        "leak_check accuses an honest procedure in "
        f"{sum(Parallel(-1)(map(delayed(accusations), range(500))))} of 500 runs.\n"
    )


TABLES: dict[str, Callable[[], None]] = {
    "unseen": lambda: coverage_real.real_tables(coverage_real.UNSEEN, "docs/figures/coverage.png"),
    "real": lambda: coverage_real.real_tables(coverage_real.CHOSEN),
    "hard": coverage_hard.hard_problems,
    "chosen": lambda: intervals(problems.CHOSEN, (10, 30, 100, 400)),
    "fresh": lambda: intervals(problems.FRESH, (10, 30, 100, 400)),
    "rates": lambda: intervals(problems.RATES, (100, 400)),
    "events": coverage_events.rare_events,
    "clusters": lambda: intervals(problems.CLUSTERS, (10, 50)),
    "strata": lambda: intervals(problems.STRATA, (5, 30)),
    "blocks": lambda: intervals(problems.BLOCKS, (100, 400)),
    "cross-validation": coverage_validation.cross_validation,
    "compare": coverage_validation.comparisons,
    "permutation": coverage_permutation.permutation_tests,
    "regression": coverage_regression.regression,
    "thresholds": thresholds_and_leaks,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        print(f"## {name}\n")
        TABLES[name]()
