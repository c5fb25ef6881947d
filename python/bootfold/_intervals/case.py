"""What is known of a statistic and its design before anything is drawn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._data.plan import Plan
from .._data.types import Array
from ..stats._primitives import Primitive
from ..stats._terms import Term

T = TypeVar("T")


class Case:
    """One term in some groups. Its arrays run over the groups."""

    def __init__(
        self, term: Term, plans: Sequence[Plan], drawn: str, core: _core.Resources
    ) -> None:
        self.term = term
        #: For each sample.
        self.plans = plans
        #: What is drawn: "units", "blocks", "errors", "signs", "weights", "data" or "sums".
        self.drawn = drawn
        self.core = core
        #: The primitives as events in trials, for data that are no longer there to be counted.
        self.counted: dict[Primitive, Any] | None = None
        #: Gives the columns of numbers that the term may read.
        self.columns: Callable[[], Sequence[Array]] = list
        self._found: dict[Any, Any] = {}

    def once(self, find: Callable[[Case], T]) -> T:
        """``find`` of this case, which is worked out only once."""
        if find not in self._found:
            self._found[find] = find(self)
        found: T = self._found[find]
        return found

    @property
    def n_units(self) -> Array:
        """Of the smallest sample."""
        return reduce(np.minimum, [plan.partition.n_units[plan.groups] for plan in self.plans])

    def has_stratum_under(self, size: int) -> Any:
        is_small: Any = False
        for plan in self.plans:
            if len(plan.partition.strata) > len(plan.partition.n_units):
                is_stratified = plan.partition.n_strata[plan.groups] > 1
                is_small |= is_stratified & (plan.partition.smallest_stratum[plan.groups] < size)
        return is_small

    def understatement(self) -> Any:
        """The standard error of a mean over the spread of its replicates."""
        factor: Any = 1.0
        for partition, groups, *_ in self.plans:
            n = partition.n_units[groups]
            n_strata = partition.n_strata[groups]
            # Strata are drawn by the bootknife, which has no such bias.
            ratio = n / (n - (n_strata == 1))
            if self.drawn == "weights":
                ratio = (n + n_strata) / (n - n_strata)
            factor = np.maximum(factor, ratio)
        return np.sqrt(factor)

    def is_plain(self, sample: int) -> Any:
        """Whether the sample has neither strata nor clusters."""
        partition, groups, *_ = self.plans[sample]
        return not partition.is_clustered and partition.n_strata[groups] == 1

    def samples(self) -> list[int]:
        """Those that the term reads."""
        read = {value.primitive.sample for value in self.term.inputs}
        return sorted(read) or list(range(len(self.plans)))
