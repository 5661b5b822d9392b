"""CSR matrices as plain arrays, for numba loops.

SciPy spends about 0.1 ms checking each selection or product, which is more than a round's work.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from askwell.numerics.arrays import Floats, Indices, Matrix
from askwell.numerics.compiled import compiled


class CsrArrays(NamedTuple):
    """A CSR matrix: `starts`, `indices` and `values` are SciPy's `indptr`, `indices` and `data`.

    The types are fixed, so that a loop compiles once; unsigned indices need no check for sign.
    """

    starts: NDArray[np.uint64]
    indices: NDArray[np.uint32]
    values: Floats

    @classmethod
    def of(cls, compressed: Matrix) -> "CsrArrays":
        """The arrays of a SciPy CSR matrix."""
        starts, indices = compressed.indptr.astype(np.uint64), compressed.indices.astype(np.uint32)
        return cls(starts, indices, np.require(compressed.data, np.float64, ["C", "W"]))

    def selected(self, chosen: Indices) -> "CsrArrays":
        """The rows `chosen`, in that order."""
        if len(chosen) == 1:
            start, end = bounds = self.starts[chosen[0] : chosen[0] + 2]
            return CsrArrays(bounds - start, self.indices[start:end], self.values[start:end])
        starts = np.zeros(len(chosen) + 1, np.uint64)
        np.cumsum(self.starts[chosen + 1] - self.starts[chosen], out=starts[1:])
        selection = CsrArrays(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1]))
        _gather(self.indices, self.values, self.starts[chosen], *selection)
        return selection

    def transposed(self, width: int) -> "CsrArrays":
        """The transpose of this matrix, which has `width` columns. Its indices are sorted."""
        starts = np.zeros(width + 2, np.uint64)
        indices, values = np.empty_like(self.indices), np.empty_like(self.values)
        _transpose(*self, starts, indices, values)
        return CsrArrays(starts[:-1], indices, values)

    def add_products(self, postings: "CsrArrays", factor: float, products: Floats) -> Floats:
        """`products += factor * self @ postings`, where `postings` is `(columns, other rows)`."""
        _add_products(*self, *postings, factor, products)
        return products


_Starts: TypeAlias = NDArray[np.uint64]
_Indices: TypeAlias = NDArray[np.uint32]


@compiled
def _gather(
    indices: _Indices, values: Floats, sources: _Starts, starts: _Starts, to: _Indices, kept: Floats
) -> None:
    for row in range(len(sources)):
        for at in range(starts[row + 1] - starts[row]):
            to[starts[row] + at] = indices[sources[row] + at]
            kept[starts[row] + at] = values[sources[row] + at]


@compiled
def _transpose(
    starts: _Starts, indices: _Indices, values: Floats, ends: _Starts, to: _Indices, kept: Floats
) -> None:
    # Shifted by one, the next free entry of each list becomes the start of the next.
    counts, free, one = ends[2:], ends[1:], np.uint64(1)
    for place in indices:
        counts[place] += one
    total = np.uint64(0)
    for column in range(len(counts)):
        total += counts[column]
        counts[column] = total
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            at = free[indices[entry]]
            to[at], kept[at], free[indices[entry]] = row, values[entry], at + one


@compiled
def _add_products(
    starts: _Starts,
    columns: _Indices,
    values: Floats,
    column_starts: _Starts,
    rows: _Indices,
    column_values: Floats,
    factor: float,
    products: Floats,
) -> None:
    for row in range(len(products)):
        line = products[row]
        for entry in range(starts[row], starts[row + 1]):
            column, value = np.int64(columns[entry]), factor * values[entry]
            for at in range(column_starts[column], column_starts[column + 1]):
                line[rows[at]] += value * column_values[at]


def row_lists(matrix: Matrix) -> CsrArrays:
    """The CSR arrays of any matrix, dense or sparse."""
    return CsrArrays.of(sparse.csr_array(matrix))
