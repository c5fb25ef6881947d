import sys
import time

import bootfold as bf
import pytest
from bootfold._data import resources
from support import normal, run_python

CALLS = {
    "compiled": lambda **options: bf.bootstrap(
        normal(10**6), "mean", n_resamples=1999, n_jobs=1, **options
    ),
    "callback": lambda **options: bf.bootstrap_replicates(
        [1, 2], lambda _: time.sleep(0.01) or 0, 20, **options
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("progress", "is_terminal", "is_shown"),
    [(None, True, True), (None, False, False), (False, True, False), (True, False, True)],
)
def test_a_bar_appears_in_a_terminal_and_never_in_a_log(
    call, progress, is_terminal, is_shown, capsys, monkeypatch
):
    monkeypatch.setattr(resources, "_BAR_DELAY", 0.0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    call(progress=progress)
    assert ("bootfold" in capsys.readouterr().err) == is_shown


def test_a_bar_leaves_the_start_method_open():
    code = """
        import multiprocessing
        bf.bootstrap(np.arange(50), "mean", progress=True)
        multiprocessing.set_start_method("spawn")
        print(multiprocessing.get_start_method())
    """
    assert run_python(code) == "spawn"
