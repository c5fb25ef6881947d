"""Models, data, losses and splits, put together and run. Every way to choose a model starts here."""

from __future__ import annotations

import copy
import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, starmap
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import omits
from .._data.columns import gather
from .._data.resources import Resources
from .._data.table import Table, vector_of
from .._data.types import Floats, Rng
from .composites import parts, predictors
from .estimator import Estimator, clone, kind_of
from .losses import FunctionMetric, Metric, Predictions, Segments, metrics_from
from .runners import (
    Needs,
    check_model,
    fit_all_rows,
    held_out,
    is_compiled,
    is_pairwise,
    reads_matrix,
)
from .scores import Scores
from .splits.batches import Batch
from .splits.plan import Plan
from .task import Task

#: A jackknife that must evaluate a metric afresh for each deletion deletes this many groups of rows.
_MOST_DELETIONS = 200


def _are_whole(values: Floats) -> bool:
    return (
        not any(value % 1 > 0 for value in values[:8].tolist())
        and not (np.nan_to_num(values) % 1).any()
    )


def _is_classification(
    models: Sequence[Any], y: Table, metrics: Sequence[Metric], has_classes: bool
) -> bool:
    kinds, target = {kind_of(model) for model in models}, y.at(0)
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


class Outcome(NamedTuple):
    scores: list[Scores]
    #: Each batch's folds with the first model's predictions, if they were asked for.
    kept: list[tuple[Segments, Predictions]]


