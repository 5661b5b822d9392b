"""Strategies that go by a row's distance from the model's hyperplane."""

from fractions import Fraction
from math import ceil
from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, HYPERPLANE, POOL
from askwell.core.points import Points
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import Strategy, vectorized
from askwell.numerics.arrays import Floats


class HyperplaneSampling(Strategy):
    """Base class of strategies that score a row by its distance from the decision boundary."""

    needs = frozenset({POOL, CLASSES, HYPERPLANE})


class MinHyperplane(HyperplaneSampling):
    """Prefer the row nearest a hyperplane (Tong and Koller, 2001; Schohn and Cohn, 2000).

    A round costs one prediction for each pool row.
    """

    name: Literal["min_hyperplane"] = "min_hyperplane"

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        return -state.model.hyperplane_distances(candidates)


class MaxHyperplane(HyperplaneSampling):
    """Prefer the row farthest from every hyperplane, as a control for `min_hyperplane`.

    A round costs one prediction for each pool row.
    """

    name: Literal["max_hyperplane"] = "max_hyperplane"

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        return state.model.hyperplane_distances(candidates)


class TradeoffHyperplane(HyperplaneSampling):
    """Take turns between the row nearest a hyperplane and the farthest, in a fixed proportion.

    A round costs one prediction for each pool row. This is our reading; the original's details
    were not available.
    """

    name: Literal["tradeoff_hyperplane"] = "tradeoff_hyperplane"

    nearest_share: float = Field(0.5, ge=0, le=1)
    """The share of picks that take the nearest row, spread evenly over the run."""

    def ask(self, state: State, count: int) -> list[Query]:
        pool = state.pool
        count = min(count, len(pool))
        # In floating point 0.28 * 25 is just over 7, which would move a turn.
        share = Fraction(str(self.nearest_share))
        made = int(np.count_nonzero(~state.history.is_unasked)) - len(state.history.initial)
        turns = np.diff([ceil(share * pick) for pick in range(made, made + count + 1)])

        distances = state.score(MaxHyperplane(), pool)
        nearest = state.best(pool, -distances, int(turns.sum()))
        distances[np.isin(pool.rows, np.array([query.row for query in nearest]))] = -np.inf
        farthest = state.best(pool, distances, count - len(nearest))
        return [(nearest if turn else farthest).pop(0) for turn in turns]
