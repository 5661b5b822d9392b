"""A classifier that is a tree of clusters, grown from labelled and unlabelled rows together."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import PROBABILITIES, Capability
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.uncertainty import top_two_gap
from askwell.geometry.kmeans import MAX_ITERATIONS
from askwell.geometry.projection import projection_bytes, projection_of
from askwell.learners.text.word_statistics import one_hot
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled

_MAX_DEPTH = 20

TREE_OF_CLUSTERS = Capability("tree_of_clusters", "a tree of clusters")


class ClusterTree(Learner):
    """Split the rows by k-means, from the means of their labelled classes, until the labels in
    each cluster agree (Sun and others, 2012).

    Rows are compared by angle, along the main axes of the training rows. A new row descends to
    the nearest centre at each node, and gets the smoothed label shares of its leaf. The tree is
    grown afresh each round, at a cost of rows × `dimensions` × classes for each level and
    iteration. Look-ahead refits, so it is slow. This is our reading; the original's details were
    not available.
    """

    name: Literal["cluster_tree"] = "cluster_tree"
    provides = frozenset({PROBABILITIES, TREE_OF_CLUSTERS})
    view = View.KERNEL

    dimensions: int = Field(128, ge=1, le=2000)
    """How many main axes are kept, where there are more features than this."""
    cluster_weight: float = Field(20.0, ge=0, le=1e9)
    """How many labels a cluster's mean counts for in its centre, beside the labels that it started
    from. A very large number gives plain k-means."""
    tolerance: float = Field(0.1, ge=0, lt=1)
    """The share of a cluster's labels that may differ from its majority without splitting it."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> "ClusterTreeModel":
        return ClusterTreeModel(self, evidence)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return projection_bytes(shape, self.dimensions) + 32 * shape.rows * shape.outputs


@dataclass(eq=False)
class Node:
    """A cluster: its label counts, smoothed class probabilities and sub-clusters."""

    label_counts: Indices
    probabilities: Floats
    centres: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """One for each of `children`, of length 1."""
    children: list["Node"] = field(default_factory=list)

    @property
    def error(self) -> float:
        """The expected error rate of its rows; without labels, that of a uniform guess."""
        return 1 - float(
            self.probabilities.max() if self.label_counts.any() else 1 / len(self.probabilities)
        )


class ClusterTreeModel(Model):
    """A fitted cluster tree. A row gets the class probabilities of the leaf that it reaches."""

    def __init__(self, learner: ClusterTree, evidence: Evidence) -> None:
        super().__init__(learner, evidence)
        self._weight, self._tolerance = learner.cluster_weight, learner.tolerance
        self.project = projection_of(evidence.problem, learner.dimensions)
        self._rows = self.project(evidence.problem.points)
        self._examples = self.project(evidence.examples)
        uniform = np.full(evidence.class_count, 1 / evidence.class_count)
        self.root = self._grow(evidence.problem.points.rows, np.arange(len(evidence)), uniform, 0)

    def _grow(self, rows: Indices, examples: Indices, inherited: Floats, depth: int) -> Node:
        labels, class_count = self.evidence.labels[examples], len(inherited)
        counts = np.bincount(labels, minlength=class_count)
        probabilities = (counts + 1 / class_count) / (len(labels) + 1) if len(labels) else inherited
        leaf = Node(counts, probabilities)
        # The root always splits, or a rare class could never be predicted.
        allowed = self._tolerance * len(labels) if depth else 0
        if len(labels) - counts.max() <= allowed or depth == _MAX_DEPTH:
            return leaf
        seen = np.flatnonzero(counts)
        seeds = one_hot(labels, class_count)[:, seen].T @ self._examples[examples]
        centres, of_row = _spherical_k_means(self._rows, rows, seeds, self._weight, MAX_ITERATIONS)
        of_example = _nearest(self._examples, examples, centres)
        filled = np.union1d(of_row, of_example)
        if len(filled) < 2:
            return leaf
        children = [
            self._grow(rows[of_row == part], examples[of_example == part], probabilities, depth + 1)
            for part in filled
        ]
        return Node(counts, probabilities, centres[filled], children)

    def leaves(self, points: Points) -> list[tuple[Node, Indices]]:
        """Each leaf that some of `points` reach, with their positions."""
        vectors, reached = self.project(points.whole), []
        stack = [(self.root, np.arange(len(points)))]
        while stack:
            node, positions = stack.pop()
            if node.children:
                parts = _nearest(vectors, points.rows[positions], node.centres)
                stack += [(one, positions[parts == at]) for at, one in enumerate(node.children)]
            elif len(positions):
                reached.append((node, positions))
        return reached

    def root_margins(self, vectors: Floats) -> Floats:
        """For each projected row, the gap between its two largest cosines to the root's centres."""
        if not self.root.children:
            return np.zeros(len(vectors))
        return top_two_gap(vectors @ self.root.centres.T)

    def predict_proba(self, points: Points) -> Floats:
        probabilities = np.empty((len(points), self.evidence.class_count))
        for leaf, positions in self.leaves(points):
            probabilities[positions] = leaf.probabilities
        return probabilities


@compiled
def _nearest(vectors: Floats, rows: Indices, centres: Floats) -> Indices:
    nearest = np.zeros(len(rows), np.int64)
    for position in range(len(rows)):
        vector, best = vectors[rows[position]], -np.inf
        for cluster in range(len(centres)):
            centre, cosine = centres[cluster], 0.0
            for axis in range(len(vector)):
                cosine += vector[axis] * centre[axis]
            if cosine > best:
                best, nearest[position] = cosine, cluster
    return nearest


@compiled
def _spherical_k_means(
    vectors: Floats, rows: Indices, seeds: Floats, weight: float, iterations: int
) -> tuple[Floats, Indices]:
    """Spherical k-means on `rows`: the centres, and each row's nearest.

    A centre points along its seed plus `weight` times its members' mean.
    """
    centres, sums, sizes = seeds.copy(), np.zeros_like(seeds), np.zeros(len(seeds))
    cluster_of = np.full(len(rows), -1)
    for _ in range(iterations + 1):
        for cluster in range(len(seeds)):
            pull = weight / sizes[cluster] if sizes[cluster] else 0.0
            centre, squared = centres[cluster], 0.0
            for axis in range(len(centre)):
                centre[axis] = seeds[cluster, axis] + pull * sums[cluster, axis]
                squared += centre[axis] ** 2
            for axis in range(len(centre)):
                centre[axis] /= np.sqrt(squared) if squared else 1.0
        nearest, has_moved = _nearest(vectors, rows, centres), False
        for position in range(len(rows)):
            old, new = cluster_of[position], nearest[position]
            if old != new:
                has_moved, vector = True, vectors[rows[position]]
                sizes[new] += 1
                sizes[old] -= old >= 0
                for axis in range(len(vector)):
                    sums[new, axis] += vector[axis]
                    sums[old, axis] -= vector[axis] if old >= 0 else 0.0
        cluster_of = nearest
        if not has_moved:
            break
    return centres, cluster_of
