"""Greedy sampling for regression, in the input space, the output space or both."""

from typing import Literal

import numpy as np

from askwell.core.capabilities import POOL, REAL_TARGETS
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.geometry.space import Space, space_of
from askwell.numerics.arrays import Floats
from askwell.numerics.compiled import compiled
from askwell.strategies.batch.core_set import farthest_first
from askwell.strategies.regression.target_units import top_at_any_scale


class GreedySampling(Strategy):
    """Ask about the row least like any labelled one, in inputs and target (Wu and others, 2019).

    Within a batch, earlier picks count as labelled with their predicted targets. Until a model
    can be fitted only inputs count, as in `core_set`. A round costs rows × labels, and `both`
    keeps that many distances.
    """

    name: Literal["greedy_sampling"] = "greedy_sampling"
    needs = frozenset({POOL, REAL_TARGETS})
    uses_model = False

    distance: Literal["both", "inputs", "targets"] = "both"
    """Between the features (the paper's GSx), between a prediction and a known target (GSy), or
    the product of the two (iGS)."""

    def ask(self, state: State, count: int) -> list[Query]:
        if self.distance == "inputs" or not state.has_model:
            return farthest_first(state, count)
        space, pool, evidence = space_of(state.problem), state.pool.rows, state.evidence
        predicted = state.model.predict(state.problem.points)
        gaps = np.full(len(space), np.inf)
        measured = state.remember(("distances", self.distance), list[Floats])
        measured += (self._distances(space, row) for row in evidence.rows[len(measured) :])
        for distances, target in zip(measured, evidence.labels, strict=True):
            _update_gaps(gaps, distances, predicted, target)
        queries: list[Query] = []
        while True:
            row = int(pool[top_at_any_scale(state, gaps[pool], 1)[0]])
            queries.append(Query(row, float(gaps[row])))
            if len(queries) == min(count, len(pool)):
                return queries
            _update_gaps(gaps, self._distances(space, row), predicted, predicted[row])
            gaps[row] = -np.inf

    def _distances(self, space: Space, row: int) -> Floats:
        """Empty where inputs do not count."""
        if self.distance == "targets":
            return np.empty(0)
        return np.sqrt(space.squared_distances_from(row))

    def memory_bytes(self, shape: ProblemSize) -> float:
        kept = 8 * shape.labelled if self.distance == "both" else 0
        return shape.rows * (kept + 16 * shape.row_values)


@compiled
def _update_gaps(gaps: Floats, distances: Floats, predicted: Floats, target: float) -> None:
    """Lower each row's gap to its distance from one more labelled row, where that is less."""
    for row in range(len(gaps)):
        distance = distances[row] if len(distances) else 1.0
        gaps[row] = min(gaps[row], distance * abs(predicted[row] - target))
