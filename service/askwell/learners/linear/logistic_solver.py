"""The design matrix and working arrays of a logistic regression, which last from round to round."""

import numpy as np
from scipy import sparse

from askwell.learners.linear.logistic_newton import ASSUMED, minimise
from askwell.numerics.arrays import Floats, Indices, Matrix, is_sparse
from askwell.numerics.compiled import compiled_kernel
from askwell.numerics.simd import aligned_zeros, padded
from askwell.numerics.small_products import Pattern, operand
from askwell.numerics.symmetric import triangle_size

_EXAMPLE_MULTIPLE = 16
_EQUAL_COSTS = np.empty(0)


def zero_weights(classes: int, width: int) -> Floats:
    """The weights that a fit on `width` coordinates starts from, shaped `(functions, padded)`."""
    return np.zeros((1 if classes == 2 else classes, padded(width + 1)))


class Solver:
    """Fits weights to some examples, shaped `(examples, width)`. Dense ones can be added to.

    Its design matrix is the examples less their first mean, then a column of ones. The intercept
    has no penalty, so centring changes only the speed of convergence.
    """

    def __init__(
        self,
        coordinates: Matrix,
        classes: int,
        C: float,
        has_blocks: bool = False,
        centre: Floats | None = None,
    ) -> None:
        """`has_blocks` chooses the preconditioner. A `centre` replaces the mean."""
        count, self._width = coordinates.shape
        self._classes = classes
        functions, columns = zero_weights(classes, self._width).shape
        self._by_weight = aligned_zeros(8, functions, columns)
        self._ridge = 1 / C
        self._ridges, self._centre = np.full(columns, 1 / C), np.zeros(columns)
        self._ridges[self._width] = 0.0
        self._inverses = aligned_zeros(
            functions * has_blocks, triangle_size((self._width + 1) * has_blocks)
        )
        self._room = aligned_zeros(self._width + 1, columns * has_blocks)
        self._by_class = np.zeros((3, functions))
        self._patterns: tuple[Pattern, Pattern] = (None, None)
        self._total_square = 0.0
        self.count = 0
        """How many examples it holds."""
        if is_sparse(coordinates):
            self._store_sparse(coordinates)
        else:
            centre = np.full(count, 1 / count) @ coordinates if centre is None else centre
            self._centre[: self._width] = centre
            self.add(coordinates)

    def _store_sparse(self, coordinates: Matrix) -> None:
        self.count = coordinates.shape[0]
        design = sparse.hstack([coordinates, sparse.csr_array(np.ones((self.count, 1)))], "csr")
        design.resize(padded(self.count), len(self._centre))
        (self._values, by_column), (self._transposed, by_row) = operand(design), operand(design.T)
        self._squares, self._patterns = self._values**2, (by_column, by_row)
        self._total_square = self._squares.sum()
        self._by_example = aligned_zeros(8, self._classes, design.shape[0])

    def add(self, coordinates: Floats) -> None:
        """Append dense examples."""
        start, end = self.count, self.count + len(coordinates)
        if not start or end > len(self._values):
            self._grow(padded(end, _EXAMPLE_MULTIPLE))
        self._total_square += self._store(coordinates, start)
        self.count = end

    def replace_last(self, coordinates: Floats) -> None:
        """Overwrite the last example with another. Not for a solver that has blocks."""
        self._store(coordinates[None], self.count - 1)

    def _store(self, coordinates: Floats, start: int) -> float:
        arrays = self._values, self._transposed, self._squares
        return _store(np.ascontiguousarray(coordinates), self._centre, start, *arrays)

    def _grow(self, capacity: int) -> None:
        values, squares = aligned_zeros(2, capacity, len(self._centre))
        # Few columns' products skip the padding. Larger ones may go to BLAS, which needs it.
        rows = self._width + 1 if len(self._inverses) else len(self._centre)
        transposed = aligned_zeros(rows, capacity)
        by_example = aligned_zeros(8, self._classes, capacity)
        if count := self.count:
            values[:count], squares[:count] = self._values[:count], self._squares[:count]
            transposed[:, :count] = self._transposed[:, :count]
            by_example[ASSUMED, :, :count] = self._by_example[ASSUMED, :, :count]
        self._values, self._transposed, self._squares = values, transposed, squares
        self._by_example = by_example

    def minimise(
        self, labels: Indices, weights: Floats, tolerance: float, costs: Floats | None = None
    ) -> None:
        """Optimize `weights` in place, from their current values.

        It stops once the logits are provably within about `tolerance`, or raises `ArithmeticError`.
        `labels` count from 0 up to the classes, and `costs` multiply the examples' losses.
        """
        if not minimise(
            self._values,
            self._transposed,
            self._squares,
            *self._patterns,
            self._ridges,
            self._centre,
            self._inverses,
            self._room,
            self._by_class,
            self._by_example,
            self._by_weight,
            labels,
            _EQUAL_COSTS if costs is None else costs,
            weights,
            self._ridge,
            self._total_square / self.count,
            tolerance,
        ):
            raise ArithmeticError(
                "logistic regression did not converge; lower C, or use `preprocess: standardize`"
            )


@compiled_kernel
def _store(
    rows: Floats, centre: Floats, start: int, values: Floats, transposed: Floats, squares: Floats
) -> float:
    total = 0.0
    for row in range(len(rows)):
        for column in range(rows.shape[1] + 1):
            value = rows[row, column] - centre[column] if column < rows.shape[1] else 1.0
            values[start + row, column] = transposed[column, start + row] = value
            squares[start + row, column] = value * value
            total += value * value
    return total
