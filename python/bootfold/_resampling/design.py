"""``strata=``, ``clusters=`` and ``by=``: which rows make each group, and what is drawn whole."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import listing
from .._data.columns import Column, Omit, either, encode, gather
from .._data.keys import Key, group_seed, is_name, key_of
from .._data.table import Table, is_several
from .._data.types import Array, Codes, Flags

#: Past this many times its own units, a group's size is Poisson's to within 1% of its spread.
MOST_PADDING = 50
RESTARTING_IDS = (
    "if the ids start afresh in each stratum, pass both columns, as in clusters=[stratum, id]"
)


def _is_same(column: Column, passed: Column) -> bool:
    """Whether an array or a series was taken out of a table as this column."""
    if passed.text_name() is not None:
        return passed.text_name() == column.text_name() and np.array_equal(
            column.labels().codes, passed.labels().codes
        )
    are_arrays = type(passed.source) is type(column.source) is np.ndarray
    return are_arrays and passed.source.__array_interface__ == column.source.__array_interface__


def check_not_crossed(names: Sequence[Hashable]) -> None:
    """For clusters that all have one row."""
    if len(names) > 1:
        raise ValueError(
            f"each combination of {listing(names)} is one row, so clusters= would cluster nothing; "
            "a list of columns makes one id, not clusters that cross, so pass the one column whose "
            "rows go together"
        )


class Units(NamedTuple):
    """The core's design: rows or clusters, numbered stratum by stratum."""

    n_rows: int
    clusters: Codes | None
    bounds: Sequence[int]

    @classmethod
    def plain(cls, n_rows: int) -> Units:
        return cls(n_rows, None, (0, n_rows))

    @property
    def size(self) -> int:
        return self.bounds[-1]

    def is_plain(self) -> bool:
        return self.clusters is None and len(self.bounds) == 2

    def smallest_stratum(self) -> int:
        return (
            self.size
            if len(self.bounds) == 2
            else min(map(operator.sub, self.bounds[1:], self.bounds))
        )


class Part(NamedTuple):
    """One group's rows of one sample."""

    #: In the order of the units' rows; ``None`` for all the rows as they are.
    rows: Codes | None
    units: Units
    #: Which of the rows are the group's, if some only stand for the other groups' units.
    is_real: Flags | None = None


def _sorted_rows(rows: Codes | None, key: Key) -> tuple[Codes, Array]:
    """The rows by rising kind, and the bounds of the kinds."""
    order, bounds = _core.group_positions(
        key.codes if rows is None else gather(key.codes, rows), key.size
    )
    return order if rows is None else gather(rows, order), bounds


