"""Ways to split rows into training and test sets. They also serve as scikit-learn's ``cv=``."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import _core
from ..._data.arguments import flag, fraction, integer, is_integer, resample_count
from ..._data.columns import Labels
from ..._data.plan import Units
from ..._data.resources import Resources
from ..._data.seeds import seed_from
from ..._data.types import Array, Codes, Rng
from .batches import Batch, Population, Split
from .splitter import Partitioner, Splitter, aligned_columns

#: Numbers with more distinct values than this are taken for a continuous response.
_MOST_CLASSES = 20
#: Resamples are listed several at a time, with about this many rows between them.
_BAGGED_ROWS = 2**21


def _folding(
    population: Population, count: int, strata: Codes | None, seed: int | None
) -> _core.Folding:
    if count > population.unit_count():
        raise ValueError(
            f"n_splits={count} is more than the {population.units()}; it must be from 2 to "
            f"{population.unit_count():,}"
        )
    return population.n_rows, count, strata, population.groups and population.groups.codes, seed


def kfold_labels(
    n: int,
    n_splits: int,
    *,
    strata: Any = None,
    groups: Any = None,
    rng: Rng = None,
    n_jobs: int | None = None,
) -> Array:
    """Deal rows at random into folds of equal size.

    Parameters
    ----------
    n : int
        The number of rows.
    n_splits : int
    strata : array of shape (n,), optional
        Each stratum is spread evenly over the folds.
    groups : array of shape (n,), optional
        Each group stays in one fold.
    rng, n_jobs
        As in `bootstrap`.

    Returns
    -------
    ndarray of shape (n,)
        The fold of each row.

    Examples
    --------
    >>> np.bincount(bf.kfold_labels(10, 3, rng=1))
    array([4, 3, 3])
    """
    n = integer("n", n, 2)
    n_splits = integer("n_splits", n_splits, 2)
    columns = aligned_columns(n, None, strata=strata, groups=groups)
    population = Population(
        n, None, None if groups is None else columns["groups"].complete_labels()
    )
    codes = None if strata is None else columns["strata"].complete_labels().codes
    folding = _folding(population, n_splits, codes, _core.child_seed(seed_from(rng), 0))
    return _core.fold_labels(folding, Resources(n_jobs).quiet)


def _strata(population: Population, bin_size: int) -> Codes:
    """The classes of ``y``, or runs of ``bin_size`` neighbouring values of a continuous one."""
    y = population.y
    if y is None:
        raise ValueError("stratify=True needs y")
    labels = y.complete_labels()
    if population.is_classification or y.unlike_numbers() or len(labels.levels) <= _MOST_CLASSES:
        return labels.codes
    if population.groups is not None:
        bin_size = max(bin_size, math.ceil(population.n_rows / 10))
    # Equal values share a bin, or the order of the rows would decide between them.
    below = np.concatenate([[0], np.cumsum(np.bincount(labels.codes))[:-1]])
    return np.asarray(below // bin_size, np.uint32)[labels.codes]


class KFold(Partitioner):
    """Each of ``n_splits`` folds is tested once, by a model trained on the others.

    Parameters
    ----------
    n_splits : int
    repeats : int
        How many times to deal the folds afresh.
    shuffle : bool
        Without shuffling, plain folds are consecutive rows.
    stratify : bool
        Whether to spread each class of ``y`` evenly, or each quantile of a continuous ``y``.
    rng : int, SeedSequence or Generator, optional
        One splitter gives the same splits every time, seeded or not.

    Examples
    --------
    >>> [test.tolist() for _, test in bf.KFold(3, shuffle=False).split(range(6))]
    [[0, 1], [2, 3], [4, 5]]
    """

    _settings = ("n_splits", "repeats", "shuffle", "stratify")

    def __init__(
        self,
        n_splits: int = 10,
        repeats: int = 1,
        shuffle: bool = True,
        stratify: bool = False,
        rng: Rng = None,
    ) -> None:
        self.n_splits = integer("n_splits", n_splits, 2)
        self.repeats = resample_count(repeats, name="repeats")
        self.shuffle = flag("shuffle", shuffle)
        self.stratify = flag("stratify", stratify)
        if self.shuffle:
            self._set_seed(rng)
        elif rng is not None or repeats > 1:
            raise ValueError(
                "with shuffle=False nothing is drawn, so rng and repeats must be left unset"
            )

    def _count(self, population: Population | None) -> int:
        return self.n_splits * self.repeats

    def _batches(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Batch]:
        strata = _strata(population, self.n_splits) if self.stratify else None
        for repeat in range(self.repeats):
            dealing_seed = _core.child_seed(seed, repeat) if self.shuffle else None
            yield Batch.of_partition(
                *_core.fold_rows(_folding(population, self.n_splits, strata, dealing_seed), core),
                repeat,
            )


class HoldOut(Splitter):
    """A random part of the rows is tested by a model trained on the rest.

    Parameters
    ----------
    test_size : float or int
        The proportion of the rows to test, rounded up, or their number. With groups, it counts groups.
    repeats : int
        How many such splits to draw.
    stratify, rng
        As in `KFold`.

    Examples
    --------
    >>> [(len(train), len(test)) for train, test in bf.HoldOut(0.07, rng=1).split(range(100))]
    [(93, 7)]
    """

    _settings = ("test_size", "repeats", "stratify")

    def __init__(
        self, test_size: float = 0.5, repeats: int = 1, stratify: bool = False, rng: Rng = None
    ) -> None:
        self.test_size = (
            integer("test_size", test_size, 1)
            if is_integer(test_size)
            else fraction("test_size", test_size)
        )
        self.repeats = resample_count(repeats, name="repeats")
        self.stratify = flag("stratify", stratify)
        self._set_seed(rng)

    def _count(self, population: Population | None) -> int:
        return self.repeats

    def _splits(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Split]:
        units = population.unit_count()
        # 0.07 × 100 is a hair over 7 in floating point.
        size = (
            self.test_size
            if isinstance(self.test_size, int)
            else math.ceil(self.test_size * units * (1 - 1e-12))
        )
        if size >= units:
            raise ValueError(
                f"test_size={self.test_size} leaves none of the {population.units()} to train on"
            )
        strata = None
        if self.stratify:
            strata = _strata(population, math.ceil(units / min(size, units - size)))
            if population.groups is not None:
                strata = _group_strata(strata, population.groups)

        for repeat in range(self.repeats):
            tested = _core.hold_out((units, size), strata, _core.child_seed(seed, repeat), core)
            if population.groups is not None:
                tested = population.rows_where(np.bincount(tested, minlength=units) > 0)
            yield Split(tested, None, repeat)


def _group_strata(strata: Codes, groups: Labels) -> Codes:
    """Groups with a similar mix of strata, to the nearest quarter, make one stratum."""
    means = np.bincount(groups.codes, strata) / np.bincount(groups.codes)
    return np.round(4 * means).astype(np.uint32)


class LeaveOneOut(Partitioner):
    """Each row, or each group, is tested by a model trained on all the others.

    Examples
    --------
    >>> [train.tolist() for train, _ in bf.LeaveOneOut().split(range(3))]
    [[1, 2], [0, 2], [0, 1]]
    """

    def _count(self, population: Population | None) -> int:
        if population is None:
            raise ValueError("the number of leave-one-out splits depends on X")
        return population.unit_count()

    def _batches(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Batch]:
        n_rows = population.n_rows
        groups = population.groups
        if population.unit_count() < 2:
            raise ValueError(
                f"leave-one-out needs at least 2 to choose from, not {population.units()}"
            )
        if groups is None:
            yield Batch.of_partition(
                np.arange(n_rows, dtype=np.uint32), np.arange(n_rows + 1, dtype=np.int64)
            )
        else:
            yield Batch.of_partition(*_core.group_positions(groups.codes, len(groups.levels), core))


class OutOfBag(Splitter):
    """Each split trains on a bootstrap resample and tests the rows that it missed.

    A resample that misses no row is drawn again. With groups, whole groups are drawn.

    Parameters
    ----------
    n_resamples : int
    rng
        As in `KFold`.

    Examples
    --------
    >>> train, test = next(bf.OutOfBag(rng=1).split(range(10)))
    >>> len(train), set(train) & set(test)
    (10, set())
    """

    _settings = ("n_resamples",)

    def __init__(self, n_resamples: int = 200, rng: Rng = None) -> None:
        self.n_resamples = resample_count(n_resamples)
        self._set_seed(rng)

    def _count(self, population: Population | None) -> int:
        return self.n_resamples

    def _splits(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Split]:
        drawn = bootstrap_resamples(population, self.n_resamples, seed, core)
        resamples = ((train, missed) for train, missed in drawn if len(missed))
        for repeat, (train, missed) in zip(range(self.n_resamples), resamples, strict=False):
            yield Split(missed, train, repeat)


def bootstrap_resamples(
    population: Population, count: int, seed: int, core: _core.Resources
) -> Iterator[tuple[Codes, Codes]]:
    """Endlessly, the rows of a resample and the rows that it missed. About ``count`` are wanted."""
    units = population.unit_count()
    groups = population.groups
    if units < 2:
        raise ValueError(f"a bootstrap needs at least 2 to choose from, not {population.units()}")
    design = Units(population.n_rows, None if groups is None else groups.codes, (0, units))
    step = min(_BAGGED_ROWS // population.n_rows + 1, 64)
    for first in itertools.count(0, step):
        wanted = min(count - first, step) if first < count else step
        yield from _core.bags(design, wanted, _core.child_seed(seed, first), core)


class RollingOrigin(Splitter):
    """For data in time order: each split trains on the past and tests on what comes next.

    With groups, such as dates, everything counts in sorted groups, and rows may be in any order.

    Parameters
    ----------
    n_splits : int
    test_size : int, optional
        By default ``n // (n_splits + 1)``. The last test set ends with the data.
    gap : int
        How many rows to skip between training and testing.
    window : int, optional
        The most rows to train on; by default all the past.

    Examples
    --------
    >>> [(train.tolist(), test.tolist()) for train, test in bf.RollingOrigin(2, gap=1).split(range(6))]
    [([0], [2, 3]), ([0, 1, 2], [4, 5])]
    """

    _settings = ("n_splits", "test_size", "gap", "window")

    def __init__(
        self,
        n_splits: int = 5,
        test_size: int | None = None,
        gap: int = 0,
        window: int | None = None,
    ) -> None:
        self.n_splits = integer("n_splits", n_splits, 1)
        self.gap = integer("gap", gap, 0)
        self.test_size = None if test_size is None else integer("test_size", test_size, 1)
        self.window = None if window is None else integer("window", window, 1)

    def _count(self, population: Population | None) -> int:
        return self.n_splits

    def _uses_all_rows(self) -> bool:
        return self.window is None and self.gap == 0

    def _pairs(
        self, population: Population, core: _core.Resources
    ) -> Iterator[tuple[Array, Array]]:
        units = population.unit_count()
        size = self.test_size or max(units // (self.n_splits + 1), 1)
        if (needed := self.n_splits * size + self.gap + 1) > units:
            raise ValueError(
                f"{self!r} needs at least {needed:,}, but there are {population.units()}"
            )
        times = np.arange(units)
        # The splits are views of it, so a change to one would reach the others.
        times.setflags(write=False)
        for origin in range(units - self.n_splits * size, units, size):
            end = origin - self.gap
            train = times[max(end - self.window, 0) if self.window else 0 : end]
            test = times[origin : origin + size]
            if population.groups is not None:
                train, test = (
                    population.rows_where((side[0] <= times) & (times <= side[-1]))
                    for side in (train, test)
                )
            yield train, test

    def _splits(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Split]:
        return (Split(test, train, 0) for train, test in self._pairs(population, core))
