"""Getting predictions from any kind of model: a built-in, an object, or a function."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._input.arguments import counted, name_of, parameters_of, refusal
from .._input.columns import SERIAL, gather
from .._input.resources import Resources
from .._input.table import table_of, vector_of
from .._input.types import Array, Floats
from .estimator import NO_APPROXIMATION, Compiled, Estimator, clone, kind_of
from .losses import Predictions
from .splits.batches import Batch
from .splits.splitter import Splitter
from .task import Task

#: Candidates are run in groups whose predictions have at most this many values.
_GROUP_VALUES = 2**22


class Needs(NamedTuple):
    #: Whether a loss needs probabilities or a ranking; a function then returns those.
    scores: bool
    #: Whether to collect probabilities, where a model has them, even if no loss needs them.
    keep_probabilities: bool = False


def check_model(model: Any, name: str = "model") -> None:
    if isinstance(model, type):
        raise TypeError(
            f"{name} is the class {model.__name__}; pass an instance, {model.__name__}()"
        )
    if not (hasattr(model, "fit") and hasattr(model, "predict")) and not callable(model):
        raise TypeError(
            refusal(
                name,
                "an object with fit and predict, or a function (X_train, y_train, X_test)",
                model,
            )
        )


def reads_matrix(model: Any) -> bool:
    """Whether the model takes numbers, whose dummies can be fixed before the rows are split."""
    return isinstance(model, Estimator) and model._reads_matrix()


def _weight_arguments(model: Any, weights: Floats) -> dict[str, Floats]:
    """A scikit-learn pipeline hands them to each step that takes them, which the last must."""
    if isinstance(getattr(model, "steps", None), list) and not _routes_metadata():
        *transformers, (last_name, last) = model.steps
        arguments = {f"{last_name}__{key}": weights for key in _weight_arguments(last, weights)}
        fitted = [(name, step) for name, step in transformers if hasattr(step, "fit")]
        return arguments | {
            f"{name}__sample_weight": weights
            for name, step in fitted
            if "sample_weight" in parameters_of(step.fit)
        }
    parameters = parameters_of(getattr(model, "fit", model))
    if "sample_weight" in parameters or (
        hasattr(model, "fit") and any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    ):
        return {"sample_weight": weights}
    raise no_weights(model)


def no_weights(model: Any) -> ValueError:
    return ValueError(
        f"{name_of(model, type(model).__name__)} takes no sample_weight, so the weights cannot "
        "reach the fit"
    )


def _routes_metadata() -> bool:
    from sklearn import get_config

    return bool(get_config()["enable_metadata_routing"])


def _takes_groups(model: Any) -> bool:
    """A model with folds of its own must keep groups whole there too."""
    if isinstance(model, Estimator):
        return "groups" in parameters_of(model.fit)
    settings = model.get_params() if hasattr(model, "get_params") else {}
    for name, cv in settings.items():
        if name.rpartition("__")[2] == "cv":
            honours_groups = isinstance(cv, Splitter) or "Group" in type(cv).__name__
            if not (name == "cv" and honours_groups and hasattr(model, "refit")):
                raise ValueError(
                    f"the folds inside {type(model).__name__} ({name}={cv!r}) would split groups; "
                    "use bf.models.Tuned, or a search with cv=bf.KFold()"
                )
    return "cv" in settings


class FunctionModel:
    """A function with the training rows that it is to be called with."""

    #: Otherwise the function gets copies, in case it changes them.
    is_used_once = False

    def __init__(
        self, function: Callable[..., Any], X: Any, y: Any, arguments: dict[str, Any]
    ) -> None:
        self.function, self.X, self.y, self.arguments = function, X, y, arguments

    def predict(self, X: Any) -> Any:
        own = self.X, self.y, self.arguments
        X_train, y_train, arguments = own if self.is_used_once else copy.deepcopy(own)
        return self.function(X_train, y_train, X, **arguments)


def fit_model(
    model: Any, X: Any, y: Any, weights: Floats | None = None, groups: Array | None = None
) -> Any:
    """Fits ``model`` itself, which must be the caller's own copy."""
    arguments: dict[str, Any] = {} if weights is None else _weight_arguments(model, weights)
    if not hasattr(model, "fit"):
        return FunctionModel(model, X, y, arguments)
    if groups is not None and _takes_groups(model):
        arguments["groups"] = groups
    model.fit(X, y, **arguments)
    return model