class Design:
    """The design of one sample."""

    def __init__(self, table: Table, strata: Any, clusters: Any, by: Any, omit: Omit) -> None:
        self.n_rows = table.n_rows
        self._table = table
        self.strata = key_of(table, strata, "strata", omit)
        self.clusters = key_of(table, clusters, "clusters", omit)
        self.by = key_of(table, by, "by", omit)
        keys = [key for key in (self.strata, self.clusters, self.by) if key is not None]
        self.columns = [column for key in keys for column in key.columns]
        self.missing = either(*[key.missing for key in keys])

    def cluster_names(self) -> list[Hashable]:
        """The columns of the clusters, but for those that only say where ids start afresh."""
        outer = [column for key in (self.strata, self.by) if key for column in key.columns]
        columns = self.clusters.columns if self.clusters else []
        return [column.name for column in columns if column not in outer]

    @cached_property
    def id_column(self) -> int | None:
        """The position of the table's column that tells the clusters apart, if it has one."""
        if self.clusters is None:
            return None
        inner = [column for column in self.clusters.columns if column.name in self.cluster_names()]
        if not inner:
            return None
        finest = max(reversed(inner), key=lambda column: len(column.labels().levels))
        columns = [] if self._table.is_vector else self._table.columns()
        if finest in columns:
            return columns.index(finest)
        return next(
            (index for index, column in enumerate(columns) if _is_same(column, finest)), None
        )

    def count_clusters(self, dropped: Flags | None) -> int | None:
        """Of the rows that are used."""
        if self.clusters is None:
            return None
        if (dropped := either(dropped, self.missing)) is None:
            count, n_rows = self.clusters.size, self.n_rows
        else:
            codes = self.clusters.codes[~dropped]
            count, n_rows = int(np.count_nonzero(np.bincount(codes))), len(codes)
        if count == n_rows > 1:
            check_not_crossed(self.cluster_names())
        return count

    @cached_property
    def _stratum_sizes(self) -> Array:
        """The units of each stratum, over all the groups."""
        is_used = slice(None) if self.missing is None else ~self.missing
        strata = np.zeros(self.n_rows, np.uint32) if self.strata is None else self.strata.codes
        if self.clusters is None:
            return np.bincount(strata[is_used])
        pairs = strata.astype(np.int64) << 32 | self.clusters.codes
        return np.bincount(np.unique(pairs[is_used]) >> 32)

    def among_all_groups(self, part: Part) -> Part:
        """A group with empty units in place of the other groups', so that its size is drawn too."""
        assert part.rows is not None
        n_rows, clusters, bounds = part.units
        firsts = np.array(bounds[:-1])
        if clusters is not None:
            rows_of_units = np.empty(bounds[-1], np.intp)
            rows_of_units[clusters] = np.arange(n_rows)
            firsts = rows_of_units[firsts]
        strata = [0] if self.strata is None else self.strata.codes[part.rows[firsts]]
        sizes = np.diff(bounds)
        padded = np.minimum(self._stratum_sizes[strata], sizes * MOST_PADDING)
        new_bounds = np.concatenate([[0], np.cumsum(padded)])
        moved = np.arange(bounds[-1]) + np.repeat(new_bounds[:-1] - bounds[:-1], sizes)
        units = moved if clusters is None else moved[clusters]
        is_empty = np.ones(new_bounds[-1], bool)
        is_empty[moved] = False
        # Each empty unit has one row, which every statistic skips.
        units = np.concatenate([units, np.flatnonzero(is_empty)]).astype(np.uint32)
        rows = np.concatenate([part.rows, np.full(len(units) - n_rows, part.rows[0])])
        is_real = np.arange(len(units)) < n_rows
        if clusters is not None:
            return Part(rows, Units(len(units), units, new_bounds.tolist()), is_real)
        order = np.argsort(units)
        return Part(rows[order], Units(len(units), None, new_bounds.tolist()), is_real[order])

    def by_names(self) -> tuple[str, ...]:
        columns = [] if self.by is None else self.by.columns
        return tuple(
            own.name if isinstance(own.name, str) else "group" + f"_{index}" * (len(columns) > 1)
            for index, own in enumerate(columns)
        )

    def count_by_group(self, flags: Flags | None) -> dict[Hashable, int]:
        """How many of each group's rows are flagged, or lack a stratum or a cluster."""
        if (flags := either(flags, self.missing)) is None:
            return {}
        if self.by is None:
            return {None: int(flags.sum())}
        flags = flags if self.by.missing is None else flags & ~self.by.missing
        return dict(
            zip(
                self.by.values(),
                np.bincount(self.by.codes[flags], minlength=self.by.size).tolist(),
                strict=True,
            )
        )

    def groups(self, dropped: Flags | None) -> Iterator[tuple[Hashable, Codes | None]]:
        """Each group's key and rows."""
        dropped = either(dropped, self.missing)
        rows = None if dropped is None else np.flatnonzero(~dropped).astype(np.uint32)
        if self.by is None:
            yield None, rows
            return
        rows, bounds = _sorted_rows(rows, self.by)
        exists = (
            np.ones(self.by.size, bool)
            if self.by.missing is None
            else np.bincount(self.by.codes[~self.by.missing], minlength=self.by.size) > 0
        )
        for key, start, stop, is_real in zip(
            self.by.values(), bounds[:-1].tolist(), bounds[1:].tolist(), exists, strict=True
        ):
            if is_real:
                yield key, rows[start:stop]

    def part(self, rows: Codes | None) -> Part:
        n_rows = self.n_rows if rows is None else len(rows)
        if n_rows == 0 or (self.strata is None and self.clusters is None):
            return Part(rows, Units.plain(n_rows))

        def own(key: Key) -> tuple[Codes, Array]:
            """Codes for the kinds that these rows have, and each one's code among all the rows."""
            return (
                (key.codes, np.arange(key.size))
                if rows is None
                else encode(gather(key.codes, rows))[:2]
            )

        if self.clusters is None:
            assert self.strata is not None
            codes, kinds = own(self.strata)
            order, bounds = _core.group_positions(codes, len(kinds))
            return Part(
                order if rows is None else gather(rows, order), Units(n_rows, None, bounds.tolist())
            )
        clusters, ids = own(self.clusters)
        if self.strata is None:
            return Part(rows, Units(n_rows, clusters, (0, len(ids))))
        strata, kinds = own(self.strata)
        of_cluster = np.empty(len(ids), np.uint32)
        of_cluster[clusters] = strata
        if (is_torn := gather(of_cluster, clusters) != strata).any():
            raise ValueError(
                f"cluster {self.clusters.values()[ids[clusters[is_torn.argmax()]]]!r} lies in more "
                f"than one stratum, but each must lie in one; {RESTARTING_IDS}"
            )
        order, bounds = _core.group_positions(of_cluster, len(kinds))
        numbers = np.empty(len(ids), np.uint32)
        numbers[order] = np.arange(len(ids), dtype=np.uint32)
        return Part(rows, Units(n_rows, gather(numbers, clusters), bounds.tolist()))

    def lone_stratum(self, part: Part) -> Hashable:
        """The first stratum that has only one unit."""
        assert self.strata is not None
        unit = part.units.bounds[int(np.diff(part.units.bounds).argmin())]
        row = unit if part.units.clusters is None else int((part.units.clusters == unit).argmax())
        return self.strata.values()[
            int(self.strata.codes[row if part.rows is None else part.rows[row]])
        ]


