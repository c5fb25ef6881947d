"""The textbook formulas that the bootstrap is measured against."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import counted, flag, fraction, omits, warn
from .._data.columns import Column, either, plain_values
from .._data.features import PLAIN_FIT, features_of
from .._data.resources import all_threads
from .._data.table import check_aligned, table_of, vector_of
from .._data.types import Array, Flags, Floats, NanPolicy
from .._results.base import Interval
from .._results.classical import LogisticResult, OLSResult, VarianceResult
from ..stats._metrics import Classes


class Design(NamedTuple):
    X: Floats
    names: tuple[str, ...]
    y: Column
    kept: Flags | slice
    n_omitted: int

    @classmethod
    def of(
        cls, X: Any, y: Any, intercept: bool, has_classes: bool, nan_policy: NanPolicy
    ) -> Design:
        tables, omit = [table_of(X, "X"), vector_of(y, "y")], omits(nan_policy)
        check_aligned(tables)
        (matrix, coding, incomplete), column = (
            features_of(tables[0], omit, all_threads()),
            tables[1].at(0),
        )
        incomplete = either(
            incomplete,
            column.unusable_labels(omit) if has_classes else column.unusable_numbers(omit),
        )
        kept = slice(None) if incomplete is None else ~incomplete
        matrix, names = matrix[kept], ("(Intercept)",) * intercept + tuple(coding.names())
        if len(matrix) <= len(names):
            raise ValueError(
                f"{len(names)} coefficients need more than {counted(len(matrix), 'complete row')}"
            )
        return cls(matrix, names, column, kept, len(column) - len(matrix))

    def check_rank(self, rank: int, intercept: bool) -> None:
        if rank < self.X.shape[1]:
            centred = self.X - self.X.mean(axis=0) * intercept
            new_parts = np.abs(np.diag(np.linalg.qr(centred, "r"))) / np.maximum(
                np.abs(self.X).max(axis=0), 1e-300
            )
            name = self.names[intercept + int(new_parts.argmin())]
            raise ValueError(
                f"{name!r} is constant, or a combination of other columns, so it has no "
                "coefficient of its own; drop it"
            )


def _norm(values: Array, core: _core.Resources) -> float:
    """The Euclidean length, at any scale."""
    mean, about_the_mean, _ = _core.summarize(values, core)
    return math.hypot(mean * math.sqrt(len(values)), about_the_mean)


def ols(X: Any, y: Any, *, intercept: bool = True, nan_policy: NanPolicy = "raise") -> OLSResult:
    """Least squares, with the classical standard errors that assume constant variance.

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
    intercept, core = flag("intercept", intercept), all_threads()
    design = Design.of(X, y, intercept, False, nan_policy)
    response = design.y.numbers()[design.kept]
    (frames, own, raw), _, rank, errors = _core.linear_fit(
        (design.X, response, None), intercept, PLAIN_FIT, core
    )
    design.check_rank(rank, intercept)
    residuals = _core.predict(design.X, 1, frames, own, core)[0]
    np.subtract(response, residuals, out=residuals)
    degrees, first = len(response) - len(design.names), 1 - intercept
    noise, total = (
        _norm(residuals, core),
        _core.summarize(response, core)[1] if intercept else _norm(response, core),
    )
    sigma = noise / math.sqrt(degrees)
    unexplained = (noise / total) ** 2 if total else math.nan
    return OLSResult(
        design.names,
        raw[0, first:],
        sigma * np.array(errors[first:]),
        residuals,
        degrees,
        design.n_omitted,
        sigma,
        1 - unexplained,
        intercept,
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
    design, core = Design.of(X, y, True, True, nan_policy), all_threads()
    labels = design.y.labels().take(design.kept) if design.n_omitted else design.y.labels()
    if len(labels.levels) < 2:
        raise ValueError("y has only one class")
    outcome = (
        labels.codes
        == Classes.of(plain_values(labels.levels), positive, "y").require_positive("logistic")
    ).astype(np.float64)
    (frames, own, raw), is_separated, rank, errors = _core.logistic_fit(
        (design.X, outcome, None), 2, PLAIN_FIT, True, core
    )
    design.check_rank(rank, True)
    if is_separated:
        warn(
            "a plane separates the classes, so some coefficients are really infinite, and their "
            "standard errors mean nothing"
        )
    signs, share = 2 * outcome - 1, np.count_nonzero(outcome) / len(outcome)
    against = _core.predict(design.X, 1, frames, -own, core)[0] * signs
    # numpy's logaddexp takes five times as long. Past 700 the logarithm is its argument.
    deviances = 2 * np.maximum(np.log1p(np.exp(np.minimum(against, 700))), against)
    null_deviance = -2 * len(outcome) * (share * math.log(share) + (1 - share) * math.log1p(-share))
    degrees = len(outcome) - len(design.names)
    return LogisticResult(
        design.names,
        raw[0],
        np.array(errors),
        signs * np.sqrt(deviances),
        degrees,
        design.n_omitted,
        float(deviances.sum()),
        float(null_deviance),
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
    level, column = fraction("confidence_level", confidence_level), vector_of(x, "x").at(0)
    incomplete = column.unusable_numbers(omits(nan_policy), all_threads())
    values = column.numbers() if incomplete is None else column.numbers()[~incomplete]
    if (degrees := len(values) - 1) < 1:
        raise ValueError(f"x has {counted(len(values), 'complete row')}, and at least 2 are needed")
    norm = _core.summarize(values, all_threads())[1]
    squares = norm * norm
    interval = Interval(
        *(squares / _core.chi_squared_quantile((1 + side * level) / 2, degrees) for side in (1, -1))
    )
    return VarianceResult(
        squares / degrees,
        squares / degrees * math.sqrt(2 / degrees),
        interval,
        level,
        len(values),
        len(column) - len(values),
    )
