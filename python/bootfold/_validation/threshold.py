"""Choosing the probability at which a classifier says yes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._data.arguments import fraction, omits
from .._data.resources import Resources
from .._data.table import vector_of
from .._data.types import Array, Flags, NanPolicy, Rng
from .._results.diagnosis import RATES, ThresholdResult
from ..stats._metrics import class_named
from .cuts import MOST_THRESHOLDS, Cap, LeastLoss, Scored, error_rates
from .experiment import Experiment
from .losses import Predictions, Segments
from .runners import Needs, X_for, predict_with, reads_matrix
from .splits.plan import Plan
from .splits.splitters import kfold_labels
from .task import Task, rows_of

_DEFAULT_CONFIDENCE = 0.95


class Thresholded:
    """A fitted classifier that predicts the positive class from `threshold` on."""

    def __init__(self, model: Any, threshold: float, task: Task, positive: int) -> None:
        self.model = model
        self.threshold = threshold
        self.classes_ = task.levels
        self._task = task.without_rows()
        self._positive = positive

    def predict_proba(self, X: Any) -> Any:
        """The inner model's probabilities."""
        return self.model.predict_proba(X)

    def predict(self, X: Any) -> Array:
        """The positive class where its probability is at least the threshold."""
        n_rows = rows_of(X).n_rows
        scores = predict_with(self.model, X, n_rows, self._task, Needs(scores=True)).scores
        assert scores is not None
        is_positive = scores[self._positive] >= self.threshold
        return self.classes_[np.where(is_positive, self._positive, 1 - self._positive)]

    def __repr__(self) -> str:
        return f"Thresholded({self.model!r}, threshold={self.threshold!r})"


def _score_rows(
    experiment: Experiment, plan: Plan, saved: Any, positive: int
) -> tuple[Scored, Array]:
    """The scored rows, and the fold of each."""
    task, by_class = experiment.task, None
    if saved is None:
        kept = list(
            experiment.predictions(
                plan.batches(experiment.resources.quiet),
                Needs(scores=True),
                plan.expected_count(),
                plan.is_approximate,
            )
        )
        batches, by_class = (
            [batch for batch, _ in kept],
            Predictions.join([own for _, own in kept]).scores,
        )
        if by_class is None:
            raise ValueError("tune_threshold needs a model with predict_proba or decision_function")
    else:
        batches = list(plan.batches(experiment.resources.quiet))
    tested, sizes = Segments.join([Segments(batch.test, batch.bounds) for batch in batches])
    rows = tested.rows
    scores = by_class[positive] if by_class is not None else saved[task.passed(rows)]
    is_tested = np.zeros(task.n_rows, bool)
    is_tested[rows] = True
    if np.count_nonzero(is_tested) < len(rows):
        raise ValueError(
            "cv must test each row once at most, since a second score of a row is no new evidence"
        )
    if 2 <= len(sizes) <= 20:
        folds: Array = np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes)
    else:
        groups = task.population.groups
        folds = kfold_labels(
            len(rows),
            min(10, len(set(rows if groups is None else groups.codes[rows]))),
            strata=task.truth[rows],
            groups=groups and groups.codes[rows],
            rng=plan.seed,
        )
    # The order of tied rows matters only to their groups.
    order = np.argsort(scores, kind=None if task.population.groups is None else "stable")
    return Scored(rows, scores, task.truth[rows] == positive).take(order), folds[order]


def _edge_of_refit(
    fitted: Any, task: Task, scored: Scored, cap: Cap, positive: int
) -> tuple[float, Flags]:
    """The cap's threshold on the refitted model's own scores, and the rows that tie at it.

    Held-out scores of equal rows differ from fold to fold, so a threshold can pass through a tie
    that the refitted model must put whole on one side.
    """
    X = task.X_rows(scored.rows)
    if not reads_matrix(fitted):
        X = X_for(fitted, task, scored.rows, np.arange(task.n_rows))
    by_class = predict_with(fitted, X, len(scored.rows), task, Needs(scores=True)).scores
    assert by_class is not None
    scores = by_class[positive]
    edge = cap.threshold(scored._replace(scores=scores).take(np.argsort(scores)), is_final=False)
    return edge, scores == (edge if cap.of_positives else math.nextafter(edge, -math.inf))


