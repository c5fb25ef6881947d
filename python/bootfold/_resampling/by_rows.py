"""Resampling any evaluator by handing it rows, one group at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from .. import _core
from .._data.columns import SERIAL
from .._data.plan import Draw, Plan, Units, group_rows
from .._data.resources import Resources
from .._data.types import Array, Codes, Floats
from .._intervals.distribution import Jackknife, Resampled
from .evaluator import Evaluator, Rows
from .layout import Layout, kept_rows
from .task import Task
from .workers import evaluate_rows


def rows_in_order(plans: Sequence[Plan], position: int) -> list[Codes | None]:
    """Each sample's rows of one of the plans' groups, in the data's order."""
    listed = (group_rows(plan.partition, plan.groups[position]) for plan in plans)
    return [rows if rows is None else np.sort(rows) for rows in listed]


def _drawn(
    layouts: Sequence[Layout], draws: Sequence[Draw], seeds: Sequence[int], start: int, stop: int
) -> list[Rows]:
    batch = []
    for layout, draw, seed in zip(layouts, draws, seeds, strict=True):
        lines = np.empty((stop - start, layout.n_units), np.uint32)
        _core.fill_units(
            lines.ravel(), layout.units, draw, first=start, seed=seed, resources=SERIAL
        )
        batch.append(layout.rows(lines))
    return batch


def _remaining(
    layouts: Sequence[Layout], sample: int, deletion_of_row: Array | None, start: int, stop: int
) -> list[Rows]:
    """The rows without each of one sample's deletions. By default each deletes one row in turn."""
    deletions = np.arange(start, stop, dtype=np.uint32)[:, None]
    batch = []
    for index, layout in enumerate(layouts):
        every = np.arange(layout.n_rows, dtype=np.uint32)
        if index != sample:
            batch.append(Rows(np.tile(every, (stop - start, 1))))
        elif deletion_of_row is None:
            batch.append(Rows(every[:-1] + (every[:-1] >= deletions)))
        else:
            batch.append(Rows(kept_rows(every, deletion_of_row != deletions)))
    return batch


def _replaced(
    layouts: Sequence[Layout], sample: int, pairs: Array, start: int, stop: int
) -> list[Rows]:
    """In each pair, the first unit of the sample gives way to a copy of the second."""
    lines = [
        np.tile(np.arange(layout.n_units, dtype=np.uint32), (stop - start, 1)) for layout in layouts
    ]
    lines[sample][np.arange(stop - start), pairs[start:stop, 0]] = pairs[start:stop, 1]
    return [layout.rows(units) for layout, units in zip(layouts, lines, strict=True)]


