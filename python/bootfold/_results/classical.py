"""Classical summaries, laid out as R does."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._data.types import Floats
from .base import (
    Interval,
    Layout,
    Result,
    frozen,
    omission_note,
    percent,
    show,
    show_interval,
    show_pvalue,
)
from .laws import two_sided_t, upper_f


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Result):
    names: tuple[str, ...]
    coefficients: Floats
    standard_errors: Floats
    residuals: Floats
    degrees_of_freedom: int
    n_omitted: int

    @property
    def p_values(self) -> Floats:
        raise NotImplementedError

    def _ratios(self) -> Floats:
        with np.errstate(all="ignore"):
            return frozen(self.coefficients / self.standard_errors)

    def _summary(self, title: str, letter: str, residuals: str, notes: list[str]) -> Layout:
        columns = zip(
            self.names,
            self.coefficients,
            self.standard_errors,
            self._ratios(),
            self.p_values,
            strict=True,
        )
        rows = [
            [name, show(value, error / 10), show(error), f"{ratio:.2f}", show_pvalue(p)]
            for name, value, error, ratio, p in columns
        ]
        quartiles = zip(
            ("min", "1Q", "median", "3Q", "max"),
            np.quantile(self.residuals, np.linspace(0, 1, 5)),
            strict=True,
        )
        notes = [
            f"{residuals}: {', '.join(f'{name} {show(value)}' for name, value in quartiles)}",
            *notes,
        ]
        header = ["", "estimate", "std. error", f"{letter} value", "p-value"]
        return Layout(
            f"{title} of {len(self.residuals):,} rows",
            header,
            rows,
            notes + omission_note(self.n_omitted),
        )

    def _columns(self) -> dict[str, Any]:
        return {
            "statistic": list(self.names),
            "estimate": self.coefficients,
            "standard_error": self.standard_errors,
            "ratio": self._ratios(),
            "pvalue": self.p_values,
        }


_SHARED = (
    "names",
    "coefficients",
    "standard_errors",
    "p_values",
    "residuals",
    "degrees_of_freedom",
    "n_omitted",
)


@dataclass(frozen=True, eq=False, repr=False)
class OLSResult(Regression):
    """A least-squares fit. Arrays are in the order of ``names``, the intercept first.

    Attributes
    ----------
    names, coefficients, standard_errors, residuals
    degrees_of_freedom, residual_standard_error, r_squared, n_omitted
        Without an intercept, R² compares with a prediction of zero, as in R.
    robust_standard_errors
        HC3, which allows the noise's variance to differ between rows. It is infinite for a
        coefficient that one row alone determines, and ``None`` in a result stored by 0.1.0.

    Examples
    --------
    >>> result = bf.ols({"dose": [0, 1, 2, 3]}, [1, 3, 5, 8])
    >>> result.names, result.degrees_of_freedom
    (('(Intercept)', 'dose'), 2)
    """

    residual_standard_error: float
    r_squared: float
    intercept: bool
    robust_standard_errors: Floats | None = None

    _stored = (
        *_SHARED,
        "t_values",
        "residual_standard_error",
        "r_squared",
        "adjusted_r_squared",
        "f_statistic",
        "f_pvalue",
        "intercept",
        "robust_standard_errors",
    )

    @property
    def t_values(self) -> Floats:
        """Each coefficient over its standard error."""
        return self._ratios()

    @property
    def p_values(self) -> Floats:
        """Two-sided, for a coefficient of zero."""
        pairs = zip(self.coefficients, self.standard_errors, strict=True)
        return frozen(np.array([two_sided_t(*pair, self.degrees_of_freedom) for pair in pairs]))

    @property
    def adjusted_r_squared(self) -> float:
        """R² with each sum of squares over its degrees of freedom."""
        return (
            1
            - (1 - self.r_squared)
            * (len(self.residuals) - self.intercept)
            / self.degrees_of_freedom
        )

    @property
    def f_statistic(self) -> float:
        """For the hypothesis that every slope is zero."""
        odds = math.inf if self.r_squared == 1 else self.r_squared / (1 - self.r_squared)
        return odds * self.degrees_of_freedom / (len(self.names) - self.intercept)

    @property
    def f_pvalue(self) -> float:
        """The p-value of `f_statistic`."""
        return upper_f(self.f_statistic, len(self.names) - self.intercept, self.degrees_of_freedom)

    def _layout(self) -> Layout:
        degrees = f"{self.degrees_of_freedom:,} degrees of freedom"
        notes = [
            f"Residual standard error {show(self.residual_standard_error)} on {degrees}",
            f"R² {self.r_squared:.4f}, adjusted {self.adjusted_r_squared:.4f}",
            f"F {show(self.f_statistic)} on {len(self.names) - self.intercept} and {degrees}, "
            f"p-value {show_pvalue(self.f_pvalue)}",
        ]
        layout = self._summary("Least squares", "t", "Residuals", notes)
        if self.robust_standard_errors is None:
            return layout
        pairs = zip(layout.rows, self.robust_standard_errors, strict=True)
        return layout._replace(
            header=[*layout.header, "robust std. error (HC3)"],
            rows=[[*row, show(error)] for row, error in pairs],
        )

    def _columns(self) -> dict[str, Any]:
        columns = super()._columns()
        if self.robust_standard_errors is not None:
            columns["robust_standard_error"] = self.robust_standard_errors
        return columns


@dataclass(frozen=True, eq=False, repr=False)
class LogisticResult(Regression):
    """A logistic fit. Arrays are in the order of ``names``, the intercept first.

    Attributes
    ----------
    names, coefficients, standard_errors
    residuals
        Deviance residuals.
    degrees_of_freedom, deviance, null_deviance, n_omitted

    Examples
    --------
    >>> round(bf.logistic([0, 0, 1, 1], [0, 1, 0, 1]).deviance / np.log(2).item(), 6)
    8.0
    """

    deviance: float
    null_deviance: float

    _stored = (*_SHARED, "z_values", "deviance", "null_deviance", "aic")

    @property
    def z_values(self) -> Floats:
        """Each coefficient over its standard error."""
        return self._ratios()

    @property
    def p_values(self) -> Floats:
        """Two-sided, for a coefficient of zero."""
        return frozen(2 * _core.normal_cdf(-np.abs(self.z_values)))

    @property
    def aic(self) -> float:
        """The deviance plus twice the number of coefficients."""
        return self.deviance + 2 * len(self.names)

    def _layout(self) -> Layout:
        notes = [
            f"Null deviance {self.null_deviance:.1f} on {len(self.residuals) - 1:,} degrees of "
            "freedom",
            f"Residual deviance {self.deviance:.1f} on {self.degrees_of_freedom:,} degrees of "
            f"freedom, AIC {self.aic:.1f}",
        ]
        return self._summary("Logistic regression", "z", "Deviance residuals", notes)


@dataclass(frozen=True, eq=False, repr=False)
class VarianceResult(Result):
    """A variance, with the uncertainty that it would have if the data were normal.

    Examples
    --------
    >>> round(bf.classical_variance([1, 2, 3]).estimate, 6)
    1.0
    """

    estimate: float
    standard_error: float
    confidence_interval: Interval
    confidence_level: float
    n_rows: int
    n_omitted: int

    def _layout(self) -> Layout:
        error = self.standard_error
        header = ["", "estimate", "std. error", f"{percent(self.confidence_level)} interval"]
        row = [
            "var",
            show(self.estimate, error),
            show(error, error),
            show_interval(*self.confidence_interval, error),
        ]
        return Layout(
            f"Variance of {self.n_rows:,} rows, taken to be normal",
            header,
            [row],
            omission_note(self.n_omitted),
        )

    def _columns(self) -> dict[str, Any]:
        low, high = self.confidence_interval
        return {
            "statistic": ["var"],
            "estimate": [self.estimate],
            "standard_error": [self.standard_error],
            "low": [low],
            "high": [high],
        }
