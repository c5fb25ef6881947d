"""Where a bootstrap's evidence comes from: built-ins in the core, a Python function, or data that
are simulated afresh.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.columns import Omit, either
from .._data.resources import Resources
from .._data.table import Table, table_of
from .._data.types import Flags
from ..stats._expression import Statistic
from ..stats._request import bind, built_ins
from ..stats._scope import Scope
from ..stats._terms import ANYWHERE, Leaf, Range, Term, is_total, take_rows, why_undefined
from . import regression
from .callback import Callback
from .compiled import (
    WITH_REPLACEMENT,
    Job,
    Sample,
    run_jobs,
)
from .dependence import block_length
from .design import Design, Group
from .evidence import Evidence
from .methods import Rule, deletions_for, rule_for
from .resampled import Resampled
from .schemes import UNITS, Bayesian, Blocks, Parametric, Residuals, Scheme, Wild
from .simulation import FromData, Simulator

REWEIGHTED = 2**32


class Settings(NamedTuple):
    n_resamples: int
    method: str = "percentile"
    scheme: Scheme = UNITS
    #: Whether the jackknife is wanted for itself, and so must delete every unit.
    is_jackknife: bool = False
    #: Whether the rest of a stratum then takes the weight of the deleted unit.
    is_reweighted: bool = False

    def deletions(self, rules: Sequence[Rule]) -> int | None:
        """0 stands for every unit."""
        if self.is_reweighted:
            return REWEIGHTED
        return 0 if self.is_jackknife else deletions_for(rules, self.n_resamples)


class Findings(NamedTuple):
    """For one group: each statistic's evidence, and the rule for its interval."""

    evidence: list[Evidence]
    rules: list[Rule]
    block_length: float | None = None


def _draw_for(scheme: Scheme, n_rows: int, columns: Any) -> _core.Scheme:
    if not isinstance(scheme, Blocks):
        return ("dirichlet", 0.0, None) if isinstance(scheme, Bayesian) else WITH_REPLACEMENT
    return scheme.kind, block_length(scheme, n_rows, columns), None


def _longest(scheme: Scheme, draws: Iterable[_core.Scheme]) -> float | None:
    return max(length for _, length, _ in draws) if isinstance(scheme, Blocks) else None


class Source:
    """The names are known only once a function has been called."""

    names: tuple[str, ...] = ()
    is_scalar = True
    notes: Sequence[str] = ()
    designs: Sequence[Design] = ()

    def __init__(self, samples: Sequence[Table], settings: Settings, resources: Resources) -> None:
        self.samples, self.settings, self.resources = samples, settings, resources
        #: For each sample, the rows that no statistic can use.
        self.dropped: list[Flags | None] = [None] * len(samples)

    def run(self, groups: Sequence[Group]) -> list[Findings]:
        """For groups that have units to draw from."""
        raise NotImplementedError

    def estimates(self, group: Group) -> list[float]:
        """For a group that has not."""
        raise NotImplementedError

    def incomplete(self, index: int, sample: int) -> Flags | None:
        """The rows that a statistic skips."""
        return self.dropped[sample]

    def range(self, index: int) -> Range:
        return ANYWHERE

    def why_undefined(self, index: int) -> tuple[str, str]:
        return "the function returns NaN", "make it handle such data"

    def count_clusters(self) -> int | None:
        pairs = zip(self.designs, self.dropped, strict=True)
        return sum([design.count_clusters(dropped) or 0 for design, dropped in pairs]) or None

    def has_chance_sizes(self) -> bool:
        """Whether chance decided how many units each group has."""
        is_of_units = self.settings.scheme is UNITS or isinstance(self.settings.scheme, Bayesian)
        return is_of_units and self.designs[0].by is not None

    def among_all_groups(self, group: Group) -> Group:
        pairs = zip(self.designs, group.parts, strict=True)
        return group._replace(parts=[design.among_all_groups(part) for design, part in pairs])

    def omitted(self, designs: Sequence[Design], index: int) -> list[dict[Hashable, int]]:
        return [
            design.count_by_group(self.incomplete(index, sample))
            for sample, design in enumerate(designs)
        ]


