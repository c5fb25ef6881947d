"""What pieces must remember for a score interval: how many events there were, in how many trials."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._data.columns import SERIAL
from ..._data.plan import Plan
from ..._data.types import Array, Floats
from ..._intervals.case import Case
from ..._intervals.counts import LEAST_ROWS, OF_AMOUNTS, Counts, f1_curve, proportion_curve, rows_of
from ...stats._primitives import Primitive
from ...stats._terms import Term


def _rows(primitive: Primitive) -> Any:
    used = primitive.used_rows()
    return slice(None) if used is None else used


class Outcomes(NamedTuple):
    """Of one primitive. Its amounts are the values of its column, or else 0 and 1."""

    trials: float
    total: float
    squares: float
    #: The distinct amounts, also in rows that it does not use; three stand for any more.
    levels: frozenset[float] = frozenset([0.0, 1.0])
    #: Whether the amounts are whole, and none is negative.
    are_counts: bool = True

    @classmethod
    def of(cls, primitive: Primitive) -> Outcomes | None:
        """``None`` unless it may be a count of events."""
        if primitive.name in OF_AMOUNTS:
            is_one_column = len(primitive.columns) == primitive.columns[0].ndim == 1
            return cls._of_amounts(primitive) if is_one_column else None
        if primitive.name == "f1":
            rows = _rows(primitive)
            truth, predicted = (each[rows] == primitive.options[0] for each in primitive.columns)
            hits = int(np.count_nonzero(truth & predicted))
            return cls(int(np.count_nonzero(truth | predicted)), hits, hits)
        if not primitive.properties.is_proportion:
            return None
        plan = Plan(_core.Partition(primitive.n_rows), np.array([0]), np.zeros(1, np.uint64))
        found = _core.proportions([primitive], plan, of_all_rows=[False], resources=SERIAL)
        events, trials = (
            (0, 0) if found is None else np.nan_to_num([found.events, found.trials]).flat
        )
        return cls(trials, events, events)

    @classmethod
    def _of_amounts(cls, primitive: Primitive) -> Outcomes | None:
        column = primitive.columns[0]
        present = column if primitive.skipped is None else column[~primitive.skipped]
        if len(set(present[:16].tolist())) > 2 and (present[:16] % 1).any():
            return None
        distinct = _core.distinct(present, 2, SERIAL)
        levels = (
            [-1.0, 0.0, 1.0] if distinct is None else [present.item(row) for row, _ in distinct]
        )
        values = column[_rows(primitive)]
        are_counts = bool((np.abs(np.rint(present)) == present).all())
        squares = np.einsum("i,i", values, values).item()
        return cls(len(values), values.sum().item(), squares, frozenset(levels), are_counts)

    def plus(self, other: Outcomes) -> Outcomes:
        return Outcomes(
            trials=self.trials + other.trials,
            total=self.total + other.total,
            squares=self.squares + other.squares,
            levels=frozenset(sorted(self.levels | other.levels)[:3]),
            are_counts=self.are_counts and other.are_counts,
        )

    def in_steps(self, n_rows: int) -> tuple[float, float, float]:
        """The number of events, the amount of each, and that of a row without one."""
        if self.levels <= {0, 1}:
            return self.total, 1.0, 0.0
        if len(self.levels) == 2 and n_rows >= LEAST_ROWS:
            low, high = sorted(self.levels)
            return round((self.total - self.trials * low) / (high - low)), high - low, low
        if self.are_counts and self.total < self.trials / 2 and self.squares <= 3 * self.total:
            # For small counts, this step gives a binomial one the same mean and variance.
            step = self.squares / self.total if self.total else 1.0
            return self.total / step, step, 0.0
        return np.nan, 1.0, 0.0


def sets_of_rows(term: Term) -> list[list[int]] | None:
    """The positions of the term's primitives, by the rows that they use; ``None`` if those overlap."""
    primitives = term.primitives
    sets: dict[str, list[int]] = {}
    for position, primitive in enumerate(primitives):
        sets.setdefault(repr(rows_of(primitive)), []).append(position)
    is_claimed = np.zeros(primitives[0].n_rows if len(sets) > 1 else 0, bool)
    for first, *_ in sets.values() if len(sets) > 1 else ():
        used = primitives[first].used_rows()
        if used is None or (is_claimed & used).any():
            return None
        is_claimed |= used
    return list(sets.values())


