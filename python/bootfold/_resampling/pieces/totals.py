"""Sums that add from piece to piece, and the statistics that they give."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._data.types import Array, Floats
from ...stats._names import distinct_names
from ...stats._primitives import Primitive
from ...stats._terms import Term, primitives_of
from .census import Census
from .outcomes import Outcomes


def names_of_terms(terms: Sequence[Term]) -> tuple[str, ...]:
    return distinct_names(name for term in terms for name in term.names)


class Totals(NamedTuple):
    """Each array of sums has a line for the data, and then one for each replicate."""

    #: Their primitives have no data.
    terms: Sequence[Term]
    is_scalar: bool
    notes: tuple[str, ...]
    #: For each primitive.
    standardizations: list[_core.Standardizations]
    #: For each primitive, its sums and then its count of rows.
    sums: list[Floats]
    #: The total weight of the rows.
    rows: Floats
    #: For each term.
    n_omitted: Array
    #: What each column in use holds: numbers, text or other values.
    contents: dict[str, str]
    census: Census | None
    #: For each primitive, unless it counts no events.
    outcomes: list[Outcomes | None]
    #: For each term, its primitives by the rows that they use, unless those overlap.
    sets_of_rows: list[list[list[int]] | None]

    @property
    def primitives(self) -> list[Primitive]:
        return primitives_of(self.terms)

    def _restandardized(self, wanted: list[_core.Standardizations]) -> list[Floats]:
        parts = zip(self.primitives, self.standardizations, wanted, self.sums, strict=True)
        return [
            sums
            if old == new
            else _core.partial_restandardize(primitive, old, new, sums.ravel()).reshape(sums.shape)
            for primitive, old, new, sums in parts
        ]

    def standardizations_beside(
        self, others: list[_core.Standardizations], counts: Sequence[float]
    ) -> list[_core.Standardizations]:
        """For each primitive, those of whichever side has seen more of its rows."""
        parts = zip(self.standardizations, others, self.sums, counts, strict=True)
        return [ours if sums[0, -1] >= count else theirs for ours, theirs, sums, count in parts]

    def check_alike(self, terms: Sequence[Term]) -> None:
        ours, theirs = ([each.name for each in primitives_of(side)] for side in (self.terms, terms))
        if ours != theirs or names_of_terms(terms) != names_of_terms(self.terms):
            raise ValueError(
                f"these rows give the statistics {names_of_terms(terms)}, but earlier ones gave "
                f"{names_of_terms(self.terms)}"
            )

    def plus(self, other: Totals) -> Totals:
        self.check_alike(other.terms)
        for title, held in other.contents.items():
            if self.contents.get(title, held) != held:
                raise TypeError(
                    f"{title} holds {held} in these rows, but {self.contents[title]} in earlier "
                    "ones; give it one type throughout"
                )
        common = self.standardizations_beside(
            other.standardizations, [sums[0, -1] for sums in other.sums]
        )
        return self._replace(
            standardizations=common,
            sums=list(map(np.add, self._restandardized(common), other._restandardized(common))),
            rows=self.rows + other.rows,
            n_omitted=self.n_omitted + other.n_omitted,
            contents=self.contents | other.contents,
            census=self.census.plus(other.census) if self.census and other.census else None,
            outcomes=[
                a and b and a.plus(b) for a, b in zip(self.outcomes, other.outcomes, strict=True)
            ],
            sets_of_rows=[
                a and b for a, b in zip(self.sets_of_rows, other.sets_of_rows, strict=True)
            ],
        )

    def of_fixed_size(self, units: Floats) -> Totals:
        """Poisson weights let the number of units vary, which the bootstrap does not."""
        growth = np.where(units > 0, units / units[0], np.nan)[:, None]
        return self._replace(sums=[sums / growth for sums in self.sums])

    def within_stratum(self, units: Floats, size: float) -> Totals:
        """For units from a stratum of fixed size, which may be all of it. A stratum may be small,
        so this is the linear form of `of_fixed_size`, with an unbiased variance.
        """
        held = 1 - math.sqrt(max(1 - units[0] / size, 0))
        growth = 1 + held * (units / units[0] - 1)[:, None]
        spread = math.sqrt(size / (size - 1))
        return self._replace(
            sums=[sums[0] + spread * (sums - growth * sums[0]) for sums in self.sums]
        )

    def near_data(self) -> Totals:
        """With each resample moved nearly all the way to the data, where any statistic is linear."""
        return self._replace(sums=[sums[0] + 1e-3 * (sums - sums[0]) for sums in self.sums])

    def values(self) -> dict[Primitive, Floats]:
        """For each primitive, a line for each of its outputs."""
        parts = zip(self.primitives, self.standardizations, self.sums, strict=True)
        return {
            primitive: _core.partial_finish(primitive, standardizations, sums.ravel()).reshape(
                -1, len(sums)
            )
            for primitive, standardizations, sums in parts
        }

    def has_total(self) -> bool:
        return any(term.is_total() for term in self.terms)
