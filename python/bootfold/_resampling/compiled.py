"""Running built-in statistics in the core, and applying their arithmetic to what comes back."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.types import Array, Floats
from ..stats._terms import Leaf, Term, Value, split_outputs
from .design import Units
from .evidence import Deleted, Evidence

WITH_REPLACEMENT: _core.Scheme = ("units", 0.0, None)
_TINY = 1e-300
_UNSET = np.empty((0, 0))


class Sample(NamedTuple):
    units: Units
    seed: int
    scheme: _core.Scheme = WITH_REPLACEMENT


class Found(NamedTuple):
    """With a row for each resample, or one for the data."""

    #: For each leaf.
    values: list[Floats]
    #: For each pair of leaves, the signed roots of their covariances.
    roots: dict[tuple[int, int], Floats]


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
        self.pairs: dict[tuple[int, int], None] = {}
        for term, is_wanted in zip(terms, studentized, strict=True):
            own = sorted({value.leaf for value in term.inputs()}) if is_wanted else []
            for a, b in itertools.combinations_with_replacement(own, 2):
                if leaves[a].sample == leaves[b].sample:
                    self.pairs[a, b] = None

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

    def _by_leaf(self, outcomes: Sequence[_core.Outcome]) -> tuple[Found, Found]:
        """For the data, and for the resamples."""
        count = max([len(rest) // first.size for first, rest, _ in outcomes])
        observed, drawn = (
            Found([_UNSET] * len(self.leaves), {}),
            Found([_UNSET] * len(self.leaves), {}),
        )
        for members, (first, rest, _) in zip(self.members.values(), outcomes, strict=True):
            # A sample on which its statistics are undefined was not drawn.
            rest, stop = rest.reshape(first.size, -1).T if len(rest) else first.repeat(count, 0), 0
            for index in members:
                own = slice(stop, stop := stop + self.leaves[index].outputs)
                observed.values[index], drawn.values[index] = first[:, own], rest[:, own]
            for a, b in self.pairs:
                if a in members:
                    own = slice(
                        stop, stop := stop + max(self.leaves[a].outputs, self.leaves[b].outputs)
                    )
                    observed.roots[a, b], drawn.roots[a, b] = first[:, own], rest[:, own]
        return observed, drawn

    def _deleted(
        self, outcomes: Sequence[_core.Outcome], estimates: list[Floats]
    ) -> list[tuple[list[Floats], Any, Array]]:
        """While one sample loses a unit, the other samples' leaves stay at their estimates."""
        samples = []
        for members, (_, _, jackknife) in zip(self.members.values(), outcomes, strict=True):
            if jackknife is not None:
                rows, frequencies, bounds = jackknife
                own = iter(split_outputs([self.leaves[index] for index in members], rows.T))
                values = [
                    next(own)
                    if index in members
                    else np.broadcast_to(estimate, (bounds[-1], estimate.size))
                    for index, estimate in enumerate(estimates)
                ]
                samples.append((values, frequencies, np.array(bounds)))
        return samples

    def evidence(self, outcomes: Sequence[_core.Outcome]) -> list[Evidence]:
        (observed, drawn), evidence = self._by_leaf(outcomes), []
        deleted = None if self.deletions is None else self._deleted(outcomes, observed.values)
        for term, is_studentized in zip(self.terms, self.studentized, strict=True):
            estimate, replicates = term.evaluate(observed.values), term.evaluate(drawn.values)
            jackknife = (
                [
                    Deleted(term.evaluate(values), counts, bounds)
                    for values, counts, bounds in deleted
                ]
                if deleted
                else None
            )
            errors = (
                (_delta(term, observed, estimate).item(), _delta(term, drawn, replicates))
                if is_studentized
                else None
            )
            evidence.append(Evidence(estimate.item(), replicates, jackknife, errors))
        return evidence


def run_jobs(jobs: Sequence[Job], n_resamples: int, core: _core.Resources) -> list[list[Evidence]]:
    outcomes = iter(
        _core.bootstrap([request for job in jobs for request in job.requests()], n_resamples, core)
    )
    return [job.evidence([next(outcomes) for _ in job.members]) for job in jobs]


def _delta(term: Term, found: Found, at_rest: Floats) -> Floats:
    """The term's standard error beside each of its values, ``at_rest``, from the leaves' covariances."""
    values, roots = found
    if isinstance(term, Value):
        return roots[term.leaf, term.leaf][:, term.output]
    inputs = sorted({value[:2] for value in term.inputs()})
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
