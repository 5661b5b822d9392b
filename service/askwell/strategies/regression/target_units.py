"""Ranking scores that are measured in a real target's units."""

from askwell.core.capabilities import POOL, REAL_TARGETS
from askwell.core.queries import Query
from askwell.core.state import State, row_queries
from askwell.core.strategy import Strategy
from askwell.numerics.arrays import Floats, Indices


def top_at_any_scale(state: State, scores: Floats, count: int) -> Indices:
    """`state.top`, except that scores do not tie just because all of them are tiny."""
    scale = max(abs(float(scores[scores.argmax()])), 1e-100)
    return state.top(scores / scale if scale < 1 else scores, count)


class InTargetUnits(Strategy):
    """Base class of strategies whose scores have the target's units. Its scale changes no query."""

    needs = frozenset({POOL, REAL_TARGETS})

    def ask(self, state: State, count: int) -> list[Query]:
        scores = state.score(self, state.pool)
        chosen = top_at_any_scale(state, scores, count)
        return row_queries(state.pool.rows[chosen], scores[chosen])
