"""The result of a permutation test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.types import Array, Floats
from .base import Layout, omission_note, show, show_pvalue
from .estimates import Stored
from .labelled import OK, GroupedResult, Lines
from .laws import adjusted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class PermutationResult(GroupedResult):
    """Attributes are shaped, and results indexed, as for a `BootstrapResult`.

    Examples
    --------
    >>> result = bf.permutation_test(([1, 2, 3, 4], [5, 6, 7, 8]))
    >>> result.statistic, result.exact, len(result.null_distribution)
    (-4.0, True, 70)
    """

    kind: str
    alternative: str
    n_omitted: int
    seed: int
    n_clusters: int | None = None

    _restored = {  # noqa: RUF012
        "statistic": Stored(float),
        "pvalue": Stored(float),
        "exact": Stored(bool),
        "status": Stored(str),
        "n_failed": Stored(int),
        "null_distribution": Stored(float, resampled=True),
        "studentized_statistic": Stored(float),
        "studentized_distribution": Stored(float, resampled=True),
    }
    _stored = (
        *("names", "by", "groups", "_notes", "statistic", "pvalue", "exact", "status", "n_failed"),
        *("kind", "alternative", "n_omitted", "n_clusters", "seed", "null_distribution"),
        *("studentized", "studentized_statistic", "studentized_distribution"),
    )

    @property
    def statistic(self) -> Any:
        """The observed value."""
        return self._estimates.get("statistic")

    @property
    def pvalue(self) -> Any:
        """The proportion of the permutations, the observed one included, that are as extreme."""
        return self._estimates.get("pvalue")

    @property
    def exact(self) -> Any:
        """Whether every permutation was listed, rather than some drawn."""
        return self._estimates.get("exact")

    def _are_studentized(self) -> Array:
        """Of each group and statistic."""
        ratios = self._estimates.columns.get("studentized_statistic")
        return np.zeros(self._estimates.shape, bool) if ratios is None else ~np.isnan(ratios)

    @property
    def studentized(self) -> Any:
        """Whether the p-value ranks the studentized statistic, rather than the statistic itself."""
        return self._estimates.shaped(self._are_studentized())

    @property
    def studentized_statistic(self) -> Any:
        """The observed value that a studentized test ranks, such as Welch's t; NaN in a plain test."""
        return self._estimates.get("studentized_statistic")

    @property
    def studentized_distribution(self) -> Floats | None:
        """As `null_distribution`, of the studentized statistic; ``None`` if every test is plain."""
        if not self._are_studentized().any():
            return None
        distribution: Floats = self._estimates.get("studentized_distribution")
        return distribution[: self._n_permutations().max()]

    def _n_permutations(self) -> Array:
        """Of each group and statistic; 0 where there is no test."""
        columns = self._estimates.columns
        if "null_distribution" not in columns:
            return np.zeros(self._estimates.shape, int)
        n_defined = np.count_nonzero(~np.isnan(columns["null_distribution"]), axis=-1)
        return np.where(columns["status"] == OK, n_defined + columns["n_failed"], 0)

    @property
    def null_distribution(self) -> Floats | None:
        """The statistic of each permutation, along the first axis; NaN past a group's last."""
        count = self._n_permutations().max()
        return self._estimates.get("null_distribution")[:count] if count else None

    def adjusted_pvalue(self, adjust: str = "holm") -> Any:
        """By ``"holm"`` or ``"bh"``, across all the statistics and groups."""
        pvalues = adjusted(self._estimates.flat("pvalue"), adjust)
        return self._estimates.shaped(pvalues.reshape(self._estimates.shape))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the distribution that the p-value ranks the observed value in, or several p-values."""
        from .plots import inference

        if self._estimates.shape == (1, 1) and self.null_distribution is not None:
            return inference.null_distribution(
                ax, self._estimates, bool(self._are_studentized().all())
            )
        return inference.pvalues(ax, self._estimates)

    def _layout(self) -> Layout:
        statistic, pvalue, exact, status = map(
            self._estimates.flat, ("statistic", "pvalue", "exact", "status")
        )
        counts = self._n_permutations().ravel()

        studentized = self._are_studentized().ravel()
        is_mixed = len(set(studentized[status == OK])) > 1

        def cells(line: int) -> list[str]:
            if status[line] != OK:
                return [show(statistic[line]), "", str(status[line]), *[""] * is_mixed]
            test = ["studentized" if studentized[line] else "plain"] * is_mixed
            count = f"{'all ' if exact[line] else ''}{counts[line]:,}"
            return [show(statistic[line]), show_pvalue(pvalue[line]), count, *test]

        labels = self._label_header()
        clusters = f" of {self.n_clusters:,} clusters" if self.n_clusters else ""
        form = ", studentized" if studentized.any() and not is_mixed else ""
        return Layout(
            title=f"Permutation test ({self.kind}){clusters}{form}, seed {self.seed}",
            header=[
                *labels,
                "observed",
                f"p-value ({self.alternative})",
                "permutations",
                *["test"] * is_mixed,
            ],
            rows=Lines(self._estimates, cells),
            notes=[*self._notes, *omission_note(self.n_omitted)],
            labels=len(labels),
        )

    def _columns(self) -> dict[str, Any]:
        flat = self._estimates.flat
        columns = {name: flat(name) for name in ("pvalue", "exact", "n_failed")}
        return self._long_table(
            {"observed": flat("statistic"), **columns, "status": flat("status").tolist()}
        )
