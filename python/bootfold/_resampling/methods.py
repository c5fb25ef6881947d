"""Choosing an interval, and fitting it to the evidence. The rules of "auto" are in `rule_for`, and
the simulations behind them in docs/accuracy.md.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.columns import SERIAL
from .._results.formulas import OrderStatistics
from .._results.intervals import (
    SIMPLE,
    BCa,
    Draws,
    Expanded,
    Method,
    Stretched,
    Studentized,
    Widened,
    without_nan,
)
from ..stats._terms import Applied, Leaf, Term, Value, total
from .compiled import Job, Sample, run_jobs
from .dependence import long_run_error
from .design import Group, Units
from .evidence import Deleted, Evidence, Influence
from .schemes import UNITS, Blocks, Residuals, Scheme, Wild
from .shares import score_interval

METHODS = ("auto", *SIMPLE, "bca", "studentized")
#: Past this many units, BCa covers as well as anything.
_LARGE = 2000
#: Smaller strata leave a resample too little to estimate its own standard error from.
_SMALLEST_STUDENTIZED_STRATUM = 5
#: No replicate's standard error counts as less than this share of the estimate's.
_ERROR_FLOOR = 0.1
#: A quantile with fewer rows than this beyond it is never large.
_FAR_TAIL = 100


class Rule(NamedTuple):
    name: str
    #: The method, where the data alone settle it.
    method: Method | None = None
    is_fisher: bool = False


def deletions_for(rules: Sequence[Rule], n_resamples: int) -> int | None:
    """How many groups of units a jackknife deletes where it cannot afford each; ``None`` for none."""
    names = {rule.name for rule in rules}
    if names & {"jackknife-t", "small strata", "blocks"}:
        return 1000
    # An acceleration from this many moves an end by a fifth of its Monte Carlo error.
    return min(math.ceil(3 * math.sqrt(n_resamples)), 1000) if "bca" in names else None


def rule_for(
    method: str,
    scheme: Scheme,
    group: Group,
    term: Term | None,
    leaves: Sequence[Leaf],
    core: _core.Resources,
    degrees: float = math.inf,
) -> Rule:
    """``term`` is ``None`` for a Python function; ``degrees`` are those of a regression."""
    if method in SIMPLE or method == "bca":
        return Rule(method, SIMPLE.get(method))
    if scheme is not UNITS:
        if isinstance(scheme, Residuals | Wild):
            return Rule("stretched", Stretched(degrees, 1.0))
        return (
            Rule("blocks")
            if isinstance(scheme, Blocks)
            else Rule("percentile", SIMPLE["percentile"])
        )

    own = [] if term is None else [leaves[value.leaf] for value in term.inputs()]
    designs = [part.units for part in group.parts]
    smallest = min(
        [units.smallest_stratum() for units in designs if len(units.bounds) > 2], default=_LARGE
    )
    is_summed = term is not None and all(leaf.is_summed() for leaf in own)
    lone = own[0] if isinstance(term, Value) else None
    is_fisher = lone is not None and lone.name == "corr"
    if method == "studentized":
        if not is_summed:
            raise ValueError(
                'method="studentized" needs built-in statistics of sums; "auto" studentizes any '
                "statistic by its jackknife"
            )
        if smallest < 3:
            raise ValueError(
                'method="studentized" needs at least 3 units in every stratum; use "auto"'
            )
        return Rule(method, is_fisher=is_fisher)

    if term is not None and (score := score_interval(term, leaves, designs, core)) is not None:
        return Rule(score.name, score)
    if lone is not None and lone.name == "quantile" and designs[lone.sample].is_plain():
        values, (q,) = (
            lone.columns[0] if lone.mask is None else lone.columns[0][lone.mask],
            lone.options,
        )
        if len(values) and (len(values) <= _LARGE or len(values) * min(q, 1 - q) < _FAR_TAIL):
            return Rule("order statistics", OrderStatistics(np.sort(values), q))
    if min([units.size for units in designs]) > _LARGE:
        return Rule("bca")
    if smallest < _SMALLEST_STUDENTIZED_STRATUM:
        return Rule("small strata")
    is_small = sum([len(leaf.columns) for leaf in own]) <= 12 and not any(
        leaf.name == "ols" for leaf in own
    )
    return Rule("studentized" if is_summed and is_small else "jackknife-t", is_fisher=is_fisher)


def _studentized(evidence: Evidence, is_fisher: bool = False) -> Studentized | None:
    assert evidence.errors is not None
    (error, errors), estimate, replicates = evidence.errors, evidence.estimate, evidence.replicates
    if is_fisher := is_fisher and abs(estimate) < 1:
        replicates = replicates.clip(-1 + 1e-12, 1 - 1e-12)
        error, errors = error / (1 - estimate**2), errors / (1 - replicates**2)
        estimate, replicates = math.atanh(estimate), np.arctanh(replicates)
    if not 0 < error < math.inf:
        return None
    floor = _ERROR_FLOOR * error
    errors, pivots = np.fmax(errors, floor), replicates - estimate
    if _core.first_non_finite(errors, SERIAL) is not None:
        errors[errors == math.inf] = floor
    pivots /= errors
    pivots.sort()
    return Studentized(without_nan(pivots), error, is_fisher)


def _influence_t(
    jackknife: Sequence[Deleted], count: int, seed: int, core: _core.Resources
) -> Studentized | None:
    """The bootstrap-t of the statistic's linear approximation, which needs no further calls."""
    leaves = [
        Leaf("sum", (own.influence(),), None, (), sample=index)
        for index, own in enumerate(jackknife)
    ]
    samples = [
        Sample(
            Units(len(own.values), None, own.bounds.tolist()), _core.child_seed(seed, 2**62 + index)
        )
        for index, own in enumerate(jackknife)
    ]
    term = Value(0) if len(leaves) == 1 else Applied(total, tuple(map(Value, range(len(leaves)))))
    [[evidence]] = run_jobs([Job(leaves, [term], samples, [True])], count, core)
    return _studentized(evidence)


