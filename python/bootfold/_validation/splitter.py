"""What every splitter shares: its seed, and scikit-learn's protocol."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .. import _core
from .._input.columns import Column, Labels
from .._input.resources import Resources
from .._input.seeds import seed_from
from .._input.table import vector_of
from .._input.types import Array, Rng
from .batches import Batch, Population

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def labels_of(values: Any, owner: str, n_rows: int) -> Labels | None:
    if values is None:
        return None
    column = _column(values, owner, n_rows)
    column.unusable_labels(omit=None)
    return column.labels()


def _column(values: Any, owner: str, n_rows: int) -> Column:
    column = vector_of(values, owner).at(0)
    if len(column) != n_rows:
        raise ValueError(f"{owner} has {len(column):,} rows, but there are {n_rows:,} to split")
    return column


class Splitter:
    """A splitter is its batches and their number; the rest is scikit-learn's protocol."""

    #: What the splits are drawn with, fixed at construction; ``None`` if nothing is drawn.
    seed: int | None = None
    _is_seeded = False
    _settings: tuple[str, ...] = ()

    def _set_seed(self, rng: Rng) -> None:
        self.seed, self._is_seeded = seed_from(rng), rng is not None

    def _batches(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Batch]:
        raise NotImplementedError

    def _count(self, population: Population | None) -> int:
        raise NotImplementedError

    def _population(self, X: Any, y: Any, groups: Any) -> Population:
        n_rows = (
            X.shape[0]
            if hasattr(X, "shape")
            else len(next(iter(X.values())) if isinstance(X, dict) else X)
        )
        looks_at_y = y is not None and getattr(self, "stratify", False)
        return Population(
            n_rows,
            _column(y, "y", n_rows) if looks_at_y else None,
            labels_of(groups, "groups", n_rows),
        )

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training rows and the test rows of each split. Groups stay on one side."""
        core = Resources().quiet
        for batch in self._batches(self._population(X, y, groups), self.seed or 0, core):
            yield from batch.pairs(core)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits that `split` yields."""
        return self._count(None if X is None else self._population(X, None, groups))

    def plot(self, X: Any, y: Any = None, groups: Any = None, ax: Axes | None = None) -> Axes:
        """Draw which rows each split trains and tests on."""
        from .._results import plots

        pairs = list(itertools.islice(self.split(X, y, groups), plots.MOST_SPLITS))
        return plots.splits(ax, pairs, self._population(X, None, None).n_rows)

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn's metadata routing for ``groups``."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def __repr__(self) -> str:
        settings = [f"{name}={getattr(self, name)!r}" for name in self._settings]
        return (
            f"{type(self).__name__}({', '.join(settings + [f'rng={self.seed}'] * self._is_seeded)})"
        )
