"""What a scheme is asked to resample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._data.design import Design
from .._data.plan import Plan
from .._data.resources import Resources
from ..stats._terms import Term
from .evaluator import Evaluator


class Task(NamedTuple):
    """Some of an evaluator's terms, in some groups."""

    evaluator: Evaluator
    terms: Sequence[Term]
    #: For each sample.
    designs: Sequence[Design]
    plans: Sequence[Plan]
    resources: Resources
    #: For each term, what its intervals need: "errors" or "jackknife".
    needs: Sequence[set[str | None]]
    #: How many sets of units to delete when deleting each unit is too slow; 0 always deletes each.
    deletions: int = 0
    #: Whether units are replaced by others of their stratum, and not deleted.
    is_reweighted: bool = False

    def wants(self, need: str) -> bool:
        return any(need in needs for needs in self.needs)
