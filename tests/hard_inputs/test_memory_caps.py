"""Wherever a cap on the address space falls, a call gives its answer or a ``MemoryError``.

``BOOTFOLD_CAPS`` sets the number of caps for each call, and ``BOOTFOLD_ROWS`` the size of the data.
"""

import json
import os
import sys

import pytest
from support import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and memory caps")

CAPS = int(os.environ.get("BOOTFOLD_CAPS", "8"))
ROWS = int(os.environ.get("BOOTFOLD_ROWS", "200000"))
CALLS = [
    "bf.bootstrap(x, 'mean', **few)",
    "bf.bootstrap(x, 'trimmed_mean', **few)",
    "bf.bootstrap(x, 'mean', strata=rows // 2, **few)",
    "bf.bootstrap(x, 'mean', clusters=rows // 2, **few)",
    "bf.bootstrap(x, 'mean', by=rows % 200, **few)",
    "bf.bootstrap(x, 'mean', scheme=bf.Blocks(9), **few)",
    "bf.bootstrap(wide, [stats.mean(j) for j in range(200)], **few)",
    "bf.bootstrap(tall, stats.ols(0), **few)",
    "bf.jackknife(x, 'var', strata=rows // 2)",
    "bf.permutation_test((x, y), **few)",
    "bf.StreamingBootstrap('kurtosis', **few).update(x[:99]).update(y).result()",
    "bf.cross_validate(KNNRegressor(), x, y, cv=2)",
    "bf.cross_validate(KNNRegressor(), wide[:2000], y[:2000][: len(wide)], cv=2)",
    "bf.cross_validate(Linear(), wide, y[: len(wide)], cv=3)",
    "bf.cross_validate(Linear(ridge=1), wide.T, y[:200], cv=3)",
    "bf.cross_validate(Logistic(), tall, y[: len(tall)] > 0, cv=3)",
    "bf.cross_validate(Stepwise(3, 'backward'), wide, y[: len(wide)], cv=3)",
    "bf.cross_validate(Screened(Linear(), 5), tall, y[: len(tall)], cv=3)",
]
SWEEP = """
import json, os, resource, signal, traceback, warnings
from bootfold import stats
from bootfold.models import *
warnings.simplefilter("ignore")
rows, few = np.arange({rows}), dict(n_resamples=50, rng=0)
x, y = np.random.default_rng(0).normal(size=(2, len(rows)))
tall, wide = x.reshape(-1, 20), x.reshape(-1, 200)
# Loading a module under a cap is the interpreter's affair.
bf.bootstrap, bf.jackknife, bf.permutation_test, bf.StreamingBootstrap, bf.cross_validate

def outcome(call, room):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + room, resource.RLIM_INFINITY))
        try:
            call()
            os._exit(0)
        except MemoryError:
            os._exit(1)
        except BaseException:
            resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
            traceback.print_exc()
            os._exit(2)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {{0: "answer", 1: "MemoryError"}}.get(code, f"exit {{code}} with room for {{room}} bytes")

call, enough, found = lambda: {call}, 2**23, []
while not found or found[-1] == "MemoryError":
    enough = enough * 3 // 2
    found.append(outcome(call, enough))
# Threads need more room than a call that is left alone, so the caps go on beyond that.
found += [outcome(call, int(room)) for room in np.linspace(2**20, 2 * enough, {caps})]
print(json.dumps(found))
"""


@pytest.mark.parametrize("call", CALLS)
def test_every_cap_gives_the_answer_or_a_memory_error(call):
    code = SWEEP.format(rows=ROWS, caps=CAPS, call=call)
    found = json.loads(run_python(code, OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="2"))
    assert set(found) == {"answer", "MemoryError"}
