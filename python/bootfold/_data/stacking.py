"""The rows of several tables, end to end."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .columns import Column, may_be_rounded, unrounded
from .frame_tables import FrameTable
from .table import Table, table_of
from .types import Array


def _stacked_column(parts: Sequence[Column]) -> Array:
    kinds = {part.unlike_numbers(): part for part in parts if not _is_void(part)}
    if len(kinds) > 1:
        held = (f"{part.title} holds {kind or 'numbers'}" for kind, part in kinds.items())
        raise TypeError(f"the samples cannot be pooled: {', but '.join(held)}")
    values = np.concatenate([part.values() for part in parts])
    if may_be_rounded(values):
        values = unrounded(values, np.concatenate([_as_objects(part) for part in parts]))
    missing = [part.missing() for part in parts]
    are_nan = (
        flags is None or (values.dtype.kind == "f" and np.isnan(part.values()[flags]).all())
        for part, flags in zip(parts, missing, strict=True)
    )
    if all(are_nan):
        return values
    masks = [
        np.zeros(len(part), bool) if flags is None else flags
        for part, flags in zip(parts, missing, strict=True)
    ]
    return np.ma.array(values, mask=np.concatenate(masks))


def _as_objects(column: Column) -> Array:
    """By way of the labels, which are exact even for integers with nulls."""
    if _is_void(column):
        return np.full(len(column), np.nan, object)
    labels = column.labels()
    objects = labels.levels.astype(object)[labels.codes]
    return objects if labels.missing is None else np.where(labels.missing, np.nan, objects)


def _is_void(column: Column) -> bool:
    return not len(column) or ((missing := column.missing()) is not None and bool(missing.all()))


def stacked(tables: Sequence[Table]) -> Table:
    """The tables must have the same columns. They keep their own type if they share one."""
    if len(tables) == 1:
        return tables[0]
    first = tables[0]
    arrays = [table.array for table in tables if table.array is not None]
    if (
        len(arrays) == len(tables)
        and len({(array.dtype, array.shape[1:]) for array in arrays}) == 1
    ):
        return table_of(np.concatenate(arrays), first.owner)
    is_vector = any(table.is_vector for table in tables) and all(
        len(table.names) == 1 for table in tables
    )
    if not is_vector and any(set(table.names) != set(first.names) for table in tables):
        raise ValueError(f"the samples must all have the columns {list(first.names)}")
    wrapped = [table.wrapped for table in tables if isinstance(table, FrameTable)]
    if len(wrapped) == len(tables):
        from .frames import concatenated

        if (whole := concatenated(wrapped)) is not None:
            return table_of(whole, first.owner)
    if is_vector:
        return table_of(_stacked_column([table.at(0) for table in tables]), first.owner)
    columns = {
        name: _stacked_column([table.column(name) for table in tables]) for name in first.names
    }
    if len(arrays) == len(tables) and all(array.dtype.names is None for array in arrays):
        is_exact = any(column.dtype == object for column in columns.values())
        return table_of(np.concatenate(arrays, dtype=object if is_exact else None), first.owner)
    return table_of(columns, first.owner)
