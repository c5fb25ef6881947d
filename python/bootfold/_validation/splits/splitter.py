"""What every splitter shares: its seed, and scikit-learn's protocol."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ... import _core
from ..._input.columns import Column, Labels
from ..._input.resources import Resources
from ..._input.seeds import seed_from
from ..._input.table import Table, check_aligned, vector_of
from ..._input.types import Array, Rng
from .batches import Batch, Population, Split, batches_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def labels_and_response(
    X: Any, y: Any, **labels: Any
) -> tuple[int, Column | None, list[Labels | None]]:
    """The number of rows, ``y`` and each set of labels. Nothing of ``X`` is read but its rows."""
    n_rows = (
        X.shape[0]
        if hasattr(X, "shape")
        else len(next(iter(X.values())) if isinstance(X, dict) else X)
    )
    rows = Table("X", (), n_rows)
    rows.index = X.index if hasattr(X, "iloc") else None
    given = {
        name: vector_of(own, name) for name, own in ({"y": y} | labels).items() if own is not None
    }
    for table in given.values():
        if table.n_rows != n_rows:
            raise ValueError(
                f"{table.owner} has {table.n_rows:,} rows, but there are {n_rows:,} to split"
            )
    check_aligned([rows, *given.values()])
    return (
        n_rows,
        given["y"].at(0) if "y" in given else None,
        [given[name].at(0).complete_labels() if name in given else None for name in labels],
    )


class Splitter:
    """A splitter is its splits and their number; the rest is scikit-learn's protocol."""

    #: What the splits are drawn with, fixed at construction; ``None`` if nothing is drawn.
    seed: int | None = None
    _is_seeded = False
    _settings: tuple[str, ...] = ()

    def _set_seed(self, rng: Rng) -> None:
        self.seed, self._is_seeded = seed_from(rng), rng is not None

    def _splits(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Split]:
        raise NotImplementedError

    def _batches(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Batch]:
        return batches_of(self._splits(population, seed, core), population.n_rows)

    def _count(self, population: Population | None) -> int:
        raise NotImplementedError

    def _population(self, X: Any, y: Any, groups: Any) -> Population:
        n_rows, response, [grouping] = labels_and_response(
            X, y if getattr(self, "stratify", False) else None, groups=groups
        )
        return Population(n_rows, response, grouping)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training rows and the test rows of each split. Groups stay on one side."""
        core, population = Resources().quiet, self._population(X, y, groups)
        for split in self._splits(population, self.seed or 0, core):
            yield split.pair(population.n_rows, core)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits that `split` yields."""
        return self._count(None if X is None else self._population(X, None, groups))

    def plot(self, X: Any, y: Any = None, groups: Any = None, ax: Axes | None = None) -> Axes:
        """Draw which rows each split trains and tests on."""
        from ..._results import plots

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


class Partitioner(Splitter):
    """A splitter whose splits come whole partitions at a time, as batches."""

    def _splits(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Split]:
        for batch in self._batches(population, seed, core):
            yield from batch.splits()
