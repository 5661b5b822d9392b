from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import load_digits, load_iris, make_blobs

from askwell.datasets.sources.topics import Topics
from askwell.errors import InvalidInput
from askwell.geometry import kernels
from askwell.strategies.recommended import strategy
from askwell.strategies.recommended.adviser import Adviser
from askwell.strategies.recommended.appraisal import expected_gains
from askwell.strategies.recommended.processes import NOISES, processes_of
from askwell.testing.conformance import CHECKS, case_for
from askwell.testing.trials import dataset_of, simulation, state_of

FEATURES, LABELS = make_blobs(120, 3, centers=3, cluster_std=3, random_state=0)
BLOBS = dataset_of(FEATURES, LABELS)
TEXT = Topics(rows=120, dimensions=200, classes=3).load()


@pytest.fixture
def few_anchors(monkeypatch):
    """Most rows of even a small pool are then beyond the anchors."""
    monkeypatch.setattr(kernels, "ANCHORS", 25)


def asked(dataset, name="recommended", **spec):
    return [query["row"] for query in simulation(dataset, name, **spec).finish().queries]


def mean_accuracy(dataset, name, repeats=3, **spec):
    trials = [simulation(dataset, name, repeat=at, **spec).finish() for at in range(repeats)]
    return np.mean([trial.curve["accuracy"][-5:] for trial in trials])


def test_the_processes_match_a_plain_solve():
    known = list(range(70))
    state = state_of(FEATURES, LABELS, known)
    processes = processes_of(state)
    adviser, others = Adviser(processes, state.evidence), np.arange(70, 120)
    outputs, fits, correlations = np.eye(3)[LABELS[known]] - 1 / 3, [], []
    for kernel, noise in zip(processes.likeness.among_anchors.astype(float), NOISES, strict=True):
        noisy = kernel + noise * np.eye(120)
        left = noisy - kernel[:, known] @ np.linalg.solve(noisy[:70, :70], kernel[known])
        correlations.append((left / np.sqrt(np.outer(*[left.diagonal()] * 2)))[70:, 70:])
        amplitude = (np.vdot(outputs, np.linalg.solve(noisy[:70, :70], outputs)) + 0.25) / 71
        covariance = amplitude * noisy[:70, :70]
        fits.append(multivariate_normal(cov=covariance).logpdf(np.zeros(70)))
    weights = np.exp((fits - np.max(fits)) / 2)
    weights *= weights >= 0.2
    np.testing.assert_allclose(adviser.weights, weights / weights.sum(), atol=1e-3)
    found, apart = (
        adviser.correlations(processes.at_anchors, others)[:, 70:],
        ~np.eye(50, dtype=bool),
    )
    expected = np.tensordot(adviser.weights, correlations, 1)
    np.testing.assert_allclose(found[apart], expected[apart], atol=1e-3)


def test_a_copy_beyond_the_anchors_is_most_like_its_anchor(few_anchors):
    state = state_of(np.tile(FEATURES, (2, 1)), np.tile(LABELS, 2), [0, 1, 2])
    measure = kernels.likeness_of(state.problem)
    copies = (measure.anchors + 120) % 240
    found = measure.describe(copies).kernels
    np.testing.assert_allclose(found[:2], measure.among_anchors[:2], atol=1e-4)
    assert (found[3:].diagonal(0, 1, 2) > found[3:].mean(axis=2)).all()


def test_expected_gains_by_hand():
    # Label 0 (chance 3/4) changes nothing. Label 1 turns the second anchor to class 1, and its
    # logits by 0.5·(-3/4, 3/4), which takes its chances from (0.6, 0.4) to (0.42, 0.58).
    gains = expected_gains(
        np.array([[[0, 0], [0, 1]]]),
        np.array([0, 0]),
        np.array([[0.9, 0.1], [0.6, 0.4]], np.float32),
        np.array([[0, 1]]),
        np.array([[0.75, 0.25]], np.float32),
        np.array([[0.1, 0.5]], np.float32),
    )
    assert gains == pytest.approx([(0.58 - 0.42) / 4], abs=1e-6)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("learner", ["logistic", "naive_bayes"])
def test_it_conforms_with_rows_beyond_the_anchors(few_anchors, learner, check):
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


def test_it_settles_a_boundary_more_finely_than_the_anchors_could(few_anchors):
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


def test_with_many_labels_it_is_margin(monkeypatch):
    monkeypatch.setattr(strategy, "MOST_ADVISED_LABELS", 10)
    assert asked(BLOBS, budget=6) == asked(BLOBS, "margin", budget=6)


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
def test_it_runs_anywhere(few_anchors, dataset, spec):
    rows = asked(dataset, **{"budget": 6, "batch_size": 2} | spec)
    assert len(set(rows)) == len(rows) >= 6
