"""Batches that greedily maximize a submodular function."""

import heapq
from abc import abstractmethod
from typing import Literal, Protocol

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, POOL, PROBABILITIES, Capability
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State, row_queries
from askwell.core.strategy import Strategy
from askwell.core.uncertainty import entropy
from askwell.geometry.nearest_labelled import min_over_labelled
from askwell.geometry.space import built_once, space_of
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled


class Objective(Protocol):
    """A submodular set function, which remembers the batch so far."""

    def gains(self, positions: Indices) -> Floats:
        """The marginal gain of adding each of `positions` to the batch so far."""

    def add(self, position: int) -> None: ...


def lazy_greedy(objective: Objective, candidates: Indices, count: int) -> dict[int, float]:
    """The picks, in order, with their gains. Of equal gains, the earlier candidate's wins.

    Gains only fall, so an outdated one is a bound, and only the leader needs working out again
    (Minoux, 1978).
    """
    gains = objective.gains(candidates).tolist()
    heap = [(-gain, place, 0) for place, gain in enumerate(gains)]
    heapq.heapify(heap)
    picks: dict[int, float] = {}
    while heap and len(picks) < count:
        loss, place, picks_when_scored = heap[0]
        if picks_when_scored == len(picks):
            heapq.heappop(heap)
            picks[int(candidates[place])] = -loss
            objective.add(candidates[place])
        else:
            gain = float(objective.gains(candidates[place : place + 1])[0])
            heapq.heapreplace(heap, (-gain, place, len(picks)))
    return picks


class SubmodularBatch(Strategy):
    """Base class of strategies that maximize a submodular function of the pool rows' cosines."""

    sample: int = Field(2048, ge=2, le=10**5)
    """The most pool rows that are compared in a round, unless the batch is larger."""

    def ask(self, state: State, count: int) -> list[Query]:
        space, size = space_of(state.problem), max(self.sample, count)
        pool = state.sample_pool(size, "submodular")
        if len(space) <= size:
            rows, places = space.points.rows, pool.rows
            cosines = built_once(state.problem, "cosines", lambda: space.cosines(space.points))
        else:
            rows, places = pool.rows, np.arange(len(pool))
            cosines = space.part(rows).cosines(space.points[rows])
        weights = np.zeros(len(rows))
        weights[places] = self.weigh(state, pool)
        objective = self.objective(state, rows, cosines, weights)
        picks = lazy_greedy(objective, state.generator("ties").permutation(places), count)
        return row_queries(rows[list(picks)], picks.values())

    @abstractmethod
    def weigh(self, state: State, pool: Points) -> Floats:
        """The weight of each row of `pool` in the objective."""

    @abstractmethod
    def objective(self, state: State, rows: Indices, cosines: Floats, weights: Floats) -> Objective:
        """The function to maximize. Rows outside the pool have weight 0."""

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 8.0 * self._rows(shape) ** 2

    def _rows(self, shape: ProblemSize) -> int:
        return min(shape.rows, max(self.sample, shape.batch_size))


class FacilityLocation(SubmodularBatch):
    """Pick so that every pool row is similar to some labelled one (Nemhauser and others, 1978).

    Similarity is the cosine, clipped at 0. A round costs the square of `sample`, which is drawn
    afresh each round from a larger pool. With uniform weights it suits regression too.
    """

    name: Literal["facility_location"] = "facility_location"
    uses_model = False

    weights: Literal["uniform", "entropy"] = "uniform"
    """How much each pool row matters: all alike, or by the entropy of its prediction."""

    def requirements(self) -> frozenset[Capability]:
        return self.needs | ({CLASSES, PROBABILITIES} if self.weights == "entropy" else set())

    def weigh(self, state: State, pool: Points) -> Floats:
        if self.weights == "entropy" and state.has_model:
            return entropy(state.model.predict_proba(pool))
        return np.ones(len(pool))

    def objective(self, state: State, rows: Indices, cosines: Floats, weights: Floats) -> Objective:
        space = space_of(state.problem)
        dissimilarity = min_over_labelled(
            state, "cosines", space, lambda labelled: -space.cosines(space.points[labelled])
        )
        return Coverage(cosines, weights, np.maximum(-dissimilarity[rows], 0))


class Fisher(SubmodularBatch):
    """Pick the rows whose Fisher information best matches the pool's (Hoi and others, 2006).

    It is meant for `logistic`, and scales rows to unit length. A round costs the square of
    `sample`, which is drawn afresh each round from a larger pool.

    This is our reading; the original's details were not available.
    """

    name: Literal["fisher"] = "fisher"
    needs = frozenset({POOL, CLASSES, PROBABILITIES})

    delta: float = Field(0.01, ge=1e-12, le=1e6)
    """The information that every direction starts with."""

    def weigh(self, state: State, pool: Points) -> Floats:
        probabilities = state.model.predict_proba(pool)
        variances: Floats = np.maximum(1 - np.square(probabilities).sum(axis=1), 0) / 2
        return variances

    def objective(self, state: State, rows: Indices, cosines: Floats, weights: Floats) -> Objective:
        return Information(cosines, weights, self.delta)


class Coverage:
    """Facility location: the weighted sum of each row's best similarity to a chosen row."""

    def __init__(self, cosines: Floats, weights: Floats, similarity: Floats) -> None:
        self._cosines, self._weights, self._similarity = cosines, weights, similarity

    def gains(self, positions: Indices) -> Floats:
        return _coverage_gains(self._cosines, positions, self._weights, self._similarity)

    def add(self, position: int) -> None:
        self._similarity = np.maximum(self._similarity, self._cosines[position])


class Information:
    """The Fisher objective: how far the picks lower `Σ variance / information` of the rest."""

    def __init__(self, cosines: Floats, variances: Floats, delta: float) -> None:
        self._cosines, self._variances = cosines, variances
        self._information = np.full(len(variances), delta)
        self._ratios = variances / delta

    def gains(self, positions: Indices) -> Floats:
        return _information_gains(
            self._cosines, positions, self._variances, self._information, self._ratios
        )

    def add(self, position: int) -> None:
        added = self._variances[position] * self._cosines[position] ** 2
        self._ratios *= self._information / (self._information + added)
        self._ratios[position] = 0
        self._information += added


@compiled
def _coverage_gains(cosines: Floats, positions: Indices, weights: Floats, best: Floats) -> Floats:
    gains = np.empty(len(positions))
    for at in range(len(positions)):
        line, gain = cosines[positions[at]], 0.0
        for row in range(len(line)):
            rise = line[row] - best[row]
            gain += weights[row] * (rise if rise > 0 else 0.0)
        gains[at] = gain
    return gains


@compiled
def _information_gains(
    cosines: Floats, positions: Indices, variances: Floats, information: Floats, ratios: Floats
) -> Floats:
    gains = np.empty(len(positions))
    for at in range(len(positions)):
        own = positions[at]
        line, variance, gain = cosines[own], variances[own], 0.0
        for row in range(len(line)):
            added = variance * line[row] * line[row]
            gain += ratios[row] * added / (information[row] + added)
        # The picked row leaves the sum, so what remains of its own ratio goes too.
        added = variance * line[own] * line[own]
        gains[at] = gain + ratios[own] * information[own] / (information[own] + added)
    return gains
