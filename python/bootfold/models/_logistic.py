"""Logistic regression."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import warn
from .._data.types import Array, Floats
from .._validation.compiled import NO_APPROXIMATION, CoreModel
from .._validation.dataset import Dataset
from .._validation.predictions import Predictions
from .._validation.splits.batches import Batch
from ._polynomial import Polynomial, parameters_in

_SEPARATED = (
    "a plane separates the classes, so the coefficients grow without bound and the probabilities "
    "are too sure; set ridge above 0"
)


def _probabilities(odds: Floats) -> Floats:
    """A row for each class, from the log-odds of each but the first against the first."""
    probabilities = np.concatenate([np.zeros((1, odds.shape[1])), odds])
    probabilities -= probabilities.max(axis=0)
    np.exp(probabilities, out=probabilities)
    probabilities /= probabilities.sum(axis=0)
    return probabilities


def _likeliest(odds: Floats) -> Array:
    """Each row's likeliest class. A probability of exactly one half goes to the second class."""
    return (
        odds[0] >= 0
        if len(odds) == 1
        else np.where(odds.max(axis=0) > 0, odds.argmax(axis=0) + 1, 0)
    )


class Logistic(Polynomial):
    """Logistic regression on a polynomial in the columns; multinomial for more than two classes.

    It minimises deviance + ``ridge``·|b|², where ``b`` are the slopes of the raw terms, so
    ``ridge`` is scikit-learn's ``1 / C``. If a plane separates the classes it warns, and still
    predicts. With two classes, ``cv="approximate-loo"`` needs only one fit.

    Parameters
    ----------
    degree : int
        The degree of the polynomial, interactions included.
    ridge : float

    Attributes
    ----------
    classes_ : ndarray
    intercept_, coef_ : ndarray
        Shaped as in scikit-learn: one row for two classes, and otherwise one for each class.

    Examples
    --------
    >>> model = bf.models.Logistic().fit([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> model.predict([0, 7]).tolist()
    ['no', 'yes']
    """

    _estimator_type = "classifier"
    _core_name = "logistic"

    def __init__(self, degree: int = 1, ridge: float = 0.0) -> None:
        self.degree = degree
        self.ridge = ridge

    def _keep(self, fitted: dict[str, Floats]) -> None:
        if fitted["is_separated"].item() and self.ridge == 0:
            warn(_SEPARATED)
        super()._keep(parameters_in(fitted))
        raw = fitted["raw_coefficients"]
        if len(raw) > 1:
            raw = np.concatenate([np.zeros_like(raw[:1]), raw])
            raw -= raw.mean(axis=0)
        self.intercept_ = raw[:, 0]
        self.coef_ = raw[:, 1:]

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class in ``classes_``."""
        return _probabilities(self._outputs(X)).T

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row."""
        likeliest = _likeliest(self._outputs(X))
        return self.classes_.take(likeliest)

    def _predictions(self, outputs: Floats) -> Predictions:
        return Predictions(_likeliest(outputs).astype(np.float64), _probabilities(outputs))

    def _held_out_outputs(
        self,
        model: CoreModel,
        dataset: Dataset,
        batch: Batch,
        *,
        is_approximate: bool,
        core: _core.Resources,
    ) -> Floats:
        if is_approximate and not batch.is_leave_one_out():
            raise ValueError(NO_APPROXIMATION)
        if is_approximate and len(dataset.levels) > 2:
            raise ValueError(
                f'cv="approximate-loo" is for 2 classes, not {len(dataset.levels)}; use cv="loo" or '
                "K-fold"
            )
        held_out = _core.held_out(
            model, dataset.core_data(), None if is_approximate else batch, core
        )
        if held_out["is_separated"]:
            warn(_SEPARATED)
        return held_out["outputs"]
