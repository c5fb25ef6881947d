"""The parametric bootstrap."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..._data.arguments import refusal
from ..._data.table import Table, table_of
from ..._intervals.distribution import Resampled
from ..by_rows import by_term, rows_in_order
from ..simulated import simulated
from ..task import Task
from .scheme import Scheme


def _from_copy(draw: Callable[[Any, Any], Any], samples: Sequence[Table], generator: Any) -> Any:
    data = [table.copy() for table in samples]
    return draw(data[0] if len(data) == 1 else tuple(data), generator)


@dataclass(frozen=True)
class Parametric(Scheme):
    """New data from a model that is fitted to the data.

    Parameters
    ----------
    draw : callable
        ``draw(data, generator)`` returns data of the same form.

    Examples
    --------
    >>> poisson = bf.Parametric(lambda data, rng: rng.poisson(data.mean(), len(data)))
    >>> bf.bootstrap([3, 5, 4, 4], "mean", scheme=poisson, n_resamples=999, rng=1).estimate
    4.0
    """

    draw: Callable[[Any, Any], Any]

    _drawn = "data"
    _takes_some_terms = False

    def __post_init__(self) -> None:
        if not callable(self.draw):
            raise TypeError(refusal("draw", "a function (data, generator) -> data", self.draw))

    def _resample(self, task: Task) -> list[Resampled]:
        _, groups, seeds, count, *_ = task.plans[0]
        estimate = np.empty((len(task.evaluator.names), len(groups)))
        replicates = np.empty((*estimate.shape, count))
        for position in task.resources.steps(range(len(groups)), len(groups)):
            rows = rows_in_order(task.plans, position)
            samples = [
                table if chosen is None else table_of(table.take(chosen), table.owner)
                for table, chosen in zip(
                    (design.table for design in task.designs), rows, strict=True
                )
            ]
            evaluator = task.evaluator.subset(rows, task.resources.quiet)
            estimate[:, position] = evaluator.on_tables([samples], task.resources.quiet)[:, 0]
            replicates[:, position] = simulated(
                evaluator,
                samples,
                partial(_from_copy, self.draw, samples),
                count=count,
                seed=int(seeds[position]),
                resources=task.resources,
            )
        return by_term(task, Resampled(estimate, replicates))
