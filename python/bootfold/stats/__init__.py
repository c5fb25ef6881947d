"""Built-in statistics, which run compiled.

Each takes its columns by name or position, and none where the data leave no choice. A statistic
of one column, with none named, is computed for each. Definitions are numpy's, SciPy's and
scikit-learn's. For the metrics of classes, ``positive`` defaults to the larger of two, and
``average`` is ``"macro"``, ``"weighted"`` or ``"micro"`` for more.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._data.arguments import choice, finite, non_negative, number, share
from .._data.types import Key
from ._expression import Named, Statistic
from ._families import Coefficients, Count, OfClasses, OfEachColumn, OfNumbers, Proportion
from ._metrics import AVERAGES
from ._terms import NON_NEGATIVE

__all__ = [
    "Statistic",
    "accuracy",
    "alpha",
    "auc",
    "average_precision",
    "brier",
    "corr",
    "count",
    "cov",
    "error_rate",
    "f1",
    "false_negative_rate",
    "false_positive_rate",
    "iqr",
    "kurtosis",
    "log_loss",
    "logistic",
    "mae",
    "mean",
    "median",
    "mse",
    "ols",
    "precision",
    "proportion",
    "quantile",
    "r2",
    "recall",
    "rmse",
    "skew",
    "spearman",
    "std",
    "sum",
    "trimmed_mean",
    "var",
]


def _keys(keys: Key | Sequence[Key] | None) -> tuple[Key | None, ...]:
    return tuple(keys) if hasattr(keys, "__len__") and not isinstance(keys, str) else (keys,)  # type: ignore[arg-type]


def _given(**settings: Any) -> tuple[tuple[str, Any], ...]:
    return tuple((name, value) for name, value in settings.items() if value is not None)


def _option(name: str, value: float, default: float) -> dict[str, Any]:
    """The fields of a statistic that has one option."""
    return {"options": (value,), "settings": () if value == default else ((name, value),)}


def _of_classes(
    name: str, truth: Key | None, prediction: Any, positive: Any = None, average: str | None = None
) -> Statistic:
    if average in (None, "binary"):
        return OfClasses(name, (truth, *_keys(prediction)), settings=_given(positive=positive))
    if positive is not None:
        raise ValueError("pass positive or average, not both: an average is over every class")
    average = choice("average", average, AVERAGES)
    return OfClasses(name, (truth, *_keys(prediction)), f"{name}_{average}", average=average)


def count(column: Key | None = None) -> Statistic:
    """The number of rows, or of those in which a column is present.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], "count").estimate
    4.0
    """
    return Count("count", (column,))


def sum(column: Key | None = None) -> Statistic:
    """The total.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], "sum").estimate
    12.0
    """
    return OfEachColumn("sum", (column,))


def mean(column: Key | None = None, *, weights: Key | None = None) -> Statistic:
    """The arithmetic mean, perhaps weighted by another column.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], "mean").estimate
    3.0
    """
    return (
        OfEachColumn("mean", (column,))
        if weights is None
        else OfEachColumn("weighted_mean", (column, weights))
    )


def proportion(
    column: Key | None = None, above: float | None = None, *, positive: Any = None
) -> Statistic:
    """The share of the rows that are over ``above``, or else of the positive class.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], bf.stats.proportion(above=2)).estimate
    0.5
    """
    if above is not None and positive is not None:
        raise ValueError("pass above or positive, not both")
    above = None if above is None else finite("above", above)
    return Proportion("proportion", (column,), settings=_given(above=above, positive=positive))


def var(column: Key | None = None, *, ddof: float = 1) -> Statistic:
    """The variance, with ``n - ddof`` as the divisor.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], bf.stats.var(ddof=0)).estimate
    3.5
    """
    return OfEachColumn("var", (column,), **_option("ddof", non_negative("ddof", ddof), 1))


def std(column: Key | None = None, *, ddof: float = 1) -> Statistic:
    """The standard deviation, with ``n - ddof`` as the divisor.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], "std").estimate
    2.160...
    """
    return OfEachColumn("std", (column,), **_option("ddof", non_negative("ddof", ddof), 1))


def skew(column: Key | None = None) -> Statistic:
    """The skewness, without SciPy's optional correction for bias.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], "skew").estimate
    0.687...
    """
    return OfEachColumn("skew", (column,))


def kurtosis(column: Key | None = None) -> Statistic:
    """The excess kurtosis, without SciPy's optional correction for bias.

    Examples
    --------
    >>> bf.jackknife([0, 0, 1, 1], "kurtosis").estimate
    -2.0
    """
    return OfEachColumn("kurtosis", (column,))


def cov(x: Key | None = None, y: Key | None = None, *, ddof: float = 1) -> Statistic:
    """The covariance, with ``n - ddof`` as the divisor.

    Examples
    --------
    >>> bf.jackknife([[1, 2], [2, 1], [3, 6], [6, 7]], "cov").estimate
    5.333...
    """
    return OfNumbers("cov", (x, y), **_option("ddof", non_negative("ddof", ddof), 1))


def corr(x: Key | None = None, y: Key | None = None) -> Statistic:
    """Pearson's correlation.

    Examples
    --------
    >>> bf.jackknife([[1, 2], [2, 1], [3, 6], [6, 7]], "corr").estimate
    0.838...
    """
    return OfNumbers("corr", (x, y))


def alpha(x: Key | None = None, y: Key | None = None) -> Statistic:
    """The first asset's share in the two-asset portfolio of least variance.

    That is ``(var y - cov) / (var x + var y - 2 cov)``.

    Examples
    --------
    >>> bf.jackknife([[1, 2], [2, 1], [3, 6], [6, 7]], "alpha").estimate
    1.25
    """
    return OfNumbers("alpha", (x, y))


def median(column: Key | None = None) -> Statistic:
    """The middle value, or halfway between the middle two.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], "median").estimate
    2.5
    """
    return OfEachColumn("quantile", (column,), "median", options=(0.5,))


def quantile(column: Key | None = None, q: float = 0.5) -> Statistic:
    """The ``q`` quantile, interpolated linearly as in numpy.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], bf.stats.quantile(q=0.75)).estimate
    3.75
    """
    if hasattr(q, "__len__"):
        raise TypeError(
            "q must be one level; for several, pass a list of statistics, such as "
            "[bf.stats.quantile(q=q) for q in levels]"
        )
    if isinstance(column, float):
        raise TypeError(
            f"the first argument is a column; for the level, write quantile(q={column})"
        )
    return OfEachColumn(
        "quantile", (column,), f"quantile {share('q', q):.15g}", options=(float(q),)
    )


def iqr(column: Key | None = None) -> Statistic:
    """The upper quartile less the lower.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], "iqr").estimate
    2.0
    """
    difference = quantile(column, q=0.75) - quantile(column, q=0.25)
    return Named((difference,), "iqr" if column is None else f"iqr({column})", NON_NEGATIVE)


def trimmed_mean(column: Key | None = None, cut: float = 0.1) -> Statistic:
    """The mean without the share ``cut`` of the rows at each end, rounded down.

    Examples
    --------
    >>> bf.jackknife([1, 2, 3, 6], bf.stats.trimmed_mean(cut=0.25)).estimate
    2.5
    """
    cut = number("cut", cut, "at least 0 and under 0.5", lambda cut: 0 <= cut < 0.5)
    return OfEachColumn("trimmed_mean", (column,), **_option("cut", cut, 0.1))


def spearman(x: Key | None = None, y: Key | None = None) -> Statistic:
    """Spearman's rank correlation.

    Examples
    --------
    >>> bf.jackknife([[1, 2], [2, 1], [3, 6], [6, 7]], "spearman").estimate
    0.8
    """
    return OfNumbers("spearman", (x, y))


def mse(truth: Key | None = None, prediction: Key | None = None) -> Statistic:
    """The mean squared error.

    Examples
    --------
    >>> bf.jackknife([[1, 2], [2, 1], [3, 6], [6, 7]], "mse").estimate
    3.0
    """
    return OfNumbers("mse", (truth, prediction))


def rmse(truth: Key | None = None, prediction: Key | None = None) -> Statistic:
    """The root of the mean squared error.

    Examples
    --------
    >>> bf.jackknife([[1, 2], [2, 1], [3, 6], [6, 7]], "rmse").estimate
    1.732...
    """
    return OfNumbers("rmse", (truth, prediction))


def mae(truth: Key | None = None, prediction: Key | None = None) -> Statistic:
    """The mean absolute error.

    Examples
    --------
    >>> bf.jackknife([[1, 2], [2, 1], [3, 6], [6, 7]], "mae").estimate
    1.5
    """
    return OfNumbers("mae", (truth, prediction))


def r2(truth: Key | None = None, prediction: Key | None = None) -> Statistic:
    """One less the squared error over the truth's own spread.

    Examples
    --------
    >>> bf.jackknife([[1, 2], [2, 1], [3, 6], [6, 7]], "r2").estimate
    0.142...
    """
    return OfNumbers("r2", (truth, prediction))


def error_rate(truth: Key | None = None, prediction: Key | None = None) -> Statistic:
    """The share of the labels that are wrong.

    Examples
    --------
    >>> bf.jackknife([[1, 1], [1, 0], [0, 0], [0, 0], [1, 1]], "error_rate").estimate
    0.2
    """
    return _of_classes("error_rate", truth, prediction)


def accuracy(truth: Key | None = None, prediction: Key | None = None) -> Statistic:
    """The share of the labels that are right.

    Examples
    --------
    >>> bf.jackknife([[1, 1], [1, 0], [0, 0], [0, 0], [1, 1]], "accuracy").estimate
    0.8
    """
    return _of_classes("accuracy", truth, prediction)


def precision(
    truth: Key | None = None,
    prediction: Key | None = None,
    *,
    positive: Any = None,
    average: str | None = None,
) -> Statistic:
    """The share of the predicted positives that are positive.

    Examples
    --------
    >>> bf.jackknife([[1, 1], [1, 0], [0, 0], [0, 0], [1, 1]], "precision").estimate
    1.0
    """
    return _of_classes("precision", truth, prediction, positive, average)


def recall(
    truth: Key | None = None,
    prediction: Key | None = None,
    *,
    positive: Any = None,
    average: str | None = None,
) -> Statistic:
    """The share of the positives that are predicted.

    Examples
    --------
    >>> bf.jackknife([[1, 1], [1, 0], [0, 0], [0, 0], [1, 1]], "recall").estimate
    0.666...
    """
    return _of_classes("recall", truth, prediction, positive, average)


def f1(
    truth: Key | None = None,
    prediction: Key | None = None,
    *,
    positive: Any = None,
    average: str | None = None,
) -> Statistic:
    """The harmonic mean of precision and recall.

    Examples
    --------
    >>> bf.jackknife([[1, 1], [1, 0], [0, 0], [0, 0], [1, 1]], "f1").estimate
    0.8
    """
    return _of_classes("f1", truth, prediction, positive, average)


def false_negative_rate(
    truth: Key | None = None,
    prediction: Key | None = None,
    *,
    positive: Any = None,
    average: str | None = None,
) -> Statistic:
    """The share of the positives that are missed.

    Examples
    --------
    >>> bf.jackknife([[1, 1], [1, 0], [0, 0], [0, 0], [1, 1]], "false_negative_rate").estimate
    0.333...
    """
    return _of_classes("false_negative_rate", truth, prediction, positive, average)


def false_positive_rate(
    truth: Key | None = None,
    prediction: Key | None = None,
    *,
    positive: Any = None,
    average: str | None = None,
) -> Statistic:
    """The share of the negatives that are taken for positive.

    Examples
    --------
    >>> bf.jackknife([[1, 1], [1, 0], [0, 0], [0, 0], [1, 1]], "false_positive_rate").estimate
    0.0
    """
    return _of_classes("false_positive_rate", truth, prediction, positive, average)


def log_loss(
    truth: Key | None = None, prediction: Key | Sequence[Key] | None = None, *, positive: Any = None
) -> Statistic:
    """The mean of minus the log of the probability given to the true class.

    ``prediction`` is the positive class's column, or a list with one for each class in order. A
    column that is named after a class is that class's.

    Examples
    --------
    >>> bf.jackknife([[1, 0.9], [1, 0.3], [0, 0.4], [0, 0.2]], "log_loss").estimate
    0.510...
    """
    return _of_classes("log_loss", truth, prediction, positive)


def brier(
    truth: Key | None = None, prediction: Key | Sequence[Key] | None = None, *, positive: Any = None
) -> Statistic:
    """The mean squared error of the probabilities.

    ``prediction`` is the positive class's column, or a list with one for each class in order. A
    column that is named after a class is that class's.

    Examples
    --------
    >>> bf.jackknife([[1, 0.9], [1, 0.3], [0, 0.4], [0, 0.2]], "brier").estimate
    0.17...
    """
    return _of_classes("brier", truth, prediction, positive)


def auc(
    truth: Key | None = None,
    prediction: Key | Sequence[Key] | None = None,
    *,
    positive: Any = None,
    average: str | None = None,
) -> Statistic:
    """The area under the ROC curve: the chance that a positive outscores a negative.

    ``prediction`` is the positive class's column, or a list with one for each class in order. A
    column that is named after a class is that class's.

    Examples
    --------
    >>> bf.jackknife([[1, 0.9], [1, 0.3], [0, 0.4], [0, 0.2]], "auc").estimate
    0.75
    """
    return _of_classes("auc", truth, prediction, positive, average)


def average_precision(
    truth: Key | None = None,
    prediction: Key | Sequence[Key] | None = None,
    *,
    positive: Any = None,
    average: str | None = None,
) -> Statistic:
    """The mean precision at the positives' own scores.

    ``prediction`` is the positive class's column, or a list with one for each class in order. A
    column that is named after a class is that class's.

    Examples
    --------
    >>> bf.jackknife([[1, 0.9], [1, 0.3], [0, 0.4], [0, 0.2]], "average_precision").estimate
    0.833...
    """
    return _of_classes("average_precision", truth, prediction, positive, average)


def ols(y: Key | None = None, x: Key | Sequence[Key] | None = None) -> Statistic:
    """The intercept and the slopes of least squares.

    ``x`` defaults to all the other columns. Categorical ones are dummy-coded.

    Examples
    --------
    >>> bf.jackknife([[1, 2], [2, 1], [3, 6], [6, 7]], bf.stats.ols(1, [0])).estimate
    array([0.571..., 1.142...])
    """
    return Coefficients("ols", (y, *_keys(x)))


def logistic(
    y: Key | None = None, x: Key | Sequence[Key] | None = None, *, positive: Any = None
) -> Statistic:
    """The intercept and the slopes of logistic regression.

    ``x`` defaults to all the other columns. Categorical ones are dummy-coded.

    Examples
    --------
    >>> bf.jackknife([[0, 0], [0, 1], [1, 0], [1, 1], [1, 1]] * 2, bf.stats.logistic(1)).estimate[1].item()
    0.693...
    """
    return Coefficients("logistic", (y, *_keys(x)), settings=_given(positive=positive))
