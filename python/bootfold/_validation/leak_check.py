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
from .dataset import Dataset
from .experiment import Experiment
from .fitting import FunctionModel
from .metrics import Metric
from .predictions import Predictions, Segments
from .runners import Needs, predict_with
from .scores import spread

_LEVEL = 0.01


def _constants(dataset: Dataset, metric: Metric) -> list[Predictions]:
    """The constant predictions among which is the best for any usual loss."""
    if dataset.classes is None:
        values = [dataset.truth.mean()]
        if metric.name not in ("mse", "rmse", "r2") or metric.kind.needs != "numbers":
            values += list(np.quantile(dataset.truth, np.linspace(0, 1, 101)))
        return [Predictions(np.full(dataset.n_rows, value)) for value in values]
    proportions = np.bincount(dataset.truth.astype(np.intp)) / dataset.n_rows
    scores = np.repeat(proportions[:, None], dataset.n_rows, axis=1)
    return [
        Predictions(np.full(dataset.n_rows, float(code)), scores)
        for code in range(len(proportions))
    ]


def _shuffled_run(
    procedure: Callable[[Any, Any], Any], dataset: Dataset, needs: Needs, seed: int
) -> tuple[Array, Predictions]:
    rows = np.arange(dataset.n_rows, dtype=np.uint32)
    # With a fold for each row, the labels are a permutation.
    order = _core.fold_labels((dataset.n_rows, dataset.n_rows, None, None, seed), SERIAL)
    y = dataset.y_rows(order)
    if hasattr(y, "index"):
        y.index = dataset.y_rows(rows).index
    as_model = FunctionModel(lambda X, y, _: procedure(X, y), dataset.X_rows(rows), y, {})
    as_model.is_used_once = True
    return order, predict_with(as_model, None, count=dataset.n_rows, dataset=dataset, needs=needs)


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
    count = resample_count(n_permutations, 2, "n_permutations")
    seed = seed_from(rng)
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
        dataset = experiment.dataset
        metric = experiment.only_metric()
        calls = (
            (procedure, dataset, experiment.needs, _core.child_seed(seed, index))
            for index in range(count)
        )
        runs = resources.map(_shuffled_run, calls, count)
        values = np.array(
            [
                experiment.evaluate(metric, Segments.whole(order), [predictions]).item()
                for order, predictions in runs
            ]
        )
    if not np.isfinite(values).all():
        raise ValueError(
            f"{metric.name} is undefined for some shuffles; use a loss that is a mean over rows"
        )

    of_constants = np.array(
        [
            experiment.evaluate(
                metric, Segments.whole(np.arange(dataset.n_rows)), [predictions]
            ).item()
            for predictions in _constants(dataset, metric)
        ]
    )
    baseline = of_constants.item(np.nanargmin(experiment.as_losses(of_constants)))
    gains = experiment.as_losses(baseline - values)
    gains[np.abs(gains) <= 1e-12 * abs(baseline)] = 0.0
    tail = two_sided_t(gains.mean(), spread(gains[None]).item() / math.sqrt(count), count - 1) / 2
    pvalue = tail if gains.mean() > 0 else 1 - tail
    return LeakCheckResult(
        name=metric.name,
        leaks=pvalue < _LEVEL,
        pvalue=pvalue,
        shuffled=values,
        baseline=baseline,
        n_rows=dataset.n_rows,
        n_omitted=dataset.n_omitted,
        seed=seed,
    )
