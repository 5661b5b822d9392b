"""Feature vectors, and selections from them that copy nothing until they must."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from askwell.core.arrays import Floats, Indices, Matrix, dense, is_sparse


class Points:
    """Some rows of a feature matrix.

    `whole` is the same object for as long as a run lasts, so a model can keep running totals
    for it and answer any selection from those.
    """

    def __init__(
        self, matrix: Matrix, groups: Indices | None = None, file_rows: Indices | None = None
    ) -> None:
        self.matrix = matrix
        self.rows: Indices = np.arange(matrix.shape[0])
        """Positions in `whole`."""
        self.groups = groups
        """The group or bag of each row of `whole`, where the data set has them."""
        self.file_rows = file_rows
        """The data set's row for each row of `whole`, unless the points are made up."""
        self._source: Points | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: Indices | slice) -> "Points":
        selection = Points.__new__(Points)
        selection.rows = self.rows[positions]
        selection.groups, selection.file_rows = self.groups, self.file_rows
        selection._source = self.whole
        return selection

    @property
    def whole(self) -> "Points":
        return self if self._source is None else self._source

    @cached_property
    def matrix(self) -> Matrix:
        matrix = self.whole.matrix
        return matrix[self.rows] if is_sparse(matrix) else matrix.take(self.rows, axis=0)

    @property
    def dimensions(self) -> int:
        return int(self.whole.matrix.shape[1])

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.whole.matrix)

    @cached_property
    def squared_norms(self) -> Floats:
        if self._source is not None:
            return self._source.squared_norms[self.rows]
        if self.is_sparse:
            return np.asarray(self.matrix.multiply(self.matrix).sum(axis=1)).ravel()
        norms: Floats = np.einsum("ij,ij->i", self.matrix, self.matrix)
        return norms

    def pick_from(self, values: Floats) -> Floats:
        """Our rows of an array that has one for each row of `whole`."""
        return values if self._source is None else values.take(self.rows, axis=0)

    def apply(self, row_wise: Callable[[Matrix], Floats]) -> Floats:
        """`row_wise(self.matrix)`, without copying the rows when they are most of `whole`."""
        if 2 * len(self) > len(self.whole):
            return self.pick_from(row_wise(self.whole.matrix))
        return row_wise(self.matrix)

    def dot(self, other: "Points") -> Floats:
        """Inner products, shaped `(len(self), len(other))`."""
        right = other.matrix
        # A few rows are quicker dense: SciPy's product of two sparse matrices makes two passes.
        if len(other) <= 8 and len(other) * self.dimensions <= 8 * self._stored_values:
            right = dense(right)
        return self.apply(lambda matrix: dense(matrix @ right.T))

    @property
    def _stored_values(self) -> float:
        return float(len(self) * self.whole.matrix.size / len(self.whole))

    def squared_distances(self, other: "Points") -> Floats:
        """Squared Euclidean distances, shaped `(len(self), len(other))`."""
        distances = self.dot(other)
        distances *= -2
        distances += self.squared_norms[:, None]
        distances += other.squared_norms
        np.maximum(distances, 0, out=distances)
        return distances
