"""Incremental k-means, to which clusters can be added without refitting from scratch.

`benchmarks/numerics.py` compares it with refitting scikit-learn's.
"""

from math import sqrt

import numpy as np
from scipy import sparse

from askwell.core.points import Points
from askwell.geometry.space import Space
from askwell.numerics.arrays import Floats, Indices, Mask, Matrix, is_sparse
from askwell.numerics.compiled import compiled

MAX_ITERATIONS = 20
_CONVERGED_SHARE = 0.005
"""Iterations stop once fewer of the rows change cluster. The next `grow` takes them up again."""
_POWER_STEPS = 4
_CHUNK = 128


class KMeans:
    """Lloyd's iterations from a given partition, with clusters numbered from 0.

    Every row's distance to every centre is kept, so an iteration measures only the centres that
    moved. A centre of sparse rows is sparse too.
    """

    def __init__(self, space: Space, cluster_of: Indices) -> None:
        self.space = space
        self.cluster_of = cluster_of.copy()
        self.count = int(cluster_of.max()) + 1
        self._distances = np.full((self.count, len(space)), np.inf)
        self._assigned_distances = np.full(len(space), -1.0)
        self._has_moved = np.ones(self.count, bool)
        self._iterate()

    @classmethod
    def of(cls, space: Space, count: int, generator: np.random.Generator) -> "KMeans":
        """Cluster `space` into `count` clusters, or fewer if there are fewer distinct rows."""
        clusters = cls(space, np.zeros(len(space), np.int64))
        clusters.grow(count, generator)
        return clusters

    @property
    def sizes(self) -> Indices:
        """The number of rows in each cluster."""
        return np.bincount(self.cluster_of, minlength=self.count)

    def members(self, cluster: int) -> Indices:
        """The rows of one cluster."""
        return np.flatnonzero(self.cluster_of == cluster)

    def centres(self, clusters: Indices) -> Matrix:
        """The means of `clusters`, none of which may be empty."""
        matrix, shares = self.space.points.matrix, 1 / self.sizes[clusters][:, None]
        if is_sparse(matrix):
            return sparse.csr_array((self.cluster_of == clusters[:, None]) * shares) @ matrix
        slots, sums = np.full(self.count, -1), np.zeros((len(clusters), matrix.shape[1]))
        slots[clusters] = np.arange(len(clusters))
        _add_rows(matrix, slots[self.cluster_of], sums)
        return sums * shares

    def grow(self, count: int, generator: np.random.Generator) -> None:
        """Bisect the cluster of largest inertia until there are `count`, then run Lloyd's."""
        if count > len(self._distances):
            room = max(count, len(self._distances) * 2) - len(self._distances)
            grown = np.empty((len(self._distances) + room, len(self.space)))
            grown[: self.count] = self._distances[: self.count]
            self._distances = grown
            self._has_moved = np.append(self._has_moved, np.zeros(room, bool))
        inertias = np.bincount(self.cluster_of, self._assigned_distances, count)
        while self.count < count and inertias.max() > 0:
            widest = int(inertias.argmax())
            members = self.members(widest)
            is_moving = first_component_scores(self.space.points.matrix[members], generator) > 0
            inertias[widest] = 0
            if 0 < is_moving.sum() < len(members):
                halves = np.array([widest, self.count])
                self.cluster_of[members[is_moving]] = self.count
                self.count += 1
                self._has_moved[halves] = True
                self._assigned_distances[members] = -1  # Forces a comparison with every centre.
                if self.count < count:
                    inertias[halves] = self._inertias(members[~is_moving], members[is_moving])
        self._iterate()

    def _inertias(self, *groups: Indices) -> list[float]:
        """Each group's sum of squared distances to its mean."""
        points = self.space.points
        return [
            points.squared_norms[rows].sum()
            - np.square(points.matrix[rows].sum(axis=0)).sum() / len(rows)
            for rows in groups
        ]

    def _iterate(self) -> None:
        for _ in range(MAX_ITERATIONS):
            moved = np.flatnonzero(self._has_moved)
            if not len(moved):
                return
            is_empty = self.sizes[moved] == 0
            self._distances[moved[is_empty]] = np.inf
            filled = moved[~is_empty]
            for block in self.space.blocks(len(filled)):
                centres = Points(self.centres(filled[block]))
                self._distances[filled[block]] = self.space.squared_distances(centres)
            before, distances = self.cluster_of.copy(), self._distances[: self.count]
            _reassign(distances, self._has_moved, self.cluster_of, self._assigned_distances)
            (switched,) = (before != self.cluster_of).nonzero()
            self._has_moved[:] = False
            self._has_moved[before[switched]] = self._has_moved[self.cluster_of[switched]] = True
            if len(switched) < _CONVERGED_SHARE * len(before):
                return


def first_component_scores(matrix: Matrix, generator: np.random.Generator) -> Floats:
    """Each row's approximate score on the first principal component, by power iteration."""
    offsets: Floats = generator.standard_normal(matrix.shape[0])
    offsets -= offsets.sum() / len(offsets)
    transposed = matrix.T
    for _ in range(_POWER_STEPS):
        offsets = matrix @ (transposed @ offsets)
        offsets -= offsets.sum() / len(offsets)
        offsets /= sqrt(offsets @ offsets) or 1.0
    return offsets


@compiled
def _add_rows(matrix: Floats, slots: Indices, sums: Floats) -> None:
    for row in range(len(slots)):
        if slots[row] >= 0:
            slot = np.uint64(slots[row])
            for column in range(sums.shape[1]):
                sums[slot, column] += matrix[row, column]


@compiled
def _reassign(distances: Floats, has_moved: Mask, cluster_of: Indices, assigned: Floats) -> None:
    """Give each row to its nearest centre."""
    # A centre that did not move can gain only rows whose assigned centre moved away.
    orphans = np.empty(len(assigned), np.int64)
    count = 0
    for row in range(len(assigned)):
        if has_moved[cluster_of[row]]:
            distance = distances[cluster_of[row], row]
            if distance > assigned[row]:
                orphans[count] = row
                count += 1
            assigned[row] = distance
    for cluster in range(len(distances)):
        line = distances[cluster]
        if has_moved[cluster]:
            # Few rows move, and a vectorised count finds the chunks in which none does.
            for first in range(0, len(assigned), _CHUNK):
                new, current, nearer = line[first:], assigned[first : first + _CHUNK], 0
                for at in range(len(current)):
                    nearer += new[at] < current[at]
                for at in range(len(current) if nearer else 0):
                    if new[at] < current[at]:
                        current[at], cluster_of[first + at] = new[at], cluster
        else:
            for at in range(count):
                row = orphans[at]
                if line[row] < assigned[row]:
                    assigned[row], cluster_of[row] = line[row], cluster
