"""Nearest neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .. import _core
from .._data.arguments import integer
from .._data.resources import all_threads
from .._data.types import Array, Floats
from .._validation.estimator import NO_APPROXIMATION, Compiled
from .._validation.fitting import no_weights
from .._validation.losses import Predictions
from .._validation.splits.batches import Batch
from .._validation.task import Task


class Neighbours(Compiled):
    def __init__(self, k: int = 5) -> None:
        self.k = k

    def _complexity(self) -> tuple[float, ...]:
        return (-integer("k", self.k, 1),)

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Remember these rows."""
        integer("k", self.k, 1)
        matrix, response, _ = self._training_data(X, y, None, all_threads())
        self._data = matrix.copy(), response.copy(), None
        return self

    def _votes(self, X: Any) -> Floats:
        core = all_threads()
        matrix, classes = self._matrix(X, core), len(getattr(self, "classes_", ()))
        return _core.neighbours_predict(self._data, classes, matrix, [self.k], core).reshape(
            -1, len(matrix)
        )

    def _held_out(
        self,
        models: Sequence[Self],
        task: Task,
        batch: Batch,
        is_approximate: bool,
        core: _core.Resources,
    ) -> list[Predictions]:
        if task.weights is not None:
            raise no_weights(self)
        if is_approximate:
            raise ValueError(NO_APPROXIMATION)
        ks, classes = (
            [integer("k", model.k, 1) for model in models],
            0 if task.classes is None else len(task.levels),
        )
        if batch.is_leave_one_out():
            votes = _core.neighbours_predict(task.core_data(), classes, None, ks, core)
        else:
            votes = _core.neighbours_held_out(task.core_data(), classes, batch.for_core(), ks, core)
        by_model = votes.reshape(len(ks), -1, len(batch.test))
        return [
            Predictions(own.argmax(axis=0).astype(np.float64), own)
            if classes
            else Predictions(own[0])
            for own in by_model
        ]


class KNNRegressor(Neighbours):
    """The mean response of the ``k`` nearest rows.

    Distances are Euclidean, on the columns as they are. Of rows equally far, the earlier is nearer.

    Parameters
    ----------
    k : int

    Examples
    --------
    >>> bf.models.KNNRegressor(2).fit([0, 1, 10], [2, 4, 100]).predict([3])
    array([3.])
    """

    _estimator_type = "regressor"

    def predict(self, X: Any) -> Floats:
        """The predicted response of each row."""
        return self._votes(X).ravel()


class KNNClassifier(Neighbours):
    """The commonest class of the ``k`` nearest rows.

    Distances are Euclidean, on the columns as they are. Of rows equally far, the earlier is nearer;
    of classes with equal votes, the smaller wins.

    Parameters
    ----------
    k : int

    Examples
    --------
    >>> bf.models.KNNClassifier(3).fit([0, 1, 2, 10], ["a", "b", "b", "a"]).predict([0]).tolist()
    ['b']
    """

    _estimator_type = "classifier"

    def predict_proba(self, X: Any) -> Floats:
        """Each row's share of the votes for each class in ``classes_``."""
        return self._votes(X).T

    def predict(self, X: Any) -> Array:
        """The class with the most votes, for each row."""
        commonest: Array = self._votes(X).argmax(axis=0)
        return self.classes_.take(commonest)
