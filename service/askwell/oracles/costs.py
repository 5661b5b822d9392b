"""Cost models: what a simulated oracle charges for a label."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from askwell.core.dataset import Dataset
from askwell.numerics.arrays import Floats, Indices
from askwell.validation import Name, Strict, choices, quoted

Price = Annotated[float, Field(ge=1e-6, le=1e9)]


class Cost(Strict):
    """Base class of cost models. A subclass defines `of_rows`."""

    is_known: ClassVar[bool] = True
    """Whether a strategy may see a row's cost before it asks."""

    @abstractmethod
    def of_rows(self, dataset: Dataset, rows: Indices) -> Floats:
        """The cost of each of `rows`, which must be all the rows that can be asked about."""

    def of_point(self, row_costs: Floats, dataset: Dataset, label: Any) -> float:
        """The cost of a synthesized point whose true label is `label`."""
        return self.mean(row_costs)

    def mean(self, row_costs: Floats) -> float:
        """The typical cost of a label, as a strategy may know it."""
        return float(row_costs.mean())

    def least(self, row_costs: Floats, dataset: Dataset) -> float:
        """The lowest cost that a label can have."""
        return float(row_costs.min())

    def incompatibility(self, dataset: Dataset) -> str | None:
        """Why the data set cannot be priced this way, or None."""
        return None


class LabelCost(Cost):
    """Every label costs the same."""

    by: Literal["label"] = "label"
    price: Price = 1.0

    def of_rows(self, dataset: Dataset, rows: Indices) -> Floats:
        return np.full(len(rows), self.price)

    def mean(self, row_costs: Floats) -> float:
        return self.price


class ColumnCost(Cost):
    """The data set's cost column."""

    by: Literal["column"] = "column"

    def of_rows(self, dataset: Dataset, rows: Indices) -> Floats:
        assert dataset.costs is not None
        return dataset.costs[rows]

    def incompatibility(self, dataset: Dataset) -> str | None:
        if dataset.costs is None:
            return "the data set has no cost column; upload it again with a `cost` hint"
        return None


class LengthCost(Cost):
    """A text costs `base + per_word × words`."""

    by: Literal["length"] = "length"
    base: Price = 0.2
    """What even an empty text costs."""
    per_word: Price | None = None
    """By default, the words of a mean training text cost 0.8 together."""

    def of_rows(self, dataset: Dataset, rows: Indices) -> Floats:
        assert dataset.text_lengths is not None
        words = dataset.text_lengths[rows]
        return self.base + (self.per_word or 0.8 / (float(words.mean()) or 1)) * words

    def incompatibility(self, dataset: Dataset) -> str | None:
        if dataset.text_lengths is None:
            return "costs by length need a text column; upload the data again with a `text` hint"
        return None


class ClassCost(Cost):
    """A row costs the price of its true class, which is learned only by paying it."""

    is_known = False

    by: Literal["class"] = "class"
    prices: dict[Name, Price] = Field(min_length=1)
    """By class, as the file spells it. A class that is left out costs 1."""

    def of_rows(self, dataset: Dataset, rows: Indices) -> Floats:
        return np.asarray(self._by_code(dataset)[dataset.targets[0].values[rows]])

    def of_point(self, row_costs: Floats, dataset: Dataset, label: Any) -> float:
        return float(self._by_code(dataset)[label])

    def mean(self, row_costs: Floats) -> float:
        """The mean of the distinct prices. A mean over rows would leak the class frequencies."""
        return float(np.unique(row_costs).mean())

    def least(self, row_costs: Floats, dataset: Dataset) -> float:
        return float(self._by_code(dataset).min())

    def _by_code(self, dataset: Dataset) -> Floats:
        return np.array([self.prices.get(name, 1.0) for name in dataset.targets[0].classes])

    def incompatibility(self, dataset: Dataset) -> str | None:
        classes = dataset.targets[0].classes
        if len(dataset.targets) > 1 or not classes:
            return "costs by class need one column of classes; use costs by column or by length"
        for name in self.prices:
            if name not in classes:
                return f"no class is named {quoted(name)}; {choices(name, classes)}"
        return None


def _expand_shorthand(given: object) -> object:
    if type(given) in (int, float):
        return {"by": "label", "price": given}
    return {"by": given} if isinstance(given, str) else given


AnyCost = Annotated[
    LabelCost | ColumnCost | LengthCost | ClassCost,
    Field(discriminator="by"),
    BeforeValidator(
        _expand_shorthand,
        json_schema_input_type=Price
        | Literal["column", "length"]
        | LabelCost
        | ColumnCost
        | LengthCost
        | ClassCost,
    ),
]
