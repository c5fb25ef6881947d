"""``loss=`` and ``score=``: how good the predictions of a fold are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import listing, name_of, non_negative, parameters_of, refusal
from .._data.columns import gather
from .._data.types import Array, Bounds, Floats
from ..stats._metrics import AVERAGES, KINDS, Kind, class_term, parse
from ..stats._terms import ANYWHERE, NON_NEGATIVE, Leaf, Leaves, Range, Term, Value
from .task import Task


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


class Predictions(NamedTuple):
    """One model's answers for some rows."""

    #: The predicted response, or the position of the predicted class.
    values: Floats
    #: A row for each class: probabilities, or failing those, decision values.
    scores: Floats | None = None
    are_probabilities: bool = True
    #: A row for each class of decision values, where they rank the rows in place of the scores.
    ranking: Floats | None = None

    def take(self, rows: Any) -> Predictions:
        return Predictions(
            gather(self.values, rows),
            None if self.scores is None else self.scores[:, rows],
            self.are_probabilities,
            None if self.ranking is None else self.ranking[:, rows],
        )

    @classmethod
    def join(cls, parts: Sequence[Predictions]) -> Predictions:
        if len(parts) == 1:
            return parts[0]
        scores = [part.scores for part in parts if part.scores is not None]
        rankings = [part.scores if part.ranking is None else part.ranking for part in parts]
        present = [ranking for ranking in rankings if ranking is not None]
        is_ranked = len(present) == len(parts) and any(part.ranking is not None for part in parts)
        values = np.concatenate([part.values for part in parts])
        return cls(
            values,
            np.concatenate(scores, axis=1) if len(scores) == len(parts) else None,
            all(part.are_probabilities for part in parts),
            np.concatenate(present, axis=1) if is_ranked else None,
        )


class Segments(NamedTuple):
    """Rows of a task, cut into runs that are judged separately."""

    rows: Array
    bounds: Bounds
    #: Whether to judge all the rows outside each run instead.
    outside: bool = False
    #: The task's truth for these rows, if it is at hand.
    truth: Floats | None = None

    @classmethod
    def whole(cls, rows: Array, truth: Floats | None = None) -> Segments:
        return cls(rows, np.array([0, len(rows)], np.int64), False, truth)

    @classmethod
    def join(cls, parts: Sequence[Segments]) -> tuple[Segments, Array]:
        """All the rows as one run, and how many each of the parts' runs had."""
        sizes = [own.bounds[1:] - own.bounds[:-1] for own in parts]
        if len(parts) == 1:
            return cls.whole(parts[0].rows, parts[0].truth), sizes[0]
        truths = [own.truth for own in parts if own.truth is not None]
        rows = np.concatenate([own.rows for own in parts])
        return cls.whole(rows, np.concatenate(truths) if truths else None), np.concatenate(sizes)


class Metric:
    """A named metric, or `Costs`."""

    def __init__(self, name: str, kind: Kind, source: Any) -> None:
        self.name, self.kind, self._source = name, kind, source

    def has_positive(self, task: Task) -> bool:
        """Whether it is about the task's positive class."""
        return self.kind.has_positive and not self.name.endswith(AVERAGES)

    def range(self, task: Task) -> Range:
        is_summed_over_classes = (
            self.name == "brier" and task.classes is not None and len(task.classes.levels) > 2
        )
        return (0.0, 2.0) if is_summed_over_classes else self.kind.range

    def _term(self, leaves: Leaves, task: Task, truth: Floats, predictions: Predictions) -> Term:
        def add(name: str, columns: tuple[Floats, ...], options: tuple[float, ...] = ()) -> int:
            return leaves.add(Leaf(name, columns, None, options))

        classes, needs = task.classes, self.kind.needs
        if classes is None:
            return Value(add(self.name, (truth, predictions.values)))
        if needs == "numbers":
            levels = task.levels.astype(np.float64)
            return Value(
                add(
                    self.name,
                    (levels[truth.astype(np.intp)], levels[predictions.values.astype(np.intp)]),
                )
            )
        if isinstance(costs := self._source, Costs):
            options = (
                classes.require_positive("Costs"),
                costs.false_positive,
                costs.false_negative,
            )
            return Value(add("cost", (truth, predictions.values), options))
        if needs == "labels":
            return class_term(add, self._source, classes, truth, [predictions.values])
        scores = predictions.scores
        if needs == "ranking" and predictions.ranking is not None:
            scores = predictions.ranking
        if scores is None or (needs == "probabilities" and not predictions.are_probabilities):
            methods = "predict_proba" + (" or decision_function" if needs == "ranking" else "")
            raise ValueError(f"{self.name} needs a model with {methods}")
        return class_term(add, self._source, classes, truth, list(np.ascontiguousarray(scores)))

    def evaluate(
        self,
        task: Task,
        segments: Segments,
        predictions: Sequence[Predictions],
        core: _core.Resources,
    ) -> Floats:
        """A row for each model, and a column for each segment."""
        leaves = Leaves()
        truth = (
            gather(task.truth, segments.rows, core) if segments.truth is None else segments.truth
        )
        terms = [self._term(leaves, task, truth, own) for own in predictions]
        weights = None if task.weights is None else gather(task.weights, segments.rows)
        values = _core.evaluate(
            [leaf.for_core() for leaf in leaves], segments.bounds, weights, segments.outside, core
        )
        columns = [column[:, None] for column in values]
        rows = [term.evaluate(columns) for term in terms]
        return rows[0][None] if len(rows) == 1 else np.array(rows)


