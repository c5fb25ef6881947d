"""The result of cross-validating one model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._data.types import Array, Floats
from .base import (
    Interval,
    Layout,
    Result,
    class_note,
    frozen,
    omission_note,
    percent,
    position_of,
    rows_used,
    show,
    show_interval,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DeferredInterval:
    """An interval that is worked out on first use, since that can take longer than the fits.

    It is pickled, copied and stored as the plain `Interval`.
    """

    def __init__(self, compute: Callable[[], Interval]) -> None:
        self._interval: Interval | Callable[[], Interval] = compute

    def __iter__(self) -> Iterator[float]:
        interval = self._interval
        if not isinstance(interval, Interval):
            interval = self._interval = interval()
        return iter(interval)

    def __reduce__(self) -> tuple[type[Interval], tuple[float, ...]]:
        return Interval, tuple(self)

    def _asdict(self) -> dict[str, Any]:
        return Interval(*self)._asdict()


class Measure(NamedTuple):
    """One loss or score."""

    name: str
    estimate: float
    standard_error: float
    interval: Interval | DeferredInterval
    folds: Floats
    repeats: Floats
    pooled: float
    training: float | None


class ColumnsByClass(dict[str, Array]):
    """Flat columns, as a dataframe needs; ``["probability"]`` has all the classes' at once."""

    probability: Array

    def __missing__(self, name: str) -> Array:
        if name != "probability":
            raise KeyError(name)
        return self.probability


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The tested rows. Their table is made on first use, since it can take longer than the fits."""

    rows: Array
    #: How many rows each fold has, and at which fold each repeat starts.
    sizes: Array
    starts: list[int]
    #: Positions among the ``levels``, if there are classes.
    truth: Floats
    prediction: Floats
    probability: Floats | None
    levels: Array | None

    @classmethod
    def from_columns(cls, columns: dict[str, Array], classes: Array | None) -> HeldOut:
        """The inverse of `columns`."""
        count = len(columns["row"])
        if any(len(column) != count for column in columns.values()):
            raise ValueError("its columns differ in length")
        repeats = columns["repeat"]
        is_new_repeat = np.diff(repeats, prepend=-1) != 0
        is_new_fold = np.diff(columns["fold"], prepend=-1) != 0
        first_rows = np.flatnonzero(is_new_repeat | is_new_fold)
        truth = columns["truth"]
        prediction = columns["prediction"]
        if classes is not None:
            positions = {level: position for position, level in enumerate(classes.tolist())}
            truth = np.array([positions[level] for level in truth.tolist()], np.float64)
            prediction = np.array([positions[level] for level in prediction.tolist()], np.float64)
        return cls(
            rows=columns["row"],
            sizes=np.diff(first_rows, append=count),
            starts=np.flatnonzero(is_new_repeat[first_rows]).tolist(),
            truth=truth,
            prediction=prediction,
            probability=columns["probability"].astype(np.float64),
            levels=classes,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "columns"}

    def _asdict(self) -> dict[str, Array]:
        return self.columns

    def flat_columns(self) -> dict[str, Array]:
        columns = dict(frozen(self.columns))
        if columns["probability"].ndim == 1:
            return columns
        flat = ColumnsByClass(columns)
        flat.probability = flat.pop("probability")
        levels = range(flat.probability.shape[1]) if self.levels is None else self.levels
        for level, column in zip(levels, flat.probability.T, strict=True):
            flat[f"probability[{level}]"] = column
        return flat

    @cached_property
    def columns(self) -> dict[str, Array]:
        folds = np.arange(len(self.sizes))
        repeats = np.searchsorted(self.starts, folds, "right") - 1
        truth, prediction = (
            values if self.levels is None else self.levels[values.astype(np.intp)]
            for values in (self.truth, self.prediction)
        )
        return {
            "row": self.rows.astype(np.intp),
            "fold": np.repeat(folds - np.take(self.starts, repeats), self.sizes),
            "repeat": np.repeat(repeats, self.sizes),
            "truth": truth,
            "prediction": prediction,
            "probability": np.broadcast_to(np.nan, len(truth))
            if self.probability is None
            else self.probability,
        }


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidationResult(Result):
    """How well a model predicts new rows.

    With several losses or scores, the attributes are those of the first, which decides, and
    ``result["name"]`` is any one of them as a separate result.

    Examples
    --------
    >>> result = bf.cross_validate(bf.models.Linear(0), [0, 1, 2], [1, 2, 6], cv="loo")
    >>> result.predictions
    array([4. , 3.5, 1.5])
    """

    _measures: tuple[Measure, ...]
    _held_out: HeldOut
    n_rows: int
    #: How many of the rows some split trains or tests on.
    n_used: int
    n_omitted: int
    confidence_level: float
    seed: int
    _positive: Any
    _stored = (
        "_measures",
        "_held_out",
        "n_rows",
        "n_used",
        "n_omitted",
        "confidence_level",
        "seed",
        "_positive",
        "_classes",
    )

    @property
    def _classes(self) -> Array | None:
        return self._held_out.levels

    @property
    def names(self) -> tuple[str, ...]:
        """The losses and scores."""
        return tuple(measure.name for measure in self._measures)

    @property
    def estimate(self) -> float:
        """The mean of the folds' values."""
        return self._measures[0].estimate

    @property
    def standard_error(self) -> float:
        """The folds' standard deviation over √K, within a repeat: repeats do not shrink it."""
        return self._measures[0].standard_error

    @property
    def confidence_interval(self) -> Interval:
        """For the value, on new rows, of the model fitted to all the rows."""
        return Interval(*self._measures[0].interval)

    @property
    def folds(self) -> Floats:
        """The value of each fold, repeat after repeat."""
        return self._measures[0].folds

    @property
    def repeats(self) -> Floats:
        """The mean of the folds of each repeat."""
        return self._measures[0].repeats

    @property
    def pooled(self) -> float:
        """The value over all the held-out rows at once."""
        return self._measures[0].pooled

    @property
    def training(self) -> float | None:
        """With ``training=True``, the value of the model fitted to all rows, on those rows."""
        return self._measures[0].training

    @property
    def held_out(self) -> dict[str, Array]:
        """The columns ``row``, ``fold``, ``repeat``, ``truth``, ``prediction`` and ``probability``.

        The probability is the positive class's, or NaN if the model gives none. If no class is
        positive, each has a column ``probability[class]``, and ``["probability"]`` gives them all.
        """
        return self._held_out.flat_columns()

    @property
    def predictions(self) -> Array | None:
        """Held out, in row order, with a row for each repeat if there are several.

        ``None`` unless every row is tested once in each repeat. Omitted rows have no entry.
        """
        rows = self.held_out["row"]
        count = len(self.repeats)
        if len(rows) != count * self.n_rows:
            return None
        order = np.lexsort((rows, self.held_out["repeat"])).reshape(count, self.n_rows)
        if (np.diff(rows[order]) <= 0).any():
            return None
        return frozen(self.held_out["prediction"].take(order[0] if count == 1 else order))

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> CrossValidationResult:
        return replace(
            self, _measures=(self._measures[position_of(name, self.names, "loss or score")],)
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each fold's value, with the estimate and its interval."""
        from . import plots

        return plots.folds(ax, self)

    def _layout(self) -> Layout:
        repeats = len(self.repeats)
        splits = f"{len(self.folds):,} split{'s' * (len(self.folds) > 1)}"
        if repeats > 1:
            splits += f" in {repeats:,} repeats"
        header = ["", "estimate", "std. error", f"{percent(self.confidence_level)} interval"]
        if self.training is not None:
            header.append("training")
        rows = []
        for name, estimate, error, interval, *_, training in self._measures:
            low, high = interval
            rows.append(
                [name, show(estimate, error), show(error, error), show_interval(low, high, error)]
                + ([] if training is None else [show(training, error)])
            )
        notes = [
            f"The folds are too small for {measure.name}; over all their rows at once it is "
            f"{show(measure.pooled)}."
            for measure in self._measures
            if measure.name == "r2" and measure.pooled - measure.estimate > 0.1
        ]
        return Layout(
            f"Cross-validation of {rows_used(self.n_used, self.n_rows)}, {splits}, seed {self.seed}",
            header,
            rows,
            notes + class_note(self._positive) + omission_note(self.n_omitted),
        )

    def _columns(self) -> dict[str, Any]:
        rows = [
            (
                measure.estimate,
                measure.standard_error,
                *measure.interval,
                measure.pooled,
                measure.training,
            )
            for measure in self._measures
        ]
        names = ("estimate", "standard_error", "low", "high", "pooled", "training")
        return {
            "statistic": list(self.names),
            **dict(zip(names, np.array(rows, np.float64).T, strict=True)),
        }