def designs_of(
    samples: Sequence[Table], omit: Omit, strata: Any = None, clusters: Any = None, by: Any = None
) -> list[Design]:
    """Independent samples take a column's name, or a tuple with an array for each."""
    if len(samples) == 1:
        return [Design(samples[0], strata, clusters, by, omit)]

    def for_each_sample(value: Any, owner: str) -> Sequence[Any]:
        if is_several(value) and len(value) == len(samples):
            return tuple(value)
        if (
            value is None
            or isinstance(value, str)
            or (isinstance(value, list) and all(is_name(samples[0], item) for item in value))
        ):
            return [value] * len(samples)
        raise ValueError(
            f"for independent samples, {owner} must be a column's name, or a tuple with an array "
            "for each sample"
        )

    values = (
        for_each_sample(strata, "strata"),
        for_each_sample(clusters, "clusters"),
        for_each_sample(by, "by"),
    )
    return [
        Design(table, own_strata, own_clusters, own_by, omit)
        for table, own_strata, own_clusters, own_by in zip(samples, *values, strict=True)
    ]


class Group(NamedTuple):
    key: Hashable
    #: One for each sample.
    parts: list[Part]
    seed: int
    n_rows: int

    @classmethod
    def of(cls, key: Hashable, parts: list[Part], seed: int) -> Group:
        return cls(key, parts, seed, sum([part.units.n_rows for part in parts]))

    def count_clusters(self) -> int | None:
        return (
            sum([part.units.size for part in self.parts if part.units.clusters is not None]) or None
        )

    def seed_of(self, sample: int) -> int:
        return self.seed if len(self.parts) == 1 else _core.child_seed(self.seed, 2**63 + sample)


def groups_of(
    designs: Sequence[Design], dropped: Sequence[Flags | None], seed: int
) -> Iterator[Group]:
    if designs[0].by is None:
        yield Group.of(
            None,
            [
                design.part(rows)
                for design, own in zip(designs, dropped, strict=True)
                for _, rows in design.groups(own)
            ],
            seed,
        )
        return
    by_sample = [dict(design.groups(own)) for design, own in zip(designs, dropped, strict=True)]
    nothing = np.empty(0, np.uint32)
    for key in dict.fromkeys(key for rows in by_sample for key in rows):
        yield Group.of(
            key,
            [
                design.part(rows.get(key, nothing))
                for design, rows in zip(designs, by_sample, strict=True)
            ],
            group_seed(seed, key),
        )
