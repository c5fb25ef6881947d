"""Where to cut a set of scores: under a cap on one kind of error, or at the least loss."""

from __future__ import annotations

import bisect
import math
from typing import NamedTuple

import numpy as np

from .. import _core
from .._input.types import Array, Codes, Flags, Floats
from .._results.formulas import effective_count
from .experiment import Experiment
from .losses import FunctionMetric, Predictions, Segments

#: A function is called at this many thresholds at most, and the plot has as many.
MOST_THRESHOLDS = 256


class Scored(NamedTuple):
    """Rows by rising held-out score."""

    rows: Codes
    scores: Floats
    is_positive: Flags

    def take(self, chosen: Array) -> Scored:
        return Scored(self.rows[chosen], self.scores[chosen], self.is_positive[chosen])

    def cuts(self, most: int | None = None) -> Floats:
        """Thresholds that make every different decision, halfway between neighbouring scores."""
        distinct = self.scores[np.diff(self.scores, prepend=-np.inf) > 0]
        halfway = np.maximum(
            distinct[:-1] / 2 + distinct[1:] / 2, np.nextafter(distinct[:-1], np.inf)
        )
        cuts = np.concatenate([distinct[:1], halfway, np.nextafter(distinct[-1:], np.inf)])
        return (
            cuts
            if most is None or len(cuts) <= most
            else cuts[np.linspace(0, len(cuts) - 1, most).astype(int)]
        )

    def confusion(self, thresholds: Floats) -> Floats:
        """Columns of true positives, false positives, false negatives and true negatives."""
        classes = self.scores[self.is_positive], self.scores[~self.is_positive]
        below = [own.searchsorted(thresholds) for own in classes]
        return np.column_stack(
            [len(classes[0]) - below[0], len(classes[1]) - below[1], *below]
        ).astype(np.float64)


def error_rates(confusion: Floats) -> Floats:
    """False negative, false positive and error rates."""
    tp, fp, fn, tn = confusion.T
    return np.array([fn / (tp + fn), fp / (fp + tn), (fp + fn) / (tp + fp + fn + tn)])


class Cap(NamedTuple):
    """A limit on the share of one class that falls on the wrong side."""

    rate: float
    of_positives: bool
    confidence: float | None
    groups: Codes | None

    def threshold(self, scored: Scored, is_final: bool) -> float:
        """The share of new rows beyond the k-th most wrong of m is Beta(k, m + 1 - k) (Tong, Feng
        and Li, 2018), so take the largest k for which that is under the cap often enough.
        """
        own = scored.take(scored.is_positive == self.of_positives)
        own, count = (
            own if self.of_positives else own.take(np.arange(len(own.rows))[::-1]),
            len(own.rows),
        )
        rank = min(math.floor(self.rate * count * (1 + 1e-12)) + 1, count)
        if (confidence := self.confidence) is not None:
            m = (
                count
                if self.groups is None
                else effective_count(self.groups[own.rows], np.arange(count) < rank)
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
        score = own.scores.item(rank - 1)
        return score if self.of_positives else math.nextafter(score, math.inf)


class LeastLoss(NamedTuple):
    experiment: Experiment
    positive: int

    def threshold(self, scored: Scored, is_final: bool) -> float:
        task, metric, yes, no = (
            self.experiment.task,
            self.experiment.metrics[0],
            self.positive,
            1 - self.positive,
        )
        if isinstance(metric, FunctionMetric):
            cuts = scored.cuts(MOST_THRESHOLDS)
            decisions = (
                Predictions(np.where(scored.scores >= cut, float(yes), float(no))) for cut in cuts
            )
            values = np.array(
                [
                    self.experiment.judge(metric, Segments.whole(scored.rows), [own]).item()
                    for own in decisions
                ]
            )
        else:
            # A metric of labels sees only the confusion matrix: four weighted rows for each cut.
            # The thresholds that only estimate the rates need not be quite the best.
            cuts = scored.cuts(None if is_final else 16 * MOST_THRESHOLDS)
            truth, decided = (
                np.tile(np.array(cells, np.float64), len(cuts))
                for cells in ([yes, no, yes, no], [yes, yes, no, no])
            )
            segments = Segments(
                np.arange(len(truth)), np.arange(0, len(truth) + 1, 4, dtype=np.int64)
            )
            cells = task.reweighted(scored.confusion(cuts).ravel(), truth)
            values = metric.evaluate(
                cells, segments, [Predictions(decided)], self.experiment.resources.quiet
            )[0]
        return cuts.item(np.nanargmin(self.experiment.as_losses(values)))
