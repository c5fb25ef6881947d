"""The names under which a result lists its statistics."""

from __future__ import annotations

from collections.abc import Iterable


def distinct_names(labels: Iterable[object]) -> tuple[str, ...]:
    """The labels as text. One that is already taken gets its position as a suffix."""
    names: dict[str, None] = {}
    for position, label in enumerate(labels, 1):
        name = str(label)
        while name in names:
            name += f"_{position}"
        names[name] = None
    return tuple(names)
