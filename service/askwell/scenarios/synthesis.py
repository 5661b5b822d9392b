"""Membership query synthesis: queries about any point of the feature space."""

from math import inf
from typing import Any, Literal

import numpy as np

from askwell.core.capabilities import DENSE, Capability
from askwell.core.dataset import BlockKind
from askwell.core.problem import Problem
from askwell.core.queries import Kind, Query
from askwell.core.scenario import Scenario
from askwell.core.state import State
from askwell.core.validation_context import ValidationContext
from askwell.numerics.arrays import Floats

SYNTHESIS = Capability("synthesis", "the synthesis scenario")
ANY_POINT = Capability("any_point", "an oracle that labels made-up points")

_MAX_LOGGED_VALUES = 5_000_000
"""Every coordinate of every point goes into the log."""


class Synthesis(Scenario):
    """Any point of the feature space may be asked about, not only a row (Angluin, 1988).

    The oracle answers from the true function of `threshold` or `sphere`, and otherwise from a model
    of the whole pool. `random` draws points uniformly within each feature's range. The log gives
    points in the learner's features, as `preprocess` made them.
    """

    name: Literal["synthesis"] = "synthesis"
    needs = frozenset({DENSE, ANY_POINT})
    provides = frozenset({SYNTHESIS})

    def draw(self, state: State, count: int) -> list[Query]:
        generator = state.generator("random")
        return [point_query(random_point(state.problem, generator)) for _ in range(count)]

    def most_labels(self, rows: int) -> float:
        return inf

    def incompatibility(self, context: ValidationContext) -> str | None:
        shape = context.shape
        if any(block.kind is BlockKind.WORDS for block in context.dataset.blocks):
            return "a made-up point is no text; to ask about words, use the pool scenario"
        if context.plan.aggregator:
            return "votes on made-up points are combined by majority; set `combine` to majority"
        if shape.labelled * shape.dimensions > _MAX_LOGGED_VALUES:
            most = _MAX_LOGGED_VALUES // shape.dimensions
            return f"at most {most:,} points of this size fit in a log; use a smaller budget"
        return None


def random_point(problem: Problem, generator: np.random.Generator) -> Floats:
    """A point drawn uniformly from the training rows' bounding box, shaped `(dimensions,)`."""
    matrix = problem.points.matrix
    low, high = problem.shared("ranges", lambda: (matrix.min(axis=0), matrix.max(axis=0)))
    return np.asarray(generator.uniform(low, high))


def point_query(point: Floats, note: Any = None) -> Query:
    """A query about a synthesized `point`, shaped `(dimensions,)`."""
    return Query(kind=Kind.POINT, point=tuple(point.tolist()), note=note)
