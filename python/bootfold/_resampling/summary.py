"""From distributions to the columns of a bootstrap's result."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._data.arguments import choice, flag, fraction, share, warn
from .._data.types import Array, Bounds
from .._intervals.auto import METHODS, choose
from .._intervals.case import Case
from .._intervals.distribution import Distribution, Resampled
from .._intervals.method import ALTERNATIVES, IntervalMethod
from .._results.bootstrap import BootstrapResult
from .._results.estimates import Estimates
from .failures import OK, STATUSES, Failures


class IntervalOptions(NamedTuple):
    method: str
    confidence_level: float
    alternative: str
    max_failed: float
    keep_replicates: bool

    @classmethod
    def checked(
        cls,
        *,
        method: Any,
        confidence_level: Any,
        alternative: Any,
        max_failed: Any,
        keep_replicates: Any = True,
    ) -> IntervalOptions:
        return cls(
            choice("method", method, METHODS),
            fraction("confidence_level", confidence_level),
            choice("alternative", alternative, ALTERNATIVES),
            share("max_failed", max_failed),
            flag("keep_replicates", keep_replicates),
        )


class Summary:
    """Collects arrays of statistics × groups, a block at a time."""

    def __init__(self, shape: tuple[int, int], n_resamples: int, options: IntervalOptions) -> None:
        self.shape = shape
        self.n_resamples = n_resamples
        self.options = options
        numbers = np.empty((7, *shape))
        numbers.fill(np.nan)
        self.estimate, self.error, self.bias, self.low, self.high, self.least, self.most = numbers
        self.status, self.n_failed, self.n_omitted, self.fit, self.line = np.zeros(
            (5, *shape), np.int64
        )
        self.replicates: Array | None = None
        self.block_lengths: Array | None = None
        self.methods: list[IntervalMethod] = []

    def _keep(self, place: tuple[slice, Any], resampled: Resampled) -> None:
        if resampled.block_lengths is not None:
            if self.block_lengths is None:
                self.block_lengths = np.full(self.shape[1], np.nan)
            self.block_lengths[place[1]] = resampled.block_lengths
        if not self.options.keep_replicates:
            return
        if resampled.estimate.shape == self.shape:
            self.replicates = resampled.replicates
            return
        if self.replicates is None:
            self.replicates = np.empty((*self.shape, self.n_resamples))
        self.replicates[place] = resampled.replicates

    def add(self, first: int, groups: Bounds, case: Case, resampled: Resampled) -> None:
        """One term's statistics, from position ``first`` on, in some of the groups."""
        shape = resampled.estimate.shape
        place = (
            slice(first, first + shape[0]),
            slice(None) if len(groups) == self.shape[1] else groups,
        )
        distribution = Distribution.of(resampled.estimate, resampled.replicates, case.core)
        ends = np.empty((resampled.estimate.size, 2))
        fit, line = np.empty((2, len(ends)), np.int64)
        choices = choose(
            METHODS[self.options.method],
            case,
            resampled,
            distribution,
            alpha=1 - self.options.confidence_level,
            alternative=self.options.alternative,
        )
        for cells, method, found in choices:
            ends[cells] = found
            fit[cells] = len(self.methods)
            line[cells] = np.arange(len(found))
            self.methods.append(method if self.options.keep_replicates else method.take([]))
        self.estimate[place] = resampled.estimate
        self.error[place] = distribution.standard_error.reshape(shape)
        self.bias[place] = (distribution.mean - distribution.estimate).reshape(shape)
        self.low[place], self.high[place] = ends.T.reshape(2, *shape)
        self.n_failed[place] = self.n_resamples - distribution.n_defined.reshape(shape)
        self.fit[place] = fit.reshape(shape)
        self.line[place] = line.reshape(shape)
        self.least[place[0]], self.most[place[0]] = case.term.range
        self._keep(place, resampled)

    def _without_spread(self, failures: Failures) -> list[str]:
        """What to say of the cells whose replicates are all the same."""
        if not np.count_nonzero(is_flat := self.error == 0):
            return []
        is_exact = np.array([method.is_exact for method in self.methods])[self.fit]
        is_flat &= ~(is_exact & (self.low < self.high))
        if failures.is_grouped:
            return (
                [f"{is_flat.sum():,} had replicates that were all the same"]
                if is_flat.any()
                else []
            )
        names = [failures.names[at] for at in np.flatnonzero(is_flat).tolist()]
        return [
            f"every replicate of {name} is the same, so its interval has no width" for name in names
        ]

    def columns(self, failures: Failures) -> dict[str, Array]:
        """As groups × statistics. It raises or warns of what failed."""
        is_undefined = ~np.isfinite(self.estimate)
        remarks = failures.mark(self.status, is_undefined, self.n_failed, self.n_resamples)
        if remarks:
            self.estimate[is_undefined] = np.nan
            for values in (self.error, self.bias, self.low, self.high, self.replicates):
                if values is not None:
                    values[self.status != OK] = np.nan
        remarks += self._without_spread(failures)
        alpha = 1 - self.options.confidence_level
        shortfalls = (
            method.shortfall(self.n_resamples, alpha, self.options.alternative)
            for method in self.methods
        )
        if shortfall := next(filter(None, shortfalls), None):
            warn(shortfall)
        if remarks:
            warn(failures.message(remarks))
        names = np.array([method.name for method in self.methods] or ["none"])
        columns = {
            "estimate": self.estimate.T,
            "standard_error": self.error.T,
            "bias": self.bias.T,
            "low": self.low.T,
            "high": self.high.T,
            "least": self.least.T,
            "most": self.most.T,
            "method": names[self.fit.T],
            "status": STATUSES[self.status.T],
            "n_failed": self.n_failed.T,
            "n_omitted": self.n_omitted.T,
            "fit": self.fit.T,
            "line": self.line.T,
        }
        if self.replicates is not None:
            columns["replicates"] = self.replicates.swapaxes(0, 1)
        if self.block_lengths is not None:
            columns["block_length"] = self.block_lengths[:, None]
        return columns

    def result(self, estimates: Estimates, seed: int, n_clusters: int | None) -> BootstrapResult:
        return BootstrapResult(
            estimates,
            n_resamples=self.n_resamples,
            confidence_level=self.options.confidence_level,
            alternative=self.options.alternative,
            seed=seed,
            n_clusters=n_clusters,
            _methods=tuple(self.methods),
        )
