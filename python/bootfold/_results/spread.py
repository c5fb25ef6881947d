"""The results of `simulate` and `jackknife`: replicates without an interval."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._data.types import Floats
from .base import Layout, omission_note, show
from .estimates import Stored
from .labelled import LabelledResult, Lines

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Replicated(LabelledResult):
    @property
    def replicates(self) -> Floats:
        """One value for each sample or deletion, or a row of them for several statistics."""
        replicates: Floats = self._estimates.get("replicates")
        return replicates

    def _table(self, title: str, columns: tuple[str, ...], notes: list[str]) -> Layout:
        values = list(map(self._estimates.flat, columns))
        error = self._estimates.flat("standard_error")
        lines = Lines(
            self._estimates, lambda line: [show(each[line], error[line]) for each in values]
        )
        header = ["", *(column.replace("standard_", "std. ") for column in columns)]
        return Layout(title, header, lines, notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a histogram of the replicates."""
        from .plots import inference

        return inference.histograms(ax, self.names, self._estimates.columns["replicates"][0])


@dataclass(frozen=True, eq=False, repr=False)
class SimulationResult(Replicated):
    """A statistic of many samples from a known distribution.

    Examples
    --------
    >>> bf.simulate(lambda rng: rng.random(12), "sum", n_samples=500, rng=1).replicates.shape
    (500,)
    """

    seed: int

    _restored = {  # noqa: RUF012
        "mean": Stored(float),
        "standard_error": Stored(float),
        "n_failed": Stored(int),
        "replicates": Stored(float, resampled=True),
    }
    _stored = ("names", "mean", "standard_error", "n_failed", "seed", "replicates")

    @property
    def mean(self) -> Any:
        """The mean of the replicates."""
        return self._estimates.get("mean")

    @property
    def standard_error(self) -> Any:
        """Their standard deviation: the statistic's true standard error."""
        return self._estimates.get("standard_error")

    @property
    def n_failed(self) -> Any:
        """The number of NaN replicates, which are left out."""
        return self._estimates.get("n_failed")

    def _layout(self) -> Layout:
        title = f"Simulation of {len(self.replicates):,} samples, seed {self.seed}"
        return self._table(title, ("mean", "standard_error"), [])

    def _columns(self) -> dict[str, Any]:
        names = "mean", "standard_error", "n_failed"
        return self._long_table({name: self._estimates.flat(name) for name in names})


@dataclass(frozen=True, eq=False, repr=False)
class JackknifeResult(Replicated):
    """A statistic without each unit in turn: rows in their order, or clusters in sorted order,
    stratum after stratum.

    Examples
    --------
    >>> round(bf.jackknife([1, 3], "mean").standard_error, 6)
    1.0
    """

    n_omitted: int
    n_clusters: int | None = None

    _restored = {  # noqa: RUF012
        "estimate": Stored(float),
        "bias": Stored(float),
        "standard_error": Stored(float),
        "replicates": Stored(float, resampled=True),
    }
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
        return self._estimates.get("estimate")

    @property
    def bias(self) -> Any:
        """``n - 1`` times the mean of the replicates less the estimate; see `standard_error`."""
        return self._estimates.get("bias")

    @property
    def standard_error(self) -> Any:
        """``√(n - 1)`` times the root mean square deviation of the replicates.

        With strata, it and the bias give the rest of a stratum the weight of its deleted unit.
        """
        return self._estimates.get("standard_error")

    def _layout(self) -> Layout:
        title = (
            f"Jackknife of {len(self.replicates):,} {'clusters' if self.n_clusters else 'units'}"
        )
        return self._table(
            title, ("estimate", "standard_error", "bias"), omission_note(self.n_omitted)
        )

    def _columns(self) -> dict[str, Any]:
        names = "estimate", "standard_error", "bias"
        return self._long_table({name: self._estimates.flat(name) for name in names})
