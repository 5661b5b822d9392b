"""Gradient length, information density, QUIRE and McPAL."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel

from askwell.core.uncertainty import entropy
from askwell.errors import InvalidInput
from askwell.strategies.uncertainty.density import one_label_gains
from askwell.testing.trials import dataset_of, simulation, state_of

CLASSES = np.arange(24) % 3
FEATURES = np.random.default_rng(0).normal(size=(24, 4)) + np.eye(4)[CLASSES]
storages = pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])


def scores_of(state):
    return state.plan.strategy.score(state, state.pool)


def test_gradient_length_for_two_classes_has_its_closed_form():
    state = state_of(FEATURES, CLASSES % 2, range(6), "gradient_length")
    products = state.model.predict_proba(state.pool).prod(axis=1)
    lengths = np.linalg.norm(np.column_stack([FEATURES[6:], np.ones(18)]), axis=1)
    np.testing.assert_allclose(scores_of(state), 2 * np.sqrt(2) * products * lengths)


@storages
def test_information_density_is_entropy_times_mean_clipped_cosine(storage):
    features = FEATURES * (np.arange(24) != 9)[:, None]
    state = state_of(
        storage(features), CLASSES, range(6), {"name": "information_density", "beta": 2}
    )
    cosines = np.maximum(cosine_similarity(features[6:]), 0)
    densities = (cosines.sum(axis=1) - cosines.diagonal()) / 17
    expected = entropy(state.model.predict_proba(state.pool)) * densities**2
    np.testing.assert_allclose(scores_of(state), expected, atol=1e-12)
    assert scores_of(state)[3] == 0


def test_a_lone_candidate_has_density_one():
    state = state_of(FEATURES, CLASSES, range(23), "information_density")
    np.testing.assert_allclose(scores_of(state), entropy(state.model.predict_proba(state.pool)))


def test_without_density_the_base_decides():
    arms = ["margin", {"name": "information_density", "base": "margin", "beta": 0}]
    base, wrapped = (simulation(dataset_of(FEATURES, CLASSES), arm, budget=5) for arm in arms)
    assert base.finish().queries == wrapped.finish().queries


def test_a_base_without_scores_is_refused():
    with pytest.raises(InvalidInput, match=r"strategies\.0\.base: random does not rank"):
        state_of(FEATURES, CLASSES, range(6), {"name": "information_density", "base": "random"})


@storages
def test_quire_is_the_least_loss_over_free_labels(storage):
    state = state_of(storage(FEATURES), CLASSES, range(5), {"name": "quire", "gamma": 0.25})
    inverse = np.linalg.inv(rbf_kernel(FEATURES) + np.eye(24))

    def least_loss(row, label):
        fixed = [*range(5), row]
        free = np.setdiff1d(np.arange(24), fixed)
        signs = np.zeros(24)
        signs[fixed] = [*np.where(CLASSES[:5] == label, 1, -1), 1]
        signs[free] = -np.linalg.solve(inverse[np.ix_(free, free)], inverse[free] @ signs)
        return signs @ inverse @ signs

    expected = [-max(least_loss(row, label) for label in range(3)) for row in range(5, 24)]
    np.testing.assert_allclose(scores_of(state), expected)


def test_mcpal_gains_worked_by_hand():
    assert one_label_gains(np.array([[1.0, 1], [3, 1]])) == pytest.approx([1 / 6, 0])


@pytest.mark.parametrize("name", ["quire", "mcpal"])
def test_the_default_kernel_is_one_over_d_on_standardized_features(name):
    standardized = (FEATURES - FEATURES.mean(axis=0)) / FEATURES.std(axis=0)
    default = state_of(100 * standardized, CLASSES, range(6), name)
    explicit = state_of(standardized, CLASSES, range(6), {"name": name, "gamma": 0.25})
    np.testing.assert_allclose(scores_of(default), scores_of(explicit), atol=1e-12)


def test_mcpal_follows_a_revised_label():
    state = state_of(FEATURES, CLASSES, range(6), "mcpal")
    revised = state_of(FEATURES, np.append(2, CLASSES[1:]), range(6), "mcpal")
    before = scores_of(state)
    state.evidence = revised.evidence
    np.testing.assert_equal(scores_of(state), scores_of(revised))
    assert (before != scores_of(revised)).any()
