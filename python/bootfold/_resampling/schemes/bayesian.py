"""The Bayesian bootstrap."""

from __future__ import annotations

from dataclasses import dataclass

from ..._data.plan import Draw
from ..._intervals.distribution import Resampled
from ..task import Task
from .scheme import Scheme, resample_with


@dataclass(frozen=True)
class Bayesian(Scheme):
    """Rubin's Bayesian bootstrap: every unit stays, with a flat Dirichlet weight.

    For built-in statistics only. For the posterior's own quantiles, pass ``method="percentile"``.

    Examples
    --------
    >>> bf.bootstrap([1, 2, 6], "mean", scheme=bf.Bayesian(), rng=1).method
    'envelope'
    """

    _drawn = "weights"
    _designs = ("strata", "clusters", "samples")
    _takes_functions = False
    _draws_sizes = True

    def _resample(self, task: Task) -> list[Resampled]:
        return resample_with(task, [Draw("dirichlet")] * len(task.plans))
