"""Walking an expression of any depth, and visiting each repeated part once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Node = TypeVar("Node")


def parts_first(
    root: Node, parts: Callable[[Node], Iterable[Node]], key: Callable[[Node], Hashable] = id
) -> list[Node]:
    """The nodes under ``root``, each after all its parts, and then ``root``."""
    order = []
    seen = {key(root)}
    path = [(root, iter(parts(root)))]
    while path:
        node, remaining = path[-1]
        for part in remaining:
            if key(part) not in seen:
                seen.add(key(part))
                path.append((part, iter(parts(part))))
                break
        else:
            order.append(node)
            path.pop()
    return order
