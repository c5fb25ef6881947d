"""What the core is told about the resamples of one sample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .types import Array, Bounds, Codes, Floats


class Plan(NamedTuple):
    """Some groups of one sample, to be resampled."""

    partition: _core.Partition
    #: Positions among the partition's groups.
    groups: Bounds
    seeds: Array
    n_resamples: int = 0
    #: For each stratum, units without rows that stand for those of the other groups.
    padding: Bounds | None = None
    #: Whether other calls of the core must see the same resamples.
    is_shared: bool = False


class Draw(NamedTuple):
    """A scheme as the core knows it."""

    name: str
    #: For each group.
    block_lengths: Floats | None = None
    #: What each weight is drawn from.
    values: Floats | None = None


class Units(NamedTuple):
    """The rows or the clusters of one group, numbered stratum by stratum."""

    n_rows: int
    clusters: Codes | None
    #: Of the strata.
    bounds: Sequence[int]

    @classmethod
    def of(cls, partition: _core.Partition, group: int) -> Units:
        start, stop = partition.row_bounds[group : group + 2].tolist()
        first, last = partition.stratum_bounds[group : group + 2].tolist()
        bounds = partition.unit_bounds[first : last + 1]
        clusters = None if partition.clusters is None else partition.clusters[start:stop]
        return cls(stop - start, clusters, (bounds - bounds[0]).tolist())

    @property
    def size(self) -> int:
        return self.bounds[-1]


def group_rows(partition: _core.Partition, group: int) -> Codes | None:
    """A group's rows in the order of its units, or ``None`` for all the rows as they are."""
    start, stop = partition.row_bounds[group : group + 2].tolist()
    if partition.rows is not None:
        return partition.rows[start:stop]
    is_whole = stop - start == partition.row_bounds[-1]
    return None if is_whole else np.arange(start, stop, dtype=np.uint32)
