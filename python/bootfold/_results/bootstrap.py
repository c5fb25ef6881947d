"""The result of a bootstrap."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._input.arguments import choice, fraction, listing
from .._input.types import Floats
from .base import Interval, Layout, Result, frozen, percent, show, show_interval
from .intervals import ALTERNATIVES, SIMPLE, Draws, Method


class Cell(NamedTuple):
    """One statistic of one group."""

    estimate: float
    n_rows: int
    standard_error: float = math.nan
    bias: float = math.nan
    low: float = math.nan
    high: float = math.nan
    method: Method | None = None
    #: The values that the statistic can take.
    range: tuple[float, float] = (-math.inf, math.inf)
    n_failed: int = 0
    n_omitted: int = 0
    replicates: Floats | None = None

    def draws(self) -> Draws:
        if self.replicates is None:
            raise ValueError("this needs the replicates; run again with keep_replicates=True")
        return Draws.of(self.estimate, self.replicates)

    def ends(
        self, method: Method, draws: Draws, miss: float, alternative: str
    ) -> tuple[float, float]:
        least, most = self.range
        low, high = method.ends(draws, miss, alternative)
        return min(max(low, least), most), max(min(high, most), least)


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult(Result):
    """Estimates with their standard errors and confidence intervals.

    Attributes are numbers for one statistic, and arrays in the order of `names` for several.
    ``result["name"]`` is one statistic as a result of its own.
    """

    _cells: tuple[Cell, ...]
    _is_scalar: bool
    names: tuple[str, ...]
    n_resamples: int
    confidence_level: float
    alternative: str
    seed: int

    _stored = (
        *("names", "estimate", "standard_error", "bias", "confidence_interval", "confidence_level"),
        *(
            "alternative",
            "method",
            "n_rows",
            "n_resamples",
            "n_failed",
            "n_omitted",
            "seed",
            "replicates",
        ),
    )

    def _shaped(self, values: list[Any]) -> Any:
        return values[0] if self._is_scalar else frozen(np.array(values))

    def _each(self, value: Callable[[Cell], Any]) -> Any:
        return self._shaped([value(cell) for cell in self._cells])

    @property
    def estimate(self) -> Any:
        """The statistic of the data."""
        return self._each(lambda cell: cell.estimate)

    @property
    def standard_error(self) -> Any:
        """The standard deviation of the replicates, with B - 1 as the divisor."""
        return self._each(lambda cell: cell.standard_error)

    @property
    def bias(self) -> Any:
        """The mean of the replicates less the estimate."""
        return self._each(lambda cell: cell.bias)

    @property
    def confidence_interval(self) -> Interval:
        """``low`` and ``high``; it unpacks."""
        return Interval(self._each(lambda cell: cell.low), self._each(lambda cell: cell.high))

    @property
    def method(self) -> Any:
        """The name of the interval, or an array of names where the statistics got different ones."""
        names = {cell.method.name for cell in self._cells if cell.method}
        return names.pop() if len(names) == 1 else self._each(_method_name)

    @property
    def n_rows(self) -> int:
        """The number of rows that were resampled."""
        return self._cells[0].n_rows

    @property
    def n_failed(self) -> Any:
        """The number of NaN replicates, which are left out."""
        return self._each(lambda cell: cell.n_failed)

    @property
    def n_omitted(self) -> Any:
        """The number of incomplete rows that ``nan_policy="omit"`` skipped."""
        return self._each(lambda cell: cell.n_omitted)

    @property
    def replicates(self) -> Floats | None:
        """Shape ``(B,)`` or ``(B, k)``."""
        columns = [cell.replicates for cell in self._cells if cell.replicates is not None]
        if not columns:
            return None
        replicates: Floats = frozen(columns[0] if self._is_scalar else np.stack(columns, axis=-1))
        return replicates

    def __getitem__(self, name: Hashable) -> BootstrapResult:
        if str(name) in self.names:
            index = self.names.index(str(name))
        elif isinstance(name, int | np.integer) and -len(self.names) <= name < len(self.names):
            index = int(name)
        else:
            raise KeyError(f"there is no statistic {name!r}; there are {listing(self.names)}")
        return replace(
            self, _cells=(self._cells[index],), _is_scalar=True, names=(self.names[index],)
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

        def ends(cell: Cell) -> tuple[float, float]:
            if cell.method is None:
                return math.nan, math.nan
            methods = {**SIMPLE, cell.method.name: cell.method}
            chosen = cell.method if method is None else methods[choice("method", method, methods)]
            return cell.ends(chosen, cell.draws(), 1 - level, sides)

        lows, highs = zip(*map(ends, self._cells), strict=True)
        return Interval(self._shaped(list(lows)), self._shaped(list(highs)))

    def _layout(self) -> Layout:
        title = (
            f"Bootstrap of {self.n_rows:,} rows, {self.n_resamples:,} resamples, seed {self.seed}"
        )
        method = _method_name(self._cells[0]).replace("bca", "BCa")
        header = [
            "",
            "estimate",
            "std. error",
            f"{percent(self.confidence_level)} interval ({method})",
        ]
        rows = [
            [
                name,
                show(cell.estimate, cell.standard_error),
                show(cell.standard_error, cell.standard_error),
                show_interval(cell.low, cell.high, cell.standard_error),
            ]
            for name, cell in zip(self.names, self._cells, strict=True)
        ]
        return Layout(title, header, rows)

    def _columns(self) -> dict[str, Any]:
        fields = ("estimate", "standard_error", "bias", "low", "high")
        return {"statistic": list(self.names)} | {
            field: [getattr(cell, field) for cell in self._cells] for field in fields
        }


def _method_name(cell: Cell) -> str:
    return cell.method.name if cell.method else "none"
