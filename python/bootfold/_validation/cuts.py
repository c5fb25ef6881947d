"""Where to cut a set of scores: under a cap on one kind of error, or at the least loss."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.columns import gather
from .._data.resources import all_threads
from .._data.types import Array, Codes, Flags, Floats
from .dataset import Dataset
from .experiment import Experiment
from .losses import FunctionMetric
from .metrics import Metric
from .predictions import Predictions, Segments

#: A function is called at this many thresholds at most, and the plot has as many.
MOST_THRESHOLDS = 256
_IN_CACHE = 2**13


def effective_count(clusters: Codes, is_event: Flags) -> float:
    """Rows of one cluster go together, so they count for less (Kish's design effect)."""
    count = len(clusters)
    proportion = is_event.mean()
    sizes = np.bincount(clusters)
    between = ((np.bincount(clusters, is_event) - proportion * sizes) ** 2).sum()
    effect = between / (count * proportion * (1 - proportion)) if 0 < proportion < 1 else np.inf
    return float(count / min(max(effect, 1), sizes @ sizes / count))


class Scored(NamedTuple):
    """Rows by rising held-out score."""

    rows: Codes
    scores: Floats
    is_positive: Flags

    def take(self, chosen: Array) -> Scored:
        """Some of the rows, chosen by their positions or by a flag for each."""
        positions = (np.flatnonzero(chosen) if chosen.dtype == bool else chosen).astype(np.uint32)
        return Scored(*(gather(column, positions, all_threads()) for column in self))

    def starts(self, most: int | None = None) -> Array:
        """For every different decision, the position of the first row that counts as positive."""
        is_start = np.ones(len(self.scores) + 1, bool)
        np.greater(self.scores[1:], self.scores[:-1], out=is_start[1:-1])
        starts = np.flatnonzero(is_start)
        return (
            starts
            if most is None or len(starts) <= most
            else starts[np.linspace(0, len(starts) - 1, most).astype(int)]
        )

    def cuts(self, starts: Array) -> Floats:
        """Thresholds halfway between neighbouring scores."""
        below = self.scores.take(starts - 1, mode="clip")
        above = self.scores.take(starts, mode="clip")
        return np.where(
            starts == 0, above, np.maximum(below / 2 + above / 2, np.nextafter(below, np.inf))
        )

    def confusions(self, starts: Array) -> Iterator[Floats]:
        """Columns of true positives, false positives, false negatives and true negatives, for a few
        thousand of the starts at a time.
        """
        before = np.zeros(len(self.scores) + 1, np.uint32)
        np.cumsum(self.is_positive, dtype=np.uint32, out=before[1:])
        positives = float(before[-1])
        negatives = float(len(self.scores) - before[-1])
        for chunk in np.split(starts, range(_IN_CACHE, len(starts), _IN_CACHE)):
            missed = before[chunk].astype(np.float64)
            yield np.column_stack(
                [positives - missed, negatives - (chunk - missed), missed, chunk - missed]
            )

    def confusion(self, thresholds: Floats) -> Floats:
        return np.concatenate([*self.confusions(self.scores.searchsorted(thresholds))])


def on_confusions(metrics: Sequence[Metric], dataset: Dataset, confusion: Floats) -> list[Floats]:
    """Each metric of labels on each confusion matrix, which the core takes as four weighted rows."""
    assert dataset.classes is not None
    yes = float(dataset.classes.require_positive("a threshold"))
    no = 1.0 - yes
    truth = np.tile([yes, no, yes, no], len(confusion))
    decided = Predictions(np.tile([yes, yes, no, no], len(confusion)))
    bounds = np.arange(0, len(truth) + 1, 4, dtype=np.int64)
    segments = Segments(np.arange(len(truth)), bounds, truth=truth)
    weighted = dataset.reweighted(confusion.ravel())
    return [metric.evaluate(weighted, segments, [decided])[0] for metric in metrics]


class Cap(NamedTuple):
    """A limit on the proportion of one class that falls on the wrong side."""

    rate: float
    of_positives: bool
    confidence: float | None
    groups: Codes | None

    def threshold(self, scored: Scored, is_final: bool) -> float:
        """The proportion of new rows beyond the k-th most wrong of m is Beta(k, m + 1 - k) (Tong, Feng
        and Li, 2018), so take the largest k for which that is under the cap often enough.
        """
        capped = scored.take(scored.is_positive == self.of_positives)
        count = len(capped.rows)
        if not self.of_positives:
            capped = capped.take(np.arange(count)[::-1])
        rank = min(math.floor(self.rate * count * (1 + 1e-12)) + 1, count)
        if (confidence := self.confidence) is not None:
            m = (
                count
                if self.groups is None
                else effective_count(self.groups[capped.rows], np.arange(count) < rank)
            )
            ranks = range(1, math.floor(m) + 1)
            safe = bisect.bisect_left(
                ranks, True, key=lambda k: _core.beta_cdf(self.rate, k, m + 1 - k) < confidence
            )
            if safe == 0 and is_final:
                needed = math.ceil(math.log1p(-confidence) / math.log1p(-self.rate))
                have = f"{count:,}" + (
                    "" if m == count else f", which in their groups count as {m:.0f}"
                )
                raise ValueError(
                    f"a cap of {self.rate:g} with confidence {confidence:g} needs {needed:,} "
                    f"{'positives' if self.of_positives else 'negatives'}, but there are {have}; "
                    "raise the cap, or lower confidence_level"
                )
            rank = max(math.floor((safe - 1) * count / m), 0) + 1
        score = capped.scores.item(rank - 1)
        return score if self.of_positives else math.nextafter(score, math.inf)


class LeastLoss(NamedTuple):
    """The objective of the best value of an experiment's metric."""

    experiment: Experiment
    positive: int

    def threshold(self, scored: Scored, is_final: bool) -> float:
        metric = self.experiment.metrics[0]
        if isinstance(metric, FunctionMetric):
            starts = scored.starts(MOST_THRESHOLDS)
            values = [self._of_rows(scored, start) for start in starts]
        else:
            # The thresholds that only estimate the rates need not be quite the best.
            starts = scored.starts(None if is_final else 16 * MOST_THRESHOLDS)
            dataset = self.experiment.dataset
            values = [
                on_confusions([metric], dataset, chunk)[0] for chunk in scored.confusions(starts)
            ]
        best = np.nanargmin(self.experiment.as_losses(np.concatenate(values, axis=None)))
        return scored.cuts(starts[best : best + 1]).item()

    def _of_rows(self, scored: Scored, start: int) -> Floats:
        decided = np.full(len(scored.rows), float(self.positive))
        decided[:start] = 1 - self.positive
        return self.experiment.evaluate(
            self.experiment.metrics[0], Segments.whole(scored.rows), [Predictions(decided)]
        )
