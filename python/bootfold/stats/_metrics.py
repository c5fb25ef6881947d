"""The prediction metrics by name, for the bootstrap and cross-validation alike.

The core has each for one class against the rest. Several classes are averages of those.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._data.arguments import listing
from .._data.columns import Column
from .._data.types import Floats
from ._terms import NON_NEGATIVE, UNIT, Applied, Range, Term, Value, total

AVERAGES = ("macro", "micro", "weighted")

#: Registers a leaf by its name, columns and options, and returns its position.
AddLeaf: TypeAlias = Callable[[str, tuple[Floats, ...], tuple[float, ...]], int]


class Kind(NamedTuple):
    #: A ranking may be any score that rises with the probability.
    needs: Literal["numbers", "labels", "probabilities", "ranking", "anything"]
    is_score: bool
    range: Range
    #: Whether it is the mean of a value for each row.
    is_mean: bool = False
    #: Whether it is about one class against the rest.
    has_positive: bool = False


KINDS = {
    "mse": Kind("numbers", False, NON_NEGATIVE, is_mean=True),
    "rmse": Kind("numbers", False, NON_NEGATIVE),
    "mae": Kind("numbers", False, NON_NEGATIVE, is_mean=True),
    "r2": Kind("numbers", True, (-math.inf, 1.0)),
    "error_rate": Kind("labels", False, UNIT, is_mean=True),
    "accuracy": Kind("labels", True, UNIT, is_mean=True),
    "precision": Kind("labels", True, UNIT, has_positive=True),
    "recall": Kind("labels", True, UNIT, has_positive=True),
    "f1": Kind("labels", True, UNIT, has_positive=True),
    "false_negative_rate": Kind("labels", False, UNIT, has_positive=True),
    "false_positive_rate": Kind("labels", False, UNIT, has_positive=True),
    "log_loss": Kind("probabilities", False, NON_NEGATIVE, is_mean=True),
    "brier": Kind("probabilities", False, UNIT, is_mean=True),
    "auc": Kind("ranking", True, UNIT, has_positive=True),
    "average_precision": Kind("ranking", True, UNIT, has_positive=True),
}
_MICRO = {
    "precision": "accuracy",
    "recall": "accuracy",
    "f1": "accuracy",
    "false_negative_rate": "error_rate",
}


def parse(name: str) -> tuple[str, str | None] | None:
    """Splits a name like ``"f1_macro"`` into the metric and its average."""
    base, _, average = name.rpartition("_")
    if average in AVERAGES and base in KINDS and KINDS[base].has_positive:
        return base, average
    return (name, None) if name in KINDS else None


class Classes(NamedTuple):
    levels: list[Any]
    #: The position of the positive class, if there is one.
    positive: int | None
    #: The number that stands for each class in the columns, if that is not its position.
    numbers: list[float] | None = None

    @classmethod
    def of(cls, levels: list[Any], positive: Any, owner: str) -> Classes:
        if levels in ([0], [1]):
            levels = [type(levels[0])(0), type(levels[0])(1)]
        if positive is None:
            return cls(levels, 1 if len(levels) == 2 else None)
        if positive not in levels:
            raise ValueError(
                f"positive={positive!r} is not a class of {owner}, which has {listing(levels)}"
            )
        return cls(levels, levels.index(positive))

    def require_positive(self, name: str) -> int:
        if self.positive is None:
            remedy = "name one with positive=" + (
                f', or average them, as in "{name}_macro"' if name in KINDS else ""
            )
            if len(self.levels) == 2:
                remedy = "data in parts cannot tell which is the larger, so name one with positive="
            raise ValueError(
                f"{name} is about one class, but the classes are {listing(self.levels)}; {remedy}"
            )
        return self.positive


def class_named(name: Hashable, truth: Column) -> Any:
    """The class that a column of scores is named after, if any. "0" is too often a position."""
    if name in ("False", "True") and not truth.unlike_numbers():
        return name == "True"
    is_text = isinstance(name, str) and truth.is_categorical()
    return name if is_text and name in truth.labels().levels.tolist() else None


def in_class_order(names: Sequence[Hashable], levels: Sequence[Any]) -> list[int]:
    """Each class's column of scores: the one named after it, or else the next of the others."""
    is_boolean = set(names) == {"False", "True"} and list(levels) == [0, 1]
    spelled = [str(bool(level) if is_boolean else level) for level in levels]
    if not all(isinstance(level, str) for level in levels) and set(names) != set(spelled):
        # A name such as "1" may be a position, unless every class has a name like it.
        return list(range(len(names)))
    positions = {name: position for position, name in enumerate(names) if name in spelled}
    others = (position for position in range(len(names)) if position not in positions.values())
    return [positions[name] if name in positions else next(others) for name in spelled]


def _weighted_mean(*values: Floats) -> Any:
    """Of values and weights in turn. A value of no weight may be undefined."""
    pairs = zip(values[::2], values[1::2], strict=True)
    return sum(np.where(weight > 0, value * weight, 0) for value, weight in pairs) / sum(
        values[1::2]
    )


def class_term(
    add: AddLeaf,
    metric: tuple[str, str | None],
    classes: Classes,
    truth: Floats,
    predictions: Sequence[Floats],
) -> Term:
    """``truth`` holds class numbers. So does the one array of ``predictions`` for a metric of
    labels; otherwise there is a score for the positive class alone, or one for each class.
    """
    name, average = metric
    kind, every = KINDS[name], range(len(classes.levels))

    numbers = classes.numbers or list(map(float, every))

    def of_class(code: int) -> Value:
        prediction = predictions[code if len(predictions) > 1 else 0]
        return Value(add(name, (truth, prediction), (numbers[code],)), range=kind.range)

    if kind.needs == "labels" and not kind.has_positive:
        return of_class(0)
    if kind.needs == "probabilities" and len(predictions) > 2:
        if name == "brier":
            return Applied(total, tuple(map(of_class, every)), (0.0, 2.0))
        of_truth = np.stack(predictions)[
            np.searchsorted(numbers, truth).clip(max=len(numbers) - 1), np.arange(len(truth))
        ]
        return Value(add(name, (np.zeros(len(truth)), of_truth), (0,)), range=kind.range)
    if average is None:
        return of_class(classes.require_positive(name))
    if kind.needs == "ranking" and len(predictions) == 1:
        raise ValueError(f"{name}_{average} needs a probability for each class")
    if average == "micro":
        if name not in _MICRO:
            raise ValueError(f'{name} has no "micro" average; use "macro" or "weighted"')
        return class_term(add, (_MICRO[name], None), classes, truth, predictions)
    # As in scikit-learn, a class that neither occurs nor is predicted has no say.
    other = predictions[0] if average == "macro" and kind.needs == "labels" else truth
    shares = [Value(add("either_share", (truth, other), (numbers[code],))) for code in every]
    weights: Sequence[Term] = (
        shares if average == "weighted" else [Applied(np.sign, (share,)) for share in shares]
    )
    values: list[Term] = [of_class(code) for code in every]
    if kind.needs == "labels":
        # And a class that is never predicted has a precision of 0.
        values = [Applied(np.fmax, (value, 0.0)) for value in values]
    pairs = zip(values, weights, strict=True)
    return Applied(_weighted_mean, tuple(term for pair in pairs for term in pair), kind.range)
