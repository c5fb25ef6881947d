"""A statistic of data that are drawn afresh: from a known law, or from a fitted one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._input.arguments import omits, refusal, resample_count, share, warn
from .._input.columns import SERIAL, Omit
from .._input.resources import Resources
from .._input.seeds import seed_from
from .._input.stacking import stacked
from .._input.table import (
    Table,
    is_several,
    samples_from,
    samples_of,
    table_of,
)
from .._input.types import Floats, NanPolicy, Rng
from .._results.spread import SimulationResult
from .._statistics.request import Bound, bind, built_ins
from .._statistics.scope import Scope
from .._statistics.terms import ANYWHERE
from .callback import Callback
from .resampled import in_tasks

#: Consecutive samples share a generator, since making one takes longer than a small draw.
_PER_GENERATOR = 16


def on_segments(
    statistic: Any,
    samples: Sequence[Table],
    sizes: Sequence[Sequence[int]],
    omit: Omit,
    core: _core.Resources,
) -> tuple[Bound, Floats]:
    """Built-ins on consecutive runs of each sample's rows, with a row of values for each run."""
    scope = Scope(samples, omit, core)
    bound = bind(statistic, scope)
    bounds = [np.cumsum([0, *own], dtype=np.int64) for own in sizes]
    values = [
        _core.evaluate([leaf.for_core()], bounds[leaf.sample], None, False, core)[0].reshape(
            -1, leaf.outputs
        )
        for leaf in scope.leaves
    ]
    return bound, np.stack([term.evaluate(values) for term in bound.terms], axis=1)


class FromData:
    """``draw(data, generator)`` as a function of the generator. Each call gets its own copy."""

    def __init__(self, draw: Callable[[Any, Any], Any], tables: Sequence[Table]) -> None:
        self.draw, self.tables = draw, tables

    def __call__(self, generator: Any) -> Any:
        data = [table.take(np.arange(table.n_rows)) for table in self.tables]
        return self.draw(data[0] if len(data) == 1 else tuple(data), generator)


class Simulator:
    """A statistic, with one set of data that fixes the form of the rest."""

    def __init__(
        self, statistic: Any, samples: Sequence[Table], omit: Omit, vectorized: bool | None
    ) -> None:
        self._n_samples, self._omit = len(samples), omit
        self._compiled, self._callback = built_ins(statistic, samples), None
        if self._compiled is None:
            self._callback = Callback(statistic, samples, vectorized)
            answers = self._callback.answers
            self.names, self.is_scalar, self.estimate = (
                answers.names,
                answers.is_scalar,
                answers.estimate,
            )
            self.ranges = [ANYWHERE] * len(self.names)
        else:
            (self.names, terms, self.is_scalar), [self.estimate] = on_segments(
                self._compiled, samples, [[own.n_rows] for own in samples], omit, SERIAL
            )
            self.ranges = [term.range for term in terms]

    def _tables(self, data: Any) -> list[Table]:
        if self._n_samples > 1 and not (is_several(data) and len(data) == self._n_samples):
            raise ValueError(f"draw must return a tuple of {self._n_samples} samples")
        tables = samples_of(data) if self._n_samples > 1 else [table_of(data)]
        if any(table.n_rows == 0 for table in tables):
            raise ValueError("draw returned no rows")
        return tables

    def _evaluate(self, datasets: list[list[Table]]) -> Floats:
        if self._callback is not None:
            return self._callback.answers.rows(
                [self._callback.call_on(tables, bool(self._omit)) for tables in datasets]
            )
        by_sample = list(zip(*datasets, strict=True))
        bound, values = on_segments(
            self._compiled,
            list(map(stacked, by_sample)),
            [[table.n_rows for table in own] for own in by_sample],
            self._omit,
            SERIAL,
        )
        if bound.names != self.names:
            raise ValueError(
                f"the statistic has the values {self.names} at first, but {bound.names} for drawn "
                "data"
            )
        return values

    def _run(self, draw: Callable[[Any], Any], seed: int, start: int, stop: int) -> Floats:
        rows = []
        for first in range(start, stop, _PER_GENERATOR):
            generator = np.random.default_rng([seed, first])
            # Copied, in case `draw` fills the same buffer each time.
            drawn = (
                self._tables(draw(generator)) for _ in range(min(_PER_GENERATOR, stop - first))
            )
            rows.append(
                self._evaluate([[_own_copy(table) for table in tables] for tables in drawn])
            )
        return np.concatenate(rows)

    def replicates(
        self, draw: Callable[[Any], Any], count: int, seed: int, resources: Resources
    ) -> Floats:
        return in_tasks(
            partial(self._run, draw, seed), count, len(self.names), _PER_GENERATOR, resources
        )


def _own_copy(table: Table) -> Table:
    rows = table.take(np.arange(table.n_rows))
    # pandas skips the copy where the rows are in order.
    return table_of(rows.copy() if hasattr(rows, "iloc") else rows, table.owner)


def simulate(
    draw: Callable[[np.random.Generator], Any],
    statistic: Any,
    *,
    n_samples: int = 1000,
    paired: bool | None = None,
    max_failed: float = 0.01,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> SimulationResult:
    """The true sampling distribution of a statistic, for data from a known law.

    Parameters
    ----------
    draw : callable
        ``draw(generator)`` returns one set of data.
    statistic
        As in `bootstrap`.
    n_samples : int
    paired, max_failed, nan_policy, rng, n_jobs, progress
        As in `bootstrap`.

    Returns
    -------
    SimulationResult

    Examples
    --------
    >>> round(bf.simulate(lambda rng: rng.normal(size=100), "mean", rng=1).standard_error, 1)
    0.1
    """
    if not callable(draw):
        raise TypeError(refusal("draw", "a function (generator) -> data", draw))
    count, seed, max_failed = (
        resample_count(n_samples, 2, "n_samples"),
        seed_from(rng),
        share("max_failed", max_failed),
    )
    with Resources(n_jobs, progress) as resources:
        simulator = Simulator(
            statistic,
            samples_from(draw(np.random.default_rng([seed, 0])), paired),
            omits(nan_policy),
            None,
        )
        replicates = simulator.replicates(draw, count, seed, resources)
    for name, failed in zip(
        simulator.names, np.isnan(replicates).sum(axis=0).tolist(), strict=True
    ):
        if failed > max_failed * count or failed > count - 2:
            raise ValueError(
                f"{name} is undefined in {failed:,} of {count:,} samples, more than "
                f"max_failed={max_failed} allows"
            )
        if failed:
            warn(f"{name} is undefined in {failed:,} of {count:,} samples, which are left out")
    return SimulationResult(simulator.names, simulator.is_scalar, replicates, seed)
