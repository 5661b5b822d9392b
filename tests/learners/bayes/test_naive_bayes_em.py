from itertools import islice

import numpy as np
import pytest
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB

from askwell.datasets.sources.topics import Topics
from askwell.learners.bayes.naive_bayes_em import Parameters, smoothed_counts
from askwell.testing.trials import simulation, state_of

CLASSES = np.arange(150) % 3
COUNTS = np.random.default_rng(0).poisson(0.1 + 0.3 * (np.arange(60) % 3 == CLASSES[:, None]))


def state_with(labelled, storage=sparse.csr_array, **settings):
    learner = {"name": "naive_bayes_em", **settings}
    return state_of(storage(COUNTS), CLASSES, labelled, learner=learner)


def test_the_objective_never_decreases():
    state = state_with([0, 1, 2], unlabelled_weight=0.5, balanced=False)
    climb = state.learner.em_steps(state.evidence, Parameters.of(*smoothed_counts(state.evidence)))
    rises = np.diff([objective for objective, _ in islice(climb, 25)])
    assert rises[0] > 1 and rises.min() > -1e-9


def test_without_unlabelled_weight_it_is_naive_bayes_with_an_add_one_prior():
    state = state_with([0, 1, 2, 3], unlabelled_weight=0)
    peer = MultinomialNB(class_prior=np.array([3, 2, 2]) / 7).fit(COUNTS[:4], CLASSES[:4])
    np.testing.assert_allclose(
        state.model.predict_proba(state.pool), peer.predict_proba(COUNTS[4:])
    )


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_one_iteration_is_a_weighted_fit_on_soft_labels(storage):
    soft = MultinomialNB().fit(COUNTS[:3], CLASSES[:3]).predict_proba(COUNTS[3:])
    weights = np.vstack([np.eye(3), 0.1 * soft])
    prior = 1 + weights.sum(axis=0)
    peer = MultinomialNB(class_prior=prior / prior.sum())
    peer.fit(np.repeat(COUNTS, 3, axis=0), np.tile([0, 1, 2], 150), weights.ravel())
    state = state_with([0, 1, 2], storage, iterations=1, balanced=False)
    np.testing.assert_allclose(
        state.model.predict_proba(state.pool), peer.predict_proba(COUNTS[3:])
    )


def test_an_unseen_class_has_probability_zero():
    state = state_with([0, 2])
    probabilities = state.model.predict_proba(state.pool)
    assert not probabilities[:, 1].any()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_the_pool_helps_and_is_not_given_to_one_class():
    def accuracy(learner):
        trial = simulation(Topics().load(), "random", learner=learner, budget=20, batch_size=20)
        return trial.finish().curve["accuracy"][-1]

    assert accuracy("naive_bayes_em") > max(0.8, accuracy("naive_bayes") + 0.2)
    assert accuracy({"name": "naive_bayes_em", "balanced": False}) < 0.4
