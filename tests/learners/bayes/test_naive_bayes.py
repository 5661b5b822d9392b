import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

from askwell.core.learner import Reduction
from askwell.errors import InvalidInput
from askwell.learners.bayes.naive_bayes import NaiveBayesModel
from askwell.learners.bayes.naive_bayes_counts import WordCounts
from askwell.testing.trials import state_of
from tests.support.reference_learners import (
    ALPHA,
    NAIVE_BAYES,
    assert_matches_refits,
    assert_same_bits_by_any_route,
    documents,
    reduced,
)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("classes", "labelled", "rate"),
    [(2, 7, 0.4), (11, 14, 0.4), (11, 9, 0.4), (2, 7, 400), (4, 9, 400), (3, 9, 0.05)],
    ids=["two", "many", "unseen", "long", "long-several", "mostly-zeros"],
)
def test_predictions_and_look_aheads_match_scikit_learn(layout, classes, labelled, rate):
    counts, labels = documents(classes, rate)
    state = state_of(layout(counts), labels, list(range(labelled)), learner=NAIVE_BAYES)
    assert_matches_refits(state, NAIVE_BAYES, counts, labels)


def test_a_look_ahead_can_overturn_odds_that_underflow():
    counts = np.array([[3000.0, 0, 0], [0, 3000, 0], [0, 0, 3000], [900, 0, 0], [0, 700, 5]])
    counts = np.vstack([counts, [[2000, 2000, 2000], [0, 4000, 4000], [4000, 4000, 0]]])
    labels = np.arange(8) % 3
    state = state_of(counts, labels, [0, 1, 2], learner=NAIVE_BAYES)
    assert state.model.predict_proba(state.pool)[0].tolist() == [1, 0, 0]
    assert_matches_refits(state, NAIVE_BAYES, counts, labels)


def test_a_model_has_the_same_bits_however_it_was_reached():
    counts, labels = documents(3)
    state = state_of(sparse.csr_array(counts), labels, list(range(30)), learner=NAIVE_BAYES)
    assert_same_bits_by_any_route(state)


def test_dense_rows_give_the_same_bits_after_any_steps():
    counts, labels = documents(3)
    state = state_of(counts + 0.1, labels, list(range(30)), learner=NAIVE_BAYES)
    model, points = None, state.problem.points
    for size in (3, 4, 9, 30):
        model = state.learner.fit(state.evidence.subset(np.arange(size)), model)
    assert (model.predict_proba(points) == state.model.predict_proba(points)).all()


def test_any_counts_make_a_model_and_can_be_looked_ahead_from_without_moving_the_prior():
    counts, labels = documents(3)
    state = state_of(counts, labels, [0, 1, 2], learner=NAIVE_BAYES)
    soft = np.random.default_rng(0).dirichlet(np.ones(3), len(counts))
    table, weights = 0.1 * soft.T @ counts, np.array([5.0, 6.5, 7.0])

    def plain(table):
        shares = (table + ALPHA) / (table + ALPHA).sum(axis=1, keepdims=True)
        return softmax(counts[3:] @ np.log(shares).T + np.log(weights), axis=1)

    by_class = [WordCounts.of(row) for row in table]
    model = NaiveBayesModel(state.learner, state.evidence, ALPHA, by_class, weights)
    np.testing.assert_allclose(model.predict_proba(state.pool), plain(table), atol=1e-9)
    words = 10.0 * (np.arange(25) < 4)[None]
    wanted = np.array([[False, True, False]])
    foreseen = model.look_ahead_from(words, wanted, state.pool, Reduction.CHANGE, weight=0)
    expected = reduced(plain(table + wanted.T * words), plain(table))[Reduction.CHANGE]
    np.testing.assert_allclose(foreseen, [[0, expected, 0]], atol=1e-9)


def test_negative_features_are_refused():
    counts, labels = documents(2)
    with pytest.raises(InvalidInput, match="never negative"):
        state_of(counts - 1, labels, [0, 1], learner="naive_bayes")
