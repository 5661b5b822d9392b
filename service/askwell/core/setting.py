"""What a component may know about its surroundings when a specification is checked."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from askwell.core.capabilities import Capability
from askwell.core.shape import Shape

if TYPE_CHECKING:
    from askwell.core.run import Plan


@dataclass(frozen=True)
class Setting:
    plan: "Plan"
    shape: Shape
    """As it will be when the budget is spent."""
    available: frozenset[Capability]
    """All that the data, learner, scenario and oracle provide."""
    file_rows: int
    """How many rows the data set has."""
