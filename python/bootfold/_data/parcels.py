"""Calls on their way to joblib's workers.

joblib sends a view of a memory map as a place in its file. That scrambles a transposed or reversed
view, and loses what was written to a copy-on-write map, so such arrays travel as copies.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

from .types import Array

#: By the ``id`` of a mapped array: the array, which keeps that id in use, and its copy.
Copies = dict[int, tuple[Array, Array]]


def _is_mapped(array: Any) -> bool:
    while array is not None and not isinstance(array, np.memmap):
        array = getattr(array, "base", None)
    return array is not None


class Parcel:
    """A call whose arrays are found as it is pickled, be they in a dataframe, model or closure.

    The arrays are left for joblib to send, because it shares large ones among its workers.
    """

    def __init__(self, call: Callable[[], Any], copies: Copies) -> None:
        self.call = call
        self.copies = copies

    def __call__(self) -> Any:
        return self.call()

    def _unmapped(self, array: Array) -> Array:
        if not _is_mapped(array):
            return array
        if id(array) not in self.copies:
            self.copies[id(array)] = (array, np.array(array))
        return self.copies[id(array)][1]

    def __reduce__(self) -> tuple[Any, ...]:
        file = io.BytesIO()
        packer = _Packer(file)
        packer.dump(self.call)
        return _unpack, (file.getvalue(), [self._unmapped(array) for array in packer.arrays])


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles all but the arrays, for which it writes their positions in ``arrays``."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.arrays: list[Array] = []

    def persistent_id(self, value: Any) -> int | None:
        if type(value) not in (np.ndarray, np.memmap):
            return None
        self.arrays.append(value)
        return len(self.arrays) - 1


class _Unpacker(pickle.Unpickler):
    arrays: list[Array]

    def persistent_load(self, position: int) -> Array:
        return self.arrays[position]


def _unpack(pickled: bytes, arrays: list[Array]) -> Any:
    unpacker = _Unpacker(io.BytesIO(pickled))
    unpacker.arrays = arrays
    return unpacker.load()
