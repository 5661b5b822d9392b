"""The base class and helpers of strategies that ask about words."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from askwell.core.capabilities import CLASSES, COUNTS, POOL, SEVERAL_TASKS
from askwell.core.queries import Kind, Query
from askwell.core.state import State
from askwell.core.validation_context import ValidationContext
from askwell.learners.text.word_answers import unasked_words
from askwell.numerics.arrays import Floats, Indices
from askwell.oracles.words import WORD_ANSWERS
from askwell.strategies.own_learner import WithOwnLearner


class WordStrategy(WithOwnLearner):
    """Base class of strategies that ask about words as well as documents."""

    needs = frozenset({POOL, CLASSES, COUNTS, WORD_ANSWERS})
    kinds = frozenset({Kind.ROW, Kind.FEATURE})

    def incompatibility(self, context: ValidationContext) -> str | None:
        if SEVERAL_TASKS in context.available:
            return f"{self.name} needs one label column; upload the data again with one `label`"
        return super().incompatibility(context)


def best_unasked_words(state: State, scores: Floats, count: int) -> Indices:
    """Up to `count` words with positive scores, best first."""
    words = np.flatnonzero(unasked_words(state.evidence) & (scores > 0))
    return words[state.top(scores[words], count, "word ties")]


def word_query(word: int, score: float) -> Query:
    """A query about one word, given as its column."""
    return Query(score=float(score), kind=Kind.FEATURE, features=(int(word),))


def price(state: State, query: Query) -> float:
    """What the oracle is expected to charge for `query`."""
    if query.row is not None and state.prices.by_row is not None:
        return float(state.prices.by_row[query.row])
    return state.prices.by_kind[query.kind]


def affordable(state: State, queries: Iterable[Query], count: int | None = None) -> list[Query]:
    """The first `count` of `queries` that fit the remaining budget and repeat no word."""
    chosen: list[Query] = []
    remaining, words = state.remaining, set[int]()
    for query in queries:
        if (
            len(chosen) != count
            and price(state, query) <= remaining
            and words.isdisjoint(query.features)
        ):
            chosen.append(query)
            remaining -= price(state, query)
            words.update(query.features)
    return chosen


def best_value(state: State, queries: list[Query], gains: Floats, count: int) -> list[Query]:
    """The `count` queries that gain most for their price, which becomes their score."""
    scores = gains / np.array([price(state, query) for query in queries])
    remaining = np.arange(len(queries))
    ranked: list[Query] = []
    while len(remaining) and len(affordable(state, ranked, count)) < count:
        best = state.top(scores[remaining], count)
        ranked += [replace(queries[at], score=float(scores[at])) for at in remaining[best]]
        remaining = np.delete(remaining, best)
    return affordable(state, ranked, count)
