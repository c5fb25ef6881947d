"""Choosing a model's settings by cross-validation."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .._data.arguments import choice, flag, refusal
from .._data.resources import Resources
from .._data.table import vector_of
from .._data.types import Floats, NanPolicy, Rng
from .._results.choice import Curve, TuningResult
from .estimator import Estimator, clone
from .experiment import Experiment
from .runners import check_model

Settings = dict[str, Any]


def candidates_of(grid: Any) -> list[Settings]:
    """Every combination of each dict's values, in scikit-learn's order."""
    candidates: list[Settings] = []
    for subgrid in grid if isinstance(grid, list | tuple) else [grid]:
        if not isinstance(subgrid, Mapping):
            raise TypeError(
                refusal("grid", "a dict of lists of values, or a list of such dicts", grid)
            )
        options = {}
        for name in sorted(subgrid):
            if isinstance(subgrid[name], str) or not isinstance(subgrid[name], Iterable):
                raise TypeError(refusal(f"grid[{name!r}]", "a list of values", subgrid[name]))
            options[name] = [
                value.item() if isinstance(value, np.generic) else value for value in subgrid[name]
            ]
            if not options[name]:
                raise ValueError(f"grid[{name!r}] is empty")
        candidates += [
            dict(zip(options, values, strict=True))
            for values in itertools.product(*options.values())
        ]
    if not candidates:
        raise ValueError("grid is empty")
    return candidates


def configured(model: Any, settings: Settings) -> Any:
    if not hasattr(model, "fit"):
        return partial(model, **settings)
    fresh = clone(model)
    settings = {name: clone(value) for name, value in settings.items()}
    if hasattr(fresh, "set_params"):
        fresh.set_params(**settings)
        return fresh
    for name, value in settings.items():
        if not hasattr(fresh, name):
            raise ValueError(f"{type(model).__name__} has no set_params, and no attribute {name!r}")
        setattr(fresh, name, value)
    return fresh


def _complexities(
    models: list[Any], candidates: list[Settings], complexity: Any
) -> list[Any] | None:
    if complexity is not None:
        if not callable(complexity):
            raise TypeError(
                refusal("complexity", "a function from the settings to a number", complexity)
            )
        return [complexity(dict(settings)) for settings in candidates]
    declared = [model._complexity() if isinstance(model, Estimator) else None for model in models]
    inner_types = {type(getattr(model, "model", None)) for model in models}
    return None if None in declared or len(inner_types) > 1 else declared


def _simplest_within(
    margin: float, losses: Floats, complexities: list[Any] | None, candidates: list[Settings]
) -> int:
    """Ties go by the settings themselves, so the order of the grid does not matter."""
    within = np.flatnonzero(losses <= losses.min() + margin + 1e-12 * abs(losses.min())).tolist()
    if complexities is None or len(within) == 1:
        return int(within[0])
    return int(
        min(within, key=lambda index: (complexities[index], losses[index], repr(candidates[index])))
    )


def tune(
    model: Any,
    grid: Any,
    X: Any,
    y: Any,
    *,
    rule: str = "best",
    complexity: Callable[[Settings], Any] | None = None,
    test: tuple[Any, Any] | None = None,
    cv: Any = 10,
    loss: Any = None,
    score: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    training: bool = True,
    positive: Any = None,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> TuningResult:
    """Cross-validate a model with each of several settings, on the same splits, and choose.

    The chosen candidate's estimate is optimistic, because it was chosen for being low. For the
    error of the whole procedure, cross-validate `models.Tuned`.

    Parameters
    ----------
    model
        As in `cross_validate`. A function gets the settings as keywords.
    grid : dict of lists, or a list of them
        As in scikit-learn, with ``step__name`` for the settings of an inner model.
    X, y
    rule : {"best", "one_se"}
        Which choice to refit: the best estimate, or the simplest candidate within the best one's
        standard error of it.
    complexity : callable, optional
        From a candidate's settings to a number that rises with flexibility. The built-in models
        know their own; for others nothing is guessed.
    test : (X, y), optional
        Rows on which to also judge each candidate. They have no subgrid in the choice.
    training : bool
        Whether to also judge each candidate on the rows that it was fitted to.
    cv, loss, score, groups, sample_weight, positive, nan_policy, rng, n_jobs, progress
        As in `cross_validate`.

    Returns
    -------
    TuningResult

    Examples
    --------
    >>> x = np.linspace(-2, 2, 100)
    >>> y = x**2 + np.random.default_rng(0).normal(0, 0.3, 100)
    >>> bf.tune(bf.models.Linear(), {"degree": range(1, 8)}, x, y, rng=1).one_se
    {'degree': 2}
    """
    check_model(model)
    rule = choice("rule", rule, ("best", "one_se"))
    training = flag("training", training)
    candidates = candidates_of(grid)
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise TypeError(refusal("test", "a pair (X, y)", test))
    models = [configured(model, settings) for settings in candidates]
    complexities = _complexities(models, candidates, complexity)
    if rule == "one_se" and complexities is None:
        raise ValueError(
            'rule="one_se" must know which candidate is simpler; pass complexity=, a function '
            "from the settings to a number"
        )

    with Resources(n_jobs, progress) as resources:
        experiment = Experiment(
            models,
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
        test_set = (
            None
            if test is None
            else dataset.test_set(test[0], vector_of(test[1], "the test set's y"))
        )
        scores = experiment.run(splitting).scores
        deciding = scores[0]
        losses = experiment.as_losses(deciding.estimates())
        best = _simplest_within(0.0, losses, complexities, candidates)
        one_se = None
        if complexities is not None:
            margin = float(np.nan_to_num(deciding.standard_errors()[best]))
            one_se = _simplest_within(margin, losses, complexities, candidates)
        chosen = best if rule == "best" or one_se is None else one_se
        fitted, on_training, on_test = experiment.refit(chosen, training, test_set)

    curves = tuple(
        Curve(
            name=metric.name,
            estimates=of_metric.estimates(),
            standard_errors=of_metric.standard_errors(),
            repeats=of_metric.by_repeat(),
            training=None if on_training is None else on_training[index],
            test=None if on_test is None else on_test[index],
        )
        for index, (metric, of_metric) in enumerate(zip(experiment.metrics, scores, strict=True))
    )
    return TuningResult(
        curves,
        tuple(candidates),
        best_index=best,
        one_se_index=one_se,
        rule=rule,
        model=fitted,
        n_rows=dataset.n_rows,
        n_used=splitting.n_used,
        n_omitted=dataset.n_omitted,
        n_splits=deciding.folds.shape[1],
        seed=splitting.seed,
    )
