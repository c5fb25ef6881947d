"""The samples of a permutation test, and which of their units move."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._data.columns import Column, either, plain_values
from ..._data.keys import key_of
from ..._data.stacking import stacked
from ..._data.table import Table, check_aligned, is_several, samples_of, table_of
from ..._data.types import Codes, Flags
from ...stats._scope import Scope
from ..design import Design, Group, Part, Units
from .arrangements import Shuffle


class Pool:
    """The rows of all the samples in one table, each with its sample's number as its label."""

    def __init__(self, data: Any, labels: Any, kind: str, omit: bool) -> None:
        self.kind = kind
        self.moving: Column | None = None
        self.samples: list[Table] = []
        if labels is not None:
            if kind != "independent":
                raise ValueError(
                    f'labels= is for kind="independent"; pass {kind} samples as a tuple'
                )
            self.table = table_of(data)
            key = key_of(self.table, labels, "labels", omit)
            assert key is not None
            if len(key.columns) > 1:
                raise ValueError("labels must be one column")
            self.labels, self.count, self.moving, self.unlabelled = (
                key.codes,
                key.size,
                key.columns[0],
                key.missing,
            )
        elif not is_several(data):
            raise ValueError(
                "data must be a tuple of samples, or a table with labels= to tell them apart"
                if kind == "independent"
                else f"for kind={kind!r}, data must be a tuple of columns, such as (x, y)"
            )
        else:
            self.samples, self.count, self.unlabelled = samples_of(data), len(data), None
            if kind != "independent":
                check_aligned(self.samples)
            self.labels = np.repeat(
                np.arange(self.count, dtype=np.uint32), [table.n_rows for table in self.samples]
            )
            self.table = self.samples[0] if kind == "association" else stacked(self.samples)
        if self.count < 2 or (kind == "association" and self.count > 2):
            raise ValueError(
                f"a test of kind {kind!r} needs {'' if kind == 'association' else 'at least '}2 "
                f"samples, not {self.count}"
            )

    def order_note(self) -> list[str]:
        """Labels leave it unclear which sample a difference starts from."""
        if self.moving is None or self.count > 2:
            return []
        first, second = plain_values(self.moving.labels().levels)
        return [f"The first sample is {first!r}, and the second {second!r}."]

    def design(self, omit: bool, strata: Any, clusters: Any, by: Any) -> Design:
        """Independent samples take a tuple of arrays, or one for their rows end to end."""
        if self.kind != "independent":
            return Design(self.samples[0], strata, clusters, by, omit)
        return Design(
            self.table, self._stacked(strata), self._stacked(clusters), self._stacked(by), omit
        )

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

    def incomplete(self, omit: bool, scope: Scope | None) -> Flags | None:
        """The rows, or the pairs, to drop."""
        if self.kind == "independent" and scope is not None:
            return either(self.unlabelled, *scope.incomplete.values())
        if self.kind == "independent":
            return either(self.unlabelled, self.table.incomplete_rows() if omit else None)
        if scope is not None and self.kind == "paired":
            flags = either(*scope.incomplete.values())
            return None if flags is None else np.asarray(flags.reshape(self.count, -1).any(axis=0))
        return either(*(table.incomplete_rows() for table in self.samples)) if omit else None

    def shuffle(self, group: Group, n_resamples: int) -> tuple[Shuffle, Codes | None] | None:
        """What moves in a group, and for association the row that each label stands for. ``None``
        if a sample has no rows there, or each has only one.
        """
        part, (n_rows, clusters, bounds) = group.parts[0], group.parts[0].units
        rows = np.arange(n_rows, dtype=np.uint32) if part.rows is None else part.rows
        if n_rows < (3 if self.kind == "independent" and clusters is None else 2):
            return None
        if self.kind == "paired":
            # Each pair, or cluster of pairs, is a stratum with one unit from each sample.
            samples = np.arange(self.count, dtype=np.uint32)
            every = (rows[:, None] + samples * np.uint32(self.samples[0].n_rows)).ravel()
            units = (
                None
                if clusters is None
                else (clusters[:, None] * np.uint32(self.count) + samples).ravel()
            )
            part = Part(
                every,
                Units(len(every), units, list(range(0, self.count * bounds[-1] + 1, self.count))),
            )
            return Shuffle(part, np.tile(samples, bounds[-1]), n_resamples, group.seed), None
        if self.kind == "association":
            partners = rows
            if clusters is not None:
                partners = np.empty(bounds[-1], np.uint32)
                partners[clusters] = rows
                if any(
                    (column.labels().codes[partners[clusters]] != column.labels().codes[rows]).any()
                    for column in self.samples[1].columns()
                ):
                    raise ValueError(
                        "to move whole clusters, the second sample must be constant within each"
                    )
            return Shuffle(
                part, np.arange(bounds[-1], dtype=np.uint32), n_resamples, group.seed
            ), partners
        labels = of_rows = self.labels[rows]
        if clusters is not None:
            labels = np.empty(bounds[-1], np.uint32)
            labels[clusters] = of_rows
            if (labels[clusters] != of_rows).any():
                raise ValueError(
                    "a cluster has rows of more than one sample, so it cannot move whole; give "
                    "the samples' clusters different ids"
                )
        return (
            (Shuffle(part, labels, n_resamples, group.seed), None)
            if np.bincount(labels, minlength=self.count).all()
            else None
        )
