"""The names under which a result lists its statistics."""

from __future__ import annotations

from collections.abc import Iterable


def distinct_names(labels: Iterable[object]) -> tuple[str, ...]:
    """The labels as text. One that is already taken gets its position as a suffix."""
    spelled = tuple(map(str, labels))
    if len(set(spelled)) == len(spelled):
        return spelled
    names: dict[str, None] = {}
    for position, name in enumerate(spelled, 1):
        while name in names:
            name += f"_{position}"
        names[name] = None
    return tuple(names)
