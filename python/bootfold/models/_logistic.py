"""Logistic regression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .. import _core
from .._data.arguments import warn
from .._data.resources import all_threads
from .._data.types import Array, Floats
from .._validation.estimator import NO_APPROXIMATION
from .._validation.losses import Predictions
from .._validation.splits.batches import Batch
from .._validation.task import Task
from ._polynomial import Polynomial

_SEPARATED = (
    "a plane separates the classes, so the coefficients grow without bound and the probabilities "
    "are too sure; set ridge above 0"
)


def _probabilities(odds: Floats) -> Floats:
    """A row for each class, from the log-odds of each but the first against the first."""
    shares = np.concatenate([np.zeros((1, odds.shape[1])), odds])
    shares -= shares.max(axis=0)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=0)
    return shares


def _likeliest(odds: Floats) -> Array:
    """A probability of exactly one half goes to the second class."""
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

    def __init__(self, degree: int = 1, ridge: float = 0.0) -> None:
        self.degree, self.ridge = degree, ridge

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to these rows."""
        core, candidate = all_threads(), self._candidate()
        data = self._training_data(X, y, sample_weight, core)
        polynomial, is_separated, *_ = _core.logistic_fit(
            data, len(self.classes_), candidate, False, core
        )
        if is_separated and self.ridge == 0:
            warn(_SEPARATED)
        raw = self._keep(polynomial)
        if len(raw) > 1:
            raw = np.concatenate([np.zeros_like(raw[:1]), raw])
            raw -= raw.mean(axis=0)
        self.intercept_, self.coef_ = raw[:, 0], raw[:, 1:]
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class in ``classes_``."""
        return _probabilities(self._linear_predictor(X)).T

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row."""
        likeliest = _likeliest(self._linear_predictor(X))
        return self.classes_.take(likeliest)

    def _held_out(
        self,
        models: Sequence[Self],
        task: Task,
        batch: Batch,
        is_approximate: bool,
        core: _core.Resources,
    ) -> list[Predictions]:
        if is_approximate and not batch.is_leave_one_out():
            raise ValueError(NO_APPROXIMATION)
        if is_approximate and len(task.levels) > 2:
            raise ValueError(
                f'cv="approximate-loo" is for 2 classes, not {len(task.levels)}; use cv="loo" or '
                "K-fold"
            )
        candidates, splits = (
            [model._candidate() for model in models],
            None if is_approximate else batch.for_core(),
        )
        odds, is_separated = _core.logistic_held_out(
            task.core_data(), len(task.levels), splits, candidates, core
        )
        if is_separated:
            warn(_SEPARATED)
        by_model = odds.reshape(len(models), len(task.levels) - 1, -1)
        return [
            Predictions(_likeliest(own).astype(np.float64), _probabilities(own)) for own in by_model
        ]
