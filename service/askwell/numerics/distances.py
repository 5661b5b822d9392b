"""Distances between two sets of rows.

`to_squared_distances` derives Euclidean ones from inner products, dense or sparse, as is usual.
`sum_squared_differences` is for dense rows whose distances must have the same bits however the
rows are batched, which a BLAS product does not give.
"""

from typing import Any, TypeVar

import numpy as np

from askwell.numerics.arrays import Float32s, Floats
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import multiply_add
from askwell.numerics.simd import aligned_zeros
from askwell.numerics.small_products import TILE_COLUMNS, TILE_ROWS, tile_function

ArrayT = TypeVar("ArrayT", Floats, Float32s)

_TILE = 128
_TILE_POINTS = 4 * TILE_COLUMNS
ROUNDING = 1e-14
"""A squared distance below this share of the squared norms is rounding error, so it is 0."""


@compiled
def to_squared_distances(products: ArrayT, left_norms: ArrayT, right_norms: ArrayT) -> ArrayT:
    """Overwrite inner products, shaped `(left, right)`, with squared distances and return them.

    `left_norms` and `right_norms` are the squared norms of each side's rows.
    """
    for left in range(len(left_norms)):
        output, own = products[left], left_norms[left]
        for right in range(len(right_norms)):
            lengths = own + right_norms[right]
            distance = lengths - 2 * output[right]
            output[right] = distance if distance > ROUNDING * lengths else 0.0
    return products


def to_tiles(matrix: Floats, size: int = _TILE_POINTS) -> Floats:
    """Rearrange `(rows, columns)` as `(tiles, columns, rows in a tile)`, padded with zeros.

    In that layout the inner loop of `sum_squared_differences` vectorises and stays in the cache.
    """
    full, left_over = divmod(len(matrix), size)
    tiles = aligned_zeros(full + bool(left_over), matrix.shape[1], size)
    by_row = tiles.transpose(0, 2, 1)
    if full:
        by_row[:full] = matrix[: full * size].reshape(full, size, -1)
    by_row[full:, :left_over] = matrix[full * size :]
    return tiles


def _add_squared_difference(builder: Any, total: Any, left: Any, right: Any) -> Any:
    difference = builder.fsub(right, left, flags=["contract"])
    return multiply_add(builder, difference, difference, total)


# Both add the same terms in the same order, and so give the same bits.
_several_rows = tile_function(TILE_ROWS, TILE_COLUMNS, _add_squared_difference)
_one_row = tile_function(1, _TILE_POINTS, _add_squared_difference)


@compiled
def sum_squared_differences(left: Floats, tiles: Floats, distances: Floats) -> None:
    """Fill `distances`, shaped `(left rows, right rows)`. `tiles` is `to_tiles(right rows)`."""
    sums = np.empty((TILE_ROWS, _TILE_POINTS))
    for tile in range(len(tiles)):
        first = tile * _TILE_POINTS
        count = min(_TILE_POINTS, distances.shape[1] - first)
        for row in range(0, len(left), TILE_ROWS):
            some = left[row : row + TILE_ROWS]
            if len(some) == TILE_ROWS:
                for column in range(0, count, TILE_COLUMNS):
                    _several_rows(some, tiles[tile], sums, 0, column)
            for offset in range(len(some)):
                if len(some) < TILE_ROWS:
                    _one_row(some, tiles[tile], sums, offset, 0)
                output, found = distances[row + offset][first:], sums[offset]
                for at in range(count):
                    output[at] = found[at]


@compiled
def manhattan_distances(left: Float32s, right: Float32s) -> Float32s:
    """Sums of absolute differences, shaped `(left rows, right rows)`."""
    width = left.shape[1]
    if right.shape[1] != width:
        raise ValueError("the two sides have different columns")
    distances = np.empty((len(left), len(right)), np.float32)
    tile, sums = np.zeros((width, _TILE), np.float32), np.empty(_TILE, np.float32)
    for first in range(0, len(right), _TILE):
        count = min(_TILE, len(right) - first)
        for at in range(count):
            for column in range(width):
                tile[column, at] = right[first + at, column]
        for row in range(len(left)):
            sums.fill(0.0)
            for column in range(0, width - 3, 4):
                a, b = left[row, column], left[row, column + 1]
                c, d = left[row, column + 2], left[row, column + 3]
                for at in range(_TILE):
                    sums[at] += (
                        abs(tile[column, at] - a)
                        + abs(tile[column + 1, at] - b)
                        + abs(tile[column + 2, at] - c)
                        + abs(tile[column + 3, at] - d)
                    )
            for column in range(width - width % 4, width):
                a = left[row, column]
                for at in range(_TILE):
                    sums[at] += abs(tile[column, at] - a)
            output = distances[row, first:]
            for at in range(count):
                output[at] = sums[at]
    return distances
