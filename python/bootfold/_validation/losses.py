"""Reading ``loss=`` and ``score=``, and the metrics that are the user's functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._data.arguments import listing, name_of, parameters_of, refusal
from .._data.types import Array, Floats
from ..stats._metrics import AVERAGES
from .dataset import Dataset
from .metrics import Costs, Metric, builtin_names, evaluate_primitive, kind_of_function
from .predictions import Predictions, Segments


class FunctionMetric(Metric):
    """A function of (truth, prediction) that returns one number, or one for each row."""

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return {name: p.default for name, p in parameters_of(self._source).items()}

    def has_positive(self, dataset: Dataset) -> bool:
        """A ``pos_label`` that is a class stands, unless ``positive=`` names another."""
        classes = dataset.classes
        defaults = self._defaults
        if classes is None or classes.positive is None or "pos_label" not in defaults:
            return False
        if defaults.get("average") in AVERAGES:
            return False
        positive = classes.levels[classes.positive]
        if dataset.named_positive is None:
            return defaults["pos_label"] == positive or defaults["pos_label"] not in classes.levels
        if (fixed := getattr(self._source, "keywords", {}).get("pos_label", positive)) != positive:
            raise ValueError(
                f"{self.name} has pos_label={fixed!r}, but positive={positive!r}; pass only one"
            )
        return True

    def _answer(
        self, dataset: Dataset, truth: Array, prediction: Array, weights: Floats | None
    ) -> Floats:
        function: Callable[..., Any] = self._source
        if self.has_positive(dataset):
            function = partial(function, pos_label=dataset.positive)
        takes_weights = weights is not None and "sample_weight" in self._defaults
        value = np.asarray(
            function(truth, prediction, sample_weight=weights)
            if takes_weights
            else function(truth, prediction)
        )
        if value.dtype.kind not in "biuf" or value.shape not in ((), truth.shape):
            raise ValueError(
                f"{self.name} must return one number, or one for each of the {len(truth)} rows, "
                f"not {value!r}"
            )
        if weights is not None and not takes_weights and value.ndim == 0:
            raise ValueError(
                f"{self.name} cannot take the weights; give it a sample_weight parameter, or "
                "return a value for each row"
            )
        return value.astype(np.float64)

    def _of_model(self, dataset: Dataset, segments: Segments, predictions: Predictions) -> Floats:
        truth = dataset.y_values[segments.rows]
        said = predictions.values
        said = said if dataset.classes is None else dataset.levels[said.astype(np.intp)]
        weights = None if dataset.weights is None else dataset.weights[segments.rows]

        def answer(rows: Array) -> Floats:
            return self._answer(
                dataset, truth[rows], said[rows], None if weights is None else weights[rows]
            )

        def value(rows: Array) -> float:
            if (values := answer(rows)).ndim == 0 or weights is None:
                return float(values.mean())
            return (
                float(values @ weights[rows] / total) if (total := weights[rows].sum()) else np.nan
            )

        every = np.arange(len(truth))
        pairs = pairwise(segments.bounds.tolist())
        if not segments.outside:
            return np.array([value(every[start:stop]) for start, stop in pairs])
        of_rows = answer(every)
        if (
            of_rows.ndim
            and len(every) > 8
            and np.isfinite(of_rows).all()
            and all(
                np.array_equal(answer(half), of_rows[half]) for half in np.array_split(every, 2)
            )
        ):
            # No row's value depends on the others, so deletions need no further calls.
            return evaluate_primitive(
                "mean", [of_rows], segments.bounds, weights=weights, outside=True, core=dataset.core
            )
        return np.array([value(np.delete(every, slice(*pair))) for pair in pairs])

    def evaluate(
        self, dataset: Dataset, segments: Segments, predictions: Sequence[Predictions]
    ) -> Floats:
        return np.array([self._of_model(dataset, segments, of_model) for of_model in predictions])


_OF_PROBABILITIES = {
    "roc_auc_score": "auc",
    "average_precision_score": "average_precision",
    "log_loss": "log_loss",
    "brier_score_loss": "brier",
}


def _sklearns_name(function: Any) -> str:
    function = function.func if isinstance(function, partial) else function
    is_theirs = str(getattr(function, "__module__", "")).startswith("sklearn.metrics")
    return name_of(function, "scorer") if is_theirs else ""


def _translated(source: Any) -> Any:
    """A function gets labels, which scikit-learn's metrics would take for probabilities."""
    if not (name := _sklearns_name(source)):
        return source
    if name == "scorer":
        raise TypeError(
            "a scikit-learn scorer takes a model; pass its metric, or that metric's name"
        )
    if name in _OF_PROBABILITIES and not isinstance(source, partial):
        return _OF_PROBABILITIES[name]
    if "log_loss" in name or {"y_score", "y_prob", "y_proba", "pred_decision"} & {
        *parameters_of(source)
    }:
        raise ValueError(
            f"{name} needs probabilities, but a function gets labels; name one of "
            f"{listing(_OF_PROBABILITIES.values())}"
        )
    return source


def _is_sklearns_score(function: Any, default: bool) -> bool:
    name = _sklearns_name(function)
    return name.endswith(("_score", "_corrcoef")) if name else default


def _metric(source: Any, argument: str) -> Metric:
    is_score = argument == "score"
    source = _translated(source)
    if isinstance(source, Costs):
        metric = Metric.of_costs(source)
    elif isinstance(source, str):
        if (named := Metric.named(source)) is None:
            allowed = f"a function or one of {listing(builtin_names(is_score))}"
            raise ValueError(refusal(argument, allowed, source))
        metric = named
    elif callable(source):
        kind = kind_of_function(_is_sklearns_score(source, is_score))
        metric = FunctionMetric(name_of(source, argument), kind, source)
    else:
        raise TypeError(refusal(argument, "a metric's name, a function or a list of them", source))
    if metric.kind.is_score != is_score:
        better, other = ("higher", "score") if metric.kind.is_score else ("lower", "loss")
        raise ValueError(
            f"{metric.name} is better when {better}, so pass it as {other}=, not {argument}="
        )
    return metric


def metrics_from(loss: Any, score: Any) -> list[Metric]:
    """Losses, then scores; the first of them decides. Empty if neither is given."""
    metrics: list[Metric] = []
    for argument, given in (("loss", loss), ("score", score)):
        sources = given if isinstance(given, list | tuple) else [] if given is None else [given]
        if given is not None and not sources:
            raise ValueError(f"{argument} is an empty list")
        for source in sources:
            metrics.append(_metric(source, argument))
    # A built-in keeps its name, which says what it is. Any other gives way.
    taken = {metric.name for metric in metrics if metric.is_named}
    for position, metric in enumerate(metrics, 1):
        while metric.name in taken and not metric.is_named:
            metric.name += f"_{position}"
        taken.add(metric.name)
    return metrics
