"""The distributions of the wild bootstrap's weights."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._data.plan import Draw
from ..._data.types import Floats

DISTRIBUTIONS = ("rademacher", "mammen", "webb", "normal")
#: Those whose points are equally likely.
_POINTS = {
    "rademacher": np.array([-1.0, 1.0]),
    "webb": np.outer([-1, 1], np.sqrt([0.5, 1, 1.5])).ravel(),
}
_GOLDEN = (1 + math.sqrt(5)) / 2
_BATCH_VALUES = 2**17


def core_draw(distribution: str) -> Draw:
    if distribution in _POINTS:
        return Draw("one_of", values=_POINTS[distribution])
    return Draw(distribution)


class Weights(NamedTuple):
    """The weights of a few units: all their patterns, if there are no more than the resamples."""

    distribution: str
    n_units: int
    n_resamples: int
    seed: int

    @property
    def is_enumerated(self) -> bool:
        points = _POINTS.get(self.distribution)
        return points is not None and len(points) ** self.n_units <= self.n_resamples

    def batches(self) -> list[range]:
        """Runs of resamples whose weights stay in the cache."""
        count = self.n_resamples
        if self.is_enumerated:
            count = len(_POINTS[self.distribution]) ** self.n_units
        step = max(_BATCH_VALUES // self.n_units, 32)
        return [range(start, min(start + step, count)) for start in range(0, count, step)]

    def draw(self, batch: range) -> Floats:
        """Units × resamples."""
        if self.is_enumerated:
            points = _POINTS[self.distribution]
            return points[np.array(np.unravel_index(batch, [len(points)] * self.n_units))]
        generator = np.random.default_rng([self.seed, batch.start])
        shape = self.n_units, len(batch)
        match self.distribution:
            case "rademacher":
                octets = np.frombuffer(generator.bytes(math.prod(shape) // 8 + 1), np.uint8)
                bits = np.unpackbits(octets, count=math.prod(shape)).view(np.int8)
                return (2 * bits - 1).astype(np.float64).reshape(shape)
            case "webb":
                return _POINTS["webb"].take(generator.integers(6, size=shape))
            case "mammen":
                is_low = generator.random(shape) < _GOLDEN / math.sqrt(5)
                return np.where(is_low, 1 - _GOLDEN, _GOLDEN)
        return generator.standard_normal(shape)
