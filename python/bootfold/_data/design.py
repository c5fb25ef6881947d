"""``strata=``, ``clusters=`` and ``by=``: which rows make each group, and what is drawn whole."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .arguments import listing
from .columns import Column, Omit, either
from .keys import Key, is_name, key_of
from .table import Table, is_several
from .types import Array, Bounds, Codes, Flags

#: Past this many times its own units, a group's size is Poisson's to within 1% of its spread.
_MOST_PADDING = 50


def torn_cluster(cluster: str) -> ValueError:
    return ValueError(
        f"{cluster} lies in more than one stratum, but each must lie in one; if the ids start "
        "afresh in each stratum, pass both columns, as in clusters=[stratum, id]"
    )


def check_not_crossed(names: Sequence[Hashable]) -> None:
    """For clusters that all have one row."""
    if len(names) > 1:
        raise ValueError(
            f"each combination of {listing(names)} is one row, so clusters= would cluster nothing; "
            "a list of columns makes one id, not clusters that cross, so pass the one column whose "
            "rows go together"
        )


def _is_same(column: Column, passed: Column) -> bool:
    """Whether an array or a series was taken out of a table as this column."""
    if passed.text_name() is not None:
        is_namesake = passed.text_name() == column.text_name()
        return is_namesake and np.array_equal(column.labels().codes, passed.labels().codes)
    are_arrays = type(passed.source) is type(column.source) is np.ndarray
    return are_arrays and passed.source.__array_interface__ == column.source.__array_interface__


def codes_of(key: Key | None) -> Codes | None:
    return None if key is None else key.codes


class Design:
    """The strata, the clusters and the groups of one sample."""

    def __init__(
        self, table: Table, omit: Omit, strata: Any = None, clusters: Any = None, by: Any = None
    ) -> None:
        self.table = table
        self.strata = key_of(table, strata, "strata", omit)
        self.clusters = key_of(table, clusters, "clusters", omit)
        self.by = key_of(table, by, "by", omit)
        self.columns: list[Column] = []
        #: The rows that lack a stratum, a cluster or a group.
        self.missing: Flags | None = None
        for key in (self.strata, self.clusters, self.by):
            if key is not None:
                self.columns += key.columns
                self.missing = either(self.missing, key.missing)

    def partition(
        self, dropped: Flags | None, groups: Codes | None, n_groups: int
    ) -> _core.Partition:
        partition = _core.Partition(
            self.table.n_rows,
            skipped=either(dropped, self.missing),
            groups=groups,
            n_groups=n_groups,
            strata=codes_of(self.strata),
            clusters=codes_of(self.clusters),
        )
        if self.clusters is not None and partition.torn is not None:
            cluster = self.clusters.values()[self.clusters.codes[partition.torn]]
            raise torn_cluster(f"cluster {cluster!r}")
        return partition

    def padding(self, partition: _core.Partition) -> Bounds:
        """For each stratum of each group, how many units the other groups have of that stratum."""
        whole = self.partition(None, None, 1)
        sizes = np.diff(partition.unit_bounds)
        strata = whole.strata.searchsorted(partition.strata).clip(max=len(whole.strata) - 1)
        padded: Bounds = np.minimum(np.diff(whole.unit_bounds)[strata], sizes * _MOST_PADDING)
        return padded - sizes

    def _cluster_columns(self) -> list[Column]:
        """Without those that only say where the ids start afresh."""
        outer = [column for key in (self.strata, self.by) if key for column in key.columns]
        return (
            [column for column in self.clusters.columns if column not in outer]
            if self.clusters
            else []
        )

    def id_column(self) -> int | None:
        """The position of the table's column that tells the clusters apart, if it has one."""
        if self.table.is_vector or not (candidates := self._cluster_columns()):
            return None
        finest = max(reversed(candidates), key=lambda column: len(column.labels().levels))
        columns = self.table.columns()
        if finest in columns:
            return columns.index(finest)
        return next((at for at, column in enumerate(columns) if _is_same(column, finest)), None)

    def count_clusters(self, dropped: Flags | None) -> int:
        """Of the rows that are used; 0 without clusters."""
        if self.clusters is None:
            return 0
        count = self.clusters.size
        codes = self.clusters.codes
        if (dropped := either(dropped, self.missing)) is not None:
            codes = codes[~dropped]
            count = int(np.count_nonzero(np.bincount(codes)))
        if count == len(codes) > 1:
            check_not_crossed([column.name for column in self._cluster_columns()])
        return count


def designs_of(
    samples: Sequence[Table], omit: Omit, strata: Any = None, clusters: Any = None, by: Any = None
) -> list[Design]:
    """Independent samples take a column's name, or a tuple with an array for each."""
    if len(samples) == 1:
        return [Design(samples[0], omit, strata, clusters, by)]

    def for_each_sample(value: Any, owner: str) -> Sequence[Any]:
        if is_several(value) and len(value) == len(samples):
            return tuple(value)
        are_names = isinstance(value, list) and all(is_name(samples[0], item) for item in value)
        if value is None or isinstance(value, str) or are_names:
            return [value] * len(samples)
        raise ValueError(
            f"for independent samples, {owner} must be a column's name, or a tuple with an array "
            "for each sample"
        )

    keys = map(for_each_sample, (strata, clusters, by), ("strata", "clusters", "by"))
    return [Design(table, omit, *each) for table, *each in zip(samples, *keys, strict=True)]


class Groups(NamedTuple):
    """The groups of ``by=``, over all the samples. Without it there is one, which has no key."""

    #: Each depends on the group's key alone, so that no other group changes it.
    seeds: Array
    #: For each sample, the group of each row.
    codes: Sequence[Codes | None]
    keys: tuple[Hashable, ...] | None = None
    #: The names of the columns that make them.
    by: tuple[str, ...] = ()

    @classmethod
    def of(cls, designs: Sequence[Design], seed: int) -> Groups:
        seeds = np.array([seed], np.uint64)
        keys = [design.by for design in designs if design.by is not None]
        if not keys:
            return cls(seeds, [None] * len(designs))
        positions: dict[Hashable, int] = {}
        codes, hashes = [], []
        for key in keys:
            # The rows with a missing part make combinations that are no groups.
            rows = slice(None) if key.missing is None else ~key.missing
            present = np.flatnonzero(np.bincount(key.codes[rows], minlength=key.size))
            values, known = key.values(), len(positions)
            groups = np.zeros(max(key.size, 1), np.uint32)
            groups[present] = [
                positions.setdefault(values[at], len(positions)) for at in present.tolist()
            ]
            codes.append(groups[key.codes])
            hashes.append(key.hashes()[present[groups[present] >= known]])
        columns = keys[0].columns
        by = tuple(
            column.name if isinstance(column.name, str) else "group" + f"_{at}" * (len(columns) > 1)
            for at, column in enumerate(columns)
        )
        return cls(_core.child_seeds(seeds, np.concatenate(hashes)), codes, tuple(positions), by)

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.seeds)

    def count_rows(self, flags: Flags, design: Design, sample: int) -> Array:
        """How many of each group's rows are flagged."""
        if design.by is None or (codes := self.codes[sample]) is None:
            return np.array([np.count_nonzero(flags)])
        is_counted = flags if design.by.missing is None else flags & ~design.by.missing
        return np.bincount(codes[is_counted], minlength=self.count)
