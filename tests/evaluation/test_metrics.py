from typing import Literal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from askwell.core import component
from askwell.core.capabilities import CLASSES, PROBABILITIES
from askwell.core.learner import Learner, Model
from askwell.evaluation.areas import area
from askwell.evaluation.metric import Metric
from askwell.evaluation.scores import label_scores, probability_scores, regression_scores
from askwell.testing.trials import dataset_of, simulation


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(6, 40) | st.just(1500))
def test_scores_match_scikit_learn_with_ties_and_absent_classes(seed, classes, rows):
    generator = np.random.default_rng(seed)
    truth = np.append([0, 1], generator.integers(classes, size=rows - 2))
    weights = generator.integers(3, size=(rows, classes)) + np.eye(classes)[0]
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    predicted = probabilities.argmax(axis=1)

    assert label_scores(truth, predicted, classes) == pytest.approx(
        (
            metrics.accuracy_score(truth, predicted),
            metrics.balanced_accuracy_score(truth, predicted),
            metrics.f1_score(truth, predicted, average="macro"),
        )
    )
    curves = [metrics.roc_auc_score(truth == at, probabilities[:, at]) for at in np.unique(truth)]
    loss = metrics.log_loss(truth, probabilities, labels=range(classes))
    ranked = [seed % 2] if classes == 2 else np.unique(truth)
    precise = [metrics.average_precision_score(truth == at, probabilities[:, at]) for at in ranked]
    expected = np.mean(curves), np.mean(precise), loss
    assert probability_scores(truth, probabilities, seed % 2) == pytest.approx(expected)


def test_regression_scores_by_hand():
    truth, predicted = np.array([1.0, 2.0, 3.0]), np.array([1.0, 2.0, 4.0])
    assert regression_scores(truth, predicted) == pytest.approx(((1 / 3) ** 0.5, 0.5))
    assert np.isnan(regression_scores(np.full(3, 0.1), predicted)[1])


def test_an_area_carries_the_last_value_on_to_the_budget():
    cost, values = np.array([10.0, 11.0, 13.0]), np.array([0.5, 0.7, 0.9])
    assert area(cost, values, 3) == pytest.approx((0.6 + 2 * 0.8) / 3)
    assert area(cost, values, 5) == pytest.approx((0.6 + 2 * 0.8 + 2 * 0.9) / 5)
    assert area(cost, values, 2) == pytest.approx((0.6 + 0.75) / 2)


def test_an_undefined_metric_is_null_with_a_reason(api):
    split = {"test_rows": [0, 1, 2], "initial_rows": [3, 60, 120]}
    spec = {"datasets": ["iris"], "strategies": ["margin"], "repeats": 1, "budget": 2}
    (trial,) = api.trials(api.finish(**spec, split=split))
    assert trial["curve"]["roc_auc"] == [None] * 3
    assert trial["undefined"] == dict.fromkeys(
        ["average_precision", "roc_auc"], "the test rows hold only one class"
    )
    assert trial["curve"]["accuracy"] == [1.0] * 3


@pytest.mark.parametrize(("rare", "metric"), [(2, "balanced_accuracy"), (40, "accuracy")])
def test_a_constant_guess_cannot_win_the_default_metric(api, rare, metric):
    lines = [f"{row * 7 % 13},{row * 5 % 11}.5,{'ab'[row % 100 < rare]}" for row in range(500)]
    dataset = api.upload("a.csv", "\n".join(["u,v,label", *lines])).json()["id"]
    experiment = api.submit(datasets=[dataset], strategies=["random"])
    assert api.fetch(f"/experiments/{experiment}")["spec"]["metric"] == metric


def test_the_scores_of_a_constant_guess_by_hand():
    dataset = dataset_of(np.arange(100.0)[:, None], [0] * 10 + [1] * 90)
    log_loss = -0.1 * np.log(0.1) - 0.9 * np.log(0.9)
    assert simulation(dataset, "random").constant_scores == pytest.approx(
        {"accuracy": 0.9, "balanced_accuracy": 0.5, "macro_f1": 0.9 / 1.9}
        | {"roc_auc": 0.5, "average_precision": 0.1, "log_loss": log_loss}
    )


