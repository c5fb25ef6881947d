"""Finding misuse of ``y``: a procedure should not be able to predict shuffled labels."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import refusal, resample_count
from .._data.columns import SERIAL
from .._data.resources import Resources
from .._data.seeds import seed_from
from .._data.table import vector_of
from .._data.types import Array, NanPolicy, Rng
from .._results.diagnosis import LeakCheckResult
from .._results.laws import two_sided_t
from .experiment import Experiment
from .fitting import FunctionModel
from .losses import Metric, Predictions, Segments
from .runners import Needs, predict_with
from .scores import spread
from .task import Task

_LEVEL = 0.01


def _constants(task: Task, metric: Metric) -> list[Predictions]:
    """The constant predictions among which is the best for any usual loss."""
    if task.classes is None:
        values = [task.truth.mean()]
        if metric.name not in ("mse", "rmse", "r2") or metric.kind.needs != "numbers":
            values += list(np.quantile(task.truth, np.linspace(0, 1, 101)))
        return [Predictions(np.full(task.n_rows, value)) for value in values]
    shares = np.bincount(task.truth.astype(np.intp)) / task.n_rows
    scores = np.repeat(shares[:, None], task.n_rows, axis=1)
    return [Predictions(np.full(task.n_rows, float(code)), scores) for code in range(len(shares))]


def _shuffled_run(
    procedure: Callable[[Any, Any], Any], task: Task, needs: Needs, seed: int
) -> tuple[Array, Predictions]:
    rows = np.arange(task.n_rows, dtype=np.uint32)
    # With a fold for each row, the labels are a permutation.
    order = _core.fold_labels((task.n_rows, task.n_rows, None, None, seed), SERIAL)
    y = task.y_rows(order)
    if hasattr(y, "index"):
        y.index = task.y_rows(rows).index
    as_model = FunctionModel(lambda X, y, _: procedure(X, y), task.X_rows(rows), y, {})
    as_model.is_used_once = True
    return order, predict_with(as_model, None, task.n_rows, task, needs)


def leak_check(
    procedure: Callable[[Any, Any], Any],
    X: Any,
    y: Any,
    *,
    n_permutations: int = 20,
    loss: Any = None,
    score: Any = None,
    positive: Any = None,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> LeakCheckResult:
    """Rerun a whole procedure on shuffled ``y``, where nothing honest can beat a constant.

    It leaks if, across the shuffles, it beats the best constant prediction in a one-sided t-test
    at 1%. That finds misuse of ``y``, such as screening before the split, and no other leak.

    Parameters
    ----------
    procedure : callable
        ``procedure(X, y)`` returns a held-out prediction for each row.
    X, y
    n_permutations : int
    loss, score, positive, nan_policy, rng, n_jobs, progress
        As in `cross_validate`, with one loss or score. Without one, ``y`` of two values is taken
        for classes.

    Returns
    -------
    LeakCheckResult

    Examples
    --------
    >>> x, y = np.random.default_rng(0).normal(size=(2, 40))
    >>> def on_its_own_rows(X, y):
    ...     return bf.models.KNNRegressor(2).fit(X, y).predict(X)
    >>> bf.leak_check(on_its_own_rows, x, y, rng=1).leaks
    True
    """
    if not callable(procedure):
        raise TypeError(
            refusal("procedure", "a function (X, y) -> held-out predictions", procedure)
        )
    count, seed = resample_count(n_permutations, 2, "n_permutations"), seed_from(rng)
    is_binary = loss is None and score is None and len(vector_of(y, "y").at(0).labels().levels) == 2
    with Resources(n_jobs, progress) as resources:
        experiment = Experiment(
            [],
            X,
            y,
            resources,
            loss=loss,
            score=score,
            positive=positive,
            nan_policy=nan_policy,
            has_classes=is_binary,
        )
        task, metric = experiment.task, experiment.only_metric()
        tasks = (
            (procedure, task, experiment.needs, _core.child_seed(seed, index))
            for index in range(count)
        )
        runs = resources.map(_shuffled_run, tasks, count)
        values = np.array(
            [experiment.judge(metric, Segments.whole(order), [own]).item() for order, own in runs]
        )
    if not np.isfinite(values).all():
        raise ValueError(
            f"{metric.name} is undefined for some shuffles; use a loss that is a mean over rows"
        )

    of_constants = np.array(
        [
            experiment.judge(metric, Segments.whole(np.arange(task.n_rows)), [own]).item()
            for own in _constants(task, metric)
        ]
    )
    baseline = of_constants.item(np.nanargmin(experiment.as_losses(of_constants)))
    gains = experiment.as_losses(baseline - values)
    gains[np.abs(gains) <= 1e-12 * abs(baseline)] = 0.0
    tail = two_sided_t(gains.mean(), spread(gains[None]).item() / math.sqrt(count), count - 1) / 2
    pvalue = tail if gains.mean() > 0 else 1 - tail
    return LeakCheckResult(
        metric.name,
        pvalue < _LEVEL,
        pvalue,
        values,
        baseline,
        task.n_rows,
        task.n_passed - task.n_rows,
        seed,
    )
