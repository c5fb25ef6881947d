"""Resampling built-ins in the core: one call for each sample, for all the groups and primitives."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from .. import _core
from .._data.plan import Draw
from .._data.types import Floats
from .._intervals.distribution import Jackknife, Resampled
from ..stats._primitives import Primitive, by_sample, split_outputs
from ..stats._terms import Term, Value, primitives_of
from .task import Task

#: The signed roots of the covariances of pairs of primitives.
Covariances: TypeAlias = dict[tuple[Primitive, Primitive], Floats]

_TINY = 1e-300


def resample_in_core(task: Task, draws: Sequence[Draw]) -> list[Resampled]:
    """Each term's estimates and replicates. A sample that no term reads is not drawn."""
    pairs = {
        (a, b): None
        for term, needs in zip(task.terms, task.needs, strict=True)
        if "errors" in needs
        for a, b in itertools.combinations_with_replacement(term.primitives, 2)
        if a.sample == b.sample
    }
    estimates: dict[Primitive, Floats] = {}
    replicates: dict[Primitive, Floats] = {}
    covariances: Covariances = {}
    replicate_covariances: Covariances = {}
    jackknives = {}
    for sample, members in by_sample(primitives_of(task.terms)).items():
        positions = {primitive: position for position, primitive in enumerate(members)}
        within = [pair for pair in pairs if pair[0].sample == sample]
        found = _core.resample(
            members,
            task.plans[sample],
            draws[sample],
            pairs=[(positions[a], positions[b]) for a, b in within],
            deletions=task.deletions if task.wants("jackknife") else None,
            is_reweighted=task.is_reweighted,
            resources=task.resources.core,
        )
        estimates |= split_outputs(members, found.estimates)
        replicates |= split_outputs(members, found.replicates)
        covariances |= split_covariances(within, found.covariances)
        replicate_covariances |= split_covariances(within, found.replicate_covariances)
        if (deleted := found.jackknife) is not None:
            jackknives[sample] = deleted, split_outputs(members, deleted.values)

    results = []
    for term, needs in zip(task.terms, task.needs, strict=True):
        estimate = term.evaluate(estimates)
        values = term.evaluate(replicates)
        error = errors = None
        if "errors" in needs:
            error = delta_method(term, estimates, covariances, estimate)
            errors = delta_method(term, replicates, replicate_covariances, values)
        samples = sorted({each.sample for each in term.primitives}) if "jackknife" in needs else ()
        jackknife = [_jackknife(term, *jackknives[sample], estimates) for sample in samples]
        turning_points = (
            term.turning_points(estimates, replicates) if "jackknife" in needs else None
        )
        results.append(
            Resampled(estimate, values, jackknife, error, errors, turning_points=turning_points)
        )
    return results


def split_covariances(pairs: Sequence[tuple[Primitive, Primitive]], roots: Floats) -> Covariances:
    """Each pair's part of the core's values, whose first axis runs over the outputs."""
    covariances = {}
    first = 0
    for a, b in pairs:
        covariances[a, b] = roots[first : first + max(a.outputs, b.outputs)]
        first += len(covariances[a, b])
    return covariances


def _jackknife(
    term: Term,
    deleted: _core.Jackknife,
    values: Mapping[Primitive, Floats],
    estimates: Mapping[Primitive, Floats],
) -> Jackknife:
    """While one sample loses a unit, the other samples' primitives stay at their estimates."""
    inputs = {}
    for primitive in term.primitives:
        if primitive in values:
            inputs[primitive] = values[primitive]
        else:
            sizes = np.diff(deleted.unit_bounds[deleted.stratum_bounds])
            inputs[primitive] = estimates[primitive].repeat(sizes, axis=1)
    return Jackknife(
        term.evaluate(inputs), deleted.frequencies, deleted.unit_bounds, deleted.stratum_bounds
    )


@np.errstate(all="ignore")
def delta_method(
    term: Term, values: Mapping[Primitive, Floats], covariances: Covariances, term_values: Floats
) -> Floats:
    """The standard error of each of ``term_values``."""

    def root(a: Value, b: Value) -> Floats:
        wider = a if a.primitive.outputs >= b.primitive.outputs else b
        return wider.pick(covariances[a.primitive, b.primitive])

    if term.bare is not None:
        return root(term.inputs[0], term.inputs[0])
    inputs = [value.pick(values[value.primitive]) for value in term.inputs]
    # The errors of inputs that do not vary are kept off zero, so that they can divide.
    errors = [np.abs(root(value, value)) + _TINY for value in term.inputs]
    effects = np.empty((len(inputs), *term_values.shape))
    for at, (before, error) in enumerate(zip(inputs, errors, strict=True)):
        # How far the term moves when this input moves by its standard error.
        after = before + (1e-5 * error + 1e-9 * np.abs(before))
        change = term.formula(*inputs[:at], after, *inputs[at + 1 :]) - term_values
        effects[at] = np.where(error == _TINY, 0.0, change * (error / (after - before)))
    scale = np.abs(effects).max(axis=0) + _TINY
    effects /= scale
    variance = np.einsum("i...,i...->...", effects, effects)
    for (i, a), (j, b) in itertools.combinations(enumerate(term.inputs), 2):
        if (a.primitive, b.primitive) in covariances:
            correlation = (root(a, b) / errors[i] * np.abs(root(a, b)) / errors[j]).clip(-1, 1)
            variance += 2 * correlation * effects[i] * effects[j]
    return np.asarray(scale * np.sqrt(np.maximum(variance, 0.0)))
