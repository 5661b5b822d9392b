"""Logistic regression's probabilities for all rows of a small dense table, in one pass."""

import numpy as np

from askwell.core.points import PerPoints, Points
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled_kernel
from askwell.numerics.distances import to_tiles
from askwell.numerics.fast_math import softmax_at
from askwell.numerics.simd import LANES, packed
from askwell.numerics.small_products import MAX_TILED_VALUES, multiply_tiled

TILE = 32
NO_TILES = np.empty(0)


@PerPoints
def tiles_of(whole: Points) -> Floats:
    """The rows as tiles, with a 1 for the intercept; `NO_TILES` if they are sparse or too many."""
    if whole.is_sparse or whole.matrix.size > MAX_TILED_VALUES:
        return NO_TILES
    return to_tiles(np.column_stack([whole.matrix, np.ones(len(whole))]), TILE)


@compiled_kernel
def predict_tiles(
    weights: Floats, tiles: Floats, seen: Indices, room: Floats, by_class: Floats
) -> None:
    """Fill in `by_class`, shaped `(classes, rows)`. Classes that are not `seen` get 0.

    `room` is zeros, shaped `(2, classes + 1, TILE)`.
    """
    logits = room[0, : len(seen)]
    outputs, probabilities = logits[len(seen) - len(weights) :], packed(room[1])
    for tile in range(len(tiles)):
        multiply_tiled(weights, tiles[tile], outputs)
        for at in range(TILE // LANES):
            softmax_at(packed(logits), probabilities, at)
        position = 0
        for label in range(len(by_class)):
            is_seen = position < len(seen) and seen[position] == label
            source, filled = position if is_seen else len(seen), by_class[label][tile * TILE :]
            position += is_seen
            if len(filled) >= TILE:
                for at in range(TILE // LANES):
                    packed(filled)[at] = probabilities[source, at]
            else:
                for point in range(len(filled)):
                    filled[point] = room[1, source, point]
