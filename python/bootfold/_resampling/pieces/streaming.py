"""The bootstrap in one pass over batches."""

from __future__ import annotations

import copy
import threading
from collections.abc import Container
from typing import Any, Self

from ... import _core
from ..._data.arguments import choice, fraction, is_integer, omits, refusal, resample_count, share
from ..._data.resources import Resources
from ..._data.seeds import seed_from
from ..._data.table import table_of
from ..._data.types import NanPolicy, Rng
from ..._results.bootstrap import BootstrapResult
from ..._results.cells import Grid
from ..._results.intervals import ALTERNATIVES
from ..conclusions import Judge, Wanted
from ..design import Design
from ..sources import Settings
from .totals import Piece, Summed, Totals, built_ins_only, cells_of, check_conditions, simple_method


class StreamingBootstrap:
    """A bootstrap of data that arrive in batches, in memory that does not grow with the rows.

    Each row gets a Poisson(1) weight in each replicate, and only sums are kept.

    Parameters
    ----------
    statistic
        Built-in statistics of sums: the moments, the prediction metrics that do not rank, `ols`,
        and arithmetic on them. Text classes need ``positive``.
    n_resamples : int
    clusters : column name or list of names, optional
        A cluster's weight is a hash of the seed, its id and the replicate, so clusters may span
        batches and streams.
    nan_policy, rng, n_jobs, progress
        As in `bootstrap`.

    Examples
    --------
    >>> stream = bf.StreamingBootstrap("mean", rng=1)
    >>> for start in range(0, 1000, 100):
    ...     _ = stream.update(np.arange(start, start + 100))
    >>> stream.result().estimate
    499.5
    """

    def __init__(
        self,
        statistic: Any,
        *,
        n_resamples: int = 1999,
        clusters: Any = None,
        nan_policy: NanPolicy = "raise",
        rng: Rng = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        built_ins_only(statistic, table_of([0.0]))
        check_names(clusters, "clusters")
        Resources(n_jobs, progress)
        self.statistic, self.clusters = statistic, clusters
        self.n_resamples, self.seed = resample_count(n_resamples, 2), seed_from(rng)
        self._omit, self._n_jobs, self._progress = omits(nan_policy), n_jobs, progress
        self._totals: Totals | None = None
        self._seeds, self._n_batches, self._n_unclustered = frozenset([self.seed]), 0, 0
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def update(self, batch: Any) -> Self:
        """Add a batch, in any form that `bootstrap` takes. One that is refused changes nothing."""
        table = table_of(batch)
        if table.n_rows == 0:
            return self
        design = Design(table, None, self.clusters, None, self._omit)
        with self._lock, Resources(self._n_jobs, self._progress) as resources:
            totals = self._totals
            seed = (
                _core.child_seed(self.seed, self._n_batches) if self.clusters is None else self.seed
            )
            piece = Piece(table, self.statistic, design, self._omit, resources)
            for _, rows in piece.kinds():
                own = piece.totals(rows, self.n_resamples, seed, totals)
                totals = own if totals is None else totals.plus(own)
            self._totals, self._n_batches = totals, self._n_batches + 1
            self._n_unclustered += design.count_by_group(None).get(None, 0)
        return self

    def merge(self, other: StreamingBootstrap) -> Self:
        """Add the rows of another stream of the same statistic, which is left as it is.

        With clusters the two need the same seed, so that a cluster has one weight in both.
        Without, they need different seeds, or their rows would share weights.
        """
        if not isinstance(other, StreamingBootstrap):
            raise TypeError(refusal("other", "a StreamingBootstrap", other))
        for name in ("statistic", "clusters", "n_resamples"):
            if getattr(self, name) != getattr(other, name):
                raise ValueError(
                    f"the streams differ in {name}: {getattr(self, name)!r} and "
                    f"{getattr(other, name)!r}"
                )
        if other is self:
            raise ValueError("a stream cannot be merged with itself")
        if self.clusters is not None and self.seed != other.seed:
            raise ValueError("streams with clusters merge only if they have the same rng")
        # A snapshot, so that no two locks are ever held at once.
        other = copy.copy(other)
        with self._lock:
            if self.clusters is None and self._seeds & other._seeds:
                raise ValueError(
                    "streams without clusters merge only once, and only if their rng differ"
                )
            if other._totals is not None:
                self._totals = (
                    other._totals if self._totals is None else self._totals.plus(other._totals)
                )
            self._seeds |= other._seeds
            self._n_unclustered += other._n_unclustered
        return self

    def result(
        self,
        *,
        confidence_level: float = 0.95,
        method: str = "auto",
        alternative: str = "two-sided",
        max_failed: float = 0.01,
    ) -> BootstrapResult:
        """The bootstrap of the rows so far. The stream can go on.

        Parameters
        ----------
        method : {"auto", "percentile", "basic", "normal"}
        confidence_level, alternative, max_failed
            As in `bootstrap`.
        """
        level, alternative = (
            fraction("confidence_level", confidence_level),
            choice("alternative", alternative, ALTERNATIVES),
        )
        if (totals := self._totals) is None or totals.rows[0] < 2:
            raise ValueError("the stream needs at least 2 rows")
        check_conditions([totals])
        n_clusters = totals.census and totals.census.count(names_of(self.clusters))
        if self.clusters is None:
            totals = totals.of_fixed_size(totals.rows, is_stratum=False)
        elif totals.depends_on_size():
            raise ValueError(
                "a total needs the number of clusters, which a stream does not keep; use a mean "
                "or a ratio"
            )
        source = Summed(totals, Settings(self.n_resamples, simple_method(method)))
        judge = Judge(
            source,
            Wanted(level, alternative, share("max_failed", max_failed), True),
            is_grouped=False,
        )
        cells = cells_of(
            totals._replace(n_omitted=totals.n_omitted + self._n_unclustered),
            judge,
            self.clusters is None,
        )
        judge.warn()
        return BootstrapResult(
            Grid(tuple(cells), source.names, source.is_scalar),
            self.n_resamples,
            level,
            alternative,
            self.seed,
            n_clusters,
        )


def names_of(key: Any) -> list[Any]:
    return [] if key is None else list(key) if isinstance(key, list | tuple) else [key]


def check_names(value: Any, owner: str, known: Container[Any] = ()) -> None:
    """A list of numbers could be labels, unless they are ``known`` to be the names of columns."""
    names = names_of(value)
    are_names = all(
        isinstance(name, str | tuple) or (is_integer(name) and name in known) for name in names
    )
    if not (are_names or is_integer(value)):
        raise TypeError(
            refusal(owner, "a column's name or a list of names, for data in pieces", value)
        )
