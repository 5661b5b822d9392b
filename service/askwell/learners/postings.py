"""Sparse features in the plain arrays that compiled loops walk."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from askwell.core.arrays import Floats, Indices, Matrix
from askwell.core.points import Points

T = TypeVar("T")


class PerPoints(Generic[T]):
    """A function of `Points`, each of whose results is kept for as long as its argument lives."""

    def __init__(self, build: Callable[[Points], T]) -> None:
        self._build = build
        self._results: WeakKeyDictionary[Points, T] = WeakKeyDictionary()

    def __call__(self, points: Points) -> T:
        if (result := self._results.get(points)) is None:
            result = self._results[points] = self._build(points)
        return result


class Lists(NamedTuple):
    """The stored values of each row, or of each column, with the places at which they stand.

    The types are fixed, so that a loop compiles once; unsigned indices need no check for sign.
    """

    starts: NDArray[np.uint64]
    places: NDArray[np.uint32]
    values: Floats


def _lists(compressed: Matrix) -> Lists:
    values = np.require(compressed.data, np.float64, ["C", "W"])
    return Lists(compressed.indptr.astype(np.uint64), compressed.indices.astype(np.uint32), values)


def row_lists(matrix: Matrix) -> Lists:
    """The words of each document."""
    return _lists(sparse.csr_array(matrix))


@PerPoints
def postings(points: Points) -> Lists:
    """The documents of each word, ascending."""
    return _lists(sparse.csc_array(points.matrix))


def without_repeats(points: Points) -> tuple[Points, Indices]:
    """Each row once, and the position among those of each of `points`."""
    _, firsts, positions = np.unique(points.rows, return_index=True, return_inverse=True)
    return points[firsts], positions
