"""The strategy to take without thinking."""

from typing import Literal

from askwell.core.capabilities import PROBABILITIES
from askwell.core.learner import Learner
from askwell.core.log import Query
from askwell.core.shape import Shape
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.strategies.core_set import CoreSet
from askwell.strategies.greedy_sampling import GreedySampling
from askwell.strategies.look_ahead import OutputChange
from askwell.strategies.uncertainty import Margin

_ROUND_SECONDS = 0.05


class Recommended(Strategy):
    """A good choice for any learner, task and batch size."""

    name: Literal["recommended"] = "recommended"
    uses_model = False

    def ask(self, state: State, count: int) -> list[Query]:
        if not state.has_model:
            return state.plan.scenario.draw(state, count)
        return self._method(state.shape, state.learner).ask(state, count)

    def _method(self, shape: Shape, learner: Learner) -> Strategy:
        if not shape.classes:
            return GreedySampling()
        if PROBABILITIES not in learner.provides:
            return CoreSet()
        is_quick = OutputChange().round_seconds(shape, learner) <= _ROUND_SECONDS
        return OutputChange() if is_quick else Margin()

    def round_seconds(self, shape: Shape, learner: Learner) -> float:
        return self._method(shape, learner).round_seconds(shape, learner)
