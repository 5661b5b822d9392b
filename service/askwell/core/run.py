"""The ask/tell loop. Simulated trials and people labelling both go through it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count as counter
from math import inf

from askwell.core.capabilities import POOL
from askwell.core.history import History
from askwell.core.learner import Learner
from askwell.core.oracle import Aggregator
from askwell.core.problem import Prices, Problem
from askwell.core.queries import Answer, Kind, Query, Round
from askwell.core.scenario import Scenario
from askwell.core.state import State
from askwell.core.stopping import Stop, StoppingRule
from askwell.core.strategy import Strategy

BUDGET_EXHAUSTED = "budget_exhausted"
POOL_EXHAUSTED = "pool_exhausted"
ALL_FOUND = "all_found"


@dataclass(frozen=True)
class Plan:
    """The components and limits of a run. With a problem and a log, they determine it."""

    learner: Learner
    strategy: Strategy
    scenario: Scenario
    batch_size: int = 1
    budget: float = inf
    stop_when: tuple[StoppingRule, ...] = ()
    watch: tuple[StoppingRule, ...] = ()
    aggregator: Aggregator | None = None
    replays_exactly: bool = True
    """If not, a replay fits a learner that warm-starts once, and its last bits may differ."""
    encoder: str | None = None
    """As the specification names it. It is for checks: a run's features are already made."""


class Run:
    """One learner's questions and the answers to them.

    while queries := run.ask():
        run.tell(oracle.answer(query) for query in queries)

    To resume, tell a new run the logged rounds; nothing is selected again.
    """

    def __init__(
        self, plan: Plan, problem: Problem, initial: Round, prices: Prices | None = None
    ) -> None:
        self.plan = plan
        history = History(problem, initial, plan.aggregator)
        self.state = State(plan, problem, history, prices or Prices())
        for task in range(1, len(problem.class_counts)):
            self.state.view(plan.learner, problem, task)
        self.stop_reason: str | None = None
        self.stops: dict[str, Stop] = {}
        """The rules that have fired, watched ones included."""
        self._rules = (*plan.stop_when, *plan.watch)
        self._waiting = {rule.name: self.state.tasks for rule in self._rules}
        """A rule fires once it has done so for every task."""
        self._cheapest = min(self.state.prices.by_kind[kind] for kind in plan.strategy.kinds)
        self._needs_pool = plan.strategy.kinds == {Kind.ROW} and POOL in plan.strategy.needs
        self._consult_rules()

    def ask(self) -> list[Query]:
        """The next round's queries; none once the run has stopped."""
        if self.stop_reason:
            return []
        state = self.state
        count = int(min(self.plan.batch_size, state.remaining / self._cheapest))
        if count == 0:
            self.stop_reason = BUDGET_EXHAUSTED
            return []
        queries = self.propose(count)
        if not queries:
            priced_out = state.remaining < state.prices.by_kind[Kind.ROW] or not len(state.pool)
            unasked = state.history.is_unasked.any()
            self.stop_reason = BUDGET_EXHAUSTED if priced_out and unasked else POOL_EXHAUSTED
        return queries

    def propose(self, count: int) -> list[Query]:
        """Up to `count` queries, whatever the batch size and the budget. It never stops the run."""
        state, strategy = self.state, self.plan.strategy
        state.scoring_calls = counter()
        if strategy.uses_model and not (state.has_model or self._other_task_has_model()):
            drawn = self.plan.scenario.draw(state, count)
            return [replace(query, cold_start=True) for query in drawn]
        if self._needs_pool and not len(state.pool):
            return []
        return strategy.ask(state, count)

    def tell(self, answers: Iterable[Answer]) -> Round:
        """Log one round, and return it. Answers that would overspend are left out."""
        remaining = self.state.remaining
        bought = []
        for answer in answers:
            if answer.cost <= remaining:
                remaining -= answer.cost
                bought.append(answer)
        if not bought:
            self.stop_reason = BUDGET_EXHAUSTED
            return ()
        told = tuple(bought)
        self.state.history.append(told)
        self.state.begin_round()
        self._consult_rules()
        return told

    def _other_task_has_model(self) -> bool:
        return any(task.has_model for task in self.state.tasks[1:])

    def _consult_rules(self) -> None:
        for rule in self._rules:
            if rule.name in self.stops:
                continue
            waiting = self._waiting[rule.name]
            waiting[:] = [task for task in waiting if not rule.fires(task)]
            if not waiting:
                kept = max(rule.kept_round(task) for task in self.state.tasks)
                if self.state.problem.wanted is not None:  # What has been found stays found.
                    kept = len(self.state.log)
                self.stops[rule.name] = Stop(len(self.state.log), kept)
                if rule in self.plan.stop_when:
                    self.stop_reason = self.stop_reason or rule.name
