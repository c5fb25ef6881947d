"""pandas, Polars and Arrow, through narwhals. This module loads when the first of them is seen."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .. import _core
from .columns import SAME_NAMES, Column, Labels, as_floats, encode, in_order
from .resources import all_threads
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


def concatenated(parts: Sequence[Any]) -> Any:
    """In their own type, with a fresh index; ``None`` if they differ in library or column types."""
    is_series = isinstance(parts[0], nw.Series)
    tables = [
        part.alias("values").to_frame() if isinstance(part, nw.Series) else part for part in parts
    ]
    if any(
        (table.implementation, table.schema) != (tables[0].implementation, tables[0].schema)
        for table in tables
    ):
        return None
    whole = nw.maybe_reset_index(nw.concat(tables))
    return (whole["values"].alias(parts[0].name) if is_series else whole).to_native()


def pandas_series(values: Array, index: Any, name: Hashable) -> Any:
    return nw.dependencies.get_pandas().Series(values, index=index, name=name)


def build(columns: dict[str, Any], backend: Any) -> Any:
    return nw.from_dict(columns, backend=backend).to_native()


class SeriesColumn(Column):
    source: nw.Series[Any]

    def __init__(self, name: Hashable, title: str, source: nw.Series[Any]) -> None:
        self._dtype = source.dtype
        self._as_given = source
        if self._dtype in (nw.String, nw.Categorical) and source.implementation.is_pyarrow():
            source = nw.from_native(_decoded(source.to_native()), series_only=True)
        super().__init__(name, title, source)

    def values(self) -> Array:
        if self._dtype.is_nested():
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

    def is_categorical(self) -> bool:
        return self._dtype in (nw.Categorical, nw.Enum) or super().is_categorical()

    def declares(self, level: Any) -> bool:
        return (
            self._dtype in (nw.Categorical, nw.Enum)
            and level in self._as_given.cat.get_categories().to_list()
        )

    def _find_unlike(self) -> str | None:
        if self._dtype.is_numeric() or self._dtype == nw.Boolean:
            return None
        if self._dtype.is_nested():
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
            codes, levels = _core.factorize_arrow(text, all_threads())
            return Labels(codes, np.fromiter(levels, object, len(levels)))
        if len(present) and present.dtype in (nw.Categorical, nw.Enum):
            return _of_categories(present)
        labels = encode(SeriesColumn(self.name, self.title, present).values())
        if getattr(present.dtype, "time_zone", None) is None:
            return labels
        # numpy has no time zones.
        rows = np.empty(len(labels.levels), np.intp)
        rows[labels.codes] = np.arange(len(present))
        return Labels(labels.codes, np.array(present[rows].to_list(), object))


def _viewless(kind: Any) -> Any:
    """Arrow's kernels do not take views of text or bytes, at any depth."""
    arrow = nw.dependencies.get_pyarrow()
    fields = [own.with_type(_viewless(own.type)) for own in map(kind.field, range(kind.num_fields))]
    if any(own != kind.field(position) for position, own in enumerate(fields)):
        if arrow.types.is_struct(kind):
            return arrow.struct(fields)
        if arrow.types.is_map(kind):
            return arrow.map_(*fields[0].type)
        if arrow.types.is_large_list(kind):
            return arrow.large_list(*fields)
        return arrow.list_(*fields, getattr(kind, "list_size", -1))
    plain = {"string_view": arrow.large_string(), "binary_view": arrow.large_binary()}
    return plain.get(str(kind), kind)


def without_views(data: Any) -> Any:
    """An Arrow table or chunked array whose rows can be taken."""
    arrow = nw.dependencies.get_pyarrow()
    if isinstance(data, arrow.ChunkedArray):
        return data.cast(_viewless(data.type))
    for position, field in enumerate(data.schema):
        if (kind := _viewless(field.type)) != field.type:
            data = data.set_column(position, field.with_type(kind), data[position].cast(kind))
    return data


def _decoded(chunks: Any) -> Any:
    """An Arrow dictionary may hide nulls among its values."""
    arrow = nw.dependencies.get_pyarrow()
    kind = _viewless(getattr(chunks.type, "value_type", chunks.type))
    if not arrow.types.is_dictionary(chunks.type):
        return chunks.cast(kind)
    return arrow.chunked_array(
        [own.dictionary.cast(kind).take(own.indices) for own in chunks.chunks], kind
    )


def _arrow_text(series: nw.Series[Any]) -> Any:
    """What offers Arrow's stream, if the series is text that lies in Arrow's memory."""
    native = series.to_native()
    if series.implementation.is_pandas_like():
        is_arrow = getattr(native.dtype, "storage", "") == "pyarrow"
        native = native.array.__arrow_array__() if is_arrow else None
    return native if series.dtype == nw.String and hasattr(native, "__arrow_c_stream__") else None


def _of_categories(series: nw.Series[Any]) -> Labels:
    """By each library's own codes, which narwhals does not offer."""
    native = series.to_native()
    if series.implementation.is_polars():
        codes, rows = _core.factorize(native.to_physical().to_numpy().astype(np.uint64))
        levels = native[rows].to_list()
    else:
        codes, found = native.factorize()
        levels = found.tolist()
    return in_order(np.asarray(codes, np.uint32), np.fromiter(levels, object))
