"""Nearest neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from .. import _core
from .._data.arguments import integer
from .._data.resources import all_threads
from .._data.types import Floats
from .._validation.compiled import NO_APPROXIMATION, Compiled, CoreModel
from .._validation.dataset import Dataset
from .._validation.fitting import no_weights
from .._validation.splits.batches import Batch


class Neighbours(Compiled):
    _core_name = "neighbours"

    def __init__(self, k: int = 5) -> None:
        self.k = k

    def _complexity(self) -> tuple[float, ...]:
        return (-integer("k", self.k, 1),)

    def _settings(self) -> _core.Settings:
        return {"k": integer("k", self.k, 1)}

    def _check(self, candidates: Sequence[_core.Settings], dataset: Dataset) -> None:
        if dataset.weights is not None:
            raise no_weights(self)

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Remember these rows."""
        return super().fit(X, y)

    def _outputs(self, X: Any) -> Floats:
        core = all_threads()
        matrix = self._matrix(X, core)
        # The fit does not depend on k, so k may have been set since.
        model = self._fitted_model._replace(candidates=[self._settings()])
        return _core.predict(model, self._parameters, matrix, core)

    def _held_out_outputs(
        self,
        model: CoreModel,
        dataset: Dataset,
        batch: Batch,
        *,
        is_approximate: bool,
        core: _core.Resources,
    ) -> Floats:
        if is_approximate:
            raise ValueError(NO_APPROXIMATION)
        splits = None if batch.is_leave_one_out() else batch
        return _core.held_out(model, dataset.core_data(), splits, core)["outputs"]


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
        """Each row's proportion of the votes for each class in ``classes_``."""
        return self._outputs(X).T
