"""The confidence interval of a cross-validation, for the error of the model fitted to all rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.types import Array, Codes, Floats
from .._intervals.counts import wilson_bound
from .._results.base import Interval
from ..stats._terms import ANYWHERE, UNIT, Range
from .dataset import Dataset
from .metrics import Metric
from .predictions import Predictions
from .pseudo_values import MOST_DELETIONS, of_units
from .scores import spread

#: The rows' variance holds the fits fixed. Refitting adds to it, the more so with many columns for
#: the rows, and for predicted classes, which jump. These figures were chosen by simulation.
_INFLATION = 1.15
_INFLATION_BY_COLUMNS = 1.5
_INFLATION_BY_CLASSES = 0.2
_MOST_COLUMNS_PER_ROW = 1 / 3
#: A jackknife that scores all the rows for each deletion makes fewer deletions in a long table.
_ROWS_SCORED = 10**7
_FEWEST_DELETIONS = 30


class HeldOutRecord(NamedTuple):
    """The test rows of all the folds, end to end, with what it takes to score them again."""

    dataset: Dataset
    rows: Array
    #: How many rows each fold has.
    sizes: Array
    predictions: Predictions
    n_columns: int

    def units(self) -> Codes:
        """The number of each test row's unit: its group, or the row itself in every repeat."""
        groups = self.dataset.groups
        keys = self.rows if groups is None else groups.codes[self.rows]
        is_tested = np.bincount(keys) > 0
        return (np.cumsum(is_tested, dtype=np.uint32) - np.uint32(1))[keys]

    def pseudo_values(self, metric: Metric, units: Codes) -> Floats:
        most = min(max(_ROWS_SCORED // len(self.rows), _FEWEST_DELETIONS), MOST_DELETIONS)
        values = of_units(
            metric, self.dataset, self.rows, [self.predictions], units=units, most=most
        )
        return np.asarray(values[0])

    @property
    def n_distinct(self) -> int:
        return int(np.count_nonzero(np.bincount(self.rows)))

    @property
    def held_back(self) -> float:
        """The test rows of an average split, over all its other rows."""
        tested = float(self.sizes.mean())
        return tested / max(self.dataset.n_rows - tested, 1)


def error_interval(
    metric: Metric, record: HeldOutRecord, *, folds: Floats, pooled: float, level: float
) -> Interval:
    """The interval of one metric, from its value in each fold and over all the test rows."""
    estimate = float(folds.mean())
    least, most = metric.range(record.dataset)
    is_function = metric.kind.needs == "anything"
    is_rate = record.dataset.classes is not None and (is_function or (least, most) == UNIT)
    if is_rate and estimate in UNIT and (folds == estimate).all():
        return _wilson_interval(metric, record, estimate, level)
    if is_function and len(folds) > 1 and not folds.min() <= pooled <= folds.max():
        # Such a function depends on the number of rows, as a total does, so it cannot be pooled.
        low, high = _from_folds(folds, record, level)
    else:
        low, high = _from_rows(metric, record, pooled, level)
    return Interval(max(min(low, estimate), least), min(max(high, estimate), most))


def _from_rows(metric: Metric, record: HeldOutRecord, pooled: float, level: float) -> Range:
    """About the pooled value, by the spread of the held-out rows (Bayle and others, 2020)."""
    values = record.pseudo_values(metric, record.units())
    count = len(values)
    if count == 1:
        return ANYWHERE
    error = _standard_error(values)
    if error == 0:
        return pooled, pooled

    # Variances are in units of the rows' own, so that no scale overflows.
    columns_per_row = min(record.n_columns / record.dataset.n_rows, _MOST_COLUMNS_PER_ROW)
    of_rows = _INFLATION + _INFLATION_BY_COLUMNS * columns_per_row
    is_of_classes = metric.kind.needs in ("labels", "anything") and record.dataset.classes
    if is_of_classes and len(record.sizes) > 1:
        # A rate near a half has the most rows near the boundary.
        of_rows += _INFLATION_BY_CLASSES * max(4 * pooled * (1 - pooled), 0)
    of_folds = _excess_of_folds(metric, record, error)
    variance = of_rows + of_folds
    # Satterthwaite (1946).
    degrees_of_freedom = variance**2 / (
        of_rows**2 / (count - 1) + of_folds**2 / max(len(record.sizes) - 1, 1)
    )
    t = _core.t_quantile((1 + level) / 2, degrees_of_freedom)
    margin = t * math.sqrt(variance)

    # The Cornish-Fisher term of a studentized mean. It only lengthens: a sample that missed the
    # long tail would shorten the wrong side.
    skewness = float(np.sum(((values - values.mean()) / (count * error)) ** 3))
    z = _core.normal_quantile((1 + level) / 2)
    shift = skewness * (2 * z * z + 1) / 6
    below = margin + max(-shift, 0)
    above = margin + max(shift, 0)

    # Few units understate their skewness, so an endless side is at least as long as on a log scale.
    least, most = metric.range(record.dataset)
    if metric.kind.needs != "labels" and most == math.inf:
        above = max(above, _on_log_scale(margin, (pooled - least) / error))
    if least == -math.inf:
        below = max(below, _on_log_scale(margin, (most - pooled) / error))

    # The fit to all the rows is better than those that were tested. This is the gain of least
    # squares, whose squared error has a relative standard error of √(2 / rows).
    gain = columns_per_row * record.held_back * math.sqrt(record.n_distinct / 2)
    if metric.kind.is_score:
        above += gain
    else:
        below += gain
    return pooled - below * error, pooled + above * error


def _on_log_scale(margin: float, distance: float) -> float:
    """The longer side of an interval that is symmetric in the log of a ``distance`` from a bound."""
    if not 0 < distance < math.inf:
        return margin
    with np.errstate(over="ignore"):
        return float(distance * np.expm1(margin / distance))


def _excess_of_folds(metric: Metric, record: HeldOutRecord, error: float) -> float:
    """The variance that the folds show beyond the rows' standard ``error``, over its square.

    It comes from unstable fits, or from rows that are alike within a fold, as in a time series.
    """
    n_folds = len(record.sizes)
    if n_folds == 1:
        return 0.0
    folds = np.repeat(np.arange(n_folds, dtype=np.uint32), record.sizes)
    ratio = _standard_error(record.pseudo_values(metric, folds)) / error
    times_tested = len(record.rows) / record.n_distinct
    # Doubled, since folds that share their training rows vary together (Nadeau and Bengio, 2003).
    return 2 * max(ratio**2 * times_tested - 1, 0)


def _from_folds(folds: Floats, record: HeldOutRecord, level: float) -> Range:
    """Nadeau and Bengio's (2003) interval."""
    error = _standard_error(folds) * math.sqrt(1 + len(folds) * record.held_back)
    margin = _core.t_quantile((1 + level) / 2, len(folds) - 1) * error
    estimate = float(folds.mean())
    return estimate - margin, estimate + margin


def _standard_error(values: Floats) -> float:
    return float(spread(values[None])[0]) / math.sqrt(len(values))


def _wilson_interval(
    metric: Metric, record: HeldOutRecord, estimate: float, level: float
) -> Interval:
    """Wilson's interval, for a rate that is 0 in every fold, or 1, and so has no spread."""
    dataset = record.dataset
    rows = np.unique(record.rows)
    groups = dataset.groups
    if not metric.kind.is_mean:
        # The rarest class limits what is known, so only its rows count as trials.
        sizes = np.bincount(dataset.truth[rows].astype(np.intp))
        rows = rows[dataset.truth[rows] == np.where(sizes, sizes, len(rows)).argmin()]
    trials = len(rows if groups is None else np.unique(groups.codes[rows]))
    z = _core.normal_quantile((1 + level) / 2)
    return Interval(wilson_bound(estimate, trials, -z), wilson_bound(estimate, trials, z))