class BuiltIns(Source):
    def __init__(
        self,
        statistic: Statistic | dict[str, Statistic],
        scope: Scope,
        settings: Settings,
        resources: Resources,
    ) -> None:
        super().__init__(scope.samples, settings, resources)
        self.scope, (self.names, self.terms, self.is_scalar) = scope, bind(statistic, scope)
        self.notes = scope.notes
        if isinstance(settings.scheme, Residuals | Wild):
            regression.check_leaves(settings.scheme, scope.leaves)
        # A series keeps its gaps, or rows far apart in time would become neighbours.
        # So does a total, since how many rows are complete is part of its uncertainty.
        keeps_gaps = isinstance(settings.scheme, Blocks) or any(
            leaf.name == "sum" for leaf in scope.leaves
        )
        if scope.incomplete and not keeps_gaps:
            for sample in range(len(self.samples)):
                own = [
                    scope.incomplete.get(index)
                    for index, leaf in enumerate(scope.leaves)
                    if leaf.sample == sample
                ]
                if own and not any(flags is None for flags in own):
                    self.dropped[sample] = np.logical_and.reduce(np.array(own))

    def incomplete(self, index: int, sample: int) -> Flags | None:
        if not self.scope.incomplete:
            return None
        leaves = {value.leaf for value in self.terms[index].inputs()}
        return either(
            *(
                self.scope.incomplete.get(leaf)
                for leaf in leaves
                if self.scope.leaves[leaf].sample == sample
            )
        )

    def range(self, index: int) -> Range:
        return self.terms[index].range

    def why_undefined(self, index: int) -> tuple[str, str]:
        return why_undefined(self.terms[index], self.scope.leaves)

    def _leaves(self, group: Group) -> list[Leaf]:
        if group.parts[0].rows is None and len(group.parts) == 1:
            return self.scope.leaves
        leaves = take_rows(
            self.scope.leaves, [part.rows for part in group.parts], self.resources.quiet
        )
        for index, leaf in enumerate(leaves):
            if (is_real := group.parts[leaf.sample].is_real) is not None:
                leaves[index] = leaf._replace(
                    mask=is_real if leaf.mask is None else leaf.mask & is_real
                )
        return [
            leaf if leaf.mask is None or not leaf.mask.all() else leaf._replace(mask=None)
            for leaf in leaves
        ]

    def estimates(self, group: Group) -> list[float]:
        values = [np.full((1, leaf.outputs), math.nan) for leaf in self.scope.leaves]
        for own, leaf in zip(values, self._leaves(group), strict=True):
            if rows := len(leaf.columns[0]):
                own[:] = _core.evaluate(
                    [leaf.for_core()],
                    np.array([0, rows], np.int64),
                    None,
                    False,
                    self.resources.quiet,
                )[0]
        return [term.evaluate(values).item() for term in self.terms]

    def _job(
        self, group: Group, terms: Sequence[Term]
    ) -> tuple[Job, list[Rule], list[float] | None]:
        (_, method, scheme, *_), core = self.settings, self.resources.quiet
        leaves, terms, estimates, degrees = self._leaves(group), terms, None, math.inf
        if scheme is UNITS:
            draws = [WITH_REPLACEMENT] * len(group.parts)
        elif isinstance(scheme, Residuals | Wild):
            leaves, terms, draw, estimates, degrees = regression.as_sums(
                scheme, leaves[0], terms, group.parts[0].units, core
            )
            draws = [draw]
        else:
            draws = [
                _draw_for(
                    scheme,
                    part.units.n_rows,
                    (column for leaf in leaves if leaf.sample == sample for column in leaf.columns),
                )
                for sample, part in enumerate(group.parts)
            ]
        samples = [
            Sample(part.units, group.seed_of(index), draws[index])
            for index, part in enumerate(group.parts)
        ]
        rules = [rule_for(method, scheme, group, term, leaves, core, degrees) for term in terms]
        return (
            Job(
                leaves,
                terms,
                samples,
                [rule.name == "studentized" for rule in rules],
                self.settings.deletions(rules),
            ),
            rules,
            estimates,
        )

    def run(self, groups: Sequence[Group]) -> list[Findings]:
        findings = self._run(groups, self.terms)
        if not self.has_chance_sizes():
            return findings
        totals = [
            index for index, term in enumerate(self.terms) if is_total(term, self.scope.leaves)
        ]
        if totals:
            padded = [self.among_all_groups(group) for group in groups]
            of_totals = self._run(padded, [self.terms[index] for index in totals])
            for whole, found in zip(findings, of_totals, strict=True):
                for index, evidence, rule in zip(totals, found.evidence, found.rules, strict=True):
                    whole.evidence[index] = evidence
                    whole.rules[index] = rule
        return findings

    def _run(self, groups: Sequence[Group], terms: Sequence[Term]) -> list[Findings]:
        plans, findings = [self._job(group, terms) for group in groups], []
        found = run_jobs(
            [job for job, _, _ in plans], self.settings.n_resamples, self.resources.core
        )
        for (job, rules, estimates), evidence in zip(plans, found, strict=True):
            if estimates is not None:
                evidence = [
                    own._replace(estimate=estimate)
                    for own, estimate in zip(evidence, estimates, strict=True)
                ]
            findings.append(
                Findings(
                    evidence,
                    rules,
                    _longest(self.settings.scheme, (own.scheme for own in job.samples)),
                )
            )
        return findings


