"""A fixed sample of the rows, for methods that relate every row to every other."""

from typing import NamedTuple

import numpy as np

from askwell.core.problem import Problem
from askwell.core.state import State
from askwell.geometry.space import Space, built_once, space_of
from askwell.numerics.arrays import Indices, Mask


class Sample(NamedTuple):
    """A subset of the training rows, and the `Space` for distances among them."""

    rows: Indices
    """Rows of the problem, ascending."""
    space: Space


def sample_of(problem: Problem, size: int) -> Sample:
    """At most `size` training rows, the same for every round and arm of a repeat."""

    def draw() -> Sample:
        space = space_of(problem)
        if len(space) <= size:
            return Sample(space.points.rows, space)
        generator = problem.randomness.generator("geometry sample")
        rows = np.sort(generator.choice(len(space), size, replace=False))
        return Sample(rows, space.part(rows))

    return built_once(problem, ("sample", size), draw)


def in_pool(state: State) -> Mask:
    """A new mask over the training rows, true for those that may still be asked about."""
    is_open = np.zeros(len(state.problem.points), bool)
    is_open[state.pool.rows] = True
    return is_open
