"""Lays trees out as the flat arrays that are served."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from models.scorers.trees import Trees

Node = TypeVar("Node")
Split = tuple[int, float, Node, Node]
"""(column, threshold, left child, right child)."""


def lay_out(
    roots: Iterable[Node], split: Callable[[Node], Split[Node] | None], max_depth: int
) -> tuple[Trees, list[Node]]:
    """The trees that `split` unfolds from `roots`, and their nodes in the arrays' order."""
    nodes = list(roots)
    count, depths, table = len(nodes), [0] * len(nodes), []
    for place, node in enumerate(nodes):  # It grows as children are found.
        branch = split(node) if depths[place] < max_depth else None
        table.append((*branch[:2], len(nodes)) if branch else (0, 0.0, place))
        if branch:
            nodes += branch[2:]
            depths += [depths[place] + 1] * 2
    column, threshold, left = np.array(table).T
    trees = Trees(count=count, depth=depths[-1], column=column, threshold=threshold, left=left)
    return trees, nodes
