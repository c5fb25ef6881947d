"""Opens what ``to_dict`` stored. A result's fields and their types say how to read each key."""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, fields
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from .._data.arguments import is_integer, listing
from .._data.types import Array, Floats
from .base import FORMAT, Interval, Result
from .estimates import Estimates, Stored, stored_key
from .validation import HeldOut

Record = Mapping[str, Any]

_INFINITIES = ("inf", "-inf")
#: The kinds of numpy array that JSON's values may come as, for each kind of column.
_ACCEPTED = {"i": "iu", "u": "iu", "b": "b", "U": "U", "O": "U"}


def _group_columns(stored: Record) -> list[str]:
    if not stored.get("groups"):
        return []
    first = stored["groups"][0]
    return [f"group_{i}" for i in range(len(first))] if isinstance(first, list) else ["group"]


def _classes(stored: Record) -> list[Any] | None:
    """The classes of the held-out rows, where they label several columns of probabilities."""
    columns = stored["held_out"]
    if not isinstance(columns["probability"][0], list):
        return None
    seen = {*columns["truth"], *columns["prediction"]}
    classes = sorted(seen, key=lambda level: (isinstance(level, str), level))
    unseen = len(columns["probability"][0]) - len(classes)
    # Without every class, it is not known which column is whose.
    return None if unseen else classes


def _candidate(stored: Record, key: str) -> int | None:
    return None if stored[key] is None else stored["candidates"].index(stored[key])


#: Stand-ins for the keys that 0.1.0 did not store. A field with a default needs none.
_STAND_INS: dict[str, Callable[[Record], Any]] = {
    "by": _group_columns,
    "classes": _classes,
    "best_index": lambda stored: _candidate(stored, "best"),
    "one_se_index": lambda stored: _candidate(stored, "one_se"),
    "group_clusters": lambda stored: None,
    "intercept": lambda stored: stored["names"][0] == "(Intercept)",
    "n_clusters": lambda stored: None,
    "n_used": lambda stored: stored["n_rows"],
    "notes": lambda stored: [],
    "range": lambda stored: None,
    "studentized_distribution": lambda stored: None,
    "studentized_statistic": lambda stored: np.nan,
}


def from_dict(stored: Mapping[str, Any]) -> Any:
    """The result that ``to_dict()`` stored, in this version of bootfold or an earlier one.

    It prints, plots, pickles and gives its frame, and its ``to_dict()`` equals ``stored``. Fitted
    models are not stored, so ``model`` is ``None``. Groups, classes and settings that JSON has no
    type for, such as dates, come back as text.

    Parameters
    ----------
    stored : dict
        From ``to_dict()``, directly or by way of JSON.

    Examples
    --------
    >>> import json
    >>> text = json.dumps(bf.classical_variance([1, 2, 3]).to_dict())
    >>> round(bf.from_dict(json.loads(text)).estimate, 6)
    1.0
    """
    kind = _kind(stored)
    try:
        arguments = _arguments(kind, stored)
        # Printing the result and making its columns tries its keys against each other.
        with _reading("its keys do not agree"):
            result = kind(**arguments)
            repr(result)
            if len(set(map(len, result._columns().values()))) > 1:
                raise ValueError("they differ in length")
    except _Damage as error:
        raise ValueError(
            f"the stored {kind.__name__} is damaged: {error}; pass what to_dict() gave, unchanged"
        ) from error.__cause__
    object.__setattr__(result, "_source", pickle.dumps(dict(stored)))
    return result


class _Damage(Exception):
    """Says which part of a stored result cannot be read."""


@contextmanager
def _reading(complaint: str) -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"there is no {error}" if isinstance(error, KeyError) else error
        raise _Damage(f"{complaint} ({cause})") from error


def _kind(stored: Any) -> type[Result]:
    if not isinstance(stored, Mapping):
        advice = "; read JSON with json.loads first" if isinstance(stored, str | bytes) else ""
        raise TypeError(
            f"stored must be a dict from a result's to_dict(), not {type(stored).__name__}{advice}"
        )
    for key in ("result", "format", "version"):
        if key not in stored:
            raise ValueError(f"stored has no key {key!r}; pass a dict from a result's to_dict()")
    if not is_integer(stored["format"]) or stored["format"] < 1:
        raise ValueError(
            f"stored has the unknown format {stored['format']!r}; pass what to_dict() gave, "
            "unchanged"
        )
    upgrade = f"upgrade bootfold to {stored['version']}, which wrote it"
    if stored["format"] > FORMAT:
        raise ValueError(
            f"stored has format {stored['format']}, and this bootfold reads up to {FORMAT}; {upgrade}"
        )
    package = import_module("...", __name__)
    kinds = sorted(name for name in package.__all__ if name.endswith("Result"))
    if stored["result"] not in kinds:
        raise ValueError(
            f"stored is a {stored['result']!r}, which is none of {listing(kinds, most=50)}; if the "
            f"name is right, {upgrade}"
        )
    kind: type[Result] = getattr(package, stored["result"])
    return kind


