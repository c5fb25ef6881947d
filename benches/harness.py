"""Times bootfold beside its peers in one run, and checks that their answers agree."""

from __future__ import annotations

import gc
import signal
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

Call = Callable[[], Any]
#: Seconds to spend on timing each contender, after the call that warms it up.
BUDGET = 0.6


@dataclass
class Race:
    """Calls that do the same job. Each returns numbers that agree within ``tolerance``."""

    ours: Call
    libraries: dict[str, Call]
    tolerance: Any
    by_hand: dict[str, Call] = field(default_factory=dict)
    #: Turns a call's output into those numbers, outside the timing.
    digest: Callable[[Any], Any] = lambda answer: answer
    #: Whether the peers do the same job, so that the ratio counts in the mean.
    is_like_for_like: bool = True


class Case:
    """A job at one size. Each target names a peer, or ``library`` for the fastest library."""

    def __init__(self, job: Callable[..., Race], *size: Any, **targets: float) -> None:
        self.job, self.size, self.targets = job, size, targets
        shown = (f"{part:,}" if isinstance(part, int) else str(part) for part in size)
        self.name = f"{job.__name__.replace('_', ' ')}, {' × '.join(shown)}"


@dataclass
class Timing:
    seconds: float
    megabytes: float
    answer: Any


def _resident(field_name: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field_name)) / 1024


def peak_memory(call: Call) -> tuple[Any, float]:
    """The answer, and by how many MB the resident memory peaked above its start (Linux only)."""
    if not Path("/proc/self/clear_refs").exists():
        return call(), float("nan")
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident("VmRSS")
    return call(), _resident("VmHWM") - before


class Disagreement(Exception):
    """The contenders gave different answers, so their times mean nothing."""


class _TooSlow(BaseException):
    pass


def _give_up(*_: object) -> None:
    raise _TooSlow


def measure(call: Call, digest: Callable[[Any], Any], budget: float) -> Timing | None:
    """``None`` for a call that takes over a minute."""
    gc.collect()
    # The last contender's threads may still be spinning.
    time.sleep(min(budget, 0.25))
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(60)
    try:
        start = time.perf_counter()
        answer, megabytes = peak_memory(call)
        times = [time.perf_counter() - start]
    except _TooSlow:
        return None
    finally:
        signal.alarm(0)
    answer = digest(answer)
    # That call only warmed it up. On a small budget, a long one has to stand.
    if budget >= BUDGET or times[0] < 8 * budget:
        megabytes, times = peak_memory(call)[1], []
        while sum(times) < budget or (len(times) < 3 and sum(times) < 3 * budget):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return Timing(statistics.median(times), megabytes, answer)


def compete(name: str, race: Race, budget: float = BUDGET) -> tuple[Timing, dict[str, Timing]]:
    """Our timing, and those of the peers that finished."""
    ours, peers = measure(race.ours, race.digest, budget), {}
    assert ours is not None, f"{name} takes over a minute"
    for peer, call in (race.libraries | race.by_hand).items():
        if (timing := measure(call, race.digest, budget)) is not None:
            peers[peer] = timing
            if not np.all(np.abs(np.subtract(ours.answer, timing.answer)) <= race.tolerance):
                raise Disagreement(
                    f"{name}: bootfold gives {ours.answer}, but {peer} {timing.answer}"
                )
    return ours, peers


def shown_duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            return (
                f"{seconds / size:.3g} {unit}"
                if seconds < 999 * size
                else f"{seconds / size:.0f} {unit}"
            )
    raise AssertionError


def shown_ratio(ratio: float, target: float | None = None) -> str:
    shown = f"{ratio:.2f}×" if ratio < 2 else f"{ratio:.1f}×" if ratio < 100 else f"{ratio:,.0f}×"
    return (
        shown
        if target is None
        else f"{shown} (target {target:.3g}{'' if ratio >= target else ', **missed**'})"
    )


def run(cases: Sequence[Case], verbose: bool) -> None:
    print("| job | bootfold | MB | fastest library | its time | MB | ratio | others |")
    print("|---|--:|--:|---|--:|--:|---|---|")
    ratios = []
    for case in cases:
        race = case.job(*case.size)
        ours, peers = compete(case.name, race)
        fastest = min(race.libraries.keys() & peers, key=lambda name: peers[name].seconds)
        ratio = peers[fastest].seconds / ours.seconds
        ratios += [ratio] * race.is_like_for_like
        others = [
            f"{name} "
            f"{shown_ratio(peer.seconds / ours.seconds, case.targets.get(name.replace(' ', '_')))}"
            for name, peer in peers.items()
            if name in race.by_hand or name.replace(" ", "_") in case.targets or verbose
        ]
        cells = [case.name, shown_duration(ours.seconds), f"{ours.megabytes:.0f}", fastest]
        cells += [shown_duration(peers[fastest].seconds), f"{peers[fastest].megabytes:.0f}"]
        cells += [shown_ratio(ratio, case.targets.get("library")), "; ".join(others)]
        print("| " + " | ".join(cells) + " |", flush=True)
    print(
        f"\nGeometric mean over {len(ratios)} jobs: "
        f"{statistics.geometric_mean(ratios or [1]):.1f}× the "
        "fastest library."
    )
