"""Agglomerative clustering of the training rows with Ward's linkage."""

from dataclasses import dataclass

import numpy as np

from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.geometry.kmeans import KMeans, first_component_scores
from askwell.geometry.space import Space, built_once, space_of
from askwell.numerics.arrays import Indices

MAX_EXACT_ROWS = 4096
_SMALLEST_SHARE = 8
"""No part is less than this fraction of the rows it was cut from, which bounds the depth."""


@dataclass(frozen=True, eq=False)
class Tree:
    """A dendrogram: a binary tree whose first nodes are the rows. Children precede parents."""

    children: Indices
    """Shaped `(nodes, 2)`; -1 for a row."""
    parents: Indices
    """-1 for the root."""
    sizes: Indices
    starts: Indices
    order: Indices
    """The rows in leaf order. A node's rows are the `sizes[node]` from `starts[node]` on."""

    @classmethod
    def of(cls, merges: Indices) -> "Tree":
        """Build from the merged pairs of nodes, shaped `(rows - 1, 2)`, as in SciPy's linkage."""
        rows, pairs = len(merges) + 1, merges.tolist()
        sizes = [1] * rows
        for left, right in pairs:
            sizes.append(sizes[left] + sizes[right])
        starts = [0] * len(sizes)
        for node in reversed(range(rows, len(sizes))):
            left, right = pairs[node - rows]
            starts[left], starts[right] = starts[node], starts[node] + sizes[left]
        parents = np.full(len(sizes), -1)
        parents[merges] = np.arange(rows, len(sizes))[:, None]
        children = np.vstack([np.full((rows, 2), -1), merges])
        return cls(children, parents, np.array(sizes), np.array(starts), np.argsort(starts[:rows]))

    @property
    def root(self) -> int:
        return len(self.sizes) - 1

    def members(self, node: int) -> Indices:
        """The rows under `node`."""
        return self.order[self.starts[node] : self.starts[node] + self.sizes[node]]


def ward_tree(problem: Problem) -> Tree:
    """The dendrogram of the training rows, built once a repeat.

    It is exact up to `MAX_EXACT_ROWS` rows. More are first bisected by 2-means, which minimizes the
    same sum of squares, until each part is that small; the parts' exact trees are then joined.
    """

    def build() -> Tree:
        space, merges = space_of(problem), [np.empty((0, 2), np.int64)]
        generator = problem.randomness.generator("ward")
        next_node = len(space)

        def join(part: Space, rows: Indices) -> int:
            nonlocal next_node
            if len(rows) == 1:
                return int(rows[0])
            if len(rows) <= MAX_EXACT_ROWS:
                nodes = np.append(rows, next_node + np.arange(len(rows) - 1))
                merges.append(nodes[_exact_merges(part)])
            else:
                halves = _halves(part, generator)
                merges.append(np.array([[join(part.part(half), rows[half]) for half in halves]]))
            next_node += len(merges[-1])
            return next_node - 1

        join(space, space.points.rows)
        return Tree.of(np.vstack(merges))

    return built_once(problem, "ward tree", build)


def ward_bytes(shape: ProblemSize) -> float:
    """The peak memory of `ward_tree`."""
    exact = min(shape.rows, MAX_EXACT_ROWS)
    return 9.0 * exact**2 + shape.rows * (400 + 36 * shape.row_values)


def _halves(space: Space, generator: np.random.Generator) -> list[Indices]:
    offsets = first_component_scores(space.points.matrix, generator)
    sides = KMeans(space, (offsets > 0).astype(np.int64)).cluster_of
    cut = len(space) - int(sides.sum())
    if min(cut, len(space) - cut) < len(space) // _SMALLEST_SHARE:
        return np.array_split(np.argsort(offsets, kind="stable"), 2)
    return [np.flatnonzero(sides == side) for side in (0, 1)]


def _exact_merges(space: Space) -> Indices:
    from scipy.cluster.hierarchy import ward

    pairs, filled = np.empty(len(space) * (len(space) - 1) // 2), 0
    for block, distances in space.scan(space.points):
        for row, line in enumerate(distances, block.start):
            later = line[row + 1 :]
            np.sqrt(later, out=pairs[filled : filled + len(later)])
            filled += len(later)
    merges: Indices = ward(pairs)[:, :2].astype(np.int64)
    return merges
