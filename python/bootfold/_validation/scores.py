"""From the values of the folds to estimates and their uncertainty."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.types import Floats


class Scores(NamedTuple):
    """One metric of every model, on the same splits."""

    #: A row for each model, and a column for each fold.
    folds: Floats
    #: Values whose spread shows the uncertainty: the folds, or the rows of a single split.
    units: Floats
    #: The units of each repeat are next to each other, and start here.
    starts: list[int]
    #: The variance of the estimate over the variance of a unit.
    inflation: float

    def estimates(self) -> Floats:
        """Each model's mean over the folds."""
        return np.asarray(np.add.reduce(self.folds, 1) / self.folds.shape[1])

    def by_repeat(self) -> Floats:
        """The mean of each repeat's folds: a row for each model, and a column for each repeat."""
        if len(self.starts) == 1:
            return self.estimates()[:, None]
        return np.asarray(
            np.add.reduceat(self.folds, self.starts, axis=1)
            / np.diff([*self.starts, self.folds.shape[1]])
        )

    def standard_errors(self) -> Floats:
        """Each model's standard error within a repeat, so that repeats do not shrink it."""
        if len(self.starts) == 1:
            return spread(self.units) / math.sqrt(self.units.shape[1])
        repeats = [
            units for units in np.split(self.units, self.starts[1:], axis=1) if units.shape[1] > 1
        ]
        if not repeats:
            # Each repeat is one split, whose standard error is their spread.
            return spread(self.units)
        return np.asarray(
            np.hypot.reduce(
                [spread(units) / math.sqrt(units.shape[1] * len(repeats)) for units in repeats]
            )
        )

    def corrected_errors(self, units: Floats) -> Floats:
        """Nadeau and Bengio's (2003) standard error, which allows for shared training rows."""
        return spread(units) * math.sqrt(self.inflation)

    @property
    def degrees_of_freedom(self) -> int:
        return max(int(self.units.shape[1]) - 1, 1)


def spread(values: Floats) -> Floats:
    """Each row's standard deviation, at any scale."""
    count = values.shape[1]
    return np.array(
        [
            _core.summarize(row)[1] / math.sqrt(count - 1) if count > 1 else math.nan
            for row in np.ascontiguousarray(values)
        ]
    )
