"""One batch of a stream, or one partition of a Dask dataframe, and its sums."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ... import _core
from ..._data.columns import Column, encode, gather
from ..._data.design import Design, Groups, codes_of
from ..._data.plan import Units, group_rows
from ..._data.resources import Resources
from ..._data.table import Table
from ..._data.types import Codes
from ...stats._primitives import Primitive, take_rows
from ...stats._request import Request, has_functions, request_from
from ...stats._scope import Scope
from ...stats._terms import primitives_of
from ..compiled import BuiltIns
from .census import Census
from .outcomes import Outcomes, sets_of_rows
from .totals import Totals

_NEEDS_ALL_ROWS = "needs all the rows at once; data in pieces take built-in statistics of sums"


def built_ins_only(statistic: Any, table: Table) -> Request:
    request = request_from(statistic, [table])
    if has_functions(request):
        raise ValueError(f"a function {_NEEDS_ALL_ROWS}")
    return request


def _contents(columns: list[Column]) -> dict[str, str]:
    """What each column holds, unless it is all missing."""
    kinds = {None: "numbers", "text": "text"}
    return {
        column.title: kinds.get(column.unlike_numbers(), "other values")
        for column in columns
        if (missing := column.missing()) is None or not missing.all()
    }


def _without_data(primitive: Primitive) -> Primitive:
    skipped = np.zeros(1, bool) if primitive.is_restricted else None
    return replace(
        primitive, columns=(np.zeros(1),) * len(primitive.columns), conditions=(), skipped=skipped
    )


class Piece:
    def __init__(self, statistic: Any, design: Design, omit: bool, resources: Resources) -> None:
        self.design = design
        self.resources = resources
        scope = Scope([design.table], omit, resources.quiet, design.columns, is_partial=True)
        self.evaluator = BuiltIns(built_ins_only(statistic, design.table), scope)
        for term in self.evaluator.terms:
            if not term.is_summed():
                raise ValueError(f"{term.names[0]} {_NEEDS_ALL_ROWS}")
        self.groups = Groups.of([design], 0)
        self._contents = _contents([*scope.read, *design.columns])
        self._sets_of_rows = list(map(sets_of_rows, self.evaluator.terms))
        self._ids = None if design.clusters is None else design.clusters.hashes()

    def unplaced(self) -> dict[Hashable, int]:
        """For each group, its rows that lack a stratum or a cluster."""
        if self.design.missing is None:
            return {}
        counts = self.groups.count_rows(self.design.missing, self.design, 0)
        return dict(zip(self.groups.keys or [None], counts.tolist(), strict=True))

    def strata(self) -> Iterator[tuple[tuple[Hashable, Hashable], Codes | None]]:
        """The group, the stratum and the rows of each stratum of each group."""
        design = self.design
        partition = _core.Partition(
            design.table.n_rows,
            skipped=design.missing,
            groups=self.groups.codes[0],
            n_groups=self.groups.count,
            strata=codes_of(design.strata),
        )
        names = [None] if design.strata is None else design.strata.values()
        for group in np.flatnonzero(partition.n_rows).tolist():
            key = self.groups.keys[group] if self.groups.keys else None
            rows = group_rows(partition, group)
            strata = partition.strata[slice(*partition.stratum_bounds[group : group + 2])]
            if len(strata) == 1:
                yield (key, names[strata[0]]), rows
                continue
            listed = np.arange(design.table.n_rows, dtype=np.uint32) if rows is None else rows
            parts = np.split(listed, Units.of(partition, group).bounds[1:-1])
            yield from (
                ((key, names[stratum]), part) for stratum, part in zip(strata, parts, strict=True)
            )

    def totals(
        self, rows: Codes | None, n_resamples: int, seed: int, earlier: Totals | None = None
    ) -> Totals:
        """With ``earlier``, standardized as those are where that will do, which saves moving the sums."""
        whole = primitives_of(self.evaluator.terms)
        primitives = take_rows(whole, [rows], self.resources.quiet)
        n_rows = primitives[0].n_rows
        units = Units(n_rows, None, (0, n_rows))
        ids = self._ids
        if self.design.clusters is not None and ids is not None:
            codes = self.design.clusters.codes
            if rows is not None:
                codes, present, _ = encode(gather(codes, rows))
                ids = ids[present]
            units = Units(n_rows, codes, (0, len(ids)))

        empty = {primitive: _without_data(primitive) for primitive in whole}
        terms = [term.on(empty) for term in self.evaluator.terms]
        standardizations = list(map(_core.partial_standardizations, primitives))
        if earlier is not None:
            earlier.check_alike(terms)
            used = (primitive.used_rows() for primitive in primitives)
            counts = [n_rows if flags is None else int(flags.sum()) for flags in used]
            standardizations = earlier.standardizations_beside(standardizations, counts)

        # The last of a primitive's sums counts its rows, so one without a condition counts them all.
        counter = next(
            (at for at, each in enumerate(primitives) if not each.is_restricted), len(whole)
        )
        if counter == len(whole):
            primitives.append(Primitive("sum", (np.zeros(n_rows),)))
        found = _core.partial_sums(
            primitives,
            standardizations + [[(0.0, 1.0)]] * (counter == len(whole)),
            units,
            ids=ids,
            n_resamples=n_resamples,
            seed=seed,
            resources=self.resources.core,
        )
        sums = [
            np.ascontiguousarray(part.T)
            for part in np.split(found.sums, np.cumsum(found.widths)[:-1])
        ]
        omitted = (term.omitted_rows(0) for term in self.evaluator.terms)
        n_omitted = [
            0 if flags is None else np.count_nonzero(flags if rows is None else flags[rows])
            for flags in omitted
        ]
        return Totals(
            terms=terms,
            is_scalar=self.evaluator.is_scalar,
            notes=tuple(dict.fromkeys(self.evaluator.notes)),
            standardizations=standardizations,
            sums=sums[: len(whole)],
            rows=sums[counter][:, -1],
            n_omitted=np.array(n_omitted),
            contents=self._contents,
            census=None if ids is None else Census.of(ids, n_rows),
            outcomes=list(map(Outcomes.of, primitives[: len(whole)])),
            sets_of_rows=self._sets_of_rows,
        )
