"""Leave-one-out for least squares from a single fit: arrays in, arrays out."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import flag, non_negative
from .._data.columns import SERIAL, is_clean
from .._data.resources import Resources
from .._data.table import vector_of
from .._data.types import Array, Floats
from .dataset import CoreData, Dataset

#: A fit to fewer values than this is over before threads or a bar could start.
_SMALL = 10_000


def _is_small(X: Any, n_jobs: int | None, progress: bool | None) -> bool:
    return n_jobs is None and progress is None and getattr(X, "size", _SMALL) < _SMALL


def _data(X: Any, y: Any, sample_weight: Any, core: _core.Resources) -> CoreData:
    # Clean arrays skip the tables, which would take longer than a small fit does.
    if sample_weight is None and is_clean(X, 2, core):
        if y is None:
            return CoreData(X, np.zeros(len(X)))
        if is_clean(y, 1, core) and len(X) == len(y):
            return CoreData(X, y)
    target = None if y is None else vector_of(y, "y")
    return Dataset(X, target, sample_weight=sample_weight, core=core).core_data()


def _settings(ridge: float, intercept: bool) -> _core.Settings:
    return {
        "degree": 1,
        "ridge": non_negative("ridge", ridge),
        "intercept": flag("intercept", intercept),
    }


def check_determined(
    residuals: Floats, core: _core.Resources, row_numbers: Array | None = None
) -> None:
    """Refuses a row of leverage 1, whose residual the core marks with NaN."""
    if (position := _core.first_non_finite(residuals, core)) is not None:
        row = position % residuals.shape[-1]
        raise ValueError(
            f"row {row if row_numbers is None else row_numbers[row]} has leverage 1: the other "
            "rows say nothing about it, so it has no leave-one-out prediction; set ridge above 0, "
            "or drop the column that singles it out"
        )


def loo_residuals(
    X: Any,
    y: Any,
    *,
    ridge: float = 0.0,
    intercept: bool = True,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Floats:
    """Each row's residual from the least-squares fit to all the other rows.

    One fit gives them all, as ``e / (1 - h)`` with ``e`` the residual and ``h`` the `leverage`.

    Parameters
    ----------
    X : array or table of shape (n, p)
    y : array of shape (n,)
    ridge : float
        The penalty on the squared slopes of the raw columns.
    intercept : bool
        Whether to fit an intercept, which is never penalised.
    sample_weight : array of shape (n,), optional
        Weights for the fit. The residuals are returned unweighted.
    n_jobs, progress
        As in `bootstrap`.

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> bf.loo_residuals([0, 1, 2, 3], [0, 1, 2, 7]).round(2)
    array([ 2.67, -0.57, -2.29,  4.  ])
    """
    if y is None:
        raise TypeError("y must be an array, not None")
    settings = _settings(ridge, intercept)
    if _is_small(X, n_jobs, progress):
        return _residuals(_data(X, y, sample_weight, SERIAL), settings, SERIAL)
    with Resources(n_jobs, progress) as resources:
        return _residuals(_data(X, y, sample_weight, resources.quiet), settings, resources.core)


def _residuals(data: CoreData, settings: _core.Settings, core: _core.Resources) -> Floats:
    residuals = _core.loo_residuals(data, [settings], core)
    check_determined(residuals, core)
    return residuals


def leverage(
    X: Any,
    *,
    ridge: float = 0.0,
    intercept: bool = True,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Floats:
    """The diagonal of the hat matrix: how much each row's own response decides its fitted value.

    Parameters
    ----------
    X, ridge, intercept, sample_weight, n_jobs, progress
        As in `loo_residuals`.

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> bf.leverage([0, 1, 2, 3])
    array([0.7, 0.3, 0.3, 0.7])
    """
    settings = _settings(ridge, intercept)
    if _is_small(X, n_jobs, progress):
        return _core.leverage(_data(X, None, sample_weight, SERIAL), settings, SERIAL)
    with Resources(n_jobs, progress) as resources:
        return _core.leverage(
            _data(X, None, sample_weight, resources.quiet), settings, resources.core
        )
