"""Which interval each cell gets. `AUTO` is the table of docs/bootstrap.md, in its order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data.types import Array, Floats
from ..stats._terms import ANYWHERE
from .bca import BCa
from .case import Case
from .dependence import EnvelopeForBlocks
from .distribution import Distribution, Resampled
from .envelope import Envelope
from .inverted import InvertedWild
from .method import Fitted, IntervalMethod
from .order_statistics import OrderStatistics, for_quantile
from .score import Score, for_proportions
from .simple import Basic, Normal, Percentile
from .studentized import Studentized


class Rule(NamedTuple):
    method: type[IntervalMethod]
    #: What the scheme must draw, if it is not for all schemes.
    drawn: tuple[str, ...] = ()
    #: True, False, or a flag for each group, or a line of those for each statistic.
    applies: Callable[[Case], Any] = lambda case: True


def _served_by(formula: Callable[[Case], Fitted | None]) -> Callable[[Case], Any]:
    def applies(case: Case) -> Any:
        fitted = case.once(formula)
        return fitted is not None and np.reshape(fitted.serves, (len(case.term.names), -1))

    return applies


AUTO = (
    Rule(EnvelopeForBlocks, ("blocks",)),
    Rule(InvertedWild, ("signs",)),
    Rule(Score, ("units", "weights", "sums"), _served_by(for_proportions)),
    Rule(OrderStatistics, ("units",), _served_by(for_quantile)),
    Rule(Envelope),
)


def _can_be_studentized(case: Case) -> bool:
    if not case.term.is_summed():
        raise ValueError(
            'method="studentized" needs built-in statistics of sums; "auto" serves any statistic'
        )
    if np.count_nonzero(case.has_stratum_under(3)):
        raise ValueError('method="studentized" needs at least 3 units in every stratum; use "auto"')
    return True


#: What ``method=`` may name.
METHODS: dict[str, Sequence[Rule]] = {
    "auto": AUTO,
    "percentile": (Rule(Percentile),),
    "basic": (Rule(Basic),),
    "normal": (Rule(Normal),),
    "bca": (Rule(BCa), Rule(Percentile)),
    "studentized": (Rule(Studentized, (), _can_be_studentized), Rule(Percentile)),
}


def _applicable(rules: Sequence[Rule], case: Case) -> Iterator[tuple[type[IntervalMethod], Any]]:
    """Each method that some cell may take, with the flags of those cells, or True for all."""
    for method, drawn, applies in rules:
        if (case.drawn in drawn or not drawn) and (flags := case.once(applies)) is not False:
            if flags is True or (count := np.count_nonzero(flags)) == flags.size:
                yield method, True
            elif count:
                yield method, flags


def needs_of(rules: Sequence[Rule], case: Case) -> set[str | None]:
    """What the cells' first choices need besides the replicates."""
    needs: set[str | None] = set()
    for method, flags in _applicable(rules, case):
        needs.add(method.needs)
        if flags is True:
            break
    return needs


class Choice(NamedTuple):
    """The cells that got one method, and their intervals."""

    cells: Array | slice
    method: IntervalMethod
    ends: Floats


def choose(
    rules: Sequence[Rule],
    case: Case,
    resampled: Resampled,
    distribution: Distribution,
    *,
    alpha: float,
    alternative: str,
) -> Iterator[Choice]:
    """Gives each cell the first method that applies to it and works."""
    is_unassigned: Any = True
    for method_type, flags in _applicable(rules, case):
        is_wanted = is_unassigned
        if flags is not True:
            is_wanted = is_unassigned & np.broadcast_to(flags, resampled.estimate.shape).reshape(
                -1, 1
            )
        if (
            not np.count_nonzero(is_wanted)
            or (fitted := method_type.fit(case, resampled, distribution)) is None
        ):
            continue
        method, serves = fitted
        is_wanted = is_wanted & serves
        cells: Array | slice = slice(None)
        wanted = distribution
        if is_wanted is not True and np.count_nonzero(is_wanted) < len(is_wanted):
            if not len(cells := np.flatnonzero(is_wanted)):
                continue
            method = method.take(cells)
            wanted = distribution.take(cells)
        ends = method.ends(wanted, alpha, alternative)
        if case.term.range != ANYWHERE:
            ends = ends.clip(*case.term.range)
        yield Choice(cells, method, ends)
        if isinstance(cells, slice):
            return
        is_unassigned = is_unassigned & np.ones((len(distribution.estimate), 1), bool)
        is_unassigned[cells] = False
