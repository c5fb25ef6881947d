"""One column of any origin, read as numbers or as labels."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from numbers import Complex, Number, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .arguments import is_integer, listing
from .identity import identity, is_zoned, positions_of, unambiguous
from .resources import all_threads
from .types import Array, Codes, Flags, Floats

_KINDS = {
    "U": "text",
    "S": "text",
    "T": "text",
    "c": "complex numbers",
    "M": "dates",
    "m": "durations",
}
SAME_NAMES = "a table has two columns of one name; rename or drop one"
SERIAL: _core.Resources = (1, None)


#: Whether to omit incomplete rows; ``None`` where the caller has no ``nan_policy``.
Omit: TypeAlias = bool | None


class Labels(NamedTuple):
    """Each row as a position among the sorted distinct values. Missing rows have code 0."""

    codes: Codes
    levels: Array
    missing: Flags | None = None

    def find(self, level: Any) -> int | None:
        kind = self.levels.dtype.kind
        if kind == "M" and isinstance(level, str):
            level = np.datetime64(level)
        level = identity(level)
        if kind == "f" and isinstance(level, float) and not level.is_integer():
            with np.errstate(over="ignore"):
                level = self.levels.dtype.type(level).item()
        if kind in "Mm" or (kind == "O" and not isinstance(level, str | int)):
            return positions_of(plain_values(self.levels)).get(level)
        levels = self.levels.tolist()
        return int(levels.index(level)) if level in levels else None

    def position(self, level: Any, owner: str) -> int:
        if (position := self.find(level)) is None:
            raise ValueError(
                f"{owner} has no value {level!r}; it has {listing(plain_values(self.levels))}"
            )
        return position

    def take(self, rows: Array | slice) -> Labels:
        """These rows, none of them missing, with the levels that they still have."""
        kept = encode(self.codes[rows])
        return Labels(kept.codes, self.levels[kept.levels])


def plain_values(values: Array) -> list[Any]:
    """As Python objects. Nanosecond dates would otherwise turn into integers."""
    if values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] == "ns":
        coarse = values.astype(values.dtype.str.replace("ns", "us"))
        if (is_whole := coarse == values).all():
            return list(coarse.tolist())
        return [
            rounded if fits else exact
            for rounded, exact, fits in zip(coarse.tolist(), values, is_whole, strict=True)
        ]
    return list(values.tolist())


def _are_texts(values: Sequence[Any]) -> bool:
    """With or without gaps."""
    return str in map(type, values[:8]) and set(map(type, values)) <= {str, float, type(None)}


def may_be_rounded(array: Array) -> bool:
    """Whether it has floats so large that distinct integers could have become one."""
    return array.dtype == np.float64 and bool((abs(array) >= 2**53).any())


def unrounded(floats: Array, objects: Array) -> Array:
    """The floats, unless they differ from some integer among the objects that they were made of."""
    pairs = zip(objects.ravel().tolist(), floats.ravel().tolist(), strict=True)
    is_rounded = any(is_integer(exact) and int(exact) != near for exact, near in pairs)
    return objects if is_rounded else floats


def as_array(values: Any, owner: str) -> Array:
    if isinstance(values, np.ndarray):
        return np.asarray(values) if isinstance(values, np.matrix) else values
    if type(values).__name__.endswith("GroupBy"):
        raise TypeError(
            f"{owner} is already grouped; pass the table itself, and name its groups with by="
        )
    if isinstance(values, list | tuple) and _are_texts(values):
        return np.fromiter(values, object, len(values))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"the rows of {owner} differ in length") from error
    if array.ndim == 0:
        raise TypeError(f"{owner} must be an array, a list or a table, not {type(values).__name__}")
    if isinstance(values, list | tuple) and may_be_rounded(array):
        return unrounded(array, np.array(values, dtype=object))
    # numpy would spell a number or a NaN among texts as a text.
    return np.array(values, dtype=object) if array.dtype.kind in "US" else array


def as_floats(values: Array) -> Floats:
    """Real numbers as contiguous, aligned, native float64, with no copy if they already are."""
    floats = np.asarray(values, dtype=np.float64)
    flags = floats.flags
    return floats if flags.forc and flags.aligned else np.array(floats, order="C")


def is_clean(array: Any, ndim: int, core: _core.Resources) -> bool:
    """Whether it is finite floats that the core can read as they lie, and so needs no table."""
    return (
        type(array) is np.ndarray
        and array.ndim == ndim
        and array.dtype == np.float64
        and array.size > 0
        and (flags := array.flags).forc
        and flags.aligned
        and _core.first_non_finite(array, core) is None
    )


def _is_missing(value: Any) -> bool:
    # pandas's NA answers a comparison with itself, which is neither True nor False.
    same = value == value
    return value is None or value is np.ma.masked or not (same is True or same is np.True_)


def encode(values: Array) -> Labels:
    """For values that are all present."""
    if values.dtype.kind == "b" and values.any() and not values.all():
        return Labels(values.astype(np.uint32), np.array([False, True]))
    if values.dtype.kind in "biufMm":
        wide = (
            values.astype(np.float64) + 0.0
            if values.dtype.kind == "f"
            else values.astype(np.int64, copy=False)
        )
        keys = np.ascontiguousarray(wide)
        if (values.dtype.kind == "i" or values.dtype == np.uint32) and (
            close := _core.factorize_close(keys)
        ) is not None:
            return Labels(close[0], values.take(close[1]))
        codes, firsts = _core.factorize(keys.view(np.uint64))
        levels = values[firsts]
    elif values.dtype.kind in "US" and values.itemsize:
        records = np.ascontiguousarray(values).view(np.uint8)
        codes, rows = _core.factorize_records(records, values.itemsize, all_threads())
        # The order of their bytes is not that of wide characters.
        codes, levels, _ = in_order(codes, values[rows])
        return Labels(codes, levels.astype(object))
    else:
        objects = values.astype(object, copy=False)
        if (strings := _core.factorize_strings(objects)) is not None:
            return Labels(strings[0], objects[strings[1]])
        items = objects.tolist()
        distinct = dict.fromkeys(items)
        if any(map(is_zoned, distinct)):
            items = list(map(unambiguous, items))
            distinct = dict.fromkeys(items)
        known = {item: code for code, item in enumerate(distinct)}
        codes = np.fromiter(map(known.__getitem__, items), np.uint32, len(items))
        levels = np.fromiter(known, object, len(known))
    return in_order(codes, levels)


def gather(array: Array, rows: Array, core: _core.Resources = SERIAL) -> Array:
    """``array[rows]``, without numpy's copy of the rows as 64-bit integers."""
    if (
        rows.size < 1024
        or array.dtype.kind not in "biufc"
        or not array.flags.c_contiguous
        or not array.size
    ):
        return array.take(rows, axis=0)
    out = np.empty(rows.shape + array.shape[1:], array.dtype)
    _core.gather(
        array.ravel().view(np.uint8),
        array.nbytes // len(array),
        rows.ravel().astype(np.uint32, copy=False),
        out.ravel().view(np.uint8),
        core,
    )
    return out


