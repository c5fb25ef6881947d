"""Choosing the probability at which a classifier says yes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._data.arguments import fraction, omits
from .._data.resources import Resources
from .._data.table import vector_of
from .._data.types import Array, Flags, Floats, NanPolicy, Rng
from .._results.diagnosis import RATES, ThresholdResult
from ..stats._classes import class_named
from .cuts import MOST_THRESHOLDS, Cap, LeastLoss, Scored, on_confusions
from .dataset import Dataset, rows_of
from .experiment import Experiment
from .losses import metrics_from
from .predictions import Predictions, Segments
from .runners import Needs, X_for, predict_with, reads_matrix
from .splits.splitters import kfold_labels
from .splits.splitting import Splitting

_DEFAULT_CONFIDENCE = 0.95
_SCORES = Needs(scores=True)


class Thresholded:
    """A fitted classifier that predicts the positive class from `threshold` on."""

    def __init__(self, model: Any, threshold: float, dataset: Dataset, positive: int) -> None:
        self.model = model
        self.threshold = threshold
        self.classes_ = dataset.levels
        self._dataset = dataset.without_rows()
        self._positive = positive

    def predict_proba(self, X: Any) -> Any:
        """The inner model's probabilities."""
        return self.model.predict_proba(X)

    def predict(self, X: Any) -> Array:
        """The positive class where its probability is at least the threshold."""
        n_rows = rows_of(X).n_rows
        scores = predict_with(
            self.model, X, count=n_rows, dataset=self._dataset, needs=_SCORES
        ).scores
        assert scores is not None
        is_positive = scores[self._positive] >= self.threshold
        return self.classes_[np.where(is_positive, self._positive, 1 - self._positive)]

    def __repr__(self) -> str:
        return f"Thresholded({self.model!r}, threshold={self.threshold!r})"


def _score_rows(
    experiment: Experiment, splitting: Splitting, saved: Any, positive: int
) -> tuple[Scored, Array]:
    """The scored rows, and the fold of each."""
    dataset = experiment.dataset
    by_class = None
    if saved is None:
        kept = list(
            experiment.predictions(
                splitting.batches(experiment.resources.quiet),
                _SCORES,
                count=splitting.expected_count(),
                is_approximate=splitting.is_approximate,
            )
        )
        batches = [batch for batch, _ in kept]
        by_class = Predictions.join([predictions for _, predictions in kept]).scores
        if by_class is None:
            raise ValueError("tune_threshold needs a model with predict_proba or decision_function")
    else:
        batches = list(splitting.batches(experiment.resources.quiet))
    tested, sizes = Segments.join([Segments(batch.test, batch.bounds) for batch in batches])
    rows = tested.rows
    scores = by_class[positive] if by_class is not None else saved[dataset.passed(rows)]
    is_tested = np.zeros(dataset.n_rows, bool)
    is_tested[rows] = True
    if np.count_nonzero(is_tested) < len(rows):
        raise ValueError(
            "cv must test each row once at most, since a second score of a row is no new evidence"
        )
    if 2 <= len(sizes) <= 20:
        folds: Array = np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes)
    else:
        groups = dataset.groups
        folds = kfold_labels(
            len(rows),
            min(10, len(set(rows if groups is None else groups.codes[rows]))),
            strata=dataset.truth[rows],
            groups=groups and groups.codes[rows],
            rng=splitting.seed,
        )
    # The order of tied rows matters only to their groups.
    order = np.argsort(scores, kind=None if dataset.groups is None else "stable")
    return Scored(rows, scores, dataset.truth[rows] == positive).take(order), folds[order]


def _edge_of_refit(
    fitted: Any, dataset: Dataset, scored: Scored, *, cap: Cap, positive: int
) -> tuple[float, Flags]:
    """The cap's threshold on the refitted model's own scores, and the rows that tie at it.

    Held-out scores of equal rows differ from fold to fold, so a threshold can pass through a tie
    that the refitted model must put whole on one side.
    """
    X = dataset.X_rows(scored.rows)
    if not reads_matrix(fitted):
        X = X_for(fitted, dataset, scored.rows, np.arange(dataset.n_rows))
    by_class = predict_with(
        fitted, X, count=len(scored.rows), dataset=dataset, needs=_SCORES
    ).scores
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
        dataset = experiment.dataset
        metrics = experiment.metrics
        if dataset.classes is None or dataset.classes.positive is None or len(dataset.levels) != 2:
            raise ValueError(f"tune_threshold needs 2 classes, but y has {len(dataset.levels)}")
        if len(metrics) > 1 or metrics[0].kind.needs not in ("labels", "anything"):
            raise ValueError(
                f"{given[0]} must be one metric of labels, which a threshold can change"
            )
        yes = dataset.classes.positive
        splitting = experiment.splitting(cv, rng)
        scored, folds = _score_rows(experiment, splitting, saved, yes)

    grouping = dataset.groups
    objective = (
        Cap(
            rate,
            of_positives=max_false_negative_rate is not None,
            confidence=level,
            groups=grouping and grouping.codes,
        )
        if is_cap
        else LeastLoss(experiment, yes)
    )
    threshold = objective.threshold(_with_both_classes(scored), is_final=True)
    fitted = None if model is None else experiment.refit().model
    is_at_the_edge = np.zeros(len(folds), bool)
    if fitted is not None and isinstance(objective, Cap):
        edge, is_at_the_edge = _edge_of_refit(fitted, dataset, scored, cap=objective, positive=yes)
        threshold = min(threshold, edge) if objective.of_positives else max(threshold, edge)
    held_out = _held_out_confusion(objective, scored, folds, is_at_the_edge)
    cuts = scored.cuts(scored.starts(MOST_THRESHOLDS))
    confusions = np.concatenate([held_out, scored.confusion(cuts)])
    values = on_confusions(metrics_from(RATES, None), dataset, confusions)
    rates = dict(zip(RATES, values, strict=True))
    if is_cap:
        description = f"{given[0].removeprefix('max_').replace('_', ' ')} at most {rate:g}"
    else:
        description = f"best {metrics[0].name}"
    return ThresholdResult(
        threshold,
        None if fitted is None else Thresholded(fitted, threshold, dataset, yes),
        **{name: column.item(0) for name, column in rates.items()},
        positive=dataset.classes.levels[yes],
        objective=description,
        confidence_level=level if is_cap else None,
        curve={"threshold": cuts} | {name: column[1:] for name, column in rates.items()},
        n_rows=len(scored.rows),
        n_omitted=dataset.n_omitted,
        seed=splitting.seed,
    )


def _held_out_confusion(
    objective: Cap | LeastLoss, scored: Scored, folds: Array, is_at_the_edge: Flags
) -> Floats:
    """The confusion matrix when each fold is cut at the threshold that the other folds choose."""
    confusion = np.zeros((1, 4))
    for fold in range(int(folds.max()) + 1):
        others = _with_both_classes(scored.take(folds != fold))
        threshold = objective.threshold(others, is_final=False)
        tied = scored.scores[is_at_the_edge & (folds == fold)]
        if isinstance(objective, Cap) and len(tied) > 1:
            edge = tied.item(len(tied) // 2)
            if objective.of_positives:
                threshold = min(threshold, edge)
            else:
                threshold = max(threshold, math.nextafter(edge, math.inf))
        confusion += scored.take(folds == fold).confusion(np.array([threshold]))
    return confusion


def _with_both_classes(scored: Scored) -> Scored:
    if scored.is_positive.all() or not scored.is_positive.any():
        raise ValueError(
            "one class is too rare, or all in one fold, to choose a threshold on some rows and "
            "judge it on others"
        )
    return scored
