"""From evidence to the cells of a result, and what to do when a group cannot give an interval."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from .._data.arguments import counted, warn
from .._results.cells import OK, Cell
from .._results.formulas import Wilson
from .._results.intervals import SIMPLE, Draws, Forgotten
from ..stats._terms import UNIT
from .design import Design, Group
from .evidence import Evidence
from .methods import Rule, fit_method
from .schemes import Blocks
from .sources import Findings, Source

#: A batch of groups holds at most about this many rows, or as many replicates.
_BATCH_VALUES = 2**19
#: With more, their short-lived objects would set off full runs of the garbage collector.
_BATCH_GROUPS = 64


class Wanted(NamedTuple):
    confidence_level: float
    alternative: str
    max_failed: float
    keep_replicates: bool


def shortage(group: Group, designs: Sequence[Design], source: Source) -> tuple[str, str] | None:
    """The status and the error, if the group has too little to draw from."""
    scheme = source.settings.scheme
    for table, design, part in zip(source.samples, designs, group.parts, strict=True):
        units = part.units
        if units.size < 2:
            noun = "row" if design.clusters is None else "cluster"
            return (
                "too few units",
                f"{table.owner} has {counted(units.size, 'usable ' + noun)}, and at "
                "least 2 are needed",
            )
        if len(units.bounds) > 2 and units.smallest_stratum() < 2:
            noun = "row" if design.clusters is None else "cluster"
            return (
                "stratum of one unit",
                f"stratum {design.lone_stratum(part)!r} has only one {noun}, so its spread is "
                "unknown; merge it with another",
            )
        if (
            isinstance(scheme, Blocks)
            and not isinstance(scheme.length, str)
            and scheme.length >= units.n_rows
        ):
            return (
                "too few units",
                f"the block length must be from 1 to {units.n_rows - 1:,} for {units.n_rows:,} "
                f"rows, not {scheme.length}",
            )
    return None


def undefined(source: Source, index: int) -> ValueError:
    return ValueError(
        f"{source.names[index]} is undefined on the data, because {source.why_undefined(index)[0]}"
    )


def _batches(groups: Iterable[Group], n_resamples: int) -> Iterator[list[Group]]:
    batch: list[Group] = []
    values = 0
    for group in groups:
        batch.append(group)
        values += max(group.n_rows, n_resamples)
        if values >= _BATCH_VALUES or len(batch) == _BATCH_GROUPS:
            yield batch
            batch, values = [], 0
    if batch:
        yield batch


class Judge:
    """Without groups a failure is an error. With them it is a status, under one warning."""

    def __init__(self, source: Source, wanted: Wanted, is_grouped: bool) -> None:
        self.source, self.wanted, self.is_grouped = source, wanted, is_grouped
        self._remarks: defaultdict[str, int] = defaultdict(int)
        self._shortfall: str | None = None

    def _remark(self, for_one: str, for_groups: str) -> None:
        self._remarks[for_groups if self.is_grouped else for_one] += 1

    def cell(
        self,
        index: int,
        evidence: Evidence,
        rule: Rule,
        group: Group,
        block_length: float | None = None,
    ) -> Cell:
        source, (level, alternative, max_failed, keep_replicates) = self.source, self.wanted
        estimate, count, name = evidence.estimate, len(evidence.replicates), source.names[index]
        if not math.isfinite(estimate):
            if not self.is_grouped:
                raise undefined(source, index)
            return self.failed(math.nan, group, "undefined")
        draws = Draws(estimate, evidence.replicates)
        if n_failed := count - len(draws):
            cause, remedy = source.why_undefined(index)
            how_often = (
                f"{name} is undefined in {n_failed:,} of {count:,} resamples, in which {cause}"
            )
            if n_failed > max_failed * count or n_failed > count - 2:
                if not self.is_grouped:
                    raise ValueError(
                        f"{how_often}. That is more than max_failed={max_failed}; {remedy}, or "
                        "raise max_failed"
                    )
                return self.failed(estimate, group, "too many failed replicates")._replace(
                    n_failed=n_failed
                )
            self._remark(
                f"{how_often}; those are left out", "had some NaN replicates, which are left out"
            )
        method = fit_method(rule, evidence, draws, group, source.resources.quiet)
        limits = UNIT if isinstance(method, Wilson) else source.range(index)
        low, high = method.within(limits, draws, 1 - level, alternative)
        if (
            low >= high
            and draws.standard_error > 0
            and source.settings.method == "auto"
            and not method.is_exact
        ):
            # The corrections have run off the end of lopsided replicates.
            method = SIMPLE["percentile"]
            low, high = method.within(limits, draws, 1 - level, alternative)
        if draws.standard_error == 0 and not (method.is_exact and low < high):
            self._remark(
                f"every replicate of {name} is the same, so its interval has no width",
                "had replicates that were all the same",
            )
        self._shortfall = self._shortfall or method.shortfall(count, 1 - level, alternative)
        replicates = evidence.replicates if keep_replicates else None
        if replicates is not None and not replicates.flags.c_contiguous:
            replicates = replicates.copy()
        method = method if keep_replicates else Forgotten(method.name)
        return Cell(
            estimate,
            group.n_rows,
            draws.standard_error,
            draws.mean - estimate,
            low,
            high,
            method,
            limits,
            n_failed,
            0,
            replicates,
            OK,
            block_length,
            group.count_clusters(),
        )

    def failed(self, estimate: float, group: Group, status: str) -> Cell:
        self._remarks[f"have no interval ({status})"] += 1
        return Cell(estimate, group.n_rows, status=status)

    def cells(self, group: Group, findings: Findings) -> list[Cell]:
        pairs = enumerate(zip(findings.evidence, findings.rules, strict=True))
        return [
            self.cell(index, evidence, rule, group, findings.block_length)
            for index, (evidence, rule) in pairs
        ]

    def warn(self) -> None:
        if self._shortfall:
            warn(self._shortfall)
        if self.is_grouped and self._remarks:
            warn(
                "of the groups' estimates, "
                f"{'; '.join(f'{count:,} {remark}' for remark, count in self._remarks.items())}"
            )
        elif self._remarks:
            warn("; ".join(self._remarks))


def conclude(
    source: Source, designs: Sequence[Design], groups: Iterable[Group], wanted: Wanted
) -> dict[Hashable, list[Cell]]:
    """Each group's cells."""
    judge, by = Judge(source, wanted, designs[0].by is not None), designs[0].by
    cells: dict[Hashable, list[Cell]] = {}
    short: list[tuple[Group, str]] = []
    count = source.settings.n_resamples
    expected = (
        1
        if by is None
        else max(
            by.size / _BATCH_GROUPS, (designs[0].n_rows + by.size * count / 2) / _BATCH_VALUES, 1
        )
    )
    for batch in source.resources.steps(_batches(groups, count), math.ceil(expected)):
        able = []
        for group in batch:
            cells[group.key] = []
            if (problem := shortage(group, designs, source)) is None:
                able.append(group)
            elif by is None:
                raise ValueError(problem[1])
            else:
                short.append((group, problem[0]))
        for group, findings in zip(able, source.run(able) if able else [], strict=True):
            cells[group.key] = judge.cells(group, findings)
    if not cells or not source.names:
        raise ValueError("no group has the 2 usable units that a bootstrap needs")
    for group, status in short:
        cells[group.key] = [
            judge.failed(estimate, group, status)
            for estimate in source.estimates(group) or [math.nan] * len(source.names)
        ]

    for index in range(len(source.names)):
        for counts in source.omitted(designs, index):
            for key in counts.keys() & cells.keys():
                cells[key][index] = cells[key][index]._replace(
                    n_omitted=cells[key][index].n_omitted + counts[key]
                )
    judge.warn()
    return cells
