"""Scenarios: where the things that can be asked about come from."""

from abc import abstractmethod
from math import inf
from typing import Annotated, ClassVar

from askwell.core.bags import Bags
from askwell.core.component import ByName, Component
from askwell.core.dataset import Dataset
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.validation_context import ValidationContext
from askwell.numerics.arrays import Indices


class Scenario(Component):
    """How unlabelled data is offered: as a pool, a stream, bags, or a space to make points in."""

    family: ClassVar[str] = "scenario"

    @abstractmethod
    def draw(self, state: State, count: int) -> list[Query]:
        """`count` random queries, for the `random` strategy and for any cold start."""

    def axes(self, state: State) -> dict[str, float]:
        """Measures of progress for the curve, besides labels and cost."""
        return {}

    def bags(self, dataset: Dataset, rows: Indices) -> Bags | None:
        """The bags that `rows` form, or None unless learning and scoring are by bag."""
        return None

    def most_labels(self, rows: int) -> float:
        """The most labels that a trial with so many training rows can have."""
        return rows

    def likely_queries(self, context: ValidationContext) -> float:
        """How many queries a trial is expected to make if the budget does not end it."""
        return inf


AnyScenario = Annotated[Scenario, ByName(Scenario)]
