"""Dask and joblib, with real worker processes on loopback."""

import os
import pickle
import signal
import threading
import time
import warnings

import bootfold as bf
import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from bootfold import stats
from bootfold._data.resources import Resources
from distributed import Client, LocalCluster
from sklearn.linear_model import Ridge
from support import assert_same_law, normal, refused

USER = np.arange(12_000) % 3000
FRAME = pd.DataFrame(
    {
        "user": USER,
        "tier": USER % 3,
        "country": np.where(USER % 2, "DE", "US"),
        "x": normal(12_000) + normal(3000, seed=1)[USER] + 4 * (USER % 3),
    }
)
STATISTICS = {"mean": stats.mean("x"), "std": stats.std("x"), "total": stats.sum("x")}

pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=50,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"strata": "tier"},
        {"clusters": "user"},
        {"strata": "tier", "clusters": "user", "by": "country"},
    ],
    ids=str,
)
def test_partitions_have_the_law_of_the_bootstrap_in_memory(client, design):
    ours, expected = (
        bf.bootstrap(data, STATISTICS, n_resamples=3000, method="basic", rng=1, **design)
        for data in (dd.from_pandas(FRAME, 11), FRAME)
    )
    assert ours.groups == expected.groups
    np.testing.assert_allclose(ours.estimate, expected.estimate)
    for own, theirs in zip(
        ours.replicates.reshape(3000, -1).T, expected.replicates.reshape(3000, -1).T, strict=True
    ):
        assert_same_law(own, theirs)


def callbacks(**options):
    X, y = normal(50, 2), normal(50, seed=1)
    results = [
        bf.bootstrap(
            FRAME[:60], lambda own: own.x.std(), clusters="user", n_resamples=99, rng=1, **options
        ),
        bf.bootstrap(y, lambda own, axis: own.std(axis), rng=1, **options),
        bf.permutation_test(
            tuple(X.T), lambda a, b: a @ b, kind="association", n_resamples=99, rng=1, **options
        ),
        bf.simulate(lambda rng: rng.normal(size=9), "mean", n_samples=99, rng=1, **options),
        bf.tune(Ridge(), {"alpha": [1, 9]}, pd.DataFrame(X), pd.Series(y), cv=3, rng=1, **options),
    ]
    return [result.to_dict() for result in results]


def test_callbacks_give_the_serial_bits_on_any_backend(client):
    serial = callbacks()
    assert callbacks(n_jobs=2) == serial
    with joblib.parallel_config(backend="dask"):
        assert callbacks() == serial
        assert os.getpid() not in bf.bootstrap_replicates([1, 2], lambda _: os.getpid(), 9)


def test_workers_keep_to_their_share_of_the_cores(client):
    assert client.submit(lambda: Resources().threads).result() == 1
    share = max(joblib.cpu_count() // 2, 1)
    assert (
        joblib.Parallel(2)(joblib.delayed(lambda: Resources().threads)() for _ in range(2))
        == [share] * 2
    )


def test_ending_a_worker_mid_run_does_not_change_the_answer(client):
    frame = dd.from_pandas(FRAME, 12)
    with warnings.catch_warnings(action="ignore"), dask.config.set(scheduler="synchronous"):
        expected = bf.bootstrap(frame, STATISTICS, n_resamples=999, rng=1)
    slow = frame.map_partitions(lambda own: time.sleep(0.2) or own, meta=FRAME[:0])
    victim = next(iter(client.run(os.getpid).values()))
    threading.Timer(0.5, os.kill, (victim, signal.SIGKILL)).start()
    assert bf.bootstrap(slow, STATISTICS, n_resamples=999, rng=1).to_dict() == expected.to_dict()
    assert victim not in client.run(os.getpid, on_error="ignore").values()


def test_the_bytes_that_move_do_not_grow_with_the_rows():
    from bootfold._resampling.pieces.distributed import Keys, Reduction

    reduction = Reduction(STATISTICS, Keys("tier", None, "country"), False, 999, 1)
    small, large = (
        len(pickle.dumps(reduction.of_partition(own, 0))) for own in (FRAME[:600], FRAME)
    )
    assert small == large


def test_nothing_is_gathered_silently():
    frame = dd.from_pandas(FRAME, 2)
    with pytest.raises(ValueError, match=r"^median\(x\) needs all the rows at once"):
        bf.bootstrap(frame, stats.median("x"))
    with refused(
        "only bootstrap takes a Dask dataframe; compute it first if it fits in memory", TypeError
    ):
        bf.jackknife(frame.x, "mean")
