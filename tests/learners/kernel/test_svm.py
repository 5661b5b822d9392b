from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC

from askwell.errors import InvalidInput
from askwell.learners.kernel import kernel_expansion
from askwell.numerics.arrays import dense
from askwell.testing.trials import dataset_of, simulation, state_of


def sample(classes, is_sparse=False):
    generator = np.random.default_rng(0)
    labels = np.arange(90) % classes
    features = generator.normal(size=(90, 40)) + 2 * np.eye(40)[labels]
    features *= generator.random(features.shape) < 0.7
    return (sparse.csr_array(features) if is_sparse else features), labels


def plain_values(evidence, points, **parameters):
    values = np.full((len(points), evidence.class_count), -np.inf)
    for label in evidence.seen_classes:
        plain = SVC(**{"gamma": "auto", "tol": 1e-8} | parameters)
        plain.fit(dense(evidence.examples.matrix), evidence.labels == label)
        values[:, label] = plain.decision_function(dense(points.matrix))
    return values


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "parameters", [{}, {"C": 30, "gamma": 0.01}, {"C": 0.01}, {"kernel": "linear"}], ids=str
)
def test_every_round_matches_scikit_learn(parameters, classes, is_sparse):
    # Rows 0 and 1 leave the other classes to arrive later.
    split = {"test_rows": list(range(70, 90)), "initial_rows": [0, 1]}
    learner, dataset = {"name": "svm", **parameters}, dataset_of(*sample(classes, is_sparse))
    trial = simulation(dataset, "random", learner=learner, split=split, budget=40, batch_size=4)
    state = trial.run.state
    while trial.step():
        expected = plain_values(state.evidence, state.pool, **parameters)
        np.testing.assert_allclose(state.model.decision_values(state.pool), expected, atol=2e-4)
    np.testing.assert_array_equal(state.model.predict(state.pool), expected.argmax(axis=1))
    cold = state.learner.fit(state.evidence)
    np.testing.assert_allclose(cold.decision_values(state.pool), expected, atol=2e-4)


def test_the_linear_kernel_gives_the_same_values_from_its_cache_and_its_weights():
    features, labels = sample(8, is_sparse=True)
    state = state_of(features, labels, range(16), learner={"name": "svm", "kernel": "linear"})
    model = state.learner.fit(state.evidence.plus(16, 0), state.model)
    expected = plain_values(model.evidence, state.pool, kernel="linear")
    np.testing.assert_allclose(model.decision_values(state.pool), expected, atol=2e-4)
    assert model._outputs.kernel._columns, "the whole pool should have been served from the cache"
    np.testing.assert_allclose(model.decision_values(state.pool[:2]), expected[:2], atol=2e-4)


def test_distances_are_in_the_units_of_the_features():
    learner = {"name": "svm", "kernel": "linear"}
    state = state_of([[0, 0], [4, 0], [3, 9], [-5, 1]], [0, 1, 1, 0], [0, 1], learner=learner)
    np.testing.assert_allclose(state.model.hyperplane_distances(state.pool), [1, 7])


def test_unscaled_features_reach_the_optimum_of_the_dual():
    features, labels = load_breast_cancer(return_X_y=True)
    learner = {"name": "svm", "kernel": "linear", "C": 10}
    state = state_of(features, labels, range(400), learner=learner)
    examples, signs = state.evidence.examples, 2 * state.evidence.labels - 1
    (duals,) = state.model._outputs.duals
    half_norm = np.sum((duals @ examples.matrix) ** 2) / 2
    hinge = np.maximum(1 - signs * state.model.decision_values(examples)[:, 1], 0)
    assert abs(duals.sum()) < 1e-9
    assert 0 <= (duals * signs).min() <= (duals * signs).max() <= 10
    assert half_norm + 10 * hinge.sum() == pytest.approx(duals @ signs - half_norm, rel=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_identical_rows_with_different_labels(kernel):
    learner = {"name": "svm", "kernel": kernel}
    state = state_of(np.ones((5, 2)), [0, 1, 1, 1, 0], range(4), learner=learner)
    np.testing.assert_allclose(state.model.decision_values(state.pool), [[-1, 1]])
    assert np.isfinite(state.model.hyperplane_distances(state.pool)).all()


@pytest.mark.parametrize("cached_columns", [0, 10, 90])
def test_models_that_share_a_cache_keep_their_own_answers(monkeypatch, cached_columns):
    monkeypatch.setattr(kernel_expansion, "_CACHE_BYTES", 8 * 90 * cached_columns)
    features, labels = sample(3)
    state = state_of(features, labels, range(20), learner="svm")
    evidence, pool = state.evidence, state.pool
    revised = replace(evidence, labels=np.roll(evidence.labels, 1))
    synthesized = replace(
        evidence, labels=np.append(evidence.labels, 0), vectors=(tuple(features[50]),)
    )
    branches = [evidence.plus(30, 0), evidence.plus(31, 2), revised, synthesized]
    models = [state.learner.fit(branch, state.model) for branch in branches]
    for model in models * 2:
        expected = plain_values(model.evidence, pool)
        np.testing.assert_allclose(model.decision_values(pool), expected, atol=2e-4)


def test_features_too_large_for_the_kernel_fail_with_advice():
    features, labels = sample(2)
    with pytest.raises(ArithmeticError, match="standardize"):
        state_of(
            features[:, :2] + 1e9, labels, range(40), learner={"name": "svm", "kernel": "linear"}
        )


def test_gamma_with_the_linear_kernel_is_refused():
    with pytest.raises(InvalidInput, match=r"learner\.gamma: the linear kernel has no gamma"):
        state_of(*sample(2), [0, 1], learner={"name": "svm", "kernel": "linear", "gamma": 2})