def is_pairwise(model: Any) -> bool:
    """Whether ``X`` holds a kernel or distances, with a column for each training row."""
    if isinstance(model, Estimator):
        return is_pairwise(getattr(model, "model", None))
    return hasattr(model, "__sklearn_tags__") and bool(model.__sklearn_tags__().input_tags.pairwise)


def X_for(model: Any, task: Task, rows: Array, train: Array | None = None) -> Any:
    """``train`` is needed only where the training rows are some of the task's own."""
    if reads_matrix(model) and task.matrix is not None:
        return gather(task.matrix, rows, task.core)
    if train is not None and task.is_square and is_pairwise(model):
        X = task.X_rows(rows)
        return (X if hasattr(X, "tocsr") else np.asarray(X))[:, task.row_numbers[train]]
    return task.X_rows(rows)


def fit_rows(model: Any, task: Task, rows: Array) -> Any:
    """Fits a copy of a model that `clone` has made."""
    weights, groups = task.weights, task.population.groups
    # A clone would share a generator among its settings.
    own = copy.deepcopy(model) if hasattr(model, "fit") else model
    return fit_model(
        own,
        X_for(model, task, rows, rows),
        task.y_rows(rows),
        None if weights is None else weights[rows],
        None if groups is None else groups.codes[rows],
    )


def _numbers(answer: Any, count: int, source: str) -> Floats:
    """A row for each column of the answer."""
    if type(answer) is np.ndarray and answer.shape == (count,) and answer.dtype == np.float64:
        copied = answer[None].copy()
        if _core.first_non_finite(copied, SERIAL) is None:
            return copied
    columns = table_of(answer, source).columns()
    if len(columns[0]) != count:
        raise ValueError(f"{source} has {counted(len(columns[0]), 'row')} for {count:,} test rows")
    values = np.array([column.numbers() for column in columns])
    if not np.isfinite(values).all():
        raise ValueError(f"{source} has NaN or infinite values")
    return values


def _class_scores(task: Task, scores: Floats, own_classes: Any, are_probabilities: bool) -> Floats:
    """A row for each class of the task, although a training set may have lacked some."""
    assert task.classes is not None
    count = len(task.classes.levels)
    positions = (
        np.arange(count)
        if own_classes is None
        else task.class_numbers(np.asarray(own_classes), "classes_").astype(np.intp)
    )
    if len(scores) == 1 and len(positions) == 2:
        scores = np.concatenate([1 - scores if are_probabilities else -scores, scores])
        scores = scores[::-1] if own_classes is None and task.classes.positive == 0 else scores
    if len(scores) != len(positions):
        raise ValueError(
            f"the model gave {len(scores)} scores per row for {len(positions)} classes"
        )
    every = np.full((count, scores.shape[1]), 0.0 if are_probabilities else -np.finfo(float).max)
    every[positions] = scores
    return every


def _scores_pairs(model: Any) -> bool:
    settings = model.get_params() if hasattr(model, "get_params") else {}
    chosen = getattr(model, "best_params_", None) or getattr(model, "params_", {})
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in (settings | chosen).items()
    )


