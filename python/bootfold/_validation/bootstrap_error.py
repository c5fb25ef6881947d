"""Prediction error by the bootstrap (Efron, 1983; Efron and Tibshirani, 1997)."""

from __future__ import annotations

import math
from itertools import islice
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import choice, resample_count
from .._data.resources import Resources
from .._data.seeds import seed_from
from .._data.types import NanPolicy, Rng
from .._results.diagnosis import BootstrapErrorResult
from .experiment import Experiment
from .predictions import Predictions, Segments
from .splits.batches import Batch, Split, batches_of
from .splits.splitters import OutOfBag, bootstrap_resamples

#: The no-information error pairs every response with every prediction, up to this many pairs.
_MOST_PAIRS = 2**18
#: A training error below this proportion of the estimate marks a model that memorises. Forests
#: have about 0.3, and least squares with a column for every three rows about 0.5.
_LEAST_TRAINING_ERROR = 0.4


def _out_of_bag(experiment: Experiment, count: int, seed: int) -> float:
    """For a mean over rows, the leave-one-out bootstrap: every row counts the same, however often
    it was out of the bag. For any other metric, its mean over the resamples.
    """
    dataset = experiment.dataset
    [metric] = experiment.metrics
    core = experiment.resources.quiet
    totals = np.zeros(dataset.n_rows)
    times = np.zeros(dataset.n_rows)
    values = []
    for batch, predictions in experiment.predictions(
        OutOfBag(count)._batches(dataset.population, seed, core), experiment.needs, count
    ):
        if not metric.kind.is_mean:
            values.append(
                experiment.evaluate(metric, Segments(batch.test, batch.bounds), [predictions])[0]
            )
            continue
        one_by_one = Segments(batch.test, np.arange(len(batch.test) + 1, dtype=np.int64))
        losses = metric.evaluate(dataset.reweighted(None), one_by_one, [predictions])[0]
        rows = batch.test.astype(np.intp)
        np.add.at(totals, rows, losses)
        np.add.at(times, rows, 1.0)
    if values:
        return float(np.concatenate(values).mean())
    weights = times > 0 if dataset.weights is None else dataset.weights * (times > 0)
    totals /= np.maximum(times, 1.0, out=times)
    return float(np.einsum("i,i", totals, weights) / weights.sum())


def _optimism(experiment: Experiment, count: int, seed: int) -> float:
    """How much worse a fit to a resample does on all the rows than on that resample."""
    dataset = experiment.dataset
    [metric] = experiment.metrics
    everything = np.arange(dataset.n_rows, dtype=np.uint32)
    resamples = islice(
        bootstrap_resamples(dataset.population, count, seed, experiment.resources.quiet), count
    )
    batches = batches_of((Split(everything, train, 0) for train, _ in resamples), dataset.n_rows)
    gaps = []
    for batch, predictions in experiment.predictions(batches, experiment.needs, count):
        assert batch.train is not None
        rows, bounds = batch.train
        on_resample = predictions.take(rows + np.repeat(batch.bounds[:-1], np.diff(bounds)))
        gaps.append(
            experiment.evaluate(metric, Segments(batch.test, batch.bounds), [predictions])
            - experiment.evaluate(metric, Segments(rows, bounds), [on_resample])
        )
    return float(np.concatenate(gaps, axis=1).mean())


def _perfect_value(experiment: Experiment) -> float:
    """The metric's value if every prediction were right."""
    dataset = experiment.dataset
    [metric] = experiment.metrics
    if metric.kind.needs != "anything":
        least, most = metric.range(dataset)
        return most if metric.kind.is_score else least
    rows = Segments.whole(np.arange(dataset.n_rows), dataset.truth)
    with np.errstate(all="ignore"):
        return experiment.evaluate(metric, rows, [Predictions(dataset.truth)]).item()


def _refuse_memorised(
    experiment: Experiment, method: str, *, estimate: float, training: float
) -> None:
    """Refuses an estimate that rests on a training error which says nothing about new rows."""
    perfect = _perfect_value(experiment)
    if abs(training - perfect) < _LEAST_TRAINING_ERROR * abs(estimate - perfect):
        raise ValueError(
            f'method="{method}" fails for a model that memorises its rows: '
            f"{experiment.metrics[0].name} is {training:.3g} on the rows that it was fitted to, "
            f'and far worse on others; use cross_validate, or method="oob"'
        )


