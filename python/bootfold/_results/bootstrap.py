"""The result of a bootstrap."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arguments import choice, finite, fraction, warn
from .._data.types import Floats
from .base import Interval, Layout, Result, frozen, percent, show, show_interval
from .cells import OK, Cell, Grid
from .intervals import ALTERNATIVES, SIMPLE
from .laws import adjusted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class MonteCarloError(NamedTuple):
    """How much each would vary, as a standard deviation, from seed to seed."""

    standard_error: Any
    low: Any
    high: Any


def _method_name(cell: Cell) -> str:
    return cell.method.name if cell.method else "none"


def _shown_method(cell: Cell) -> str:
    return (
        _method_name(cell).replace("bca", "BCa").replace("wilson", "Wilson")
        if cell.status == OK
        else cell.status
    )


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult(Result):
    """Estimates with their standard errors and confidence intervals.

    Attributes are numbers for one statistic, and arrays in the order of `names` for several. With
    ``by``, they gain a first axis in the order of `groups`. ``result["name"]``, ``result[group]``
    and ``result[group]["name"]`` are results of their own.

    Examples
    --------
    >>> result = bf.bootstrap([1, 2, 3, 4, 10], {"mean": "mean", "median": "median"}, rng=1)
    >>> result.estimate, result["median"].estimate
    (array([4., 3.]), 3.0)
    """

    _grid: Grid[Cell]
    n_resamples: int
    confidence_level: float
    alternative: str
    seed: int
    #: ``None`` without clusters. A stream or Dask estimates it, to about 1%, past 16,384.
    n_clusters: int | None

    _stored = (
        *(
            "names",
            "by",
            "groups",
            "estimate",
            "standard_error",
            "bias",
            "confidence_interval",
            "confidence_level",
        ),
        *(
            "alternative",
            "method",
            "status",
            "n_rows",
            "n_clusters",
            "n_resamples",
            "n_failed",
            "n_omitted",
            "block_length",
            "seed",
            "replicates",
        ),
    )

    @property
    def names(self) -> tuple[str, ...]:
        """The statistics."""
        return self._grid.names

    @property
    def by(self) -> tuple[str, ...]:
        """The names of the columns that make the groups."""
        return self._grid.by

    @property
    def groups(self) -> tuple[Hashable, ...] | None:
        """The groups in sorted order; tuples if several columns make them."""
        return self._grid.groups

    @property
    def estimate(self) -> Any:
        """The statistic of the data."""
        return self._grid.each(lambda cell: cell.estimate)

    @property
    def standard_error(self) -> Any:
        """The standard deviation of the replicates, with B - 1 as the divisor."""
        return self._grid.each(lambda cell: cell.standard_error)

    @property
    def bias(self) -> Any:
        """The mean of the replicates less the estimate."""
        return self._grid.each(lambda cell: cell.bias)

    @property
    def confidence_interval(self) -> Interval:
        """``low`` and ``high``; it unpacks."""
        return Interval(
            self._grid.each(lambda cell: cell.low), self._grid.each(lambda cell: cell.high)
        )

    @property
    def method(self) -> Any:
        """The name of the interval, or an array of names where they differ."""
        names = {cell.method.name for cell in self._grid.cells if cell.method}
        return names.pop() if len(names) == 1 else self._grid.each(_method_name)

    @property
    def status(self) -> Any:
        """``"ok"``, or why a group has no interval."""
        return self._grid.each(lambda cell: cell.status)

    @property
    def n_rows(self) -> Any:
        """The number of rows that were resampled, in each group."""
        counts = [cell.n_rows for cell in self._grid.cells[:: len(self.names)]]
        return counts[0] if self.groups is None else frozen(np.array(counts))

    @property
    def n_failed(self) -> Any:
        """The number of NaN replicates, which are left out."""
        return self._grid.each(lambda cell: cell.n_failed)

    @property
    def n_omitted(self) -> Any:
        """The number of incomplete rows that ``nan_policy="omit"`` skipped."""
        return self._grid.each(lambda cell: cell.n_omitted)

    @property
    def block_length(self) -> Any:
        """With `Blocks`, their mean length, in each group."""
        lengths = [cell.block_length for cell in self._grid.cells[:: len(self.names)]]
        return (
            lengths[0]
            if self.groups is None or not any(lengths)
            else frozen(np.array(lengths, np.float64))
        )

    @property
    def replicates(self) -> Floats | None:
        """The first axis runs over the resamples. Failed ones are NaN."""
        return self._grid.stacked([cell.replicates for cell in self._grid.cells])

    @property
    def monte_carlo_error(self) -> MonteCarloError | None:
        """Of the standard error and of the interval's ends; ``None`` without the replicates."""
        if all(cell.replicates is None for cell in self._grid.cells):
            return None
        miss = (1 - self.confidence_level) / (2 if self.alternative == "two-sided" else 1)

        def errors(cell: Cell) -> tuple[float, ...]:
            if cell.method is None:
                return (math.nan,) * 3
            draws = cell.draws()
            low = 0.0 if self.alternative == "less" else cell.method.noise(draws, miss)
            return (
                draws.noise(),
                low,
                0.0 if self.alternative == "greater" else cell.method.noise(draws, 1 - miss),
            )

        return MonteCarloError(
            *map(self._grid.shaped, zip(*map(errors, self._grid.cells), strict=True))
        )

    def __iter__(self) -> Iterator[Hashable]:
        """The groups, or without ``by`` the names of the statistics."""
        return iter(self.groups or self.names)

    def __contains__(self, key: Any) -> bool:
        return key in self.names or key in (self.groups or ())

    def __getitem__(self, key: Any) -> BootstrapResult:
        grid = self._grid.pick(key)
        is_one_group = grid.groups != self.groups
        return replace(
            self,
            _grid=grid,
            n_clusters=grid.cells[0].n_clusters if is_one_group else self.n_clusters,
        )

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
        level = (
            self.confidence_level
            if confidence_level is None
            else fraction("confidence_level", confidence_level)
        )
        sides = (
            self.alternative
            if alternative is None
            else choice("alternative", alternative, ALTERNATIVES)
        )

        remarks: set[str] = set()

        def ends(cell: Cell) -> tuple[float, float]:
            if cell.method is None:
                return math.nan, math.nan
            methods = {**SIMPLE, cell.method.name: cell.method}
            chosen = cell.method if method is None else methods[choice("method", method, methods)]
            if remark := chosen.shortfall(len(draws := cell.draws()), 1 - level, sides):
                remarks.add(remark)
            return chosen.within(cell.range, draws, 1 - level, sides)

        interval = Interval(*map(self._grid.shaped, zip(*map(ends, self._grid.cells), strict=True)))
        if remarks:
            warn(min(remarks))
        return interval

    def pvalue(self, null: Any = 0, adjust: str | None = None) -> Any:
        """The smallest ``1 - confidence_level`` at which the interval leaves out ``null``.

        An interval from replicates cannot tell a p-value under about ``2 / n_resamples``.

        Parameters
        ----------
        null : float, or an array shaped like the estimate
        adjust : {"holm", "bh"}, optional
            Holm's or Benjamini and Hochberg's adjustment, across all the statistics and groups.
        """
        nulls = [
            finite("null", value)
            for value in np.broadcast_to(null, self._grid.shape).ravel().tolist()
        ]
        pvalues = [
            math.nan
            if cell.method is None
            else cell.method.pvalue(cell.range, cell.draws(), value, self.alternative)
            for cell, value in zip(self._grid.cells, nulls, strict=True)
        ]
        return self._grid.shaped(
            pvalues if adjust is None else adjusted(np.array(pvalues), adjust).tolist()
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw one statistic's replicates with its interval, or several intervals side by side."""
        from . import plots

        cells = self._grid.cells
        return (
            plots.replicates
            if len(cells) == 1 and cells[0].replicates is not None
            else plots.forest
        )(ax, self._grid, self.confidence_level)

    def _layout(self) -> Layout:
        grid, methods = self._grid, {_shown_method(cell) for cell in self._grid.cells}
        groups = "" if self.groups is None else f" in {len(self.groups):,} groups"
        if self.n_clusters:
            groups = f" in {self.n_clusters:,} clusters{groups.replace(' in ', ' and ')}"
        title = (
            f"Bootstrap of {np.sum(self.n_rows):,} rows{groups}, {self.n_resamples:,} resamples, "
            f"seed {self.seed}"
        )
        labels = [", ".join(grid.by), ""] if grid.by else [""]
        interval = f"{percent(self.confidence_level)} interval"
        header = [
            *labels,
            "estimate",
            "std. error",
            *([f"{interval} ({min(methods)})"] if len(methods) == 1 else [interval, "method"]),
        ]

        def row(label: list[str], cell: Cell) -> list[str]:
            error = cell.standard_error
            spread = (
                [show(error, error), show_interval(cell.low, cell.high, error)]
                if cell.status == OK
                else ["", ""]
            )
            return [*label, show(cell.estimate, error), *spread] + [_shown_method(cell)] * (
                len(methods) > 1
            )

        notes = list(grid.notes)
        if self.groups is None and self.block_length:
            notes.append(f"Blocks have a length of {self.block_length:.3g}.")
        for noun, field in (
            ("Incomplete rows omitted", "n_omitted"),
            ("NaN replicates left out", "n_failed"),
        ):
            totals = [
                sum(getattr(cell, field) for cell in grid.cells[index :: len(self.names)])
                for index in range(len(self.names))
            ]
            if counts := [
                f"{total:,} for {name}"
                for name, total in zip(self.names, totals, strict=True)
                if total
            ]:
                notes.append(f"{noun}: {', '.join(counts)}.")
        return Layout(title, header, [row(*own) for own in grid.labelled()], notes, len(labels))

    def _columns(self) -> dict[str, Any]:
        cells = self._grid.cells
        columns: dict[str, Any] = {
            field: np.array([getattr(cell, field) for cell in cells], np.float64)
            for field in ("estimate", "standard_error", "bias", "low", "high")
        }
        columns |= {
            "confidence_level": np.full(len(cells), self.confidence_level),
            "method": list(map(_method_name, cells)),
            "status": [cell.status for cell in cells],
        }
        columns |= {
            field: np.array([getattr(cell, field) for cell in cells], np.int64)
            for field in ("n_rows", "n_omitted", "n_failed")
        }
        columns |= {
            "n_resamples": np.full(len(cells), self.n_resamples),
            "seed": np.full(len(cells), self.seed, np.uint64),
            "version": [_core.__version__] * len(cells),
        }
        return self._grid.key_columns(list(columns)) | columns
