"""Feature vectors, and selections from them that copy nothing until they must."""

from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from askwell.core.lazy import lazy
from askwell.numerics.arrays import Floats, Indices, Matrix, is_sparse
from askwell.numerics.distances import to_squared_distances
from askwell.numerics.sparse_rows import CsrArrays

T = TypeVar("T")


class Points:
    """Rows of a feature matrix. `points[positions]` selects some without copying them.

    `whole` is the same object for as long as a run lasts, so a model can cache values for it and
    answer any selection from those.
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
        selection._source = self if self._source is None else self._source
        return selection

    @property
    def whole(self) -> "Points":
        """The points that this is a selection from, or else itself."""
        return self if self._source is None else self._source

    @lazy
    def matrix(self) -> Matrix:
        """The features, shaped `(points, dimensions)`: a NumPy array or a SciPy `csr_array`."""
        matrix = self.whole.matrix
        return matrix[self.rows] if is_sparse(matrix) else matrix.take(self.rows, axis=0)

    @property
    def dimensions(self) -> int:
        return int(self.whole.matrix.shape[1])

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.whole.matrix)

    @lazy
    def squared_norms(self) -> Floats:
        """Each point's squared Euclidean length, shaped `(points,)`."""
        if self._source is not None:
            return self._source.squared_norms[self.rows]
        if self.is_sparse:
            return np.asarray(self.matrix.multiply(self.matrix).sum(axis=1)).ravel()
        norms: Floats = np.einsum("ij,ij->i", self.matrix, self.matrix)
        return norms

    def pick_from(self, values: Floats) -> Floats:
        """From `values`, shaped `(len(whole), ...)`, the entries of these points."""
        return values if self._source is None else values.take(self.rows, axis=0)

    def apply(self, row_wise: Callable[[Matrix], Floats]) -> Floats:
        """`row_wise(self.matrix)`, without copying the rows when they are most of `whole`."""
        if 2 * len(self) > len(self.whole):
            return self.pick_from(row_wise(self.whole.matrix))
        return row_wise(self.matrix)

    @lazy
    def row_lists(self) -> CsrArrays:
        """The nonzero columns of each row, such as the words of each document."""
        if self._source is not None and self.is_sparse:
            return self._source.row_lists.selected(self.rows)
        return CsrArrays.of(sparse.csr_array(self.matrix))

    @lazy
    def postings(self) -> CsrArrays:
        """The inverted index: for each column, the rows that are nonzero in it, ascending."""
        return self.row_lists.transposed(self.dimensions)

    @lazy
    def transposed(self) -> Floats:
        """A copy of dense features, shaped `(dimensions, points)`: loops over points vectorise."""
        return np.array(self.matrix.T, order="C")

    def dot(self, other: "Points") -> Floats:
        """Inner products, shaped `(len(self), len(other))`."""
        if not (self.is_sparse and other.is_sparse):
            return self.apply(lambda matrix: matrix @ other.matrix.T)
        if len(other) > len(self):
            return np.ascontiguousarray(other.dot(self).T)
        if 2 * len(self) > len(self.whole):
            # Its postings last the run, and spare us the words that `other` lacks.
            products = np.zeros((len(other), len(self.whole)))
            other.row_lists.add_products(self.whole.postings, 1.0, products)
            return np.ascontiguousarray(self.pick_from(products.T))
        return self.row_lists.add_products(other.postings, 1.0, np.zeros((len(self), len(other))))

    def squared_distances(self, other: "Points") -> Floats:
        """Squared Euclidean distances, shaped `(len(self), len(other))`."""
        return to_squared_distances(self.dot(other), self.squared_norms, other.squared_norms)


class PerPoints(Generic[T]):
    """Decorates a function of `Points`, to cache each result while its argument lives."""

    def __init__(self, build: Callable[[Points], T]) -> None:
        self._build = build
        self._results: WeakKeyDictionary[Points, T] = WeakKeyDictionary()

    def __call__(self, points: Points) -> T:
        if (result := self._results.get(points)) is None:
            result = self._results[points] = self._build(points)
        return result
