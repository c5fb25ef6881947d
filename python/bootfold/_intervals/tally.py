"""Totals over the rows and the units of some groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data.plan import Plan
from .._data.types import Array, Flags, Floats
from ..stats._primitives import Primitive
from .counts import Counts, cautious_effect, occurrences


def _totals(values: Array, lengths: Array) -> Floats:
    """Of consecutive runs of the last axis, which may be empty."""
    totals = np.zeros((*values.shape[:-1], len(lengths)))
    starts = np.cumsum(lengths) - lengths
    totals[..., lengths > 0] = np.add.reduceat(values, starts[lengths > 0], axis=-1, dtype=float)
    return totals


class Tally:
    """One row in every ``stride`` of a plan's groups, group by group and unit by unit. The last
    axis of each array runs over these rows, or else over the units or the groups.
    """

    def __init__(self, plan: Plan, stride: int) -> None:
        partition = plan.partition
        self.is_clustered = partition.is_clustered
        self._n_rows = -(-partition.n_rows[plan.groups] // stride)
        self._n_units = self._n_rows
        starts = np.cumsum(self._n_rows) - self._n_rows
        positions = stride * np.arange(self._n_rows.sum())
        positions += self.spread(partition.row_bounds[plan.groups] - stride * starts)
        if partition.clusters is not None:
            self._n_units = partition.n_units[plan.groups]
            first_units = np.cumsum(self._n_units) - self._n_units
            units = partition.clusters[positions] + self.spread(first_units)
            positions = positions[np.argsort(units, kind="stable")]
            self._unit_rows = np.bincount(units, minlength=self._n_units.sum())
        self._rows = positions if partition.rows is None else partition.rows[positions]
        self._padding: Any = 0.0
        if plan.padding is not None:
            self._padding = _totals(plan.padding, np.diff(partition.stratum_bounds))[plan.groups]

    def take(self, column: Array) -> Array:
        return column[..., self._rows]

    def used_by(self, primitive: Primitive) -> Flags:
        used = np.ones(len(self._rows), bool)
        if primitive.skipped is not None:
            used &= ~self.take(primitive.skipped)
        for condition in primitive.conditions:
            used &= condition.holds(self._rows)
        return used

    def spread(self, of_groups: Array) -> Array:
        """Each row's group's value."""
        return np.repeat(of_groups, self._n_rows, axis=-1)

    def total(self, of_rows: Array) -> Floats:
        return _totals(of_rows, self._n_rows)

    def by_unit(self, of_rows: Array) -> Array:
        return _totals(of_rows, self._unit_rows) if self.is_clustered else of_rows

    def total_of_units(self, of_units: Array) -> Floats:
        return _totals(of_units, self._n_units)

    def unit_size(self, is_counted: Flags) -> Floats:
        """How many of these rows share a unit, on average over the rows."""
        return self.total_of_units(self.by_unit(is_counted) ** 2) / self.total(is_counted)

    def counts_below(self, scores: Floats, kinds: Sequence[Flags]) -> list[Floats]:
        """For each row, the rows of each kind in its group that score less, with ties as half."""
        levels, ranks = np.unique(scores, return_inverse=True)
        if len(self._n_rows) > 1:
            groups = self.spread(np.arange(len(self._n_rows)))
            ranks = np.unique(groups * len(levels) + ranks, return_inverse=True)[1]
        found = []
        for is_of_kind in kinds:
            tied = np.bincount(ranks, is_of_kind)
            totals = self.total(is_of_kind)
            found.append((tied.cumsum() - tied / 2)[ranks] - self.spread(totals.cumsum() - totals))
        return found

    def counts(self, events: Array, trials: Array, used: Flags, is_padded: bool = False) -> Counts:
        """Of each row's events and trials. Units that differ more than chance count for less, by
        their design effect (Kish).
        """
        padding = self._padding if is_padded else 0.0
        n_events = self.total(events)
        n_trials = self.total(trials) + padding
        p = n_events / n_trials
        unit_events = self.by_unit(events)
        unit_trials = self.by_unit(trials)
        residuals = unit_events - np.repeat(p, self._n_units, axis=-1) * unit_trials
        between = self.total_of_units(residuals**2) + padding * p * p
        effect = np.where(p * (1 - p) > 0, between / (n_events * (1 - p)), 1)

        are_events_rarer = p <= 0.5
        of_events = self.total_of_units(unit_events > 0)
        of_others = self.total_of_units(unit_events < unit_trials) + padding
        rarer = np.where(are_events_rarer, of_events, of_others)
        rows = np.minimum(n_events, n_trials - n_events)
        all_units = self.total_of_units(unit_trials > 0) + padding
        effect = cautious_effect(effect, self.unit_size(used), rarer, all_units)
        return Counts(n_events, n_trials, n_trials / effect, occurrences(rows, rarer, all_units))
