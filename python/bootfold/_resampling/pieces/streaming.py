"""The bootstrap in one pass over batches."""

from __future__ import annotations

import copy
import threading
from typing import Any, Self

from ... import _core
from ..._data.arguments import omits, refusal, resample_count
from ..._data.design import Design
from ..._data.keys import check_names, names_of
from ..._data.resources import Resources
from ..._data.seeds import seed_from
from ..._data.table import table_of
from ..._data.types import NanPolicy, Rng
from ..._results.bootstrap import BootstrapResult
from ..summary import IntervalOptions
from .piece import Piece, built_ins_only
from .summary import Group, check_method, result_of
from .totals import Totals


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
        self.statistic = statistic
        self.clusters = clusters
        self.n_resamples = resample_count(n_resamples, 2)
        self.seed = seed_from(rng)
        self._omit = omits(nan_policy)
        self._resources = n_jobs, progress
        self._totals: Totals | None = None
        self._seeds = frozenset([self.seed])
        self._n_batches = 0
        self._n_unclustered = 0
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
        design = Design(table, self._omit, clusters=self.clusters)
        with self._lock, Resources(*self._resources) as resources:
            seed = (
                _core.child_seed(self.seed, self._n_batches) if self.clusters is None else self.seed
            )
            piece = Piece(self.statistic, design, self._omit, resources)
            for _, rows in piece.strata():
                totals = piece.totals(rows, self.n_resamples, seed, self._totals)
                self._totals = totals if self._totals is None else self._totals.plus(totals)
            self._n_batches += 1
            self._n_unclustered += piece.unplaced().get(None, 0)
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
        check_method(method)
        options = IntervalOptions.checked(
            method=method,
            confidence_level=confidence_level,
            alternative=alternative,
            max_failed=max_failed,
        )
        if (totals := self._totals) is None or totals.rows[0] < 2:
            raise ValueError("the stream needs at least 2 rows")
        if self.clusters is None:
            totals = totals.of_fixed_size(totals.rows)
        elif totals.has_total():
            raise ValueError(
                "a total needs the number of clusters, which a stream does not keep; use a mean "
                "or a ratio"
            )
        n_clusters = totals.census.count(names_of(self.clusters)) if totals.census else None
        totals = totals._replace(n_omitted=totals.n_omitted + self._n_unclustered)
        return result_of({None: Group(totals)}, (), options, seed=self.seed, n_clusters=n_clusters)
