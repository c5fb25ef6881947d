"""What a bootstrap has found out about one number, whichever way it was computed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.types import Array, Floats


class Deleted(NamedTuple):
    """One sample's jackknife values."""

    values: Floats
    #: How many units each value stands for, if not one.
    frequencies: Sequence[float] | None
    #: The bounds of the strata among the values.
    bounds: Array

    def weights(self) -> Floats:
        return np.ones(len(self.values)) if self.frequencies is None else np.array(self.frequencies)

    def by_stratum(self, values: Floats) -> Floats:
        return np.add.reduceat(
            values if self.frequencies is None else values * self.weights(), self.bounds[:-1]
        )

    def sizes(self) -> Array:
        return (
            np.diff(self.bounds)
            if self.frequencies is None
            else np.add.reduceat(self.weights(), self.bounds[:-1])
        )

    def bias(self, estimate: float) -> float:
        """Quenouille's, where every unit was deleted."""
        return float(self.by_stratum(self.values - estimate) @ (1 - 1 / self.sizes()))

    def influence(self) -> Floats:
        """Each unit's share of the error, which sums to zero in its stratum. An undefined value has none."""
        if (
            self.frequencies is None
            and len(self.bounds) == 2
            and math.isfinite(mean := _core.summarize(np.ascontiguousarray(self.values))[0])
        ):
            influence = mean - self.values
            influence *= 1 - 1 / len(influence)
            return influence
        is_defined, sizes, lengths = np.isfinite(self.values), self.sizes(), np.diff(self.bounds)
        if is_defined.all():
            influence = self.values[0] - self.values
            influence -= np.repeat(self.by_stratum(influence) / sizes, lengths)
            influence *= np.repeat(1 - 1 / sizes, lengths)
            return np.asarray(influence)
        shifted = np.where(
            is_defined, self.values - np.nan_to_num(self.values[is_defined.argmax()]), 0.0
        )
        means = self.by_stratum(shifted) / np.maximum(
            self.by_stratum(is_defined.astype(np.float64)), 1
        )
        return np.asarray(
            np.repeat((sizes - 1) / sizes, lengths)
            * (np.repeat(means, lengths) - shifted)
            * is_defined
        )


class Influence(NamedTuple):
    acceleration: float
    standard_error: float
    #: Satterthwaite's, over the strata and the samples.
    degrees: float
    bias: float

    @classmethod
    def of(cls, samples: Sequence[Deleted], estimate: float, core: _core.Resources) -> Influence:
        values, frequencies, bounds = samples[0]
        if len(samples) == 1 and frequencies is None and len(bounds) == 2:
            shift, norm, asymmetry = _core.summarize(np.ascontiguousarray(values), core, estimate)
            if math.isfinite(norm):
                degrees = len(values) - 1
                return cls(
                    -asymmetry / 6,
                    norm * math.sqrt(degrees / len(values)),
                    degrees,
                    shift * degrees,
                )
        with np.errstate(invalid="ignore"):
            bias = sum(sample.bias(estimate) for sample in samples)
        influences = [sample.influence() for sample in samples]
        scale = max(float(np.abs(own).max()) for own in influences)
        sizes = np.concatenate([sample.sizes() for sample in samples])
        if scale == 0:
            return cls(0.0, 0.0, float((sizes - 1).sum()), bias)
        parts, cubes = [], 0.0
        for sample, own in zip(samples, influences, strict=True):
            own /= scale
            powers = own * own
            parts.append(sample.by_stratum(powers))
            powers *= own
            cubes += sample.by_stratum(powers).sum()
        squares = np.concatenate(parts)
        own_degrees = np.maximum(sizes - 1, 1)
        variances = squares * sizes / own_degrees
        return cls(
            float(cubes / squares.sum() ** 1.5 / 6),
            scale * math.sqrt(variances.sum()),
            float(variances.sum() ** 2 / (variances**2 / own_degrees).sum()),
            bias,
        )


class Evidence(NamedTuple):
    estimate: float
    replicates: Floats
    #: One for each sample.
    jackknife: list[Deleted] | None = None
    #: By the delta method: the standard error of the estimate, and of each replicate.
    errors: tuple[float, Floats] | None = None
