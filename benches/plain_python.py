"""The jobs as one would write them with the standard library alone."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

Pairs = Sequence[Sequence[float]]


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def alpha(rows: Pairs) -> float:
    n = len(rows)
    sx = sy = sxx = syy = sxy = 0.0
    for x, y in rows:
        sx, sy, sxx, syy, sxy = sx + x, sy + y, sxx + x * x, syy + y * y, sxy + x * y
    var_x, var_y, cov = sxx - sx * sx / n, syy - sy * sy / n, sxy - sx * sy / n
    return (var_y - cov) / (var_x + var_y - 2 * cov)


def replicates(rows: Sequence[Any], statistic: Callable[[Any], float], count: int) -> list[float]:
    """Sorted."""
    choices = random.Random(1).choices
    return sorted(statistic(choices(rows, k=len(rows))) for _ in range(count))


def interval(rows: Sequence[Any], statistic: Callable[[Any], float], count: int) -> list[float]:
    ordered = replicates(rows, statistic, count)
    return [ordered[int(0.025 * count)], ordered[int(0.975 * count)]]


def line_error(rows: Pairs, folds: Sequence[int]) -> float:
    """The cross-validated mean squared error of a straight line."""
    errors = []
    for fold in set(folds):
        train = [row for row, own in zip(rows, folds, strict=True) if own != fold]
        test = [row for row, own in zip(rows, folds, strict=True) if own == fold]
        mean_x, mean_y = mean([x for x, _ in train]), mean([y for _, y in train])
        slope = sum((x - mean_x) * (y - mean_y) for x, y in train) / sum(
            (x - mean_x) ** 2 for x, _ in train
        )
        errors.append(mean([(y - mean_y - slope * (x - mean_x)) ** 2 for x, y in test]))
    return mean(errors)
