"""Models, data, losses and splits, put together and run. Every way to choose a model starts here."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, starmap
from typing import Any, NamedTuple

import numpy as np

from .._data.arguments import omits
from .._data.resources import Resources
from .._data.table import Table, vector_of
from .._data.types import Floats, Rng
from .composites import parts, predictors
from .dataset import Dataset
from .estimator import Estimator, clone, kind_of
from .losses import metrics_from
from .metrics import Metric
from .predictions import Predictions, Segments
from .runners import (
    Needs,
    check_model,
    fit_all_rows,
    is_compiled,
    is_pairwise,
    reads_matrix,
)
from .schedule import Schedule
from .scorer import Scorer, SingleSplitScorer
from .scores import Scores
from .splits.batches import Batch
from .splits.splitting import Splitting


def _are_whole(values: Floats) -> bool:
    """Whether all are whole numbers. The first few settle most cases without a full pass."""
    return (
        not any(value % 1 > 0 for value in values[:8].tolist())
        and not (np.nan_to_num(values) % 1).any()
    )


def _is_classification(
    models: Sequence[Any], y: Table, metrics: Sequence[Metric], has_classes: bool
) -> bool:
    """Whether ``y`` holds classes: by the models, then the metrics, then its type."""
    kinds = {kind_of(model) for model in models}
    target = y.at(0)
    if {"classifier", "regressor"} <= kinds:
        raise ValueError("the models are a mix of classifiers and regressors")
    of_classes = [
        metric.name for metric in metrics if metric.kind.needs not in ("numbers", "anything")
    ]
    of_numbers = [metric.name for metric in metrics if metric.kind.needs == "numbers"]
    if of_numbers and target.unlike_numbers():
        raise TypeError(f"{of_numbers[0]} needs numbers, but y holds {target.unlike_numbers()}")
    if "regressor" in kinds:
        if of_classes:
            raise ValueError(f"{of_classes[0]} is for classifiers, but the model is a regressor")
        return False
    if "classifier" in kinds or of_classes or has_classes or target.unlike_numbers():
        return True
    if not metrics and (target.is_categorical() or target.values().dtype == bool):
        return True
    if not metrics and _are_whole(target.numbers()):
        raise ValueError(
            "y holds whole numbers, which could be classes or amounts; name a loss, such as "
            'loss="error_rate" or loss="mse"'
        )
    return False


def _look_ahead(batches: Iterator[Batch]) -> tuple[Iterator[Batch], bool]:
    """The same batches, and whether they hold only one split."""
    seen = [next(batches)]
    if seen[0].size == 1:
        seen += islice(batches, 1)
    return chain(seen, batches), len(seen) == 1 and seen[0].size == 1


class Outcome(NamedTuple):
    """What a cross-validation of all the models gives."""

    #: For each metric.
    scores: list[Scores]
    #: Each batch's folds with the first model's predictions, if they were asked for.
    kept: list[tuple[Segments, Predictions]]


class Refit(NamedTuple):
    """What fitting to all the rows gives."""

    #: A fitted copy of the chosen model, which takes ``X`` as the user gave it.
    model: Any
    #: A row for each metric and a column for each model, if they were asked for.
    on_training: Floats | None
    on_test: Floats | None


class Experiment:
    """Some models, with the data and the metrics on which they are validated."""

    def __init__(
        self,
        models: Sequence[Any],
        X: Any,
        y: Any,
        resources: Resources,
        *,
        loss: Any = None,
        score: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        positive: Any = None,
        nan_policy: Any = "raise",
        has_classes: bool = False,
    ) -> None:
        for model in models:
            check_model(model)
        self.models = list(models)
        self.resources = resources
        target = vector_of(y, "y")
        metrics = metrics_from(loss, score)
        is_classification = _is_classification(
            models, target, metrics, has_classes or positive is not None
        )
        self.metrics = metrics or metrics_from("error_rate" if is_classification else "mse", None)
        needed = {metric.kind.needs for metric in self.metrics}
        self.needs = Needs(
            scores=bool(needed & {"probabilities", "ranking"}),
            keep_probabilities="probabilities" in needed,
            ranking="ranking" in needed,
        )
        self.dataset = Dataset(
            X,
            target,
            is_classification=is_classification,
            reads_X=any(map(reads_matrix, models)),
            groups=groups,
            sample_weight=sample_weight,
            positive=positive,
            omit=omits(nan_policy),
            core=resources.quiet,
            is_kernel=omits(nan_policy) and any(map(is_pairwise, models)),
        )
        self.dataset.check_can_be_scored()
        deciding = score if loss is None else loss
        if isinstance(deciding, list | tuple):
            deciding = deciding[0]
        argument = "scoring" if loss is None else "loss"
        self._fill_unset(predictors, positive=positive, **{argument: deciding})

    def _fill_unset(self, parts_of: Callable[[Any], Iterator[Any]], **settings: Any) -> None:
        """Gives the call's settings to those of each model's parts that left them unset."""

        def with_unset(model: Any) -> list[Estimator]:
            return [
                part for part in parts_of(model) if isinstance(part, Estimator) and part._unset()
            ]

        given = {name: value for name, value in settings.items() if value is not None}
        for index, model in enumerate(self.models):
            if given and not is_compiled(model) and with_unset(model):
                self.models[index] = copy.deepcopy(clone(model))
                for part in with_unset(self.models[index]):
                    part.set_params(**{name: given[name] for name in part._unset() & given.keys()})

    def splitting(self, cv: Any, rng: Rng) -> Splitting:
        """The splits that ``cv`` asks for. Their seed also goes to the models that have none."""
        splitting = Splitting(cv, self.dataset, rng)
        self.seed_models(splitting.seed)
        return splitting

    def seed_models(self, seed: int) -> None:
        self._fill_unset(parts, rng=seed)

    def positive(self) -> Any:
        """The positive class, if a metric is about one."""
        is_used = any(metric.has_positive(self.dataset) for metric in self.metrics)
        return self.dataset.positive if is_used else None

    def only_metric(self) -> Metric:
        if len(self.metrics) > 1:
            raise ValueError(f"pass one loss or score, not {len(self.metrics)}")
        return self.metrics[0]

    def as_losses(self, values: Floats) -> Floats:
        """Values of the deciding metric, turned so that lower is better."""
        return -values if self.metrics[0].kind.is_score else values

    def evaluate(
        self, metric: Metric, segments: Segments, predictions: Sequence[Predictions]
    ) -> Floats:
        return metric.evaluate(self.dataset, segments, predictions)

    def _schedule(self, needs: Needs, is_approximate: bool = False) -> Schedule:
        return Schedule(
            self.models,
            self.dataset,
            needs=needs,
            resources=self.resources,
            is_approximate=is_approximate,
        )

    def run(self, splitting: Splitting, keep: bool = False) -> Outcome:
        """Cross-validates every model. With ``keep``, holds on to the splits and predictions."""
        needs = self.needs._replace(keep_probabilities=True) if keep else self.needs
        schedule = self._schedule(needs, splitting.is_approximate)
        batches, is_single = _look_ahead(splitting.batches(self.resources.quiet))
        scorer_type = SingleSplitScorer if is_single else Scorer
        scorer = scorer_type(self.metrics, self.models, self.dataset, keep=keep)
        for batch, answers in schedule.run(batches, splitting.expected_count()):
            scorer.add(batch, answers)
        return Outcome(scorer.scores(), scorer.kept)

    def predictions(
        self, batches: Iterable[Batch], needs: Needs, count: int, is_approximate: bool = False
    ) -> Iterator[tuple[Batch, Predictions]]:
        """Each batch with the only model's predictions; there are about ``count`` splits."""
        schedule = self._schedule(needs, is_approximate)
        for batch, [(_, [predictions])] in schedule.run(iter(batches), count):
            yield batch, predictions

    def on_training_rows(self) -> Floats:
        """A row for each metric, and a column for each model on the rows that it was fitted to."""
        values = np.empty((len(self.metrics), len(self.models)))
        batch = Batch.of_all_rows(self.dataset.n_rows)
        rows = Segments.whole(batch.test, self.dataset.truth)
        for indices, [predictions] in self._schedule(self.needs).run_together([batch]):
            for row, metric in zip(values, self.metrics, strict=True):
                row[indices] = self.evaluate(metric, rows, predictions)[:, 0]
        return values

    def refit(self, chosen: int = 0, training: bool = False, test: Dataset | None = None) -> Refit:
        """Fits the chosen model to all the rows. Every model is also scored on those rows if
        ``training``, and on ``test`` if there is one, from one fit of each.
        """
        dataset = self.dataset
        are_compiled = all(map(is_compiled, self.models))
        sets = [dataset] if training and not are_compiled else []
        if test is not None:
            sets.append(test)
        indices = [chosen]
        if sets:
            indices += [index for index in range(len(self.models)) if index != chosen]
        calls = (
            (clone(self.models[index]), dataset, sets, self.needs, index == chosen)
            for index in indices
        )
        if are_compiled:
            fits: Iterable[tuple[Any, list[Predictions]]] = starmap(fit_all_rows, calls)
        else:
            fits = self.resources.map(fit_all_rows, calls, len(indices))
        values = np.empty((len(sets), len(self.metrics), len(self.models)))
        for index, (fit, by_set) in zip(indices, fits, strict=True):
            if index == chosen:
                fitted = fit
            for table, scored, predictions in zip(values, sets, by_set, strict=True):
                rows = Segments.whole(np.arange(scored.n_rows), scored.truth)
                for row, metric in zip(table, self.metrics, strict=True):
                    row[index] = metric.evaluate(scored, rows, [predictions]).item()
        if reads_matrix(fitted) and dataset.coding is not None:
            fitted._remember(dataset.coding)
        on_training = None
        if training:
            on_training = self.on_training_rows() if are_compiled else values[0]
        return Refit(fitted, on_training, None if test is None else values[-1])
