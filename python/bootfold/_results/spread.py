"""The results of `simulate` and `jackknife`: replicates without an interval."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.types import Array, Floats
from .base import Layout, Result, frozen, omission_note, show
from .intervals import Draws

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Replicated(Result):
    names: tuple[str, ...]
    _is_scalar: bool
    _replicates: Floats

    def _shaped(self, values: Array) -> Any:
        return values.item() if self._is_scalar else frozen(values)

    @property
    def replicates(self) -> Floats:
        """One value for each sample or deletion, or a row of them for several statistics."""
        return self._replicates[:, 0] if self._is_scalar else self._replicates

    def _table(self, title: str, fields: tuple[str, ...], notes: list[str]) -> Layout:
        columns = self._columns()
        rows = [
            [
                name,
                *(
                    show(columns[field][index], columns["standard_error"][index])
                    for field in fields
                ),
            ]
            for index, name in enumerate(self.names)
        ]
        return Layout(
            title, ["", *(field.replace("standard_", "std. ") for field in fields)], rows, notes
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a histogram of the replicates."""
        from . import plots

        return plots.histograms(ax, self.names, self._replicates)


@dataclass(frozen=True, eq=False, repr=False)
class SimulationResult(Replicated):
    """A statistic of many samples from a known law.

    Examples
    --------
    >>> bf.simulate(lambda rng: rng.random(12), "sum", n_samples=500, rng=1).replicates.shape
    (500,)
    """

    seed: int

    _stored = ("names", "mean", "standard_error", "n_failed", "seed", "replicates")

    def _draws(self) -> list[Draws]:
        return [Draws(math.nan, column) for column in self._replicates.T]

    @property
    def mean(self) -> Any:
        """The mean of the replicates."""
        return self._shaped(np.array([draws.mean for draws in self._draws()]))

    @property
    def standard_error(self) -> Any:
        """Their standard deviation: the statistic's true standard error."""
        return self._shaped(np.array([draws.standard_error for draws in self._draws()]))

    @property
    def n_failed(self) -> Any:
        """The number of NaN replicates, which are left out."""
        return self._shaped(np.isnan(self._replicates).sum(axis=0))

    def _layout(self) -> Layout:
        return self._table(
            f"Simulation of {len(self._replicates):,} samples, seed {self.seed}",
            ("mean", "standard_error"),
            [],
        )

    def _columns(self) -> dict[str, Any]:
        return {"statistic": list(self.names)} | {
            field: np.atleast_1d(getattr(self, field))
            for field in ("mean", "standard_error", "n_failed")
        }


@dataclass(frozen=True, eq=False, repr=False)
class JackknifeResult(Replicated):
    """A statistic without each unit in turn: rows in their order, or clusters in sorted order,
    stratum after stratum.

    Examples
    --------
    >>> round(bf.jackknife([1, 3], "mean").standard_error, 6)
    1.0
    """

    _estimate: Floats
    _bias: Floats
    _standard_error: Floats
    n_omitted: int
    n_clusters: int | None

    _stored = (
        "names",
        "estimate",
        "bias",
        "standard_error",
        "n_omitted",
        "n_clusters",
        "replicates",
    )

    @property
    def estimate(self) -> Any:
        """The statistic of the data."""
        return self._shaped(self._estimate)

    @property
    def bias(self) -> Any:
        """``n - 1`` times the mean of the replicates less the estimate; see `standard_error`."""
        return self._shaped(self._bias)

    @property
    def standard_error(self) -> Any:
        """``√(n - 1)`` times the root mean square deviation of the replicates.

        With strata, it and the bias give the rest of a stratum the weight of its deleted unit.
        """
        return self._shaped(self._standard_error)

    def _layout(self) -> Layout:
        return self._table(
            f"Jackknife of {len(self._replicates):,} {'clusters' if self.n_clusters else 'units'}",
            ("estimate", "standard_error", "bias"),
            omission_note(self.n_omitted),
        )

    def _columns(self) -> dict[str, Any]:
        return {
            "statistic": list(self.names),
            "estimate": self._estimate,
            "standard_error": self._standard_error,
            "bias": self._bias,
        }
