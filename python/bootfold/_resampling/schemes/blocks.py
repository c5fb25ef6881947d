"""The block bootstrap."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ... import _core
from ..._data.arguments import choice, number
from ..._data.plan import Draw, Plan
from ..._data.types import Floats
from ..._intervals.distribution import Resampled
from ..task import Task
from .scheme import Scheme, resample_with

_MOST_RUNS = 2000


def _in_runs(plan: Plan, n_rows: int) -> Plan:
    """With runs of consecutive rows as clusters, so that a long series' jackknife keeps its order."""
    partition = plan.partition
    sizes = partition.n_rows
    groups = np.arange(len(sizes), dtype=np.uint32).repeat(sizes)
    ranks = np.arange(len(groups)) - partition.row_bounds[groups]
    n_runs = np.minimum(sizes, _MOST_RUNS)
    runs = (np.cumsum(n_runs) - n_runs)[groups] + ranks * n_runs[groups] // sizes[groups]
    rows = slice(None) if partition.rows is None else partition.rows
    group_of_row, run_of_row = np.zeros((2, n_rows), np.uint32)
    is_skipped = np.ones(n_rows, bool)
    group_of_row[rows] = groups
    run_of_row[rows] = runs
    is_skipped[rows] = False
    clustered = _core.Partition(
        n_rows, skipped=is_skipped, groups=group_of_row, n_groups=len(sizes), clusters=run_of_row
    )
    return plan._replace(partition=clustered, n_resamples=0)


@dataclass(frozen=True)
class Blocks(Scheme):
    """Runs of consecutive rows, for a series in time order.

    Parameters
    ----------
    length : float or "auto"
        The mean length of a run. ``"auto"`` is Politis and White's estimate, with Patton's
        correction: the largest for the columns in use and for their centred squares.
    kind : {"stationary", "circular", "moving"}
        Runs of random length, or of a fixed length that do or do not wrap round the end.

    Examples
    --------
    >>> bf.bootstrap(np.sin(np.arange(200)), "mean", scheme=bf.Blocks(10), rng=1).block_length
    10.0
    """

    length: float | str = "auto"
    kind: str = "stationary"

    _drawn = "blocks"
    # Otherwise rows far apart in time would become neighbours.
    _keeps_gaps = True

    def __post_init__(self) -> None:
        kind = choice("kind", self.kind, ("stationary", "circular", "moving"))
        object.__setattr__(self, "kind", kind)
        if isinstance(self.length, str):
            object.__setattr__(self, "length", choice("length", self.length, ("auto",)))
        elif kind == "stationary":
            number("length", self.length, '"auto" or a number, 1 or more', lambda x: x >= 1)
        else:
            allowed = '"auto" or a whole number, 1 or more'
            number("length", self.length, allowed, lambda x: x >= 1 and x % 1 == 0)

    @property
    def _least_units(self) -> float:
        return 2 if isinstance(self.length, str) else math.nextafter(self.length, math.inf)

    def _too_few(self, owner: str, count: int, noun: str) -> ValueError:
        if count < 2:
            return super()._too_few(owner, count, noun)
        return ValueError(
            f"the block length must be from 1 to {count - 1:,} for {count:,} rows, not {self.length}"
        )

    def _lengths(self, task: Task, sample: int) -> Floats:
        partition, groups, *_ = task.plans[sample]
        if not isinstance(self.length, str):
            return np.full(len(groups), float(self.length))
        return _core.block_lengths(
            task.evaluator.numbers(sample),
            partition,
            groups,
            is_stationary=self.kind == "stationary",
            resources=task.resources.quiet,
        )

    def _resample(self, task: Task) -> list[Resampled]:
        lengths = [self._lengths(task, sample) for sample in range(len(task.plans))]
        draws = [Draw(self.kind, each) for each in lengths]
        is_long = any(plan.partition.n_rows[plan.groups].max() > _MOST_RUNS for plan in task.plans)
        if not (is_long and task.wants("jackknife")):
            found = resample_with(task, draws)
        else:
            drawn = resample_with(task._replace(needs=[set()] * len(task.terms)), draws)
            sizes = [design.table.n_rows for design in task.designs]
            in_runs = task._replace(plans=list(map(_in_runs, task.plans, sizes)), deletions=0)
            deleted = resample_with(in_runs, [Draw("units")] * len(draws))
            found = [a._replace(jackknife=b.jackknife) for a, b in zip(drawn, deleted, strict=True)]
        return [resampled._replace(block_lengths=np.max(lengths, axis=0)) for resampled in found]
