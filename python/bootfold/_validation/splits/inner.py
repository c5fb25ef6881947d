"""Stand-ins for the ``cv`` of a model with inner folds, which know what its ``fit`` is not told."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._data.types import Array
from .splitter import row_count


class InnerFolds:
    def __init__(self, cv: Any) -> None:
        self.cv = cv

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        raise NotImplementedError

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if X is None:
            return int(self.cv.get_n_splits())
        return sum(1 for _ in self.split(X, y))


class WholeGroups(InnerFolds):
    """A splitter with the groups of the rows that it will be given."""

    def __init__(self, cv: Any, groups: Array) -> None:
        super().__init__(cv)
        self.groups = groups

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        yield from self.cv.split(X, y, self.groups)


class WholeCopies(InnerFolds):
    """Splits the distinct rows of a resample, and sends every copy where its row went."""

    def __init__(self, cv: Any, origins: Array | None) -> None:
        super().__init__(cv)
        #: The row of the data that each row is a copy of; ``None`` if a model between resamples.
        self.origins = origins

    def origins_of(self, X: Any, y: Any) -> Array:
        """Where the origins are lost, rows that are equal in every value count as copies."""
        if self.origins is not None and len(self.origins) == row_count(X):
            return self.origins
        if hasattr(X, "tolil"):
            lists = X.tolil()
            rows = list(zip(lists.rows, lists.data, strict=True))
        else:
            rows = np.asarray(X, object).tolist()
        responses = [None] * len(rows) if y is None else np.asarray(y).tolist()
        seen: dict[bytes, int] = {}
        keys = map(pickle.dumps, zip(rows, responses, strict=True))
        return np.array([seen.setdefault(key, len(seen)) for key in keys])

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        _, firsts, codes = np.unique(self.origins_of(X, y), return_index=True, return_inverse=True)
        rows = np.arange(len(codes))
        distinct_y = None if y is None else np.asarray(y)[firsts]
        for sides in self.cv.split(np.zeros((len(firsts), 1)), distinct_y):
            train, test = (
                np.repeat(rows, np.bincount(side, minlength=len(firsts))[codes]) for side in sides
            )
            yield train, test
