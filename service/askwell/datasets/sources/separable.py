"""Generated data with a known boundary, on which theory promises an exponential saving."""

from abc import abstractmethod
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.core.placeholder import Placeholder, placeholder_block, placeholder_target
from askwell.core.source import DataSource
from askwell.numerics.arrays import Floats, Indices
from askwell.validation import refuse

_MOST_VALUES = 50_000_000


class Separable(DataSource):
    """Data whose true function can label any point, not only its rows."""

    rows: int = Field(1000, ge=4, le=5_000_000)
    """How many points to draw."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Another seed gives other data."""

    @abstractmethod
    def true_labels(self, points: Floats) -> Indices: ...

    def _dataset(self, block: Block) -> Dataset:
        target = Target("side", self.true_labels(block.matrix), ("0", "1"))
        return Dataset((block,), (target,), origin=self.model_dump(mode="json"))

    def _placeholder(self, block: Block) -> Placeholder:
        target = placeholder_target("side", ("0", "1"), self.rows)
        origin = self.model_dump(mode="json")
        return Placeholder((block,), (target,), origin=origin, generate=self._load_rows)


class Threshold(Separable):
    """Points drawn uniformly between 0 and 1, labelled 1 from a threshold upwards."""

    name: Literal["threshold"] = "threshold"

    offset: float = Field(0.37, gt=0, lt=1)
    """Where the threshold lies."""

    def load(self) -> Dataset:
        points = np.random.default_rng(self.seed).random((self.rows, 1))
        return self._dataset(Block(BlockKind.NUMBERS, points, ("x",)))

    def placeholder(self) -> Placeholder:
        shape = self.rows, 1
        block = placeholder_block(BlockKind.NUMBERS, shape, is_nonnegative=True, names=("x",))
        return self._placeholder(block)

    def true_labels(self, points: Floats) -> Indices:
        return (points[:, 0] >= self.offset).astype(np.int64)


class Sphere(Separable):
    """Points drawn uniformly on the unit sphere, labelled by their side of a random hyperplane."""

    name: Literal["sphere"] = "sphere"

    dimensions: int = Field(10, ge=2, le=10_000)
    """How many coordinates a point has."""
    offset: float = Field(0.0, gt=-1, lt=1)
    """The hyperplane's distance from the origin. Above 0, class 1 is a cap of the sphere."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.rows * self.dimensions > _MOST_VALUES:
            most = _MOST_VALUES // self.dimensions
            refuse({"rows": f"with {self.dimensions} dimensions, use at most {most:,} rows"})
        return self

    @property
    def normal(self) -> Floats:
        """The hyperplane's unit normal, which points to class 1."""
        normal = np.random.default_rng([self.seed, 1]).standard_normal(self.dimensions)
        return normal / np.linalg.norm(normal)

    def load(self) -> Dataset:
        points = np.random.default_rng(self.seed).standard_normal((self.rows, self.dimensions))
        points /= np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
        return self._dataset(Block(BlockKind.VECTORS, points))

    def placeholder(self) -> Placeholder:
        shape = self.rows, self.dimensions
        return self._placeholder(placeholder_block(BlockKind.VECTORS, shape, is_nonnegative=False))

    def true_labels(self, points: Floats) -> Indices:
        return (points @ self.normal >= self.offset).astype(np.int64)
