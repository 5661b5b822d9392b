"""Distances to a fixed set of rows, dense or sparse, a block at a time."""

from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

import numpy as np
from scipy import sparse

from askwell.core.lazy import lazy
from askwell.core.learner import View
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.numerics.arrays import Floats, Indices, Matrix, blocks, is_sparse
from askwell.numerics.compiled import compiled
from askwell.numerics.distances import to_squared_distances
from askwell.numerics.small_products import MAX_TILED_VALUES, multiply

T = TypeVar("T")

_BLOCK_VALUES = 2**19
_MIN_BLOCK_ROWS = 8
_MIN_TILED_ROWS, _MAX_TILED_COLUMNS = 256, 128
"""For many short rows, `multiply` takes half of BLAS's time."""


class Space:
    """A fixed set of rows to measure queries against. Results are shaped `(queries, rows)`."""

    def __init__(self, rows: Matrix | Points) -> None:
        """Given whole `Points`, it shares their norms, inverted index and transpose."""
        self.points = rows if isinstance(rows, Points) else Points(rows)
        matrix = self.points.matrix
        self.has_short_rows = not is_sparse(matrix) and matrix.shape[1] <= _MAX_TILED_COLUMNS
        is_tall = matrix.shape[0] >= _MIN_TILED_ROWS
        self._is_tiled = self.has_short_rows and is_tall and matrix.size <= MAX_TILED_VALUES

    def __len__(self) -> int:
        return len(self.points.rows)

    def part(self, rows: Indices) -> "Space":
        """The space of some of these rows."""
        return Space(self.points[rows].matrix)

    def blocks(self, queries: int) -> list[slice]:
        """Cut a number of queries into blocks whose results stay in the processor's cache."""
        return blocks(queries, max(_MIN_BLOCK_ROWS, _BLOCK_VALUES // len(self)))

    def products(self, queries: Points) -> Floats:
        """Inner products of the queries with the rows."""
        if not self.points.is_sparse:
            return self._dense_products(queries.matrix)
        products = np.zeros((len(queries), len(self)))
        return queries.row_lists.add_products(self.points.postings, 1.0, products)

    def _dense_products(self, queries: Floats) -> Floats:
        if not self._is_tiled:
            return np.asarray(queries @ self.points.matrix.T)
        products = np.empty((len(queries), len(self.points.matrix)))
        multiply(np.ascontiguousarray(queries), self.points.transposed, None, products)
        return products

    def products_with(self, row: int) -> Floats:
        """Inner products of one of the rows with all of them, shaped `(1, rows)`."""
        if self.points.is_sparse:
            return self.products(self.points[row : row + 1])
        return self._dense_products(self.points.matrix[row : row + 1])

    def cosines(self, queries: Points) -> Floats:
        """Cosine similarities of the queries to the rows; 0 where either vector is zero."""
        if queries.whole is self.points:
            factors = queries.pick_from(self._inverse_lengths)
        else:
            factors = _inverse_lengths(queries)
        return _scale(self.products(queries), factors, self._inverse_lengths)

    def squared_distances(self, queries: Points) -> Floats:
        """Squared Euclidean distances from the queries to the rows."""
        products = self.products(queries)
        return to_squared_distances(products, queries.squared_norms, self.points.squared_norms)

    def squared_distances_from(self, row: int) -> Floats:
        """Squared distances from one of the rows to all of them, shaped `(rows,)`."""
        products, norms = self.products_with(row), self.points.squared_norms
        distances: Floats = to_squared_distances(products, norms[row : row + 1], norms)[0]
        return distances

    def scan(self, queries: Points) -> Iterator[tuple[slice, Floats]]:
        """Yield each block of the queries, as a slice, with its squared distances."""
        for block in (cuts := self.blocks(len(queries))):
            yield block, self.squared_distances(queries[block] if len(cuts) > 1 else queries)

    @lazy
    def _inverse_lengths(self) -> Floats:
        return _inverse_lengths(self.points)


def space_of(problem: Problem) -> Space:
    """The training rows in the features scaled for distances, whatever the learner sees."""
    scaled = problem.seen_as(View.KERNEL)
    return scaled.shared("space", lambda: Space(_with_empty_texts_apart(scaled.points)))


def built_once(problem: Problem, key: Hashable, build: Callable[[], T]) -> T:
    """Cache a value that depends only on `space_of(problem)`, for all arms of a repeat."""
    return problem.seen_as(View.KERNEL).shared(key, build)


def _with_empty_texts_apart(points: Points) -> Matrix | Points:
    """Give empty texts a word of their own, or each would be every unit vector's neighbour."""
    is_empty = points.squared_norms == 0
    if points.is_sparse and is_empty.any() and np.allclose(points.squared_norms[~is_empty], 1):
        return sparse.hstack([points.matrix, sparse.csr_array(is_empty[:, None] * 1.0)], "csr")
    return points


def _inverse_lengths(points: Points) -> Floats:
    return 1 / np.sqrt(np.where(points.squared_norms > 0, points.squared_norms, np.inf))


@compiled
def _scale(products: Floats, left_factors: Floats, right_factors: Floats) -> Floats:
    for left in range(len(left_factors)):
        line, own = products[left], left_factors[left]
        for right in range(len(right_factors)):
            line[right] *= own * right_factors[right]
    return products
