"""Columns that sort rows into kinds: strata, clusters, groups and the labels of samples."""

from __future__ import annotations

import math
from collections.abc import Container, Hashable, Sized
from datetime import datetime
from decimal import MAX_PREC, Context, Decimal
from functools import reduce
from hashlib import blake2b
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .arguments import is_integer, refusal
from .columns import Column, Labels, Omit, either, encode, plain_values
from .identity import identity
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

    def hashes(self) -> Array:
        """A number for each kind, which is the same for equal values of any type, on any machine."""
        return reduce(_core.child_seeds, map(_hashes, self.levels))


def _hashes(levels: Array) -> Array:
    if levels.dtype.kind in "iub":
        return levels.astype(np.uint64)
    values = plain_values(levels)
    if set(map(type, values)) == {str}:
        return _core.seeds_of_strings(values)

    def number(value: Any) -> int:
        if isinstance(value, str):
            return int(_core.seeds_of_strings([value])[0])
        is_whole = (
            isinstance(value, int | float | Decimal)
            and -(2**63) <= value < 2**64
            and value % 1 == 0
        )
        return int(value) % 2**64 if is_whole else group_seed(0, value)

    return np.array(list(map(number, values)), np.uint64)


def _pairs(first: Codes, second: Codes, second_size: int) -> Labels:
    """Numbers the pairs of codes in dictionary order."""
    return encode(first.astype(np.uint64) * np.uint64(second_size) + second)


def is_name(table: Table, value: Any) -> bool:
    """A column's name may be a number, or a tuple under a pandas MultiIndex."""
    parts = value if isinstance(value, tuple) else (value,)
    return not table.is_vector and all(map(np.isscalar, parts)) and value in table.names


def _is_column(table: Table, value: Any) -> bool:
    return isinstance(value, Sized) and not np.isscalar(value) and len(value) == table.n_rows


def _lists_columns(table: Table, value: Any) -> bool:
    """Whether it is a list of names or of whole columns, and not a label for each row."""
    if not isinstance(value, list | tuple) or not value:
        return False
    has_text_names = any(isinstance(name, str) for name in table.names)
    if has_text_names and all(isinstance(item, str) for item in value):
        return len(value) != table.n_rows or set(value) <= set(table.names)
    if len(value) == table.n_rows:
        return False
    if all(is_name(table, item) for item in value):
        return len(set(value)) == len(value)
    return isinstance(value, list) and all(
        is_name(table, item) or _is_column(table, item) for item in value
    )


def _key_columns(table: Table, value: Any, owner: str) -> list[Column]:
    if isinstance(value, str) or is_integer(value):
        return [table.column(value)]
    if isinstance(value, tuple) and len(value) != table.n_rows and is_name(table, value):
        return [table.column(value)]
    if _lists_columns(table, value):
        return [
            column
            for index, item in enumerate(value)
            for column in _key_columns(table, item, f"{owner}[{index}]")
        ]
    labels = table_of(value, owner)
    check_aligned([table, labels])
    return labels.columns()


def key_of(table: Table, value: Any, owner: str, omit: Omit) -> Key | None:
    """From an array, a column's name, or a list of these."""
    if value is None:
        return None
    columns = _key_columns(table, value, owner)
    missing = either(*(column.unusable_labels(omit) for column in columns))
    codes, levels = columns[0].labels().codes, [columns[0].labels().levels]
    for labels in (column.labels() for column in columns[1:]):
        size = max(len(labels.levels), 1)
        codes, pairs, _ = _pairs(codes, labels.codes, size)
        levels = [*(own[pairs // size] for own in levels), labels.levels[pairs % size]]
    return Key(columns, codes, levels, missing)


def names_of(key: Any) -> list[Any]:
    """The columns that ``strata``, ``clusters`` or ``by`` names."""
    return [] if key is None else list(key) if isinstance(key, list | tuple) else [key]


def check_names(key: Any, owner: str, known: Container[Any] = ()) -> None:
    """A list of numbers could be labels, unless they are ``known`` to be the names of columns."""
    are_names = all(
        isinstance(name, str | tuple) or (is_integer(name) and name in known)
        for name in names_of(key)
    )
    if not (are_names or is_integer(key)):
        raise TypeError(
            refusal(owner, "a column's name or a list of names, for data in pieces", key)
        )


def _canonical(value: Any) -> str:
    """The same text for equal values of any type."""
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    value = identity(value)
    if isinstance(value, datetime):
        value = np.datetime64(value.replace(tzinfo=None))
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    if isinstance(value, np.timedelta64):
        return str(value)
    if isinstance(value, Real | Decimal) and abs(value) != math.inf and value == int(value):  # type: ignore[arg-type]
        return str(int(value))  # type: ignore[arg-type]
    return str(value.normalize(Context(MAX_PREC)) if isinstance(value, Decimal) else value)


def group_seed(seed: int, key: Hashable) -> int:
    """Keyed by the group's value, so that no other group changes it. 1, 1.0 and True are alike."""
    parts = [_canonical(part) for part in (key if isinstance(key, tuple) else (key,))]
    return _core.child_seed(
        seed, int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest())
    )
