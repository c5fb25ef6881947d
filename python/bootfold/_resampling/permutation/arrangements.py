"""The null distribution of one group of a permutation test: what moves, and how it is evaluated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._data.columns import SERIAL, gather
from ..._data.resources import Resources
from ..._data.table import Table, table_of
from ..._data.types import Array, Codes, Floats
from ...stats._terms import Leaf, Term, split_outputs, take_rows
from ..callback import Callback
from ..design import Part, Units
from ..resampled import in_tasks, kept_rows
from ..simulation import on_segments

_BATCH_ROWS = 2**16
_PROBES = 16


class Null(NamedTuple):
    observed: Floats
    #: A row for each permutation.
    values: Floats
    is_exact: bool
    #: A few rows of values with each sample from a different permutation, if there are samples.
    uncoupled: Floats


class Shuffle(NamedTuple):
    """Labels that are dealt out afresh among the units of each stratum."""

    part: Part
    labels: Codes
    n_resamples: int
    seed: int

    @property
    def units(self) -> Units:
        return self.part.units

    def rows(self) -> Codes:
        return (
            np.arange(self.units.n_rows, dtype=np.uint32)
            if self.part.rows is None
            else self.part.rows
        )

    def of_rows(self, labels: Codes) -> Codes:
        return labels if self.units.clusters is None else labels.take(self.units.clusters, axis=-1)

    def exact_count(self) -> int | None:
        return _core.fill_labels(
            np.empty(0, np.uint32), self.units, self.labels, self.n_resamples, 0, self.seed, SERIAL
        )

    def dealt(self, start: int, stop: int, core: _core.Resources = SERIAL) -> Codes:
        """A line for each permutation, with the label of each row."""
        labels = np.empty((stop - start, self.units.size), np.uint32)
        _core.fill_labels(
            labels.ravel(), self.units, self.labels, self.n_resamples, start, self.seed, core
        )
        return self.of_rows(labels)

    def batches(self, start: int, stop: int) -> list[tuple[int, int]]:
        return [
            (first, min(first + self.batch_size(), stop))
            for first in range(start, stop, self.batch_size())
        ]

    def batch_size(self) -> int:
        return max(_BATCH_ROWS // self.units.n_rows, 1)


def of_built_ins(
    leaves: Sequence[Leaf], terms: Sequence[Term], shuffle: Shuffle, resources: Resources
) -> Null:
    """Each leaf reads the rows of all the samples, with a weight of 1 for those of its own."""
    labels = shuffle.of_rows(shuffle.labels)
    count = int(labels.max()) + 1
    leaves = take_rows(leaves, [shuffle.part.rows] * count, resources.quiet)
    members = [
        [index for index, leaf in enumerate(leaves) if leaf.sample == sample]
        for sample in range(count)
    ]
    requests = [[leaves[index].for_core() for index in own] for own in members]
    drawn, exact = _core.permute(
        requests, shuffle.units, shuffle.labels, shuffle.n_resamples, shuffle.seed, resources.core
    )
    observed, values = [np.empty(0)] * len(leaves), [np.empty(0)] * len(leaves)
    for sample, own in enumerate(members):
        if own:
            as_observed = _core.evaluate(
                requests[sample],
                np.array([0, len(labels)], np.int64),
                (labels == sample).astype(np.float64),
                False,
                resources.quiet,
            )
            permuted = split_outputs(
                [leaves[index] for index in own],
                drawn[sample].reshape(-1, exact or shuffle.n_resamples).T,
            )
            for index, first, rest in zip(own, as_observed, permuted, strict=True):
                observed[index], values[index] = first[None], rest
    null = _null(terms, observed, values, exact is not None)
    picks = _uncoupled_picks(count, len(null.values), _PROBES)
    mixed = [rows[picks[leaf.sample]] for leaf, rows in zip(leaves, values, strict=True)]
    return null._replace(uncoupled=np.stack([term.evaluate(mixed) for term in terms], axis=1))


def _uncoupled_picks(n_samples: int, n_permutations: int, count: int) -> Array:
    """For each sample, ``count`` of the permutations, spread unlike those of the other samples."""
    steps = np.sqrt(np.arange(n_samples) + 0.382)[:, None] * np.arange(1, count + 1)
    return np.asarray(steps % 1 * n_permutations, np.intp)


def _null(
    terms: Sequence[Term], observed: Sequence[Floats], values: Sequence[Floats], is_exact: bool
) -> Null:
    return Null(
        np.concatenate([term.evaluate(observed) for term in terms]),
        np.stack([term.evaluate(values) for term in terms], axis=1),
        is_exact,
        np.empty((0, len(terms))),
    )


def rows_by_sample(rows: Codes, labels: Codes, count: int) -> list[Any]:
    """For each sample, its rows under each line of labels, in their order so that pairs line up."""
    return [kept_rows(rows, labels == sample) for sample in range(count)]


def _run_callback(
    callback: Callback, shuffle: Shuffle, partners: Codes | None, start: int, stop: int
) -> Floats:
    values, rows = [], shuffle.rows()
    for first, last in shuffle.batches(start, stop):
        labels = shuffle.dealt(first, last)
        values.append(
            callback.evaluate(
                rows_by_sample(rows, labels, len(callback.samples))
                if partners is None
                else [np.tile(rows, (len(labels), 1)), partners.take(labels)]
            )
        )
    return np.concatenate(values)


def of_function(
    callback: Callback, shuffle: Shuffle, partners: Codes | None, resources: Resources
) -> Null:
    """With ``partners`` it is a test of association: each label stands for that row of the second sample."""
    exact, estimate = shuffle.exact_count(), callback.answers.estimate
    step = shuffle.batch_size() if callback.is_vectorized else 1
    work = partial(_run_callback, callback, shuffle, partners)
    values = in_tasks(work, exact or shuffle.n_resamples, len(estimate), step, resources)
    uncoupled = values[:0]
    # Values that differ by rounding alone are few; the calls are spared otherwise.
    if partners is None and any(len(np.unique(column[:256])) <= 64 for column in values.T):
        rows = shuffle.rows()
        picks = _uncoupled_picks(len(callback.samples), len(values), _PROBES).tolist()
        samples = [
            [rows[shuffle.dealt(pick, pick + 1)[0] == sample] for pick in chosen]
            for sample, chosen in enumerate(picks)
        ]
        with np.errstate(all="ignore"):
            uncoupled = callback.evaluate(samples)
    return Null(estimate, values, exact is not None, uncoupled)


class Product(NamedTuple):
    """A leaf as a function of the sum of two columns' products, however the second is shuffled."""

    x: Floats
    y: Floats
    finish: Callable[[Floats], Floats]