def tune_threshold(
    model: Any,
    X: Any,
    y: Any,
    *,
    max_false_negative_rate: float | None = None,
    max_false_positive_rate: float | None = None,
    loss: Any = None,
    score: Any = None,
    confidence_level: float | None = _DEFAULT_CONFIDENCE,
    cv: Any = 10,
    groups: Any = None,
    positive: Any = None,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> ThresholdResult:
    """Choose the probability from which a row counts as positive, for exactly one objective.

    The threshold is chosen on held-out probabilities. The reported rates come from rows that had
    no part in choosing the threshold that they were judged by.

    Parameters
    ----------
    model
        A classifier, a function that returns probabilities, or ``None`` if ``X`` holds saved
        held-out scores.
    X, y
        ``y`` has two classes.
    max_false_negative_rate, max_false_positive_rate : float, optional
        A cap on one kind of error; the other kind is then as rare as it can be.
    loss, score : str, Costs or callable, optional
        A metric of labels to make as good as it can be.
    confidence_level : float or None
        The probability that a cap holds on new data: exactly for saved scores of independent
        rows, and approximately for a refitted model. ``None`` gives the plain empirical
        threshold, which breaks the cap about half the time.
    cv, groups, positive, nan_policy, rng, n_jobs, progress
        As in `cross_validate`.

    Returns
    -------
    ThresholdResult

    Examples
    --------
    >>> y = np.arange(1000) % 2
    >>> scores = np.random.default_rng(0).normal(2 * y)
    >>> bf.tune_threshold(None, scores, y, max_false_negative_rate=0.1, rng=1).false_negative_rate < 0.1
    True
    """
    objectives = {
        "max_false_negative_rate": max_false_negative_rate,
        "max_false_positive_rate": max_false_positive_rate,
        "loss": loss,
        "score": score,
    }
    if len(given := [name for name, value in objectives.items() if value is not None]) != 1:
        raise ValueError(f"pass exactly one of {', '.join(objectives)}; got {len(given)}")
    is_cap = given[0].startswith("max")
    level = None if confidence_level is None else fraction("confidence_level", confidence_level)
    if not is_cap and level not in (None, _DEFAULT_CONFIDENCE):
        raise ValueError(
            f"confidence_level={level} is for a cap on a rate, and means nothing for a {given[0]}"
        )
    rate = fraction(given[0], objectives[given[0]]) if is_cap else math.nan

    with Resources(n_jobs, progress) as resources:
        saved = None
        if model is None:
            column = vector_of(X, "X").at(0)
            column.unusable_numbers(omits(nan_policy))
            saved = column.numbers()
            if positive is None:
                positive = class_named(column.name, vector_of(y, "y").at(0))
        experiment = Experiment(
            [] if model is None else [model],
            X,
            y,
            resources,
            loss="error_rate" if is_cap else loss,
            score=score,
            groups=groups,
            positive=positive,
            nan_policy=nan_policy,
            has_classes=True,
        )
        task, metrics = experiment.task, experiment.metrics
        if task.classes is None or task.classes.positive is None or len(task.levels) != 2:
            raise ValueError(f"tune_threshold needs 2 classes, but y has {len(task.levels)}")
        if len(metrics) > 1 or metrics[0].kind.needs not in ("labels", "anything"):
            raise ValueError(
                f"{given[0]} must be one metric of labels, which a threshold can change"
            )
        yes, plan = task.classes.positive, experiment.plan(cv, rng)
        scored, folds = _score_rows(experiment, plan, saved, yes)

    grouping = task.population.groups
    objective = (
        Cap(rate, max_false_negative_rate is not None, level, grouping and grouping.codes)
        if is_cap
        else LeastLoss(experiment, yes)
    )
    threshold, confusion = (
        objective.threshold(_with_both_classes(scored), is_final=True),
        np.zeros((1, 4)),
    )
    cautious = min if max_false_negative_rate is not None else max
    fitted, is_at_the_edge = None, np.zeros(len(folds), bool)
    if model is not None:
        fitted, _, _ = experiment.refit()
        if isinstance(objective, Cap):
            edge, is_at_the_edge = _edge_of_refit(fitted, task, scored, objective, yes)
            threshold = cautious(threshold, edge)
    for fold in range(int(folds.max()) + 1):
        own = objective.threshold(_with_both_classes(scored.take(folds != fold)), is_final=False)
        if len(tied := scored.scores[is_at_the_edge & (folds == fold)]) > 1:
            edge = tied.item(len(tied) // 2)
            own = cautious(own, edge if cautious is min else math.nextafter(edge, math.inf))
        confusion += scored.take(folds == fold).confusion(np.array([own]))
    cuts = scored.cuts(scored.starts(MOST_THRESHOLDS))
    return ThresholdResult(
        threshold,
        None if fitted is None else Thresholded(fitted, threshold, task, yes),
        **dict(zip(RATES, error_rates(confusion).ravel().tolist(), strict=True)),
        positive=task.classes.levels[yes],
        objective=f"{given[0].removeprefix('max_').replace('_', ' ')} at most {rate:g}"
        if is_cap
        else f"best {metrics[0].name}",
        confidence_level=level if is_cap else None,
        curve=dict(
            zip(
                ("threshold", *RATES),
                (cuts, *error_rates(scored.confusion(cuts))),
                strict=True,
            )
        ),
        n_rows=len(scored.rows),
        n_omitted=task.n_passed - task.n_rows,
        seed=plan.seed,
    )


def _with_both_classes(scored: Scored) -> Scored:
    if scored.is_positive.all() or not scored.is_positive.any():
        raise ValueError(
            "one class is too rare, or all in one fold, to choose a threshold on some rows and "
            "judge it on others"
        )
    return scored
