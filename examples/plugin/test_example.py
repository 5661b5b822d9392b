"""Run with `pytest` once the plug-in is installed."""

import pytest

from askwell.catalog import catalog
from askwell.testing.conformance import CHECKS, case_for


def test_the_catalogue_lists_all_four():
    assert "impurity" in [entry.name for entry in catalog().strategies]
    assert "centroids" in [entry.name for entry in catalog().learners]
    assert "enough_of_each" in [entry.name for entry in catalog().stopping_rules]
    assert "worst_recall" in [entry.name for entry in catalog().metrics]


@pytest.mark.parametrize("check", CHECKS)
def test_the_strategy_conforms(check):
    check(case_for("impurity"))


@pytest.mark.parametrize("check", CHECKS)
def test_the_learner_conforms(check):
    check(case_for(learner="centroids"))


@pytest.mark.parametrize("check", CHECKS)
def test_the_stopping_rule_conforms(check):
    check(case_for(watch="enough_of_each"))


@pytest.mark.parametrize("check", CHECKS)
def test_the_metric_conforms(check):
    check(case_for(metric="worst_recall"))


def test_the_stopping_rule_ends_a_trial():
    trial = case_for("random").run(stop_when={"name": "enough_of_each", "labels": 4}, budget=40)
    assert trial.run.stop_reason == "enough_of_each"
    assert trial.run.state.evidence.label_counts.min() == 4
