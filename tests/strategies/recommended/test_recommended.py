from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, make_blobs

from askwell.datasets.sources.topics import Topics
from askwell.errors import InvalidInput
from askwell.learners.auto import features, model
from askwell.strategies.recommended import advised, strategy
from askwell.strategies.recommended.appraisal import Information
from askwell.strategies.recommended.improvement import expected_gains
from askwell.testing.conformance import CHECKS, case_for
from askwell.testing.trials import dataset_of, simulation

pytestmark = pytest.mark.usefixtures("auto_by_default")

FEATURES, LABELS = make_blobs(120, 3, centers=3, cluster_std=3, random_state=0)
BLOBS = dataset_of(FEATURES, LABELS)
TEXT = Topics(rows=120, dimensions=200, classes=3).load()


@pytest.fixture
def as_if_large(monkeypatch):
    """Even a small pool is then sampled, and screened as a large one is."""
    monkeypatch.setattr(features, "SAMPLE_ROWS", 25)
    monkeypatch.setattr(model, "MOST_TRACKED_VALUES", 0)
    monkeypatch.setattr(advised, "_OFFERED", 12)


def asked(dataset, name="recommended", **spec):
    return [query["row"] for query in simulation(dataset, name, **spec).finish().queries]


def mean_accuracy(dataset, name, repeats=3, **spec):
    trials = [simulation(dataset, name, repeat=at, **spec).finish() for at in range(repeats)]
    return np.mean([trial.curve["accuracy"][-5:] for trial in trials])


def test_information_is_what_plain_conditioning_gives():
    spread = np.random.default_rng(0).normal(size=(7, 7))
    covariance, stakes = spread @ spread.T, np.random.default_rng(1).random((3, 7))
    information = Information(covariance[:3].astype(np.float32), stakes.astype(np.float32), 0.5)
    information.choose(1)
    left = covariance - np.outer(covariance[1], covariance[1]) / (covariance[1, 1] + 0.5)
    expected = [left[row] ** 2 @ stakes[row] / (left[row, row] + 0.5) for row in (0, 2)]
    np.testing.assert_allclose(information.worths()[[0, 2]], expected, rtol=1e-4)


def test_expected_gains_by_hand():
    # Label 0 (chance 3/4) changes nothing. Label 1 turns the second target to class 1, and its
    # logits by 0.5·(-3/4, 3/4), which takes its chances from (0.6, 0.4) to (0.42, 0.58).
    # That target stands for three rows.
    gains = expected_gains(
        np.array([[[0, 0], [0, 1]]]),
        np.array([0, 0]),
        np.array([[0.9, 0.1], [0.6, 0.4]], np.float32),
        np.array([[0, 1]]),
        np.array([[0.75, 0.25]], np.float32),
        np.array([[0.1, 0.5]], np.float32),
        np.array([1, 3], np.float32),
    )
    assert gains == pytest.approx([3 * (0.58 - 0.42) / 4], abs=1e-6)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("learner", ["auto", "logistic", "naive_bayes"])
def test_it_conforms_on_a_large_pool(as_if_large, learner, check):
    check(case_for("recommended", learner=learner))


@pytest.mark.parametrize("batch_size", [1, 4])
def test_a_cold_start_visits_every_cluster_before_an_outlier(batch_size):
    features, labels = make_blobs(100, centers=10 * np.eye(4), cluster_std=0.5, random_state=0)
    features[1] = -10
    split = {"test_rows": [0], "initial_rows": []}
    rows = asked(dataset_of(features, labels), split=split, budget=4, batch_size=batch_size)
    assert sorted(labels[rows]) == [0, 1, 2, 3]
    assert 1 not in rows


@pytest.mark.parametrize("seed", range(4))
def test_it_looks_for_a_class_that_has_no_label(seed):
    features, labels = load_iris(return_X_y=True)
    split = {"test_rows": [0], "initial_rows": [1, 2, 60, 61]}
    assert 2 in labels[asked(dataset_of(features, labels), split=split, budget=3, seed=seed)]


