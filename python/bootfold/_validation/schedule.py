"""Which models are fitted to which splits together, so that they share work and workers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeAlias

from .._data.resources import Resources
from .compiled import NO_APPROXIMATION
from .dataset import Dataset
from .estimator import clone
from .predictions import Predictions
from .runners import Needs, fit_and_predict, is_compiled
from .splits.batches import Batch

#: Models are run in chunks whose predictions have at most this many values.
_CHUNK_VALUES = 2**22

#: Chunk by chunk, positions among the models with those models' predictions for one batch.
Answers: TypeAlias = Iterable[tuple[list[int], list[Predictions]]]


def _chunks_of(models: Sequence[Any], most: int) -> list[list[int]]:
    """Positions of the models that run together, at most ``most`` at a time.

    Built-ins of one kind share work. Other models come together only to share the workers.
    """
    kinds: dict[type | None, list[int]] = {}
    for index, model in enumerate(models):
        kinds.setdefault(type(model) if is_compiled(model) else None, []).append(index)
    return [
        indices[start : start + most]
        for indices in kinds.values()
        for start in range(0, len(indices), most)
    ]


@dataclass
class Schedule:
    """Fits every model to the training rows of every split, and predicts its test rows."""

    models: Sequence[Any]
    dataset: Dataset
    needs: Needs
    resources: Resources
    is_approximate: bool = False

    def run(self, batches: Iterator[Batch], n_splits: int) -> Iterator[tuple[Batch, Answers]]:
        """Each batch with its answers. ``n_splits`` serves the progress bar, and may be a guess."""
        first = next(batches)
        per_round = self._batches_per_round(first)
        batches = chain([first], batches)
        rounds = iter(lambda: list(islice(batches, per_round)), [])
        n_rounds = math.ceil(n_splits / (first.size * per_round)) or 1
        for together in self.resources.steps(rounds, n_rounds):
            found = self.run_together(together)
            # Several batches read the same answers, which must then be held in memory.
            chunks = found if len(together) == 1 else list(found)
            for position, batch in enumerate(together):
                yield batch, ((indices, by_batch[position]) for indices, by_batch in chunks)

    def _batches_per_round(self, batch: Batch) -> int:
        """A batch of long splits has too few to keep the workers busy, so several go together."""
        if all(map(is_compiled, self.models)) or self.resources.workers <= 1:
            return 1
        return math.ceil(max(2 * self.resources.workers, 16) / (batch.size * len(self.models)))

    def run_together(
        self, batches: Sequence[Batch]
    ) -> Iterator[tuple[list[int], list[list[Predictions]]]]:
        """Yields positions among the models, with those models' predictions for each batch."""
        classes = self.dataset.classes
        per_model = len(batches[0].test) * (1 if classes is None else 1 + len(classes.levels))
        chunks = _chunks_of(self.models, max(_CHUNK_VALUES // per_model, 4))
        for indices in self.resources.steps(chunks, len(chunks)):
            models = [self.models[index] for index in indices]
            if is_compiled(models[0]):
                yield indices, [self._in_core(models, batch) for batch in batches]
            else:
                yield indices, self._on_workers(models, batches)

    def _in_core(self, models: list[Any], batch: Batch) -> list[Predictions]:
        predictions: list[Predictions] = models[0]._held_out(
            models,
            self.dataset,
            batch,
            is_approximate=self.is_approximate,
            core=self.resources.core,
        )
        return predictions

    def _on_workers(self, models: list[Any], batches: Sequence[Batch]) -> list[list[Predictions]]:
        if self.is_approximate:
            raise ValueError(NO_APPROXIMATION)
        calls = (
            (fresh, self.dataset, self.needs, train, test)
            for batch in batches
            for fresh in map(clone, models)
            for train, test in batch.pairs(self.resources.quiet)
        )
        count = len(models) * sum([batch.size for batch in batches])
        by_split = iter(list(self.resources.map(fit_and_predict, calls, count)))
        return [
            [Predictions.join(list(islice(by_split, batch.size))) for _ in models]
            for batch in batches
        ]
