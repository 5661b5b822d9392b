"""A campaign's run. It is a trial's run, told answers that came from outside."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from heapq import nsmallest
from itertools import chain
from math import inf
from time import thread_time
from typing import Any

import numpy as np

from askwell.campaigns.search import Search
from askwell.campaigns.setup import divide, quick_enough
from askwell.campaigns.skips import LikeSkipped
from askwell.campaigns.spec import CampaignSpec
from askwell.core.capabilities import PROBABILITIES
from askwell.core.dataset import Dataset
from askwell.core.learner import Model
from askwell.core.oracle import Truth
from askwell.core.points import Points
from askwell.core.queries import Answer, Query
from askwell.core.randomness import Randomness
from askwell.core.reliance import in_words
from askwell.core.run import Run
from askwell.core.state import State
from askwell.errors import Conflict
from askwell.numerics.arrays import Labels
from askwell.settings import GIB
from askwell.stopping.score_target import ScoreTarget
from askwell.strategies.random import Random
from askwell.strategies.relevance import ask_likeliest
from askwell.strategies.uncertainty.sampling import Margin
from askwell.trials.memory import trial_bytes
from askwell.trials.planning import context_for, plan_for, with_defaults
from askwell.trials.records import Record, Recorder, question_about
from askwell.trials.repeat import PreparedSplit

_CHECKS_BEFORE_END = (0, 20, 40, 60)
"""Answers from a replay's end at which stopping rules look, enough for `stable_predictions`."""
_TIMED_ROUNDS = 3


