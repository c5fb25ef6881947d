"""Long calls can be stopped, calls too large for the memory raise, and neither harms the next."""

import json
import sys
import threading
from contextlib import suppress

import numpy as np
import pytest
from doors import COLUMN, KINDS, LABELS, NUMBERS, figures
from support import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs timers and memory caps")

SETUP = """
import json, resource, signal, time
from bootfold import stats
from bootfold.models import *
rng = np.random.default_rng(0)
x, y = rng.normal(size=(2, 10**6))
tall, wide = x.reshape(-1, 20), rng.normal(size=(6000, 2500))
"""
#: Each would take from several seconds to hours.
LONG = [
    "bf.bootstrap(x, 'mean', n_resamples=10**6)",
    "bf.bootstrap(x, 'trimmed_mean', n_resamples=10**6)",
    "bf.bootstrap(x, 'mean', scheme=bf.Blocks(9), n_resamples=10**6)",
    "bf.bootstrap(x, 'mean', scheme=bf.Bayesian(), n_resamples=10**6)",
    "bf.bootstrap(x, 'mean', by=np.arange(10**6) % 1000, n_resamples=10**5)",
    "bf.bootstrap(wide, [stats.mean(j) for j in range(2500)], n_resamples=10**5)",
    "bf.bootstrap(tall, stats.ols(0), n_resamples=10**6)",
    "bf.bootstrap({'y': y > 0, 'x': x}, stats.logistic('y'))",
    "bf.jackknife((x, y), 'spearman', paired=True)",
    "bf.StreamingBootstrap('mean', n_resamples=10**6).update(x)",
    "bf.permutation_test((x, y), n_resamples=10**6)",
    "bf.permutation_test((x, y), kind='paired', n_resamples=10**6)",
    "bf.permutation_test((x, y), kind='association', n_resamples=10**6)",
    "bf.cross_validate(KNNRegressor(), np.tile(tall, (4, 1)), y[:200_000])",
    "bf.cross_validate(Logistic(), tall, y[:50_000] > 0, cv='loo')",
    "bf.cross_validate(Linear(), wide, y[:6000])",
    "bf.cross_validate(Stepwise(9, 'backward'), wide, y[:6000])",
    "bf.loo_residuals(wide[:2000], y[:2000], ridge=1)",
    "bf.bootstrap_error(Linear(), x, y, n_resamples=10**6)",
]
#: Each needs several gigabytes.
LARGE = [
    "bf.bootstrap(x[:9], 'mean', n_resamples=10**9)",
    "bf.bootstrap(x[:9], 'median', n_resamples=10**9)",
    "bf.bootstrap(x[:9], lambda own: own[0], n_resamples=10**9)",
    "bf.bootstrap(np.broadcast_to(1, 2**31), 'mean')",
    "bf.bootstrap_indices(10**6, 10**6)",
    "bf.simulate(lambda rng: rng.random(3), 'mean', n_samples=10**9)",
    "bf.StreamingBootstrap('mean', n_resamples=10**9).update(x)",
    "bf.permutation_test((x[:99], y[:99]), n_resamples=10**9)",
    "bf.permutation_test((x[:99], y[:99]), kind='association', n_resamples=10**9)",
    "bf.kfold_labels(2**32 - 1, 10)",
    "bf.ols((np.arange(10**6) % 5000).astype(str), y)",
    "bf.tune(Linear(), {'ridge': np.arange(2000)}, x, y, cv='loo')",
    "bf.cross_validate(KNNClassifier(), x, np.arange(10**6) % 5000)",
    "bf.cross_validate(Logistic(2), np.tile(tall, (8, 3)), y[:400_000] > 0)",
    "bf.loo_residuals(np.tile(wide, (2, 4)), y[:12_000])",
]


def outcomes(calls, before_each, **environment):
    """For each call, the name of what it raised and the seconds that it took."""
    code = f"""{SETUP}
found = {{}}
for call in {calls!r}:
    run, start = eval("lambda: " + call), time.monotonic()
    try:
        {before_each}
        run()
    except BaseException as error:
        found[call] = type(error).__name__, time.monotonic() - start
    assert bf.bootstrap([1, 2, 6], "mean").estimate == 3
print(json.dumps(found))
"""
    return json.loads(run_python(code, **environment))


def test_ctrl_c_stops_every_long_call():
    interrupt = "signal.signal(14, signal.default_int_handler); signal.setitimer(0, 0.5)"
    found = outcomes(LONG, interrupt)
    assert {call: found.get(call, [None])[0] for call in LONG} == dict.fromkeys(
        LONG, "KeyboardInterrupt"
    )
    # Loose enough for a busy machine, and still far short of the whole call.
    assert max(seconds for _, seconds in found.values()) < 5


def test_under_a_cap_on_memory_every_large_call_raises():
    cap = "resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30, 3 * 2**30))"
    found = outcomes(LARGE, cap, OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="2")
    assert {call: found.get(call, [None])[0] for call in LARGE} == dict.fromkeys(
        LARGE, "MemoryError"
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_another_thread_may_scribble_on_any_input():
    numbers, labels, is_done = COLUMN.copy(), KINDS.astype(np.uint32), threading.Event()
    expected = figures(NUMBERS["bootstrap mean"](COLUMN))

    def scribble():
        rng = np.random.default_rng(0)
        while not is_done.wait(1e-5):
            numbers[rng.integers(40)] = rng.choice([1, -1e300, np.nan])
            labels[rng.integers(40)] = 2**32 - 1
            is_done.wait(1e-5)
            numbers[:], labels[:] = COLUMN, KINDS

    writer = threading.Thread(target=scribble)
    writer.start()
    try:
        for doors, values in [(NUMBERS, numbers), (LABELS, labels)] * 3:
            for door in doors.values():
                # The answer means nothing. What counts is that the process lives.
                with suppress(Exception):
                    door(values)
    finally:
        is_done.set()
        writer.join()
    np.testing.assert_array_equal(figures(NUMBERS["bootstrap mean"](COLUMN)), expected)