@pytest.mark.parametrize(("oracle", "pool_cost"), [({}, 95), ({"cost": 2}, 190)])
def test_a_budget_past_the_pool_gives_the_area_of_the_pool(api, oracle, pool_cost):
    def mean(budget):
        spec = {"datasets": ["iris"], "strategies": ["margin"], "repeats": 1, "batch_size": 19}
        experiment = api.finish(**spec, budget=budget, oracle={"name": "perfect", **oracle})
        return api.fetch(f"/experiments/{experiment}/dashboard")["datasets"][0]["arms"][0]["area"]

    assert mean(5000) == mean(pool_cost)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"budget": 0.5}, "budget"),
        ({"budget": 2, "oracle": {"name": "perfect", "cost": 3}}, "budget"),
        ({"split": {"initial": 105}}, "split"),
    ],
)
def test_a_specification_that_allows_no_query_is_refused(api, changes, field):
    reply = api.post(
        "/experiments", json={"datasets": ["iris"], "strategies": ["margin"]} | changes
    )
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, field)


def test_a_new_metric_is_recorded_where_it_is_named(api, monkeypatch):
    monkeypatch.setitem(component._registry, "metric", dict(component._registry["metric"]))

    class ErrorRate(Metric):
        """The share of mistakes."""

        name: Literal["error_rate"] = "error_rate"
        needs = frozenset({CLASSES})
        higher_is_better = False

        def score(self, predictions):
            return np.mean(predictions.truth != predictions.predicted)

    spec = {"datasets": ["iris"], "strategies": ["margin"], "repeats": 1, "budget": 3}
    experiment = api.finish(**spec, metric="error_rate")
    curve = api.trials(experiment)[0]["curve"]
    assert curve["error_rate"] == pytest.approx(1 - np.array(curve["accuracy"]))
    reply = api.fetch(f"/experiments/{experiment}/dashboard")
    assert (reply["metric_title"], reply["higher_is_better"]) == ("error rate", False)
    assert "error_rate" not in api.trials(api.finish(**spec))[0]["curve"]


def trial_with_plug_in(monkeypatch, convert, capabilities=(PROBABILITIES,)):
    """Its learner gives the features as probabilities. The test rows are enough to be sorted."""
    monkeypatch.setitem(component._registry, "learner", dict(component._registry["learner"]))

    class EchoModel(Model):
        def predict_proba(self, points):
            return convert(points.matrix)

    class Echo(Learner):
        name: Literal["echo"] = "echo"
        provides = frozenset(capabilities)

        def fit(self, evidence, previous=None):
            return EchoModel(self, evidence)

    labels, generator = np.arange(810) % 3, np.random.default_rng(0)
    features = np.array([generator.dirichlet(1 + np.eye(3)[label]) for label in labels])
    split = {"test_rows": list(range(10, 810)), "initial_rows": [0, 1, 2]}
    settings = {"learner": "echo", "split": split, "budget": 1, "preprocess": "none"}
    trial = simulation(dataset_of(features, labels), "random", **settings).finish()
    return trial, labels[10:], features[10:]


@pytest.mark.parametrize("convert", [np.float32, pd.DataFrame])
def test_a_plug_in_may_give_probabilities_in_any_array(monkeypatch, convert):
    trial, truth, probabilities = trial_with_plug_in(monkeypatch, convert)
    expected = metrics.roc_auc_score(truth, probabilities, multi_class="ovr")
    assert trial.curve["roc_auc"][-1] == pytest.approx(expected)
    pool, model = trial.run.state.pool, trial.run.state.model
    np.testing.assert_equal(model.predict(pool), pool.matrix.argmax(axis=1))


def test_probabilities_that_lack_a_class_are_an_error(monkeypatch):
    with pytest.raises(
        ValueError, match=r"echo's predict_proba .* \(800, 3\), but gave \(800, 2\)"
    ):
        trial_with_plug_in(monkeypatch, lambda probabilities: probabilities[:, :2])


def test_a_class_code_that_does_not_exist_is_an_error(monkeypatch):
    with pytest.raises(ValueError, match="echo's predict must give a class code from 0 to 2"):
        trial_with_plug_in(monkeypatch, lambda given: np.hstack([given, 2 * given]), ())
