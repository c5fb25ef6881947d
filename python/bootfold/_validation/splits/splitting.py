"""The ``cv`` argument: a number, a name, a splitter, or (train, test) pairs."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ... import _core
from ..._data.arguments import choice, integer, is_integer, refusal
from ..._data.seeds import seed_from
from ..._data.types import Array, Codes, Rng
from ..dataset import Dataset
from .batches import Batch, Split, batches_of
from .inner import InnerFolds, WholeCopies
from .splitter import Splitter
from .splitters import KFold, LeaveOneOut

_ALLOWED = 'a number of folds, "loo", "approximate-loo", a splitter, or (train, test) pairs'


def can_be_seeded(cv: Any) -> bool:
    """Whether ``cv`` draws, and leaves the seed to the call."""
    cv = cv.cv if isinstance(cv, InnerFolds) else cv
    return is_integer(cv) or (
        isinstance(cv, Splitter) and cv.seed is not None and not cv._is_seeded
    )


class Splitting:
    """The splits of one call. Go through them once: a foreign splitter may not repeat itself."""

    def __init__(self, cv: Any, dataset: Dataset, rng: Rng) -> None:
        self.dataset = dataset
        self.seed = seed_from(rng)
        self.is_approximate = False
        #: The number of rows that some split trains or tests on, once the batches are gone through.
        self.n_used = dataset.n_rows
        if isinstance(cv, WholeCopies):
            dataset.origins = cv.origins_of(dataset.native_X(), dataset.y_values)
            cv = cv.cv
        if isinstance(cv, str):
            self.is_approximate = choice("cv", cv, ("loo", "approximate-loo")) == "approximate-loo"
            cv = LeaveOneOut()
        elif is_integer(cv):
            cv = KFold(integer("cv", cv, 2), stratify=dataset.classes is not None, rng=self.seed)
        elif isinstance(cv, Splitter) and cv.seed is not None:
            if rng is not None and cv._is_seeded and cv.seed != self.seed:
                raise ValueError(
                    f"rng={rng!r} cannot be honoured, because {cv!r} has a seed of its own"
                )
            self.seed = cv.seed if rng is None else self.seed
        elif isinstance(cv, type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
            raise TypeError(refusal("cv", _ALLOWED, cv))
        elif (
            rng is not None
            and getattr(cv, "random_state", 0) is None
            and getattr(cv, "shuffle", True)
        ):
            raise ValueError(f"rng={rng!r} cannot seed {cv!r}; give it a random_state")
        if dataset.origins is not None:
            if isinstance(cv, Splitter):
                cv = copy.copy(cv)
                cv.seed = self.seed
            cv = WholeCopies(cv, dataset.origins)
            # The approximation leaves out one copy at a time.
            self.is_approximate = False
        self.cv = cv

    def expected_count(self) -> int:
        """About how many splits there are, for the progress bar."""
        if isinstance(self.cv, Splitter):
            return self.cv._count(self.dataset.population)
        return len(self.cv) if hasattr(self.cv, "__len__") else int(getattr(self.cv, "n_splits", 1))

    def batches(self, core: _core.Resources) -> Iterator[Batch]:
        if not isinstance(self.cv, Splitter):
            return self._counting_rows(batches_of(self._foreign_splits(), self.dataset.n_rows))
        batches = self.cv._batches(self.dataset.population, self.seed, core)
        return batches if self.cv._uses_all_rows() else self._counting_rows(batches)

    def _counting_rows(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        is_used = np.zeros(self.dataset.n_rows, bool)
        for batch in batches:
            if batch.train is None:
                is_used[:] = True
            else:
                is_used[batch.train.rows] = True
                is_used[batch.test] = True
            yield batch
        self.n_used = int(np.count_nonzero(is_used))

    def _pairs(self) -> Iterable[tuple[Array, Array]]:
        dataset = self.dataset
        if hasattr(self.cv, "split"):
            groups = dataset.groups
            pairs = self.cv.split(
                dataset.native_X(), dataset.y_values, *([] if groups is None else [groups.codes])
            )
            return (
                (_rows(train, dataset.n_rows), _rows(test, dataset.n_rows)) for train, test in pairs
            )
        # The user's own pairs count the rows as they were passed, omitted ones included.
        return (
            (
                dataset.renumbered(_rows(train, dataset.n_passed)),
                dataset.renumbered(_rows(test, dataset.n_passed)),
            )
            for train, test in self.cv
        )

    def _foreign_splits(self) -> Iterator[Split]:
        """A new repeat starts whenever a row comes up for testing again."""
        n_rows = self.dataset.n_rows
        groups = self.dataset.groups
        repeat = 0
        was_tested = np.zeros(n_rows, bool)
        index = -1
        for index, (train, test) in enumerate(self._pairs()):
            if not (len(train) and len(test)):
                raise ValueError(
                    f"split {index} has no {'test' if len(train) else 'training'} rows"
                )
            in_training = np.zeros(n_rows, bool)
            in_training[train] = True
            if (shared := in_training[test]).any():
                raise ValueError(
                    f"split {index} both trains and tests on row "
                    f"{self.dataset.row_numbers[test[shared.argmax()]]}"
                )
            if (
                groups is not None
                and (shared := np.isin(groups.codes[test], groups.codes[train])).any()
            ):
                group = groups.levels[groups.codes[test[shared.argmax()]]]
                raise ValueError(
                    f"split {index} has group {group} on both sides; use a splitter that keeps "
                    "groups whole, such as bf.KFold"
                )
            if was_tested[test].any():
                repeat = repeat + 1
                was_tested[:] = False
            was_tested[test] = True
            is_rest = len(train) + len(test) == n_rows and _ascends(train) and _ascends(test)
            yield Split(test, None if is_rest else train, repeat)
        if index < 0:
            raise ValueError("cv gave no splits; if it is a generator, it may be used up")


def _ascends(rows: Array) -> bool:
    return bool((rows[1:] > rows[:-1]).all())


def _rows(side: Any, n_rows: int) -> Codes:
    rows = np.asarray(side)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or (
        rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows)
    ):
        raise ValueError(
            refusal(
                "each side of a split", f"row numbers from 0 to {n_rows - 1:,}, or a mask", side
            )
        )
    return rows.astype(np.uint32)
