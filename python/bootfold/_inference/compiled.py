"""Running built-in statistics in the core, and applying their arithmetic to what comes back."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._input.types import Floats
from .._statistics.terms import Leaf, Term, Value, split_outputs
from .design import Units
from .evidence import Deleted, Evidence

WITH_REPLACEMENT: _core.Scheme = ("units", 0.0, None)
_TINY = 1e-300


class Sample(NamedTuple):
    units: Units
    seed: int
    scheme: _core.Scheme = WITH_REPLACEMENT


class Job:
    """The compiled bootstrap of one group: a request for each sample, then evidence for each term."""

    def __init__(
        self,
        leaves: Sequence[Leaf],
        terms: Sequence[Term],
        samples: Sequence[Sample],
        studentized: Sequence[bool],
        deletions: int | None = None,
    ) -> None:
        self.leaves, self.terms, self.samples = leaves, terms, samples
        self.studentized, self.deletions = studentized, deletions
        #: The positions of each sample's leaves; a sample that no leaf reads is not drawn.
        self.members: dict[int, list[int]] = {}
        for index, leaf in enumerate(leaves):
            self.members.setdefault(leaf.sample, []).append(index)
        self.pairs: list[tuple[int, int]] = []
        if any(studentized):
            inputs = [
                {value.leaf for value in term.inputs()}
                for term, is_wanted in zip(terms, studentized, strict=True)
                if is_wanted
            ]
            self.pairs = sorted(
                {
                    (a, b)
                    for own in inputs
                    for a in own
                    for b in own
                    if a <= b and leaves[a].sample == leaves[b].sample
                }
            )

    def requests(self) -> list[_core.Request]:
        requests: list[_core.Request] = []
        for sample, members in self.members.items():
            units, seed, scheme = self.samples[sample]
            pairs = [(members.index(a), members.index(b)) for a, b in self.pairs if a in members]
            requests.append(
                (
                    [self.leaves[index].for_core() for index in members],
                    units,
                    scheme,
                    seed,
                    pairs,
                    self.deletions,
                )
            )
        return requests

    def _by_leaf(
        self, rows: Sequence[Floats]
    ) -> tuple[list[Floats], dict[tuple[int, int], Floats]]:
        """From each sample's rows: each leaf's values, and the roots of each pair's covariance."""
        values, roots = [rows[0]] * len(self.leaves), {}
        for members, own in zip(self.members.values(), rows, strict=True):
            first = 0
            for index in members:
                values[index] = own[:, first : (first := first + self.leaves[index].outputs)]
            for a, b in self.pairs:
                if a in members:
                    roots[a, b] = own[
                        :,
                        first : (
                            first := first + max(self.leaves[a].outputs, self.leaves[b].outputs)
                        ),
                    ]
        return values, roots

    def _deleted(
        self, outcomes: Sequence[_core.Outcome], estimates: list[Floats]
    ) -> list[tuple[list[Floats], Deleted]]:
        """While one sample loses a unit, the other samples' leaves stay at their estimates."""
        samples = []
        for members, (_, _, jackknife) in zip(self.members.values(), outcomes, strict=True):
            if jackknife is not None:
                own = dict(
                    zip(
                        members,
                        split_outputs([self.leaves[index] for index in members], jackknife[0].T),
                        strict=True,
                    )
                )
                values = [
                    own[index]
                    if index in own
                    else np.broadcast_to(estimate, (jackknife[2][-1], estimate.size))
                    for index, estimate in enumerate(estimates)
                ]
                samples.append((values, Deleted(*jackknife[:2], np.array(jackknife[2]))))
        return samples

    def evidence(self, outcomes: Sequence[_core.Outcome]) -> list[Evidence]:
        estimates, own_roots = self._by_leaf([outcome[0] for outcome in outcomes])
        drawn = [rest.reshape(first.size, -1).T for first, rest, _ in outcomes]
        if not all(map(len, drawn)):
            # A sample on which its statistics are undefined was not drawn.
            count = max(map(len, drawn))
            drawn = [
                own if len(own) else outcome[0].repeat(count, 0)
                for own, outcome in zip(drawn, outcomes, strict=True)
            ]
        replicates, roots = self._by_leaf(drawn)
        deleted = self._deleted(outcomes, estimates) if self.deletions is not None else []
        evidence = []
        for term, is_studentized in zip(self.terms, self.studentized, strict=True):
            jackknife = [
                own._replace(values=term.evaluate(values)) for values, own in deleted
            ] or None
            errors = (
                (_delta(term, estimates, own_roots).item(), _delta(term, replicates, roots))
                if is_studentized
                else None
            )
            evidence.append(
                Evidence(
                    term.evaluate(estimates).item(), term.evaluate(replicates), jackknife, errors
                )
            )
        return evidence


def run_jobs(jobs: Sequence[Job], n_resamples: int, core: _core.Resources) -> list[list[Evidence]]:
    outcomes = iter(
        _core.bootstrap([request for job in jobs for request in job.requests()], n_resamples, core)
    )
    return [job.evidence([next(outcomes) for _ in job.members]) for job in jobs]


def _delta(term: Term, values: list[Floats], roots: dict[tuple[int, int], Floats]) -> Floats:
    """The term's standard error for each row of values, from the leaves' covariances."""
    if isinstance(term, Value):
        return np.abs(roots[term.leaf, term.leaf][:, term.output])
    inputs, at_rest = sorted({value[:2] for value in term.inputs()}), term.evaluate(values)
    # The errors of inputs that do not vary are kept off zero, so that they can divide.
    errors = [np.abs(roots[leaf, leaf][:, output]) + _TINY for leaf, output in inputs]
    with np.errstate(all="ignore"):
        effects = np.empty((len(inputs), len(at_rest)))
        for effect, (leaf, output), error in zip(effects, inputs, errors, strict=True):
            # How far the term moves when this input moves by its standard error.
            moved, before = values[leaf].copy(), values[leaf][:, output]
            moved[:, output] += 1e-5 * error + 1e-9 * np.abs(before)
            change = term.evaluate([*values[:leaf], moved, *values[leaf + 1 :]]) - at_rest
            np.multiply(change, error / (moved[:, output] - before), out=effect)
            effect[error == _TINY] = 0.0
        scale = np.abs(effects).max(axis=0) + _TINY
        effects /= scale
        variance = np.einsum("ij,ij->j", effects, effects)
        for (i, a), (j, b) in itertools.combinations(enumerate(inputs), 2):
            if (a[0], b[0]) in roots:
                root = roots[a[0], b[0]][:, max(a[1], b[1])]
                correlation = (root / errors[i] * np.abs(root) / errors[j]).clip(-1, 1)
                variance += 2 * correlation * effects[i] * effects[j]
        return np.asarray(scale * np.sqrt(np.maximum(variance, 0.0)))
