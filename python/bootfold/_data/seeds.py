"""Every form of ``rng=`` as one number that repeats the run."""

from __future__ import annotations

import os

import numpy as np

from .arguments import is_integer, refusal
from .types import Rng

#: Generated seeds stay below this, so that they survive JSON and spreadsheets.
_SAFE = 2**53
_ALLOWED = "a whole number (0 or more), a SeedSequence, a Generator or None"


def seed_from(rng: Rng) -> int:
    if type(rng) is int and 0 <= rng < 2**64:
        return rng
    if rng is None:
        return int.from_bytes(os.urandom(8)) % _SAFE
    if isinstance(rng, int | np.integer) and is_integer(rng):
        if rng < 0:
            raise ValueError(refusal("rng", _ALLOWED, rng))
        return int(rng) if int(rng) < 2**64 else seed_from(np.random.SeedSequence(int(rng)))
    if isinstance(rng, np.random.SeedSequence):
        return int(rng.generate_state(1, np.uint64)[0]) % _SAFE
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(_SAFE))
    raise TypeError(refusal("rng", _ALLOWED, rng))
