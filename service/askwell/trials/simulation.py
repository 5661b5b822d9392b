"""One trial: a run, the oracle that answers it and the evaluator that scores it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import inf
from time import thread_time

from askwell.core.queries import Kind, Query, Round
from askwell.core.reliance import mean_reliance
from askwell.core.run import ALL_FOUND, Run
from askwell.evaluation.evaluator import Evaluator, SearchEvaluator
from askwell.spec import Arm
from askwell.trials.planning import plan_for, with_budget
from askwell.trials.records import Record, Recorder
from askwell.trials.repeat import Repeat


class Simulation:
    """One arm on one repeat. `step` runs a round and adds to `queries` and `curve`."""

    def __init__(self, repeat: Repeat, arm: Arm) -> None:
        plan = with_budget(repeat.spec, plan_for(repeat.spec, arm), repeat.dataset, repeat.split)
        problem, self._truth = repeat.problem(plan.learner.view), repeat.truth(plan.learner.view)
        self._oracle = repeat.spec.oracle
        self._recorder = Recorder(problem, repeat.dataset.targets)
        initial_rows = problem.file_rows.searchsorted(repeat.split.initial_rows).tolist()
        initial = tuple(self._oracle.answer(Query(row), self._truth) for row in initial_rows)
        self._initial_cost = sum((answer.cost for answer in initial), 0.0)
        self._labels = len(initial)

        self.run = Run(plan, problem, initial, self._oracle.prices(self._truth))
        self._evaluator: Evaluator | SearchEvaluator
        if problem.wanted is None:
            self._evaluator = repeat.evaluator((arm.judged_by or plan.learner).view)
        else:
            known = self._truth.labels[:, 0], repeat.dataset.targets[0], problem.wanted
            self._evaluator = SearchEvaluator(self.run.state.history, *known)
        self._pool_rows = self.run.state.history.is_unasked.nonzero()[0]
        self._judges = self.run.state.tasks
        if judge := arm.judged_by:
            judged = repeat.problem(judge.view)
            self._judges = [self.run.state.view(judge, judged, one.task) for one in self._judges]

        self.queries: list[Record] = []
        self.curve: dict[str, list[float]] = defaultdict(list)
        """Parallel lists, with NaN where a metric is undefined."""
        self.selection_seconds = 0.0
        """CPU time spent choosing queries and learning from them, in this process."""

    @property
    def rounds(self) -> int:
        """Rounds that have been told and evaluated."""
        return len(self.curve["labels"]) - 1 if self.curve else 0

    @property
    def axes(self) -> dict[str, float]:
        """The series of the curve that measure progress, not quality, as they stand now."""
        state = self.run.state
        cost = self._initial_cost + state.history.spent
        return {"labels": self._labels, "cost": cost, **self.run.plan.scenario.axes(state)}

    @property
    def constant_scores(self) -> dict[str, float]:
        """What a constant guess scores on this trial's test rows, by metric."""
        return self._evaluator.constant_scores

    @property
    def reliance(self) -> dict[str, float]:
        """What the scored models rely on, where they say."""
        if isinstance(self._evaluator, SearchEvaluator):
            return {}
        return mean_reliance([judge.model.reliance() for judge in self._judges])

    @cached_property
    def spendable(self) -> float:
        """The budget or, if that is less, the cost of the whole pool. Areas are means over it."""
        plan, rows = self.run.plan, self._pool_rows
        least = len(rows) * self.run.state.prices.by_kind[Kind.ROW]
        if not len(rows) or least >= plan.budget or plan.scenario.most_labels(len(rows)) == inf:
            return plan.budget
        costs = (self._oracle.answer(Query(row), self._truth).cost for row in rows.tolist())
        return min(plan.budget, sum(costs))

    def replay(self, queries: Sequence[Record], curve: Mapping[str, Sequence[float]]) -> None:
        """Apply stored rounds that follow those run so far. `curve` covers every round."""
        for answers in self._recorder.rounds(queries):
            self._labels += len(self.run.tell(answers))
        self.queries += queries
        self.curve = defaultdict(list, {name: list(values) for name, values in curve.items()})

    def step(self) -> bool:
        """Run one round. False once the trial has ended."""
        if not self.curve:
            self._evaluate()
        if self._has_found_all():
            self.run.stop_reason = self.run.stop_reason or ALL_FOUND
        started = thread_time()
        queries = self.run.ask()
        told = self._tell(queries) if queries else ()
        if not told:
            return False
        for task in self.run.state.tasks if self.run.plan.strategy.uses_model else ():
            _ = task.model
        self.selection_seconds += thread_time() - started
        self._evaluate()
        return True

    def finish(self) -> "Simulation":
        """Run every remaining round, and return itself."""
        while self.step():
            pass
        return self

    def _has_found_all(self) -> bool:
        """A stopping rule cannot know that, so a search goes on until each has fired."""
        plan, evaluator = self.run.plan, self._evaluator
        if not isinstance(evaluator, SearchEvaluator):
            return False
        is_awaited = len(self.run.stops) < len(plan.stop_when) + len(plan.watch)
        return not is_awaited and evaluator.search.is_complete

    def _tell(self, queries: list[Query]) -> Round:
        number = self.run.state.round
        told = self.run.tell([self._oracle.answer(query, self._truth) for query in queries])
        self.queries += [self._recorder.record(number, answer) for answer in told]
        self._labels += len(told)
        return told

    def _evaluate(self) -> None:
        if isinstance(self._evaluator, SearchEvaluator):
            scores = self._evaluator.scores()
        else:
            scores = self._evaluator.scores([judge.model for judge in self._judges])
        for name, value in (self.axes | scores).items():
            self.curve[name].append(value)
