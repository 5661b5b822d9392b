import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from askwell.core.learner import Model, Reduction
from askwell.errors import InvalidInput
from askwell.testing.trials import dataset_of, simulation, state_of

PROCESS = {"name": "gaussian_process", "gamma": 0.125, "noise": 0.05}
FEATURES = np.random.default_rng(0).poisson(1.0, (300, 5)) * 1.0
CLASSES = FEATURES[:, :4].argmax(axis=1)
TARGETS = 10 + np.sin(FEATURES[:, 0]) + FEATURES[:, 1]
WITHOUT_CLASS_1 = np.flatnonzero(CLASSES != 1)[:15]
storages = pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])


def reference(**options):
    return GaussianProcessRegressor(RBF(2.0), alpha=0.05, optimizer=None, **options)


@storages
def test_regression_agrees_with_scikit_learn(storage):
    state = state_of(storage(FEATURES), TARGETS, range(140), learner=PROCESS)
    fitted = reference(normalize_y=True).fit(FEATURES[:140], TARGETS[:140])
    means, deviations = fitted.predict(FEATURES[140:], return_std=True)
    np.testing.assert_allclose(state.model.predict(state.pool), means, atol=1e-10)
    np.testing.assert_allclose(state.model.predict_deviation(state.pool), deviations, atol=1e-10)


def test_probabilities_are_a_softmax_of_regressed_indicators_over_the_seen_classes():
    state = state_of(FEATURES, CLASSES, WITHOUT_CLASS_1, learner=PROCESS)
    indicators = CLASSES[WITHOUT_CLASS_1, None] == [0, 2, 3]
    means = reference().fit(FEATURES[WITHOUT_CLASS_1], indicators * 1.0).predict(FEATURES)
    expected = np.insert(softmax(8 * means, axis=1), 1, 0, axis=1)
    found = state.model.predict_proba(state.problem.points)
    np.testing.assert_allclose(found, expected, atol=1e-11)


@storages
@pytest.mark.parametrize("reduction", Reduction)
@pytest.mark.parametrize("settings", [{}, {"noise": 1e-3, "sharpness": 20}])
def test_look_ahead_matches_refits(storage, reduction, settings):
    state = state_of(storage(FEATURES), CLASSES, WITHOUT_CLASS_1, learner=PROCESS | settings)
    model, candidates = state.model, state.pool[:5]
    belief = model.predict_proba(candidates)
    foreseen = model.look_ahead(candidates, state.pool, reduction)
    refitted = Model.look_ahead(model, candidates, state.pool, reduction)
    np.testing.assert_allclose(foreseen[belief > 1e-14], refitted[belief > 1e-14], atol=1e-9)


def test_predictions_after_a_label_match_refits_even_for_a_new_class():
    state = state_of(FEATURES, CLASSES, WITHOUT_CLASS_1, learner=PROCESS)
    supposed = (state.pool[np.array([0, 0, 4])], np.array([0, 1, 3]), state.pool[:20])
    refitted = Model.predict_proba_after(state.model, *supposed)
    np.testing.assert_allclose(state.model.predict_proba_after(*supposed), refitted, atol=1e-11)
    np.testing.assert_equal(state.model.predict_after(*supposed), refitted.argmax(axis=2))


@storages
def test_updates_give_the_same_bits_as_one_fit_and_leave_older_models_alone(storage):
    features = storage(np.random.default_rng(1).normal(size=(300, 19)))
    state = state_of(features, CLASSES, range(70), learner="gaussian_process")
    points, models, seen = state.problem.points, [None], []
    for count in [5, 6, 7, 30, 63, 66, 70]:
        models.append(state.learner.fit(state.evidence.subset(np.arange(count)), models[-1]))
        seen.append(models[-1].predict_proba(points))
    np.testing.assert_equal(state.model.predict_proba(points[:9]), seen[-1][:9])
    np.testing.assert_equal(state.model.predict_proba(points), seen[-1])
    np.testing.assert_equal(models[2].predict_proba(points), seen[1])


def test_the_default_width_follows_the_scale_of_the_features():
    small, large = (
        state_of(scale * FEATURES, TARGETS, range(20), learner="gaussian_process")
        for scale in (1e-3, 1e3)
    )
    np.testing.assert_allclose(small.model.predict(small.pool), large.model.predict(large.pool))


def test_sharpness_is_refused_for_real_targets():
    with pytest.raises(InvalidInput, match="sharpness"):
        simulation(dataset_of(FEATURES, TARGETS), "random", learner=PROCESS | {"sharpness": 2})
