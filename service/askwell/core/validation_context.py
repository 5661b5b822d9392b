"""What a component may know about its surroundings when a specification is checked."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from askwell.core.capabilities import Capability
from askwell.core.dataset import Dataset
from askwell.core.problem_size import ProblemSize

if TYPE_CHECKING:
    from askwell.core.run import Plan


@dataclass(frozen=True)
class ValidationContext:
    plan: "Plan"
    shape: ProblemSize
    """As it will be when the budget is spent."""
    available: frozenset[Capability]
    """All that the data, learner, scenario and oracle provide."""
    dataset: Dataset

    @property
    def file_rows(self) -> int:
        return self.dataset.rows
