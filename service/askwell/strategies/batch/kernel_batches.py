"""Diverse batches near a hyperplane, with diversity measured in the learner's kernel."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from askwell.core.capabilities import CLASSES, HYPERPLANE, KERNEL, POOL
from askwell.core.learner import Model
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State, row_queries
from askwell.core.strategy import Strategy
from askwell.core.uncertainty import top_two_gap
from askwell.geometry.kmeans import MAX_ITERATIONS
from askwell.numerics.arrays import Floats, Indices, blocks

_FIRST_SHORTLIST = 16
_DIAGONAL_BLOCK = 64


class KernelBatch(Strategy):
    """Base class of batch strategies that need a learner's hyperplane and kernel."""

    needs = frozenset({POOL, CLASSES, HYPERPLANE, KERNEL})


class AngleDiversity(KernelBatch):
    """Pick rows near the hyperplane that lie at wide angles to each other (Brinker, 2003).

    Each pick minimizes `balance·|output| + (1 - balance)·|cosine to the nearest earlier pick|`,
    and its score is that, negated. A pick costs one kernel value for each row that could win.
    """

    name: Literal["angle_diversity"] = "angle_diversity"

    balance: float = Field(0.5, ge=0, le=1)
    """1 heeds only the hyperplane, 0 only the angles."""

    def ask(self, state: State, count: int) -> list[Query]:
        pool = state.pool
        nearness = -self.balance * np.abs(state.model.decision_values(pool)).min(axis=1)
        if count == 1:
            return state.best(pool, nearness, 1)
        size = _FIRST_SHORTLIST * count
        while True:
            shortlist = np.sort(state.top(nearness, size))
            queries = self._pick(state, pool[shortlist], nearness[shortlist], count)
            # Angles only lower a score, so a row that starts below the last pick's cannot win.
            if len(shortlist) == len(pool) or nearness[shortlist].min() < (queries[-1].score or 0):
                return queries
            size *= 4

    def _pick(self, state: State, shortlist: Points, nearness: Floats, count: int) -> list[Query]:
        model = state.model
        lengths = np.sqrt(_kernel_diagonal(model, shortlist))
        lengths[lengths == 0] = np.inf
        scores, queries = nearness.copy(), []
        for _ in range(min(count, len(shortlist))):
            best = state.top(scores)[0]
            queries.append(Query(int(shortlist.rows[best]), float(scores[best])))
            kernel = model.kernel(shortlist, shortlist[best : best + 1])[:, 0]
            cosines = np.abs(kernel) / (lengths * lengths[best])
            np.minimum(scores, nearness - (1 - self.balance) * cosines, out=scores)
            scores[best] = -np.inf
        return queries


class McluEcbd(KernelBatch):
    """Cluster the least confident rows and take one from each cluster (Demir and others, 2011).

    Confidence is the gap between the two largest outputs, and the score is that, negated. The
    clusters come from kernel k-means, which costs the square of the shortlist.
    """

    name: Literal["mclu_ecbd"] = "mclu_ecbd"

    shortlist: int = Field(4, ge=1, le=1000)
    """How many of the least confident rows are clustered for each query of the batch."""

    def ask(self, state: State, count: int) -> list[Query]:
        model, pool = state.model, state.pool
        scores = -top_two_gap(model.decision_values(pool))
        if count == 1:
            return state.best(pool, scores, 1)
        uncertain = state.top(scores, self.shortlist * count)
        points = pool[uncertain]
        cluster_of = kernel_k_means(model.kernel(points, points), count)
        # The shortlist is in order, so each cluster's first row is its least confident.
        is_repeat = np.ones(len(uncertain), bool)
        is_repeat[np.unique(cluster_of, return_index=True)[1]] = False
        chosen = uncertain[np.argsort(is_repeat, kind="stable")[:count]]
        return row_queries(pool.rows[chosen], scores[chosen])

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 32.0 * self._pairs(shape)

    def _pairs(self, shape: ProblemSize) -> int:
        return min(shape.rows, self.shortlist * shape.batch_size) ** 2


def kernel_k_means(gram: Floats, count: int) -> Indices:
    """Each row's cluster, from a square `gram` matrix. Seeds are farthest-first from row 0."""
    rows, diagonal = np.arange(len(gram)), gram.diagonal()
    cluster_of, nearest, seed = np.zeros(len(gram), np.int64), np.full(len(gram), np.inf), 0
    for cluster in range(min(count, len(gram))):
        distances = diagonal + diagonal[seed] - 2 * gram[seed]
        cluster_of[distances < nearest] = cluster
        np.minimum(nearest, distances, out=nearest)
        seed = int(nearest.argmax())
    for _ in range(MAX_ITERATIONS):
        _, cluster_of, sizes = np.unique(cluster_of, return_inverse=True, return_counts=True)
        means = sparse.csr_array((1 / sizes[cluster_of], (cluster_of, rows))) @ gram
        centre_lengths = np.bincount(cluster_of, means[cluster_of, rows]) / sizes
        before, cluster_of = cluster_of, (centre_lengths[:, None] - 2 * means).argmin(axis=0)
        if np.array_equal(before, cluster_of):
            break
    return cluster_of


def _kernel_diagonal(model: Model, points: Points) -> Floats:
    parts = (points[block] for block in blocks(len(points), _DIAGONAL_BLOCK))
    return np.concatenate([model.kernel(part, part).diagonal() for part in parts])