class Group:
    """One group of a task, with the evaluator of its rows alone."""

    def __init__(self, task: Task, position: int, id_columns: Sequence[int | None]) -> None:
        self.resources: Resources = task.resources
        self.evaluator: Evaluator = task.evaluator.subset(
            rows_in_order(task.plans, position), task.resources.quiet
        )
        self.seeds = [int(plan.seeds[position]) for plan in task.plans]
        group = task.plans[0].groups[position]
        self.layouts = [
            Layout.of(Units.of(plan.partition, group), group_rows(plan.partition, group), id_column)
            for plan, id_column in zip(task.plans, id_columns, strict=True)
        ]
        self.estimate = self._repeated(1)
        if task.plans[0].padding is not None and self._has_total():
            for sample, plan in enumerate(task.plans):
                assert plan.padding is not None
                strata = slice(*plan.partition.stratum_bounds[group : group + 2])
                self.layouts[sample] = self.layouts[sample].padded(plan.padding[strata])

    def _repeated(self, times: int) -> Floats:
        return self.evaluator.on_rows([layout.repeated(times) for layout in self.layouts])

    def _has_total(self) -> bool:
        """Whether some value depends on the amount of data, as a total does."""
        # With enough copies, corrections for small samples and interpolations have died away.
        times = min(max(2**14 // self.layouts[0].n_rows, 2), 64)
        with np.errstate(all="ignore"):
            return not np.allclose(
                self._repeated(2 * times), self._repeated(times), 0.01, 0, equal_nan=True
            )

    def replicates(self, draws: Sequence[Draw], count: int) -> Floats:
        if not np.isfinite(self.estimate).any():
            return np.full((len(self.estimate), count), np.nan)
        rows = partial(_drawn, self.layouts, draws, self.seeds)
        return evaluate_rows(self.evaluator, rows, count, self.resources)

    def jackknife(self, sample: int, deletions: int) -> tuple[Floats, Sequence[int]]:
        """The values, and the bounds of the strata among them."""
        layout = self.layouts[sample]
        if not np.isfinite(self.estimate).any():
            return self.estimate, [0, 1]
        of_unit = np.arange(layout.n_units, dtype=np.uint32)
        bounds = layout.bounds
        if deletions:
            seed = _core.child_seed(self.seeds[sample], 2**64 - 2)
            of_unit, bounds = _core.deletion_groups(layout.units, deletions, seed)
        of_row = layout.of_rows(of_unit)
        is_row_by_row = len(of_row) == bounds[-1] and (of_row[1:] > of_row[:-1]).all()
        rows = partial(_remaining, self.layouts, sample, None if is_row_by_row else of_row)
        return evaluate_rows(self.evaluator, rows, bounds[-1], self.resources), bounds

    def replacements(self, sample: int) -> tuple[Floats, Sequence[int]]:
        """The values under the core's replacements, of which there are three for each unit."""
        units = self.layouts[sample].units
        pairs = _core.replacements(units).reshape(-1, 2)
        rows = partial(_replaced, self.layouts, sample, pairs)
        return evaluate_rows(self.evaluator, rows, len(pairs), self.resources), [
            3 * bound for bound in units.bounds
        ]


def _joined(groups: Sequence[tuple[Floats, Sequence[int]]]) -> Jackknife:
    sizes = np.concatenate([np.diff(bounds) for _, bounds in groups])
    return Jackknife(
        values=np.concatenate([values for values, _ in groups], axis=1),
        frequencies=None,
        unit_bounds=np.concatenate([[0], np.cumsum(sizes)]),
        stratum_bounds=np.cumsum([0, *(len(bounds) - 1 for _, bounds in groups)]),
    )


def by_term(task: Task, whole: Resampled) -> list[Resampled]:
    """From all the evaluator's statistics to each term's, with the samples that it reads."""
    bounds = accumulate((len(term.names) for term in task.terms), initial=0)
    parts = []
    for term, (start, stop) in zip(task.terms, pairwise(bounds), strict=True):
        part = whole.sliced(start, stop)
        if read := {primitive.sample for primitive in term.primitives}:
            part = part._replace(
                jackknife=[each for at, each in enumerate(part.jackknife) if at in read]
            )
        parts.append(part)
    return parts


def resample_by_rows(task: Task, draws: Sequence[Draw]) -> list[Resampled]:
    """Each term's estimates and replicates. The task must have all the evaluator's."""
    n_groups = len(task.plans[0].groups)
    estimate = np.empty((len(task.evaluator.names), n_groups))
    replicates = np.empty((*estimate.shape, task.plans[0].n_resamples))
    id_columns = [design.id_column() for design in task.designs]
    deleted: list[list[tuple[Floats, Sequence[int]]]] = [
        [] for _ in task.plans if task.wants("jackknife")
    ]
    for position in task.resources.steps(range(n_groups), n_groups):
        group = Group(task, position, id_columns)
        of_group = [
            draw
            if draw.block_lengths is None
            else draw._replace(block_lengths=draw.block_lengths[position:][:1])
            for draw in draws
        ]
        estimate[:, position] = group.estimate[:, 0]
        replicates[:, position] = group.replicates(of_group, replicates.shape[-1])
        for sample, found in enumerate(deleted):
            found.append(
                group.replacements(sample)
                if task.is_reweighted
                else group.jackknife(sample, task.deletions)
            )
    return by_term(task, Resampled(estimate, replicates, list(map(_joined, deleted))))
