"""Finds the events in data in memory, however they are written."""

from __future__ import annotations

import math

import numpy as np

from .. import _core
from .._data.types import Floats
from ..stats._primitives import Primitive, by_sample, split_outputs
from .case import Case
from .counts import (
    OF_AMOUNTS,
    RARE,
    Counts,
    cautious_effect,
    is_of_all_rows,
    occurrences,
    rows_of,
)
from .kinds import COUNTERS, fixed_at, of_amounts, of_rate
from .tally import Tally

_PROBED_ROWS = 255
#: The first look at a long column takes at least this many rows of a group.
_THINNED_ROWS = 1024


def count_events(case: Case) -> dict[Primitive, Counts] | None:
    """``None`` unless all the term's primitives count events, each in rows of its own."""
    counts = _of_proportions(case)
    if counts is None or any(_has_other_values(*pair) for pair in counts.items()):
        return _of_any_events(case) or counts
    return counts


def _has_other_values(primitive: Primitive, counts: Counts) -> bool:
    """Whether its column is not of 0s and 1s, though the rows of some cell may be."""
    if counts.is_fixed or primitive.name not in OF_AMOUNTS or (counts.rarer > 0).all():
        return False
    column = primitive.columns[0]
    return bool(((column != 0) & (column != 1) & ~np.isnan(column)).any())


def _of_proportions(case: Case) -> dict[Primitive, Counts] | None:
    """For outcomes of 0 and 1, which the core counts in one quick pass."""
    primitives = case.term.primitives
    if not all(each.properties.is_proportion for each in primitives):
        return None
    of_all_rows = {each for each in primitives if is_of_all_rows(case, each)}
    fixed = [each for each in primitives if each.is_count and each not in of_all_rows]
    varying = [each for each in primitives if each not in fixed]
    counts = {}
    for chosen in (varying, fixed):
        for sample, members in by_sample(chosen).items():
            plan = case.plans[sample]
            flags = [member in of_all_rows for member in members]
            found = _core.proportions(members, plan, of_all_rows=flags, resources=case.core)
            if found is None or (chosen is varying and not found.are_disjoint):
                return None
            columns = [found.events, found.trials, found.effective_trials, found.rarer]
            for member, part in split_outputs(members, np.stack(columns, axis=1)).items():
                events, trials, effective_trials, rarer = part.transpose(1, 0, 2)
                unit = trials if member.properties.is_total else 1.0
                counts[member] = Counts(
                    events, trials, effective_trials, rarer, unit, is_fixed=chosen is fixed
                )
    clustered = [each for each in varying if case.plans[each.sample].partition.is_clustered]
    with np.errstate(all="ignore"):
        return counts | _in_clusters(case, {each: counts[each] for each in clustered})


def _in_clusters(case: Case, counts: dict[Primitive, Counts]) -> dict[Primitive, Counts]:
    """The core's counts, with an allowance for how little few clusters tell of their likeness."""
    revised = {}
    for primitive, each in counts.items():
        partition, groups, *_ = case.plans[primitive.sample]
        all_units = partition.n_units[groups] * each.trials / partition.n_rows[groups]
        rows = np.minimum(each.events, each.trials - each.events)
        revised[primitive] = each._replace(rarer=occurrences(rows, each.rarer, all_units))
    if not any((each.rarer < RARE).any() for each in revised.values()):
        return revised
    for primitive, each in counts.items():
        tally = Tally(case.plans[primitive.sample], 1)
        used = tally.used_by(primitive)
        # Of a recall, say, only some of the rows are trials.
        share = np.minimum(each.trials / tally.total(used), 1)
        effect = cautious_effect(
            effect=each.trials / each.effective_trials,
            unit_size=1 + share * (tally.unit_size(used) - 1),
            units=each.rarer,
            all_units=tally.total_of_units(tally.by_unit(used) > 0),
        )
        revised[primitive] = revised[primitive]._replace(effective_trials=each.trials / effect)
    return revised


