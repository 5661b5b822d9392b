"""Simulated oracles. They stand outside the run and are the only holders of hidden labels."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, TypeAlias

from askwell.core.component import ByName, Component
from askwell.core.dataset import Dataset
from askwell.core.problem import Memo, Prices, Problem
from askwell.core.queries import Answer, Kind, Label, Query
from askwell.core.validation_context import ValidationContext
from askwell.numerics.arrays import Labels

Aggregator: TypeAlias = Callable[[Sequence[Answer], Problem], Labels]
"""Revises the labels of all answered rows from their votes; shaped `(answers, tasks)`."""


@dataclass(frozen=True, eq=False)
class Truth:
    """The hidden labels of one problem, which only a simulated oracle may read."""

    problem: Problem
    dataset: Dataset
    labels: Labels
    """Shaped `(rows of the problem, tasks)`."""
    shared: Memo = field(default_factory=Memo)
    """For what is derived from the hidden labels, such as a model of the whole pool."""

    def label(self, row: int) -> Label:
        """A row's true label; a tuple where there are several label columns."""
        labels = self.labels[row].tolist()
        label: Label = labels[0] if len(labels) == 1 else tuple(labels)
        return label


class Oracle(Component):
    """A simulated annotator, which answers queries from the hidden labels."""

    family: ClassVar[str] = "oracle"

    @abstractmethod
    def answer(self, query: Query, truth: Truth) -> Answer:
        """Answer a query. Equal queries must get equal answers, so that arms stay paired."""

    def prices(self, truth: Truth) -> Prices:
        """The costs that a strategy may know before it asks."""
        return Prices()

    def aggregator(self) -> Aggregator | None:
        """The function that turns all votes so far into labels, or None if labels are final."""
        return None

    def least_cost(self, dataset: Dataset, kind: Kind) -> float:
        """No answer of this kind costs less. A smaller budget is refused."""
        return 0.0

    def mean_cost(self, dataset: Dataset) -> float:
        """What an answer about a row is expected to cost, for estimates."""
        return 1.0

    def memory_bytes(self, context: ValidationContext) -> float:
        """Expected peak memory."""
        return 0.0


AnyOracle = Annotated[Oracle, ByName(Oracle)]
