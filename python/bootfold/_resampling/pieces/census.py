"""How many clusters there are, in memory that does not grow with them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..._data.design import check_not_crossed
from ..._data.types import Array

_KEPT = 2**14


class Census(NamedTuple):
    """The smallest hashes of the clusters' ids: a random sample of them (Bar-Yossef and others, 2002)."""

    hashes: Array
    #: Whether any cluster was seen to have several rows.
    has_repeats: bool

    @classmethod
    def of(cls, ids: Array, n_rows: int) -> Census:
        """From distinct ids."""
        hashes = ids * np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ hashes >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
        return cls(np.sort(hashes)[:_KEPT], n_rows > len(ids))

    def plus(self, other: Census) -> Census:
        # A stable sort merges two sorted runs in one pass.
        both = np.sort(np.concatenate([self.hashes, other.hashes]), kind="stable")
        is_new = np.concatenate([[True], both[1:] != both[:-1]])
        return Census(
            both[is_new][:_KEPT], self.has_repeats or other.has_repeats or not is_new.all()
        )

    def count(self, names: Sequence[Hashable]) -> int:
        """Exact up to 16,384, and within about 1% beyond. ``names`` are the columns of the ids."""
        if not self.has_repeats:
            check_not_crossed(names)
        if len(self.hashes) < _KEPT:
            return len(self.hashes)
        return round((_KEPT - 1) * 2.0**64 / float(self.hashes[-1]))
