"""The bootstrap of a Dask dataframe. Each partition is reduced where it lives, and only sums move."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from functools import reduce
from typing import Any, NamedTuple

import dask
import numpy as np

from ... import _core, stats
from ..._data.arguments import is_integer
from ..._data.columns import in_order
from ..._data.keys import group_seed
from ..._data.resources import Resources
from ..._data.table import Table, table_of
from ..._results.cells import Cell, Grid
from ..conclusions import Judge, Wanted
from ..design import RESTARTING_IDS, Design, Group, Part, Units
from ..sources import Settings
from .census import Census
from .streaming import check_names, names_of
from .totals import Piece, Summed, Totals, built_ins_only, cells_of, check_conditions, simple_method

_FAN_IN = 8


class Reduced(NamedTuple):
    #: By group and stratum.
    totals: dict[tuple[Hashable, Hashable], Totals]
    #: By group, the rows without a stratum or a cluster.
    unplaced: Counter[Hashable]


class Reduction(NamedTuple):
    statistic: Any
    #: The strata, the clusters and the groups.
    keys: tuple[Any, Any, Any]
    omit: bool
    n_resamples: int
    seed: int

    def piece(self, partition: Any) -> Piece:
        table = table_of(partition)
        return Piece(
            table, self.statistic, Design(table, *self.keys, self.omit), self.omit, Resources()
        )

    def of_partition(self, partition: Any, index: int) -> Reduced:
        if len(partition) == 0:
            return Reduced({}, Counter())
        try:
            piece = self.piece(partition)
        except ValueError as error:
            error.add_note(f"Rows are counted within partition {index}.")
            raise
        except TypeError as error:
            error.add_note('Dask turns objects into text unless "dataframe.convert-string" is off.')
            raise
        totals = {}
        for (group, stratum), rows in piece.kinds():
            seed = group_seed(self.seed, group)
            if self.keys[1] is None:
                seed = _core.child_seed(group_seed(seed, stratum), index)
            totals[group, stratum] = piece.totals(rows, self.n_resamples, seed)
        return Reduced(totals, Counter(piece.design.count_by_group(None)))

    def run(self, frame: Any) -> Reduced:
        """The tree is fixed by the partitions, so the workers do not change the bits."""
        level = [
            dask.delayed(self.of_partition)(partition, index)
            for index, partition in enumerate(frame.to_delayed())
        ]
        while len(level) > 1:
            level = [
                dask.delayed(_added)(*level[start : start + _FAN_IN])
                for start in range(0, len(level), _FAN_IN)
            ]
        reduced: Reduced = level[0].compute()
        return reduced


def _added(*parts: Reduced) -> Reduced:
    totals: dict[tuple[Hashable, Hashable], Totals] = {}
    for part in parts:
        for kind, own in part.totals.items():
            totals[kind] = totals[kind].plus(own) if kind in totals else own
    return Reduced(totals, sum((part.unplaced for part in parts), Counter()))


def _projected(frame: Any, statistic: Any, keys: tuple[Any, Any, Any]) -> tuple[Any, Any]:
    """Only the columns in use, so that Dask reads no others, and the keys by name."""
    if frame.ndim == 1:
        return frame, keys
    table = Table("data", list(frame.columns), 0)
    named = [table.names[table.position(key)] if is_integer(key) else key for key in keys]
    compiled = built_ins_only(statistic, table)
    used = set().union(
        *(own._reads() for own in (compiled.values() if isinstance(compiled, dict) else [compiled]))
    )
    used |= {name for key in named for name in names_of(key)}
    if all(isinstance(name, str) and name in table.names for name in used):
        frame = frame[[name for name in table.names if name in used]]
    return frame, tuple(named)


def _cluster_counts(frame: Any, reduction: Reduction) -> dict[tuple[Hashable, Hashable], Totals]:
    """A row for each cluster, which takes a shuffle of their ids alone."""
    strata, clusters, by = map(names_of, reduction.keys)
    distinct = frame[list(dict.fromkeys(by + strata + clusters))].drop_duplicates()
    if strata:
        placed = distinct.dropna()
        if np.ptp(dask.compute(placed.shape[0], placed[by + clusters].drop_duplicates().shape[0])):
            raise ValueError(
                f"a cluster lies in more than one stratum, but each must lie in one; {RESTARTING_IDS}"
            )
    return reduction._replace(statistic=stats.count()).run(distinct).totals


def bootstrap_partitions(
    frame: Any,
    statistic: Any,
    keys: tuple[Any, Any, Any],
    unusable: dict[str, Any],
    omit: bool,
    settings: Settings,
    wanted: Wanted,
    seed: int,
) -> tuple[Grid[Cell], int | None]:
    if not hasattr(frame, "map_partitions"):
        raise TypeError(f"data must be a Dask dataframe or series, not {type(frame).__name__}")
    for name, value in unusable.items():
        if value is not None:
            raise ValueError(f"{name} cannot be honoured for a Dask dataframe")
    for key, owner in zip(keys, ("strata", "clusters", "by"), strict=True):
        check_names(key, owner, getattr(frame, "columns", ()))
    simple_method(settings.method)
    frame, keys = _projected(frame, statistic, keys)
    (strata, clusters, by), reduction = (
        keys,
        Reduction(statistic, keys, omit, settings.n_resamples, seed),
    )
    totals, unplaced = reduction.run(frame)
    if not totals:
        raise ValueError("data has 0 usable rows, and at least 2 are needed")
    check_conditions(list(totals.values()))

    units = totals
    if clusters is not None:
        is_needed = (
            strata is not None
            or by is not None
            or any(own.depends_on_size() for own in totals.values())
        )
        units = _cluster_counts(frame, reduction) if is_needed else {}
    n_clusters = None
    if censuses := [own.census for own in totals.values() if own.census]:
        outer = names_of(strata) + names_of(by)
        n_clusters = reduce(Census.plus, censuses).count(
            [name for name in names_of(clusters) if name not in outer]
        )
    stratum_sizes: Counter[Hashable] = Counter()
    if by is not None and any(own.depends_on_size() for own in totals.values()):
        ungrouped = reduction._replace(keys=(strata, clusters, None))
        for (_, stratum), counted in (
            totals if clusters is None else _cluster_counts(frame, ungrouped)
        ).items():
            stratum_sizes[stratum] += int(counted.rows[0])
    source = Summed(next(iter(totals.values())), settings)
    judge = Judge(source, wanted, by is not None)
    by_group: dict[Any, list[tuple[Hashable, Hashable]]] = {}
    for kind in totals:
        by_group.setdefault(kind[0], []).append(kind)
    cells = {}
    for group in in_order(np.zeros(0, np.uint32), np.fromiter(by_group, object)).levels:
        kinds = by_group[group]
        if lone := [kind for kind in kinds if kind in units and units[kind].rows[0] < 2]:
            if by is None:
                owner = "data" if strata is None else f"stratum {lone[0][1]!r}"
                raise ValueError(f"{owner} has only one unit, so its spread is unknown")
            whole, status = (
                reduce(Totals.plus, (totals[kind] for kind in kinds)),
                "too few units" if strata is None else "stratum of one unit",
            )
            own = Group.of(group, [Part(None, Units.plain(int(whole.rows[0])))], 0)
            cells[group] = [judge.failed(values.item(0), own, status) for values in whole.values()]
            continue
        whole = reduce(
            Totals.plus,
            (
                totals[kind].of_fixed_size(units[kind].rows, strata is not None)
                if units
                else totals[kind]
                for kind in kinds
            ),
        )
        of_chance_size = None
        if stratum_sizes:
            parts = (
                totals[kind].of_chance_size(units[kind].rows, stratum_sizes[kind[1]])
                for kind in kinds
            )
            of_chance_size = reduce(Totals.plus, parts)
        cells[group] = cells_of(
            whole._replace(n_omitted=whole.n_omitted + unplaced[group]),
            judge,
            clusters is None,
            of_chance_size,
        )
    judge.warn()
    return Grid.of(cells, source.names, source.is_scalar, tuple(map(str, names_of(by)))), n_clusters
