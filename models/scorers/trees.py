"""Decision trees as flat arrays, and two ways to find the leaves that cases reach.

`Trees` walks them for every case at once, a level at a time. `LeafSieve` looks the leaves up, which
is several times as quick for hundreds of small trees.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.record import Floats, Ints, Record, StoredFloats, StoredInts

LeafSets = NDArray[np.unsignedinteger[Any]]
"""Each number is a set of one tree's leaves, with a bit for each."""

_MOST_LEAVES = 64
_CACHED_BYTES = 2**20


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


class LeafSieve:
    """Finds leaves without walking, in trees of up to 64 leaves.

    The thresholds cut each column into stretches. A table says which leaves of each tree a value
    in each stretch can reach. The one leaf that all of a case's values can reach is the case's.
    """

    def __init__(self, trees: Trees) -> None:
        is_leaf = np.array(trees.is_leaf)
        splits = np.flatnonzero(~is_leaf)
        tree, self.nodes, below = _number_leaves(trees, splits, np.flatnonzero(is_leaf))
        """(trees, leaves): the node that each bit stands for."""
        self.columns: Ints = np.unique(trees.column[splits])
        """Those that any tree tests."""
        # Complex numbers sort by their real part first, so one search serves every column.
        cuts = trees.column[splits] + 1j * trees.threshold[splits]
        self._stretch_ends = np.unique(np.r_[cuts, self.columns + complex(0, np.inf)])
        stretch, left = self._stretch_ends.searchsorted(cuts), trees.left[splits]
        shape = (len(self._stretch_ends), trees.count)
        too_high, too_low = np.zeros(shape, below.dtype), np.zeros(shape, below.dtype)
        np.bitwise_or.at(too_high, (stretch + 1, tree[splits]), below[left])
        np.bitwise_or.at(too_low, (stretch, tree[splits]), below[left + 1])
        starts = self._stretch_ends.real.searchsorted(self.columns)
        for start, end in pairwise([*starts, len(too_high)]):
            for barred in (too_high[start:end], too_low[start:end][::-1]):
                np.bitwise_or.accumulate(barred, out=barred)
        self._every_leaf = below[: trees.count]
        self._reachable: LeafSets = self._every_leaf & ~(too_high | too_low)
        self.cases_at_once = _CACHED_BYTES // (trees.count * (2 * len(self.columns) + 16)) + 1
        """More would not stay in the processor's cache."""

    def reachable(self, x: Floats) -> LeafSets:
        """(self.columns, cases, trees): the leaves that each value, taken alone, can reach."""
        keys = np.empty((len(self.columns), len(x)), dtype=complex)
        keys.real, keys.imag = self.columns[:, None], x.take(self.columns, axis=1).T
        return self._reachable.take(self._stretch_ends.searchsorted(keys), axis=0)

    def common(self, leaf_sets: LeafSets) -> LeafSets:
        """The leaves that are in every set along the first axis."""
        common: LeafSets = np.bitwise_and.reduce(leaf_sets, axis=0) & self._every_leaf
        return common

    def leaves(self, x: Floats) -> NDArray[np.uint8]:
        """(cases, trees): each leaf's number within its tree."""
        return np.bitwise_count(self.common(self.reachable(x)) - 1)


def _number_leaves(trees: Trees, splits: Ints, leaves: Ints) -> tuple[Ints, Ints, LeafSets]:
    """Each node's tree; (trees, leaves), the nodes by number; and the leaves below each node."""
    tree, left = np.arange(len(trees.left)), trees.left[splits]
    for _ in range(trees.depth):
        tree[left] = tree[left + 1] = tree[splits]
    leaves = leaves[np.argsort(tree[leaves], kind="stable")]
    number = np.arange(len(leaves)) - tree[leaves].searchsorted(tree[leaves])
    if (most := int(number.max()) + 1) > _MOST_LEAVES:
        raise ValueError(f"a tree has more than {_MOST_LEAVES} leaves.")
    nodes = np.zeros((trees.count, most), dtype=np.intp)
    nodes[tree[leaves], number] = leaves
    below = np.zeros(len(tree), dtype=np.min_scalar_type(2**most - 1))
    below[leaves] = 1 << number.astype(below.dtype)
    for _ in range(trees.depth):
        below[splits] = below[left] | below[left + 1]
    return tree, nodes, below


def log_votes(votes: Floats) -> Floats:
    """log(votes + 1), (..., classes). A tie goes to the later class: of two, the positive one."""
    return np.log(votes + (1 + 1e-6 * np.arange(votes.shape[-1])))
