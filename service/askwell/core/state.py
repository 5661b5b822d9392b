"""A run as strategies and stopping rules see it."""

from collections.abc import Hashable, Iterable
from copy import copy
from itertools import count as counter
from math import ceil, isfinite
from typing import ClassVar, Protocol

import numpy as np

from askwell.core.capabilities import Capability
from askwell.core.evidence import Evidence
from askwell.core.history import History
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.core.problem import Memo, Prices, Problem
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query, Round
from askwell.core.ranking import top
from askwell.core.sample_size import SampleSize, sample_size
from askwell.core.sharing import ScoringStep, Sharer, compute_alone
from askwell.numerics.arrays import Floats, Indices, Mask, blocks

COST_SLACK = 1e-9
"""Absorbs rounding in sums of fractional costs."""


class Scorer(Hashable, Protocol):
    """The part of a `Strategy` that `State.score` calls."""

    @property
    def name(self) -> str: ...
    def score(self, state: "State", candidates: Points) -> Floats: ...
    def block_count(self, state: "State", candidates: int) -> int: ...


class QuerySource(Protocol):
    """The part of a `Scenario` that strategies use."""

    provides: ClassVar[frozenset[Capability]]

    def draw(self, state: "State", count: int) -> list[Query]: ...


class RunSettings(Protocol):
    """The part of a run's `Plan` that strategies and stopping rules may read."""

    @property
    def learner(self) -> Learner: ...
    @property
    def scenario(self) -> QuerySource: ...
    @property
    def batch_size(self) -> int: ...
    @property
    def budget(self) -> float: ...
    @property
    def replays_exactly(self) -> bool: ...


