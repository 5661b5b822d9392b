import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from askwell.testing.trials import dataset_of, simulation, state_of

GENERATOR = np.random.default_rng(0)
FEATURES = GENERATOR.normal(size=(200, 7)) * (GENERATOR.random((200, 7)) < 0.8)
LABELS = {"classes": np.arange(200) % 3, "targets": GENERATOR.normal(size=200)}


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("weights", ["distance", "uniform"])
@pytest.mark.parametrize("task", LABELS)
def test_every_round_predicts_as_scikit_learn(storage, weights, task):
    learner = {"name": "knn", "neighbours": 6, "weights": weights}
    settings = {"preprocess": "none", "split": {"initial": 3}, "budget": 12, "batch_size": 2}
    dataset = dataset_of(storage(FEATURES), LABELS[task])
    trial = simulation(dataset, "random", learner=learner, **settings)
    state, voting = (
        trial.run.state,
        KNeighborsClassifier if task == "classes" else KNeighborsRegressor,
    )
    while trial.step():
        evidence, points = state.evidence, state.problem.points
        theirs = voting(min(6, len(evidence)), weights=weights)
        theirs.fit(evidence.examples.matrix, evidence.labels)
        method = "predict_proba" if task == "classes" else "predict"
        expected = getattr(theirs, method)(points.matrix)
        np.testing.assert_allclose(getattr(state.model, method)(points), expected, atol=1e-6)
        afresh = state.learner.fit(evidence)
        np.testing.assert_allclose(getattr(afresh, method)(points[5:9]), expected[5:9], atol=1e-6)


def test_copies_of_a_row_share_all_the_votes():
    state = state_of([[0.0], [0.0], [1e-9], [0.0]], [0, 1, 2, 0], [0, 1, 2], learner="knn")
    np.testing.assert_allclose(state.model.predict_proba(state.pool), [[0.5, 0.5, 0]], atol=1e-50)
