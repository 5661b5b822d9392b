"""The conformance suite: what every strategy, learner, stopping rule and metric must do.

@pytest.mark.parametrize("check", CHECKS)
def test_conformance(check):
    check(case_for("my_strategy"))  # or learner="mine", watch="my_rule" or metric="my_metric"
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from askwell.core.capabilities import FIND, PROBABILITIES
from askwell.core.component import ByName, Component, all_registered, registered
from askwell.core.dataset import UNLABELLED, BlockKind, Dataset
from askwell.core.learner import Learner
from askwell.core.scenario import Scenario
from askwell.core.sharing import ScoringStep, compute_alone
from askwell.core.stopping import StoppingRule
from askwell.core.strategy import Strategy
from askwell.errors import InvalidInput
from askwell.evaluation.metric import Metric
from askwell.numerics.arrays import Floats, dense, is_sparse
from askwell.testing.trials import dataset_of, simulation
from askwell.trials.simulation import Simulation

ROWS = 72
TEST_ROWS = list(range(0, ROWS, 4))
INITIAL_ROWS = [1, 2, 3, 5, 6, 7]
_QUICK_STRATEGIES = ("margin", "random")
_QUICK_LEARNERS = ("logistic", "naive_bayes", "parzen", "svm", "ridge", "gaussian_process")

Choice: TypeAlias = str | dict[str, Any]
"""A component as a specification gives it: a name, or a dict of its `name` and parameters."""


@dataclass(frozen=True)
class Case:
    """A strategy, with data and settings that it accepts."""

    strategy: Choice
    dataset: Dataset
    settings: dict[str, Any]

    def start(self, dataset: Dataset | None = None, **changes: Any) -> Simulation:
        """A trial that has not run yet. `changes` are keys of a specification."""
        split = {"test_rows": TEST_ROWS, "initial_rows": INITIAL_ROWS}
        settings: dict[str, Any] = {"split": split, "budget": 6} | self.settings | changes
        dataset = dataset or self.dataset
        if settings.get("find") is not None:
            # A search has no test rows, so those are taken out of the pool by having no label.
            (target,), split = dataset.targets, dict(settings["split"])
            values = target.values.copy()
            values[split.pop("test_rows")] = UNLABELLED
            dataset, settings["split"] = (
                replace(dataset, targets=(replace(target, values=values),)),
                split,
            )
        return simulation(dataset, self.strategy, **settings)

    def run(self, dataset: Dataset | None = None, **changes: Any) -> Simulation:
        """A finished trial."""
        return self.start(dataset, **changes).finish()

    def run_unless_refused(
        self, dataset: Dataset | None = None, **changes: Any
    ) -> Simulation | None:
        """A finished trial, or None if submission would refuse it."""
        try:
            trial = self.start(dataset, **changes)
        except InvalidInput:
            return None
        return trial.finish()

    def with_features(self, matrix: Any) -> Dataset:
        """The case's data set with other features, shaped `(ROWS, columns)`."""
        return replace(self.dataset, blocks=(replace(self.dataset.blocks[0], matrix=matrix),))


