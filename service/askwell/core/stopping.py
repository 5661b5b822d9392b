"""Stopping rules."""

from abc import abstractmethod
from typing import Annotated, ClassVar, NamedTuple

from askwell.core.component import ByName, Component
from askwell.core.state import State


class StoppingRule(Component):
    """Judges from the run's state, and so never from test labels, that labelling can end."""

    family: ClassVar[str] = "stopping rule"

    @abstractmethod
    def fires(self, state: State) -> bool:
        """Called before the first round and after each, replayed ones too, until it is true."""

    def kept_round(self, state: State) -> int:
        """Once it has fired: the round whose model to keep, 0 being the initial one."""
        return len(state.log)


AnyStoppingRule = Annotated[StoppingRule, ByName(StoppingRule)]


class Stop(NamedTuple):
    """When a rule fired. Both rounds are positions on the trial's curve."""

    round: int
    kept_round: int
