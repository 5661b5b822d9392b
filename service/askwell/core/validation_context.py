"""What a component may know about the rest of an experiment when a specification is checked."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

from askwell.core.capabilities import Capability
from askwell.core.dataset import Dataset
from askwell.core.problem_size import ProblemSize


class ChosenComponent(Protocol):
    """Another component of the experiment, known only by its name and capabilities."""

    provides: ClassVar[frozenset[Capability]]

    @property
    def name(self) -> str: ...


class PlanOutline(Protocol):
    """The part of a run's `Plan` that components may inspect."""

    @property
    def learner(self) -> ChosenComponent: ...
    @property
    def strategy(self) -> ChosenComponent: ...
    @property
    def scenario(self) -> ChosenComponent: ...
    @property
    def batch_size(self) -> int: ...
    @property
    def aggregator(self) -> object | None: ...


@dataclass(frozen=True)
class ValidationContext:
    """One arm on one data set, as `Component.incompatibility` sees it."""

    plan: PlanOutline
    shape: ProblemSize
    """As it will be when the budget is spent."""
    available: frozenset[Capability]
    """All that the data, learner, scenario and oracle provide."""
    dataset: Dataset

    @property
    def file_rows(self) -> int:
        """Rows of the whole data set, test rows included."""
        return self.dataset.rows
