"""Least squares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .. import _core
from .._input.resources import Resources
from .._input.types import Floats
from .._validation.batches import Batch
from .._validation.losses import Predictions
from .._validation.shortcuts import check_determined
from .._validation.task import Task
from ._polynomial import Polynomial


class LeastSquares(Polynomial):
    _estimator_type = "regressor"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to these rows."""
        core, candidate = Resources().quiet, self._candidate()
        polynomial, self._selected = _core.linear_fit(
            self._training_data(X, y, sample_weight, core), candidate, core
        )
        raw = self._keep(polynomial)[0]
        self.intercept_, self.coef_ = float(raw[0]), raw[1:]
        return self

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
        if candidates[0][0] == "degree" and batch.is_leave_one_out():
            values = _core.loo_residuals(task.core_data(), True, candidates, core).reshape(
                len(models), -1
            )
            check_determined(values, core, task.row_numbers)
            np.subtract(task.truth, values, out=values)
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
