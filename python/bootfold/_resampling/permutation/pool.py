"""The samples of a permutation test, and which of their units move."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._data.columns import Column, either, plain_values
from ..._data.design import Design, Groups
from ..._data.keys import key_of
from ..._data.stacking import stacked
from ..._data.table import Table, check_aligned, is_several, samples_of, table_of
from ..._data.types import Array, Codes, Flags


class Arrangement(NamedTuple):
    """The labels that the units of each stratum exchange."""

    partition: _core.Partition
    #: For each unit of each group: its sample, or in a test of association its own number.
    labels: Codes
    n_samples: int
    #: For each group, whether it has enough units in every sample.
    is_able: Flags
    #: In a test of association, the row of the second sample that each unit brings.
    partners: Codes | None = None
    #: In a paired test, the rows of each sample.
    n_pairs: int = 0


def _listed_rows(partition: _core.Partition) -> Array:
    return np.arange(partition.row_bounds[-1]) if partition.rows is None else partition.rows


def _first_units(partition: _core.Partition) -> Array:
    return partition.unit_bounds[partition.stratum_bounds[:-1]]


def _one_row_of_each_unit(partition: _core.Partition) -> tuple[Array, Array]:
    """For each unit, and for each listed row's unit."""
    rows = _listed_rows(partition)
    if partition.clusters is None:
        return rows, rows
    units = partition.clusters + _first_units(partition).repeat(partition.n_rows)
    of_unit = np.empty(partition.unit_bounds[-1], rows.dtype)
    of_unit[units] = rows
    return of_unit, of_unit[units]


class Pool:
    """The rows of all the samples in one table, each with its sample's number as its label."""

    #: The column of labels, if the samples came as one table.
    moving: Column | None = None
    unlabelled: Flags | None = None

    def __init__(self, data: Any, labels: Any, kind: str, omit: bool) -> None:
        self.kind = kind
        self.samples: list[Table] = []
        if labels is not None:
            self._read_table(data, labels, omit)
        elif is_several(data):
            self._read_samples(data)
        elif kind == "independent":
            raise ValueError(
                "data must be a tuple of samples, or a table with labels= to tell them apart"
            )
        else:
            raise ValueError(f"for kind={kind!r}, data must be a tuple of columns, such as (x, y)")
        if self.n_samples < 2 or (kind == "association" and self.n_samples > 2):
            needed = "2" if kind == "association" else "at least 2"
            raise ValueError(
                f"a test of kind {kind!r} needs {needed} samples, not {self.n_samples}"
            )

    def _read_table(self, data: Any, labels: Any, omit: bool) -> None:
        if self.kind != "independent":
            raise ValueError(
                f'labels= is for kind="independent"; pass {self.kind} samples as a tuple'
            )
        self.table = table_of(data)
        key = key_of(self.table, labels, "labels", omit)
        assert key is not None
        if len(key.columns) > 1:
            raise ValueError("labels must be one column")
        self.labels = key.codes
        self.n_samples = key.size
        self.moving = key.columns[0]
        self.unlabelled = key.missing

    def _read_samples(self, data: Any) -> None:
        self.samples = samples_of(data)
        self.n_samples = len(data)
        if self.kind != "independent":
            check_aligned(self.samples)
        sizes = [table.n_rows for table in self.samples]
        self.labels = np.arange(self.n_samples, dtype=np.uint32).repeat(sizes)
        self.table = self.samples[0] if self.kind == "association" else stacked(self.samples)

    def order_note(self) -> list[str]:
        """Labels leave it unclear which sample a difference starts from."""
        if self.moving is None or self.n_samples > 2:
            return []
        first, second = plain_values(self.moving.labels().levels)
        return [f"The first sample is {first!r}, and the second {second!r}."]

    def design(self, omit: bool, *keys: Any) -> Design:
        """Independent samples take a tuple of arrays, or one for their rows end to end."""
        if self.kind != "independent":
            return Design(self.samples[0], omit, *keys)
        return Design(self.table, omit, *map(self._stacked, keys))

    def _stacked(self, value: Any) -> Any:
        if not (self.samples and is_several(value)):
            return value
        parts = samples_of(value)
        if [part.n_rows for part in parts] != [table.n_rows for table in self.samples]:
            raise ValueError(
                "strata, clusters and by need an array for each sample, of that sample's length"
            )
        for pair in zip(self.samples, parts, strict=True):
            check_aligned(pair)
        table = stacked(parts)
        return table.take(np.arange(table.n_rows))

    def dropped(self, incomplete: Flags | None) -> Flags | None:
        """The rows, or the pairs, that go with these incomplete rows of the table."""
        if self.kind == "paired" and incomplete is not None:
            return np.asarray(incomplete.reshape(self.n_samples, -1).any(axis=0))
        return either(self.unlabelled, incomplete)

    def arrangement(self, design: Design, groups: Groups, dropped: Flags | None) -> Arrangement:
        partition = design.partition(dropped, groups.codes[0], groups.count)
        is_able = partition.n_rows >= 2
        if self.kind == "paired":
            return self._of_pairs(design, groups, either(dropped, design.missing), is_able)
        rows = _listed_rows(partition)
        of_unit, of_row = _one_row_of_each_unit(partition)
        if self.kind == "association":
            labels = (column.labels().codes for column in self.samples[1].columns())
            if partition.is_clustered and any(
                (codes[of_row] != codes[rows]).any() for codes in labels
            ):
                raise ValueError(
                    "to move whole clusters, the second sample must be constant within each"
                )
            numbers = np.arange(len(of_unit)) - _first_units(partition).repeat(partition.n_units)
            return Arrangement(
                partition, numbers.astype(np.uint32), 2, is_able, of_unit.astype(np.uint32)
            )
        if partition.is_clustered and (self.labels[of_row] != self.labels[rows]).any():
            raise ValueError(
                "a cluster has rows of more than one sample, so it cannot move whole; give the "
                "samples' clusters different ids"
            )
        samples = (
            self.labels
            if partition.rows is None and not partition.is_clustered
            else self.labels[of_unit]
        )
        is_present = np.zeros((groups.count, self.n_samples), bool)
        is_present[
            np.arange(groups.count).repeat(partition.n_units) if groups.keys else 0, samples
        ] = True
        is_able = is_present.all(axis=1) & (
            partition.n_rows >= (2 if partition.is_clustered else 3)
        )
        return Arrangement(partition, samples, self.n_samples, is_able)

    def _of_pairs(
        self, design: Design, groups: Groups, dropped: Flags | None, is_able: Flags
    ) -> Arrangement:
        """Each pair, or cluster of pairs, is a stratum with one unit from each sample."""
        n_pairs = self.samples[0].n_rows

        def tiled(values: Any) -> Any:
            return None if values is None else np.tile(values, self.n_samples)

        strata = tiled(
            np.arange(n_pairs, dtype=np.uint32)
            if design.clusters is None
            else design.clusters.codes
        )
        partition = _core.Partition(
            self.table.n_rows,
            skipped=tiled(dropped),
            groups=tiled(groups.codes[0]),
            n_groups=groups.count,
            strata=strata,
            clusters=None
            if design.clusters is None
            else strata * np.uint32(self.n_samples) + self.labels,
        )
        samples = np.arange(self.n_samples, dtype=np.uint32)
        labels = np.tile(samples, partition.unit_bounds[-1] // self.n_samples)
        return Arrangement(partition, labels, self.n_samples, is_able, n_pairs=n_pairs)
