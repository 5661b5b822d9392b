"""Sampling the leaves of the `cluster_tree` learner."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from typing import Literal, cast

import numpy as np

from askwell.core.capabilities import CLASSES, POOL
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.learners.text.cluster_tree import TREE_OF_CLUSTERS, ClusterTree, ClusterTreeModel
from askwell.numerics.arrays import Floats, Indices
from askwell.strategies.own_learner import WithOwnLearner


class ClusterTreeSampling(WithOwnLearner):
    """Ask in the leaves of a cluster tree that are expected to hold the most errors (Sun and
    others, 2014).

    Each query goes to the leaf of largest `open rows × error / (1 + queries there this round)`,
    which is its score. A leaf without labels is asked first about its most central row. This is
    our reading; the original's details were not available.

    It runs with the `cluster_tree` learner. A round costs one prediction for each training row.
    """

    name: Literal["cluster_tree"] = "cluster_tree"
    needs = frozenset({POOL, CLASSES})
    own_learner = ClusterTree
    learner_needs = TREE_OF_CLUSTERS

    pick: Literal["boundary", "farthest"] = "boundary"
    """Within a leaf: the row most evenly between two of the root's centres, or the farthest from
    those already asked about."""

    def ask(self, state: State, count: int) -> list[Query]:
        model = cast(ClusterTreeModel, state.model)
        heap = []
        leaves = model.leaves(state.problem.points)
        for turn, at in enumerate(state.generator("leaf ties").permutation(len(leaves))):
            leaf, members = leaves[at]
            if len(open_rows := state.open_among(members)):
                picks = self._picks(state, model, members, open_rows)
                heap.append((-len(open_rows) * leaf.error, turn, len(open_rows), 0, leaf, picks))
        heapify(heap)
        queries: list[Query] = []
        while heap and len(queries) < count:
            priority, turn, size, picked, leaf, picks = heappop(heap)
            queries.append(Query(next(picks), -priority))
            if left := size - (picked := picked + 1):
                heappush(heap, (-left * leaf.error / (1 + picked), turn, size, picked, leaf, picks))
        return queries

    def _picks(
        self, state: State, model: ClusterTreeModel, members: Indices, rows: Indices
    ) -> Iterator[int]:
        """A leaf's open `rows`, in the order in which to ask about them."""
        projected = model.project(state.problem.points)
        vectors, asked = projected[rows], projected[members[~state.history.is_unasked[members]]]
        is_taken = np.zeros(len(rows), bool)

        def take(scores: Floats) -> int:
            at = int(state.top(np.where(is_taken, -np.inf, scores))[0])
            is_taken[at] = True
            return at

        if not len(asked):
            at = take(vectors @ projected[members].mean(axis=0))
            asked = vectors[[at]]
            yield int(rows[at])
        # An empty text is far from everything and on every boundary, yet teaches nothing.
        is_empty = ~vectors.any(axis=1)
        if self.pick == "boundary":
            scores = -model.root_margins(vectors) - 3 * is_empty
            while True:
                yield int(rows[take(scores)])
        nearness = (vectors @ asked.T).max(axis=1) + 3 * is_empty
        while True:
            at = take(-nearness)
            np.maximum(nearness, vectors @ vectors[at], out=nearness)
            yield int(rows[at])

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 8.0 * shape.rows * shape.labelled * (self.pick == "farthest")
