"""Data, a statistic and a design, checked once, and cut into tasks of bounded memory."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.columns import Omit, either
from .._data.design import Design, Groups
from .._data.plan import Plan
from .._data.resources import Resources
from .._data.types import Array, Bounds
from .._intervals.auto import AUTO, Rule, needs_of
from .._intervals.case import Case
from .._intervals.distribution import Resampled
from ..stats._request import has_functions, request_from
from ..stats._scope import Scope
from ..stats._terms import Term
from .by_rows import rows_in_order
from .compiled import BuiltIns
from .evaluators import evaluator_of
from .failures import OK, STRATUM_OF_ONE, TOO_FEW_UNITS, Failures, lone_stratum
from .schemes.scheme import Scheme
from .task import Task
from .twins import built_in_twin

#: A task has about this many replicates at most, over all its groups and primitives.
_TASK_VALUES = 2**20


class TermResult(NamedTuple):
    """One term's estimates and replicates in some of the groups."""

    #: The position of its first statistic.
    first: int
    groups: Bounds
    case: Case
    resampled: Resampled


def _term_batches(
    terms: Sequence[tuple[int, Term]], most_outputs: int
) -> list[list[tuple[int, Term]]]:
    """The terms, each with the position of its first statistic. A wide one is cut up."""
    batches: list[list[tuple[int, Term]]] = []
    room = 0
    for first, term in terms:
        width = len(term.names)
        has_matrix = any(value.primitive.columns[0].ndim == 2 for value in term.inputs)
        step = max(most_outputs // len(term.inputs), 1) if has_matrix else width
        for start in range(0, width, step):
            part = term if step >= width else term.sliced(start, start + step)
            outputs = len(part.names) * len(part.inputs)
            if outputs > room:
                batches.append([])
                room = most_outputs
            batches[-1].append((first + start, part))
            room -= outputs
    return batches


class Problem:
    """A statistic bound to its samples and groups, which a scheme resamples task by task."""

    def __init__(
        self,
        statistic: Any,
        designs: Sequence[Design],
        scheme: Scheme,
        resources: Resources,
        *,
        omit: Omit,
        seed: int,
        vectorized: bool | None = None,
    ) -> None:
        self.designs = designs
        self.scheme = scheme
        self.resources = resources
        samples = [design.table for design in designs]
        request = request_from(statistic, samples, vectorized)
        scheme._check_design(designs, has_functions(request))
        reserved = [column for design in designs for column in design.columns]
        self.evaluator = evaluator_of(
            request,
            lambda built_ins: BuiltIns(built_ins, Scope(samples, omit, resources.quiet, reserved)),
            samples,
            omit=omit,
            vectorized=vectorized,
        )
        self.groups = Groups.of(designs, seed)
        self.dropped = [
            self.evaluator.unusable_rows(at, scheme._keeps_gaps) for at in range(len(designs))
        ]
        self.partitions = [
            design.partition(dropped, codes, self.groups.count)
            for design, dropped, codes in zip(designs, self.dropped, self.groups.codes, strict=True)
        ]
        self.n_clusters = sum(map(Design.count_clusters, designs, self.dropped)) or None
        #: For each group, whether it has enough to draw from.
        self.status = self._shortages()
        self.usable_groups = (self.status == OK).nonzero()[0]
        if not len(self.usable_groups):
            raise ValueError("no group has the 2 usable units that a bootstrap needs")
        if not isinstance(self.evaluator, BuiltIns):
            self.evaluator.learn(rows_in_order(self.plans(self.usable_groups), 0))
        self.names = self.evaluator.names

    def _shortages(self) -> Array:
        """Each group's status: OK, or why it has too few units. Without groups, that raises."""
        status = np.zeros(self.groups.count, np.int64)
        for design, partition in zip(self.designs, self.partitions, strict=True):
            least = self.scheme._least_units
            if not np.count_nonzero(is_short := partition.smallest_stratum < least):
                continue
            is_stratified = partition.n_strata > 1
            status[is_short & (status == OK)] = np.where(
                is_stratified, STRATUM_OF_ONE, TOO_FEW_UNITS
            )[is_short & (status == OK)]
            if self.groups.keys is not None:
                continue
            noun = "row" if design.clusters is None else "cluster"
            if design.strata is not None and is_stratified:
                stratum = design.strata.values()[
                    partition.strata[np.diff(partition.unit_bounds).argmin()]
                ]
                raise lone_stratum(stratum, noun)
            raise self.scheme._too_few(design.table.owner, partition.n_units.item(), noun)
        return status

    def plans(
        self,
        groups: Bounds,
        n_resamples: int = 0,
        padding: Sequence[Bounds] = (),
        is_shared: bool = False,
    ) -> list[Plan]:
        """A plan for each sample, of these groups."""
        seeds = self.groups.seeds[groups]
        return [
            Plan(
                partition=partition,
                groups=groups,
                seeds=seeds
                if len(self.partitions) == 1
                else _core.child_seeds(seeds, np.array([2**63 + sample], np.uint64)),
                n_resamples=n_resamples,
                padding=padding[sample] if padding else None,
                is_shared=is_shared,
            )
            for sample, partition in enumerate(self.partitions)
        ]

    def _group_batches(self, outputs: int, n_resamples: int) -> list[Bounds]:
        if len(self.usable_groups) == 1:
            return [self.usable_groups]
        n_units = sum(partition.n_units[self.usable_groups] for partition in self.partitions)
        batches = np.cumsum(outputs * (n_resamples + n_units)) // _TASK_VALUES
        return np.split(self.usable_groups, np.flatnonzero(np.diff(batches)) + 1)

    def _batches(self, n_resamples: int) -> Iterator[tuple[list[tuple[int, Term]], list[Plan]]]:
        """The terms and the plans of each task."""
        placed = list(zip(self.evaluator.firsts(), self.evaluator.terms, strict=True))
        can_split_terms = isinstance(self.evaluator, BuiltIns) and self.scheme._takes_some_terms
        # Only strata fix a size, so a group's total is drawn from the whole sample.
        by_random_size: dict[bool, list[tuple[int, Term]]] = {False: placed}
        if self.groups.keys is not None and self.scheme._draws_sizes:
            by_random_size = {}
            for first, term in placed:
                by_random_size.setdefault(not can_split_terms or term.is_total(), []).append(
                    (first, term)
                )
        for has_random_size, terms in by_random_size.items():
            padding = (
                list(map(Design.padding, self.designs, self.partitions)) if has_random_size else ()
            )
            batches = (
                _term_batches(terms, _TASK_VALUES // (n_resamples + 1) or 1)
                if can_split_terms
                else [terms]
            )
            for batch in batches:
                outputs = sum([len(term.names) * (len(term.inputs) or 1) for _, term in batch])
                for groups in self._group_batches(outputs, n_resamples):
                    yield (
                        batch,
                        self.plans(groups, n_resamples, padding, is_shared=len(batches) > 1),
                    )

    def resample(
        self, n_resamples: int, rules: Sequence[Rule] = (), *, jackknife: str | None = None
    ) -> Iterator[TermResult]:
        """Finds what the ``rules`` need. ``jackknife`` is "deleted" or "replaced" to have
        the values with every unit so treated."""
        batches = list(self._batches(n_resamples))
        for placed, plans in self.resources.steps(batches, len(batches)):
            cases = [
                Case(term, plans, self.scheme._drawn, self.resources.quiet) for _, term in placed
            ]
            task = Task(
                evaluator=self.evaluator,
                terms=[case.term for case in cases],
                designs=self.designs,
                plans=plans,
                resources=self.resources,
                needs=[{"jackknife"} if jackknife else needs_of(rules, case) for case in cases],
                deletions=0 if jackknife else self.scheme._deletions(n_resamples),
                is_reweighted=jackknife == "replaced",
            )
            for (first, _), case, resampled in zip(
                placed, cases, self.scheme._resample(task), strict=True
            ):
                is_function = rules is AUTO and case.drawn == "units" and not case.term.inputs
                if is_function and (twin := built_in_twin(task, case.term, resampled)):
                    unpadded = self.plans(plans[0].groups, n_resamples)
                    case = Case(twin, unpadded, case.drawn, case.core)
                case.columns = partial(self.evaluator.numbers, 0)
                yield TermResult(first, plans[0].groups, case, resampled)

    def estimates_of_short_groups(self) -> Array | float:
        """A function is not called with too few rows, for which it was hardly written."""
        if not isinstance(self.evaluator, BuiltIns):
            return math.nan
        return self.evaluator.estimates(
            self.plans(np.flatnonzero(self.status)), self.resources.quiet
        )

    def count_omitted(self, out: Array) -> None:
        """Adds each statistic's incomplete rows in each group to statistics × groups."""
        for first, term in zip(self.evaluator.firsts(), self.evaluator.terms, strict=True):
            for sample, design in enumerate(self.designs):
                flags = either(self.evaluator.omitted_rows(term, sample), design.missing)
                if flags is not None:
                    out[first : first + len(term.names)] += self.groups.count_rows(
                        flags, design, sample
                    )

    def failures(self, max_failed: float = 0.0) -> Failures:
        return Failures(
            self.evaluator.terms, self.names, max_failed, is_grouped=self.groups.keys is not None
        )