class State:
    """A run between two rounds: its labels, its model and the rows left to ask about.

    Everything here is a function of the problem and the log, so a replay rebuilds it.
    """

    def __init__(
        self, plan: RunSettings, problem: Problem, history: History, prices: Prices
    ) -> None:
        self.plan = plan
        self.problem = problem
        self.prices = prices
        self.history = history
        self.learner = plan.learner
        self.task = 0
        self.sharer: Sharer = compute_alone
        self.scoring_calls = counter()
        self._root = self
        self._views: list[State] = []
        self._start()

    def _start(self) -> None:
        self.remember = Memo()
        """For what lasts a whole run. Whatever it holds must be derivable from the log."""
        self._last_model: Model | None = None
        self.begin_round()

    def begin_round(self) -> None:
        """Take in the latest answers, and drop what was cached for the last round."""
        self.this_round = Memo()
        """For what all blocks of one round's scoring share."""
        self.evidence: Evidence = self.history.evidence(self.problem, self.task)
        if self.learner.warm_starts and self.plan.replays_exactly:
            _ = self.model
        for view in self._views:
            view.begin_round()

    def view(self, learner: Learner, problem: Problem, task: int) -> "State":
        """A state that follows this run with another learner, features or label column.

        Make it before round 1.
        """
        view = copy(self)
        view.learner, view.problem, view.task, view._views = learner, problem, task, []
        view._start()
        self._views.append(view)
        return view

    @property
    def log(self) -> list[Round]:
        """The answers of each round so far, without the initial labels."""
        return self.history.log

    @property
    def round(self) -> int:
        """The number of the round being asked, from 1."""
        return len(self.history.log) + 1

    @property
    def remaining(self) -> float:
        """The cost that may still be spent."""
        return self.plan.budget - self.history.spent + COST_SLACK

    @property
    def shape(self) -> ProblemSize:
        """The problem's size, with the labels so far."""
        return self.problem.shape.at(len(self.evidence), self.plan.batch_size)

    @property
    def has_model(self) -> bool:
        """False during a cold start, when `model` is only a guess."""
        return self.learner.can_fit(self.evidence)

    @property
    def model(self) -> Model:
        """The learner fitted on the labels so far. It is fitted on first use in each round."""
        if self._last_model is None or self._last_model.evidence is not self.evidence:
            self._last_model = self.learner.fit_or_guess(self.evidence, self._last_model)
        return self._last_model

    @property
    def tasks(self) -> list["State"]:
        """One state for each label column; the first is the run's own."""
        root = self._root
        return [root, *root._views[: len(self.problem.class_counts) - 1]]

    @property
    def pool(self) -> Points:
        """The rows not yet asked about, less any known to cost more than what remains."""
        return self.this_round("pool", self._find_pool)

    def _find_pool(self) -> Points:
        is_open = self.history.is_unasked
        if self.history.is_deferred is not None:
            is_open = is_open & ~self.history.is_deferred
        if self.prices.by_row is not None:
            is_open = is_open & (self.prices.by_row <= self.remaining)
        return self.problem.points[is_open.nonzero()[0]]

    def open_among(self, rows: Indices) -> Indices:
        """Those of `rows` that are in the pool. Quicker than `pool` for a few rows."""
        is_open = self.history.is_unasked[rows]
        if self.history.is_deferred is not None:
            is_open &= ~self.history.is_deferred[rows]
        if self.prices.by_row is not None:
            is_open &= self.prices.by_row[rows] <= self.remaining
        return rows[is_open]

    def defer(self, is_deferred: Mask) -> None:
        """Leave these rows out of the pool, until the next call. Only campaigns do."""
        before = self.history.is_deferred
        if is_deferred.any() if before is None else (before != is_deferred).any():
            self.history.is_deferred = is_deferred
            for state in (self._root, *self._root._views):
                state.this_round = Memo()

    def generator(self, purpose: str) -> np.random.Generator:
        """Random numbers for one purpose in this round; asking again repeats them."""
        return self.problem.randomness.generator(purpose, self.round)

    def sample_pool(self, size: SampleSize, purpose: str) -> Points:
        """A random sample of the pool. Within a round, equal arguments give the same one."""

        def draw() -> Points:
            pool = self.pool
            count = sample_size(size, len(pool))
            if count == len(pool):
                return pool
            return pool[np.sort(self.generator(purpose).choice(len(pool), count, replace=False))]

        return self.this_round(("sample", purpose, size), draw)

    def score(self, strategy: Scorer, candidates: Points) -> Floats:
        """`strategy.score`, shaped `(candidates,)`, in blocks that idle workers may take over."""
        if not (size := len(candidates)):
            return np.empty(0)
        count = strategy.block_count(self, size)
        if count <= 1 or size == 1:
            return self.score_block(strategy, candidates)
        parts = blocks(size, ceil(size / count))
        step = ScoringStep(
            self.round,
            next(self._root.scoring_calls),
            len(parts),
            lambda block: self.score_block(strategy, candidates[parts[block]]),
            size,
        )
        # A campaign asks twice in a round: for its batch, and for spare queries.
        key = ("scores", strategy, candidates)
        return np.concatenate(self.this_round(key, lambda: self._root.sharer(step)))

    def score_block(self, strategy: Scorer, candidates: Points) -> Floats:
        """One call of `strategy.score`. Raises unless it gives a number for each candidate."""
        scores = np.asarray(strategy.score(self, candidates), np.float64)
        if scores.shape != candidates.rows.shape:
            raise ValueError(
                f"{strategy.name}.score must give one number for each of its {len(candidates)} "
                f"candidates, but gave an array of shape {scores.shape}"
            )
        return scores

    def top(self, scores: Floats, count: int = 1, purpose: str = "ties") -> Indices:
        """Positions of the highest scores, best first, with ties broken by this round's draw."""
        return top(scores, count, lambda: self.generator(purpose))

    def best(self, candidates: Points, scores: Floats, count: int) -> list[Query]:
        """Queries for the `count` candidates with the highest scores."""
        chosen = self.top(scores, count)
        return row_queries(candidates.rows[chosen].tolist(), scores[chosen].tolist())


def row_queries(rows: Iterable[int], scores: Iterable[float]) -> list[Query]:
    """Queries about rows of the problem. A score that JSON cannot hold is left out."""
    return [
        Query(int(row), float(score) if isfinite(score) else None)
        for row, score in zip(rows, scores, strict=True)
    ]
