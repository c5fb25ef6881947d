"""The jackknife of a metric over the test rows, with the predictions held fixed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._data.types import Array, Codes, Floats
from .dataset import Dataset
from .losses import FunctionMetric
from .metrics import Metric
from .predictions import Predictions, Segments

#: A jackknife that must evaluate a metric afresh for each deletion deletes this many groups of rows.
MOST_DELETIONS = 200


def pseudo_values(
    metric: Metric, dataset: Dataset, segments: Segments, predictions: Sequence[Predictions]
) -> Floats:
    """Each segment's jackknife pseudo-value, centred on the pooled metric. For a plain mean over
    rows they are the rows' own values.
    """
    pooled = metric.evaluate(dataset, Segments.whole(segments.rows), predictions)
    without = metric.evaluate(dataset, segments._replace(outside=True), predictions)
    without = np.where(np.isnan(without), pooled, without)
    influence = (without.shape[1] - 1) * (without.mean(axis=1, keepdims=True) - without)
    return np.asarray(pooled + influence)


def of_units(
    metric: Metric,
    dataset: Dataset,
    test: Array,
    predictions: Sequence[Predictions],
    *,
    units: Codes,
    most: int,
) -> Floats:
    """Each unit's pseudo-value, with a row for each model. ``units`` numbers the unit of each test
    row from 0, without gaps. More than ``most`` units are merged if each deletion is costly.
    """
    count = int(units.max()) + 1
    if count > most and metric.kind.needs in ("ranking", "anything"):
        deletions = min(most, MOST_DELETIONS)
        merged = _core.fold_labels((count, deletions, None, None, 0), dataset.core)
        units = merged.astype(np.uint32)[units]
        count = deletions
    if count == 1:
        return metric.evaluate(dataset, Segments.whole(test), predictions)
    order, bounds = _core.group_positions(units, count)
    in_order = [of_model.take(order) for of_model in predictions]
    return pseudo_values(metric, dataset, Segments(test[order], bounds), in_order)


def of_single_split(
    metric: Metric, dataset: Dataset, test: Codes, predictions: Sequence[Predictions]
) -> Floats:
    """The pseudo-values of the rows or groups of one test set, with a row for each model."""
    if dataset.groups is None:
        units = np.arange(len(test), dtype=np.uint32)
    else:
        units = dataset.groups.take(test).codes
    most = MOST_DELETIONS * (10 if isinstance(metric, FunctionMetric) else 1)
    return of_units(metric, dataset, test, predictions, units=units, most=most)
