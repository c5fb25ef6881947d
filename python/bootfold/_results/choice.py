"""The results of choosing among settings or models."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._data.types import Floats
from .base import (
    Interval,
    Layout,
    Result,
    omission_note,
    percent,
    position_of,
    rows_used,
    show,
    show_interval,
    show_pvalue,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _numbered(labels: list[str]) -> list[str]:
    """Labels that are alike get their positions."""
    counts = Counter(labels)
    return [
        label if counts[label] == 1 else f"{label} [{index}]" for index, label in enumerate(labels)
    ]


def _as_text(candidates: Sequence[dict[str, Any]]) -> tuple[dict[str, str], ...]:
    """The candidates' settings as printed, with as many digits as tell their numbers apart."""
    numbers = {
        value for settings in candidates for value in settings.values() if isinstance(value, float)
    }
    digits = next(
        (d for d in range(4, 17) if len({f"{x:.{d}g}" for x in numbers}) == len(numbers)), 17
    )
    return tuple(
        {
            name: f"{value:.{digits}g}" if isinstance(value, float) else repr(value)
            for name, value in settings.items()
        }
        for settings in candidates
    )


def _labels(printed: Sequence[dict[str, str]]) -> list[str]:
    return _numbered(
        [", ".join(f"{name}={text}" for name, text in settings.items()) for settings in printed]
    )


def describe(candidates: Sequence[dict[str, Any]]) -> list[str]:
    """A different label for each candidate."""
    return _labels(_as_text(candidates))


class Curve(NamedTuple):
    """One loss or score, for each candidate."""

    name: str
    estimates: Floats
    standard_errors: Floats
    repeats: Floats
    training: Floats | None
    test: Floats | None


