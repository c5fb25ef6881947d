"""Markdown tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def print_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> None:
    for row in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
