"""What learners derive from some points and keep beside them."""

from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from askwell.core.arrays import Indices, Matrix
from askwell.core.lists import Lists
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


def row_lists(matrix: Matrix) -> Lists:
    """For a matrix that is no selection of `Points`."""
    return Lists.of(sparse.csr_array(matrix))


def without_repeats(points: Points) -> tuple[Points, Indices]:
    """Each row once, and the position among those of each of `points`."""
    _, firsts, positions = np.unique(points.rows, return_index=True, return_inverse=True)
    return points[firsts], positions
