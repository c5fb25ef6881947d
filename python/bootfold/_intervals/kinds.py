"""Each kind of statistic as events in trials, counted from its rows."""

from __future__ import annotations

import math

import numpy as np

from .._data.types import Flags, Floats
from ..stats._primitives import Primitive
from .counts import (
    LEAST_ROWS,
    Counts,
    auc_curve,
    auc_inflation,
    f1_curve,
)
from .tally import Tally

#: Trials to an event that make a binomial count Poisson's.
_POISSON = 1e9


def fixed_at(value: Floats) -> Counts:
    """A primitive that is taken as known."""
    return Counts(1.0, 1.0, 1.0, math.inf, unit=value, is_fixed=True)


def _of_f1(tally: Tally, primitive: Primitive, used: Flags) -> Counts:
    is_true, is_predicted = (tally.take(each) == primitive.options[0] for each in primitive.columns)
    trials = used & (is_true | is_predicted)
    counts = tally.counts(used & is_true & is_predicted, trials, trials)
    return counts._replace(is_binary=False, curve=f1_curve)


def _of_weighted(tally: Tally, primitive: Primitive, used: Flags) -> Counts:
    """A weighted mean of 0s and 1s, whose weights count for Kish's effective number of rows."""
    values, weights = (np.where(used, tally.take(each), 0) for each in primitive.columns)
    weights /= weights.max(initial=0)
    weights *= tally.spread(tally.total(weights) / tally.total(weights**2))
    counts = tally.counts(values * weights, weights, used)
    if not ((values == 0) | (values == 1)).all():
        return counts._replace(events=counts.events * np.nan, rarer=math.inf)
    return counts._replace(is_binary=False)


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


def of_amounts(
    tally: Tally,
    primitive: Primitive,
    used: Flags,
    *,
    usual: Floats,
    peer: Floats,
    of_all_rows: bool,
) -> Counts:
    """Events are departures from the usual value, all to one side. They are counted in steps of
    Σx² / Σx, which gives a binomial count their mean and variance, and is exact for two values.
    """
    values = np.atleast_2d(tally.take(primitive.columns[0]))
    # A column without a usual value can still be compared with one of rare events.
    has_usual = ~np.isnan(usual)
    least = np.fmin.reduce(values, axis=1, keepdims=True, initial=np.inf)
    usual = np.where(has_usual, usual, least)
    values = np.nan_to_num(values - usual)
    # A column without events borrows their coding from its peer.
    examples = values if values.any() else np.nan_to_num(np.atleast_2d(peer) - usual)
    highest = examples.max(axis=1, keepdims=True, initial=0)
    lowest = examples.min(axis=1, keepdims=True, initial=0)
    reach = highest + lowest
    # In units of the largest, so that no square overflows.
    largest = np.where(reach == 0, 1, reach)
    examples = examples / largest
    is_binary = ((examples == 0) | (examples == 1)).all(axis=1, keepdims=True)
    is_flag = is_binary & np.isin(usual, (0, 1)) & np.isin(usual + reach, (0, 1))
    reach = np.where(is_flag, 1 - 2 * usual, reach)
    rows = tally.total(used)
    is_valid = (highest * lowest == 0) & (reach != 0) & (is_flag | (rows >= LEAST_ROWS))
    is_total = primitive.properties.is_total
    if of_all_rows or (is_total and tally.is_clustered):
        # The number of rows is uncertain too, and so must add nothing.
        is_valid &= usual == 0

    # Rows without events borrow their size from the whole column.
    pooled = (examples**2).sum(axis=1, keepdims=True) / examples.sum(axis=1, keepdims=True)
    sizes = used * values / largest
    total = tally.total(sizes)
    squares = tally.total(sizes**2)
    step = squares / total
    # A few uneven events leave the step in doubt, so it is taken three standard errors higher.
    influence = sizes**2 / tally.spread(squares) - sizes / tally.spread(total)
    doubt = np.exp(3 * np.nan_to_num(tally.total(influence**2)) ** 0.5)
    step = np.where(step > 0, step, np.where(pooled > 0, pooled, 1))
    trials = np.ones_like(used) if of_all_rows else used
    counts = tally.counts(sizes / tally.spread(step), trials, trials, is_padded=of_all_rows)
    scale = counts.trials if is_total else 1.0
    can_be_rare = is_valid & has_usual & (is_binary | (2 * tally.total(sizes > 0) <= counts.trials))
    return counts._replace(
        events=np.where(is_valid, counts.events, np.nan),
        effective_trials=counts.effective_trials / doubt,
        rarer=np.where(can_be_rare, counts.rarer, np.inf),
        unit=scale * step * reach,
        offset=scale * usual,
        is_binary=is_binary,
    )


def of_rate(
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
        rarer=np.where(is_valid, counts.rarer, np.inf),
        unit=scale * step * counts.trials,
        is_binary=False,
    )
    return counts, fixed_at(scale * total)


COUNTERS = {"f1": _of_f1, "auc": _of_auc, "weighted_mean": _of_weighted}
