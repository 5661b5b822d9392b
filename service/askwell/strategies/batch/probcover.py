"""ProbCover: greedy maximum coverage of the pool by balls small enough to hold one class."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.geometry.kmeans import KMeans
from askwell.geometry.nearest_labelled import nearest_labelled
from askwell.geometry.sample import in_pool, sample_of
from askwell.geometry.space import Space, built_once
from askwell.numerics.arrays import Indices, Mask
from askwell.strategies.batch.core_set import farthest_first

PURITY = 0.95
REGRESSION_CLUSTERS = 10
_JUST_BELOW = 1 - 1e-9
_UNPACKED_ROWS = 255
"""So many bits can be summed in a byte."""


class ProbCover(Strategy):
    """Ask about the row whose ball holds the most rows not yet covered (Yehuda and others, 2022).

    Once every row is covered it goes on as `core_set`. It uses no model, so it suits regression
    too. Every pair of rows is measured once a repeat and kept as one bit; after that a label costs
    one pass over the rows. Large pools are represented by one fixed sample.
    """

    name: Literal["probcover"] = "probcover"
    uses_model = False

    radius: float | None = Field(None, gt=0, le=1e100)
    """Of each ball. By default the largest at which 95% of balls lie within one k-means cluster,
    with a cluster for each class, or 10 for regression."""
    sample: int = Field(20_000, ge=2, le=10**5)
    """The most rows that balls are drawn around and counted on."""

    def ask(self, state: State, count: int) -> list[Query]:
        rows, balls = sample_of(state.problem, self.sample).rows, self.balls(state.problem)
        cover = state.remember(self, lambda: _Cover(balls, balls.sizes, np.zeros(len(rows), bool)))
        cover.add(nearest_labelled(state)[rows] <= balls.squared_radius)
        if count > 1:
            cover = _Cover(balls, cover.gains, cover.is_covered)
        # Gains are whole numbers that often tie, so one draw of fractions settles every pick.
        fractions = state.generator("ties").random(len(rows))
        fractions[~in_pool(state)[rows]] = -np.inf
        queries: list[Query] = []
        while len(queries) < count:
            best = int((cover.gains + fractions).argmax())
            if not cover.gains[best] or fractions[best] < 0:
                break
            queries.append(Query(int(rows[best]), float(cover.gains[best])))
            fractions[best] = -np.inf
            if len(queries) < count:
                cover.add(balls.members(best))
        return queries if len(queries) == count else farthest_first(state, count, queries)

    def balls(self, problem: Problem) -> "Balls":
        """The balls around the sampled rows, built once for all arms of a repeat."""

        def build() -> Balls:
            space = sample_of(problem, self.sample).space
            if self.radius:
                return Balls(space, self.radius**2)
            count = max(problem.class_counts) or REGRESSION_CLUSTERS
            clusters = KMeans.of(space, count, problem.randomness.generator("k-means"))
            return Balls(space, pure_squared_radius(space, clusters.cluster_of))

        return built_once(problem, ("balls", self.radius, self.sample), build)

    def memory_bytes(self, shape: ProblemSize) -> float:
        rows = min(shape.rows, self.sample)
        return rows * (rows / 8 + 8 * shape.classes + 36 * shape.row_values)


def pure_squared_radius(space: Space, cluster_of: Indices) -> float:
    """The largest squared radius at which a share `PURITY` of balls hold one cluster only."""
    to_other_cluster = np.full(len(space), np.inf)
    for cluster in np.unique(cluster_of)[:-1]:
        own, later = np.flatnonzero(cluster_of == cluster), np.flatnonzero(cluster_of > cluster)
        for block, distances in space.part(later).scan(space.points[own]):
            to_other_cluster[own[block]] = np.minimum(
                to_other_cluster[own[block]], distances.min(axis=1)
            )
            to_other_cluster[later] = np.minimum(to_other_cluster[later], distances.min(axis=0))
    limit = np.sort(to_other_cluster)[len(space) - int(np.ceil(PURITY * len(space) * _JUST_BELOW))]
    return float(limit * _JUST_BELOW) if np.isfinite(limit) else 0.0


class Balls:
    """Which rows lie within a radius of each other, as a bit matrix."""

    def __init__(self, space: Space, squared_radius: float) -> None:
        self.squared_radius = squared_radius
        self._bits = np.empty((len(space), (len(space) + 7) // 8), np.uint8)
        self.sizes = np.empty(len(space), np.int32)
        for block, distances in space.scan(space.points):
            self._bits[block] = np.packbits(distances <= squared_radius, axis=1)
            self.sizes[block] = np.bitwise_count(self._bits[block]).sum(axis=1)

    def members(self, row: int) -> Mask:
        """A mask of the rows in the ball around `row`."""
        return np.unpackbits(self._bits[row], count=len(self._bits)).view(bool)

    def counts_within(self, rows: Indices) -> NDArray[np.integer]:
        """How many of `rows`, at most `_UNPACKED_ROWS` of them, each ball holds."""
        bits = np.unpackbits(self._bits.take(rows, axis=0), axis=1, count=len(self._bits))
        return np.asarray(np.add.reduce(bits, 0, np.uint8))


class _Cover:
    """The rows covered so far, and how many more each ball would cover."""

    def __init__(self, balls: Balls, gains: NDArray[np.integer], is_covered: Mask) -> None:
        self.balls, self.gains, self.is_covered = balls, gains.copy(), is_covered.copy()

    def add(self, is_covered: Mask) -> None:
        (rows,) = (is_covered > self.is_covered).nonzero()
        self.is_covered[rows] = True
        for first in range(0, len(rows), _UNPACKED_ROWS):
            self.gains -= self.balls.counts_within(rows[first : first + _UNPACKED_ROWS])