def _no_information(experiment: Experiment, fitted: Predictions, seed: int) -> float:
    """The error if responses and predictions were unrelated."""
    dataset = experiment.dataset
    n = experiment.dataset.n_rows
    metric = experiment.metrics[0]
    if metric.is_plain_mean(dataset) and metric.name == "mse" and not dataset.classes:
        # Over all the pairs, the squared error is the two variances and the squared gap of the means.
        origin = dataset.truth.item(0)
        true_mean, of_truth, _ = _core.summarize(dataset.truth, dataset.core, origin)
        fitted_mean, of_fitted, _ = _core.summarize(fitted.values, dataset.core, origin)
        return (
            math.hypot(of_truth / math.sqrt(n), of_fitted / math.sqrt(n), true_mean - fitted_mean)
            ** 2
        )
    order = np.random.default_rng(seed).permutation(n).astype(np.uint32)
    shifts = slice(n) if n * n <= _MOST_PAIRS else slice(1, max(_MOST_PAIRS // n, 1) + 1)
    partners = np.lib.stride_tricks.sliding_window_view(np.tile(order, 2), n)[shifts]
    rows = Segments.whole(np.tile(order, len(partners)))
    return experiment.evaluate(metric, rows, [fitted.take(partners.ravel())]).item()


def _plus(training: float, out_of_bag: float, no_information: float) -> float:
    """What .632+ adds to .632 for overfitting: Efron and Tibshirani's equations 31 and 32."""
    excess = min(out_of_bag, no_information) - training
    overfit = excess / (no_information - training) if excess > 0 else 0.0
    return excess * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)


def bootstrap_error(
    model: Any,
    X: Any,
    y: Any,
    *,
    method: str = ".632+",
    n_resamples: int = 200,
    loss: Any = None,
    score: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> BootstrapErrorResult:
    """Estimate a model's error on new rows by fitting it to bootstrap resamples.

    Parameters
    ----------
    model, X, y
        As in `cross_validate`.
    method : {".632+", ".632", "oob", "optimism"}
        ``"oob"`` judges each row by the resamples that missed it, and is pessimistic. ``".632"``
        mixes that with the training error, and ``".632+"`` trusts the training error less the
        more the model overfits. ``"optimism"`` adds the resamples' mean optimism to it.
        ``"optimism"`` and ``".632"`` refuse a model that memorises its rows.
    n_resamples : int
    loss, score, groups, sample_weight, positive, nan_policy, rng, n_jobs, progress
        As in `cross_validate`, with one loss or score.

    Returns
    -------
    BootstrapErrorResult

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> result = bf.bootstrap_error(bf.models.Linear(), x, x + noise, rng=1)
    >>> result.training < result.estimate < result.out_of_bag
    True
    """
    method = choice("method", method, (".632+", ".632", "oob", "optimism"))
    count = resample_count(n_resamples)
    seed = seed_from(rng)
    out_of_bag = no_information = None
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
        dataset = experiment.dataset
        metric = experiment.only_metric()
        experiment.seed_models(seed)
        if method == "optimism":
            estimate = _optimism(experiment, count, seed)
        else:
            estimate = out_of_bag = _out_of_bag(experiment, count, seed)
        [(batch, fitted)] = experiment.predictions(
            [Batch.of_all_rows(dataset.n_rows)], experiment.needs, 1
        )
        training = experiment.evaluate(
            metric, Segments.whole(batch.test, dataset.truth), [fitted]
        ).item()

    if method == "optimism":
        estimate += training
    elif method != "oob":
        estimate = 0.368 * training + 0.632 * estimate
    if method == ".632+" and out_of_bag is not None:
        no_information = _no_information(experiment, fitted, seed)
        sign = -1 if metric.kind.is_score else 1
        estimate += sign * _plus(sign * training, sign * out_of_bag, sign * no_information)
    if not np.isfinite(estimate):
        raise ValueError(
            f"{metric.name} is undefined for some resamples; use a loss that is a mean over rows"
        )
    if method in ("optimism", ".632"):
        _refuse_memorised(experiment, method, estimate=estimate, training=training)
    return BootstrapErrorResult(
        name=metric.name,
        method=method,
        estimate=estimate,
        training=training,
        out_of_bag=out_of_bag,
        no_information=no_information,
        n_rows=dataset.n_rows,
        n_omitted=dataset.n_omitted,
        n_resamples=count,
        seed=seed,
    )
