"""pandas, Polars and Arrow, through narwhals. This module loads when the first of them is seen."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .. import _core
from .columns import SAME_NAMES, Column, Labels, as_floats, encode, in_order
from .identity import unambiguous
from .resources import all_threads
from .storable import storable
from .types import Array, Flags, Floats


def wrap(data: Any) -> nw.DataFrame[Any] | nw.Series[Any] | None:
    # narwhals knows Arrow's tables and chunked arrays, but not their single-chunk forms.
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(
        data, arrow.RecordBatch | arrow.Array
    ):
        data = arrow.chunked_array([data]) if isinstance(data, arrow.Array) else arrow.table(data)
    try:
        wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(SAME_NAMES) from error
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError("a lazy table cannot be used here; collect it first")
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def index_of(wrapped: nw.DataFrame[Any] | nw.Series[Any]) -> Any:
    return nw.maybe_get_index(wrapped)


def _types(table: nw.DataFrame[Any]) -> Any:
    """Not narwhals's schema, which fails on some of Arrow's types and takes others for one."""
    if not table.implementation.is_pandas_like():
        return table.implementation, table.to_native().schema
    columns = [SeriesColumn(name, "", table.get_column(name)) for name in table.columns]
    return table.implementation, [(column.name, column.source.dtype) for column in columns]


def concatenated(parts: Sequence[Any]) -> Any:
    """In their own type, with a fresh index; ``None`` if they differ in library or column types."""
    is_series = isinstance(parts[0], nw.Series)
    tables = [
        part.alias("values").to_frame() if isinstance(part, nw.Series) else part for part in parts
    ]
    if any(_types(table) != _types(tables[0]) for table in tables):
        return None
    whole = nw.maybe_reset_index(nw.concat(tables))
    return (whole["values"].alias(parts[0].name) if is_series else whole).to_native()


def pandas_series(values: Array, index: Any, name: Hashable) -> Any:
    return nw.dependencies.get_pandas().Series(values, index=index, name=name)


def build(columns: dict[str, Any], backend: Any) -> Any:
    stored = {
        name: storable(values, backend == "pandas") if isinstance(values, list) else values
        for name, values in columns.items()
    }
    return nw.from_dict(stored, backend=backend).to_native()


class SeriesColumn(Column):
    source: nw.Series[Any]

    def __init__(self, name: Hashable, title: str, source: nw.Series[Any]) -> None:
        self._dictionary = None
        self._is_nested = False
        if (chunks := _arrow_chunks(source)) is not None:
            from . import arrow

            if arrow.is_dictionary(chunks):
                self._dictionary = chunks
            if (plain := arrow.decoded(chunks)) is not chunks:
                source = nw.from_native(plain, series_only=True)
            self._is_nested = arrow.is_nested(plain)
        self._dtype = source.dtype
        self._is_nested |= self._dtype.is_nested()
        super().__init__(name, title, source)

    def values(self) -> Array:
        if self._is_nested:
            raise TypeError(f"{self.title} holds lists or records, but single values are needed")
        if self._dtype in (nw.Int128, nw.UInt128):
            return np.array(self.source.to_list(), object)
        return np.asarray(self.source.to_numpy())

    def _find_missing(self) -> Flags | None:
        if self._dtype.is_float():
            return super()._find_missing()
        return (
            np.asarray(self.source.is_null().to_numpy(), bool) if self.source.null_count() else None
        )

    def _is_text(self) -> bool:
        # narwhals calls a pandas column of objects text after a look at its first values.
        return (
            self._dtype == nw.String and getattr(self.source.to_native(), "dtype", "") != "object"
        )

    def has_categorical_type(self) -> bool:
        return self._dictionary is not None or self._dtype in (nw.Categorical, nw.Enum)

    def declares(self, level: Any) -> bool:
        if self._dictionary is not None:
            from . import arrow

            return level in arrow.categories(self._dictionary)
        return self.has_categorical_type() and level in self.source.cat.get_categories().to_list()

    def _find_unlike(self) -> str | None:
        if self._dtype.is_numeric() or self._dtype == nw.Boolean:
            return None
        if self._is_nested:
            return "lists or records"
        if self._dtype in (nw.Categorical, nw.Enum):
            return Column(self.name, self.title, self.labels().levels).unlike_numbers()
        return "text" if self._is_text() else super()._find_unlike()

    def _read_numbers(self) -> Floats:
        if self._dtype == nw.Decimal:
            # By way of text, because the direct cast may miss the nearest float.
            return as_floats(self.source.cast(nw.String).cast(nw.Float64).to_numpy())
        if self._dtype.is_numeric() and (values := self.values()).dtype.kind in "iuf":
            return as_floats(values)
        return super()._read_numbers()

    def _read_labels(self, missing: Flags | None) -> Labels:
        # Nulls go first, because numpy would turn integers with nulls into floats.
        present = self.source if missing is None else self.source[np.flatnonzero(~missing)]
        if len(present) and (text := _arrow_text(present)) is not None:
            codes, texts = _core.factorize_arrow(text, all_threads())
            return Labels(codes, np.fromiter(texts, object, len(texts)))
        if len(present) and present.dtype in (nw.Categorical, nw.Enum):
            return _of_categories(present)
        labels = encode(SeriesColumn(self.name, self.title, present).values())
        if getattr(present.dtype, "time_zone", None) is None:
            return labels
        # numpy has no time zones.
        rows = np.empty(len(labels.levels), np.intp)
        rows[labels.codes] = np.arange(len(present))
        levels = np.fromiter(map(unambiguous, present[rows].to_list()), object, len(rows))
        if present.implementation.is_polars():
            # Polars drops nanoseconds on the way to Python, so such times stay numpy's, in UTC.
            for code in np.flatnonzero(labels.levels != labels.levels.astype("M8[us]")):
                levels[code] = labels.levels[code]
        return Labels(labels.codes, levels)


def _arrow_chunks(series: nw.Series[Any]) -> Any:
    """The chunked array behind a column of PyArrow or pandas, if there is one."""
    native = series.to_native()
    if series.implementation.is_pandas_like() and getattr(native.dtype, "storage", "") == "pyarrow":
        return native.array.__arrow_array__()
    return native if series.implementation.is_pyarrow() else None


def _arrow_text(series: nw.Series[Any]) -> Any:
    """What offers Arrow's stream, if the series is text that lies in Arrow's memory."""
    native = _arrow_chunks(series) if series.implementation.is_pandas_like() else series.to_native()
    return native if series.dtype == nw.String and hasattr(native, "__arrow_c_stream__") else None


def _of_categories(series: nw.Series[Any]) -> Labels:
    """By each library's own codes, which narwhals does not offer."""
    native = series.to_native()
    if series.implementation.is_polars():
        codes, rows = _core.factorize(native.to_physical().to_numpy().astype(np.uint64))
        levels = native[rows].to_list()
    else:
        codes, found = native.factorize()
        levels = list(map(unambiguous, found.tolist()))
    return in_order(np.asarray(codes, np.uint32), np.fromiter(levels, object))
