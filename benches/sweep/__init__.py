"""Every public function, at every size, on awkward data."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from harness import Race

SIZES = (30, 1_000, 100_000, 10_000_000)
#: By name: the job, its sizes, and whether its work is in a Python function or an outside model.
JOBS: dict[str, tuple[Callable[[int], Race], tuple[int, ...], bool]] = {}


def add(
    name: str, job: Callable[[int], Race], most: int = SIZES[-1], is_callback: bool = False
) -> None:
    JOBS[name] = job, tuple(size for size in SIZES if size <= most), is_callback


def job(
    name: str, most: int = SIZES[-1], is_callback: bool = False
) -> Callable[[Callable[[int], Race]], None]:
    return lambda function: add(name, function, most, is_callback)


def resamples_for(n: int) -> int:
    return 9999 if n <= 1000 else 500 if n <= 100_000 else 32


def generator(seed: int = 5) -> np.random.Generator:
    return np.random.default_rng(seed)


def skewed(*shape: int, seed: int = 5) -> np.ndarray:
    return generator(seed).lognormal(0, 0.7, shape)


def tied(n: int) -> np.ndarray:
    return generator().geometric(0.01, n)


def correlated(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Skewed columns on different scales, with correlations of 0.98, and a response."""
    X = skewed(n, p)
    X *= 0.15
    X += skewed(n, 1, seed=6)
    y = X[:, 0] - X[:, -1] / 2 + generator(7).standard_t(5, n) / 2
    X *= np.logspace(0, 2, p)
    return X, y


def uneven_ids(n: int) -> np.ndarray:
    """Clusters of about five rows, of very different sizes, in no order."""
    return (generator().random(n) ** 2 * (n // 5 + 6)).astype(np.int64) * 7919


def words(n: int, count: int) -> np.ndarray:
    return np.array([f"kind {index}" for index in range(count)], object)[
        generator(8).permutation(n) % count
    ]