class InPython(Source):
    """A statistic that gets each group's rows as data of their own."""

    def __init__(
        self,
        statistic: Any,
        samples: Sequence[Table],
        omit: Omit,
        vectorized: bool | None,
        settings: Settings,
        resources: Resources,
    ) -> None:
        super().__init__(samples, settings, resources)
        self.statistic, self.omit, self.vectorized = statistic, omit, vectorized
        if omit:
            self.dropped = [table.incomplete_rows() for table in samples]

    def _tables(self, group: Group) -> list[Table]:
        """In the data's own order, whatever that of the units."""
        return [
            table if part.rows is None else table_of(table.take(np.sort(part.rows)), table.owner)
            for table, part in zip(self.samples, group.parts, strict=True)
        ]

    def _learn_names(self, names: tuple[str, ...], is_scalar: bool) -> None:
        if self.names and names != self.names:
            raise ValueError(
                f"the statistic returned {self.names} for one group, but {names} for another"
            )
        self.names, self.is_scalar = names, is_scalar

    def _findings(self, group: Group) -> Findings:
        raise NotImplementedError

    def run(self, groups: Sequence[Group]) -> list[Findings]:
        return [self._findings(group) for group in self.resources.steps(groups, len(groups))]

    def estimates(self, group: Group) -> list[float]:
        """A function is not called with too few rows, for which it was hardly written."""
        return []


class Function(InPython):
    def _callback(self, group: Group) -> Callback:
        callback = Callback(self.statistic, self._tables(group), self.vectorized)
        self._learn_names(callback.answers.names, callback.answers.is_scalar)
        return callback

    def _findings(self, group: Group) -> Findings:
        (count, method, scheme, *_), callback = self.settings, self._callback(group)
        draws = [
            _draw_for(
                scheme,
                table.n_rows,
                (own.numbers() for own in table.columns() if not own.unlike_numbers()),
            )
            for table in callback.samples
        ]
        resampled = Resampled(callback, group, draws, self.designs)
        if self.has_chance_sizes() and resampled.is_total():
            group = self.among_all_groups(group)
            resampled = Resampled(callback, group, draws, self.designs)
        rule, estimate = (
            rule_for(method, scheme, group, None, (), self.resources.quiet),
            callback.answers.estimate,
        )
        is_defined = bool(np.isfinite(estimate).any())
        replicates = resampled.replicates(count if is_defined else 0, self.resources)
        deletions = self.settings.deletions([rule]) if is_defined else None
        if deletions == REWEIGHTED:
            deleted = resampled.reweighted_jackknife(self.resources)
        else:
            deleted = [] if deletions is None else resampled.jackknife(deletions, self.resources)
        evidence = [
            Evidence(
                value,
                replicates[:, index],
                [own._replace(values=own.values[:, index]) for own in deleted] or None,
            )
            for index, value in enumerate(estimate.tolist())
        ]
        return Findings(evidence, [rule] * len(evidence), _longest(scheme, draws))


class Simulated(InPython):
    """The parametric bootstrap."""

    def _findings(self, group: Group) -> Findings:
        scheme, tables = self.settings.scheme, self._tables(group)
        assert isinstance(scheme, Parametric)
        simulator = Simulator(self.statistic, tables, self.omit, self.vectorized)
        self._learn_names(simulator.names, simulator.is_scalar)
        self._ranges = simulator.ranges
        replicates = simulator.replicates(
            FromData(scheme.draw, tables), self.settings.n_resamples, group.seed, self.resources
        )
        rule = rule_for(self.settings.method, scheme, group, None, (), self.resources.quiet)
        return Findings(
            [
                Evidence(value, replicates[:, index])
                for index, value in enumerate(simulator.estimate.tolist())
            ],
            [rule] * len(self.names),
        )

    def range(self, index: int) -> Range:
        return self._ranges[index]

    def why_undefined(self, index: int) -> tuple[str, str]:
        return "it comes out as NaN", "check what draw returns"


def source_for(
    statistic: Any,
    samples: Sequence[Table],
    designs: Sequence[Design],
    omit: Omit,
    vectorized: bool | None,
    settings: Settings,
    resources: Resources,
) -> Source:
    compiled = built_ins(statistic, samples, vectorized)
    first = designs[0]
    settings.scheme._check(
        settings.method,
        compiled is None,
        len(samples),
        strata=first.strata,
        clusters=first.clusters,
    )
    source: Source
    if isinstance(settings.scheme, Parametric):
        source = Simulated(statistic, samples, omit, vectorized, settings, resources)
    elif compiled is None:
        source = Function(statistic, samples, omit, vectorized, settings, resources)
    else:
        reserved = [column for design in designs for column in design.columns]
        source = BuiltIns(
            compiled, Scope(samples, omit, resources.quiet, reserved), settings, resources
        )
    source.designs = designs
    return source
