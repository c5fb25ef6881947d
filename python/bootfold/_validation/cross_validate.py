"""Cross-validation of one model."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .._data.arguments import flag, fraction
from .._data.resources import Resources
from .._data.types import Array, NanPolicy, Rng
from .._results.validation import CrossValidationResult, DeferredInterval, HeldOut, Measure
from .dataset import Dataset, TestedRows
from .error_interval import HeldOutRecord, error_interval
from .experiment import Experiment
from .predictions import Predictions, Segments


def _held_out(
    dataset: Dataset, tested: Segments, sizes: Array, starts: list[int], predictions: Predictions
) -> HeldOut:
    """The test rows of all the folds with their predictions, as the result keeps them."""
    assert tested.truth is not None
    probability = None
    levels = None if dataset.classes is None else dataset.levels
    if (
        dataset.classes is not None
        and predictions.scores is not None
        and predictions.are_probabilities
    ):
        positive = dataset.classes.positive
        probability = predictions.scores.T if positive is None else predictions.scores[positive]
    return HeldOut(
        rows=dataset.passed(tested.rows),
        sizes=sizes,
        starts=starts,
        truth=tested.truth,
        prediction=predictions.values,
        probability=probability,
        levels=levels,
    )


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    loss: Any = None,
    score: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    training: bool = False,
    positive: Any = None,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CrossValidationResult:
    """Estimate how well a model predicts rows that it has not seen.

    Parameters
    ----------
    model
        One of `bootfold.models`, any object with ``fit`` and ``predict`` (it is cloned, never
        changed), or a function ``(X_train, y_train, X_test) -> predictions``.
    X : array, table, sparse matrix or list
        Models other than the built-ins get its rows in its own type.
    y : array of shape (n,)
    cv : int, str, splitter or iterable
        A number of shuffled folds (stratified for classes), ``"loo"``, ``"approximate-loo"``, a
        bootfold or scikit-learn splitter, or (train, test) pairs.
    loss, score : str, Costs, callable or list, optional
        What is better when lower, and what is better when higher. A function of
        ``(truth, prediction)`` returns one number or one for each row. The first loss
        decides, or without one the first score. The default is ``"mse"``, or ``"error_rate"`` for
        classes.
    groups : array of shape (n,), optional
        No group is ever on both sides of a split.
    sample_weight : array of shape (n,), optional
        Non-negative weights for both the fit and the loss.
    training : bool
        Whether to also fit all the rows and report the loss on those same rows.
    positive : optional
        The positive class; by default the larger of two. A function gets it as ``pos_label``.
    confidence_level : float
    nan_policy, rng, n_jobs, progress
        As in `bootstrap`.

    Returns
    -------
    CrossValidationResult

    Examples
    --------
    >>> x, y = [0, 1, 2, 3, 4, 5], [1, 3, 2, 5, 4, 9]
    >>> round(bf.cross_validate(bf.models.Linear(), x, y, cv="loo").estimate, 3)
    4.318
    """
    level = fraction("confidence_level", confidence_level)
    training = flag("training", training)
    with Resources(n_jobs, progress) as resources:
        experiment = Experiment(
            [model],
            X,
            y,
            resources,
            loss=loss,
            score=score,
            groups=groups,
            sample_weight=sample_weight,
            positive=positive,
            nan_policy=nan_policy,
        )
        splitting = experiment.splitting(cv, rng)
        dataset = experiment.dataset
        outcome = experiment.run(splitting, keep=True)
        training_values = experiment.on_training_rows() if training else None

    tested, sizes = Segments.join([folds for folds, _ in outcome.kept])
    predictions = Predictions.join([of_batch for _, of_batch in outcome.kept])
    assert tested.truth is not None
    record = HeldOutRecord(
        dataset=TestedRows(dataset, tested.rows, tested.truth),
        rows=tested.rows,
        sizes=sizes,
        predictions=predictions,
        n_columns=dataset.n_columns,
    )
    measures = []
    for index, (metric, scores) in enumerate(zip(experiment.metrics, outcome.scores, strict=True)):
        pooled = (
            np.add.reduce(scores.folds[0] * sizes) / len(tested.rows)
            if metric.is_plain_mean(dataset)
            else experiment.evaluate(metric, tested, [predictions])
        )
        interval = partial(
            error_interval, metric, record, folds=scores.folds[0], pooled=pooled.item(), level=level
        )
        measures.append(
            Measure(
                name=metric.name,
                estimate=scores.estimates().item(),
                standard_error=scores.standard_errors().item(),
                interval=DeferredInterval(interval),
                folds=scores.folds[0],
                repeats=scores.by_repeat()[0],
                pooled=pooled.item(),
                training=None if training_values is None else training_values[index].item(),
            )
        )
    held_out = _held_out(
        dataset,
        tested=tested,
        sizes=sizes,
        starts=outcome.scores[0].starts,
        predictions=predictions,
    )
    return CrossValidationResult(
        tuple(measures),
        held_out,
        n_rows=dataset.n_rows,
        n_used=splitting.n_used,
        n_omitted=dataset.n_omitted,
        confidence_level=level,
        seed=splitting.seed,
        _positive=experiment.positive(),
    )
