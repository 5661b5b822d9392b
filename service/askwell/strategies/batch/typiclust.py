"""TypiClust: the most typical row of each cluster that has no label."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.geometry.kmeans import KMeans
from askwell.geometry.neighbours import nearest_rows
from askwell.geometry.sample import Sample, in_pool, sample_of
from askwell.geometry.space import Space, space_of
from askwell.numerics.arrays import Floats, Indices


class TypiClust(Strategy):
    """Ask about the most typical row of the largest unlabelled cluster (Hacohen and others, 2022).

    There are as many k-means clusters as labels and queries. Each round starts from the last
    round's clusters and halves the most scattered, so it measures only the centres that move.
    A query's score is its mean distance to its neighbours, negated. It uses no model, so it suits
    regression too. Large pools are represented by one fixed sample.
    """

    name: Literal["typiclust"] = "typiclust"
    uses_model = False

    neighbours: int = Field(20, ge=1, le=200)
    """A row is typical if this many of its cluster-mates are near."""
    max_clusters: int = Field(1000, ge=1, le=10**5)
    """Once there are this many, the clusters with the fewest labels are taken."""
    sample: int = Field(20_000, ge=2, le=10**5)
    """The most rows that are clustered. What they cannot supply is drawn at random."""

    def ask(self, state: State, count: int) -> list[Query]:
        sample = sample_of(state.problem, self.sample)
        clusters, is_open = self.clusters(state), in_pool(state)
        label_counts = np.bincount(
            _labelled_clusters(state, sample, clusters), None, clusters.count
        )
        is_askable = is_open[sample.rows]
        (usable,) = np.bincount(clusters.cluster_of[is_askable]).nonzero()
        ranks = clusters.sizes[usable] - (len(sample.rows) + 1.0) * label_counts[usable]
        queries = []
        for cluster in usable[state.top(ranks, count)].tolist():
            members = clusters.members(cluster)
            scores = -self.mean_distances(sample.space.part(members))
            best = state.top(np.where(is_askable[members], scores, -np.inf))[0]
            queries.append(Query(row := int(sample.rows[members[best]]), float(scores[best])))
            is_open[row] = False
        if len(queries) < count:
            rest = state.generator("typiclust").permutation(np.flatnonzero(is_open))
            queries += [Query(row) for row in rest[: count - len(queries)].tolist()]
        return queries

    def clusters(self, state: State) -> KMeans:
        """This round's clusters. They are grown round by round, so a replay gets the same."""
        space = sample_of(state.problem, self.sample).space
        clustering = state.remember(
            self, lambda: _Clustering(KMeans(space, np.zeros(len(space), np.int64)))
        )
        for answers in [state.history.initial, *state.log][clustering.rounds :]:
            clustering.labels += sum(answer.label is not None for answer in answers)
            wanted = min(clustering.labels + state.plan.batch_size, self.max_clusters, len(space))
            generator = state.problem.randomness.generator("k-means", clustering.rounds)
            clustering.clusters.grow(wanted, generator)
            clustering.rounds += 1
        return clustering.clusters

    def mean_distances(self, cluster: Space) -> Floats:
        """Each member's mean distance to its nearest neighbours within the cluster."""
        others, sums = min(self.neighbours, len(cluster) - 1), np.empty(len(cluster))
        for block, distances in cluster.scan(cluster.points):
            if others + 1 < len(sums):
                distances.partition(others)  # Each row's own 0 is among the first.
            sums[block] = np.sqrt(distances[:, : others + 1]).sum(axis=1)
        return sums / max(others, 1)

    def memory_bytes(self, shape: ProblemSize) -> float:
        rows, clusters = self._size(shape)
        return rows * (24.0 * clusters + 48 * shape.row_values)

    def _size(self, shape: ProblemSize) -> tuple[int, int]:
        rows = min(shape.rows, self.sample)
        return rows, min(shape.labelled + shape.batch_size, self.max_clusters, rows)


@dataclass
class _Clustering:
    clusters: KMeans
    rounds: int = 0
    labels: int = 0


def _labelled_clusters(state: State, sample: Sample, clusters: KMeans) -> Indices:
    """The cluster of each labelled row; outside the sample, that of the nearest centre."""
    rows = state.evidence.rows
    places = np.minimum(sample.rows.searchsorted(rows), len(sample.rows) - 1)
    found, is_outside = clusters.cluster_of[places], sample.rows[places] != rows
    if is_outside.any():
        filled = np.flatnonzero(clusters.sizes)
        outside = space_of(state.problem).points[rows[is_outside]]
        nearest = nearest_rows(Space(clusters.centres(filled)), outside, 1)
        found[is_outside] = filled[nearest.rows[:, 0]]
    return found
