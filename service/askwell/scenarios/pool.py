"""Pool-based sampling, the default scenario."""

from typing import Literal

from askwell.core.capabilities import POOL
from askwell.core.queries import Query
from askwell.core.scenario import Scenario
from askwell.core.state import State


class Pool(Scenario):
    """Any unlabelled training row may be asked about, at any time."""

    name: Literal["pool"] = "pool"
    provides = frozenset({POOL})

    def draw(self, state: State, count: int) -> list[Query]:
        # One shuffle serves the whole run, so a round need not look at the whole pool.
        randomness, points = state.problem.randomness, state.problem.points
        order = state.problem.shared(
            "random order", lambda: randomness.generator("random").permutation(len(points))
        )
        reach = len(state.history.initial) + state.round * state.plan.batch_size
        while len(rows := state.open_among(order[:reach])) < count and reach < len(order):
            reach *= 2
        return [Query(row) for row in rows[:count].tolist()]
