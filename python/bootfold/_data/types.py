"""Type aliases shared by the package."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.random import Generator, SeedSequence

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Flags: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
#: Row numbers or the numbers of levels.
Codes: TypeAlias = np.ndarray[Any, np.dtype[np.uint32]]
#: List ``k`` of several laid end to end is ``bounds[k]:bounds[k + 1]``.
Bounds: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]

#: A column's name or position.
Key: TypeAlias = str | int
Rng: TypeAlias = "int | np.integer[Any] | SeedSequence | Generator | None"
NanPolicy: TypeAlias = Literal["raise", "omit"]
