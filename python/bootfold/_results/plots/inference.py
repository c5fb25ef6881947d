"""Pictures of replicates and intervals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._data.types import Floats
from ..base import percent, show_pvalue
from ..estimates import Estimates
from .canvas import BLUE, GREY, ORANGE, RED, Axes, axes, name_rows, with_legend


def _histogram(ax: Axes, values: Floats, colour: str | None = BLUE) -> None:
    values = values[np.isfinite(values)]
    has_spare_digits = np.ptp(values) > 1e-3 * np.abs(values).max() < 1e30
    rounded = values.astype(np.float32) if has_spare_digits else values
    distinct, counts = np.unique(rounded, return_counts=True)
    if len(distinct) <= 60:
        # Bins would make the few values of a lumpy statistic look uneven.
        ax.vlines(distinct, 0, counts, color=colour, lw=4, alpha=0.7)
    else:
        ax.hist(values, bins=50, color=colour, alpha=0.7)


def replicates(ax: Axes | None, estimates: Estimates, level: float) -> Axes:
    ax = axes(ax, estimates.names[0], "replicates")
    _histogram(ax, estimates.columns["replicates"].ravel())
    estimate, *ends = (estimates.columns[name].item() for name in ("estimate", "low", "high"))
    low, high = np.where(np.isfinite(ends), ends, ax.get_xlim())
    ax.axvspan(
        low, high, color=ORANGE, alpha=0.2, lw=0, zorder=0, label=f"{percent(level)} interval"
    )
    ax.axvline(estimate, color=RED, label="estimate")
    return with_legend(ax)


def forest(ax: Axes | None, estimates: Estimates, level: float) -> Axes:
    shown = estimates.names[0] if estimates.is_scalar else "estimate"
    ax = axes(ax, f"{shown} and {percent(level)} interval", ", ".join(estimates.by))
    estimate, low, high = map(estimates.flat, ("estimate", "low", "high"))
    lines = np.arange(len(estimate))
    is_bare = np.isnan(low)
    ax.plot(estimate[~is_bare], lines[~is_bare], "o", color=BLUE)
    if is_bare.any():
        ax.plot(estimate[is_bare], lines[is_bare], "x", color=GREY, label="no interval")
        with_legend(ax)
    ax.plot(np.concatenate([low, high]), np.tile(lines, 2), "|", color=BLUE)
    left, right = ax.get_xlim()
    ax.hlines(lines, low.clip(left), high.clip(max=right), color=BLUE)
    labels = map(estimates.labels, lines.tolist())
    name_rows(ax, [": ".join(label[:1] if estimates.is_scalar else label) for label in labels])
    return ax


def histograms(ax: Axes | None, names: Sequence[str], lines: Floats) -> Axes:
    ax = axes(ax, ", ".join(names), "replicates")
    for index, values in enumerate(lines):
        _histogram(ax, values, f"C{index}" if len(names) > 1 else BLUE)
    if len(names) > 1:
        from matplotlib.patches import Patch

        legend = ax.legend([Patch(color=f"C{index}") for index in range(len(names))], names)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return ax


def pvalues(ax: Axes | None, estimates: Estimates) -> Axes:
    ax = axes(ax, "p-value", "")
    values = estimates.flat("pvalue")
    ax.plot(values, range(len(values)), "o", color=BLUE)
    ax.set_xscale("log")
    name_rows(ax, [": ".join(estimates.labels(line)) for line in range(len(values))])
    return ax


def null_distribution(ax: Axes | None, estimates: Estimates, is_studentized: bool) -> Axes:
    name = estimates.names[0]
    observed = estimates.columns["statistic"]
    values = estimates.columns["null_distribution"]
    if is_studentized:
        name = f"{name}, studentized"
        observed = estimates.columns["studentized_statistic"]
        values = estimates.columns["studentized_distribution"]
    ax = axes(ax, name, "permutations")
    _histogram(ax, values.ravel())
    label = f"observed (p-value {show_pvalue(estimates.columns['pvalue'].item())})"
    ax.axvline(observed.item(), color=RED, label=label)
    return with_legend(ax)