def in_order(codes: Codes, levels: Array) -> Labels:
    try:
        order = np.argsort(levels)
    except TypeError:
        order = np.argsort([f"{type(level).__name__} {level}" for level in levels])
    ranks = np.empty(len(order), np.uint32)
    ranks[order] = np.arange(len(order), dtype=np.uint32)
    return Labels(gather(ranks, codes, all_threads()), levels[order])


class Column:
    """A column backed by a numpy array. ``title`` is how messages refer to it."""

    def __init__(self, name: Hashable, title: str, source: Any) -> None:
        self.name = name
        self.title = title
        self.source = source
        #: A series keeps this in a tuple, where its name becomes its position.
        self._given_name = name
        self._numbers: Floats | None = None
        self._labels: Labels | None = None
        self._is_finite = False
        # In tuples, because None is an answer.
        self._missing: tuple[Flags | None] | None = None
        self._unlike: tuple[str | None] | None = None

    def __len__(self) -> int:
        return len(self.source)

    def text_name(self) -> str | None:
        return next((name for name in (self.name, self._given_name) if isinstance(name, str)), None)

    def values(self) -> Array:
        """The values in their own type; what stands in a missing row is arbitrary."""
        return np.asarray(self.source)

    def missing(self) -> Flags | None:
        if self._missing is None:
            self._missing = (self._find_missing(),)
        return self._missing[0]

    def is_plain(self, kinds: str) -> bool:
        """Whether it is an unmasked numpy array of one of these kinds."""
        return type(self.source) is np.ndarray and self.source.dtype.kind in kinds

    def _find_missing(self) -> Flags | None:
        if self.is_plain("biuUS"):
            return None
        values = self.values()
        kind = values.dtype.kind
        if kind in "fcMm":
            flags = np.isnat(values) if kind in "Mm" else np.isnan(values)
        elif kind == "O" or hasattr(values.dtype, "na_object"):
            flags = ~_core.are_self_equal(values.tolist())
            flags[flags] = np.fromiter(map(_is_missing, values[flags]), bool)
        else:
            flags = np.zeros(len(values), bool)
        if type(self.source) is not np.ndarray and np.ma.isMaskedArray(self.source):
            flags |= np.ma.getmaskarray(self.source)
        return flags if flags.any() else None

    def unlike_numbers(self) -> str | None:
        """What the column holds, unless that is real numbers or booleans."""
        if self._unlike is None:
            self._unlike = (self._find_unlike(),)
        return self._unlike[0]

    def _find_unlike(self) -> str | None:
        values = self.values()
        if values.dtype.kind != "O":
            return None if values.dtype.kind in "biuf" else _KINDS.get(values.dtype.kind, "records")
        if len(values) and isinstance(values[0], str):
            return "text"
        if set(map(type, values.tolist())) <= {float, int, bool, type(None)}:
            return None
        for kind, value in dict(zip(map(type, values), values, strict=True)).items():
            if issubclass(kind, Complex) and not issubclass(kind, Real):
                return "complex numbers"
            if not issubclass(kind, Number | np.bool_) and not _is_missing(value):
                return "text" if issubclass(kind, str | bytes) else f"{kind.__name__} values"
        return None

    def has_categorical_type(self) -> bool:
        return False

    def is_categorical(self) -> bool:
        return self.has_categorical_type() or self.unlike_numbers() == "text"

    def declares(self, level: Any) -> bool:
        """Whether the column's type lists this category, though no row need have it."""
        return False

    def _read_numbers(self) -> Floats:
        if self.is_plain("biuf"):
            return as_floats(self.source)
        if (holds := self.unlike_numbers()) is not None:
            raise TypeError(f"{self.title} holds {holds}, but numbers are needed")
        values = self.values()
        if (missing := self.missing()) is None:
            return as_floats(values)
        return np.where(missing, np.nan, values).astype(np.float64)

    def numbers(self) -> Floats:
        """With NaN where a value is missing."""
        if self._numbers is None:
            self._numbers = self._read_numbers()
        return self._numbers

    def _read_labels(self, missing: Flags | None) -> Labels:
        """Of the rows that are present."""
        return encode(self.values() if missing is None else self.values()[~missing])

    def labels(self) -> Labels:
        if self._labels is None:
            missing = self.missing()
            self._labels = self._read_labels(missing)
            if missing is not None:
                codes = np.zeros(len(self), np.uint32)
                codes[~missing] = self._labels.codes
                self._labels = Labels(codes, self._labels.levels, missing)
        return self._labels

    def unusable_numbers(self, omit: Omit, core: _core.Resources = SERIAL) -> Flags | None:
        """The rows to omit; an error if there are some and ``omit`` is false, or for infinities."""
        numbers = self.numbers()
        self._is_finite = (
            self._is_finite or self.is_plain("biu") or _core.first_non_finite(numbers, core) is None
        )
        if self._is_finite:
            return None
        missing = self.check(np.isnan(numbers), omit)
        if (infinite := np.isinf(numbers)).any():
            raise ValueError(f"{self._count(infinite, 'infinite value')}; drop or replace them")
        return missing

    def unusable_labels(self, omit: Omit) -> Flags | None:
        return self.check(self.labels().missing, omit)

    def complete_numbers(self, core: _core.Resources = SERIAL) -> Floats:
        """For a caller that has no ``nan_policy``."""
        self.unusable_numbers(None, core)
        return self.numbers()

    def complete_labels(self) -> Labels:
        self.unusable_labels(None)
        return self.labels()

    def check(self, missing: Flags | None, omit: Omit) -> Flags | None:
        if missing is None or not missing.any():
            return None
        if omit:
            return missing
        remedy = (
            "drop or fill NaN and nulls" if omit is None else 'drop them or pass nan_policy="omit"'
        )
        raise ValueError(f"{self._count(missing, 'missing value')}; {remedy}")

    def _count(self, flags: Flags, noun: str) -> str:
        count = int(flags.sum())
        first = int(flags.argmax())
        if count == 1:
            return f"{self.title} has 1 {noun}, in row {first}"
        return f"{self.title} has {count:,} {noun}s, the first in row {first}"


def either(*flags: Flags | None) -> Flags | None:
    """The rows that any of the flags marks."""
    union = None
    for marked in flags:
        if marked is not None:
            union = marked if union is None else union | marked
    return union