def _sample_datasets() -> Iterator[Dataset]:
    generator = np.random.default_rng(0)
    row = np.arange(ROWS)
    for class_count in (3, 2):
        labels = row % class_count
        numbers = generator.normal(size=(ROWS, 4)) + 2 * np.eye(4)[labels]
        yield dataset_of(numbers, labels)
        rates = 0.3 + 1.5 * (np.arange(30) % class_count == labels[:, None])
        yield dataset_of(sparse.csr_array(generator.poisson(rates)), labels, BlockKind.WORDS)
    yield dataset_of(numbers, numbers[:, 0] + generator.normal(size=ROWS))
    yield dataset_of(numbers, np.column_stack([labels, numbers[:, 2] > 0]))
    yield replace(dataset_of(numbers, labels * (row // 4 % 2)), groups=row // 4)
    yield dataset_of(numbers[:, :1], numbers[:, 0] > 1)


def case_for(
    strategy: Choice | None = None,
    *,
    learner: Choice | None = None,
    watch: Choice | None = None,
    metric: str | None = None,
) -> Case:
    """The first sample data set and scenario on which the given components can run.

    A strategy or learner that is not given is chosen to suit the others.
    """
    return _find_case(json.dumps([strategy, learner, watch, metric]), all_registered())


@cache
def _find_case(choices: str, components: tuple[type[Component], ...]) -> Case:
    strategy, learner, watch, metric = json.loads(choices)
    refusals = []
    strategies = [strategy] if strategy else _preferring(Strategy, _QUICK_STRATEGIES)
    learners = [learner] if learner else _preferring(Learner, _QUICK_LEARNERS)
    scenarios = _preferring(Scenario, ("pool",))
    named = {Strategy: strategy, Learner: learner, StoppingRule: watch, Metric: metric}
    parsed = [ByName(family).parse(choice) for family, choice in named.items() if choice]
    is_search = any(FIND in component.requirements() for component in parsed)
    options = product(strategies, scenarios, _sample_datasets(), learners)
    for asking, scenario, dataset, learning in options:
        settings = {
            "find": "1" if is_search else None,
            "learner": learning,
            "scenario": scenario,
            "watch": watch or (),
            "metric": metric,
        }
        try:
            Case(asking, dataset, settings).start()
        except InvalidInput as refusal:
            refusals.append(refusal)
            continue
        return Case(asking, dataset, settings)
    raise AssertionError(f"no sample data set is accepted; the first refusal was: {refusals[0]}")


def _preferring(family: type[Component], first: tuple[str, ...]) -> list[str]:
    known = registered(family)
    return [name for name in dict.fromkeys([*first, *known]) if name in known]


def _rows(trial: Simulation) -> list[int]:
    return [query["row"] for query in trial.queries if query["row"] is not None]


def _assert_same(first: Simulation, second: Simulation) -> None:
    assert first.queries == second.queries
    np.testing.assert_equal(dict(first.curve), dict(second.curve))
    assert first.run.stop_reason == second.run.stop_reason
    assert first.run.stops == second.run.stops


def repeats_itself(case: Case) -> None:
    """Two runs with one seed agree, whatever ran between them."""
    first = case.run()
    assert first.queries, "it asked nothing"
    case.run(seed=1)
    np.random.seed(1)
    _assert_same(first, case.run())


def resumes_from_its_log(case: Case) -> None:
    """A trial that is rebuilt from its stored queries goes on exactly as it would have."""
    whole = case.run()
    last = whole.queries[-1]["round"]
    for rounds in {1, (last + 1) // 2, last}:
        logged = [query for query in whole.queries if query["round"] <= rounds]
        resumed = case.start()
        resumed.replay(
            json.loads(json.dumps(logged, allow_nan=False)),
            {name: values[: rounds + 1] for name, values in whole.curve.items()},
        )
        _assert_same(whole, resumed.finish())


def keeps_to_batch_and_budget(case: Case) -> None:
    """Rounds are full batches, and the last is cut to fit the budget."""
    if trial := case.run_unless_refused(batch_size=4, budget=10):
        assert sum(query["cost"] for query in trial.queries) <= 10 + 1e-6
        only_rows = len(_rows(trial)) == len(trial.queries)
        if only_rows and trial.run.stop_reason == "budget_exhausted":
            assert [query["round"] for query in trial.queries] == [1] * 4 + [2] * 4 + [3] * 2


def ends_with_the_pool(case: Case) -> None:
    """A budget larger than the pool ends the trial, and no row is asked about twice."""
    test_rows = [row for row in range(ROWS) if row not in INITIAL_ROWS][7:]
    split = {"test_rows": test_rows, "initial_rows": INITIAL_ROWS}
    if case.settings["scenario"] == "pool":
        trial = case.run_unless_refused(split=split, batch_size=3, budget=100)
        trial = trial or case.run(split=split, budget=100)
        assert trial.run.stop_reason in ("pool_exhausted", "all_found")
        assert len(set(_rows(trial))) == len(_rows(trial)) <= 7


def tells_coinciding_rows_apart(case: Case) -> None:
    """With duplicate rows, it still asks only about distinct rows of the pool."""
    dataset = case.with_features(case.dataset.blocks[0].matrix[np.arange(ROWS) % 6])
    trial = case.run_unless_refused(dataset, batch_size=4, budget=12) or case.run(dataset)
    rows = _rows(trial)
    assert len(set(rows)) == len(rows)
    assert not set(rows) & {*TEST_ROWS, *INITIAL_ROWS}


def starts_cold_and_meets_new_classes(case: Case) -> None:
    """It runs from no labels, from one class, and with a class still unseen."""
    for initial_rows in ([], [1, 7], [1, 2]):
        split = {"test_rows": TEST_ROWS, "initial_rows": initial_rows}
        if trial := case.run_unless_refused(split=split, budget=8):
            assert trial.queries


def ignores_the_test_rows(case: Case) -> None:
    """Changing the test rows and their labels changes no query."""
    if case.settings.get("find") is not None:
        return
    source = np.arange(ROWS)
    source[TEST_ROWS] = 1
    scale = np.where(source == np.arange(ROWS), 1.0, 7.0)
    changed = case.with_features(sparse.diags_array(scale) @ case.dataset.blocks[0].matrix[source])
    targets = tuple(replace(target, values=target.values[source]) for target in changed.targets)
    if is_sparse(matrix := changed.blocks[0].matrix):
        matrix.sort_indices()
    assert case.run(replace(changed, targets=targets)).queries == case.run().queries


def takes_dense_and_sparse_or_refuses(case: Case) -> None:
    """It runs on the other kind of matrix, unless its `needs` rule that out."""
    matrix = case.dataset.blocks[0].matrix
    if case.dataset.blocks[0].kind is not BlockKind.WORDS:
        other = dense(matrix) if is_sparse(matrix) else sparse.csr_array(matrix)
        if trial := case.run_unless_refused(case.with_features(other)):
            assert trial.queries


def scores_each_row_by_itself(case: Case) -> None:
    """`score` gives one number a candidate, which the other candidates do not affect."""
    strategy, state = ByName(Strategy).parse(case.strategy), case.start().run.state
    if strategy.scores_rows:
        together = state.score_block(strategy, state.pool[:9])
        apart = [state.score_block(strategy, state.pool[part]) for part in (slice(4), slice(4, 9))]
        np.testing.assert_allclose(together, np.concatenate(apart), rtol=1e-6, atol=1e-7)


def scores_the_same_on_another_worker(case: Case) -> None:
    """Where a round is cut into blocks, a replay of the log that starts from the last agrees."""
    owner = case.start(budget=3)

    def share(step: ScoringStep) -> list[Floats]:
        theirs: dict[int, Floats] = {}

        def take_over(replayed: ScoringStep) -> list[Floats]:
            blocks = range(replayed.block_count)
            scores = {block: replayed.compute(block) for block in reversed(blocks)}
            if replayed.call == step.call:
                theirs.update(scores)
            return [scores[block] for block in blocks]

        helper = case.start(budget=3)
        helper.replay(owner.queries, owner.curve)
        helper.run.state.sharer = take_over
        helper.run.ask()
        ours = compute_alone(step)
        np.testing.assert_equal(theirs, dict(enumerate(ours)))
        return ours

    owner.run.state.sharer = share
    owner.finish()


def records_its_metric(case: Case) -> None:
    """The metric has a finite value in every round."""
    if metric := case.settings.get("metric"):
        trial = case.run()
        assert np.isfinite(trial.curve[metric]).sum() == trial.rounds + 1


def keeps_a_column_for_an_unseen_class(case: Case) -> None:
    """Probabilities are shaped `(rows, all classes)`, sum to 1, and agree with `predict`."""
    split = {"test_rows": TEST_ROWS, "initial_rows": [1, 2, 5, 7]}
    state = case.start(split=split).run.state
    if state.evidence.class_count and PROBABILITIES in state.learner.provides:
        probabilities = state.model.predict_proba(state.pool)
        assert probabilities.shape == (len(state.pool), state.evidence.class_count)
        assert probabilities.min() >= 0
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        np.testing.assert_equal(state.model.predict(state.pool), probabilities.argmax(axis=1))


def predicts_an_empty_pool(case: Case) -> None:
    """`predict` accepts zero rows."""
    state = case.start().run.state
    assert len(state.model.predict(state.pool[:0])) == 0


CHECKS: tuple[Callable[[Case], None], ...] = (
    repeats_itself,
    resumes_from_its_log,
    keeps_to_batch_and_budget,
    ends_with_the_pool,
    tells_coinciding_rows_apart,
    starts_cold_and_meets_new_classes,
    ignores_the_test_rows,
    takes_dense_and_sparse_or_refuses,
    scores_each_row_by_itself,
    scores_the_same_on_another_worker,
    records_its_metric,
    keeps_a_column_for_an_unseen_class,
    predicts_an_empty_pool,
)
