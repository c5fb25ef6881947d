"""Pictures of cross-validation. Results import this module, so it does not name their types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._data.types import Array
from ..base import percent
from .canvas import BLUE, GREEN, GREY, ORANGE, RED, Axes, axes, name_rows, with_legend


def _along_candidates(ax: Axes | None, result: Any) -> tuple[Axes, Array, str]:
    """Axes along the one number that varies, or else along the candidates' descriptions. Also
    returns each candidate's place, and the style of the line between them.
    """
    varying = result._varying()
    values: list[Any] = [None]
    if len(varying) == 1:
        values = [settings.get(varying[0]) for settings in result.candidates]
    if not all(type(value) in (int, float) for value in values):
        ax = axes(ax, "", result.names[0])
        labels = result._short_labels()
        ax.set_xticks(
            range(len(labels)),
            labels,
            rotation=45,
            ha="right",
            rotation_mode="anchor",
            parse_math=False,
        )
        return ax, np.arange(len(labels)), ""
    ax = axes(ax, varying[0], result.names[0])
    places = np.array(values)
    positive = places[places > 0]
    is_geometric = (
        positive.size
        and positive.max() >= 50 * positive.min()
        and np.median(places) < places.max() / 4
    )
    if is_geometric and len(positive) == len(places):
        ax.set_xscale("log")
    elif is_geometric:
        ax.set_xscale("symlog", linthresh=positive.min())
    elif places.dtype.kind == "i":
        ax.locator_params("x", integer=True)
    return ax, places, "-"


def tuning_curve(ax: Axes | None, result: Any) -> Axes:
    ax, x, line = _along_candidates(ax, result)
    order = np.argsort(x)
    estimates = result.estimates
    errors = result.standard_errors
    ax.errorbar(
        x[order],
        estimates[order],
        errors[order],
        fmt=f"o{line}",
        color=BLUE,
        ms=4,
        capsize=2,
        label="cross-validated ± 1 SE",
    )
    for values, colour, label in (
        (result.training, GREY, "training"),
        (result.test, GREEN, "test"),
    ):
        if values is not None:
            ax.plot(x[order], values[order], f".{line}", color=colour, label=label)
    best = result.best_index
    one_se = result.one_se_index
    ax.plot(x[best], estimates[best], "o", color=RED, ms=11, mfc="none", mew=2, label="best")
    if one_se is not None:
        ax.plot(
            x[one_se],
            estimates[one_se],
            "s",
            color=ORANGE,
            ms=14,
            mfc="none",
            mew=2,
            label="simplest within 1 SE",
        )
        worse = 1 if estimates.mean() >= estimates[best] else -1
        ax.axhline(estimates[best] + worse * errors[best], color=ORANGE, ls=":", lw=1)
    return with_legend(ax)


def repeat_curves(ax: Axes | None, result: Any) -> Axes:
    ax, x, line = _along_candidates(ax, result)
    order = np.argsort(x)
    curves = ax.plot(x[order], result.repeats[order], line or ".", color=BLUE, alpha=0.45, lw=1)
    curves[0].set_label("one repeat")
    ax.plot(x[order], result.estimates[order], f"o{line}", color="black", ms=4, label="their mean")
    return with_legend(ax)


def splits(ax: Axes | None, pairs: Sequence[tuple[Array, Array]], n_rows: int) -> Axes:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    ax = axes(ax, "row", "split")
    shown = np.unique(np.linspace(0, n_rows - 1, 2000).astype(int))
    roles = np.array([np.isin(shown, train) + 2 * np.isin(shown, test) for train, test in pairs])
    extent = (-0.5, n_rows - 0.5, len(pairs) - 0.5, -0.5)
    ax.imshow(
        roles,
        ListedColormap(["white", BLUE, ORANGE]),
        vmin=0,
        vmax=2,
        aspect="auto",
        interpolation="nearest",
        extent=extent,
    )
    ax.hlines(
        np.arange(len(pairs) - 1) + 0.5, *extent[:2], color="white", lw=min(40 / len(pairs), 4)
    )
    ax.locator_params(integer=True)
    handles = [Patch(color=BLUE, label="training"), Patch(color=ORANGE, label="test")]
    ax.legend(handles=handles, frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def folds(ax: Axes | None, result: Any) -> Axes:
    ax = axes(ax, "split", result.names[0])
    ax.axhspan(
        *result.confidence_interval,
        color=BLUE,
        alpha=0.15,
        lw=0,
        label=f"{percent(result.confidence_level)} interval",
    )
    ax.axhline(result.estimate, color=BLUE, label="estimate")
    ax.plot(result.folds, "o", color="black", ms=4, label="one split")
    ax.locator_params("x", integer=True)
    return with_legend(ax)


def comparison(ax: Axes | None, result: Any) -> Axes:
    ax = axes(ax, result.metric, "")
    rows = np.arange(len(result.names))
    best = result.estimates[result._best_index]
    low, high = result.confidence_interval
    ax.axvline(best, color=RED, ls=":", label="best")
    ax.hlines(
        rows,
        best + low,
        best + high,
        color=BLUE,
        label=f"{percent(result.confidence_level)} interval of the difference",
    )
    ax.plot(result.estimates, rows, "o", color=BLUE)
    name_rows(ax, result._labels())
    return with_legend(ax)


def threshold(ax: Axes | None, result: Any, rates: Sequence[str]) -> Axes:
    ax = axes(ax, "threshold", "held-out rate")
    for name, colour in zip(rates, (BLUE, ORANGE, GREY), strict=True):
        ax.plot(
            result.curve["threshold"],
            result.curve[name],
            color=colour,
            label=name.replace("_", " "),
        )
    ax.axvline(result.threshold, color=RED, ls=":", label="chosen")
    return with_legend(ax)


def leak(ax: Axes | None, result: Any) -> Axes:
    ax = axes(ax, "shuffle", result.name)
    ax.plot(result.shuffled, "o", color=BLUE, label="the procedure on shuffled y")
    ax.axhline(result.baseline, color=RED, ls=":", label="best constant")
    ax.locator_params("x", integer=True)
    return with_legend(ax)
