"""The built-in metrics on predictions. No other part of cross-validation evaluates one in the core."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import non_negative
from .._data.columns import SERIAL, gather
from .._data.types import Bounds, Floats
from ..stats._metrics import AVERAGES, METRICS, class_metric, parse
from ..stats._primitives import Primitive, split_outputs
from ..stats._terms import ANYWHERE, Node, Range, Term, Value, primitives_of
from .dataset import Dataset
from .predictions import Predictions, Segments


@dataclass(frozen=True)
class Costs:
    """A loss with a price for each kind of mistake: the mean cost per row.

    Parameters
    ----------
    false_negative, false_positive : float

    Examples
    --------
    >>> bf.Costs(false_negative=5)
    Costs(false_negative=5, false_positive=1)
    """

    false_negative: float = 1
    false_positive: float = 1

    def __post_init__(self) -> None:
        non_negative("false_negative", self.false_negative)
        non_negative("false_positive", self.false_positive)


class Kind(NamedTuple):
    """What the core would declare of a metric that is not its own."""

    needs: str
    is_score: bool
    range: Range = ANYWHERE
    is_mean: bool = False
    has_positive: bool = False


def builtin_names(is_score: bool) -> list[str]:
    """The names of the built-in scores, or of the built-in losses."""
    return [name for name, kind in METRICS.items() if kind.is_score == is_score]


def kind_of_function(is_score: bool) -> Kind:
    """The little that is known of a metric that is the user's function."""
    return Kind("anything", is_score)


def evaluate_primitive(
    name: str,
    columns: Sequence[Floats],
    bounds: Bounds,
    *,
    weights: Floats | None,
    outside: bool = False,
    core: _core.Resources = SERIAL,
) -> Floats:
    """One of the core's statistics on each run of rows, or on all the rows outside each."""
    primitives = [Primitive(name, tuple(columns))]
    values: Floats = _core.evaluate(
        primitives, bounds, weights=weights, outside=outside, resources=core
    )[0]
    return values


def _value(name: str, columns: tuple[Floats, ...], options: tuple[float, ...] = ()) -> Value:
    return Value(Primitive(name, columns, options))


class Metric:
    """A named metric, or `Costs`."""

    def __init__(self, name: str, kind: Kind | _core.Properties, source: Any) -> None:
        self.name = name
        self.kind = kind
        self._source = source

    @staticmethod
    def named(name: str) -> Metric | None:
        """The built-in metric of this name, if there is one."""
        parsed = parse(name)
        return None if parsed is None else Metric(name, METRICS[parsed[0]], parsed)

    @staticmethod
    def of_costs(costs: Costs) -> Metric:
        kind = Kind("labels", is_score=False, range=(0.0, np.inf), is_mean=True)
        return Metric("cost", kind, costs)

    @property
    def is_named(self) -> bool:
        """Whether it is a built-in that was chosen by its name."""
        return isinstance(self._source, tuple)

    def is_plain_mean(self, dataset: Dataset) -> bool:
        """Whether it is the unweighted mean of a value for each row."""
        return self.kind.is_mean and dataset.weights is None

    def has_positive(self, dataset: Dataset) -> bool:
        """Whether it is about the dataset's positive class."""
        return self.kind.has_positive and not self.name.endswith(AVERAGES)

    def range(self, dataset: Dataset) -> Range:
        is_summed_over_classes = (
            self.name == "brier" and dataset.classes is not None and len(dataset.classes.levels) > 2
        )
        return (0.0, 2.0) if is_summed_over_classes else self.kind.range

    def _node(self, dataset: Dataset, truth: Floats, predictions: Predictions) -> Node:
        classes = dataset.classes
        needs = self.kind.needs
        if classes is None:
            return _value(self.name, (truth, predictions.values))
        if needs == "numbers":
            levels = dataset.levels.astype(np.float64)
            numbered = truth, predictions.values
            return _value(self.name, tuple(levels[each.astype(np.intp)] for each in numbered))
        if isinstance(costs := self._source, Costs):
            options = (
                classes.require_positive("Costs"),
                costs.false_positive,
                costs.false_negative,
            )
            return _value("cost", (truth, predictions.values), options)
        if needs == "labels":
            return class_metric(_value, self._source, classes, truth, [predictions.values])
        scores = predictions.scores
        if needs == "ranking" and predictions.ranking is not None:
            scores = predictions.ranking
        if scores is None or (needs == "probabilities" and not predictions.are_probabilities):
            methods = "predict_proba" + (" or decision_function" if needs == "ranking" else "")
            raise ValueError(f"{self.name} needs a model with {methods}")
        return class_metric(
            _value, self._source, classes, truth, list(np.ascontiguousarray(scores))
        )

    def evaluate(
        self, dataset: Dataset, segments: Segments, predictions: Sequence[Predictions]
    ) -> Floats:
        """A row for each model, and a column for each segment."""
        core = dataset.core
        truth = (
            gather(dataset.truth, segments.rows, core) if segments.truth is None else segments.truth
        )
        terms = [Term.of(self._node(dataset, truth, of_model)) for of_model in predictions]
        weights = None if dataset.weights is None else gather(dataset.weights, segments.rows)
        primitives = primitives_of(terms)
        values = _core.evaluate(
            primitives, segments.bounds, weights=weights, outside=segments.outside, resources=core
        )
        outputs = split_outputs(primitives, values)
        return np.concatenate([term.evaluate(outputs) for term in terms])
