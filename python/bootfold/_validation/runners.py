"""Getting predictions from any kind of model: a built-in, an object, or a function."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import counted, refusal
from .._data.columns import SERIAL, gather
from .._data.resources import Resources
from .._data.table import table_of, vector_of
from .._data.types import Array, Floats
from ..stats._metrics import in_class_order
from .composites import is_pipeline
from .estimator import NO_APPROXIMATION, Compiled, Estimator, clone, kind_of
from .fitting import A_MODEL, FunctionModel, fit_model
from .losses import Predictions
from .splits.batches import Batch
from .task import Task

#: Candidates are run in groups whose predictions have at most this many values.
_GROUP_VALUES = 2**22


class Needs(NamedTuple):
    #: Whether a loss needs probabilities or a ranking; a function then returns those.
    scores: bool
    #: Whether to collect probabilities, where a model has them, even if a ranking would do.
    keep_probabilities: bool = False
    #: Whether a loss needs a ranking.
    ranking: bool = False


def check_model(model: Any, name: str = "model") -> None:
    if isinstance(model, type):
        raise TypeError(
            f"{name} is the class {model.__name__}; pass an instance, {model.__name__}()"
        )
    # A stack, or a pipeline whose last step a grid fills in, has predict only later.
    predicts = hasattr(type(model), "predict") or hasattr(model, "predict")
    if not (hasattr(model, "fit") and predicts) and not callable(model):
        raise TypeError(refusal(name, A_MODEL, model))


def reads_matrix(model: Any) -> bool:
    """Whether the model takes numbers, whose dummies can be fixed before the rows are split."""
    return isinstance(model, Estimator) and model._reads_matrix()


def is_pairwise(model: Any) -> bool:
    """Whether ``X`` holds a kernel or distances, with a column for each training row."""
    if isinstance(model, Estimator):
        return model._is_pairwise()
    if is_pipeline(model):
        return is_pairwise(next((step for _, step in model.steps if hasattr(step, "fit")), None))
    if hasattr(model, "__sklearn_tags__"):
        return bool(model.__sklearn_tags__().input_tags.pairwise)
    # Before scikit-learn 1.6.
    return hasattr(model, "_get_tags") and bool(model._get_tags().get("pairwise"))


def X_for(model: Any, task: Task, rows: Array, train: Array) -> Any:
    """``train`` has the rows that the model is fitted to, among those of ``task.training``."""
    if reads_matrix(model) and task.matrix is not None:
        return gather(task.matrix, rows, task.core)
    X = task.X_rows(rows)
    if task.training.is_square and is_pairwise(model):
        return (X if hasattr(X, "tocsr") else np.asarray(X))[:, task.training.row_numbers[train]]
    return X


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
        task.origins_of(rows),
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


def _named_classes(answer: Any, task: Task) -> Array | None:
    """The classes of a table of scores, in the manner of ``classes_``, if its names tell them."""
    assert task.classes is not None
    names, levels = table_of(answer).names, task.classes.levels
    if len(names) == len(levels):
        return task.levels[np.argsort(in_class_order(names, levels))]
    if (
        len(levels) == 2
        and task.named_positive is None
        and isinstance(names[0], str)
        and names[0] in levels
    ):
        return task.levels if names[0] == levels[1] else task.levels[::-1]
    return None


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
        scores = _class_scores(task, values, _named_classes(answer, task), are_probabilities)
        return Predictions(scores.argmax(axis=0).astype(np.float64), scores, are_probabilities)
    labels = vector_of(answer, source).at(0)
    if len(labels) != count:
        raise ValueError(f"{source} has {counted(len(labels), 'row')} for {count:,} test rows")
    predictions = Predictions(task.class_numbers(labels.values(), source))

    def scores_by(method: str) -> Floats:
        scores = _numbers(getattr(fitted, method)(X), count, method)
        classes = getattr(fitted, "classes_", None)
        return _class_scores(task, scores, classes, method == "predict_proba")

    is_binary = len(task.levels) == 2
    if needs.ranking and is_binary and hasattr(fitted, "decision_function"):
        # Probabilities may be clipped or rounded into ties. Of more classes, only they compare
        # across rows.
        predictions = predictions._replace(ranking=scores_by("decision_function"))
    needs_scores = needs.scores and predictions.ranking is None
    if (needs_scores or needs.keep_probabilities) and hasattr(fitted, "predict_proba"):
        return predictions._replace(scores=scores_by("predict_proba"))
    if needs_scores and hasattr(fitted, "decision_function"):
        if not is_binary and _scores_pairs(fitted):
            raise ValueError('the model scores pairs of classes; set decision_function_shape="ovr"')
        return predictions._replace(scores=scores_by("decision_function"), are_probabilities=False)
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
        X = X_for(model, own, rows, np.arange(task.n_rows))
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
