"""Multiple-instance learning: a pool whose rows come in labelled bags."""

from typing import Literal

import numpy as np

from askwell.core.bags import BAG_LABELS, BAG_OUTPUTS, Bags
from askwell.core.capabilities import BAGS, POOL, TWO_CLASSES
from askwell.core.dataset import Dataset
from askwell.core.validation_context import ValidationContext
from askwell.numerics.arrays import Indices
from askwell.scenarios.pool import Pool
from askwell.validation import Name, choices, quoted


class PoolOfBags(Pool):
    """Every bag's label is known, and rows of positive bags may be asked about.

    A bag is positive when any of its rows is. Models are judged on the test bags. This takes the
    place of `pool` when the learner is `multiple_instance`.
    """

    name: Literal["bags"] = "bags"  # type: ignore[assignment]
    needs = frozenset({BAGS, TWO_CLASSES, BAG_OUTPUTS})
    provides = frozenset({POOL, BAG_LABELS})

    positive: Name | None = None
    """The class of which one row makes a bag positive. By default the second, such as 1 or yes."""

    def bags(self, dataset: Dataset, rows: Indices) -> Bags:
        """Group `rows` into bags, each with its true label."""
        assert dataset.groups is not None
        target = dataset.targets[0]
        positive = 1 if self.positive is None else target.classes.index(self.positive)
        _, of_row = np.unique(dataset.groups[rows], return_inverse=True)
        return Bags(of_row, np.bincount(of_row, target.values[rows] == positive) > 0, positive)

    def incompatibility(self, context: ValidationContext) -> str | None:
        dataset = context.dataset
        if len(dataset.targets) > 1:
            return "bags take one label column; upload the data again with one `label`"
        classes = dataset.targets[0].classes
        if self.positive not in (None, *classes):
            return f"no class is named {quoted(self.positive)}; {choices(self.positive, classes)}"
        bags = self.bags(dataset, dataset.labelled_rows)
        if bags.is_positive.all():
            return (
                f"every bag has a row of class {quoted(classes[bags.positive_class])}, so none is "
                "negative; set the scenario's `positive` to the class that only some bags have"
            )
        return None
