"""k-means that can gain clusters without starting again."""

from math import sqrt

import numpy as np
from scipy import sparse

from askwell.core.points import Points
from askwell.geometry.space import Space
from askwell.numerics.arrays import Floats, Indices, Mask, Matrix, is_sparse
from askwell.numerics.compiled import compiled

MOST_ITERATIONS = 20
_SETTLED_SHARE = 0.005
"""Iterations stop once fewer of the rows change cluster. The next `grow` takes them up again."""
_POWER_STEPS = 4
_STRETCH = 128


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
        self._own = np.full(len(space), -1.0)
        self._has_moved = np.ones(self.count, bool)
        self._settle()

    @classmethod
    def of(cls, space: Space, count: int, generator: np.random.Generator) -> "KMeans":
        """`count` clusters, or fewer if there are fewer distinct rows."""
        clusters = cls(space, np.zeros(len(space), np.int64))
        clusters.grow(count, generator)
        return clusters

    @property
    def sizes(self) -> Indices:
        return np.bincount(self.cluster_of, minlength=self.count)

    def members(self, cluster: int) -> Indices:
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
        """Halve the most scattered cluster until there are `count`, then let all settle."""
        if count > len(self._distances):
            room = max(count, len(self._distances) * 2) - len(self._distances)
            grown = np.empty((len(self._distances) + room, len(self.space)))
            grown[: self.count] = self._distances[: self.count]
            self._distances = grown
            self._has_moved = np.append(self._has_moved, np.zeros(room, bool))
        scatter = np.bincount(self.cluster_of, self._own, count)
        while self.count < count and scatter.max() > 0:
            widest = int(scatter.argmax())
            members = self.members(widest)
            is_moving = principal_offsets(self.space.points.matrix[members], generator) > 0
            scatter[widest] = 0
            if 0 < is_moving.sum() < len(members):
                halves = np.array([widest, self.count])
                self.cluster_of[members[is_moving]] = self.count
                self.count += 1
                self._has_moved[halves] = True
                self._own[members] = -1  # They have new centres, so each must look at all.
                if self.count < count:
                    scatter[halves] = self._scatter(members[~is_moving], members[is_moving])
        self._settle()

    def _scatter(self, *groups: Indices) -> list[float]:
        """Each group's sum of squared distances to its mean."""
        points = self.space.points
        return [
            points.squared_norms[rows].sum()
            - np.square(points.matrix[rows].sum(axis=0)).sum() / len(rows)
            for rows in groups
        ]

    def _settle(self) -> None:
        for _ in range(MOST_ITERATIONS):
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
            _reassign(distances, self._has_moved, self.cluster_of, self._own)
            (switched,) = (before != self.cluster_of).nonzero()
            self._has_moved[:] = False
            self._has_moved[before[switched]] = self._has_moved[self.cluster_of[switched]] = True
            if len(switched) < _SETTLED_SHARE * len(before):
                return


def principal_offsets(matrix: Matrix, generator: np.random.Generator) -> Floats:
    """Where each row lies, from the mean, along roughly the direction of most variance."""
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
def _reassign(distances: Floats, has_moved: Mask, cluster_of: Indices, own: Floats) -> None:
    """Give each row to its nearest centre."""
    # Only a row whose own centre went away can now be nearest to one that stood still.
    left_behind = np.empty(len(own), np.int64)
    count = 0
    for row in range(len(own)):
        if has_moved[cluster_of[row]]:
            distance = distances[cluster_of[row], row]
            if distance > own[row]:
                left_behind[count] = row
                count += 1
            own[row] = distance
    for cluster in range(len(distances)):
        line = distances[cluster]
        if has_moved[cluster]:
            # Few rows move, and a vectorised count finds the stretches in which none does.
            for first in range(0, len(own), _STRETCH):
                theirs, ours, nearer = line[first:], own[first : first + _STRETCH], 0
                for at in range(len(ours)):
                    nearer += theirs[at] < ours[at]
                for at in range(len(ours) if nearer else 0):
                    if theirs[at] < ours[at]:
                        ours[at], cluster_of[first + at] = theirs[at], cluster
        else:
            for at in range(count):
                row = left_behind[at]
                if line[row] < own[row]:
                    own[row], cluster_of[row] = line[row], cluster
