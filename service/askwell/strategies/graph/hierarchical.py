"""Hierarchical sampling: drawing rows from the least pure clusters of a dendrogram."""

from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, POOL
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query, Round
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.geometry.sample import in_pool
from askwell.geometry.ward import Tree, ward_bytes, ward_tree
from askwell.numerics.arrays import Floats, Indices, Mask

_ROUNDING = 1e-12


class Hierarchical(Strategy):
    """Draw rows from the least pure clusters of a Ward tree (Dasgupta and Hsu, 2008).

    A cluster is replaced by its two halves once the answers show that they are purer. The arm's
    learner is trained on the rows that were asked about; the clusters' own labels only steer the
    sampling. The initial rows are taken for a uniform sample.

    The tree is built once a repeat. It is exact up to 4,096 rows; more are first cut into parts of
    that size by 2-means, so time and memory then grow in proportion to the rows.
    """

    name: Literal["hierarchical"] = "hierarchical"
    needs = frozenset({POOL, CLASSES})
    uses_model = False

    beta: float = Field(2.0, ge=1, le=1000)
    """A cluster may take a label that is sure to err at most this many times as often as any."""

    def ask(self, state: State, count: int) -> list[Query]:
        pruning = self.pruning(state)
        tree, nodes, is_open = pruning.tree, pruning.nodes, in_pool(state)
        # The nodes are in the tree's order and share out its rows.
        open_counts = np.add.reduceat(is_open[tree.order], tree.starts[nodes], dtype=np.int64)
        weights, generator = pruning.weights(), state.generator("hierarchical")
        queries = []
        for _ in range(min(count, len(state.pool))):
            probabilities = np.where(open_counts > 0, weights, 0.0)
            drawn = generator.choice(len(nodes), p=probabilities / probabilities.sum())
            members = tree.members(nodes[drawn])
            row = int(members[is_open[members]][generator.integers(open_counts[drawn])])
            is_open[row] = False
            open_counts[drawn] -= 1
            queries.append(Query(row, float(weights[drawn]), note=int(nodes[drawn])))
        return queries

    def pruning(self, state: State) -> "Pruning":
        """The pruning of the tree after every answer so far."""
        classes = state.evidence.class_count
        pruning = state.remember(
            ("pruning", self.beta), lambda: Pruning(ward_tree(state.problem), classes, self.beta)
        )
        for answers in [state.history.initial, *state.log][pruning.rounds :]:
            pruning.update(answers, state.task)
        return pruning

    def memory_bytes(self, shape: ProblemSize) -> float:
        return ward_bytes(shape) + 18.0 * shape.rows * shape.classes


class Pruning:
    """A set of tree nodes that partitions the rows, with label counts for every node."""

    def __init__(self, tree: Tree, class_count: int, beta: float) -> None:
        self.tree, self.beta = tree, beta
        self.nodes: Indices = np.array([tree.root])
        self.rounds = 0
        self.counts = np.zeros((len(tree.sizes), class_count), np.int64)
        self._is_admissible = np.zeros(self.counts.shape, bool)
        self._costs = np.ones(len(tree.sizes))
        self._is_split = np.zeros(len(tree.sizes), bool)
        self._inherited = np.zeros(len(tree.sizes), np.int64)

    def update(self, answers: Round, task: int) -> None:
        """Count one round's answers, then replace the nodes that are better split."""
        for answer in answers:
            query, label = answer.query, answer.label
            if query.row is not None and label is not None:
                top = self.tree.root if query.note is None else query.note
                self._count(query.row, int(np.ravel(label)[task]), top)
        self.rounds += 1
        while (is_split := self._is_split[self.nodes]).any():
            parents = self.nodes[is_split]
            children = self.tree.children[parents]
            self._inherited[children] = self._labels(parents)[:, None]
            nodes = np.append(self.nodes[~is_split], children)
            self.nodes = nodes[np.argsort(self.tree.starts[nodes])]

    def weights(self) -> Floats:
        """How many rows of each node may, at worst, differ from its label."""
        sizes = self.tree.sizes[self.nodes]
        lower, _ = bounds(self.counts[self.nodes], sizes)
        weights: Floats = sizes * (1 - lower[np.arange(len(sizes)), self._labels(self.nodes)])
        return weights

    def _labels(self, nodes: Indices) -> Indices:
        self._inherited[self.tree.root] = self.counts[self.tree.root].argmax()
        is_admissible = self._is_admissible[nodes]
        commonest = np.where(is_admissible, self.counts[nodes], -1).argmax(axis=1)
        return np.where(is_admissible.any(axis=1), commonest, self._inherited[nodes])

    def _count(self, row: int, label: int, top: int) -> None:
        """Count a label no higher than the node it was drawn from; above, it would be biased."""
        tree, ancestry = self.tree, [row]
        while ancestry[-1] != top:
            ancestry.append(tree.parents[ancestry[-1]])
        path = np.array(ancestry)
        self.counts[path, label] += 1
        counts = self.counts[path]
        self._is_admissible[path] |= admissible(counts, tree.sizes[path], self.beta)
        is_admissible = self._is_admissible[path]
        own_costs = 1 - (counts * is_admissible).max(axis=1) / counts.sum(axis=1)
        costs, sizes = self._costs, tree.sizes
        costs[row] = own_costs[0]
        for node, (left, right), own, has_label in zip(
            ancestry[1:],
            tree.children[path[1:]].tolist(),
            own_costs[1:].tolist(),
            is_admissible[1:].any(axis=1).tolist(),
            strict=True,
        ):
            below = (sizes[left] * costs[left] + sizes[right] * costs[right]) / sizes[node]
            self._is_split[node] = is_split = has_label and below < own - _ROUNDING
            costs[node] = below if is_split else own


def bounds(counts: Indices, sizes: Indices) -> tuple[Floats, Floats]:
    """Lower and upper confidence bounds on each class's share of each node: `(nodes, classes)`."""
    counted = counts.sum(axis=1, keepdims=True)
    # With nothing counted, dividing by 1 gives a slack of 1, which rules nothing out.
    divisor = np.maximum(counted, 1)
    shares = counts / divisor
    correction = np.maximum(1 - counted / sizes[:, None], 0) / divisor
    slack = correction + np.sqrt(correction * shares * (1 - shares))
    return np.maximum(shares - slack, 0), np.minimum(shares + slack, 1)


def admissible(counts: Indices, sizes: Indices, beta: float) -> Mask:
    """Whether each label is sure to err less than `beta` times as often as any other."""
    lower, upper = bounds(counts, sizes)
    ranked = np.sort(upper, axis=1)
    best, second = ranked[:, -1:], ranked[:, -2:-1]
    is_admissible: Mask = 1 - lower < beta * (1 - np.where(upper == best, second, best))
    return is_admissible
