from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.svm import SVC

from askwell.errors import InvalidInput
from askwell.evaluation.search import SearchProgress
from askwell.testing.trials import dataset_of, simulation
from tests.support.reviews import review

ORDER = [1, 0, 1, 0, 0, 0, 1, 0, 0, 0]


def progress(read):
    search = SearchProgress(np.array([1, 0, *ORDER], bool), [(0, True), (1, False)])
    for row in range(read):
        search.add(2 + row, bool(ORDER[row]))
    return search


def test_the_scores_of_an_order_are_those_of_the_field():
    search = progress(7)
    assert search.recall_loss == pytest.approx(0.23809523809523808)  # By `asreview.metrics.loss`.
    assert search.average_precision == pytest.approx(average_precision_score(ORDER, -np.arange(10)))
    assert (search.recall, search.wss_95) == (1, pytest.approx(3 / 12 - 0.05))
    assert (progress(0).recall, progress(0).recall_loss) == (0.25, 0.5)
    assert np.isnan(progress(6).wss_95)


def test_a_wanted_row_that_is_mislabelled_is_not_found():
    search = SearchProgress(np.array([1, 1, 0], bool), [(0, True)])
    search.add(1, False)
    assert (search.recall, search.is_complete) == (0.5, True)


def test_a_search_starts_from_one_of_each_and_ends_with_the_last_find():
    trial = simulation(review(), "recommended", find="yes", learner="auto").finish()
    assert sorted(answer.label for answer in trial.run.state.history.initial) == [0, 1]
    assert (trial.run.stop_reason, trial.queries[-1]["answer"]) == ("all_found", "yes")
    finds = np.cumsum([1] + [query["answer"] == "yes" for query in trial.queries])
    assert trial.curve["recall"] == pytest.approx(finds / 20)
    assert trial.curve["labels"][-1] < 120


def test_any_one_of_several_classes_can_be_found_in_batches():
    labels = np.arange(300) % 10
    features = np.eye(10)[labels] + np.random.default_rng(0).normal(0, 0.2, (300, 10))
    spec = {"find": 7, "learner": "auto", "batch_size": 8, "budget": 24}
    trial = simulation(dataset_of(features, labels), "recommended", **spec).finish()
    assert trial.curve["labels"] == [2, 10, 18, 26]
    assert [query["answer"] for query in trial.queries].count("7") >= 18


def test_recommended_reads_the_cheap_finds_first():
    dataset = replace(review(), costs=np.where(np.arange(200) < 100, 20.0, 1.0))
    spec = {"find": "yes", "learner": "auto"}
    thrifty, plain = (
        simulation(dataset, name, **spec).finish().curve for name in ("recommended", "relevance")
    )
    half = [curve["cost"][np.searchsorted(curve["recall"], 0.45)] for curve in (thrifty, plain)]
    assert half[0] < half[1]


@pytest.mark.parametrize(
    ("learner", "peer"),
    [
        ("logistic", LogisticRegression(tol=1e-10)),
        ("svm", SVC(gamma=1 / 3, tol=1e-8)),
        ({"name": "gradient_boosting", "stages": 3, "depth": 1}, None),
    ],
)
def test_learners_weigh_the_class_to_find(learner, peer):
    features = np.random.default_rng(0).normal(size=(300, 3))
    dataset = dataset_of(features, features[:, 0] + np.sin(np.arange(300)) > 1.7)
    spec = {"find": "True", "learner": learner, "preprocess": "none", "budget": 70}
    trial = simulation(dataset, "random", **spec, watch="recall_target")
    while trial.step():
        model = trial.run.state.model
    rows, labels = model.evidence.rows, model.evidence.labels
    weight = model.evidence.wanted_weight
    assert 1 < weight <= (labels == 0).sum() / labels.sum() < 2 * weight
    peer = peer or GradientBoostingClassifier(n_estimators=3, max_depth=1)
    peer.fit(features[rows], labels, sample_weight=np.where(labels, weight, 1))
    pool = model.evidence.problem.points
    if learner == "svm":
        ours, theirs = model.decision_values(pool)[:, 1], peer.decision_function(features)
    else:
        ours, theirs = model.predict_proba(pool), peer.predict_proba(features)
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize(
    ("spec", "field", "words"),
    [
        ({"find": "Yes"}, "find", "no row of class 'Yes'"),
        ({"find": "yes", "split": {"test": 0.2}}, "split.test", "no test rows"),
        ({"find": "yes", "split": {"test_rows": [1]}}, "split.test_rows", "no test rows"),
        ({"find": "yes", "metric": "accuracy"}, "metric", "recall"),
        ({"find": "yes", "scenario": "stream"}, "scenario", "searches a pool"),
        ({"split": {"initial_rows": [1]}}, "split.test_rows", "at least one row"),
        ({"stop_when": "recall_target"}, "stop_when.0", "set `find`"),
        ({"metric": "recall"}, "metric", "a class to `find`"),
        ({"budget": None}, "budget", "give a number"),
    ],
)
def test_what_is_at_odds_with_a_search_is_refused(spec, field, words):
    with pytest.raises(InvalidInput) as refusal:
        simulation(review(40), "random", **spec)
    assert words in dict(refusal.value.errors)[field]
