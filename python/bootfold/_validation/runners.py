"""Getting predictions from any kind of model: a built-in, an object, or a function."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import counted, refusal
from .._data.columns import SERIAL, gather
from .._data.table import table_of, vector_of
from .._data.types import Array, Floats
from ..stats._classes import in_class_order
from .compiled import Compiled
from .composites import is_pipeline
from .dataset import Dataset
from .estimator import Estimator, kind_of
from .fitting import A_MODEL, FunctionModel, fit_model
from .predictions import Predictions


class Needs(NamedTuple):
    """What to ask of a classifier besides its labels."""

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


def X_for(model: Any, dataset: Dataset, rows: Array, train: Array) -> Any:
    """These rows of ``X`` as the model takes them. It is fitted to ``train`` of ``dataset.training``."""
    if reads_matrix(model) and dataset.matrix is not None:
        return gather(dataset.matrix, rows, dataset.core)
    X = dataset.X_rows(rows)
    if dataset.training.is_square and is_pairwise(model):
        return (X if hasattr(X, "tocsr") else np.asarray(X))[:, dataset.training.row_numbers[train]]
    return X


def fit_rows(model: Any, dataset: Dataset, rows: Array) -> Any:
    """Fits a copy of a model that `clone` has made."""
    weights = dataset.weights
    groups = dataset.groups
    # A clone would share a generator among its settings.
    fresh = copy.deepcopy(model) if hasattr(model, "fit") else model
    return fit_model(
        fresh,
        X_for(model, dataset, rows, rows),
        dataset.y_rows(rows),
        weights=None if weights is None else weights[rows],
        groups=None if groups is None else groups.codes[rows],
        origins=dataset.origins_of(rows),
    )


def _numbers(answer: Any, count: int, source: str) -> Floats:
    """A model's answer as finite numbers, transposed to have a column for each test row."""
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


def _class_scores(
    dataset: Dataset, scores: Floats, model_classes: Any, are_probabilities: bool
) -> Floats:
    """A row for each class of the dataset, although a training set may have lacked some."""
    assert dataset.classes is not None
    count = len(dataset.classes.levels)
    positions = (
        np.arange(count)
        if model_classes is None
        else dataset.class_numbers(np.asarray(model_classes), "classes_").astype(np.intp)
    )
    if len(scores) == 1 and len(positions) == 2:
        scores = np.concatenate([1 - scores if are_probabilities else -scores, scores])
        scores = scores[::-1] if model_classes is None and dataset.classes.positive == 0 else scores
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


def _named_classes(answer: Any, dataset: Dataset) -> Array | None:
    """The classes of a table of scores, in the manner of ``classes_``, if its names tell them."""
    assert dataset.classes is not None
    names = table_of(answer).names
    levels = dataset.classes.levels
    if len(names) == len(levels):
        return dataset.levels[np.argsort(in_class_order(names, levels))]
    if (
        len(levels) == 2
        and dataset.named_positive is None
        and isinstance(names[0], str)
        and names[0] in levels
    ):
        return dataset.levels if names[0] == levels[1] else dataset.levels[::-1]
    return None


def predict_with(fitted: Any, X: Any, *, count: int, dataset: Dataset, needs: Needs) -> Predictions:
    """A fitted model's checked predictions for the ``count`` rows of ``X``."""
    source = "the model's prediction"
    answer = fitted.predict(X)
    if dataset.classes is None:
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
        scores = _class_scores(dataset, values, _named_classes(answer, dataset), are_probabilities)
        return Predictions(scores.argmax(axis=0).astype(np.float64), scores, are_probabilities)
    labels = vector_of(answer, source).at(0)
    if len(labels) != count:
        raise ValueError(f"{source} has {counted(len(labels), 'row')} for {count:,} test rows")
    predictions = Predictions(dataset.class_numbers(labels.values(), source))

    def scores_by(method: str) -> Floats:
        scores = _numbers(getattr(fitted, method)(X), count, method)
        classes = getattr(fitted, "classes_", None)
        return _class_scores(dataset, scores, classes, method == "predict_proba")

    is_binary = len(dataset.levels) == 2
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


def fit_and_predict(
    model: Any, dataset: Dataset, needs: Needs, train: Array, test: Array
) -> Predictions:
    """One split's work for a model that runs in Python."""
    fitted = fit_rows(model, dataset, train)
    if isinstance(fitted, FunctionModel):
        fitted.is_used_once = True
    X = X_for(model, dataset, test, train)
    return predict_with(fitted, X, count=len(test), dataset=dataset, needs=needs)


def fit_all_rows(
    model: Any, dataset: Dataset, sets: Sequence[Dataset], needs: Needs, is_kept: bool
) -> tuple[Any, list[Predictions]]:
    """The fitted copy if it is to be kept, and its predictions for all the rows of each set."""
    fitted = fit_rows(model, dataset, np.arange(dataset.n_rows))
    predictions = []
    for scored in sets:
        rows = np.arange(scored.n_rows)
        X = X_for(model, scored, rows, np.arange(dataset.n_rows))
        predictions.append(
            predict_with(fitted, X, count=scored.n_rows, dataset=scored, needs=needs)
        )
    return fitted if is_kept else None, predictions


def is_compiled(model: Any) -> bool:
    """Whether the core can cross-validate the model without calling its ``fit``."""
    return isinstance(model, Compiled) and model._is_built_in()