def _centred_ranks(values: Floats) -> Floats:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts.cumsum() - (counts + len(values)) / 2)[codes]


def _standardized(values: Floats) -> Floats:
    values = values - _core.summarize(values)[0]
    mean, norm, _ = _core.summarize(values)
    return (values - mean) / (norm or np.nan)


def _as_product(leaf: Leaf, rows: Codes, partners: Codes) -> Product | None:
    if leaf.name not in ("corr", "spearman", "auc") or (
        leaf.mask is not None and not leaf.mask[rows].all()
    ):
        return None
    x, y = gather(leaf.columns[0], rows), gather(leaf.columns[1], partners)
    if leaf.name == "auc":
        is_positive = (x == leaf.options[0]).astype(np.float64)
        pairs = is_positive.sum() * (len(x) - is_positive.sum()) or np.nan
        return Product(is_positive, _centred_ranks(y), lambda ranks: 0.5 + ranks / pairs)
    if leaf.name == "spearman":
        x, y = _centred_ranks(x), _centred_ranks(y)
    return Product(_standardized(x), _standardized(y), lambda total: total.clip(-1, 1))


def of_products(
    leaves: Sequence[Leaf],
    terms: Sequence[Term],
    shuffle: Shuffle,
    partners: Codes,
    resources: Resources,
) -> Null | None:
    """Each leaf has a column of the first sample, and then one of the second. ``None`` unless, as
    in a correlation or an AUC, only one sum of each depends on the shuffle.
    """
    observed, values, rows = [], [], shuffle.rows()
    for leaf in leaves:
        if (
            shuffle.units.clusters is not None
            or (product := _as_product(leaf, rows, partners)) is None
        ):
            return None
        x, y, finish = product
        observed.append(finish(np.array([[np.einsum("i,i", x, y)]])))
        products = _core.permuted_products(
            x,
            y,
            shuffle.units,
            shuffle.labels,
            shuffle.n_resamples,
            shuffle.seed,
            resources.core,
        )
        values.append(finish(products)[:, None])
    return _null(terms, observed, values, shuffle.exact_count() is not None)


def of_association(
    statistic: Any,
    samples: Sequence[Table],
    shuffle: Shuffle,
    partners: Codes,
    resources: Resources,
) -> Null:
    """Built-ins on one table whose second part is shuffled, many permutations end to end."""
    rows, exact = shuffle.rows(), shuffle.exact_count()
    fixed: dict[int, Any] = {}

    def evaluate(labels: Codes) -> Floats:
        if len(labels) not in fixed:
            fixed[len(labels)] = samples[0].take(np.tile(rows, len(labels)))
        table = table_of((fixed[len(labels)], samples[1].take(partners.take(labels.ravel()))))
        return on_segments(statistic, [table], [[len(rows)] * len(labels)], False, resources.quiet)[
            1
        ]

    [observed] = evaluate(shuffle.of_rows(shuffle.labels)[None])
    step = shuffle.batch_size()
    values = np.empty((exact or shuffle.n_resamples, len(observed)))
    for start in resources.steps(starts := range(0, len(values), step), len(starts)):
        stop = min(start + step, len(values))
        values[start:stop] = evaluate(shuffle.dealt(start, stop, resources.quiet))
    return Null(observed, values, exact is not None, values[:0])
