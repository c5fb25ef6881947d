"""From held-out predictions to each metric's value in each fold."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._data.columns import gather
from .._data.types import Floats
from .dataset import Dataset
from .metrics import Metric
from .predictions import Predictions, Segments
from .pseudo_values import of_single_split, pseudo_values
from .schedule import Answers
from .scores import Scores
from .splits.batches import Batch


class Scorer:
    """Scores batch after batch, so that no predictions need be kept."""

    def __init__(
        self, metrics: Sequence[Metric], models: Sequence[Any], dataset: Dataset, keep: bool
    ) -> None:
        self.metrics = metrics
        self.models = models
        self.dataset = dataset
        #: With ``keep``, each batch's folds with the first model's predictions.
        self.kept: list[tuple[Segments, Predictions]] = []
        self._keep = keep
        #: For each batch, an array of metrics × models × folds.
        self._values: list[Floats] = []
        self._repeat_starts: list[int] = []
        self._n_folds = 0
        self._n_tested = 0
        self._n_trained = 0

    def add(self, batch: Batch, answers: Answers) -> None:
        """Scores every model on the folds of one batch."""
        truth = gather(self.dataset.truth, batch.test, self.dataset.core)
        folds = Segments(batch.test, batch.bounds, truth=truth)
        values = np.empty((len(self.metrics), len(self.models), batch.size))
        for indices, predictions in answers:
            for position in range(len(self.metrics)):
                values[position, indices] = self._score(position, indices, folds, predictions)
            if self._keep:
                self.kept.append((folds, predictions[0]))
        self._check_defined(values)
        self._values.append(values)
        for repeat in range(len(self._repeat_starts), batch.repeats[-1] + 1):
            self._repeat_starts.append(self._n_folds + bisect_left(batch.repeats, repeat))
        self._n_folds += batch.size
        self._n_tested += len(batch.test)
        self._n_trained += batch.train_total()

    def scores(self) -> list[Scores]:
        """Each metric's values in all the folds that were added."""
        values = self._values[0] if len(self._values) == 1 else np.concatenate(self._values, axis=2)
        # Nadeau and Bengio (2003): the second term allows for shared training rows.
        inflation = 1 / self._n_folds + self._n_tested / self._n_trained
        return [
            Scores(folds, units=folds, starts=self._repeat_starts, inflation=inflation)
            for folds in values
        ]

    def _score(
        self, position: int, indices: list[int], folds: Segments, predictions: list[Predictions]
    ) -> Floats:
        """The metric at ``position`` in each fold, for the models at ``indices``."""
        metric = self.metrics[position]
        n_folds = len(folds.bounds) - 1
        is_row_by_row = n_folds > 1 and n_folds >= len(folds.rows)
        if not is_row_by_row or metric.is_plain_mean(self.dataset):
            return metric.evaluate(self.dataset, folds, predictions)
        # One row has no R², and its weight would cancel, so folds of one row are pooled.
        if metric.kind.needs == "ranking":
            raise ValueError(
                f"{metric.name} is undefined on one row, and biased when pooled over "
                "leave-one-out; use K-fold, such as cv=10"
            )
        return pseudo_values(metric, self.dataset, folds, predictions)

    def _check_defined(self, values: Floats) -> None:
        if (position := _core.first_non_finite(values, self.dataset.core)) is None:
            return
        metric, model, fold = map(int, np.unravel_index(position, values.shape))
        remedy = "stratify them" if self.dataset.classes else "another loss"
        whose = f" for {self.models[model]!r}" if len(self.models) > 1 else ""
        raise ValueError(
            f"{self.metrics[metric].name} is undefined in fold {self._n_folds + fold}{whose}; "
            f"use fewer folds, or {remedy}"
        )


class SingleSplitScorer(Scorer):
    """One split has no spread of folds, so its variance comes from its test rows."""

    def __init__(
        self, metrics: Sequence[Metric], models: Sequence[Any], dataset: Dataset, keep: bool
    ) -> None:
        super().__init__(metrics, models, dataset, keep)
        #: For each metric, the pseudo-values of each model by its position.
        self._units: list[dict[int, Floats]] = [{} for _ in metrics]

    def _score(
        self, position: int, indices: list[int], folds: Segments, predictions: list[Predictions]
    ) -> Floats:
        values = super()._score(position, indices, folds, predictions)
        units = of_single_split(self.metrics[position], self.dataset, folds.rows, predictions)
        self._units[position].update(zip(indices, units, strict=True))
        return values

    def scores(self) -> list[Scores]:
        scores = []
        for of_folds, by_model in zip(super().scores(), self._units, strict=True):
            units = np.array([by_model[index] for index in range(len(self.models))])
            scores.append(of_folds._replace(units=units, inflation=1 / units.shape[1]))
        return scores
