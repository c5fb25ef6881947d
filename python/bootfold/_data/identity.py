"""When two keys are the same, whatever types they come in."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from datetime import UTC, date, datetime, time, timezone
from typing import Any

import numpy as np


def is_zoned(value: Any) -> bool:
    return isinstance(value, datetime) and value.tzinfo is not None


def unambiguous(value: Any) -> Any:
    """A time in an hour that the clocks repeat gets its fixed offset in place of its zone.

    Python compares the times of one zone by the clock, and so takes the two hours for one.
    """
    if not is_zoned(value):
        return value
    # Built afresh, because pandas's ``replace`` is slow.
    clock = time(value.hour, value.minute, value.second, 0, value.tzinfo, fold=1)
    offset = value.utcoffset()
    is_repeated = value.fold or datetime.combine(value, clock).utcoffset() != offset
    return value.astimezone(timezone(offset)) if is_repeated else value


def identity(key: Any) -> Any:
    """A value that equals, and hashes like, that of any other spelling of the key."""
    if type(key) in (str, int, float):
        return key
    if isinstance(key, tuple):
        return tuple(map(identity, key))
    # pandas's times and durations are Python's, with nanoseconds added.
    if hasattr(type(key), "asm8"):
        key = key.to_pydatetime() if is_zoned(key) and not key.nanosecond else key.asm8
    if isinstance(key, np.datetime64 | np.timedelta64):
        coarse = key.astype(f"{key.dtype.kind}8[us]")
        return coarse.item() if coarse == key else key
    if isinstance(key, datetime):
        return key.astimezone(UTC) if is_zoned(key) else key
    if isinstance(key, date):
        return datetime(key.year, key.month, key.day)
    return key.item() if isinstance(key, np.generic) else key


def _as_typed(key: Any) -> Any:
    """0.1 for the float32 that is nearest to 0.1."""
    if isinstance(key, tuple):
        return tuple(map(_as_typed, key))
    if isinstance(key, float) and abs(key) < 2**23 and float(np.float32(key)) == key:
        return float(str(np.float32(key)))
    return key


def positions_of(keys: Sequence[Any]) -> dict[Hashable, int]:
    """The position of each key, to be looked up by ``identity``."""
    exact = {identity(key): position for position, key in enumerate(keys)}
    return {_as_typed(key): position for key, position in exact.items()} | exact
