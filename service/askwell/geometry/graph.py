"""A weighted graph on the training rows: their nearest neighbours, or the user's own edges."""

from functools import cached_property
from typing import Annotated, Self, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Discriminator, Field, StrictInt, Tag, model_validator
from scipy import sparse

from askwell.core.capabilities import Capability
from askwell.core.component import Component
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.core.validation_context import ValidationContext
from askwell.geometry.neighbours import Neighbours, nearest_others, nearest_rows
from askwell.geometry.space import space_of
from askwell.numerics.arrays import Floats, Indices, Matrix
from askwell.validation import refuse

DEFAULT_NEIGHBOURS = 10

Row = Annotated[StrictInt, Field(ge=0, lt=2**31)]
Weight = Annotated[float, Field(gt=0)]
Edge: TypeAlias = Annotated[
    Annotated[tuple[Row, Row], Tag("2 values")]
    | Annotated[tuple[Row, Row, Weight], Tag("3 values")],
    Discriminator(
        lambda given: f"{len(given)} values" if isinstance(given, list | tuple) else None,
        custom_error_type="edge",
        custom_error_message="an edge is [row, row] or [row, row, weight]",
    ),
]
GRAPH = Capability("graph", "a graph of the rows")
"""Provided by learners that are `OnGraph`."""


class OnGraph(Component):
    """A learner or strategy that works on a graph of the rows."""

    neighbours: int | None = Field(None, ge=1, le=200)
    """Each row is joined to this many of its nearest, 10 by default. A strategy that is given
    neither this nor `edges` uses its learner's graph, if that has one."""
    edges: tuple[Edge, ...] | None = Field(None, min_length=1, max_length=10**7)
    """Your own graph, as `[row, row]` or `[row, row, weight]` in the file's row numbers. Edges
    have no direction, and weights count relative to the largest."""

    @model_validator(mode="after")
    def _one_graph(self) -> Self:
        if self.neighbours and self.edges:
            refuse({"neighbours": "`edges` already gives the graph; leave one of them out"})
        return self

    def incompatibility(self, context: ValidationContext) -> str | None:
        last = max((max(edge[:2]) for edge in self.edges or ()), default=0)
        if last >= context.file_rows:
            return f"`edges` names row {last}, but rows count from 0 to {context.file_rows - 1}"
        return None

    def graph(self, problem: Problem) -> "Graph":
        """The graph of the training rows, built once for all arms of a repeat."""
        count = self.neighbours or DEFAULT_NEIGHBOURS
        return problem.shared(
            ("graph", count, self.edges), lambda: Graph(problem, count, self.edges)
        )

    def edge_count(self, shape: ProblemSize) -> float:
        """About how many edges there are, each counted from both ends."""
        if self.edges:
            return 2.0 * len(self.edges)
        return 1.5 * shape.rows * min(self.neighbours or DEFAULT_NEIGHBOURS, shape.rows)


class Graph:
    """A symmetric k-nearest-neighbour graph with Gaussian weights, or the user's own edges."""

    def __init__(self, problem: Problem, neighbours: int, edges: tuple[Edge, ...] | None) -> None:
        self._problem, self._neighbours = problem, neighbours
        self._user_edges = _symmetric(edges, problem.file_rows) if edges else None
        self._outside_edges: WeakKeyDictionary[Points, Matrix] = WeakKeyDictionary()

    @cached_property
    def weights(self) -> Matrix:
        """The sparse, symmetric adjacency matrix of the training rows. No weight is above 1."""
        if self._user_edges is not None:
            given = self._user_edges_from(self._problem.file_rows)
            return given / (given.max() or 1.0)
        chosen = self._gaussian(self._nearest, 0.0)
        return chosen.maximum(chosen.T).tocsr()

    def interpolate(self, values: Floats, points: Points) -> Floats:
        """Extend `values`, shaped `(classes, training rows)`, to `(classes, points)`.

        A point outside the graph takes the weighted mean of the rows that it would be joined to.
        """
        whole = points.whole
        if whole is self._problem.points:
            return values.take(points.rows, axis=1)
        if whole not in self._outside_edges:
            self._outside_edges[whole] = self._edges_to_graph(whole)
        attached = self._outside_edges[whole]
        return np.ascontiguousarray(points.pick_from(attached @ values.T).T)

    def _edges_to_graph(self, points: Points) -> Matrix:
        nearest = nearest_rows(space_of(self._problem), points, self._neighbours)
        # Only the ratios matter, and measuring from the nearest keeps a far point's above 0.
        weights = self._gaussian(nearest, nearest.squared_distances[:, :1])
        if self._user_edges is not None and points.file_rows is not None:
            given = self._user_edges_from(points.file_rows)
            weights = given + weights.multiply((given.sum(axis=1) == 0)[:, None])
        return sparse.csr_array(weights.multiply(1 / weights.sum(axis=1)[:, None]))

    @cached_property
    def _nearest(self) -> Neighbours:
        return nearest_others(space_of(self._problem), self._neighbours)

    def _gaussian(self, nearest: Neighbours, offsets: Floats | float) -> Matrix:
        last = np.sqrt(self._nearest.squared_distances[:, -1:])
        scale = last.mean() if last.any() else 1.0
        weights = np.exp((offsets - nearest.squared_distances) / (2 * scale**2))
        # An outlier's edges must not round to nothing, as S2 follows them.
        weights = np.maximum(weights, np.finfo(float).tiny)
        starts = np.arange(len(weights) + 1) * weights.shape[1]
        shape = (len(weights), len(self._problem.points))
        return sparse.csr_array((weights.ravel(), nearest.rows.ravel().copy(), starts), shape)

    def _user_edges_from(self, file_rows: Indices) -> Matrix:
        """The user's edges from some rows of the file to the training rows."""
        assert self._user_edges is not None
        return self._user_edges[np.minimum(file_rows, self._user_edges.shape[0] - 1)]


def _symmetric(edges: tuple[Edge, ...], training_rows: Indices) -> Matrix:
    """The user's edges as a sparse `(file rows, training rows)` matrix.

    A last, empty row stands for all later file rows. Of duplicate edges the larger weight counts,
    and self-loops are dropped.
    """
    table = np.array([(*edge, 1.0)[:3] for edge in edges])
    table = np.vstack([table, table[:, [1, 0, 2]]])
    table = table[np.argsort(-table[:, 2], kind="stable")]
    sources, ends = table[:, :2].T.astype(np.int64)
    size = max(sources.max(), training_rows[-1]) + 2
    kept = np.unique(sources * size + ends, return_index=True)[1]
    kept = kept[sources[kept] != ends[kept]]
    weights = (table[kept, 2], (sources[kept], ends[kept]))
    return sparse.csr_array(weights, (size, size))[:, training_rows]
