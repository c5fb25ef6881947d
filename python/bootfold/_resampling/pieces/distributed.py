"""The bootstrap of a Dask dataframe. Each partition is reduced where it lives, and only sums move."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import dask
import numpy as np

from ... import _core, stats
from ..._data.arguments import is_integer
from ..._data.columns import in_order
from ..._data.design import Design, torn_cluster
from ..._data.keys import check_names, group_seed, names_of
from ..._data.resources import Resources
from ..._data.table import Table, table_of
from ..._results.bootstrap import BootstrapResult
from ..failures import STRATUM_OF_ONE, TOO_FEW_UNITS, lone_stratum, too_few_units
from ..summary import IntervalOptions
from .census import Census
from .piece import Piece, built_ins_only
from .summary import Group, check_method, result_of
from .totals import Totals

_FAN_IN = 8

#: By group and stratum.
ByStratum: TypeAlias = dict[tuple[Hashable, Hashable], Totals]


class Keys(NamedTuple):
    strata: Any
    clusters: Any
    by: Any


class Reduced(NamedTuple):
    totals: ByStratum
    #: By group, the rows without a stratum or a cluster.
    unplaced: Counter[Hashable]


def _added(*parts: Reduced) -> Reduced:
    totals: ByStratum = {}
    for part in parts:
        for key, added in part.totals.items():
            totals[key] = totals[key].plus(added) if key in totals else added
    return Reduced(totals, sum((part.unplaced for part in parts), Counter()))


class Reduction(NamedTuple):
    statistic: Any
    keys: Keys
    omit: bool
    n_resamples: int
    seed: int

    def of_partition(self, partition: Any, index: int) -> Reduced:
        if len(partition) == 0:
            return Reduced({}, Counter())
        try:
            design = Design(table_of(partition), self.omit, *self.keys)
            piece = Piece(self.statistic, design, self.omit, Resources())
        except ValueError as error:
            error.add_note(f"Rows are counted within partition {index}.")
            raise
        except TypeError as error:
            error.add_note('Dask turns objects into text unless "dataframe.convert-string" is off.')
            raise
        totals = {}
        for (group, stratum), rows in piece.strata():
            seed = group_seed(self.seed, group)
            if self.keys.clusters is None:
                seed = _core.child_seed(group_seed(seed, stratum), index)
            totals[group, stratum] = piece.totals(rows, self.n_resamples, seed)
        return Reduced(totals, Counter(piece.unplaced()))

    def run(self, frame: Any) -> Reduced:
        """The tree is fixed by the partitions, so the workers do not change the bits."""
        partitions = enumerate(frame.to_delayed())
        level = [
            dask.delayed(self.of_partition)(partition, index) for index, partition in partitions
        ]
        while len(level) > 1:
            starts = range(0, len(level), _FAN_IN)
            level = [dask.delayed(_added)(*level[start : start + _FAN_IN]) for start in starts]
        reduced: Reduced = level[0].compute()
        return reduced

    def count_clusters(self, frame: Any) -> ByStratum:
        """Totals with a row for each cluster, which take a shuffle of their ids alone."""
        strata, clusters, by = map(names_of, self.keys)
        distinct = frame[list(dict.fromkeys(by + strata + clusters))].drop_duplicates()
        if strata:
            placed = distinct.dropna()
            if np.ptp(
                dask.compute(placed.shape[0], placed[by + clusters].drop_duplicates().shape[0])
            ):
                raise torn_cluster("a cluster")
        return self._replace(statistic=stats.count()).run(distinct).totals


def _projected(frame: Any, reduction: Reduction) -> tuple[Any, Reduction]:
    """Only the columns in use, so that Dask reads no others, and the keys by name."""
    if frame.ndim == 1:
        return frame, reduction
    table = Table("data", list(frame.columns), 0)
    keys = Keys(
        *[table.names[table.position(key)] if is_integer(key) else key for key in reduction.keys]
    )
    used = set().union(
        *(each._reads() for each in built_ins_only(reduction.statistic, table).values())
    )
    used |= {name for key in keys for name in names_of(key)}
    if all(isinstance(name, str) and name in table.names for name in used):
        frame = frame[[name for name in table.names if name in used]]
    return frame, reduction._replace(keys=keys)


def _group(totals: ByStratum, units: ByStratum, sizes: Counter[Hashable], keys: Keys) -> Group:
    """From one group's totals. ``units`` count its units, if they are known. ``sizes`` are those
    of the whole strata, if they are needed.
    """
    whole = reduce(Totals.plus, totals.values())
    if not units:
        return Group(whole)
    if lone := [stratum for group, stratum in totals if units[group, stratum].rows[0] < 2]:
        if keys.by is not None:
            return Group(whole, TOO_FEW_UNITS if keys.strata is None else STRATUM_OF_ONE)
        noun = "row" if keys.clusters is None else "cluster"
        raise too_few_units("data", 1, noun) if keys.strata is None else lone_stratum(lone[0], noun)
    parts = [(totals[key], units[key].rows, sizes[key[1]]) for key in totals]
    if keys.strata is None:
        fixed = whole.of_fixed_size(parts[0][1])
    else:
        fixed = reduce(
            Totals.plus, (part.within_stratum(drawn, drawn[0]) for part, drawn, _ in parts)
        )
    if not sizes:
        return Group(fixed)
    return Group(
        fixed,
        by_chance=reduce(
            Totals.plus, (part.within_stratum(drawn, size) for part, drawn, size in parts)
        ),
    )


def bootstrap_partitions(
    frame: Any, reduction: Reduction, options: IntervalOptions
) -> BootstrapResult:
    if not hasattr(frame, "map_partitions"):
        raise TypeError(f"data must be a Dask dataframe or series, not {type(frame).__name__}")
    for owner, key in reduction.keys._asdict().items():
        check_names(key, owner, getattr(frame, "columns", ()))
    check_method(options.method)
    frame, reduction = _projected(frame, reduction)
    strata, clusters, by = map(names_of, reduction.keys)
    totals, unplaced = reduction.run(frame)
    if not totals:
        raise too_few_units("data", 0, "row")
    has_total = next(iter(totals.values())).has_total()

    units = totals
    n_clusters = None
    if clusters:
        units = reduction.count_clusters(frame) if strata or by or has_total else {}
        census = reduce(Census.plus, (part.census for part in totals.values() if part.census))
        n_clusters = census.count([name for name in clusters if name not in strata + by])
    sizes: Counter[Hashable] = Counter()
    if by and has_total:
        ungrouped = reduction._replace(keys=reduction.keys._replace(by=None))
        for (_, stratum), counted in (
            ungrouped.count_clusters(frame) if clusters else totals
        ).items():
            sizes[stratum] += int(counted.rows[0])

    by_group: dict[Any, ByStratum] = {}
    for key, part in totals.items():
        by_group.setdefault(key[0], {})[key] = part
    groups = {}
    for name in in_order(np.zeros(0, np.uint32), np.fromiter(by_group, object)).levels:
        group = _group(by_group[name], units, sizes, reduction.keys)
        n_omitted = group.totals.n_omitted + unplaced[name]
        groups[name] = group._replace(totals=group.totals._replace(n_omitted=n_omitted))
    return result_of(
        groups,
        tuple(map(str, by)),
        options,
        seed=reduction.seed,
        n_clusters=n_clusters,
        is_stratified=bool(strata),
    )
