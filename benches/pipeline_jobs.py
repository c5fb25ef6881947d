"""bootfold in a pipeline, beside bootfold without it."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor

import bootfold as bf
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from distributed import Client
from harness import Call, Race
from inference_jobs import normal


def against_itself(
    call: Call, peers: dict[str, Call], tolerance: float = 0, **others: Call
) -> Race:
    return Race(call, peers, tolerance, others, is_like_for_like=False)


def dataframes(n: int) -> Race:
    """pandas is in the first column; Polars and Arrow are given against it."""

    def on(data: object) -> Call:
        return lambda: bf.bootstrap(data, "corr", n_resamples=999, rng=1).standard_error

    columns = dict(zip("xy", normal(2, n), strict=True))
    return against_itself(
        on(pd.DataFrame(columns)),
        {"on numpy": on(columns)},
        Polars=on(pl.DataFrame(columns)),
        Arrow=on(pa.table(columns)),
    )


def stream(n: int) -> Race:
    x, count = normal(n), 199

    def in_batches() -> float:
        streamed = bf.StreamingBootstrap("mean", n_resamples=count, rng=1)
        for batch in x.reshape(-1, 10**6):
            streamed.update(batch)
        return streamed.result().standard_error

    in_memory = {
        "in memory": lambda: (
            bf.bootstrap(x, "mean", n_resamples=count, method="percentile", rng=1).standard_error
        )
    }
    return against_itself(in_batches, in_memory, 5 / np.sqrt(n * count))


def dask_workers(n: int) -> Race:
    def on(workers: int) -> Call:
        client = Client(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            set_as_default=False,
        )
        with client.as_current():
            frame = client.persist(
                dd.from_map(
                    lambda seed: pd.DataFrame(
                        {"x": np.random.default_rng(seed).normal(size=n // 20)}
                    ),
                    range(20),
                )
            )

        def call() -> float:
            with client.as_current():
                return bf.bootstrap(frame, "mean", n_resamples=999, rng=1).standard_error

        return call

    return against_itself(on(2), {"one worker": on(1)})


def _busy_mean(x: np.ndarray) -> float:
    deadline = time.thread_time() + 0.01
    while time.thread_time() < deadline:
        pass
    return x.mean()


def slow_callback(count: int) -> Race:
    def on(n_jobs: int) -> Call:
        return lambda: bf.bootstrap_replicates(normal(100), _busy_mean, count, n_jobs=n_jobs, rng=1)

    return against_itself(on(2), {"serial": on(1)})


def two_threads(n: int) -> Race:
    x = normal(n)

    def on(n_jobs: int) -> Call:
        return lambda: bf.bootstrap_replicates(x, "var", 1000, n_jobs=n_jobs, rng=1)

    return against_itself(on(2), {"one thread": on(1)})


def _filling(size: int) -> Call:
    """Fresh memory written once, by all the cores."""
    threads = ThreadPoolExecutor(cores := bf._core.cores())
    return lambda: list(
        threads.map(lambda part: part.fill(1), np.array_split(np.empty(size, np.int64), cores))
    )


def _at_the_limit(call: Call, name: str, limit: Call) -> Race:
    return Race(call, {name: limit}, 0, digest=lambda _: 0, is_like_for_like=False)


def limit_of_indices(n: int, count: int) -> Race:
    return _at_the_limit(
        lambda: bf.bootstrap_indices(n, count), "filling the output", _filling(n * count)
    )


def limit_of_folds(n: int) -> Race:
    return _at_the_limit(lambda: bf.kfold_labels(n, 10), "filling the output", _filling(n))


def _multiplying(count: int) -> Call:
    """So many multiply-adds at the peak rate of BLAS."""
    left, right, out = (
        normal(count // 512**2, 512),
        normal(512, 512),
        np.empty((count // 512**2, 512)),
    )
    return lambda: np.matmul(left, right, out=out)


def limit_of_sums(n: int, columns: int) -> Race:
    X = normal(n, columns)
    return _at_the_limit(
        lambda: bf.bootstrap_replicates(X, "mean", 2000),
        "its multiply-adds",
        _multiplying(n * columns * 2000),
    )


def limit_of_leverages(n: int, p: int) -> Race:
    X, y = normal(n, p), normal(n)
    return _at_the_limit(
        lambda: bf.loo_residuals(X, y), "its multiply-adds", _multiplying(n * (p + 2) * (p + 3))
    )
