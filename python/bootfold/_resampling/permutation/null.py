"""The null distribution of a permutation test, in the core or by handing an evaluator rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._data.columns import SERIAL
from ..._data.plan import Plan, Units, group_rows
from ..._data.resources import Resources
from ..._data.types import Array, Codes, Flags, Floats
from ...stats._primitives import split_outputs
from ...stats._terms import Term, primitives_of
from ..compiled import evaluate
from ..evaluator import Evaluator, Rows
from ..in_core import split_covariances
from ..layout import kept_rows
from ..workers import evaluate_rows
from .pool import Arrangement
from .studentize import Permuted, Pivot

_PROBES = 16


class Null(NamedTuple):
    """Arrays of statistics × groups, and then permutations."""

    observed: Floats
    #: NaN past a group's last.
    values: Floats
    #: For each group.
    counts: Array
    is_exact: Flags
    #: A few values with each sample from a different permutation, or none.
    uncoupled: Floats


def _uncoupled_picks(n_samples: int, counts: Array) -> Array:
    """For each sample and group, a few permutations, spread unlike those of the other samples."""
    steps = np.sqrt(np.arange(n_samples) + 0.382)[:, None, None] * np.arange(1, _PROBES + 1)
    return np.asarray(steps % 1 * counts[:, None], np.intp)


def joined(observed: Floats, values: Floats) -> Floats:
    """The observed arrangement and then the permuted ones, along the last axis."""
    return np.concatenate([observed[..., None], values], axis=-1)


def permute_primitives(
    terms: Sequence[Term],
    pivots: Sequence[Pivot],
    arrangement: Arrangement,
    plan: Plan,
    resources: Resources,
) -> tuple[Permuted, Array]:
    """What the terms and the pivots need of the core, and each group's number of permutations."""
    needed = (each for pivot in pivots for each in pivot.primitives)
    primitives = list(dict.fromkeys([*primitives_of(terms), *needed]))
    positions = {primitive: position for position, primitive in enumerate(primitives)}
    pairs = list(dict.fromkeys(pair for pivot in pivots for pair in pivot.pairs))
    if arrangement.partners is None:
        found = _core.permute(
            primitives,
            plan,
            arrangement.labels,
            n_samples=arrangement.n_samples,
            pairs=[(positions[a], positions[b]) for a, b in pairs],
            resources=resources.core,
        )
    else:
        found = _core.associate(primitives, plan, studentize=bool(pivots), resources=resources.core)
    outputs = joined(found.observed, found.values)
    rest = outputs[sum(primitive.outputs for primitive in primitives) :]
    permuted = Permuted(
        values=split_outputs(primitives, outputs),
        covariances=split_covariances(pairs, rest),
        correlations={} if arrangement.partners is None else split_outputs(primitives, rest),
        is_exact=found.is_exact,
    )
    return permuted, found.counts


def of_primitives(terms: Sequence[Term], permuted: Permuted, counts: Array, n_samples: int) -> Null:
    picks = 1 + _uncoupled_picks(n_samples, counts)
    groups = np.arange(len(counts))[:, None]
    uncoupled = {
        each: permuted.values[each][:, groups, picks[each.sample]] for each in primitives_of(terms)
    }
    values = evaluate(terms, permuted.values)
    return Null(
        observed=values[..., 0],
        values=values[..., 1:],
        counts=counts,
        is_exact=permuted.is_exact,
        uncoupled=evaluate(terms, uncoupled),
    )


class Shuffle:
    """The labels of one group, which are dealt out afresh among the units of each stratum."""

    def __init__(self, arrangement: Arrangement, plan: Plan, position: int) -> None:
        partition = plan.partition
        group = plan.groups[position]
        start, stop = partition.unit_bounds[partition.stratum_bounds[group : group + 2]]
        self.units = Units.of(partition, group)
        self.labels = arrangement.labels[start:stop]
        self.partners = None if arrangement.partners is None else arrangement.partners[start:stop]
        self.n_samples = arrangement.n_samples
        self.n_resamples = plan.n_resamples
        self.seed = int(plan.seeds[position])
        rows = group_rows(partition, group)
        self.rows = np.arange(self.units.n_rows, dtype=np.uint32) if rows is None else rows
        self.unit_of_row = self.units.clusters
        if arrangement.n_pairs and self.unit_of_row is not None:
            # Pair by pair, so that the samples' rows line up however their clusters are swapped.
            order = np.argsort(self.rows % arrangement.n_pairs, kind="stable")
            self.rows = self.rows[order]
            self.unit_of_row = self.unit_of_row[order]

    def _fill(self, labels: Codes, first: int) -> int | None:
        return _core.fill_labels(
            labels,
            self.units,
            self.labels,
            n_resamples=self.n_resamples,
            first=first,
            seed=self.seed,
            resources=SERIAL,
        )

    def exact_count(self) -> int | None:
        """The number of arrangements, if they are few enough to list."""
        return self._fill(np.empty(0, np.uint32), 0)

    def _samples(self, labels: Codes) -> list[Rows]:
        """Each sample's rows under each line of the units' labels."""
        if self.unit_of_row is not None:
            labels = labels.take(self.unit_of_row, axis=-1)
        if self.partners is not None:
            return [Rows(np.tile(self.rows, (len(labels), 1))), Rows(self.partners.take(labels))]
        return [Rows(kept_rows(self.rows, labels == sample)) for sample in range(self.n_samples)]

    def observed(self) -> list[Rows]:
        return [Rows(list(lines)) for lines, _ in self._samples(self.labels[None])]

    def permuted(self, start: int, stop: int) -> list[Rows]:
        labels = np.empty((stop - start, self.units.size), np.uint32)
        self._fill(labels.ravel(), start)
        return self._samples(labels)

    def uncoupled(self, count: int) -> list[Rows]:
        picks = _uncoupled_picks(self.n_samples, np.array([count]))[:, 0].tolist()
        return [
            Rows([self.permuted(pick, pick + 1)[sample].lines[0] for pick in chosen])
            for sample, chosen in enumerate(picks)
        ]


def by_rows(evaluator: Evaluator, shuffles: Sequence[Shuffle], resources: Resources) -> Null:
    exact = [shuffle.exact_count() for shuffle in shuffles]
    counts = np.array([count or shuffles[0].n_resamples for count in exact])
    observed = np.empty((len(evaluator.names), len(shuffles)))
    values = np.full((*observed.shape, counts.max()), np.nan)
    uncoupled = np.full((*observed.shape, _PROBES), np.nan)
    for group, shuffle in enumerate(resources.steps(shuffles, len(shuffles))):
        observed[:, group] = evaluator.on_rows(shuffle.observed())[:, 0]
        found = evaluate_rows(evaluator, shuffle.permuted, int(counts[group]), resources)
        values[:, group, : counts[group]] = found
        # Values that differ by rounding alone are few; the calls are spared otherwise.
        if shuffle.partners is None and any(len(np.unique(line[:256])) <= 64 for line in found):
            with np.errstate(all="ignore"):
                uncoupled[:, group] = evaluator.on_rows(shuffle.uncoupled(counts[group]))
    return Null(
        observed, values, counts, np.array([count is not None for count in exact]), uncoupled
    )
