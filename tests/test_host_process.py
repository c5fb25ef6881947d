"""Living inside someone else's process."""

import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import bootfold as bf
import numpy as np
import pytest
from support import normal, refused, run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")

EVERY_LOOP = """
import json
rng = np.random.default_rng(0)
X, y = rng.normal(size=(40_000, 4)), rng.normal(size=40_000)
collinear = np.column_stack([X, X[:, 0]])
draws = [bf.bootstrap_indices(100_003, 9, rng=1)[:, ::997], bf.kfold_labels(10**6, 7, rng=1)[::997]]
sums = [bf.bootstrap_replicates(X[:n, :2], "alpha", 200, rng=1) for n in (9, 100, 5000, 40_000)]
sums += [bf.bootstrap(X[:, :2], "corr", n_resamples=99, rng=1).confidence_interval]
sums += [bf.loo_residuals(X, y)[::97], bf.loo_residuals(collinear, y, ridge=1.0)[::97]]
sums += [bf.cross_validate(bf.models.Linear(2), X, y, rng=1).folds]
print(json.dumps([bf._core.simd_level(), *(np.concatenate(part, None).tolist() for part in (draws, sums))]))
"""


def test_any_number_of_threads_gives_the_same_bits():
    assert len({run_python(EVERY_LOOP, RAYON_NUM_THREADS=count) for count in "127"}) == 1


def test_every_vector_path_draws_the_same_resamples():
    best, *others = (
        json.loads(run_python(EVERY_LOOP, BOOTFOLD_SIMD=level))
        for level in ("", "avx2", "portable")
    )
    assert others[-1][0] in ("sse2", "neon", "fallback")
    for _, draws, sums in others:
        assert draws == best[1]
        np.testing.assert_allclose(sums, best[2], rtol=1e-9, atol=1e-12)


@linux_only
def test_a_forked_child_gets_threads_of_its_own():
    code = """
    import os, warnings
    warnings.simplefilter("ignore", DeprecationWarning)
    x = np.sqrt(np.arange(20_000.0))
    expected = bf.bootstrap_replicates(x, "mean", 999, rng=1)
    for generation in range(2):
        if child := os.fork():
            os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        assert (bf.bootstrap_replicates(x, "mean", 999, rng=1) == expected).all()
    print(len(os.listdir("/proc/self/task")))
    """
    assert run_python(code, RAYON_NUM_THREADS="3", OPENBLAS_NUM_THREADS="1") == "3"


def test_python_threads_run_during_a_compiled_call():
    x, ticks = normal(10**6), []
    worker = threading.Thread(
        target=bf.bootstrap_replicates,
        args=(x, "mean", 3000),
        kwargs={"n_jobs": 1, "progress": False},
    )
    worker.start()
    while worker.is_alive():
        ticks.append(time.sleep(0.001))
    assert len(ticks) > 20


def test_eight_threads_and_nested_calls_do_not_deadlock():
    x = normal(5000)

    def nested(seed):
        return bf.bootstrap_replicates(
            x,
            lambda own: bf.bootstrap(own, "mean", n_resamples=499, rng=seed).standard_error,
            5,
            rng=seed,
        )

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(nested, range(8))), list(map(nested, range(8))))


def test_an_absurd_number_of_resamples_is_refused():
    with refused(
        "n_resamples must be a whole number from 2 to 1,000,000,000, not 1000000000000000"
    ):
        bf.bootstrap([1, 2, 3], "mean", n_resamples=10**15)


@linux_only
def test_running_out_of_memory_raises_and_the_next_call_works():
    code = """
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    try:
        bf.bootstrap([1, 2, 6], "mean", n_resamples=10**9, method="basic")
    except MemoryError as error:
        print(error, bf.bootstrap([1, 2, 6], "mean").estimate)
    """
    assert (
        run_python(code, OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="2")
        == "cannot allocate 8.0 GB 3.0"
    )


@linux_only
@pytest.mark.parametrize(
    "call",
    ["x, 'var'", "x.reshape(-1, 2), 'alpha'", "x, 'median'", "x, 'mean', scheme=bf.Blocks(20)"],
)
def test_extra_memory_is_within_four_times_the_input_plus_50_mb(call):
    code = f"""
    import resource
    x = np.random.default_rng(0).normal(size=6_000_000)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    bf.bootstrap({call}, n_resamples=200)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    assert int(run_python(code, RAYON_NUM_THREADS="2")) / 1024 < 4 * 48 + 50


def test_importing_loads_no_heavy_library():
    code = """
    import sys
    bf.bootstrap([1, 2, 6], "mean"), bf.cross_validate(bf.models.Linear(), range(20), range(20))
    heavy = {"narwhals", "joblib", "tqdm", "pandas", "scipy", "sklearn", "matplotlib"}
    print(sorted(heavy & set(sys.modules)))
    """
    assert run_python(code) == "[]"
