"""Pictures of replicates and intervals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._data.types import Floats
from ..base import percent, show_pvalue
from .canvas import BLUE, GREY, ORANGE, RED, Axes, axes, name_rows, with_legend

if TYPE_CHECKING:
    from ..cells import Cell, Grid
    from ..permutation import Test


def _histogram(ax: Axes, values: Floats, colour: str | None = BLUE) -> None:
    values = values[np.isfinite(values)]
    distinct, counts = np.unique(
        values.astype(np.float32)
        if np.ptp(values) > 1e-3 * np.abs(values).max() < 1e30
        else values,
        return_counts=True,
    )
    if len(distinct) <= 60:
        # Bins would make the few values of a lumpy statistic look uneven.
        ax.vlines(distinct, 0, counts, color=colour, lw=4, alpha=0.7)
    else:
        ax.hist(values, bins=50, color=colour, alpha=0.7)


def replicates(ax: Axes | None, grid: Grid[Cell], level: float) -> Axes:
    [cell], ax = grid.cells, axes(ax, grid.names[0], "replicates")
    _histogram(ax, cell.draws().ordered)
    left, right = ax.get_xlim()
    low, high = (
        end if np.isfinite(end) else edge for end, edge in ((cell.low, left), (cell.high, right))
    )
    ax.axvspan(
        low, high, color=ORANGE, alpha=0.2, lw=0, zorder=0, label=f"{percent(level)} interval"
    )
    ax.axvline(cell.estimate, color=RED, label="estimate")
    return with_legend(ax)


def forest(ax: Axes | None, grid: Grid[Cell], level: float) -> Axes:
    shown = grid.names[0] if grid.is_scalar else "estimate"
    ax, rows = (
        axes(ax, f"{shown} and {percent(level)} interval", ", ".join(grid.by)),
        np.arange(len(grid.cells)),
    )
    estimates, lows, highs = np.array(
        [(cell.estimate, cell.low, cell.high) for cell in grid.cells]
    ).T
    is_bare = np.isnan(lows)
    ax.plot(estimates[~is_bare], rows[~is_bare], "o", color=BLUE)
    if is_bare.any():
        ax.plot(estimates[is_bare], rows[is_bare], "x", color=GREY, label="no interval")
        with_legend(ax)
    ax.plot(np.concatenate([lows, highs]), np.tile(rows, 2), "|", color=BLUE)
    left, right = ax.get_xlim()
    ax.hlines(rows, lows.clip(left), highs.clip(max=right), color=BLUE)
    name_rows(
        ax, [": ".join(label[:1] if grid.is_scalar else label) for label, _ in grid.labelled()]
    )
    return ax


def histograms(ax: Axes | None, names: Sequence[str], columns: Floats) -> Axes:
    ax = axes(ax, ", ".join(names), "replicates")
    for index, column in enumerate(columns.T):
        _histogram(ax, column, f"C{index}" if len(names) > 1 else BLUE)
    if len(names) > 1:
        from matplotlib.patches import Patch

        for text in ax.legend(
            [Patch(color=f"C{index}") for index in range(len(names))], names
        ).get_texts():
            text.set_parse_math(False)
    return ax


def null_distribution(ax: Axes | None, grid: Grid[Test]) -> Axes:
    if len(grid.cells) > 1 or (null := grid.cells[0].null_distribution) is None:
        ax = axes(ax, "p-value", "")
        ax.plot([test.pvalue for test in grid.cells], range(len(grid.cells)), "o", color=BLUE)
        ax.set_xscale("log")
        name_rows(ax, [": ".join(label) for label, _ in grid.labelled()])
        return ax
    [test], ax = grid.cells, axes(ax, grid.names[0], "permutations")
    _histogram(ax, null)
    ax.axvline(test.statistic, color=RED, label=f"observed (p-value {show_pvalue(test.pvalue)})")
    return with_legend(ax)
