from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

from askwell.core.capabilities import PROBABILITIES
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.queries import Answer, Kind, Query
from askwell.core.randomness import Randomness
from askwell.core.run import Plan, Run
from askwell.core.stopping import Stop
from askwell.datasets.sources.topics import Topics
from askwell.errors import InvalidInput
from askwell.scenarios.pool import Pool
from askwell.stopping.checkpoints import kappa
from askwell.stopping.confidence import MinExpectedError, OverallUncertainty
from askwell.stopping.cost_performance import CostPerformance
from askwell.stopping.stability import ClassificationChange, StablePredictions
from askwell.strategies.random import Random
from askwell.testing.trials import simulation, state_of

ROWS = 200


@dataclass
class Script:
    """Stands for a learner whose predictions are given, as a function of the labels bought."""

    beliefs: object
    fits: int = 0
    provides: ClassVar = frozenset({PROBABILITIES})
    warm_starts: ClassVar = False
    can_fit = Learner.can_fit

    def fit_or_guess(self, evidence, previous=None):
        self.fits += 1
        model = Model(self, evidence)
        first = np.broadcast_to(self.beliefs(len(evidence) - 2), ROWS)
        model.predict_proba = lambda points: np.column_stack([first, 1 - first])[points.rows]
        return model


def started(rule, learner, classes=2):
    problem = Problem(Points(np.zeros((ROWS, 1))), np.arange(ROWS), (classes,), Randomness(0, 0))
    initial = (Answer(Query(0), 0), Answer(Query(1), 1))
    return Run(Plan(learner, Random(), Pool(), stop_when=(rule,)), problem, initial)


def stop_of(rule, learner, batch=1, classes=2):
    run = started(rule, learner, classes)
    for first in range(2, 150, batch):
        if not run.stop_reason:
            run.tell(Answer(Query(row), 0) for row in range(first, first + batch))
    return run.stops.get(rule.name)


def test_kappa_of_worked_examples():
    assert kappa(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 0])) == pytest.approx(0.5)
    assert kappa(np.zeros(3, int), np.zeros(3, int)) == 1
    assert kappa(np.zeros(3, int), np.ones(3, int)) == 0


def test_stability_needs_a_full_window_and_fits_only_at_checkpoints():
    learner = Script(lambda labels: 1.0 * (np.arange(ROWS) < min(40 + labels, 80)))
    # The predictions last change at 40 labels; 60, 80 and 100 each agree with the one before.
    assert stop_of(StablePredictions(trust=0), learner) == Stop(100, 100)
    assert learner.fits == 6


def test_checkpoints_are_at_least_every_labels_apart():
    assert stop_of(StablePredictions(window=1, trust=0), Script(lambda _: 1.0), batch=7) == Stop(
        3, 3
    )


