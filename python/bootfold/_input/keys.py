"""Columns that sort rows into kinds: strata, clusters, groups and the labels of samples."""

from __future__ import annotations

from collections.abc import Hashable
from datetime import UTC, date, datetime
from hashlib import blake2b
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .arguments import is_integer
from .columns import Column, Labels, Omit, either, encode, plain_values
from .table import Table, check_aligned, table_of
from .types import Array, Codes, Flags


class Key(NamedTuple):
    """One or several columns that together sort the rows into kinds."""

    columns: list[Column]
    codes: Codes
    #: For each column, its level in each kind.
    levels: list[Array]
    missing: Flags | None

    @property
    def size(self) -> int:
        return len(self.levels[0])

    def values(self) -> list[Hashable]:
        plain = [plain_values(levels) for levels in self.levels]
        return plain[0] if len(plain) == 1 else list(zip(*plain, strict=True))


def _pairs(first: Codes, second: Codes, second_size: int) -> Labels:
    """Numbers the pairs of codes in dictionary order."""
    return encode(first.astype(np.uint64) * np.uint64(second_size) + second)


def key_of(table: Table, value: Any, owner: str, omit: Omit) -> Key | None:
    """From an array, a column's name, or a list of names."""
    if value is None:
        return None
    is_list_of_names = (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(isinstance(name, str) for name in value)
        and (len(value) != table.n_rows or set(value) <= set(table.names))
    )
    if isinstance(value, str) or is_integer(value):
        columns = [table.column(value)]
    elif is_list_of_names and any(isinstance(name, str) for name in table.names):
        columns = [table.column(name) for name in value]
    else:
        own = table_of(value, owner)
        check_aligned([table, own])
        columns = own.columns()
    missing = either(*(column.unusable_labels(omit) for column in columns))
    codes, levels = columns[0].labels().codes, [columns[0].labels().levels]
    for labels in (column.labels() for column in columns[1:]):
        size = max(len(labels.levels), 1)
        codes, pairs, _ = _pairs(codes, labels.codes, size)
        levels = [*(own[pairs // size] for own in levels), labels.levels[pairs % size]]
    return Key(columns, codes, levels, missing)


def _canonical(value: Any) -> str:
    """The same text for equal values of any type."""
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if isinstance(value, datetime) and value.tzinfo is not None:
        value = value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, date | np.datetime64):
        moment = value.to_datetime64() if hasattr(value, "to_datetime64") else np.datetime64(value)
        return str(np.datetime_as_string(moment, "auto"))
    if isinstance(value, Number) and float(value).is_integer() and value % 1 == 0:  # type: ignore[arg-type, operator]
        return str(int(value))  # type: ignore[call-overload]
    return str(value.normalize() if hasattr(value, "is_qnan") else value)


def group_seed(seed: int, key: Hashable) -> int:
    """Keyed by the group's value, so that no other group changes it. 1, 1.0 and True are alike."""
    parts = [_canonical(part) for part in (key if isinstance(key, tuple) else (key,))]
    return _core.child_seed(
        seed, int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest())
    )
