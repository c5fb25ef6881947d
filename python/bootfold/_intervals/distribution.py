"""Estimates with their replicates. A cell is one statistic in one group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.types import Array, Bounds, Floats


class Jackknife(NamedTuple):
    """One sample's values without each of its units, or each of some sets of them."""

    #: A line for each statistic, with the groups' deletions end to end.
    values: Floats
    #: How many units each deletion stands for, if not one.
    frequencies: Floats | None
    #: Of the strata among the deletions, and of the groups among the strata.
    unit_bounds: Bounds
    stratum_bounds: Bounds

    def group_bounds(self) -> Bounds:
        """Of the groups among the deletions."""
        return self.unit_bounds[self.stratum_bounds]


class Resampled(NamedTuple):
    """What an evaluator finds, as arrays of statistics × groups, and then resamples."""

    estimate: Floats
    replicates: Floats
    #: For each sample, if it was asked for.
    jackknife: Sequence[Jackknife] = ()
    #: By the delta method: the standard errors of the estimate, and of each replicate.
    error: Floats | None = None
    replicate_errors: Floats | None = None
    #: For each group, if the scheme has them.
    degrees_of_freedom: Floats | None = None
    block_lengths: Floats | None = None
    #: As `Formula.turning_points` gives them.
    turning_points: Floats | None = None
    #: Without a jackknife: the replicates of the statistic's linear approximation, on any scale.
    linearized: Floats | None = None
    #: The wild bootstrap's tests with the null imposed, as objects.
    restricted_paths: Array | None = None

    def sliced(self, start: int, stop: int) -> Resampled:
        """Some of the statistics, without the delta method."""
        return self._replace(
            estimate=self.estimate[start:stop],
            replicates=self.replicates[start:stop],
            jackknife=[each._replace(values=each.values[start:stop]) for each in self.jackknife],
        )


class Distribution(NamedTuple):
    """The bootstrap distributions of some cells. Every array has a line for each."""

    estimate: Floats
    #: Failed ones are NaN, and are left out of everything.
    replicates: Floats
    mean: Floats
    standard_error: Floats
    n_defined: Array
    core: _core.Resources

    @classmethod
    def of(cls, estimate: Floats, replicates: Floats, core: _core.Resources) -> Distribution:
        estimate = estimate.reshape(-1, 1)
        replicates = np.ascontiguousarray(replicates).reshape(len(estimate), -1)
        summaries = _core.summarize_rows(replicates, core)
        return cls(
            estimate=estimate,
            replicates=replicates,
            mean=summaries.mean[:, None],
            standard_error=summaries.standard_error[:, None],
            n_defined=summaries.count[:, None],
            core=core,
        )

    def take(self, cells: Any) -> Distribution:
        *arrays, core = self
        return Distribution(*[array[cells] for array in arrays], core)  # type: ignore

    def quantiles(self, levels: Floats) -> Floats:
        """numpy's default quantiles. ``levels`` has a line for each cell, or one for all."""
        return _core.quantiles(self.replicates, levels, self.core)

    def tolerance(self) -> Floats:
        """Values this close to the estimate differ from it by rounding alone."""
        spread = np.where(self.standard_error < np.inf, self.standard_error, 0.0)
        return 2e-15 * np.abs(self.estimate) + 1e-11 * spread

    def noise(self) -> Floats:
        """The Monte Carlo standard error of the standard error."""
        error = self.standard_error
        fourths = np.nansum(((self.replicates - self.mean) / error) ** 4, axis=1, keepdims=True)
        relative = np.sqrt(np.maximum(fourths / self.n_defined - 1, 0) / (4 * self.n_defined))
        return np.where((error > 0) & (error < np.inf), error * relative, error)
