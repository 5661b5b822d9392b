"""Incremental k-means, to which clusters can be added without refitting from scratch.

`benchmarks/numerics.py` compares it with refitting scikit-learn's.
"""

from math import sqrt

import numpy as np
from scipy import sparse

from askwell.geometry.nearest_centres import NearestCentres
from askwell.geometry.space import Space
from askwell.numerics.arrays import Floats, Indices, Mask, Matrix, is_sparse
from askwell.numerics.compiled import compiled
from askwell.numerics.row_sums import add_rows

MAX_ITERATIONS = 20
_CONVERGED_SHARE = 0.005
"""Iterations stop once fewer of the rows change cluster. The next `grow` takes them up again."""
_POWER_STEPS = 4


class KMeans:
    """Lloyd's iterations from a given partition, with clusters numbered from 0.

    An iteration measures only the centres that moved. A centre of sparse rows is sparse too.
    """

    def __init__(self, space: Space, cluster_of: Indices) -> None:
        self.space = space
        self.cluster_of = cluster_of.copy()
        self.count = int(cluster_of.max()) + 1
        self._nearest = NearestCentres.of(space)
        self._has_moved = np.ones(self.count, bool)
        self._sizes: Indices = np.bincount(cluster_of)
        matrix = space.points.matrix
        self._summed = np.empty((len(space), 0)) if is_sparse(matrix) else matrix
        """The rows, or none of their columns: the sums of sparse rows are not kept."""
        self._sums = np.zeros((self.count, self._summed.shape[1]))
        add_rows(self._summed, space.points.rows, self.cluster_of, 1.0, self._sums)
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
        return self._sizes[: self.count]

    def members(self, cluster: int) -> Indices:
        """The rows of one cluster."""
        members: Indices = (self.cluster_of == cluster).nonzero()[0]
        return members

    def centres(self, clusters: Indices) -> Matrix:
        """The means of `clusters`, none of which may be empty."""
        matrix, shares = self.space.points.matrix, 1 / self._sizes[clusters, None]
        if is_sparse(matrix):
            return sparse.csr_array((self.cluster_of == clusters[:, None]) * shares) @ matrix
        return self._sums[clusters] * shares

    def grow(self, count: int, generator: np.random.Generator) -> None:
        """Bisect the cluster of largest inertia until there are `count`, then run Lloyd's."""
        if (added := count - len(self._sizes)) > 0:
            self._sizes, self._sums, self._has_moved = (
                np.concatenate([table, np.zeros((added, *table.shape[1:]), table.dtype)])
                for table in (self._sizes, self._sums, self._has_moved)
            )
        inertias = np.bincount(self.cluster_of, self._nearest.squared_distances, count)
        while self.count < count and inertias[widest := int(inertias.argmax())] > 0:
            members = self.members(widest)
            is_moving = first_component_scores(self.space.points[members].matrix, generator) > 0
            inertias[widest], moving, new = 0, members[is_moving], self.count
            if 0 < len(moving) < len(members):
                self._move(moving, np.full(len(moving), new))
                self.count += 1
                if self.count < count:
                    inertias[widest] = self._inertia(widest, members[~is_moving])
                    inertias[new] = self._inertia(new, moving)
        self._iterate()

    def _inertia(self, cluster: int, members: Indices) -> float:
        """The members' sum of squared distances to their mean."""
        points = self.space.points
        sums = points.matrix[members].sum(axis=0) if points.is_sparse else self._sums[cluster]
        return float(points.squared_norms[members].sum() - sums @ sums / len(members))

    def _move(self, rows: Indices, clusters: Indices) -> None:
        add_rows(self._summed, rows, self.cluster_of[rows], -1.0, self._sums)
        add_rows(self._summed, rows, clusters, 1.0, self._sums)
        _transfer(rows, clusters, self.cluster_of, self._sizes, self._has_moved)

    def _iterate(self) -> None:
        for _ in range(MAX_ITERATIONS):
            if not self._has_moved.any():
                return
            nearest = self._nearest.update(
                self.centres, self.cluster_of, self._has_moved, self._sizes > 0
            )
            (switched,) = (nearest != self.cluster_of).nonzero()
            self._has_moved.fill(False)
            self._move(switched, nearest[switched])
            if len(switched) < _CONVERGED_SHARE * len(nearest):
                return


def first_component_scores(matrix: Matrix, generator: np.random.Generator) -> Floats:
    """Each row's approximate score on the first principal component, by power iteration."""
    offsets: Floats = generator.standard_normal(matrix.shape[0])
    _standardize(offsets)
    if not is_sparse(matrix):
        _power_steps(matrix, offsets)
        return offsets
    transposed = matrix.T
    for _ in range(_POWER_STEPS):
        offsets = matrix @ (transposed @ offsets)
        _standardize(offsets)
    return offsets


@compiled
def _transfer(
    rows: Indices, clusters: Indices, cluster_of: Indices, sizes: Indices, has_moved: Mask
) -> None:
    for at in range(len(rows)):
        old, new = cluster_of[rows[at]], clusters[at]
        sizes[old] -= 1
        sizes[new] += 1
        has_moved[old] = has_moved[new] = True
        cluster_of[rows[at]] = new


@compiled
def _power_steps(matrix: Floats, offsets: Floats) -> None:
    direction = np.empty(matrix.shape[1])
    for _ in range(_POWER_STEPS):
        direction.fill(0.0)
        for row in range(len(offsets)):
            for column in range(len(direction)):
                direction[column] += offsets[row] * matrix[row, column]
        for row in range(len(offsets)):
            total = 0.0
            for column in range(len(direction)):
                total += direction[column] * matrix[row, column]
            offsets[row] = total
        _standardize(offsets)


@compiled
def _standardize(offsets: Floats) -> None:
    """Centre them, and scale them to length 1."""
    total = squares = 0.0
    for offset in offsets:
        total += offset
    for row in range(len(offsets)):
        offsets[row] -= total / len(offsets)
        squares += offsets[row] ** 2
    for row in range(len(offsets) if squares else 0):
        offsets[row] /= sqrt(squares)
