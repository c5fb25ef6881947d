"""Dataframes and series as tables.

Plain numbers in pandas and Polars are read without narwhals, which takes longer than a small call.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .base_table import Table
from .columns import SAME_NAMES, SERIAL, Column
from .types import Array

#: The most bytes of resamples to take at once.
_MOST_TAKEN = 2**22


def _wrap(data: Any) -> Any:
    from . import frames

    return frames.wrap(data)


class FrameTable(Table):
    def __init__(self, owner: str, source: Any, names: Sequence[Hashable]) -> None:
        super().__init__(owner, names, len(source))
        self.source = source

    @cached_property
    def wrapped(self) -> Any:
        return _wrap(self.source)

    def _series(self, position: int) -> Any:
        raise NotImplementedError

    def _is_plain(self, series: Any) -> bool:
        return False

    @cached_property
    def _bytes(self) -> float:
        return math.inf

    def _slice(self, taken: Any, start: int, length: int) -> Any:
        return taken.slice(start, length)

    def take_each(self, rows: Array) -> Iterable[Any]:
        # A short slice costs these libraries much less than a take does.
        if len(rows) < 8 or len(rows) * self._bytes > _MOST_TAKEN:
            return super().take_each(rows)
        taken = self.take(rows.ravel(), False)
        length = rows.shape[1]
        return (self._slice(taken, line * length, length) for line in range(len(rows)))

    def _read(self, position: int) -> Column:
        name = self.names[position]
        title = self._title(position)
        series = self._series(position)
        if self._is_plain(series):
            return Column(name, title, series.to_numpy())
        from .frames import SeriesColumn

        return SeriesColumn(name, title, _wrap(series))


class WrappedTable(FrameTable):
    """Arrow, and whatever else narwhals knows."""

    def __init__(self, owner: str, wrapped: Any) -> None:
        from . import frames

        self.is_vector = not hasattr(wrapped, "columns")
        self.index = frames.index_of(wrapped)
        super().__init__(owner, wrapped, [wrapped.name or 0] if self.is_vector else wrapped.columns)

    def _series(self, position: int) -> Any:
        return self.source if self.is_vector else self.source.get_column(self.names[position])

    @cached_property
    def _native(self) -> Any:
        from . import arrow

        native = self.source.to_native()
        return arrow.takeable(native) if self.source.implementation.is_pyarrow() else native

    def take(self, rows: Array, fresh_index: bool = True, core: _core.Resources = SERIAL) -> Any:
        return self._native.take(rows)

    @cached_property
    def _bytes(self) -> float:
        return self._native.nbytes if self.source.implementation.is_pyarrow() else math.inf


class PandasTable(FrameTable):
    def __init__(self, owner: str, source: Any) -> None:
        self.is_vector = source.ndim == 1
        self.index = source.index
        names = [source.name or 0] if self.is_vector else source.columns.tolist()
        if len(set(names)) < len(names):
            raise ValueError(SAME_NAMES)
        super().__init__(owner, source, names)

    def _series(self, position: int) -> Any:
        return self.source if self.is_vector else self.source[self.names[position]]

    def _is_plain(self, series: Any) -> bool:
        return _is_real(series.dtype)

    def numeric_array(self) -> Array | None:
        kinds = [self.source.dtype] if self.is_vector else set(self.source.dtypes.tolist())
        return self.source.to_numpy(np.float64) if all(map(_is_real, kinds)) else None

    @cached_property
    def _takeable(self) -> Any:
        """The data, without those encodings of Arrow from which no rows can be taken."""
        dtypes = [self.source.dtype] if self.is_vector else self.source.dtypes.tolist()
        positions = [index for index, dtype in enumerate(dtypes) if hasattr(dtype, "pyarrow_dtype")]
        if not positions:
            return self.source
        from .arrow import takeable_series

        if self.is_vector:
            return takeable_series(self.source)
        frame = self.source.copy(deep=False)
        for position in positions:
            frame.isetitem(position, takeable_series(self._series(position)))
        return frame

    def take(self, rows: Array, fresh_index: bool = True, core: _core.Resources = SERIAL) -> Any:
        taken = self._takeable.take(rows)
        return _renumbered(taken) if fresh_index else taken

    @cached_property
    def _bytes(self) -> float:
        return float(np.sum(self.source.memory_usage()))

    def _slice(self, taken: Any, start: int, length: int) -> Any:
        return _renumbered(taken.iloc[start : start + length].copy())

    def copy(self) -> Any:
        # ``take`` skips the copy where the rows are in order.
        return self.take(np.arange(self.n_rows)).copy()


def _renumbered(taken: Any) -> Any:
    taken.index = sys.modules["pandas"].RangeIndex(len(taken))
    return taken


def _is_real(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


class PolarsTable(FrameTable):
    def __init__(self, owner: str, source: Any) -> None:
        self.is_vector = len(source.shape) == 1
        super().__init__(owner, source, [source.name or 0] if self.is_vector else source.columns)

    def _series(self, position: int) -> Any:
        return self.source if self.is_vector else self.source.to_series(position)

    def _is_plain(self, series: Any) -> bool:
        kind = type(series.dtype).__name__
        return (
            kind in ("Float64", "Float32", "Int64", "Int32", "Boolean") and not series.null_count()
        )

    def numeric_array(self) -> Array | None:
        every = [self.source] if self.is_vector else self.source.get_columns()
        is_numeric = all(
            self._is_plain(series) and series.dtype == every[0].dtype for series in every
        )
        return self.source.to_numpy() if is_numeric else None

    def take(self, rows: Array, fresh_index: bool = True, core: _core.Resources = SERIAL) -> Any:
        return self.source[rows]

    @cached_property
    def _bytes(self) -> float:
        return float(self.source.estimated_size())


def _is_bare_extension(data: Any, pandas: Any) -> bool:
    """Whether it is a pandas array or index of a type that numpy would lose."""
    is_bare = isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray)
    return is_bare and not isinstance(data.dtype, np.dtype)


def frame_table(data: Any, owner: str) -> FrameTable | None:
    """``None`` if the data are no dataframe or series."""
    for library, kind in (("pandas", PandasTable), ("polars", PolarsTable)):
        if (module := sys.modules.get(library)) and isinstance(
            data, module.Series | module.DataFrame
        ):
            return kind(owner, data)
    if (pandas := sys.modules.get("pandas")) and _is_bare_extension(data, pandas):
        table = PandasTable(owner, pandas.Series(data, copy=False))
        table.index = None
        return table
    return None if (wrapped := _wrap(data)) is None else WrappedTable(owner, wrapped)
