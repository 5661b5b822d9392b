"""The assignment step of k-means: each row's nearest centre, after some centres have moved.

Centres are ranked by `|c|²/2 - c·x`, which is half the squared distance less a constant of the row.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from askwell.core.points import Points
from askwell.geometry.space import Space
from askwell.numerics.arrays import Floats, Indices, Mask, Matrix
from askwell.numerics.compiled import compiled
from askwell.numerics.distances import ROUNDING, to_tiles
from askwell.numerics.small_products import multiply

Centres: TypeAlias = Callable[[Indices], Matrix]
"""Gives the means of some clusters."""

_CENTRES_AT_ONCE = 10
"""Their products with one tile of rows stay in the fastest cache."""


class NearestCentres(ABC):
    """Follows the nearest centre of each row of `space`."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._least = np.full(len(space), np.inf)

    @staticmethod
    def of(space: Space) -> "NearestCentres":
        return (_Recomputed if space.has_short_rows else _Cached)(space)

    @property
    def squared_distances(self) -> Floats:
        """From each row to its nearest centre, as of the last `update`."""
        norms = self._space.points.squared_norms
        distances = norms + 2 * self._least
        return np.where(distances > 2 * ROUNDING * norms, distances, 0.0)

    def update(
        self, centres: Centres, cluster_of: Indices, has_moved: Mask, is_filled: Mask
    ) -> Indices:
        """Each row's nearest filled cluster. The masks have an entry for each cluster."""
        nearest, before = cluster_of.copy(), self._least
        if 2 * np.count_nonzero(has_moved) > len(has_moved):
            self._least.fill(np.inf)
            self._compare(centres, is_filled.nonzero()[0], None, nearest, self._least)
            return nearest
        self._least = np.where(has_moved[cluster_of], np.inf, before)
        self._compare(centres, (is_filled & has_moved).nonzero()[0], None, nearest, self._least)
        # A centre that did not move can gain only rows whose nearest is farther than it was.
        (orphans,) = (self._least > before).nonzero()
        found = nearest[orphans], self._least[orphans]
        self._compare(centres, (is_filled & ~has_moved).nonzero()[0], orphans, *found)
        nearest[orphans], self._least[orphans] = found
        return nearest

    @abstractmethod
    def _compare(
        self,
        centres: Centres,
        clusters: Indices,
        rows: Indices | None,
        nearest: Indices,
        least: Floats,
    ) -> None:
        """Update `nearest` and `least` for `rows`, or all rows, where one of `clusters` wins."""


class _Recomputed(NearestCentres):
    """For short dense rows, whose products are quicker to compute than to read from memory."""

    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self._tiles = to_tiles(space.points.matrix)

    def _compare(
        self,
        centres: Centres,
        clusters: Indices,
        rows: Indices | None,
        nearest: Indices,
        least: Floats,
    ) -> None:
        tiles = self._tiles if rows is None else to_tiles(self._space.points[rows].matrix)
        products = np.empty((_CENTRES_AT_ONCE, tiles.shape[2]))
        _compare_tiles(centres(clusters), clusters, tiles, products, nearest, least)


class _Cached(NearestCentres):
    """Keeps every row's product with every centre, until that centre moves."""

    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self._known: dict[int, tuple[Floats, float]] = {}

    def update(
        self, centres: Centres, cluster_of: Indices, has_moved: Mask, is_filled: Mask
    ) -> Indices:
        (moved,) = (has_moved & is_filled).nonzero()
        for block in self._space.blocks(len(moved)):
            points = Points(centres(moved[block]))
            products, halves = self._space.products(points), points.squared_norms / 2
            for at, cluster in enumerate(moved[block].tolist()):
                self._known[cluster] = products[at].copy(), halves[at]
        return super().update(centres, cluster_of, has_moved, is_filled)

    def _compare(
        self,
        centres: Centres,
        clusters: Indices,
        rows: Indices | None,
        nearest: Indices,
        least: Floats,
    ) -> None:
        for cluster in clusters.tolist():
            products, half = self._known[cluster]
            _keep_least(products if rows is None else products[rows], half, cluster, nearest, least)


@compiled
def _compare_tiles(
    centres: Floats,
    clusters: Indices,
    tiles: Floats,
    products: Floats,
    nearest: Indices,
    least: Floats,
) -> None:
    halves, size = np.zeros(len(centres)), tiles.shape[2]
    for centre in range(len(centres)):
        for value in centres[centre]:
            halves[centre] += value * value / 2
    for tile in range(len(tiles)):
        own, best = nearest[tile * size : (tile + 1) * size], least[tile * size :]
        for first in range(0, len(centres), _CENTRES_AT_ONCE):
            some = centres[first : first + _CENTRES_AT_ONCE]
            multiply(some, tiles[tile], None, products[: len(some)])
            for at in range(len(some)):
                _keep_least(products[at], halves[first + at], clusters[first + at], own, best)


@compiled
def _keep_least(
    products: Floats, half: float, cluster: int, nearest: Indices, least: Floats
) -> None:
    for row in range(len(nearest)):
        value, best, leader = half - products[row], least[row], nearest[row]
        nearest[row] = cluster if value < best else leader
        least[row] = value if value < best else best
