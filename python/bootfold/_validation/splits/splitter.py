"""What every splitter shares: its seed, and scikit-learn's protocol."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ... import _core
from ..._data.arguments import integer
from ..._data.columns import Column
from ..._data.resources import all_threads
from ..._data.seeds import seed_from
from ..._data.table import Table, check_aligned, vector_of
from ..._data.types import Array, Rng
from .batches import Batch, Population, Split, batches_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def row_count(X: Any) -> int:
    """The number of rows of ``X``, whose values are not read."""
    shape = getattr(X, "shape", None)
    return (
        len(next(iter(X.values())) if isinstance(X, dict) else X)
        if shape is None
        else int(shape[0])
    )


def aligned_columns(n_rows: int, X: Any, **given: Any) -> dict[str, Column]:
    """The given columns that are not ``None``, checked against the rows of ``X``."""
    tables = []
    columns = {}
    for name, values in given.items():
        if values is not None:
            tables.append(table := vector_of(values, name))
            if table.n_rows != n_rows:
                raise ValueError(
                    f"{name} has {table.n_rows:,} rows, but there are {n_rows:,} to split"
                )
            columns[name] = table.at(0)
    if hasattr(X, "iloc"):
        tables.insert(0, Table("X", (), n_rows))
        tables[0].index = X.index
    if len(tables) > 1:
        check_aligned(tables)
    return columns


class Splitter:
    """A splitter is its splits and their number; the rest is scikit-learn's protocol."""

    #: What the splits are drawn with, fixed at construction; ``None`` if nothing is drawn.
    seed: int | None = None
    stratify = False
    _is_seeded = False
    _settings: tuple[str, ...] = ()

    def _set_seed(self, rng: Rng) -> None:
        self.seed = seed_from(rng)
        self._is_seeded = rng is not None

    def _splits(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Split]:
        raise NotImplementedError

    def _batches(self, population: Population, seed: int, core: _core.Resources) -> Iterator[Batch]:
        return batches_of(self._splits(population, seed, core), population.n_rows)

    def _count(self, population: Population | None) -> int:
        raise NotImplementedError

    def _uses_all_rows(self) -> bool:
        return True

    def _population(self, X: Any, y: Any, groups: Any) -> Population:
        n_rows = row_count(X)
        y = y if self.stratify else None
        if y is None and groups is None:
            return Population(integer("the number of rows", n_rows, 0))
        columns = aligned_columns(n_rows, X, y=y, groups=groups)
        return Population(
            n_rows,
            columns.get("y"),
            None if groups is None else columns["groups"].complete_labels(),
        )

    def _pairs(
        self, population: Population, core: _core.Resources
    ) -> Iterator[tuple[Array, Array]]:
        for split in self._splits(population, self.seed or 0, core):
            yield split.pair(population.n_rows, core)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training rows and the test rows of each split. Groups stay on one side."""
        return self._pairs(self._population(X, y, groups), all_threads())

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

    def _pairs(
        self, population: Population, core: _core.Resources
    ) -> Iterator[tuple[Array, Array]]:
        for batch in self._batches(population, self.seed or 0, core):
            yield from batch.pairs(core)
