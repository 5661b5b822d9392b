"""BADGE: batches with large and diverse gradient embeddings."""

from typing import Literal

import numpy as np

from askwell.core.capabilities import CLASSES, POOL, PROBABILITIES
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.core.uncertainty import likeliest
from askwell.numerics.arrays import Floats
from askwell.numerics.distances import to_squared_distances


class Badge(Strategy):
    """Spread a batch over the gradients that the predicted labels give (Ash and others, 2020).

    It takes the longest gradient, then draws each further row in proportion to its squared
    distance from the nearest one taken, which is its score. The gradients are never formed, so a
    pick costs rows × (columns + classes).
    """

    name: Literal["badge"] = "badge"
    needs = frozenset({POOL, CLASSES, PROBABILITIES})

    def ask(self, state: State, count: int) -> list[Query]:
        rows, gradients = state.pool.rows, GradientEmbeddings(state)
        taken = [int(state.top(gradients.squared_lengths)[0])]
        queries = [Query(int(rows[taken[0]]), float(gradients.squared_lengths[taken[0]]))]
        distances, generator = np.full(len(rows), np.inf), state.generator("badge")
        while len(taken) < min(count, len(rows)):
            gradients.update_distances(distances, taken[-1])
            if not (cumulative := distances.cumsum())[-1]:
                cumulative = np.isin(np.arange(len(rows)), taken, invert=True).cumsum()
            taken.append(int(cumulative.searchsorted(generator.random() * cumulative[-1], "right")))
            queries.append(Query(int(rows[taken[-1]]), float(distances[taken[-1]])))
        return queries


class GradientEmbeddings:
    """Each pool row's gradient: its outer product with its predicted error, kept as two factors."""

    def __init__(self, state: State) -> None:
        self._state = state
        probabilities = np.ascontiguousarray(state.model.predict_proba(state.pool))
        self._errors = probabilities.T.copy()
        self._errors[likeliest(probabilities), np.arange(len(probabilities))] -= 1
        error_lengths = np.einsum("ij,ij->j", self._errors, self._errors)
        self.squared_lengths: Floats = error_lengths * state.pool.squared_norms

    def update_distances(self, distances: Floats, position: int) -> None:
        """Set `distances` to their minimum with each squared distance to the row at `position`."""
        pool = self._state.pool
        products = pool.dot(pool[position : position + 1]).reshape(1, -1)
        products *= self._errors[:, position] @ self._errors
        lengths = self.squared_lengths
        to_squared_distances(products, lengths[position : position + 1], lengths)
        np.minimum(distances, products[0], out=distances)
        distances[position] = 0