def test_it_settles_a_boundary_more_finely_than_its_sample_could(as_if_large):
    features = np.linspace(0, 1, 1000)[:, None]
    spec = {"learner": {"name": "logistic", "C": 1e6}, "budget": 20}
    assert mean_accuracy(dataset_of(features, features > 0.9), "recommended", **spec) > 0.996


def test_it_beats_margin_on_digits_and_on_text():
    features, labels = load_digits(return_X_y=True)
    digits, text = dataset_of(features[:500], labels[:500]), Topics(rows=400, topical=0.3).load()
    for dataset, learner in [(digits, "gaussian_process"), (text, "naive_bayes")]:
        spec = {"learner": learner, "budget": 15}
        ours, margin = (mean_accuracy(dataset, name, **spec) for name in ("recommended", "margin"))
        assert ours > margin + 0.02


def test_of_two_copies_it_buys_the_cheaper():
    twice = dataset_of(np.tile(FEATURES, (2, 1)), np.tile(LABELS, 2))
    priced = replace(twice, costs=np.repeat([5.0, 1.0], 120))
    rows = asked(priced, budget=12, oracle={"name": "perfect", "cost": {"by": "column"}})
    assert len(rows) == 12
    assert min(rows) >= 120


def test_a_batch_holds_no_copies():
    copies = dataset_of(np.tile(FEATURES[:20], (6, 1)), np.tile(LABELS[:20], 6))
    assert len({row % 20 for row in asked(copies, budget=5, batch_size=5)}) == 5


def test_a_real_target_is_asked_about_alike_in_any_unit():
    targets = np.sin(FEATURES[:, 0])
    first, second = (asked(dataset_of(FEATURES, targets * unit), budget=8) for unit in (1, 2**-40))
    assert first == second


def test_with_many_labels_another_learner_gets_margin(monkeypatch):
    monkeypatch.setattr(strategy, "MOST_ADVISED_LABELS", 10)
    spec = {"learner": "logistic", "budget": 6}
    assert asked(BLOBS, **spec) == asked(BLOBS, "margin", **spec)


def test_on_a_stream_it_is_variable_uncertainty():
    spec = {"scenario": "stream", "budget": 5}
    assert asked(BLOBS, **spec) == asked(BLOBS, "variable_uncertainty", **spec)


def test_synthesis_is_refused_with_what_would_work():
    with pytest.raises(InvalidInput, match="boundary_synthesis"):
        simulation(BLOBS, "recommended", scenario="synthesis")


@pytest.mark.parametrize(
    ("dataset", "spec"),
    [
        *((BLOBS, {"learner": name}) for name in ("svm", "parzen")),
        (TEXT, {"learner": "naive_bayes_em"}),
        (TEXT, {"oracle": {"name": "perfect", "cost": {"by": "length"}}, "budget": 12}),
        (BLOBS, {"oracle": {"name": "crowd", "combine": "dawid_skene"}, "budget": 18}),
        (BLOBS, {"oracle": {"name": "noisy", "flip": 0.3}}),
        (BLOBS, {"learner": "svm", "scenario": {"name": "stream", "rate": 0.5}}),
        (dataset_of(FEATURES, (FEATURES > 0)[:, [0, 1, 2, 0, 1]]), {}),
        (dataset_of(FEATURES, FEATURES[:, 0]), {"learner": "gaussian_process"}),
        (dataset_of(np.zeros((120, 2)), LABELS), {}),
        (replace(dataset_of(FEATURES, np.arange(120) % 8 == 0), groups=np.arange(120) // 4),
         {"learner": "multiple_instance"}),
    ],
)  # fmt: skip
def test_it_runs_anywhere(as_if_large, dataset, spec):
    rows = asked(dataset, **{"budget": 6, "batch_size": 2} | spec)
    assert len(set(rows)) == len(rows) >= 6
