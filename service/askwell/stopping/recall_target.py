"""Stopping a search once enough of the wanted rows have been found."""

from math import exp, floor, lgamma
from typing import Literal

from pydantic import Field

from askwell.core.capabilities import FIND, POOL
from askwell.core.state import State
from askwell.core.stopping import StoppingRule
from askwell.numerics.arrays import Indices
from askwell.numerics.compiled import compiled


class RecallTarget(StoppingRule):
    """Stop once a recall is reached with some confidence (Callaghan and Müller-Hansen, 2020).

    It takes the latest rows for a random sample of those that were then unread, and asks how
    likely so few finds would be if the target were still missed. That is cautious where the
    likeliest rows are read first, and unsafe with a strategy that avoids the wanted class.
    """

    name: Literal["recall_target"] = "recall_target"
    needs = frozenset({POOL, FIND})

    recall: float = Field(0.95, gt=0, le=1)
    """The share of the wanted rows to find."""
    confidence: float = Field(0.95, gt=0, lt=1)
    """One less the level of the test."""

    def fires(self, state: State) -> bool:
        return self.p_value(state, 1 - self.confidence) < 1 - self.confidence

    def p_value(self, state: State, most: float = 1.0) -> float:
        """For the hypothesis that the target is missed, or `most` if that is less."""
        evidence, history = state.evidence, state.history
        finds = (evidence.labels == state.problem.wanted).nonzero()[0]
        # The initial rows were chosen, not drawn, so no sample includes them.
        initial = state.remember(
            "initial labels", lambda: sum(one.label is not None for one in history.initial)
        )
        rows = max(len(state.problem.points), len(evidence))
        return missed_target_p_value(finds, initial, len(evidence), rows, self.recall, most)


@compiled
def missed_target_p_value(
    finds: Indices, initial: int, read: int, rows: int, target: float, most: float
) -> float:
    """The least hypergeometric p-value over all samples that end with the last row read.

    `finds` are the ascending positions of the wanted rows among the `read`, of `rows` in all.
    The least is that of a sample which starts just after a find, or as early as it may.
    """
    too_many = floor(len(finds) / target + 1)
    if too_many - len(finds) > rows - read:
        return 0.0
    least = most
    for before in range(len(finds), -1, -1):
        start = max(finds[before - 1] + 1 if before else 0, initial)
        hits, urn = len(finds) - before, rows - start
        least = _at_most(hits, urn, too_many - before, read - start, least)
        if start == initial:
            break
    return least


@compiled
def _at_most(hits: int, urn: int, wanted: int, drawn: int, most: float) -> float:
    """The hypergeometric distribution function, or `most` if that is less."""
    total = 0.0
    for found in range(min(hits, drawn), max(drawn - (urn - wanted), 0) - 1, -1):
        ways = _log_choose(wanted, found) + _log_choose(urn - wanted, drawn - found)
        term = exp(ways - _log_choose(urn, drawn))
        total += term
        if total >= most:
            return most
        if term < 1e-17 * total:
            break
    return total


@compiled
def _log_choose(count: int, chosen: int) -> float:
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1)
