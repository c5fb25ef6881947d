"""Python values as a column that a dataframe can hold, with distinct values kept distinct."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any

import numpy as np

from .identity import identity, is_zoned

#: What every library stores, so long as a column has only one of them.
_STORED = (bool, float, str, bytes, datetime, date, time, timedelta, Decimal, list, tuple)


def _kind(value: Any) -> type:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return datetime if value.dtype.kind == "M" else timedelta
    value = value.item() if isinstance(value, np.generic) else value
    return next((kind for kind in _STORED if isinstance(value, kind)), type(value))


def _times(values: list[Any]) -> Any:
    exact = list(map(identity, values))
    finest = next((value for value in exact if isinstance(value, np.generic)), None)
    if finest is not None:
        naive = [value.replace(tzinfo=None) if is_zoned(value) else value for value in exact]
        return np.array(naive, finest.dtype)
    if not all(map(is_zoned, values)):
        return values
    # The keys of a repeated hour have a fixed offset in place of the column's zone.
    zones = [value.tzinfo for value in values]
    zone = next((zone for zone in zones if not isinstance(zone, timezone)), zones[0])
    return [value.astimezone(zone) for value in exact]


def storable(values: list[Any], holds_objects: bool) -> Any:
    """Values with no common type become objects if the library holds those, and otherwise text."""
    present = [value for value in values if value is not None]
    kinds = set(map(_kind, dict(zip(map(type, present), present, strict=True)).values()))
    if kinds in ({datetime}, {timedelta}):
        return _times(values)
    if len(kinds) <= 1 and kinds <= set(_STORED):
        return values
    if kinds == {int} and min(present) >= -(2**63) and max(present) < 2**63:
        return values
    if kinds == {int} and present == values and min(present) >= 0 and max(present) < 2**64:
        return np.array(values, np.uint64)
    if kinds == {int, float} and all(abs(n) <= 2**53 for n in present if _kind(n) is int):
        return [None if value is None else float(value) for value in values]
    if holds_objects:
        return np.fromiter(values, object, len(values)) if int in kinds else values
    # 1 and "1" must not become one key.
    spell = str if len(set(map(str, present))) == len(set(map(repr, present))) else repr
    return [None if value is None else spell(value) for value in values]