def _probe(primitive: Primitive) -> Floats:
    """Some of its values in rising order, with a line for each output."""
    column = primitive.columns[0]
    return np.sort(np.atleast_2d(column[..., :: 1 + primitive.n_rows // _PROBED_ROWS]))


def _exposures(case: Case) -> dict[Primitive, Primitive]:
    """For each total that counts only through its ratio to another of the same rows, as clicks do
    to views, that other.
    """
    amounts = [each for each in case.term.primitives if each.name in OF_AMOUNTS]
    exposures = {}
    for events in amounts:
        others = [
            each for each in amounts if each is not events and rows_of(each) == rows_of(events)
        ]
        if len(others) != 1 or events.is_count or others[0].is_count:
            continue
        (exposure,) = others
        is_alike = exposure.name == events.name and exposure.outputs == events.outputs == 1
        if is_alike and exposure not in exposures and not case.term.grows_with([events, exposure]):
            sizes = [(np.count_nonzero(x), x.sum()) for x in map(_probe, (events, exposure))]
            if not sizes[0] > sizes[1]:
                exposures[events] = exposure
    return exposures


def _are_continuous(primitives: list[Primitive]) -> bool:
    """Whether the first few values of their columns all differ, which takes microseconds to see."""
    columns = {id(each.columns[0]): each.columns[0] for each in primitives if not each.is_count}
    first = np.sort(np.concatenate([[], *(each[..., :16].ravel() for each in columns.values())]))
    return len(first) >= 16 * len(columns) and bool((first[1:] > first[:-1]).all())


def _usual_values(case: Case, primitive: Primitive) -> Floats:
    """For each output, the least or greatest value if half the rows seem to have it, else NaN."""
    probe = _probe(primitive)
    probe = probe[:, : max(np.count_nonzero(~np.isnan(probe[0])), 1)]
    least = probe[:, :1]
    middle = probe[:, (probe.shape[1] - 1) // 2, None]
    # One arm or group may be nearly all zeros, though the others are not.
    is_split = bool(primitive.conditions) or len(case.plans[primitive.sample].partition.n_rows) > 1
    otherwise = np.where(is_split & (least == 0), 0.0, np.nan)
    return np.where((middle == least) | (middle == probe[:, -1:]), middle, otherwise)


def _is_sparse(events: Primitive, exposure: Primitive) -> bool:
    """Whether some rows seem to have no events, or nothing else."""
    rows = slice(None, None, 1 + events.n_rows // _PROBED_ROWS)
    values = events.columns[0][rows]
    return bool(((values == 0) | (values == exposure.columns[0][rows])).any())


def _of_any_events(case: Case) -> dict[Primitive, Counts] | None:
    primitives = case.term.primitives
    if not all(each.name in OF_AMOUNTS or each.name in COUNTERS for each in primitives):
        return None
    if _are_continuous(primitives):
        return None
    exposures = _exposures(case)
    paired = {*exposures, *exposures.values()}
    amounts = [each for each in primitives if each.name in OF_AMOUNTS and each not in paired]
    usual = {each: _usual_values(case, each) for each in amounts}
    if not (
        any(each.name in COUNTERS for each in primitives)
        or any(_is_sparse(*pair) for pair in exposures.items())
        or any(not (each.is_count or np.isnan(usual[each]).all()) for each in amounts)
    ):
        return None

    # A few of many rows are enough to show that events are common.
    rows = max(plan.partition.n_rows[plan.groups].mean() for plan in case.plans)
    stride = 8 ** int(math.log(max(rows / _THINNED_ROWS, 1), 8))
    with np.errstate(all="ignore"):
        while (counts := _counted(case, exposures, usual, stride)) and stride > 1:
            if not any(np.any(each.rarer < RARE) for each in counts.values()):
                return None
            stride //= 8
    return counts


def _peer(primitive: Primitive, usual: dict[Primitive, Floats]) -> Floats:
    """Another sample's column that may show what this one's events would be, or else its own."""
    for other, values in usual.items():
        is_alike = np.isnan(values).all() or np.array_equal(values, usual[primitive])
        if other.sample != primitive.sample and other.outputs == primitive.outputs and is_alike:
            return other.columns[0]
    return primitive.columns[0]


def _counted(
    case: Case, exposures: dict[Primitive, Primitive], usual: dict[Primitive, Floats], stride: int
) -> dict[Primitive, Counts] | None:
    """The counts in one row of every ``stride``."""
    counts = {}
    for sample, members in by_sample(case.term.primitives).items():
        tally = Tally(case.plans[sample], stride)
        rows = {each: tally.used_by(each) for each in members}
        for each in members:
            if each.is_count and not is_of_all_rows(case, each):
                counts[each] = fixed_at(tally.total(rows[each]))
        varying = [each for each in members if each not in (*counts, *exposures.values())]
        if len(varying) > 1 and (np.sum([rows[each] for each in varying], axis=0) > 1).any():
            return None
        for each in varying:
            used = rows[each]
            if each.name in COUNTERS:
                counts[each] = COUNTERS[each.name](tally, each, used)
            elif each not in exposures:
                counts[each] = of_amounts(
                    tally,
                    each,
                    used,
                    usual=usual[each],
                    peer=_peer(each, usual),
                    of_all_rows=is_of_all_rows(case, each),
                )
            elif np.array_equal(used, rows[exposures[each]]):
                counts[each], counts[exposures[each]] = of_rate(tally, each, exposures[each], used)
            else:
                return None
    return counts
