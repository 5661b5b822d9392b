import numpy as np
import pytest
from sklearn.metrics import accuracy_score, matthews_corrcoef

from askwell.core.learner import Learner, Model
from askwell.strategies.look_ahead.curiosity import Curiosity, stratified_folds
from askwell.testing.trials import state_of
from tests.support.reference_learners import NAIVE_BAYES, PARZEN, documents, refit


class Nearest(Learner):
    """Has no probabilities and no short cut."""

    def fit(self, evidence, previous=None):
        return NearestModel(self, evidence)


class NearestModel(Model):
    def predict(self, points):
        return self.evidence.labels[points.squared_distances(self.evidence.examples).argmin(axis=1)]


@pytest.mark.parametrize(
    ("variant", "score"), [("maximum", 1 / 3), ("minimum", -1 / 3), ("additive", 1 / 6)]
)
def test_gains_worked_by_hand_for_the_nearest_neighbour(variant, score):
    state = state_of(np.array([[0.0], [1], [10], [11]]), [0, 0, 1, 1], [0, 1, 2], learner="parzen")
    state = state.view(Nearest(name="nearest"), state.problem, 0)
    curiosity = Curiosity(measure="accuracy", variant=variant)
    np.testing.assert_allclose(curiosity.gains(state, state.pool), [[-1 / 6, 1 / 3]])
    assert curiosity.score(state, state.pool) == pytest.approx([score])


@pytest.mark.parametrize("learner", [NAIVE_BAYES, PARZEN], ids=["bayes", "parzen"])
@pytest.mark.parametrize(
    ("classes", "labelled"),
    [(2, 2), (2, 13), (5, 4), (4, 7)],
    ids=["fewest", "two", "unseen", "rare"],
)
def test_gains_match_fresh_cross_validations(learner, classes, labelled):
    features, labels = documents(classes)
    known = list(range(labelled))
    state = state_of(features, labels, known, "curiosity", learner=learner)
    dealt, candidates = stratified_folds(state, 5), state.pool[-2:]

    def measures(rows, truth, folds):
        predicted = np.empty_like(truth)
        for fold in set(folds):
            out, training = folds == fold, truth[folds != fold]
            belief = refit(learner, features[rows][~out], training, classes, features[rows][out])
            predicted[out] = belief.argmax(axis=1) if len(set(training)) > 1 else training[0]
        return np.array([accuracy_score(truth, predicted), matthews_corrcoef(truth, predicted)])

    after = [
        measures([*known, row], np.append(labels[known], label), np.append(dealt, 5))
        for row in candidates.rows
        for label in sorted(set(labels[known]))
    ]
    expected = np.transpose(after - measures(known, labels[known], dealt))
    for measure, gains in zip(["accuracy", "matthews"], expected, strict=True):
        found = Curiosity(measure=measure).gains(state, candidates)
        assert found.ravel() == pytest.approx(gains, abs=1e-12)


def test_every_class_is_spread_evenly_over_the_folds():
    features, labels = documents(3)
    dealt = stratified_folds(state_of(features, labels, list(range(30)), learner=PARZEN), 5)
    assert np.bincount(3 * dealt + labels[:30]).tolist() == [2] * 15