def _is_lumpy(jackknife: Sequence[Deleted]) -> bool:
    """A median's jackknife has only two or three values, and says little about its spread."""
    return any(own.frequencies is not None for own in jackknife) or all(
        _core.distinct(own.values + 0.0, min(3, len(own.values) - 1), SERIAL) for own in jackknife
    )


def fit_method(
    rule: Rule, evidence: Evidence, draws: Draws, group: Group, core: _core.Resources
) -> Method:
    if rule.method is not None:
        return rule.method
    if draws.standard_error == math.inf and rule.name != "bca":
        # An infinite error would be reflected to the wrong side.
        return SIMPLE["percentile"]
    if rule.name == "studentized":
        return _studentized(evidence, rule.is_fisher) or SIMPLE["percentile"]
    if (jackknife := evidence.jackknife) is None:
        return SIMPLE["percentile"]
    if rule.name == "blocks":
        # A large series may have had its rows deleted in groups, which have no order in time.
        is_by_row = sum(len(own.values) for own in jackknife) == group.n_rows
        errors = [
            error for own in jackknife if is_by_row and (error := long_run_error(own.influence()))
        ]
        if not errors or not 0 < draws.standard_error < math.inf:
            return SIMPLE["percentile"]
        return Stretched(
            min(degrees for _, degrees in errors),
            max(math.hypot(*(error for error, _ in errors)) / draws.standard_error, 1.0),
        )

    influence = Influence.of(jackknife, evidence.estimate, core)
    bca = BCa.of(draws, influence.acceleration)
    if rule.name == "bca":
        return bca
    if (
        rule.name == "jackknife-t"
        and not _is_lumpy(jackknife)
        and (studentized := _influence_t(jackknife, len(evidence.replicates), group.seed, core))
    ):
        return Widened(studentized, bca)
    degrees = max(influence.degrees, 1.0)
    if rule.name == "small strata":
        # The bootknife has undone their narrowness, but they allow too few resamples to reach far.
        return Stretched(degrees, 1.0)
    size = min(own.sizes().sum() if len(own.bounds) == 2 else math.inf for own in jackknife)
    return Expanded(bca, degrees, 1 / math.sqrt(1 - 1 / size))
