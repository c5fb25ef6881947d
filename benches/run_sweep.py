"""Prints the sweep of docs/sweep.md, the worst job first. `make sweep` runs all of it."""

from __future__ import annotations

import argparse
import statistics
import sys
import warnings

import sweep.built_ins
import sweep.designs
import sweep.testing
import sweep.validation
from harness import Disagreement, compete, shown_duration, shown_ratio


def is_by_hand(peer: str) -> bool:
    """Such a peer stands in where no library does the job."""
    return "numpy" in peer or peer == "a loop"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run the jobs whose names contain any of these")
    parser.add_argument("--rows", nargs="*", type=int, default=sweep.SIZES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    ratios: dict[str, dict[int, float]] = {}
    disagreements: list[str] = []
    fastest: dict[str, set[str]] = {}
    for name, (job, sizes, _) in sweep.JOBS.items():
        for n in sizes if any(word in name for word in options.names or [""]) else ():
            if n not in options.rows:
                continue
            try:
                ours, peers = compete(f"{name}, {n:,}", job(n), budget=0.1)
            except Disagreement as error:
                disagreements.append(str(error))
                continue
            if not peers:
                print(f"{name}, {n:,}: no peer finished in a minute", file=sys.stderr)
                continue
            peer = min(peers, key=lambda peer: peers[peer].seconds)
            ratios.setdefault(name, {})[n] = ratio = peers[peer].seconds / ours.seconds
            fastest.setdefault(name, set()).add(peer.removesuffix(" (n_jobs)"))
            print(
                f"{name}, {n:,}: {shown_duration(ours.seconds)}, {shown_ratio(ratio)}",
                file=sys.stderr,
            )
    for title, are_callbacks in (("compiled", False), ("callback", True)):
        own = {name: row for name, row in ratios.items() if sweep.JOBS[name][2] == are_callbacks}
        if not own:
            continue
        every = [ratio for row in own.values() for ratio in row.values()]
        print(
            f"| {title} job | fastest peer | " + " | ".join(f"{n:,}" for n in options.rows) + " |"
        )
        print("|---|---|" + "--:|" * len(options.rows))
        for name, row in sorted(own.items(), key=lambda item: min(item[1].values())):
            cells = [shown_ratio(row[n]) if n in row else "" for n in options.rows]
            print("| " + " | ".join([name, ", ".join(sorted(fastest[name])), *cells]) + " |")
        goal = 1 if are_callbacks else 2
        of_libraries = [
            ratio
            for name, row in own.items()
            if not any(map(is_by_hand, fastest[name]))
            for ratio in row.values()
        ]
        print()
        for cells, which in ((of_libraries, "against a library"), (every, "in all")):
            if cells:
                print(
                    f"Geometric mean of {len(cells)} cells {which}: "
                    f"{statistics.geometric_mean(cells):.1f}×."
                )
        print(f"{sum(ratio < goal for ratio in every)} are under {goal}×.\n")
    sys.exit("\n".join(disagreements) or None)