class FunctionMetric(Metric):
    """A function of (truth, prediction) that returns one number, or one for each row."""

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return {name: p.default for name, p in parameters_of(self._source).items()}

    def has_positive(self, task: Task) -> bool:
        """A ``pos_label`` that is a class stands, unless ``positive=`` names another."""
        classes, defaults = task.classes, self._defaults
        if classes is None or classes.positive is None or "pos_label" not in defaults:
            return False
        if defaults.get("average") in AVERAGES:
            return False
        positive = classes.levels[classes.positive]
        if task.named_positive is None:
            return defaults["pos_label"] == positive or defaults["pos_label"] not in classes.levels
        if (fixed := getattr(self._source, "keywords", {}).get("pos_label", positive)) != positive:
            raise ValueError(
                f"{self.name} has pos_label={fixed!r}, but positive={positive!r}; pass only one"
            )
        return True

    def _answer(
        self, task: Task, truth: Array, prediction: Array, weights: Floats | None
    ) -> Floats:
        function: Callable[..., Any] = self._source
        if self.has_positive(task):
            function = partial(function, pos_label=task.positive)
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

    def _of_model(
        self, task: Task, segments: Segments, predictions: Predictions, core: _core.Resources
    ) -> Floats:
        truth, said = task.y_values[segments.rows], predictions.values
        said = said if task.classes is None else task.levels[said.astype(np.intp)]
        weights = None if task.weights is None else task.weights[segments.rows]

        def answer(rows: Array) -> Floats:
            return self._answer(
                task, truth[rows], said[rows], None if weights is None else weights[rows]
            )

        def value(rows: Array) -> float:
            if (own := answer(rows)).ndim == 0 or weights is None:
                return float(own.mean())
            return float(own @ weights[rows] / total) if (total := weights[rows].sum()) else np.nan

        every, pairs = np.arange(len(truth)), pairwise(segments.bounds.tolist())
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
            return _core.evaluate(
                [("mean", [of_rows], None, ())], segments.bounds, weights, True, core
            )[0]
        return np.array([value(np.delete(every, slice(*pair))) for pair in pairs])

    def evaluate(
        self,
        task: Task,
        segments: Segments,
        predictions: Sequence[Predictions],
        core: _core.Resources,
    ) -> Floats:
        return np.array([self._of_model(task, segments, own, core) for own in predictions])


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
    is_score, source = argument == "score", _translated(source)
    if isinstance(source, Costs):
        metric = Metric("cost", Kind("labels", False, NON_NEGATIVE, is_mean=True), source)
    elif isinstance(source, str):
        if (parsed := parse(source)) is None:
            names = [name for name, kind in KINDS.items() if kind.is_score == is_score]
            raise ValueError(refusal(argument, f"a function or one of {listing(names)}", source))
        metric = Metric(source, KINDS[parsed[0]], parsed)
    elif callable(source):
        metric = FunctionMetric(
            name_of(source, argument),
            Kind("anything", _is_sklearns_score(source, is_score), ANYWHERE),
            source,
        )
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
    taken = {metric.name for metric in metrics if isinstance(metric._source, tuple)}
    for position, metric in enumerate(metrics, 1):
        while metric.name in taken and not isinstance(metric._source, tuple):
            metric.name += f"_{position}"
        taken.add(metric.name)
    return metrics
