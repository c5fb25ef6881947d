"""A statistic of data that are drawn afresh: from a known law, or from a fitted one."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import omits, refusal, resample_count, share, warn
from .._data.columns import SERIAL, Omit
from .._data.resources import Resources
from .._data.seeds import seed_from
from .._data.stacking import stacked
from .._data.table import (
    Table,
    is_several,
    samples_from,
    samples_of,
    table_of,
)
from .._data.types import Array, Floats, NanPolicy, Rng
from .._results.spread import SimulationResult
from ..stats._request import Bound, bind, built_ins
from ..stats._scope import Scope
from ..stats._terms import ANYWHERE
from .callback import Callback
from .resampled import in_tasks

#: Consecutive samples make a batch and share a generator, since making one, or a call of the core,
#: takes longer than a small draw.
_MOST_IN_A_BATCH = 256
_BATCH_VALUES = 2**16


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
    bounds = [np.array([*itertools.accumulate(own, initial=0)], np.int64) for own in sizes]
    values = [
        _core.evaluate([leaf.for_core()], bounds[leaf.sample], None, False, core)[0]
        .reshape(leaf.outputs, -1)
        .T
        for leaf in scope.leaves
    ]
    return bound, np.array([term.evaluate(values) for term in bound.terms]).T


def _leading_alike(drawn: Iterator[Any], like: Array, count: int) -> tuple[Array, list[Any]]:
    """As one array, the data for as long as they have this form; then the first that has not."""
    arrays, form = np.empty((count, *like.shape), like.dtype), (like.shape, like.dtype)
    for index, data in enumerate(drawn):
        if type(data) is not np.ndarray or (data.shape, data.dtype) != form:
            return arrays[:index], [data]
        arrays[index] = data
    return arrays, []


class FromData:
    """``draw(data, generator)`` as a function of the generator. Each call gets its own copy."""

    def __init__(self, draw: Callable[[Any, Any], Any], tables: Sequence[Table]) -> None:
        self.draw, self.tables = draw, tables

    def __call__(self, generator: Any) -> Any:
        data = [table.copy() for table in self.tables]
        return self.draw(data[0] if len(data) == 1 else tuple(data), generator)


class Simulator:
    """A statistic, with one set of data that fixes the form of the rest."""

    def __init__(
        self, statistic: Any, samples: Sequence[Table], omit: Omit, vectorized: bool | None
    ) -> None:
        self._n_samples, self._omit = len(samples), omit
        self._values = sum(table.n_rows * len(table.names) for table in samples)
        self._array = samples[0].array if len(samples) == 1 else None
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

    def _evaluate(self, datasets: list[list[Table]], core: _core.Resources) -> Floats:
        if self._callback is not None:
            return self._callback.answers.rows(
                [self._callback.call_on(tables, bool(self._omit)) for tables in datasets]
            )
        by_sample = list(zip(*datasets, strict=True))
        sizes = [[table.n_rows for table in own] for own in by_sample]
        return self._of_segments(list(map(stacked, by_sample)), sizes, core)

    def _of_segments(
        self, samples: Sequence[Table], sizes: Sequence[Sequence[int]], core: _core.Resources
    ) -> Floats:
        bound, values = on_segments(self._compiled, samples, sizes, self._omit, core)
        if bound.names != self.names:
            raise ValueError(
                f"the statistic has the values {self.names} at first, but {bound.names} for drawn "
                "data"
            )
        return values

    def _batch(self, drawn: Iterator[Any], count: int, core: _core.Resources) -> Floats:
        """Each set of data is copied as it comes, in case ``draw`` fills the same buffer each time."""
        if count == 1:
            return self._evaluate([self._tables(next(drawn))], core)
        if (like := self._array) is not None and self._compiled is not None:
            arrays, others = _leading_alike(drawn, like, count)
            if not others:
                return self._of_segments(
                    [table_of(arrays.reshape(-1, *like.shape[1:]))], [[len(like)] * count], core
                )
            drawn = itertools.chain(arrays, others, drawn)
        return self._evaluate(
            [[table_of(own.copy(), own.owner) for own in self._tables(data)] for data in drawn],
            core,
        )

    def _run(
        self,
        draw: Callable[[Any], Any],
        seed: int,
        size: int,
        core: _core.Resources,
        start: int,
        stop: int,
    ) -> Floats:
        batches = []
        for first in range(start, stop, size):
            generators = [np.random.default_rng([seed, first])] * min(size, stop - first)
            batches.append(self._batch((draw(own) for own in generators), len(generators), core))
        return np.concatenate(batches)

    def replicates(
        self, draw: Callable[[Any], Any], count: int, seed: int, resources: Resources
    ) -> Floats:
        # With enough batches left for several workers.
        size = max(min(_BATCH_VALUES // max(self._values, 1), count // 32, _MOST_IN_A_BATCH), 1)
        core = resources.quiet if resources.workers == 1 else SERIAL
        return in_tasks(
            partial(self._run, draw, seed, size, core), count, len(self.names), size, resources
        )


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