def predict_with(fitted: Any, X: Any, count: int, task: Task, needs: Needs) -> Predictions:
    source = "the model's prediction"
    answer = fitted.predict(X)
    if task.classes is None:
        if len(values := _numbers(answer, count, source)) != 1:
            raise ValueError(f"{source} must have one column, not {len(values)}")
        return Predictions(values[0])
    if needs.scores and (
        isinstance(fitted, FunctionModel)
        or not (
            hasattr(fitted, "predict_proba")
            or hasattr(fitted, "decision_function")
            or kind_of(fitted)
        )
    ):
        values = _numbers(answer, count, source)
        are_probabilities = bool(values.min() >= 0 and values.max() <= 1)
        scores = _class_scores(task, values, None, are_probabilities)
        return Predictions(scores.argmax(axis=0).astype(np.float64), scores, are_probabilities)
    labels = vector_of(answer, source).at(0)
    if len(labels) != count:
        raise ValueError(f"{source} has {counted(len(labels), 'row')} for {count:,} test rows")
    predictions = Predictions(task.class_numbers(labels.values(), source))
    for method, is_wanted in (
        ("predict_proba", needs.scores or needs.keep_probabilities),
        ("decision_function", needs.scores),
    ):
        if is_wanted and hasattr(fitted, method):
            if method == "decision_function" and len(task.levels) > 2 and _scores_pairs(fitted):
                raise ValueError(
                    'the model scores pairs of classes; set decision_function_shape="ovr"'
                )
            scores, are_probabilities = (
                _numbers(getattr(fitted, method)(X), count, method),
                method == "predict_proba",
            )
            return Predictions(
                predictions.values,
                _class_scores(task, scores, getattr(fitted, "classes_", None), are_probabilities),
                are_probabilities,
            )
    return predictions


def _fit_and_predict(
    model: Any, task: Task, needs: Needs, train: Array, test: Array
) -> Predictions:
    fitted = fit_rows(model, task, train)
    if isinstance(fitted, FunctionModel):
        fitted.is_used_once = True
    return predict_with(fitted, X_for(model, task, test, train), len(test), task, needs)


def fit_all_rows(
    model: Any, task: Task, sets: Sequence[Task], needs: Needs, is_kept: bool
) -> tuple[Any, list[Predictions]]:
    """The fitted copy if it is to be kept, and its predictions for all the rows of each set."""
    fitted, predictions = fit_rows(model, task, np.arange(task.n_rows)), []
    for own in sets:
        rows = np.arange(own.n_rows)
        X = X_for(model, own, rows, rows if own is task else None)
        predictions.append(predict_with(fitted, X, own.n_rows, own, needs))
    return fitted if is_kept else None, predictions


def is_compiled(model: Any) -> bool:
    return isinstance(model, Compiled) and model._is_plain()


def _groups_of(models: Sequence[Any], most: int) -> list[list[int]]:
    """Built-ins of one kind share work. Other models come together only to share the workers."""
    kinds: dict[type | None, list[int]] = {}
    for index, model in enumerate(models):
        kinds.setdefault(type(model) if is_compiled(model) else None, []).append(index)
    return [
        indices[start : start + most]
        for indices in kinds.values()
        for start in range(0, len(indices), most)
    ]


def held_out(
    models: Sequence[Any],
    task: Task,
    batches: Sequence[Batch],
    needs: Needs,
    is_approximate: bool,
    resources: Resources,
) -> Iterator[tuple[list[int], list[list[Predictions]]]]:
    """Yields positions among the models, with those models' predictions for each batch's test rows."""
    per_model = len(batches[0].test) * (1 if task.classes is None else 1 + len(task.classes.levels))
    groups, core = _groups_of(models, max(_GROUP_VALUES // per_model, 4)), resources.core
    for indices in resources.steps(groups, len(groups)):
        group = [models[index] for index in indices]
        if is_compiled(first := group[0]):
            yield (
                indices,
                [first._held_out(group, task, own, is_approximate, core) for own in batches],
            )
            continue
        if is_approximate:
            raise ValueError(NO_APPROXIMATION)
        jobs = (
            (fresh, task, needs, *pair)
            for batch in batches
            for fresh in map(clone, group)
            for pair in batch.pairs(resources.quiet)
        )
        count = len(group) * sum([batch.size for batch in batches])
        parts = iter(list(resources.map(_fit_and_predict, jobs, count)))
        yield (
            indices,
            [[Predictions.join(list(islice(parts, own.size))) for _ in group] for own in batches],
        )
