"""The prediction metrics by name, for the bootstrap and cross-validation alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._data.types import Floats
from ._classes import Classes
from ._primitives import PROPERTIES
from ._terms import Applied, Node, Value, total

AVERAGES = ("macro", "micro", "weighted")

#: Makes a primitive from its name, columns and options.
AddPrimitive: TypeAlias = Callable[[str, tuple[Floats, ...], tuple[float, ...]], Value]

#: The metrics that users name; the others are parts of these.
METRICS = {name: properties for name, properties in PROPERTIES.items() if properties.needs}


def parse(name: str) -> tuple[str, str | None] | None:
    """Splits a name like ``"f1_macro"`` into the metric and its average."""
    base, _, average = name.rpartition("_")
    if average in AVERAGES and base in METRICS and METRICS[base].has_positive:
        return base, average
    return (name, None) if name in METRICS else None


def _weighted_mean(*values: Floats) -> Any:
    """Of values and weights in turn. A value of no weight may be undefined."""
    pairs = zip(values[::2], values[1::2], strict=True)
    weighted = sum(np.where(weight > 0, value * weight, 0) for value, weight in pairs)
    return weighted / sum(values[1::2])


def class_metric(
    add: AddPrimitive,
    metric: tuple[str, str | None],
    classes: Classes,
    truth: Floats,
    predictions: Sequence[Floats],
) -> Node:
    """``truth`` holds class numbers. So does the one array of ``predictions`` for a metric of
    labels; otherwise there is a score for the positive class alone, or one for each class.
    """
    name, average = metric
    properties = METRICS[name]
    every = range(len(classes.levels))

    def of_class(position: int) -> Value:
        prediction = predictions[position if len(predictions) > 1 else 0]
        return add(name, (truth, prediction), (classes.number(position),))

    if properties.needs == "labels" and not properties.has_positive:
        return of_class(0)
    if properties.needs == "probabilities" and len(predictions) > 2:
        if name == "brier":
            return Applied(total, tuple(map(of_class, every)), (0.0, 2.0))
        positions = np.searchsorted(list(map(classes.number, every)), truth).clip(max=every[-1])
        of_truth = np.stack(predictions)[positions, np.arange(len(truth))]
        return add(name, (np.zeros(len(truth)), of_truth), (0.0,))
    if average is None:
        return of_class(classes.require_positive(name))
    if properties.needs == "ranking" and len(predictions) == 1:
        raise ValueError(f"{name}_{average} needs a probability for each class")
    if average == "micro":
        if properties.micro is None:
            raise ValueError(f'{name} has no "micro" average; use "macro" or "weighted"')
        return class_metric(add, (properties.micro, None), classes, truth, predictions)
    if properties.needs == "labels":
        return add(f"{name}_{average}", (truth, predictions[0]), tuple(map(classes.number, every)))

    # As in scikit-learn, a class that does not occur has no say.
    arguments: list[Node] = []
    for position in every:
        frequency = add("proportion_equal", (truth,), (classes.number(position),))
        weight = frequency if average == "weighted" else Applied(np.sign, (frequency,))
        arguments += [of_class(position), weight]
    return Applied(_weighted_mean, tuple(arguments), properties.range)
