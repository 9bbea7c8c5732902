"""Decision trees as flat arrays, walked for every case and tree at once, a level at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from models.record import Floats, Ints, Record, StoredFloats, StoredInts


class Trees(Record):
    count: int
    """The first `count` nodes are the roots."""
    depth: int
    column: StoredInts
    threshold: StoredFloats
    left: StoredInts
    """(nodes,): where a case goes if x[column] ≤ threshold. Others go to the node after that.
    A leaf names itself."""

    @cached_property
    def is_leaf(self) -> list[bool]:
        return [left == node for node, left in enumerate(self.left.tolist())]

    @cached_property
    def _bar(self) -> Floats:
        return np.where(self.is_leaf, np.inf, self.threshold)

    def descend(self, x: Floats) -> Iterator[Ints]:
        """The node that each case is at, (cases, trees), on each level from the roots down."""
        cells = x.ravel()
        row_start = np.arange(0, x.size, x.shape[1]).repeat(self.count).reshape(-1, self.count)
        node = np.arange(self.count)[None].repeat(len(x), axis=0)
        yield node
        for _ in range(self.depth):
            goes_right = cells.take(self.column.take(node) + row_start) > self._bar.take(node)
            node = self.left.take(node) + goes_right
            yield node

    def leaves(self, x: Floats) -> Ints:
        """(cases, trees)."""
        for node in self.descend(x):  # noqa: B007
            pass
        return node


def log_votes(votes: Floats) -> Floats:
    """log(votes + 1), (..., classes). A tie goes to the later class: of two, the positive one."""
    return np.log(votes + (1 + 1e-6 * np.arange(votes.shape[-1])))
