"""The RBF kernel, with values that replay bit for bit, and Parzen windows' default `gamma`."""

import numpy as np

from askwell.core.points import PerPoints, Points
from askwell.core.problem import Problem
from askwell.numerics.arrays import Floats, Indices, blocks
from askwell.numerics.compiled import compiled
from askwell.numerics.distances import sum_squared_differences, to_squared_distances, to_tiles
from askwell.numerics.fast_math import exp

BLOCK_VALUES = 2**18
"""The most kernel values that are made at a time, unless one row has more."""
MAX_GRAM_ROWS = 4096
"""Up to this many rows, a look-ahead caches the whole Gram matrix: 128 MiB."""

_SAMPLE_ROWS = 256
_TILE = 128


def default_gamma(problem: Problem) -> float:
    """The `gamma` at which a near row outweighs a typical one by `e**6`.

    It rests on the gap between those distances because in many dimensions, as in text, all rows
    are almost equally far apart. The cap keeps votes from vanishing beside the prior.
    """
    count = len(problem.points)
    drawn = problem.randomness.generator("gamma").choice(count, min(count, _SAMPLE_ROWS), False)
    sample = problem.points[np.sort(drawn)]
    distances = reproducible_distances(sample, sample)
    # Copies say nothing of scale. Sparse distances come from products, so theirs may not be quite
    # 0.
    distances = distances[distances > (1e-12 * sample.squared_norms if sample.is_sparse else 0)]
    if not len(distances):
        return 1.0
    ranks = [len(distances) // 50, len(distances) // 2]
    near, typical = np.sort(distances)[ranks]  # Quicker than a partition at two places.
    return float(1 / max((typical - near) / 6, typical / 20))


def gaussian(few: Points, many: Points, gamma: float) -> Floats:
    """The RBF kernel `exp(-gamma·distance²)`, shaped `(few, many)`.

    Unlike those of a matrix product, a value's bits do not depend on which others are asked for.
    """
    values = reproducible_distances(few, many)
    _exp_in_place(values.reshape(-1), gamma)
    return values


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Cut the rows of a `(rows, columns)` result into blocks of about `BLOCK_VALUES` values."""
    return blocks(rows, max(1, BLOCK_VALUES // max(columns, 1)))


class LazyGram:
    """The RBF Gram matrix of some points, each row of which is computed on first use."""

    def __init__(self, points: Points, gamma: float) -> None:
        self._points, self._gamma = points, gamma
        self._values = np.empty((len(points), len(points)))
        self._is_filled = np.zeros(len(points), bool)

    def with_rows(self, rows: Indices) -> Floats:
        """The square matrix, in which at least `rows` are filled in."""
        missing = rows[~self._is_filled[rows]]
        # Sparse sums follow the order of one row's entries, so a mirror image may round otherwise.
        if 4 * len(missing) > 3 * len(self._points) and not self._points.is_sparse:
            return self._fill_all()
        for block in row_blocks(len(missing), len(self._points)):
            part = missing[block]
            self._values[part] = gaussian(self._points[part], self._points, self._gamma)
        self._is_filled[missing] = True
        return self._values

    def _fill_all(self) -> Floats:
        """Half of it is measured, and the rest mirrored."""
        points, values = self._points, self._values
        for block in blocks(len(points), _TILE):
            strip = gaussian(points[block.start :], points[block], self._gamma)
            values[block.start :, block], values[block, block.start :] = strip, strip.T
        self._is_filled[:] = True
        return values


def reproducible_distances(few: Points, many: Points) -> Floats:
    """Squared distances, shaped `(few, many)`, whose bits do not depend on the other rows given.

    A resumed run measures many labelled rows at once, and must get what the first run got one by
    one. `Points.squared_distances` uses BLAS, which promises no such thing.
    """
    if many.is_sparse:
        products = few.row_lists.add_products(many.postings, 1.0, np.zeros((len(few), len(many))))
        return to_squared_distances(products, few.squared_norms, many.squared_norms)
    # A copy of the rows has one type, whatever the matrix, so the loop compiles once.
    rows = few.whole.matrix.take(few.rows, axis=0)
    distances = np.empty((len(rows), len(many.rows)))
    sum_squared_differences(rows, tiles_of(many), distances)
    return distances


tiles_of = PerPoints(lambda points: to_tiles(points.matrix))


@compiled
def add_gaussian(row: Floats, tiles: Floats, gamma: float, totals: Floats) -> None:
    """Add to `totals` the `gaussian` from a dense `row`, shaped `(1, columns)`, to tiled points."""
    values = np.empty((1, len(totals)))
    sum_squared_differences(row, tiles, values)
    _exp_in_place(values[0], gamma)
    for at in range(len(totals)):
        totals[at] += values[0, at]


@compiled
def _exp_in_place(values: Floats, gamma: float) -> None:
    for at in range(len(values)):
        values[at] = exp(-gamma * values[at] if values[at] > 0 else 0.0)
