"""The result of a bootstrap."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from .._data.arguments import choice, finite, fraction, warn
from .._data.resources import all_threads
from .._data.types import Flags, Floats
from .._intervals.distribution import Distribution
from .._intervals.method import ALTERNATIVES, IntervalMethod
from .._intervals.simple import SIMPLE
from .base import Interval, Layout, percent, show, show_interval
from .estimates import Stored
from .labelled import OK, GroupedResult, Lines
from .laws import adjusted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class MonteCarloError(NamedTuple):
    """How much each would vary, as a standard deviation, from seed to seed."""

    standard_error: Any
    low: Any
    high: Any


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult(GroupedResult):
    """Estimates with their standard errors and confidence intervals.

    Attributes are numbers for one statistic, and arrays in the order of `names` for several. With
    ``by``, they gain a first axis in the order of `groups`. ``result["name"]``, ``result[group]``
    and ``result[group]["name"]`` are results of their own.

    Attributes
    ----------
    n_clusters : int or None
        A stream or Dask estimates it, to about 1%, past 16,384.

    Examples
    --------
    >>> result = bf.bootstrap([1, 2, 3, 4, 10], {"mean": "mean", "median": "median"}, rng=1)
    >>> result.estimate, result["median"].estimate
    (array([4., 3.]), 3.0)
    """

    n_resamples: int
    confidence_level: float
    alternative: str
    seed: int
    n_clusters: int | None = None
    #: The column "fit" has each cell's position among these, and "line" its line in that method.
    _methods: tuple[IntervalMethod, ...] = ()

    _restored = {  # noqa: RUF012
        "estimate": Stored(float),
        "standard_error": Stored(float),
        "bias": Stored(float),
        "confidence_interval": Stored(float, columns=("low", "high")),
        "range": Stored(float, columns=("least", "most")),
        "method": Stored(str),
        "status": Stored(str),
        "n_failed": Stored(int),
        "n_omitted": Stored(int),
        "n_rows": Stored(int, per_group=True),
        "group_clusters": Stored(int, per_group=True),
        "block_length": Stored(float, per_group=True),
        "replicates": Stored(float, resampled=True),
    }
    _stored = (
        *("names", "by", "groups", "_notes", "estimate", "standard_error", "bias"),
        *("confidence_interval", "confidence_level", "alternative", "method", "status", "_range"),
        *("n_rows", "n_clusters", "_group_clusters", "n_resamples", "n_failed", "n_omitted"),
        *("block_length", "seed", "replicates"),
    )

    @property
    def estimate(self) -> Any:
        """The statistic of the data."""
        return self._estimates.get("estimate")

    @property
    def standard_error(self) -> Any:
        """The standard deviation of the replicates, with B - 1 as the divisor."""
        return self._estimates.get("standard_error")

    @property
    def bias(self) -> Any:
        """The mean of the replicates less the estimate."""
        return self._estimates.get("bias")

    @property
    def confidence_interval(self) -> Interval:
        """``low`` and ``high``; it unpacks."""
        return Interval(self._estimates.get("low"), self._estimates.get("high"))

    @property
    def method(self) -> Any:
        """The name of the interval, or an array of names where they differ."""
        columns = self._estimates.columns
        is_ok = columns["status"] == OK
        names = np.unique(columns["method"][is_ok])
        if len(names) == 1:
            return names.item()
        return self._estimates.shaped(np.where(is_ok, columns["method"], "none"))

    @property
    def n_rows(self) -> Any:
        """The number of rows that were resampled, in each group."""
        return self._estimates.per_group("n_rows")

    @property
    def n_omitted(self) -> Any:
        """The number of incomplete rows that ``nan_policy="omit"`` skipped."""
        return self._estimates.get("n_omitted")

    @property
    def block_length(self) -> Any:
        """With `Blocks`, their mean length, in each group."""
        return self._estimates.per_group("block_length")

    @property
    def replicates(self) -> Floats | None:
        """The first axis runs over the resamples. Failed ones are NaN."""
        replicates: Floats | None = self._estimates.get("replicates")
        return replicates

    @property
    def _range(self) -> Interval | None:
        """The values that each statistic can take."""
        least = self._estimates.get("least")
        return None if least is None else Interval(least, self._estimates.get("most"))

    @property
    def _group_clusters(self) -> Any:
        return self._estimates.per_group("group_clusters")

    def __getitem__(self, key: Any) -> Self:
        estimates = self._estimates.pick(key)
        is_one_group = estimates.groups is not self.groups
        n_clusters = estimates.per_group("group_clusters") if is_one_group else self.n_clusters
        return replace(self, _estimates=estimates, n_clusters=n_clusters)

    def _fitted(self, name: str | None) -> Iterator[tuple[Flags, IntervalMethod]]:
        """The cells that share a method, with that method: the one that was run, or the named one."""
        columns = self._estimates.columns
        is_ok = columns["status"] == OK
        fits = columns["fit" if self._methods else "method"]
        for fit in np.unique(fits[is_ok]).tolist():
            cells = is_ok & (fits == fit)
            run = str(columns["method"][cells][0])
            chosen = run if name is None else choice("method", name, {**SIMPLE, run: None})
            if chosen in SIMPLE:
                yield cells, SIMPLE[chosen]
            elif self._methods:
                yield cells, self._methods[fit].take(columns["line"][cells])
            else:
                raise ValueError(
                    f"a stored result keeps its {run} interval, but not what another one would "
                    'need; run it again, or ask interval() for method="percentile"'
                )

    def _by_method(
        self,
        find: Callable[[IntervalMethod, Distribution, Flags], Floats],
        width: int,
        name: str | None = None,
    ) -> Floats:
        """``width`` numbers for each cell; NaN for those that have no interval."""
        columns = self._estimates.columns
        if "replicates" not in columns and (columns["status"] == OK).any():
            raise ValueError("this needs the replicates; run again with keep_replicates=True")
        found = np.full((*self._estimates.shape, width), np.nan)
        with np.errstate(all="ignore"):
            for cells, method in self._fitted(name):
                distribution = Distribution.of(
                    columns["estimate"][cells], columns["replicates"][cells], all_threads()
                )
                found[cells] = find(method, distribution, cells)
        return found

    def _limits(self, cells: Flags) -> Floats:
        columns = self._estimates.columns
        if "least" not in columns:
            return np.array([[-np.inf, np.inf]])
        return np.column_stack([columns["least"][cells], columns["most"][cells]])

    def _shaped(self, found: Floats) -> list[Any]:
        return [self._estimates.shaped(values) for values in np.moveaxis(found, -1, 0)]

    @property
    def monte_carlo_error(self) -> MonteCarloError | None:
        """Of the standard error and of the interval's ends; ``None`` without the replicates."""
        if "replicates" not in self._estimates.columns:
            return None
        tail = (1 - self.confidence_level) / (2 if self.alternative == "two-sided" else 1)
        is_open = [self.alternative == "less", self.alternative == "greater"]

        def errors(method: IntervalMethod, distribution: Distribution, cells: Flags) -> Floats:
            of_ends = np.where(
                is_open, 0.0, method.noise(distribution, np.array([[tail, 1 - tail]]))
            )
            return np.column_stack([distribution.noise(), of_ends])

        is_known = self._methods or np.isin(self._estimates.columns["method"], [*SIMPLE]).all()
        return MonteCarloError(*self._shaped(self._by_method(errors, 3))) if is_known else None

    def interval(
        self,
        method: str | None = None,
        confidence_level: float | None = None,
        alternative: str | None = None,
    ) -> Interval:
        """Another interval from the same replicates. Each argument defaults to that of the run.

        Parameters
        ----------
        method : str, optional
            ``"percentile"``, ``"basic"``, ``"normal"``, or the method that was run.
        confidence_level : float, optional
        alternative : {"two-sided", "less", "greater"}, optional
        """
        level = self.confidence_level if confidence_level is None else confidence_level
        alpha = 1 - fraction("confidence_level", level)
        sides = (
            self.alternative
            if alternative is None
            else choice("alternative", alternative, ALTERNATIVES)
        )
        shortfalls = set()

        def ends(method: IntervalMethod, distribution: Distribution, cells: Flags) -> Floats:
            shortfalls.add(method.shortfall(self.n_resamples, alpha, sides))
            limits = self._limits(cells)
            return method.ends(distribution, alpha, sides).clip(limits[:, :1], limits[:, 1:])

        found = self._by_method(ends, 2, method)
        for shortfall in filter(None, shortfalls):
            warn(shortfall)
        return Interval(*self._shaped(found))

    def pvalue(self, null: Any = 0, adjust: str | None = None) -> Any:
        """The smallest ``1 - confidence_level`` at which the interval leaves out ``null``.

        The envelope extrapolates below about ``2 / n_resamples``; the other intervals that are
        quantiles of the replicates stop there.

        Parameters
        ----------
        null : float, or an array shaped like the estimate
        adjust : {"holm", "bh"}, optional
            Holm's or Benjamini and Hochberg's adjustment, across all the statistics and groups.
        """
        checked = np.reshape(
            [finite("null", value) for value in np.ravel(null).tolist()], np.shape(null)
        )
        nulls = np.broadcast_to(checked, np.shape(self.estimate)).reshape(self._estimates.shape)

        def inverted(method: IntervalMethod, distribution: Distribution, cells: Flags) -> Floats:
            return method.pvalues(
                distribution, self._limits(cells), nulls[cells][:, None], self.alternative
            )

        pvalues = self._by_method(inverted, 1).ravel()
        if adjust is not None:
            pvalues = adjusted(pvalues, adjust)
        return self._estimates.shaped(pvalues.reshape(nulls.shape))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw one statistic's replicates with its interval, or several intervals side by side."""
        from .plots import inference

        estimates = self._estimates
        is_single = estimates.shape == (1, 1) and estimates.flat("status")[0] == OK
        plot = (
            inference.replicates
            if is_single and np.isfinite(estimates.columns.get("replicates", np.nan)).any()
            else inference.forest
        )
        return plot(ax, estimates, self.confidence_level)

    def _title(self) -> str:
        parts = [f"{self.n_clusters:,} clusters"] if self.n_clusters else []
        parts += [] if self.groups is None else [f"{len(self.groups):,} groups"]
        within = f" in {' and '.join(parts)}" if parts else ""
        return (
            f"Bootstrap of {np.sum(self.n_rows):,} rows{within}, {self.n_resamples:,} resamples, "
            f"seed {self.seed}"
        )

    def _footnotes(self) -> list[str]:
        notes = list(self._notes)
        if self.groups is None and self.block_length:
            notes.append(f"Blocks have a length of {self.block_length:.3g}.")
        nouns = {"n_omitted": "Incomplete rows omitted", "n_failed": "NaN replicates left out"}
        for column, noun in nouns.items():
            totals = self._estimates.columns[column].sum(axis=0)
            if counts := [f"{totals[at]:,} for {self.names[at]}" for at in np.flatnonzero(totals)]:
                notes.append(f"{noun}: {', '.join(counts)}.")
        return notes

    def _layout(self) -> Layout:
        columns = "estimate", "standard_error", "low", "high", "status", "method"
        estimate, error, low, high, status, method = map(self._estimates.flat, columns)
        methods = np.where(status == OK, method, status)
        are_alike = (methods == methods[0]).all()

        def spelled(line: int) -> str:
            return str(methods[line]).replace("bca", "BCa").replace("wilson", "Wilson")

        def cells(line: int) -> list[str]:
            spread = ["", ""]
            if status[line] == OK:
                spread = [
                    show(error[line], error[line]),
                    show_interval(low[line], high[line], error[line]),
                ]
            return [show(estimate[line], error[line]), *spread] + (
                [] if are_alike else [spelled(line)]
            )

        labels = self._label_header()
        interval = f"{percent(self.confidence_level)} interval"
        header = [*labels, "estimate", "std. error"]
        header += [f"{interval} ({spelled(0)})"] if are_alike else [interval, "method"]
        return Layout(
            self._title(), header, Lines(self._estimates, cells), self._footnotes(), len(labels)
        )

    def _columns(self) -> dict[str, Any]:
        flat = self._estimates.flat
        status = flat("status")
        count = len(status)
        return self._long_table(
            {
                **{
                    name: flat(name)
                    for name in ("estimate", "standard_error", "bias", "low", "high")
                },
                "confidence_level": np.full(count, self.confidence_level),
                "method": np.where(status == OK, flat("method"), "none").tolist(),
                "status": status.tolist(),
                **{name: flat(name) for name in ("n_rows", "n_omitted", "n_failed")},
                "n_resamples": np.full(count, self.n_resamples),
                "seed": np.full(count, self.seed, np.uint64),
                "version": [self._version] * count,
            }
        )
