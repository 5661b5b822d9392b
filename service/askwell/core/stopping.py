"""Stopping rules."""

from abc import abstractmethod
from typing import Annotated, ClassVar, NamedTuple

from askwell.core.component import ByName, Component
from askwell.core.state import State


class StoppingRule(Component):
    """Decides from a run's state, which has no test labels, when labelling can end."""

    family: ClassVar[str] = "stopping rule"

    @abstractmethod
    def fires(self, state: State) -> bool:
        """Whether to stop. Called before round 1 and after each round, replayed ones too."""

    def kept_round(self, state: State) -> int:
        """Once it has fired: the round whose model to keep, 0 being the initial one."""
        return len(state.log)


AnyStoppingRule = Annotated[StoppingRule, ByName(StoppingRule)]


class Stop(NamedTuple):
    """When a rule fired. Both rounds are positions on the trial's curve."""

    round: int
    kept_round: int
