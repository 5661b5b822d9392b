"""Our scores beside scikit-activeml's, on the same labels and the same committee members."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from askwell.testing.trials import state_of

pool = pytest.importorskip("skactiveml.pool")
classifier = pytest.importorskip("skactiveml.classifier")
regressor = pytest.importorskip("skactiveml.regressor")

CLASSES = np.arange(30) % 3
FEATURES = np.random.default_rng(0).normal(size=(30, 4)) + np.eye(4)[CLASSES]
TARGETS = FEATURES @ [1, 2, 0, -1] + CLASSES
KNOWN = 9


def ours(labels, arm, **spec):
    state = state_of(FEATURES, labels, range(KNOWN), arm, **spec)
    return state, state.plan.strategy.score(state, state.pool)


def theirs(strategy, labels, batch_size=1, **arguments):
    known = np.where(np.arange(30) < KNOWN, labels, np.nan)
    rows, scores = strategy.query(
        FEATURES, known, batch_size=batch_size, return_utilities=True, **arguments
    )
    return rows, scores[0, KNOWN:]


def parzen(gamma):
    return classifier.ParzenWindowClassifier(classes=[0, 1, 2], metric_dict={"gamma": gamma})


def fitted_like_ours(state, make):
    members = state.plan.strategy.models(state)
    return [make().fit(FEATURES[one.evidence.rows], one.evidence.labels) for one in members]


def ridge():
    return regressor.SklearnRegressor(Ridge())


@pytest.mark.parametrize(
    ("arm", "peer"),
    [
        ({"name": "committee", "measure": "mean_kl"}, pool.QueryByCommittee("KL_divergence")),
        ({"name": "committee"}, pool.QueryByCommittee("vote_entropy")),
        ({"name": "bald"}, pool.GreedyBALD()),
    ],
)
def test_committees(arm, peer):
    state, scores = ours(CLASSES, arm, learner={"name": "parzen", "gamma": 0.1})
    members = fitted_like_ours(state, lambda: parzen(0.1).set_params(class_prior=0.001))
    _, expected = theirs(peer, CLASSES, ensemble=members, fit_ensemble=False)
    np.testing.assert_allclose(scores, expected, atol=1e-9)


def test_quire():
    _, expected = theirs(pool.Quire([0, 1, 2]), CLASSES)
    np.testing.assert_allclose(ours(CLASSES, {"name": "quire", "gamma": 0.25})[1], expected)


def test_mcpal():
    density = rbf_kernel(FEATURES).mean(axis=1)
    _, expected = theirs(pool.ProbabilisticAL(), CLASSES, clf=parzen(0.25), utility_weight=density)
    _, scores = ours(CLASSES, {"name": "mcpal", "gamma": 0.25})
    np.testing.assert_allclose(scores, expected, atol=1e-12)


def test_committee_variance_is_the_square_of_their_deviation():
    state, scores = ours(TARGETS, "committee_variance")
    members = fitted_like_ours(state, ridge)
    _, expected = theirs(pool.QueryByCommittee(), TARGETS, ensemble=members, fit_ensemble=False)
    np.testing.assert_allclose(scores, expected**2)


def test_model_change_differs_only_in_its_resamples_and_in_counting_the_intercept(monkeypatch):
    state, scores = ours(TARGETS, "model_change")
    # They resample all rows, unlabelled ones too, so they are handed our members.
    monkeypatch.setattr(
        "skactiveml.pool._expected_model_change_maximization._bootstrap_estimators",
        lambda *_, **__: fitted_like_ours(state, ridge),
    )
    peer = pool.ExpectedModelChangeMaximization(
        feature_map=lambda rows: np.column_stack([rows, np.ones(len(rows))])
    )
    np.testing.assert_allclose(scores, theirs(peer, TARGETS, reg=ridge())[1])


@pytest.mark.parametrize(("distance", "method"), [("targets", "GSy"), ("both", "GSi")])
def test_greedy_sampling(distance, method):
    arm = {"name": "greedy_sampling", "distance": distance}
    state = state_of(FEATURES, TARGETS, range(KNOWN), arm)
    queries = state.plan.strategy.ask(state, 5)
    rows, scores = theirs(pool.GreedySamplingTarget(method=method), TARGETS, 5, reg=ridge())
    assert [query.row for query in queries] == rows.tolist()
    assert queries[0].score == pytest.approx(scores.max())
