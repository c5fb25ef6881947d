"""Results that have a value for each group and statistic."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, overload

from .base import Result
from .estimates import Estimates

OK = "ok"


class Lines(Sequence[Sequence[str]]):
    """The lines of a printed table. Only those that show are made."""

    def __init__(self, estimates: Estimates, cells: Callable[[int], list[str]]) -> None:
        self._estimates = estimates
        self._cells = cells

    def __len__(self) -> int:
        n_groups, n_statistics = self._estimates.shape
        return n_groups * n_statistics

    @overload
    def __getitem__(self, line: int) -> Sequence[str]: ...
    @overload
    def __getitem__(self, line: slice) -> Sequence[Sequence[str]]: ...
    def __getitem__(self, line: Any) -> Any:
        line = range(len(self))[line]
        return self._estimates.labels(line) + self._cells(line)


@dataclass(frozen=True, eq=False, repr=False)
class LabelledResult(Result):
    _estimates: Estimates

    @property
    def names(self) -> tuple[str, ...]:
        """The statistics."""
        return self._estimates.names

    def __getitem__(self, key: Any) -> Self:
        return replace(self, _estimates=self._estimates.pick(key))

    def __iter__(self) -> Iterator[Hashable]:
        """The groups, or without ``by`` the names of the statistics."""
        return iter(self._estimates)

    def __contains__(self, key: Any) -> bool:
        return key in self._estimates

    def _long_table(self, columns: dict[str, Any]) -> dict[str, Any]:
        return self._estimates.key_columns(list(columns)) | columns


class GroupedResult(LabelledResult):
    @property
    def by(self) -> tuple[str, ...]:
        """The names of the columns that make the groups."""
        return self._estimates.by

    @property
    def groups(self) -> tuple[Hashable, ...] | None:
        """The groups in sorted order; tuples if several columns make them."""
        return self._estimates.groups

    @property
    def status(self) -> Any:
        """``"ok"``, or why a group has no answer."""
        return self._estimates.get("status")

    @property
    def n_failed(self) -> Any:
        """The number of resamples in which the statistic is NaN. They are left out."""
        return self._estimates.get("n_failed")

    @property
    def _notes(self) -> tuple[str, ...]:
        return self._estimates.notes

    def _label_header(self) -> list[str]:
        return [", ".join(self.by), ""] if self.by else [""]
