"""Sparse features in the plain arrays that compiled loops walk.

SciPy spends about 0.1 ms checking each selection or product, which is more than a round's work.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from askwell.numerics.arrays import Floats, Indices, Matrix
from askwell.numerics.compiled import compiled


class CsrArrays(NamedTuple):
    """The stored values of each row, or of each column, with the places at which they stand.

    The types are fixed, so that a loop compiles once; unsigned indices need no check for sign.
    """

    starts: NDArray[np.uint64]
    places: NDArray[np.uint32]
    values: Floats

    @classmethod
    def of(cls, compressed: Matrix) -> "CsrArrays":
        starts, places = compressed.indptr.astype(np.uint64), compressed.indices.astype(np.uint32)
        return cls(starts, places, np.require(compressed.data, np.float64, ["C", "W"]))

    def selected(self, chosen: Indices) -> "CsrArrays":
        if len(chosen) == 1:
            start, end = bounds = self.starts[chosen[0] : chosen[0] + 2]
            return CsrArrays(bounds - start, self.places[start:end], self.values[start:end])
        starts = np.zeros(len(chosen) + 1, np.uint64)
        np.cumsum(self.starts[chosen + 1] - self.starts[chosen], out=starts[1:])
        selection = CsrArrays(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1]))
        _gather(self.places, self.values, self.starts[chosen], *selection)
        return selection

    def transposed(self, width: int) -> "CsrArrays":
        """The lists of the other axis, which has `width` of them. Their places ascend."""
        starts = np.zeros(width + 2, np.uint64)
        places, values = np.empty_like(self.places), np.empty_like(self.values)
        _transpose(*self, starts, places, values)
        return CsrArrays(starts[:-1], places, values)

    def add_products(self, postings: "CsrArrays", factor: float, products: Floats) -> Floats:
        """Add `factor` times the inner products of these rows with those that `postings` index."""
        _add_products(*self, *postings, factor, products)
        return products


_Starts: TypeAlias = NDArray[np.uint64]
_Places: TypeAlias = NDArray[np.uint32]


@compiled
def _gather(
    places: _Places, values: Floats, sources: _Starts, starts: _Starts, to: _Places, kept: Floats
) -> None:
    for row in range(len(sources)):
        for at in range(starts[row + 1] - starts[row]):
            to[starts[row] + at] = places[sources[row] + at]
            kept[starts[row] + at] = values[sources[row] + at]


@compiled
def _transpose(
    starts: _Starts, places: _Places, values: Floats, ends: _Starts, to: _Places, kept: Floats
) -> None:
    # Shifted by one, the next free entry of each list becomes the start of the next.
    counts, free, one = ends[2:], ends[1:], np.uint64(1)
    for place in places:
        counts[place] += one
    total = np.uint64(0)
    for column in range(len(counts)):
        total += counts[column]
        counts[column] = total
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            at = free[places[entry]]
            to[at], kept[at], free[places[entry]] = row, values[entry], at + one


@compiled
def _add_products(
    starts: _Starts,
    columns: _Places,
    values: Floats,
    column_starts: _Starts,
    rows: _Places,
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
