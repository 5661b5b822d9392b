"""Multi-task strategies, for several label columns that one answer fills in together."""

from functools import reduce
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from askwell.core.capabilities import POOL, SEVERAL_TASKS
from askwell.core.points import Points
from askwell.core.state import State
from askwell.numerics.arrays import Floats
from askwell.strategies.wrappers.base import Wrapper
from askwell.validation import refuse


class AcrossTasks(Wrapper):
    """Base class of wrappers that combine the base strategy's scores across tasks."""

    needs = frozenset({POOL, SEVERAL_TASKS})

    @model_validator(mode="after")
    def _base_has_one_task(self) -> Self:
        if SEVERAL_TASKS in self.base.requirements():
            refuse({"base": "this already combines the tasks; use a strategy such as margin"})
        return self

    def ready_tasks(self, state: State) -> list[State]:
        """The state of each task that can score rows: one with a model, if `base` needs one."""
        return [task for task in state.tasks if task.has_model or not self.uses_model]


class Alternating(AcrossTasks):
    """The tasks choose in turn, one round each (Reichart and others, 2008).

    Each task has its own model. A round costs one scoring, and a fit for every task.
    """

    name: Literal["alternating"] = "alternating"

    def chooser(self, state: State) -> State:
        """The state of the task whose turn it is."""
        tasks = self.ready_tasks(state)
        return tasks[len(state.log) % len(tasks)]

    def offer(self, state: State, count: int) -> Points:
        return self.base.offer(self.chooser(state), count)

    def rate(self, state: State, candidates: Points) -> Floats:
        return self.base_scores(self.chooser(state), candidates)


class RankCombination(AcrossTasks):
    """Prefer the row with the smallest sum of ranks over the tasks (Reichart and others, 2008).

    Each task ranks the rows with its own model; 1 is best, and ties share their mean rank. The
    score is the sum, negated. A round costs a scoring, a sort and a fit for every task.
    """

    name: Literal["rank_combination"] = "rank_combination"

    def offer(self, state: State, count: int) -> Points:
        offers = [self.base.offer(task, count) for task in self.ready_tasks(state)]
        if any(len(offer) == len(state.pool) for offer in offers):
            return state.pool
        return state.problem.points[reduce(np.union1d, (offer.rows for offer in offers))]

    def rate(self, state: State, candidates: Points) -> Floats:
        by_task = [ranks(self.base_scores(task, candidates)) for task in self.ready_tasks(state)]
        return -np.asarray(np.sum(by_task, axis=0))


def ranks(scores: Floats) -> Floats:
    """1 for the highest score. Equal scores share the mean of their ranks."""
    _, level, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    shared: Floats = (np.cumsum(counts) - (counts - 1) / 2)[level]
    return shared
