"""Arrow's encodings, undone where its kernels or narwhals cannot read them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa


def _viewless(kind: Any) -> Any:
    """Arrow's kernels do not take views of text or bytes, at any depth."""
    # A view of lists is taken without touching its items, and a cast of it would lose some.
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        return kind
    fields = [
        field.with_type(_viewless(field.type)) for field in map(kind.field, range(kind.num_fields))
    ]
    if any(field != kind.field(position) for position, field in enumerate(fields)):
        if pa.types.is_struct(kind):
            return pa.struct(fields)
        if pa.types.is_map(kind):
            return pa.map_(*fields[0].type)
        if pa.types.is_large_list(kind):
            return pa.large_list(*fields)
        return pa.list_(*fields, getattr(kind, "list_size", -1))
    plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    return plain.get(str(kind), kind)


def _decoded_chunk(chunk: Any) -> Any:
    kind = chunk.type
    if pa.types.is_dictionary(kind):
        return _decoded_chunk(chunk.dictionary).take(chunk.indices)
    if pa.types.is_run_end_encoded(kind):
        rows = np.arange(chunk.offset, chunk.offset + len(chunk))
        runs = np.searchsorted(chunk.run_ends.to_numpy(), rows, side="right")
        return _decoded_chunk(chunk.values).take(runs)
    if pa.types.is_decimal(kind) and kind.scale < 0:
        return chunk.cast(pa.decimal256(kind.precision - kind.scale, 0))
    return chunk if (plain := _viewless(kind)) == kind else chunk.cast(plain)


def decoded(chunks: Any) -> Any:
    """A chunked array of plain values, whose nulls all show. It is the same one if it was plain."""
    parts = [_decoded_chunk(chunk) for chunk in chunks.chunks or [pa.nulls(0, chunks.type)]]
    return chunks if parts[0].type == chunks.type else pa.chunked_array(parts)


def is_dictionary(chunks: Any) -> bool:
    return bool(pa.types.is_dictionary(chunks.type))


def is_nested(chunks: Any) -> bool:
    return bool(pa.types.is_nested(chunks.type))


def categories(chunks: Any) -> list[Any]:
    """Of a dictionary, whether or not any row has them."""
    return [
        level
        for chunk in chunks.chunks
        for level in chunk.dictionary.to_pylist()
        if level is not None
    ]


def takeable(data: Any) -> Any:
    """A table or chunked array whose rows can be taken."""
    if isinstance(data, pa.ChunkedArray):
        return data if is_dictionary(data) else decoded(data)
    for position, field in enumerate(data.schema):
        if (column := takeable(data[position])).type != field.type:
            data = data.set_column(position, field.with_type(column.type), column)
    return data


def takeable_series(series: Any) -> Any:
    """A pandas series of an Arrow type, in a form whose rows can be taken."""
    array = type(series.array)(takeable(series.array.__arrow_array__()))
    return type(series)(array, index=series.index, name=series.name)