class Labelling:
    """A campaign's `Run` in a worker: it learns from people's answers and proposes queries."""

    def __init__(
        self, spec: CampaignSpec, dataset: Dataset, audit_rows: Sequence[int] | None = None
    ) -> None:
        """`dataset` has been `relabelled`. By default the audit is drawn from the seed."""
        (self.target,) = dataset.targets
        split, audit = divide(spec, dataset, audit_rows)
        if dataset.suggestions is not None:
            # The model file asks for none, so its accuracy must hold for rows that have none.
            is_audited = np.isin(np.arange(dataset.rows), audit)
            dataset = replace(dataset, suggestions=np.where(is_audited, "", dataset.suggestions))
        self.dataset, self.split, self.audit_rows = dataset, split, np.sort(audit)
        self._withheld = frozenset(split.test_rows.tolist()) - {*audit.tolist(), *spec.exclude_rows}
        """The other rows of the audit's units, which are asked about last and not learned from."""
        experiment = with_defaults(spec.as_experiment(), [dataset])
        plan = plan_for(experiment, experiment.strategies[0])
        self._context = context_for(experiment, plan, dataset, split)
        self._oracle = experiment.oracle
        self._plan = replace(plan, replays_exactly=False)
        prepared = PreparedSplit(
            dataset,
            split.train_rows,
            split.test_rows,
            spec.preprocess,
            Randomness(spec.seed, 0),
            spec.descriptions,
            spec.find,
        )
        self._problem = prepared.problem(plan.learner.view)
        self._held_out, self._held_out_rows = prepared.held_out(plan.learner.view), split.test_rows
        self._prepared_split, self._final_learner = prepared, spec.final_learner
        self._recorder = Recorder(self._problem, dataset.targets)
        known = Truth(self._problem, dataset, self.target.values[split.train_rows, None])
        self._prices = experiment.oracle.prices(known)
        initial_rows = split.train_rows.searchsorted(split.initial_rows).tolist()
        self._initial = tuple(Answer(Query(row), known.label(row)) for row in initial_rows)
        self._timings: deque[float] = deque(maxlen=_TIMED_ROUNDS)
        self.restart()

    def restart(self) -> None:
        """Forget every answer, as when an earlier one has changed."""
        self._run = Run(self._plan, self._problem, self._initial, self._prices)
        self._like_skipped = LikeSkipped(self._problem)
        self._open_withheld = set(self._withheld)
        is_search = self._problem.wanted is not None
        self.search = Search(self._run.state, self._context.dataset) if is_search else None
        self.final = state = self._run.state
        """The run as the learner of the exported model sees it."""
        if learner := self._final_learner:
            self.final = state.view(learner, self._prepared_split.problem(learner.view), state.task)

    def memory_bytes(self, more_answers: int = 0) -> float:
        """The expected peak of this run, once it has been told `more_answers`."""
        history, shape = self._run.state.history, self._context.shape
        answers = len(history.initial) + sum(map(len, history.log)) + more_answers
        shape = shape.at(min(answers, shape.rows), shape.batch_size)
        return trial_bytes(replace(self._context, shape=shape), self._oracle)

    def check_memory(self, more_answers: int, limit: int) -> None:
        """Raise `Conflict` if a model of `more_answers` more would need over `limit` bytes."""
        if (needed := self.memory_bytes(more_answers)) > limit:
            raise Conflict(
                f"with so many answers the model would need about {needed / GIB:.3g} GiB of memory "
                f"and the limit is {limit / GIB:.3g} GiB (ASKWELL_MAX_TRIAL_BYTES). Every answer "
                "is kept: raise the limit, or export them and go on with a lighter learner"
            )

    def tell(self, records: Sequence[Record]) -> None:
        """Learn from answered queries, in order of `round`."""
        self._open_withheld -= {record["row"] for record in records}
        records = self._usable(records)
        if self.search:
            self.search.note(records)
        left = len(records)
        looks = (
            *_CHECKS_BEFORE_END,
            max(left - (left - len(self._initial)) // 2, _CHECKS_BEFORE_END[-1]),
        )
        for told in self._recorder.rounds(record | {"cost": 0.0} for record in records):
            answers = tuple(replace(one, cost=self._price(one.query)) for one in told)
            before, left = left, left - len(answers)
            # Stopping rules fit a model whenever they look, so an undo would cost a fit for each
            # answer ever given. In a replay they look only at a few of the last rounds, and
            # halfway, as a model earns trust by agreeing with that one.
            if any(left <= look < before for look in looks):
                self._run.tell(answers)
            else:
                self._run.state.history.append(answers)

    def also_told(self, records: Sequence[Record]) -> "Labelling":
        """A copy that has learned from an incomplete round too. It serves for scoring only."""
        other = copy(self)
        other.restart()
        latest = (self._recorder.answer(one | {"cost": 0.0}) for one in self._usable(records))
        other.state.history.append(tuple(chain(*self.state.log, latest)))
        other.state.begin_round()
        return other

    def propose(self, count: int | None = None, away: Collection[int] = ()) -> list[Record]:
        """The next round's queries, or `count` of them to hand out while that is under way.

        The rows that are `away`, in batches, are proposed only if no other is left.
        """
        started = thread_time()
        wanted = count or self._plan.batch_size
        self._defer(away, wanted)
        queries = self._run.propose(wanted)
        if count is None and not any(query.cold_start for query in queries):
            self._timings.append(thread_time() - started)
        room = wanted - max(len(queries), int(self.state.history.is_unasked.sum()))
        last = nsmallest(room, self._open_withheld, key=lambda row: (row in away, row))
        return [*map(self._recorder.describe, queries), *map(question_about, last)]

    def propose_rows(self, count: int, away: Collection[int]) -> list[Record]:
        """`count` rows that are not `away`, chosen together; fewer only if no more are left."""
        asked = count
        while True:
            records = self.propose(asked, away)
            rows = [one for one in records if one["row"] is not None and one["row"] not in away]
            if len(rows) >= count or len(records) < asked:
                return rows[:count]
            asked *= 2  # The strategy also asks about words, or keeps its own list of open rows.

    def _defer(self, away: Collection[int], wanted: int) -> None:
        """Keep from the strategy what it should not choose, as far as that leaves it enough."""
        state = self._run.state
        is_away = np.isin(self._problem.file_rows, list(away))
        if self.search:
            # Rows like a skipped one stay in line: they may be the very ones that are sought.
            is_redundant = self.search.is_redundant()
            has_others = (~is_redundant & ~is_away).any()
            state.defer(is_redundant | (is_away & has_others))
            return
        is_avoided = is_away | self._like_skipped([self._initial, *state.log])
        is_open = state.history.is_unasked
        if np.count_nonzero(is_open & ~is_avoided) < wanted:
            is_avoided = is_away if (is_open & ~is_away).any() else np.zeros_like(is_away)
        state.defer(is_avoided)

    @property
    def round_seconds(self) -> float:
        """The least CPU time of the last few rounds, as some compile code; `inf` before any."""
        return min(self._timings, default=inf)

    @property
    def is_quick(self) -> bool | None:
        """Whether `ask` should wait for new queries; None until a few rounds have been timed."""
        if len(self._timings) < _TIMED_ROUNDS:
            return None
        return quick_enough(self.round_seconds, len(self.target.values))

    @property
    def is_cold(self) -> bool:
        """Whether rows are still drawn at random, because no model can be fitted."""
        return self._plan.strategy.uses_model and not self._run.state.has_model

    def stand_ins(self, count: int) -> list[Record]:
        """Queries that cost little to choose, for when a slow strategy's own have run out."""
        state = self._run.state
        if self.search:
            self._defer((), count)
            queries = ask_likeliest(state, count) if len(state.pool) else []
            return [self._recorder.describe(query) | {"stand_in": True} for query in queries]
        has_margins = PROBABILITIES in state.learner.provides and not self.target.is_real
        quick = Margin() if has_margins and state.has_model else Random()
        queries = quick.ask(state, count) if len(state.pool) else []
        return [self._recorder.describe(query) | {"stand_in": True} for query in queries]

    def opinions(self, said: Mapping[str, int | None]) -> dict[str, int | None]:
        """For each watched rule, the number of answers at which it said to stop, or None.

        A replay skips most rounds, so earlier results (`said`) are kept while their answers are.
        """
        log, stops = self._run.state.log, self._run.stops
        fired = {name: sum(map(len, log[: stop.round])) for name, stop in stops.items()}
        answers = sum(map(len, log)) if any(said.values()) else 0
        fired |= {name: at for name, at in said.items() if at is not None and at <= answers}
        rules = (rule for rule in self._plan.watch if not isinstance(rule, ScoreTarget))
        return {rule.name: fired.get(rule.name) for rule in rules}

    def relied_on(self) -> str | None:
        """What the model's predictions rest on, in words, if it says."""
        state = self._run.state
        return in_words(state.model.reliance()) if state.has_model else None

    @property
    def state(self) -> State:
        return self._run.state

    def code(self, label: Any) -> Any:
        """A class's code, or a real target as it is."""
        return self._recorder.code(label)

    def audit_predictions(self, model: Model) -> Labels:
        """For each of `audit_rows`, from a model of this run's problem."""
        return model.predict(self._held_out[self._held_out_rows.searchsorted(self.audit_rows)])

    @property
    def final_held_out(self) -> Points:
        """The test rows, as `final` sees them."""
        return self._prepared_split.held_out(self.final.learner.view)

    def _usable(self, records: Sequence[Record]) -> list[Record]:
        own = (self._in_these_columns(one) for one in records if one["row"] not in self._withheld)
        return [one for one in own if one.get("features") != []]

    def _in_these_columns(self, record: Record) -> Record:
        """Appended rows renumber the words. One that is no longer a feature is left out."""
        if not record.get("features") or not len(self._problem.feature_names):
            return record
        columns = self._word_columns
        return record | {"features": [columns[one] for one in record["words"] if one in columns]}

    @cached_property
    def _word_columns(self) -> dict[str, int]:
        return {
            str(name): at for at, name in reversed(list(enumerate(self._problem.feature_names)))
        }

    def _price(self, query: Query) -> float:
        if query.row is not None and self._prices.by_row is not None:
            return float(self._prices.by_row[query.row])
        return self._prices.by_kind[query.kind]
