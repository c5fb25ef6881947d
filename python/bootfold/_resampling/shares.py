"""Statistics that are arithmetic on independent shares of rows, such as the lift of a rate.

Resamples of rare events cannot show events that were not seen, so these get a score interval.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.columns import encode
from .._data.types import Flags, Floats
from .._results.formulas import Score, Wilson, effective_count
from .._results.intervals import Method
from ..stats._terms import Leaf, Term, Value
from .design import Units

#: With fewer events, or non-events, than this in a share, its resamples say too little.
_RARE = 10
_MOST_SHARES = 4
#: For each rate, the column that picks its denominator, and whether that is the positive class.
_DENOMINATORS = {
    "recall": (0, True),
    "false_negative_rate": (0, True),
    "false_positive_rate": (0, False),
    "precision": (1, True),
}


class Share(NamedTuple):
    #: The rows in the denominator, if not all.
    counted: Flags | None
    trials: int
    events: int
    #: What the share is multiplied by: 1, or the trials for a total.
    unit: float
    #: Each row's event, if there are clusters to allow for.
    is_event: Flags | None


def _share(leaf: Leaf, is_clustered: bool, core: _core.Resources) -> Share | None:
    counted = leaf.mask
    if leaf.name in ("mean", "sum"):
        values = leaf.columns[0] if counted is None else leaf.columns[0][counted]
        if not len(values) or values.item(0) not in (0, 1):
            return None
        cells = [(values.item(row), count) for row, count in _core.distinct(values, 3, core) or []]
        if not cells or any(value not in (0, 1) for value, _ in cells):
            return None
        events = sum(count for value, count in cells if value)
        unit = len(values) if leaf.name == "sum" else 1
        return Share(counted, len(values), events, unit, values == 1 if is_clustered else None)
    if leaf.name in _DENOMINATORS:
        column, is_positive = _DENOMINATORS[leaf.name]
        own = (leaf.columns[column] == leaf.options[0]) == is_positive
        is_event = (leaf.columns[1 - column] == leaf.options[0]) != (
            leaf.name == "false_negative_rate"
        )
        counted = own if counted is None else own & counted
    elif leaf.name in ("accuracy", "error_rate"):
        is_event = (leaf.columns[0] == leaf.columns[1]) == (leaf.name == "accuracy")
    else:
        return None
    is_event = is_event if counted is None else is_event[counted]
    return (
        Share(counted, len(is_event), int(np.count_nonzero(is_event)), 1, is_event)
        if len(is_event)
        else None
    )


def _of_shares(
    term: Term, units: dict[int, float], fixed: dict[int, float], shares: Floats
) -> Floats:
    values = {leaf: np.full((len(shares), 1), value) for leaf, value in fixed.items()}
    values |= {
        leaf: unit * shares[:, index, None] for index, (leaf, unit) in enumerate(units.items())
    }
    return term.evaluate([values.get(leaf, shares) for leaf in range(max(values) + 1)])


def _is_free_of(term: Term, shares: dict[int, Share], scaled: set[int]) -> bool:
    """Whether the term stays the same when these totals all grow alike, as a ratio of them does."""
    point = np.linspace(0.3, 0.6, len(shares))[None]
    before, after = (
        _of_shares(
            term,
            {leaf: own.unit * (factor if leaf in scaled else 1) for leaf, own in shares.items()},
            {},
            point,
        ).item()
        for factor in (1, 2)
    )
    return math.isclose(before, after, rel_tol=1e-12)


def _of_all_rows(is_event: Flags) -> Share:
    """For a total under a condition, since how many rows meet that is uncertain too."""
    return Share(None, len(is_event), int(np.count_nonzero(is_event)), len(is_event), is_event)


def _shares_of(
    term: Term, leaves: Sequence[Leaf], designs: Sequence[Units], core: _core.Resources
) -> dict[int, Share] | None:
    shares = {}
    for index in sorted({value.leaf for value in term.inputs()}):
        leaf = leaves[index]
        if (share := _share(leaf, designs[leaf.sample].clusters is not None, core)) is None:
            return None
        shares[index] = share
    totals = [index for index in shares if leaves[index].name == "sum"]
    for index in totals:
        leaf, share = leaves[index], shares[index]
        alike = {own for own in totals if leaves[own].mask is leaf.mask}
        if leaf.mask is not None and not _is_free_of(term, shares, alike):
            if share.events == share.trials:
                return None
            shares[index] = _of_all_rows((leaf.columns[0] == 1) & leaf.mask)
    return shares


def _are_independent(a: Leaf, b: Leaf, shares: tuple[Share, Share]) -> bool:
    first, second = (
        own.counted if own.counted is not None else leaf.mask
        for leaf, own in zip((a, b), shares, strict=True)
    )
    return a.sample != b.sample or (
        first is not None and second is not None and not (first & second).any()
    )


def score_interval(
    term: Term, leaves: Sequence[Leaf], designs: Sequence[Units], core: _core.Resources
) -> Method | None:
    """``None`` unless the term is of independent shares, and resampling would do no better."""
    if (shares := _shares_of(term, leaves, designs, core)) is None:
        return None
    counts = {
        index: float(own.trials)
        for index, own in shares.items()
        if leaves[index].name == "sum" and own.events == own.trials
    }
    shares = {index: own for index, own in shares.items() if index not in counts}
    if not 0 < len(shares) <= _MOST_SHARES or not all(
        _are_independent(leaves[a], leaves[b], (shares[a], shares[b]))
        for a, b in itertools.combinations(shares, 2)
    ):
        return None
    trials, is_rare, is_plain = [], False, not counts
    for index, share in shares.items():
        units, count = designs[leaves[index].sample], float(share.trials)
        rarer = min(share.events, share.trials - share.events)
        if units.clusters is not None and share.is_event is not None:
            clusters = units.clusters if share.counted is None else units.clusters[share.counted]
            rarer = len(encode(clusters[share.is_event == (rarer == share.events)]).levels)
            count = effective_count(clusters, share.is_event) if rarer < _RARE else count
        trials.append(count)
        is_rare |= rarer < _RARE
        is_plain &= units.is_plain() and share.unit == 1
    if not (is_rare or is_plain):
        return None
    if isinstance(term, Value) and shares[term.leaf].unit == 1:
        return Wilson(trials[0])
    score = Score(
        partial(_of_shares, term, {index: own.unit for index, own in shares.items()}, counts),
        np.array([own.events / own.trials for own in shares.values()]),
        np.array(trials),
    )
    return score if score.is_monotone() else None