@dataclass(frozen=True, eq=False, repr=False)
class TuningResult(Result):
    """Candidates with their cross-validated values, in the order of `candidates`.

    With several losses or scores, the attributes are those of the first, which decides, and
    ``result["name"]`` shows any other.

    Attributes
    ----------
    model
        Refitted on all the rows with the settings that ``rule`` chose. ``None`` after
        `from_dict`.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 30)
    >>> result = bf.tune(bf.models.Linear(), {"degree": [1, 2]}, x, x**2, rng=1)
    >>> result.best, result.model
    ({'degree': 2}, Linear(degree=2))
    """

    _curves: tuple[Curve, ...]
    _candidates: tuple[dict[str, Any], ...]
    best_index: int
    one_se_index: int | None
    rule: str
    model: Any
    n_rows: int
    #: How many of the rows some split trains or tests on.
    n_used: int
    n_omitted: int
    n_splits: int
    seed: int
    #: Each candidate's settings as text, which storage keeps even where it cannot keep the values.
    _printed: tuple[dict[str, str], ...] = field(default=(), kw_only=True)

    _stored = (
        "_candidates",
        "_curves",
        "best",
        "one_se",
        "rule",
        "n_rows",
        "n_used",
        "n_omitted",
        "n_splits",
        "seed",
        "best_index",
        "one_se_index",
        "_printed",
    )

    def __post_init__(self) -> None:
        if not self._printed:
            object.__setattr__(self, "_printed", _as_text(self._candidates))
        super().__post_init__()

    @property
    def names(self) -> tuple[str, ...]:
        """The losses and scores."""
        return tuple(curve.name for curve in self._curves)

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """The settings of each candidate."""
        return [dict(settings) for settings in self._candidates]

    @property
    def estimates(self) -> Floats:
        """The mean of each candidate's folds."""
        return self._curves[0].estimates

    @property
    def standard_errors(self) -> Floats:
        """The folds' standard deviation over √K, within a repeat."""
        return self._curves[0].standard_errors

    @property
    def repeats(self) -> Floats:
        """A row for each candidate, with the estimate of each repeat."""
        return self._curves[0].repeats

    @property
    def training(self) -> Floats | None:
        """Each candidate's value on the rows that it was fitted to."""
        return self._curves[0].training

    @property
    def test(self) -> Floats | None:
        """Each candidate's value on the rows passed as ``test``."""
        return self._curves[0].test

    @property
    def best(self) -> dict[str, Any]:
        """The settings with the best estimate."""
        return self.candidates[self.best_index]

    @property
    def one_se(self) -> dict[str, Any] | None:
        """The simplest settings within the best one's standard error of the best.

        ``None`` if it is not known which are simpler.
        """
        return None if self.one_se_index is None else self.candidates[self.one_se_index]

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings of `model`."""
        return self.best if self.rule == "best" or self.one_se is None else self.one_se

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> TuningResult:
        return replace(
            self, _curves=(self._curves[position_of(name, self.names, "loss or score")],)
        )

    def plot(self, ax: Axes | None = None, *, repeats: bool = False) -> Axes:
        """Draw the estimates with their standard errors, both choices, and the other curves.

        With ``repeats=True``, draw one curve for each repeat, to show how much the split matters.
        """
        from . import plots

        return (plots.repeat_curves if repeats else plots.tuning_curve)(ax, self)

    def _varying(self) -> list[str]:
        """The names of the settings in which the candidates differ."""
        return [
            name
            for name in sorted(set().union(*self._printed))
            if len({settings.get(name) for settings in self._printed}) > 1
        ]

    def _short_labels(self) -> list[str]:
        """Without the settings that all the candidates share."""
        names = self._varying()
        return _labels(
            [
                {name: settings[name] for name in names if name in settings}
                for settings in self._printed
            ]
        )

    def _layout(self) -> Layout:
        extras = {
            name: values
            for name in ("training", "test")
            if (values := getattr(self, name)) is not None
        }
        rows = []
        typical = self.standard_errors[self.best_index]
        labels = _labels(self._printed)
        for index, error in enumerate(self.standard_errors):
            marks = [
                name
                for name, marked in (("best", self.best_index), ("one SE", self.one_se_index))
                if marked == index
            ]
            values = [self.estimates[index], error, *(column[index] for column in extras.values())]
            rows.append(
                [labels[index], ", ".join(marks), *(show(value, typical) for value in values)]
            )
        pinned = [index for index in (self.best_index, self.one_se_index) if index is not None]
        chosen = self.best_index if self.rule == "best" else pinned[-1]
        used = rows_used(self.n_used, self.n_rows)
        title = f"Tuning on {used}, {self.n_splits:,} splits, seed {self.seed}"
        notes = [
            f"The model is refitted with {labels[chosen]}.",
            *omission_note(self.n_omitted),
        ]
        header = ["", "", self.names[0], "std. error", *extras]
        return Layout(title, header, rows, notes, labels=2, pinned=pinned)

    def _columns(self) -> dict[str, Any]:
        count = len(self._candidates)
        curves = self._curves
        indices = np.tile(np.arange(count), len(curves))
        missing = np.full(count, np.nan)
        return {
            "candidate": _labels(self._printed) * len(curves),
            "statistic": [curve.name for curve in curves for _ in range(count)],
            "estimate": np.concatenate([curve.estimates for curve in curves]),
            "standard_error": np.concatenate([curve.standard_errors for curve in curves]),
            "training": np.concatenate(
                [missing if curve.training is None else curve.training for curve in curves]
            ),
            "test": np.concatenate(
                [missing if curve.test is None else curve.test for curve in curves]
            ),
            "is_best": indices == self.best_index,
            "is_one_se": indices == self.one_se_index,
        }


class Standing(NamedTuple):
    """One loss or score, for each model."""

    name: str
    estimates: Floats
    standard_errors: Floats
    differences: Floats
    interval: Interval
    pvalues: Floats


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonResult(Result):
    """Models side by side. Arrays are in the order of ``names``, and ``best`` is a name.

    With several losses or scores, the attributes are those of the first, which decides, and
    ``result["name"]`` shows any other.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 30)
    >>> models = {"line": bf.models.Linear(), "curve": bf.models.Linear(2)}
    >>> (bf.compare(models, x, x**2, rng=1).differences > 0).tolist()
    [True, False]
    """

    _standings: tuple[Standing, ...]
    names: tuple[Hashable, ...]
    best: Hashable
    confidence_level: float
    n_rows: int
    #: How many of the rows some split trains or tests on.
    n_used: int
    n_omitted: int
    n_splits: int
    seed: int
    #: The position of ``best``, which its name cannot give once names are stored as text.
    _best_index: int = field(default=-1, kw_only=True)

    def __post_init__(self) -> None:
        if self._best_index < 0:
            object.__setattr__(self, "_best_index", self.names.index(self.best))
        super().__post_init__()

    @property
    def metric(self) -> str:
        """The name of the loss or score."""
        return self._standings[0].name

    @property
    def estimates(self) -> Floats:
        """The mean of each model's folds."""
        return self._standings[0].estimates

    @property
    def standard_errors(self) -> Floats:
        """The folds' standard deviation over √K, within a repeat."""
        return self._standings[0].standard_errors

    @property
    def differences(self) -> Floats:
        """Each model's estimate less the best one's."""
        return self._standings[0].differences

    @property
    def confidence_interval(self) -> Interval:
        """For all the differences at once. One excludes 0 just if its p-value is small enough."""
        return self._standings[0].interval

    @property
    def pvalues(self) -> Floats:
        """Two-sided, for no difference from the best; adjusted for every pair of models."""
        return self._standings[0].pvalues

    def __iter__(self) -> Iterator[str]:
        return (standing.name for standing in self._standings)

    def __getitem__(self, name: str) -> ComparisonResult:
        return replace(
            self, _standings=(self._standings[position_of(name, tuple(self), "loss or score")],)
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each model's estimate, with the interval of its difference from the best."""
        from . import plots

        return plots.comparison(ax, self)

    def _labels(self) -> list[str]:
        return _numbered([str(name) for name in self.names])

    def _layout(self) -> Layout:
        rows = []
        best = self._best_index
        labels = self._labels()
        for index, error in enumerate(self.standard_errors):
            low, high = (end[index] for end in self.confidence_interval)
            against = [
                show(self.differences[index], error),
                show_interval(low, high, (high - low) / 4),
                show_pvalue(self.pvalues[index]),
            ]
            rows.append(
                [
                    labels[index],
                    show(self.estimates[index], error),
                    show(error, error),
                    *(["best", "", ""] if index == best else against),
                ]
            )
        header = [
            "",
            self.metric,
            "std. error",
            "difference",
            f"{percent(self.confidence_level)} interval",
            "p-value",
        ]
        used = rows_used(self.n_used, self.n_rows)
        return Layout(
            f"Comparison on {used}, {self.n_splits:,} splits, seed {self.seed}",
            header,
            rows,
            omission_note(self.n_omitted),
            pinned=[best],
        )

    def _columns(self) -> dict[str, Any]:
        parts = [
            (
                standing.estimates,
                standing.standard_errors,
                standing.differences,
                *standing.interval,
                standing.pvalues,
            )
            for standing in self._standings
        ]
        numbers = zip(
            ("estimate", "standard_error", "difference", "low", "high", "pvalue"),
            np.concatenate(parts, axis=1),
            strict=True,
        )
        return {
            "model": self._labels() * len(parts),
            "statistic": [standing.name for standing in self._standings for _ in self.names],
            **dict(numbers),
        }
