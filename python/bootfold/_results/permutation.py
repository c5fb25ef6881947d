"""The result of a permutation test."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._data.types import Floats
from .base import Layout, Result, omission_note, show, show_pvalue
from .cells import OK, Grid
from .laws import adjusted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Test(NamedTuple):
    """One statistic in one group."""

    statistic: float = math.nan
    pvalue: float = math.nan
    null_distribution: Floats | None = None
    exact: bool = False
    n_failed: int = 0
    status: str = OK


@dataclass(frozen=True, eq=False, repr=False)
class PermutationResult(Result):
    """Attributes are shaped, and results indexed, as for a `BootstrapResult`.

    Examples
    --------
    >>> result = bf.permutation_test(([1, 2, 3, 4], [5, 6, 7, 8]))
    >>> result.statistic, result.exact, len(result.null_distribution)
    (-4.0, True, 70)
    """

    _grid: Grid[Test]
    kind: str
    alternative: str
    n_omitted: int
    seed: int
    n_clusters: int | None

    _stored = (
        "names",
        "groups",
        "statistic",
        "pvalue",
        "exact",
        "status",
        "n_failed",
        "kind",
        "alternative",
        "n_omitted",
        "seed",
        "n_clusters",
        "null_distribution",
    )

    @property
    def names(self) -> tuple[str, ...]:
        """The statistics."""
        return self._grid.names

    @property
    def groups(self) -> tuple[Hashable, ...] | None:
        """The groups of ``by``, in sorted order."""
        return self._grid.groups

    @property
    def statistic(self) -> Any:
        """The observed value."""
        return self._grid.each(lambda test: test.statistic)

    @property
    def pvalue(self) -> Any:
        """The share of the permutations, the observed one included, that are as extreme."""
        return self._grid.each(lambda test: test.pvalue)

    @property
    def exact(self) -> Any:
        """Whether every permutation was listed, rather than some drawn."""
        return self._grid.each(lambda test: test.exact)

    @property
    def n_failed(self) -> Any:
        """The number of permutations for which the statistic is NaN; they are left out."""
        return self._grid.each(lambda test: test.n_failed)

    @property
    def status(self) -> Any:
        """``"ok"``, or why a group has no p-value."""
        return self._grid.each(lambda test: test.status)

    @property
    def null_distribution(self) -> Floats | None:
        """The statistic of each permutation, along the first axis."""
        return self._grid.stacked([test.null_distribution for test in self._grid.cells])

    def adjusted_pvalue(self, adjust: str = "holm") -> Any:
        """By ``"holm"`` or ``"bh"``, across all the statistics and groups."""
        return self._grid.shaped(
            adjusted(np.array([test.pvalue for test in self._grid.cells]), adjust).tolist()
        )

    def __iter__(self) -> Iterator[Hashable]:
        """The groups, or without ``by`` the names of the statistics."""
        return iter(self.groups or self.names)

    def __contains__(self, key: Any) -> bool:
        return key in self.names or key in (self.groups or ())

    def __getitem__(self, key: Any) -> PermutationResult:
        return replace(self, _grid=self._grid.pick(key))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the null distribution with the observed value, or several p-values side by side."""
        from . import plots

        return plots.null_distribution(ax, self._grid)

    def _layout(self) -> Layout:
        def row(test: Test) -> list[str]:
            if test.null_distribution is None:
                return [show(test.statistic), "", test.status]
            return [
                show(test.statistic),
                show_pvalue(test.pvalue),
                f"{'all ' * test.exact}{len(test.null_distribution):,}",
            ]

        labels = [", ".join(self._grid.by), ""] if self._grid.by else [""]
        header = [*labels, "observed", f"p-value ({self.alternative})", "permutations"]
        clusters = f" of {self.n_clusters:,} clusters" if self.n_clusters else ""
        rows = [label + row(test) for label, test in self._grid.labelled()]
        return Layout(
            f"Permutation test ({self.kind}){clusters}, seed {self.seed}",
            header,
            rows,
            [*self._grid.notes, *omission_note(self.n_omitted)],
            len(labels),
        )

    def _columns(self) -> dict[str, Any]:
        tests = self._grid.cells
        columns = {"observed": [test.statistic for test in tests]} | {
            field: [getattr(test, field) for test in tests]
            for field in ("pvalue", "exact", "n_failed", "status")
        }
        return self._grid.key_columns(list(columns)) | columns
