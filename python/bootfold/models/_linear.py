"""Least squares: on a polynomial, or on columns chosen stepwise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .. import _core
from .._data.arguments import choice, integer
from .._data.resources import all_threads
from .._data.types import Floats
from .._validation.estimator import NO_APPROXIMATION
from .._validation.losses import Predictions
from .._validation.shortcuts import check_determined
from .._validation.splits.batches import Batch
from .._validation.task import Task
from ._polynomial import Polynomial


class LeastSquares(Polynomial):
    _estimator_type = "regressor"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to these rows."""
        core, candidate = all_threads(), self._candidate()
        data = self._training_data(X, y, sample_weight, core)
        self._check_size(candidate, data[0])
        polynomial, self._selected, *_ = _core.linear_fit(data, True, candidate, core)
        raw = self._keep(polynomial)[0]
        self.intercept_, self.coef_ = float(raw[0]), raw[1:]
        return self

    def _check_size(self, candidate: _core.Candidate, X: Floats) -> None:
        if candidate[0] != "degree":
            integer("size", candidate[1], 0, X.shape[1])

    def predict(self, X: Any) -> Floats:
        """The predicted response of each row."""
        return self._linear_predictor(X).ravel()

    def _held_out(
        self,
        models: Sequence[Self],
        task: Task,
        batch: Batch,
        is_approximate: bool,
        core: _core.Resources,
    ) -> list[Predictions]:
        candidates = [model._candidate() for model in models]
        self._check_size(max(candidates, key=lambda candidate: candidate[1]), task.core_data()[0])
        if candidates[0][0] == "degree" and batch.is_leave_one_out():
            values = _core.loo_residuals(task.core_data(), True, candidates, core).reshape(
                len(models), -1
            )
            check_determined(values, core, task.row_numbers)
            np.subtract(task.truth, values, out=values)
        elif is_approximate and candidates[0][0] != "degree":
            raise ValueError(NO_APPROXIMATION)
        else:
            values = _core.linear_held_out(
                task.core_data(), batch.for_core(), candidates, core
            ).reshape(len(models), -1)
        return [Predictions(own) for own in values]


class Linear(LeastSquares):
    """Least squares, or ridge regression, on a polynomial in the columns.

    It minimises RSS + ``ridge``·|b|², where ``b`` are the slopes of the raw terms. Where the
    terms are collinear it takes the shortest ``b``. Leave-one-out needs only one fit.

    Parameters
    ----------
    degree : int
        The degree of the polynomial, interactions included. 0 fits the mean.
    ridge : float

    Attributes
    ----------
    intercept_ : float
    coef_ : ndarray
        Of the raw terms, in the order of scikit-learn's ``PolynomialFeatures``.

    Examples
    --------
    >>> bf.models.Linear(degree=2).fit([0, 1, 2, 3], [1, 2, 5, 10]).predict([4]).round(6)
    array([17.])
    """

    def __init__(self, degree: int = 1, ridge: float = 0.0) -> None:
        self.degree, self.ridge = degree, ridge


class Stepwise(LeastSquares):
    """Least squares on ``size`` columns, chosen one step at a time by the training RSS.

    In a cross-validation the columns are chosen afresh in each fold.

    Parameters
    ----------
    size : int
    direction : {"forward", "backward"}
        Whether to start from no columns and add the best, or from all and drop the least useful.

    Attributes
    ----------
    intercept_ : float
    coef_ : ndarray
        Zero for the columns that were not selected.

    Examples
    --------
    >>> X = {"noise": [3, 1, 4, 1, 5], "signal": [1, 2, 3, 4, 5]}
    >>> bf.models.Stepwise(1).fit(X, [2, 4, 6, 8, 11]).selected_
    ['signal']
    """

    def __init__(self, size: int, direction: str = "forward") -> None:
        self.size, self.direction = size, direction

    def _candidate(self) -> _core.Candidate:
        return (
            choice("direction", self.direction, ("forward", "backward")),
            integer("size", self.size, 0),
            0.0,
        )

    @property
    def selected_(self) -> list[Any]:
        """The chosen columns, by name if they have names; the first to enter or last to leave first."""
        self._check_fitted()
        return self._coding.identify(self._selected)
