import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from askwell.catalog import catalog
from askwell.errors import InvalidInput
from askwell.learners.estimators import from_estimator
from askwell.testing.trials import dataset_of, simulation, state_of

CLASSES = np.arange(60) % 3
FEATURES = np.eye(6)[CLASSES] * np.random.default_rng(0).uniform(2, 3, (60, 1))
DATASET = dataset_of(FEATURES + np.random.default_rng(1).normal(size=(60, 6)), CLASSES)
FOREST = {"name": "random_forest", "trees": 12}
LEARNERS = [FOREST, {"name": "gradient_boosting", "stages": 8}, {"name": "knn"}, {"name": "mlp"}]
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner["name"])


def with_long_indices(features):
    matrix = sparse.csr_array(features)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


@each_learner
@pytest.mark.parametrize("storage", [np.asarray, with_long_indices])
def test_two_labels_give_a_column_for_every_class(learner, storage):
    state = state_of(storage(FEATURES), CLASSES, [0, 2], learner=learner)
    probabilities = state.model.predict_proba(state.problem.points[:3])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert not probabilities[:, 1].any()
    assert probabilities[0, 0] > probabilities[2, 0]


@each_learner
@pytest.mark.parametrize("labelled", [2, 12])
def test_regression_beats_the_mean(learner, labelled):
    targets = 5000 + 1000.0 * CLASSES
    state = state_of(FEATURES, targets, range(labelled), learner=learner)
    errors = state.model.predict(state.evidence.examples) - targets[:labelled]
    assert np.abs(errors).mean() < 0.8 * targets[:labelled].std()


def test_a_committee_of_forests_repeats_itself_and_its_members_differ():
    def trial(seed):
        learner = FOREST | {"trees": 2}
        arm = {"name": "committee", "measure": "mean_kl", "members": 2}
        return simulation(DATASET, arm, learner=learner, budget=3, seed=seed).finish()

    first, other, again = trial(0), trial(1), trial(0)
    assert first.queries == again.queries != other.queries
    members = first.run.plan.strategy.models(first.run.state)
    assert members[0].estimator.random_state != members[1].estimator.random_state


def test_a_forests_draws_average_to_its_prediction():
    state = state_of(FEATURES, CLASSES, [0, 2, 3, 5], learner=FOREST)
    draws = state.model.draw_proba(state.pool, 4)
    expected = np.insert(state.model.estimator.predict_proba(state.pool.matrix), 1, 0, axis=1)
    np.testing.assert_allclose(draws.mean(axis=0), expected)
    np.testing.assert_allclose(state.model.predict_proba(state.pool), expected)
    assert draws.std(axis=0).any()


def test_an_arm_queries_with_one_learner_and_is_judged_with_another():
    alone = simulation(DATASET, "margin", learner="gaussian_process", budget=5).finish()
    arm = {"name": "margin", "learner": "gaussian_process", "judged_by": "knn"}
    judged = simulation(DATASET, arm, budget=5).finish()
    assert judged.queries == alone.queries
    assert judged.curve["log_loss"] != alone.curve["log_loss"]

    labelled = judged.run.state.problem.file_rows[judged.run.state.evidence.rows].tolist()
    tested = np.setdiff1d(np.arange(60), judged.run.state.problem.file_rows).tolist()
    split = {"test_rows": tested, "initial_rows": labelled}
    direct = simulation(DATASET, "random", learner="knn", split=split, budget=1).finish()
    assert judged.curve["log_loss"][-1] == pytest.approx(direct.curve["log_loss"][0])


def test_a_users_pipeline_is_cloned_seeded_and_described():
    pipeline = make_pipeline(MaxAbsScaler(), ExtraTreesClassifier(3))
    learner = from_estimator(pipeline)
    first, second = (simulation(DATASET, "margin", learner=learner, budget=3) for _ in range(2))
    assert first.finish().queries == second.finish().queries
    assert pipeline[-1].random_state is None and not hasattr(pipeline[-1], "classes_")
    described = json.loads(learner.model_dump_json())
    assert described["name"] == "Pipeline"
    assert "ExtraTreesClassifier(n_estimators=3)" in described["estimator"]
    assert "Pipeline" not in [entry.name for entry in catalog().learners]
    with pytest.raises(InvalidInput, match="no learner is named 'Pipeline'"):
        simulation(DATASET, "margin", learner=described)


def test_a_users_regressor_predicts():
    targets = FEATURES @ np.arange(6.0)
    state = state_of(FEATURES, targets, range(9), learner=from_estimator(LinearRegression()))
    np.testing.assert_allclose(state.model.predict(state.pool), targets[9:], atol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "storage", "message"),
    [
        (RidgeClassifier(), np.asarray, "class probabilities"),
        (LinearRegression(), np.asarray, "real-valued target"),
        (LinearDiscriminantAnalysis(), sparse.csr_array, "dense features"),
        (KMeans(), np.asarray, "classifier or regressor"),
        (RidgeClassifier, np.asarray, "an instance"),
    ],
)
def test_an_unsuitable_estimator_is_refused(estimator, storage, message):
    with pytest.raises(InvalidInput, match=message):
        state_of(storage(FEATURES), CLASSES, [0, 1], "margin", learner=from_estimator(estimator))
