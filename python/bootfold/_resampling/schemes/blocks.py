"""The block bootstrap."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ... import _core
from ..._data.arguments import choice, number
from ..._data.plan import Draw
from ..._data.types import Floats
from ..._intervals.distribution import Resampled
from ..task import Task
from .scheme import Scheme, resample_with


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

    def _deletions(self, n_resamples: int) -> int:
        return 1000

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
        found = resample_with(task, [Draw(self.kind, each) for each in lengths])
        return [resampled._replace(block_lengths=np.max(lengths, axis=0)) for resampled in found]
