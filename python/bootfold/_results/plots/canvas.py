"""The axes, colours and labels that all the plots share."""

from __future__ import annotations

from collections.abc import Sequence

try:
    from matplotlib.axes import Axes as Axes
except ImportError as error:
    raise ImportError(
        'plots need matplotlib: pip install matplotlib, or the "plot" extra'
    ) from error

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#777777"
MOST_SPLITS = 100


def axes(ax: Axes | None, x: str, y: str) -> Axes:
    """Labelled axes. Users' names are never read as mathematics."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Row 0 is at the top."""
    ax.set_yticks(range(len(names)), [str(name) for name in names], parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)


def with_legend(ax: Axes) -> Axes:
    ax.legend(fontsize="small")
    return ax
