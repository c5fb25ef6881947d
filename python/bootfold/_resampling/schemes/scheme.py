"""What a scheme must supply, and the default one: rows or clusters with replacement."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from ..._data.arguments import refusal
from ..._data.design import Design
from ..._data.plan import Draw
from ..._intervals.auto import METHODS
from ..._intervals.distribution import Resampled
from ..._intervals.simple import SIMPLE
from ..by_rows import resample_by_rows
from ..compiled import BuiltIns
from ..failures import too_few_units
from ..in_core import resample_in_core
from ..task import Task


class Scheme:
    #: What it draws, by which the table of "auto" knows it.
    _drawn: ClassVar[str]
    #: The interval methods that are valid.
    _methods: ClassVar[tuple[str, ...]] = ("auto", *SIMPLE)
    #: Which of "strata", "clusters" and "samples" it can honour.
    _designs: ClassVar[tuple[str, ...]] = ("samples",)
    _takes_functions: ClassVar[bool] = True
    #: Whether built-ins may come to it a few at a time.
    _takes_some_terms: ClassVar[bool] = True
    #: Whether incomplete rows keep their places.
    _keeps_gaps: ClassVar[bool] = False
    #: Whether it can draw the size of a group of ``by``.
    _draws_sizes: ClassVar[bool] = False

    def _resample(self, task: Task) -> list[Resampled]:
        """The estimates and replicates of each of the task's terms."""
        raise NotImplementedError

    @property
    def _least_units(self) -> float:
        return 2

    def _too_few(self, owner: str, count: int, noun: str) -> ValueError:
        return too_few_units(owner, count, noun)

    def _deletions(self, n_resamples: int) -> int:
        """An acceleration from this many moves an end by a fifth of its Monte Carlo error."""
        return min(math.ceil(3 * math.sqrt(n_resamples)), 1000)

    def _check_method(self, method: str) -> None:
        if method not in self._methods:
            raise ValueError(
                f"method={method!r} is not valid with {type(self).__name__}; use "
                f"{', '.join(map(repr, self._methods))}"
            )

    def _check_design(self, designs: Sequence[Design], has_functions: bool) -> None:
        name = type(self).__name__
        for argument in ("strata", "clusters"):
            if getattr(designs[0], argument) is not None and argument not in self._designs:
                raise ValueError(f"{name} cannot honour {argument}")
        if has_functions and not self._takes_functions:
            raise ValueError(f"{name} needs a built-in statistic, not a function")
        if len(designs) > 1 and "samples" not in self._designs:
            raise ValueError(f"{name} cannot resample independent samples")


def resample_with(task: Task, draws: Sequence[Draw]) -> list[Resampled]:
    """Resamples the task by one of the core's draws for each sample."""
    run = resample_in_core if isinstance(task.evaluator, BuiltIns) else resample_by_rows
    return run(task, draws)


class WithReplacement(Scheme):
    _drawn = "units"
    _methods = tuple(METHODS)
    _designs = ("strata", "clusters", "samples")
    _draws_sizes = True

    def _resample(self, task: Task) -> list[Resampled]:
        return resample_with(task, [Draw("units")] * len(task.plans))


WITH_REPLACEMENT = WithReplacement()


def scheme_from(scheme: Any) -> Scheme:
    if scheme is None:
        return WITH_REPLACEMENT
    if not (isinstance(scheme, Scheme) and hasattr(scheme, "_drawn")):
        allowed = "None, Blocks(), Bayesian(), Residuals(), Wild() or Parametric(draw)"
        raise TypeError(refusal("scheme", allowed, scheme))
    return scheme