class Experiment:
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
        self.models, self.resources = list(models), resources
        target, metrics = vector_of(y, "y"), metrics_from(loss, score)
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
        self.task = Task(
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
        deciding = score if loss is None else loss
        if isinstance(deciding, list | tuple):
            deciding = deciding[0]
        argument = "scoring" if loss is None else "loss"
        self._hand_down(predictors, positive=positive, **{argument: deciding})

    def _hand_down(self, reach: Callable[[Any], Iterator[Any]], **settings: Any) -> None:
        """Gives the call's settings to the models within reach that have left them unset."""

        def heirs(model: Any) -> list[Estimator]:
            return [part for part in reach(model) if isinstance(part, Estimator) and part._unset()]

        given = {name: value for name, value in settings.items() if value is not None}
        for index, model in enumerate(self.models):
            if given and not is_compiled(model) and heirs(model):
                self.models[index] = copy.deepcopy(clone(model))
                for part in heirs(self.models[index]):
                    part.set_params(**{name: given[name] for name in part._unset() & given.keys()})

    def plan(self, cv: Any, rng: Rng) -> Plan:
        plan = Plan(cv, self.task, rng)
        self.seed_models(plan.seed)
        return plan

    def seed_models(self, seed: int) -> None:
        self._hand_down(parts, rng=seed)

    def positive(self) -> Any:
        """The positive class, if a metric is about one."""
        is_used = any(metric.has_positive(self.task) for metric in self.metrics)
        return self.task.positive if is_used else None

    def only_metric(self) -> Metric:
        if len(self.metrics) > 1:
            raise ValueError(f"pass one loss or score, not {len(self.metrics)}")
        return self.metrics[0]

    def as_losses(self, values: Floats) -> Floats:
        """Values of the deciding metric, turned so that lower is better."""
        return -values if self.metrics[0].kind.is_score else values

    def judge(
        self, metric: Metric, segments: Segments, predictions: Sequence[Predictions]
    ) -> Floats:
        return metric.evaluate(self.task, segments, predictions, self.resources.quiet)

    def _held_out(
        self, batches: Iterator[Batch], count: int, needs: Needs, is_approximate: bool = False
    ) -> Iterator[tuple[Batch, Iterable[tuple[list[int], list[Predictions]]]]]:
        """Each batch with the predictions of each group of models; there are about ``count`` splits."""
        first, resources, together = next(batches), self.resources, 1
        if not all(map(is_compiled, self.models)) and resources.workers > 1:
            # A batch of long splits has too few to keep the workers busy.
            together = math.ceil(max(2 * resources.workers, 16) / (first.size * len(self.models)))
        batches = chain([first], batches)
        rounds = iter(lambda: list(islice(batches, together)), [])
        for own in resources.steps(rounds, math.ceil(count / (first.size * together)) or 1):
            found = held_out(self.models, self.task, own, needs, is_approximate, resources)
            groups = found if len(own) == 1 else list(found)
            for position, batch in enumerate(own):
                yield batch, ((indices, by_batch[position]) for indices, by_batch in groups)

    def run(self, plan: Plan, keep: bool = False) -> Outcome:
        """Cross-validates every model. With ``keep``, holds on to the splits and predictions."""
        needs = self.needs._replace(keep_probabilities=True) if keep else self.needs
        shape = (len(self.metrics), len(self.models))
        batches = plan.batches(self.resources.quiet)
        first = [next(batches)]
        first += islice(batches, first[0].size == 1)
        is_single = len(first) == 1 and first[0].size == 1
        folds, kept, count, tested, trained = [], [], 0, 0, 0
        starts: list[int] = []
        units: dict[tuple[int, int], Floats] = {}
        for batch, groups in self._held_out(
            chain(first, batches), plan.expected_count(), needs, plan.is_approximate
        ):
            values = np.empty((*shape, batch.size))
            segments = Segments(
                batch.test, batch.bounds, False, gather(self.task.truth, batch.test, self.task.core)
            )
            for indices, predictions in groups:
                for position, metric in enumerate(self.metrics):
                    values[position, indices] = self._fold_values(metric, segments, predictions)
                    if is_single:
                        of_rows = self._units_of_one_split(metric, batch, predictions)
                        units |= {
                            (position, index): own
                            for index, own in zip(indices, of_rows, strict=True)
                        }
                if keep:
                    kept.append((segments, predictions[0]))
            self._check_defined(values, first_fold=count)
            folds.append(values)
            starts += [
                count + bisect_left(batch.repeats, own)
                for own in range(len(starts), batch.repeats[-1] + 1)
            ]
            count, tested, trained = (
                count + batch.size,
                tested + len(batch.test),
                trained + batch.train_total(),
            )
        every = folds[0] if len(folds) == 1 else np.concatenate(folds, axis=2)
        if not is_single:
            return Outcome(
                [Scores(own, own, starts, 1 / count + tested / trained) for own in every], kept
            )
        by_metric = [
            np.array([units[position, index] for index in range(shape[1])])
            for position in range(shape[0])
        ]
        return Outcome(
            [
                Scores(own, rows, starts, 1 / rows.shape[1])
                for own, rows in zip(every, by_metric, strict=True)
            ],
            kept,
        )

    def predictions(
        self, batches: Iterable[Batch], needs: Needs, count: int, is_approximate: bool = False
    ) -> Iterator[tuple[Batch, Predictions]]:
        """Each batch with the only model's predictions; there are about ``count`` splits."""
        for batch, [(_, [own])] in self._held_out(iter(batches), count, needs, is_approximate):
            yield batch, own

    def is_plain_mean(self, metric: Metric) -> bool:
        return metric.kind.is_mean and self.task.weights is None

    def _fold_values(
        self, metric: Metric, folds: Segments, predictions: Sequence[Predictions]
    ) -> Floats:
        if len(folds.bounds) <= max(len(folds.rows), 2) or self.is_plain_mean(metric):
            return self.judge(metric, folds, predictions)
        # One row has no R², and its weight would cancel, so folds of one row are pooled.
        if metric.kind.needs == "ranking":
            raise ValueError(
                f"{metric.name} is undefined on one row, and biased when pooled over "
                "leave-one-out; use K-fold, such as cv=10"
            )
        return self._contributions(metric, folds, predictions)

    def _contributions(
        self, metric: Metric, segments: Segments, predictions: Sequence[Predictions]
    ) -> Floats:
        """The jackknife's pseudo-values, centred on the pooled metric. For a plain mean over rows
        they are the rows' own values.
        """
        pooled = self.judge(metric, Segments.whole(segments.rows), predictions)
        without = self.judge(metric, segments._replace(outside=True), predictions)
        without = np.where(np.isnan(without), pooled, without)
        return np.asarray(
            pooled + (without.shape[1] - 1) * (without.mean(axis=1, keepdims=True) - without)
        )

    def _units_of_one_split(
        self, metric: Metric, batch: Batch, predictions: Sequence[Predictions]
    ) -> Floats:
        groups = self.task.population.groups
        codes = (
            np.arange(len(batch.test), dtype=np.uint32)
            if groups is None
            else groups.take(batch.test).codes
        )
        count = int(codes.max()) + 1
        if count > _MOST_DELETIONS * (
            10 if isinstance(metric, FunctionMetric) else 1
        ) and metric.kind.needs in ("ranking", "anything"):
            merged = _core.fold_labels(
                (count, _MOST_DELETIONS, None, None, 0), self.resources.quiet
            )
            codes, count = merged.astype(np.uint32)[codes], _MOST_DELETIONS
        if count == 1:
            return self.judge(metric, Segments.whole(batch.test), predictions)
        order, bounds = _core.group_positions(codes, count)
        return self._contributions(
            metric, Segments(batch.test[order], bounds), [own.take(order) for own in predictions]
        )

    def _check_defined(self, values: Floats, first_fold: int) -> None:
        if (position := _core.first_non_finite(values, self.resources.quiet)) is not None:
            metric, model, fold = map(int, np.unravel_index(position, values.shape))
            remedy = (
                "use fewer folds, or stratify them"
                if self.task.classes
                else "use fewer folds, or another loss"
            )
            whose = f" for {self.models[model]!r}" if len(self.models) > 1 else ""
            raise ValueError(
                f"{self.metrics[metric].name} is undefined in fold {first_fold + fold}{whose}; "
                f"{remedy}"
            )

    def on_training_rows(self) -> Floats:
        """A row for each metric, and a column for each model on the rows that it was fitted to."""
        values = np.empty((len(self.metrics), len(self.models)))
        batch = Batch.of_all_rows(self.task.n_rows)
        rows = Segments.whole(batch.test, self.task.truth)
        for indices, [predictions] in held_out(
            self.models, self.task, [batch], self.needs, False, self.resources
        ):
            for row, metric in zip(values, self.metrics, strict=True):
                row[indices] = self.judge(metric, rows, predictions)[:, 0]
        return values

    def refit(
        self, chosen: int = 0, training: bool = False, test: Task | None = None
    ) -> tuple[Any, Floats | None, Floats | None]:
        """A copy of the chosen model that is fitted to all the rows, and takes ``X`` as the user gave
        it. Then every model's values on those rows and on the test rows, from one fit of each.
        """
        task, are_compiled = self.task, all(map(is_compiled, self.models))
        sets = [task] * (training and not are_compiled) + ([] if test is None else [test])
        indices = [chosen, *(own for own in range(len(self.models)) if sets and own != chosen)]
        jobs = ((clone(self.models[own]), task, sets, self.needs, own == chosen) for own in indices)
        fits = (
            starmap(fit_all_rows, jobs)
            if are_compiled
            else self.resources.map(fit_all_rows, jobs, len(indices))
        )
        values = np.empty((len(sets), len(self.metrics), len(self.models)))
        for index, (fit, predictions) in zip(indices, fits, strict=True):
            if index == chosen:
                fitted = fit
            for table, own, answers in zip(values, sets, predictions, strict=True):
                rows = Segments.whole(np.arange(own.n_rows), own.truth)
                for row, metric in zip(table, self.metrics, strict=True):
                    row[index] = metric.evaluate(own, rows, [answers], task.core).item()
        if reads_matrix(fitted) and task.coding is not None:
            fitted._remember(task.coding)
        on_training = None
        if training:
            on_training = self.on_training_rows() if are_compiled else values[0]
        return fitted, on_training, None if test is None else values[-1]