class SummedCase(Case):
    """One term of data in pieces, which leave sums where data in memory have plans."""

    def __init__(self, term: Term, n_rows: Array, n_clusters: Array | None, is_plain: bool) -> None:
        super().__init__(term, (), "sums", SERIAL)
        self.n_rows = n_rows
        self.n_clusters = n_clusters
        self._is_plain = is_plain

    @property
    def n_units(self) -> Array:
        return self.n_rows if self.n_clusters is None else self.n_clusters

    def understatement(self) -> Any:
        return np.sqrt(self.n_units / np.maximum(self.n_units - 1, 1))

    def is_plain(self, sample: int) -> Any:
        return self._is_plain

    def counts(
        self,
        sets: Sequence[Sequence[int]],
        outcomes: Sequence[Sequence[Outcomes]],
        values: Sequence[Floats],
    ) -> dict[Primitive, Counts] | None:
        """``outcomes`` and ``values`` are each primitive's in each group, with the replicates."""
        primitives = self.term.primitives
        counts = {}
        for members in sets:
            events, *others = sorted(
                members, key=lambda at: sum(each.total for each in outcomes[at])
            )
            primitive = primitives[events]
            if not others:
                if primitive.is_count and not primitive.is_restricted:
                    return None
                found = self._alone(primitive, outcomes[events])
            elif self._is_rate([primitives[at] for at in members]):
                found = self._rate(outcomes[events], outcomes[others[0]], primitive)
                exposure = values[others[0]][None, :, 0]
                counts[primitives[others[0]]] = Counts(1, 1, 1, 0, unit=exposure, is_fixed=True)
            else:
                return None
            replicates = values[events] / (values[others[0]] if others else 1)
            counts[primitive] = self._by_replicates(found, replicates)
        return counts

    def _is_rate(self, primitives: Sequence[Primitive]) -> bool:
        are_alike = {each.name for each in primitives} in ({"sum"}, {"mean"})
        return len(primitives) == 2 and are_alike and not self.term.grows_with(primitives)

    def _alone(self, primitive: Primitive, outcomes: Sequence[Outcomes]) -> Counts:
        found = list(map(Outcomes.in_steps, outcomes, self.n_rows.tolist()))
        events, step, usual = np.transpose(found)[:, None]
        trials = np.array([[each.trials for each in outcomes]], np.float64)
        scale: Any = 1.0
        if primitive.properties.is_total:
            # How many rows meet its condition is uncertain too, so the others are trials as well.
            events = np.where((usual == 0) | (trials == self.n_rows), events, np.nan)
            scale = trials = self.n_rows[None].astype(np.float64)
        return Counts(
            events=events,
            trials=trials,
            effective_trials=trials,
            rarer=np.minimum(events, trials - events),
            unit=scale * step,
            offset=scale * usual,
            is_binary=[len(each.levels) <= 2 for each in outcomes],
            curve=f1_curve if primitive.name == "f1" else proportion_curve,
        )

    def _rate(
        self, events: Sequence[Outcomes], exposures: Sequence[Outcomes], primitive: Primitive
    ) -> Counts:
        """Counts in whole trials are binomial, and in any other exposure Poisson."""
        totals = np.array([[each.total if each.are_counts else np.nan for each in events]])
        trials = np.array([[each.total if each.are_counts else 1e9 for each in exposures]])
        rows = 1 if primitive.properties.is_total else np.array([each.trials for each in events])
        # Totals of a like size are not events and their trials.
        totals[2 * totals > trials] = np.nan
        return Counts(totals, trials, trials, totals, unit=trials / rows, is_binary=False)

    def _by_replicates(self, counts: Counts, replicates: Floats) -> Counts:
        """Trials that go together count for less, by as much as the replicates show."""
        if self._is_plain and np.all(counts.is_binary):
            return counts
        events, trials = counts.events, counts.trials
        relative = np.nanvar(replicates[:, 1:], axis=1) / (replicates[:, 0] - counts.offset) ** 2
        effect = relative * events * trials / (trials - events)
        unit_size = self.n_rows / self.n_units
        effect = np.where(counts.rarer > 0, np.fmax(effect, 1), unit_size)
        return counts._replace(effective_trials=trials / effect, rarer=counts.rarer / effect)