def test_a_change_counts_only_on_rows_still_in_the_pool():
    def flipping(row):
        return Script(lambda labels: 1.0 * ((np.arange(ROWS) == row) & (labels // 20 % 2 == 1)))

    assert stop_of(ClassificationChange(trust=0), flipping(50)) == Stop(60, 60)
    assert stop_of(ClassificationChange(trust=0), flipping(199)) is None


def test_confidence_rules_fire_at_their_thresholds():
    def learner():
        return Script(lambda labels: min(0.9005 + labels / 1000, 1.0))

    assert stop_of(MinExpectedError(trust=0), learner()) == Stop(50, 50)
    # The entropy of (0.9935, 0.0065) is 0.0566 bits, and that of (0.9945, 0.0055) is 0.0492.
    assert stop_of(OverallUncertainty(threshold=0.05, trust=0), learner()) == Stop(94, 94)


def test_no_rule_fires_while_a_class_is_unseen_and_a_word_can_name_it():
    assert stop_of(MinExpectedError(trust=0), Script(lambda _: 1.0), classes=3) is None
    run = started(MinExpectedError(trust=0), Script(lambda _: 1.0), classes=3)
    run.tell([Answer(Query(kind=Kind.FEATURE, features=(0,)), (2,))])
    assert run.stop_reason == "min_expected_error"


def test_skips_and_irrelevant_words_are_no_sign_of_stability():
    run = started(StablePredictions(every=2, window=1, trust=0), Script(lambda _: 1.0))
    run.tell([Answer(Query(2), None), Answer(Query(3), None)])
    run.tell([Answer(Query(kind=Kind.FEATURE, features=(0,)), label) for label in (None, ())])
    assert not run.stops


@pytest.mark.parametrize(
    "rule",
    [
        StablePredictions,
        ClassificationChange,
        MinExpectedError,
        OverallUncertainty,
        CostPerformance,
    ],
)
def test_a_model_that_is_sure_of_one_class_for_every_row_is_not_trusted(rule):
    assert stop_of(rule(), Script(lambda _: 1.0)) is None


def test_a_sure_model_is_trusted_once_doubling_its_labels_changes_nothing():
    def settling_at(last):
        return Script(lambda labels: 1.0 * (np.arange(ROWS) < (100 if labels >= last else 30)))

    assert stop_of(MinExpectedError(), settling_at(0)) == Stop(40, 40)
    # It changes at 30 labels, two of them initial. The next snapshot is at most a tenth later.
    assert 70 <= 2 + stop_of(MinExpectedError(), settling_at(28)).round <= 73


def test_a_peak_falls_when_later_models_contradict_it():
    def beliefs(labels):
        edge = 20 if labels < 40 else 120
        return np.where(np.arange(ROWS) < edge, 1, 0) * (1 if labels < 40 else 0.8)

    assert stop_of(CostPerformance(), Script(beliefs), batch=20).kept_round >= 2


def test_agreeing_on_rows_with_labels_does_not_uphold_a_peak():
    def beliefs(labels):
        """Of the rare class it knows 10 labelled rows, and finds others at 40 and 60 labels."""
        rows = np.arange(ROWS)
        return 1.0 * ((rows >= 10) & (rows < ROWS - np.clip(labels // 20 - 1, 0, 2)))

    assert stop_of(CostPerformance(), Script(beliefs)) == Stop(100, 60)


def test_cost_performance_returns_the_peak():
    performance = (0.5, 0.60, 0.70, 0.75, 0.755, 0.757, 0.758, 0.9, 0.9)
    learner = Script(lambda labels: performance[labels // 10])
    rule = CostPerformance(every=10, patience=3, estimate="confidence")
    assert stop_of(rule, learner, batch=10) == Stop(6, 3)


def test_a_sure_model_is_not_kept_while_its_predictions_still_move():
    edges = (20, 100, 140, 160, 162, 163, 163, 163)
    learner = Script(lambda labels: 1.0 * (np.arange(ROWS) < edges[labels // 20]))
    # The estimates are 0.5, 0.8, 0.9, 0.95, 0.995, 0.9975 and 1; twenty labels cost 0.02.
    assert stop_of(CostPerformance(), learner, batch=20) == Stop(6, 4)
    assert stop_of(CostPerformance(estimate="confidence"), learner, batch=20) == Stop(2, 0)


def test_cross_validation_misses_only_the_row_among_the_other_class():
    places = np.array([[0.0], [1], [2], [3], [4], [20], [21], [22], [23], [-9]])
    learner = {"name": "knn", "neighbours": 1}
    state = state_of(places, [0] * 5 + [1] * 5, list(range(10)), learner=learner)
    assert CostPerformance(estimate="cross_validation").performance(state) == pytest.approx(0.9)


def test_a_watched_rule_fires_where_an_obeyed_one_ends_the_trial():
    dataset, rule = Topics(rows=300).load(), {"name": "cost_performance", "every": 5, "price": 0.01}
    watched = simulation(dataset, "min_hyperplane", learner="svm", watch=rule).finish()
    obeyed = simulation(dataset, "min_hyperplane", learner="svm", stop_when=rule).finish()
    assert (watched.run.stop_reason, watched.rounds) == ("budget_exhausted", 100)
    assert obeyed.run.stop_reason == "cost_performance"
    assert obeyed.rounds == watched.run.stops["cost_performance"].round < 100


@pytest.mark.parametrize(
    "rule", ["overall_uncertainty", {"name": "cost_performance", "estimate": "confidence"}]
)
def test_confidence_needs_probabilities(rule):
    with pytest.raises(InvalidInput, match="probabilities"):
        simulation(Topics(rows=50).load(), "random", learner="svm", watch=rule)
