"""Costs and several tasks."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression, Ridge

from askwell.core.dataset import BlockKind
from askwell.strategies.wrappers.tasks import ranks
from askwell.testing.trials import dataset_of, simulation

FEATURES = np.random.default_rng(0).normal(size=(80, 3))
LABELS = (FEATURES[:, :2] > 0).astype(int)
ONE_TASK, TWO_TASKS = dataset_of(FEATURES, LABELS[:, 0]), dataset_of(FEATURES, LABELS)
COSTS = np.exp(FEATURES[:, 2] / 2)


def start(dataset, strategy, initial=10, **spec):
    split = {"test_rows": list(range(60, 80)), "initial_rows": list(range(initial))}
    return simulation(
        dataset, strategy, **{"split": split, "preprocess": "none", "budget": 9} | spec
    )


def asked(trial):
    return [query["row"] for query in trial.finish().queries]


def margins(task, known):
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    chances = model.fit(FEATURES[known], LABELS[known, task]).predict_proba(FEATURES[:60])
    return np.where(np.isin(np.arange(60), known), -1, 2 * chances.min(axis=1))


@pytest.mark.parametrize("base", ["margin", "min_hyperplane", "eer", "mcpal"])
def test_equal_costs_preserve_the_ranking(base):
    spec = {"oracle": {"name": "perfect", "cost": 1.5}, "batch_size": 2}
    wrapped = start(ONE_TASK, {"name": "per_cost", "base": base}, **spec)
    assert asked(wrapped) == asked(start(ONE_TASK, base, **spec))


def test_known_costs_divide_the_scores():
    (query,) = start(replace(ONE_TASK, costs=COSTS), "per_cost").run.ask()
    expected = margins(0, np.arange(10)) / COSTS[:60]
    assert (query.row, query.score) == (expected.argmax(), pytest.approx(expected.max(), rel=1e-4))


def test_negative_scores_are_shifted_so_that_a_high_cost_never_helps():
    dataset = dataset_of([[-4], [4], [1], [1], [3], [0]], [0, 1, 1, 1, 1, 0])
    dataset = replace(dataset, costs=np.array([1, 1, 5, 1, 1, 1.0]))
    split = {"test_rows": [5], "initial_rows": [0, 1]}
    strategy = {"name": "per_cost", "base": "min_hyperplane"}
    assert asked(start(dataset, strategy, split=split, batch_size=3)) == [3, 2, 4]


@pytest.mark.parametrize("observed", [0, 4, 10])
def test_learned_costs_are_one_then_the_mean_then_a_ridge_fit(observed):
    strategy = {"name": "per_cost", "costs": "learned"}
    state = start(replace(ONE_TASK, costs=COSTS), strategy, observed).run.state
    paid = COSTS[:observed]
    expected = paid.mean() if observed else 1
    if observed >= 5:
        logs = Ridge().fit(FEATURES[:observed], np.log(paid)).predict(FEATURES[state.pool.rows])
        expected = np.exp(logs).clip(paid.min(), paid.max())
    np.testing.assert_allclose(state.plan.strategy.expected_costs(state, state.pool), expected)


def test_the_cost_of_a_text_is_learned_although_its_features_have_unit_length():
    generator = np.random.default_rng(0)
    counts = generator.poisson(
        np.geomspace(0.01, 0.3, 80)[generator.permutation(80), None], (80, 400)
    )
    dataset = dataset_of(sparse.csr_array(counts), np.arange(80) % 2, BlockKind.WORDS)
    dataset = replace(dataset, text_lengths=counts.sum(axis=1))
    spec = {"oracle": {"name": "perfect", "cost": "length"}, "preprocess": "auto"}
    state = start(dataset, {"name": "per_cost", "costs": "learned"}, **spec).run.state
    predicted = state.plan.strategy.expected_costs(state, state.pool)
    assert np.corrcoef(predicted, state.prices.by_row[state.pool.rows])[0, 1] > 0.9


def test_tasks_choose_in_turn():
    known = list(range(10))
    for turn in range(4):
        known.append(margins(turn % 2, known).argmax())
    assert asked(start(TWO_TASKS, "alternating", budget=4)) == known[10:]


def test_the_smallest_sum_of_ranks_wins():
    assert (ranks(np.array([9.0, 8, 7])) + ranks(np.array([1.0, 3, 2]))).tolist() == [4, 3, 5]
    assert ranks(np.array([2, 5, 2, -np.inf])).tolist() == [2.5, 1, 2.5, 4]
    sums = sum(rankdata(-margins(task, np.arange(10))) for task in (0, 1))
    (query,) = start(TWO_TASKS, "rank_combination").run.ask()
    assert sums[query.row] == sums.min() == -query.score


@pytest.mark.parametrize("strategy", ["alternating", "rank_combination"])
def test_a_task_with_one_class_so_far_leaves_the_choice_to_the_others(strategy):
    labels = np.column_stack([np.arange(80) >= 60, LABELS[:, 0]])
    assert asked(start(dataset_of(FEATURES, labels), strategy)) == asked(start(ONE_TASK, "margin"))


def test_curves_run_for_each_task_and_on_average():
    trial, alone = start(TWO_TASKS, "random").finish(), start(ONE_TASK, "random").finish()
    curve = trial.curve
    assert curve["accuracy:y0"] == alone.curve["accuracy"] != curve["accuracy:y1"]
    np.testing.assert_allclose(
        curve["accuracy"], np.add(curve["accuracy:y0"], curve["accuracy:y1"]) / 2
    )
    first = trial.queries[0]
    assert first["answer"] == dict(zip(("y0", "y1"), map(str, LABELS[first["row"]]), strict=True))


def test_a_rule_fires_once_it_has_for_every_task():
    def fires_at(dataset):
        rule = {"name": "min_expected_error", "threshold": 0.225, "trust": 0}
        (stop,) = start(dataset, "random", budget=50, watch=rule).finish().run.stops.values()
        return stop.round

    alone = [fires_at(dataset_of(FEATURES, column)) for column in LABELS.T]
    assert alone[0] != alone[1]
    for labels in (LABELS, LABELS[:, ::-1]):
        assert fires_at(dataset_of(FEATURES, labels)) == max(alone)


@pytest.mark.parametrize("order", [("per_cost", "rank_combination"), ("alternating", "per_cost")])
def test_costs_and_tasks_nest_either_way(order):
    dataset = replace(TWO_TASKS, costs=COSTS)
    nested = asked(start(dataset, {"name": order[0], "base": order[1]}))
    assert COSTS[nested].mean() < COSTS[asked(start(dataset, "alternating"))].mean()
