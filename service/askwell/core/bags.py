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
        """Class probabilities, from the chances of being positive."""
        return np.column_stack([1 - chances, chances][:: 1 if self.positive_class else -1])


class BagModel(Protocol):
    """What the model of a learner with `BAG_OUTPUTS` can do besides."""

    def bag_outputs(self, points: Points, bag_of_row: Indices) -> Floats:
        """The probability that each bag is positive."""

    @property
    def influences(self) -> Floats:
        """For each training row, the derivative of its bag's output by its own."""
