"""Exact nearest-neighbour search in blocks, without the full distance matrix."""

from typing import NamedTuple

import numpy as np

from askwell.core.points import Points
from askwell.geometry.space import Space
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled

_MAX_TREE_DIMENSIONS = 8
"""Above this, a k-d tree is slower than measuring every pair."""
_MIN_TREE_ROWS = 2048


class Neighbours(NamedTuple):
    """Row numbers and squared distances, both shaped `(queries, count)`, nearest first."""

    rows: Indices
    squared_distances: Floats


def nearest_rows(space: Space, queries: Points, count: int) -> Neighbours:
    """The `count` rows nearest to each query, or all if there are fewer."""
    count = min(count, len(space))
    if _suits_tree(len(space), space.points.dimensions, space.points.is_sparse):
        from scipy.spatial import KDTree

        distances, rows = KDTree(space.points.matrix).query(queries.matrix, range(1, count + 1))
        return Neighbours(rows, distances**2)
    shape = (len(queries), count)
    found = Neighbours(np.zeros(shape, np.int64), np.full(shape, np.inf))
    for block, distances in space.scan(queries):
        _keep_nearest(distances, found.rows[block], found.squared_distances[block])
    return found


def nearest_others(space: Space, count: int) -> Neighbours:
    """The `count` rows nearest to each row of `space`, itself left out."""
    rows, distances = nearest_rows(space, space.points, count + 1)
    is_other = rows != space.points.rows[:, None]
    # A row with many copies may be missing from its own list.
    is_other[is_other.all(axis=1), -1] = False
    shape = (len(space), rows.shape[1] - 1)
    return Neighbours(rows[is_other].reshape(shape), distances[is_other].reshape(shape))


def _suits_tree(rows: int, dimensions: int, is_sparse: bool) -> bool:
    return not is_sparse and dimensions <= _MAX_TREE_DIMENSIONS and rows >= _MIN_TREE_ROWS


@compiled
def _keep_nearest(distances: Floats, rows: Indices, kept: Floats) -> None:
    last = kept.shape[1] - 1
    for query in range(len(distances)):
        line, worst = distances[query], np.inf
        for row in range(len(line)):
            if line[row] < worst:
                place = last
                while place > 0 and kept[query, place - 1] > line[row]:
                    kept[query, place] = kept[query, place - 1]
                    rows[query, place] = rows[query, place - 1]
                    place -= 1
                kept[query, place], rows[query, place] = line[row], row
                worst = kept[query, last]
