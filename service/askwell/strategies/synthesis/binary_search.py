"""Generalized binary search over thresholds or decision stumps."""

from typing import Literal

import numpy as np

from askwell.core.capabilities import POOL, TWO_CLASSES
from askwell.core.learner import Learner
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State, row_queries
from askwell.core.strategy import Strategy
from askwell.core.validation_context import ValidationContext
from askwell.geometry.stumps import Stumps
from askwell.learners.linear.threshold import Threshold
from askwell.numerics.arrays import Floats, Indices, Mask


class BinarySearch(Strategy):
    """Ask where the remaining hypotheses split most evenly (Dasgupta, 2004).

    Those with the fewest mistakes remain, and the score is the share of them that an answer is
    expected to rule out. The trial ends when they agree on the whole pool, so noisy labels end it
    early. It needs no initial rows, and its default learner is `threshold`. A round costs one pass
    over the stored values.
    """

    name: Literal["binary_search"] = "binary_search"
    needs = frozenset({POOL, TWO_CLASSES})
    uses_model = False

    hypotheses: Literal["thresholds", "stumps"] | None = None
    """`thresholds` is plain search on one column of m distinct values, in at most ⌈log₂(m+1)⌉
    labels; it puts the second class above the first unless the labels show the reverse. `stumps`
    tries every column and both directions. By default, `thresholds` if there is one column."""

    def ask(self, state: State, count: int) -> list[Query]:
        points, rows, evidence = state.problem.points, state.pool.rows, state.evidence
        stumps = state.problem.shared("stumps", lambda: Stumps(points.matrix))
        is_plain = self.hypotheses != "stumps" and points.dimensions == 1
        mistakes = stumps.mistakes(evidence.rows, evidence.labels)
        is_kept = _best_thresholds(mistakes) if is_plain else mistakes == mistakes.min()
        votes, total = stumps.votes(is_kept)[rows], int(is_kept.sum())
        minority = np.minimum(votes, total - votes)
        if not minority.any():
            return []
        if is_plain and count > 1:
            chosen = _evenly_spaced(state, votes, total, count)
        else:
            chosen = state.top(minority, count)
        shares = minority[chosen] / total
        return row_queries(rows[chosen], 2 * shares * (1 - shares))

    def default_learner(self) -> Learner:
        return Threshold()

    def incompatibility(self, context: ValidationContext) -> str | None:
        if self.hypotheses == "thresholds" and (columns := context.shape.dimensions) > 1:
            return f"thresholds need one feature column, not {columns}; set `hypotheses` to stumps"
        return None

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 130 * self._levels(shape)

    def _levels(self, shape: ProblemSize) -> float:
        return shape.rows * shape.row_values + shape.dimensions


def _best_thresholds(mistakes: Floats) -> Mask:
    """The best rules of one direction, with the opposite constant as its last threshold."""
    direction = int(mistakes[1].min() < min(mistakes[0].min(), mistakes[1, 0]))
    mistakes[1 - direction, 1:] = np.inf
    is_best: Mask = mistakes == mistakes.min()
    return is_best


def _evenly_spaced(state: State, votes: Floats, total: int, count: int) -> Indices:
    """Rows that cut the remaining thresholds into `count + 1` runs of nearly equal length."""
    penalties = np.where((votes > 0) & (votes < total), 0.0, 2.0 * total)
    chosen = []
    for cut in range(min(count, len(votes))):
        best = state.top(-np.abs(votes - total * (cut + 1) / (count + 1)) - penalties)[0]
        # A copy of a picked row tells nothing new.
        penalties[(votes == votes[best]) & (penalties == 0)] = total
        penalties[best] = np.inf
        chosen.append(best)
    return np.array(chosen)
