"""Random sampling, the baseline."""

from typing import Literal

from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import Strategy


class Random(Strategy):
    """Ask by chance alone: the baseline that every other strategy has to beat."""

    name: Literal["random"] = "random"
    needs = frozenset()
    uses_model = False

    def ask(self, state: State, count: int) -> list[Query]:
        return state.plan.scenario.draw(state, count)
