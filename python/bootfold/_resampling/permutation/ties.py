"""Which permutations tie with the observed value: those that only rounding sets apart from it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._data.columns import Column
from ..._data.types import Array, Codes, Floats

#: The relative error that a statistic's own arithmetic may add.
_ARITHMETIC = 1e-14
#: However coarse the data, values further apart than this many spreads never tie.
_WIDEST = 2e-3


class Rounding(NamedTuple):
    """How far rounding can move a statistic."""

    #: Relative to its value.
    of_value: float
    #: Relative to its spread. Data far from zero were rounded coarsely before the test saw them.
    of_spread: float

    @classmethod
    def of(cls, sources: Iterable[Column], columns: Iterable[Array], rows: Codes) -> Rounding:
        """``sources`` are the columns as they were passed, and ``columns`` their pooled numbers."""
        types = (column.values().dtype for column in sources if not column.unlike_numbers())
        epsilon = max((float(np.finfo(kind).eps) for kind in types if kind.kind == "f"), default=0)
        precision = _ARITHMETIC + 4 * epsilon
        subsample = rows[:: len(rows) // 10_000 + 1]
        offset = 1.0
        for column in columns:
            values = column[subsample]
            finite = values[np.isfinite(values)]
            if len(finite) and (extent := np.ptp(finite)) > 0:
                offset = max(offset, float(np.abs(finite).max() / extent) * math.sqrt(len(rows)))
        return cls(precision, min(1e-12 + precision * offset, _WIDEST))

    def tolerance(self, observed: float, null: Floats, uncoupled: Floats) -> float:
        """``uncoupled`` is the statistic with each sample from a different permutation. It gives
        a scale where the permutations differ by rounding alone.
        """
        if not math.isfinite(observed):
            return 0.0
        spread = max(_spread(null), _spread(uncoupled))
        return self.of_spread * spread + self.of_value * abs(observed)


def _spread(values: Floats) -> float:
    """About a standard deviation, which a few huge values do not move."""
    subsample = values[:: len(values) // 500 + 1]
    finite = np.sort(subsample[np.isfinite(subsample)])
    if not len(finite):
        return 0.0
    trimmed = math.ceil((len(finite) - 1) / 10)
    return float(max(finite[-1 - trimmed] - finite[trimmed], 0) / 3 or finite[-1] - finite[0])
