"""What becomes of a statistic that is undefined. Without groups a failure is an error; with them
it is a status, under one warning.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._data.arguments import counted
from .._data.types import Array, Flags
from ..stats._terms import Term

STATUSES = np.array(
    ["ok", "undefined", "too many failed replicates", "too few units", "stratum of one unit"]
)
OK, UNDEFINED, TOO_MANY_FAILED, TOO_FEW_UNITS, STRATUM_OF_ONE = range(len(STATUSES))


class Failures(NamedTuple):
    terms: Sequence[Term]
    names: Sequence[str]
    max_failed: float
    #: What was drawn, in the plural.
    noun: str = "resamples"
    is_grouped: bool = False

    def why(self, statistic: int) -> tuple[str, str]:
        """The cause, and the remedy."""
        ends = np.cumsum([len(term.names) for term in self.terms])
        return self.terms[int(ends.searchsorted(statistic, "right"))].why_undefined()

    def check_defined(self, is_undefined: Flags) -> None:
        """For the flags of one group."""
        if np.count_nonzero(is_undefined):
            statistic = int(is_undefined.argmax())
            raise ValueError(
                f"{self.names[statistic]} is undefined on the data, because {self.why(statistic)[0]}"
            )

    def _how_often(self, statistic: int, n_failed: Array, count: Array | int) -> str:
        return (
            f"{self.names[statistic]} is undefined in {n_failed.item(statistic):,} of "
            f"{np.max(count):,} {self.noun}, in which {self.why(statistic)[0]}"
        )

    def mark(
        self, status: Array, is_undefined: Flags, n_failed: Array, count: Array | int
    ) -> list[str]:
        """Sets the status of the cells that fail, and returns what to warn of. The arrays are
        statistics × groups; ``count`` is how many were drawn in each group.
        """
        if not (
            np.count_nonzero(is_undefined) or np.count_nonzero(n_failed) or np.count_nonzero(status)
        ):
            return []
        has_too_many = (n_failed > self.max_failed * count) | (n_failed > np.maximum(count - 2, 0))
        if not self.is_grouped:
            self.check_defined(is_undefined)
            if has_too_many.any():
                statistic = int(has_too_many.argmax())
                raise ValueError(
                    f"{self._how_often(statistic, n_failed, count)}. That is more than "
                    f"max_failed={self.max_failed}; {self.why(statistic)[1]}, or raise max_failed"
                )
            return [
                f"{self._how_often(at, n_failed, count)}; those are left out"
                for at in np.flatnonzero(n_failed).tolist()
            ]
        status[(status == OK) & is_undefined] = UNDEFINED
        status[(status == OK) & has_too_many] = TOO_MANY_FAILED
        n_failed[(status != OK) & (status != TOO_MANY_FAILED)] = 0
        counts = np.bincount(status.ravel())
        lacking = "p-value" if self.noun == "permutations" else "interval"
        remarks = [
            f"{counts[code]:,} have no {lacking} ({STATUSES[code]})"
            for code in np.flatnonzero(counts)
            if code != OK
        ]
        if n_partial := np.count_nonzero(n_failed[status == OK]):
            remarks.append(f"{n_partial:,} had some NaN replicates, which are left out")
        return remarks

    def message(self, remarks: Sequence[str]) -> str:
        return ("of the groups' estimates, " if self.is_grouped else "") + "; ".join(remarks)


def too_few_units(owner: str, count: int, noun: str) -> ValueError:
    return ValueError(f"{owner} has {counted(count, 'usable ' + noun)}, and at least 2 are needed")


def lone_stratum(stratum: object, noun: str) -> ValueError:
    return ValueError(
        f"stratum {stratum!r} has only one {noun}, so its spread is unknown; merge it with another"
    )
