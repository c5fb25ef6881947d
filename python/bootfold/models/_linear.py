"""Least squares: on a polynomial, or on columns chosen stepwise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import choice, integer
from .._data.types import Floats
from .._validation.compiled import Compiled, CoreModel
from .._validation.dataset import Dataset
from .._validation.shortcuts import check_determined
from .._validation.splits.batches import Batch
from ._polynomial import Polynomial, parameters_in


class LeastSquares(Compiled):
    """What `Linear` and `Stepwise` share: one model in the core, and its coefficients."""

    _estimator_type = "regressor"
    _core_name = "linear"

    def _keep(self, fitted: dict[str, Floats]) -> None:
        raw = fitted["raw_coefficients"][0]
        self.intercept_ = float(raw[0])
        self.coef_ = raw[1:]
        super()._keep(parameters_in(fitted))


class Linear(LeastSquares, Polynomial):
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
        self.degree = degree
        self.ridge = ridge

    def _held_out_outputs(
        self,
        model: CoreModel,
        dataset: Dataset,
        batch: Batch,
        *,
        is_approximate: bool,
        core: _core.Resources,
    ) -> Floats:
        """Leave-one-out comes from one fit, exactly, so ``is_approximate`` changes nothing."""
        if not batch.is_leave_one_out():
            return _core.held_out(model, dataset.core_data(), batch, core)["outputs"]
        residuals = _core.loo_residuals(dataset.core_data(), model.candidates, core)
        residuals = residuals.reshape(len(model.candidates), -1)
        check_determined(residuals, core, dataset.row_numbers)
        np.subtract(dataset.truth, residuals, out=residuals)
        return residuals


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
        self.size = size
        self.direction = direction

    def _settings(self) -> _core.Settings:
        direction = choice("direction", self.direction, ("forward", "backward"))
        return {"size": integer("size", self.size, 0), "is_backward": direction == "backward"}

    def _complexity(self) -> tuple[float, ...]:
        return (self._settings()["size"],)

    def _check(self, candidates: Sequence[_core.Settings], dataset: Dataset) -> None:
        largest = max(settings["size"] for settings in candidates)
        integer("size", largest, 0, dataset.core_data().x.shape[1])

    def _keep(self, fitted: dict[str, Floats]) -> None:
        self._selected = fitted["selected"].ravel().astype(int).tolist()
        super()._keep(fitted)

    @property
    def selected_(self) -> list[Any]:
        """The chosen columns, by name if they have names; the first to enter or last to leave first."""
        self._check_fitted()
        return self._coding.identify(self._selected)
