"""The bootstrap with its default interval. The peers make BCa's up to 1,000 rows, and the far
cheaper percentile interval above that, as a function then does on our side too.
Both sides return the standard error.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bootfold as bf
import numpy as np
import rapidstats
import scipy.special
import scipy.stats
from foostrap import foostrap
from harness import Call, Race

from . import generator, resamples_for, skewed


def errors_race(n: int, ours: Call, peers: dict[str, Call], count: int = 0) -> Race:
    """The tolerance also covers our correction for small strata, and heavy-tailed replicates."""
    spread = 8 / np.sqrt(count or resamples_for(n)) + 3 / n
    return Race(ours, peers, spread * np.abs(ours()))


def bootstrap(n: int, data: Any, statistic: Any, peers: dict[str, Call], **options: Any) -> Race:
    options = {"n_resamples": resamples_for(n), "rng": 1, "max_failed": 0.2} | options
    if callable(statistic) and n > 1000:
        options["method"] = "percentile"
    return errors_race(
        n,
        lambda: bf.bootstrap(data, statistic, **options).standard_error,
        peers,
        options["n_resamples"],
    )


def peer_method(n: int) -> str:
    return "BCa" if n <= 1000 else "percentile"


def by_scipy(
    n: int, data: tuple[Any, ...], statistic: Callable[..., Any], **options: Any
) -> dict[str, Call]:
    options = {
        "n_resamples": resamples_for(n),
        "method": peer_method(n),
        "paired": len(data) > 1,
        "batch": max(2**17 // n, 1),
        "rng": 1,
    } | options
    return {"SciPy": lambda: scipy.stats.bootstrap(data, statistic, **options).standard_error}


def by_foostrap(n: int, data: Any, statistic: str, **options: Any) -> dict[str, Call]:
    options = {
        "boot_samples": resamples_for(n),
        "ci_method": peer_method(n),
        "random_state": 1,
    } | options
    return {
        "foostrap": lambda: foostrap(
            data() if callable(data) else data, statistic=statistic, **options
        ).boot_samples.std()
    }


def by_rapidstats(n: int, name: str, *columns: np.ndarray) -> dict[str, Call]:
    """It gives no standard error, so that comes from the width of its normal interval."""
    method = getattr(
        rapidstats.Bootstrap(
            resamples_for(n), method="standard", seed=1, chunksize=16 if n > 10**5 else 100
        ),
        name,
    )
    return {"rapidstats": lambda: np.ptp(method(*columns)) / 3.92}


def by_numpy(
    n: int, batch: Callable[[np.random.Generator, int], np.ndarray], count: int = 0
) -> dict[str, Call]:
    """``batch`` gives that many replicates, along its first axis."""
    count, size = count or resamples_for(n), max(2**17 // n, 1)

    def call() -> np.ndarray:
        rng = generator(1)
        replicates = np.concatenate(
            [batch(rng, min(size, count - start)) for start in range(0, count, size)]
        )
        np.quantile(replicates, [0.025, 0.975], axis=0)
        return np.nanstd(replicates, axis=0)

    return {"numpy": call}


def centred(x: np.ndarray) -> np.ndarray:
    return x - x.mean(-1, keepdims=True)


def corr(x: np.ndarray, y: np.ndarray, axis: int = -1) -> np.ndarray:
    x, y = centred(x), centred(y)
    return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))


def spearman(x: np.ndarray, y: np.ndarray, axis: int = -1) -> np.ndarray:
    return corr(scipy.stats.rankdata(x, axis=-1), scipy.stats.rankdata(y, axis=-1))


def amounts(n: int) -> tuple[np.ndarray, np.ndarray]:
    return (x := skewed(n)), x * skewed(n, seed=6) ** 0.5
