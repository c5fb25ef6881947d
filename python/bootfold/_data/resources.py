"""``n_jobs=`` and ``progress=``: the threads, the workers and the bar of one call."""

from __future__ import annotations

import operator
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from importlib import import_module
from typing import Any, Self, TypeVar

from .. import _core
from .arguments import flag, is_integer, refusal

T = TypeVar("T")

_BAR_DELAY = 2.0
_ALL_THREADS = 2**16


def _thread_limit() -> int:
    """joblib and Dask tell each worker process its share of the cores by this variable."""
    processes = sys.modules.get("multiprocessing.process")
    if processes is None or processes.parent_process() is None:
        return _ALL_THREADS
    share = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(share), 1) if share.isdecimal() else _ALL_THREADS


def all_threads() -> _core.Resources:
    """For a call that has no ``n_jobs`` and no bar."""
    return _thread_limit(), None


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@cache
def _bar_class() -> Any:
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0

    # tqdm's default lock comes from multiprocessing, and making it fixes the start method.
    Bar.set_lock(threading.RLock())
    return Bar


class Resources:
    """Use it in a ``with`` block, which closes the bar."""

    __slots__ = ("_bar", "_n_jobs", "_progress", "_span", "_start", "threads")

    def __init__(self, n_jobs: int | None = None, progress: bool | None = False) -> None:
        if n_jobs is None:
            self.threads = _thread_limit()
        elif is_integer(n_jobs) and n_jobs != 0:
            wanted = n_jobs if n_jobs > 0 else max(_core.cores() + 1 + n_jobs, 1)
            self.threads = min(int(wanted), _ALL_THREADS if n_jobs > 0 else _thread_limit())
        else:
            error = ValueError if is_integer(n_jobs) else TypeError
            raise error(
                refusal("n_jobs", "None, a positive whole number, or -1 for all cores", n_jobs)
            )
        self._n_jobs = n_jobs
        self._progress = progress if progress is None else flag("progress", progress)
        self._start = time.monotonic()
        self._span = (0.0, 1.0)
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self._progress:
            self.report(0.0)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._bar is not None:
            if error is None:
                self._bar.update(1.0 - self._bar.n)
            self._bar.close()

    @property
    def core(self) -> _core.Resources:
        """What a compiled call takes."""
        return self.threads, None if self._progress is False else self.report

    @property
    def quiet(self) -> _core.Resources:
        """What a compiled call takes if it is too small a step to move the bar."""
        return self.threads, None

    def report(self, fraction: float) -> None:
        """Moves the bar to this fraction of the present step."""
        if self._bar is None:
            if self._progress is None and time.monotonic() - self._start >= _BAR_DELAY:
                self._progress = _someone_is_watching()
            if not self._progress:
                return
            layout = "bootfold {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
            self._bar = _bar_class()(total=1.0, miniters=0, bar_format=layout, leave=False)
        start, width = self._span
        self._bar.update(max(min(start + width * fraction, 1.0) - self._bar.n, 0.0))

    def steps(self, items: Iterable[T], count: int) -> Iterator[T]:
        """Yields the items, each with an equal part of the present step of the bar."""
        start, width = outer = self._span
        for index, item in enumerate(items):
            self._span = (start + width * min(index / count, 1.0), width / count)
            yield item
            self.report(1.0)
        self._span = outer

    @property
    def workers(self) -> int:
        """How many Python callbacks run at once. ``joblib.parallel_config`` counts as ``n_jobs``."""
        if self._n_jobs == 1 or (self._n_jobs is None and "joblib" not in sys.modules):
            return 1
        from joblib import effective_n_jobs

        return int(effective_n_jobs(self._n_jobs))

    def map(
        self, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]], count: int
    ) -> Iterator[T]:
        """``function(*task)`` for each of ``count`` tasks, in order, here or on joblib's workers."""
        if count == 1 or self.workers == 1:
            return self.steps((function(*task) for task in tasks), count)
        # scikit-learn's versions carry its settings, which are local to a thread, to the workers.
        module = import_module("sklearn.utils.parallel" if "sklearn" in sys.modules else "joblib")
        from joblib.parallel import get_active_backend

        from .parcels import Copies, Parcel

        is_lazy = get_active_backend()[0].supports_return_generator
        parallel = module.Parallel(
            n_jobs=self._n_jobs, return_as="generator" if is_lazy else "list"
        )
        delayed = module.delayed
        copies: Copies = {}
        parcels = (Parcel(partial(function, *task), copies) for task in tasks)
        return self.steps(parallel(delayed(operator.call)(parcel) for parcel in parcels), count)