def _arguments(kind: type[Result], stored: Record) -> dict[str, Any]:
    """The values of the result's fields. Those that are not stored are left to their defaults."""
    hints = get_type_hints(kind)
    keys = {name.lstrip("_") for name in kind._stored_names()} | {"version"}
    arguments: dict[str, Any] = {}
    for field in fields(kind):
        key = field.name.lstrip("_")
        hint = hints[field.name]
        is_required = field.default is MISSING and field.default_factory is MISSING
        if hint is Estimates:
            arguments[field.name] = _estimates(stored, kind._restored)
        elif hint is HeldOut:
            arguments[field.name] = _held_out(stored)
        elif key in keys and (key in stored or is_required):
            arguments[field.name] = _read(stored, key, hint)
        elif is_required:
            arguments[field.name] = None
    return arguments


def _look_up(stored: Record, key: str) -> Any:
    if key in stored:
        return stored[key]
    if key not in _STAND_INS:
        raise _Damage(f"it has no key {key!r}")
    return _STAND_INS[key](stored)


def _read(stored: Record, key: str, hint: Any) -> Any:
    with _reading(f"{key!r} cannot be read"):
        return _typed(_look_up(stored, key), hint)


def _typed(value: Any, hint: Any) -> Any:
    """The inverse of `strict_json`, for a value of the type ``hint``."""
    origin = get_origin(hint)
    parts = get_args(hint)
    if origin in (Union, UnionType):
        return None if value is None and NoneType in parts else _typed(value, parts[0])
    if hint in (Any, Hashable):
        return stored_key(value)
    if hint is float:
        return float(_floats(value).reshape(()))
    if hint == Floats:
        if not _expect(value, list):
            raise ValueError("it is empty")
        return _floats(value)
    if hint == Array:
        return _column(_expect(value, list))
    if hint is Interval:
        ends = [_floats(_expect(value, dict)[end]) for end in Interval._fields]
        return Interval(*(end if end.ndim else end.item() for end in ends))
    if hint == dict[str, Any]:
        return {name: _setting(item) for name, item in _expect(value, dict).items()}
    if origin is dict:
        return {name: _typed(item, parts[1]) for name, item in _expect(value, dict).items()}
    if origin is tuple:
        return tuple(_typed(item, parts[0]) for item in _expect(value, list))
    if hasattr(hint, "_fields"):
        hints = get_type_hints(hint)
        names = [name for name in hints if name in value or name not in hint._field_defaults]
        return hint(**{name: _typed(value[name], hints[name]) for name in names})
    return _expect(value, hint)


def _expect(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def _floats(value: Any) -> Floats:
    """numpy reads ``None`` as NaN, and ``"inf"`` as infinity."""
    return np.array(value, np.float64)


def _setting(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _setting(item) for name, item in value.items()}
    if isinstance(value, list):
        return tuple(map(_setting, value))
    return float(value) if value in _INFINITIES else value


def _column(values: list[Any]) -> Array:
    """Numbers or labels. Labels of several types stay as they are."""
    kinds = set(map(type, values))
    if kinds in ({bool}, {int}, {str}):
        return np.array(values)
    if all(value in _INFINITIES for value in values if isinstance(value, str)):
        return _floats(values)
    return np.array(values, object)


def _held_out(stored: Record) -> HeldOut:
    columns = _read(stored, "held_out", dict[str, Array])
    classes = _read(stored, "classes", Array | None)
    with _reading("'held_out' cannot be read"):
        return HeldOut.from_columns(columns, classes)


def _estimates(stored: Record, restored: Mapping[str, Stored]) -> Estimates:
    names = _read(stored, "names", tuple[str, ...])
    groups = _read(stored, "groups", tuple[Hashable, ...] | None) if "groups" in stored else None
    group_axis = () if groups is None else (len(groups),)
    first = next(iter(restored))
    with _reading(f"{first!r} cannot be read"):
        is_scalar = np.ndim(_look_up(stored, first)) - restored[first].resampled == len(group_axis)
    statistic_axis = () if is_scalar else (len(names),)

    columns = {}
    for key, form in restored.items():
        with _reading(f"{key!r} cannot be read"):
            value = _look_up(stored, key)
            shape = group_axis if form.per_group else group_axis + statistic_axis
            # A single NaN is stored as None too.
            is_one_number = form == Stored(float) and shape == ()
            if value is None and not is_one_number:
                continue
            parts = [value[end] for end in Interval._fields] if form.columns else [value]
            for name, part in zip(form.columns or (key,), parts, strict=True):
                values = _unshaped(part, form, shape)
                columns[name] = values.reshape(
                    math.prod(group_axis),
                    1 if form.per_group else len(names),
                    *values.shape[len(shape) :],
                )
    return Estimates(
        names=names,
        columns=columns,
        is_scalar=is_scalar,
        groups=groups,
        by=_read(stored, "by", tuple[str, ...]),
        notes=_read(stored, "notes", tuple[str, ...]),
    )


def _unshaped(value: Any, form: Stored, shape: tuple[int, ...]) -> Array:
    """An array of ``shape``, with a last axis for the resamples if it has them."""
    kind = np.dtype(form.dtype).kind
    if kind != "f" and np.array(value).dtype.kind not in _ACCEPTED[kind]:
        raise TypeError(f"expected values of type {np.dtype(form.dtype).name}")
    values = np.array(value, form.dtype)
    if values.ndim == 0 and not form.resampled:
        return np.broadcast_to(values, shape)
    if values.shape[form.resampled :] != shape:
        raise ValueError(f"the groups and names need the shape {shape}, not {values.shape}")
    return np.ascontiguousarray(np.moveaxis(values, 0, -1)) if form.resampled else values
