"""Core-set selection by greedy k-center."""

from collections.abc import Sequence
from math import sqrt
from typing import Literal

import numpy as np

from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.geometry.nearest_labelled import expect_labelled, nearest_labelled
from askwell.geometry.sample import in_pool
from askwell.geometry.space import space_of


class CoreSet(Strategy):
    """Ask about the row farthest from every labelled one: k-center (Sener and Savarese, 2018).

    With nothing labelled, it starts at the row nearest the mean. It uses no model, so it suits
    regression too. Each label costs one pass over the rows.
    """

    name: Literal["core_set"] = "core_set"
    uses_model = False

    def ask(self, state: State, count: int) -> list[Query]:
        return farthest_first(state, count)


def farthest_first(state: State, count: int, chosen: Sequence[Query] = ()) -> list[Query]:
    """Extend the queries `chosen` to `count`, each time by the row farthest from all so far."""
    space, is_open = space_of(state.problem), in_pool(state)
    count = min(count, len(state.pool))
    distances = nearest_labelled(state)
    queries = list(chosen)
    if not queries and not len(state.evidence.rows):
        points = space.points
        closeness = 2 * (points.matrix @ points.matrix.mean(axis=0)) - points.squared_norms
        queries.append(Query(int(state.top(np.where(is_open, closeness, -np.inf))[0])))
    measured: list[int] = []
    while len(queries) < count:
        for query in queries[len(measured) :]:
            assert query.row is not None
            np.minimum(distances, space.squared_distances_from(query.row), out=distances)
            is_open[query.row] = False
            measured.append(query.row)
        row = int(state.top(np.where(is_open, distances, -np.inf))[0])
        queries.append(Query(row, sqrt(distances[row])))
    if measured:
        expect_labelled(state, measured, distances)
    return queries
