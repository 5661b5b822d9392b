"""Relevance sampling: ask about the row most likely to be of the class to find."""

from dataclasses import replace
from typing import Literal

import numpy as np

from askwell.core.capabilities import FIND, HYPERPLANE, POOL, PROBABILITIES
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.core.queries import Query
from askwell.core.state import State, row_queries
from askwell.core.strategy import Strategy, vectorized
from askwell.core.validation_context import ValidationContext
from askwell.numerics.arrays import Floats
from askwell.strategies.random import Random
from askwell.strategies.wrappers.per_cost import PerCost


class Relevance(Strategy):
    """Prefer the row likeliest to be of the class to `find` (Cormack and Grossman, 2014).

    The score is that class's probability or, where the learner gives none, its decision value.
    """

    name: Literal["relevance"] = "relevance"
    needs = frozenset({POOL, FIND})

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        return promise(state.model, candidates)

    def incompatibility(self, context: ValidationContext) -> str | None:
        if context.available.isdisjoint({PROBABILITIES, HYPERPLANE}):
            return "relevance needs class probabilities or decision values; use the learner auto"
        return None


_RELEVANCE = Relevance()
_PER_COST = PerCost(base=_RELEVANCE)


def ask_likeliest(state: State, count: int) -> list[Query]:
    """What `recommended` asks with `find`: the rows likeliest to be wanted, for their cost."""
    if not (can_rank(state.learner) and state.has_model):
        return [replace(query, cold_start=True) for query in Random().ask(state, count)]
    if not state.evidence.label_counts[state.problem.wanted]:
        return _widening(state, count)
    history = state.history
    # Prices that are not known beforehand are learned, once those paid are seen to differ.
    paid = {one.cost for answers in (history.initial, *history.log[-8:]) for one in answers[:8]}
    has_prices = state.prices.by_row is not None or len(paid) > 1
    return (_PER_COST if has_prices else _RELEVANCE).ask(state, count)


def _widening(state: State, count: int) -> list[Query]:
    """Before the first find: a draw from the likeliest rows, of which each miss lets in more.

    The rows closest to a description are often all of one wrong kind, such as reviews of its topic.
    """
    pool = state.pool
    likeliest = count + min(2 * len(state.evidence) ** 2, len(pool) // 3)
    scores = promise(state.model, pool)
    among = state.top(scores, likeliest)
    drawn = among[np.sort(state.generator("widening").permutation(len(among))[:count])]
    return row_queries(pool.rows[drawn].tolist(), scores[drawn].tolist())


def can_rank(learner: Learner) -> bool:
    """Whether its models have a `promise`."""
    return not learner.provides.isdisjoint({PROBABILITIES, HYPERPLANE})


def promise(model: Model, points: Points) -> Floats:
    """Higher for rows that are likelier to be of the wanted class, shaped `(points,)`."""
    has_probabilities = PROBABILITIES in model.learner.provides
    by_class = model.predict_proba(points) if has_probabilities else model.decision_values(points)
    return by_class[:, model.evidence.problem.wanted]
