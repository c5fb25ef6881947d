"""The textbook formulas that the bootstrap is measured against."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import counted, flag, fraction, omits, warn
from .._data.resources import all_threads
from .._data.table import vector_of
from .._data.types import Array, Floats, NanPolicy
from .._results.base import Interval
from .._results.classical import LogisticResult, OLSResult, VarianceResult
from .._validation.compiled import CoreModel
from .._validation.dataset import Dataset
from ._polynomial import parameters_in


def _coefficient_names(dataset: Dataset, intercept: bool) -> tuple[str, ...]:
    """The names of the coefficients, of which there must be fewer than rows."""
    assert dataset.coding is not None
    names = ("(Intercept)",) * intercept + tuple(dataset.coding.names())
    if dataset.n_rows <= len(names):
        raise ValueError(
            f"{len(names)} coefficients need more than {counted(dataset.n_rows, 'complete row')}"
        )
    return names


def _check_rank(X: Floats, rank: float, names: tuple[str, ...], intercept: bool) -> None:
    """Refuses collinear columns, and names the one that adds least to those before it."""
    if rank < X.shape[1]:
        centred = X - X.mean(axis=0) * intercept
        sizes = np.maximum(np.abs(X).max(axis=0), 1e-300)
        novelty = np.abs(np.diag(np.linalg.qr(centred, "r"))) / sizes
        name = names[intercept + int(novelty.argmin())]
        raise ValueError(
            f"{name!r} is constant, or a combination of other columns, so it has no "
            "coefficient of its own; drop it"
        )


def _norm(values: Array, core: _core.Resources) -> float:
    """The Euclidean length, at any scale."""
    mean, about_the_mean, _ = _core.summarize(values, core)
    return math.hypot(mean * math.sqrt(len(values)), about_the_mean)


def ols(X: Any, y: Any, *, intercept: bool = True, nan_policy: NanPolicy = "raise") -> OLSResult:
    """Least squares, with the classical standard errors, and robust ones (HC3) beside them.

    The classical ones, and the t values and p-values, assume that the noise has a constant variance.

    Parameters
    ----------
    X : array or table
        Categorical columns are dummy-coded.
    y : array of shape (n,)
    intercept : bool
    nan_policy : {"raise", "omit"}

    Returns
    -------
    OLSResult

    Examples
    --------
    >>> bf.ols([0, 1, 2, 3], [1, 3, 5, 8]).coefficients
    array([0.8, 2.3])
    """
    intercept = flag("intercept", intercept)
    core = all_threads()
    dataset = Dataset(X, vector_of(y, "y"), omit=omits(nan_policy), core=core)
    names = _coefficient_names(dataset, intercept)
    data = dataset.core_data()
    response = data.y
    model = CoreModel("linear", [{"degree": 1, "intercept": intercept, "with_errors": True}])
    fitted = _core.fit(model, data, core)
    _check_rank(data.x, fitted["rank"].item(), names, intercept)
    residuals = _core.predict(model, parameters_in(fitted), data.x, core)[0]
    np.subtract(response, residuals, out=residuals)
    degrees_of_freedom = len(response) - len(names)
    first = 1 - intercept
    noise = _norm(residuals, core)
    total = _core.summarize(response, core)[1] if intercept else _norm(response, core)
    sigma = noise / math.sqrt(degrees_of_freedom)
    unexplained = (noise / total) ** 2 if total else math.nan
    return OLSResult(
        names=names,
        coefficients=fitted["raw_coefficients"][0, first:],
        standard_errors=sigma * fitted["standard_errors"][0, first:],
        residuals=residuals,
        degrees_of_freedom=degrees_of_freedom,
        n_omitted=dataset.n_omitted,
        residual_standard_error=sigma,
        r_squared=1 - unexplained,
        intercept=intercept,
        robust_standard_errors=fitted["robust_standard_errors"][first:, 0],
    )


def logistic(
    X: Any, y: Any, *, positive: Any = None, nan_policy: NanPolicy = "raise"
) -> LogisticResult:
    """Logistic regression, with the classical standard errors from the likelihood's curvature.

    Parameters
    ----------
    X : array or table
        Categorical columns are dummy-coded.
    y : array of shape (n,)
        Two classes, or any number with ``positive`` naming one against the rest.
    positive : optional
        The class whose probability is modelled; by default the larger of two.
    nan_policy : {"raise", "omit"}

    Returns
    -------
    LogisticResult

    Examples
    --------
    >>> bf.logistic([0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1]).coefficients.round(4)
    array([-0.6931,  1.3863])
    """
    core = all_threads()
    dataset = Dataset(
        X,
        vector_of(y, "y"),
        is_classification=True,
        positive=positive,
        omit=omits(nan_policy),
        core=core,
    )
    names = _coefficient_names(dataset, intercept=True)
    if len(dataset.labels.levels) < 2:
        raise ValueError("y has only one class")
    assert dataset.classes is not None
    outcome = (dataset.labels.codes == dataset.classes.require_positive("logistic")).astype(
        np.float64
    )
    data = dataset.core_data()._replace(y=outcome)
    model = CoreModel("logistic", [{"degree": 1, "with_errors": True}], classes=2)
    fitted = _core.fit(model, data, core)
    _check_rank(data.x, fitted["rank"].item(), names, intercept=True)
    if fitted["is_separated"].item():
        warn(
            "a plane separates the classes, so some coefficients are really infinite, and their "
            "standard errors mean nothing"
        )
    signs = 2 * outcome - 1
    proportion = np.count_nonzero(outcome) / len(outcome)
    against = _core.predict(model, parameters_in(fitted), data.x, core)[0] * -signs
    # numpy's logaddexp takes five times as long. Past 700 the logarithm is its argument.
    deviances = 2 * np.maximum(np.log1p(np.exp(np.minimum(against, 700))), against)
    null_deviance = (
        -2
        * len(outcome)
        * (proportion * math.log(proportion) + (1 - proportion) * math.log1p(-proportion))
    )
    degrees_of_freedom = len(outcome) - len(names)
    return LogisticResult(
        names=names,
        coefficients=fitted["raw_coefficients"][0],
        standard_errors=fitted["standard_errors"][0],
        residuals=signs * np.sqrt(deviances),
        degrees_of_freedom=degrees_of_freedom,
        n_omitted=dataset.n_omitted,
        deviance=float(deviances.sum()),
        null_deviance=float(null_deviance),
    )


def classical_variance(
    x: Any, *, confidence_level: float = 0.95, nan_policy: NanPolicy = "raise"
) -> VarianceResult:
    """The variance, with the standard error and chi-squared interval that hold for normal data.

    With heavier tails both are too small, however many rows there are; `bootstrap` is not.

    Parameters
    ----------
    x : array of shape (n,)
    confidence_level : float
    nan_policy : {"raise", "omit"}

    Returns
    -------
    VarianceResult

    Examples
    --------
    >>> round(bf.classical_variance([1, 2, 3]).standard_error, 6)
    1.0
    """
    level = fraction("confidence_level", confidence_level)
    column = vector_of(x, "x").at(0)
    incomplete = column.unusable_numbers(omits(nan_policy), all_threads())
    values = column.numbers() if incomplete is None else column.numbers()[~incomplete]
    if (degrees_of_freedom := len(values) - 1) < 1:
        raise ValueError(f"x has {counted(len(values), 'complete row')}, and at least 2 are needed")
    norm = _core.summarize(values, all_threads())[1]
    squares = norm * norm
    interval = Interval(
        *(
            squares / _core.chi_squared_quantile((1 + side * level) / 2, degrees_of_freedom)
            for side in (1, -1)
        )
    )
    return VarianceResult(
        estimate=squares / degrees_of_freedom,
        standard_error=squares / degrees_of_freedom * math.sqrt(2 / degrees_of_freedom),
        confidence_interval=interval,
        confidence_level=level,
        n_rows=len(values),
        n_omitted=len(column) - len(values),
    )
