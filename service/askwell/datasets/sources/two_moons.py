"""The generated two moons data set."""

from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.core.placeholder import Placeholder, placeholder_block, placeholder_target
from askwell.core.source import DataSource


class TwoMoons(DataSource):
    """Two interleaved half circles in the plane."""

    name: Literal["two_moons"] = "two_moons"

    rows: int = Field(1000, ge=4, le=2_000_000)
    noise: float = Field(0.1, ge=0, le=100)
    """The standard deviation of the noise added to each coordinate."""
    seed: int = Field(0, ge=0, lt=2**32)

    def load(self) -> Dataset:
        from sklearn.datasets import make_moons

        points, labels = make_moons(self.rows, noise=self.noise, random_state=self.seed)
        return Dataset(
            (Block(BlockKind.NUMBERS, np.ascontiguousarray(points), ("x", "y")),),
            (Target("moon", labels.astype(np.int64), ("0", "1")),),
        )

    def placeholder(self) -> Placeholder:
        shape = self.rows, 2
        block = placeholder_block(BlockKind.NUMBERS, shape, is_nonnegative=False, names=("x", "y"))
        target = placeholder_target("moon", ("0", "1"), self.rows)
        return Placeholder((block,), (target,), generate=self._load_rows)
