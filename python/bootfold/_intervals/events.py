"""Finds the events in data in memory, however they are written."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._data.types import Flags, Floats
from ..stats._primitives import Primitive, by_sample, split_outputs
from .case import Case
from .counts import (
    RARE,
    Counts,
    auc_curve,
    auc_inflation,
    cautious_effect,
    f1_curve,
    is_of_all_rows,
    occurrences,
    rows_of,
)
from .tally import Tally

_OF_AMOUNTS = ("mean", "sum")
_PROBED_ROWS = 255
#: Rows to a group that are enough to show that most events are common.
_THINNED_ROWS = 4096
#: Fewer rows may have two values by chance.
_LEAST_ROWS = 10
#: Trials to an event that make a binomial count Poisson's.
_POISSON = 1e9


def count_events(case: Case) -> dict[Primitive, Counts] | None:
    """``None`` unless all the term's primitives count events, each in rows of its own."""
    counts = _of_proportions(case)
    if counts is None or any(np.isnan(each.events).any() for each in counts.values()):
        return _of_any_events(case) or counts
    return counts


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
    amounts = [each for each in case.term.primitives if each.name in _OF_AMOUNTS]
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


def _usual_values(primitive: Primitive) -> Floats | None:
    """For each output, the least or greatest value if half the rows seem to have it, else NaN."""
    if primitive.columns[0].ndim == 1 and len(set(primitive.columns[0][:16].tolist())) == 16:
        return None
    probe = _probe(primitive)
    if primitive.skipped is not None:
        probe = probe[:, ~np.isnan(probe[0])]
    if not probe.size:
        return None
    least, greatest = probe[:, :1], probe[:, -1:]
    middle = probe[:, (probe.shape[1] - 1) // 2, None]
    usual = np.where((middle == least) | (middle == greatest), middle, np.nan)
    return None if np.isnan(usual).all() else usual


def _of_any_events(case: Case) -> dict[Primitive, Counts] | None:
    primitives = case.term.primitives
    if not all(each.name in (*_OF_AMOUNTS, "f1", "auc") for each in primitives):
        return None
    exposures = _exposures(case) if len(primitives) > 1 else {}
    usual = {}
    for each in primitives:
        if each in exposures:
            if not _is_sparse(each, exposures[each]):
                return None
        elif each.name in _OF_AMOUNTS and each not in exposures.values():
            usual[each] = _usual_values(each)
            if usual[each] is None:
                return None
    largest = max(int(plan.partition.n_rows[plan.groups].mean()) for plan in case.plans)
    with np.errstate(all="ignore"):
        # A few of many rows are enough to show that events are common.
        for stride in dict.fromkeys([max(largest // _THINNED_ROWS, 1), 1]):
            counts = _counted(case, exposures, usual, stride)
            if counts is None:
                return None
            varying = [each for each in counts.values() if not each.is_fixed]
            if stride > 1 and all(np.all(each.rarer >= RARE) for each in varying):
                return None
    return counts


def _is_sparse(events: Primitive, exposure: Primitive) -> bool:
    """Whether many rows seem to have no events, or nothing else."""
    rows = slice(None, None, 1 + events.n_rows // _PROBED_ROWS)
    values = events.columns[0][rows]
    is_extreme = (values == 0) | (values == exposure.columns[0][rows])
    return bool(4 * np.count_nonzero(is_extreme) >= len(values))


def _counted(
    case: Case, exposures: dict[Primitive, Primitive], usual: dict[Primitive, Any], stride: int
) -> dict[Primitive, Counts] | None:
    """The counts in one row of every ``stride``."""
    counts = {}
    tallies = {}
    for sample, members in by_sample(case.term.primitives).items():
        tally = tallies[sample] = Tally(case.plans[sample], stride)
        claimed = []
        for each in members:
            if each in exposures.values():
                continue
            used = tally.used_by(each)
            if each.is_count and not is_of_all_rows(case, each):
                counts[each] = _fixed(tally.total(used))
                continue
            claimed.append(used)
            if each.name == "f1":
                counts[each] = _of_f1(tally, each, used)
            elif each.name == "auc":
                counts[each] = _of_auc(tally, each, used)
            elif each in exposures:
                if not np.array_equal(used, tally.used_by(exposures[each])):
                    return None
                counts[each], counts[exposures[each]] = _of_rate(tally, each, exposures[each], used)
            else:
                counts[each] = _of_amounts(
                    tally, each, used, usual[each], is_of_all_rows(case, each)
                )
        if len(claimed) > 1 and (np.sum(claimed, axis=0) > 1).any():
            return None
    return counts


def _fixed(value: Floats) -> Counts:
    return Counts(1.0, 1.0, 1.0, 0.0, unit=value, is_fixed=True)


def _of_f1(tally: Tally, primitive: Primitive, used: Flags) -> Counts:
    is_true, is_predicted = (tally.take(each) == primitive.options[0] for each in primitive.columns)
    trials = used & (is_true | is_predicted)
    return tally.counts(used & is_true & is_predicted, trials, trials)._replace(curve=f1_curve)


def _of_auc(tally: Tally, primitive: Primitive, used: Flags) -> Counts:
    truth, scores = map(tally.take, primitive.columns)
    is_positive = used & (truth == primitive.options[0])
    is_negative = used & ~is_positive
    positives = tally.total(is_positive)
    negatives = tally.total(is_negative)
    pairs = positives * negatives
    rows = positives + negatives
    negatives_below, positives_below = tally.counts_below(scores, [is_negative, is_positive])
    events = tally.total(negatives_below * is_positive)
    auc = events / pairs

    # DeLong's variance, by clusters as Obuchowski's, takes over where the model's is too small.
    of_positives = negatives_below / tally.spread(negatives) - tally.spread(auc)
    of_negatives = 1 - positives_below / tally.spread(positives) - tally.spread(auc)
    influence = is_positive * of_positives / tally.spread(positives)
    influence += is_negative * of_negatives / tally.spread(negatives)
    variance = tally.total_of_units(tally.by_unit(influence) ** 2)
    trials = pairs / auc_inflation(auc, rows)
    is_separated = (auc == 0) | (auc == 1)
    effect = np.where(
        is_separated,
        np.maximum(tally.unit_size(is_positive), tally.unit_size(is_negative)),
        np.maximum(variance * trials / (auc * (1 - auc)), 1),
    )
    rarer = np.minimum(np.minimum(positives, negatives), trials / effect * np.minimum(auc, 1 - auc))
    return Counts(events, pairs, pairs / effect, rarer, rows=rows, is_binary=False, curve=auc_curve)


def _of_amounts(
    tally: Tally, primitive: Primitive, used: Flags, usual: Floats, of_all_rows: bool
) -> Counts:
    """Events are departures from the usual value, all to one side. They are counted in steps of
    Σx² / Σx, which gives a binomial count their mean and variance, and is exact for two values.
    """
    values = np.nan_to_num(np.atleast_2d(tally.take(primitive.columns[0])) - usual)
    highest = values.max(axis=1, keepdims=True, initial=0)
    lowest = values.min(axis=1, keepdims=True, initial=0)
    reach = highest + lowest
    # In units of the largest, so that no square overflows.
    sizes = values / np.where(reach == 0, 1, reach)
    is_binary = ((sizes == 0) | (sizes == 1)).all(axis=1, keepdims=True)
    is_flag = is_binary & np.isin(usual, (0, 1)) & np.isin(usual + reach, (0, 1))
    reach = np.where(is_flag, 1 - 2 * usual, reach)
    is_valid = (
        (highest * lowest == 0) & (reach != 0) & (is_flag | (primitive.n_rows >= _LEAST_ROWS))
    )
    is_total = primitive.properties.is_total
    if of_all_rows or (is_total and tally.is_clustered):
        # The number of rows is uncertain too, and so must add nothing.
        is_valid &= usual == 0

    # Rows without events borrow their size from the whole column.
    pooled = (sizes**2).sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True)
    sizes *= used
    total = tally.total(sizes)
    squares = tally.total(sizes**2)
    step = squares / total
    # A few uneven events leave the step in doubt, so it is taken two standard errors higher.
    influence = sizes**2 / tally.spread(squares) - sizes / tally.spread(total)
    doubt = np.exp(2 * np.nan_to_num(tally.total(influence**2)) ** 0.5)
    step = np.where(step > 0, step, np.where(pooled > 0, pooled, 1))
    trials = np.ones_like(used) if of_all_rows else used
    counts = tally.counts(sizes / tally.spread(step), trials, trials, is_padded=of_all_rows)
    scale = counts.trials if is_total else 1.0
    return counts._replace(
        events=np.where(is_valid, counts.events, np.nan),
        effective_trials=counts.effective_trials / doubt,
        unit=scale * step * reach,
        offset=scale * usual,
        is_binary=is_binary,
    )


def _of_rate(
    tally: Tally, primitive: Primitive, of_exposure: Primitive, used: Flags
) -> tuple[Counts, Counts]:
    """Events given their exposure: binomial in whole trials, and otherwise Poisson."""
    events = np.where(used, tally.take(primitive.columns[0]), 0)
    exposure = np.where(used, tally.take(of_exposure.columns[0]), 0)
    is_count = not (events % 1).any()
    step = 1.0 if is_count else events[events != 0].min()
    is_binomial = is_count and not (exposure % 1).any() and (events <= exposure).all()
    total = tally.total(exposure)
    trials = exposure if is_binomial else exposure * tally.spread(_POISSON / total)
    counts = tally.counts(events / step, trials, used)
    is_valid = (events >= 0).all() and (exposure >= 0).all()
    scale = 1.0 if primitive.properties.is_total else 1 / tally.total(used)
    counts = counts._replace(
        events=np.where(is_valid, counts.events, np.nan),
        unit=scale * step * counts.trials,
        is_binary=False,
    )
    return counts, _fixed(scale * total)
