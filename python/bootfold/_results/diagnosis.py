"""The results of `tune_threshold`, `bootstrap_error` and `leak_check`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._data.types import Floats
from .base import Layout, Result, class_note, omission_note, percent, show, show_pvalue

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RATES = ("false_negative_rate", "false_positive_rate", "error_rate")


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdResult(Result):
    """A threshold, with the error rates to expect on new rows.

    Attributes
    ----------
    threshold : float
        A row is positive if its probability is at least this.
    model
        Refitted on all the rows; its ``predict`` applies the threshold. ``None`` for saved scores,
        and after `from_dict`.
    false_negative_rate, false_positive_rate, error_rate : float
        From rows that had no part in choosing the threshold that they were judged by.
    positive
        The class that counts as positive.
    curve : dict of arrays
        The held-out rates at a range of thresholds.

    Examples
    --------
    >>> scores, y = [0.25] * 20 + [0.75] * 20, [0] * 20 + [1] * 20
    >>> result = bf.tune_threshold(None, scores, y, loss="error_rate", rng=1)
    >>> result.threshold, result.error_rate
    (0.5, 0.0)
    """

    threshold: float
    model: Any
    false_negative_rate: float
    false_positive_rate: float
    error_rate: float
    positive: Any
    objective: str
    confidence_level: float | None
    curve: dict[str, Floats]
    n_rows: int
    n_omitted: int
    seed: int

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the error rates against the threshold."""
        from . import plots

        return plots.threshold(ax, self, RATES)

    def _layout(self) -> Layout:
        sure = (
            ""
            if self.confidence_level is None
            else f" with {percent(self.confidence_level)} confidence"
        )
        header = ["threshold", *(name.replace("_", " ") for name in RATES)]
        row = [show(self.threshold), *(f"{getattr(self, name):.2%}" for name in RATES)]
        title = f"Threshold for {self.objective}{sure}, from {self.n_rows:,} rows, seed {self.seed}"
        return Layout(
            title,
            header,
            [row],
            class_note(self.positive) + omission_note(self.n_omitted),
            labels=0,
        )

    def _columns(self) -> dict[str, Any]:
        return {name: [getattr(self, name)] for name in ("objective", "threshold", *RATES)}


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapErrorResult(Result):
    """A bootstrap ``estimate`` of the error on new rows, with the parts that its method used.

    Attributes
    ----------
    estimate, training : float
    out_of_bag, no_information : float or None

    Examples
    --------
    >>> result = bf.bootstrap_error(bf.models.Linear(0), range(4), [0, 0, 2, 2], rng=1)
    >>> round(result.training, 6), result.out_of_bag > 1
    (1.0, True)
    """

    name: str
    method: str
    estimate: float
    training: float
    out_of_bag: float | None
    no_information: float | None
    n_rows: int
    n_omitted: int
    n_resamples: int
    seed: int

    def _parts(self) -> dict[str, float | None]:
        return {
            name: getattr(self, name)
            for name in ("estimate", "training", "out_of_bag", "no_information")
        }

    def _layout(self) -> Layout:
        parts = {
            name.replace("_", " "): show(value)
            for name, value in self._parts().items()
            if value is not None
        }
        title = (
            f"Bootstrap error ({self.method}) of {self.n_rows:,} rows, {self.n_resamples:,} "
            f"resamples, seed {self.seed}"
        )
        return Layout(
            title, ["", *parts], [[self.name, *parts.values()]], omission_note(self.n_omitted)
        )

    def _columns(self) -> dict[str, Any]:
        parts = {
            name: [float("nan") if value is None else value]
            for name, value in self._parts().items()
        }
        return {"statistic": [self.name], "method": [self.method], **parts}


@dataclass(frozen=True, eq=False, repr=False)
class LeakCheckResult(Result):
    """Whether a procedure can predict shuffled labels.

    Attributes
    ----------
    leaks : bool
    pvalue : float
    shuffled : ndarray
        The procedure's loss on each shuffle.
    baseline : float
        The loss of the best constant prediction.

    Examples
    --------
    >>> result = bf.leak_check(lambda X, y: y, range(20), np.arange(20) % 2, rng=1)
    >>> result.leaks, result.baseline
    (True, 0.5)
    """

    name: str
    leaks: bool
    pvalue: float
    shuffled: Floats
    baseline: float
    n_rows: int
    n_omitted: int
    seed: int

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the loss of each shuffle beside the best constant's."""
        from . import plots

        return plots.leak(ax, self)

    def _layout(self) -> Layout:
        verdict = (
            "The procedure leaks: it predicts shuffled labels."
            if self.leaks
            else "No misuse of y was found."
        )
        row = [self.name, show(self.shuffled.mean()), show(self.baseline), show_pvalue(self.pvalue)]
        title = (
            f"Leak check of {self.n_rows:,} rows, {len(self.shuffled):,} shuffles, seed {self.seed}"
        )
        return Layout(
            title,
            ["", "on shuffled y", "best constant", "p-value"],
            [row],
            [verdict, *omission_note(self.n_omitted)],
        )

    def _columns(self) -> dict[str, Any]:
        return {
            "statistic": [self.name],
            "shuffled": [float(self.shuffled.mean())],
            "baseline": [self.baseline],
            "pvalue": [self.pvalue],
            "leaks": [self.leaks],
        }
