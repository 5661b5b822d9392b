from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from askwell.learners.multiple_instance import softmax_pooling
from askwell.testing.trials import dataset_of, simulation

GROUPS = np.arange(200) // 5
LABELS = ((GROUPS % 2 == 1) & (np.arange(200) % 5 == GROUPS % 5)).astype(int)
FEATURES = np.random.default_rng(0).normal(size=(200, 3)) + 4 * LABELS[:, None] * [1, 0, 0]
DATASET = replace(dataset_of(FEATURES, LABELS), groups=GROUPS)


def start(strategy, dataset=DATASET, **spec):
    spec = {"learner": "multiple_instance", "preprocess": "none", "budget": 8} | spec
    return simulation(dataset, strategy, split={"test_rows": list(range(140, 200))}, **spec)


def bag_output(outputs):
    return softmax(2.5 * outputs) @ outputs


def outputs_of(weights):
    return expit(FEATURES @ weights[:-1] + weights[-1])


def test_influences_sum_to_one_and_match_finite_differences():
    outputs = np.array([0.1, 0.9, 0.4, 0.7, 0.3])
    bag_outputs, influences = softmax_pooling(outputs, np.array([0, 1, 0, 0, 1]), 2.5)
    assert bag_outputs[0] == pytest.approx(bag_output(outputs[[0, 2, 3]]))
    assert influences[[0, 2, 3]].sum() == pytest.approx(1)
    np.testing.assert_allclose(influences[[1, 4]], approx_fprime(outputs[[1, 4]], bag_output), 1e-5)


def test_the_fit_minimises_the_errors_of_bags_and_of_answered_rows():
    state = start("random").finish().run.state

    def objective(weights):
        outputs, rows = outputs_of(weights), state.evidence.rows
        errors = [bag_output(outputs[bag == GROUPS]) - bag % 2 for bag in range(28)]
        errors += list(outputs[rows] - LABELS[rows])
        return np.square(errors).sum() / 2 + 0.001 * weights @ weights

    anywhere = np.array([0.5, -0.2, 0.1, -1])
    loss, gradient = state.learner.loss(anywhere, state.evidence)
    assert loss == pytest.approx(objective(anywhere))
    np.testing.assert_allclose(gradient, approx_fprime(anywhere, objective), atol=1e-5)
    assert np.abs(approx_fprime(state.model.weights, objective)).max() < 2e-3


def test_it_starts_from_bag_labels_and_is_judged_on_bags():
    trial = start("mi_uncertainty")
    outputs = outputs_of(trial.run.state.model.weights)
    bag_outputs = [bag_output(outputs[bag == GROUPS]) for bag in range(28, 40)]
    trial.finish()
    assert trial.curve["labels"][0] == 0
    assert trial.curve["log_loss"][0] == pytest.approx(log_loss([0, 1] * 6, bag_outputs))
    assert trial.curve["accuracy"][0] >= 10 / 12


def test_scores_follow_their_formulas():
    for name in ("mi_uncertainty", "mi_gradient_length"):
        state = start(name).run.state
        outputs = outputs_of(state.model.weights)[5:10]
        expected = (
            2 * (outputs * (1 - outputs)) ** 2 * np.sqrt((FEATURES[5:10] ** 2).sum(axis=1) + 1)
        )
        if name == "mi_uncertainty":
            expected = approx_fprime(outputs, bag_output) * 2 * outputs * (1 - outputs)
        scores = state.plan.strategy.score(state, state.pool[:5])
        np.testing.assert_allclose(scores, expected, rtol=1e-4)


@pytest.mark.parametrize("strategy", ["random", "margin", "mi_gradient_length"])
def test_only_rows_of_positive_bags_are_asked_about(strategy):
    trial = start(strategy, budget=500, batch_size=30).finish()
    assert sorted(query["row"] for query in trial.queries) == [*np.flatnonzero(GROUPS[:140] % 2)]
    assert trial.run.stop_reason == "pool_exhausted"


def test_either_class_can_be_the_positive_one():
    flipped = replace(dataset_of(FEATURES, np.where(LABELS, "active", "inert")), groups=GROUPS)
    named = start("mi_uncertainty", flipped, scenario={"name": "bags", "positive": "active"})
    first, second = start("mi_uncertainty").finish(), named.finish()
    assert [query["row"] for query in first.queries] == [query["row"] for query in second.queries]
    np.testing.assert_allclose(first.curve["log_loss"], second.curve["log_loss"])
