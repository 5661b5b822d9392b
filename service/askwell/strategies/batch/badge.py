"""BADGE: batches with large and diverse gradient embeddings."""

from typing import Literal

import numpy as np

from askwell.core.capabilities import CLASSES, POOL, PROBABILITIES
from askwell.core.lazy import lazy
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.core.uncertainty import likeliest
from askwell.geometry.space import Space
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled
from askwell.numerics.distances import to_squared_distances
from askwell.strategies.uncertainty.sampling import scored_rows

_BLOCK = 128


class Badge(Strategy):
    """Spread a batch over the gradients that the predicted labels give (Ash and others, 2020).

    It takes the longest gradient, then draws each further row in proportion to its squared
    distance from the nearest one taken, which is its score. The gradients are never formed, so a
    pick costs rows × (columns + classes).
    """

    name: Literal["badge"] = "badge"
    needs = frozenset({POOL, CLASSES, PROBABILITIES})

    def ask(self, state: State, count: int) -> list[Query]:
        gradients = GradientEmbeddings(state)
        rows, lengths = state.pool.rows, gradients.squared_lengths
        taken = [int(state.top(lengths)[0])]
        queries = [Query(int(rows[taken[0]]), float(lengths[taken[0]]))]
        if count == 1:
            return queries
        distances, generator = np.full(len(rows), np.inf), state.generator("badge")
        while len(taken) < min(count, len(rows)):
            gradients.update_distances(distances, taken[-1])
            if (drawn := weighted_draw(distances, share := generator.random())) < 0:
                is_left = np.isin(np.arange(len(rows)), taken, invert=True)
                drawn = weighted_draw(is_left.astype(np.float64), share)
            taken.append(drawn)
            queries.append(Query(int(rows[drawn]), float(distances[drawn])))
        return queries


class GradientEmbeddings:
    """Each pool row's gradient: its outer product with its predicted error, kept as two factors."""

    def __init__(self, state: State) -> None:
        self._pool, self._space = state.pool, Space(state.problem.points)
        self._scored = scored_rows(state.pool, state.model.predicts_whole)
        probabilities = state.model.predict_proba(self._scored)
        self._errors, lengths = np.array(probabilities.T, order="C"), np.zeros(len(probabilities))
        _to_errors(self._errors, likeliest(probabilities), lengths)
        lengths *= self._scored.squared_norms
        self._is_whole = self._scored is not self._pool
        self.squared_lengths: Floats = lengths[self._pool.rows] if self._is_whole else lengths

    @lazy
    def _pool_errors(self) -> Floats:
        return self._errors.take(self._pool.rows, axis=1) if self._is_whole else self._errors

    def update_distances(self, distances: Floats, position: int) -> None:
        """Set `distances` to their minimum with each squared distance to the row at `position`."""
        rows, errors, lengths = self._pool.rows, self._pool_errors, self.squared_lengths
        products = self._space.products_with(rows[position]).take(rows, axis=1)
        products *= errors[:, position] @ errors
        to_squared_distances(products, lengths[position : position + 1], lengths)
        np.minimum(distances, products[0], out=distances)
        distances[position] = 0


@compiled
def _to_errors(by_class: Floats, predicted: Indices, squared_lengths: Floats) -> None:
    """Subtract 1 from the probability of each predicted class, and sum the squares."""
    for label in range(len(by_class)):
        line = by_class[label]
        for row in range(len(line)):
            line[row] = error = line[row] - (predicted[row] == label)
            squared_lengths[row] += error * error


@compiled
def weighted_draw(weights: Floats, share: float) -> int:
    """The position at which the running sum of `weights` passes a `share` of their total.

    It is -1 if all are 0. Sums of blocks vectorise, where a running sum does not.
    """
    sums, total, last = np.zeros(len(weights) // _BLOCK + 1), 0.0, 0
    for block in range(len(sums)):
        some, subtotal = weights[block * _BLOCK : (block + 1) * _BLOCK], 0.0
        for at in range(len(some)):
            subtotal += some[at]
        sums[block] = subtotal
        total += subtotal
        last = block if subtotal > 0 else last
    left, block, drawn = share * total, 0, -1
    while block < last and sums[block] <= left:
        left, block = left - sums[block], block + 1
    # Rounding may leave some of the share over, and the last row with any weight then takes it.
    for at in range(block * _BLOCK, len(weights)):
        if weights[at] > 0:
            left, drawn = left - weights[at], at
            if left < 0:
                break
    return drawn
