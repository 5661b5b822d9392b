"""Batches whose gradients are long and point in different directions."""

from typing import Literal

import numpy as np

from askwell.core.arrays import Floats
from askwell.core.capabilities import CLASSES, POOL, PROBABILITIES
from askwell.core.learner import Learner
from askwell.core.log import Query
from askwell.core.shape import Shape
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.geometry.space import Space, sweep_seconds, to_squared_distances


class Badge(Strategy):
    """Spread a batch over the gradients that the predicted labels give (Ash and others, 2020).

    It takes the longest gradient, then draws each further row in proportion to its squared
    distance from the nearest one taken, which is its score. The gradients are never formed, so a
    pick costs rows × (columns + classes).
    """

    name: Literal["badge"] = "badge"
    needs = frozenset({POOL, CLASSES, PROBABILITIES})

    def ask(self, state: State, count: int) -> list[Query]:
        rows, gradients = state.pool.rows, Gradients(state)
        taken = [int(state.top(gradients.squared_lengths)[0])]
        queries = [Query(int(rows[taken[0]]), float(gradients.squared_lengths[taken[0]]))]
        distances, generator = np.full(len(rows), np.inf), state.generator("badge")
        while len(taken) < min(count, len(rows)):
            np.minimum(distances, gradients.squared_distances_from(taken[-1]), out=distances)
            distances[taken[-1]] = 0
            chances = distances.copy() if distances.any() else np.ones(len(rows))
            chances[taken] = 0
            taken.append(generator.choice(len(rows), p=chances / chances.sum()))
            queries.append(Query(int(rows[taken[-1]]), float(distances[taken[-1]])))
        return queries

    def round_seconds(self, shape: Shape, learner: Learner) -> float:
        pick = 1e-5 + sweep_seconds(shape) + shape.rows * (5e-9 + 5e-10 * shape.classes)
        return super().round_seconds(shape, learner) + shape.batch_size * pick


class Gradients:
    """The outer products of each pool row with its predicted error, kept as their two factors."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._errors = np.array(state.model.predict_proba(state.pool))
        self._errors[np.arange(len(self._errors)), self._errors.argmax(axis=1)] -= 1
        error_lengths = np.einsum("ij,ij->i", self._errors, self._errors)
        self.squared_lengths: Floats = error_lengths * state.pool.squared_norms

    def squared_distances_from(self, position: int) -> Floats:
        problem, pool = self._state.problem, self._state.pool
        space = problem.shared("learner's space", lambda: Space(problem.points.matrix))
        one = slice(position, position + 1)
        products = space.products(pool[one]).take(pool.rows, axis=1)
        products *= self._errors @ self._errors[position]
        lengths = self.squared_lengths
        distances: Floats = to_squared_distances(products, lengths[one], lengths)[0]
        return distances
