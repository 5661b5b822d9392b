"""Bags of rows, each known to be positive or not before any of its rows is labelled."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from askwell.core.capabilities import Capability
from askwell.core.points import Points
from askwell.numerics.arrays import Floats, Indices, Mask

BAG_LABELS = Capability("bag_labels", "the label of each bag")
BAG_OUTPUTS = Capability("bag_outputs", "a model of whole bags")


@dataclass(frozen=True, eq=False)
class Bags:
    """The bags of one side of a split. A bag is positive when any of its rows is."""

    of_row: Indices
    """Each row's bag, coded from 0 without gaps."""
    is_positive: Mask
    """One for each bag."""
    positive_class: int

    def by_class(self, chances: Floats) -> Floats:
        """Class probabilities `(bags, 2)`, from each bag's probability of being positive."""
        return np.column_stack([1 - chances, chances][:: 1 if self.positive_class else -1])


class BagModel(Protocol):
    """The extra methods of a model whose learner provides `BAG_OUTPUTS`."""

    def bag_outputs(self, points: Points, bag_of_row: Indices) -> Floats:
        """The probability that each bag is positive, `(bags,)`, given each point's bag."""

    @property
    def influences(self) -> Floats:
        """For each training row, the derivative of its bag's output by its own."""
