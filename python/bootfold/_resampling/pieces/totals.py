"""Data in pieces, reduced to sums that add. Streams and Dask both build on this."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._data.arguments import choice
from ..._data.columns import either, encode, gather
from ..._data.keys import Key, group_seed
from ..._data.resources import Resources
from ..._data.table import Table
from ..._data.types import Array, Codes, Floats
from ..._results.cells import Cell
from ..._results.formulas import Wilson
from ..._results.intervals import SIMPLE
from ...stats._expression import Statistic
from ...stats._request import Bound, bind, built_ins
from ...stats._scope import Scope
from ...stats._terms import Leaf, Range, Value, is_total, take_rows, why_undefined
from ..conclusions import Judge
from ..design import Design, Group, Part, Units
from ..evidence import Evidence
from ..methods import Rule
from ..sources import Settings, Source
from .census import Census


def simple_method(method: str) -> str:
    """One pass leaves nothing to jackknife, and with so many rows the percentile does as well."""
    return choice("method", method, ("auto", *SIMPLE))


def built_ins_only(statistic: Any, table: Table) -> Statistic | dict[str, Statistic]:
    if (compiled := built_ins(statistic, [table])) is None:
        raise ValueError(
            "a function needs all the rows at once; data in pieces take built-in statistics of sums"
        )
    return compiled


class Totals(NamedTuple):
    """For the data in row 0, and then for each replicate."""

    bound: Bound
    #: Without their data.
    leaves: list[Leaf]
    frames: list[_core.Frames]
    #: For each leaf, its sums and then its count of rows.
    sums: list[Floats]
    #: The total weight of the rows.
    rows: Floats
    n_omitted: Array
    #: What each column in use holds: numbers, text or other values.
    contents: dict[str, str]
    census: Census | None

    def in_frames(self, frames: list[_core.Frames]) -> list[Floats]:
        return [
            sums
            if old == new
            else _core.partial_restandardize(leaf.for_core(), old, new, sums.ravel()).reshape(
                sums.shape
            )
            for leaf, old, new, sums in zip(
                self.leaves, self.frames, frames, self.sums, strict=True
            )
        ]

    def frames_beside(
        self, frames: list[_core.Frames], counts: Sequence[float]
    ) -> list[_core.Frames]:
        """For each leaf, the frames of whichever side has seen more of its rows."""
        return [
            own if sums[0, -1] >= count else other
            for own, other, sums, count in zip(self.frames, frames, self.sums, counts, strict=True)
        ]

    def check_alike(self, bound: Bound, leaves: Sequence[Leaf]) -> None:
        if bound.names != self.bound.names or [leaf.name for leaf in leaves] != [
            leaf.name for leaf in self.leaves
        ]:
            raise ValueError(
                f"these rows give the statistics {bound.names}, but earlier ones gave "
                f"{self.bound.names}"
            )

    def plus(self, other: Totals) -> Totals:
        self.check_alike(other.bound, other.leaves)
        for title, held in other.contents.items():
            if self.contents.get(title, held) != held:
                raise TypeError(
                    f"{title} holds {held} in these rows, but {self.contents[title]} in earlier "
                    "ones; give it one type throughout"
                )
        frames = self.frames_beside(other.frames, [sums[0, -1] for sums in other.sums])
        sums = [
            own + theirs
            for own, theirs in zip(self.in_frames(frames), other.in_frames(frames), strict=True)
        ]
        return self._replace(
            frames=frames,
            sums=sums,
            rows=self.rows + other.rows,
            n_omitted=self.n_omitted + other.n_omitted,
            contents=self.contents | other.contents,
            census=self.census.plus(other.census) if self.census and other.census else None,
        )

    def of_fixed_size(self, units: Floats, is_stratum: bool) -> Totals:
        """Poisson weights let the number of units vary, which the bootstrap does not. A stratum,
        which may be small, gets the linear form of the correction, with an unbiased variance.
        """
        share, count = (units / units[0])[:, None], units[0]
        if is_stratum:
            return self._replace(
                sums=[
                    sums[0] + math.sqrt(count / (count - 1)) * (sums - share * sums[0])
                    for sums in self.sums
                ]
            )
        return self._replace(sums=[sums / np.where(share > 0, share, np.nan) for sums in self.sums])

    def of_chance_size(self, units: Floats, n_all: float) -> Totals:
        """For a group that got its units by chance from a stratum of ``n_all``."""
        held = 1 - math.sqrt(max(1 - units[0] / n_all, 0))
        share = 1 + held * (units / units[0] - 1)[:, None]
        spread = math.sqrt(n_all / (n_all - 1))
        return self._replace(
            sums=[sums[0] + spread * (sums - share * sums[0]) for sums in self.sums]
        )

    def values(self) -> list[Floats]:
        """Of each statistic."""
        parts = zip(self.leaves, self.frames, self.sums, strict=True)
        leaves = [
            _core.partial_finish(leaf.for_core(), frames, sums.ravel()).reshape(-1, len(sums)).T
            for leaf, frames, sums in parts
        ]
        return [term.evaluate(leaves) for term in self.bound.terms]

    def depends_on_size(self) -> bool:
        """Whether twice the data would give another value, as it does for a total."""
        once, twice = (
            np.array(self._replace(sums=[sums[:9] * 2.0**power for sums in self.sums]).values())
            for power in (40, 41)
        )
        return not np.allclose(once, twice, rtol=1e-9, atol=0, equal_nan=True)


def _cluster_ids(key: Key) -> Array:
    """The same number for the same id, whatever its type in this piece."""
    if len(key.levels) == 1 and key.levels[0].dtype.kind in "iub":
        return key.levels[0].astype(np.uint64)
    values = key.values()
    if set(map(type, values)) == {str}:
        return _core.seeds_of_strings(values)

    def number(value: Any) -> int:
        if isinstance(value, str):
            return int(_core.seeds_of_strings([value])[0])
        is_whole = (
            isinstance(value, int | float | Decimal)
            and -(2**63) <= value < 2**64
            and value % 1 == 0
        )
        return int(value) % 2**64 if is_whole else group_seed(0, value)

    return np.array(list(map(number, values)), np.uint64)


class Piece:
    """A batch or a partition, bound to the statistic."""

    def __init__(
        self, table: Table, statistic: Any, design: Design, omit: bool, resources: Resources
    ) -> None:
        compiled = built_ins_only(statistic, table)
        self.design, self.resources = design, resources
        self.scope = Scope([table], omit, resources.quiet, design.columns, is_partial=True)
        self.bound = bind(compiled, self.scope)
        for name, term in zip(self.bound.names, self.bound.terms, strict=True):
            if not all(self.scope.leaves[value.leaf].is_summed() for value in term.inputs()):
                raise ValueError(
                    f"{name} needs all the rows at once; data in pieces take built-in statistics "
                    "of sums"
                )
        self._contents = {
            column.title: {None: "numbers", "text": "text"}.get(
                column.unlike_numbers(), "other values"
            )
            for column in [*self.scope.read, *design.columns]
            if (missing := column.missing()) is None or not missing.all()
        }
        self._ids = None if design.clusters is None else _cluster_ids(design.clusters)

    def kinds(self) -> Iterator[tuple[tuple[Hashable, Hashable], Codes | None]]:
        """The rows of each group and stratum."""
        strata = self.design.strata
        names = [] if strata is None else strata.values()
        for group, rows in self.design.groups(None):
            if rows is not None and not len(rows):
                continue
            if strata is None:
                yield (group, None), rows
                continue
            order, bounds = _core.group_positions(
                strata.codes if rows is None else gather(strata.codes, rows), strata.size
            )
            for stratum in np.flatnonzero(np.diff(bounds)):
                own = order[bounds[stratum] : bounds[stratum + 1]]
                yield (group, names[stratum]), own if rows is None else gather(rows, own)

    def totals(
        self, rows: Codes | None, n_resamples: int, seed: int, earlier: Totals | None = None
    ) -> Totals:
        """With ``earlier``, in its frames where those will do, which saves moving the sums."""
        leaves = take_rows(self.scope.leaves, [rows], self.resources.quiet)
        units, ids = Units.plain(len(leaves[0].columns[0])), self._ids
        if self.design.clusters is not None and ids is not None:
            codes = self.design.clusters.codes
            codes, present = (
                (codes, np.arange(len(ids))) if rows is None else encode(gather(codes, rows))[:2]
            )
            units, ids = Units(units.n_rows, codes, (0, len(present))), ids[present]
        frames = [_core.partial_standardizations(leaf.for_core()) for leaf in leaves]
        if earlier is not None:
            earlier.check_alike(self.bound, leaves)
            frames = earlier.frames_beside(
                frames,
                [units.n_rows if leaf.mask is None else int(leaf.mask.sum()) for leaf in leaves],
            )
        # An unmasked leaf counts the rows already.
        counters = (
            []
            if any(leaf.mask is None for leaf in leaves)
            else [Leaf("sum", (np.zeros(units.n_rows),), None, ())]
        )
        observed, drawn, widths = _core.partial_sums(
            [leaf.for_core() for leaf in leaves + counters],
            frames + [[(0.0, 1.0)]] * len(counters),
            units,
            ids,
            n_resamples,
            seed,
            self.resources.core,
        )
        sums = [np.empty((1 + n_resamples, width)) for width in widths]
        for own, first, width in zip(sums, accumulate(widths, initial=0), widths, strict=False):
            own[0], own[1:] = observed[first : first + width], drawn[first : first + width].T
        weights = next(
            own[:, -1]
            for own, leaf in zip(sums, leaves + counters, strict=True)
            if leaf.mask is None
        )
        skipped = [
            either(*(self.scope.incomplete.get(value.leaf) for value in term.inputs()))
            for term in self.bound.terms
        ]
        n_omitted = np.array(
            [0 if own is None else (own if rows is None else own[rows]).sum() for own in skipped]
        )
        empty = [
            leaf._replace(
                columns=(np.zeros(1),) * len(leaf.columns),
                mask=None if leaf.mask is None else np.ones(1, bool),
            )
            for leaf in leaves
        ]
        census = None if ids is None else Census.of(ids, units.n_rows)
        return Totals(
            self.bound,
            empty,
            frames,
            sums[: len(leaves)],
            weights,
            n_omitted,
            self._contents,
            census,
        )


class Summed(Source):
    """What a judge needs to know of statistics whose data are gone."""

    def __init__(self, totals: Totals, settings: Settings) -> None:
        super().__init__((), settings, Resources())
        (self.names, self.terms, self.is_scalar), self.leaves = totals.bound, totals.leaves

    def range(self, index: int) -> Range:
        return self.terms[index].range

    def why_undefined(self, index: int) -> tuple[str, str]:
        return why_undefined(self.terms[index], self.leaves)


def check_conditions(every: Sequence[Totals]) -> None:
    """One piece may lack a level, but if all of them do, it is a mistake."""
    for name, term in zip(every[0].bound.names, every[0].bound.terms, strict=True):
        if any(
            sum(totals.sums[value.leaf][0, -1] for totals in every) == 0 for value in term.inputs()
        ):
            raise ValueError(f"{name} has no rows: none is complete and meets its conditions")


def cells_of(
    totals: Totals, judge: Judge, are_rows_independent: bool, of_chance_size: Totals | None = None
) -> list[Cell]:
    """Statistics that are totals take their replicates from ``of_chance_size``, if it is given."""
    method, cells = judge.source.settings.method, []
    group = Group.of(None, [Part(None, Units.plain(int(totals.rows[0])))], 0)
    for index, (term, values) in enumerate(zip(totals.bound.terms, totals.values(), strict=True)):
        if of_chance_size is not None and is_total(term, totals.leaves):
            values = of_chance_size.values()[index]
        rule, estimate = Rule(method, SIMPLE.get(method, SIMPLE["percentile"])), values.item(0)
        if (
            method == "auto"
            and are_rows_independent
            and isinstance(term, Value)
            and estimate in (0, 1)
            and np.nanmax(abs(values - estimate)) == 0
            and totals.leaves[term.leaf].name in ("mean", "accuracy", "error_rate")
        ):
            rule = Rule("wilson", Wilson(totals.sums[term.leaf].item(0, -1)))
        cells.append(
            judge.cell(index, Evidence(estimate, values[1:].copy()), rule, group)._replace(
                n_omitted=int(totals.n_omitted[index]),
                n_clusters=totals.census and totals.census.count(()),
            )
        )
    return cells
